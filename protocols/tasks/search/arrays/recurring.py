"""Arrays that come back: where each one's target stands, and which of them each trial has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.planning.randomness import Stream, shuffled
from gazeforage.protocols.planning.task import BlockPlan, Dealer
from gazeforage.protocols.schema.paths import place_at
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.tasks.items.layouts import at_places
from gazeforage.protocols.tasks.items.placing import Room
from gazeforage.protocols.tasks.search.arrays.recipe import recipe_of
from gazeforage.protocols.tasks.search.settings import TARGET, Recurs

_LEAVE_PLACES_ALONE = {
    "noise",
    "contrast",
    "offset",
    "phase",
    "period_px",
    "period_deg",
    "colour",
    "rotation",
    "inside",
}


class Recurring(NamedTuple):
    """One of a participant's arrays. `seed` fixes its distractors, where they recur."""

    array_id: str
    target_place: int
    target_corner_px: tuple[int, int]
    seed: int


def _recurs(cell: Cell) -> Recurs | None:
    return recipe_of(cell.settings).array.recurs


class RecurringArrays:
    """All of one participant's, by name and set size."""

    def __init__(self, blocks: Sequence[BlockPlan], dealer: Dealer) -> None:
        self._dealer = dealer
        self._cells: dict[str, list[Cell]] = {}
        for cell in {id(cell): cell for block in blocks for cell in block.design.cells}.values():
            if (recurs := _recurs(cell)) is not None:
                self._cells.setdefault(recurs.name or "", []).append(cell)
        self._arrays: dict[tuple[str, int], list[Recurring]] = {}
        self._to_come: dict[tuple[str, int], list[Recurring]] = {}
        self._refuse_disagreements()
        for block in blocks:
            if any(map(_recurs, block.design.cells)):
                _refuse_moving_staircases(block, dealer.protocol)
        if self._cells:
            self._make_arrays()

    def of(self, block: BlockPlan) -> list[Recurring | None]:
        """Return each trial's array. If its trials do not go round evenly, the next block makes up for it."""
        rng = self._dealer.rng(Stream.ARRAYS, 1, block.design.index)
        dealt: list[Recurring | None] = [None] * len(block.cells)
        for key, trials in self._trials_of(block).items():
            to_come = self._to_come.setdefault(key, [])
            while len(to_come) < len(trials):
                to_come += shuffled(rng, self._arrays[key])
            for trial in shuffled(rng, trials):
                dealt[trial] = to_come.pop(0)
        return dealt

    def notes_on(self, block: BlockPlan) -> Iterator[str]:
        entry = block.design.entry
        for key, trials in self._trials_of(block).items():
            if len(trials) % len(self._arrays[key]) and not (entry.practice or entry.until):
                yield (
                    f"Block {block.design.source + 1} has {len(trials)} trials for the "
                    f"{len(self._arrays[key])} arrays named {key[0]}, so it cannot show them equally often."
                )

    def _trials_of(self, block: BlockPlan) -> dict[tuple[str, int], list[int]]:
        trials: dict[tuple[str, int], list[int]] = {}
        for trial, cell in enumerate(block.cells):
            if (recurs := _recurs(cell)) is not None:
                trials.setdefault((recurs.name or "", recipe_of(cell.settings).size), []).append(trial)
        return trials

    def _sizes(self, name: str) -> list[int]:
        return sorted({recipe_of(cell.settings).size for cell in self._cells[name]})

    def _count(self, name: str) -> int:
        recurs = _recurs(self._cells[name][0])
        assert recurs is not None
        return recurs.arrays or 1

    def _refuse_disagreements(self) -> None:
        first = None
        for name, cells in self._cells.items():
            for cell in cells:
                first = first or cell
                if _places_of(cell) != _places_of(first):
                    message = (
                        "arrays that recur must all have the same places, items of one size, and the same "
                        f"`places` for the target; {cell.in_words} and {first.in_words} differ."
                    )
                    if recipe_of(cell.settings).array.placement == "ring":
                        message += " For several set sizes, give `ring_places`."
                    raise SettingError(message, place=cell.place_of("search", "array", "recurs"))
                if getattr(_recurs(cell), "arrays", None) != self._count(name):
                    message = f"{name} has {self._count(name)} arrays elsewhere. Give it one number."
                    raise SettingError(message, place=cell.place_of("search", "array", "recurs", "arrays"))
            if self._count(name) % len(self._sizes(name)):
                message = (
                    f"{len(self._sizes(name))} set sizes cannot share {self._count(name)} arrays equally."
                )
                raise SettingError(message, place=cells[0].place_of("search", "array", "recurs", "arrays"))

    def _make_arrays(self) -> None:
        rng = self._dealer.rng(Stream.ARRAYS, 0)
        names = sorted(self._cells)
        cell = self._cells[names[0]][0]
        recipe = recipe_of(cell.settings)
        room = _with_places(recipe.room(self._dealer.slot - 1))
        sets = _alike_places(room, recipe.kinds[TARGET].places or room.open_places, len(names), rng)
        if not sets:
            message = f"the target has too few places for each of {len(names)} names to have its own."
            raise SettingError(message, place=cell.place_of("search", "array", "recurs"))
        for column, name in enumerate(names):
            sizes = self._sizes(name)
            for number in range(self._count(name)):
                place = sets[number % len(sets)][column]
                left, top = at_places(room, np.array([place - 1]), rng)[0].tolist()
                array = Recurring(f"{name}-{number + 1}", place, (left, top), int(rng.random() * 2**52))
                self._arrays.setdefault((name, sizes[number % len(sizes)]), []).append(array)


