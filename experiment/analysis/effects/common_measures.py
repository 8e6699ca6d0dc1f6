"""The measures that any task may have: staircases, first saccades, and dwell on each kind of thing."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import pandas as pd

from gazeforage.experiment.analysis.selection import TRIAL, path_fixations, with_our_names
from gazeforage.experiment.analysis.task import Measure
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.naming import THEIR_PREFIX
from gazeforage.protocols.schema.protocol import Protocol

MOST_KINDS = 6
_LATENCY = Measure("first_saccade_latency_s", "Latency of the first saccade (s)", low=0)
_WHERE_MET = "Levels at which nobody ever looked at one are left out."


def staircase_measures(protocols: Sequence[Protocol], trials: pd.DataFrame) -> dict[Measure, pd.Series]:
    """Return each staircase's last value, which is its estimate if a block holds it."""
    measures = {}
    for name, staircase in {name: each for p in protocols for name, each in p.staircases.items()}.items():
        unit = re.search(r"_(s|px|deg)$", staircase.sets)
        label = f"Final {name.replace('_', ' ')}" + (f" ({unit[1]})" if unit else "")
        note = "The staircase's value in the last trial: its estimate, where a block holds it."
        if staircase.for_each:
            note += " Staircases that are pooled are averaged."
        if name in trials:
            last = partial(_mean_of_last, staircase.for_each)
            measures[Measure(name, label, note=note, of_cell=last, only_by=staircase.for_each)] = trials[name]
    return measures


def _mean_of_last(
    for_each: Sequence[str], values: pd.Series, trials: pd.DataFrame, cells: pd.Series
) -> pd.Series:
    """Return the mean, over the interleaved staircases in each cell, of their last values."""
    tracks = [trials[THEIR_PREFIX + name if THEIR_PREFIX + name in trials else name] for name in for_each]
    return values.groupby([cells, *tracks], dropna=False).last().groupby(level=0).mean()


def gaze_measures(
    tables: Tables, trials: pd.DataFrame, designed: Iterable[str], named: Collection[str]
) -> dict[Measure, pd.Series]:
    """Return each measure with its value in these trials.

    Those of the most fixated kinds are taken; and those that are `named`, of any kind that was fixated or
    `designed`.
    """
    if _LATENCY.name not in trials:
        return {}
    latency_s = trials[_LATENCY.name]
    measures = {_LATENCY: latency_s}
    fixations = with_our_names(path_fixations(tables, trials))
    keys = pd.MultiIndex.from_frame(trials[TRIAL])
    has_gaze = keys.isin(pd.MultiIndex.from_frame(fixations[TRIAL]))
    fixated = fixations["kind"].value_counts().index
    names_a_kind = any(name.startswith(("first_saccade_to_", "dwell_")) for name in named)
    for kind in sorted({*fixated, *designed} if names_a_kind else fixated):  # a large design is slow to list
        name = re.sub(r"\W+", "_", kind).strip("_")
        is_named = f"first_saccade_to_{name}" in named or f"dwell_{name}_s" in named
        if not is_named and kind not in fixated[:MOST_KINDS]:
            continue
        note = _WHERE_MET if kind in fixated else "Nobody ever looked at one."
        first = Measure(
            f"first_saccade_to_{name}",
            f"Share of first saccades to {kind}",
            low=0,
            high=1,
            is_yes_or_no=True,
            note=note,
            only_where_met=True,
        )
        measures[first] = (
            (trials["first_saccade_to"].fillna("") == kind).astype(float).where(latency_s.notna())
        )
        dwell = Measure(f"dwell_{name}_s", f"Dwell on {kind} (s)", low=0, note=note, only_where_met=True)
        dwell_s = fixations[fixations["kind"].fillna("") == kind].groupby(TRIAL)["duration_s"].sum()
        measures[dwell] = pd.Series(dwell_s.reindex(keys, fill_value=0).to_numpy(float)).where(has_gaze)
    return measures
