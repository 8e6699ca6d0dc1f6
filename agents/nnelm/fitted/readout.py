"""Where people look next, and where they guess: each a softmax over cells of a weighted sum of maps."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from gazeforage.agents.nnelm.lattice import CELL_PX, Lattice, Map
from gazeforage.agents.nnelm.prior import position_terms
from gazeforage.agents.nnelm.scene_features import SceneMaps
from gazeforage.stimuli.geometry import Point, Size

_Cells = list[Annotated[int, Meta(ge=0, le=10**6)]]
_FLOOR = 0.15
"""This share of a density's mean is added to it, so that no place is ruled out."""
_BLUR_CELLS = 0.8


class Crowd(Struct, frozen=True, forbid_unknown_fields=True):
    """Each list has a cell for each event, pooled over people."""

    looks: _Cells
    first_looks: _Cells
    guesses: _Cells
    """Clicks that missed the target."""
    ease: Annotated[float, Meta(ge=-20, le=20)]
    """The log odds of a right report, over those of other scenes with the same budgets."""

    def log_densities(self, lattice: Lattice) -> list[Map]:
        return [_log_density(cells, lattice) for cells in (self.looks, self.first_looks, self.guesses)]


def _log_density(cells: Sequence[int], lattice: Lattice) -> Map:
    size = lattice.rows * lattice.columns
    counts = np.bincount(np.array(cells, dtype=int), minlength=size)[:size].reshape(lattice.shape)
    if not counts.any():
        return np.zeros(lattice.shape)
    density = gaussian_filter(counts / counts.mean(), _BLUR_CELLS)
    return np.asarray(np.log(density + _FLOOR))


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
    "log_distance_first",
    "log_distance_second",
    "log_distance_by_last",
    "level",
    "across_from_path",
    "down_from_path",
)
"""What needs no scene: place, saccade length and direction, refixation, return, and the path's spread."""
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
_UNITS_IN_A_SCENE = 32
_SPREAD_UNITS = 8

Flat = NDArray[np.float32]
"""One value for each cell, row by row."""


class Scale(NamedTuple):
    """People's saccades grow with the scene, and what they can make out goes by degrees."""

    unit_px: float = CELL_PX
    """Saccades are measured in this."""
    vision: float = 1.0
    """A pixel is as hard to see across as so many of the parameters' own."""


def scale_of(size_px: Size, px_per_deg: float, fitted_px_per_deg: float | None) -> Scale:
    if fitted_px_per_deg is None:
        return Scale()
    return Scale(max(size_px) / _UNITS_IN_A_SCENE, fitted_px_per_deg / px_per_deg)


class Steady(NamedTuple):
    """The maps that hold for a whole search."""

    lattice: Lattice
    scale: Scale
    x: Flat
    y: Flat
    """Of the cells' centres, in the scale's units."""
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

    @property
    def for_fixations(self) -> tuple[Flat, ...]:
        return (
            self.log_prior,
            self.cosine,
            self.correlation,
            self.toward_match,
            self.match,
            self.crowd,
            self.crowd_first,
        )

    def nearest_cells(self, fixations: Sequence[Point]) -> Flat:
        """Return each cell's distance from the nearest of some fixations, in the scale's units."""
        at = np.array(fixations, np.float32) / self.scale.unit_px
        squared: Flat = (np.square(self.x - at[:, :1]) + np.square(self.y - at[:, 1:])).min(0)
        return np.sqrt(squared)


