"""The order of blocks for each slot."""

import math

from gazeforage.protocols.schema import Protocol


def _williams_rows(size: int) -> int:
    return size if size % 2 == 0 or size == 1 else 2 * size


def williams_row(size: int, row: int) -> list[int]:
    """Return a row of a Williams design: over all rows, each thing follows each other equally often."""
    row %= _williams_rows(size)
    zigzag = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(size)]
    order = [(offset + row) % size for offset in zigzag]
    return order if row < size else order[::-1]


def _exchangeable(protocol: Protocol) -> list[list[int]]:
    """Return the groups of blocks that trade places. Equal blocks differ only if all share their stimuli."""
    groups: dict[str, list[int]] = {}
    for index, block in enumerate(protocol.blocks):
        if not block.practice and protocol.block_order != "fixed":
            groups.setdefault(block.task if protocol.block_order == "balanced" else "", []).append(index)
    return [
        places
        for places in groups.values()
        if protocol.same_stimuli or len({protocol.blocks[place] for place in places}) > 1
    ]


def block_order(protocol: Protocol, slot: int) -> list[int]:
    """Return indices into `protocol.blocks` in the order that a slot, counted from 1, runs them."""
    order = list(range(len(protocol.blocks)))
    for places in _exchangeable(protocol):
        for place, source in zip(places, williams_row(len(places), slot - 1), strict=True):
            order[place] = places[source]
    return order


def cycle_length(protocol: Protocol) -> int:
    """Return the number of slots over which the order of blocks is fully balanced."""
    return math.lcm(*(_williams_rows(len(places)) for places in _exchangeable(protocol)))
