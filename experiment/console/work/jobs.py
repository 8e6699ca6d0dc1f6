"""Starting jobs, and finding them again."""

import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from weakref import WeakSet

from msgspec import structs

from gazeforage.experiment.lab.operator.channel import private_folder, running_launch
from gazeforage.experiment.lab.operator.job import About, Job, Outcome, jobs_of, stop_and_erase, write_record
from gazeforage.experiment.records.sessions.copies import note_study
from gazeforage.experiment.records.sessions.withdrawals import withdrawn_ids
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import LINES_VARIABLE

KEPT = 30
_WORKER = "gazeforage.experiment.console.work.worker"
_AT_THE_RIG = ("run", "check_devices", "detect_display", "test_clicks", "send_codes")
"""These take the participant's display, the tracker or the trigger port."""


_OPEN: "WeakSet[Jobs]" = WeakSet()
"""Those of every study that is open in this console. They share one computer."""


class Jobs:
    def __init__(self, study_folder: Path) -> None:
        _OPEN.add(self)
        self._study_folder = study_folder
        self._children: list[subprocess.Popen[bytes]] = []

    def latest(self, *commands: str) -> list[Job]:
        """Copies from before a withdrawal are erased here too: it may have been made on another computer."""
        jobs = jobs_of(self._study_folder)
        withdrawn = set(withdrawn_ids(self._study_folder / "data"))
        outdated = [
            job
            for job in jobs
            if job.may_hold_data_of(withdrawn - set(job.about.withdrawn))
            and not (job.is_a_session and job.state == "running")
        ]
        stop_and_erase(outdated)
        return [
            job for job in jobs if job not in outdated and (not commands or job.about.command in commands)
        ]

    def named(self, name: str) -> Job | None:
        return next((job for job in self.latest() if job.name == name), None)

    def running(self, *commands: str) -> list[Job]:
        return [job for job in self.latest(*commands) if job.state == "running"]

    @staticmethod
    def a_session_is_running() -> bool:
        """In any study."""
        return any(running_launch(each._study_folder) is not None for each in list(_OPEN))

    def refuse_while_the_rig_is_busy(self) -> None:
        if self.a_session_is_running() or self.running("run"):
            raise GazeforageError("A session is running. Wait until it has ended.")
        if self.running(*_AT_THE_RIG):
            raise GazeforageError("A test of this computer is running. Wait until it has ended.")

    def start(self, about: About) -> Job:
        """Start a command, unless the very same is running."""
        for job in self.running(about.command):
            if job.about.options == about.options:
                return job
        if about.command in _AT_THE_RIG:
            self.refuse_while_the_rig_is_busy()
        self._children = [child for child in self._children if child.poll() is None]
        folder = self._new_folder(about)
        detached: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            detached = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
        with (folder / "output.txt").open("wb") as output:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", _WORKER, about.command, str(self._study_folder), str(folder)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | {LINES_VARIABLE: "1", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"},
                **detached,
            )
        self._children.append(child)
        return Job(folder)

    def keep(self, about: About, result: object) -> Job:
        """Keep the result of something that the console did itself, so that a reload shows it again."""
        folder = self._new_folder(about)
        write_record(folder / "outcome.json", Outcome(result))
        (folder / "begun").touch()
        return Job(folder)

    def _new_folder(self, about: About) -> Path:
        for old in self.latest()[KEPT:]:
            if old.state != "running":
                shutil.rmtree(old.folder, ignore_errors=True)
        note_study(self._study_folder)
        withdrawn = withdrawn_ids(self._study_folder / "data")
        folder = private_folder(self._study_folder) / f"job-{time.time_ns()}-{secrets.token_hex(2)}"
        (folder / "out").mkdir(parents=True)
        write_record(folder / "about.json", structs.replace(about, withdrawn=withdrawn))
        return folder
