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

from gazeforage.agents.vf.learning import training
from gazeforage.agents.vf.recipe import Recipe, load_recipe
from gazeforage.experiment import Study, init_study, load_study, read_tables, simulate
from gazeforage.stimuli.cores import allowed_cores
from gazeforage.stimuli.items.pool import builtin_pool

ROOT = Path(__file__).resolve().parents[1]
RUN_S = 480
"""Training stops after so long, and no other part begins once half of it has passed."""
_ITERATIONS_A_LINE = 100


class OutOfTime(Exception):
    pass


def _pilot_s(study: Study, agent: str, n: int, device: str, jobs: int, **options: str) -> float:
    """Time a pilot, after one participant has warmed the caches."""
    with TemporaryDirectory() as folder:
        simulate(study, agent, 1, device=device, options=options, out=Path(folder, "warm-up"))
        start_s = time.perf_counter()
        simulate(study, agent, n, device=device, options=options, out=Path(folder, "timed"), jobs=jobs)
        return time.perf_counter() - start_s


class Parts:
    """Each returns its result as Markdown."""

    def __init__(self, out: Path, *, is_rehearsal: bool) -> None:
        self.weights = out / "vf-paper.safetensors"
        self.is_rehearsal = is_rehearsal
        self.deadline_s = time.monotonic() + RUN_S

    def tests(self) -> str:
        some = ["-k", "generator"] if self.is_rehearsal else ["-n", "4"]
        command = [sys.executable, "-m", "pytest", "-q", "tests/agents/test_devices.py", *some]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=RUN_S)
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        return done.stdout.splitlines()[-1]

    def _study(self, task: str, folder: Path) -> Study:
        if task == "arrays":
            kinds = {"target": {"shape": "T"}, "other": {"shape": "L", "rotation": {"any_of": [0, 90, 180]}}}
            array = {
                "size": 12,
                "rows": 5,
                "columns": 5,
                "area_px": [800, 800],
                "item_px": 64,
                "kinds": kinds,
            }
            block = {"task": "search", "trials": 1 if self.is_rehearsal else 100}
            return write_study(folder, blocks=[block], search={"array": array})
        if not self.is_rehearsal:
            return load_study(init_study(folder, task))
        block = {"task": task, "trials": 1} | ({"condition": "UnValEqPre"} if task == "foraging" else {})
        return write_study(folder, blocks=[block], foraging={"max_clicks": 2}, search={"generated_scenes": 1})

    def agreement(self, task: str) -> str:
        """Single paths may part where two choices are nearly tied, so means are compared."""
        column, means = "norm_score" if task == "foraging" else "found", []
        with TemporaryDirectory() as folder:
            study, n = self._study(task, Path(folder, "study")), 1 if self.is_rehearsal else 16
            for device in ("cpu", "cuda"):
                pilot = simulate(study, "auto", n, device=device, out=Path(folder, device), jobs=0)
                means.append(read_tables(pilot).trials[column].mean())
        return markdown([Row(f"Mean `{column}` on the GPU", *means, within(0.02), 3)], "CPU")

    def speed(self, agent: str, device: str) -> str:
        """With features cached, and with the start of a worker on each of up to 16 cores."""
        n, jobs = (2, 1) if self.is_rehearsal else (1000, min(16, allowed_cores()))
        with TemporaryDirectory() as folder:
            study = self._study("search" if agent == "nnelm" else "foraging", Path(folder, "study"))
            took_s = _pilot_s(study, agent, n, device, jobs)
        measure = f"{n:,} participants of `{agent}` on `{device}`, with {jobs} jobs, s"
        return markdown([Row(measure, None, took_s, at_most(60), 1)])

    def one_participant(self) -> str:
        """What `--device auto` rests on. The start of torch and of CUDA is not counted."""
        with foraging_study(["UnValEqPre"], trials=1, time_limit_s=1 if self.is_rehearsal else 6) as study:
            rows = [
                Row(
                    f"One short trial of {what}: `cpu` / `cuda`, ms",
                    None,
                    [1e3 * _pilot_s(study, agent, 1, device, 1, vision=vision) for device in ("cpu", "cuda")],
                    None,
                    0,
                )
                for what, agent, vision in (
                    ("`vf`", "vf", "table"),
                    ("`vf-paper`", "vf-paper", "table"),
                    ("`vf` with `vision=image`", "vf", "image"),
                )[: 1 if self.is_rehearsal else None]
            ]
        return markdown(rows)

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
            if len(marks) % _ITERATIONS_A_LINE == 0:
                print(f"Stage {now.stage}, step {now.steps:,}: Norm.Score {now.norm_score:.1%}", flush=True)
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
        return {
            "tests": self.tests,
            **{
                f"agreement-{task}": partial(self.agreement, task)
                for task in ("foraging", "search", "arrays")
            },
            **{
                f"speed-{device}-{agent}": partial(self.speed, agent, device)
                for device in ("cuda", "cpu")
                for agent in ("vf", "nnelm")
            },
            "one-participant": self.one_participant,
            "training": self.train,
            "score": self.score,
        }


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
