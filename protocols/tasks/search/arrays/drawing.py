"""Making one array out of what was dealt to its trial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from gazeforage.protocols.planning.randomness import Stream, one_of, shuffled, stream_rng
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.items.describing import short_name
from gazeforage.protocols.tasks.items.kinds import Kind, appearance_of
from gazeforage.protocols.tasks.items.layouts import Layout, draw_layout
from gazeforage.protocols.tasks.items.placing import Allowed, Room
from gazeforage.protocols.tasks.search.arrays.cues import cue_of, cues_for
from gazeforage.protocols.tasks.search.arrays.dealing import DealtArray
from gazeforage.protocols.tasks.search.arrays.recipe import Recipe, recipe_of
from gazeforage.protocols.tasks.search.drawing import Cue, SearchTrial
from gazeforage.protocols.tasks.search.records import DrawnArray, SearchStarted
from gazeforage.protocols.tasks.search.settings import TARGET
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.patterns import Noise
from gazeforage.stimuli.scenes.masks import MASK_KEYS

_STARTS_TRIED = 256


@dataclass(kw_only=True)
class ArrayTrial(SearchTrial):
    array: DrawnArray
    room: Room
    placed_as: list[str]
    """For each item, the kind whose places it may take. A stand-in takes the target's."""
    seed: int
    """Fixes its changes and shuffles."""


def with_array(trial: TrialSpec) -> ArrayTrial:
    dealt: DealtArray = trial.dealt
    recipe = recipe_of(trial.settings)
    search = recipe.search
    room = recipe.room(dealt.turn)
    rng = trial.rng()
    kinds = _kinds_for(recipe, dealt, rng)
    sought = _draw_item(recipe, kinds[TARGET], rng)
    names, appearances, layout = _items(recipe, room, kinds, dealt, rng)
    if not dealt.absent:
        appearances[0] = sought
    start_px = _start(recipe, room, layout, rng)
    order = np.argsort(layout.places or rng.random(len(names))).tolist()
    if dealt.absent and names == [TARGET]:  # nothing can stand in for a lone target
        order = []
    unordered = as_placed(recipe, names)
    placed_as = [unordered[item] for item in order]
    array = DrawnArray(
        recipe.array.size_px,
        room.side_px,
        tuple(names[item] for item in order),
        tuple(appearances[item] for item in order),
        Layout(*(tuple(part[item] for item in order) if part else () for part in structs.astuple(layout))),
        target=None if dealt.absent else order.index(0),
        roles=tuple(placed_as) if dealt.absent and not recipe.companions else (),
        hidden=tuple(name for name, kind in kinds.items() if not kind.visible),
        noise=Noise(recipe.array.noise, _seed(rng)) if recipe.array.noise else None,
        array_id=dealt.recurring.array_id if dealt.recurring else None,
    )
    cues = _cues(recipe, kinds[TARGET], sought, rng)
    record = SearchStarted(
        **structs.asdict(trial.record),
        scene="",
        max_saccades=dealt.budget,
        absent=dealt.absent,
        cued=tuple(cue.name for cue in cues if cue.name) if search.is_cued else dealt.members,
        start_px=start_px,
        array=array,
    )
    return ArrayTrial(
        **trial.changed(record=record, size_px=array.size_px),
        cues=cues,
        mask_key=one_of(rng, MASK_KEYS),
        start_px=start_px,
        array=array,
        room=room,
        placed_as=placed_as,
        seed=_seed(rng),
    )


def _seed(rng: np.random.Generator) -> int:
    return int(rng.random() * 2**52)


def _kinds_for(recipe: Recipe, dealt: DealtArray, rng: np.random.Generator) -> dict[str, Kind]:
    """A memory set that is not the block's is drawn for the trial."""
    if dealt.members:
        return recipe.kinds_for(dealt.members, dealt.kept_out)
    if recipe.search.memory_set:
        members = shuffled(rng, recipe.learnable)[: recipe.search.memory_set]
        return recipe.kinds_for(members, members)
    return recipe.kinds


def _draw_item(recipe: Recipe, kind: Kind, rng: np.random.Generator) -> Appearance:
    return appearance_of(kind, rng, recipe.array.side_px, recipe.settings.look.ink)


