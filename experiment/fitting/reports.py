"""Fit the location click and the uncertainty circle by maximum likelihood."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logsumexp, ndtr

from gazeforage.agents.nnelm.fitted.readout import GUESS_TERMS, chances, guess_terms, logits
from gazeforage.agents.nnelm.report import ClickModel, RadiusModel, log_approach, relative_entropy_bits
from gazeforage.experiment.fitting.choices import fit_weights, sampled
from gazeforage.experiment.fitting.searches import RecordedSearch, cell_of
from gazeforage.protocols.tasks.search.settings import Radius

Array = NDArray[np.float64]
_RADIUS_TERMS = ("found", "log_saccades", "ease")
_TRAITS = np.linspace(-3.5, 3.5, 57)
"""The standard scores over which a participant's own radius is integrated out."""


def fit_reports(searches: Sequence[RecordedSearch], circle: Radius) -> tuple[ClickModel, RadiusModel]:
    """Fit both models to searches that have a click and a radius."""
    click, chance_guess = _fit_clicks(searches, *_fit_guesses(searches))
    return click, _fit_radii(searches, chance_guess, circle)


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


def _fit_clicks(
    searches: Sequence[RecordedSearch], guess_weights: dict[str, float], guess_density: Array
) -> tuple[ClickModel, Array]:
    """Return the model, and each click's chance of being a guess."""
    default = ClickModel()
    errors_px = np.array([np.subtract(search.click_px or 0, search.target.centre) for search in searches])
    approach = np.array([log_approach(search.path, search.target.centre) for search in searches])
    ease = np.array([search.scene.ease for search in searches])
    found = np.array([search.found for search in searches])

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

    def densities(click: ClickModel) -> tuple[Array, Array]:
        seen = expit(click.seen_intercept + click.seen_slope * approach + click.ease_slope * ease)
        careful, rough = (_normal(errors_px, sd_px).prod(1) for sd_px in click.seen_sd_px)
        rough_share = np.where(found, click.rough_share, click.rough_share_unfound or 0)
        return seen * (careful + rough_share * (rough - careful)), (1 - seen) * guess_density

    start = [default.seen_intercept, default.seen_slope, 0, *np.log([10, 30]), -1, 0]
    click = model(_most_likely(lambda free: np.log(np.add(*densities(model(free)))).sum(), start))
    seen, guess = densities(click)
    return click, guess / (seen + guess)


def _fit_radii(searches: Sequence[RecordedSearch], chance_guess: Array, circle: Radius) -> RadiusModel:
    """A radius that was not made larger is censored: the model's own was at most that."""
    default = RadiusModel()
    radii_px = np.array([search.row.radius_px for search in searches], dtype=float)
    terms = pd.DataFrame([search.report_terms for search in searches], dtype=float)[list(_RADIUS_TERMS)]
    entropy_bits = np.array([relative_entropy_bits(search.posterior) for search in searches])
    floor_px = circle.start_px + circle.step_px / 2
    logs, censored = np.log(radii_px.clip(min=floor_px)), radii_px < floor_px
    people, person = np.unique([search.person for search in searches], return_inverse=True)
    whose = (person == np.arange(len(people))[:, None]).astype(float)

    def model(free: Array) -> RadiusModel:
        intercept, guess_slope, entropy_slope, *rest = free.tolist()
        slopes = dict(zip(_RADIUS_TERMS, rest[2:], strict=True))
        return RadiusModel(
            intercept, guess_slope, entropy_slope, math.exp(rest[0]), math.exp(rest[1]), slopes
        )

    def log_likelihood(free: Array) -> float:
        radius = model(free)
        expected = radius.intercept + radius.entropy_slope * entropy_bits + terms.to_numpy() @ free[5:]
        offsets = (logs - expected)[:, None] - radius.participant_sd * _TRAITS
        density = np.full(offsets.shape, 1e-300)
        for shift, chance in ((0, 1 - chance_guess), (radius.guess_slope, chance_guess)):
            density[censored] += chance[censored, None] * ndtr((offsets[censored] - shift) / radius.trial_sd)
            density[~censored] += chance[~censored, None] * _normal(
                offsets[~censored] - shift, radius.trial_sd
            )
        return float(np.sum(logsumexp(whose @ np.log(density) + log_softmax(-(_TRAITS**2) / 2), axis=1)))

    slopes = [default.intercept, default.guess_slope, default.entropy_slope]
    spreads = np.log([default.participant_sd, default.trial_sd])
    return model(_most_likely(log_likelihood, [*slopes, *spreads, *[0] * len(_RADIUS_TERMS)]))
