"""Journal files: append-only JSON Lines, one segment for each launch. Nothing ever edits one.

What is learned about a session later, such as a corrected id, goes in `amendments.jsonl` beside them.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeforage.experiment.records.entries import JOURNAL_VERSION, Amendment, Entry, Header
from gazeforage.stimuli.errors import GazeforageError

_ENCODER = msgspec.json.Encoder()
_DECODER: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
AMENDMENTS_FILE = "amendments.jsonl"
AMENDMENTS_VERSION = 1


class Damage(NamedTuple):
    """Stands for a line that cannot be read."""

    path: Path
    line: int


class _Version(msgspec.Struct):
    version: int


def encode(entries: Iterable[Entry | Header]) -> bytes:
    return _ENCODER.encode_lines(entries)


def segment_path(folder: Path, number: int) -> Path:
    return folder / f"journal-{number:03d}.jsonl"


def segment_numbers(folder: Path) -> list[int]:
    matches = (re.fullmatch(r"journal-(\d{3,})\.jsonl", path.name) for path in folder.glob("journal-*.jsonl"))
    return sorted(int(match[1]) for match in matches if match)


def _check_version(path: Path, first_line: bytes, newest: int) -> None:
    version = msgspec.json.decode(first_line, type=_Version).version
    if version > newest:
        raise GazeforageError(
            f"{path} is in journal format {version}, and this gazeforage reads up to "
            f"{newest}. Install a newer gazeforage."
        )


def read_header(path: Path) -> Header | None:
    """Return a segment's header, or None if its launch died before the header was whole."""
    with path.open("rb") as file:
        line = file.readline()
    if not line.endswith(b"\n"):
        return None
    try:
        _check_version(path, line, JOURNAL_VERSION)
        return msgspec.json.decode(line, type=Header)
    except _UNREADABLE as error:
        raise GazeforageError(f"{path}, line 1: the header is damaged ({error}).") from None


def read_entries(path: Path) -> Iterator[Entry | Damage]:
    """Yield the lines after the header. A last line torn by a power cut is passed over."""
    with path.open("rb") as file:
        file.readline()
        for number, line in enumerate(file, start=2):
            try:
                yield _DECODER.decode(line)
            except _UNREADABLE:
                if line.endswith(b"\n") and line.strip():
                    yield Damage(path, number)


def read_amendments(folder: Path) -> list[Amendment]:
    path = folder / AMENDMENTS_FILE
    if not path.exists():
        return []
    first_line, _, lines = path.read_bytes().partition(b"\n")
    try:
        _check_version(path, first_line, AMENDMENTS_VERSION)
        amendments: list[Amendment] = msgspec.json.Decoder(Amendment).decode_lines(lines)
    except _UNREADABLE as error:
        raise GazeforageError(f"{path} is damaged ({error}). Restore it from a backup.") from None
    return amendments


def amend(folder: Path, *amendments: Amendment) -> None:
    """Add to a session's amendments: all of them or, after a crash, none. The caller holds its lock."""
    draft = folder / f"{AMENDMENTS_FILE}.tmp"
    with draft.open("wb") as file:
        file.write(
            _ENCODER.encode_lines([_Version(AMENDMENTS_VERSION), *read_amendments(folder), *amendments])
        )
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / AMENDMENTS_FILE)
    sync_folder(folder)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut. Windows does so unasked."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        with suppress(OSError):  # some network drives cannot
            os.fsync(descriptor)
        os.close(descriptor)
