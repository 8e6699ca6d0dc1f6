"""What is found about one measure: its effects and slopes."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gazeforage.experiment.analysis.effects.cells import CellMeans
from gazeforage.experiment.analysis.effects.counting import LeftOut
from gazeforage.experiment.analysis.statistics import anova
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor, Crossing, Term, combinations
from gazeforage.experiment.analysis.statistics.wording import (
    ALPHA,
    Estimate,
    Quantity,
    cell_in_words,
    effect_sentence,
    statistic,
)

_NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan)


class Effect(NamedTuple):
    """The test of one term. `estimate` is what `difference` says, and NaN with over two levels."""

    term: str
    f: float
    df1: float
    df2: float
    p: float
    eta_p2: float
    estimate: float
    ci_low: float
    ci_high: float
    difference: str
    epsilon: float
    is_of_slopes: bool
    planned: bool
    sentence: str


class Slope(NamedTuple):
    """The mean of participants' lines over a numeric `factor`, at some `levels` of the other factors."""

    factor: str
    levels: dict[str, str]
    slope: float
    intercept: float
    ci_low: float
    ci_high: float
    sentence: str


@dataclass(frozen=True)
class Finding:
    """One measure by one set of factors.

    Attributes
    ----------
    task, measure, label
        Whose measure it is, its name, and its title.
    by
        If the measure is analysed by several sets of factors, this one's in words.
    counts
        A sentence on which trials count.
    is_main
        Whether the plan names it; or, if it names none, whether it is one of the task's first.
    planned
        Whether the frozen plan gives these very tests.
    values, is_a_mean
        Each trial's that counts, by participant and trial; and whether a cell has their mean.
    left_out
        The trials that count for other measures or sets of factors, and not here.
    cells
        Each participant's mean in each cell.
    effects, slopes
        Empty if there is a `fault`.
    fault
        Why nothing was tested.
    notes
        Who is left out of the tests, and which term has none.
    out_of_range
        For an agent: why this is a rehearsal, and no prediction.
    """

    task: str
    measure: str
    label: str
    by: str
    counts: str
    is_main: bool
    is_in_report: bool
    planned: bool
    values: pd.Series
    is_a_mean: bool
    left_out: tuple[LeftOut, ...]
    cells: CellMeans
    effects: tuple[Effect, ...]
    slopes: tuple[Slope, ...]
    fault: str
    notes: tuple[str, ...]
    out_of_range: str

    @property
    def heading(self) -> str:
        return f"{self.label} by {self.by}" if self.by else self.label

    @property
    def crossing(self) -> Crossing:
        return self.cells.crossing

    @property
    def n(self) -> int:
        """Participants with every cell."""
        return int(self.cells.is_whole.sum())

    @property
    def slope_sentences(self) -> list[str]:
        """Over two levels, a slope only repeats the difference, unless it is one for each item."""
        told = [factor.name for factor in self.crossing.factors if len(factor.levels) > 2 or factor.unit]
        return [slope.sentence for slope in self.slopes if slope.factor in told]

    @property
    def sentences(self) -> list[str]:
        """Its effects; or its mean, if no factor varies."""
        if self.fault or self.crossing.factors:
            return [effect.sentence for effect in self.effects]
        quantity = Quantity.labelled(self.label)
        mean = _estimate(self.cells.whole(), self.crossing.weighted({}))
        return [f"Across participants, {quantity.noun} averaged {quantity.with_interval(mean)}."]


def _estimate(cells: CellMeans, contrast: anova.Contrast) -> Estimate:
    value, half = anova.interval(cells.means, cells.groups, contrast)
    return Estimate(value, value - half, value + half)


