"""Who has taken part: ids, slots, and where a session's folder lies."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path

from gazeforage.experiment.lab.locks import holding
from gazeforage.experiment.records.sessions.folders import (
    RecordedSession,
    open_session,
    put_in_order,
    session_folders,
)
from gazeforage.experiment.records.sessions.strays import misplaced_sessions
from gazeforage.experiment.records.sessions.withdrawals import withdrawn_folders, withdrawn_ids
from gazeforage.protocols.planning.design import Levels
from gazeforage.stimuli.errors import GazeforageError, closest

logger = logging.getLogger(__name__)
FALSE_STARTS = ".false-starts"
"""Beside the sessions: launches that ran no trial, and whose id was started again."""


def holding_roster(study_folder: Path) -> AbstractContextManager[None]:
    """Keep other processes from taking an id or a slot."""
    return holding(study_folder, "roster", "Another process is adding a participant. Try again.", wait_s=20)


def _as_other_tools_read(participant: str) -> str | float:
    """Windows and macOS ignore case and the form of accents. R and spreadsheets read 007 as 7."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?([eE]-?[0-9]+)?", participant):
        return float(participant)
    return unicodedata.normalize("NFC", participant).casefold()


class Roster:
    """The sessions in one folder: a study's `data`, or a pilot's.

    With `opening`, only those folders are read, which is quicker. The others are known by name alone.
    """

    def __init__(self, folder: Path, opening: Sequence[Path] | None = None) -> None:
        self.folder = folder
        self.sessions: list[RecordedSession] = []
        self._unreadable: dict[str, GazeforageError] = {}
        put_in_order(folder)
        every = session_folders(folder)
        # Someone else with a withdrawn id, as from another computer, keeps their slot and can be relabelled.
        every += [each for each, is_theirs in withdrawn_folders(folder).items() if not is_theirs]
        self._unopened = [] if opening is None else [each.name for each in every]
        for each in every if opening is None else opening:
            try:
                self.sessions.append(open_session(each))
            except GazeforageError as error:
                if any(b"\n" in path.read_bytes() for path in each.glob("journal-*.jsonl")):
                    self._unreadable[each.name] = error  # otherwise its launch died before it had begun
        self.misplaced: list[RecordedSession] = []
        """They are not read until they are moved, but their ids and slots are taken."""
        for each in misplaced_sessions(folder):
            with suppress(GazeforageError):
                self.misplaced.append(open_session(each))
        self.withdrawn = withdrawn_ids(folder)
        self._with_other_data = {edf.parent.name for edf in folder.glob("*/*.edf")}
        self._with_other_data -= {session.folder.name for session in self.sessions}

    def find(self, participant: str) -> RecordedSession | None:
        """Return the session in the folder of this name, or else the one with this id."""
        if participant in self._unreadable:
            raise self._unreadable[participant]
        by_name = {s.participant: s for s in self.sessions} | {s.folder.name: s for s in self.sessions}
        return by_name.get(participant)

    def get(self, participant: str) -> RecordedSession:
        if session := self.find(participant):
            return session
        if participant in self.withdrawn:
            raise GazeforageError(f"{participant} has withdrawn, and their data are erased.")
        hint = closest(participant, (session.participant for session in self.sessions))
        raise GazeforageError(f"{self.folder} has no participant {participant}.{hint}")

    def holder(self, participant: str, besides: RecordedSession | None = None) -> str | None:
        """Return the name that makes an id unavailable: one that another tool would take for the same."""
        others = [session for session in (*self.sessions, *self.misplaced) if session is not besides]
        names = [*self._unreadable, *self._with_other_data, *self.withdrawn, *self._unopened]
        names += [name for session in others for name in (session.folder.name, session.participant)]
        wanted = _as_other_tools_read(participant)
        return next((name for name in names if _as_other_tools_read(name) == wanted), None)

    def next_id(self) -> str:
        """Return the id after the latest one that has a number in it: s09 after s08."""
        latest_first = sorted(self.sessions, key=lambda session: session.header.started_utc or "")[::-1]
        names = [*(session.participant for session in latest_first), *reversed(self.withdrawn)]
        matches = (re.fullmatch(r"(.*?)([0-9]+)", name) for name in names)
        prefix, digits = next((match.groups() for match in matches if match), ("p", "00"))
        ids = (f"{prefix}{number:0{len(digits)}}" for number in count(int(digits) + 1))
        return next(each for each in ids if self.holder(each) is None)

    def next_place(self, groups: Sequence[Levels]) -> tuple[Levels, int]:
        """Return the first of some groups that has the lowest slot that nobody holds, and that slot."""
        for name in self._unreadable:
            logger.warning("The journal of %s cannot be read, so its slot may be given out again.", name)
        headers = [session.header for session in (*self.sessions, *self.misplaced) if not session.slot_freed]
        places = []
        for group in groups:
            held = {header.slot for header in headers if header.levels == group}
            places.append((group, next(slot for slot in count(1) if slot not in held)))
        return min(places, key=lambda place: place[1])
