"""The order in which a slot runs its blocks."""

import math
from collections.abc import Sequence

from gazeforage.protocols.balance import williams_row, williams_rows
from gazeforage.protocols.design import BlockDesign
from gazeforage.protocols.registry import task_named
from gazeforage.protocols.schema import Protocol


def _exchangeable(protocol: Protocol, blocks: Sequence[BlockDesign]) -> list[list[int]]:
    """Return the sets of blocks that trade places. Equal blocks differ only if all share their stimuli."""
    sets: dict[tuple[int, str], list[BlockDesign]] = {}
    for block in blocks:
        entry = block.entry
        if protocol.block_order != "fixed" and not entry.practice and task_named(entry.task).has_trials:
            among = entry.task if protocol.block_order == "balanced" else ""
            sets.setdefault((entry.visit, among), []).append(block)
    return [
        [block.index for block in members]
        for members in sets.values()
        if protocol.same_stimuli or not _are_equal(members)
    ]


def _are_equal(blocks: Sequence[BlockDesign]) -> bool:
    return all((block.entry, block.levels) == (blocks[0].entry, blocks[0].levels) for block in blocks)


def block_order(protocol: Protocol, blocks: Sequence[BlockDesign], slot: int) -> list[int]:
    """Return indices into `blocks` in the order that a slot, counted from 1, runs them."""
    order = list(range(len(blocks)))
    for places in _exchangeable(protocol, blocks):
        for place, source in zip(places, williams_row(len(places), slot - 1), strict=True):
            order[place] = places[source]
    return order


def cycle_length(protocol: Protocol, blocks: Sequence[BlockDesign]) -> int:
    """Return the number of slots over which the order of blocks is fully balanced."""
    return math.lcm(*(williams_rows(len(places)) for places in _exchangeable(protocol, blocks)))
