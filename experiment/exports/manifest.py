"""The note that an export leaves in its folder: which files it wrote, what they held, and on what terms.

It is JSON, with a `version`, the SHA-256 of each file by format and name, and a checksum.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeforage.experiment.exports import upgrade

MANIFEST_FILE = ".gazeforage-export.json"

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


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def encode_manifest(manifest: Manifest) -> bytes:
    content = {"version": upgrade.MANIFEST_VERSION, **manifest._asdict()}
    return msgspec.json.encode(content | {"checksum": _checksum(*content.values())})


def read_manifest(folder: Path) -> Manifest | None:
    """Return what earlier exports wrote in a folder, or None if their manifest is damaged."""
    path = folder / MANIFEST_FILE
    if not path.exists():
        return Manifest({}, {})
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict)
        checked = [value for key, value in content.items() if key != "checksum"]
        if "checksum" in content and content["checksum"] != _checksum(*checked):
            return None
        content = upgrade.manifest(path, content)
        return msgspec.convert((content.get("files"), content["terms"]), Manifest)
    except (ValueError, RecursionError):
        return None
