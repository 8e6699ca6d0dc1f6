"""Foraging, as the report, `power`, `evaluate` and replay ask for it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from gazeforage.experiment.analysis.decision_maps import Follower
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.parts import Chart, Notice, Table
from gazeforage.experiment.analysis.selection import TRIAL, complete_trials, scored_trials, with_our_names
from gazeforage.experiment.analysis.task import Compared, Measure, Rule, TaskAnalysis
from gazeforage.experiment.analysis.tasks.foraging.patches import patch_visits, was_not_left
from gazeforage.experiment.analysis.tasks.foraging.paths import follow_foragers
from gazeforage.experiment.analysis.tasks.foraging.patterns import target_clicks, with_patterns
from gazeforage.experiment.analysis.tasks.foraging.read_wang import read_foraging_clicks
from gazeforage.experiment.analysis.tasks.foraging.report.section import (
    ForagingExamples,
    as_published,
    conditions_table,
)
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.schema.protocol import Block
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.arrays import named_kinds
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.files.paths import find_path

_PUBLISHED = (
    "Published values are those of Wang et al. (2025), whose participants foraged for object photographs; "
    "other pictures make them a guide, not a target."
)


def _ended_by_a_distractor(trials: pd.DataFrame) -> pd.Series:
    return trials["end_reason"].fillna("") == "distractor"


def _failed_attempts(trials: pd.DataFrame) -> pd.Series:
    """Where a distractor ends a trial for good, its score stands."""
    return trials["was_restarted"]


def _was_restarted(trials: pd.DataFrame, tables: Tables) -> pd.Series:
    """Return which trials a further attempt followed, whether that was completed or not."""
    later = with_our_names(tables.trials)[[*TRIAL, "attempt"]].dropna()
    before = later.assign(trial=later["trial"] - 1, attempt=later["attempt"] - 1)
    is_followed = pd.MultiIndex.from_frame(trials[list(before)]).isin(pd.MultiIndex.from_frame(before))
    return _ended_by_a_distractor(trials) & is_followed


_WITHOUT_PATCHES = ("norm_score", "gap_s", "switch_rate")
_ENDED = "attempts that a distractor ended"
_WHOLE = (Rule("distractor", _ENDED, _ended_by_a_distractor, is_rare=True),)
_BY_CHOICE = (Rule("cut_off", "patches that were emptied or cut off, and not left by choice", was_not_left),)


class ForagingAnalysis(TaskAnalysis):
    measures = (
        Measure("patch_time_s", "Time in a patch (s)", low=0, rules=_BY_CHOICE),
        Measure(
            "block_rate",
            "Rate of return (points/s)",
            note="Points over the time charged to the block, travel included.",
            is_of_block=True,
        ),
        Measure("norm_score", "Norm.Score", high=1, note="The score over the best possible."),
        Measure("gap_s", "Time between targets (s)", low=0, rules=_WHOLE),
        Measure("n_runs", "Number of runs", low=1, rules=_WHOLE),
        Measure("switch_rate", "Switch rate", low=0, high=1, rules=_WHOLE),
        Measure("switch_cost_s", "Switch cost (s)", rules=_WHOLE),
        Measure("nearest_rate", "Nearest-target rate", low=0, high=1, rules=_WHOLE),
        Measure("duration_s", "Trial duration (s)", low=0, rules=_WHOLE),
        Measure("n_fixations", "Number of fixations", low=0, rules=_WHOLE),
        Measure("n_attempts", "Number of attempts", low=1),
        Measure("score", "Score (points)", is_in_report=False),
        Measure("n_clicks", "Number of clicks", low=0, is_in_report=False),
        Measure("last_click_s", "Time of the last click (s)", low=0, is_in_report=False, rules=_WHOLE),
        Measure("time_per_click_s", "Time for each click (s)", low=0, is_in_report=False, rules=_WHOLE),
        Measure("top_share", "Share of the most valuable target", low=0, high=1, is_in_report=False),
    )
    rules = (Rule("distractor", _ENDED, _failed_attempts, is_rare=True),)
    set_sizes = ("n_items",)
    credit = (
        "Foraging: Wang, Tan, Kuo, Sun, Wolfe, Cham and Zhang, “Gazing at Rewards”, CVPR 2025, "
        "arXiv 2411.09176."
    )
    has_few_areas = False
    examples = ForagingExamples
    follower = Follower(
        follow_foragers, lambda study, tables: complete_trials(tables, "foraging"), needs_layouts=True
    )

    def trials(self, tables: Tables) -> pd.DataFrame:
        trials = with_patterns(tables, scored_trials(tables, self.task))
        clicks = target_clicks(tables, trials)
        top_values = tables.targets.groupby(TRIAL)["value"].max().rename("top")
        is_top = clicks["points"] == clicks.join(top_values, on=TRIAL)["top"]
        visits = patch_visits(tables).set_index(TRIAL)
        added = {
            "patch_time_s": visits["duration_s"],
            "block_rate": visits["block_rate"],
            "last_click_s": tables.clicks.groupby(TRIAL)["time_s"].max(),
            "top_share": is_top.astype(float).groupby([clicks[name] for name in TRIAL]).mean(),
        }
        keys = pd.MultiIndex.from_frame(trials[TRIAL])
        trials = trials.assign(**{name: values.reindex(keys).array for name, values in added.items()})
        was_restarted = _was_restarted(trials, tables)
        n_attempts = trials["attempt"].mask(was_restarted)
        return trials.assign(
            was_restarted=was_restarted,
            time_per_click_s=trials["last_click_s"] / trials["n_clicks"],
            n_attempts=n_attempts if (trials["attempt"] > 1).any() else float("nan"),
            n_fixations=trials["n_fixations"] if trials["n_fixations"].any() else float("nan"),
        )

    def main_measures(self, recorded: Sequence[str]) -> Sequence[str]:
        wanted = ("patch_time_s", "block_rate") if "patch_time_s" in recorded else _WITHOUT_PATCHES
        return [name for name in wanted if name in recorded]

    def kinds_in(self, settings: TrialSettings) -> list[str]:
        return [name for name, _ in named_kinds(foraging_of(settings))]

    def design(self, cohort: Cohort) -> Iterator[Table]:
        yield conditions_table(cohort)

    def lead(self, cohorts: Sequence[Cohort]) -> str:
        return _PUBLISHED if as_published(cohorts) else ""

    def figures(self, cohorts: Sequence[Cohort]) -> Iterator[Chart | Table | Notice]:
        # This is slow to import, and only the report needs it.
        from gazeforage.experiment.analysis.tasks.foraging.report.figures import ForagingFigures

        return ForagingFigures(cohorts).parts()

    def blocks_needed(self, blocks: Sequence[Block], compared: Compared) -> Sequence[Block]:
        each_has_one_condition = all(block.condition and not (block.cross or block.set) for block in blocks)
        if "condition" in compared and each_has_one_condition:
            return [block for block in blocks if block.condition in compared["condition"]]
        return blocks

    def read(self, folder: Path) -> Tables:
        return read_foraging_clicks(folder)

    def picture_pool(self, study: Study) -> Path | None:
        pictures = foraging_of(study.protocol).pictures
        if pictures is None or not study.catalogue.items:
            return None
        return find_path(study.folder, pictures).resolve()
