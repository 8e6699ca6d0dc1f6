"""Fit a softmax over cells to the cells that people chose.

Each choice is compared with a sample of the other cells, and not with all (McFadden, 1978). That gives the
same weights in the long run, and lets every choice be held in memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from gazeforage.agents.nnelm.fitted.readout import Flat
from gazeforage.stimuli.errors import GazeforageError

Array = NDArray[np.float64]
_RIVALS = 63
_UNIFORM_SHARE = 0.3
_RIDGE = 0.5
_MAX_STEPS = 60
_AT_ONCE = 512


class Choice(NamedTuple):
    person: str
    terms: Flat
    """Terms × cells. The first cell was chosen."""
    log_sampling: Flat


def sampled(person: str, terms: Flat, cell: int, likely: Flat, rng: np.random.Generator) -> Choice:
    """`likely` is a rough chance of each cell. Rivals that were likely say most."""
    sampling = (1 - _UNIFORM_SHARE) * likely + _UNIFORM_SHARE / len(likely)
    cumulative = sampling.cumsum(dtype=float)
    cells = np.append(cell, cumulative.searchsorted(rng.random(_RIVALS) * cumulative[-1]))
    return Choice(person, terms[:, cells], np.log(sampling[cells]))


def fit_weights(choices: list[Choice], start: Array) -> tuple[Array, Array]:
    """Return the first terms' weights of greatest likelihood, and their spread between people."""
    by_person: dict[str, list[Choice]] = {}
    for choice in choices:
        by_person.setdefault(choice.person, []).append(choice)
    weights, size = start, len(start)
    best, step = -np.inf, np.zeros(size)
    for _ in range(_MAX_STEPS):
        parts = [derivatives(own, weights) for own in by_person.values()]
        scores, gradient, curvature = (np.array(each) for each in zip(*parts, strict=True))
        score = scores.sum() - _RIDGE * float(weights @ weights) / 2
        if score < best:  # the last step of Newton's method overshot
            step = step / 2
            weights = weights - step
            continue
        slope = gradient.sum(0) - _RIDGE * weights
        best, step = score, np.linalg.solve(curvature.sum(0) + _RIDGE * np.eye(size), slope)
        weights = weights + step
        if slope @ step < 0.5:
            information = curvature.diagonal(axis1=1, axis2=2) + 1e-9
            return weights, true_spread(gradient / information, information)
    raise GazeforageError(
        "The fit of the read-out did not settle. Check that the scanpaths match the scenes."
    )


def derivatives(choices: list[Choice], weights: Array) -> tuple[float, Array, Array]:
    """Return the log likelihood of some choices, its gradient, and the negative of its curvature."""
    size = len(weights)
    score, gradient, curvature = 0.0, np.zeros(size), np.zeros((size, size))
    for first in range(0, len(choices), _AT_ONCE):
        some = choices[first : first + _AT_ONCE]
        terms = np.array([choice.terms[:size].T for choice in some], dtype=float)
        log_chances = log_softmax(terms @ weights - [choice.log_sampling for choice in some], axis=1)
        chances = np.exp(log_chances)[..., None]
        centred = terms - (chances * terms).sum(1, keepdims=True)
        score += log_chances[:, 0].sum()
        gradient += centred[:, 0].sum(0)
        curvature += (chances * centred).reshape(-1, size).T @ centred.reshape(-1, size)
    return score, gradient, curvature


def true_spread(estimates: Array, precisions: Array) -> Array:
    """Return the deviation between participants, less what sampling explains (DerSimonian and Laird)."""
    total = precisions.sum(0)
    mean = (precisions * estimates).sum(0) / total
    excess = (precisions * (estimates - mean) ** 2).sum(0) - len(estimates) + 1
    return np.asarray(np.sqrt(excess.clip(min=0) / (total - (precisions**2).sum(0) / total + 1e-12)))
