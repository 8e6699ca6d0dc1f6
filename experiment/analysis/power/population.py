"""A pilot as a population to draw cohorts from. Each cohort gets the test that `analyse` would give it."""

import math

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from gazeforage.experiment.analysis.effects.cells import CellMeans
from gazeforage.experiment.analysis.statistics import anova
from gazeforage.experiment.analysis.statistics.anova import Array
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor, Term
from gazeforage.stimuli.errors import GazeforageError

MIN_POOL = 10
REMEDY = "Choose another measure or agent, or use a larger pilot."
_NUMBERS_AT_ONCE = 10**6
_NULL_COHORTS = 20_000
_LARGEST_NULL_SIZE = 120
_STRETCH = 0.25
_KEPT = (0.04, 0.06)
"""The false alarms of a test at .05 that count as keeping its level."""
_LEAST_IF_CAUTIOUS = 0.015
"""With a handful of people, or with Greenhouse and Geisser's correction over many cells, the test itself
is cautious, whatever the measure. Its power is then still what the cohorts show."""
_A_HANDFUL = 8


def span_of(term: Term) -> float:
    """Return how far the last level lies from the first, for an effect of 1."""
    return float(np.ptp(term.slope.values)) if term.slope else 1.0


def _pattern(term: Term, factors: list[AnalysedFactor]) -> Array:
    """Return an effect of 1 over the cells of some factors: evenly from the first level to the last."""

    def over(factor: AnalysedFactor) -> Array:
        if factor == term.slope:
            return np.asarray(np.array(factor.values) - np.mean(factor.values))
        n_levels = len(factor.levels)
        return np.linspace(-0.5, 0.5, n_levels) if factor in term.factors else np.ones(n_levels)

    return anova.crossed([over(factor)[:, None] for factor in factors]).ravel()


