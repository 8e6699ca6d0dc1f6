"""What a lab's own people did in one scene. `fit` stores it, and `nnelm-fitted` then does likewise there."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from scipy.ndimage import gaussian_filter

from gazeforage.agents.nnelm.lattice import Lattice, Map

_Cells = list[Annotated[int, Meta(ge=0, le=10**6)]]
_FLOOR = 0.15
"""This share of a density's mean is added to it, so that no place is ruled out."""
_BLUR_CELLS = 0.8


class Crowd(Struct, frozen=True, forbid_unknown_fields=True):
    """Each list has a cell for each event, pooled over people."""

    looks: _Cells
    first_looks: _Cells
    guesses: _Cells
    """Clicks that missed the target."""
    ease: Annotated[float, Meta(ge=-20, le=20)]
    """The log odds of a right report, over those of other scenes with the same budgets."""

    def log_densities(self, lattice: Lattice) -> list[Map]:
        return [_log_density(cells, lattice) for cells in (self.looks, self.first_looks, self.guesses)]


def _log_density(cells: Sequence[int], lattice: Lattice) -> Map:
    size = lattice.rows * lattice.columns
    counts = np.bincount(np.array(cells, dtype=int), minlength=size)[:size].reshape(lattice.shape)
    if not counts.any():
        return np.zeros(lattice.shape)
    density = gaussian_filter(counts / counts.mean(), _BLUR_CELLS)
    return np.asarray(np.log(density + _FLOOR))
