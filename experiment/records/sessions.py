"""Session folders: one for each participant, holding that person's journal segments."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gazeforage.experiment.records.entries import Amendment, Entry, Header, Relabelled, SlotFreed
from gazeforage.experiment.records.journal import (
    Damage,
    read_amendments,
    read_entries,
    read_header,
    segment_numbers,
    segment_path,
)
from gazeforage.experiment.study.loading import PROTOCOL_FILE
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.errors import GazeforageError, closest

logger = logging.getLogger(__name__)

_ID = re.compile(r"\w[\w.-]{0,63}(?<!\.)")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def check_id(participant: str) -> None:
    """Refuse an id that could not be a folder's name on every system."""
    if not _ID.fullmatch(participant) or _WINDOWS_DEVICE.fullmatch(participant):
        raise GazeforageError(
            f"{participant!r} cannot be an id, because it names a folder. Use up to 64 letters, digits, "
            "_, - and ., starting with a letter or digit, and no Windows device name such as AUX."
        )


class Segment(NamedTuple):
    number: int
    path: Path
    header: Header

    def entries(self) -> Iterator[Entry | Damage]:
        return read_entries(self.path)


@dataclass(frozen=True)
class RecordedSession:
    """`segments` is not empty. `faults` names the files that are missing or cannot be read."""

    folder: Path
    segments: list[Segment]
    faults: list[str]
    amendments: list[Amendment]

    @property
    def participant(self) -> str:
        """The id that it has now."""
        labels = [each.participant for each in self.amendments if isinstance(each, Relabelled)]
        return labels[-1] if labels else self.header.participant

    @property
    def slot_freed(self) -> bool:
        return any(isinstance(each, SlotFreed) for each in self.amendments)

    @property
    def header(self) -> Header:
        return self.segments[0].header

    @cached_property
    def protocol(self) -> Protocol:
        return Protocol.model_validate(self.header.protocol)

    @cached_property
    def rig(self) -> Rig:
        return Rig.model_validate(self.header.rig)

    @property
    def study_folder(self) -> Path:
        return (self.folder / self.header.study).resolve()


def open_session(folder: Path) -> RecordedSession:
    """Read a session's headers. Raises if none can be read."""
    segments, faults = [], []
    numbers = segment_numbers(folder)
    for number in range(1, max(numbers, default=0) + 1):
        path = segment_path(folder, number)
        try:
            if header := read_header(path):
                segments.append(Segment(number, path, header))
        except OSError as error:
            faults.append(f"{path} cannot be read: {error.strerror}.")
        except GazeforageError as error:
            faults.append(str(error))
    if not segments:
        raise GazeforageError(*faults or [f"{folder} holds no journal with a whole first line."])
    try:
        amendments = read_amendments(folder)
    except GazeforageError as error:
        amendments = []
        faults.append(str(error))
    return RecordedSession(folder, segments, faults, amendments)


def _natural(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def session_folders(parent: Path) -> list[Path]:
    """Return the folders in `parent` that hold a journal, with p2 before p10."""
    return sorted({path.parent for path in parent.glob("*/journal-*.jsonl")}, key=lambda p: (_natural(p), p))


class Runs:
    """A study's people, or a pilot. Iterating opens one session at a time, and names those that fail."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.is_dir():
            raise GazeforageError(f"{self.path} is not a folder. Give a study, or a pilot's folder.")
        is_study = (self.path / PROTOCOL_FILE).exists() or (self.path / "data").is_dir()
        self.folders = session_folders(self.path / "data" if is_study else self.path)
        self.pilots = sorted(path for path in self.path.glob("pilots/*") if session_folders(path))
        """A study's pilot folders."""
        self.unreadable: dict[Path, str] = {}
        """After iterating: the sessions that were left out, and why."""
        self._warned: set[Path] = set()
        if not self.folders:
            pilots = (
                f" For a pilot, give its folder: {', '.join(map(str, self.pilots))}." if self.pilots else ""
            )
            raise GazeforageError(f"{self.path} holds no {'people' if is_study else 'sessions'} yet.{pilots}")

    def __iter__(self) -> Iterator[RecordedSession]:
        taken: dict[str, Path] = {}
        failures: dict[Path, GazeforageError] = {}
        for folder in self.folders:
            try:
                session = open_session(folder)
            except GazeforageError as error:
                failures[folder] = error
                continue
            if session.folder.name == session.participant or self._stands_alone(session, taken):
                taken[session.participant] = folder
                yield session
        if not taken:
            raise GazeforageError(*map(str, failures.values()))
        for folder in sorted(failures.keys() - self.unreadable.keys()):
            self.unreadable[folder] = str(failures[folder])
            logger.warning("%s is left out. %s", folder.name, failures[folder])

    def _stands_alone(self, session: RecordedSession, taken: dict[str, Path]) -> bool:
        """Return whether a folder that was renamed or copied by hand is the only one with its id."""
        folder, participant = session.folder, session.participant
        other = taken.get(participant)
        with suppress(GazeforageError):
            rightful = folder.with_name(participant)
            if (
                rightful in self.folders
                and rightful != folder
                and open_session(rightful).participant == participant
            ):
                other = rightful
        if folder not in self._warned:
            self._warned.add(folder)
            fate = f"left out, because {other.name} does too" if other else f"listed as {participant}"
            logger.warning(
                "%s holds the journal of %s, and is %s. Only `gazeforage relabel` changes an id.",
                folder,
                participant,
                fate,
            )
        return other is None

    def session(self, participant: str) -> RecordedSession:
        names = {folder.name: folder for folder in self.folders}
        if participant not in names:
            for session in self:
                if session.participant == participant:
                    return session
            raise GazeforageError(
                f"{self.path} has no participant {participant}.{closest(participant, names)}"
            )
        return open_session(names[participant])
