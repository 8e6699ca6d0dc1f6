"""Answers in search: sensitivity, speed and confidence."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy.special import ndtri

from gazeforage.experiment.analysis.selection import (
    across_participants,
    scored_trials,
    with_our_names,
)
from gazeforage.experiment.analysis.task import Rule
from gazeforage.experiment.analysis.tasks.search.finding import search_trials
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT

ANSWER_TIME_RULES = (
    Rule("errors", "errors and missed deadlines", lambda trials: ~trials["correct"]),
    Rule("late", "late answers", lambda trials: trials["late"], is_rare=True),
)


def said_present(trials: pd.DataFrame) -> pd.Series:
    """Return 1 for the answer `present`, 0 for `absent`, and NaN for any other."""
    return trials["answer"].map({PRESENT: 1.0, ABSENT: 0.0}).astype(float)


def _detection(says_present: pd.Series, is_present: pd.Series, cells: Any) -> pd.DataFrame:
    is_present, says_present = is_present.astype(bool), says_present.astype(bool)
    outcomes = {
        "n_present": is_present,
        "n_absent": ~is_present,
        "hits": says_present & is_present,
        "alarms": says_present & ~is_present,
    }
    counts = pd.DataFrame(outcomes).groupby(cells, observed=True).sum()
    n_present = counts["n_present"].where(counts["n_present"] > 0)
    n_absent = counts["n_absent"].where(counts["n_absent"] > 0)
    z_hits = ndtri((counts["hits"] + 0.5) / (n_present + 1))
    z_alarms = ndtri((counts["alarms"] + 0.5) / (n_absent + 1))
    return counts[["n_present", "n_absent"]].assign(
        hit_rate=counts["hits"] / n_present,
        false_alarm_rate=counts["alarms"] / n_absent,
        d_prime=z_hits - z_alarms,
        criterion=-(z_hits + z_alarms) / 2,
    )


def d_primes(says_present: pd.Series, trials: pd.DataFrame, cells: pd.Series) -> pd.Series:
    return _detection(says_present, trials["target_present"], cells)["d_prime"]


def criteria(says_present: pd.Series, trials: pd.DataFrame, cells: pd.Series) -> pd.Series:
    return _detection(says_present, trials["target_present"], cells)["criterion"]


def detection(tables: Tables, by: Sequence[str] = ()) -> pd.DataFrame:
    """Return each participant's `hit_rate`, `false_alarm_rate`, `d_prime` and `criterion`.

    `by` names columns of `trials`, such as factors, to split by. The counts are `n_present` and `n_absent`.
    For the last two measures, 0.5 is added to each count of answers (Hautus, 1995), so that they are finite
    for a perfect observer. They are missing for one who never met an absent, or a present, target.
    """
    as_named = scored_trials(tables, "search")
    trials = with_our_names(as_named)
    says_present = said_present(trials).dropna()
    cells = [as_named.loc[says_present.index, name] for name in ("participant", *by)]
    return _detection(says_present, trials.loc[says_present.index, "target_present"], cells).reset_index()


def times_by_set_size(tables: Tables) -> pd.DataFrame:
    """Return the mean `answer_time_s` of correct answers in time, by `target_present` and `memory_set`."""
    trials = with_our_names(scored_trials(tables, "search"))
    for rule in ANSWER_TIME_RULES:
        trials = trials[~rule.leaves_out(trials).fillna(False)]
    return across_participants(trials, ["target_present", "memory_set"], "answer_time_s")


def accuracy_by_confidence(tables: Tables) -> pd.DataFrame:
    """Return the share `correct` at each level of `confidence`, averaged over participants.

    Where no answer was asked for, a location is correct if its error is at most the target's longer side.
    """
    trials = with_our_names(search_trials(tables))
    on_target = trials["click_error_px"] <= trials[["target_width_px", "target_height_px"]].max(
        axis="columns"
    )
    by_location = on_target.astype("boolean").where(
        trials["click_error_px"].notna() & trials["answer"].isna()
    )
    return across_participants(
        trials.assign(correct=trials["correct"].fillna(by_location)), ["confidence"], "correct"
    )
