"""How searchers differ: each has their own value of many parameters, and these go together."""

import math
from collections.abc import Mapping

import numpy as np
from msgspec import structs

from gazeforage.agents.nnelm.fitted.parameters import TRAITS, Durations, SearchParameters
from gazeforage.agents.nnelm.report import ClickModel, RadiusModel

Shifts = Mapping[str, float]
"""How far a person lies from the average, by the names in `TRAITS`. What is missing is 0."""
_LEAST_GUESS_SLOPE = 0.7
"""Everyone's circle is at least twice as wide after a guess. A normal trait would make some narrower."""
_MOST_SDS = 2.5
"""Nobody is drawn further out than this, since a sample of a few dozen says nothing of such people."""


def draw_scores(rng: np.random.Generator) -> dict[str, float]:
    """Return independent standard normal scores. Any set of parameters makes a person of them."""
    return dict(
        zip(TRAITS, rng.standard_normal(len(TRAITS)).clip(-_MOST_SDS, _MOST_SDS).tolist(), strict=True)
    )


def shifts_of(fitted: SearchParameters, scores: Mapping[str, float]) -> dict[str, float]:
    """Return shift = SD × Σ mixing × scores, for each trait. One with no mixing has its own score."""
    shared = [scores[name] for name in fitted.mixing]
    shifts = {}
    for name, sd in fitted.spreads.items():
        row = fitted.mixing.get(name)
        shifts[name] = sd * (scores[name] if row is None else float(np.dot(row, shared[: len(row)])))
    return shifts


def shifted(fitted: SearchParameters, shifts: Shifts) -> SearchParameters:
    """Return the parameters of one person."""
    of_weights = _within(shifts, "weights")
    radius = shifted_radius(fitted.radius, _within(shifts, "radius"))
    least_slope = min(_LEAST_GUESS_SLOPE, fitted.radius.guess_slope)
    return structs.replace(
        fitted,
        weights={term: weight + of_weights.get(term, 0) for term, weight in fitted.weights.items()},
        fixation=_shifted_durations(fitted.fixation, _within(shifts, "fixation")),
        location_time=_shifted_durations(fitted.location_time, _within(shifts, "location_time")),
        click=shifted_click(fitted.click, _within(shifts, "click")),
        radius=structs.replace(radius, guess_slope=max(radius.guess_slope, least_slope)),
    )


def _within(shifts: Shifts, part: str) -> dict[str, float]:
    return {name.partition(".")[2]: shift for name, shift in shifts.items() if name.startswith(f"{part}.")}


def _shifted_durations(durations: Durations, shifts: Shifts) -> Durations:
    """A person's own slope turns about the term's typical value, and so leaves their mean as it is."""
    slopes = {term: slope + shifts.get(term, 0) for term, slope in durations.slopes.items()}
    turning = sum(shifts.get(term, 0) * typical for term, typical in durations.typical.items())
    middle = durations.middle
    stretch = math.exp(shifts.get("spread", 0))
    own_middle = middle + shifts.get("mean", 0) - turning
    quantiles = [own_middle + stretch * (each - middle) for each in durations.quantiles]
    return structs.replace(durations, quantiles=quantiles, slopes=slopes)


def shifted_click(click: ClickModel, shifts: Shifts) -> ClickModel:
    careful_px, rough_px = (sd_px * math.exp(shifts.get("aim", 0)) for sd_px in click.seen_sd_px)
    seen_intercept = click.seen_intercept + shifts.get("seen", 0)
    return structs.replace(click, seen_intercept=seen_intercept, seen_sd_px=(careful_px, rough_px))


def shifted_radius(radius: RadiusModel, shifts: Shifts) -> RadiusModel:
    return structs.replace(
        radius,
        intercept=radius.intercept + shifts.get("mean", 0),
        guess_slope=radius.guess_slope + shifts.get("guess", 0),
        trial_sd=radius.trial_sd * math.exp(shifts.get("spread", 0)),
    )
