"""The order of blocks for each slot, and other things that take turns."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeVar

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
