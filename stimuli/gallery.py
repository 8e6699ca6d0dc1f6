"""Pictures by key: the only way from a `Screen` to pixels."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from PIL import Image

from gazeforage.stimuli.catalogue import Illustration, Item, Scene, digest_of

Kind = Literal["item", "scene", "cue", "saliency", "picture"]


def key_of(kind: Kind, name: str) -> str:
    """Return the gallery key of a pool picture, or of a scene's image, cue or saliency map."""
    return f"{kind}/{name}"


def name_of(key: str) -> str:
    return key.partition("/")[2]


class Source(NamedTuple):
    """How to get one picture, and a digest that changes whenever its pixels do."""

    digest: str
    load: Callable[[], Image.Image]


class Stimuli(NamedTuple):
    """What a task has loaded: entries for the catalogue, and each picture's `Source` by its gallery key."""

    items: tuple[Item, ...] = ()
    scenes: tuple[Scene, ...] = ()
    pictures: tuple[Illustration, ...] = ()
    sources: Mapping[str, Source] = {}


def remembered_key(key: str) -> str:
    """Return the key by which an agent knows a picture that it has memorised.

    It gives the same pixels, but cannot be matched with the key of anything on the display.
    """
    return f"remembered/{digest_of('remembered', key)}"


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
        return self._source(key).load()

    def _source(self, key: str) -> Source:
        return self._remembered[key] if key.startswith("remembered/") else self._sources[key]

    @cached_property
    def _remembered(self) -> dict[str, Source]:
        items = {remembered_key(key): self._sources[key] for key in self.keys("item")}
        return {key: Source(digest_of("remembered", each.digest), each.load) for key, each in items.items()}

    def renamed(self, keys: Mapping[str, str]) -> "Gallery":
        """Return a gallery in which each of `keys` has the picture that its value has here, if any.

        Keys of a task's own making stay as they are.
        """
        moved = {new: self._sources[old] for new, old in keys.items() if old in self}
        kept = {
            key: source
            for key, source in self._sources.items()
            if key.partition("/")[0] not in get_args(Kind)
        }
        return Gallery(moved | kept, self.font)

    def __contains__(self, key: str) -> bool:
        return key in self._sources or key in self._remembered

    def keys(self, kind: Kind) -> list[str]:
        """Return the keys of one kind, in a stable order."""
        return [key for key in self._sources if key.startswith(key_of(kind, ""))]

    def image(self, key: str) -> Image.Image:
        return self._load_item(key) if key.startswith(("item/", "remembered/")) else self._load(key)

    def digest(self, key: str) -> str:
        """Return a content digest, for caching features."""
        return self._source(key).digest
