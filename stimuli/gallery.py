"""Pictures by key: the only way from a `Screen` to pixels."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from PIL import Image

from gazeforage.stimuli.catalogue import Catalogue, Illustration, Item, Scene, Stimulus, digest_of
from gazeforage.stimuli.errors import GazeforageError

Kind = Literal["item", "scene", "cue", "saliency", "picture", "cutout"]
_SMALL = ("item/", "cutout/", "object/", "shape/")


def key_of(kind: Kind, name: str) -> str:
    """Return the gallery key of a pool picture, or of a scene's image, cue or saliency map."""
    return f"{kind}/{name}"


def file_key(picture: Illustration) -> str:
    """Return the gallery key of a scene's preview, or of one of its several cues."""
    return f"file/{picture.digest}"


def is_small(key: str) -> bool:
    """Return whether a picture is one of which many are shown at once."""
    return key.startswith(_SMALL)


def name_of(key: str) -> str:
    return key.partition("/")[2]


class Source(NamedTuple):
    """How to get one picture, and a digest that changes whenever its pixels do."""

    digest: str
    load: Callable[[], Image.Image]
    sketch: Callable[[], Image.Image] | None = None
    """A quicker way to the same picture at a smaller size, for thumbnails."""


def lost_source(fault: GazeforageError) -> Source:
    """Return a source that raises `fault` if its picture is ever asked for."""

    def load() -> Image.Image:
        raise fault

    return Source(digest_of("lost"), load)


class Stimuli(NamedTuple):
    """What a task has loaded: entries for the catalogue, and each picture's `Source` by its gallery key."""

    items: tuple[Item, ...] = ()
    scenes: tuple[Scene, ...] = ()
    pictures: tuple[Illustration, ...] = ()
    sources: Mapping[str, Source] = {}


def entries_of(stimuli: Stimuli | Catalogue) -> list[Stimulus]:
    return [*stimuli.items, *stimuli.scenes, *stimuli.pictures]


def present_names(then: Sequence[Stimulus], now: Sequence[Stimulus]) -> dict[str, str]:
    """Return the present name of each stimulus that is still there, by the name that it had."""
    unchanged = {(each.name, each.digest) for each in now}
    by_digest = {each.digest: each.name for each in now}
    names = {}
    for each in then:
        if (each.name, each.digest) in unchanged:
            names[each.name] = each.name
        elif each.digest in by_digest:
            names[each.name] = by_digest[each.digest]
    return names


def under_stored_names(loaded: Stimuli, catalogue: Catalogue) -> Stimuli:
    """Return those of some stimuli that a stored catalogue has too, as it calls them."""
    names = present_names(entries_of(catalogue), entries_of(loaded))
    sources = dict(loaded.sources)
    for then, now in names.items():
        for kind in get_args(Kind):
            if key_of(kind, now) in loaded.sources:
                sources[key_of(kind, then)] = loaded.sources[key_of(kind, now)]
    return Stimuli(
        tuple(item for item in catalogue.items if item.name in names),
        tuple(scene for scene in catalogue.scenes if scene.name in names),
        tuple(picture for picture in catalogue.pictures if picture.name in names),
        sources,
    )


def remembered_key(key: str) -> str:
    """Return the key by which an agent knows a picture whose name would give something away.

    It gives the same pixels, but cannot be matched with the key of anything on the display.
    """
    return f"remembered/{digest_of('remembered', key)}"


class Gallery:
    """The pixels of a study's stimuli. It knows nothing of targets, so agents may hold it.

    Items are squares: RGB if they are backed with white, or else RGBA. Scenes and cues are RGB, at
    the scene's displayed scale. Saliency maps are mode F, of any size.
    Callers must not draw on what they are given.
    """

    def __init__(self, sources: Mapping[str, Source], font: Path | None = None) -> None:
        self._sources = dict(sources)
        self.font = font
        self._load = lru_cache(maxsize=4)(self._read)
        self._load_item = lru_cache(maxsize=1024)(self._read)

    def _read(self, key: str) -> Image.Image:
        return self._sources[key].load()

    @cached_property
    def _key_behind(self) -> dict[str, str]:
        return {remembered_key(key): key for key in self._sources}

    def __contains__(self, key: str) -> bool:
        return key in self._sources or key in self._key_behind

    def keys(self, kind: Kind) -> list[str]:
        """Return the keys of one kind, in a stable order."""
        return [key for key in self._sources if key.startswith(key_of(kind, ""))]

    def image(self, key: str) -> Image.Image:
        key = self._key_behind.get(key, key) if key.startswith("remembered/") else key
        return self._load_item(key) if is_small(key) else self._load(key)

    def sketch(self, key: str) -> Image.Image:
        """Return a picture at any size that will do for a thumbnail."""
        source = self._sources[key]
        return source.sketch() if source.sketch else self.image(key)

    def digest(self, key: str) -> str:
        """Return a content digest, for caching features."""
        if key.startswith("remembered/"):
            return digest_of("remembered", self._sources[self._key_behind[key]].digest)
        return self._sources[key].digest
