"""The full-image path: features that blur with eccentricity, and their likeness to a target.

After Wang et al. (2025), with a stride-1 box mean after each of three stages in place of their pooling
layers, and with features centred on the pool's mean. Arrays are always seen at 64 px a cell.
Vision is sharp out to `fovea_px`. `beta` multiplies every γ, so 0 means no foveation.
"""

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.pictures import CELL_PX, STRIDE_PX, paste_item
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour, Point
from gazeforage.stimuli.items.arrays import Grid

_GROWTH = {4: 0.07, 8: 0.16, 16: 0.32}
"""γ by stride: how much a window widens for each pixel beyond the fovea."""
_BLOCK = CELL_PX // STRIDE_PX


def blur(features: Tensor, stride: int, fixation_px: Point, beta: float, fovea_px: float) -> Tensor:
    """Return 1 × channels × rows × columns features, each the mean of a box that grows with eccentricity."""
    if not beta:
        return features
    _, channels, rows, columns = features.shape
    y = torch.arange(rows, device=features.device)[:, None]
    x = torch.arange(columns, device=features.device)
    eccentricity_px = torch.hypot((x + 0.5) * stride - fixation_px[0], (y + 0.5) * stride - fixation_px[1])
    beyond_px = (eccentricity_px - fovea_px).clamp(min=0)
    half = (beta * _GROWTH[stride] * beyond_px / (2 * stride)).round().long()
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


def foveate(
    backbone: Backbone, first_stage: Tensor, fixation_px: Point, beta: float, fovea_px: float
) -> Tensor:
    """Return features at `STRIDE_PX` as seen from a fixation, given the image's features at stride 4."""
    features = blur(first_stage, 4, fixation_px, beta, fovea_px)
    for stride in (8, STRIDE_PX):
        features = blur(backbone.stage(stride, features), stride, fixation_px, beta, fovea_px)
    return features


class FullImage:
    """Sees whole arrays of a gallery's pictures."""

    def __init__(self, backbone: Backbone, gallery: Gallery, background: Colour) -> None:
        self._backbone = backbone
        self._gallery = gallery
        self._background = background
        self._first_stage = lru_cache(maxsize=1)(self._encode)

    def maps(
        self,
        grid: Grid,
        templates: NDArray[np.float32],
        mean: NDArray[np.float32],
        cell: int,
        beta: float,
        fovea_px: float,
    ) -> NDArray[np.float32]:
        """Return targets × cells of similarity, as seen from the centre of a cell."""
        row, column = divmod(cell, grid.columns)
        fixation_px = ((column + 1.5) * CELL_PX, (row + 1.5) * CELL_PX)
        blocks = _blocks(foveate(self._backbone, self._first_stage(grid), fixation_px, beta, fovea_px))[0]
        centre, weights = (torch.tensor(each, device=blocks.device) for each in (mean, templates))
        return (weights @ (blocks - centre).T).cpu().numpy()

    def _encode(self, grid: Grid) -> Tensor:
        """The array lies inside a border of one empty cell."""
        image = Image.new("RGB", ((grid.columns + 2) * CELL_PX, (grid.rows + 2) * CELL_PX), self._background)
        for cell, key in enumerate(grid.cells):
            if key is not None:
                row, column = divmod(cell, grid.columns)
                paste_item(image, self._gallery.image(key), (column + 1) * CELL_PX, (row + 1) * CELL_PX)
        return self._backbone.features([image], [4])[4]


def _blocks(features: Tensor) -> Tensor:
    """Return images × cells × features, without the border."""
    inner = features[:, :, _BLOCK:-_BLOCK, _BLOCK:-_BLOCK]
    return functional.unfold(inner, _BLOCK, stride=_BLOCK).transpose(1, 2)
