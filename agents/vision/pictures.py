"""The features of foraging pictures, each seen alone. Those that are shipped or cached need no torch."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gazeforage.agents.threads import one_thread
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import Look
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.cores import meanwhile, on_all_cores
from gazeforage.stimuli.errors import needing_torch
from gazeforage.stimuli.files.cache import Arrays, cached
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour

CELL_PX = 64
STRIDE_PX = 16
"""Of the stage that is read."""
_GROUND_PX = 128
_PICTURES_AT_ONCE = 32
_READ_AHEAD = 1000
_METHOD = 2
SHIPPED_FEATURES = Path(__file__).with_name("built_in_features.npz")
"""The built-in pictures, with and without a backing, through the default backbone on the default background,
by their digests. `scripts/ship_vision.py` writes it."""
BARE = "bare"
"""In place of a digest, for the background alone."""


def foraging_keys(protocol: Protocol, gallery: Gallery) -> list[str]:
    """Return the key of each picture that can lie in an array: the pool, then the kinds that are named."""
    every = (foraging_of(cell.settings) for cell in cells_of_task(protocol, "foraging"))
    conditions = (settings.played for settings in every if not settings.draws_items)
    named = (kind.key for condition in conditions for kind in condition.kinds)
    return list(dict.fromkeys([*gallery.keys("item"), *named]))


def paste_item(canvas: Image.Image, item: Image.Image, left_px: int, top_px: int) -> None:
    """An item is always seen at 64 px, whatever its size on the display."""
    tile = item.resize((CELL_PX, CELL_PX), Image.Resampling.LANCZOS)
    canvas.paste(tile, (left_px, top_px), tile if tile.mode == "RGBA" else None)


def picture_features(
    options: BackboneOptions, device: str, gallery: Gallery, keys: Sequence[str], background: Colour
) -> NDArray[np.float32]:
    """Return (pictures + 1) × features. The last row is the bare background's."""
    backbone = BackboneFile(options)
    digests = [*map(gallery.digest, keys), BARE]
    known = dict(_shipped()) if backbone.is_default and background == Look().background else {}
    keys_by_digest = dict(zip(digests, [*keys, None], strict=True))
    new = {digest: key for digest, key in keys_by_digest.items() if digest not in known}
    if new:

        def build() -> Arrays:
            return {"features": look_at(options, device, gallery, list(new.values()), background)}

        built = cached("pictures", (_METHOD, *backbone.cache_key, digest_of(*new), background), build, device)
        known.update(zip(new, built["features"], strict=True))
    return np.array([known[digest] for digest in digests], np.float32)


@cache
def _shipped() -> dict[str, NDArray[np.float16]]:
    with np.load(SHIPPED_FEATURES) as stored:
        return dict(zip(stored["digests"].tolist(), stored["features"], strict=True))


def look_at(
    options: BackboneOptions, device: str, gallery: Gallery, keys: Sequence[str | None], background: Colour
) -> NDArray[np.float16]:
    """Run the backbone on each picture. None is the bare background."""
    # Torch is slow to import, and the gallery keeps the pictures that it has read.
    with meanwhile(gallery.image, filter(None, keys[:_READ_AHEAD])), needing_torch("Computing features"):
        from gazeforage.agents.vision.backbone import Backbone

        backbone = Backbone(options, device).loaded()
    margin_px = (_GROUND_PX - CELL_PX) // 2
    border = margin_px // STRIDE_PX

    def on_ground(key: str | None) -> Image.Image:
        ground = Image.new("RGB", (_GROUND_PX, _GROUND_PX), background)
        if key is not None:
            paste_item(ground, gallery.image(key), margin_px, margin_px)
        return ground

    def see(some: Sequence[str | None]) -> NDArray[np.float16]:
        features = backbone.quick_features([on_ground(key) for key in some], [STRIDE_PX])[STRIDE_PX]
        return features[:, :, border:-border, border:-border].flatten(1).half().cpu().numpy()

    batches = [keys[at : at + _PICTURES_AT_ONCE] for at in range(0, len(keys), _PICTURES_AT_ONCE)]
    with one_thread():
        return np.concatenate(on_all_cores("Looking at the pictures", see, batches))
