"""The note that an export leaves in its folder: which files it wrote, what they held, and on what terms.

It is JSON, with a `version`, the SHA-256 of each file by format and name, and a checksum. Version 2 had no
terms, and release 0.1.0 wrote only a list of names for each format.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeforage.stimuli.errors import GazeforageError

MANIFEST_FILE = ".gazeforage-export.json"
MANIFEST_VERSION = 3
_FIRST_FORMATS = {"csv", "parquet", "bids", "visions"}

Listing = dict[str, dict[str, str | None]]
"""For each format, the digest of each file; None where it is not known."""


class Terms(msgspec.Struct, frozen=True):
    """What an export had to leave out."""

    for_sharing: bool = False
    n_withdrawn: int = 0

    def rule_out(self, earlier: "Terms") -> bool:
        """Return whether an earlier export may hold something that this one must not."""
        return (self.for_sharing and not earlier.for_sharing) or self.n_withdrawn > earlier.n_withdrawn


class Manifest(NamedTuple):
    files: Listing
    terms: dict[str, Terms]
    """By format."""


class _Stored(msgspec.Struct, kw_only=True):
    version: int
    files: Listing
    terms: dict[str, Terms] = {}
    checksum: str


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def encode_manifest(manifest: Manifest) -> bytes:
    content = {"version": MANIFEST_VERSION, **manifest._asdict()}
    return msgspec.json.encode(content | {"checksum": _checksum(*content.values())})


def read_manifest(folder: Path) -> Manifest | None:
    """Return what earlier exports wrote in a folder, or None if their manifest is damaged."""
    path = folder / MANIFEST_FILE
    if not path.exists():
        return Manifest({}, {})
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict)
        if "checksum" not in content:
            lists = msgspec.convert(content, dict[str, list[str]])
            if not lists.keys() <= _FIRST_FORMATS:
                return None
            return Manifest({format: dict.fromkeys(names) for format, names in lists.items()}, {})
        stored = msgspec.convert(content, _Stored)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if stored.checksum != _checksum(*(value for key, value in content.items() if key != "checksum")):
        return None
    if stored.version > MANIFEST_VERSION:
        raise GazeforageError(f"{path} is from a newer gazeforage. Upgrade, or choose another folder.")
    return Manifest(stored.files, stored.terms)
