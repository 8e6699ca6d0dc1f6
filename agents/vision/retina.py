"""How like a target each picture of an array is. Only the full-image path needs torch."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.pictures import picture_features
from gazeforage.stimuli.errors import needing_torch
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.items.pool import builtin_pool

if TYPE_CHECKING:
    from gazeforage.agents.vision.foveation import FullImage

_SMALLEST_POOL = 32
"""Fewer pictures than this are centred together with so many built-in ones."""
_LOOK_ALIKE = 0.45
"""One pair of built-in pictures in 300 is more alike than this, and all discs are."""
_RIDGE = 1e-4
CODE_SIZE = 24

Floats = NDArray[np.float32]


class Optics(NamedTuple):
    """Vision is sharp out to `fovea_px`. `beta` multiplies every γ, so 0 means no foveation."""

    beta: float = 1.0
    fovea_px: float = 256.0


class Retina:
    """Sees arrays of some of a gallery's pictures. `index` numbers them, and the empty cell comes last."""

    def __init__(
        self,
        options: BackboneOptions,
        device: str,
        gallery: Gallery,
        keys: Sequence[str],
        background: Colour,
    ) -> None:
        self.backbone = BackboneFile(options)
        self.keys = list(keys)
        self.index: dict[str | None, int] = {key: i for i, key in enumerate([*self.keys, None])}
        self._options = options
        self._gallery = gallery
        self._background = background
        self._device = device

    @cached_property
    def _seen_alone(self) -> tuple[Floats, Floats]:
        """The pool's mean features, and those of each picture and of the empty cell, less that mean."""
        features = picture_features(self._options, self._device, self._gallery, self.keys, self._background)
        pool = features[:-1]
        if len(pool) < _SMALLEST_POOL:
            built_in = Gallery(builtin_pool().sources)
            keys = built_in.keys("item")[::17][:_SMALLEST_POOL]
            pool = np.concatenate(
                [pool, picture_features(self._options, self._device, built_in, keys, self._background)[:-1]]
            )
        mean = pool.mean(0)
        return mean, features - mean

    @property
    def features(self) -> Floats:
        return self._seen_alone[1]

    @cached_property
    def codes(self) -> Floats:
        """`features` in a few numbers each, by a fixed random projection. The empty cell's are 0."""
        projection = np.random.default_rng(0).standard_normal((self.features.shape[1], CODE_SIZE), np.float32)
        codes: Floats = self.features @ projection
        codes /= codes.std(1, keepdims=True).clip(min=1e-12)
        codes[-1] = 0
        return codes

    def templates(self, targets: Sequence[int], shown: Sequence[int]) -> Floats:
        """Return targets × features, for an array that holds the pictures `shown`.

        A template gives 1 for its own picture. It gives 0 for the pool's mean, for an empty cell, and for
        look-alikes in the array. Without that, a plain disc would resemble every disc, and the background.
        """
        features = self.features
        others = [picture for picture in dict.fromkeys(shown) if picture not in (-1, len(self.keys))]
        own = features[list(targets)]
        alike = own @ features[others].T > _LOOK_ALIKE * np.square(own).sum(1, keepdims=True)
        templates = np.empty_like(own)
        for slot, target in enumerate(targets):
            rivals = [other for other, is_alike in zip(others, alike[slot], strict=True) if is_alike]
            rows = features[[target, -1, *(rival for rival in rivals if rival != target)]]
            gram = (rows @ rows.T).astype(float)
            ridge = (_RIDGE * gram[0, 0] + 1e-12) * np.eye(len(rows))
            templates[slot] = np.linalg.inv(gram + ridge)[0].astype(np.float32) @ rows
        return templates

    def similarity(self, templates: Floats, pictures: Sequence[int]) -> Floats:
        """Return targets × pictures, for pictures that are seen alone."""
        return templates @ self.features[list(pictures)].T

    def maps(self, grid: Grid, templates: Floats, cell: int, optics: Optics) -> Floats:
        """Return targets × cells of similarity by the full-image path, as seen from the centre of a cell."""
        return self.full_image.maps(grid, templates, self._seen_alone[0], cell, optics.beta, optics.fovea_px)

    @cached_property
    def full_image(self) -> "FullImage":
        with needing_torch("Computing features"):
            from gazeforage.agents.vision.backbone import Backbone
            from gazeforage.agents.vision.foveation import FullImage

        return FullImage(Backbone(self._options, self._device).loaded(), self._gallery, self._background)
