"""Fitting by simulated moments: move parameters until simulated people's summaries match real ones."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import stats

from gazeforage.agents.guided.parameters import Scores

Array = NDArray[np.float64]
_Habits = TypeVar("_Habits", bound=BaseModel)
_USUAL_STEP = 0.15
"""Parameters are tried at about this distance in their logarithm."""
_PRIOR_STEPS = 4.0
"""A parameter moves from its start by this many steps only if the data gain a standard error by it."""
_LONGEST_STRIDE = 1.5
_FORGETTING = 0.7
_OUTLYING = 1.5
"""A moment that is missed by more standard errors counts less: the model may be unable to meet it."""


def even_scores(n_people: int) -> Array:
    """Return standard normal `Scores` that cover their range evenly, so that a small cohort is typical."""
    if n_people == 1:
        return np.zeros((1, len(Scores._fields)))
    cube = stats.qmc.LatinHypercube(len(Scores._fields), optimization="random-cd", seed=0)
    scores = stats.norm.ppf(cube.random(n_people))
    return np.asarray(stats.zscore(scores, ddof=1))


@cache
def _limits_of(kind: type[BaseModel]) -> dict[str, Any]:
    return dict(kind.model_json_schema()["properties"])


def moved(start: _Habits, names: Sequence[str], point: Array, steps: Mapping[str, float]) -> _Habits:
    """Return the habits at a point. `steps` has those that are not of the usual size."""
    changes: dict[str, float] = {}
    for name, n_steps in zip(names, point.tolist(), strict=True):
        limits = _limits_of(type(start))[name]
        low, high = limits.get("minimum", 0.0001), limits.get("maximum", 0.99)
        value = getattr(start, name) * math.exp(n_steps * steps.get(name, _USUAL_STEP))
        changes[name] = round(min(high, max(low, value)), 4)
    return start.model_copy(update=changes)


def match(
    misses: Callable[[Array], Array], size: int, *, rounds: int, tries: int, advance: Callable[[float], None]
) -> Array:
    """Return `size` parameters, in steps from their start. `misses` gives noisy errors, in standard errors.

    Each round tries points around the best one, regresses the misses on all points tried so far, and moves
    to where that line puts the least squares.
    """
    rng = np.random.default_rng(0)
    best = np.zeros(size)
    points, results, ages = np.empty((0, size)), [], np.empty(0)
    for number in range(rounds):
        spread = 1 - 0.6 * number / rounds
        offsets = spread * rng.standard_normal((tries // 2, size))
        fresh = best + np.concatenate([offsets, -offsets])
        for point in fresh:
            results.append(misses(point))
            advance(1)
        points = np.concatenate([points, fresh])
        ages = np.concatenate([ages + 1, np.zeros(len(fresh))])
        errors = np.nan_to_num(np.array(results)).clip(-20, 20)
        weights = np.sqrt(_FORGETTING**ages)[:, None]
        given = np.column_stack([np.ones(len(points)), points - best]) * weights
        line = np.linalg.solve(given.T @ given + 0.1 * np.eye(size + 1), given.T @ (errors * weights))
        here, slopes = errors[-len(fresh) :].mean(0), line[1:].T
        trust = 1 / np.maximum(1, abs(here) / _OUTLYING)
        curvature = (slopes.T * trust) @ slopes + (_PRIOR_STEPS**-2 + 0.3) * np.eye(size)
        stride = np.linalg.solve(curvature, -(slopes.T * trust) @ here - best / _PRIOR_STEPS**2)
        best = best + stride / max(1, abs(stride).max() / _LONGEST_STRIDE)
    return best
