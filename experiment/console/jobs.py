"""Commands that the console has started. Each is a process of its own, which outlives the console."""

import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from gazeforage.experiment.lab.operator.channel import private_folder
from gazeforage.experiment.lab.operator.job import About, Job, jobs_of, stop_and_erase
from gazeforage.experiment.records.sessions.copies import note_study
from gazeforage.experiment.records.sessions.withdrawals import withdrawn_ids
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.progress import LINES_VARIABLE

OUT = "{out}"
"""At the start of an argument, the job's own folder for what is to be downloaded."""
_RUNNER = "gazeforage.experiment.cli.job"
_KEPT = 12


class Jobs:
    def __init__(self, study_folder: Path) -> None:
        self._study_folder = study_folder
        self._children: list[subprocess.Popen[bytes]] = []

    def latest(self) -> list[Job]:
        """Copies from before a withdrawal are erased here too: it may have been made on another computer."""
        jobs = jobs_of(self._study_folder)
        withdrawn = set(withdrawn_ids(self._study_folder / "data"))
        outdated = [job for job in jobs if job.copies_data and withdrawn - set(job.withdrawn)]
        stop_and_erase(outdated)
        return [job for job in jobs if job not in outdated]

    def named(self, name: str) -> Job | None:
        return next((job for job in self.latest() if job.name == name), None)

    def start(self, title: str, arguments: Sequence[str]) -> Job:
        """Run `gazeforage` with some arguments."""
        self._children = [child for child in self._children if child.poll() is None]
        for old in self.latest()[_KEPT:]:
            if old.state != "running":
                shutil.rmtree(old.folder, ignore_errors=True)
        note_study(self._study_folder)
        withdrawn = withdrawn_ids(self._study_folder / "data")
        folder = private_folder(self._study_folder) / f"job-{time.time_ns()}-{secrets.token_hex(2)}"
        (folder / "out").mkdir(parents=True)
        words = [
            str(folder / "out") + each[len(OUT) :] if each.startswith(OUT) else each for each in arguments
        ]
        detached: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            detached = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
        with (folder / "output.txt").open("wb") as output:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", _RUNNER, str(folder), *words],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | {LINES_VARIABLE: "1", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"},
                **detached,
            )
        self._children.append(child)
        (folder / "about.draft").write_bytes(msgspec.json.encode(About(title, words, withdrawn)))
        patiently(lambda: (folder / "about.draft").replace(folder / "about.json"))
        return Job(folder)