@lru_cache(maxsize=1024)
def steady_maps(scene: SceneMaps, scale: Scale) -> Steady:
    """Return those of a scene that nobody else has searched."""
    log_prior, similarity = scene.log_prior, scene.similarity
    correlation = similarity["correlation"]
    sharpened = np.exp(20 * correlation)
    cosine, correlation, match = gaussian_filter([similarity["cosine"], correlation, sharpened], (0, 1, 1))
    rows, columns = np.indices(match.shape)
    best_row, best_column = divmod(int(match.argmax()), match.shape[1])
    toward = -np.log1p(np.hypot(rows - best_row, columns - best_column))
    if not np.ptp(correlation):  # no place matches best
        toward = np.zeros_like(toward)
    x, y = (_flat(each / scale.unit_px) for each in np.meshgrid(*scene.lattice.centres()))
    position = position_terms(*match.shape).reshape(3, -1).astype(np.float32)
    maps = (log_prior - log_prior.mean(), cosine, correlation, toward, np.sqrt(match / match.max()))
    prior, cosine, correlation, toward, match = (_flat(each) for each in maps)
    nothing = np.zeros_like(prior)
    return Steady(
        scene.lattice,
        scale,
        x,
        y,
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


def terms(scenes: Sequence[Steady], paths: Sequence[Sequence[Point]], gains: Map) -> Flat:
    """Return searches × `TERMS` × cells, after the last fixation of each path. Distances are in the units
    of the scale, which the scenes share, like their lattice.
    """
    x, y, position = scenes[0].x, scenes[0].y, scenes[0].position
    facts = np.array([_facts(scene, path) for scene, path in zip(scenes, paths, strict=True)], np.float32)
    at_x, at_y, heading_x, heading_y, first, second, late, ease, last_size, path_x, path_y = facts.T[
        ..., None
    ]
    log_prior, cosine, correlation, toward_match, match, crowd, crowd_first = np.array(
        [scene.for_fixations for scene in scenes]
    ).swapaxes(0, 1)
    right, down = x - at_x, y - at_y
    squared = right * right + down * down
    distance = np.sqrt(squared)
    log_distance = np.log(1 + distance)
    scale = scenes[0].scale
    near = _NEAR_CELLS * CELL_PX / (scale.unit_px * scale.vision)
    gains = gains.reshape(len(scenes), -1)
    maps = [
        *position,
        first * (position[0] + position[1]),
        log_distance,
        distance,
        first * distance,
        late * log_distance,
        abs(down),
        _bell(squared),
        (1 - first) * _bell(_squared_from_earlier(scenes[0], paths) / 4),
        (right * heading_x + down * heading_y) / (distance + 1e-9),
        first * log_distance,
        second * log_distance,
        last_size * log_distance,
        abs(right) / (distance + 1e-9),
        (1 - first) * np.square((x - path_x) / _SPREAD_UNITS),
        (1 - first) * np.square((y - path_y) / _SPREAD_UNITS),
        log_prior,
        cosine,
        correlation,
        toward_match,
        match,
        match * _bell(squared / (2 * near**2)),
        first * match,
        second * match,
        late * match,
        np.log(gains * (len(x) / gains.sum(1, keepdims=True)) + 0.01),
        crowd,
        first * crowd_first,
        ease * toward_match,
    ]
    stacked = np.empty((len(scenes), len(TERMS), len(x)), np.float32)
    for place, each in enumerate(maps):
        stacked[:, place] = each
    return stacked


def _facts(scene: Steady, path: Sequence[Point]) -> tuple[float, ...]:
    """Return the single numbers that `terms` needs of one search."""
    at = complex(*path[-1])
    step = at - complex(*path[-2]) if len(path) > 1 else 0
    heading = step / abs(step) if step else 0j
    late = math.log(min(len(path), _LATE_FIXATIONS))
    last_size = math.log((1 + abs(step) / scene.scale.unit_px) / 6) if step else 0
    at /= scene.scale.unit_px
    is_first, is_second = len(path) == 1, len(path) == 2
    chosen = path[1:][-_LATE_FIXATIONS:] or path
    middle = sum(complex(*each) for each in chosen) / len(chosen) / scene.scale.unit_px
    of_the_saccade = (at.real, at.imag, heading.real, heading.imag)
    return *of_the_saccade, is_first, is_second, late, scene.ease, last_size, middle.real, middle.imag


def _squared_from_earlier(scene: Steady, paths: Sequence[Sequence[Point]]) -> Flat:
    """Return searches × cells: the squared distance from the nearest recent fixation before the present one.

    (x - a)² is x² - 2ax + a², so one product gives all the distances. Short paths are repeated.
    """
    recent = [(list(path[-_LATE_FIXATIONS:-1] or path) * _LATE_FIXATIONS)[:_LATE_FIXATIONS] for path in paths]
    at = np.array(recent, np.float32) / scene.scale.unit_px
    x, y = scene.x, scene.y
    of_fixations = np.concatenate([-2 * at, (at * at).sum(2, keepdims=True)], 2)
    nearest: Flat = (of_fixations @ np.array([x, y, np.ones_like(x)])).min(1) + (x * x + y * y)
    return nearest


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


def _bell(exponent: Map) -> Flat:
    """Return exp(-exponent). It stops short of the subnormal numbers, which are slow."""
    return np.asarray(np.exp((-exponent).clip(-30, 0)))


def logits(weights: Flat, maps: Flat) -> Flat:
    """Return the log odds of each cell, given a weight for each of the first terms. It takes a batch too."""
    return (weights[..., None, :] @ maps[..., : weights.shape[-1], :])[..., 0, :]


def chances(log_odds: Flat) -> Flat:
    odds = _bell(log_odds.max(-1, keepdims=True) - log_odds)
    odds /= odds.sum(-1, keepdims=True)
    return odds
