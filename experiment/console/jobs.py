"""Commands that the console has started. Each is a process of its own, which outlives the console."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from gazeforage.experiment.lab.operator.channel import is_locked, private_folder
from gazeforage.stimuli.progress import LINES_VARIABLE

OUT = "{out}"
"""At the start of an argument, the job's own folder for what is to be downloaded."""
_RUNNER = "gazeforage.experiment.cli.job"
_KEPT = 12
_STARTS_WITHIN_S = 30
_PROGRESS = re.compile(r"(.+): (?:starting|(\d+)%, about .+ left)")
_OUTPUT_BYTES = 200_000


class _About(msgspec.Struct):
    title: str
    arguments: list[str]


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        about = msgspec.json.decode((folder / "about.json").read_bytes(), type=_About)
        self.title = about.title
        self.arguments = about.arguments

    @property
    def is_a_session(self) -> bool:
        return self.arguments[0] == "run"

    @property
    def state(self) -> str:
        """`running`, `done` or `failed`."""
        if (self.folder / "begun").exists():
            is_alive = is_locked(self.folder / "alive.lock")
        else:
            is_alive = time.time() - (self.folder / "about.json").stat().st_mtime < _STARTS_WITHIN_S
        if is_alive:
            return "running"
        return "done" if (self.folder / "succeeded").exists() else "failed"

    def _lines(self) -> list[str]:
        return (
            (self.folder / "output.txt").read_bytes()[-_OUTPUT_BYTES:].decode(errors="replace").splitlines()
        )

    @property
    def output(self) -> str:
        own = str(self.folder)
        return "\n".join(
            line for line in self._lines() if not (_PROGRESS.fullmatch(line) or line.startswith(own))
        )

    @property
    def progress(self) -> tuple[str, int | None]:
        """The latest words on it, and the percentage if they have one."""
        found = next(filter(None, map(_PROGRESS.fullmatch, reversed(self._lines()))), None)
        return ("Starting", None) if found is None else (found[0], int(found[2]) if found[2] else None)

    @property
    def download(self) -> Path | None:
        """What it has made: a file, or a folder to be zipped."""
        made = list((self.folder / "out").glob("[!.]*")) if self.state == "done" else []
        return made[0] if made else None


class Jobs:
    def __init__(self, study_folder: Path) -> None:
        self._study_folder = study_folder
        self._children: list[subprocess.Popen[bytes]] = []

    def latest(self) -> list[Job]:
        folders = private_folder(self._study_folder).glob("job-*")
        return [Job(each) for each in sorted(folders, reverse=True) if (each / "about.json").exists()]

    def named(self, name: str) -> Job | None:
        return next((job for job in self.latest() if job.name == name), None)

    def start(self, title: str, arguments: Sequence[str]) -> Job:
        """Run `gazeforage` with some arguments."""
        self._children = [child for child in self._children if child.poll() is None]
        for old in self.latest()[_KEPT:]:
            if old.state != "running":
                shutil.rmtree(old.folder, ignore_errors=True)
        folder = private_folder(self._study_folder) / f"job-{time.time_ns()}"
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
        (folder / "about.draft").write_bytes(msgspec.json.encode(_About(title, words)))
        (folder / "about.draft").replace(folder / "about.json")
        return Job(folder)
