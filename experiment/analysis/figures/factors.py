"""A task's main measures, drawn by the study's own factors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.figures import charts
from gazeforage.experiment.analysis.figures.cohorts import Cohort, factor_column
from gazeforage.experiment.analysis.figures.parts import Chart, Table, number
from gazeforage.experiment.analysis.selection import across_participants

_MOST_LEVELS = 24
_MOST_CELLS = 120


class DrawnFactor(NamedTuple):
    """`column` holds its levels in `trials`."""

    name: str
    column: str
    levels: list[str]


def factors_of(cohorts: Sequence[Cohort], trials: pd.DataFrame) -> list[DrawnFactor]:
    """Return what varies among some trials: the study's factors, and then the condition and the visit.

    One that only repeats an earlier one, as a condition that a factor sets does, is left out.
    """
    protocols = [setup.session.protocol for cohort in cohorts for setup in cohort.setups]
    candidates = {
        name: DrawnFactor(name, factor_column(name), list(factor.levels))
        for protocol in reversed(protocols)
        for name, factor in protocol.factors.items()
    }
    conditions = [entry.condition for protocol in protocols for entry in protocol.blocks if entry.condition]
    others = [DrawnFactor("condition", "condition", conditions), DrawnFactor("visit", "visit", [])]
    factors: list[DrawnFactor] = []
    for factor in [*candidates.values(), *others]:
        met = trials[factor.column].dropna().astype(str).unique().tolist() if factor.column in trials else []
        is_repeat = any(_tells_nothing_new(trials, factor.column, each.column) for each in factors if met)
        if 1 < len(met) <= _MOST_LEVELS and not (is_repeat and factor in others):
            in_order = dict.fromkeys([*factor.levels, *sorted(met)])
            factors.append(factor._replace(levels=[level for level in in_order if level in met]))
    return factors


def _tells_nothing_new(trials: pd.DataFrame, column: str, other: str) -> bool:
    return bool((trials.groupby(other, dropna=False)[column].nunique() <= 1).all())


class ByFactors:
    """`tables` has each cohort's scored trials, and `labels` names the columns to draw."""

    def __init__(
        self, cohorts: Sequence[Cohort], tables: Sequence[pd.DataFrame], labels: Mapping[str, str]
    ) -> None:
        self._cohorts = cohorts
        self.factors = factors_of(cohorts, tables[0])
        columns = [factor.column for factor in self.factors]
        self._labels = {
            name: label
            for name, label in labels.items()
            if name in tables[0] and tables[0][name].notna().any()
        }
        self._trials = [
            table.reindex(columns=["participant", *columns, *self._labels]).astype(
                dict.fromkeys(columns, "string")
            )
            for table in tables
        ]

    def parts(self) -> Iterator[Chart | Table]:
        if self._labels:
            yield from map(self._chart, self.factors)
            yield self._table()

    def _chart(self, factor: DrawnFactor) -> Chart:
        across = max(1, min(4, 16 // max(4, len(factor.levels))))
        axes = charts.panels(len(self._labels), across=across, wide=len(self._labels) > 1, share_y=False)
        for ax, (measure, label) in zip(axes, self._labels.items(), strict=True):
            for cohort, trials in zip(self._cohorts, self._trials, strict=True):
                summary = across_participants(trials, [factor.column], measure).set_index(factor.column)
                places = np.arange(len(factor.levels)) + charts.among(cohort, self._cohorts)
                charts.means(ax, cohort, places, summary.reindex(factor.levels), measure)
            charts.categories(ax, factor.levels)
            ax.set_title(label)
        pooled = ", over all else that varies" if len(self.factors) > 1 else ""
        caption = f"Means of participants' means{pooled}."
        return charts.finish(axes, f"By {factor.name}", caption)

    def _table(self) -> Table:
        rows = []
        for cohort, trials in zip(self._cohorts, self._trials, strict=True):
            rows += [[cohort.label, *row] for row in self._rows(trials)[:_MOST_CELLS]]
        header = ["Who", *(factor.name for factor in self.factors), "Participants", *self._labels.values()]
        caption = f"Means of participants' means, ± half a 95 % interval, for up to {_MOST_CELLS} cells."
        return Table("Each cell" if self.factors else "All trials", caption, header, rows)

    def _rows(self, trials: pd.DataFrame) -> list[list[str]]:
        in_order = {
            each.column: pd.Categorical(
                trials[each.column].fillna("–"),
                list(dict.fromkeys([*each.levels, *trials[each.column].dropna(), "–"])),
            )
            for each in self.factors
        }
        cells = trials.assign(_all="", **in_order).groupby(["_all", *in_order], observed=True)
        numbered = trials.assign(_cell=cells.ngroup())
        means = [_with_intervals(numbered, name) for name in self._labels]
        return [
            [*map(str, levels), number(own.nunique()), *(each.get(cell, number(None)) for each in means)]
            for cell, ((_, *levels), own) in enumerate(cells["participant"])
        ]


def _with_intervals(trials: pd.DataFrame, measure: str) -> dict[int, str]:
    """Return the mean in words, for each `_cell` that has the measure."""
    summary = across_participants(trials, ["_cell"], measure)[["_cell", measure, "ci95", "n_participants"]]
    words = {}
    for cell, mean, half_width, count in summary.itertuples(index=False):
        digits = 2 if abs(mean) < 100 else 0
        words[cell] = number(mean, digits) + (f" ± {number(half_width, digits)}" if count > 2 else "")
    return words
