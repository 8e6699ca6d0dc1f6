"""Session folders: one for each participant, holding that person's journal segments."""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from pydantic import ValidationError

from gazeforage.experiment.records.journal.amendments import read_amendments
from gazeforage.experiment.records.journal.entries import Amendment, Entry, Header, Relabelled, SlotFreed
from gazeforage.experiment.records.journal.samples import FIRST_LINE, samples_path
from gazeforage.experiment.records.journal.segments import (
    Damage,
    Unknown,
    read_entries,
    read_header,
    segment_numbers,
    segment_path,
)
from gazeforage.experiment.records.sessions.copies import note_copy, upgrade_list
from gazeforage.experiment.records.sessions.strays import unused_in
from gazeforage.experiment.records.sessions.withdrawals import (
    finish_erasing,
    refuse_if_anyone_withdrew,
    withdrawn_folders,
    withdrawn_ids,
)
from gazeforage.experiment.study.loading import PROTOCOL_FILE
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.design import groups_of
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.files.saving import erase_abandoned_drafts, saving

logger = logging.getLogger(__name__)

_ID = re.compile(r"\w[\w.-]{0,63}(?<!\.)")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_READ_AS_MISSING = ("NA", "NaN", "nan", "NULL", "null", "None")
_ANSWER_TYPES = {"text": str, "integer": int, "number": int | float}


def check_id(participant: str) -> None:
    """Refuse an id that could not be a folder's name on every system."""
    if not _ID.fullmatch(participant) or _WINDOWS_DEVICE.fullmatch(participant):
        raise GazeforageError(
            f"{participant!r} cannot be an id, because it names a folder. Use up to 64 letters, digits, "
            "_, - and ., starting with a letter or digit, and no Windows device name such as AUX."
        )
    if participant in _READ_AS_MISSING:
        raise GazeforageError(
            f"{participant} cannot be an id, because R or pandas reads it as a missing value."
        )


class Segment(NamedTuple):
    number: int
    path: Path
    header: Header
    protocol: Protocol
    rig: Rig
    design: str

    def entries(self) -> Iterator[Entry | Unknown | Damage]:
        return read_entries(self.path, self.protocol.tasks)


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

    @property
    def protocol(self) -> Protocol:
        return self.segments[0].protocol

    @property
    def rig(self) -> Rig:
        return self.segments[0].rig

    @property
    def design(self) -> str:
        return self.segments[0].design

    @property
    def block_sizes(self) -> tuple[int, ...]:
        """The most trials in each block."""
        return self.header.block_sizes

    @property
    def study_folder(self) -> Path:
        return (self.folder / self.header.study).resolve()


def open_session(folder: Path) -> RecordedSession:
    """Read a session's headers. Raises if none can be read."""
    faults: list[str] = []
    amendments: list[Amendment] | None = None
    try:
        amendments = read_amendments(folder)
    except (GazeforageError, OSError) as error:
        faults.append(str(error))
    segments: list[Segment] = []
    for number in range(1, max(launch_numbers(folder), default=0) + 1):
        try:
            segment = _open_segment(folder, number, faults)
            if segment is not None:
                _refuse_if_foreign(segment, segments, amendments)
                segments.append(segment)
        except OSError as error:
            faults.append(f"{segment_path(folder, number)} cannot be read: {error.strerror}.")
        except GazeforageError as error:
            faults.append(str(error))
    if not segments:
        raise GazeforageError(*faults or [f"{folder} holds no journal with a whole first line."])
    return RecordedSession(folder, segments, faults, amendments or [])


def launch_numbers(folder: Path) -> list[int]:
    """Return the launches that left a journal, and the next if its samples show that it had one too."""
    numbers = segment_numbers(folder)
    following = max(numbers, default=0) + 1
    return [*numbers, following] if _has_samples(folder, following) else numbers


def _has_samples(folder: Path, number: int) -> bool:
    path = samples_path(folder, number)
    return path.is_file() and path.stat().st_size > len(FIRST_LINE)


