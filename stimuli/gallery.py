"""Pictures by key: the only way from a `Screen` to pixels."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from PIL import Image

Kind = Literal["item", "scene", "cue", "saliency"]


def key_of(kind: Kind, name: str) -> str:
    """Return the gallery key of a pool picture, or of a scene's image, cue or saliency map."""
    return f"{kind}/{name}"


def name_of(key: str) -> str:
    return key.partition("/")[2]


class Source(NamedTuple):
    """How to get one picture, and a digest that changes whenever its pixels do."""

    digest: str
    load: Callable[[], Image.Image]


class Gallery:
    """The pixels of a study's stimuli. It knows nothing of targets, so agents may hold it.

    Items are RGB squares on white. Scenes and cues are RGB, at the scene's displayed scale. Saliency
    maps are mode F, of any size. Callers must not draw on what they are given.
    """

    def __init__(self, sources: Mapping[str, Source], font: Path | None = None) -> None:
        self._sources = dict(sources)
        self.font = font
        self._load = lru_cache(maxsize=4)(self._read)
        self._load_item = lru_cache(maxsize=1024)(self._read)

    def _read(self, key: str) -> Image.Image:
        return self._sources[key].load()

    def renamed(self, keys: Mapping[str, str]) -> "Gallery":
        """Return a gallery in which each of `keys` has the picture that its value has here, if any."""
        return Gallery({new: self._sources[old] for new, old in keys.items() if old in self}, self.font)

    def __contains__(self, key: str) -> bool:
        return key in self._sources

    def keys(self, kind: Kind) -> list[str]:
        """Return the keys of one kind, in a stable order."""
        return [key for key in self._sources if key.startswith(key_of(kind, ""))]

    def image(self, key: str) -> Image.Image:
        return self._load_item(key) if key.startswith("item/") else self._load(key)

    def digest(self, key: str) -> str:
        """Return a content digest, for caching features."""
        return self._sources[key].digest
