"""Faults of a kind of array, which show only once a cell's settings are put together."""

import math
from collections.abc import Iterator
from itertools import chain, product

import numpy as np

from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.schema.settings import Place, SettingError
from gazeforage.protocols.tasks.items.change_accounts import change_faults
from gazeforage.protocols.tasks.items.changes import late_kinds
from gazeforage.protocols.tasks.items.checks import kind_faults, same_to_see
from gazeforage.protocols.tasks.items.describing import short_name
from gazeforage.protocols.tasks.items.distributions import AnyOf, choices_of
from gazeforage.protocols.tasks.items.kinds import FIGURES, MAX_TYPICAL, typical_alterations
from gazeforage.protocols.tasks.items.placing import room_faults
from gazeforage.protocols.tasks.search.arrays.drawing import as_placed, kinds_of_items
from gazeforage.protocols.tasks.search.arrays.recipe import Recipe, recipe_of
from gazeforage.protocols.tasks.search.settings import MAX_ITEMS, TARGET
from gazeforage.stimuli.items.appearance import Appearance

_Fault = tuple[Place, str]
"""The keys that lead to a setting from `search`, and what is wrong with it."""
_KINDS = ("array", "kinds")


def memory_set_faults(block: BlockDesign) -> Iterator[SettingError]:
    """A block's memory set is drawn once, from what its target can be."""
    recipes = [recipe_of(cell.settings) for cell in block.cells]
    figures = {repr([getattr(recipe.kinds[TARGET], key) for key in FIGURES]) for recipe in recipes}
    if len(figures) > 1:
        message = (
            "a block learns one memory set, so what the target is drawn from cannot vary between its trials."
        )
        yield SettingError(f"{message} Let that factor vary by blocks.", place=("blocks", block.source))


def array_faults(cell: Cell) -> Iterator[SettingError]:
    """Each step relies on those before it having found nothing."""
    recipe = recipe_of(cell.settings)
    for step in (_missing, _unsound_kinds, _miscounted, _misplaced, _at_odds):
        if faults := dict(step(recipe)):
            for keys, message in faults.items():
                where = f"in {cell.in_words}, " if cell.levels else ""
                yield SettingError(f"{where}{message}", place=cell.place_of("search", *keys))
            return


def _missing(recipe: Recipe) -> Iterator[_Fault]:
    if TARGET not in recipe.kinds:
        example = "{target: {shape: T}, other: {shape: L}}"
        yield _KINDS, f"an array needs a kind called `target`, as in `kinds: {example}`."
    for name in recipe.kinds:
        if not name.strip() or not name.isprintable() or "|" in name or len(name) > 40:
            yield (*_KINDS, name), "a kind's name is one line of at most 40 characters, with no |."
    recurs = recipe.array.recurs
    if recurs is not None and None in (recurs.name, recurs.arrays):
        yield ("array", "recurs"), "give a `name`, and the number of `arrays`."


def _unsound_kinds(recipe: Recipe) -> Iterator[_Fault]:
    look = recipe.settings.look
    item_px = recipe.array.side_px
    faults = [
        ((*_KINDS, name, *keys), f"{name}: {message}")
        for name, kind in recipe.kinds.items()
        for keys, message in kind_faults(kind, item_px, look.ink, look.background)
    ]
    yield from faults
    if not faults:
        search = recipe.search
        found = change_faults(
            search.changes, recipe.kinds, item_px, look.ink, look.background, search.longest_s
        )
        yield from ((("changes", *keys), message) for keys, message in found)


def _miscounted(recipe: Recipe) -> Iterator[_Fault]:
    size = ("array", "size")
    counted = sum(recipe.counted.values()) + int(recipe.has_target)
    if (recipe.kinds[TARGET].count or 0) > 1:
        yield (*_KINDS, TARGET, "count"), "a search has one target. For several, use foraging."
    elif recipe.array.size is None and recipe.sharing:
        yield ("array",), f"give `size`, the number of items; or give {recipe.sharing[0]} a `count`."
    elif counted > recipe.size or (counted < recipe.size and not recipe.sharing):
        remedy = "" if counted > recipe.size else " Leave one kind's count out, and it takes the rest."
        yield (
            size,
            f"the target and the counts come to {counted} items, but the size is {recipe.size}.{remedy}",
        )
    elif not 1 <= recipe.size <= MAX_ITEMS:
        yield _KINDS, f"an array has from 1 to {MAX_ITEMS} items; this has {recipe.size}."
    elif recipe.search.absent_share and recipe.has_target and recipe.size > 1 and not recipe.sharing:
        yield (
            ("absent_share",),
            "an array with no target would have one item fewer, which gives the answer away. Give `size`, "
            "and leave one kind's count out.",
        )


def _misplaced(recipe: Recipe) -> Iterator[_Fault]:
    if recipe.array.jitter_px and not recipe.array.has_places:
        yield ("array", "jitter_px"), f"this is for a grid or a ring; the items are {recipe.array.placement}."
    sharing = recipe.sharing
    for first in range(max(1, len(sharing))):  # any of them may get an item that is over
        names = kinds_of_items(recipe, sharing[first:] + sharing[:first], is_absent=not recipe.has_target)
        allowed = [recipe.kinds[name].places for name in as_placed(recipe, names)]
        yield from ((("array", key), message) for key, message in room_faults(recipe.room(), allowed))


