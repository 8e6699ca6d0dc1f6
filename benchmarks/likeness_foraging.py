"""`guided` beside people, under the real rules, and the sample sizes that `power` asks for with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from effect_rows import effect_rows
from foraging_effects import NOT_FITTED, foraging_effects, placed_trials
from human_foraging import (
    EQUAL,
    EVEN,
    UNEVEN,
    hughes_people,
    hughes_study,
    wang_looks_s,
    wang_people,
    wang_study,
    write_study,
)
from scipy import stats
from table import Row, above, at_least, between, within

from gazeforage import experiment
from gazeforage.experiment import Study, Tables, measures

COHORT = 100
SIZES = sorted({round(5 * 1.07**step) for step in range(62)})


def played(study: Study | Path, n: int) -> Tables:
    return experiment.read_tables(experiment.simulate(study, "guided", n))


def hybrid_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    people, study = wang_people(data_dir), wang_study(scratch / "wang")
    agents = played(study, COHORT)
    theirs = foraging_effects(people)
    evidence = {name: "predicted" if name.endswith(NOT_FITTED) else "fitted" for name in theirs}
    yield from effect_rows(theirs, foraging_effects(agents), evidence, least_inside=20)
    on_targets = agents.fixations[agents.fixations["kind"] == "target"]
    look_s = wang_looks_s(data_dir).to_numpy().mean()
    yield Row(
        "A fixation on a target, s (fitted)",
        look_s,
        on_targets["duration_s"].mean(),
        within(round(look_s / 4, 3)),
        3,
    )
    yield Row("Fixations in a trial (predicted)", (47, 67), agents.trials["n_fixations"].mean(), None, 0)
    scores = (measures.norm_scores(each).set_index("condition")["norm_score"] for each in (people, agents))
    yield Row(
        "Norm.Score: even / uneven / equal, % (fitted)",
        *(100 * s[[EVEN, UNEVEN, EQUAL]] for s in scores),
        within(4),
        1,
    )
    for measure in ("norm_score", "last_click_s"):
        means = placed_trials(people).pivot_table(measure, "participant", "condition").astype(float)
        effects = (means[UNEVEN] - means[EVEN]).to_numpy()
        asked = {
            "effect": effects.mean(),
            "sizes": SIZES,
            "cohorts": 2000,
            "pilot": study.folder / "pilots" / "guided",
        }
        table = experiment.power(study, measure, (EVEN, UNEVEN), **asked).table
        ours, needed = table.loc[table["power"] >= 0.8, "participants"].min(), _resampled_size(effects)
        yield Row(
            f"People needed for `{measure}`, even against uneven (its spread is fitted)",
            needed,
            ours,
            between(needed / 2, 2 * needed),
            0,
        )


def _resampled_size(effects: np.ndarray) -> int:
    rng = np.random.default_rng(0)
    return next(
        n for n in SIZES if (stats.ttest_1samp(rng.choice(effects, (n, 4000)), 0).pvalue < 0.05).mean() >= 0.8
    )


def _by_condition(tables: Tables) -> pd.DataFrame:
    patterns = measures.selection_patterns(tables)
    patterns = patterns.assign(two_runs=(patterns["n_runs"] == 2).where(patterns["n_runs"].notna()))
    columns = ["switch_rate", "switch_cost_s", "gap_s", "two_runs", "nearest_rate"]
    own = patterns[columns].astype(float).groupby([patterns["condition"], patterns["participant"]]).mean()
    return own.groupby("condition").mean().loc[["feature", "conjunction"]]


def conjunction_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    theirs, ours = map(
        _by_condition, (hughes_people(data_dir), played(hughes_study(scratch / "hughes"), COHORT))
    )
    yield Row(
        "Switch rate, feature / conjunction (fitted)",
        theirs["switch_rate"],
        ours["switch_rate"],
        within(0.08),
    )
    for condition, tolerance in (("feature", 0.08), ("conjunction", 0.2)):
        costs = (each.loc[condition, "switch_cost_s"] for each in (theirs, ours))
        yield Row(f"Switch cost, {condition}, s (fitted)", *costs, within(tolerance))
    yield Row("Time between targets, s (fitted)", theirs["gap_s"], ours["gap_s"])
    yield Row("Trials with just two runs (fitted)", theirs["two_runs"], ours["two_runs"], at_least((0, 0.4)))
    yield Row("Moves to the nearest target (predicted)", theirs["nearest_rate"], ours["nearest_rate"])


def _seconds_a_click(scratch: Path, conditions: dict[str, Any]) -> list[float]:
    blocks = [{"task": "foraging", "condition": name, "trials": 3} for name in conditions]
    foraging = {"conditions": conditions, "learn": "show", "shuffle_period_s": None}
    patterns = measures.selection_patterns(played(write_study(scratch, blocks=blocks, foraging=foraging), 30))
    return patterns.groupby("condition")["gap_s"].mean()[list(conditions)].tolist()


def load_rows(data_dir: Path, scratch: Path) -> Iterator[Row]:
    memory = {f"k{k}": {"values": [4] * k, "counts": [32 // k] * k} for k in (1, 2, 4, 8, 16)}
    clutter = {f"d{n}": {"values": [4] * 4, "counts": [8] * 4, "items": 32 + n} for n in (8, 168)}
    for label, conditions in (
        ("with 1 / 2 / 4 / 8 / 16 targets", memory),
        ("among 8 / 168 distractors", clutter),
    ):
        seconds = _seconds_a_click(scratch / next(iter(conditions)), conditions)
        yield Row(f"Seconds a click {label} (predicted)", None, seconds)
        yield Row("… the smallest rise", None, np.diff(seconds).min(), above(0))
    visits = measures.patch_visits(
        played(experiment.init_study(scratch / "patches", design="moving-patches"), 20)
    )
    stays = visits.groupby(["travel", "participant"])["patch_time_s"].mean().groupby("travel").mean()
    yield Row(
        "`moving-patches`: seconds in a patch with 2 / 10 s of travel (the rule is fitted)",
        None,
        stays[["near", "far"]],
        None,
        1,
    )
    yield Row("… the difference", None, stays["far"] - stays["near"], above(0), 1)
