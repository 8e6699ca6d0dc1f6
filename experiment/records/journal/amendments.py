"""What is learned about a session later, such as a corrected id: `amendments.jsonl`, beside its journal.

The first line has the format's version and the number of amendments, so a file that is cut short shows it.
"""

from pathlib import Path

import msgspec

from gazeforage.experiment.records import upgrade
from gazeforage.experiment.records.journal.entries import Amendment
from gazeforage.experiment.records.journal.segments import UNREADABLE, Unknown, encode, reader_for
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.files.saving import saving, sync_folder

AMENDMENTS_FILE = "amendments.jsonl"


def read_amendments(folder: Path) -> list[Amendment]:
    records = map(reader_for().decode, _sound_lines(folder / AMENDMENTS_FILE))
    return [record for record in records if isinstance(record, Amendment)]


def amend(folder: Path, *amendments: Amendment) -> None:
    """Add to a session's amendments: all of them or, after a crash, none. The caller holds its lock."""
    path = folder / AMENDMENTS_FILE
    earlier = _sound_lines(path)
    count = len(earlier) + len(amendments)
    first_line = msgspec.json.encode({"version": upgrade.AMENDMENTS_VERSION, "count": count})
    with saving(path) as draft:
        draft.write_bytes(b"\n".join([first_line, *earlier, encode(amendments)]))
    sync_folder(folder)


def _sound_lines(path: Path) -> list[bytes]:
    """Return the lines after the first. Raises unless all that were written are there, unchanged."""
    if not path.exists():
        return []
    first_line, _, rest = patiently(path.read_bytes).partition(b"\n")
    lines = [line for line in rest.split(b"\n") if line.strip()]
    try:
        count = upgrade.amendments_count(path, first_line)
    except UNREADABLE as error:
        raise _damaged(path, str(error)) from None
    for number, line in enumerate(lines, start=2):
        if not isinstance(reader_for().decode(line), Amendment | Unknown):
            raise _damaged(path, f"line {number}")
    if len(lines) < count:
        raise _damaged(path, "it is cut short")
    return lines


def _damaged(path: Path, how: str) -> GazeforageError:
    return GazeforageError(f"{path} is damaged ({how}). Restore it from a backup.")
