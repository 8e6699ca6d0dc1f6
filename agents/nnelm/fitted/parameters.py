"""The parameters of `nnelm-fitted`, and the terms that its durations and reports depend on."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from gazeforage.agents.nnelm.fitted.readout import EYE_TERMS, GUESS_TERMS, TERMS, Crowd
from gazeforage.agents.nnelm.report import ClickModel, RadiusModel, Real, Spread
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Point

FITTED_FILE = Path(__file__).with_name("fitted.json")
PX_PER_DEG = 35.6
"""That of the published study. Every fit gives its limits of vision at this scale."""
_LAST_POSITION = 12
_LAST_TRIAL = 134
"""Nothing changes beyond the lengths of the searches and the sessions that were fitted."""

_SHORT_SACCADE = 2.0
"""In the scene's units. The eyes rest longer before a saccade that only mends their place."""
_USUAL_SACCADE = 5.0

TRAITS = (
    *(f"weights.{term}" for term in TERMS),
    *(f"fixation.{name}" for name in ("mean", "spread", "position", "before_turning_back", "next_size")),
    *(f"location_time.{name}" for name in ("mean", "spread", "found", "log_practice")),
    *(f"click.{name}" for name in ("seen", "aim")),
    *(f"radius.{name}" for name in ("mean", "guess", "spread")),
    "quitting",
)
"""All in which one searcher can differ from the next."""

_LogSeconds = Annotated[float, Meta(ge=-20, le=20)]


def fixation_terms(path: Sequence[Point], next_px: Point, *, finds: bool, unit_px: float) -> dict[str, float]:
    """Return what the duration of the last of `path` depends on, given the saccade that ends it."""
    goes = (complex(*next_px) - complex(*path[-1])) / unit_px
    came = (complex(*path[-1]) - complex(*path[-2])) / unit_px if len(path) > 1 else 0j
    return {
        "position": math.log2(min(max(1, len(path) - 1), _LAST_POSITION)),
        "after_first_saccade": len(path) == 2,
        "before_finding": finds,
        "before_turning_back": (goes * came.conjugate()).real < 0,
        "before_a_short_saccade": math.log(_SHORT_SACCADE / min(max(abs(goes), 0.5), _SHORT_SACCADE)),
        "next_size": _log_size(goes),
        "last_size": _log_size(came) if came else 0,
    }


def _log_size(saccade: complex) -> float:
    return math.log(max(abs(saccade), 0.5) / _USUAL_SACCADE)


def report_terms(*, found: bool, n_saccades: int, n_earlier_trials: int, ease: float) -> dict[str, float]:
    """Return what the radius and the time of the click depend on."""
    practice = min(n_earlier_trials, _LAST_TRIAL)
    return {
        "found": found,
        "log_saccades": math.log2(min(max(1, n_saccades), _LAST_POSITION)),
        "practice": practice / 100,
        "log_practice": math.log1p(practice),
        "ease": ease,
    }


def weighted(slopes: Mapping[str, float], terms: Mapping[str, float]) -> float:
    return sum(slope * terms[name] for name, slope in slopes.items())


class Durations(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """Log seconds: evenly spaced quantiles within a participant, and the spread between participants."""

    quantiles: Annotated[list[_LogSeconds], Meta(min_length=2)]
    participant_sd: Annotated[float, Meta(ge=0, le=10)]
    slopes: dict[str, Annotated[float, Meta(ge=-10, le=10)]] = {}
    """What each term adds."""
    typical: dict[str, Real] = {}
    """Each term's mean."""
    spread_slopes: dict[str, Annotated[float, Meta(ge=-10, le=10)]] = {}
    """What each term, less its mean, adds to the log of the spread."""

    @cached_property
    def middle(self) -> float:
        """The mean of what is drawn, which a wider spread must leave as it is."""
        return fmean(low / 2 + high / 2 for low, high in pairwise(self.quantiles))

    def draw(self, rng: np.random.Generator, terms: Mapping[str, float]) -> float:
        index, part = divmod(rng.random() * (len(self.quantiles) - 1), 1)
        low, high = self.quantiles[int(index) : int(index) + 2]
        noise = low + part * (high - low) - self.middle
        stretch = sum(
            slope * (terms[name] - self.typical[name]) for name, slope in self.spread_slopes.items()
        )
        return math.exp(self.middle + weighted(self.slopes, terms) + noise * math.exp(min(stretch, 1)))


class SearchParameters(Struct, frozen=True, forbid_unknown_fields=True):
    """The `search` section of a parameter file."""

    weights: dict[str, Real]
    """Of the read-out, by term."""
    eye_weights: dict[str, Real]
    """Of a read-out fitted without the scene."""
    participant_sd: dict[str, Spread]
    """How much some of the weights differ between participants."""
    fixation: Durations
    location_time: Durations
    click: ClickModel
    radius: RadiusModel
    trait_sd: dict[str, Spread] = {}
    """How much the other `TRAITS` differ."""
    mixing: dict[str, list[Real]] = {}
    """How traits go together: the rows of the Cholesky factor of their correlations."""
    px_per_deg: Annotated[float, Meta(ge=1, le=1000)] | None = None
    """At which its limits of vision are given. Without it, all its lengths are in the pixels shown."""

    @property
    def spreads(self) -> dict[str, float]:
        """The SD between people of each of `TRAITS` in which they differ."""
        of_means = {
            "fixation.mean": self.fixation.participant_sd,
            "location_time.mean": self.location_time.participant_sd,
            "radius.mean": self.radius.participant_sd,
        }
        return {f"weights.{term}": sd for term, sd in self.participant_sd.items()} | of_means | self.trait_sd

    def __post_init__(self) -> None:
        of_reports = report_terms(found=True, n_saccades=1, n_earlier_trials=0, ease=0)
        of_fixations = fixation_terms([(0, 0)], (0, 0), finds=False, unit_px=1)
        if any(len(row) > len(self.mixing) for row in self.mixing.values()):
            raise ValueError("a row of mixing has more numbers than there are rows")
        for given, known in (
            ({*self.weights, *self.participant_sd}, TERMS),
            (self.eye_weights, EYE_TERMS),
            (self.click.guess_weights, GUESS_TERMS),
            ({*self.fixation.slopes, *self.fixation.typical}, of_fixations),
            (self.fixation.spread_slopes, self.fixation.typical),
            (self.location_time.spread_slopes, self.location_time.typical),
            ({*self.trait_sd, *self.mixing}, TRAITS),
            ({*self.location_time.slopes, *self.location_time.typical, *self.radius.slopes}, of_reports),
        ):
            if unknown := set(given) - set(known):
                raise ValueError(f"the model has no term {min(unknown)}")


class KnownScenes(Struct, frozen=True, forbid_unknown_fields=True):
    """The `scenes` section: what the fitted people did in each scene, and a model for those scenes."""

    model: SearchParameters
    crowds: dict[str, Crowd]
    """By `search_digest`."""


class MemoryLoad(Struct, frozen=True, forbid_unknown_fields=True):
    """The `memory` section."""

    power: Annotated[float, Meta(ge=-5, le=5)]
    """With n objects in memory, guidance is divided by n to this power."""


def search_digest(gallery: Gallery, scene: str, cue: str) -> str:
    return digest_of(gallery.digest(scene), gallery.digest(cue))
