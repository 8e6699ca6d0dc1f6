"""The part of the report that is about one task. A task with figures of its own has a subclass."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from gazeforage.experiment.analysis.measures.selection import scored_trials
from gazeforage.experiment.analysis.report.cohorts import Cohort
from gazeforage.experiment.analysis.report.factors import ByFactors
from gazeforage.experiment.analysis.report.parts import Chart, Notice, Table, number
from gazeforage.experiment.analysis.report.scanpaths import Examples
from gazeforage.protocols.planning.prose import counted
from gazeforage.protocols.planning.task import task_named

INTERVALS = "Bars and bands are 95 % intervals across participants, drawn from three participants up."


class Results:
    """Each cohort has scored trials of the task. `model` names an agent to lead along them."""

    examples: type[Examples] = Examples

    def __init__(self, task: str, cohorts: Sequence[Cohort], model: str | None) -> None:
        self.task = task
        self.cohorts = cohorts
        self.model = model

    def lead(self) -> str:
        return INTERVALS

    def trials(self, cohort: Cohort) -> pd.DataFrame:
        """Return a cohort's scored trials, with a column for each of `labels`."""
        return scored_trials(cohort.tables, self.task)

    def labels(self) -> Mapping[str, str]:
        """Return the title of each main measure."""
        return {name: name for name in task_named(self.task).measures}

    def fact(self, cohort: Cohort) -> tuple[str, str]:
        """Return a figure for the top of the page, and what it is."""
        trials = self.trials(cohort)
        name, label = next(iter(self.labels().items()))
        return number(
            trials[name].astype(float).mean(), 2
        ), f"mean {label}, in {counted(len(trials), f'{self.task} trial')}"

    def design(self, cohort: Cohort) -> Iterator[Table]:
        """Yield tables of what was run."""
        yield from ()

    def parts(self) -> Iterator[Chart | Table | Notice]:
        yield from ByFactors(self.cohorts, self.trials, self.labels()).parts()
