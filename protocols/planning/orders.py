"""Which cells a block's trials are in, and in what order: weights, shares, runs and tables."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.planning.randomness import shuffled
from gazeforage.protocols.planning.runs import Runs, order_within, why_impossible
from gazeforage.protocols.schema.factors import REPEAT, SWITCH, Factor
from gazeforage.protocols.schema.settings import SettingError

DEFAULT_TRIALS = 5
"""In each cell of a block that gives no number."""
MAX_TRIALS_IN_RUNS = 2000
"""Of a block in which a factor limits its runs."""
_LONGEST_DEFAULT_ROUND = 200
_GOLDEN = Fraction(618, 1000)


def is_weighted(block: BlockDesign) -> bool:
    return any(factor.weights for factor in block.by_trial.values())


def has_own_order(block: BlockDesign) -> bool:
    """Return whether a block asks for more than its cells equally often, shuffled."""
    limits_runs = any(factor.limits_runs for factor in block.by_trial.values())
    return bool(block.rows) or is_weighted(block) or limits_runs


def usual_count(block: BlockDesign) -> int:
    """Return a block's `trials`; or else its table's rows, or 5 for each cell in whole rounds of weights."""
    if block.entry.trials is not None:
        return block.entry.trials
    count = len(block.rows) or DEFAULT_TRIALS * len(block.cells)
    if not is_weighted(block):
        return count
    whole_round = math.lcm(*((share / len(cells)).denominator for share, cells in _by_weight(block)))
    if whole_round > max(count, _LONGEST_DEFAULT_ROUND):
        return count
    return math.ceil(count / whole_round) * whole_round


def _by_weight(block: BlockDesign) -> list[tuple[Fraction, list[Cell]]]:
    """Return the cells that have the same levels of the weighted factors, with their share of the trials."""
    weights = {name: factor.weights for name, factor in block.by_trial.items() if factor.weights}
    alike: dict[tuple[str, ...], list[Cell]] = {}
    for cell in block.rows or block.cells:
        alike.setdefault(tuple(cell.levels[name] for name in weights), []).append(cell)
    products = [
        math.prod(Fraction(str(own[level])) for own, level in zip(weights.values(), levels, strict=True))
        for levels in alike
    ]
    total = sum(products)
    return [(Fraction(each, total), cells) for each, cells in zip(products, alike.values(), strict=True)]


def rotation_of(block: BlockDesign, count: int) -> int:
    """Return the number of turns after which the weights' remainders have gone round."""
    if not is_weighted(block):
        return 1
    shares = _by_weight(block)
    period = math.lcm(*((count * share).denominator for share, _ in shares))
    n_alike = len(shares[0][1])
    is_even = all((count * share / n_alike).denominator == 1 for share, _ in shares)
    return 1 if is_even else period * n_alike


def cells_in_turn(block: BlockDesign, count: int, turn: int) -> list[Cell]:
    """Return the cells of `count` trials, not yet shuffled. `turn` says which get any that are over."""
    turn += block.repetition - 1
    if not is_weighted(block):
        cells = block.rows or block.cells
        first = turn
        if block.rows:  # those that are over are the first, or else the next ones from slot to slot
            first = 0 if block.entry.order == "table" else turn * count
        return [cells[(first + place) % len(cells)] for place in range(count)]
    shares = _by_weight(block)
    # The shares lie end to end on a line, and the trials at equal steps along it, from an offset that turns.
    period = math.lcm(*((count * share).denominator for share, _ in shares))
    stride = next(n for n in range(round(period * _GOLDEN), period + 1) if math.gcd(n, period) == 1)
    offset = Fraction((period // 2 + turn * stride) % period, period)
    edges = [0, *(math.floor(count * end + offset) for end in accumulate(share for share, _ in shares))]
    first = turn + turn // math.lcm(period, len(shares[0][1]))
    return [
        cells[(first + place) % len(cells)]
        for (_, cells), (start, stop) in zip(shares, pairwise(edges), strict=True)
        for place in range(start, stop)
    ]


def _limits(block: BlockDesign, cells: Sequence[Cell]) -> list[Runs]:
    return [
        Runs(name, [cell.levels[name] for cell in cells], factor.repeat_share, factor.max_run)
        for name, factor in block.by_trial.items()
        if factor.limits_runs and cells
    ]


def refuse_impossible_runs(block: BlockDesign, cells: Sequence[Cell]) -> None:
    for runs in _limits(block, cells):
        if len(cells) > MAX_TRIALS_IN_RUNS:
            raise SettingError(
                f"with a repeat_share or max_run, a block may have at most {MAX_TRIALS_IN_RUNS:,} trials; "
                f"this one has {len(cells):,}. Split it with `times`.",
                place=("blocks", block.source),
            )
        if reason := why_impossible(runs):
            key = "max_run" if runs.repeat_share is None else "repeat_share"
            raise SettingError(f"in block {block.source + 1}, {reason}", place=("factors", runs.factor, key))


def order_of(block: BlockDesign, cells: Sequence[Cell], rng: np.random.Generator) -> list[int]:
    """Return the order in which to run trials whose `cells` are in turn, as indices."""
    places = range(len(cells))
    if block.rows and block.entry.order == "table":
        return list(places)
    limits = _limits(block, cells)
    if not limits:
        return _shuffled(block, places, rng)
    refuse_impossible_runs(block, cells)
    order = order_within(limits, rng)
    if order is None:
        names = listed([runs.factor for runs in limits])
        raise SettingError(
            f"no order of its {len(cells)} trials was found that keeps to the repeat_share and max_run of "
            f"{names} together. Loosen one of them, or give the order in a `table`.",
            place=("blocks", block.source, "cross"),
        )
    return order


def _shuffled(block: BlockDesign, places: range, rng: np.random.Generator) -> list[int]:
    """A block that may end early is shuffled round by round."""
    size = len(block.rows or block.cells)
    if not block.entry.until or size == 1 or is_weighted(block):
        return shuffled(rng, places)
    rounds = (places[first : first + size] for first in range(0, len(places), size))
    return [place for each in rounds for place in shuffled(rng, each)]


def carried_by(block: BlockDesign, cells: Sequence[Cell], rng: np.random.Generator) -> list[dict[str, str]]:
    """Return the row's cells for each of a block's trials, given their `cells`; none if it has no table.

    The trials of a cell go through all its rows before any comes again.
    """
    if not block.rows:
        return [{}] * len(cells)
    for_each = len(block.rows) // len(block.entry.rows)
    rows: dict[int, list[dict[str, str]]] = {}
    for place, cell in enumerate(block.rows):
        rows.setdefault(id(cell), []).append(block.entry.rows[place // for_each]["cells"])
    left: dict[int, list[dict[str, str]]] = {key: [] for key in rows}
    carried = []
    for key in map(id, cells):
        if not left[key]:
            is_in_order = block.entry.order == "table" or len(rows[key]) == 1
            left[key] = rows[key][::-1] if is_in_order else shuffled(rng, rows[key])
        carried.append(left[key].pop())
    return carried


def derived_levels(
    factors: Mapping[str, Factor], before: Mapping[str, str], now: Mapping[str, str]
) -> dict[str, str]:
    """Return the levels of the factors that `repeats` derives, given the cells of two trials in a row."""
    sources = {name: factor.repeats for name, factor in factors.items() if factor.repeats}
    return {
        name: REPEAT if before[source] == now[source] else SWITCH
        for name, source in sources.items()
        if source in now and source in before
    }
