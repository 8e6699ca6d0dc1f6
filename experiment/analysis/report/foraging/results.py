"""What the report says of foraging: its conditions, its measures, and when patches were left."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import pandas as pd

from gazeforage.experiment.analysis import measures
from gazeforage.experiment.analysis.measures.selection import TRIAL, across_participants, rows_of
from gazeforage.experiment.analysis.report import charts
from gazeforage.experiment.analysis.report.cohorts import Cohort
from gazeforage.experiment.analysis.report.foraging.examples import ForagingExamples
from gazeforage.experiment.analysis.report.foraging.figures import ForagingFigures
from gazeforage.experiment.analysis.report.parts import Chart, Notice, Table, number, span
from gazeforage.experiment.analysis.report.results import INTERVALS, Results
from gazeforage.protocols.planning.prose import counted
from gazeforage.protocols.tasks.foraging.settings import foraging_of

_MOST_ALTERNATIVES = 3
_LAST_SELECTIONS = 10
_PUBLISHED = (
    "Published values are those of Wang et al. (2025), whose participants foraged for object photographs; "
    "other pictures make them a guide, not a target."
)
_LABELS = {
    "norm_score": "Norm.Score",
    "duration_s": "Trial (s)",
    "gap_s": "Between targets (s)",
    "n_fixations": "Fixations",
    "n_runs": "Runs",
    "switch_rate": "Switch rate",
    "switch_cost_s": "Switch cost (s)",
    "nearest_rate": "Nearest-target rate",
    "patch_time_s": "Time in a patch (s)",
    "block_rate": "Points a second, with travel",
}


class ForagingResults(Results):
    examples = ForagingExamples

    @cached_property
    def _figures(self) -> ForagingFigures:
        return ForagingFigures(self.cohorts)

    def lead(self) -> str:
        return f"{_PUBLISHED} {INTERVALS}" if self._figures.as_published else INTERVALS

    def trials(self, cohort: Cohort) -> pd.DataFrame:
        visits = measures.patch_visits(cohort.tables)[[*TRIAL, "patch_time_s", "block_rate"]]
        return measures.selection_patterns(cohort.tables).merge(
            visits, "left", TRIAL, suffixes=("_of_the_study", None)
        )

    def labels(self) -> Mapping[str, str]:
        return _LABELS

    def fact(self, cohort: Cohort) -> tuple[str, str]:
        score = number(100 * cohort.foraging["norm_score"].mean())
        return f"{score} %", f"of the best score, in {counted(len(cohort.foraging), 'foraging trial')}"

    def design(self, cohort: Cohort) -> Iterator[Table]:
        yield _conditions(cohort)

    def parts(self) -> Iterator[Chart | Table | Notice]:
        yield from super().parts()
        yield from self._leaving()
        yield from self._figures.parts()

    def _leaving(self) -> Iterator[Chart]:
        rates = [measures.rates_before_leaving(cohort.tables) for cohort in self.cohorts]
        travels_s = sorted({travel_s for table in rates for travel_s in table["travel_s"]})
        if not travels_s:
            return
        axes = charts.panels(len(travels_s), wide=len(travels_s) > 1)
        for ax, travel_s in zip(axes, travels_s, strict=True):
            for cohort, table in zip(self.cohorts, rates, strict=True):
                own = table[(table["travel_s"] == travel_s) & (table["from_last"] < _LAST_SELECTIONS)]
                summary = across_participants(own, ["from_last"], "rate")
                charts.means(
                    ax, cohort, -summary["from_last"].to_numpy(dtype=float), summary, "rate", fmt="o-"
                )
                ax.axhline(
                    own.loc[own["from_last"] == 0, "average_rate"].mean(), color=cohort.colour, linestyle=":"
                )
            ax.set_title(f"Travel of {travel_s:g} s")
        caption = (
            "The rate of return at the last targets before a patch was left. Dotted: the average rate of "
            "those blocks, travel included. An ideal forager leaves where the two meet."
        )
        yield charts.finish(
            axes, "Leaving a patch", caption, x="Targets before the last", y="Points a second"
        )


def _conditions(cohort: Cohort) -> Table:
    targets = rows_of(cohort.tables.targets, cohort.foraging, "condition")
    rows = []
    for name in foraging_of(cohort.setups[0].session.protocol).conditions | dict.fromkeys(
        cohort.foraging["condition"].unique()
    ):
        if len(trials := cohort.foraging[cohort.foraging["condition"] == name]):
            own = targets[targets["condition"] == name]
            each = span(trials.groupby("participant").size())
            row = [_alternatives(own, "value"), _alternatives(own, "count"), span(trials["n_items"]), each]
            rows.append([name, *row, number(trials["participant"].nunique()), number(len(trials))])
    header = ["Condition", "Values", "Target counts", "Items", "Trials each", "Participants", "Trials"]
    return Table("Foraging conditions", "Complete trials, practice left out.", header, rows)


def _alternatives(targets: pd.DataFrame, column: str) -> str:
    kinds = targets.pivot(index=TRIAL, columns="target", values=column).drop_duplicates()
    if len(kinds) > _MOST_ALTERNATIVES:
        return f"{len(kinds):,} sets, {span(targets[column])}"
    return " or ".join(sorted(", ".join(map(str, kind.dropna())) for _, kind in kinds.iterrows()))
