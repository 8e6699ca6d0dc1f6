"""Who has taken part: ids, slots, and where a session's folder lies."""

import logging
import re
from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path

from gazeforage.experiment.lab.locks import holding
from gazeforage.experiment.records.sessions import RecordedSession, open_session, session_folders
from gazeforage.stimuli.errors import GazeforageError, closest

logger = logging.getLogger(__name__)


def holding_roster(study_folder: Path) -> AbstractContextManager[None]:
    """Keep other processes from taking an id or a slot."""
    return holding(study_folder, "roster", "Another process is adding a participant. Try again.", wait_s=20)


class Roster:
    """The sessions in one folder: a study's `data`, or a pilot's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sessions: list[RecordedSession] = []
        self._unreadable: dict[str, GazeforageError] = {}
        for each in session_folders(folder):
            try:
                self.sessions.append(open_session(each))
            except GazeforageError as error:
                if any(b"\n" in path.read_bytes() for path in each.glob("journal-*.jsonl")):
                    self._unreadable[each.name] = error  # otherwise its launch died before it had begun

    def find(self, participant: str) -> RecordedSession | None:
        """Return the session in the folder of this name, or else the one with this id."""
        if participant in self._unreadable:
            raise self._unreadable[participant]
        by_name = {s.participant: s for s in self.sessions} | {s.folder.name: s for s in self.sessions}
        return by_name.get(participant)

    def get(self, participant: str) -> RecordedSession:
        if session := self.find(participant):
            return session
        hint = closest(participant, (session.participant for session in self.sessions))
        raise GazeforageError(f"{self.folder} has no participant {participant}.{hint}")

    def holder(self, participant: str, besides: RecordedSession | None = None) -> str | None:
        """Return the name that makes an id unavailable. Case does not count, as it does not on Windows."""
        others = [session for session in self.sessions if session is not besides]
        names = [*self._unreadable, *(name for s in others for name in (s.folder.name, s.participant))]
        return next((name for name in names if name.casefold() == participant.casefold()), None)

    def next_id(self) -> str:
        """Return the id after the latest one that has a number in it: s09 after s08."""
        latest_first = sorted(self.sessions, key=lambda session: session.header.started_utc or "")[::-1]
        matches = (re.fullmatch(r"(.*?)([0-9]+)", session.participant) for session in latest_first)
        prefix, digits = next((match.groups() for match in matches if match), ("p", "00"))
        ids = (f"{prefix}{number:0{len(digits)}}" for number in count(int(digits) + 1))
        return next(each for each in ids if self.holder(each) is None)

    def next_slot(self) -> int:
        """Return the lowest slot that nobody holds."""
        for name in self._unreadable:
            logger.warning("The journal of %s cannot be read, so its slot may be given out again.", name)
        held = {session.header.slot for session in self.sessions if not session.slot_freed}
        return next(slot for slot in count(1) if slot not in held)
