"""A kind of array in words: for a paper's Methods, and for `check`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.planning.prose import counted, in_ms, listed, px_and_deg
from gazeforage.protocols.planning.task import Extent
from gazeforage.protocols.tasks.items.change_accounts import changes_in_words
from gazeforage.protocols.tasks.items.changes import late_kinds
from gazeforage.protocols.tasks.items.describing import in_words
from gazeforage.protocols.tasks.search.arrays.recipe import Recipe, built_in_pictures, recipe_of
from gazeforage.protocols.tasks.search.drawing import Cue, cue_boxes, room_for
from gazeforage.protocols.tasks.search.settings import TARGET, search_of

_MOST_LINES = 12
_Length = Callable[[float], str]


def array_methods(recipe: Recipe, distance_px: float) -> list[str]:
    array = recipe.array
    length = partial(px_and_deg, distance_px=distance_px)
    sentences = [
        f"Arrays held {counted(recipe.size, 'item')} of {length(array.side_px)}, {_placed(recipe, length)}."
    ]
    if recipe.has_target:
        share = recipe.search.absent_share
        absent = f", and was absent in {100 * share:.3g} % of trials" if share else ""
        sentences.append(f"The target was a {_kind(recipe, TARGET, length)}{absent}.")
    distractors = [
        f"{_kind(recipe, name, length)} ({count}{_named(recipe, name)})"
        for name, count in recipe.counted.items()
        if count
    ]
    rest = "in equal numbers" if len(recipe.sharing) > 1 else "the rest"
    if recipe.sharing:
        kinds = listed(
            _kind(recipe, name, length) + _named(recipe, name, alone=True) for name in recipe.sharing
        )
        distractors.append(f"{kinds}, {rest}" if distractors or len(recipe.sharing) > 1 else kinds)
    if distractors:
        sentences.append(f"The distractors were: {'; '.join(distractors)}.")
    if array.noise:
        sentences.append(f"They lay on 1/f noise with an RMS contrast of {array.noise:g}.")
    if array.speed_px_s:
        sentences.append(f"Items drifted at {length(array.speed_px_s)} a second.")
    if array.shuffle_period_s:
        sentences.append(f"Items took new places every {in_ms(array.shuffle_period_s)}.")
    if (recurs := array.recurs) is not None:
        kept = "all places and distractors" if recurs.keep == "layout" else "only the target's place"
        sentences.append(
            f"Each participant had {counted(recurs.arrays or 0, 'array')} named {recurs.name}, which "
            f"recurred in every block with {kept} kept."
        )
    return sentences + changes_in_words(recipe.search.changes, length)


def _named(recipe: Recipe, name: str, *, alone: bool = False) -> str:
    """A kind's name matters only if a change speaks of it."""
    if not recipe.search.changes:
        return ""
    return f" (kind {name})" if alone else f", kind {name}"


def _kind(recipe: Recipe, name: str, length: _Length) -> str:
    kind = recipe.kinds[name]
    words = "picture from Noto Color Emoji" if kind.picture == built_in_pictures() else in_words(kind, length)
    if kind.places:
        words += f" in place {listed(kind.places, 'or')}"
    return words if kind.visible else f"{words}, hidden at first"


def _placed(recipe: Recipe, length: _Length) -> str:
    array = recipe.array
    area = " × ".join(map(length, array.size_px))
    if array.placement == "ring":
        rings = "a ring with a radius" if len(array.radius_px or ()) == 1 else "rings with radii"
        radii = listed(map(length, array.radius_px or ()))
        words = f"in {len(recipe.room().centres_px)} places on {rings} of {radii}"
        if array.places_turn:
            words += ", whose numbering turned by one place from each participant to the next"
    elif array.placement == "grid":
        words = f"in a grid of {array.rows} rows and {array.columns} columns over {area}"
    else:
        words = f"{'clumped by kind' if array.placement == 'clumped' else 'scattered'} over {area}"
    return f"{words}, jittered by up to {length(array.jitter_px)}" if array.jitter_px else words


def array_extents(recipe: Recipe) -> Iterator[Extent]:
    array = recipe.array
    key = "area_px" if array.area_px else "radius_px" if array.placement == "ring" else "cell_px"
    yield Extent("the array", array.size_px, f"search.array.{key}")
    search = recipe.search
    if search.is_cued and search.cue != "word":
        cues = [Cue("", size_px=(recipe.room().side_px,) * 2)] * (search.memory_set or 1)
        yield Extent(
            "the cue", room_for(cue_boxes(cues, search.cue_scale, array.size_px)), "search.cue_scale"
        )


def answer_clocks(cells: Sequence[Cell]) -> list[str]:
    """Return a line on each kind of trial whose `answer_time_s` does not run from the array's onset."""
    lines = []
    for cell in cells:
        search = search_of(cell.settings)
        kinds = search.array.kinds if search.array and search.answers else {}
        if late := late_kinds(search.changes, {name: kind.visible for name, kind in kinds.items()}):
            lines.append(f"in {cell.in_words}, answer_time_s runs from the coming of {listed(sorted(late))}")
    return list(dict.fromkeys(lines))[:_MOST_LINES]


def array_label(cells: Sequence[Cell]) -> str:
    sizes = sorted({recipe_of(cell.settings).size for cell in cells})
    return f"arrays of {listed(sizes, 'or') if len(sizes) <= 6 else f'{sizes[0]} to {sizes[-1]}'} items"


def array_sizes_px(cells: Sequence[Cell]) -> dict[str, list[tuple[int, ...]]]:
    arrays = [recipe_of(cell.settings).array for cell in cells]
    return {
        "array": [array.size_px for array in arrays],
        "item": [(array.side_px,) for array in arrays],
        "ring radius": [(radius_px,) for array in arrays for radius_px in array.radius_px or ()],
    }
