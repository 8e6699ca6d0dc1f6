"""Journal files: append-only JSON Lines, one segment for each launch. Nothing ever edits one."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeforage.experiment.records.journal.entries import JOURNAL_VERSION, Entry, Header
from gazeforage.experiment.records.journal.lines import (
    UNREADABLE,
    Unknown,
    has_misspelt_field,
    passes_checksum,
    reader_for,
)
from gazeforage.stimuli.errors import GazeforageError


class Damage(NamedTuple):
    """Stands for a line that cannot be read, or is not as it was written."""

    path: Path
    line: int


class _Version(msgspec.Struct):
    version: int


def segment_path(folder: Path, number: int) -> Path:
    return folder / f"journal-{number:03d}.jsonl"


def segment_numbers(folder: Path) -> list[int]:
    names = (path.name for path in folder.glob("journal-*.jsonl"))
    matches = (re.fullmatch(r"journal-([1-9]?[0-9]{3})\.jsonl", name) for name in names)
    return sorted(int(match[1]) for match in matches if match)


def check_version(path: Path, first_line: bytes, newest: int) -> None:
    version = msgspec.json.decode(first_line, type=_Version).version
    if version > newest:
        raise GazeforageError(
            f"{path} is in journal format {version}, and this gazeforage reads up to {newest}. "
            "Install a newer gazeforage."
        )


def read_header(path: Path, faults: list[str]) -> Header | None:
    """Return a segment's header, or None if its launch died before the header was whole.

    One that can be read, but has changed since it was written, is returned and named in `faults`.
    """
    with path.open("rb") as file:
        line = file.readline()
    if not line.endswith(b"\n"):
        return None
    try:
        check_version(path, line, JOURNAL_VERSION)
        header = msgspec.json.decode(line, type=Header)
        passes = passes_checksum(line)
        if passes is False or (passes is None and has_misspelt_field(line, header)):
            faults.append(f"{path}, line 1 is damaged: the header is not as it was written.")
    except UNREADABLE as error:
        raise GazeforageError(f"{path}, line 1: the header is damaged ({error}).") from None
    return header


def read_entries(path: Path, tasks: Iterable[str] = ()) -> Iterator[Entry | Unknown | Damage]:
    """Yield the lines after the header. A last line torn by a power cut is passed over."""
    decode = reader_for(frozenset(tasks)).decode
    with path.open("rb") as file:
        file.readline()
        for number, line in enumerate(file, start=2):
            entry = decode(line)
            if entry is not None:
                yield entry
            elif line.endswith(b"\n") and line.strip():
                yield Damage(path, number)


def ends_in_mid_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1))
        return file.read() != b"\n"
