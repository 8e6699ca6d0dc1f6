"""Fit how searchers differ: a normal population of traits, seen through each person's noisy data.

Each part of the model says what one person's data tell of their traits, as a Gaussian. Expectation
maximisation then finds the traits' mean and covariance, without the share that is only sampling noise.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from scipy.optimize import minimize

from gazeforage.agents.nnelm.fitted.parameters import TRAITS, SearchParameters
from gazeforage.agents.nnelm.fitted.people import Shifts, draw_scores, shifted, shifts_of

Array = NDArray[np.float64]
MIN_PEOPLE = 10
"""With fewer, people differ as the shipped ones do."""
_ROUNDS = 150
_PRIOR_PEOPLE = 3
_PRIOR_SHARE = 0.7
"""As if there were so many more people, whose traits are unrelated, and have this share of the variance."""
_LEAST_PRECISION = 0.05
"""Someone who never erred pulls a trait outwards without end. This holds it."""
_PAIRS = 24
_STEP = 0.05
_LEAST_SD = 1e-3


class Testimony(NamedTuple):
    """What one person's data say of some traits: the log likelihood is pull · x − x · precision · x / 2."""

    person: str
    traits: Sequence[str]
    pull: Array
    precision: Array


def testimony_of(person: str, traits: Sequence[str], log_likelihood: Callable[[Array], float]) -> Testimony:
    """Return the Gaussian that fits a likelihood around its peak, which is sought under a unit prior."""
    size = len(traits)

    def loss(shifts: Array) -> float:
        return float(shifts @ shifts) / 2 - log_likelihood(shifts)

    peak = np.asarray(minimize(loss, np.zeros(size), method="L-BFGS-B", tol=1e-6).x)
    steps = _STEP * np.eye(size)
    curvature = np.zeros((size, size))
    for row, column in combinations_with_replacement(range(size), 2):
        along, across = steps[row] + steps[column], steps[row] - steps[column]
        second = sum(
            log_likelihood(peak + sign * along) - log_likelihood(peak + sign * across) for sign in (1, -1)
        )
        curvature[row, column] = curvature[column, row] = -second / (4 * _STEP**2)
    values, vectors = np.linalg.eigh(curvature)
    precision = (vectors * values.clip(min=0)) @ vectors.T
    return Testimony(person, traits, precision @ peak + peak, precision)


def with_population(
    pooled: SearchParameters, testimonies: Sequence[Testimony], shipped: SearchParameters
) -> SearchParameters:
    """Return the parameters of the average person, and how people differ from them.

    A trait of which there is no testimony keeps the shipped spread.
    """
    people = list(dict.fromkeys(each.person for each in testimonies))
    if len(people) < MIN_PEOPLE:
        return _with_spreads(pooled, shipped.spreads, shipped.mixing)
    traits = [name for name in TRAITS if any(name in each.traits for each in testimonies)]
    pulls = np.zeros((len(people), len(traits)))
    precisions = np.zeros((len(people), len(traits), len(traits)))
    for each in testimonies:
        person = people.index(each.person)
        places = [traits.index(name) for name in each.traits]
        pulls[person, places] += each.pull
        precisions[person][np.ix_(places, places)] += each.precision
    mean, covariance = normal_population(pulls, precisions)
    sds = np.sqrt(covariance.diagonal()).clip(min=_LEAST_SD)
    correlations = covariance / np.outer(sds, sds)
    np.fill_diagonal(correlations, 1 + 1e-9)
    rows = np.linalg.cholesky(correlations).round(3).tolist()
    mixing = {name: row[: place + 1] for place, (name, row) in enumerate(zip(traits, rows, strict=True))}
    spreads = shipped.spreads | dict(zip(traits, sds.round(4).tolist(), strict=True))
    return _with_spreads(shifted(pooled, dict(zip(traits, mean.tolist(), strict=True))), spreads, mixing)


def cohort_of(fitted: SearchParameters) -> list[Shifts]:
    """Return some people of a population. Each has an opposite, so that their average is exact."""
    rng = np.random.default_rng(0)
    some = [shifts_of(fitted, draw_scores(rng)) for _ in range(_PAIRS)]
    return [{name: sign * shift for name, shift in each.items()} for each in some for sign in (1, -1)]


def normal_population(pulls: Array, precisions: Array) -> tuple[Array, Array]:
    """Return the mean and covariance of people's traits, given each person's `Testimony` of all of them.

    It works in units in which an average person's sampling noise is the same in every direction.
    """
    n_people, size = pulls.shape
    values, vectors = np.linalg.eigh(precisions.mean(0) + np.eye(size))
    unit = (vectors / np.sqrt(values)) @ vectors.T
    pulls = pulls @ unit
    precisions = unit @ (precisions + _LEAST_PRECISION * np.eye(size)) @ unit
    mean = np.zeros(size)
    covariance = 4 * np.eye(size)
    for _ in range(_ROUNDS):
        prior = np.linalg.inv(covariance)
        doubts = np.linalg.inv(precisions + prior)
        own = (doubts @ (pulls + prior @ mean)[..., None])[..., 0]
        mean = own.sum(0) / (n_people + 1e-3)
        scatter = (own - mean).T @ (own - mean) + doubts.sum(0)
        unrelated = _PRIOR_SHARE * np.diag(scatter.diagonal()) / n_people
        covariance = (scatter + _PRIOR_PEOPLE * unrelated) / (n_people + _PRIOR_PEOPLE) + 1e-9 * np.eye(size)
    return unit @ mean, unit @ covariance @ unit


def _with_spreads(
    fitted: SearchParameters, spreads: Mapping[str, float], mixing: Mapping[str, list[float]]
) -> SearchParameters:
    """The inverse of `SearchParameters.spreads`."""
    others = dict(spreads)
    of_weights = [name for name in spreads if name.startswith("weights.")]
    return structs.replace(
        fitted,
        participant_sd={name.removeprefix("weights."): others.pop(name) for name in of_weights},
        fixation=structs.replace(fitted.fixation, participant_sd=others.pop("fixation.mean")),
        location_time=structs.replace(fitted.location_time, participant_sd=others.pop("location_time.mean")),
        radius=structs.replace(fitted.radius, participant_sd=others.pop("radius.mean")),
        trait_sd=others,
        mixing=dict(mixing),
    )
