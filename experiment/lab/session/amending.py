"""Putting a session right afterwards. Each of these adds an amendment, and leaves the journal as it is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path

from gazeforage.experiment.lab.locks import holding_session
from gazeforage.experiment.lab.session.resuming import rig_for_resume
from gazeforage.experiment.lab.session.roster import Roster, holding_roster
from gazeforage.experiment.lab.trackers.eyelink.files import fetch_edfs, missing_edfs, open_unread, refill
from gazeforage.experiment.lab.trackers.eyelink.link import connect
from gazeforage.experiment.records.journal.amendments import amend
from gazeforage.experiment.records.journal.entries import Note, Relabelled, SlotFreed
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.sessions.folders import RecordedSession, check_id, open_session
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.loading import Study, study_folder_of
from gazeforage.stimuli.errors import GazeforageError, concerning
from gazeforage.stimuli.files.contention import patiently


@contextmanager
def _amending(study: str | Path | Study, participant: str) -> Iterator[RecordedSession]:
    folder = Roster(study_folder_of(study) / "data").get(participant).folder
    with holding_session(study_folder_of(study), folder):
        yield open_session(folder)


def _reason(note: str) -> str:
    if not note.strip() or not note.isprintable():
        raise GazeforageError("Say why, in one line. It goes in participants.csv.", field="note")
    return note.strip()


def relabel(study: str | Path | Study, participant: str, new_id: str, *, note: str) -> Path:
    """Give a person another id, and return the session's new folder. `notes` keeps the old id.

    Parameters
    ----------
    study, participant
        A study's folder, and the person's id.
    new_id, note
        The right id, and the reason for the change.

    Raises
    ------
    GazeforageError
        If there is no such person, their session is running, or the new id is in use.
    """
    with concerning("new_id"):
        check_id(new_id)
    with _amending(study, participant) as session, holding_roster(study_folder_of(study)):
        roster, target = Roster(session.folder.parent), session.folder.with_name(new_id)
        same = roster.get(session.folder.name)
        for other in roster.sessions:
            if other is not same and other.header == session.header:
                raise GazeforageError(
                    f"{session.folder} and {other.folder} are copies of one session. Keep one."
                )
        if roster.holder(new_id, besides=same) or (target.exists() and not target.samefile(session.folder)):
            raise GazeforageError(
                f"The study already has {new_id}. Choose another id, or relabel that one.", field="new_id"
            )
        if session.participant == session.folder.name == new_id:
            raise GazeforageError(f"{participant} has that id already.", field="new_id")
        if session.participant != new_id:  # or else only the folder's name was wrong
            amend(session.folder, Relabelled(new_id, _reason(note)))
        return patiently(lambda: session.folder.rename(target))


def free_slot(study: str | Path | Study, participant: str, *, note: str) -> int:
    """Hand the slot of someone who dropped out or was excluded to the next participant, and return it.

    Their data stay, with `slot_freed` true in `participants`.

    Parameters
    ----------
    study, participant
        A study's folder, and the person's id.
    note
        The reason, which is added to their `notes`.

    Raises
    ------
    GazeforageError
        If there is no such person, or their session is running.
    """
    with _amending(study, participant) as session:
        if session.slot_freed:
            raise GazeforageError(f"The slot of {participant} has been freed already.")
        amend(session.folder, SlotFreed(_reason(note)))
        return session.header.slot


def is_open(study_folder: Path, folder: Path) -> bool:
    """Return whether a process holds a session."""
    try:
        with holding_session(study_folder, folder):
            return False
    except GazeforageError:
        return folder.exists()


def add_note(study_folder: Path, folder: Path, note: Note) -> None:
    """Add a note to a session that is not running, unless it holds one with that key already."""
    with holding_session(study_folder, folder):
        session = open_session(folder)
        entries = chain(session.amendments, *(segment.entries() for segment in session.segments))
        if not any(isinstance(each, Note) and each.key == note.key for each in entries):
            amend(folder, note)


def fetch_edf(study: str | Path | Study, participant: str) -> list[Path]:
    """Fetch a person's EDF files that are missing or damaged from the host PC, and return them.

    Parameters
    ----------
    study, participant
        A study's folder, and the person's id.

    Raises
    ------
    GazeforageError
        If there is no such person, the host cannot be reached, or a file does not arrive whole.
    """
    with _amending(study, participant) as session:
        names = [*missing_edfs(session), *open_unread(session)]
        if not names:
            return []
        with connect(study_folder_of(study), rig_for_resume(study_folder_of(study))) as link:
            return fetch_edfs(link, session, names)


def fill_from_edf(study: str | Path | Study, participant: str, trials: Sequence[int] = ()) -> list[int]:
    """Replace the fixations of some trials with the EDF's, and return those trials.

    By default they are the ones in which the link lost data. Scores and saccade counts stay as they were.

    Parameters
    ----------
    study, participant
        A study's folder, and the person's id.
    trials
        Their numbers, as in the column `trial`.

    Raises
    ------
    GazeforageError
        If there is no such person or trial, or the EDF is missing.
    """
    with _amending(study, participant) as session:
        log = SessionLog(session)
        rows = {row["trial"]: row for row in log.rows()["trials"] if row.get("duration_s") is not None}
        for number in set(trials) - rows.keys():
            raise GazeforageError(f"{participant} has no trial {number} that was shown and ended.")
        lossy = set(log.flagged(Flag.LINK_DATA_LOST, Flag.LINK_LOST))
        lossy -= set(log.flagged(Flag.FIXATIONS_FROM_EDF))
        chosen = sorted(set(trials) or lossy & rows.keys())
        segments = {segment.number: segment for segment in session.segments}
        refills = [
            refilled
            for number, numbers in groupby(chosen, lambda trial: rows[trial]["segment"])
            for refilled in refill(session, segments[number], list(numbers))
        ]
        if refills:
            amend(session.folder, *refills)
        return chosen
