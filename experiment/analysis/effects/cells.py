"""One measure as a table of participants by cells."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.experiment.analysis.effects.choosing import Factors
from gazeforage.experiment.analysis.effects.counting import CountedTrials, LeftOut, left_out_of
from gazeforage.experiment.analysis.statistics import anova
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor, Crossing, combinations
from gazeforage.experiment.analysis.task import Measure
from gazeforage.protocols.planning.design import described
from gazeforage.protocols.planning.prose import counted as count_of
from gazeforage.stimuli.errors import some_of

FEWEST = 3
"""Participants for a test. With groups, each needs two, and there must be two more than groups."""


@dataclass(frozen=True)
class CellMeans:
    """`means`, `variances` and `counts` of trials are participants × cells. An empty cell has NaN."""

    crossing: Crossing
    participants: NDArray[np.object_]
    groups: anova.Groups
    means: anova.Array
    variances: anova.Array
    counts: NDArray[np.intp]

    @property
    def is_whole(self) -> NDArray[np.bool_]:
        """Whether each participant has every cell."""
        return np.asarray(np.isfinite(self.means).all(1))

    def whole(self) -> "CellMeans":
        kept = self.is_whole
        names = ("participants", "groups", "means", "variances", "counts")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def gaps(self) -> dict[str, str]:
        """Return, for each participant who lacks a cell, the first such in words."""
        cells = combinations(self.crossing.within)
        first = np.isfinite(self.means).argmin(1)
        lacking = ~self.is_whole
        return {
            participant: f"no trial counts at {described(cells[cell])}" if cells[cell] else "no trial counts"
            for participant, cell in zip(self.participants[lacking], first[lacking], strict=True)
        }

    def why_untestable(self) -> str:
        """Return a sentence that names an empty cell or too few people; or nothing."""
        groups, cells = combinations(self.crossing.between), combinations(self.crossing.within)
        for number, group in enumerate(groups):
            own = self.means[self.groups == number]
            if not len(own):
                return f"Nobody is in the group {described(group)}." if group else "No trial counts."
            has_any = np.isfinite(own).any(0)
            if not has_any.all():
                where = described(group | cells[int(has_any.argmin())])
                return f"The cell {where} is empty: no trial counts there." if where else "No trial counts."
        gaps = self.gaps()
        lacking = some_of([f"{participant} ({gap})" for participant, gap in gaps.items()], 3)
        if len(gaps) > len(self.participants) / 2:
            return f"{len(gaps)} of {len(self.participants)} participants have an empty cell: {lacking}."
        because = f" These have an empty cell: {lacking}." if gaps else ""
        sizes = np.bincount(self.groups[self.is_whole], minlength=len(groups))
        if len(groups) > 1 and sizes.min() < 2:
            found = count_of(int(sizes.min()), "participant")
            smallest = described(groups[int(sizes.argmin())])
            return f"The group {smallest} has {found}, and a test needs 2.{because}"
        if sizes.sum() < FEWEST:
            return f"A test needs {FEWEST} participants; found {sizes.sum()}.{because}"
        return ""

    def rows(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return each cell's `participant`, `mean` and `n`; and, row for row, its levels."""
        n_people, n_cells = self.means.shape
        ours = pd.DataFrame(
            {
                "participant": self.participants.repeat(n_cells),
                "mean": self.means.ravel(),
                "n": self.counts.ravel(),
            }
        )
        groups = pd.DataFrame(combinations(self.crossing.between)).iloc[self.groups.repeat(n_cells)]
        cells = pd.DataFrame(combinations(self.crossing.within)).iloc[np.tile(np.arange(n_cells), n_people)]
        levels = pd.concat([each.reset_index(drop=True) for each in (groups, cells)], axis="columns")
        return ours, levels[self.crossing.names]


@dataclass(frozen=True)
class Sorted:
    """A measure's `values` in the trials that count, their `cells`, and what is `left_out`."""

    values: pd.Series
    cells: CellMeans
    left_out: list[LeftOut]