def effect_of(term: Term, cells: CellMeans, quantity: Quantity, *, planned: bool) -> Effect | None:
    """Return None if the term is the same in everyone, so that there is nothing to test it against."""
    contrast = cells.crossing.contrast(term)
    scores = cells.means @ contrast.within
    scores[np.abs(scores) < 1e-12 * np.abs(cells.means).max()] = 0  # what is left of equal means is rounding
    f, df1, df2, p, eta_p2, epsilon = map(float, anova.f_test(scores, cells.groups, contrast))
    if math.isnan(f):
        return None
    estimate = _estimate(cells, contrast) if contrast.df == 1 else None
    means, uncertainty = [], 0.0
    if len(term.factors) == 1:
        (factor,) = term.factors
        picks = np.eye(len(factor.levels))
        means = [_estimate(cells, cells.crossing.weighted({factor.name: x[:, None]})).value for x in picks]
        first = _estimate(cells, contrast)
        uncertainty = first.high - first.value
    sentence = effect_sentence(
        quantity, term, statistic(f, df1, df2, p, eta_p2), p, estimate, means, uncertainty
    )
    if p < ALPHA and not term.slope and len(term.factors) == 1:
        sentence += _pairs(term.factors[0], cells, quantity)
    return Effect(
        term.name,
        *(f, df1, df2, p, eta_p2),
        *(estimate or _NO_ESTIMATE),
        difference=term.difference,
        epsilon=epsilon,
        is_of_slopes=term.slope is not None,
        planned=planned,
        sentence=sentence,
    )


def _pairs(factor: AnalysedFactor, cells: CellMeans, quantity: Quantity) -> str:
    """Return a sentence on where an effect of three named levels lies."""
    if len(factor.levels) != 3 or factor.values:
        return ""
    picks, names = np.eye(3), factor.spoken_levels
    pairs = []
    for first, second in itertools.combinations(range(3), 2):
        contrast = cells.crossing.weighted({factor.name: picks[:, [second]] - picks[:, [first]]})
        pairs.append(
            f"{names[second]} minus {names[first]}, {quantity.with_interval(_estimate(cells, contrast))}"
        )
    return f" The differences, uncorrected, were: {'; '.join(pairs)}."


def slopes_of(cells: CellMeans, quantity: Quantity) -> Iterator[Slope]:
    for numeric in cells.crossing.factors:
        if not numeric.values:
            continue
        others = [factor for factor in cells.crossing.factors if factor != numeric]
        for levels in combinations(others):
            slope, intercept = _line(cells, numeric, others, levels)
            where = f"For {cell_in_words(others, levels)}, the" if others else "The"
            sentence = f"{where} slope over {numeric.spoken} was {quantity.slope(slope, numeric)}."
            yield Slope(numeric.name, levels, slope.value, intercept, slope.low, slope.high, sentence)


def _line(
    cells: CellMeans, numeric: AnalysedFactor, others: list[AnalysedFactor], levels: dict[str, str]
) -> tuple[Estimate, float]:
    """Within people, it is the mean of their own lines. Between them, it is one line through their means."""
    picks = {f.name: np.eye(len(f.levels))[:, [f.levels.index(levels[f.name])]] for f in others}
    pooled = cells.crossing.weighted(picks)
    is_own = pooled.between[0][cells.groups] > 0
    y = cells.means[is_own] @ pooled.within[:, 0]
    if numeric.is_between:
        of_groups = [
            numeric.levels.index(each[numeric.name]) for each in combinations(cells.crossing.between)
        ]
        x = np.array(numeric.values)[of_groups][cells.groups[is_own]]
        slope = float(y @ anova.slope_over(x.tolist())[:, 0])
        df = len(y) - 2
        residuals = y - y.mean() - slope * (x - x.mean())
        error = math.sqrt(residuals @ residuals / df / np.square(x - x.mean()).sum())
    else:
        x = np.array(numeric.values)
        weights = cells.crossing.weighted(picks | {numeric.name: anova.slope_over(numeric.values)})
        own = cells.means[is_own] @ weights.within[:, 0]
        slope, df, error = float(own.mean()), len(own) - 1, own.std(ddof=1) / math.sqrt(len(own))
    half = float(stdtrit(df, 0.975) * error)
    return Estimate(slope, slope - half, slope + half), float(y.mean() - slope * x.mean())
