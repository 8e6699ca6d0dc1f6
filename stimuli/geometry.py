"""Stimulus pixels: origin at the top left of the array or scene, y down."""

import math
from typing import NamedTuple

Point = tuple[float, float]
Size = tuple[int, int]
Colour = tuple[int, int, int]


class Box(NamedTuple):
    """A rectangle of `width` and `height`, from `left` and `top`, in stimulus pixels.

    Its right and bottom edges lie outside it.

    Examples
    --------
    >>> box = Box(left=10, top=20, width=100, height=50)
    >>> box.contains(10, 20), box.contains(110, 20)
    (True, False)
    """

    left: int
    top: int
    width: int
    height: int

    @property
    def centre(self) -> Point:
        return self.left + self.width / 2, self.top + self.height / 2

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        return self.left, self.top, self.left + self.width, self.top + self.height

    def contains(self, x_px: float, y_px: float, margin_px: float = 0) -> bool:
        left, top, width, height = self
        return (
            left - margin_px <= x_px < left + width + margin_px
            and top - margin_px <= y_px < top + height + margin_px
        )

    def grown(self, margin_px: int) -> "Box":
        left, top, width, height = self
        return Box(left - margin_px, top - margin_px, width + 2 * margin_px, height + 2 * margin_px)


def extent_deg(size_px: float, *, distance_px: float) -> float:
    """Return the visual angle of something centred on the line of sight."""
    return math.degrees(2 * math.atan2(size_px / 2, distance_px))


def extent_px(size_deg: float, *, distance_px: float) -> float:
    """Return the size of something that is centred on the line of sight and subtends `size_deg`."""
    return 2 * distance_px * math.tan(math.radians(size_deg / 2))
