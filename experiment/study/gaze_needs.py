"""Whether a study can be run with no tracker."""

from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import every_block
from gazeforage.protocols.planning.task import task_named
from gazeforage.stimuli.errors import Faults, GazeforageError

_COLUMNS_OF_GAZE = ("n_fixations", "n_saccades", "found", "saccades_to_target")


def refuse_if_gaze_is_needed(study: Study) -> None:
    first_place: dict[str, str] = {}
    for block in every_block(study.protocol):
        task = task_named(block.entry.task)
        until = block.entry.until
        for cell in block.cells:
            if use := task.use_of_gaze(cell.settings, study.catalogue):
                first_place.setdefault(use, cell.in_words)
            if until is not None and until.mean in _COLUMNS_OF_GAZE:
                first_place.setdefault(f"`until.mean: {until.mean}`", cell.in_words)
    if first_place:
        lines = [
            f"The tracker is none, but {place} needs gaze for {use}." for use, place in first_place.items()
        ]
        raise GazeforageError(*lines[: Faults.SHOWN])
