"""Whether a session can be taken up again, where, and under which design."""

import logging
from dataclasses import replace
from pathlib import Path

from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.changes import as_lines, changes_since, rig_changes_since
from gazeforage.experiment.records.sessions.folders import RecordedSession, launch_numbers
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.documents import Document
from gazeforage.experiment.study.loading import RIG_FILE, Study, load_study
from gazeforage.experiment.study.rig import RIG_VERSION, Rig
from gazeforage.protocols.planning.design import blocks_of
from gazeforage.protocols.session.progress import Progress
from gazeforage.stimuli.errors import GazeforageError

logger = logging.getLogger(__name__)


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
            f"{progress.total_score}. If an EDF is missing, use `gazeforage fetch-edf`."
        )
    if session.slot_freed:
        raise GazeforageError(f"The slot of {name} has been freed, so the session cannot go on.")
    first_block = min((each.block for each in progress.unseen), default=progress.block or 1)
    blocks = blocks_of(session.protocol, session.header.levels)
    return progress, log.open_visit or blocks[min(first_block, len(blocks)) - 1].entry.visit


def study_for_resume(session: RecordedSession, study_folder: Path, rig: Rig) -> Study:
    """Return the design in a session's journal, on the present rig. Raises if degrees would change."""
    if session.rig.implausible():  # the room is the same, whether or not its figures have been corrected
        rig = rig.model_copy(
            update={"width_cm": session.rig.width_cm, "distance_cm": session.rig.distance_cm}
        )
    if changes := rig_changes_since(session, rig):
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
        if not (changes := changes_since(session, study)):
            return study
    as_run = study_as_run(session, study_folder)
    logger.warning(
        "%s goes on under the protocol and stimuli in its journal, and not the study's files:\n%s",
        session.participant,
        "\n".join(as_lines(changes)),
    )
    return replace(as_run, rig=rig)
