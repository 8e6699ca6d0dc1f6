"""The folder of a command that a console has started: what was asked, how it goes, and what it made."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec

from gazeforage.experiment.lab.locks import is_held
from gazeforage.experiment.lab.operator.channel import private_folder
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.files.saving import erase

_STARTS_WITHIN_S = 60
_STOPS_WITHIN_S = 10

_FOR_ONE_PERSON = ("note", "fetch_edf", "fill_from_edf")


class About(msgspec.Struct, kw_only=True):
    """What was asked. Every field has a default, so that a withdrawal finds any console's jobs."""

    command: str = ""
    options: dict[str, Any] = {}
    """The arguments of the command's function."""
    slot: str = ""
    """The part of a page that shows its progress."""
    then: str = ""
    """The address to go to once it is done, without the token."""
    title: str = ""
    """What it makes, in words."""
    download_name: str = ""
    """Without a suffix."""
    is_fit_to_share: bool = False
    holds_data: bool = True
    """Whether a withdrawal must stop it."""
    of_people: bool = False
    """Whether what it makes comes from people's sessions."""
    basis: str = ""
    """A digest of the files that it read, by which a result is known to be out of date."""
    withdrawn: list[str] = []
    """The ids that had withdrawn when it started."""


class Fault(msgspec.Struct):
    messages: list[str]
    field: str | None = None


class Outcome(msgspec.Struct):
    result: Any = None
    fault: Fault | None = None
    notes: list[str] = []
    """The warnings that it gave."""


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self.about = msgspec.json.decode((folder / "about.json").read_bytes(), type=About)
        self.started = (folder / "about.json").stat().st_mtime
        """In seconds since 1970."""

    @property
    def is_a_session(self) -> bool:
        return self.about.command == "run"

    def may_hold_data_of(self, ids: Collection[str]) -> bool:
        """A job for one person, such as a note on its way to them, holds nothing of the others."""
        options = self.about.options
        person = Path(options["folder"]).name if self.about.command == "note" else options.get("participant")
        if self.about.command in _FOR_ONE_PERSON or self.is_a_session:
            return person in ids
        return self.about.holds_data and bool(ids)

    @property
    def state(self) -> Literal["running", "done", "failed", "stopped"]:
        if self._is_alive():
            return "running"
        if (self.folder / "outcome.json").exists():
            return "failed" if self.outcome.fault else "done"
        return "stopped" if (self.folder / "stop").exists() else "failed"

    def _is_alive(self) -> bool:
        if (self.folder / "begun").exists():
            return is_held(self.folder / "alive.lock")
        return time.time() - self.started < _STARTS_WITHIN_S

    @cached_property
    def outcome(self) -> Outcome:
        """Ask only once it is no longer running."""
        try:
            return msgspec.json.decode((self.folder / "outcome.json").read_bytes(), type=Outcome)
        except FileNotFoundError:
            return Outcome(fault=Fault(["It ended before it was done, as after a crash or a power cut."]))

    @property
    def progress(self) -> str:
        """The latest words on it."""
        try:
            return (self.folder / "progress.txt").read_text(encoding="utf-8", errors="replace")
        except OSError:
            return ""

    @property
    def download(self) -> Path | None:
        """What it has made: a file, or a folder to be zipped."""
        made = list((self.folder / "out").glob("[!.]*")) if self.state == "done" else []
        return made[0] if made else None

    def stop(self) -> None:
        """A job ends at once when it finds this file. A session never looks for it."""
        (self.folder / "stop").touch()


def write_record(path: Path, record: About | Outcome) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(msgspec.json.encode(record, enc_hook=str))
    patiently(lambda: draft.replace(path))


def jobs_of(study_folder: Path) -> list[Job]:
    """Return them with the latest first."""
    jobs = []
    for folder in sorted(private_folder(study_folder).glob("job-*"), reverse=True):
        with suppress(FileNotFoundError):  # it has not quite begun, or has just been erased
            jobs.append(Job(folder))
    return jobs


def stop_and_erase(jobs: Sequence[Job]) -> list[Path]:
    """Return the folders that cannot be erased yet."""
    for job in jobs:
        with suppress(OSError):
            job.stop()
            deadline_s = time.monotonic() + _STOPS_WITHIN_S
            while job.state == "running" and time.monotonic() < deadline_s:
                time.sleep(0.05)
            for path in sorted(job.folder.iterdir(), key=lambda path: path.name == "about.json"):
                erase(path)  # `about.json` is last, so that a job that is half erased is found again
            erase(job.folder)
    return [job.folder for job in jobs if job.folder.exists()]
