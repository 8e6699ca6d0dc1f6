"""Getting back the pictures that a recorded session showed."""

from pathlib import Path

from gazeforage.experiment.records.sessions import RecordedSession
from gazeforage.experiment.study.loading import Study, assemble_study
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.errors import GazeforageError


def study_as_run(session: RecordedSession, folder: str | Path | None = None) -> Study:
    """Return a session's own protocol and rig, with its stimuli. Raises if those are gone or have changed.

    `folder` is the study folder, if the session has been moved away from it.
    """
    folder = session.study_folder if folder is None else Path(folder)
    try:
        study = assemble_study(folder, session.protocol, session.rig)
    except GazeforageError as error:
        raise GazeforageError(
            f"The stimuli of {session.folder.name} cannot be read.", *error.args[:3]
        ) from None
    if changed := sorted(_digests(session.header.catalogue) - _digests(study.catalogue)):
        raise GazeforageError(
            f"{len(changed)} of the stimuli of {session.folder.name} have changed or gone since it ran, "
            f"such as {changed[0][0]}. Restore them in {folder}."
        )
    return study


def _digests(catalogue: Catalogue) -> set[tuple[str, str]]:
    return {(i.name, i.digest) for i in catalogue.items} | {(s.name, s.digest) for s in catalogue.scenes}
