"""The order of blocks for each slot, and other things that take turns."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeVar

from gazeforage.protocols.planning.design import BlockDesign
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.protocol import Block, Protocol

T = TypeVar("T")


def williams_rows(size: int) -> int:
    return size if size % 2 == 0 or size == 1 else 2 * size


def williams_row(size: int, row: int) -> list[int]:
    """Return a row of a Williams design: over all rows, each thing follows each other equally often."""
    row %= williams_rows(size)
    zigzag = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(size)]
    order = [(offset + row) % size for offset in zigzag]
    return order if row < size else order[::-1]


def apportion(total: int, shares: Sequence[float]) -> list[int]:
    """Split `total` by largest remainder, ties to the earlier share."""
    exact = [Fraction(str(share)) for share in shares]
    quotas = [total * share / sum(exact) for share in exact]
    counts = [math.floor(quota) for quota in quotas]
    by_remainder = sorted(range(len(quotas)), key=lambda index: counts[index] - quotas[index])
    for index in by_remainder[: total - sum(counts)]:
        counts[index] += 1
    return counts


def has_share(count: int, total: int, share: float) -> bool:
    """Return whether a count makes up a share, to half a per cent: 0.33 stands for a third."""
    return abs(count / total - share) <= 0.005


def evenly_spread(things: Sequence[T], counts: Sequence[int]) -> list[T]:
    """Return each thing so many times, in an order in which any stretch has about their proportions."""
    places = [((copy + 0.5) / count, index) for index, count in enumerate(counts) for copy in range(count)]
    return [things[index] for _, index in sorted(places)]


def crossed_turn(turn: int, period: int, other_period: int) -> int:
    """Return the step of a rotation that must not keep pace with another, which moves one step a turn.

    Each run of `period` turns takes every step. Each run of `period * other_period` takes every pair.
    """
    return turn + turn // math.lcm(period, other_period)


def _stretches(blocks: Sequence[BlockDesign]) -> list[list[BlockDesign]]:
    """Return what moves as one: a block, or all the blocks of an entry that has `times`."""
    stretches: dict[tuple[int, int], list[BlockDesign]] = {}
    for block in blocks:
        stretches.setdefault((block.source, 0 if block.entry.times > 1 else block.index), []).append(block)
    return list(stretches.values())


def _moves(protocol: Protocol, entry: Block) -> bool:
    return protocol.block_order != "fixed" and not entry.practice and task_named(entry.task).has_trials


def _exchangeable(protocol: Protocol, stretches: Sequence[list[BlockDesign]]) -> list[list[int]]:
    """Return the sets of stretches that trade places. Equal ones differ only if all share their stimuli."""
    held = {name for entry in protocol.blocks for name in entry.hold}
    # Nothing passes a block that finds a value for others to hold.
    barriers = [source for source, entry in enumerate(protocol.blocks) if held & set(entry.adapt)]
    sets: dict[tuple[int, str, int], list[int]] = {}
    for place, (block, *_) in enumerate(stretches):
        entry = block.entry
        if _moves(protocol, entry):
            among = entry.task if protocol.block_order == "balanced" else ""
            side = bisect_left(barriers, block.source) + bisect_right(barriers, block.source)
            sets.setdefault((entry.visit, among, side), []).append(place)
    return [
        places
        for places in sets.values()
        if protocol.same_stimuli or not _are_equal([stretches[place][0] for place in places])
    ]


def _are_equal(blocks: Sequence[BlockDesign]) -> bool:
    return all((block.entry, block.levels) == (blocks[0].entry, blocks[0].levels) for block in blocks)


def _round_size(protocol: Protocol, stretch: list[BlockDesign]) -> int:
    """Return how many of its blocks trade places within each repetition."""
    entry = stretch[0].entry
    return len(stretch) // entry.times if _moves(protocol, entry) else 1


def _periods(protocol: Protocol, stretches: Sequence[list[BlockDesign]]) -> tuple[int, int]:
    """Return the numbers of slots that balance the order of the stretches, and the order within them."""
    among = math.lcm(*(williams_rows(len(places)) for places in _exchangeable(protocol, stretches)))
    within = math.lcm(*(williams_rows(_round_size(protocol, stretch)) for stretch in stretches))
    return among, within


def block_order(protocol: Protocol, blocks: Sequence[BlockDesign], slot: int) -> list[int]:
    """Return indices into `blocks` in the order that a slot, counted from 1, runs them."""
    stretches = _stretches(blocks)
    moved = list(stretches)
    for places in _exchangeable(protocol, stretches):
        for place, source in zip(places, williams_row(len(places), slot - 1), strict=True):
            moved[place] = stretches[places[source]]
    among, within = _periods(protocol, stretches)
    turn = slot - 1 if among == 1 else crossed_turn(slot - 1, within, among)
    order = []
    for stretch in moved:
        size = _round_size(protocol, stretch)
        for first in range(0, len(stretch), size):
            order += [stretch[first + place].index for place in williams_row(size, turn)]
    return order


def cycle_length(protocol: Protocol, blocks: Sequence[BlockDesign]) -> int:
    """Return the number of slots over which the order of blocks is fully balanced."""
    return math.prod(_periods(protocol, _stretches(blocks)))
