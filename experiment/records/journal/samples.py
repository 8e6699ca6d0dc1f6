"""Gaze samples: `samples-001.bin` beside `journal-001.jsonl`, and so on.

A file is one line of text, `gazeforage-samples <version>`, and then chunks. A chunk is its length
(four bytes, little-endian) and a zlib stream, which holds a `Chunk` as MessagePack. Chunks are only
ever appended, so a crash can tear the last one and no other. Each stream has its own checksum and marks its
own end, so a reader can pass over damage and find the next. A new format of samples needs a new format of
journal too: beside a journal that can be read, an unknown first line is taken for damage.
"""

import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from gazeforage.experiment.records import upgrade
from gazeforage.experiment.records.journal.segments import read_header, segment_path
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.upgrade import refuse_newer

if TYPE_CHECKING:
    import pandas as pd

_MAGIC = b"gazeforage-samples"
FIRST_LINE = b"%s %d\n" % (_MAGIC, upgrade.SAMPLES_VERSION)
EYES = ("left", "right", "mouse", "cyclopean")
_ROW = np.dtype([("tracker_ms", "<f8"), ("eye", "u1"), ("x_px", "<f4"), ("y_px", "<f4"), ("pupil", "<f4")])
_MAX_CHUNK_BYTES = 1 << 26
_LENGTH_BYTES = 4
_STREAM_START = b"\x78\x01"  # how zlib begins at level 1
_BYTES_AT_ONCE = 1 << 14

Sample = tuple[float, int, float, float, float]
"""Tracker time in ms, index into `EYES`, x and y in display pixels, and pupil size. NaN is missing."""


class Recording(NamedTuple):
    """What is fixed for all the samples of one trial."""

    trial: int
    rate_hz: float
    zero_ms: float
    """The tracker's time when the session clock read 0."""
    origin_px: tuple[int, int]
    """Where the top left of the array or scene lies on the display."""


class Chunk(msgspec.Struct):
    recording: Recording
    rows: bytes


def samples_path(folder: Path, segment: int) -> Path:
    return folder / f"samples-{segment:03d}.bin"


def samples_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("samples-[0-9][0-9][0-9].bin"))


def encode_chunk(recording: Recording, samples: Sequence[Sample]) -> bytes:
    """Return the bytes to append to a samples file."""
    packed = zlib.compress(msgspec.msgpack.encode(Chunk(recording, np.array(samples, _ROW).tobytes())), 1)
    return len(packed).to_bytes(_LENGTH_BYTES, "little") + packed


def read_samples(folder: str | Path) -> Iterator["pd.DataFrame"]:
    """Yield the gaze samples of one session, a table for each trial, with a row for each eye and time.

    Columns: `segment`, `trial`, `tracker_ms`, `t_s` (the session clock of that segment), `eye` (`left`,
    `right`, `cyclopean` for one gaze from both, or `mouse` in a rehearsal), `display_x_px` and `display_y_px`
    (from the display's top left), `x_px` and `y_px` (from the array's or scene's) and `pupil` (in the
    tracker's units; an EyeLink's is an area). Positions and pupil are NaN where the eye was lost.
    `attrs["rate_hz"]` is the sampling rate.

    A trial has one table for each stretch of recording: two if it was recalibrated at its start dot.
    Damage is warned of, and costs only the chunks that it touches.
    """
    for path in samples_paths(Path(folder)):
        yield from read_samples_file(path, logging.getLogger(__name__).warning)


def read_samples_file(path: Path, report: Callable[[str], object]) -> Iterator["pd.DataFrame"]:
    """Yield one launch's tables, as `read_samples` does, and call `report` with a sentence on any damage."""
    segment = int(path.stem.rpartition("-")[2])
    try:
        content = path.read_bytes()
    except OSError as error:
        raise GazeforageError(f"{path} cannot be read: {error.strerror}. Restore it from a backup.") from None
    if len(content.rstrip(b"\0")) < len(FIRST_LINE) and FIRST_LINE.startswith(content.rstrip(b"\0")):
        return  # the session ended before anything was recorded
    if not content.startswith(FIRST_LINE):
        _refuse_other_formats(path, content, segment_path(path.parent, segment))
        report(f"{path} has a damaged first line. The samples after it are kept.")
    chunks = _chunks(path, content, report)
    stamps_ms = _stamps_of_one_eye_ms(chunks)
    for recording, group in groupby(chunks, lambda chunk: chunk.recording):
        rate_hz = upgrade.samples_rate_hz(recording.rate_hz, stamps_ms)
        yield _table(segment, recording._replace(rate_hz=rate_hz), b"".join(chunk.rows for chunk in group))