def _at_odds(recipe: Recipe) -> Iterator[_Fault]:
    search = recipe.search
    array = recipe.array
    yield from _memory_faults(recipe) if search.memory_set else _twins(recipe)
    yield from _start_faults(recipe)
    is_still = not (array.speed_px_s or array.shuffle_period_s or search.changes)
    if search.window is not None and search.window.blurs and not is_still:
        yield ("window", "with"), "items that move or change cannot be blurred within a frame. Use `grey`."
    if array.recurs is not None and any(kind.places for name, kind in recipe.kinds.items() if name != TARGET):
        yield ("array", "recurs"), "a target that recurs keeps its place, so no other kind can have `places`."
    if array.noise and not any(recipe.settings.look.background):
        yield ("array", "noise"), "noise varies about the background, and black cannot. Set look.background."
    yield from _timing_faults(recipe)
    if search.cue == "word":
        yield from ((("cue",), f"{why} Use a picture as the cue.") for why in _why_not_a_word(recipe))


def _timing_faults(recipe: Recipe) -> Iterator[_Fault]:
    changes = recipe.search.changes
    late = late_kinds(changes, {name: kind.visible for name, kind in recipe.kinds.items()})
    for name, kind in recipe.kinds.items():
        if not kind.visible and name not in late and kind.count != 0:
            remedy = "Let one of `changes` show it, or give it `count: 0`."
            yield (*_KINDS, name, "visible"), f"{name} would never be seen. {remedy}"
    for index, change in enumerate(changes):
        if change.when.taken is not None:
            yield ("changes", index, "when", "taken"), "nothing is taken in search. This is for foraging."
        looked_at = change.when.gaze_on
        may_be_missing = (
            recipe.may_be_absent if looked_at == TARGET else recipe.counted.get(looked_at or "") == 0
        )
        if may_be_missing and recipe.search.answer_keys and change.set.visible and late & set(change.kinds):
            yield (
                ("changes", index, "when", "gaze_on"),
                f"no key counts until every kind has come, and with no {looked_at} this never would.",
            )
    if recipe.may_be_absent and recipe.sharing and not recipe.companions:
        altered = {
            name for change in changes if change.set.said or change.set.inside for name in change.kinds
        }
        if altered & {TARGET, *recipe.sharing}:
            yield (
                ("absent_share",),
                "no distractor comes and goes with the target, so the number of items would give its absence "
                "away. Add a kind with no `count` that does.",
            )


def _why_not_a_word(recipe: Recipe) -> Iterator[str]:
    target = recipe.kinds[TARGET]
    if recipe.figure != "text" and recipe.settings.language != "en":
        yield "shapes and pictures have English names only."
    if recipe.figure != "shape" or recipe.search.memory_set:
        return
    if not isinstance(target.shape, str) or not (target.colour is None or str(target.colour).isalpha()):
        yield "a word can name a target of one shape, in one colour that has a name."
    for name, kind in recipe.kinds.items():
        if name != TARGET and kind.count != 0 and short_name(kind) == short_name(target):
            yield f'the words "{short_name(target)}" would fit {name} too.'


def _twins(recipe: Recipe) -> Iterator[_Fault]:
    """Kinds may begin alike, as placeholders do. They are judged as all the changes leave them."""
    targets = _last_looks(recipe, TARGET)
    for name, kind in recipe.kinds.items():
        if name == TARGET or kind.count == 0:
            continue
        if any(same_to_see(one, other) for one, other in product(targets, _last_looks(recipe, name))):
            yield (*_KINDS, name), f"an item of {name} can look just like the target. Change one of them."


def _last_looks(recipe: Recipe, name: str) -> list[Appearance]:
    looks = list(recipe.typical(recipe.kinds[name]))
    is_visible = True
    own = [change for change in recipe.search.changes if name in change.kinds]
    for change in sorted(own, key=lambda change: change.when.time_of(0)):
        after = (typical_alterations(look, change.set, recipe.settings.look.ink) for look in looks)
        looks = list(dict.fromkeys(chain.from_iterable(after)))[:MAX_TYPICAL]
        is_visible = is_visible if change.set.visible is None else change.set.visible
    return looks if is_visible else []


def _memory_faults(recipe: Recipe) -> Iterator[_Fault]:
    size = recipe.search.memory_set or 0
    if size > len(recipe.learnable):
        yield (
            ("memory_set",),
            f"{size} things cannot be drawn from the target's {len(recipe.learnable)}. List more in its "
            f"`any_of`; or give it no {recipe.figure}, and it takes built-in pictures.",
        )
    for name, kind in recipe.kinds.items():
        choices = getattr(kind, recipe.figure)
        if name == TARGET or choices is None or kind.count == 0:
            continue
        own = set(choices_of(choices))
        can_be_learned = own & set(recipe.learnable)
        if can_be_learned == own and (len(own) <= size or not isinstance(choices, AnyOf)):
            yield (*_KINDS, name), f"all that {name} can be may be in the memory set. Give it more to be."


def _start_faults(recipe: Recipe) -> Iterator[_Fault]:
    room = recipe.room()
    if recipe.search.start == "centre":
        return
    nearest_px = np.zeros(2)  # of the target's places, to the middle
    if recipe.array.placement == "ring":
        offsets_px = np.maximum(0, abs(room.centres_px - room.middle_px) - (recipe.array.jitter_px or 0))
        nearest_px = min(offsets_px, key=lambda offset: math.hypot(*(offset + room.middle_px)))
    furthest_px = math.hypot(*(nearest_px + room.middle_px))
    least_px = recipe.search.min_start_distance_px
    if furthest_px < least_px:
        yield (
            ("min_start_distance_px",),
            f"the array may leave only {furthest_px:.0f} px between the target and the start dot, and "
            f"min_start_distance_px is {least_px}. Lower it, or use `start: centre`.",
        )
