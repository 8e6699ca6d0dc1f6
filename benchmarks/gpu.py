"""All that needs a GPU, in parts of under nine minutes. Run it again until it says that all are done.

    python benchmarks/gpu.py --out gpu-results

Each run goes on where the last one stopped. The results are Markdown files in the folder, beside the weights
of `vf-paper` from the published recipe. `--rehearse` does all of it at a tiny size, on a pretend GPU.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from foraging_runs import foraging_study, scores
from human_foraging import write_study
from table import Row, at_least, at_most, markdown, within

from gazeforage.agents.vf import training
from gazeforage.agents.vf.recipe import Recipe, load_recipe
from gazeforage.experiment import Study, init_study, load_study, read_tables, simulate
from gazeforage.stimuli.cores import allowed_cores
from gazeforage.stimuli.pool import builtin_pool

ROOT = Path(__file__).resolve().parents[1]
RUN_S = 480
"""Training stops after so long, and no other part begins once half of it has passed."""


class OutOfTime(Exception):
    pass


class Parts:
    """Each returns its result as Markdown."""

    def __init__(self, out: Path, *, is_rehearsal: bool) -> None:
        self.weights = out / "vf-paper.safetensors"
        self.is_rehearsal = is_rehearsal
        self.deadline_s = time.monotonic() + RUN_S

    def tests(self) -> str:
        some = ["-k", "generator"] if self.is_rehearsal else []
        command = [sys.executable, "-m", "pytest", "-q", "tests/agents/test_devices.py", *some]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=RUN_S)
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        return done.stdout.splitlines()[-1]

    def _study(self, task: str, folder: Path) -> Study:
        if not self.is_rehearsal:
            return load_study(init_study(folder, task))
        block = {"task": task, "trials": 1} | ({"condition": "UnValEqPre"} if task == "foraging" else {})
        return write_study(folder, blocks=[block], foraging={"max_clicks": 2}, search={"generated_scenes": 1})

    def agreement(self, task: str) -> str:
        """Single paths may part where two choices are nearly tied, so means are compared."""
        column, means = {"foraging": "norm_score", "search": "found"}[task], []
        with TemporaryDirectory() as folder:
            study, n = self._study(task, Path(folder, "study")), 1 if self.is_rehearsal else 16
            for device in ("cpu", "cuda"):
                pilot = simulate(study, "auto", n, device=device, out=Path(folder, device))
                means.append(read_tables(pilot).trials[column].mean())
        return markdown([Row(f"Mean `{column}` on the GPU", *means, within(0.02), 3)], "CPU")

    def speed(self, task: str) -> str:
        """With features cached, and with the start of a worker on each of up to 16 cores."""
        n, jobs = (2, 1) if self.is_rehearsal else (1000, min(16, allowed_cores()))
        with TemporaryDirectory() as folder:
            study = self._study(task, Path(folder, "study"))
            simulate(study, "auto", 1, device="cuda", out=Path(folder, "warm-up"))
            start_s = time.perf_counter()
            simulate(study, "auto", n, device="cuda", jobs=jobs)
            took_s = time.perf_counter() - start_s
        return markdown([Row(f"{n:,} participants of {task}, s", None, took_s, at_most(60), 1)])

    def _recipe(self) -> Recipe:
        recipe = load_recipe("vf-paper").model_dump()
        if self.is_rehearsal:
            recipe["network"] |= {"blocks": 1, "width": 8, "heads": 1}
            tiny = {"steps": 32, "trials": 4, "horizon": 4, "minibatch": 8, "beta": 1, "fovea_px": 256}
            recipe["stages"] = [stage | tiny for stage in recipe["stages"]]
        return Recipe.model_validate(recipe)

    def train(self) -> str:
        """What was learnt since the last checkpoint, 30 s at most, is done again by the next run."""
        marks: list[tuple[float, int]] = []

        def report(now: training.TrainingProgress) -> None:
            marks.append((time.monotonic(), now.steps))
            if time.monotonic() > self.deadline_s:
                raise OutOfTime(f"Training is at step {now.steps:,} of stage {now.stage}.")

        if not self.weights.exists():
            training.train(self._recipe(), builtin_pool(), self.weights, "cuda", report)
        seconds, steps = np.diff(np.reshape(marks, (-1, 2)), axis=0).T
        rate = np.median(steps / seconds) if len(steps) else np.nan
        return markdown(
            [Row("Training `vf-paper`, steps a second", 16, rate, at_least(2000), 0)], "Published"
        )

    def score(self) -> str:
        trials, n = (1, 1) if self.is_rehearsal else (2, 48)
        with foraging_study(trials=trials, time_limit_s=2 if self.is_rehearsal else 30) as study:
            pilot = simulate(study, "vf-paper", n, device="cuda", options={"weights": str(self.weights)})
            ours = scores(read_tables(pilot))
        return markdown(
            [Row("Norm.Score of those weights, %", (72.6, 67.1, 81.6), ours, at_least(), 1)], "Published"
        )

    def in_order(self) -> dict[str, Callable[[], str]]:
        by_task = {
            f"{part.__name__}-{task}": partial(part, task)
            for part in (self.agreement, self.speed)
            for task in ("foraging", "search")
        }
        return {"tests": self.tests, **by_task, "training": self.train, "score": self.score}


def run(out: Path, *, is_rehearsal: bool) -> str:
    """Do the parts that there is time for, and say what is left."""
    out.mkdir(parents=True, exist_ok=True)
    parts, device = Parts(out, is_rehearsal=is_rehearsal), torch.cuda.get_device_name()
    for name, part in parts.in_order().items():
        if (result := out / f"{name}.md").exists():
            if f"on {device}\n" not in result.read_text(encoding="utf-8"):
                sys.exit(f"{result} was measured on another device. Choose another --out.")
            continue
        if parts.deadline_s - time.monotonic() < RUN_S / 2:
            return f"Run this again to go on with {name}."
        try:
            result.write_text(f"### {name}, on {device}\n\n{part()}\n", encoding="utf-8")
        except OutOfTime as stop:
            return f"{stop} Run this again to go on."
        print(result.read_text(encoding="utf-8"), flush=True)
    return "All parts are done."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--rehearse", action="store_true")
    given = parser.parse_args()
    if given.rehearse:
        sys.path.append(str(ROOT / "tests" / "support"))
        from pretend_cuda import pretend_cuda
    elif not torch.cuda.is_available():
        sys.exit("Not measured: this needs a GPU. To try the script itself, add --rehearse.")
    with pretend_cuda() if given.rehearse else nullcontext():
        print(run(given.out, is_rehearsal=given.rehearse))
