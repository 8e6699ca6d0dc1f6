"""Finding and reporting the target in interrupted search."""

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.selection import (
    TRIAL,
    across_participants,
    path_fixations,
    scored_trials,
    with_our_names,
)
from gazeforage.experiment.records.tables.dataframes import Tables

CLASSES = ("TFO & TFR", "TFO & ~TFR", "~TFO & TFR", "~TFO & ~TFR")
"""TFO: gaze found the target during the search. TFR: the reported location was on it."""
SLIP = CLASSES[1]
DISTANCES = ("click_error_px", "click_to_gaze_px")


def search_trials(tables: Tables) -> pd.DataFrame:
    """Return the scored search trials with what the analyses need.

    The new columns are `click_error_px` (from the click to the target's centre), `click_to_gaze_px` (to the
    last fixation), `path_length` (fixations) and `trial_class`. A click has found the target if its error is
    at most the box's longer side, which is the published 72 px. A click off the scene has no class, nor has
    a trial with no click, no target or no tracker.
    """
    trials = scored_trials(tables, "search")
    ends = (
        path_fixations(tables, trials)
        .groupby(TRIAL)
        .agg(x=("x_px", "last"), y=("y_px", "last"), length=("fixation", "size"))
        .reindex(pd.MultiIndex.from_frame(trials[TRIAL]))
        .reset_index(drop=True)
    )
    x_px, y_px = trials["response_x_px"], trials["response_y_px"]
    error_px = np.hypot(x_px - trials["target_x_px"], y_px - trials["target_y_px"])
    missed = error_px > trials[["target_width_px", "target_height_px"]].max(axis="columns")
    on_scene = (x_px >= 0) & (x_px <= trials["width_px"]) & (y_px >= 0) & (y_px <= trials["height_px"])
    code = (2 * (~trials["found"]).astype("Int64") + missed.astype("Int64")).where(
        on_scene.fillna(False) & trials["target_x_px"].notna()
    )
    return trials.assign(
        click_error_px=error_px,
        click_to_gaze_px=np.hypot(x_px - ends["x"], y_px - ends["y"]),
        path_length=ends["length"].fillna(0).astype(int),
        trial_class=pd.Categorical.from_codes(code.fillna(-1).to_numpy(dtype=int), pd.Index(CLASSES)),
    )


def without_slips(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the `search_trials` that the paper analyses: not those seen and then misreported."""
    return trials[trials["trial_class"].notna() & (trials["trial_class"] != SLIP)]


def _with_a_target_to_find(tables: Tables) -> pd.DataFrame:
    trials = with_our_names(scored_trials(tables, "search"))
    return trials[trials["target_present"].fillna(True) & trials["found"].notna()]


def found_in_budget(trials: pd.DataFrame) -> pd.Series:
    """Return whether a target that was there was found. In published data, a path may overrun its budget."""
    has_overrun = (trials["n_saccades"] > trials["max_saccades"]).fillna(False)
    return (trials["found"] & ~has_overrun).where(
        trials["target_present"].fillna(True) & trials["found"].notna()
    )


def found_by_budget(tables: Tables) -> pd.DataFrame:
    """Return the share of trials `found` within each budget `max_saccades`, averaged over participants."""
    trials = _with_a_target_to_find(tables)
    return across_participants(trials.assign(found=found_in_budget(trials)), ["max_saccades"], "found")


def found_curve(tables: Tables) -> pd.DataFrame:
    """Return the share `found` within each `n_saccades`, among the `n` trials that allowed so many.

    A trial with no budget allowed any number.
    """
    trials = _with_a_target_to_find(tables)
    budgets = trials["max_saccades"].fillna(trials["n_saccades"].max()).to_numpy(dtype=int)
    to_target = trials["saccades_to_target"].fillna(trials["n_saccades"])  # other data sets lack the first
    needed = to_target.where(trials["found"]).to_numpy(dtype=float, na_value=np.inf)
    points = [
        (count, np.mean(needed[budgets >= count] <= count), np.sum(budgets >= count))
        for count in range(budgets.max(initial=-1) + 1)
    ]
    return pd.DataFrame(points, columns=["n_saccades", "found", "n"])


def trial_classes(tables: Tables) -> pd.DataFrame:
    """Return the count `n`, the `share` and the `median_radius_px` of each `trial_class`."""
    classes = search_trials(tables).groupby("trial_class", observed=False)
    counts = classes.agg(n=("trial", "size"), median_radius_px=("radius_px", "median"))
    return counts.assign(share=counts["n"] / counts["n"].sum()).reset_index()


def radius_correlations(tables: Tables) -> pd.DataFrame:
    """Return Spearman's rho of the radius with `click_error_px` and with `click_to_gaze_px`.

    There is a row for each `trial_class` and one for `all` of them. Slips (TFO & ~TFR) are left out.
    """
    trials = without_slips(search_trials(tables))
    groups = {"all": trials} | {
        name: trials[trials["trial_class"] == name] for name in CLASSES if name != SLIP
    }
    return pd.DataFrame(
        {
            "trial_class": name,
            **group[["radius_px", *DISTANCES]].corr("spearman")["radius_px"].drop("radius_px"),
            "n": len(group),
        }
        for name, group in groups.items()
    )
