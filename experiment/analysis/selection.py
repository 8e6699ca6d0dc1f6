"""Which rows a measure counts, and how participants are averaged."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.naming import OUR_PREFIX, THEIR_PREFIX

TRIAL = ["participant", "trial"]
_T = TypeVar("_T")


def scored_trials(tables: Tables, task: str | None = None) -> pd.DataFrame:
    """Return the complete trials that were not practice. Flagged trials stay in."""
    trials = tables.trials
    scored = (trials["status"] == "complete") & ~trials["practice"].fillna(False)
    if task is not None:
        scored &= trials["task"] == task
    return trials[scored.fillna(False)].reset_index(drop=True)


def complete_trials(tables: Tables, task: str) -> Tables:
    """Return the tables of one task's `scored_trials`."""
    trials = scored_trials(tables, task)
    return replace(
        tables,
        trials=trials,
        fixations=rows_of(tables.fixations, trials),
        clicks=rows_of(tables.clicks, trials),
        targets=rows_of(tables.targets, trials),
        layouts=rows_of(tables.layouts, trials),
    )


def with_our_names(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table in which a column of ours that gave way to one of the study's has its own name back."""
    ours = {name: name.removeprefix(OUR_PREFIX) for name in table.columns if name.startswith(OUR_PREFIX)}
    return table.rename(columns=ours | {name: THEIR_PREFIX + name for name in ours.values()})


def rows_of(table: pd.DataFrame, trials: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Return the rows of a table that belong to these trials, with some of the trials' columns."""
    return table.merge(trials[[*TRIAL, *columns]], on=TRIAL)


def path_fixations(tables: Tables, trials: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Return these trials' fixations in order, without those made after a search was decided."""
    fixations = rows_of(tables.fixations, trials, *columns)
    return fixations[~fixations["lingering"].fillna(False)].reset_index(drop=True)


def across_participants(rows: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """Return the mean of participants' means, with their SD and the half-width of a 95 % interval."""
    known = rows[[*by, "participant", value]].dropna(subset=value).astype({value: float})
    of_each = known.groupby([*by, "participant"], observed=True)[value]
    means = of_each.mean().groupby(list(by), observed=True)
    summary = pd.DataFrame(
        {
            value: means.mean(),
            "sd": means.std(),
            "n_participants": means.size(),
            "n": of_each.size().groupby(list(by), observed=True).sum(),
        }
    )
    count = summary["n_participants"].to_numpy()
    return summary.assign(ci95=stdtrit(count - 1, 0.975) * summary["sd"] / np.sqrt(count)).reset_index()


def pairs_of(ours: Sequence[_T], theirs: Sequence[_T] | None) -> Iterator[tuple[_T, _T]]:
    """Return each pair within `ours`, or each with one from either side."""
    return itertools.combinations(ours, 2) if theirs is None else itertools.product(ours, theirs)
