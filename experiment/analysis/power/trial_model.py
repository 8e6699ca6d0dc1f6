"""A pilot whose cohorts are tested by a mixed model of their trials."""

import math
from typing import Any

import mixedlm
import numpy as np
import pandas as pd
from mixedlm.inference.ddf import satterthwaite_df
from mixedlm.models.checks import ModelCheckError
from numpy.typing import NDArray
from scipy import stats

from gazeforage.experiment.analysis.power.population import MIN_POOL, REMEDY
from gazeforage.experiment.analysis.statistics.anova import Array
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

CELL = ["participant", "x"]
_NO_FIT = (ValueError, RuntimeError, ModelCheckError, np.linalg.LinAlgError)
_CONTROL = mixedlm.LmerControl(check_conv=False, check_singular=False, check_nlev_gtreq_5="ignore")


class TrialPopulation:
    """As `Population`, for two levels that every participant meets.

    `trials` has `participant`, `scene`, the level `x`, which is 0 or 1, and the measure `y`.
    """

    n_groups = 1

    def __init__(self, trials: pd.DataFrame) -> None:
        counts = trials.groupby(CELL).size().unstack().reindex(columns=range(2))
        people = counts.index[(counts >= 2).all(axis="columns")]
        if len(people) < MIN_POOL:
            raise GazeforageError(
                f"A model of trials needs at least {MIN_POOL} participants who have two or more trials at "
                f"each level; found {len(people)}. Use a larger pilot, or more trials."
            )
        trials = trials[trials["participant"].isin(people)].reset_index(drop=True)
        if never_varies(trials):
            raise GazeforageError(f"This measure never varies between trials. {REMEDY}")
        if _all_differ_alike(trials):
            raise GazeforageError(
                f"The levels differ by exactly the same amount in everyone, so no test applies. {REMEDY}"
            )
        self.baseline = float(trials.loc[trials["x"] == 0, "y"].mean())
        trials = trials.assign(**{name: pd.factorize(trials[name])[0] for name in ("participant", "scene")})
        self._rows = list(trials.groupby("participant").indices.values())
        self.size = len(self._rows)

        levels = trials.groupby("scene")["x"].agg(["min", "max"])
        nested = bool((levels["min"] == levels["max"]).all())
        self._scenes_at = [np.flatnonzero(levels["min"] == x) for x in (0, 1)] if nested else []
        if any(len(scenes) < 3 for scenes in self._scenes_at):
            raise GazeforageError("To compare kinds of scene, each kind needs at least 3 scenes.")
        self._crossed = len(levels) > 1

        self.effect = self._effect_in(trials)
        """The pilot's own."""
        self._null = trials.assign(y=trials["y"] - self.effect * trials["x"])
        self._scene_effects = self._null.groupby("scene")["y"].mean().to_numpy(copy=True)
        if not self._crossed:
            self._scene_effects[:] = 0
        for scenes in self._scenes_at:
            self._scene_effects[scenes] -= self._scene_effects[scenes].mean()

        cells = (self._null["y"] - self._scene_effects[trials["scene"]]).groupby([trials[n] for n in CELL])
        own = np.diff(cells.mean().unstack().to_numpy()).ravel()
        variances = cells.var().unstack()
        if variances.isna().all().any():
            message = "A model of trials needs several at each level, and nobody in the pilot has two."
            raise GazeforageError(message, field="trial_level")
        from_trials = float((variances.fillna(variances.mean()) / cells.size().unstack()).mean().sum())
        self.spread = math.sqrt(max(0.0, own.var() - from_trials))
        """SD of the effect between the pilot's participants, beyond the noise of their trials."""
        # Taking this from each participant's effect leaves just the variance that trials alone would give.
        self._excess = (own - own.mean()) * (1 - math.sqrt(from_trials / (own.var() or math.inf)))

    @property
    def formula(self) -> str:
        of_people = "y ~ level + (1 | participant) + (1 | participant:level)"
        return f"{of_people} + (1 | scene)" if self._crossed else of_people

    def p_values(self, n: int, cohorts: int, effect: float, spread: float | None, seed: int) -> Array:
        rngs = (np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(n, k))) for k in range(cohorts))
        p_values = []
        with progress_bar(f"Fitting cohorts of {n}", cohorts) as advance:
            for rng in rngs:
                p_values.append(self.p_value(self.draw(n, effect, spread, rng)))
                advance(1)
        return np.array(p_values)

    def draw(self, n: int, effect: float, spread: float | None, rng: np.random.Generator) -> pd.DataFrame:
        """Return the trials of `n` participants, drawn with replacement.

        A `spread` replaces the pilot's own. If the levels are kinds of scene, scenes are drawn afresh too,
        since the model then treats them as a sample.
        """
        drawn = rng.integers(self.size, size=n)
        person = np.repeat(np.arange(n), [len(self._rows[each]) for each in drawn])
        rows = np.concatenate([self._rows[each] for each in drawn])
        scene, x, y = (self._null[name].to_numpy()[rows] for name in ("scene", "x", "y"))
        slopes = np.full(n, effect, dtype=float)
        if spread is not None or not self.spread:
            slopes += rng.normal(0, spread or 0, n) - self._excess[drawn]
        redrawn = self._scene_effects.copy()
        for scenes in self._scenes_at:
            redrawn[scenes] = rng.choice(self._scene_effects[scenes], len(scenes))
        y = y + slopes[person] * (x - 0.5) + (redrawn - self._scene_effects)[scene]
        return pd.DataFrame({"participant": person, "scene": scene, "x": x, "y": y})

    def p_value(self, cohort: pd.DataFrame) -> float:
        """Return the two-sided p of the effect, or NaN with no fit."""
        if never_varies(cohort) or _all_differ_alike(cohort):
            return math.nan
        try:
            fit = self._fit(cohort)
            t = fit.beta[1] / math.sqrt(fit.vcov()[1, 1])
            df = satterthwaite_df(fit).df[1]
            return float(2 * stats.t.sf(abs(t), df))
        except _NO_FIT:
            return math.nan

    def _effect_in(self, pilot: pd.DataFrame) -> float:
        try:
            return float(self._fit(pilot).beta[1])
        except _NO_FIT as error:
            raise GazeforageError(
                f"The model cannot be fitted to this pilot ({error}). "
                f"The measure may hardly vary in it. {REMEDY}"
            ) from error

    def _fit(self, trials: pd.DataFrame) -> Any:
        person, scene, x, y = (trials[name].to_numpy() for name in ("participant", "scene", "x", "y"))
        rows = pd.DataFrame(
            {"participant": person, "scene": scene, "level": x, "cell": 2 * person + x, "y": y}
        )
        return mixedlm.lmer(self.formula.replace("participant:level", "cell"), rows, control=_CONTROL)


def never_varies(trials: pd.DataFrame) -> bool:
    """Return whether each participant's trials at each level all give one value."""
    first, cell = cells_of(trials)
    y = trials["y"].to_numpy()
    return bool((y == y[first][cell]).all())


def cells_of(trials: pd.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number each participant's cells in turn. Return each cell's first trial, and each trial's cell.

    This is asked of every cohort, for which `groupby` is slow.
    """
    keys = 2 * pd.factorize(trials["participant"].to_numpy())[0] + trials["x"].to_numpy()
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    return first, cell


def _all_differ_alike(trials: pd.DataFrame) -> bool:
    """Return whether everyone has the same effect. A fit would then test it against rounding errors."""
    _, cell = cells_of(trials)
    means = (np.bincount(cell, trials["y"].to_numpy()) / np.bincount(cell)).reshape(-1, 2)
    effects = means[:, 1] - means[:, 0]
    return bool(np.ptp(effects) <= 1e-9 * np.abs(means).max())
