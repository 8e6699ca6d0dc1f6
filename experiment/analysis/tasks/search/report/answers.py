"""Figures of the answers in search: hits and false alarms, times by set size, and confidence."""

from collections.abc import Iterator, Sequence

from gazeforage.experiment.analysis.figures import charts
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.factors import DrawnFactor, factors_of
from gazeforage.experiment.analysis.figures.parts import Chart
from gazeforage.experiment.analysis.selection import across_participants
from gazeforage.experiment.analysis.tasks.search.decisions import (
    accuracy_by_confidence,
    detection,
    times_by_set_size,
)
from gazeforage.experiment.analysis.tasks.search.finding import search_trials

_DETECTION = {
    "hit_rate": "Hits",
    "false_alarm_rate": "False alarms",
    "d_prime": "d′",
    "criterion": "Criterion",
}


def answer_figures(cohorts: Sequence[Cohort]) -> Iterator[Chart]:
    trials = cohorts[0].measured(search_trials)
    if len(detection(cohorts[0].tables)):
        factors = factors_of(cohorts, trials) or [DrawnFactor("", "task", ["search"])]
        yield from (_detection(cohorts, factor) for factor in factors)
    if times_by_set_size(cohorts[0].tables)["memory_set"].nunique() > 1:
        yield _times(cohorts)
    if len(accuracy_by_confidence(cohorts[0].tables)):
        yield _confidence(cohorts)


def _detection(cohorts: Sequence[Cohort], factor: DrawnFactor) -> Chart:
    axes = charts.panels(len(_DETECTION), wide=True, share_y=False)
    for cohort in cohorts:
        if factor.column not in cohort.measured(search_trials):
            continue
        rates = detection(cohort.tables, [factor.column]).astype({factor.column: str})
        places = [place + charts.among(cohort, cohorts) for place in range(len(factor.levels))]
        for ax, measure in zip(axes, _DETECTION, strict=True):
            summary = across_participants(rates, [factor.column], measure).set_index(factor.column)
            charts.means(ax, cohort, places, summary.reindex(factor.levels), measure)
    for ax, title in zip(axes, _DETECTION.values(), strict=True):
        charts.categories(ax, factor.levels if factor.name else ["all trials"])
        ax.set_title(title)
    caption = (
        "Of the trials that were answered. "
        "For d′ and the criterion, 0.5 is added to each count of answers, so that a perfect score has one."
    )
    return charts.finish(axes, f"Detection by {factor.name}" if factor.name else "Detection", caption)


def _times(cohorts: Sequence[Cohort]) -> Chart:
    axes = charts.panels(2)
    for cohort in cohorts:
        times = times_by_set_size(cohort.tables)
        for ax, is_present in zip(axes, (True, False), strict=True):
            own = times[times["target_present"] == is_present]
            charts.means(ax, cohort, own["memory_set"].to_numpy(dtype=float), own, "answer_time_s", fmt="o-")
            ax.set_title("Target present" if is_present else "Target absent")
            ax.locator_params(axis="x", integer=True)
    return charts.finish(
        axes, "Answer time by set size", "Correct answers.", x="Objects in memory", y="Seconds"
    )


def _confidence(cohorts: Sequence[Cohort]) -> Chart:
    (ax,) = axes = charts.panels()
    for cohort in cohorts:
        own = accuracy_by_confidence(cohort.tables)
        charts.means(ax, cohort, own["confidence"].to_numpy(dtype=float), own, "correct", fmt="o-")
    ax.set_ylim(-0.02, 1.02)
    ax.locator_params(axis="x", integer=True)
    caption = "A rising line shows that participants know when they are right."
    return charts.finish(axes, "Confidence against accuracy", caption, x="Confidence", y="Correct")
