"""The features of foraging pictures, each seen alone. Once they are cached, no torch is needed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gazeforage.agents.threads import one_thread
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.protocols.design import cells_of_task
from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.cache import Arrays, cached
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.cores import on_all_cores
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour

CELL_PX = 64
STRIDE_PX = 16
"""Of the stage that is read."""
_GROUND_PX = 128
_PICTURES_AT_ONCE = 32
_METHOD = 1


def foraging_keys(protocol: Protocol, gallery: Gallery) -> list[str]:
    """Return the key of everything that can lie in an array: the pool, then the kinds that are named."""
    conditions = (cell.settings.foraging.played for cell in cells_of_task(protocol, "foraging"))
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

    def on_ground(key: str | None) -> Image.Image:
        ground = Image.new("RGB", (_GROUND_PX, _GROUND_PX), background)
        if key is not None:
            margin_px = (_GROUND_PX - CELL_PX) // 2
            paste_item(ground, gallery.image(key), margin_px, margin_px)
        return ground

    def build() -> Arrays:
        from gazeforage.agents.vision.backbone import Backbone
        from gazeforage.agents.vision.devices import resolve_device

        backbone = Backbone(options, resolve_device(device))
        border = (_GROUND_PX - CELL_PX) // 2 // STRIDE_PX

        def see(some: Sequence[str | None]) -> NDArray[np.float16]:
            features = backbone.quick_features([on_ground(key) for key in some], [STRIDE_PX])[STRIDE_PX]
            return features[:, :, border:-border, border:-border].flatten(1).half().cpu().numpy()

        every = [*keys, None]
        batches = [every[at : at + _PICTURES_AT_ONCE] for at in range(0, len(every), _PICTURES_AT_ONCE)]
        with one_thread():
            return {"features": np.concatenate(on_all_cores("Looking at the pictures", see, batches))}

    key = (_METHOD, *BackboneFile(options).cache_key, digest_of(*map(gallery.digest, keys)), background)
    return cached("pictures", key, build, device)["features"].astype(np.float32)
