"""What a study's stimuli are, without their pixels. Plans are drawn from it, and journals store it."""

import hashlib

from msgspec import Struct

from gazeforage.stimuli.geometry import Box, Point, Size


def digest_of(*parts: bytes | str) -> str:
    """Return a short content digest."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.encode() if isinstance(part, str) else part)
        hasher.update(b"\0")
    return hasher.hexdigest()[:16]


class Item(Struct, frozen=True, array_like=True):
    """A picture of the pool. `held_out` marks the built-in ones that no shipped model was trained on."""

    name: str
    digest: str
    held_out: bool = False


class Scene(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A search scene, in the pixels at which it is shown: the file's own times `scale`."""

    name: str
    digest: str
    size_px: Size
    target: Box
    cue_px: Size
    start_px: Point
    scale: float = 1.0
    condition: str | None = None
    extra: dict[str, str] = {}


class Catalogue(Struct, frozen=True, forbid_unknown_fields=True):
    items: tuple[Item, ...] = ()
    scenes: tuple[Scene, ...] = ()
