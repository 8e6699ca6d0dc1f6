"""A pilot as a population to draw cohorts from, and the mixed model that each cohort is tested with."""

import math
from typing import Any

import mixedlm
import numpy as np
import pandas as pd
from mixedlm.inference.ddf import satterthwaite_df
from mixedlm.models.checks import ModelCheckError
from scipy import stats

from gazeforage.stimuli.errors import GazeforageError

MIN_POOL = 10
_CONTROL = mixedlm.LmerControl(check_conv=False, check_singular=False, check_nlev_gtreq_5="ignore")


class Population:
    """Whole participants of a pilot, whose mean effect and its spread between people can be set.

    `trials` has `participant`, `scene` (missing in foraging), the level `x` (0 or 1) and the measure `y`.
    """

    def __init__(self, trials: pd.DataFrame) -> None:
        cells = trials.groupby(["participant", "x"]).size().unstack(fill_value=0).reindex(columns=[0, 1])
        usable = cells.index[(cells >= 2).all(axis="columns")]
        if len(usable) < MIN_POOL:
            raise GazeforageError(
                f"Cohorts are drawn from at least {MIN_POOL} participants who have two or more trials at "
                f"each level; found {len(usable)}. Use a larger pilot, or more trials."
            )
        trials = trials[trials["participant"].isin(usable)]
        if (trials.groupby(["participant", "x"])["y"].nunique() == 1).all():
            raise GazeforageError(
                "This measure never varies from trial to trial. Choose another, or another agent."
            )
        self.size = len(usable)
        self._has_scenes = trials["scene"].nunique() > 1
        person, self._scene = (pd.factorize(trials[name])[0] for name in ("participant", "scene"))
        self._x, y = trials["x"].to_numpy(), trials["y"].to_numpy()
        self._rows = [np.flatnonzero(person == each) for each in range(self.size)]

        self.effect = float(self._fit(self._frame(person, self._scene, self._x, y)).beta[1])
        """The pilot's own."""
        self._null = y - self.effect * self._x
        on_scene = pd.Series(self._null).groupby(self._scene).transform("mean").to_numpy()
        within = pd.Series(self._null - on_scene).groupby([person, self._x])
        differences = within.mean().unstack().diff(axis="columns").iloc[:, 1].to_numpy()
        self._own_effects = differences - differences.mean()
        from_trials = float((within.var() / within.size()).sum()) / self.size
        self.spread = math.sqrt(max(0.0, differences.var() - from_trials))
        """SD of the effect between the pilot's participants, beyond the noise of their trials."""
        self._noise_share = math.sqrt(from_trials / differences.var()) if differences.var() else 1.0

        levels = pd.Series(self._x).groupby(self._scene).agg(["min", "max"])
        nested = self._has_scenes and (levels["min"] == levels["max"]).all()
        self._scenes_at = [np.flatnonzero(levels["min"] == x) for x in (0, 1)] if nested else []
        self._scene_effects = pd.Series(self._null).groupby(self._scene).mean().to_numpy(copy=True)
        for scenes in self._scenes_at:
            self._scene_effects[scenes] -= self._scene_effects[scenes].mean()

    @property
    def formula(self) -> str:
        return "y ~ x + (1 | participant) + (1 | participant:x)" + " + (1 | scene)" * self._has_scenes

    def draw(self, n: int, effect: float, spread: float | None, rng: np.random.Generator) -> pd.DataFrame:
        """Return the trials of `n` participants, drawn with replacement.

        A `spread` replaces the pilot's own. If the levels are kinds of scene, scenes are drawn afresh too,
        since the model then treats them as a sample.
        """
        drawn = rng.integers(self.size, size=n)
        rows = np.concatenate([self._rows[each] for each in drawn])
        person = np.repeat(np.arange(n), [len(self._rows[each]) for each in drawn])
        slopes = np.full(n, effect, dtype=float)
        if spread is not None or not self.spread:
            slopes += rng.normal(0, spread or 0, n) - (1 - self._noise_share) * self._own_effects[drawn]
        x, scene = self._x[rows], self._scene[rows]
        redrawn = self._scene_effects.copy()
        for scenes in self._scenes_at:
            redrawn[scenes] = rng.choice(self._scene_effects[scenes], len(scenes))
        y = self._null[rows] + slopes[person] * (x - 0.5) + (redrawn - self._scene_effects)[scene]
        return self._frame(person, scene, x, y)

    def p_value(self, cohort: pd.DataFrame) -> float:
        """Return the two-sided p of the effect, with Satterthwaite's degrees of freedom; NaN with no fit."""
        try:
            fit = self._fit(cohort)
            t = fit.beta[1] / math.sqrt(fit.vcov()[1, 1])
            return float(2 * stats.t.sf(abs(t), satterthwaite_df(fit).df[1]))
        except (ValueError, ModelCheckError, np.linalg.LinAlgError):
            return math.nan

    @staticmethod
    def _frame(person: Any, scene: Any, x: Any, y: Any) -> pd.DataFrame:
        return pd.DataFrame({"participant": person, "cell": 2 * person + x, "scene": scene, "x": x, "y": y})

    def _fit(self, cohort: pd.DataFrame) -> Any:
        return mixedlm.lmer(self.formula.replace("participant:x", "cell"), cohort, control=_CONTROL)
