"""Whether a session can be taken up again, where, and under which design."""

import logging
from dataclasses import replace

from gazeforage.experiment.records.changes import as_lines, changes_since, rig_changes_since
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.rows import SessionLog
from gazeforage.experiment.records.sessions import RecordedSession, launch_numbers
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.progress import Progress
from gazeforage.stimuli.errors import GazeforageError

logger = logging.getLogger(__name__)


def has_trials_left(session: RecordedSession, progress: Progress) -> bool:
    return not progress.is_at_end(session.block_sizes) or bool(progress.unseen)


def progress_for_resume(session: RecordedSession) -> Progress:
    """Return where to go on. Raises if the session must not."""
    name = session.participant
    if session.faults and session.segments[-1].number < launch_numbers(session.folder)[-1]:
        raise GazeforageError(
            *session.faults, f"Which trials {name} has seen is unknown until that is put right."
        )
    progress = SessionLog(session).progress
    if not has_trials_left(session, progress):
        raise GazeforageError(
            f"{name} has done all {progress.next_trial - 1} trials, with a total score of "
            f"{progress.total_score}. If an EDF is missing, use `gazeforage fetch-edf`."
        )
    if session.slot_freed:
        raise GazeforageError(f"The slot of {name} has been freed, so the session cannot go on.")
    return progress


def study_for_resume(session: RecordedSession, study: Study) -> Study:
    """Return the design with which a session goes on. Raises if the study has changed.

    Release 0.1.0 read some files differently, so a session that it began goes on under its own journal.
    """
    changes = changes_since(session, study)
    if not changes:
        return study
    if session.header.version > 1 or rig_changes_since(session, study):
        raise GazeforageError(
            f"{session.participant} cannot be resumed, because the study has changed since it began:",
            *as_lines(changes),
            "Put it back as it was. The first line of the journal holds every setting.",
        )
    as_run = study_as_run(session, study.folder, paths_from=study.protocol)
    logger.warning(
        "%s began with gazeforage 0.1.0, and goes on under the protocol and stimuli in its journal. "
        "The study's files now read differently:\n%s",
        session.participant,
        "\n".join(as_lines(changes)),
    )
    return replace(as_run, rig=study.rig)
