"""Sparing a pilot for `power` what its contrast does not read."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from gazeforage.experiment.analysis.power.contrasts import Contrast
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.search.drawing import SearchTrial


def blocks_for(compared: Contrast, study: Study) -> Study:
    """Return the study without the blocks that the contrast does not read, unless it is about their order."""
    levels_of = dict(compared.factors)
    if levels_of.keys() & {"block", "trial", "visit"}:
        return study
    blocks = [block for block in study.protocol.blocks if block.task == compared.task]
    stand_alone = all(block.condition and not (block.cross or block.set) for block in blocks)
    if compared.task == "foraging" and "condition" in levels_of and stand_alone:
        blocks = [block for block in blocks if block.condition in levels_of["condition"]]
    return replace(study, protocol=study.protocol.model_copy(update={"blocks": tuple(blocks)}))


def trials_to_skip(compared: Contrast, study: Study) -> Callable[[TrialSpec], bool] | None:
    """Return a test for the searches that are not compared, unless they may decide when a block ends."""
    budgets = dict(compared.factors).get("max_saccades")
    if budgets is None or any(block.until for block in study.protocol.blocks):
        return None
    return partial(_is_not_compared, budgets)


def _is_not_compared(budgets: Collection[str], trial: TrialSpec) -> bool:
    if not isinstance(trial, SearchTrial):
        return False
    return trial.record.practice or str(trial.record.max_saccades) not in budgets
