"""Where the items of an array start, and which way they drift. A place is the top left of an item."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gazeforage.protocols.foraging.settings import ForagingSettings

MOST_COVERED = 0.4
"""Of the room for items. Squares that are dropped at random jam at 0.56."""
_CANDIDATES = 16
_TRIES = 200
_CLUMP_RADIUS = 0.75
"""In item sides, times the root of the clump's count. It widens while there is no room."""
Places = NDArray[np.intp]


def room_for_free_items(settings: ForagingSettings) -> int:
    """Return the most items that can be scattered or clumped."""
    width, height = settings.size_px
    side_by_side = (width // settings.side_px) * (height // settings.side_px)
    return max(min(1, side_by_side), int(MOST_COVERED * side_by_side))


def in_cells(settings: ForagingSettings, cells: Places, rng: np.random.Generator) -> Places:
    """Return the places of items in these cells: items × (x, y)."""
    rows, columns = np.divmod(cells, settings.columns)
    centres_px = (np.stack([columns, rows], axis=-1) + 0.5) * settings.pitch_px
    jitter_px = settings.jitter_px or 0
    offsets_px = np.floor(rng.random(centres_px.shape) * (2 * jitter_px + 1)) - jitter_px
    places: Places = (np.floor(centres_px - settings.side_px / 2 + 1e-9) + offsets_px).astype(np.intp)
    return places


def anywhere(settings: ForagingSettings, kinds: Sequence[int], rng: np.random.Generator) -> Places:
    """Return places at which no two items overlap. `kinds` has each item's, for clumping."""
    while True:
        places = _dropped(settings, np.array(kinds), rng)
        if places is not None:
            return places


def _dropped(settings: ForagingSettings, kinds: Places, rng: np.random.Generator) -> Places | None:
    """Drop the items in a random order, each at the first free place drawn. None if one finds none."""
    side_px = settings.side_px
    room_px = np.array(settings.size_px) - side_px
    middles_px = _far_apart(int(kinds.max()) + 1, room_px, rng) if settings.placement == "clumped" else None
    places = np.full((len(kinds), 2), -2 * side_px, dtype=np.intp)
    for item in np.argsort(rng.random(len(kinds))).tolist():
        radius_px = _CLUMP_RADIUS * side_px * math.sqrt(np.sum(kinds == kinds[item]))
        for _ in range(_TRIES):
            drawn = rng.random((_CANDIDATES, 2))
            if middles_px is None:
                candidates = np.floor(drawn * (room_px + 1))
            else:
                candidates = np.rint(middles_px[kinds[item]] + radius_px * _in_a_disc(drawn))
                radius_px = min(1.1 * radius_px, math.hypot(*room_px))
            is_inside = ((candidates >= 0) & (candidates <= room_px)).all(axis=1)
            is_free = (abs(candidates[:, None] - places).max(axis=2) >= side_px).all(axis=1) & is_inside
            if is_free.any():
                places[item] = candidates[is_free.argmax()]
                break
        else:
            return None
    return places


def _in_a_disc(uniform: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return points of the unit disc, given two uniform numbers for each."""
    points: NDArray[np.float64] = np.sqrt(uniform[:, :1]) * _directions(uniform[:, 1])
    return points


def _far_apart(count: int, room_px: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.float64]:
    """Return the middles of clumps: each is the one of a few candidates that is furthest from the others."""
    middles = [(0.15 + 0.7 * rng.random(2)) * room_px]
    while len(middles) < count:
        candidates = (0.15 + 0.7 * rng.random((_CANDIDATES, 2))) * room_px
        gaps_px = np.linalg.norm(candidates[:, None] - np.array(middles), axis=2).min(axis=1)
        middles.append(candidates[gaps_px.argmax()])
    return np.array(middles)[np.argsort(rng.random(count))]


def _directions(uniform: NDArray[np.float64]) -> NDArray[np.float64]:
    angles = 2 * np.pi * uniform
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def velocities(speed_px_s: float, shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.float64]:
    """Return a velocity in a random direction for each item, rounded so that any computer gets the same."""
    rounded: NDArray[np.float64] = np.round(speed_px_s * _directions(rng.random(shape)), 2)
    return rounded
