"""The full-image path: features that blur with eccentricity, and their likeness to a target.

After Wang et al. (2025), with a stride-1 box mean after each of three stages in place of their pooling
layers, and with features centred on the pool's mean. Arrays are always seen at 64 px a cell.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.cache import cached
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour, Point
from gazeforage.stimuli.screen import Grid

CELL_PX = 64
STRIDE_PX = 16
"""Of the stage that is read."""
_GROWTH = {4: 0.07, 8: 0.16, 16: 0.32}
"""γ by stride: how much a window widens for each pixel beyond the fovea."""
_BLOCK = CELL_PX // STRIDE_PX
_PICTURES_AT_ONCE = 8
_METHOD = 1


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
    """Sees arrays of a gallery's pictures. `index` numbers the pictures, and the empty cell comes last."""

    def __init__(self, backbone: Backbone, gallery: Gallery, background: Colour) -> None:
        self.backbone = backbone
        self._gallery = gallery
        self._background = background
        self.keys = gallery.keys("item")
        self.index: dict[str | None, int] = {key: i for i, key in enumerate([*self.keys, None])}
        pool = digest_of(*map(gallery.digest, self.keys))
        self.cache_key = (_METHOD, backbone.name, backbone.digest, backbone.device, pool, background)
        self._first_stage = lru_cache(maxsize=1)(self._encode)

    @cached_property
    def templates(self) -> Tensor:
        """The features of each picture seen alone: (pictures + 1) × features."""
        stored = cached("vf-templates", self.cache_key, lambda: {"templates": self._isolated()})
        return torch.tensor(stored["templates"], device=self.backbone.device).float()

    @cached_property
    def _mean(self) -> Tensor:
        return self.templates[:-1].mean(0)

    def likeness(self, targets: Sequence[int], blocks: Tensor) -> Tensor:
        """Return targets × blocks: 1 for the target's own features, and 0 for the pool's mean."""
        centred = self.templates[list(targets)] - self._mean
        return centred @ (blocks - self._mean).T / centred.square().sum(1, keepdim=True).clamp(min=1e-12)

    def maps(self, grid: Grid, targets: Sequence[int], cell: int, optics: Optics) -> Tensor:
        """Return targets × cells of similarity, as seen from the centre of a cell."""
        row, column = divmod(cell, grid.columns)
        fixation_px = ((column + 1.5) * CELL_PX, (row + 1.5) * CELL_PX)
        features = foveate(self.backbone, self._first_stage(grid), fixation_px, optics)
        return self.likeness(targets, _blocks(features)[0])

    def _isolated(self) -> np.typing.NDArray[np.float16]:
        alone, blocks = [Grid(1, 1, CELL_PX, (key,)) for key in self.index], []
        for start in range(0, len(alone), _PICTURES_AT_ONCE):
            images = [self._draw(grid) for grid in alone[start : start + _PICTURES_AT_ONCE]]
            blocks.append(_blocks(self.backbone.features(images, [STRIDE_PX])[STRIDE_PX])[:, 0].half().cpu())
        return torch.cat(blocks).numpy()

    def _encode(self, grid: Grid) -> Tensor:
        return self.backbone.features([self._draw(grid)], [4])[4]

    def _draw(self, grid: Grid) -> Image.Image:
        """Return the array inside a border of one empty cell."""
        image = Image.new("RGB", ((grid.columns + 2) * CELL_PX, (grid.rows + 2) * CELL_PX), self._background)
        for cell, key in enumerate(grid.cells):
            if key is not None:
                row, column = divmod(cell, grid.columns)
                tile = self._gallery.image(key).resize((CELL_PX, CELL_PX), Image.Resampling.LANCZOS)
                image.paste(tile, ((column + 1) * CELL_PX, (row + 1) * CELL_PX))
        return image


def _blocks(features: Tensor) -> Tensor:
    """Return images × cells × features, without the border."""
    inner = features[:, :, _BLOCK:-_BLOCK, _BLOCK:-_BLOCK]
    return functional.unfold(inner, _BLOCK, stride=_BLOCK).transpose(1, 2)