def kinds_of_items(recipe: Recipe, sharing: Sequence[str], *, is_absent: bool) -> list[str]:
    """Return each item's kind. The first is the target, or what stands in for it; the others are the same.

    The kinds that share the rest take turns in the order of `sharing`. The stand-in is the next in turn that
    comes and goes with the target, if any does.
    """
    counted = [name for name, count in recipe.counted.items() for _ in range(count)]
    n_shared = recipe.size - len(counted) - 1
    if n_shared < 0:
        return counted
    turns = [sharing[turn % len(sharing)] for turn in range(n_shared + len(sharing))]
    next_in_turn = sorted(turns[n_shared:], key=lambda name: name not in recipe.companions)
    return [next_in_turn[0] if is_absent and sharing else TARGET, *counted, *turns[:n_shared]]


def as_placed(recipe: Recipe, names: Sequence[str]) -> list[str]:
    """Return `kinds_of_items` with the stand-in called the target, so that its place gives nothing away."""
    return list(names) if names[0] in recipe.counted else [TARGET, *names[1:]]


def _items(
    recipe: Recipe, room: Room, kinds: dict[str, Kind], dealt: DealtArray, rng: np.random.Generator
) -> tuple[list[str], list[Appearance], Layout]:
    """Return each item's kind, look and place, with the target first. What recurs has numbers of its own."""
    recurring = dealt.recurring
    place_rng = look_rng = rng
    if recurring is not None and getattr(recipe.array.recurs, "keep", None) == "layout":
        place_rng = stream_rng(recurring.seed, Stream.ARRAYS, 0)
        look_rng = stream_rng(recurring.seed, Stream.ARRAYS, 1)
    names = kinds_of_items(recipe, shuffled(place_rng, recipe.sharing), is_absent=dealt.absent)
    allowed: list[Allowed] = [kinds[name].places for name in as_placed(recipe, names)]
    if recurring is not None:
        allowed[0] = (recurring.target_place,)
    corner_px = None if recurring is None else recurring.target_corner_px
    layout = draw_layout(room, kind_numbers(as_placed(recipe, names)), allowed, place_rng, corner_px)
    others = [_draw_item(recipe, kinds[name], look_rng) for name in names[1:]]
    return names, [_draw_item(recipe, kinds[names[0]], look_rng), *others], layout


def kind_numbers(names: Sequence[str]) -> list[int]:
    """Return a number for each item's kind, by which to clump them."""
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    return [numbers[name] for name in names]


def _start(recipe: Recipe, room: Room, layout: Layout, rng: np.random.Generator) -> Point:
    """Return a dot that is far from the first item, target or not, and if it can be, on no item."""
    width, height = room.placing.size_px
    if recipe.search.start == "centre":
        return width / 2, height / 2
    centres_px = np.array(layout.corners_px) + room.side_px / 2
    tried_px = np.rint(rng.random((_STARTS_TRIED, 2)) * (width, height))
    is_far = np.hypot(*(tried_px - centres_px[0]).T) >= recipe.search.min_start_distance_px
    if not is_far.any():
        corners = [(x_px, y_px) for x_px in (0.0, float(width)) for y_px in (0.0, float(height))]
        return max(corners, key=lambda corner: math.dist(corner, centres_px[0]))
    far_px = tried_px[is_far]
    reach_px = room.side_px / 2 + recipe.settings.start_dot.radius_px
    is_clear = (abs(far_px[:, None] - centres_px).max(axis=2) >= reach_px).all(axis=1)
    x_px, y_px = far_px[is_clear.argmax()].tolist()
    return x_px, y_px


def _cues(recipe: Recipe, target: Kind, sought: Appearance, rng: np.random.Generator) -> list[Cue]:
    search = recipe.search
    if not search.is_cued:
        return []
    if search.memory_set:
        cues = shuffled(rng, cues_for(recipe, target))
        return [Cue(_in_words(cue.name)) for cue in cues] if search.cue == "word" else cues
    if search.cue == "word":
        return [Cue(sought.text or _in_words(name_of(sought.picture or "")) or short_name(target))]
    return [cue_of("", sought)]


def _in_words(name: str) -> str:
    """Return `hot dog` for `hot-dog` or `food/hot-dog.png`."""
    return name.rpartition("/")[2].partition(".")[0].replace("-", " ")
