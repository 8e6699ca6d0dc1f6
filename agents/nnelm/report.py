"""The click and the circle that follow a search. The published model has neither: this one is ours."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from gazeforage.agents.nnelm.lattice import Lattice, Map
from gazeforage.stimuli.geometry import Point

_TYPICAL_GAIN_BITS = 2.45
"""Along people's searches, the posterior ends this far below the entropy of a flat one, give or take 1.73."""
Real = Annotated[float, Meta(ge=-1000, le=1000)]
Spread = Annotated[float, Meta(ge=0, le=1000)]
Share = Annotated[float, Meta(ge=0, le=1)]


class ClickModel(Struct, frozen=True, forbid_unknown_fields=True):
    """A click falls near the target if that was seen, and is a guess otherwise."""

    seen_intercept: Real = -0.61
    seen_slope: Real = -2.58
    """The log odds of having seen it are linear in `log_approach`."""
    seen_sd_px: tuple[Spread, Spread] = (16.0, 16.0)
    """Error on each axis of a careful click, and of a rough one."""
    rough_share: Share = 0.0
    guess_shares: tuple[Share, Share] = (0.594, 0.376)
    """Of guesses from the blurred posterior, and around the middle. The rest are uniform."""
    blur_px: Spread = 48.0
    middle_sd: tuple[Spread, Spread] = (228 / 1024, 63 / 768)
    """As shares of the scene's width and height."""
    guess_weights: dict[str, Real] = {}
    """If given, guesses are drawn from a read-out with these weights, in place of that mixture."""
    ease_slope: Real = 0.0
    """Of the log odds of having seen it, on the scene's ease for other people."""
    rough_share_unfound: Share | None = None
    """In place of `rough_share`, if gaze never reached the target."""

    def draw(
        self, rng: np.random.Generator, lattice: Lattice, posterior: Map, target_px: Point, approach: float
    ) -> tuple[Point, bool]:
        """Return a click on the scene, and whether it is a guess."""
        if rng.random() > (1 + math.tanh((self.seen_intercept + self.seen_slope * approach) / 2)) / 2:
            return self.guess(rng, lattice, posterior), True
        return self.aim(rng, lattice, target_px, was_found=True), False

    def aim(self, rng: np.random.Generator, lattice: Lattice, target_px: Point, *, was_found: bool) -> Point:
        is_usual = was_found or self.rough_share_unfound is None
        sd_px = self.seen_sd_px[
            rng.random() < (self.rough_share if is_usual else self.rough_share_unfound or 0)
        ]
        return _scattered(rng, lattice, target_px, (sd_px, sd_px))

    def guess(self, rng: np.random.Generator, lattice: Lattice, posterior: Map) -> Point:
        width, height = lattice.size_px
        kind, first, second = rng.random(3).tolist()
        if kind < self.guess_shares[0]:
            (x_px, y_px), sd_px = lattice.centre(draw_cell(posterior, first)), (self.blur_px,) * 2
        elif kind < sum(self.guess_shares):
            x_px, y_px, sd_px = width / 2, height / 2, (self.middle_sd[0] * width, self.middle_sd[1] * height)
        else:
            x_px, y_px, sd_px = first * width, second * height, (0.0, 0.0)
        return _scattered(rng, lattice, (x_px, y_px), sd_px)


def _scattered(rng: np.random.Generator, lattice: Lattice, at_px: Point, sd_px: tuple[float, float]) -> Point:
    width, height = lattice.size_px
    x_px, y_px = rng.normal(at_px[0], sd_px[0]), rng.normal(at_px[1], sd_px[1])
    return min(max(x_px, 0), width - 1), min(max(y_px, 0), height - 1)


class RadiusModel(Struct, frozen=True, forbid_unknown_fields=True):
    """The log radius in pixels is normal. A circle that would be smaller than at first is left as it is."""

    intercept: Real = 2.47
    guess_slope: Real = 1.51
    entropy_slope: Real = 0.07 / 1.73
    """For each bit of `relative_entropy_bits`."""
    participant_sd: Spread = 0.62
    trial_sd: Spread = 0.77
    slopes: dict[str, Real] = {}
    """On the `report_terms` of the search."""
    error_slope: Real = 0.0
    """On the `log_error` of a click that is no guess: people know when their aim is rough."""

    def draw(
        self, rng: np.random.Generator, trait: float, guess: bool, posterior: Map, shift: float = 0.0
    ) -> float:
        """Return a radius in pixels. `trait` is the participant's standard normal score."""
        mean = self.intercept + self.participant_sd * trait + self.guess_slope * guess + shift
        mean += self.entropy_slope * relative_entropy_bits(posterior)
        return math.exp(min(rng.normal(mean, self.trial_sd), 20))


def relative_entropy_bits(posterior: Map) -> float:
    """Return the Shannon entropy, from what is typical at the end of a search on a lattice of this size."""
    bits = -float((posterior * np.log2(posterior + 1e-30)).sum())
    return bits - math.log2(posterior.size) + _TYPICAL_GAIN_BITS


def log_approach(fixations: Sequence[Point], target_px: Point, vision: float = 1.0) -> float:
    """Return ln(d / 100 px), where d is the nearest that the eyes came to the target, and 36 px at least.

    A pixel counts as `vision` of them.
    """
    return math.log(max(36.0, vision * min(math.dist(place, target_px) for place in fixations)) / 100)


def log_error(click_px: Point, target_px: Point) -> float:
    """Return ln((d + 4 px) / 20 px), where d is the distance of a click from the target's centre."""
    return math.log((math.dist(click_px, target_px) + 4) / 20)


def draw_cell(weights: Map, uniform: float) -> int:
    """Return a cell with a chance in proportion to its weight."""
    cumulative = weights.cumsum()
    return int(cumulative.searchsorted(uniform * cumulative[-1]))
