"""Large cohorts and the training of `vf-paper`, in wall time. The limits are for an H100 with 16 cores."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from table import Row, at_least, at_most, main

from gazeforage.agents.vf import training
from gazeforage.agents.vf.recipe import load_recipe
from gazeforage.experiment import init_study, simulate
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.pool import builtin_pool


def cohort_s(task: str, device: str, n: int) -> float:
    """Time the published design on every core, with the start of the workers and with features cached."""
    with TemporaryDirectory() as folder:
        study = init_study(Path(folder, task), task)
        simulate(study, "auto", 1, device=device, out=Path(folder, "warm-up"))
        start_s = time.perf_counter()
        simulate(study, "auto", n, device=device, jobs=0)
        return time.perf_counter() - start_s


def training_steps_hz(device: str, iterations: int) -> float:
    """Time the first stage, which makes five updates in an iteration, from the end of its first iteration."""
    recipe, gallery = load_recipe("vf-paper"), Gallery(builtin_pool().sources)
    stage = recipe.stages[0]
    steps = stage.trials * stage.horizon
    short = recipe.model_copy(
        update={"stages": (stage.model_copy(update={"steps": steps * (iterations + 1)}),)}
    )
    ends_s: list[float] = []
    with TemporaryDirectory() as folder:
        out = Path(folder, "weights")
        training.train(
            short, gallery, gallery.keys("item"), out, device, lambda _: ends_s.append(time.perf_counter())
        )
    return steps * iterations / (ends_s[-1] - ends_s[0])


def rows(data_dir: Path) -> Iterator[Row]:
    for task in ("foraging", "search"):
        yield Row(f"1,000 participants of {task}, s", None, cohort_s(task, "cuda", 1000), at_most(60), 1)
    yield Row("Training `vf-paper`, steps a second", 16, training_steps_hz("cuda", 50), at_least(2000), 0)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("Not measured: this benchmark needs a GPU.")
    print(torch.cuda.get_device_name(), end="\n\n")
    main(rows)