class Population:
    """Whole participants of a pilot, whose mean effect and its spread between people can be set.

    Attributes
    ----------
    n_groups
        Those over which a cohort is dealt. The term's may be only some of them.
    effect
        The pilot's own. With over two levels, it is the evenly spaced effect that is as strong.
    spread
        The SD of that between its participants, beyond the noise of their trials. NaN if that is unknown.
    spread_adds
        Whether a given spread adds to that. Otherwise it takes its place.
    baseline
        The mean that the term's last cell would have with no effect.
    """

    no_effect = 0.0

    def __init__(self, cells: CellMeans, term: Term, n_groups: int = 1) -> None:
        _refuse_too_few(cells)
        self._cells = cells = cells.whole()
        crossing = cells.crossing
        self._contrast = between, within, model = crossing.contrast(term)
        self.size = len(cells.groups)
        self.n_groups = max(n_groups, crossing.n_groups)
        self._is_within = not any(factor.is_between for factor in term.every_factor)

        scores = cells.means @ within
        scores[np.abs(scores) < 1e-12 * np.abs(cells.means).max()] = 0
        if np.isnan(anova.f_test(scores, cells.groups, self._contrast).f):
            message = (
                f"The levels differ by exactly the same amount in everyone, so no test applies. {REMEDY}"
            )
            raise GazeforageError(message, field="measure")
        means = anova.group_means(scores, cells.groups)
        sizes = np.bincount(cells.groups)[cells.groups, None]
        self._residuals = (scores - means[cells.groups]) * np.sqrt(sizes / (sizes - 1))
        self._direction = _pattern(term, crossing.within) @ within
        self._unit = np.outer(_pattern(term, crossing.between), self._direction)

        own, unit = between @ anova.fitted_means(scores, cells.groups, model), between @ self._unit
        self.effect = float(
            own[0, 0] / unit[0, 0] if own.size == 1 else np.linalg.norm(own) / np.linalg.norm(unit)
        )
        self._variance = float(np.square(self._residuals).sum(1).mean())
        self._trial_variance = float(_noise_of_means(cells) @ np.square(within).sum(1))
        excess = np.maximum(0, self._variance - self._trial_variance)
        self.spread = math.sqrt(excess / (self._direction @ self._direction))
        self.spread_adds = not (self._is_within and self._trial_variance > 0)

        last = crossing.weighted({f.name: np.eye(len(f.levels))[:, -1:] for f in term.every_factor})
        last_mean = (last.between @ anova.group_means(cells.means, cells.groups) @ last.within).item()
        self.baseline = last_mean - self.effect * span_of(term)
        if own.size > 1:
            self.baseline = float(cells.means.mean())

    @property
    def formula(self) -> str:
        corrected = ", with Greenhouse–Geisser" if len(self._direction) > 1 else ""
        return f"ANOVA on participants' means{corrected}"

    def p_values(
        self, n: int, cohorts: int, effect: float, spread: float | None, seed: int, stream: int = 0
    ) -> Array:
        """Return the p of each cohort of `n`, or NaN where no test applies."""
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(n, stream)))
        dealt = np.arange(n) % self.n_groups
        groups = np.sort(dealt[dealt < self._cells.crossing.n_groups])
        members = [np.flatnonzero(self._cells.groups == group) for group in range(groups.max() + 1)]
        at_once = max(1, _NUMBERS_AT_ONCE // (n * len(self._direction)))
        parts = []
        for first in range(0, cohorts, at_once):
            count = min(at_once, cohorts - first)
            drawn = [
                rng.choice(own, (count, size)) for own, size in zip(members, np.bincount(groups), strict=True)
            ]
            scores = self._scores(np.hstack(drawn), groups, effect, spread, rng)
            parts.append(anova.f_test(scores, groups, self._contrast).p)
        return np.concatenate(parts)

    def _scores(
        self,
        drawn: anova.Groups,
        groups: anova.Groups,
        effect: float,
        spread: float | None,
        rng: np.random.Generator,
    ) -> Array:
        """Return cohorts × participants × degrees of freedom.

        Each participant's difference from their group is turned over at random. Otherwise the pilot's own
        effect would stay behind as skew, as it does where a ceiling holds one level, and pass for an effect.
        It is also stretched a little, with its variance kept, so that nobody is drawn twice exactly alike.
        """
        stretch = rng.lognormal(-(_STRETCH**2), _STRETCH, (*drawn.shape, 1))
        scores = self._residuals[drawn] * stretch * rng.choice([-1.0, 1.0], stretch.shape)
        if spread is not None:
            if not self.spread_adds:  # only the noise of trials stays
                scores *= math.sqrt(self._trial_variance / self._variance)
            scores += rng.normal(0, spread, (*drawn.shape, 1)) * self._direction
        return np.asarray(scores + effect * self._unit[groups])

    def false_alarms(self, n: int, spread: float | None, seed: int) -> float:
        """Return the share of other cohorts that reject at .05 with no effect."""
        n = min(n, max(_LARGEST_NULL_SIZE, 3 * self.n_groups))
        return float((self.p_values(n, _NULL_COHORTS, self.no_effect, spread, seed, stream=1) < 0.05).mean())

    def keeps_its_level(self, n: int, false_alarms: float) -> bool:
        is_cautious = n <= _A_HANDFUL or len(self._direction) > 2
        return (_LEAST_IF_CAUTIOUS if is_cautious else _KEPT[0]) <= false_alarms <= _KEPT[1]


def _noise_of_means(cells: CellMeans) -> Array:
    """Return the variance that trials give a participant's mean in each cell, or NaN if nobody has two.

    Someone with one trial there is taken to vary as the others do.
    """
    variances = pd.DataFrame(cells.variances)
    return np.asarray((variances.fillna(variances.mean()) / cells.counts).mean(), dtype=float)


def _refuse_too_few(cells: CellMeans) -> None:
    fault = cells.why_untestable()
    fewest = np.bincount(cells.groups[cells.is_whole], minlength=cells.crossing.n_groups).min()
    if fault:
        raise GazeforageError(f"The pilot cannot be tested. {fault}", field="measure")
    if fewest < MIN_POOL:
        each = " in each group" if cells.crossing.between else ""
        raise GazeforageError(
            f"Cohorts are drawn from at least {MIN_POOL} participants{each} who have every cell; found "
            f"{fewest}. Use a larger pilot, or more trials.",
            field="pilot",
        )


class OddsPopulation(Population):
    """For a measure that is 0 or 1, by factors of two levels. `effect` is an odds ratio, of the mean rates.

    To give the last cell its rate, some of its trials are turned from no to yes, or the other way.
    """

    no_effect = 1.0

    def __init__(self, cells: CellMeans, term: Term, n_groups: int = 1) -> None:
        super().__init__(cells, term, n_groups)
        rates = anova.group_means(self._cells.means, self._cells.groups)
        if not ((rates > 0) & (rates < 1)).all():
            message = f"At one level, the pilot's answer is always the same, so it has no odds. {REMEDY}"
            raise GazeforageError(message, field="odds_ratio")
        self._last_rate = rates[-1, -1]
        self.effect = math.exp((self._contrast.between @ logit(rates) @ self._contrast.within).item())

    @property
    def formula(self) -> str:
        return "t on the log odds of the mean rates, with errors from participants' own rates"

    def _scores(
        self,
        drawn: anova.Groups,
        groups: anova.Groups,
        effect: float,
        spread: float | None,
        rng: np.random.Generator,
    ) -> Array:
        counts = self._cells.counts[drawn]
        yes = np.rint(self._cells.means[drawn] * counts).astype(int)
        last = (slice(None), groups == groups.max(), -1)
        rate = self._last_rate
        wanted = expit(logit(rate) + math.log(effect / self.effect))
        if wanted > rate:
            yes[last] += rng.binomial((counts - yes)[last], (wanted - rate) / (1 - rate))
        else:
            yes[last] = rng.binomial(yes[last], wanted / rate)
        rates = yes / counts
        means = anova.group_means(rates, groups)[:, groups]
        n_trials = (anova.group_means(counts.astype(float), groups) * np.bincount(groups)[:, None])[:, groups]
        finite = (means * n_trials + 0.5) / (n_trials + 1)
        # The delta method: each participant's score is the log odds, plus their own pull on it.
        return np.asarray((logit(finite) + (rates - means) / (finite * (1 - finite))) @ self._contrast.within)
