"""Dealing blocks of arrays: each trial's treatment, its memory set, and the array that recurs in it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.randomness import Stream, shuffled
from gazeforage.protocols.planning.task import BlockPlan, Dealer
from gazeforage.protocols.tasks.items.kinds import Kind
from gazeforage.protocols.tasks.search.arrays.cues import cues_for
from gazeforage.protocols.tasks.search.arrays.recipe import Recipe, recipe_of
from gazeforage.protocols.tasks.search.arrays.recurring import Recurring, RecurringArrays
from gazeforage.protocols.tasks.search.drawing import Cue, Opening
from gazeforage.protocols.tasks.search.settings import MAX_LEARNED, TARGET
from gazeforage.protocols.tasks.search.treatments import Treatments


class DealtArray(NamedTuple):
    """`members` is the block's memory set, if it has one. No distractor is one of `kept_out`."""

    budget: int | None
    absent: bool
    turn: int
    recurring: Recurring | None
    opening: Opening | None
    members: tuple[str, ...]
    kept_out: frozenset[str]

    @property
    def has_no_target(self) -> bool:
        return self.absent


def deal_arrays(blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
    plans = [BlockPlan(block, dealer.cells_of(block)) for block in blocks]
    treatments = Treatments(dealer)
    recurring = RecurringArrays(plans, dealer)
    memory_sets = _memory_sets(blocks, dealer)
    learned = frozenset(name for members in memory_sets.values() for name in members)
    openings: dict[int, Opening | None] = {}
    for plan in plans:
        cells = plan.design.cells
        members = memory_sets.get(id(cells), ())
        if id(cells) not in openings:
            openings[id(cells)] = _opening(plan.design, members, learned, dealer)
        plan.dealt = [
            DealtArray(
                budget,
                absent or not recipe_of(cell.settings).has_target,
                dealer.slot - 1,
                array,
                openings[id(cells)],
                members,
                learned,
            )
            for cell, (budget, absent), array in zip(
                plan.cells, treatments.of(plan), recurring.of(plan), strict=True
            )
        ]
        plan.notes = list(recurring.notes_on(plan))
    return plans


def _memory_sets(blocks: Sequence[BlockDesign], dealer: Dealer) -> dict[int, tuple[str, ...]]:
    """Return the set of each block that keeps one, by the identity of its cells, which repetitions share.

    The blocks take theirs in turn from one shuffle, so no two share a member while there are enough.
    """
    memory_sets = {}
    n_taken = 0
    for block in {id(block.cells): block for block in blocks}.values():
        recipe = recipe_of(block.cells[0].settings)
        size = recipe.search.memory_set
        if size and recipe.search.opens_with_targets:
            names = shuffled(dealer.rng(Stream.MEMORY), recipe.learnable)
            memory_sets[id(block.cells)] = tuple(names[(n_taken + n) % len(names)] for n in range(size))
            n_taken += size
    return memory_sets


def _opening(
    block: BlockDesign, members: tuple[str, ...], learned: frozenset[str], dealer: Dealer
) -> Opening | None:
    cells = [cell for cell in block.cells if recipe_of(cell.settings).search.opens_with_targets]
    if not cells:
        return None
    sought: dict[Cue, None] = {}
    others: dict[Cue, None] = {}
    for recipe, name, kind in _kinds_of(cells, members, learned):
        (sought if name == TARGET else others).update(dict.fromkeys(cues_for(recipe, kind)))
        if len(sought) >= MAX_LEARNED and others:
            break
    names = {cue.name for cue in sought}
    foils = shuffled(dealer.rng(Stream.MEMORY, block.index), [cue for cue in others if cue not in sought])
    foils = [cue._replace(name=f"not {cue.name}") if cue.name in names else cue for cue in foils]
    return Opening(
        _told_apart(list(sought)[:MAX_LEARNED]),
        _told_apart(foils[: recipe_of(cells[0].settings).search.foils]),
        partial(dealer.rng, Stream.RECOGNITION, block.index),
    )


def _kinds_of(
    cells: Sequence[Cell], members: tuple[str, ...], learned: frozenset[str]
) -> Iterator[tuple[Recipe, str, Kind]]:
    for cell in cells:
        recipe = recipe_of(cell.settings)
        kinds = recipe.kinds_for(members, learned) if members else recipe.kinds
        yield from ((recipe, name, kind) for name, kind in kinds.items())


def _told_apart(cues: Sequence[Cue]) -> tuple[Cue, ...]:
    """Number those that share a name, as a T in two rotations does."""
    names = [cue.name for cue in cues]
    return tuple(
        cue._replace(name=f"{cue.name} {names[: place + 1].count(cue.name)}")
        if names.count(cue.name) > 1
        else cue
        for place, cue in enumerate(cues)
    )
