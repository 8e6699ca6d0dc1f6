"""The parameters of `nnelm-fitted`, and the terms that its durations and reports depend on."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from gazeforage.agents.nnelm.fitted.readout import EYE_TERMS, GUESS_TERMS, TERMS, Crowd
from gazeforage.agents.nnelm.report import ClickModel, RadiusModel, Real, Spread
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Point

FITTED_FILE = Path(__file__).with_name("fitted.json")
_LAST_POSITION = 12
_LAST_TRIAL = 134
"""Nothing changes beyond the lengths of the searches and the sessions that were fitted."""

_LogSeconds = Annotated[float, Meta(ge=-20, le=20)]


def fixation_terms(path: Sequence[Point], next_px: Point, *, finds: bool) -> dict[str, float]:
    """Return what the duration of the last of `path` depends on, given the saccade that ends it."""
    turns_back = False
    if len(path) > 1:
        came = complex(*path[-1]) - complex(*path[-2])
        goes = complex(*next_px) - complex(*path[-1])
        turns_back = (goes * came.conjugate()).real < 0
    return {
        "position": math.log2(min(max(1, len(path) - 1), _LAST_POSITION)),
        "after_first_saccade": len(path) == 2,
        "before_finding": finds,
        "before_turning_back": turns_back,
    }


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


class Durations(Struct, frozen=True, forbid_unknown_fields=True):
    """Log seconds: evenly spaced quantiles within a participant, and the spread between participants."""

    quantiles: Annotated[list[_LogSeconds], Meta(min_length=2)]
    participant_sd: Annotated[float, Meta(ge=0, le=10)]
    slopes: dict[str, Annotated[float, Meta(ge=-10, le=10)]] = {}
    """What each term adds."""

    def draw(self, rng: np.random.Generator, trait: float, terms: Mapping[str, float]) -> float:
        index, part = divmod(rng.random() * (len(self.quantiles) - 1), 1)
        low, high = self.quantiles[int(index) : int(index) + 2]
        return math.exp(
            low + part * (high - low) + trait * self.participant_sd + weighted(self.slopes, terms)
        )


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

    def __post_init__(self) -> None:
        of_reports = report_terms(found=True, n_saccades=1, n_earlier_trials=0, ease=0)
        for given, known in (
            ({*self.weights, *self.participant_sd}, TERMS),
            (self.eye_weights, EYE_TERMS),
            (self.click.guess_weights, GUESS_TERMS),
            (self.fixation.slopes, fixation_terms([(0, 0)], (0, 0), finds=False)),
            ({*self.location_time.slopes, *self.radius.slopes}, of_reports),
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
