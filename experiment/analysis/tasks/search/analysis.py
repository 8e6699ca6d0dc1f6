"""Search, as the report, `power`, `evaluate` and replay ask for it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.decision_maps import Follower
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.parts import Chart, Notice, Table, number
from gazeforage.experiment.analysis.selection import with_our_names
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor
from gazeforage.experiment.analysis.task import Compared, Measure, TaskAnalysis
from gazeforage.experiment.analysis.tasks.search.decisions import (
    ANSWER_TIME_RULES,
    criteria,
    d_primes,
    said_present,
)
from gazeforage.experiment.analysis.tasks.search.finding import found_in_budget, search_trials
from gazeforage.experiment.analysis.tasks.search.paths import follow, searches_to_score
from gazeforage.experiment.analysis.tasks.search.report.section import (
    SearchExamples,
    budget_tables,
    is_as_published,
)
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.protocols.planning.prose import counted, listed
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.search.drawing import SearchTrial
from gazeforage.protocols.tasks.search.settings import search_of

_PUBLISHED = (
    "Published values are those of 57 observers who searched the grey Interiors scenes (1024 × 768 px, "
    "28.8° wide). Their released scanpaths appear to be shifted, so squares were recomputed from 38 of "
    "them with our repair of that shift. Other scenes make either a guide, not a target."
)


_CORRECTED = "Of answered trials, with 0.5 added to each count (Hautus, 1995)."
_OF_TARGETS = ("target_present",)
_IS_A_SHARE: dict[str, Any] = {"low": 0, "high": 1, "is_yes_or_no": True}


class SearchAnalysis(TaskAnalysis):
    measures = (
        Measure("answer_time_s", "Answer time (s)", low=0, rules=ANSWER_TIME_RULES),
        Measure("correct", "Accuracy", **_IS_A_SHARE, note="A trial with no answer by a deadline is wrong."),
        Measure("error", "Error rate", **_IS_A_SHARE, is_in_report=False),
        Measure("d_prime", "d′", note=_CORRECTED, pools=_OF_TARGETS, of_cell=d_primes),
        Measure("criterion", "Criterion", note=_CORRECTED, pools=_OF_TARGETS, of_cell=criteria),
        Measure("in_time", "Share of answers in time", **_IS_A_SHARE),
        Measure("confidence", "Confidence", low=1),
        Measure("n_looks", "Number of looks", low=0),
        Measure("found", "Share of targets found by gaze", **_IS_A_SHARE, pools=_OF_TARGETS),
        Measure("click_error_px", "Click error (px)", low=0, pools=_OF_TARGETS),
        Measure("radius_px", "Radius of the circle (px)", low=0, pools=_OF_TARGETS),
        Measure(
            "covered", "Share of circles that held the target's centre", **_IS_A_SHARE, pools=_OF_TARGETS
        ),
        Measure("log_radius", "Log of the radius", low=0, is_in_report=False, pools=_OF_TARGETS),
        Measure("n_saccades", "Number of saccades", low=0),
        Measure("duration_s", "Search duration (s)", low=0),
    )
    factors = (
        AnalysedFactor(
            "target_present", ("false", "true"), title="target presence", words=("absent", "present")
        ),
        AnalysedFactor("max_saccades", (), unit="saccade", title="saccade budget"),
    )
    set_sizes = ("n_items", "memory_set")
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
        in_time = (~trials["late"]).mask(_has_missed_a_deadline(trials), False)
        has_circle = trials[["click_error_px", "radius_px"]].notna().all(axis="columns")
        says_present = said_present(trials) if trials["target_present"].nunique() > 1 else np.nan
        return trials.assign(
            error=~trials["correct"],
            d_prime=says_present,
            criterion=says_present,
            found=found_in_budget(trials),
            in_time=in_time if not in_time.all() else np.nan,
            covered=(trials["click_error_px"] <= trials["radius_px"]).astype(float).where(has_circle),
            log_radius=np.log(trials["radius_px"]),
        )

    def main_measures(self, recorded: Sequence[str]) -> Sequence[str]:
        for wanted in (("answer_time_s", "correct"), ("found", "click_error_px", "radius_px")):
            if any(name in recorded for name in wanted):
                return [name for name in wanted if name in recorded]
        return ["duration_s"]

    def kinds_in(self, settings: TrialSettings) -> list[str]:
        array = search_of(settings).array
        return ["target", *(array.kinds if array else ())]

    def answer_set_by(self, overlay: Mapping[str, Any]) -> str | None:
        answer: str | None = overlay.get("search", {}).get("correct_answer")
        return answer

    def design(self, cohort: Cohort) -> Iterator[Table]:
        return budget_tables(cohort)

    def is_credited(self, cohorts: Sequence[Cohort]) -> bool:
        return any(cohort.scored(self.task)["max_saccades"].notna().any() for cohort in cohorts)

    def as_run(self, cohort: Cohort, trials: pd.DataFrame) -> Iterator[str]:
        shares = trials["max_saccades"].value_counts(normalize=True).sort_index()
        if len(shares) > 1:
            yield (
                f"As run, budgets of {listed(shares.index)} saccades made up "
                f"{listed(number(100 * share) for share in shares)} % of the searches that had one."
            )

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
        from gazeforage.experiment.analysis.tasks.search.report.figures import search_figures

        yield from search_figures(cohorts, is_theirs=is_as_published(cohorts))

    def models(self, cohorts: Sequence[Cohort], agent: str | None) -> Iterator[Chart | Table | Notice]:
        needed = cohorts[0].measured(search_trials)[["max_saccades", "trial_class", "radius_px", "scene"]]
        if agent is not None or needed.notna().all(axis="columns").any():
            from gazeforage.experiment.analysis.tasks.search.report.models import model_parts

            yield from model_parts(cohorts, agent, is_theirs=is_as_published(cohorts))

    def trials_to_skip(self, compared: Compared) -> Callable[[TrialSpec], bool] | None:
        if "max_saccades" not in compared:
            return None
        return partial(_has_another_budget, compared["max_saccades"])

    def read(self, folder: Path) -> Tables:
        from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions  # slow to import

        return read_visions(folder)


def _has_missed_a_deadline(trials: pd.DataFrame) -> pd.Series:
    return trials["correct"].notna() & trials["answer"].isna()


def _has_another_budget(budgets: Collection[str], trial: TrialSpec) -> bool:
    """Practice is not compared either."""
    if not isinstance(trial, SearchTrial):
        return False
    return trial.record.practice or str(trial.record.max_saccades) not in budgets
