"""What nnELM takes from pixels: a prior and similarity maps for a scene, and a vector for a picture."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.nnelm.lattice import CELL_PX, Lattice, Map, lattice_of
from gazeforage.agents.nnelm.prior import DISTILLED_FILE, DistilledPrior, log_prior, position_terms
from gazeforage.agents.parameters import read_parameters
from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.stimuli.cache import Arrays, cached
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery, key_of, name_of

Similarity = Literal["dot", "cosine", "correlation"]
_METHOD = 3
_ITEM_PX = 64
_MAX_KERNEL_CELLS = 15


class SightOptions(BackboneOptions):
    """The settings of nnELM and its relatives."""

    prior: Literal["saliency", "distilled", "centre", "flat"] = "saliency"
    """`saliency` is the study's maps, or the distilled prior if it has none."""
    similarity: Similarity | None = None
    """How the cue is compared with the scene. By default, as in the agent's preset."""


@dataclass(frozen=True, eq=False)
class SceneMaps:
    lattice: Lattice
    log_prior: Map
    similarity: dict[str, Map]
    """Each kind of `Similarity`, from -0.5 to 0.5."""


class SceneFeatures:
    """Features are computed one picture at a time, and kept on disk by content."""

    def __init__(self, gallery: Gallery, options: SightOptions, device: str) -> None:
        self._gallery, self._prior = gallery, options.prior
        self._backbone = Backbone(options, device)
        self.weights = {self._backbone.name: self._backbone.digest}
        self.scene = lru_cache(maxsize=2048)(self._scene)
        """The maps of a scene, given its key and its cue's. With an empty cue, nothing matches."""
        self._latest = threading.local()
        self.item = lru_cache(maxsize=4096)(self._item)
        """A pool picture's features, as a unit vector."""
        if any(self._distils(scene) for scene in gallery.keys("scene")):
            self._distilled, self.weights["distilled-prior"] = read_parameters(
                DISTILLED_FILE, "prior", DistilledPrior
            )
        elif self._prior == "saliency" and (maps := gallery.keys("saliency")):
            self.weights["saliency-maps"] = digest_of(*map(gallery.digest, maps))

    def _distils(self, scene: str) -> bool:
        given = key_of("saliency", name_of(scene)) in self._gallery
        return self._prior == "distilled" or (self._prior == "saliency" and not given)

    @cached_property
    def _prior_backbone(self) -> Backbone:
        """The distilled prior reads one network's features, whichever the agent sees through."""
        if self._backbone.digest == self._distilled.backbone_digest:
            return self._backbone
        return Backbone(BackboneOptions(), self._backbone.device)

    def _key(self, *pictures: str) -> list[object]:
        return [_METHOD, *self._backbone.cache_key, *map(self._gallery.digest, pictures)]

    def _cached(self, kind: str, key: Sequence[object], build: Callable[[], Arrays]) -> Arrays:
        return cached(kind, key, build, self._backbone.device)

    def _seen(self, scene: str) -> tuple[Lattice, dict[int, Tensor]]:
        """Each thread keeps its last scene's features, since that scene's other cues come next."""
        if getattr(self._latest, "scene", None) != scene:
            image = self._gallery.image(scene)
            lattice = lattice_of(image.size)
            self._latest.seen = lattice, scene_features(self._backbone, image, lattice)
            self._latest.scene = scene
        seen: tuple[Lattice, dict[int, Tensor]] = self._latest.seen
        return seen

    def _scene(self, scene: str, cue: str) -> SceneMaps:
        distils, saliency_key = self._distils(scene), key_of("saliency", name_of(scene))

        def build() -> Arrays:
            lattice, features = self._seen(scene)
            if cue:
                maps = _similarities(self._backbone, features, _on_grey(self._gallery.image(cue)), lattice)
            else:
                maps = {kind: np.zeros(lattice.shape) for kind in get_args(Similarity)}
            if distils:
                if self._prior_backbone is not self._backbone:
                    features = scene_features(self._prior_backbone, self._gallery.image(scene), lattice)
                maps["saliency"] = self._distilled.saliency(cell_features(features))
            return {**maps, "size_px": np.array(lattice.size_px)}

        key = [*self._key(*filter(None, (scene, cue))), distils and self.weights["distilled-prior"]]
        maps = dict(self._cached("nnelm-scenes", key, build))
        lattice = lattice_of(tuple(maps.pop("size_px").tolist()))
        if distils:
            saliency = maps.pop("saliency")
        elif self._prior == "saliency":
            saliency = self._saliency(saliency_key, lattice)
        elif self._prior == "centre":  # a Gaussian whose deviation is a quarter of each side
            saliency = np.exp(-2 * position_terms(*lattice.shape)[:2].sum(0))
        else:
            saliency = np.ones(lattice.shape)
        return SceneMaps(
            lattice,
            log_prior(saliency).astype(np.float32),
            {k: v.astype(np.float32) for k, v in maps.items()},
        )

    def _saliency(self, key: str, lattice: Lattice) -> Map:
        def build() -> Arrays:
            values = np.asarray(self._gallery.image(key), dtype=np.float64)
            if not (np.isfinite(values).all() and values.min() >= 0):
                raise GazeforageError(
                    f"The saliency map of {name_of(key)} has negative or missing values. "
                    "Give densities, not their logarithms."
                )
            return {"saliency": lattice.resample(values)}

        return cached("nnelm-saliency", [_METHOD, self._gallery.digest(key), lattice], build)["saliency"]

    def _item(self, key: str) -> NDArray[np.float64]:
        def build() -> Arrays:
            picture = self._gallery.image(key).resize((_ITEM_PX, _ITEM_PX), Image.Resampling.LANCZOS)
            vector = self._backbone.loaded().features([picture], [32])[32].mean((0, 2, 3))
            return {"vector": functional.normalize(vector.double(), dim=0).cpu().numpy()}

        return self._cached("nnelm-items", self._key(key), build)["vector"]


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
