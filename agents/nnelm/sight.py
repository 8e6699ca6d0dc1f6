"""Running the backbone for nnELM."""

import threading
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.nnelm.built_in_scenes import SIMILARITIES
from gazeforage.agents.nnelm.lattice import CELL_PX, Lattice, Map, lattice_of
from gazeforage.agents.nnelm.prior import DistilledPrior
from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.stimuli.files.cache import Arrays
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Size

_ITEM_PX = 64
_MAX_KERNEL_CELLS = 15


class Encoder:
    """Turns a gallery's pictures into maps and vectors. Threads may share one."""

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
            maps = {kind: np.zeros(lattice.shape) for kind in SIMILARITIES}
        if distilled:
            if self._backbone.digest != distilled.backbone_digest:
                features = scene_features(self._prior_backbone, self._gallery.image(scene), lattice)
            maps["saliency"] = distilled.saliency(cell_features(features))
        return {**maps, "size_px": np.array(lattice.size_px)}

    def item(self, key: str) -> Arrays:
        picture = _on_grey(self._gallery.image(key)).resize((_ITEM_PX, _ITEM_PX), Image.Resampling.LANCZOS)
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
    """Return three maps of how like the cue each cell is, from features S of the scene and C of the cue.

    `dot` is S · max(C) and `cosine` is cos(S, mean(C)), at stride 32, with C pooled over the cue's places.
    `correlation` is the sum of cos(S, C) over the cue's places, as it slides over the scene at stride 16.
    """
    size_px = _size_on_lattice(cue_image, lattice)
    cue = backbone.quick_features([cue_image.resize(size_px, Image.Resampling.LANCZOS)], [16, 32])
    unit = functional.normalize
    strongest = cue[32].amax((2, 3), keepdim=True)
    average = cue[32].mean((2, 3), keepdim=True)
    kernel = unit(_middle(cue[16])).double()
    margins = (kernel.shape[2] // 2, kernel.shape[3] // 2)
    maps = {
        "dot": (scene[32] * strongest).sum(1, keepdim=True),
        "cosine": (unit(scene[32]) * unit(average)).sum(1, keepdim=True),
        "correlation": functional.conv2d(unit(scene[16]).double(), kernel, padding=margins),
    }
    return {name: _cell_maxima(values, lattice) for name, values in maps.items()}


def _size_on_lattice(cue: Image.Image, lattice: Lattice) -> Size:
    """Return the cue's size when it is scaled like the scene: at least a cell, and at most the scene."""
    width = round(cue.width * CELL_PX / lattice.cell_px[0])
    height = round(cue.height * CELL_PX / lattice.cell_px[1])
    return (
        min(max(width, CELL_PX), lattice.columns * CELL_PX),
        min(max(height, CELL_PX), lattice.rows * CELL_PX),
    )


def _middle(features: Tensor) -> Tensor:
    """Return the middle of a cue's features, over an odd number of rows and of columns."""
    for axis in (2, 3):
        length = features.shape[axis]
        odd_length = length if length % 2 else length - 1
        kept = min(odd_length, _MAX_KERNEL_CELLS)
        features = features.narrow(axis, (length - kept + 1) // 2, kept)
    return features


def _cell_maxima(values: Tensor, lattice: Lattice) -> Map:
    """Enlarge a map to the scene, take the maximum in each cell, and rescale to -0.5 … 0.5."""
    size = (lattice.rows * CELL_PX, lattice.columns * CELL_PX)
    enlarged = functional.interpolate(values.float(), size, mode="bilinear")
    maxima: Map = functional.max_pool2d(enlarged, CELL_PX)[0, 0].double().cpu().numpy()
    spread = np.ptp(maxima) or 1  # a flat map has none
    return np.asarray((maxima - maxima.min()) / spread - 0.5)
