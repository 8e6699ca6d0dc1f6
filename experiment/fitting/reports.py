"""Fit the location click and the uncertainty circle by maximum likelihood."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logsumexp, ndtr

from gazeforage.agents.nnelm.fitted.parameters import SearchParameters
from gazeforage.agents.nnelm.fitted.people import Shifts, shifted, shifted_click, shifted_radius
from gazeforage.agents.nnelm.fitted.readout import GUESS_TERMS, chances, guess_terms, logits
from gazeforage.agents.nnelm.report import (
    ClickModel,
    RadiusModel,
    log_approach,
    log_error,
    relative_entropy_bits,
)
from gazeforage.experiment.fitting.choices import fit_weights, sampled
from gazeforage.experiment.fitting.search_people import Testimony, testimony_of
from gazeforage.experiment.fitting.searches import RecordedSearch, cell_of
from gazeforage.protocols.tasks.search.settings import Radius

Array = NDArray[np.float64]
_Table = TypeVar("_Table", "_Clicks", "_Circles")
_RADIUS_TERMS = ("found", "log_saccades", "ease")
_CLICK_TRAITS = ("seen", "aim")
_RADIUS_TRAITS = ("mean", "guess", "spread")
_TRAITS = [*(f"click.{name}" for name in _CLICK_TRAITS), *(f"radius.{name}" for name in _RADIUS_TRAITS)]
_AVERAGE = np.zeros(1)
_SCORES = np.linspace(-3.5, 3.5, 57)
"""The standard scores over which a participant's own radius is integrated out."""


class Reports:
    """Both models, fitted to all searches that have a click and a radius, and how each person departs."""

    def __init__(self, searches: Sequence[RecordedSearch], circle: Radius) -> None:
        guess_weights, guess_density = _fit_guesses(searches)
        people = np.array([search.person for search in searches])
        self._rows_of = {str(person): people == person for person in np.unique(people)}
        self._clicks = _Clicks.of(searches, guess_density)
        self.click = _fit_clicks(self._clicks, guess_weights)
        seen, guess = self._clicks.densities(self.click)
        self._circles = _Circles.of(searches, guess / (seen + guess), circle)
        self.radius = _fit_radii(self._circles, np.array(list(self._rows_of.values()), dtype=float))

    def testimonies(self) -> Iterator[Testimony]:
        for person, rows in self._rows_of.items():
            yield _aim_of(person, _rows(self._clicks, rows), self.click)
            yield _circles_of(person, _rows(self._circles, rows), self.radius)

    def recentred(self, fitted: SearchParameters, cohort: Sequence[Shifts]) -> SearchParameters:
        """Return the average person for whom a cohort that differs so is, all together, likeliest."""

        def log_likelihood(shifts: Array) -> float:
            average = shifted(fitted, dict(zip(_TRAITS, shifts, strict=True)))
            people = [shifted(average, each) for each in cohort]
            clicks = np.mean([np.add(*self._clicks.densities(each.click)) for each in people], 0)
            circles = np.mean([self._circles.densities(each.radius, _AVERAGE) for each in people], 0)
            return float(np.log(clicks).sum() + np.log(circles).sum())

        best = _most_likely(log_likelihood, [0] * len(_TRAITS))
        return shifted(fitted, dict(zip(_TRAITS, best.tolist(), strict=True)))


def _rows(table: _Table, chosen: NDArray[np.bool_]) -> _Table:
    columns: list[Any] = [column[chosen] for column in table]
    return type(table)(*columns)


def _normal(offset: Array, sd: float | Array) -> Array:
    return np.asarray(np.exp(-0.5 * (offset / sd) ** 2) / (sd * np.sqrt(2 * np.pi)))


def _most_likely(log_likelihood: Callable[[Array], float], start: Sequence[float]) -> Array:
    """Maximise under a unit normal prior around `start`, which keeps a small sample's fit sensible."""
    centre = np.array(start)

    def loss(free: Array) -> float:
        return float(((free - centre) ** 2).sum()) / 2 - log_likelihood(free)

    found = minimize(
        loss,
        centre,
        method="L-BFGS-B",
        bounds=[(value - 5, value + 5) for value in start],
    )
    return np.asarray(found.x)


def _fit_guesses(searches: Sequence[RecordedSearch]) -> tuple[dict[str, float], Array]:
    """Return a read-out fitted to the wrong clicks, and the density that it gives each click, per px²."""
    rng = np.random.default_rng(0)
    cells = [cell_of(search.scene.lattice, search.click_px or (0, 0)) for search in searches]
    wrong = []
    for search, cell in zip(searches, cells, strict=True):
        if not search.is_right:
            terms = guess_terms(search.scene, search.path, search.posterior)
            wrong.append(sampled(search.person, terms, cell, chances(search.scene.log_prior), rng))
    weights = np.zeros(len(GUESS_TERMS))
    if wrong:
        weights = fit_weights(wrong, weights)[0]
    densities = [
        chances(logits(weights.astype(np.float32), guess_terms(s.scene, s.path, s.posterior)))[cell]
        / np.prod(s.scene.lattice.cell_px)
        for s, cell in zip(searches, cells, strict=True)
    ]
    return dict(zip(GUESS_TERMS, weights.round(4).tolist(), strict=True)), np.array(densities)


