"""Which of a block's trials have no target, and each one's budget, where stimuli are made to order."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from gazeforage.protocols.planning.balance import crossed_turn
from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.planning.randomness import Stream, shuffled
from gazeforage.protocols.planning.task import BlockPlan, Dealer
from gazeforage.protocols.tasks.search.settings import search_of

_LONGEST_CYCLE = 1000
_ROUNDING = 1e-6


class Treatment(NamedTuple):
    budget: int | None
    absent: bool


class _Group(NamedTuple):
    """Some trials with the same `budgets`: those of one cell or of any, and absent, present or either."""

    budgets: tuple[tuple[int, float], ...]
    cell: int | None = None
    absent: bool | None = None

    @property
    def wider(self) -> "tuple[_Group, ...]":
        """The groups that it is a part of."""
        return self._replace(cell=None), self._replace(absent=None), _Group(self.budgets)


class Treatments:
    """Deals one participant's blocks in turn. What a share leaves over in one is made up in the next."""

    def __init__(self, dealer: Dealer) -> None:
        self._dealer = dealer
        self._n_dealt: Counter[int] = Counter()
        self._owed: defaultdict[tuple[_Group, int], float] = defaultdict(float)
        """How many trials of a budget a group is short of."""

    def of(self, block: BlockPlan) -> list[Treatment]:
        """Return one for each trial. Every cell has its share of absent targets, and of each budget."""
        rng = self._dealer.rng(Stream.BUDGETS, block.design.index)
        order = shuffled(rng, range(len(block.cells)))
        absent = self._absent_trials(block, order)
        groups = {}
        for trial in order:
            cell = block.cells[trial]
            if budgets := search_of(cell.settings).budgets:
                groups[trial] = _Group(tuple(budgets.items()), id(cell), trial in absent)
        budget_of = self._budgets(groups, rng)
        return [Treatment(budget_of.get(trial), trial in absent) for trial in range(len(block.cells))]

    def _absent_trials(self, block: BlockPlan, order: Sequence[int]) -> set[int]:
        trials_of: dict[int, list[int]] = {id(cell): [] for cell in block.design.cells}
        for trial in order:
            trials_of[id(block.cells[trial])].append(trial)
        absent: set[int] = set()
        # In a table's order, neighbouring rows would take turns.
        cells = shuffled(self._dealer.common_rng(Stream.BUDGETS), block.design.cells)
        for place, cell in enumerate(cells):
            trials = trials_of[id(cell)]
            absent.update(trials[: self._n_absent(cell, len(trials), place)])
        return absent

    def _budgets(self, groups: Mapping[int, _Group], rng: np.random.Generator) -> dict[int, int]:
        """First give each group its whole trials of each budget, and then those that are over.

        Of the budgets that its own group is short of, a trial takes the one that the wider groups lack most.
        """
        for group in groups.values():
            total = sum(share for _, share in group.budgets)
            for each, (budget, share) in product((group, *group.wider), group.budgets):
                self._owed[each, budget] += share / total
        budget_of: dict[int, int] = {}
        for least_owed in (1 - _ROUNDING, _ROUNDING):
            for trial, group in groups.items():
                lacking = [budget for budget, _ in group.budgets if self._owed[group, budget] > least_owed]
                if lacking and trial not in budget_of:
                    budget_of[trial] = max(shuffled(rng, lacking), key=partial(self._owed_widely, group))
                    for each in (group, *group.wider):
                        self._owed[each, budget_of[trial]] -= 1
        return budget_of

    def _owed_widely(self, group: _Group, budget: int) -> float:
        return round(sum(self._owed[each, budget] for each in group.wider), 6)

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
