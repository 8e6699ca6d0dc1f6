"""`vf` over the range that a protocol can express, and on coloured discs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from foraging_runs import play
from human_foraging import write_study
from table import Row, at_least, at_most, main

from gazeforage.experiment import Study, Tables

CONDITIONS = 200
PARTICIPANTS = 8
"""Each plays one trial of each condition, with pictures of its own."""
DISCS = {
    "targets": [
        {"shape": "disc", "colour": "red", "count": 16, "value": 4},
        {"shape": "disc", "colour": "lime", "count": 16, "value": 2},
    ],
    "distractors": [{"shape": "disc", "colour": colour, "count": 36} for colour in ("blue", "yellow")],
}


@contextmanager
def study_of(conditions: dict[str, Any], trials: int = 1) -> Iterator[Study]:
    blocks = [{"task": "foraging", "condition": name, "trials": trials} for name in conditions]
    foraging = {"learn": "show", "conditions": conditions}
    with TemporaryDirectory() as folder:
        yield write_study(Path(folder), block_order="fixed", blocks=blocks, foraging=foraging)


def random_condition(rng: np.random.Generator) -> dict[str, Any]:
    """1 to 8 targets worth 1 to 32 points. 8 to 40 of 60 to 120 items are targets, in any proportions."""
    n_kinds = int(rng.integers(1, 9))
    counts = 1 + rng.multinomial(rng.integers(8, 41) - n_kinds, rng.dirichlet(np.full(n_kinds, 0.7)))
    values = rng.choice([1, 2, 4, 8, 16, 32], n_kinds)
    return {"values": values.tolist(), "counts": counts.tolist(), "items": int(rng.integers(60, 121))}


def clicks_used(tables: Tables) -> "np.ndarray":
    """For each condition, the share of the clicks that there were targets for."""
    n_targets = tables.targets.groupby(["participant", "trial"])["count"].sum().rename("n_targets")
    trials = tables.trials.join(n_targets, on=["participant", "trial"])
    used = (trials["n_clicks"] / trials["n_targets"].clip(upper=20)).clip(upper=1)
    return used.groupby(trials["condition"]).mean().to_numpy(float)


def rows(data_dir: Path, n_conditions: int = CONDITIONS, **options: Any) -> Iterator[Row]:
    rng = np.random.default_rng(2026)
    leads, used = [], []
    for first in range(0, n_conditions, 25):
        conditions = {f"c{first + n}": random_condition(rng) | {"held_out": True} for n in range(25)}
        with study_of(conditions) as study:
            ours = play(study, "vf", PARTICIPANTS, **options)
            floor = play(study, "random-target", PARTICIPANTS)
        vf, random_target = (each.trials.groupby("condition")["norm_score"].mean() for each in (ours, floor))
        leads += (vf - random_target).tolist()
        used += clicks_used(ours).tolist()
    yield Row(f"Over {len(leads)} random conditions: mean lead over `random-target`", None, np.mean(leads))
    yield Row("… the smallest lead", None, min(leads), at_least(-0.05), 3)
    yield Row("… share of the clicks used: mean / least", None, (np.mean(used), min(used)), at_least(0.9))
    rare = {f"{count} rare": {"values": [2, 16], "counts": [24, count]} for count in (4, 1)}
    with study_of(rare, trials=2) as study:
        trials = play(study, "vf", PARTICIPANTS, **options).trials.groupby("condition", sort=False)
    label = "Values 2 and 16, counts 24 and 4 / 24 and 1"
    yield Row(f"{label}: clicks of 20", None, trials["n_clicks"].mean().tolist(), at_least(19), 1)
    yield Row("… Norm.Score", None, trials["norm_score"].mean().tolist(), at_least(0.85))
    with study_of({"discs": DISCS}, trials=3) as study:
        for agent, own in (("vf", options), ("vf-fitted", {})):
            outcomes = play(study, agent, PARTICIPANTS, **own).clicks["outcome"]
            blanks, wrong = (100 * (outcomes == kind).mean() for kind in ("blank", "distractor"))
            yield Row(f"`{agent}` on coloured discs: clicks on a blank, %", None, blanks, at_most(10), 1)
            yield Row("… on a distractor, %", None, wrong, None, 1)


if __name__ == "__main__":
    main(rows)
