"""The fast path: similarities between isolated pictures, crowded by a model fitted to the full image.

A cell's value is a weighted sum of its own similarity, that of three rings of neighbours, and a constant,
plus Gaussian noise. The weights and the noise depend on eccentricity alone. They are fitted on built-in
pictures, once for each backbone and optics.
"""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.arithmetic import Numbers, as_floats, as_integers, counting, library_of
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.pictures import CELL_PX
from gazeforage.agents.vision.retina import Optics, Retina
from gazeforage.protocols.schema.trial_settings import Look
from gazeforage.stimuli.files.cache import cached
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.items.pool import builtin_pool
from gazeforage.stimuli.progress import progress_bar

SHIPPED_FITS = Path(__file__).with_name("crowding.json")
"""Those of the default backbone, at the optics of the shipped agents. `scripts/ship_vision.py` writes it."""
FARTHEST_CELLS = 14
"""All greater eccentricities share this one's weights."""
_FITTED_ARRAYS, _SIDE, _ITEMS, _TYPES = 5, 16, 105, 13
_METHOD = 2


def eccentricities(cell: Numbers, rows: int, columns: int) -> Numbers:
    """Return batch × cells: the distance of every cell from each fixated one, in cells."""
    down = counting(rows, cell) - cell[:, None] // columns
    across = counting(columns, cell) - cell[:, None] % columns
    squares = (down * down)[:, :, None] + (across * across)[:, None]
    return library_of(cell).sqrt(as_floats(squares)).reshape(len(cell), -1)


def _band(eccentricity: Numbers) -> Numbers:
    return as_integers(eccentricity.round().clip(1, FARTHEST_CELLS)) - 1


def neighbourhoods(own: Numbers, columns: int) -> Numbers:
    """Return 4 × `own`'s shape: itself, and the mean of each ring. Beyond the array's edge all is empty."""
    *maps, n_cells = own.shape
    shape = (*maps, n_cells // columns + 4, columns + 4)
    around = library_of(own).zeros(shape, dtype=own.dtype, device=own.device)
    around[..., 2:-2, 2:-2] = own.reshape(*maps, -1, columns)
    beside = around[..., 1:-3] + around[..., 3:-1]
    middle = around[..., 2:-2]
    five = beside + middle + around[..., :-4] + around[..., 4:]
    sides = beside[..., 2:-2, :] + middle[..., 1:-3, :] + middle[..., 3:-1, :]
    corners = beside[..., 1:-3, :] + beside[..., 3:-1, :]
    square = (
        five[..., :-4, :] + five[..., 1:-3, :] + five[..., 2:-2, :] + five[..., 3:-1, :] + five[..., 4:, :]
    )
    outer = square - sides - corners - middle[..., 2:-2, :]
    terms = library_of(own).concatenate([middle[..., 2:-2, :], sides / 4, corners / 4, outer / 16])
    return terms.reshape(4, *own.shape)


class Crowding(NamedTuple):
    weights: Numbers
    """6 × eccentricity bands: four weights, the constant, and the standard deviation of the noise."""

    def maps(self, terms: Numbers, eccentricity: Numbers, noise: Numbers) -> Numbers:
        """Return similarity as seen from a fixation.

        `terms` are from `neighbourhoods`, and the standard normal `noise` is batch × targets × cells.
        `eccentricity` is batch × cells.
        """
        return crowded(self.at(eccentricity), terms, noise)

    def at(self, eccentricity: Numbers) -> Numbers:
        """Return the 6 weights of each cell."""
        return self.weights[:, _band(eccentricity)]


def crowded(weights: Numbers, terms: Numbers, noise: Numbers) -> Numbers:
    """As `Crowding.maps`, given the 6 × batch × cells weights from `Crowding.at`."""
    weights = weights[:, :, None]
    return (weights[:4] * terms).sum(0) + weights[4] + weights[5] * noise


def load_crowding(options: BackboneOptions, device: str, optics: Optics) -> Crowding:
    """Return the shipped fit, or else one that is made on first use."""
    backbone = BackboneFile(options)
    weights = _shipped().get(name_of_fit(backbone, optics))
    if weights is None:
        key = (_METHOD, *backbone.cache_key, *map(float, optics))
        fitted = cached("vf-crowding", key, lambda: {"fit": fit_crowding(options, device, optics)}, device)
        weights = fitted["fit"].tolist()
    return Crowding(np.array(weights, np.float32))


def name_of_fit(backbone: BackboneFile, optics: Optics) -> str:
    return f"{backbone.digest}, beta {optics.beta:g}, fovea {optics.fovea_px:g} px"


@lru_cache(maxsize=1)
def _shipped() -> dict[str, list[list[float]]]:
    return msgspec.json.decode(SHIPPED_FITS.read_bytes(), type=dict[str, list[list[float]]])


def built_in_retina(options: BackboneOptions, device: str) -> Retina:
    gallery = Gallery(builtin_pool().sources)
    return Retina(options, device, gallery, gallery.keys("item"), Look().background)


def sample_array(retina: Retina, rng: np.random.Generator) -> tuple[Grid, list[int]]:
    """Return an array of the published size and density, and the pictures that it was drawn from."""
    types: list[int] = rng.permutation(len(retina.keys))[:_TYPES].tolist()
    items = [retina.keys[index] for index in rng.choice(types, _ITEMS)]
    cells = tuple(items[place] if place < _ITEMS else None for place in rng.permutation(_SIDE**2))
    return Grid(_SIDE, _SIDE, CELL_PX, cells), types


def fit_crowding(options: BackboneOptions, device: str, optics: Optics) -> NDArray[np.float64]:
    """Regress the full-image maps on the terms, in each band. A corner fixation fills the far bands."""
    retina = built_in_retina(options, device)
    rng = np.random.default_rng(0)
    samples, bands = [], []
    with progress_bar("Fitting peripheral vision", _FITTED_ARRAYS) as advance:
        for _ in range(_FITTED_ARRAYS):
            grid, types = sample_array(retina, rng)
            templates = retina.templates(types, types)
            own = retina.similarity(templates, [retina.index[key] for key in grid.cells])
            terms = [*neighbourhoods(own, _SIDE), np.ones_like(own)]
            for cell in (int(rng.choice([0, _SIDE**2 - 1])), *rng.integers(_SIDE**2, size=2).tolist()):
                seen = retina.maps(grid, templates, cell, optics)
                samples.append(np.stack([*terms, seen], -1).reshape(seen.size, -1))
                band = _band(eccentricities(np.array([cell]), _SIDE, _SIDE))
                bands.append(np.broadcast_to(band, seen.shape).ravel())
            advance(1)
    table, band_of = np.concatenate(samples, dtype=float), np.concatenate(bands)
    crowding = []
    for number in range(FARTHEST_CELLS):
        given, wanted = table[band_of == number, :-1], table[band_of == number, -1]
        weights = np.linalg.lstsq(given, wanted)[0]
        crowding.append([*weights, np.std(wanted - given @ weights)])
    return np.round(crowding, 4).T
