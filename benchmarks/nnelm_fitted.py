"""`nnelm-fitted` against people and scenes that its fit did not see.

Participants and scenes are each split in two. Each quarter of the data is predicted by a fit to the
opposite quarter, and the four are pooled.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from interiors import BUDGETS, found_by_budget, interiors_study
from scipy.stats import ks_2samp
from table import Row, at_least, at_most, between, main, within

from gazeforage import experiment
from gazeforage.experiment import Evaluation, Tables
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions

SIMULATED = 95
"""Participants for each quarter: five for each person."""
KEYS = ["participant", "trial"]
PREDICTORS = {
    "`nnelm-fitted`": {},
    "eye-movement terms only": {"eye_movements_only": True},
}


def only(tables: Tables, kept: pd.Series, prefix: str = "") -> Tables:
    trials = tables.trials[kept]
    parts = {"trials": trials, "fixations": tables.fixations.merge(trials[KEYS])}
    return replace(
        tables, **{k: rows.assign(participant=prefix + rows["participant"]) for k, rows in parts.items()}
    )


def samples(tables: Tables) -> dict[str, pd.Series]:
    """A search's first and last fixations are cut short by the display, so their durations are left out."""
    trials, fixations = tables.trials, tables.fixations[~tables.fixations["lingering"]]
    steps = fixations.groupby(KEYS)[["x_px", "y_px"]].diff().dropna()
    whole = fixations.duplicated(KEYS, keep="first") & fixations.duplicated(KEYS, keep="last")
    return {
        "saccade length": np.hypot(steps["x_px"], steps["y_px"]),
        "fixation duration": fixations.loc[whole, "duration_s"],
        "click error": np.hypot(*(trials[f"response_{k}_px"] - trials[f"target_{k}_px"] for k in "xy")),
        "radius": trials["radius_px"],
    }


def radius_spread(tables: Tables) -> float:
    return np.log(tables.trials["radius_px"]).groupby(tables.trials["participant"]).mean().std()


def rows(data_dir: Path) -> Iterator[Row]:
    people = read_visions(data_dir / "interiors" / "human_scanpaths_corrected")
    person_half, scene_half = (
        pd.factorize(people.trials[k], sort=True)[0] % 2 for k in ("participant", "scene")
    )
    cohorts, scores = [], {name: [] for name in PREDICTORS}
    with tempfile.TemporaryDirectory() as scratch:
        study = interiors_study(data_dir, Path(scratch))
        for fold, (person, scene) in enumerate(product((0, 1), repeat=2)):
            seen = only(people, (person_half != person) & (scene_half != scene))
            unseen = only(people, (person_half == person) & (scene_half == scene))
            options = {
                "parameters": str(
                    experiment.fit(study, Path(scratch) / f"{fold}.json", scanpaths=seen, scene_maps=False)
                )
            }
            out = Path(scratch) / f"fold-{fold}"
            experiment.simulate(study, "nnelm-fitted", SIMULATED, seed=fold, out=out, options=options)
            cohort = experiment.read_tables(out)
            cohorts.append(only(cohort, cohort.trials["scene"].isin(unseen.trials["scene"]), f"{fold}-"))
            for name, more in PREDICTORS.items():
                scores[name].append(
                    experiment.evaluate(study, "nnelm-fitted", unseen, options=options | more).scores
                )
        plain = experiment.evaluate(study, "nnelm", people).summary()
    ours = Tables(
        **{k: pd.concat([getattr(c, k) for c in cohorts], ignore_index=True) for k in ("trials", "fixations")}
    )
    theirs = samples(people)
    for (name, sample), limit in zip(samples(ours).items(), (0.08, 0.08, 0.08, 0.12), strict=True):
        distance = ks_2samp(sample.dropna(), theirs[name].dropna()).statistic
        yield Row(f"Search: KS distance to people in {name}", None, distance, at_most(limit), digits=3)
    spreads = radius_spread(people), radius_spread(ours)
    yield Row("Search: spread of participants' mean log radius", *spreads, between(0.45, 0.85))
    budgets = "/".join(map(str, BUDGETS))
    yield Row(f"Search: found at {budgets}", found_by_budget(people), found_by_budget(ours), within(0.07))
    summaries = {
        name: Evaluation(name, True, pd.concat(parts), 0).summary() for name, parts in scores.items()
    }
    for name, summary in (summaries | {"`nnelm`": plain}).items():
        criterion = at_least([0.89, 2.5]) if name == "`nnelm-fitted`" else None
        yield Row(f"Search: AUC / NSS, {name}", None, [summary["auc"], summary["nss"]], criterion, digits=3)


if __name__ == "__main__":
    main(rows)
