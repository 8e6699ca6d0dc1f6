"""What the analysis asks of a task: its measures, its part of the report, and how its trials are read."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from gazeforage.experiment.analysis.decision_maps import Follower
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.examples import Examples
from gazeforage.experiment.analysis.figures.parts import Chart, Notice, Table
from gazeforage.experiment.analysis.selection import scored_trials, with_our_names
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.tables import tables_with
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.schema.protocol import Block
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.errors import GazeforageError

GROUP = "gazeforage.analyses"
BUILT_IN = {
    "foraging": "gazeforage.experiment.analysis.tasks.foraging.analysis:ForagingAnalysis",
    "search": "gazeforage.experiment.analysis.tasks.search.analysis:SearchAnalysis",
}
Compared = Mapping[str, Collection[str]]
"""The levels that a contrast compares, by their column."""


class Rule(NamedTuple):
    """A reason for which a measure does not count some trials.

    Attributes
    ----------
    name
        What `excluded.csv` calls it, and `keep` in `analysis.yaml`.
    words
        Those trials, in the plural: `errors`.
    leaves_out
        Given what `TaskAnalysis.trials` returns, it says which they are.
    is_rare
        If true, it is mentioned only where it leaves something out.
    """

    name: str
    words: str
    leaves_out: Callable[[pd.DataFrame], pd.Series]
    is_rare: bool = False


class Measure(NamedTuple):
    """One number for each trial, which `analyse` tests, the report draws and `power` plans on.

    Attributes
    ----------
    name
        A column of what `TaskAnalysis.trials` returns. A trial in which it is missing does not count.
    label
        A noun for sentences and axes, with any unit in brackets: `Response time (s)`.
    low, high
        Its limits. `power` refuses an effect that would pass them.
    is_yes_or_no
        Whether it is true or false, so that an effect can be given as odds.
    is_in_report
        If false, the report has it only if `analysis.yaml` names it.
    rules
        Each `Rule` for trials that it does not count.
    note
        A sentence that defines it, where its label does not.
    pools
        Factors that it cannot be split by, as d′ cannot by `target_present`.
    of_cell
        For what is no mean of trials. Given its column, those trials and the cell of each, it returns a
        number for each cell.
    only_by
        If given, the only factors within people that it can be split by.
    is_of_block
        If true, it is the same in all of a block's trials, so no factor that varies among them applies,
        and each block counts once.
    only_where_met
        If true, a level at which it is 0 or missing in every trial is left out.
    """

    name: str
    label: str
    low: float = -math.inf
    high: float = math.inf
    is_yes_or_no: bool = False
    is_in_report: bool = True
    rules: tuple[Rule, ...] = ()
    note: str = ""
    pools: tuple[str, ...] = ()
    of_cell: Callable[[pd.Series, pd.DataFrame, pd.Series], pd.Series] | None = None
    only_by: tuple[str, ...] | None = None
    is_of_block: bool = False
    only_where_met: bool = False


class TaskAnalysis:
    """Base of what is known about a task's results. All of it has a default.

    A package offers one under the entry point `gazeforage.analyses`, by the task's name. Most will set
    `measures`, and write `trials` and `figures`.

    Attributes
    ----------
    measures
        Each `Measure`, the main one first. By default, the columns that `Task.measures` names.
    rules
        Each `Rule` for trials that no measure counts, nor any figure, nor `fit`.
    factors
        Columns that count as factors wherever they vary.
    set_sizes
        Columns that count items. A factor that sets one has a slope for each item.
    compared_by
        The column whose levels `power` compares, unless it is told another.
    outcomes
        The columns, besides the measures, whose levels depend on who plays.
    credit
        A sentence for the foot of the report, on whose task it is.
    lags
        The columns of `trials` that hold a measured delay, with words for it, for Methods.
    has_few_areas
        If false, a trial has too many interest areas for the report to hold those of all.
    task
        The task's name, which it is made with.

    Arguments of the methods
    ------------------------
    tables, trials
        A cohort's `Tables`, and the rows of its scored trials of this task.
    cohort, cohorts
        One `Cohort` of the report; or all that have scored trials of the task.
    settings, overlay
        The settings of one kind of trial, and those that a factor's level lays over the protocol.
    study, folder
        The `Study`, and a folder of data that holds no session of ours.
    """

    measures: Sequence[Measure] = ()
    rules: ClassVar[tuple[Rule, ...]] = ()
    factors: ClassVar[tuple[AnalysedFactor, ...]] = ()
    set_sizes: ClassVar[tuple[str, ...]] = ()
    compared_by: ClassVar[str] = "condition"
    outcomes: ClassVar[tuple[str, ...]] = ()
    credit: ClassVar[str] = ""
    lags: ClassVar[Mapping[str, str]] = {}
    has_few_areas: ClassVar[bool] = True
    examples: ClassVar[type[Examples]] = Examples
    follower: ClassVar[Follower | None] = None

    def __init__(self, task: str) -> None:
        self.task = task
        self.measures = self.measures or _columns_as_measures(task)

    def trials(self, tables: Tables) -> pd.DataFrame:
        """Return the task's complete trials that were not practice, with a column for each measure."""
        return with_our_names(scored_trials(tables, self.task))

    def main_measures(self, recorded: Sequence[str]) -> Sequence[str]:
        """Return those of the `recorded` measures to lead with, where `analysis.yaml` names none."""
        return recorded[:2]

    def kinds_in(self, settings: TrialSettings) -> Iterable[str]:
        """Return the kinds of area that such a trial has. A plan may name one that nobody looks at."""
        return ()

    def answer_set_by(self, overlay: Mapping[str, Any]) -> str | None:
        """Return the right answer, if a factor's level sets it. Such a factor is not tested unless named."""
        return None

    # The report. Each cohort has scored trials of the task.

    def design(self, cohort: Cohort) -> Iterator[Table]:
        """Yield tables of what was run."""
        yield from ()

    def is_credited(self, cohorts: Sequence[Cohort]) -> bool:
        """Return whether the `credit` applies to what they did."""
        return True

    def as_run(self, cohort: Cohort, trials: pd.DataFrame) -> Iterator[str]:
        """Yield sentences for Methods on what these scored trials were, where that may not be as planned."""
        yield from ()

    def lead(self, cohorts: Sequence[Cohort]) -> str:
        """Return any words that open the task's section."""
        return ""

    def figures(self, cohorts: Sequence[Cohort]) -> Iterator[Chart | Table | Notice]:
        """Yield the task's own figures. They follow the effects on its measures."""
        yield from ()

    def models(self, cohorts: Sequence[Cohort], agent: str | None) -> Iterator[Chart | Table | Notice]:
        """Yield the statistical models that end the section. `agent` is the one that `--model` names."""
        yield from ()

    # A pilot for `power` need not play what its contrast does not read.

    def blocks_needed(self, blocks: Sequence[Block], compared: Compared) -> Sequence[Block]:
        """Return those of the task's `blocks` that can hold a trial at a level that is `compared`."""
        return blocks

    def trials_to_skip(self, compared: Compared) -> Callable[[TrialSpec], bool] | None:
        """Return a test for the trials that are not `compared`. It is sent to workers, so it must pickle."""
        return None

    # Files

    def read(self, folder: Path) -> Tables:
        """Return data that another program wrote."""
        raise GazeforageError(f"{folder} holds no session, and {self.task} reads no other data.")

    def picture_pool(self, study: Study) -> Path | None:
        """Return the folder in which any picture becomes a stimulus, so that no replay is written there."""
        return None


