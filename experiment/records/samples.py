"""Gaze samples: `samples-001.bin` beside `journal-001.jsonl`, and so on.

A file is one line of text, `gazeforage-samples <version>`, and then chunks. A chunk is its length
(four bytes, little-endian) and a zlib stream, which holds a `Chunk` as MessagePack. Chunks are only
ever appended, so a crash can tear the last one and no other.
"""

import logging
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from gazeforage.stimuli.errors import GazeforageError

if TYPE_CHECKING:
    import pandas as pd

SAMPLES_VERSION = 1
_MAGIC = b"gazeforage-samples"
FIRST_LINE = b"%s %d\n" % (_MAGIC, SAMPLES_VERSION)
EYES = ("left", "right", "mouse")
_ROW = np.dtype([("tracker_ms", "<f8"), ("eye", "u1"), ("x_px", "<f4"), ("y_px", "<f4"), ("pupil", "<f4")])
_MAX_CHUNK_BYTES = 1 << 26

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


def encode_chunk(recording: Recording, samples: Sequence[Sample]) -> bytes:
    """Return the bytes to append to a samples file."""
    packed = zlib.compress(msgspec.msgpack.encode(Chunk(recording, np.array(samples, _ROW).tobytes())), 1)
    return len(packed).to_bytes(4, "little") + packed


def read_samples(folder: str | Path) -> Iterator["pd.DataFrame"]:
    """Yield the gaze samples of one session, a table for each trial, with a row for each eye and time.

    Columns: `segment`, `trial`, `tracker_ms`, `t_s` (the session clock of that segment), `eye` (`left`,
    `right`, or `mouse` in a rehearsal), `display_x_px` and `display_y_px` (from the display's top left),
    `x_px` and `y_px` (from the array's or scene's) and `pupil` (area, in the tracker's units). Positions
    and pupil are NaN where the eye was lost. `attrs["rate_hz"]` is the sampling rate.

    A trial has one table for each stretch of recording: two if it was recalibrated at its start dot.
    """
    for path in sorted(Path(folder).glob("samples-[0-9][0-9][0-9].bin")):
        segment = int(path.stem.rpartition("-")[2])
        for recording, chunks in groupby(_chunks(path), lambda chunk: chunk.recording):
            yield _table(segment, recording, b"".join(chunk.rows for chunk in chunks))


def _chunks(path: Path) -> Iterator[Chunk]:
    with path.open("rb") as file:
        line = file.readline(64)
        if not line.endswith(b"\n") and FIRST_LINE.startswith(line.rstrip(b"\0")):
            return  # the session ended before anything was recorded
        magic, _, version = line.strip().partition(b" ")
        if magic != _MAGIC or not version.isdigit():
            raise GazeforageError(f"{path} is not a gazeforage samples file. Restore it from a backup.")
        if int(version) > SAMPLES_VERSION:
            raise GazeforageError(
                f"{path} has samples format {int(version)}, and this gazeforage reads up to "
                f"{SAMPLES_VERSION}. Upgrade gazeforage."
            )
        while prefix := file.read(4):
            start = file.tell() - len(prefix)
            packed = file.read(min(int.from_bytes(prefix, "little"), _MAX_CHUNK_BYTES))
            try:
                yield msgspec.msgpack.decode(zlib.decompress(packed), type=Chunk)
            except (zlib.error, msgspec.DecodeError):
                logging.getLogger(__name__).warning(
                    "%s is torn or damaged: its last %d bytes cannot be read. Earlier samples are kept.",
                    path,
                    path.stat().st_size - start,
                )
                return


def _table(segment: int, recording: Recording, packed_rows: bytes) -> "pd.DataFrame":
    import pandas as pd

    rows = np.frombuffer(packed_rows, _ROW)
    table = pd.DataFrame(
        {
            "segment": segment,
            "trial": recording.trial,
            "tracker_ms": rows["tracker_ms"],
            "t_s": (rows["tracker_ms"] - recording.zero_ms) / 1000,
            "eye": np.array(EYES)[rows["eye"]],
            "display_x_px": rows["x_px"],
            "display_y_px": rows["y_px"],
            "x_px": rows["x_px"] - recording.origin_px[0],
            "y_px": rows["y_px"] - recording.origin_px[1],
            "pupil": rows["pupil"],
        }
    )
    table.attrs["rate_hz"] = recording.rate_hz
    return table
