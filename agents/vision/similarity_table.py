"""The fast path: similarities between isolated pictures, crowded by a model fitted to the full image.

A cell's value is a weighted sum of its own similarity, that of three rings of neighbours, that of an empty
cell, and a constant, plus Gaussian noise. The weights and the noise depend on eccentricity alone.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vision.cache import Arrays, cached
from gazeforage.agents.vision.foveation import CELL_PX, Optics, Retina
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.screen import Grid

MAX_PICTURES = 10_000
FARTHEST_CELLS = 14
"""All greater eccentricities share this one's weights."""
_FITTED_ARRAYS, _SIDE, _ITEMS, _TYPES = 5, 16, 105, 13
_METHOD = 1


def eccentricities(cell: Tensor, rows: int, columns: int) -> Tensor:
    """Return batch × cells: the distance of every cell from each fixated one, in cells."""
    every = torch.arange(rows * columns, device=cell.device)
    down, across = every // columns - cell[:, None] // columns, every % columns - cell[:, None] % columns
    return (down * down + across * across).float().sqrt()


def _band(eccentricity: Tensor) -> Tensor:
    return (eccentricity.round().long().clamp(1, FARTHEST_CELLS)) - 1


def _terms(own: Tensor, blank: Tensor, columns: int) -> list[Tensor]:
    """Return the six things that are weighed. Beyond the array's edge every cell is empty."""
    empty = blank[..., None]
    around = functional.pad((own - empty).view(*blank.shape, -1, columns), (2, 2, 2, 2))
    beside = around[..., 1:-3] + around[..., 3:-1]
    middle = around[..., 2:-2]
    five = beside + middle + around[..., :-4] + around[..., 4:]
    sides = beside[..., 2:-2, :] + middle[..., 1:-3, :] + middle[..., 3:-1, :]
    corners = beside[..., 1:-3, :] + beside[..., 3:-1, :]
    square = (
        five[..., :-4, :] + five[..., 1:-3, :] + five[..., 2:-2, :] + five[..., 3:-1, :] + five[..., 4:, :]
    )
    outer = square - sides - corners - middle[..., 2:-2, :]
    rings = [ring.flatten(-2) / count + empty for ring, count in ((sides, 4), (corners, 4), (outer, 16))]
    return [own, *rings, empty, torch.ones_like(empty)]


class SimilarityTable(NamedTuple):
    similarity: Tensor
    """Targets × (pictures + 1), numbered as in `Retina.index`."""
    crowding: Tensor
    """7 × eccentricity bands: six weights, and the standard deviation of the noise."""

    def maps(self, own: Tensor, blank: Tensor, eccentricity: Tensor, noise: Tensor, columns: int) -> Tensor:
        """Return similarity as seen from a fixation.

        `own` and the standard normal `noise` are batch × targets × cells, `blank` is batch × targets, and
        `eccentricity` is batch × cells.
        """
        *weights, spread = self.crowding[:, _band(eccentricity)][:, :, None]
        seen: Tensor = spread * noise
        for weight, term in zip(weights, _terms(own, blank, columns), strict=True):
            seen += weight * term
        return seen


def load_table(retina: Retina, optics: Optics) -> SimilarityTable:
    """Return the table of a pool, which is built and fitted on first use."""
    if len(retina.keys) > MAX_PICTURES:
        raise GazeforageError(
            f"VF can learn at most {MAX_PICTURES} pictures; the pool has {len(retina.keys)}. Use fewer."
        )

    def compare() -> Arrays:
        return {"table": retina.likeness(range(len(retina.keys)), retina.templates).half().cpu().numpy()}

    device = retina.backbone.device
    similarity = torch.tensor(
        cached("vf-similarity", retina.cache_key, compare)["table"], device=device
    ).float()
    key = (_METHOD, *retina.cache_key, *map(float, optics))
    crowding = cached("vf-crowding", key, lambda: _fit(retina, similarity, optics))["crowding"]
    return SimilarityTable(similarity, torch.tensor(crowding, device=device))


def sample_array(retina: Retina, rng: np.random.Generator) -> tuple[Grid, list[int]]:
    """Return an array of the published size and density, and the pictures that it was drawn from."""
    types: list[int] = rng.permutation(len(retina.keys))[:_TYPES].tolist()
    items = [retina.keys[index] for index in rng.choice(types, _ITEMS)]
    cells = tuple(items[place] if place < _ITEMS else None for place in rng.permutation(_SIDE**2))
    return Grid(_SIDE, _SIDE, CELL_PX, cells), types


def _fit(retina: Retina, similarity: Tensor, optics: Optics) -> Arrays:
    """Regress the full-image maps on the terms, in each band. A corner fixation fills the far bands."""
    rng = np.random.default_rng(0)
    samples, bands = [], []
    for _ in range(_FITTED_ARRAYS):
        grid, types = sample_array(retina, rng)
        rows = similarity[types].cpu()
        terms = _terms(rows[:, [retina.index[key] for key in grid.cells]], rows[:, -1], _SIDE)
        for cell in (int(rng.choice([0, _SIDE**2 - 1])), *rng.integers(_SIDE**2, size=2).tolist()):
            seen = retina.maps(grid, types, cell, optics).cpu()
            samples.append(torch.stack([part.expand_as(seen) for part in (*terms, seen)], -1).flatten(0, 1))
            bands.append(_band(eccentricities(torch.tensor([cell]), _SIDE, _SIDE)).expand_as(seen).flatten())
    table, band_of = torch.cat(samples).double().numpy(), torch.cat(bands).numpy()
    crowding = []
    for band in range(FARTHEST_CELLS):
        given, wanted = table[band_of == band, :-1], table[band_of == band, -1]
        weights = np.linalg.lstsq(given, wanted)[0]
        crowding.append([*weights, np.std(wanted - given @ weights)])
    return {"crowding": np.round(crowding, 4).T.astype(np.float32)}
