"""Gallery keys for what is drawn and is in no gallery: an array as it stands, or one item."""

from functools import cached_property, lru_cache

import msgspec
from PIL import Image

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Screen


class DrawnKey(str):
    """A key that carries its own drawing, so nothing is kept, and nothing is drawn until it is asked for."""

    drawing: Scatter | Appearance
    background: Colour


def drawn_key(drawing: Scatter | Appearance, background: Colour) -> str:
    """Return the key of an array, which is RGB, or of one item, which is RGBA."""
    key = DrawnKey(f"drawn/{digest_of(msgspec.msgpack.encode([drawing, background]))}")
    key.drawing = drawing
    key.background = background
    return key


class GalleryWithDrawings(Gallery):
    """A study's gallery, which also takes the keys of `drawn_key`."""

    def __init__(self, gallery: Gallery) -> None:
        vars(self).update(vars(gallery))
        self._draw = lru_cache(maxsize=8)(self._drawn)

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self)

    def _drawn(self, key: DrawnKey) -> Image.Image:
        if isinstance(key.drawing, Appearance):
            return self._renderer.item(key.drawing, key.background)
        return self._renderer.render(Screen("", key.drawing.size_px, key.background, (key.drawing,)))

    def __contains__(self, key: str) -> bool:
        return isinstance(key, DrawnKey) or super().__contains__(key)

    def image(self, key: str) -> Image.Image:
        return self._draw(key) if isinstance(key, DrawnKey) else super().image(key)

    def sketch(self, key: str) -> Image.Image:
        return self._draw(key) if isinstance(key, DrawnKey) else super().sketch(key)

    def digest(self, key: str) -> str:
        """That of a drawing counts the pictures and the font that it is drawn with."""
        if not isinstance(key, DrawnKey):
            return super().digest(key)
        items = key.drawing.cells if isinstance(key.drawing, Scatter) else (key.drawing,)
        layers = [layer for item in items if isinstance(item, Appearance) for layer in item.layers]
        pictures = sorted({self.digest(layer.picture) for layer in layers if layer.picture})
        return digest_of(key, str(self.font), *pictures)