def _columns_as_measures(task: str) -> list[Measure]:
    yes_or_no = {column.name for column in tables_with([task])["trials"] if column.kind == "boolean"}
    return [
        Measure(name, name, 0, 1, is_yes_or_no=True) if name in yes_or_no else Measure(name, name)
        for name in task_named(task).measures
    ]


def analysis_of(task: str) -> TaskAnalysis:
    """Return the analysis that is registered under a task's name, or else the default."""
    if task in BUILT_IN:
        point = EntryPoint(task, BUILT_IN[task], GROUP)
    else:
        offered = entry_points(group=GROUP, name=task)
        if not offered:
            return TaskAnalysis(task)
        point = offered[task]
    try:
        analysis: TaskAnalysis = point.load()(task)
    except Exception as error:  # someone else's code can fail in any way
        raise GazeforageError(
            f"The analysis of {task} cannot be loaded from {point.value} ({error!r})."
        ) from error
    return analysis


def analyses_of(tasks: Iterable[str]) -> list[TaskAnalysis]:
    """Return one for each of the `tasks` that has trials: ours first, and then the others in their order."""
    given = [task for task in dict.fromkeys(tasks) if task_named(task).has_trials]
    ours = [task for task in BUILT_IN if task in given]
    return [analysis_of(task) for task in dict.fromkeys([*ours, *given])]


def follower_of(task: str) -> Follower:
    follower = analysis_of(task).follower
    if follower is None:
        raise GazeforageError(f"No agent can be led along the trials of {task}, so it has no decision maps.")
    return follower
