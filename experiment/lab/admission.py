"""Settling who a launch is for: the id, the answers, and whether it starts or resumes a session."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from gazeforage.experiment.lab.intake import Answer, Ask, take_fields
from gazeforage.experiment.lab.resuming import progress_for_resume
from gazeforage.experiment.lab.roster import Roster
from gazeforage.experiment.records.rows import SessionLog
from gazeforage.experiment.records.sessions import RecordedSession, check_id
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.rules.session import Progress
from gazeforage.stimuli.errors import GazeforageError


class Admitted(NamedTuple):
    study: Study
    """The design that the launch runs. For a resumed session it may be the one in its journal."""
    participant: str
    fields: dict[str, Answer]
    earlier: RecordedSession | None = None
    """The session that is resumed."""
    progress: Progress = Progress()


def choose_id(roster: Roster, ask: Ask | None, *, resume: bool) -> str:
    """Propose the next id, or the latest unfinished one, and let the operator accept or replace it."""
    proposed = _latest_unfinished(roster) if resume else roster.next_id()
    typed = ask(f"Participant id [{proposed}]: ") if ask else None
    if typed is None:
        raise GazeforageError(f"Say who takes part, for example with --participant {proposed}.")
    return typed.strip() or proposed


def _latest_unfinished(roster: Roster) -> str:
    for session in sorted(roster.sessions, key=lambda each: each.segments[-1].header.started_utc or "")[::-1]:
        if not session.slot_freed and SessionLog(session).progress.next_trial <= session.header.n_trials:
            return session.participant
    raise GazeforageError(f"{roster.folder} has no unfinished session to resume.")


def folder_of(roster: Roster, participant: str) -> Path:
    if session := roster.find(participant):
        return session.folder
    check_id(participant)
    return roster.folder / participant


def refuse_if_taken(roster: Roster, participant: str) -> None:
    if holder := roster.holder(participant):
        raise GazeforageError(
            f"{roster.folder} already has {holder}, and a session is never overwritten. Add --resume to "
            f"go on with it, or use a new id such as {roster.next_id()}."
        )


def admit(
    study: Study,
    roster: Roster,
    participant: str,
    given: Mapping[str, object],
    ask: Ask | None,
    *,
    resume: bool,
) -> Admitted:
    """The caller holds the session's lock."""
    fields = study.protocol.participant_fields
    if not resume:
        refuse_if_taken(roster, participant)
        if roster.folder != study.folder / "data":  # nobody is described in a pilot, unless they choose to be
            fields, ask = (
                {name: each.model_copy(update={"required": False}) for name, each in fields.items()},
                None,
            )
        return Admitted(study, participant, take_fields(fields, given, ask))
    if roster.find(participant) is None:
        _point_elsewhere(study, roster, participant)
    earlier = roster.get(participant)
    answers = {name: value for segment in earlier.segments for name, value in segment.header.fields.items()}
    progress = progress_for_resume(earlier, study)
    answers = take_fields(fields, {**answers, **given}, None)
    return Admitted(study, earlier.participant, answers, earlier, progress)


def _point_elsewhere(study: Study, roster: Roster, participant: str) -> None:
    if (roster.folder / participant).is_dir():
        raise GazeforageError(f"The launch of {participant} died before it began. Start it without --resume.")
    for folder, option in (("data", "--tracker eyelink"), ("pilots/rehearsal", "--tracker mouse")):
        if (study.folder / folder / participant).is_dir():
            raise GazeforageError(f"{participant} is in {study.folder / folder}. Resume it with {option}.")
