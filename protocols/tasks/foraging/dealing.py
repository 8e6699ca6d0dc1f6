"""Dealing pictures and values to foraging blocks."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.randomness import Stream, shuffled
from gazeforage.protocols.planning.task import BlockPlan, Dealer
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of
from gazeforage.stimuli.gallery import key_of


class Pictures(NamedTuple):
    targets: tuple[str, ...]
    distractors: tuple[str, ...]
    foils: tuple[str, ...]


class BlockPictures(NamedTuple):
    """What stays the same through the trials of one condition in a block."""

    targets: tuple[str, ...]
    values: tuple[int, ...]
    distractors: tuple[str, ...]
    foils: tuple[str, ...]
    test_rng: Callable[[int], np.random.Generator]
    """Shuffles the recognition tests, given the attempt."""
    keys: Mapping[str, str] = {}
    """The gallery's key for each name that is not a picture of the pool."""
    turn: int = 0
    """How many slots came before this one."""

    def key(self, name: str) -> str:
        return self.keys.get(name) or key_of("item", name)


class _Decks:
    """The pool, shuffled. No picture comes twice until it runs out."""

    def __init__(self, dealer: Dealer) -> None:
        self.reshuffled = False
        self._items = dealer.catalogue.items
        self._rng = dealer.rng(Stream.PICTURES)
        self._left: dict[bool, list[str]] = {}

    def draw(self, cells: Sequence[Cell], n_targets: int) -> Pictures:
        """Return enough pictures for each of some cells."""
        settings = [foraging_of(cell.settings) for cell in cells]
        most_targets = max(each.played.n_targets for each in settings)
        n_distractors = max(each.distractor_types for each in settings)
        n_foils = max(each.foils for each in settings)
        needed = most_targets + n_distractors + n_foils
        held_out = settings[0].played.held_out and any(item.held_out for item in self._items)
        if len(self._left.get(held_out, ())) < needed:
            self.reshuffled |= held_out in self._left
            names = [item.name for item in self._items if item.held_out == held_out]
            self._left[held_out] = shuffled(self._rng, names)
        deck = self._left[held_out]
        if len(deck) < needed:
            raise SettingError(
                f"A block of {settings[0].condition} needs {needed} different pictures ({most_targets} "
                f"targets, {n_distractors} distractor types and {n_foils} foils), but there are {len(deck)}. "
                "Add pictures, or lower foraging.distractor_types.",
                place=("blocks", cells[0].source),
            )
        counts = (n_targets, n_distractors, n_foils)
        return Pictures(*(tuple(deck.pop() for _ in range(count)) for count in counts))


def deal_pictures(plans: Sequence[BlockPlan], dealer: Dealer) -> None:
    """Give each trial its `BlockPictures`. Each condition in each block has its own, or its set's."""
    sharing: dict[tuple[object, ...], list[Cell]] = {}
    for plan in plans:
        for cell in plan.design.cells:
            if not foraging_of(cell.settings).played.targets:
                sharing.setdefault(_owner(plan.design, foraging_of(cell.settings)), []).append(cell)
    decks = _Decks(dealer)
    alternatives = _Alternatives(dealer)
    drawn: dict[tuple[object, ...], Pictures] = {}
    for plan in plans:
        by_cell = {}
        for cell in plan.design.cells:
            settings = foraging_of(cell.settings)
            values = alternatives.values_for(cell)
            test_rng = partial(dealer.rng, Stream.RECOGNITION, plan.design.index)
            if settings.played.targets:
                by_cell[id(cell)] = of_named_kinds(settings, test_rng, dealer.turn)
                continue
            owner = _owner(plan.design, settings)
            if owner not in drawn:
                n_targets = max(foraging_of(each.settings).played.n_targets for each in sharing[owner])
                drawn[owner] = decks.draw(
                    sharing[owner], n_targets if len(sharing[owner]) > 1 else len(values)
                )
            pictures = drawn[owner]
            by_cell[id(cell)] = BlockPictures(
                pictures.targets[: len(values)],
                values,
                pictures.distractors[: settings.distractor_types],
                pictures.foils[: settings.foils],
                test_rng,
                turn=dealer.turn,
            )
        plan.dealt = [by_cell[id(cell)] for cell in plan.cells]
    if decks.reshuffled:
        needed = sum(len(part) for pictures in drawn.values() for part in pictures)
        plans[0].notes = [
            f"The blocks need {needed} pictures, more than the pool can give, so some are reused, and a "
            "target may return as a distractor. To avoid that, add pictures or lower "
            "foraging.distractor_types."
        ]


def of_named_kinds(
    settings: ForagingSettings, test_rng: Callable[[int], np.random.Generator], turn: int
) -> BlockPictures:
    """Its own distractors are the foils."""
    condition = settings.played
    names = condition.item_names
    distractors = names[len(condition.targets) :]
    return BlockPictures(
        names[: len(condition.targets)],
        condition.values[0],
        distractors,
        distractors[: settings.foils],
        test_rng,
        {name: kind.key for name, kind in zip(names, condition.kinds, strict=True)},
        turn,
    )


def _owner(block: BlockDesign, settings: ForagingSettings) -> tuple[object, ...]:
    picture_set = settings.played.picture_set
    return (block.index, settings.condition) if picture_set is None else (picture_set,)


class _Alternatives:
    """A condition's alternative values advance with the slot, and with each entry of `blocks` that has it."""

    def __init__(self, dealer: Dealer) -> None:
        cycle, place = divmod(dealer.turn, dealer.order_cycle)
        self._turn = cycle + place  # one more in each cycle, so that they cross the orders of blocks
        self._entries: Counter[str | None] = Counter()
        self._earlier: dict[tuple[int, str | None], int] = {}

    def values_for(self, cell: Cell) -> tuple[int, ...]:
        settings = foraging_of(cell.settings)
        key = (cell.source, settings.condition)
        if key not in self._earlier:
            self._earlier[key] = self._entries[settings.condition]
            self._entries[settings.condition] += 1
        alternatives = settings.played.values
        return alternatives[(self._turn + self._earlier[key]) % len(alternatives)]
