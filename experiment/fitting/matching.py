"""Fitting by simulated moments: find the parameters whose simulation misses the data by least."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_PRIOR_STEPS = 4.0
"""A parameter moves from its start by this many steps only if the data gain a standard error by it."""
_LONGEST_STRIDE = 1.5
_FORGETTING = 0.7
_OUTLYING = 1.5
"""A moment that is missed by more standard errors counts less: the model may be unable to meet it."""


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
