"""Journal files: append-only JSON Lines, one segment for each launch. Nothing ever edits one."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeforage.experiment.records.entries import JOURNAL_VERSION, Entry, Header
from gazeforage.stimuli.errors import GazeforageError

_ENCODER = msgspec.json.Encoder()
_DECODER: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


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


def read_header(path: Path) -> Header | None:
    """Return a segment's header, or None if its launch died before the header was whole."""
    with path.open("rb") as file:
        line = file.readline()
    if not line.endswith(b"\n"):
        return None
    try:
        version = msgspec.json.decode(line, type=_Version).version
        if version > JOURNAL_VERSION:
            raise GazeforageError(
                f"{path} is in journal format {version}, and this gazeforage reads up to "
                f"{JOURNAL_VERSION}. Install a newer gazeforage."
            )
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