def _refuse_other_formats(path: Path, content: bytes, journal: Path) -> None:
    """Given a file whose first line is wrong, return only if that is damage."""
    if journal.is_file() and read_header(journal, faults=[]):
        return
    magic, _, version = content[:64].partition(b"\n")[0].partition(b" ")
    if magic == _MAGIC and version.isdigit():
        refuse_newer(path, int(version), upgrade.SAMPLES_VERSION)
    if not content.startswith(_STREAM_START, len(FIRST_LINE) + _LENGTH_BYTES):
        raise GazeforageError(f"{path} is not a gazeforage samples file. Restore it from a backup.")


def _chunks(path: Path, content: bytes, report: Callable[[str], object]) -> list[Chunk]:
    """Return every chunk that is whole, wherever it lies."""
    chunks = []
    sound_bytes = len(FIRST_LINE)
    start = content.find(_STREAM_START)
    while start >= 0:
        chunk, end = _chunk_at(content, start)
        if chunk is not None:
            chunks.append(chunk)
            if int.from_bytes(content[start - _LENGTH_BYTES : start], "little") == end - start:
                sound_bytes += _LENGTH_BYTES
            sound_bytes += end - start
        start = content.find(_STREAM_START, end)
    if sound_bytes != len(content):
        report(
            f"{path} is torn or damaged: {abs(len(content) - sound_bytes)} of its {len(content)} bytes "
            "cannot be read. The other samples are kept."
        )
    return [chunk for chunk in chunks if chunk.rows]


def _chunk_at(content: bytes, start: int) -> tuple[Chunk | None, int]:
    """Return the chunk whose stream begins at `start`, if one does, and where to look for the next."""
    stream = zlib.decompressobj()
    unpacked = bytearray()
    end = start
    try:
        while not stream.eof and end < len(content) and len(unpacked) < _MAX_CHUNK_BYTES:
            piece = content[end : end + _BYTES_AT_ONCE]
            unpacked += stream.decompress(piece)
            end += len(piece)
        if stream.eof:
            return msgspec.msgpack.decode(unpacked, type=Chunk), end - len(stream.unused_data)
    except (zlib.error, msgspec.DecodeError):
        pass
    return None, start + 1


def _stamps_of_one_eye_ms(chunks: Sequence[Chunk]) -> NDArray[np.float64]:
    """Return those of the longest chunk."""
    rows = np.frombuffer(max((chunk.rows for chunk in chunks), key=len, default=b""), _ROW)
    stamps_ms: NDArray[np.float64] = rows["tracker_ms"][rows["eye"] == rows["eye"][:1]]
    return stamps_ms


def _distinct_times_ms(rows: NDArray[np.void], rate_hz: float) -> NDArray[np.float64]:
    """Return the time stamps. At 2000 Hz the link gives each twice, and the second is 0.5 ms later."""
    times_ms: NDArray[np.float64] = rows["tracker_ms"].copy()
    if rate_hz > 1000 and not (times_ms % 1).any():
        for eye in np.unique(rows["eye"]):
            stamps_ms = times_ms[rows["eye"] == eye]
            since_ms = np.diff(stamps_ms, prepend=-np.inf)
            until_ms = np.diff(stamps_ms, append=np.inf)
            begins_on_a_half = (since_ms > 1) & (until_ms == 1)
            times_ms[rows["eye"] == eye] = np.where(
                (since_ms == 0) | begins_on_a_half, stamps_ms + 0.5, stamps_ms
            )
    return times_ms


def _table(segment: int, recording: Recording, packed_rows: bytes) -> "pd.DataFrame":
    import pandas as pd

    rows = np.frombuffer(packed_rows, _ROW)
    times_ms = _distinct_times_ms(rows, recording.rate_hz)
    table = pd.DataFrame(
        {
            "segment": segment,
            "trial": recording.trial,
            "tracker_ms": times_ms,
            "t_s": (times_ms - recording.zero_ms) / 1000,
            "eye": pd.Series(EYES).array.take(rows["eye"]),
            "display_x_px": rows["x_px"],
            "display_y_px": rows["y_px"],
            "x_px": rows["x_px"] - recording.origin_px[0],
            "y_px": rows["y_px"] - recording.origin_px[1],
            "pupil": rows["pupil"],
        }
    )
    table.attrs["rate_hz"] = recording.rate_hz
    return table
