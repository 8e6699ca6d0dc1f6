"""One item as it is drawn, and the room that it takes."""

import math
import unicodedata
from functools import lru_cache
from typing import Literal

from msgspec import Struct, structs

from gazeforage.stimuli.geometry import Box, Colour, Point

Shape = Literal["disc", "semicircle", "square", "triangle", "diamond", "cross", "bar", "T", "L", "C", "gabor"]
STROKED: tuple[Shape, ...] = ("cross", "bar", "T", "L", "C")
"""The shapes that are made of strokes."""
_ROUND = ("disc", "C", "gabor")


class Appearance(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """One item as it is drawn: a `shape`, a `text`, or the gallery's `picture` of that key.

    Attributes
    ----------
    size_px
        The side of the square that it fills when upright. Of a text, the height of a capital.
    colour
        None for a picture, and for a Gabor, which varies about the background.
    rotation
        In degrees, clockwise.
    width_px
        Of a stroke or an outline. None is the usual share of the size; `stroke_px` gives either.
    outline, offset
        Whether it is hollow; and how far, from 0 to 1, the stem of a T or L is moved to the other's place.
    period_px, contrast, phase
        Of a Gabor. None is a quarter of the size; `cycle_px` gives either. The phase is in cycles.
    inside
        What is drawn over its middle. That has a rotation of its own, and does not turn with this one.
    """

    size_px: float
    shape: Shape | None = None
    text: str | None = None
    picture: str | None = None
    colour: Colour | None = None
    rotation: float = 0.0
    width_px: float | None = None
    outline: bool = False
    offset: float = 0.0
    period_px: float | None = None
    contrast: float = 1.0
    phase: float = 0.0
    inside: "Appearance | None" = None

    @property
    def stroke_px(self) -> float:
        """The width of a stroke, by default a fifth of the size; or of an outline, by default a tenth."""
        if self.width_px is not None:
            return self.width_px
        return max(1.0, self.size_px / (5 if self.shape in STROKED else 10))

    @property
    def cycle_px(self) -> float:
        """The period of a Gabor."""
        return self.size_px / 4 if self.period_px is None else self.period_px

    @property
    def layers(self) -> "tuple[Appearance, ...]":
        """Itself, and all that is inside it."""
        return (self,) if self.inside is None else (self, *self.inside.layers)

    @property
    def extent_px(self) -> Point:
        """The width and height of its box: the square of its size, or more where it reaches beyond that."""
        return _extent_px(self)

    def scaled(self, scale: float) -> "Appearance":
        """Return it so many times as large, with its strokes, its stripes and what is inside."""
        return structs.replace(
            self,
            size_px=scale * self.size_px,
            width_px=None if self.width_px is None else scale * self.width_px,
            period_px=None if self.period_px is None else scale * self.period_px,
            inside=None if self.inside is None else self.inside.scaled(scale),
        )

    def box_at(self, x_px: float, y_px: float) -> Box:
        """Return its box in whole pixels, when it is centred on a point."""
        width_px, height_px = self.extent_px
        left = math.floor(x_px - width_px / 2)
        top = math.floor(y_px - height_px / 2)
        return Box(left, top, math.ceil(x_px + width_px / 2) - left, math.ceil(y_px + height_px / 2) - top)


@lru_cache(maxsize=4096)
def _extent_px(item: Appearance) -> Point:
    width_px = item.size_px
    height_px = item.size_px
    turn = complex(math.cos(math.radians(item.rotation)), math.sin(math.radians(item.rotation)))
    for corner in _corners(item):
        turned = corner * turn
        width_px = max(width_px, round(2 * abs(turned.real), 6))
        height_px = max(height_px, round(2 * abs(turned.imag), 6))
    if item.inside is None:
        return width_px, height_px
    return max(width_px, item.inside.extent_px[0]), max(height_px, item.inside.extent_px[1])


def _corners(item: Appearance) -> list[complex]:
    """Return the upright item's furthest points from its middle, as x + iy, without their opposites."""
    right = item.size_px / 2
    down = item.size_px / 2
    if item.shape in _ROUND or item.shape == "diamond":
        return []
    if item.shape in ("bar", "cross"):
        right = item.stroke_px / 2
    elif item.shape == "semicircle":
        down = item.size_px / 4
    elif item.text is not None:
        right *= max(1.0, sum(map(_letter_width, item.text)))
    corners = [complex(right, down), complex(-right, down)]
    return [*corners, *(corner * 1j for corner in corners)] if item.shape == "cross" else corners


def _letter_width(character: str) -> float:
    """Return about how wide a character is, in heights of a capital. The rules know no font."""
    if unicodedata.combining(character):
        return 0.0
    if character in "MWmw@%" or unicodedata.east_asian_width(character) in ("W", "F"):
        return 1.35
    if character in "IJfijlrt.,:;!|' ":
        return 0.55
    return 0.87 if character.islower() or character.isdigit() else 1.0
