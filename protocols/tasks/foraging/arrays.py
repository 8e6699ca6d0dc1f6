"""Drawing the array of a foraging trial."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from gazeforage.protocols.planning.balance import apportion
from gazeforage.protocols.planning.randomness import one_of, shuffled
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.foraging.conditions import DISTRACTOR, TARGET, Condition
from gazeforage.protocols.tasks.foraging.dealing import BlockPictures, of_named_kinds
from gazeforage.protocols.tasks.foraging.records import ForagingStarted
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of
from gazeforage.protocols.tasks.items.changes import Change
from gazeforage.protocols.tasks.items.kinds import Kind, appearance_of, roomiest
from gazeforage.protocols.tasks.items.layouts import anywhere, at_places, draw_places, velocities
from gazeforage.protocols.tasks.items.placing import Allowed, Room, square_for
from gazeforage.stimuli.items.appearance import Appearance

_OF_THE_POOL = Kind(picture="of the pool")
_SEEDS = 2**31


@dataclass(kw_only=True)
class ForagingTrial(TrialSpec):
    record: ForagingStarted
    dealt: BlockPictures
    layouts: NDArray[np.intp]
    """The place of each of `record.items` in each layout, from 0. Items that are placed freely have 0."""
    corners_px: NDArray[np.intp] | None = None
    """Unless the items fill their cells, the top left of each one's square: layouts × things × (x, y)."""
    velocities_px_s: NDArray[np.float64] | None = None
    seed_of_changes: int = 0


def draw_array(trial: TrialSpec) -> ForagingTrial:
    settings = foraging_of(trial.settings)
    pictures: BlockPictures = trial.dealt
    if settings.played.targets:  # a staircase may have changed them since they were dealt
        pictures = of_named_kinds(settings, pictures.test_rng, pictures.turn)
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
    common = trial.changed(
        record=record, dealt=pictures, size_px=settings.size_px, band_px=settings.status_band_px
    )
    room = room_of(settings, len(items), pictures.turn)
    drawn = ForagingTrial(**common, layouts=_draw_layouts(settings, room, rng))
    if not settings.fills_cells:
        _place(drawn, room, rng)
    if settings.draws_items:
        record.square_px = room.side_px
        _draw_looks(drawn, rng)
    return drawn


def named_kinds(settings: ForagingSettings) -> list[tuple[str, Kind]]:
    """Return each kind with the name that `changes` know it by. Two kinds stand for all of the pool."""
    condition = settings.played
    if not condition.targets:
        return [(TARGET, _OF_THE_POOL), (DISTRACTOR, _OF_THE_POOL)]
    names = condition.kind_names(len(condition.targets), len(condition.distractors))
    return list(zip(names, condition.kinds, strict=True))


def room_of(settings: ForagingSettings, n_items: int, turn: int = 0) -> Room:
    if not settings.draws_items and settings.placement != "ring":
        return Room(settings, n_items, settings.side_px)
    squares = _square_for_all(
        tuple((name, kind.model_copy(update={"count": None})) for name, kind in named_kinds(settings)),
        settings.side_px,
        settings.changes,
    )
    return Room(settings, n_items, squares[0], turn=turn, is_round=squares[1])


@lru_cache(maxsize=64)
def _square_for_all(
    kinds: tuple[tuple[str, Kind], ...], item_px: int, changes: tuple[Change, ...]
) -> tuple[int, bool]:
    largest = []
    for name, kind in kinds:
        largest += roomiest(kind, item_px, [change.set for change in changes if name in change.kinds])
    return square_for(largest)


def allowed_places(condition: Condition, n_items: int) -> list[Allowed]:
    """Return the places that each thing may take."""
    if not condition.targets:
        return [None] * n_items
    return [kind.places for kind in condition.kinds for _ in range(kind.count or 0)]


def _draw_layouts(settings: ForagingSettings, room: Room, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the place of each thing in each layout: layouts × things."""
    if not settings.has_places:
        return np.zeros((settings.n_layouts, room.n_items), dtype=np.intp)
    allowed = allowed_places(settings.played, room.n_items)
    if settings.placement == "ring" or any(allowed):
        return np.array([draw_places(room, allowed, rng) for _ in range(settings.n_layouts)], np.intp) - 1
    return np.argsort(rng.random((settings.n_layouts, settings.rows * settings.columns)))[:, : room.n_items]


def _place(trial: ForagingTrial, room: Room, rng: np.random.Generator) -> None:
    settings = foraging_of(trial.settings)
    if settings.has_places:
        trial.corners_px = at_places(room, trial.layouts, rng)
    else:
        trial.corners_px = np.array([anywhere(room, trial.record.items, rng) for _ in trial.layouts])
    if settings.speed_px_s:
        trial.velocities_px_s = velocities(settings.speed_px_s, trial.layouts.shape, rng)


def _draw_looks(trial: ForagingTrial, rng: np.random.Generator) -> None:
    settings = foraging_of(trial.settings)
    record = trial.record
    kinds = settings.played.kinds
    if kinds:
        ink = trial.settings.look.ink
        looks = [appearance_of(kinds[item], rng, settings.side_px, ink) for item in record.items]
        record.hidden = tuple(thing for thing, item in enumerate(record.items) if not kinds[item].visible)
    else:
        keys = [trial.dealt.key(name) for name in (*record.targets, *record.distractors)]
        looks = [Appearance(float(settings.side_px), picture=keys[item]) for item in record.items]
    record.appearances = tuple(looks)
    trial.seed_of_changes = int(rng.random() * _SEEDS)


def kinds_of_things(settings: ForagingSettings, started: ForagingStarted) -> list[str]:
    """Return the name of each thing's kind."""
    names = settings.played.kind_names(len(started.targets), len(started.distractors))
    return [names[item] for item in started.items]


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
        return tuple(index for index, kind in enumerate(condition.kinds) for _ in range(kind.count or 0))
    n_items = one_of(rng, condition.items)
    counts = _target_counts(condition, n_targets, n_items, rng)
    targets = [target for target, count in enumerate(counts) for _ in range(count)]
    distractors = n_targets + (rng.random(n_items - len(targets)) * n_distractors).astype(int)
    return (*targets, *distractors.tolist())