def crossing_for(measure: Measure, crossing: Crossing, counted: CountedTrials, factors: Factors) -> Crossing:
    """Return the factors without those that a measure pools over, or the levels at which it cannot exist."""
    kept = []
    for factor in crossing.factors:
        unmet = _unmet_levels(measure, factor.name, counted, factors)
        factor = factor.with_only([level for level in factor.levels if level not in unmet])
        applies = factor.is_between or measure.only_by is None or factor.name in measure.only_by
        if measure.is_of_block:
            blocks = [counted.trials["participant"], counted.trials["block"]]
            applies &= not (factors.levels_of(factor.name).groupby(blocks).nunique() > 1).any()
        if len(factor.levels) > 1 and applies and factor.name not in measure.pools:
            kept.append(factor)
    return Crossing(tuple(kept))


def _unmet_levels(measure: Measure, name: str, counted: CountedTrials, factors: Factors) -> list[str]:
    """Return the levels at which a measure cannot exist. One that is 0 at all of them has none."""
    if not measure.only_where_met:
        return []
    levels = factors.levels_of(name)
    met = set(levels[counted.trials[measure.name] > 0].dropna())
    return [level for level in levels.dropna().unique() if level not in met] if met else []


def sort_into_cells(measure: Measure, crossing: Crossing, counted: CountedTrials, factors: Factors) -> Sorted:
    values, left_out = counted.values(measure)
    trials = counted.trials
    is_grouped = counted.counts.to_numpy()
    for name in factors.varied:  # pooled over or not
        for level in _unmet_levels(measure, name, counted, factors):
            is_unmet = factors.levels_of(name).isin([level]).to_numpy(bool)
            unmet = values.index[is_unmet[values.index]]
            reason = f"trials at {name} = {level}, where it never occurs"
            left_out += left_out_of(trials.loc[unmet], measure.name, "not_met", reason)
            values, is_grouped = values.drop(unmet), is_grouped & ~is_unmet
    for factor in crossing.factors:
        has_level = factors.places_in(factor) >= 0
        lacking = values.index[~has_level[values.index]]
        if len(lacking):
            left_out += left_out_of(
                trials.loc[lacking], measure.name, "no_level", f"trials with no {factor.name}"
            )
            values = values.drop(lacking)
        is_grouped = is_grouped & has_level if factor.is_between else is_grouped

    people = trials.loc[is_grouped, "participant"].drop_duplicates()
    groups = _numbered(crossing.between, factors, people.index)
    person = pd.Index(people).get_indexer(pd.Index(trials["participant"]))[values.index]
    cell = pd.Series(
        person * crossing.n_cells + _numbered(crossing.within, factors, values.index), values.index
    )

    if measure.is_of_block:  # a block's first trial stands for it
        is_a_copy = pd.DataFrame({"cell": cell, "block": trials.loc[cell.index, "block"]}).duplicated()
        values, cell = values[~is_a_copy], cell[~is_a_copy]
    if counted.is_trimmed(measure):
        of_cell = values.groupby(cell)
        limit = of_cell.transform("std") * (counted.plan.leave_out.beyond_sd or np.inf)
        is_far = (values - of_cell.transform("mean")).abs() > limit
        left_out += left_out_of(trials.loc[values.index[is_far]], measure.name, "beyond_sd", counted.trimming)
        values, cell = values[~is_far], cell[~is_far]

    def table(numbers: pd.Series) -> anova.Array:
        every = numbers.reindex(range(len(people) * crossing.n_cells))
        return every.to_numpy(float, na_value=np.nan).reshape(len(people), crossing.n_cells)

    of_cell = values.groupby(cell)
    means = table(counted.summarised(measure, values, cell))
    variances = table(of_cell.var()) if measure.of_cell is None else np.full_like(means, np.nan)
    counts = np.nan_to_num(table(of_cell.size())).astype(int)
    return Sorted(
        values, CellMeans(crossing, people.to_numpy(object), groups, means, variances, counts), left_out
    )


def _numbered(some: list[AnalysedFactor], factors: Factors, trials: pd.Index) -> NDArray[np.intp]:
    numbers = np.zeros(len(trials), dtype=int)
    for factor in some:
        numbers = numbers * len(factor.levels) + factors.places_in(factor)[trials]
    return numbers
