"""The note that an export leaves in its folder: which files it wrote, and what they held.

It is JSON, with a `version`, the SHA-256 of each file by format and name, and a checksum of those two.
Release 0.1.0 wrote only a list of names for each format.
"""

import hashlib
from pathlib import Path

import msgspec

from gazeforage.stimuli.errors import GazeforageError

MANIFEST_FILE = ".gazeforage-export.json"
MANIFEST_VERSION = 2
_FIRST_FORMATS = {"csv", "parquet", "bids", "visions"}

Listing = dict[str, dict[str, str | None]]
"""For each format, the digest of each file; None where it is not known."""


class _Manifest(msgspec.Struct):
    version: int
    files: Listing
    checksum: str


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(version: int, files: Listing) -> str:
    return hashlib.sha256(msgspec.json.encode([version, files])).hexdigest()


def encode_manifest(files: Listing) -> bytes:
    return msgspec.json.encode(_Manifest(MANIFEST_VERSION, files, _checksum(MANIFEST_VERSION, files)))


def read_manifest(folder: Path) -> Listing | None:
    """Return what earlier exports wrote in a folder, or None if their manifest is damaged."""
    path = folder / MANIFEST_FILE
    if not path.exists():
        return {}
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict)
        if "checksum" not in content:
            lists = msgspec.convert(content, dict[str, list[str]])
            if not lists.keys() <= _FIRST_FORMATS:
                return None
            return {format: dict.fromkeys(names) for format, names in lists.items()}
        manifest = msgspec.convert(content, _Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if manifest.checksum != _checksum(manifest.version, manifest.files):
        return None
    if manifest.version > MANIFEST_VERSION:
        raise GazeforageError(f"{path} is from a newer gazeforage. Upgrade, or choose another folder.")
    return manifest.files
