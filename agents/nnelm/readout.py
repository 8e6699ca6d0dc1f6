"""Where people look next: a softmax over cells of a weighted sum of maps, nnELM's own among them."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from gazeforage.agents.nnelm.lattice import CELL_PX, Map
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
TERMS = EYE_TERMS + SCENE_TERMS
_NEAR_CELLS = 5.0
_LATE_FIXATIONS = 12
_position_terms = lru_cache(maxsize=256)(position_terms)


@lru_cache(maxsize=1024)
def _scene_terms(scene: SceneMaps) -> NDArray[np.float64]:
    """Return the first five of `SCENE_TERMS`, which hold for a whole search."""
    log_prior, similarity = scene.log_prior, scene.similarity
    correlation = similarity["correlation"]
    sharpened = np.exp(20 * correlation)
    cosine, correlation, match = gaussian_filter([similarity["cosine"], correlation, sharpened], (0, 1, 1))
    rows, columns = np.indices(match.shape)
    best_row, best_column = divmod(int(match.argmax()), match.shape[1])
    toward = -np.log1p(np.hypot(rows - best_row, columns - best_column))
    return np.stack([log_prior - log_prior.mean(), cosine, correlation, toward, np.sqrt(match / match.max())])


def terms(scene: SceneMaps, fixations: Sequence[Point], gain: Map) -> Map:
    """Return `TERMS` × cells after the last of `fixations`. Distances are in cells of 32 px."""
    lattice = scene.lattice
    x_px, y_px = lattice.centres()
    offsets = [((x_px - x) / CELL_PX, (y_px[:, None] - y) / CELL_PX) for x, y in fixations[-_LATE_FIXATIONS:]]
    dx, dy = offsets.pop()
    distance = np.sqrt(dx * dx + dy * dy)
    first, late = len(fixations) == 1, math.log(min(len(fixations), _LATE_FIXATIONS))
    visited = onward = np.zeros(lattice.shape)
    for old_dx, old_dy in offsets:
        visited = np.maximum(visited, np.exp(-(old_dx**2) / 4) * np.exp(-(old_dy**2) / 4))
    if not first and (length := math.dist(*fixations[-2:])):
        (from_x, from_y), (to_x, to_y) = fixations[-2:]
        onward = (dx * (to_x - from_x) + dy * (to_y - from_y)) / (length * (distance + 1e-9))
    position, fixed = _position_terms(*lattice.shape), _scene_terms(scene)
    match = fixed[-1]
    maps = [
        *position,
        first * (position[0] + position[1]),
        np.log1p(distance),
        distance,
        late * np.log1p(distance),
        np.broadcast_to(abs(dy), lattice.shape),
        np.exp(-(distance**2)),
        visited,
        onward,
        *fixed,
        match * np.exp(-0.5 * (distance / _NEAR_CELLS) ** 2),
        match * first,
        match * (len(fixations) == 2),
        match * late,
        np.log(gain / gain.mean() + 0.01),
    ]
    return np.array(maps).reshape(len(TERMS), -1)


def chances(weights: NDArray[np.float64], maps: Map) -> NDArray[np.float64]:
    """Return the chance of each cell, given a weight for each of the first terms."""
    logits = np.einsum("t,tc->c", weights, maps[: len(weights)])
    odds: NDArray[np.float64] = np.exp(logits - logits.max())
    return odds / float(odds.sum())
