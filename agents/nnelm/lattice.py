"""The cells on which nnELM searches, and on which any agent's maps are scored."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.stimuli.geometry import Box, Point, Size

CELL_PX = 32
Map = NDArray[np.floating]
"""One value for each cell: rows × columns."""


class Lattice(NamedTuple):
    """Equal cells that tile a scene. They are numbered row by row."""

    rows: int
    columns: int
    size_px: Size

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def cell_px(self) -> Point:
        """Width and height of a cell."""
        return self.size_px[0] / self.columns, self.size_px[1] / self.rows

    def locate(self, x_px: float, y_px: float) -> tuple[int, int]:
        """Return the row and column under a point, or the nearest if it is off the scene."""
        rows, columns, (width, height) = self
        row, column = int(y_px * rows / height), int(x_px * columns / width)
        return min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)

    def centre(self, cell: int) -> Point:
        rows, columns, (width, height) = self
        return (cell % columns + 0.5) * width / columns, (cell // columns + 0.5) * height / rows

    def centres(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the x of each column and the y of each row."""
        width, height = self.cell_px
        return (np.arange(self.columns) + 0.5) * width, (np.arange(self.rows) + 0.5) * height

    def covering(self, box: Box) -> NDArray[np.bool_]:
        """Mark the cells that a box touches. As published, its right and bottom edges count."""
        (top, left), (bottom, right) = self.locate(*box.corners[:2]), self.locate(*box.corners[2:])
        touched = np.zeros(self.shape, dtype=bool)
        touched[top : bottom + 1, left : right + 1] = True
        return touched

    def resample(self, values: Map) -> NDArray[np.float64]:
        """Return the mean in each cell of maps of any resolution that are spread over the scene."""
        height, width = values.shape[-2:]
        if (height, width) == self.shape:
            return values.astype(np.float64)
        return np.asarray(_overlap(self.rows, height) @ values @ _overlap(self.columns, width).T)


@lru_cache(maxsize=1024)
def lattice_of(size_px: Size) -> Lattice:
    """Return cells as near to 32 px as tile the scene: 24 × 32 of them at 1024 × 768 px."""
    columns, rows = (max(2, round(side / CELL_PX)) for side in size_px)
    return Lattice(rows, columns, size_px)


def _overlap(cells: int, samples: int) -> NDArray[np.float64]:
    """Return the share of each cell that each sample covers, along one axis."""
    edges = np.linspace(0, cells, samples + 1)
    return np.diff(np.clip(edges - np.arange(cells)[:, None], 0, 1))
