"""One step for each stored format of records. It refuses a newer file, and gives an old one today's form.

Nothing else in `records` knows that there have been other formats. No stored file is ever rewritten.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gazeforage.agents.ranges import Outside
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.tables import RESERVED
from gazeforage.protocols.play.outcomes import BlockEnded, TrialEnded, TrialStarted
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.catalogue import Catalogue, Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.upgrade import refuse_newer

JOURNAL_VERSION = 3
"""Its header may hold any protocol of today, and says what gave the gaze and what lies out of range."""
FROZEN_VERSION = 2
"""It differs from 1 only in that it may hold any protocol of today."""
AMENDMENTS_VERSION = 1
SAMPLES_VERSION = 1
WITHDRAWN_VERSION = 2
COPIES_VERSION = 1

_Entry = TypeVar("_Entry")


class _AnyFormat(msgspec.Struct):
    version: int


def _readable_version(path: Path, content: bytes, newest: int) -> int:
    """Return the version of a JSON object, unless it is too new."""
    version = msgspec.json.decode(content, type=_AnyFormat).version
    refuse_newer(path, version, newest)
    return version


class _HeaderOfFormat1(_AnyFormat):
    slot: int
    protocol: dict[str, Any]
    catalogue: Catalogue


class _HeaderOfFormat2(_AnyFormat):
    tracker: str
    blind_spots: tuple[str, ...] = ()


_GAZE_OF_TRACKER = {
    "eyelink": {
        "origin": "eyes",
        "device": "an EyeLink (SR Research)",
        "own_parser": True,
        "reports_accuracy": True,
    },
    "mouse": {"origin": "mouse"},
    "none": {"origin": "none"},
}


def journal_header(path: Path, line: bytes) -> bytes:
    """Return a journal's first line.

    Formats 1 and 2 only named the tracker, and of an agent's range kept only sentences on the factors.
    Format 1, of release 0.1.0, did not store the sizes of the blocks, never ran a trial later, and stored a
    carried column under the name that it has in an export.
    """
    version = _readable_version(path, line, JOURNAL_VERSION)
    if version > 2:
        return line
    old = msgspec.json.decode(line, type=_HeaderOfFormat2)
    written_out: dict[str, Any] = {
        "gaze": _GAZE_OF_TRACKER.get(old.tracker, {"origin": "agent"}),
        "out_of_range": [Outside("", "", "not fitted", sentence) for sentence in old.blind_spots],
    }
    if version == 1:
        catalogue = msgspec.json.decode(line, type=_HeaderOfFormat1).catalogue
        plan = _plan_of_format_1(line)
        written_out |= {
            "block_sizes": () if plan is None else plan.block_sizes,
            "owes_unseen_trials": False,
            "catalogue": replace(catalogue, scenes=tuple(map(_with_its_own_names, catalogue.scenes))),
        }
    return msgspec.json.encode(msgspec.json.decode(line) | written_out)


def _with_its_own_names(scene: Scene) -> Scene:
    own_names = {f"table_{name}": name for name in RESERVED["trials"]}
    return replace(scene, extra={own_names.get(name, name): cell for name, cell in scene.extra.items()})


@lru_cache(maxsize=8)
def _plan_of_format_1(first_line: bytes) -> Plan | None:
    """Return None for another format, and for a header so damaged that nothing can be dealt from it."""
    try:
        if msgspec.json.decode(first_line, type=_AnyFormat).version > 1:
            return None
        header = msgspec.json.decode(first_line, type=_HeaderOfFormat1)
        return Plan(Protocol.model_validate(header.protocol), header.catalogue, header.slot)
    except (GazeforageError, ArithmeticError, LookupError, ValueError):
        return None


def journal_entries(
    first_line: bytes, entries: Iterable[tuple[int, _Entry]]
) -> Iterable[tuple[int, _Entry | TrialStarted | BlockEnded]]:
    """Return what follows the header, each entry with the number of its line.

    Format 1 did not store a trial's place or settings, nor the end of a block. The plan has them.
    """
    plan = _plan_of_format_1(first_line)
    return entries if plan is None else _placed_in(plan, entries)


def _placed_in(
    plan: Plan, entries: Iterable[tuple[int, _Entry]]
) -> Iterator[tuple[int, _Entry | TrialStarted | BlockEnded]]:
    block_of = {trial: block for block in plan.blocks for trial in block.trials}
    for line, entry in entries:
        if isinstance(entry, TrialStarted) and entry.trial in block_of:
            block = block_of[entry.trial]
            place = block.trials.index(entry.trial)
            yield line, replace(entry, place=place, settings=block.cells[place].overlay)
            continue
        yield line, entry
        if isinstance(entry, TrialEnded) and entry.trial in block_of:
            block = block_of[entry.trial]
            if entry.trial == block.trials[-1]:
                yield line, BlockEnded(block.number)


class _Counted(msgspec.Struct):
    count: int = 1


def amendments_count(path: Path, first_line: bytes) -> int:
    """Return how many amendments must follow. Release 0.1.0 did not count them, but never wrote none."""
    _readable_version(path, first_line, AMENDMENTS_VERSION)
    return msgspec.json.decode(first_line, type=_Counted).count


def samples_rate_hz(stored_hz: float, stamps_ms: NDArray[np.float64]) -> float:
    """Return a recording's rate, given some of one eye's time stamps; NaN if nothing shows it.

    Release 0.1.0 stored -32768 for a launch's first recording, when the link did not yet know the rate.
    """
    if stored_hz > 0:
        return stored_hz
    two_periods_ms = stamps_ms[2:] - stamps_ms[:-2]  # at 2000 Hz, neighbours share a stamp
    if not two_periods_ms.size or np.median(two_periods_ms) <= 0:
        return math.nan
    return float(round(2000 / np.median(two_periods_ms)))


def frozen_design(path: Path, content: bytes) -> bytes:
    """Return what `frozen.json` holds. The protocol in it is upgraded as it is validated."""
    _readable_version(path, content, FROZEN_VERSION)
    return content


def withdrawal_mark(path: Path, content: bytes) -> bytes:
    """Return a mark. One of format 1, up to release 0.2.1, did not say which session had withdrawn."""
    if _readable_version(path, content, WITHDRAWN_VERSION) > 1:
        return content
    return msgspec.json.encode({"version": WITHDRAWN_VERSION, "checks": None})


def noted_copy(path: Path, entry: dict[str, Any]) -> dict[str, Any]:
    """Return one entry of a study's list of copies."""
    refuse_newer(path, entry["version"], COPIES_VERSION)
    return entry


def list_of_copies(place_in_cache: Path, note: Callable[[Path], None]) -> None:
    """`note` each copy in the list that release 0.2.1 kept in the cache, and then delete that list."""
    earlier = place_in_cache.with_suffix(".list")
    with suppress(OSError, GazeforageError):
        for name in filter(None, earlier.read_bytes().split(b"\0")):
            note(Path(os.fsdecode(name)))
        earlier.unlink()
