"""The order in which a forager takes targets: runs, switches and nearness."""

from dataclasses import replace

import pandas as pd

from gazeforage.experiment.analysis.selection import TRIAL, rows_of, scored_trials, with_our_names
from gazeforage.experiment.records.tables.dataframes import Tables


def target_clicks(tables: Tables, trials: pd.DataFrame) -> pd.DataFrame:
    """Return these trials' clicks on targets, each with the time `gap_s` since the one before."""
    clicks = rows_of(tables.clicks[tables.clicks["outcome"] == "target"], trials).sort_values(
        [*TRIAL, "click"]
    )
    return clicks.assign(gap_s=clicks.groupby(TRIAL)["time_s"].diff())


def selection_patterns(tables: Tables) -> pd.DataFrame:
    """Return the scored foraging trials, each with the measures of its selections of targets.

    - `n_runs`: stretches of one kind of target.
    - `switch_rate`: the share of selections after the first that change kind.
    - `gap_s`: the mean time from one selection to the next.
    - `switch_cost_s`: that time when the kind changes, less that when it does not.
    - `nearest_rate`: the share of selections that go to the nearest target left, of any kind.

    Clicks on anything else are passed over. An attempt that a distractor ended has none of the measures.
    """
    trials = scored_trials(tables, "foraging")
    whole = trials[trials["end_reason"].fillna("") != "distractor"]
    return with_patterns(replace(tables, clicks=rows_of(tables.clicks, whole)), trials)


def with_patterns(tables: Tables, trials: pd.DataFrame) -> pd.DataFrame:
    """Return some trials with the columns of `selection_patterns`, however they ended."""
    clicks = target_clicks(tables, trials)
    switches = (clicks.groupby(TRIAL)["target"].diff() != 0).astype(float)  # missing for the first
    steps = clicks[TRIAL].assign(
        switches=switches,
        gap_s=clicks["gap_s"],
        switch_s=clicks["gap_s"].where(switches == 1),
        repeat_s=clicks["gap_s"].where(switches == 0),
        nearest=clicks["nearest_target"].astype(float),
    )
    of_trial = steps.groupby(TRIAL)
    means = of_trial.mean()
    patterns = pd.DataFrame(
        {
            "n_runs": of_trial["switches"].sum() + 1,
            "switch_rate": means["switches"],
            "gap_s": means["gap_s"],
            "switch_cost_s": means["switch_s"] - means["repeat_s"],
            "nearest_rate": means["nearest"],
        }
    )
    return with_our_names(trials).merge(
        patterns.reset_index(), "left", TRIAL, suffixes=("_of_the_study", None)
    )
