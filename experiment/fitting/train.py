"""Training VF and its relatives."""

import logging
import math
from pathlib import Path

from gazeforage.agents.vf import weights
from gazeforage.agents.vf.recipe import Recipe, built_in_recipes, load_recipe
from gazeforage.protocols.planning.prose import listed
from gazeforage.stimuli.errors import GazeforageError, needing_torch
from gazeforage.stimuli.items.pool import builtin_pool
from gazeforage.stimuli.progress import progress_bar

_LINES_PER_STAGE = 20
_log = logging.getLogger(__name__)


def train_vf(
    out: str | Path, *, recipe: str | Path = "vf", device: str = "auto", clone: str | Path | None = None
) -> Path:
    """Train a forager, and return the file of its weights.

    Parameters
    ----------
    out
        The file to write. It must not exist. A run that was stopped goes on from the checkpoint beside it.
    recipe
        A built-in recipe, such as `vf`, `vf-paper` or `dqn`, or a YAML file.
    device
        `auto`, `cpu` or `cuda`.
    clone
        A study or a pilot. The recipe's network then learns its participants' fixations and clicks.
        Otherwise it plays the built-in pictures, except those that are held out.

    Raises
    ------
    GazeforageError
        If the recipe is faulty, `out` exists, or training diverges.
    """
    with needing_torch("Training"):
        from gazeforage.agents.vf.learning import training
        from gazeforage.agents.vf.learning.tensor_rules import rules_it_lacks
        from gazeforage.experiment.fitting.cloning import clone_sessions

    out = Path(out)
    settings = load_recipe(recipe)
    if out.exists():
        raise GazeforageError(f"{out} exists already, and is never overwritten. Choose another --out.")
    checkpoint = training.checkpoint_of(out)
    if clone is not None:
        clone_sessions(Path(clone), settings, out, device)
    elif settings.method == "clone":
        raise GazeforageError(f"The recipe {recipe} learns from sessions. Name them with --clone RUNS.")
    elif checkpoint.exists():
        _play_and_learn(_as_begun(settings, str(recipe), checkpoint), out, device)
    elif lacking := rules_it_lacks(settings.foraging):
        raise GazeforageError(f"{recipe}: training cannot play {listed(lacking, 'or')}. Remove that.")
    else:
        _play_and_learn(settings, out, device)
    return out


def _as_begun(recipe: Recipe, name: str, checkpoint: Path) -> Recipe:
    """Return the recipe with which a checkpoint goes on."""
    _, begun = weights.read(checkpoint)
    if name in built_in_recipes() and begun.keeps_its_recipe and begun.recipe.agent == recipe.agent:
        _log.info("This run goes on with the recipe that it began with.")
        return begun.recipe
    return recipe


def _play_and_learn(recipe: Recipe, out: Path, device: str) -> None:
    from gazeforage.agents.vf.learning import training

    steps_by_stage: dict[int, int] = {}
    all_steps = sum(stage.steps for stage in recipe.stages)
    with progress_bar("Training", all_steps) as advance:

        def report(now: training.TrainingProgress) -> None:
            steps_before = steps_by_stage.get(now.stage, 0)
            steps_by_stage[now.stage] = now.steps
            advance(now.steps - steps_before)
            lines_written = steps_before * _LINES_PER_STAGE // now.total_steps
            lines_due = now.steps * _LINES_PER_STAGE // now.total_steps
            if lines_due > lines_written:
                score = "" if math.isnan(now.norm_score) else f", Norm.Score {now.norm_score:.1%}"
                _log.info("Stage %d: %d of %d steps%s", now.stage, now.steps, now.total_steps, score)

        training.train(recipe, builtin_pool(), out, device, report)
