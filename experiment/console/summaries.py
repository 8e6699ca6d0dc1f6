"""Where each participant stands, and how sound their data are."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from gazeforage.experiment.exports.samples import checked_samples
from gazeforage.experiment.lab.trackers.eyelink.files import edf_name, missing_edfs
from gazeforage.experiment.records.sessions.folders import open_session, session_folders
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.design import blocks_of, described
from gazeforage.stimuli.errors import GazeforageError

Stamp = tuple[tuple[int, int], ...]


def stamp_of(paths: Iterable[Path]) -> Stamp:
    """Return what changes when any of some files does."""
    stamps = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            stamps.append((status.st_mtime_ns, status.st_size))
    return tuple(stamps)


class Person(NamedTuple):
    name: str
    """Of the folder."""
    status: str
    """`complete`, `unfinished`, `due` for another visit, `damaged`, or `running`."""
    slot: int | None = None
    is_freed: bool = False
    group: str = ""
    player: str = ""
    started_utc: str = ""
    last_seen_utc: str = ""
    """When the latest launch began."""
    n_complete: int = 0
    n_flagged: int = 0
    n_cut_short: int = 0
    correct: float | None = None
    error_deg: float | None = None
    track_loss: float | None = None
    total_score: int = 0
    last_visit: int = 1
    next_visit: int = 1
    n_visits: int = 1
    notes: tuple[str, ...] = ()
    problems: tuple[tuple[str, str], ...] = ()
    """What is wrong with their files: a few words, and then the whole of it."""
    has_tracker_file: bool = False


def log_of(folder: Path) -> SessionLog:
    return _log_of(folder, stamp_of(sorted(folder.glob("*.jsonl"))))


@lru_cache(maxsize=4)
def _log_of(folder: Path, _: Stamp) -> SessionLog:
    return SessionLog(open_session(folder))


def summary_of(folder: Path, *, checks_files: bool = True) -> Person:
    """Without `checks_files`, only the journal is read: a running session's other files are not whole."""
    try:
        log = SessionLog(open_session(folder))
    except GazeforageError as error:
        return Person(folder.name, "damaged", problems=(("journal damaged", str(error)),))
    session, header, rows = log.session, log.session.header, log.rows()
    (row,), trials = rows["participants"], rows["trials"]
    visits = [block.entry.visit for block in blocks_of(session.protocol, header.levels)]
    block = min(len(visits), log.progress.block or 1) - 1
    has_begun_it = log.progress.place > 0 or any(trial.get("visit") == visits[block] for trial in trials)
    is_between_visits = visits[max(0, block - 1)] < visits[block] and not has_begun_it
    is_due = log.status == "unfinished" and is_between_visits and not log.progress.unseen
    notes = tuple((row["notes"] or "").splitlines())
    problems = [("journal damaged", fault) for fault in log.faults]
    return Person(
        folder.name,
        "due" if is_due and not session.slot_freed else log.status,
        header.slot,
        session.slot_freed,
        described(header.levels),
        header.tracker if header.kind == "human" else header.kind,
        header.started_utc or "",
        session.segments[-1].header.started_utc or "",
        row["n_trials"],
        sum(bool(trial.get("flags")) for trial in trials),
        len(trials) - row["n_trials"],
        _mean([trial for trial in trials if not trial.get("practice")], "correct"),
        _mean(trials, "validation_error_deg"),
        _mean(trials, "track_loss"),
        row["total_score"],
        session.segments[-1].header.visit or 1,
        visits[block],
        max(visits),
        notes,
        (*problems, *(_lost_files(log, rows) if checks_files else ())),
        header.gaze.origin == "eyes" and any(map(edf_name, session.segments)),
    )


def _mean(trials: list[Row], column: str) -> float | None:
    values = [trial[column] for trial in trials if isinstance(trial.get(column), int | float)]
    return fmean(values) if values else None


def _lost_files(log: SessionLog, rows: dict[str, list[Row]]) -> list[tuple[str, str]]:
    if not log.session.header.gaze.has_samples:
        return []
    participant = rows["participants"][0]
    participant["notes"] = None  # what is lost is added there
    for _ in checked_samples(log.session, rows):
        pass
    lost = [("samples lost", sentence) for sentence in (participant["notes"] or "").splitlines()]
    for name in missing_edfs(log.session):
        lost.append(
            ("EDF missing", f"{name}.EDF has not been fetched from the host PC, or has changed since.")
        )
    return lost


class Summaries:
    """Keeps each summary until the files behind it change."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[Stamp, Person]] = {}
        self._readers: dict[Path, threading.Thread] = {}

    def of(self, folder: Path, running: Path | None = None) -> Person:
        """`running` is the folder of the session that is running, if one is."""
        if folder == running:
            person = summary_of(folder, checks_files=False)
            return person._replace(status="running", n_cut_short=0)
        stamp = stamp_of(sorted(folder.glob("*")))
        known = self._known.get(folder)
        if known is None or known[0] != stamp:
            known = self._known[folder] = stamp, summary_of(folder)
        return known[1]

    def everyone(self, parent: Path, running: Path | None, wait_s: float) -> tuple[list[Person], int]:
        """Return the people who have been read, and how many have not yet. A thread goes on reading."""
        folders = session_folders(parent)
        reader = self._readers.get(parent)
        if reader is None or not reader.is_alive():
            resting = [folder for folder in folders[::-1] if folder != running]
            reader = self._readers[parent] = threading.Thread(target=self._read, args=(resting,), daemon=True)
            reader.start()
        reader.join(wait_s)
        known = dict(self._known)
        people = [
            self.of(folder, running) if folder == running else known[folder][1]
            for folder in folders
            if folder in known or folder == running
        ]
        return people, len(folders) - len(people)

    def _read(self, folders: list[Path]) -> None:
        for folder in folders:
            with suppress(OSError):  # it has been withdrawn or renamed meanwhile
                self.of(folder)

    def forget(self) -> None:
        self._known.clear()
        _log_of.cache_clear()
