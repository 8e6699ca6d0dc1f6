"""Every baseline and ablation of Wang et al. (2025), and whether the paper's ordering holds.

Each is compared with several training runs of `vf-small`, from which an ablation differs in one setting. Runs
differ far more than participants do, so a run is the unit of every test. `--weights DIR` keeps each run,
which takes about two minutes, and each model's scores. Delete its CSV files to score the models again.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from foraging_runs import FIRST_THREE, foraging_study, play, scores
from human_foraging import write_study
from scipy import stats
from table import Row, at_least, markdown

from gazeforage.experiment import simulate, train_vf

N = 24
SLOW_N = 8
"""Participants of `vf-paper`, whose steps are slow."""
SEEDS = 3
VF = (72.6, 67.1, 81.6)
UNKNOWN = float("nan")
BASELINES = {
    "feat-only": (67.4, 58.9, 67.0),
    "max-val": (60.2, 27.6, 67.3),
    "avg-val": (62.6, 36.2, 47.5),
    "chance": (6.7, 5.1, 2.3),
    "ivsn": (UNKNOWN, UNKNOWN, 76.0),
    "ivsn-nn": (UNKNOWN, UNKNOWN, 72.7),
    "dqn": (UNKNOWN,) * 3,
    "random-target": (UNKNOWN,) * 3,
}
ABLATIONS = {
    "cloning": (61.7, 48.5, 60.1),
    "cnn": (75.3, 63.7, 70.0),
    "raw-values": (69.2, 56.7, 61.8),
    "no-augmentation": (51.3, 52.0, 52.2),
    "no-foveation": (UNKNOWN,) * 3,
    "blank-0": (79.9, UNKNOWN, UNKNOWN),
    "blank-1": (75.5, UNKNOWN, UNKNOWN),
    "blank-2": (76.5, UNKNOWN, UNKNOWN),
}
_SHIPPED_RUNS = ("ivsn-nn", "dqn")
"""The baselines that were trained."""


def kept_scores(
    path: Path, agent: str, n: int = N, timing: str | None = None, **options: Any
) -> pd.DataFrame:
    """Return one row: the mean in each condition, in %. It is played only if `path` does not hold it."""
    if not path.exists():
        with foraging_study(trials=1, timing=timing) if timing else foraging_study() as study:
            means = scores(play(study, agent, n, **options))
        pd.DataFrame([means], columns=FIRST_THREE).to_csv(path, index=False)
    return pd.read_csv(path)


def training_runs(recipe: str, n_seeds: int, folder: Path) -> pd.DataFrame:
    """Return seeds × conditions. Every run plays the same arrays."""
    runs = []
    for seed in range(n_seeds):
        weights = folder / f"{recipe}-{seed}.safetensors"
        if not weights.exists():
            _train(recipe, seed, weights)
        runs.append(kept_scores(weights.with_suffix(".csv"), "vf-paper", weights=str(weights)))
    return pd.concat(runs)


def _train(recipe: str, seed: int, out: Path) -> None:
    with TemporaryDirectory() as scratch:
        seeded = Path(scratch, "recipe.yaml")
        seeded.write_text(f"based_on: {recipe}\nseed: {seed}\n", encoding="utf-8")
        pilot = None
        if recipe == "ablation-cloning":
            blocks = [{"task": "foraging", "condition": name, "trials": 10} for name in FIRST_THREE]
            study = write_study(Path(scratch, "study"), blocks=blocks, foraging={"learn": "show"})
            pilot = simulate(study, "guided", 40)
        train_vf(out, recipe=seeded, device="cpu", clone=pilot)


def ordering(runs: pd.Series, full: pd.Series, *, is_trained: bool, should_be_lower: bool) -> str:
    """Judge a model's runs against those of the full model, by a t test at 5 %.

    A model that was trained once is taken to vary between runs as the full one does.
    """
    if is_trained:
        test = stats.ttest_ind(runs, full, equal_var=len(runs) == 1)
    else:
        test = stats.ttest_1samp(full, runs.item())
    if not test.pvalue < 0.05:
        return "undecided"
    return "holds" if (runs.mean() < full.mean()) == should_be_lower else "**reversed**"


def _line(
    name: str, published: Sequence[float], runs: pd.DataFrame, full: pd.DataFrame | None, *, is_trained: bool
) -> str:
    theirs, ours, verdicts = [], [], []
    for condition, score, of_vf in zip(FIRST_THREE, published, VF, strict=True):
        each = runs[condition]
        theirs.append("–" if np.isnan(score) else f"{score:.1f}")
        ours.append(f"{each.mean():.1f} ± {each.std():.1f}" if len(each) > 1 else f"{each.item():.1f}")
        if full is None or np.isnan(score):
            verdicts.append("–")
        else:
            verdicts.append(
                ordering(each, full[condition], is_trained=is_trained, should_be_lower=score < of_vf)
            )
    n_runs = str(len(runs)) if is_trained else "–"
    return f"| `{name}` | {n_runs} | {' / '.join(theirs)} | {' / '.join(ours)} | {' / '.join(verdicts)} |"


def tables(folder: Path, repeated: Sequence[str]) -> Iterator[str]:
    folder.mkdir(parents=True, exist_ok=True)
    yield "| Model | Runs | Published | Ours | The paper's ordering |\n| --- | --- | --- | --- | --- |"
    small = training_runs("vf-small", SEEDS, folder)
    yield _line("vf-small", VF, small, None, is_trained=True)
    for name, published in ABLATIONS.items():
        runs = training_runs(f"ablation-{name}", SEEDS if name in repeated else 1, folder)
        yield _line(f"ablation-{name}", published, runs, small, is_trained=True)
    for name, published in BASELINES.items():
        ours = kept_scores(folder / f"{name}.csv", name)
        yield _line(name, published, ours, small, is_trained=name in _SHIPPED_RUNS)

    paper = kept_scores(folder / "vf-paper.csv", "vf-paper", SLOW_N)
    timed = kept_scores(folder / "vf-paper-as-published.csv", "vf-paper", SLOW_N, "as-published")
    rows = [
        Row("`vf-paper` with people's timing, %", VF, paper.to_numpy(), at_least(), 1),
        Row("… with the published timing, %", VF, timed.to_numpy(), None, 1),
    ]
    yield "\n" + markdown(rows, "Published")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, required=True, metavar="DIR", help="where to keep them")
    parser.add_argument(
        "--repeat",
        nargs="*",
        choices=ABLATIONS,
        default=["cnn"],
        help=f"the ablations to train {SEEDS} times, and not once (default: cnn)",
    )
    arguments = parser.parse_args()
    for line in tables(arguments.weights, arguments.repeat):
        print(line, flush=True)
