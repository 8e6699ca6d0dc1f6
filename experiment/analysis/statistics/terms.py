"""Factors as the analysis takes them, and the terms that they give."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazeforage.experiment.analysis.statistics import anova
from gazeforage.protocols.planning.prose import listed

SLOPE = ".slope"


class AnalysedFactor(NamedTuple):
    """Something by which trials are sorted into cells.

    Attributes
    ----------
    name, levels
        Its column and that column's values, as the tables have them.
    is_between
        Whether each participant has one level.
    values
        A number for each level, if it has a slope.
    unit
        What one step of those numbers is, such as `item`.
    title, words
        What a sentence calls it and its levels, if not by their names.
    """

    name: str
    levels: tuple[str, ...]
    is_between: bool = False
    values: tuple[float, ...] = ()
    unit: str = ""
    title: str = ""
    words: tuple[str, ...] = ()

    @property
    def spoken(self) -> str:
        return self.title or self.name.replace("_", " ")

    @property
    def spoken_levels(self) -> tuple[str, ...]:
        return self.words or self.levels

    def with_only(self, levels: Sequence[str]) -> "AnalysedFactor":
        places = [self.levels.index(level) for level in levels]
        return self._replace(
            levels=tuple(levels),
            values=tuple(self.values[place] for place in places) if self.values else (),
            words=tuple(self.words[place] for place in places) if self.words else (),
        )


class Term(NamedTuple):
    """A main effect or an interaction of `factors`; or, with `slope`, that factor's slope or its change."""

    factors: tuple[AnalysedFactor, ...]
    slope: AnalysedFactor | None = None

    @property
    def name(self) -> str:
        """Such as `view`, `view:glimpse`, `set_size.slope` or `set_size.slope:view`."""
        first = [self.slope.name + SLOPE] if self.slope else []
        return ":".join([*first, *(factor.name for factor in self.factors)])

    @property
    def every_factor(self) -> tuple[AnalysedFactor, ...]:
        return (self.slope, *self.factors) if self.slope else self.factors

    @property
    def words(self) -> str:
        names = listed(factor.spoken for factor in self.factors) if self.factors else ""
        if self.slope:
            return f"the slope over {self.slope.spoken}" + (f", by {names}" if names else "")
        return f"the effect of {names}" if len(self.factors) == 1 else f"the interaction of {names}"

    @property
    def difference(self) -> str:
        """What is taken from what, if each factor has two levels."""
        if any(len(factor.levels) > 2 for factor in self.factors):
            return ""
        each = [f"{factor.name} {factor.levels[1]} minus {factor.levels[0]}" for factor in self.factors]
        return each[0] if len(each) == 1 else " by ".join(f"({one})" for one in each)


class Crossing(NamedTuple):
    """Factors that are analysed together. Cells and groups are numbered with the last factor fastest."""

    factors: tuple[AnalysedFactor, ...]

    @property
    def between(self) -> list[AnalysedFactor]:
        return [factor for factor in self.factors if factor.is_between]

    @property
    def within(self) -> list[AnalysedFactor]:
        return [factor for factor in self.factors if not factor.is_between]

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]

    @property
    def n_groups(self) -> int:
        return math.prod(len(factor.levels) for factor in self.between)

    @property
    def n_cells(self) -> int:
        return math.prod(len(factor.levels) for factor in self.within)

    def terms(self) -> list[Term]:
        """Return the main effects and interactions, and then the slopes and their changes."""
        terms = [Term(some) for some in _subsets(self.factors) if some]
        for numeric in self.factors:
            if numeric.values:
                others = [factor for factor in self.factors if factor != numeric]
                terms += [Term(some, numeric) for some in _subsets(others)]
        return terms

    def weighted(self, weights: dict[str, anova.Array]) -> anova.Contrast:
        """Return the contrast with these weights for some factors' levels, which pools over the others."""

        def of(factors: Sequence[AnalysedFactor]) -> anova.Array:
            return anova.crossed([weights.get(f.name, anova.averaging(len(f.levels))) for f in factors])

        return anova.Contrast(of(self.between).T, of(self.within), np.eye(self.n_groups))

    def contrast(self, term: Term) -> anova.Contrast:
        weights = {factor.name: anova.differences(len(factor.levels)) for factor in term.factors}
        if term.slope:
            weights[term.slope.name] = anova.slope_over(term.slope.values)

        def parameters(factor: AnalysedFactor) -> anova.Array:
            n_levels = len(factor.levels)
            if factor != term.slope:
                return np.eye(n_levels)
            return np.column_stack([np.ones(n_levels), np.array(factor.values) - np.mean(factor.values)])

        return self.weighted(weights)._replace(model=anova.crossed([*map(parameters, self.between)]))


def _subsets(factors: Sequence[AnalysedFactor]) -> list[tuple[AnalysedFactor, ...]]:
    return [some for count in range(len(factors) + 1) for some in itertools.combinations(factors, count)]


def combinations(factors: Sequence[AnalysedFactor]) -> list[dict[str, str]]:
    """Return the levels of each cell of some factors, in order."""
    names = [factor.name for factor in factors]
    cells = itertools.product(*(factor.levels for factor in factors))
    return [dict(zip(names, levels, strict=True)) for levels in cells]
