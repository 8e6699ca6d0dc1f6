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
_CELL = ["participant", "x"]
_NO_FIT = (ValueError, RuntimeError, ModelCheckError, np.linalg.LinAlgError)
_REMEDY = "Choose another measure or agent, or use a larger pilot."
_CONTROL = mixedlm.LmerControl(check_conv=False, check_singular=False, check_nlev_gtreq_5="ignore")


class Population:
    """Whole participants of a pilot, whose mean effect and its spread between people can be set.

    `trials` has `participant`, `scene` (missing in foraging), the level `x` (0 or 1) and the measure `y`.
    The model is fitted to each participant's two means, which keeps its level when the two differ in their
    variance and number of trials. It is fitted to the trials if asked, or if the levels are kinds of scene.
    """

    def __init__(self, trials: pd.DataFrame, *, trial_level: bool = False) -> None:
        trials = _usable(trials)
        trials = trials.assign(**{name: pd.factorize(trials[name])[0] for name in ("participant", "scene")})
        self._rows = list(trials.groupby("participant").indices.values())
        self.size = len(self._rows)

        levels = trials.groupby("scene")["x"].agg(["min", "max"])
        nested = bool((levels["min"] == levels["max"]).all())
        self._scenes_at = [np.flatnonzero(levels["min"] == x) for x in (0, 1)] if nested else []
        if any(len(scenes) < 3 for scenes in self._scenes_at):
            raise GazeforageError("To compare kinds of scene, each kind needs at least 3 scenes.")
        self._trial_level = trial_level or nested
        self._crossed = self._trial_level and len(levels) > 1

        self.effect = self._effect_in(trials)
        """The pilot's own."""
        self._null = trials.assign(y=trials["y"] - self.effect * trials["x"])
        self._scene_effects = self._null.groupby("scene")["y"].mean().to_numpy(copy=True) * self._crossed
        for scenes in self._scenes_at:
            self._scene_effects[scenes] -= self._scene_effects[scenes].mean()

        cells = (self._null["y"] - self._scene_effects[trials["scene"]]).groupby([trials[n] for n in _CELL])
        own = np.diff(cells.mean().unstack().to_numpy()).ravel()
        from_trials = float((cells.var() / cells.size()).sum()) / self.size
        self.spread = math.sqrt(max(0.0, own.var() - from_trials))
        """SD of the effect between the pilot's participants, beyond the noise of their trials."""
        # Taking this from each participant's effect leaves just the variance that trials alone would give.
        self._excess = (own - own.mean()) * (1 - math.sqrt(from_trials / (own.var() or math.inf)))

    @property
    def formula(self) -> str:
        if not self._trial_level:
            return "mean ~ level + (1 | participant)"
        return "y ~ level + (1 | participant) + (1 | participant:level)" + " + (1 | scene)" * self._crossed

    def draw(self, n: int, effect: float, spread: float | None, rng: np.random.Generator) -> pd.DataFrame:
        """Return the trials of `n` participants, drawn with replacement.

        A `spread` replaces the pilot's own. If the levels are kinds of scene, scenes are drawn afresh too,
        since the model then treats them as a sample.
        """
        drawn = rng.integers(self.size, size=n)
        person = np.repeat(np.arange(n), [len(self._rows[each]) for each in drawn])
        trials = self._null.take(np.concatenate([self._rows[each] for each in drawn]))
        slopes = np.full(n, effect, dtype=float)
        if spread is not None or not self.spread:
            slopes += rng.normal(0, spread or 0, n) - self._excess[drawn]
        redrawn = self._scene_effects.copy()
        for scenes in self._scenes_at:
            redrawn[scenes] = rng.choice(self._scene_effects[scenes], len(scenes))
        x, y = trials["x"].to_numpy(), trials["y"].to_numpy()
        y = y + slopes[person] * (x - 0.5) + (redrawn - self._scene_effects)[trials["scene"]]
        return pd.DataFrame({"participant": person, "scene": trials["scene"].to_numpy(), "x": x, "y": y})

    def p_value(self, cohort: pd.DataFrame) -> float:
        """Return the two-sided p of the effect, or NaN with no fit.

        On means there are n − 1 degrees of freedom. Satterthwaite's, used on trials, would double whenever
        participants seem not to differ, and so reject too often.
        """
        if _never_varies(cohort) or _all_differ_alike(cohort):
            return math.nan
        try:
            fit = self._fit(cohort)
            t = fit.beta[1] / math.sqrt(fit.vcov()[1, 1])
            df = satterthwaite_df(fit).df[1] if self._trial_level else cohort["participant"].nunique() - 1
            return float(2 * stats.t.sf(abs(t), df))
        except _NO_FIT:
            return math.nan

    def _effect_in(self, pilot: pd.DataFrame) -> float:
        try:
            return float(self._fit(pilot).beta[1])
        except _NO_FIT as error:
            raise GazeforageError(
                f"The model cannot be fitted to this pilot ({error}). "
                f"The measure may hardly vary in it. {_REMEDY}"
            ) from error

    def _fit(self, trials: pd.DataFrame) -> Any:
        if self._trial_level:
            rows = trials.assign(level=trials["x"], cell=2 * trials["participant"] + trials["x"])
        else:
            rows = (
                trials.groupby(_CELL)["y"]
                .mean()
                .rename_axis(["participant", "level"])
                .reset_index(name="mean")
            )
        return mixedlm.lmer(self.formula.replace("participant:level", "cell"), rows, control=_CONTROL)


def _usable(trials: pd.DataFrame) -> pd.DataFrame:
    counts = trials.groupby(_CELL).size().unstack().reindex(columns=[0, 1])
    usable = counts.index[(counts >= 2).all(axis="columns")]
    if len(usable) < MIN_POOL:
        raise GazeforageError(
            f"Cohorts are drawn from at least {MIN_POOL} participants who have two or more trials at each "
            f"level; found {len(usable)}. Use a larger pilot, or more trials."
        )
    trials = trials[trials["participant"].isin(usable)].reset_index(drop=True)
    if _never_varies(trials):
        raise GazeforageError("This measure never varies between trials. Choose another, or another agent.")
    if not np.isfinite(trials["y"]).all():
        raise GazeforageError("This measure is infinite in some trials of the pilot. Choose another.")
    if _all_differ_alike(trials):
        raise GazeforageError(
            f"The two levels differ by exactly the same amount in every participant, "
            f"so no test applies. {_REMEDY}"
        )
    return trials


def _never_varies(trials: pd.DataFrame) -> bool:
    """Return whether each participant's trials at each level all give one value."""
    return bool((trials.groupby(_CELL)["y"].nunique() == 1).all())


def _all_differ_alike(trials: pd.DataFrame) -> bool:
    """Return whether everyone has the same effect. A fit would then test it against rounding errors."""
    means = trials.groupby(_CELL)["y"].mean().to_numpy().reshape(-1, 2)
    effects = means[:, 1] - means[:, 0]
    return bool(np.ptp(effects) <= 1e-9 * np.abs(means).max())
