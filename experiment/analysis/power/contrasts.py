"""What is compared: one measure of a trial, at two levels of a factor, or at two levels of each of two."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from gazeforage.experiment.analysis.selection import TRIAL, scored_trials
from gazeforage.experiment.analysis.task import BUILT_IN, Measure, TaskAnalysis, analyses_of
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.stimuli.errors import GazeforageError, closest

_ABOUT_ORDER = {"block", "trial", "visit"}
_OUTCOMES = ("end_reason", "attempt")


class TwoLevels(NamedTuple):
    """Of the column `by`."""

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
        if not known:
            raise GazeforageError(f"No trial has a {self.by}. Name the column of the levels with --by.")
        for level in self.levels:
            if level not in known:
                raise GazeforageError(
                    f"No trial has the {self.by} {level}.{closest(level, known)} "
                    f"Its levels: {', '.join(known[:20])}."
                )
        return names.map({level: place for place, level in enumerate(self.levels)}).astype(float)


class Contrast(NamedTuple):
    """With two factors, the effect is a difference between the first one's effects."""

    analysis: TaskAnalysis
    measure: Measure
    factors: tuple[TwoLevels, ...]
    title: str
    """The measure's name, with its task if another in the study has a measure of that name."""

    def __str__(self) -> str:
        if len(self.factors) == 1:
            return f"{self.title}, {self.factors[0]}"
        return f"{self.title}, ({self.factors[0]}) by ({self.factors[1]})"

    @property
    def depends_on_who_plays(self) -> bool:
        """Whether another player might never meet one of the levels."""
        outcomes = {*_OUTCOMES, *self.analysis.outcomes, *(each.name for each in self.analysis.measures)}
        return any(factor.by in outcomes for factor in self.factors)

    def trials(self, tables: Tables) -> pd.DataFrame:
        """Return `participant`, `scene`, the measure `y` and the cell `x` of each trial.

        `x` is the first factor's place, 0 or 1, plus twice the second's.
        """
        task, name = self.analysis.task, self.measure.name
        trials = scored_trials(tables, task)
        if trials.empty:
            raise GazeforageError(f"{name} is a measure of {task}, and there is no such trial.")
        measured = self.analysis.trials(tables)
        if name not in measured:
            raise GazeforageError(f"The measure {name} names no column of the trials of {task}.")
        trials = measured[TRIAL].merge(trials, "left", TRIAL)
        for table, keys in ((tables.participants, ["participant"]), (measured, TRIAL)):
            lacking = [column for column in table if column not in trials]
            trials = trials.merge(table[[*keys, *lacking]], "left", keys)
        x = sum(2**number * factor.place_in(trials) for number, factor in enumerate(self.factors))
        y = measured[name].astype(float).to_numpy()
        return trials[["participant", "scene"]].assign(x=x, y=y).dropna(subset=["x", "y"])

    def study_needed(self, study: Study) -> Study:
        """Return the study without the blocks that are not read, unless the contrast is about their order."""
        compared = dict(self.factors)
        if compared.keys() & _ABOUT_ORDER:
            return study
        of_task = [block for block in study.protocol.blocks if block.task == self.analysis.task]
        blocks = tuple(self.analysis.blocks_needed(of_task, compared))
        return replace(study, protocol=study.protocol.model_copy(update={"blocks": blocks}))

    def trials_to_skip(self, study: Study) -> Callable[[TrialSpec], bool] | None:
        """Return a test for the trials that are not read, unless they may decide when a block ends."""
        if any(block.until for block in study.protocol.blocks):
            return None
        return self.analysis.trials_to_skip(dict(self.factors))


def contrast_of(
    measure: str,
    levels: Sequence[str | int],
    by: str | None,
    interaction: Sequence[str | int] | None = None,
    *,
    tasks: Iterable[str] = (),
    task: str | None = None,
) -> Contrast:
    """`interaction` is a second factor's column and its two levels.

    The measure is that of `task`; or else of the first of the study's `tasks`, or of ours, that has it.
    """
    own = analyses_of(tasks)
    if task is None:
        candidates = [*own, *analyses_of(BUILT_IN)]
    else:
        candidates = [each for each in own if each.task == task]
        if not candidates:
            names = [each.task for each in own]
            raise GazeforageError(f"The study has no trials of {task}. Its tasks: {', '.join(names)}.")
    having = [each for each in candidates if measure in _measures_of(each)]
    if not having:
        offered = candidates if task else own or candidates
        known = list(dict.fromkeys(name for each in offered for name in _measures_of(each)))
        raise GazeforageError(
            f"There is no measure {measure}.{closest(measure, known)} Measures: {', '.join(known)}."
        )
    analysis = having[0]
    is_shared = sum(measure in _measures_of(each) for each in own) > 1
    title = f"{measure} in {analysis.task}" if is_shared else measure
    factors = _factors(by or analysis.compared_by, levels, interaction)
    return Contrast(analysis, _measures_of(analysis)[measure], factors, title)


def _measures_of(analysis: TaskAnalysis) -> dict[str, Measure]:
    return {measure.name: measure for measure in analysis.measures}


def _factors(
    by: str, levels: Sequence[str | int], interaction: Sequence[str | int] | None
) -> tuple[TwoLevels, ...]:
    factors = []
    for name, *pair in filter(None, ((by, *levels), interaction)):
        if len(pair) != 2 or str(pair[0]) == str(pair[1]):
            raise GazeforageError(
                f"A contrast needs two different levels; found {' and '.join(map(str, pair))}."
            )
        factors.append(TwoLevels(str(name), (str(pair[0]), str(pair[1]))))
    if len({factor.by for factor in factors}) < len(factors):
        raise GazeforageError(f"An interaction needs two different factors; found {by} twice.")
    return tuple(factors)