class _Clicks(NamedTuple):
    """Each has a row for each search."""

    errors_px: Array
    approach: Array
    ease: Array
    found: Array
    guess_density: Array

    @classmethod
    def of(cls, searches: Sequence[RecordedSearch], guess_density: Array) -> "_Clicks":
        return cls(
            np.array([np.subtract(search.click_px or 0, search.target.centre) for search in searches]),
            np.array([log_approach(s.path, s.target.centre, s.scene.scale.vision) for s in searches]),
            np.array([search.scene.ease for search in searches]),
            np.array([search.found for search in searches]),
            guess_density,
        )

    def densities(self, click: ClickModel) -> tuple[Array, Array]:
        """Return the density of each click as one aimed at the target, and as a guess."""
        seen = expit(click.seen_intercept + click.seen_slope * self.approach + click.ease_slope * self.ease)
        careful, rough = (_normal(self.errors_px, sd_px).prod(1) for sd_px in click.seen_sd_px)
        is_rough = np.where(self.found, click.rough_share, click.rough_share_unfound or 0)
        return seen * (careful + is_rough * (rough - careful)) + 1e-300, (1 - seen) * self.guess_density

    def log_likelihood(self, click: ClickModel) -> float:
        return float(np.log(np.add(*self.densities(click))).sum())


def _fit_clicks(clicks: _Clicks, guess_weights: dict[str, float]) -> ClickModel:
    def model(free: Array) -> ClickModel:
        careful_px, rough_px = np.exp(free[3:5]).tolist()
        return ClickModel(
            seen_intercept=float(free[0]),
            seen_slope=float(free[1]),
            ease_slope=float(free[2]),
            seen_sd_px=(careful_px, min(rough_px, 1000)),
            rough_share=float(expit(free[5])),
            rough_share_unfound=float(expit(free[5] + free[6])),
            guess_weights=guess_weights,
        )

    default = ClickModel()
    start = [default.seen_intercept, default.seen_slope, 0, *np.log([10, 30]), -1, 0]
    return model(_most_likely(lambda free: clicks.log_likelihood(model(free)), start))


def _aim_of(person: str, clicks: _Clicks, click: ClickModel) -> Testimony:
    def log_likelihood(shifts: Array) -> float:
        return clicks.log_likelihood(shifted_click(click, dict(zip(_CLICK_TRAITS, shifts, strict=True))))

    return testimony_of(person, [f"click.{name}" for name in _CLICK_TRAITS], log_likelihood)


class _Circles(NamedTuple):
    """Each has a row for each search. A radius that was not made larger is censored: it was at most that."""

    logs: Array
    censored: NDArray[np.bool_]
    terms: Array
    entropy_bits: Array
    log_errors: Array
    chance_guess: Array

    @classmethod
    def of(cls, searches: Sequence[RecordedSearch], chance_guess: Array, circle: Radius) -> "_Circles":
        radii_px = np.array([search.row.radius_px for search in searches], dtype=float)
        floor_px = circle.start_px + circle.step_px / 2
        return cls(
            np.log(radii_px.clip(min=floor_px)),
            radii_px < floor_px,
            np.array([[search.report_terms[name] for name in _RADIUS_TERMS] for search in searches], float),
            np.array([relative_entropy_bits(search.posterior) for search in searches]),
            np.array([log_error(search.click_px or (0, 0), search.target.centre) for search in searches]),
            chance_guess,
        )

    def densities(self, radius: RadiusModel, scores: Array) -> Array:
        """Return searches × scores, for a person with each of those standard scores."""
        slopes = [radius.slopes[name] for name in _RADIUS_TERMS]
        expected = radius.intercept + radius.entropy_slope * self.entropy_bits + self.terms @ slopes
        offsets = (self.logs - expected)[:, None] - radius.participant_sd * scores
        censored = self.censored
        density = np.full(offsets.shape, 1e-300)
        when_seen = radius.error_slope * self.log_errors[:, None]
        for shift, chance in ((when_seen, 1 - self.chance_guess), (radius.guess_slope, self.chance_guess)):
            rest = offsets - shift
            density[censored] += chance[censored, None] * ndtr(rest[censored] / radius.trial_sd)
            density[~censored] += chance[~censored, None] * _normal(rest[~censored], radius.trial_sd)
        return density


def _fit_radii(circles: _Circles, whose: Array) -> RadiusModel:
    """`whose` is people × searches."""

    def model(free: Array) -> RadiusModel:
        intercept, guess_slope, entropy_slope, between, within, error_slope, *rest = free.tolist()
        slopes = dict(zip(_RADIUS_TERMS, rest, strict=True))
        spreads = math.exp(between), math.exp(within)
        return RadiusModel(intercept, guess_slope, entropy_slope, *spreads, slopes, error_slope)

    def log_likelihood(free: Array) -> float:
        by_person = whose @ np.log(circles.densities(model(free), _SCORES))
        return float(np.sum(logsumexp(by_person + log_softmax(-(_SCORES**2) / 2), axis=1)))

    default = RadiusModel()
    slopes = [default.intercept, default.guess_slope, default.entropy_slope]
    spreads = np.log([default.participant_sd, default.trial_sd])
    return model(_most_likely(log_likelihood, [*slopes, *spreads, 0, *[0] * len(_RADIUS_TERMS)]))


def _circles_of(person: str, circles: _Circles, radius: RadiusModel) -> Testimony:
    def log_likelihood(shifts: Array) -> float:
        own = shifted_radius(radius, dict(zip(_RADIUS_TRAITS, shifts, strict=True)))
        return float(np.log(circles.densities(own, _AVERAGE)).sum())

    return testimony_of(person, [f"radius.{name}" for name in _RADIUS_TRAITS], log_likelihood)
