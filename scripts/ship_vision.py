"""Write what ships for the default backbone: how it sees the built-in pictures and scenes, and crowding."""

import json

import numpy as np

from gazeforage.agents.nnelm.built_in_scenes import SHIPPED_MAPS, SIMILARITIES
from gazeforage.agents.nnelm.prior import DISTILLED_FILE, DistilledPrior
from gazeforage.agents.nnelm.sight import Encoder
from gazeforage.agents.parameters import read_parameters
from gazeforage.agents.threads import one_thread
from gazeforage.agents.vf.recipe import load_recipe
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.crowding import SHIPPED_FITS, fit_crowding, name_of_fit
from gazeforage.agents.vision.pictures import BARE, SHIPPED_FEATURES, look_at
from gazeforage.protocols.schema.trial_settings import Look
from gazeforage.protocols.tasks.search.settings import SearchSettings
from gazeforage.stimuli.cores import on_all_cores
from gazeforage.stimuli.files.cache import Arrays
from gazeforage.stimuli.gallery import Gallery, key_of, remembered_key
from gazeforage.stimuli.items.cutouts import object_key
from gazeforage.stimuli.items.pool import builtin_pool, object_sources
from gazeforage.stimuli.scenes.clutter import absent_key, generate_scenes

OPTIONS = BackboneOptions(precision="fp32")
N_PRACTICE_SCENES = 10
N_OBJECTS = 4
"""The largest `memory_set` that needs no backbone."""
SIMILARITY_STEPS = 1024
"""A map's range is cut into so many, which halves the file. It rounds far less than bf16 does."""


def write_features() -> None:
    """Each picture is seen on its white backing, and without."""
    features = {}
    for is_backed in (True, False):
        gallery = Gallery(builtin_pool(is_backed=is_backed).sources)
        keys = gallery.keys("item")
        seen = look_at(OPTIONS, "cpu", gallery, [*keys, None], Look().background)
        features.update(zip([*map(gallery.digest, keys), BARE], seen, strict=True))
    np.savez_compressed(SHIPPED_FEATURES, digests=list(features), features=list(features.values()))


def write_scene_maps() -> None:
    """Each scene of the default study is seen with its target and without, for its cue and its objects."""
    sources, cues_of_scenes = object_sources(), {}
    for count, is_spare in ((SearchSettings().generated_scenes, False), (N_PRACTICE_SCENES, True)):
        made = generate_scenes(count, min_start_distance_px=0, n_objects=N_OBJECTS, spare=is_spare)
        sources |= made.sources
        for scene in made.scenes:
            cues = [key_of("cue", scene.name), *map(object_key, scene.objects)]
            cues_of_scenes |= dict.fromkeys([key_of("scene", scene.name), absent_key(scene.name)], cues)
    gallery = Gallery(sources)
    encoder = Encoder(gallery, OPTIONS, "cpu")
    prior = read_parameters(DISTILLED_FILE, "prior", DistilledPrior)[0]

    def look(scene: str) -> list[Arrays]:
        return [encoder.scene(scene, cue, prior) for cue in cues_of_scenes[scene]]

    def digests(key: str) -> list[str]:
        return [gallery.digest(key), gallery.digest(remembered_key(key))]

    with one_thread():
        seen = on_all_cores("Looking at the scenes", look, list(cues_of_scenes))
    similarity = np.array([[[maps[kind] for kind in SIMILARITIES] for maps in scene] for scene in seen])
    np.savez_compressed(
        SHIPPED_MAPS,
        scenes=[digests(scene) for scene in cues_of_scenes],
        cues=[[digests(cue) for cue in cues] for cues in cues_of_scenes.values()],
        similarity=(np.round(similarity * SIMILARITY_STEPS) / SIMILARITY_STEPS).astype(np.float16),
        saliency=np.array([scene[0]["saliency"] for scene in seen], np.float16),
    )


def write_crowding() -> None:
    """It is fitted at the optics of the shipped agents."""
    lines = []
    for recipe in ("vf", "vf-fitted", "ivsn-nn"):
        optics = load_recipe(recipe).stages[-1].optics
        weights = fit_crowding(OPTIONS, "cpu", optics).tolist()
        lines.append(f" {json.dumps(name_of_fit(BackboneFile(OPTIONS), optics))}: {json.dumps(weights)}")
    SHIPPED_FITS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    write_features()
    write_scene_maps()
    write_crowding()
