"""Training VF on the built-in pictures."""

from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from gazeforage.agents.vf import training
from gazeforage.agents.vf.recipe import load_recipe
from gazeforage.stimuli.gallery import Gallery, key_of
from gazeforage.stimuli.pool import builtin_pool

_LINES_PER_STAGE = 20


def train_vf(out: str | Path, *, recipe: str | Path = "vf", device: str = "auto") -> Path:
    """Train a Visual Forager by PPO, and return the file of its weights.

    `recipe` is `vf`, `vf-paper`, `vf-fitted` or a YAML file. Held-out pictures are never shown. A run that
    was stopped goes on from its checkpoint when it is called again with the same arguments.
    """
    settings, pool = load_recipe(recipe), builtin_pool()
    keys = [key_of("item", item.name) for item in pool.items if not item.held_out]
    console, printed = Console(stderr=True), set()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Preparing vision", total=None)

        def report(now: training.TrainingProgress) -> None:
            bar.update(task, description=f"Stage {now.stage}", completed=now.steps, total=now.total_steps)
            if (line := (now.stage, now.steps * _LINES_PER_STAGE // now.total_steps)) not in printed:
                printed.add(line)
                score = f", Norm.Score {now.norm_score:.1%}".replace(", Norm.Score nan%", "")
                console.print(f"Stage {now.stage}: {now.steps} of {now.total_steps} steps{score}")

        training.train(settings, Gallery(pool.sources), keys, Path(out), device, report)
    return Path(out)
