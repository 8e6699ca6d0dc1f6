"""Running the backbone for nnELM."""

import threading
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.nnelm.lattice import CELL_PX, Lattice, Map, lattice_of
from gazeforage.agents.nnelm.prior import DistilledPrior
from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.stimuli.files.cache import Arrays
from gazeforage.stimuli.gallery import Gallery

_ITEM_PX = 64
_MAX_KERNEL_CELLS = 15


class Sight:
    """Threads may share one."""

    def __init__(self, gallery: Gallery, options: BackboneOptions, device: str) -> None:
        self.device = device
        self._gallery = gallery
        self._backbone = Backbone(options, device)
        self._latest = threading.local()

    def scene(self, scene: str, cue: str, distilled: DistilledPrior | None) -> Arrays:
        """Return each kind of similarity to the cue, the scene's size, and any distilled saliency."""
        lattice, features = self._seen(scene)
        if cue:
            maps = _similarities(self._backbone, features, _on_grey(self._gallery.image(cue)), lattice)
        else:
            maps = {kind: np.zeros(lattice.shape) for kind in ("dot", "cosine", "correlation")}
        if distilled:
            if self._backbone.digest != distilled.backbone_digest:
                features = scene_features(self._prior_backbone, self._gallery.image(scene), lattice)
            maps["saliency"] = distilled.saliency(cell_features(features))
        return {**maps, "size_px": np.array(lattice.size_px)}

    def item(self, key: str) -> Arrays:
        picture = self._gallery.image(key).resize((_ITEM_PX, _ITEM_PX), Image.Resampling.LANCZOS)
        vector = self._backbone.loaded().features([picture], [32])[32].mean((0, 2, 3))
        return {"vector": functional.normalize(vector.double(), dim=0).cpu().numpy()}

    @cached_property
    def _prior_backbone(self) -> Backbone:
        """The distilled prior reads one network's features, whichever the agent sees through."""
        return Backbone(BackboneOptions(), self.device)

    def _seen(self, scene: str) -> tuple[Lattice, dict[int, Tensor]]:
        """Each thread keeps its last scene's features, since that scene's other cues come next."""
        if getattr(self._latest, "scene", None) != scene:
            image = self._gallery.image(scene)
            lattice = lattice_of(image.size)
            self._latest.seen = lattice, scene_features(self._backbone, image, lattice)
            self._latest.scene = scene
        seen: tuple[Lattice, dict[int, Tensor]] = self._latest.seen
        return seen


def scene_features(backbone: Backbone, image: Image.Image, lattice: Lattice) -> dict[int, Tensor]:
    """Return features at strides 16 and 32, from one pass over the scene at 32 px a cell."""
    size = (lattice.columns * CELL_PX, lattice.rows * CELL_PX)
    return backbone.quick_features([image.resize(size, Image.Resampling.LANCZOS)], [16, 32])


def _on_grey(cue: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", cue.size, "grey"), cue) if cue.mode == "RGBA" else cue


def cell_features(features: dict[int, Tensor]) -> NDArray[np.float64]:
    """Return what the distilled prior reads: channels × rows × columns."""
    return functional.avg_pool2d(features[16], 2)[0].double().cpu().numpy()


def _similarities(
    backbone: Backbone, scene: dict[int, Tensor], cue_image: Image.Image, lattice: Lattice
) -> dict[str, Map]:
    width, height = (
        min(max(round(side * CELL_PX / cell_px), CELL_PX), cells * CELL_PX)
        for side, cell_px, cells in zip(cue_image.size, lattice.cell_px, lattice.shape[::-1], strict=True)
    )
    cue = backbone.quick_features([cue_image.resize((width, height), Image.Resampling.LANCZOS)], [16, 32])
    # The middle of the cue, with odd sides, slides over the scene.
    kernel = cue[16]
    for axis in (2, 3):
        side = min(_MAX_KERNEL_CELLS, kernel.shape[axis] - 1 | 1)
        kernel = kernel.narrow(axis, (kernel.shape[axis] - side + 1) // 2, side)
    unit = functional.normalize
    margins = (kernel.shape[2] // 2, kernel.shape[3] // 2)
    maps = {
        "dot": (scene[32] * cue[32].amax((2, 3), keepdim=True)).sum(1, keepdim=True),
        "cosine": (unit(scene[32]) * unit(cue[32].mean((2, 3), keepdim=True))).sum(1, keepdim=True),
        "correlation": functional.conv2d(unit(scene[16]).double(), unit(kernel).double(), padding=margins),
    }
    return {name: _cell_maxima(values, lattice) for name, values in maps.items()}


def _cell_maxima(values: Tensor, lattice: Lattice) -> Map:
    """Enlarge a map to the scene, take the maximum in each cell, and rescale to -0.5 … 0.5."""
    size = (lattice.rows * CELL_PX, lattice.columns * CELL_PX)
    enlarged = functional.interpolate(values.float(), size, mode="bilinear")
    maxima: Map = functional.max_pool2d(enlarged, CELL_PX)[0, 0].double().cpu().numpy()
    return np.asarray((maxima - maxima.min()) / (np.ptp(maxima) or 1) - 0.5)
