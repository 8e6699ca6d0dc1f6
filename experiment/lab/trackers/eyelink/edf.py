"""Reading an EDF. The reader is C code that a bad file can crash, so it runs in another process."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeforage.stimuli.errors import GazeforageError

_READER = Path(__file__).with_name("reader.py")
_PATIENCE_S = 120


class EdfFixation(NamedTuple):
    eye: int
    start_ms: int
    end_ms: int
    x_px: float
    y_px: float


class Edf(msgspec.Struct):
    """Times are the tracker's, and places are display pixels."""

    messages: list[tuple[int, str]]
    fixations: list[EdfFixation]


def read_edf(path: Path) -> Edf:
    """Return what an EDF holds. Its name must be ASCII, as the host's names are; its folder need not be."""
    command = [sys.executable, "-P", str(_READER), path.name]
    try:
        ran = subprocess.run(
            command, cwd=path.parent, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_S
        )
    except subprocess.TimeoutExpired:
        raise GazeforageError(f"{path.name} cannot be read: the reader did not finish") from None
    if ran.returncode:
        complaints = ran.stderr.decode(errors="replace").strip().splitlines() or ["the reader crashed"]
        raise GazeforageError(f"{path.name} cannot be read: {complaints[-1]}")
    edf = msgspec.json.decode(ran.stdout, type=Edf)
    if not edf.messages:
        raise GazeforageError(f"{path.name} cannot be read: it holds no messages")
    return edf
