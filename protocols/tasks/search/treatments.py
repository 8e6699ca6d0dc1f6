"""Which of a block's trials have no target, and each one's budget, where stimuli are made to order."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from gazeforage.protocols.planning.balance import apportion, crossed_turn, evenly_spread
from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.planning.randomness import Stream, shuffled
from gazeforage.protocols.planning.task import BlockPlan, Dealer
from gazeforage.protocols.tasks.search.settings import search_of

_LONGEST_CYCLE = 1000


class Treatment(NamedTuple):
    budget: int | None
    absent: bool


class Treatments:
    """Deals one participant's blocks in turn. What a share leaves over in one is made up in the next."""

    def __init__(self, dealer: Dealer) -> None:
        self._dealer = dealer
        self._n_dealt: Counter[int] = Counter()

    def of(self, block: BlockPlan) -> list[Treatment]:
        """Return one for each trial. Every cell has its share of absent targets, and of each budget."""
        rng = self._dealer.rng(Stream.BUDGETS, block.design.index)
        trials_of: dict[int, list[int]] = {id(cell): [] for cell in block.design.cells}
        for trial in shuffled(rng, range(len(block.cells))):
            trials_of[id(block.cells[trial])].append(trial)
        absent: set[int] = set()
        by_budgets: dict[tuple[tuple[int, float], ...], list[int]] = {}
        # In a table's order, neighbouring rows would take turns.
        cells = shuffled(self._dealer.common_rng(Stream.BUDGETS), block.design.cells)
        for place, cell in enumerate(cells):
            trials = trials_of[id(cell)]
            absent.update(trials[: self._n_absent(cell, len(trials), place)])
            budgets = search_of(cell.settings).budgets or {}
            by_budgets.setdefault(tuple(budgets.items()), []).extend(trials)
        budget_of: dict[int, int] = {}
        for budgets_and_shares, trials in by_budgets.items():
            if budgets_and_shares and trials:
                budget_of |= zip(trials, self._deck(budgets_and_shares, len(trials)), strict=True)
        return [Treatment(budget_of.get(trial), trial in absent) for trial in range(len(block.cells))]

    def _deck(self, budgets_and_shares: Sequence[tuple[int, float]], n_trials: int) -> list[int]:
        """Any stretch of it has about the budgets' shares. So each cell has, and its absent trials too."""
        budgets, shares = zip(*budgets_and_shares, strict=True)
        deck = evenly_spread(budgets, apportion(n_trials, shares))
        first = self._dealer.turn % n_trials
        return deck[first:] + deck[:first]

    def _n_absent(self, cell: Cell, n_trials: int, cell_place: int) -> int:
        search = search_of(cell.settings)
        share = Fraction(search.absent_share or 0).limit_denominator(_LONGEST_CYCLE)
        before = self._n_dealt[id(cell)]
        self._n_dealt[id(cell)] += n_trials
        left_over = n_trials * share % 1
        start = before * share
        if search.odd_absent_trial == "alternates":
            turn = self._dealer.turn
            if self._dealer.order_cycle > 1:
                turn = crossed_turn(turn, left_over.denominator, self._dealer.order_cycle)
            start += (cell_place + turn) * left_over
        return _rounded(start + n_trials * share) - _rounded(start)


def _rounded(count: Fraction) -> int:
    """At a tie, down."""
    return math.ceil(count - Fraction(1, 2))
