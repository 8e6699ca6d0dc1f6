"""Settling who a launch is for: the id, the answers, and whether it starts or resumes a session."""

import logging
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from gazeforage.experiment.lab.session.intake import (
    Answer,
    Ask,
    open_groups,
    refuse_other_levels,
    split_levels,
    take_fields,
)
from gazeforage.experiment.lab.session.resuming import place_for_resume, study_for_resume
from gazeforage.experiment.lab.session.roster import FALSE_STARTS, Roster
from gazeforage.experiment.lab.trackers.registry import tracker_of
from gazeforage.experiment.records.sessions.changes import unaccepted_changes
from gazeforage.experiment.records.sessions.folders import (
    RecordedSession,
    check_id,
    open_session,
    session_folders,
)
from gazeforage.experiment.records.sessions.freezing import refuse_unless_as_frozen
from gazeforage.experiment.records.sessions.strays import unused_in
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.design import Levels
from gazeforage.protocols.session.progress import Progress
from gazeforage.stimuli.errors import GazeforageError, concerning
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.files.saving import writing_to

logger = logging.getLogger(__name__)


class Admitted(NamedTuple):
    study: Study
    """The design that the launch runs. For a resumed session it is the one in its journal."""
    participant: str
    fields: dict[str, Answer]
    groups: list[Levels]
    """Those that the participant may join."""
    earlier: RecordedSession | None = None
    """The session that is resumed."""
    progress: Progress = Progress()
    visit: int = 1


def choose_id(roster: Roster, ask: Ask | None, *, resume: bool) -> str:
    """Propose the next id, or the latest unfinished one, and let the operator accept or replace it."""
    proposed = _latest_unfinished(roster) if resume else roster.next_id()
    typed = ask(f"Participant id [{proposed}]: ") if ask else None
    if typed is None:
        raise GazeforageError(
            "Say who takes part.", field="participant", in_terminal=f"For example: --participant {proposed}"
        )
    return typed.strip() or proposed


def _latest_unfinished(roster: Roster) -> str:
    for session in sorted(roster.sessions, key=lambda each: each.segments[-1].header.started_utc or "")[::-1]:
        if not session.slot_freed and not SessionLog(session).progress.is_complete(session.block_sizes):
            return session.participant
    raise GazeforageError(
        f"{roster.folder} has no unfinished session to resume.",
        in_terminal="For a rehearsal add --tracker mouse, and for a watched agent its --agent.",
    )


def folder_of(roster: Roster, participant: str) -> Path:
    if session := roster.find(participant):
        return session.folder
    with concerning("participant"):
        check_id(participant)
    return roster.folder / participant


def refuse_if_taken(roster: Roster, participant: str) -> None:
    holder = roster.holder(participant)
    if holder in roster.withdrawn:
        raise GazeforageError(
            f"{holder} has withdrawn, and the id stays used. Take {roster.next_id()}.", field="participant"
        )
    if holder is not None:
        alike = "" if holder == participant else f" Other programs would take {participant} for the same id."
        raise GazeforageError(
            f"The study already has {holder}, and a session is never overwritten.{alike} "
            f"Use a new id, such as {roster.next_id()}.",
            field="participant",
            in_terminal=f"To go on with {holder}, add --resume.",
        )


def false_start(roster: Roster, participant: str) -> RecordedSession | None:
    """Return the session under an id, if it was stopped before it showed a stimulus or took an answer."""
    session = roster.find(participant)
    if session is None or session.slot_freed or not session.folder.name == session.participant == participant:
        return None
    log = SessionLog(session)
    progress = log.progress
    has_shown = progress.next_trial - 1 > len(progress.unseen)
    if has_shown or log.status != "unfinished":
        return None
    rows = log.rows(recognition=True)
    return None if rows.get("answers") or rows.get("recognition") else session


