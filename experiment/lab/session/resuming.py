"""Where a session stands after a launch; whether it can be taken up again, where, and under which design."""

import logging
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.changes import as_lines, changes_since, rig_changes_since
from gazeforage.experiment.records.sessions.folders import RecordedSession, launch_numbers
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.documents import Document
from gazeforage.experiment.study.loading import RIG_FILE, Study, load_study
from gazeforage.experiment.study.rig import RIG_VERSION, Rig
from gazeforage.protocols.planning.design import Levels, blocks_of
from gazeforage.protocols.planning.plan import Position
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.session.progress import Progress
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import GazeforageError

logger = logging.getLogger(__name__)


class _Standing(NamedTuple):
    participant: str
    folder: Path
    trials_done: int
    n_trials: int
    total_score: int


class SessionEnd(_Standing):
    """`trials_done` counts skipped and interrupted trials too. `n_trials` is the most that there can be."""

    unseen: tuple[int, ...] = ()
    """The trials done that ended before their stimulus appeared."""
    next_visit: int | None = None
    """The visit that a resume goes on with; None if nothing is left."""
    visit_is_over: bool = False
    resume_command: str = ""

    def __str__(self) -> str:
        lines = [f"{self.participant}: {self.trials_done} of {self.n_trials} trials, saved in {self.folder}."]
        if self.next_visit is not None and self.visit_is_over:
            lines[0] += f" Visit {self.next_visit - 1} is over, and --resume begins visit {self.next_visit}."
        elif self.next_visit is not None:
            lines[0] += " Run it again with --resume to go on."
        if self.unseen:
            numbers = ", ".join(map(str, self.unseen))
            lines.append(f"Ended before the stimulus appeared: trial {numbers}. --resume runs such trials.")
        if self.resume_command and self.next_visit is not None:
            lines.append(f"The command is: {self.resume_command}")
        return "\n".join([*lines, f"Total score: {self.total_score}"])


def end_of(session: Session, participant: str, folder: Path, visit: int, resume_command: str) -> SessionEnd:
    """Return where a launch of `visit` has left a session."""
    end = SessionEnd(participant, folder, session.trials_done, session.n_trials, session.total_score)
    end.unseen = tuple(position.trial for position in session.owed)
    if session.owed or session.next_visit is not None:
        end.next_visit = _next_visit(
            session.plan.protocol, session.plan.group, session.owed, session.progress
        )
    end.visit_is_over = end.next_visit != visit
    end.resume_command = resume_command
    return end


def command_to_type(*words: str) -> str:
    """Return a command of ours that a shell takes as it stands."""
    if sys.platform != "win32":
        return shlex.join(["gazeforage", *words])
    return " ".join(
        ["gazeforage", *(word if re.fullmatch(r"[\w.-]+", word) else f'"{word}"' for word in words)]
    )


def rig_for_resume(study_folder: Path) -> Rig:
    """Return the rig as it is now, even with lengths that a new session would be refused."""
    if not (study_folder / RIG_FILE).is_file():
        raise GazeforageError(f"{study_folder} has no {RIG_FILE}. Give the study's folder.")
    return Document(study_folder / RIG_FILE).validated(Rig, RIG_VERSION, {"has_begun": True})


def place_for_resume(session: RecordedSession) -> tuple[Progress, int]:
    """Return where to go on, and in which visit. Raises if the session must not."""
    name = session.participant
    if session.faults and session.segments[-1].number < launch_numbers(session.folder)[-1]:
        raise GazeforageError(
            *session.faults, f"Which trials {name} has seen is unknown until that is put right."
        )
    log = SessionLog(session)
    progress = log.progress
    if progress.is_complete(session.block_sizes):
        raise GazeforageError(
            f"{name} has done all {progress.next_trial - 1} trials, with a total score of "
            f"{progress.total_score}.",
            in_terminal="If an EDF is missing, use `gazeforage fetch-edf`.",
        )
    if session.slot_freed:
        raise GazeforageError(f"The slot of {name} has been freed, so the session cannot go on.")
    visit = log.open_visit or _next_visit(session.protocol, session.header.levels, progress.unseen, progress)
    return progress, visit


def _next_visit(protocol: Protocol, group: Levels, owed: Sequence[Position], progress: Progress) -> int:
    """Return the visit of the first trial that is owed, or else of the first block that is not over."""
    blocks = blocks_of(protocol, group)
    number = min((each.block for each in owed), default=progress.block or 1)
    return blocks[min(number, len(blocks)) - 1].entry.visit


def study_for_resume(session: RecordedSession, study_folder: Path, rig: Rig) -> Study:
    """Return the design in a session's journal, on the present rig. Raises if degrees would change."""
    if session.rig.implausible():  # the room is the same, whether or not its figures have been corrected
        rig = rig.model_copy(
            update={"width_cm": session.rig.width_cm, "distance_cm": session.rig.distance_cm}
        )
    changes = rig_changes_since(session, rig)
    if changes:
        raise GazeforageError(
            f"{session.participant} cannot be resumed, because the display has changed since it began:",
            *as_lines(changes),
            "Put it back as it was. The first line of the journal holds every setting.",
        )
    try:
        study = replace(load_study(study_folder), rig=rig)
    except GazeforageError as error:
        changes = [fault.rstrip(".") for fault in error.args]
    else:
        changes = changes_since(session, study)
        if not changes:
            return study
    as_run = study_as_run(session, study_folder)
    logger.warning(
        "%s goes on under the protocol and stimuli in its journal, and not the study's files:\n%s",
        session.participant,
        "\n".join(as_lines(changes)),
    )
    return replace(as_run, rig=rig)
