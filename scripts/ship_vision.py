"""Write what ships for the default backbone: the built-in pictures' features, and the model of crowding."""

import json

import numpy as np

from gazeforage.agents.vf.recipe import load_recipe
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.crowding import SHIPPED_FITS, fit_crowding, name_of_fit
from gazeforage.agents.vision.pictures import BARE, SHIPPED_FEATURES, look_at
from gazeforage.protocols.schema.trial_settings import Look
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.pool import builtin_pool

OPTIONS = BackboneOptions(precision="fp32")


def write_features() -> None:
    """Each picture is seen on its white backing, and without."""
    features = {}
    for is_backed in (True, False):
        gallery = Gallery(builtin_pool(is_backed=is_backed).sources)
        keys = gallery.keys("item")
        seen = look_at(OPTIONS, "cpu", gallery, [*keys, None], Look().background)
        features.update(zip([*map(gallery.digest, keys), BARE], seen, strict=True))
    np.savez_compressed(SHIPPED_FEATURES, digests=list(features), features=list(features.values()))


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
    write_crowding()
