"""nnELM's maps of the built-in scenes, which ship so that a first pilot of them needs no backbone."""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazeforage.stimuli.files.cache import Arrays
from gazeforage.stimuli.scenes.clutter import SIZE_PX

SHIPPED_MAPS = Path(__file__).with_name("built_in_scenes.npz")
"""Through the default backbone. `scripts/ship_vision.py` writes it, and says which scenes and cues it has."""
SIMILARITIES = ("dot", "cosine", "correlation")


def shipped_maps(scene_digest: str, cue_digest: str) -> Arrays | None:
    """Return what `Encoder.scene` would with the distilled prior, if that ships."""
    stored, places = _shipped()
    if (scene_digest, cue_digest) not in places:
        return None
    scene, cue = places[scene_digest, cue_digest]
    maps = dict(zip(SIMILARITIES, stored["similarity"][scene, cue], strict=True))
    return maps | {"saliency": stored["saliency"][scene].astype(np.float64), "size_px": np.array(SIZE_PX)}


@cache
def _shipped() -> tuple[dict[str, NDArray[Any]], dict[tuple[str, str], tuple[int, int]]]:
    """Each picture has two digests: its own, and the one that it has when its name is hidden."""
    with np.load(SHIPPED_MAPS) as file:
        stored = dict(file)
    places: dict[tuple[str, str], tuple[int, int]] = {}
    for scene, scene_digests in enumerate(stored["scenes"].tolist()):
        for cue, cue_digests in enumerate(stored["cues"][scene].tolist()):
            places |= dict.fromkeys(product(scene_digests, cue_digests), (scene, cue))
    return stored, places
