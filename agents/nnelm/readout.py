"""Where people look next, and where they guess: each a softmax over cells of a weighted sum of maps."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from gazeforage.agents.nnelm.crowd import Crowd
from gazeforage.agents.nnelm.lattice import CELL_PX, Lattice, Map
from gazeforage.agents.nnelm.prior import position_terms
from gazeforage.agents.nnelm.scene_features import SceneMaps
from gazeforage.stimuli.geometry import Point

EYE_TERMS = (
    "x_squared",
    "y_squared",
    "y",
    "first_off_centre",
    "log_distance",
    "distance",
    "distance_first",
    "distance_late",
    "vertical_distance",
    "same_place",
    "visited",
    "onward",
)
"""What needs no scene: place, saccade length and direction, refixation, and return."""
SCENE_TERMS = (
    "log_prior",
    "cosine",
    "correlation",
    "toward_match",
    "match",
    "match_near",
    "match_first",
    "match_second",
    "match_late",
    "log_gain",
)
"""Saliency, likeness to the cue, the pull of the best match, and nnELM's expected information gain."""
CROWD_TERMS = ("crowd", "crowd_first", "match_by_ease")
"""Where other people looked in this scene, at any time and at first, and how easy they found it."""
TERMS = EYE_TERMS + SCENE_TERMS + CROWD_TERMS
GUESS_TERMS = (
    "x_squared",
    "y_squared",
    "y",
    "log_prior",
    "cosine",
    "correlation",
    "log_posterior",
    "log_nearest_fixation",
    "log_last_fixation",
    "crowd",
    "crowd_guesses",
)
_NEAR_CELLS = 5.0
_LATE_FIXATIONS = 12

Flat = NDArray[np.float32]
"""One value for each cell, row by row."""


class Steady(NamedTuple):
    """The maps that hold for a whole search."""

    lattice: Lattice
    places: NDArray[np.complex64]
    """Of the cells' centres, as x + iy in cells of 32 px."""
    position: Flat
    """3 × cells."""
    log_prior: Flat
    cosine: Flat
    correlation: Flat
    toward_match: Flat
    match: Flat
    crowd: Flat
    crowd_first: Flat
    crowd_guesses: Flat
    ease: float

    def offsets(self, at_px: Point) -> NDArray[np.complex64]:
        return self.places - complex(*at_px) / CELL_PX

    def nearest_cells(self, fixations: Sequence[Point]) -> Flat:
        """Return each cell's distance from the nearest of some fixations."""
        at = np.array([complex(*each) / CELL_PX for each in fixations], np.complex64)
        nearest: Flat = abs(self.places - at[:, None]).min(0)
        return nearest


@lru_cache(maxsize=1024)
def steady_maps(scene: SceneMaps) -> Steady:
    """Return those of a scene that nobody else has searched."""
    log_prior, similarity = scene.log_prior, scene.similarity
    correlation = similarity["correlation"]
    sharpened = np.exp(20 * correlation)
    cosine, correlation, match = gaussian_filter([similarity["cosine"], correlation, sharpened], (0, 1, 1))
    rows, columns = np.indices(match.shape)
    best_row, best_column = divmod(int(match.argmax()), match.shape[1])
    toward = -np.log1p(np.hypot(rows - best_row, columns - best_column)) * bool(np.ptp(correlation))
    x_px, y_px = scene.lattice.centres()
    places = ((x_px + 1j * y_px[:, None]) / CELL_PX).ravel().astype(np.complex64)
    position = position_terms(*match.shape).reshape(3, -1).astype(np.float32)
    maps = (log_prior - log_prior.mean(), cosine, correlation, toward, np.sqrt(match / match.max()))
    prior, cosine, correlation, toward, match = (_flat(each) for each in maps)
    nothing = np.zeros_like(prior)
    return Steady(
        scene.lattice,
        places,
        position,
        prior,
        cosine,
        correlation,
        toward,
        match,
        nothing,
        nothing,
        nothing,
        0.0,
    )


def with_crowd(steady: Steady, crowd: Crowd) -> Steady:
    looks, first_looks, guesses = (_flat(each) for each in crowd.log_densities(steady.lattice))
    return steady._replace(crowd=looks, crowd_first=first_looks, crowd_guesses=guesses, ease=crowd.ease)


def _flat(values: Map) -> Flat:
    return values.ravel().astype(np.float32)


def terms(scene: Steady, fixations: Sequence[Point], gain: Map) -> Flat:
    """Return `TERMS` × cells after the last of `fixations`. Distances are in cells of 32 px."""
    offsets = scene.offsets(fixations[-1])
    distance = abs(offsets)
    log_distance = np.log1p(distance)
    squared = distance * distance
    first = len(fixations) == 1
    late = math.log(min(len(fixations), _LATE_FIXATIONS))
    visited = onward = nothing = np.zeros_like(distance)
    if not first:
        visited = _bell(np.square(scene.nearest_cells(fixations[-_LATE_FIXATIONS:-1])) / 4)
        if step := complex(*fixations[-1]) - complex(*fixations[-2]):
            onward = (offsets * (abs(step) / step)).real / (distance + 1e-9)
    position, match = scene.position, scene.match
    maps = [
        *position,
        position[0] + position[1] if first else nothing,
        log_distance,
        distance,
        distance if first else nothing,
        late * log_distance,
        abs(offsets.imag),
        _bell(squared),
        visited,
        onward,
        scene.log_prior,
        scene.cosine,
        scene.correlation,
        scene.toward_match,
        match,
        match * _bell(squared / (2 * _NEAR_CELLS**2)),
        match if first else nothing,
        match if len(fixations) == 2 else nothing,
        match * late,
        np.log(gain.ravel() * (gain.size / gain.sum()) + 0.01),
        scene.crowd,
        scene.crowd_first if first else nothing,
        scene.ease * scene.toward_match,
    ]
    return np.array(maps, np.float32)


def guess_terms(scene: Steady, fixations: Sequence[Point], posterior: Map) -> Flat:
    """Return `GUESS_TERMS` × cells at the end of a search."""
    maps = [
        *scene.position,
        scene.log_prior,
        scene.cosine,
        scene.correlation,
        np.log(posterior.ravel() * posterior.size + 0.1),
        np.log1p(scene.nearest_cells(fixations)),
        np.log1p(scene.nearest_cells(fixations[-1:])),
        scene.crowd,
        scene.crowd_guesses,
    ]
    return np.array(maps, np.float32)


def _bell(exponent: Flat) -> Flat:
    """Return exp(-exponent). It stops short of the subnormal numbers, which are slow."""
    return np.asarray(np.exp(-np.minimum(exponent, 30)))


def logits(weights: Flat, maps: Flat) -> Flat:
    """Return the log odds of each cell, given a weight for each of the first terms."""
    summed: Flat = np.einsum("t,tc->c", weights, maps[: len(weights)])
    return summed


def chances(log_odds: Flat) -> Flat:
    odds = _bell(log_odds.max() - log_odds)
    return odds / float(odds.sum())
