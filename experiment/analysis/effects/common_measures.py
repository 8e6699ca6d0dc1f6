"""The measures that any task may have: staircases, first saccades, and dwell on each kind of thing."""

import re
from collections.abc import Sequence

import pandas as pd

from gazeforage.experiment.analysis.selection import TRIAL, path_fixations, with_our_names
from gazeforage.experiment.analysis.task import Measure
from gazeforage.experiment.records.tables.dataframes import Tables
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
        if name in trials:
            measures[Measure(name, label, note=note, of_cell=_last, only_by=staircase.for_each)] = trials[
                name
            ]
    return measures


def _last(values: pd.Series, trials: pd.DataFrame, cells: pd.Series) -> pd.Series:
    return values.groupby(cells).last()


def gaze_measures(tables: Tables, trials: pd.DataFrame) -> dict[Measure, pd.Series]:
    """Return each measure with its value in these trials. Of many kinds, the most fixated are taken."""
    if _LATENCY.name not in trials:
        return {}
    latency_s = trials[_LATENCY.name]
    measures = {_LATENCY: latency_s}
    fixations = with_our_names(path_fixations(tables, trials))
    keys = pd.MultiIndex.from_frame(trials[TRIAL])
    has_gaze = keys.isin(pd.MultiIndex.from_frame(fixations[TRIAL]))
    for kind in sorted(fixations["kind"].value_counts().index[:MOST_KINDS]):
        name = re.sub(r"\W+", "_", kind).strip("_")
        first = Measure(
            f"first_saccade_to_{name}",
            f"Share of first saccades to {kind}",
            low=0,
            high=1,
            is_yes_or_no=True,
            note=_WHERE_MET,
            only_where_met=True,
        )
        measures[first] = (
            (trials["first_saccade_to"].fillna("") == kind).astype(float).where(latency_s.notna())
        )
        dwell = Measure(
            f"dwell_{name}_s", f"Dwell on {kind} (s)", low=0, note=_WHERE_MET, only_where_met=True
        )
        dwell_s = fixations[fixations["kind"].fillna("") == kind].groupby(TRIAL)["duration_s"].sum()
        measures[dwell] = pd.Series(dwell_s.reindex(keys, fill_value=0).to_numpy(float)).where(has_gaze)
    return measures
