"""Journal files: append-only JSON Lines, one segment for each launch. Nothing ever edits one."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeforage.experiment.records import upgrade
from gazeforage.experiment.records.journal.entries import Entry, Header
from gazeforage.experiment.records.journal.lines import UNREADABLE, Unknown, fails_checksum, reader_for
from gazeforage.stimuli.errors import GazeforageError


class Damage(NamedTuple):
    """Stands for a line that cannot be read, or is not as it was written."""

    path: Path
    line: int


def segment_path(folder: Path, number: int) -> Path:
    return folder / f"journal-{number:03d}.jsonl"


def segment_numbers(folder: Path) -> list[int]:
    names = (path.name for path in folder.glob("journal-*.jsonl"))
    matches = (re.fullmatch(r"journal-([1-9]?[0-9]{3})\.jsonl", name) for name in names)
    return sorted(int(match[1]) for match in matches if match)


def read_header(path: Path, faults: list[str]) -> Header | None:
    """Return a segment's header, or None if its launch died before the header was whole.

    One that can be read, but has changed since it was written, is returned and named in `faults`.
    """
    with path.open("rb") as file:
        line = file.readline()
    if not line.endswith(b"\n"):
        return None
    try:
        header = msgspec.json.decode(upgrade.journal_header(path, line), type=Header)
    except UNREADABLE as error:
        raise GazeforageError(f"{path}, line 1: the header is damaged ({error}).") from None
    if fails_checksum(line):
        faults.append(f"{path}, line 1 is damaged: the header is not as it was written.")
    return header


def read_entries(path: Path, tasks: Iterable[str] = ()) -> Iterator[Entry | Unknown | Damage]:
    """Yield what follows the header. A last line torn by a power cut is passed over."""
    return (entry for _, entry in numbered_entries(path, tasks))


def numbered_entries(path: Path, tasks: Iterable[str]) -> Iterator[tuple[int, Entry | Unknown | Damage]]:
    """Yield the same, each with the number of its line."""
    with path.open("rb") as file:
        first_line = file.readline()
        yield from upgrade.journal_entries(first_line, _decoded(path, file, tasks))


def _decoded(
    path: Path, lines: Iterable[bytes], tasks: Iterable[str]
) -> Iterator[tuple[int, Entry | Unknown | Damage]]:
    decode = reader_for(frozenset(tasks)).decode
    for number, line in enumerate(lines, start=2):
        entry = decode(line)
        if entry is not None:
            yield number, entry
        elif line.endswith(b"\n") and line.strip():
            yield number, Damage(path, number)


def ends_in_mid_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1))
        return file.read() != b"\n"
