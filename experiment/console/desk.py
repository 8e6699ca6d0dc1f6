"""The study as the console shows it. Everything is read again when its files have changed."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from types import MappingProxyType
from typing import NamedTuple

from starlette.exceptions import HTTPException

from gazeforage.experiment.checking.check import design_sections
from gazeforage.experiment.lab.operator.channel import RunningLaunch
from gazeforage.experiment.lab.session.roster import Roster
from gazeforage.experiment.lab.trackers.registry import TRACKERS, tracker_named
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.changes import unaccepted_changes
from gazeforage.experiment.records.sessions.folders import open_session, session_folders
from gazeforage.experiment.records.sessions.withdrawals import withdrawn_folders
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE, Study, load_study
from gazeforage.protocols.planning.design import blocks_of, described
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.stimuli.errors import GazeforageError

PEOPLE = "data"
"""The name of the people's sessions, where a pilot's would stand."""
_Stamp = tuple[tuple[int, int], ...]


class Design(NamedTuple):
    study: Study | None
    digest: str = ""
    sections: Mapping[str, list[str]] = MappingProxyType({})
    faults: Sequence[str] = ()


class PersonSummary(NamedTuple):
    name: str
    """Of the folder."""
    status: str
    """`complete`, `unfinished`, `due` for another visit, or `damaged`."""
    slot: int | None = None
    is_freed: bool = False
    group: str = ""
    player: str = ""
    started_utc: str = ""
    n_complete: int = 0
    n_flagged: int = 0
    n_cut_short: int = 0
    error_deg: float | None = None
    track_loss: float | None = None
    next_visit: int = 1
    notes: str = ""
    has_tracker_file: bool = False


def stamp_of(paths: Sequence[Path]) -> _Stamp:
    return tuple((path.stat().st_mtime_ns, path.stat().st_size) for path in paths if path.exists())


def log_of(folder: Path) -> SessionLog:
    return _log_of(folder, stamp_of(sorted(folder.glob("*.jsonl"))))


@lru_cache(maxsize=4)
def _log_of(folder: Path, _: _Stamp) -> SessionLog:
    return SessionLog(open_session(folder))


def _person_in(folder: Path) -> PersonSummary:
    try:
        log = SessionLog(open_session(folder))
    except GazeforageError as error:
        return PersonSummary(folder.name, "damaged", notes=str(error))
    session, rows = log.session, log.rows()
    (row,), trials = rows["participants"], rows["trials"]
    blocks = blocks_of(session.protocol, session.header.levels)
    block = min(len(blocks), log.progress.block or 1) - 1
    visit = blocks[block].entry.visit
    is_owed = bool(log.progress.unseen)
    has_begun_it = log.progress.place > 0 or any(trial.get("visit") == visit for trial in trials)
    is_due = log.status == "unfinished" and blocks[max(0, block - 1)].entry.visit < visit and not has_begun_it

    kind = TRACKERS.get(session.header.tracker)  # a session is shown even if its tracker is not known here

    def mean(column: str) -> float | None:
        values = [trial[column] for trial in trials if trial.get(column) is not None]
        return fmean(values) if values else None

    return PersonSummary(
        folder.name,
        "due" if is_due and not is_owed and not session.slot_freed else log.status,
        session.header.slot,
        session.slot_freed,
        described(session.header.levels),
        session.header.tracker if session.header.kind == "human" else session.header.kind,
        session.header.started_utc or "",
        row["n_trials"],
        sum(bool(trial.get("flags")) for trial in trials),
        len(trials) - row["n_trials"],
        mean("validation_error_deg"),
        mean("track_loss"),
        visit,
        "\n".join(filter(None, (row["notes"], *log.faults))),
        kind is not None and kind.keeps_own_file,
    )


class Desk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._design: tuple[_Stamp, Design] | None = None
        self._people: dict[Path, tuple[_Stamp, PersonSummary]] = {}
        self._running: tuple[str, Study | None] | None = None
        self._changes: tuple[Study, _Stamp, list[str]] | None = None
        self._loading = threading.Lock()
        self._reader: threading.Thread | None = None

    def design(self, *, afresh: bool = False) -> Design:
        stamp = stamp_of([self.folder / PROTOCOL_FILE, self.folder / RIG_FILE])
        with self._loading:
            if afresh or self._design is None or self._design[0] != stamp or self._design[1].faults:
                self._design = stamp, self._read_design()
            return self._design[1]

    def _read_design(self) -> Design:
        try:
            study = load_study(self.folder)
            return Design(study, design_digest(study.protocol, study.catalogue), design_sections(study))
        except GazeforageError as error:
            return Design(None, faults=str(error).splitlines())

    def study_of(self, launch: RunningLaunch) -> Study | None:
        """Return the design that a running session is under, which its study may no longer have."""
        if self._running is None or self._running[0] != launch.name:
            try:
                session = open_session(self.runs_folder(launch.seat.runs) / launch.seat.participant)
                design = self.design()
                study = design.study if design.digest == session.design else study_as_run(session)
            except (GazeforageError, HTTPException):  # its journal is not begun, or its folder was renamed
                return self.design().study
            self._running = launch.name, study
        return self._running[1]

    def unaccepted_changes(self, study: Study) -> list[str]:
        """Return what the operator must confirm before another person starts. A rehearsal needs nothing."""
        if tracker_named(study.rig.tracker).is_rehearsal:
            return []
        folders = session_folders(self.folder / PEOPLE)
        stamp = stamp_of(folders)
        if self._changes is None or self._changes[0] is not study or self._changes[1] != stamp:
            self._changes = study, stamp, unaccepted_changes(Roster(self.folder / PEOPLE).sessions, study)
        return self._changes[2]

    def pilots(self) -> dict[str, int]:
        """Return the number of participants in each."""
        counts = {path.name: len(session_folders(path)) for path in sorted(self.folder.glob("pilots/*"))}
        return {name: count for name, count in counts.items() if count and name != PEOPLE}

    def runs_folder(self, runs: str) -> Path:
        """Names from a request are only ever compared with those that exist, and never made into a path."""
        if runs == PEOPLE:
            return self.folder / PEOPLE
        return self._among([path for path in self.folder.glob("pilots/*") if path.is_dir()], runs)

    def session_folder(self, runs: str, name: str) -> Path:
        parent = self.runs_folder(runs)
        folder = self._among(list(parent.glob("[!.]*")), name)
        is_shown = any(folder.glob("journal-*.jsonl")) and not withdrawn_folders(parent, [folder])
        return self._among([folder] if is_shown else [], name)

    @staticmethod
    def _among(paths: Sequence[Path], name: str) -> Path:
        for path in paths:
            if path.name == name:
                return path
        raise HTTPException(
            404, "There is no such participant or pilot. It may have been renamed or withdrawn."
        )

    def person(self, folder: Path) -> PersonSummary:
        known = self._known(folder)
        if known is None:
            stamp = stamp_of(sorted(folder.glob("*.jsonl")))
            known = _person_in(folder)
            self._people[folder] = stamp, known
        return known

    def _known(self, folder: Path) -> PersonSummary | None:
        stamp, person = self._people.get(folder, ((), None))
        return person if stamp == stamp_of(sorted(folder.glob("*.jsonl"))) else None

    def everyone(self, wait_s: float) -> tuple[list[PersonSummary], int]:
        """Return the people who have been read, and how many have not yet. A thread goes on reading."""
        folders = session_folders(self.folder / PEOPLE)
        if self._reader is None or not self._reader.is_alive():
            self._reader = threading.Thread(target=lambda: [*map(self.person, folders[::-1])], daemon=True)
            self._reader.start()
        self._reader.join(wait_s)
        people = [self._people[folder][1] for folder in folders if folder in self._people]
        return people, len(folders) - len(people)

    def forget(self) -> None:
        """Drop what is held in memory of anyone, as after a withdrawal."""
        self._people.clear()
        _log_of.cache_clear()

    def next_id(self) -> str:
        folders = session_folders(self.folder / PEOPLE)
        latest = max(folders, key=lambda folder: folder.stat().st_mtime_ns, default=None)
        return Roster(self.folder / PEOPLE, opening=[latest] if latest else []).next_id()
