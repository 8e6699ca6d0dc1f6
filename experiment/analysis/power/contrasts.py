"""What is compared: one measure of a trial, at two levels of a factor, or at two levels of each of two."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from gazeforage.experiment.analysis.measures.search import search_trials
from gazeforage.experiment.analysis.measures.selection import scored_trials
from gazeforage.experiment.analysis.power.quantities import MEASURES, measured_trials
from gazeforage.experiment.records.tables.frames import Tables
from gazeforage.stimuli.errors import GazeforageError, closest


class Factor(NamedTuple):
    by: str
    levels: tuple[str, str]

    def __str__(self) -> str:
        return f"{self.by} {self.levels[1]} minus {self.levels[0]}"

    def place_in(self, trials: pd.DataFrame) -> pd.Series:
        """Return 0 for a trial at the first level, 1 at the second, and NaN at any other."""
        if self.by not in trials:
            raise GazeforageError(f"The trials have no column {self.by}.{closest(self.by, trials.columns)}")
        names = trials[self.by].astype("string")
        if pd.api.types.is_bool_dtype(trials[self.by]):
            names = names.str.lower()
        known = sorted(names.dropna().unique())
        for level in self.levels:
            if level not in known:
                raise GazeforageError(
                    f"No trial has the {self.by} {level}.{closest(level, known)} "
                    f"Its levels: {', '.join(known[:20]) or 'none'}."
                )
        return names.map({level: place for place, level in enumerate(self.levels)}).astype(float)


class Contrast(NamedTuple):
    """With two factors, the effect is a difference between the first one's effects."""

    measure: str
    factors: tuple[Factor, ...]

    @property
    def task(self) -> str:
        return MEASURES[self.measure].task

    def __str__(self) -> str:
        if len(self.factors) == 1:
            return f"{self.measure}, {self.factors[0]}"
        return f"{self.measure}, ({self.factors[0]}) by ({self.factors[1]})"

    def trials(self, tables: Tables) -> pd.DataFrame:
        """Return `participant`, `scene`, the measure `y` and the cell `x` of each trial.

        `x` is the first factor's place, 0 or 1, plus twice the second's.
        """
        trials = search_trials(tables) if self.task == "search" else scored_trials(tables, self.task)
        if trials.empty:
            raise GazeforageError(f"{self.measure} is a measure of {self.task}, and there is no such trial.")
        fields = [name for name in tables.participants if name not in trials]
        trials = trials.merge(tables.participants[["participant", *fields]], "left", "participant")
        x = sum(2**number * factor.place_in(trials) for number, factor in enumerate(self.factors))
        y = measured_trials(tables, self.task)[self.measure].astype(float)
        return trials[["participant", "scene"]].assign(x=x, y=y).dropna(subset=["x", "y"])


def contrast_of(
    measure: str, levels: Sequence[str | int], by: str | None, interaction: Sequence[str | int] | None = None
) -> Contrast:
    """`interaction` is a second factor's column and its two levels."""
    if measure not in MEASURES:
        raise GazeforageError(
            f"There is no measure {measure}.{closest(measure, MEASURES)} Measures: {', '.join(MEASURES)}."
        )
    by = by or ("condition" if MEASURES[measure].task == "foraging" else "max_saccades")
    factors = []
    for name, *pair in filter(None, ((by, *levels), interaction)):
        if len(pair) != 2 or str(pair[0]) == str(pair[1]):
            raise GazeforageError("A contrast needs two different levels, such as UnValEqPre and UnValUnPre.")
        factors.append(Factor(str(name), (str(pair[0]), str(pair[1]))))
    if len({factor.by for factor in factors}) < len(factors):
        raise GazeforageError(f"An interaction needs two different factors; found {by} twice.")
    return Contrast(measure, tuple(factors))
