"""The full-image path: features that blur with eccentricity, and their likeness to a target.

After Wang et al. (2025), with a stride-1 box mean after each of three stages in place of their pooling
layers, and with features centred on the pool's mean. Arrays are always seen at 64 px a cell.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.pictures import CELL_PX, STRIDE_PX, paste_item, picture_features
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour, Point
from gazeforage.stimuli.pool import builtin_pool
from gazeforage.stimuli.screen import Grid

_GROWTH = {4: 0.07, 8: 0.16, 16: 0.32}
"""γ by stride: how much a window widens for each pixel beyond the fovea."""
_BLOCK = CELL_PX // STRIDE_PX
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


def blur(features: Tensor, stride: int, fixation_px: Point, optics: Optics) -> Tensor:
    """Return 1 × channels × rows × columns features, each the mean of a box that grows with eccentricity."""
    if not optics.beta:
        return features
    _, channels, rows, columns = features.shape
    y = torch.arange(rows, device=features.device)[:, None]
    x = torch.arange(columns, device=features.device)
    eccentricity_px = torch.hypot((x + 0.5) * stride - fixation_px[0], (y + 0.5) * stride - fixation_px[1])
    beyond_px = (eccentricity_px - optics.fovea_px).clamp(min=0)
    half = (optics.beta * _GROWTH[stride] * beyond_px / (2 * stride)).round().long()
    top, bottom = (y - half).clamp(min=0), (y + half + 1).clamp(max=rows)
    left, right = (x - half).clamp(min=0), (x + half + 1).clamp(max=columns)

    sharp = features[0].permute(1, 2, 0)
    mean = sharp.mean((0, 1))  # taken out so that the running sums stay small enough for float32
    integral = functional.pad(sharp - mean, (0, 0, 1, 0, 1, 0)).cumsum_(0).cumsum_(1).view(-1, channels)

    def corner(row: Tensor, column: Tensor) -> Tensor:
        return integral.index_select(0, (row * (columns + 1) + column).flatten()).view_as(sharp)

    total = corner(bottom, right).sub_(corner(top, right)).sub_(corner(bottom, left)).add_(corner(top, left))
    pooled = total.div_(((bottom - top) * (right - left))[..., None]).add_(mean)
    return torch.where(half[..., None] == 0, sharp, pooled).permute(2, 0, 1)[None]


def foveate(backbone: Backbone, first_stage: Tensor, fixation_px: Point, optics: Optics) -> Tensor:
    """Return features at `STRIDE_PX` as seen from a fixation, given the image's features at stride 4."""
    features = blur(first_stage, 4, fixation_px, optics)
    for stride in (8, STRIDE_PX):
        features = blur(backbone.stage(stride, features), stride, fixation_px, optics)
    return features


class Retina:
    """Sees arrays of some of a gallery's pictures. `index` numbers them, and the empty cell comes last."""

    def __init__(
        self,
        options: BackboneOptions,
        device: torch.device,
        gallery: Gallery,
        keys: Sequence[str],
        background: Colour,
    ) -> None:
        self.backbone = Backbone(options, device)
        self.keys = list(keys)
        self.index: dict[str | None, int] = {key: i for i, key in enumerate([*self.keys, None])}
        self._options = options
        self._gallery = gallery
        self._background = background
        self._first_stage = lru_cache(maxsize=1)(self._encode)

    @cached_property
    def _seen_alone(self) -> tuple[Floats, Floats]:
        """The pool's mean features, and those of each picture and of the empty cell, less that mean."""
        device = self.backbone.device.type
        features = picture_features(self._options, device, self._gallery, self.keys, self._background)
        pool = features[:-1]
        if len(pool) < _SMALLEST_POOL:
            built_in = Gallery(builtin_pool().sources)
            keys = built_in.keys("item")[::17][:_SMALLEST_POOL]
            pool = np.concatenate(
                [pool, picture_features(self._options, device, built_in, keys, self._background)[:-1]]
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

    def maps(self, grid: Grid, templates: Floats, cell: int, optics: Optics) -> Tensor:
        """Return targets × cells of similarity, as seen from the centre of a cell."""
        row, column = divmod(cell, grid.columns)
        fixation_px = ((column + 1.5) * CELL_PX, (row + 1.5) * CELL_PX)
        blocks = _blocks(foveate(self.backbone, self._first_stage(grid), fixation_px, optics))[0]
        mean, weights = (
            torch.tensor(each, device=blocks.device) for each in (self._seen_alone[0], templates)
        )
        return weights @ (blocks - mean).T

    def _encode(self, grid: Grid) -> Tensor:
        """The array lies inside a border of one empty cell."""
        image = Image.new("RGB", ((grid.columns + 2) * CELL_PX, (grid.rows + 2) * CELL_PX), self._background)
        for cell, key in enumerate(grid.cells):
            if key is not None:
                row, column = divmod(cell, grid.columns)
                paste_item(image, self._gallery.image(key), (column + 1) * CELL_PX, (row + 1) * CELL_PX)
        return self.backbone.features([image], [4])[4]


def _blocks(features: Tensor) -> Tensor:
    """Return images × cells × features, without the border."""
    inner = features[:, :, _BLOCK:-_BLOCK, _BLOCK:-_BLOCK]
    return functional.unfold(inner, _BLOCK, stride=_BLOCK).transpose(1, 2)
