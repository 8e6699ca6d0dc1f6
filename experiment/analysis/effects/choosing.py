"""The factors of an analysis: those that a plan names, or else the design's."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.experiment.analysis.effects.counting import CountedTrials, as_levels, meets
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor, Crossing
from gazeforage.experiment.study.analysis_plan import EPOCH, MAX_ANALYSED_FACTORS
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.planning.study_factors import study_factors
from gazeforage.stimuli.errors import GazeforageError

MAX_LEVELS = 100
MAX_CELLS = 2000
_MOST_LEVELS_UNASKED = 24
_COUNTS = (EPOCH, "repetition", "block", "trial")
_ONLY_LABELS = ("visit", "slot", "condition")


class Factors:
    """What one task's trials can be sorted by."""

    def __init__(self, counted: CountedTrials) -> None:
        self._counted = counted
        self._protocols = protocols = counted.protocols
        self._designed = {each.name: each for p in reversed(protocols) for each in study_factors(p)}
        self._of_the_task = {factor.name: factor for factor in counted.analysis.factors}
        self._levels: dict[str, pd.Series] = {}
        self._places: dict[AnalysedFactor, NDArray[np.intp]] = {}
        self.notes: list[str] = []
        """Why a factor of the design is not among the `crossings`."""

    def levels_of(self, name: str) -> pd.Series:
        """Return each trial's level, as text. One that the plan leaves out is no level."""
        if name not in self._levels:
            column = self._counted.column(name)
            levels = pd.Series(pd.NA, self._counted.trials.index, "string")
            if column is not None:
                levels = as_levels(column)
                for rule in self._counted.plan.leave_out.trials:
                    if rule.column == name:
                        levels = levels.mask(meets(rule, column))
            self._levels[name] = levels
        return self._levels[name]

    def designed_levels(self, name: str) -> tuple[str, ...]:
        """Return the levels that the protocols give a factor, or none if it is another column."""
        own = [each for p in self._protocols for each in study_factors(p) if each.name == name]
        return tuple(dict.fromkeys(level for each in own for level in each.levels))

    @cached_property
    def varied(self) -> list[str]:
        """The columns that may be tested, and the protocol's factors even if the plan pools over them."""
        tested = self._counted.plan.factors or [*self._designed, *self._others()]
        own = [name for name, factor in self._designed.items() if factor.origin == "factors"]
        return list(dict.fromkeys([*tested, *own]))

    def places_in(self, factor: AnalysedFactor) -> NDArray[np.intp]:
        """Return the place of each trial's level among a factor's, or -1 if it has none of them."""
        if factor not in self._places:
            self._places[factor] = pd.Index(factor.levels).get_indexer(pd.Index(self.levels_of(factor.name)))
        return self._places[factor]

    def named(self, name: str) -> AnalysedFactor:
        """Return a column as a factor, with the levels that some scored trial has."""
        levels = self.levels_of(name)
        met = levels.dropna().unique().tolist()
        if len(met) > MAX_LEVELS:
            raise GazeforageError(f"{name} has {len(met):,} values, and a factor may have {MAX_LEVELS}.")
        numbers = dict(zip(met, pd.to_numeric(pd.Series(met, dtype=object), errors="coerce"), strict=True))
        is_numeric = all(map(math.isfinite, numbers.values())) and len(set(numbers.values())) == len(met)
        if is_numeric:
            in_order = sorted(met, key=numbers.__getitem__)
        else:
            in_order = [
                level for level in dict.fromkeys([*self._order_of(name), *sorted(met)]) if level in met
            ]
        participants = self._counted.trials["participant"]
        if name in self._designed:
            is_between = self._designed[name].is_between
        else:
            is_between = bool((levels.groupby(participants).nunique() <= 1).all())
        factor = AnalysedFactor(name, tuple(in_order), is_between, unit=name if name in _COUNTS else "")
        if name in self._of_the_task and name not in self._designed:
            own = self._of_the_task[name]
            words = tuple(dict(zip(own.levels, own.spoken_levels, strict=True)).get(x, x) for x in in_order)
            factor = factor._replace(title=own.title, unit=own.unit, words=words)
        if is_numeric and name not in _ONLY_LABELS:
            factor = factor._replace(values=tuple(float(numbers[level]) for level in in_order))
        return self._with_set_sizes(factor)

    def _order_of(self, name: str) -> list[str]:
        if name in self._designed:
            return list(self._designed[name].levels)
        if name == "condition":
            return [block.condition for p in self._protocols for block in p.blocks if block.condition]
        return []

    def _with_set_sizes(self, factor: AnalysedFactor) -> AnalysedFactor:
        """A factor whose levels are set sizes has a slope for each item, whatever they are called."""
        for column in self._counted.analysis.set_sizes:
            sizes = self._counted.trials[column].astype(float).groupby(self.levels_of(factor.name))
            values = tuple(sizes.min().reindex(factor.levels).tolist())
            is_one_each = (sizes.nunique() == 1).all() and len(set(values)) == len(values) > 1
            if is_one_each and factor.name in self._designed and factor.values in ((), values):
                has_enough_levels = len(values) > 2 or factor.values
                return factor._replace(values=values, unit="item") if has_enough_levels else factor
        return factor

    def crossing(self, names: Sequence[str]) -> Crossing:
        """Return those of some columns that vary in this task, crossed."""
        factors = [factor for factor in map(self.named, names) if len(factor.levels) > 1]
        n_cells = math.prod(len(factor.levels) for factor in factors)
        if n_cells > MAX_CELLS:
            raise GazeforageError(
                f"{listed(factor.name for factor in factors)} make {n_cells:,} cells, and an analysis may "
                f"have {MAX_CELLS:,}. Name fewer `factors` in analysis.yaml."
            )
        return Crossing(tuple(factors))

    def crossings(self) -> list[Crossing]:
        """Return each set of factors to analyse together. Most designs have one."""
        plan = self._counted.plan
        self.notes = []
        for name in plan.factors or self._designed:
            if self.levels_of(name).nunique() == 1:
                only = self.levels_of(name).dropna().iloc[0]
                self.notes.append(
                    f"Every {self._counted.task} trial that counts has {name} = {only}, so it is not tested."
                )
        if plan.factors:
            return [self.crossing(plan.factors)]
        designed = [name for name in self._designed if self.levels_of(name).nunique() > 1]
        answers = [name for name in designed if self._only_sets_the_answer(name)]
        sets = self._sets_of([name for name in designed if name not in answers])
        if answers and sets != [[]]:
            self.notes.append(
                f"Trials are pooled over {listed(answers)}, which says what the right answer is."
            )
        else:
            sets = self._sets_of(designed)
        return [self.crossing(names) for names in sets]

    def _only_sets_the_answer(self, name: str) -> bool:
        factor = next((p.factors[name] for p in self._protocols if name in p.factors), None)
        overlays = factor.levels.values() if factor else [{}]
        answers = [self._counted.analysis.answer_set_by(overlay) for overlay in overlays]
        return None not in answers and len(set(answers)) == len(answers)

    def _sets_of(self, designed: Sequence[str]) -> list[list[str]]:
        """Factors of different blocks are not crossed, so each such set gets an analysis of its own."""
        groups = [name for name in designed if self._designed[name].is_between]
        within = [name for name in designed if name not in groups]
        room = max(1, MAX_ANALYSED_FACTORS - len(groups))
        parts = [some[at : at + room] for some in self._together(within) for at in range(0, len(some), room)]
        sets = [[*groups, *part] for part in dict.fromkeys(parts or [()])]
        for name in self._others():
            if any(self._tells_nothing_new(name, names) for names in sets):
                continue
            with_room = [names for names in sets if len(names) < MAX_ANALYSED_FACTORS]
            homes = [names for names in with_room if not names or self._is_crossed(name, names)]
            for names in homes:
                names.append(name)
            if not homes:
                sets.append(self._new_set(name, groups, [each for names in sets for each in names]))
        order = [*designed, *self._others()]
        return [sorted(names, key=order.index) for names in sets]

    def _together(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """Return each largest choice of these factors that some trial has all of."""
        has_level = pd.DataFrame({name: self.levels_of(name).notna() for name in names}).drop_duplicates()
        rows = sorted(has_level.to_numpy().tolist(), reverse=True)
        found = [tuple(itertools.compress(names, row)) for row in rows]
        return [some for some in found if not any(set(some) < set(other) for other in found)]

    def _new_set(self, name: str, groups: Sequence[str], earlier: Sequence[str]) -> list[str]:
        """Return a factor with the groups, and with each earlier factor that is crossed with it."""
        others = list(groups)
        for other in dict.fromkeys(earlier):
            has_room = len(others) + 1 < MAX_ANALYSED_FACTORS
            if has_room and other not in others and self._is_crossed(name, [*others, other]):
                others.append(other)
        return [*others, name]

    def _others(self) -> Iterator[str]:
        """Yield what varies without being a factor of the protocol."""
        epochs = [EPOCH] if self._counted.plan.repetitions_per_epoch else []
        for name in (*epochs, "condition", *self._of_the_task, "visit"):
            most = MAX_LEVELS if name == EPOCH else _MOST_LEVELS_UNASKED
            if name not in self._designed and 1 < self.levels_of(name).nunique() <= most:
                yield name

    def _cells(self, names: Sequence[str]) -> pd.DataFrame:
        """Return each participant's combinations of levels. The columns are numbered, from the id."""
        columns = [self._counted.trials["participant"], *map(self.levels_of, names)]
        return pd.concat(columns, axis="columns", ignore_index=True).dropna().drop_duplicates()

    def _tells_nothing_new(self, name: str, others: Sequence[str]) -> bool:
        """Return whether the others fix its level, as a factor does the condition that it sets."""
        cells = self._cells([*others, name]).drop(columns=0).drop_duplicates()
        is_fixed = bool(others) and not cells.iloc[:, :-1].duplicated().any()
        return is_fixed and cells.iloc[:, -1].nunique() == self.levels_of(name).nunique()

    def _is_crossed(self, name: str, others: Sequence[str]) -> bool:
        """Return whether most of those who meet every level meet each of them in every cell of the others."""
        n_levels = 1 if self.named(name).is_between else self.levels_of(name).nunique()
        alone = self._cells([name]).groupby(0).size()
        needed = n_levels * self._cells(others).groupby(0).size()
        met = self._cells([*others, name]).groupby(0).size().reindex(needed.index)
        is_whole = (met == needed)[alone.reindex(needed.index) == n_levels]
        return bool(is_whole.mean() > 0.5)
