"""The step that refuses a newer record of an export, and gives an old one today's form."""

from pathlib import Path
from typing import Any

import msgspec

from gazeforage.stimuli.files.upgrade import refuse_newer

MANIFEST_VERSION = 3
_FORMATS_OF_VERSION_1 = {"csv", "parquet", "bids", "visions"}


def manifest(path: Path, content: dict[str, Any]) -> dict[str, Any]:
    """Return what a manifest says. Raises `ValueError` if it is in no format that was ever written.

    Release 0.1.0 wrote a list of names for each format, with no version, digest or checksum. Version 2 had no
    terms.
    """
    if "checksum" in content:
        refuse_newer(path, msgspec.convert(content.get("version"), int), MANIFEST_VERSION)
        return {"terms": {}} | content
    lists = msgspec.convert(content, dict[str, list[str]])
    if not lists.keys() <= _FORMATS_OF_VERSION_1:
        raise ValueError(f"{path} lists a format that version 1 did not have.")
    return {"files": {format: dict.fromkeys(names) for format, names in lists.items()}, "terms": {}}
