"""A cue's similarity map over a scene, for models that were made for arrays. This is our extension.

Whatever its size, a scene is cut into a lattice of 16 × 16 cells, each as like the cue as its best place.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.foveation import Optics, foveate
from gazeforage.agents.vision.pictures import CELL_PX, STRIDE_PX
from gazeforage.stimuli.cache import Arrays, cached
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Point, Size

SIDE = 16
_GREY = (128, 128, 128)
_METHOD = 1


class CueMap(NamedTuple):
    similarity: Tensor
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


class CueMaps:
    def __init__(self, backbone: Backbone, gallery: Gallery) -> None:
        self._backbone, self._gallery = backbone, gallery
        self._stored = lru_cache(maxsize=4096)(self._load)
        self.sharp = lru_cache(maxsize=4096)(self._sharp)
        """The map of a scene and a cue, given their keys, without foveation."""

    def foveated(self, scene: str, cue: str, fixation_px: Point, optics: Optics) -> Tensor:
        """Return each cell's similarity by the full-image path, on the scale of the sharp map."""
        return self._scaled(scene, cue, self._match(scene, cue, fixation_px, optics)[0])

    def _sharp(self, scene: str, cue: str) -> CueMap:
        stored = self._stored(scene, cue)
        best = torch.tensor(stored["best"], device=self._backbone.device)
        return CueMap(self._scaled(scene, cue, best), stored["places_px"].astype(float))

    def _scaled(self, scene: str, cue: str, best: Tensor) -> Tensor:
        sharp = torch.tensor(self._stored(scene, cue)["best"], device=best.device)
        return (best - sharp.median()) / (sharp.max() - sharp.median()).clamp(min=1e-6)

    def _load(self, scene: str, cue: str) -> Arrays:
        def build() -> Arrays:
            best, places_px = self._match(scene, cue, (0, 0), Optics(beta=0))
            return {"best": best.cpu().numpy(), "places_px": places_px.cpu().numpy()}

        backbone, digests = self._backbone, map(self._gallery.digest, (scene, cue))
        return cached("vf-cues", (_METHOD, *backbone.cache_key, *digests), build, backbone.device.type)

    def _match(self, scene: str, cue: str, fixation_px: Point, optics: Optics) -> tuple[Tensor, Tensor]:
        """Return each cell's highest cosine between centred features, and cells × 2 of where it is."""
        backbone, image = self._backbone, self._gallery.image(scene)
        features = foveate(backbone, backbone.loaded().features([image], [4])[4], fixation_px, optics)
        mean = features.mean((2, 3), keepdim=True)
        features, template = features - mean, self._template(cue) - mean
        padding = (template.shape[2] // 2, template.shape[3] // 2)
        window = torch.ones_like(template[:, :1])
        energy = functional.conv2d(features.square().sum(1, keepdim=True), window, padding=padding)
        cosine = functional.conv2d(features, template, padding=padding) / (
            energy.sqrt() * template.norm() + 1e-6
        )
        best, where = functional.adaptive_max_pool2d(cosine, SIDE, return_indices=True)
        places = torch.stack([where % cosine.shape[3], where // cosine.shape[3]], -1).view(-1, 2)
        last_px = torch.tensor(image.size, device=places.device) - 1
        return best.flatten(), ((places + 0.5) * STRIDE_PX).minimum(last_px)

    def _template(self, cue: str) -> Tensor:
        """Return the features of the cue on grey, over an odd number of rows and of columns."""
        image = self._gallery.image(cue)
        width, height = (STRIDE_PX * (side // (2 * STRIDE_PX) * 2 + 1) for side in image.size)
        odd = Image.new("RGB", (width, height), _GREY)
        odd.paste(image, ((width - image.width) // 2, (height - image.height) // 2))
        features = self._backbone.features([ImageOps.expand(odd, CELL_PX, _GREY)], [STRIDE_PX])[STRIDE_PX]
        border = CELL_PX // STRIDE_PX
        return features[:, :, border:-border, border:-border]
