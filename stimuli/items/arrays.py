"""The two kinds of foraging array. Both have their top left at the origin, and can be asked the same."""

import math
from functools import cached_property

import numpy as np
from msgspec import Struct, structs
from numpy.typing import ArrayLike, NDArray

from gazeforage.stimuli.geometry import Box, Point, Size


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

    def at(self, t_s: float) -> "Grid":
        return self


class Scatter(Struct, frozen=True, dict=True):
    """Square items, each with a place of its own. Later ones are drawn over earlier ones.

    Attributes
    ----------
    cells, corners_px
        For each item: its gallery key, or None once it is gone; and its top left.
    margin_px
        How far outside its square a point is still on an item.
    velocities_px_s, since_s
        If the items drift: how, and the time on the session clock at which they were at `corners_px`.
    """

    size_px: Size
    item_px: int
    cells: tuple[str | None, ...]
    corners_px: tuple[tuple[int, int], ...]
    layout: int = 0
    margin_px: int = 0
    velocities_px_s: tuple[Point, ...] = ()
    since_s: float | None = None

    def cell_at(self, x_px: float, y_px: float) -> int | None:
        """Return the index of the item under a point; of several, the one with the nearest centre."""
        return next(iter(self.cells_at(x_px, y_px)), None)

    def cells_at(self, x_px: float, y_px: float) -> list[int]:
        """Return every item whose square is under a point, the one with the nearest centre first."""
        x_px -= self.item_px / 2
        y_px -= self.item_px / 2
        reach_px = self.item_px / 2 + self.margin_px
        under = [
            (math.hypot(x_px - left, y_px - top), -cell)
            for cell, (left, top) in enumerate(self.corners_px)
            if -reach_px <= x_px - left < reach_px and -reach_px <= y_px - top < reach_px and self.cells[cell]
        ]
        return [-negated for _, negated in sorted(under)]

    def box(self, cell: int) -> Box:
        return Box(*self.corners_px[cell], self.item_px, self.item_px)

    def at(self, t_s: float) -> "Scatter":
        """Return the items standing still where they are at a time."""
        if self.since_s is None:
            return self
        room_px = (self.size_px[0] - self.item_px, self.size_px[1] - self.item_px)
        corners_px = drifted(self.corner_matrix, self._velocity_matrix, max(0.0, t_s - self.since_s), room_px)
        lefts, tops = corners_px.T.tolist()
        frame = structs.replace(self, corners_px=tuple(zip(lefts, tops, strict=True)), since_s=None)
        vars(frame)["corner_matrix"] = corners_px
        return frame

    @cached_property
    def corner_matrix(self) -> NDArray[np.intp]:
        """`corners_px` as items × (x, y). It is kept, since a frame has no time to convert it."""
        return np.array(self.corners_px)

    @cached_property
    def _velocity_matrix(self) -> NDArray[np.float64]:
        return np.array(self.velocities_px_s)


def drifted(
    corners_px: ArrayLike, velocities_px_s: ArrayLike, time_s: float, room_px: Size
) -> NDArray[np.intp]:
    """Return the whole pixels that points reach, bouncing between 0 and `room_px`: points × (x, y).

    A bounce is a mirror image, so the straight path is folded back into the room.
    """
    room = np.maximum(room_px, 1e-9)
    straight = np.asarray(corners_px) + np.asarray(velocities_px_s) * round(time_s, 6)
    corners: NDArray[np.intp] = np.rint(room - abs(straight % (2 * room) - room)).astype(np.intp)
    return corners


Array = Grid | Scatter
