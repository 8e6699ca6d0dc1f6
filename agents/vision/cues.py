"""A cue's similarity map over a scene, for models that were made for arrays. This is our extension.

Whatever its size, a scene is cut into a lattice of 16 × 16 cells, each as like the cue as its best place.
"""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.pictures import STRIDE_PX
from gazeforage.agents.vision.retina import Floats, Optics
from gazeforage.stimuli.errors import needing_torch
from gazeforage.stimuli.files.cache import Arrays, cached
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Point, Size

if TYPE_CHECKING:
    from gazeforage.agents.vision.backbone import Backbone

SIDE = 16
_METHOD = 2


class CueMap(NamedTuple):
    similarity: Floats
    """For each cell; the median is 0 and the peak is 1."""
    places_px: NDArray[np.float64]
    """Cells × 2: the best place in each. Neighbours overlap a little, so two may share one."""

    def place_px(self, cell: int) -> Point:
        x_px, y_px = self.places_px[cell].tolist()
        return x_px, y_px

    def visited(self, size_px: Size, fixations_px: Sequence[Point]) -> NDArray[np.bool_]:
        """Return the cells that have been fixated, or whose best place has."""
        near: NDArray[np.bool_] = np.abs(self.places_px[:, None] - fixations_px).max(2).min(1) <= STRIDE_PX
        near[[lattice_cell(size_px, at_px) for at_px in fixations_px]] = True
        return near


def lattice_cell(size_px: Size, at_px: Point) -> int:
    """Return the cell nearest to a point."""
    column, row = (
        min(SIDE - 1, max(0, int(at * SIDE / side))) for at, side in zip(at_px, size_px, strict=True)
    )
    return row * SIDE + column


def map_of_items(size_px: Size, centres_px: NDArray[np.float64], likeness: Floats) -> CueMap:
    """Return the map of an array: each cell has its likest item, and an empty one has 0 at its middle."""
    rows, columns = np.divmod(np.arange(SIDE**2), SIDE)
    places_px = (np.stack([columns, rows], 1) + 0.5) * size_px / SIDE
    similarity = np.zeros(SIDE**2, np.float32)
    for item in np.argsort(likeness, kind="stable"):
        cell = lattice_cell(size_px, tuple(centres_px[item]))
        similarity[cell] = likeness[item]
        places_px[cell] = centres_px[item]
    return CueMap(similarity, places_px)


class CueMaps:
    """Maps that are cached need no torch."""

    def __init__(self, options: BackboneOptions, device: str, gallery: Gallery) -> None:
        self._options, self._device, self._gallery = options, device, gallery
        self._cache_key = BackboneFile(options).cache_key
        self._lock = threading.Lock()
        self._stored = lru_cache(maxsize=4096)(self._load)
        self.sharp = lru_cache(maxsize=4096)(self._sharp)
        """The map of a scene and a cue, given their keys, without foveation."""

    def foveated(self, scene: str, cue: str, fixation_px: Point, optics: Optics) -> Floats:
        """Return each cell's similarity by the full-image path, on the scale of the sharp map."""
        return self._scaled(scene, cue, self._match(scene, cue, fixation_px, optics)["best"])

    def _sharp(self, scene: str, cue: str) -> CueMap:
        stored = self._stored(scene, cue)
        return CueMap(self._scaled(scene, cue, stored["best"]), stored["places_px"].astype(float))

    def _scaled(self, scene: str, cue: str, best: Floats) -> Floats:
        sharp = self._stored(scene, cue)["best"]
        median = np.quantile(sharp, 0.5, method="lower")
        return np.asarray((best - median) / max(sharp.max() - median, 1e-6), np.float32)

    def _load(self, scene: str, cue: str) -> Arrays:
        key = (_METHOD, *self._cache_key, *map(self._gallery.digest, (scene, cue)))
        return cached("vf-cues", key, lambda: self._match(scene, cue, (0, 0), Optics(beta=0)), self._device)

    @cached_property
    def _backbone(self) -> "Backbone":
        from gazeforage.agents.vision.backbone import Backbone

        return Backbone(self._options, self._device)

    def _match(self, scene: str, cue: str, fixation_px: Point, optics: Optics) -> Arrays:
        with self._lock, needing_torch("Computing features"):
            from gazeforage.agents.vision.cue_matching import match

            backbone = self._backbone
        image = self._gallery.image
        return match(backbone, image(scene), image(cue), fixation_px, optics, SIDE)