def _open_segment(folder: Path, number: int, faults: list[str]) -> Segment | None:
    path = segment_path(folder, number)
    header = read_header(path, faults)
    if header is None:
        if _has_samples(folder, number):
            raise GazeforageError(f"{path} is cut short in its first line, yet that launch recorded gaze.")
        return None
    try:
        protocol, design = _design_in(msgspec.json.encode((header.protocol, header.catalogue)))
        rig = Rig.model_validate(header.rig)
        _check_header(header, protocol)
    except ValidationError as error:
        fault = error.errors()[0]
        raise _unusable(path, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except (KeyError, ValueError, SettingError) as error:
        raise _unusable(path, f"{error} does not fit the rest") from None
    return Segment(number, path, header, protocol, rig, design)


@lru_cache(maxsize=8)
def _design_in(packed: bytes) -> tuple[Protocol, str]:
    """Return a header's protocol and its digest. Most sessions of a folder have the same."""
    settings, catalogue = msgspec.json.decode(packed, type=tuple[dict[str, Any], Catalogue])
    protocol = Protocol.model_validate(settings)
    return protocol, design_digest(protocol, catalogue)


def _check_header(header: Header, protocol: Protocol) -> None:
    if not header.block_sizes:
        raise ValueError("the list of blocks")
    if header.levels not in groups_of(protocol):
        raise ValueError(f"the group {header.levels}")
    if not _ID.fullmatch(header.participant):
        raise ValueError(f"the id {header.participant!r}")
    for name, answer in header.fields.items():
        wanted = _ANSWER_TYPES[protocol.participant_fields[name].type]
        if answer is not None and not isinstance(answer, wanted):
            raise ValueError(f"the field {name}")


def _unusable(path: Path, reason: str) -> GazeforageError:
    return GazeforageError(
        f"{path}, line 1: the header is damaged, or is from a newer gazeforage ({reason})."
    )


def _refuse_if_foreign(segment: Segment, earlier: list[Segment], amendments: list[Amendment] | None) -> None:
    """Raise unless a segment continues the earlier ones. `amendments` is None if they cannot be read."""
    if not earlier:
        return
    first = earlier[0]
    header = segment.header
    ids = {first.header.participant}
    ids |= {each.participant for each in amendments or () if isinstance(each, Relabelled)}
    same_id = amendments is None or header.participant in ids
    same_plan = (header.levels, header.slot) == (first.header.levels, first.header.slot)
    if not (
        same_id and same_plan and segment.design == first.design and header.tracker == first.header.tracker
    ):
        raise GazeforageError(
            f"{segment.path} is refused: it is from another session ({header.participant}, slot "
            f"{header.slot}, {header.tracker}) than {first.path.name}. Move it back to its own folder."
        )
    for other in earlier:
        if header == other.header and _is_copy(segment.path, other.path):
            raise GazeforageError(f"{segment.path} is refused: it is a copy of {other.path.name}. Remove it.")


def _is_copy(path: Path, original: Path) -> bool:
    content = path.read_bytes()
    return b'{"type":"onset"' in content and original.read_bytes().startswith(content)


def _natural(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def session_folders(parent: Path) -> list[Path]:
    """Return the folders in `parent` that hold a journal, with p2 before p10, and none that has withdrawn."""
    folders = {path.parent for path in parent.glob("*/journal-*.jsonl")}
    return in_natural_order(folders - withdrawn_folders(parent, folders).keys())


def in_natural_order(paths: Collection[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: (_natural(path), path))


def put_in_order(parent: Path) -> None:
    """Do what an earlier command left undone. Whatever uses a study's people calls this first."""
    finish_erasing(parent)
    if parent.name == "data":
        upgrade_list(parent.parent)


class RunsFolder:
    """Where the sessions of a study or a pilot lie, and who had withdrawn when a command began."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_study = (path / PROTOCOL_FILE).exists() or (path / "data").is_dir()
        self.parent = path / "data" if self.is_study else path
        """The folder that holds the sessions."""
        self.withdrawn = withdrawn_ids(self.parent)
        put_in_order(self.parent)

    def refuse_if_anyone_withdrew(self) -> None:
        """Call this just before saving what was made from these sessions."""
        refuse_if_anyone_withdrew(self.parent, self.withdrawn)


class Runs(RunsFolder):
    """A study's people, or a pilot. Iterating opens one session at a time, and names those that fail.

    The participants in `exclude` are left out. With `for_sharing`, rows have no notes and no time of day.
    """

    def __init__(self, path: str | Path, exclude: Collection[str] = (), *, for_sharing: bool = False) -> None:
        if not Path(path).is_dir():
            raise GazeforageError(f"{Path(path)} is not a folder. Give a study, or a pilot's folder.")
        super().__init__(Path(path))
        self.for_sharing = for_sharing
        self.folders = session_folders(self.parent)
        self.unused = list(unused_in(self.parent, self.folders))
        """A sentence about each thing there that is not read."""
        self.pilots = sorted(path for path in self.path.glob("pilots/*") if session_folders(path))
        """A study's pilot folders."""
        self.unreadable: dict[Path, str] = {}
        """After iterating: the sessions that were left out, and why."""
        self._warned: set[Path] = set()
        if not self.folders:
            empty = f"{self.path} holds no {'people' if self.is_study else 'sessions'} yet."
            if self.pilots:
                empty += f" For a pilot, give its folder: {', '.join(map(str, self.pilots))}."
            raise GazeforageError(empty, *self.unused[:10])
        asked = dict.fromkeys([exclude] if isinstance(exclude, str) else exclude)
        self.excluded = [name for name in asked if name not in self.withdrawn]
        if self.excluded:
            self._leave_out()

    def _leave_out(self) -> None:
        """An id is a folder's name, or that of the journal in a folder that was renamed or copied by hand."""
        ids = {folder: {folder.name} for folder in self.folders}
        for folder, names in ids.items():
            with suppress(GazeforageError):
                names.add(open_session(folder).participant)
        known = set().union(*ids.values())
        for name in self.excluded:
            if name not in known:
                raise GazeforageError(
                    f"{self.path} has no participant {name} to exclude.{closest(name, known)}"
                )
        self.folders = [folder for folder, names in ids.items() if names.isdisjoint(self.excluded)]
        if not self.folders:
            raise GazeforageError(f"Every participant of {self.path} is excluded.")
        logger.warning("%s", self.exclusion)

    @property
    def exclusion(self) -> str:
        """A sentence on who is left out, if anyone is."""
        return f"Excluded on request: {', '.join(self.excluded)}." if self.excluded else ""

    def __iter__(self) -> Iterator[RecordedSession]:
        if self.path not in self._warned:
            self._warned.add(self.path)
            for sentence in self.unused:
                logger.warning("%s", sentence)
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


@contextmanager
def copying(sources: Collection[RunsFolder], out: Path) -> Iterator[Path]:
    """Like `saving`, for a file that is made from sessions: a withdrawal finds it, or stops it."""
    for runs in sources:
        note_copy(runs.path, out)
    erase_abandoned_drafts(out.resolve().parent)
    with saving(out) as draft:
        yield draft
        for runs in sources:
            runs.refuse_if_anyone_withdrew()
