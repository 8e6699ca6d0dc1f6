"""One study as the console shows it. Everything is read again when its files have changed."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException

from gazeforage.experiment.checking.check import refuse_unless_it_can_run
from gazeforage.experiment.console.mirror import Mirror
from gazeforage.experiment.console.summaries import Stamp, Summaries, stamp_of
from gazeforage.experiment.console.work.jobs import Jobs
from gazeforage.experiment.lab.operator.channel import RunningLaunch
from gazeforage.experiment.lab.session.roster import Roster
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.folders import RecordedSession, open_session, session_folders
from gazeforage.experiment.records.sessions.withdrawals import withdrawn_folders
from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE, Study, load_study
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import tracing

PEOPLE = "data"
"""The name of the people's sessions, where a pilot's would stand."""


class Design(NamedTuple):
    """The design as it is saved. With `faults`, there is no study."""

    study: Study | None
    digest: str = ""
    faults: Sequence[str] = ()


class Desk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.jobs = Jobs(folder)
        self.summaries = Summaries()
        self.mirror = Mirror()
        self._design: tuple[list[Path], Stamp, Design] | None = None
        self._running: tuple[str, Study | None] | None = None
        self._sessions: tuple[Stamp, list[RecordedSession]] | None = None
        self._loading = threading.Lock()

    def design(self) -> Design:
        """It is read again once the protocol, the rig, or any file that they name has changed."""
        with self._loading:
            if self._design is not None:
                paths, stamp, design = self._design
                if design.study is not None and stamp == stamp_of(paths):
                    return design
            own = [self.folder / PROTOCOL_FILE, self.folder / RIG_FILE]
            before = stamp_of(own)
            with tracing() as trace:
                design = self._read_design()
            named = sorted({*trace.read, *trace.found.values()})
            self._design = [*own, *named], (*before, *stamp_of(named)), design
            return design

    def _read_design(self) -> Design:
        try:
            study = load_study(self.folder)
            refuse_unless_it_can_run(study)
        except GazeforageError as error:
            return Design(None, faults=error.args)
        return Design(study, design_digest(study.protocol, study.catalogue))

    def study(self) -> Study:
        study = self.design().study
        if study is None:
            raise GazeforageError("The design has a fault. Mend it under Design first.")
        return study

    def study_of(self, launch: RunningLaunch) -> Study | None:
        """Return the design that a running session is under, which its study may no longer have."""
        if self._running is None or self._running[0] != launch.name:
            study = None
            with suppress(GazeforageError, HTTPException):  # its stimuli are gone, or its folder was renamed
                session = open_session(self.session_folder(launch.seat.runs, launch.seat.participant))
                design = self.design()
                study = design.study if design.digest == session.design else study_as_run(session)
            self._running = launch.name, study
        return self._running[1]

    def sessions(self) -> list[RecordedSession]:
        """Return the headers of the people's sessions."""
        stamp = stamp_of(session_folders(self.folder / PEOPLE))
        if self._sessions is None or self._sessions[0] != stamp:
            self._sessions = stamp, Roster(self.folder / PEOPLE).sessions
        return self._sessions[1]

    def pilots(self) -> dict[str, int]:
        """Return the number of participants in each."""
        counts = {path.name: len(session_folders(path)) for path in sorted(self.folder.glob("pilots/[!.]*"))}
        return {name: count for name, count in counts.items() if count and name != PEOPLE}

    def runs_folder(self, runs: str) -> Path:
        """Names from a request are only ever compared with those that exist, and never made into a path."""
        if runs == PEOPLE:
            return self.folder / PEOPLE
        return _among([path for path in self.folder.glob("pilots/*") if path.is_dir()], runs)

    def session_folder(self, runs: str, name: str) -> Path:
        parent = self.runs_folder(runs)
        folder = _among(list(parent.glob("[!.]*")), name)
        is_shown = any(folder.glob("journal-*.jsonl")) and not withdrawn_folders(parent, [folder])
        return _among([folder] if is_shown else [], name)

    def forget(self) -> None:
        """Drop what is held in memory of anyone, as after a withdrawal."""
        self.summaries.forget()
        self._sessions = None

    def next_id(self) -> str:
        folders = session_folders(self.folder / PEOPLE)
        latest = max(folders, key=lambda folder: folder.stat().st_mtime_ns, default=None)
        return Roster(self.folder / PEOPLE, opening=[latest] if latest else []).next_id()


def _among(paths: Sequence[Path], name: str) -> Path:
    for path in paths:
        if path.name == name:
            return path
    raise HTTPException(404, "There is no such participant or pilot. It may have been renamed or withdrawn.")
