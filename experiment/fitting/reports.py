"""Fit the location click and the uncertainty circle by maximum likelihood."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logsumexp, ndtr, softmax

from gazeforage.agents.nnelm.report import ClickModel, RadiusModel, log_approach, relative_entropy_bits
from gazeforage.experiment.analysis.following import Followed
from gazeforage.protocols.search.settings import Radius

Array = NDArray[np.float64]
_TRAITS = np.linspace(-4, 4, 81)
"""The standard scores over which a participant's own radius is integrated out."""


def fit_reports(
    searches: Sequence[Followed], reports: pd.DataFrame, circle: Radius
) -> tuple[ClickModel, RadiusModel]:
    """Fit both models. `reports` has the trial's row for each search that nnELM has followed."""
    click, chance_guess = _fit_clicks(searches, reports[["response_x_px", "response_y_px"]].to_numpy(float))
    return click, _fit_radii(searches, reports["radius_px"].to_numpy(float), chance_guess, circle)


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


def _fit_clicks(searches: Sequence[Followed], clicks_px: Array) -> tuple[ClickModel, Array]:
    """Return the model, and each click's chance of being a guess."""
    default = ClickModel()
    views = [search.view for search in searches]
    sizes_px = np.array([view.size_px for view in views], dtype=float)
    errors_px = clicks_px - [view.truth().centre for view in views]
    approach = np.array([log_approach(view.fixations, view.truth().centre) for view in views])
    from_posterior = np.empty(len(views))
    for n, view in enumerate(views):
        centres = zip(view.memory.lattice.centres(), clicks_px[n], strict=True)
        across, down = (_normal(each - at, default.blur_px) for each, at in centres)
        from_posterior[n] = down @ view.memory.posterior @ across

    def model(free: Array) -> ClickModel:
        careful_px, rough_px, middle_x, middle_y = np.exp(free[2:6]).tolist()
        posterior_share, middle_share, _ = softmax([*free[7:], 0]).tolist()
        return ClickModel(
            seen_intercept=float(free[0]),
            seen_slope=float(free[1]),
            seen_sd_px=(careful_px, min(rough_px, 1000)),
            rough_share=float(expit(free[6])),
            guess_shares=(posterior_share, middle_share),
            middle_sd=(middle_x, middle_y),
        )

    def densities(click: ClickModel) -> tuple[Array, Array]:
        seen = expit(click.seen_intercept + click.seen_slope * approach)
        careful, rough = (_normal(errors_px, sd_px).prod(1) for sd_px in click.seen_sd_px)
        middle = _normal(clicks_px - sizes_px / 2, sizes_px * click.middle_sd).prod(1)
        guess = click.guess_shares[0] * from_posterior + click.guess_shares[1] * middle
        guess += (1 - sum(click.guess_shares)) / sizes_px.prod(1)
        return seen * (careful + click.rough_share * (rough - careful)), (1 - seen) * guess

    start = [default.seen_intercept, default.seen_slope, *np.log([10, 30, *default.middle_sd]), -1, 3, 2.5]
    click = model(_most_likely(lambda free: np.log(np.add(*densities(model(free)))).sum(), start))
    seen, guess = densities(click)
    return click, guess / (seen + guess)


def _fit_radii(
    searches: Sequence[Followed], radii_px: Array, chance_guess: Array, circle: Radius
) -> RadiusModel:
    """A radius that was not made larger is censored: the model's own was at most that."""
    default = RadiusModel()
    entropy_bits = np.array([relative_entropy_bits(search.view.memory.posterior) for search in searches])
    floor_px = circle.start_px + circle.step_px / 2
    logs, censored = np.log(radii_px.clip(min=floor_px)), radii_px < floor_px
    people, person = np.unique([search.participant for search in searches], return_inverse=True)

    def model(free: Array) -> RadiusModel:
        return RadiusModel(*free[:3].tolist(), *np.exp(free[3:]).tolist())

    def log_likelihood(free: Array) -> float:
        radius = model(free)
        offsets = (logs - radius.intercept - radius.entropy_slope * entropy_bits)[:, None]
        offsets = offsets - radius.participant_sd * _TRAITS
        density = np.full(offsets.shape, 1e-300)
        for shift, chance in ((0, 1 - chance_guess), (radius.guess_slope, chance_guess)):
            density[censored] += chance[censored, None] * ndtr((offsets[censored] - shift) / radius.trial_sd)
            density[~censored] += chance[~censored, None] * _normal(
                offsets[~censored] - shift, radius.trial_sd
            )
        by_person = np.zeros((len(people), len(_TRAITS)))
        np.add.at(by_person, person, np.log(density))
        return float(np.sum(logsumexp(by_person + log_softmax(-(_TRAITS**2) / 2), axis=1)))

    slopes = [default.intercept, default.guess_slope, default.entropy_slope]
    return model(_most_likely(log_likelihood, [*slopes, *np.log([default.participant_sd, default.trial_sd])]))
