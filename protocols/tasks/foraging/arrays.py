"""Drawing the array of a foraging trial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from gazeforage.protocols.planning.balance import apportion
from gazeforage.protocols.planning.randomness import one_of, shuffled
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.foraging.conditions import Condition
from gazeforage.protocols.tasks.foraging.dealing import BlockPictures
from gazeforage.protocols.tasks.foraging.records import ForagingStarted
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of


@dataclass(kw_only=True)
class ForagingTrial(TrialSpec):
    record: ForagingStarted
    dealt: BlockPictures
    layouts: NDArray[np.intp]
    """The cell of each of `record.items` in each layout. Items that are placed freely have 0."""
    corners_px: NDArray[np.intp] | None = None
    """Unless the items fill their cells, the top left of each: layouts × things × (x, y)."""
    velocities_px_s: NDArray[np.float64] | None = None


def draw_array(trial: TrialSpec) -> ForagingTrial:
    settings = foraging_of(trial.settings)
    pictures: BlockPictures = trial.dealt
    rng = trial.rng()
    items = draw_items(settings.played, len(pictures.targets), len(pictures.distractors), rng)
    worth = [pictures.values[item] for item in items if item < len(pictures.values)]
    best = sorted((value for value in worth if value > 0), reverse=True)[: settings.max_clicks]
    record = ForagingStarted(
        **structs.asdict(trial.record),
        condition=settings.condition or "",
        targets=pictures.targets,
        values=pictures.values,
        distractors=pictures.distractors,
        items=items,
        upper_bound=sum(best),
    )
    common = trial.changed(record=record, size_px=settings.size_px, band_px=settings.status_band_px)
    return _placed(ForagingTrial(**common, layouts=draw_layouts(settings, len(items), rng)), rng)


def _placed(trial: ForagingTrial, rng: np.random.Generator) -> ForagingTrial:
    settings = foraging_of(trial.settings)
    if settings.fills_cells:
        return trial
    if settings.placement == "grid":
        trial.corners_px = in_cells(settings, trial.layouts, rng)
    else:
        trial.corners_px = np.array([anywhere(settings, trial.record.items, rng) for _ in trial.layouts])
    if settings.speed_px_s:
        trial.velocities_px_s = velocities(settings.speed_px_s, trial.layouts.shape, rng)
    return trial


def _target_counts(condition: Condition, n_targets: int, n_items: int, rng: np.random.Generator) -> list[int]:
    if condition.counts:
        return list(one_of(rng, condition.counts))
    left = condition.target_total(n_items)
    if condition.shares:
        return apportion(left, one_of(rng, condition.shares))
    counts = []
    for _ in range(n_targets - 1):
        counts.append(one_of(rng, range(left + 1)))
        left -= counts[-1]
    return shuffled(rng, [*counts, left])


def draw_items(
    condition: Condition, n_targets: int, n_distractors: int, rng: np.random.Generator
) -> tuple[int, ...]:
    """Return, for each thing in an array, its index into `targets + distractors`."""
    if condition.targets:
        return tuple(index for index, kind in enumerate(condition.kinds) for _ in range(kind.count))
    n_items = one_of(rng, condition.items)
    counts = _target_counts(condition, n_targets, n_items, rng)
    targets = [target for target, count in enumerate(counts) for _ in range(count)]
    distractors = n_targets + (rng.random(n_items - len(targets)) * n_distractors).astype(int)
    return (*targets, *distractors.tolist())


def draw_layouts(settings: ForagingSettings, n_items: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the cell of each thing in each layout: layouts × things."""
    if settings.placement != "grid":
        return np.zeros((settings.n_layouts, n_items), dtype=np.intp)
    return np.argsort(rng.random((settings.n_layouts, settings.rows * settings.columns)))[:, :n_items]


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
