"""A pilot as a population to draw cohorts from. Each participant is reduced to a mean for each cell."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit, stdtr

from gazeforage.stimuli.errors import GazeforageError

Array = NDArray[np.float64]
MIN_POOL = 10
REMEDY = "Choose another measure or agent, or use a larger pilot."
CELL = ["participant", "x"]
_WEIGHTS = {2: np.array([-1.0, 1.0]), 4: np.array([1.0, -1.0, -1.0, 1.0])}
_MOST_CELLS = 4
_NUMBERS_AT_ONCE = 10**6


class Group(NamedTuple):
    """The participants who meet the same `cells`. The others are participants × cells."""

    cells: list[int]
    weights: Array
    means: Array
    variances: Array
    counts: NDArray[np.intp]

    @property
    def scores(self) -> Array:
        """Each participant's own part of the contrast."""
        return self.means @ self.weights

    @property
    def trial_variance(self) -> float:
        """The variance of `scores` that the noise of trials alone would give."""
        return float((self.variances / self.counts).sum(1).mean())


def usable(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[list[int]]]:
    """Return the trials of those who have enough, and the cells of each group. Raises if too few have."""
    if trials.empty:
        raise GazeforageError("No trial of the pilot has this measure. Choose one that the design records.")
    n_cells = 4 if trials["x"].max() > 1 else 2
    counts = trials.groupby(CELL).size().unstack().reindex(columns=range(n_cells))
    is_between = [
        bit
        for bit in (1, 2)[: n_cells // 2]
        if ((trials["x"].astype(int) & bit).groupby(trials["participant"]).nunique() == 1).all()
    ]
    groups: dict[int, list[int]] = {}
    for cell in range(n_cells):
        groups.setdefault(cell & sum(is_between), []).append(cell)
    people = [counts.index[(counts[cells] >= 2).all(axis="columns")] for cells in groups.values()]
    fewest = min(map(len, people))
    if fewest < MIN_POOL:
        each = " in each group" if is_between else ""
        raise GazeforageError(
            f"Cohorts are drawn from at least {MIN_POOL} participants{each} "
            f"who have two or more trials at each level; found {fewest}. Use a larger pilot, or more trials."
        )
    trials = trials[trials["participant"].isin([who for own in people for who in own])].reset_index(drop=True)
    if never_varies(trials):
        raise GazeforageError("This measure never varies between trials. Choose another, or another agent.")
    if not np.isfinite(trials["y"]).all():
        raise GazeforageError("This measure is infinite in some trials of the pilot. Choose another.")
    return trials, list(groups.values())


def never_varies(trials: pd.DataFrame) -> bool:
    """Return whether each participant's trials at each level all give one value."""
    first, cell = cells_of(trials)
    y = trials["y"].to_numpy()
    return bool((y == y[first][cell]).all())


def cells_of(trials: pd.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number each participant's cells in turn. Return each cell's first trial, and each trial's cell.

    This is asked of every cohort, for which `groupby` is slow.
    """
    person = pd.factorize(trials["participant"].to_numpy())[0]
    keys = _MOST_CELLS * person + trials["x"].to_numpy()
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    return first, cell


def compares_kinds_of_scene(trials: pd.DataFrame) -> bool:
    """Return whether each scene belongs to one level, within participants."""
    levels = trials.groupby("scene")["x"].nunique()
    return bool(
        len(levels) and (levels == 1).all() and trials.groupby("participant")["x"].nunique().max() > 1
    )


class Population:
    """Whole participants of a pilot, whose mean effect and its spread between people can be set.

    `trials` is as `Contrast.trials` returns it. The test is a t test on participants' means, which keeps its
    level when cells differ in their variance and number of trials.
    """

    def __init__(self, trials: pd.DataFrame) -> None:
        trials, cells_of_groups = usable(trials)
        weights = _WEIGHTS[sum(map(len, cells_of_groups))]
        summary: Any = trials.groupby(CELL)["y"].agg(["mean", "var", "size"]).unstack()
        self.groups = []
        for cells in cells_of_groups:
            own = summary[summary["size"][cells].notna().all(axis="columns")]
            means, variances, counts = (own[name][cells].to_numpy(float) for name in ("mean", "var", "size"))
            self.groups.append(Group(cells, weights[cells], means, variances, counts.astype(int)))
        if all(np.ptp(group.scores) <= 1e-9 * abs(group.means).max() for group in self.groups):
            raise GazeforageError(
                f"The levels differ by exactly the same amount in everyone, so no test applies. {REMEDY}"
            )
        self.n_groups = len(self.groups)
        self.size = sum(len(group.means) for group in self.groups)
        by_cell = {c: mean for g in self.groups for c, mean in zip(g.cells, g.means.mean(0), strict=True)}
        self.cell_means = np.array([by_cell[cell] for cell in sorted(by_cell)])
        self.effect = float(self.cell_means @ weights)
        """The pilot's own."""
        excess = np.mean([group.scores.var() - group.trial_variance for group in self.groups])
        self.spread = math.sqrt(max(0.0, excess))
        """SD of participants' parts of the contrast, beyond the noise of their trials."""

    @property
    def formula(self) -> str:
        return "paired t on participants' means" if self.n_groups == 1 else "Welch's t on participants' means"

    def p_values(self, n: int, cohorts: int, effect: float, spread: float | None, seed: int) -> Array:
        """Return the two-sided p of each cohort of `n`, or NaN where no test applies."""
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(n,)))
        at_once = max(1, _NUMBERS_AT_ONCE // n)
        sizes = [len(range(first, n, self.n_groups)) for first in range(self.n_groups)]
        parts = []
        for first in range(0, cohorts, at_once):
            count = min(at_once, cohorts - first)
            drawn = [
                self._draw(g, (count, size), effect, spread, rng)
                for g, size in zip(self.groups, sizes, strict=True)
            ]
            parts.append(_welch(drawn))
        return np.concatenate(parts)

    def _draw(
        self,
        group: Group,
        shape: tuple[int, int],
        effect: float,
        spread: float | None,
        rng: np.random.Generator,
    ) -> Array:
        """Return cohorts × participants of scores. A `spread` replaces the pilot's own."""
        own = group.scores - group.scores.mean()
        if spread is not None or not self.spread:
            own = own * math.sqrt(group.trial_variance / (own.var() or math.inf))
        return np.asarray(rng.choice(own, shape) + rng.normal(effect / self.n_groups, spread or 0, shape))


class OddsPopulation(Population):
    """For a measure that is 0 or 1. `effect` is an odds ratio, of the cells' mean rates.

    To give the last cell its rate, some of its trials are turned from no to yes, or the other way.
    """

    def __init__(self, trials: pd.DataFrame) -> None:
        super().__init__(trials)
        if not ((self.cell_means > 0) & (self.cell_means < 1)).all():
            raise GazeforageError(
                f"At one level, the pilot's answer is always the same, so it has no odds. {REMEDY}"
            )
        self.effect = math.exp(logit(self.cell_means) @ _WEIGHTS[len(self.cell_means)])

    @property
    def formula(self) -> str:
        return "t on the log odds of the mean rates, with errors from participants' own rates"

    def _draw(
        self,
        group: Group,
        shape: tuple[int, int],
        effect: float,
        spread: float | None,
        rng: np.random.Generator,
    ) -> Array:
        drawn = rng.integers(len(group.means), size=shape)
        counts = group.counts[drawn]
        yes = np.rint(group.means[drawn] * counts).astype(int)
        if group.cells[-1] == len(self.cell_means) - 1:
            rate = self.cell_means[-1]
            wanted = expit(logit(rate) + math.log(effect / self.effect))
            if wanted > rate:
                yes[..., -1] += rng.binomial((counts - yes)[..., -1], (wanted - rate) / (1 - rate))
            else:
                yes[..., -1] = rng.binomial(yes[..., -1], wanted / rate)
        rates = yes / counts
        n_trials = counts.sum(1, keepdims=True)
        means = rates.mean(1, keepdims=True)
        finite = (means * n_trials + 0.5) / (n_trials + 1)
        # The delta method: each participant's score is the log odds, plus their own pull on it.
        return np.asarray((logit(finite) + (rates - means) / (finite * (1 - finite))) @ group.weights)


def _welch(groups: list[Array]) -> Array:
    """Test whether the groups' mean scores sum to 0. With one group, that is the paired t test."""
    estimate = sum(scores.mean(1) for scores in groups)
    variances = [scores.var(1, ddof=1) / scores.shape[1] for scores in groups]
    variance = np.sum(variances, 0)
    variance[variance <= 1e-18 * np.square(estimate)] = np.nan
    df = variance**2 / sum(
        each**2 / (scores.shape[1] - 1) for each, scores in zip(variances, groups, strict=True)
    )
    return np.asarray(2 * stdtr(df, -abs(estimate) / np.sqrt(variance)))
