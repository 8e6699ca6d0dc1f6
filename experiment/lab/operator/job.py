"""The folder of a command that a console has started: what was asked, how it goes, and what it made."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from gazeforage.experiment.lab.locks import is_held
from gazeforage.experiment.lab.operator.channel import private_folder
from gazeforage.stimuli.files.saving import erase

_STARTS_WITHIN_S = 30
_STOPS_WITHIN_S = 10
_PROGRESS = re.compile(r"(.+): (?:starting|(\d+)%, about .+ left)")
_OUTPUT_BYTES = 200_000


class About(msgspec.Struct):
    title: str
    arguments: list[str]
    withdrawn: list[str] = []
    """The ids that had withdrawn when it started."""


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        about = msgspec.json.decode((folder / "about.json").read_bytes(), type=About)
        self.title = about.title
        self.arguments = about.arguments
        self.withdrawn = about.withdrawn

    @property
    def is_a_session(self) -> bool:
        return self.arguments[0] == "run"

    @property
    def copies_data(self) -> bool:
        return self.arguments[0] in ("export", "report", "pack")

    @property
    def state(self) -> str:
        """`running`, `done` or `failed`."""
        if (self.folder / "begun").exists():
            is_alive = is_held(self.folder / "alive.lock")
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


def jobs_of(study_folder: Path) -> list[Job]:
    """Return them with the latest first."""
    jobs = []
    for folder in sorted(private_folder(study_folder).glob("job-*"), reverse=True):
        with suppress(FileNotFoundError):  # it has not quite begun, or has just been erased
            jobs.append(Job(folder))
    return jobs


def stop_and_erase(jobs: Sequence[Job]) -> list[Path]:
    """Return the folders that cannot be erased yet. A job ends at once when it finds the file `stop`."""
    for job in jobs:
        with suppress(OSError):
            (job.folder / "stop").touch()
            deadline_s = time.monotonic() + _STOPS_WITHIN_S
            while job.state == "running" and time.monotonic() < deadline_s:
                time.sleep(0.05)
            for path in sorted(job.folder.iterdir(), key=lambda path: path.name == "about.json"):
                erase(path)  # `about.json` is last, so that a job that is half erased is found again
            erase(job.folder)
    return [job.folder for job in jobs if job.folder.exists()]
