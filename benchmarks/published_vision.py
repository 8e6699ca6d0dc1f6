"""The vision of Wang et al. (2025) as they describe it, to compare ours with.

It is VGG16, whose last three pools are means over windows that grow ring by ring. Similarity is a plain dot
product. They pad the array with grey to 31 cells, about the fixated one. To save two thirds of the work, the
convolutions here run on the array and one cell around it, and the pools are given the rest as plain grey.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.pictures import CELL_PX, paste_item

SIDE = 16
_PADDED_SIDE = 31
_GREY = (128, 128, 128)
_MEAN, _SD = 0.8087, 0.2568
_LAST_RING = 12
_CONVOLUTIONS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
"""Of each of VGG16's five blocks, by their numbers in its file."""


class Blur(NamedTuple):
    """`beta` multiplies every γ, as described. `scale` multiplies whole windows, the fovea's too."""

    beta: float = 1
    scale: int = 1


class GrowingPool(NamedTuple):
    """`stride_px` is that of its input. The fovea's radius and a ring's width are in units of its output."""

    stride_px: int
    growth: float
    fovea: int
    ring: int

    def windows(self, blur: Blur) -> list[int]:
        """Return the side of each ring's window, from the fovea outwards."""
        growths = [2 * blur.beta * self.growth * ring * self.ring for ring in range(_LAST_RING + 1)]
        return [blur.scale * (2 + round(growth)) for growth in growths]

    def rings(self, distance: Tensor) -> Tensor:
        return (1 + ((distance - self.fovea) / self.ring).floor()).clamp(0, _LAST_RING).long()

    def __call__(self, features: Tensor, cell: int, blur: Blur) -> Tensor:
        """Pool channels × rows × columns of the bordered array. Its corner stands for the grey beyond."""
        per_cell = CELL_PX // self.stride_px
        row, column = divmod(cell, SIDE)
        top, left = ((_PADDED_SIDE // 2 - 1 - place) * per_cell for place in (row, column))
        size, padded = features.shape[1], _PADDED_SIDE * per_cell
        firsts = torch.arange(0, size, 2)
        y, x = firsts[:, None], firsts[None]
        distance = torch.hypot(y + top + 1 - padded / 2, x + left + 1 - padded / 2) / 2
        window = torch.tensor(self.windows(blur))[self.rings(distance)]
        y, x = y - (window - 1) // 2, x - (window - 1) // 2

        grey = features[:, :1, :1]
        integral = functional.pad(features - grey, (1, 0, 1, 0)).double().cumsum_(1).cumsum_(2)
        y0, y1, x0, x1 = (edge.clamp(0, size) for edge in (y, y + window, x, x + window))
        above_grey = integral[:, y1, x1] - integral[:, y0, x1] - integral[:, y1, x0] + integral[:, y0, x0]
        height = (y + top + window).clamp(0, padded) - (y + top).clamp(0, padded)
        width = (x + left + window).clamp(0, padded) - (x + left).clamp(0, padded)
        return (above_grey.float() + grey * height * width) / window**2


POOLS = (GrowingPool(4, 0.07, 30, 8), GrowingPool(8, 0.16, 16, 4), GrowingPool(16, 0.32, 8, 2))


class PublishedVision:
    def __init__(self) -> None:
        with safe_open(BackboneFile(BackboneOptions(backbone="vgg16.tv_in1k")).path, "pt") as file:
            self._blocks = [
                [
                    [file.get_tensor(f"features.{layer}.{part}") for part in ("weight", "bias")]
                    for layer in block
                ]
                for block in _CONVOLUTIONS
            ]

    def _block(self, number: int, features: Tensor, edge: str) -> Tensor:
        for weight, bias in self._blocks[number]:
            padded = functional.pad(features[None], (1, 1, 1, 1), edge)
            padded = padded.contiguous(memory_format=torch.channels_last)
            features = functional.conv2d(padded, weight, bias)[0].relu_()
        return features

    def template(self, picture: Image.Image) -> Tensor:
        """Return the features of a picture through the ordinary network."""
        tile = Image.new("RGB", (CELL_PX, CELL_PX), _GREY)
        paste_item(tile, picture, 0, 0)
        features = _pixels(tile)
        for number in range(len(self._blocks)):
            features = functional.max_pool2d(self._block(number, features, "constant"), 2)
        return features.flatten()

    def before_pooling(self, pictures: Sequence[Image.Image | None]) -> Tensor:
        """Return what does not depend on the fixation, given each cell's picture."""
        image = Image.new("RGB", ((SIDE + 2) * CELL_PX,) * 2, _GREY)
        for cell, picture in enumerate(pictures):
            if picture is not None:
                row, column = divmod(cell, SIDE)
                paste_item(image, picture, (column + 1) * CELL_PX, (row + 1) * CELL_PX)
        features = _pixels(image)
        for number in (0, 1):
            features = functional.max_pool2d(self._block(number, features, "replicate"), 2)
        return self._block(2, features, "replicate")

    def cells(self, before_pooling: Tensor, cell: int, blur: Blur) -> Tensor:
        """Return cells × features, as seen from one of them."""
        features = POOLS[0](before_pooling, cell, blur)
        for number, pool in zip((3, 4), POOLS[1:], strict=True):
            features = pool(self._block(number, features, "replicate"), cell, blur)
        return functional.unfold(features[None, :, 2:-2, 2:-2], 2, stride=2)[0].T


def _pixels(image: Image.Image) -> Tensor:
    return (torch.tensor(np.asarray(image)).permute(2, 0, 1) / 255 - _MEAN) / _SD
