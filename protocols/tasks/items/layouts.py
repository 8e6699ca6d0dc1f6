"""Drawing a place for each item of an array."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gazeforage.protocols.planning.randomness import shuffled
from gazeforage.protocols.tasks.items.placing import Allowed, Room, matched
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Point

_CANDIDATES = 16
_TRIES = 200
_FRESH_STARTS = 200
_CLUMP_RADIUS = 0.75
"""In item sides, times the root of the clump's count. It widens while there is no room."""
Corners = NDArray[np.intp]
"""The top left of each item's square: items × (x, y)."""


class Layout(Struct, frozen=True, omit_defaults=True):
    """Where an array's items stand: the top left of each one's square, its numbered place, and its drift."""

    corners_px: tuple[tuple[int, int], ...]
    places: tuple[int, ...] = ()
    velocities_px_s: tuple[Point, ...] = ()


def draw_layout(
    room: Room,
    kinds: Sequence[int],
    allowed: Sequence[Allowed],
    rng: np.random.Generator,
    first_corner_px: tuple[int, int] | None = None,
) -> Layout:
    """`kinds` and `allowed` have an entry for each item. The first item may be given its corner."""
    places: list[int] = []
    if room.placing.has_places:
        places = draw_places(room, allowed, rng)
        corners_px = at_places(room, np.array(places, dtype=np.intp) - 1, rng)
        if first_corner_px is not None:
            corners_px[0] = first_corner_px
    else:
        corners_px = anywhere(room, kinds, rng, first_corner_px)
    speed_px_s = room.placing.speed_px_s
    drift = velocities(speed_px_s, (len(kinds),), rng).tolist() if speed_px_s else ()
    return Layout(tuple(map(tuple, corners_px.tolist())), tuple(places), tuple(map(tuple, drift)))


def draw_places(room: Room, allowed: Sequence[Allowed], rng: np.random.Generator) -> list[int]:
    """Return each item's numbered place. Those with the fewest to choose from choose first."""
    bound = [item for item, places in enumerate(allowed) if places]
    bound.sort(key=lambda item: len(allowed[item] or ()))
    chosen = matched([shuffled(rng, allowed[item] or ()) for item in bound])
    assert chosen is not None, "room_faults has found none"
    place_of = dict(zip(bound, chosen, strict=True))
    taken = set(chosen)
    left = (place for place in shuffled(rng, room.open_places) if place not in taken)
    return [place_of[item] if item in place_of else next(left) for item in range(len(allowed))]


def at_places(room: Room, places: NDArray[np.intp], rng: np.random.Generator) -> Corners:
    """Return the corners of items on some places, which count from 0 here and may have any shape."""
    centres_px = room.centres_px[places]
    jitter_px = room.placing.jitter_px or 0
    offsets_px = np.floor(rng.random(centres_px.shape) * (2 * jitter_px + 1)) - jitter_px
    rounding = 1e-9 if room.placing.placement == "grid" else 0.5
    corners_px: Corners = (np.floor(centres_px - room.side_px / 2 + rounding) + offsets_px).astype(np.intp)
    return corners_px


def anywhere(
    room: Room, kinds: Sequence[int], rng: np.random.Generator, first_corner_px: tuple[int, int] | None = None
) -> Corners:
    """Return corners at which no two items overlap. `kinds` has each item's, for clumping."""
    for _ in range(_FRESH_STARTS):
        corners_px = _dropped(room, np.array(kinds, dtype=np.intp), rng, first_corner_px)
        if corners_px is not None:
            return corners_px
    raise GazeforageError(
        f"{len(kinds)} items of {room.side_px} px find no room. Lower item_px, or raise area_px."
    )


def _dropped(
    room: Room, kinds: NDArray[np.intp], rng: np.random.Generator, first_corner_px: tuple[int, int] | None
) -> Corners | None:
    """Drop the items in a random order, each at the first free place drawn. None if one finds none."""
    side_px = room.side_px
    last_px = np.array(room.placing.size_px) - side_px
    is_clumped = room.placing.placement == "clumped"
    middles_px = _far_apart(int(kinds.max(initial=0)) + 1, last_px, rng) if is_clumped else None
    corners_px = np.full((len(kinds), 2), -2 * side_px, dtype=np.intp)
    order = np.argsort(rng.random(len(kinds))).tolist()
    if first_corner_px is not None:
        corners_px[0] = first_corner_px
        order.remove(0)
    for item in order:
        radius_px = _CLUMP_RADIUS * side_px * math.sqrt(np.sum(kinds == kinds[item])) if is_clumped else 0
        for _ in range(_TRIES):
            drawn = rng.random((_CANDIDATES, 2))
            if middles_px is None:
                candidates = np.floor(drawn * (last_px + 1))
                is_free = np.ones(_CANDIDATES, dtype=bool)
            else:
                candidates = np.rint(middles_px[kinds[item]] + radius_px * _in_a_disc(drawn))
                radius_px = min(1.1 * radius_px, math.hypot(*last_px))
                is_free = ((candidates >= 0) & (candidates <= last_px)).all(axis=1)
            across_px, down_px = abs(candidates.T[:, :, None] - corners_px.T[:, None])
            is_free &= np.maximum(across_px, down_px).min(axis=1) >= side_px
            if room.clear_px:
                is_free &= abs(candidates - last_px / 2).max(axis=1) >= side_px / 2 + room.clear_px
            if is_free.any():
                corners_px[item] = candidates[is_free.argmax()]
                break
        else:
            return None
    return corners_px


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
