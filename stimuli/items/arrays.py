"""The two kinds of array. Both have their top left at the origin, and can be asked the same."""

import math
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
from msgspec import Struct, structs
from numpy.typing import ArrayLike, NDArray

from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.patterns import Noise
from gazeforage.stimuli.items.shapes import is_on_figure

Shown = str | Appearance
"""An item: the gallery key of a picture that fills its square, or what is drawn on the square's middle."""


class Grid(Struct, frozen=True):
    """Items that fill the cells of a grid.

    `cells` holds a gallery key or None for each cell, row by row. `layout` counts shuffles from 0.
    """

    rows: int
    columns: int
    cell_px: int
    cells: tuple[str | None, ...]
    layout: int = 0

    @property
    def size_px(self) -> Size:
        return self.columns * self.cell_px, self.rows * self.cell_px

    @property
    def side_px(self) -> int:
        """Of an item's square."""
        return self.cell_px

    def cell_at(self, x_px: float, y_px: float) -> int | None:
        """Return the index of the cell under a point, or None off the array."""
        row = int(y_px // self.cell_px)
        column = int(x_px // self.cell_px)
        return row * self.columns + column if 0 <= row < self.rows and 0 <= column < self.columns else None

    def cells_at(self, x_px: float, y_px: float) -> list[int]:
        cell = self.cell_at(x_px, y_px)
        return [] if cell is None else [cell]

    def box(self, cell: int) -> Box:
        row, column = divmod(cell, self.columns)
        return Box(column * self.cell_px, row * self.cell_px, self.cell_px, self.cell_px)

    def square(self, cell: int) -> Box:
        return self.box(cell)

    def at(self, t_s: float) -> "Grid":
        return self


class Scatter(Struct, frozen=True, dict=True):
    """Items, each on a square of `item_px` with a place of its own. Later ones are drawn over earlier ones.

    Attributes
    ----------
    cells, corners_px
        For each item: its gallery key or `Appearance`, or None while unseen; and its square's top left.
    margin_px
        How far outside its box a point is still on an item.
    velocities_px_s, since_s
        If the items drift: how, and the time on the session clock at which they were at `corners_px`.
    noise
        What lies under the items, over all of `size_px`. Gabors are added to it.
    """

    size_px: Size
    item_px: int
    cells: tuple[Shown | None, ...]
    corners_px: tuple[tuple[int, int], ...]
    layout: int = 0
    margin_px: int = 0
    velocities_px_s: tuple[Point, ...] = ()
    since_s: float | None = None
    noise: Noise | None = None

    @property
    def side_px(self) -> int:
        """Of an item's square."""
        return self.item_px

    def cell_at(self, x_px: float, y_px: float) -> int | None:
        """Return the index of the item under a point; of several, the one with the nearest centre."""
        return next(iter(self.cells_at(x_px, y_px)), None)

    def cells_at(self, x_px: float, y_px: float) -> list[int]:
        """Return every item whose box is under a point, the one with the nearest centre first."""
        x_px -= self.item_px / 2
        y_px -= self.item_px / 2
        widest_px = max((max(self._extent_px(item)) for item in set(self.cells) if item), default=0)
        reach_px = widest_px / 2 + self.margin_px
        under = []
        for cell, (left, top) in enumerate(self.corners_px):
            if not -reach_px <= x_px - left < reach_px or (item := self.cells[cell]) is None:
                continue
            width_px, height_px = self._extent_px(item)
            across_px = width_px / 2 + self.margin_px
            down_px = height_px / 2 + self.margin_px
            if -across_px <= x_px - left < across_px and -down_px <= y_px - top < down_px:
                under.append((math.hypot(x_px - left, y_px - top), -cell))
        return [-negated for _, negated in sorted(under)]

    def _extent_px(self, item: Shown) -> Point:
        return (self.item_px, self.item_px) if isinstance(item, str) else item.extent_px

    def is_on_figure(self, cell: int, x_px: float, y_px: float) -> bool:
        """Return whether a point in an item's box is on its own figure, filled in, or within the margin."""
        item = self.cells[cell]
        if not isinstance(item, Appearance):
            return item is not None
        middle_x_px, middle_y_px = self.centre(cell)
        return is_on_figure(item, x_px - middle_x_px, y_px - middle_y_px, self.margin_px)

    def centre(self, cell: int) -> Point:
        left, top = self.corners_px[cell]
        return left + self.item_px / 2, top + self.item_px / 2

    def box(self, cell: int) -> Box:
        """Return an `Appearance`'s own box, or else the item's square."""
        item = self.cells[cell]
        return item.box_at(*self.centre(cell)) if isinstance(item, Appearance) else self.square(cell)

    def square(self, cell: int) -> Box:
        return Box(*self.corners_px[cell], self.item_px, self.item_px)

    def parted_by_noise(self) -> tuple[tuple[Appearance | None, ...], tuple[Shown | None, ...]]:
        """Return, for each cell, the Gabor that is added to the noise, and what is then laid on top."""
        added: list[Appearance | None] = []
        on_top: list[Shown | None] = []
        for item in self.cells:
            if isinstance(item, Appearance) and item.shape == "gabor":
                added.append(item if item.inside is None else structs.replace(item, inside=None))
                on_top.append(item.inside)
            else:
                added.append(None)
                on_top.append(item)
        return tuple(added), tuple(on_top)

    def at(self, t_s: float) -> "Scatter":
        """Return the items standing still where they are at a time."""
        if self.since_s is None:
            return self
        starts_px, velocities_px_s, rooms_px = self._drift
        corners_px = drifted(starts_px, velocities_px_s, max(0.0, t_s - self.since_s), rooms_px)
        lefts, tops = corners_px.T.tolist()
        frame = structs.replace(self, corners_px=tuple(zip(lefts, tops, strict=True)), since_s=None)
        vars(frame)["corner_matrix"] = corners_px
        return frame

    @cached_property
    def corner_matrix(self) -> NDArray[np.intp]:
        """`corners_px` as items × (x, y). It is kept, since a frame has no time to convert it."""
        return np.fromiter(chain.from_iterable(self.corners_px), np.intp).reshape(-1, 2)

    @cached_property
    def _drift(self) -> tuple[NDArray[np.float64], ...]:
        room_px = (self.size_px[0] - self.item_px, self.size_px[1] - self.item_px)
        return _as_matrices(self.corners_px, self.velocities_px_s, (room_px,) * len(self.corners_px))


@lru_cache(maxsize=4)
def _as_matrices(*lists: tuple[Point, ...]) -> tuple[NDArray[np.float64], ...]:
    """Return each list as points × (x, y). NumPy is quickest on arrays of one shape and type.

    They are kept, since each click makes a new `Scatter` with the same paths.
    """
    return tuple(np.array(points, np.float64).reshape(-1, 2) for points in lists)


def drifted(
    corners_px: ArrayLike, velocities_px_s: ArrayLike, time_s: float, room_px: ArrayLike
) -> NDArray[np.intp]:
    """Return the whole pixels that points reach, bouncing between 0 and `room_px`: points × (x, y).

    A bounce is a mirror image, so the straight path is folded back into the room.
    """
    room = np.maximum(room_px, 1e-9)
    straight = np.asarray(corners_px) + np.asarray(velocities_px_s) * round(time_s, 6)
    corners: NDArray[np.intp] = np.rint(room - abs(straight % (2 * room) - room)).astype(np.intp)
    return corners


Array = Grid | Scatter
