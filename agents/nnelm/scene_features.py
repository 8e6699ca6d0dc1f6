"""What nnELM takes from pixels: a prior and similarity maps for a scene, and a vector for a picture."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.nnelm.built_in_scenes import SIMILARITIES, shipped_maps
from gazeforage.agents.nnelm.lattice import Lattice, Map, lattice_of
from gazeforage.agents.nnelm.prior import DISTILLED_FILE, DistilledPrior, log_prior, position_terms
from gazeforage.agents.parameters import read_parameters
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError, needing_torch
from gazeforage.stimuli.files.cache import Arrays, cached, stored_for_any_device
from gazeforage.stimuli.gallery import Gallery, key_of, name_of

if TYPE_CHECKING:
    from gazeforage.agents.nnelm.sight import Encoder

Similarity = Literal["dot", "cosine", "correlation"]
_METHOD = 4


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
    """Features are computed one picture at a time, and kept on disk. Kept or shipped ones need no torch."""

    def __init__(self, gallery: Gallery, options: SightOptions, device: str) -> None:
        self._gallery, self._prior = gallery, options.prior
        self._options, self._device = options, device
        self._backbone = BackboneFile(options)
        self._lock = threading.Lock()
        self._made_encoder: Encoder | None = None
        self.weights = {self._backbone.name: self._backbone.digest}
        self.scene = lru_cache(maxsize=2048)(self._scene)
        """The maps of a scene, given its key and its cue's. With an empty cue, nothing matches."""
        self.item = lru_cache(maxsize=4096)(self._item)
        """A pool picture's features, as a unit vector."""
        if any(self._distils(scene) for scene in gallery.keys("scene")):
            self._distilled, self.weights["distilled-prior"] = read_parameters(
                DISTILLED_FILE, "prior", DistilledPrior
            )
        elif self._prior == "saliency" and gallery.keys("saliency"):
            self.weights["saliency-maps"] = digest_of(*map(gallery.digest, gallery.keys("saliency")))

    def _distils(self, scene: str) -> bool:
        given = key_of("saliency", name_of(scene)) in self._gallery
        return self._prior == "distilled" or (self._prior == "saliency" and not given)

    @cached_property
    def _resolved_device(self) -> str:
        with self._lock, needing_torch("Computing features"):
            return resolve_device(self._device)

    def _encoder(self) -> "Encoder":
        """Return the one that all threads share. It is made late, since it imports torch and timm."""
        device = self._resolved_device
        with self._lock, needing_torch("Computing features"):
            from gazeforage.agents.nnelm.sight import Encoder

            if self._made_encoder is None:
                self._made_encoder = Encoder(self._gallery, self._options, device)
            return self._made_encoder

    def _key(self, *pictures: str) -> list[object]:
        return [_METHOD, *self._backbone.cache_key, *map(self._gallery.digest, pictures)]

    def _cached(self, kind: str, key: Sequence[object], build: Callable[[], Arrays]) -> Arrays:
        return stored_for_any_device(kind, key) or cached(kind, key, build, self._resolved_device)

    def _encoded(self, scene: str, cue: str) -> Arrays:
        """Return the backbone's maps: those that ship, or those in the cache, or else new ones."""
        if cue and self._backbone.is_default:
            shipped = shipped_maps(self._gallery.digest(scene), self._gallery.digest(cue))
            if shipped is not None:
                return shipped
        distils = self._distils(scene)

        def build() -> Arrays:
            return self._encoder().scene(scene, cue, self._distilled if distils else None)

        key = [*self._key(*filter(None, (scene, cue))), distils and self.weights["distilled-prior"]]
        return self._cached("nnelm-scenes", key, build)

    def _scene(self, scene: str, cue: str) -> SceneMaps:
        maps = self._encoded(scene, cue)
        lattice = lattice_of(tuple(maps["size_px"].tolist()))
        if self._distils(scene):
            saliency = maps["saliency"]
        elif self._prior == "saliency":
            saliency = self._saliency(key_of("saliency", name_of(scene)), lattice)
        elif self._prior == "centre":  # a Gaussian whose deviation is a quarter of each side
            saliency = np.exp(-2 * position_terms(*lattice.shape)[:2].sum(0))
        else:
            saliency = np.ones(lattice.shape)
        return SceneMaps(
            lattice,
            log_prior(saliency).astype(np.float32),
            {kind: maps[kind].astype(np.float32) for kind in SIMILARITIES},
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
        return self._cached("nnelm-pictures", self._key(key), lambda: self._encoder().item(key))["vector"]
