"""Search, as the report, `power`, `evaluate` and replay ask for it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.decision_maps import Follower
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.parts import Chart, Notice, Table, number
from gazeforage.experiment.analysis.selection import with_our_names
from gazeforage.experiment.analysis.task import Compared, Measure, TaskAnalysis
from gazeforage.experiment.analysis.tasks.search.finding import search_trials
from gazeforage.experiment.analysis.tasks.search.paths import follow, searches_to_score
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions
from gazeforage.experiment.analysis.tasks.search.report.section import (
    SearchExamples,
    budget_tables,
    is_as_published,
)
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.protocols.planning.prose import counted
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.search.drawing import SearchTrial

_PUBLISHED = (
    "Published values are those of 57 observers who searched the grey Interiors scenes (1024 × 768 px, "
    "28.8° wide). Their released scanpaths appear to be shifted, so squares were recomputed from 38 of "
    "them with our repair of that shift. Other scenes make either a guide, not a target."
)


class SearchAnalysis(TaskAnalysis):
    measures = (
        Measure("correct", "Correct", low=0, high=1, is_yes_or_no=True),
        Measure("in_time", "Answered in time", low=0, high=1, is_yes_or_no=True),
        Measure("answer_time_s", "Answer time (s)", low=0),
        Measure("confidence", "Confidence", low=1),
        Measure("n_looks", "Looks", low=0),
        Measure("found", "Found by gaze", low=0, high=1, is_yes_or_no=True),
        Measure("n_saccades", "Saccades", low=0),
        Measure("duration_s", "Search (s)", low=0),
        Measure("click_error_px", "Click to target (px)", low=0),
        Measure("radius_px", "Radius (px)", low=0),
        Measure("log_radius", "Log of the radius", low=0, is_in_report=False),
    )
    compared_by = "max_saccades"
    outcomes = ("trial_class", "answer")
    credit = (
        "Interiors: Bujia, Sclar, Vita, Solovey and Kamienkowski (2022), Frontiers in Systems Neuroscience "
        "16, doi:10.3389/fnsys.2022.882315, and the same laboratory's study of uncertainty reports in those "
        "data."
    )
    lags: ClassVar[Mapping[str, str]] = {
        "blank_lag_s": "The measured time from the deciding landing or key to the scene's offset"
    }
    examples = SearchExamples
    follower = Follower(follow, searches_to_score, is_in_report=True)

    def trials(self, tables: Tables) -> pd.DataFrame:
        trials = with_our_names(search_trials(tables))
        found = trials["found"].where(trials["target_present"].fillna(True))
        in_time = (~trials["late"]).mask(_has_missed_a_deadline(trials), False)
        return trials.assign(found=found, in_time=in_time, log_radius=np.log(trials["radius_px"]))

    def headline(self, cohort: Cohort) -> tuple[str, str]:
        trials = cohort.measured(self.trials)
        among = counted(len(trials), "search trial")
        for column, what in (("correct", "of trials answered correctly"), ("found", "of targets found")):
            if trials[column].notna().any():
                return f"{number(100 * trials[column].mean())} %", f"{what}, in {among}"
        return f"{number(trials['duration_s'].mean(), 1)} s", f"for a search, in {among}"

    def design(self, cohort: Cohort) -> Iterator[Table]:
        return budget_tables(cohort)

    def lead(self, cohorts: Sequence[Cohort]) -> str:
        return _PUBLISHED if is_as_published(cohorts) else " ".join(self._unanswered(cohorts))

    def _unanswered(self, cohorts: Sequence[Cohort]) -> Iterator[str]:
        for cohort in cohorts:
            trials = cohort.measured(self.trials)
            n_scored = int(trials["correct"].count())
            n_missed = int(_has_missed_a_deadline(trials).sum())
            if n_missed:
                yield (
                    f"{cohort.label}: {n_missed:,} of {counted(n_scored, 'trial')} had no answer by the "
                    "deadline. They count as not correct, and are left out of hits, false alarms, d′ and "
                    "answer times."
                )

    def figures(self, cohorts: Sequence[Cohort]) -> Iterator[Chart | Table | Notice]:
        # These are slow to import, and only the report needs them.
        from gazeforage.experiment.analysis.tasks.search.report.answers import answer_figures
        from gazeforage.experiment.analysis.tasks.search.report.figures import search_figures

        yield from answer_figures(cohorts)
        yield from search_figures(cohorts, is_theirs=is_as_published(cohorts))

    def models(self, cohorts: Sequence[Cohort], agent: str | None) -> Iterator[Chart | Table | Notice]:
        needed = cohorts[0].measured(search_trials)[["max_saccades", "trial_class", "radius_px"]]
        if agent is not None or needed.notna().all(axis="columns").any():
            from gazeforage.experiment.analysis.tasks.search.report.models import model_parts

            yield from model_parts(cohorts, agent, is_theirs=is_as_published(cohorts))

    def trials_to_skip(self, compared: Compared) -> Callable[[TrialSpec], bool] | None:
        if "max_saccades" not in compared:
            return None
        return partial(_has_another_budget, compared["max_saccades"])

    def read(self, folder: Path) -> Tables:
        return read_visions(folder)


def _has_missed_a_deadline(trials: pd.DataFrame) -> pd.Series:
    return trials["correct"].notna() & trials["answer"].isna()


def _has_another_budget(budgets: Collection[str], trial: TrialSpec) -> bool:
    """Practice is not compared either."""
    if not isinstance(trial, SearchTrial):
        return False
    return trial.record.practice or str(trial.record.max_saccades) not in budgets
