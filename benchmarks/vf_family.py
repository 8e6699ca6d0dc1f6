"""Every baseline and ablation of Wang et al. (2025), and whether the paper's ordering holds.

A baseline is compared with `vf-paper`, and an ablation with `vf-small`, from which it differs in one setting.
Both are trained here if `--weights DIR` does not hold them yet, which takes about two minutes each.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from foraging_runs import FIRST_THREE, foraging_study, play
from human_foraging import write_study
from scipy import stats
from table import Row, at_least, markdown

from gazeforage.experiment import Study, simulate, train_vf

N = 24
SLOW_N = 8
"""Participants of `vf-paper`, whose steps are slow."""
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


def scores(study: Study, agent: str, n: int, **options: Any) -> pd.DataFrame:
    """Return participants × conditions, in %."""
    trials = play(study, agent, n, **options).trials
    table = 100 * trials.pivot_table("norm_score", "participant", "condition").astype(float)
    return table[[name for name in FIRST_THREE if name in table]]


def _shown(values: Any) -> str:
    return " / ".join("–" if np.isnan(value) else f"{value:.1f}" for value in values)


def _line(name: str, published: tuple[float, ...], ours: pd.DataFrame, full: pd.DataFrame | None) -> str:
    """A difference counts if a t-test on participants finds it, at 5 %."""
    verdicts = []
    for condition, theirs, of_vf in zip(FIRST_THREE, published, VF, strict=True):
        if full is None or np.isnan(theirs):
            verdicts.append("–")
        elif not stats.ttest_ind(ours[condition], full[condition], equal_var=False).pvalue < 0.05:
            verdicts.append("no difference")
        else:
            is_lower = ours[condition].mean() < full[condition].mean()
            verdicts.append("holds" if is_lower == (theirs < of_vf) else "**reversed**")
    return f"| `{name}` | {_shown(published)} | {_shown(ours.mean())} | {' / '.join(verdicts)} |"


def _trained(recipe: str, folder: Path) -> str:
    out = folder / f"{recipe}.safetensors"
    if not out.exists():
        with TemporaryDirectory() as scratch:
            pilot = None
            if recipe == "ablation-cloning":
                blocks = [{"task": "foraging", "condition": name, "trials": 10} for name in FIRST_THREE]
                study = write_study(Path(scratch, "study"), blocks=blocks, foraging={"learn": "show"})
                pilot = simulate(study, "guided", 40)
            train_vf(out, recipe=recipe, clone=pilot)
    return str(out)


def family(study: Study, paper: pd.DataFrame, folder: Path) -> Iterator[str]:
    yield "| Model | Published | Ours | The paper's ordering |\n| --- | --- | --- | --- |"
    yield _line("vf-paper", VF, paper, None)
    for name, published in BASELINES.items():
        yield _line(name, published, scores(study, name, N), paper)
    small = scores(study, "vf-paper", N, weights=_trained("vf-small", folder))
    yield _line("vf-small", VF, small, None)
    for name, published in ABLATIONS.items():
        ours = scores(study, "vf-paper", N, weights=_trained(f"ablation-{name}", folder))
        yield _line(f"ablation-{name}", published, ours, small)


def further_rows(paper: pd.DataFrame) -> Iterator[Row]:
    yield Row("`vf-paper` with people's timing, %", VF, paper.mean(), at_least(), 1)
    with foraging_study(trials=1, timing="as-published") as study:
        yield Row("… with the published timing, %", VF, scores(study, "vf-paper", SLOW_N).mean(), None, 1)
    with foraging_study(FIRST_THREE[:1]) as study:
        for agent, n in (("vf", N), ("vf-paper", SLOW_N)):
            by_beta = [scores(study, agent, n, beta=beta).mean().item() for beta in (1, 2, 4)]
            yield Row(f"`{agent}` in UnValEqPre at β = 1 / 2 / 4, %", (72.6, 6.4, 2.95), by_beta, None, 1)


def tables(folder: Path) -> Iterator[str]:
    with foraging_study() as study:
        paper = scores(study, "vf-paper", SLOW_N)
        yield from family(study, paper, folder)
    yield "\n" + markdown(further_rows(paper), "Published")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, required=True, metavar="DIR", help="where to keep them")
    for line in tables(parser.parse_args().weights):
        print(line, flush=True)
