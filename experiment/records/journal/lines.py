"""One line of a journal: a JSON object whose last field, `crc`, is the CRC-32 of all before it."""

import zlib
from collections.abc import Iterable
from functools import cache, reduce
from operator import or_
from typing import get_args

import msgspec

from gazeforage.experiment.records.journal.entries import Entry, Header, LabRecord
from gazeforage.protocols.planning.task import Task, task_named
from gazeforage.protocols.play.events import Event
from gazeforage.protocols.play.outcomes import COMMON_OUTCOMES
from gazeforage.protocols.schema.sections import BUILT_IN
from gazeforage.protocols.session.record_kinds import refuse_clashing_tags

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
