"""Journal files: append-only JSON Lines, one segment for each launch. Nothing ever edits one."""

import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple, get_args

import msgspec

from gazeforage.experiment.records import upgrade
from gazeforage.experiment.records.journal.entries import Entry, Header, LabRecord
from gazeforage.protocols.planning.task import Task, task_named
from gazeforage.protocols.play.events import Event
from gazeforage.protocols.play.outcomes import COMMON_OUTCOMES
from gazeforage.protocols.schema.sections import BUILT_IN
from gazeforage.protocols.session.record_kinds import refuse_clashing_tags
from gazeforage.stimuli.errors import GazeforageError

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_ENCODER = msgspec.json.Encoder()
_CHECKSUM = b'%b,"crc":"%08x"}\n'
_CHECKSUM_BYTES = len(_CHECKSUM % (b"", 0))


class Unknown(msgspec.Struct):
    """A sound record of a kind that is not known here. It stays in the file, and is no damage."""

    type: str


def encode(entries: Iterable[Entry | Header]) -> bytes:
    """Return whole lines, ready to append."""
    unclosed = _ENCODER.encode_lines(entries).split(b"}\n")[:-1]  # JSON has no other line breaks
    return b"".join(map(_CHECKSUM.__mod__, zip(unclosed, map(zlib.crc32, unclosed), strict=True)))


def fails_checksum(line: bytes) -> bool:
    """Return whether a line has a checksum, and has changed since that was written."""
    line = line.rstrip(b"\r\n") + b"\n"
    text = line[:-_CHECKSUM_BYTES]
    return line.startswith(b',"crc":"', len(text)) and line != _CHECKSUM % (text, zlib.crc32(text))


class LineReader:
    """Reads the lines of a study that has these tasks."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        classes = dict.fromkeys([*get_args(Event), *COMMON_OUTCOMES, *get_args(LabRecord)])
        classes |= dict.fromkeys(record for task in tasks for record in task.records)
        self._kinds = ["header", *(str(each.__struct_config__.tag) for each in classes)]
        self._decoder: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(reduce(or_, classes))

    def decode(self, line: bytes) -> Entry | Unknown | None:
        """Return what a line holds, or None if it is damaged."""
        if fails_checksum(line):
            return None
        try:
            return self._decoder.decode(line)
        except UNREADABLE:
            return self._unknown(line)

    def _unknown(self, line: bytes) -> Unknown | None:
        try:
            record = msgspec.json.decode(line, type=Unknown)
        except UNREADABLE:
            return None
        return None if record.type in self._kinds else record


def reader_for(tasks: frozenset[str] = frozenset()) -> LineReader:
    return _reader(tuple(task_named(name) for name in dict.fromkeys([*BUILT_IN, *sorted(tasks)])))


@cache
def _reader(tasks: tuple[Task, ...]) -> LineReader:
    refuse_clashing_tags(task.name for task in tasks)
    return LineReader(tasks)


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