def _set_aside(session: RecordedSession) -> None:
    """Free the id and the slot. The files are kept, where no table reads them and a withdrawal finds them."""
    kept = session.folder.parent / FALSE_STARTS / session.folder.name
    kept.mkdir(parents=True, exist_ok=True)
    target = next(path for number in count(1) if not (path := kept / str(number)).exists())
    with writing_to(target):
        patiently(lambda: session.folder.rename(target))
    logger.warning("%s ran no trial before, and starts afresh. That launch is kept in %s.", kept.name, target)


def _name_strays(roster: Roster) -> None:
    for sentence in unused_in(roster.folder, session_folders(roster.folder)):
        logger.warning("%s", sentence)


def admit(
    study: Study,
    roster: Roster,
    participant: str,
    given: Mapping[str, object],
    ask: Ask | None,
    *,
    accept_changes: bool,
) -> Admitted:
    """Let someone new take part. The caller holds the session's lock."""
    _name_strays(roster)
    refuse_unless_as_frozen(study)
    unused = false_start(roster, participant)
    if unused is None:
        refuse_if_taken(roster, participant)
    fields = study.protocol.participant_fields
    is_pilot = roster.folder != study.folder / "data"
    if is_pilot:  # nobody is described in a pilot, unless they choose to be
        fields = {name: each.model_copy(update={"required": False}) for name, each in fields.items()}
        ask = None
    elif not accept_changes:
        _confirm_changes(study, roster, ask)
    levels, given = split_levels(study.protocol, given)
    groups = open_groups(study.protocol, levels, ask, is_pilot=is_pilot)
    answers = take_fields(fields, given, ask)
    if unused is not None:
        _set_aside(unused)
    return Admitted(study, participant, answers, groups)


def _confirm_changes(study: Study, roster: Roster, ask: Ask | None) -> None:
    changes = unaccepted_changes(roster.sessions, study)
    if not changes:
        return
    question = "\n".join([*changes, "To start this participant with the changed study, type yes: "])
    if ask is None or (ask(question) or "").strip().lower() not in ("y", "yes"):
        raise GazeforageError(
            *changes,
            "Put it back as it was, unless the change is meant.",
            field="accept_changes",
            in_terminal="If it is, start with --accept-changes.",
        )


def admit_again(
    study_folder: Path, rig: Rig, roster: Roster, participant: str, given: Mapping[str, object]
) -> Admitted:
    """Take up a session that has begun. The caller holds its lock."""
    _name_strays(roster)
    if roster.find(participant) is None and participant not in roster.withdrawn:
        _point_elsewhere(study_folder, roster, participant)
    earlier = roster.get(participant)
    progress, visit = place_for_resume(earlier)
    study = study_for_resume(earlier, study_folder, rig)
    levels, given = split_levels(study.protocol, given)
    refuse_other_levels(study.protocol, earlier.header.levels, levels)
    before = {name: value for segment in earlier.segments for name, value in segment.header.fields.items()}
    answers = take_fields(study.protocol.participant_fields, {**before, **given}, None)
    return Admitted(study, earlier.participant, answers, [earlier.header.levels], earlier, progress, visit)


def _point_elsewhere(study_folder: Path, roster: Roster, participant: str) -> None:
    if roster.holder(participant) == participant:
        raise GazeforageError(f"{roster.folder / participant} does not hold its journal. Put it there.")
    if (roster.folder / participant).is_dir():
        raise GazeforageError(
            f"The launch of {participant} died before it began.", in_terminal="Start it without --resume."
        )
    for runs in (study_folder / "data", *sorted(study_folder.glob("pilots/*"))):
        try:
            tracker = tracker_of(open_session(runs / participant).header)
        except (GazeforageError, OSError):
            continue
        if tracker.runs_folder(study_folder) == runs:  # or else it was simulated, with no window
            options = " ".join(chain(*tracker.arguments()))
            raise GazeforageError(f"{participant} is in {runs}.", in_terminal=f"Resume it with {options}.")
