"""The measures that a sample size can be planned for: one number for each trial."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.measures.patterns import selection_patterns, target_clicks
from gazeforage.experiment.analysis.measures.search import search_trials
from gazeforage.experiment.analysis.measures.selection import TRIAL, with_our_names
from gazeforage.experiment.records.tables.frames import Tables


class Measure(NamedTuple):
    task: str
    low: float = 0.0
    high: float = math.inf
    is_yes_or_no: bool = False


MEASURES = {
    "norm_score": Measure("foraging", -math.inf, 1),
    "score": Measure("foraging", -math.inf),
    "duration_s": Measure("foraging"),
    "n_fixations": Measure("foraging"),
    "n_clicks": Measure("foraging"),
    "last_click_s": Measure("foraging"),
    "time_per_click_s": Measure("foraging"),
    "switch_rate": Measure("foraging", 0, 1),
    "switch_cost_s": Measure("foraging", -math.inf),
    "top_share": Measure("foraging", 0, 1),
    "found": Measure("search", 0, 1, is_yes_or_no=True),
    "correct": Measure("search", 0, 1, is_yes_or_no=True),
    "n_saccades": Measure("search"),
    "answer_time_s": Measure("search"),
    "confidence": Measure("search", 1),
    "click_error_px": Measure("search"),
    "log_radius": Measure("search"),
}


def measured_trials(tables: Tables, task: str) -> pd.DataFrame:
    """Return a task's scored trials, in order, with a column for each of its measures."""
    if task == "search":
        trials = with_our_names(search_trials(tables))
        found = trials["found"].where(trials["target_present"].fillna(True))
        return trials.assign(found=found, log_radius=np.log(trials["radius_px"]))
    trials = selection_patterns(tables)
    clicks = target_clicks(tables, trials)
    top_values = tables.targets.groupby(TRIAL)["value"].max().rename("top")
    is_top = clicks["points"] == clicks.join(top_values, on=TRIAL)["top"]
    of_clicks = pd.DataFrame(
        {
            "last_click_s": tables.clicks.groupby(TRIAL)["time_s"].max(),
            "top_share": is_top.astype(float).groupby([clicks[name] for name in TRIAL]).mean(),
        }
    )
    trials = trials.drop(columns=of_clicks.columns, errors="ignore").join(of_clicks, on=TRIAL)
    return trials.assign(time_per_click_s=trials["last_click_s"] / trials["n_clicks"])
