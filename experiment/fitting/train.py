"""Training VF and its relatives."""

import logging
from pathlib import Path

from gazeforage.agents.vf import training, weights
from gazeforage.agents.vf.recipe import Recipe, built_in_recipes, load_recipe
from gazeforage.agents.vf.tensor_rules import rules_it_lacks
from gazeforage.experiment.fitting.cloning import clone_sessions
from gazeforage.protocols.planning.prose import listed
from gazeforage.stimuli.errors import GazeforageError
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
    out, settings = Path(out), load_recipe(recipe)
    if out.exists():
        raise GazeforageError(f"{out} exists already, and is never overwritten. Choose another --out.")
    if clone is not None:
        clone_sessions(Path(clone), settings, out, device)
    elif settings.method == "clone":
        raise GazeforageError(f"The recipe {recipe} learns from sessions. Name them with --clone RUNS.")
    else:
        lacking = rules_it_lacks(settings.foraging)
        if lacking and not training.checkpoint_of(out).exists():  # a run that has begun goes on
            raise GazeforageError(f"{recipe}: training cannot play {listed(lacking, 'or')}. Remove that.")
        _play_and_learn(_as_begun(settings, str(recipe), out), out, device)
    return out


def _as_begun(recipe: Recipe, name: str, out: Path) -> Recipe:
    """A built-in recipe may have changed since an earlier release wrote the checkpoint, which has its own."""
    if name in built_in_recipes() and training.checkpoint_of(out).exists():
        begun = weights.read(training.checkpoint_of(out))[1]
        if begun.version < weights.FORMAT_VERSION and begun.recipe.agent == recipe.agent:
            _log.info("An earlier release began this run, so it goes on with the recipe of that release.")
            return begun.recipe
    return recipe


def _play_and_learn(recipe: Recipe, out: Path, device: str) -> None:
    steps_by_stage: dict[int, int] = {}
    with progress_bar("Training", sum(stage.steps for stage in recipe.stages)) as advance:

        def report(now: training.TrainingProgress) -> None:
            before = steps_by_stage.get(now.stage, 0)
            steps_by_stage[now.stage] = now.steps
            advance(now.steps - before)
            if len({steps * _LINES_PER_STAGE // now.total_steps for steps in (before, now.steps)}) > 1:
                score = f", Norm.Score {now.norm_score:.1%}".replace(", Norm.Score nan%", "")
                _log.info("Stage %d: %d of %d steps%s", now.stage, now.steps, now.total_steps, score)

        training.train(recipe, builtin_pool(), out, device, report)