def _refuse_moving_staircases(block: BlockPlan, protocol: Protocol) -> None:
    for name in block.design.entry.staircases:
        place = place_at(protocol.staircases[name].sets) if name in protocol.staircases else ()
        if place[:2] == ("search", "array") and not _LEAVE_PLACES_ALONE.intersection(place):
            message = "this would move the items of arrays that are to recur. Let it set how they look."
            raise SettingError(message, place=("staircases", name, "sets"))


def _places_of(cell: Cell) -> tuple[object, ...]:
    """Return all that decides where a cell's target can stand."""
    recipe = recipe_of(cell.settings)
    room = _with_places(recipe.room())
    shared = (recipe.array.jitter_px or 0, recipe.array.places_turn, recipe.kinds[TARGET].places)
    return room.centres_px.tobytes(), room.open_places, room.side_px, *shared


def _with_places(room: Room) -> Room:
    """Return a room with numbered places. For items that may stand anywhere, it is a grid."""
    if room.placing.has_places:
        return room
    width, height = room.placing.size_px
    grid = {"rows": height // room.side_px, "columns": width // room.side_px, "area_px": (width, height)}
    placing = room.placing.model_copy(update=grid | {"placement": "grid", "jitter_px": None})
    return Room(placing, room.n_items, room.side_px, room.clear_px)


def _alike_places(room: Room, places: Sequence[int], size: int, rng: np.random.Generator) -> list[list[int]]:
    """Return sets of `size` places. Those that are equally far from the middle come first, shuffled."""
    distances_px = np.hypot(*(room.centres_px - room.middle_px).T).round(1)
    by_distance: dict[float, list[int]] = {}
    for place in sorted(shuffled(rng, sorted(set(places))), key=lambda each: distances_px[each - 1]):
        by_distance.setdefault(distances_px[place - 1], []).append(place)
    equal: list[list[int]] = []
    over: list[int] = []
    for alike in by_distance.values():
        equal += _in_sets(alike, size)
        over += alike[len(alike) // size * size :]
    nearly_equal = [shuffled(rng, each) for each in _in_sets(over, size)]
    return shuffled(rng, equal) + shuffled(rng, nearly_equal)


def _in_sets(places: list[int], size: int) -> list[list[int]]:
    return [places[first : first + size] for first in range(0, len(places) - size + 1, size)]
