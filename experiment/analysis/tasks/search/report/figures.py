"""The behavioural figures of the interrupted-search study, drawn from a lab's logs."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gazeforage.experiment.analysis.figures import charts
from gazeforage.experiment.analysis.figures.cohorts import SAMPLE_SIZE, Cohort
from gazeforage.experiment.analysis.figures.parts import Chart, Table, number
from gazeforage.experiment.analysis.selection import across_participants
from gazeforage.experiment.analysis.tasks.search import published
from gazeforage.experiment.analysis.tasks.search.decisions import accuracy_by_confidence
from gazeforage.experiment.analysis.tasks.search.finding import (
    CLASSES,
    DISTANCES,
    found_by_budget,
    found_curve,
    radius_correlations,
    search_trials,
    trial_classes,
    without_slips,
)

_CLASS_NAMES = ("seen, hit", "seen, missed", "unseen, hit", "unseen, missed")
_DISTANCE_NAMES = dict(zip(DISTANCES, ("Click to target", "Click to last fixation"), strict=True))
_BIN_EDGES_PX = 2.0 ** np.arange(0, 13.5, 0.75)


def search_figures(cohorts: Sequence[Cohort], *, is_theirs: bool) -> Iterator[Chart | Table]:
    """Yield those for which the trials have what it takes. `is_theirs` adds the published values."""
    trials = pd.concat([cohort.measured(search_trials) for cohort in cohorts])
    has_gaze = trials["found"].notna().any()
    has_budgets = has_gaze and trials["max_saccades"].notna().any()
    has_clicks = trials["trial_class"].notna().any()
    has_circles = has_clicks and trials["radius_px"].notna().any()
    applies: dict[Callable[[Sequence[Cohort], bool], Chart | Table], object] = {
        _confidence: trials["confidence"].notna().any(),
        _found: has_budgets and is_theirs,  # otherwise the results have it
        _curve: has_budgets,
        _classes: has_clicks,
        _radii: has_circles,
        _distances: has_clicks and has_budgets,
        _radius_by_distance: has_circles,
        _numbers: has_circles,
    }
    yield from (draw(cohorts, is_theirs) for draw, does in applies.items() if does)


def _confidence(cohorts: Sequence[Cohort], is_theirs: bool) -> Chart:
    (ax,) = axes = charts.panels()
    for cohort in cohorts:
        own = accuracy_by_confidence(cohort.tables)
        charts.means(ax, cohort, own["confidence"].to_numpy(dtype=float), own, "correct", fmt="o-")
    ax.set_ylim(-0.02, 1.02)
    ax.locator_params(axis="x", integer=True)
    caption = "A rising line shows that participants know when they are right."
    return charts.finish(axes, "Confidence against accuracy", caption, x="Confidence", y="Correct")


def _found(cohorts: Sequence[Cohort], is_theirs: bool) -> Chart:
    (ax,) = axes = charts.panels()
    for cohort in cohorts:
        found = found_by_budget(cohort.tables)
        charts.means(ax, cohort, found["max_saccades"].to_numpy(dtype=float), found, "found", fmt="o-")
    if is_theirs:
        charts.published(ax, published.BUDGETS, published.REPAIRED_FOUND, charts.REPAIRED, linestyle=":")
    ax.set_ylim(-0.02, 1.02)
    ax.locator_params(axis="x", integer=True)
    caption = "Share of trials in which gaze reached the target before the search was cut short."
    return charts.finish(axes, "Targets found at each budget", caption, x="Saccades allowed", y="Found")


def _curve(cohorts: Sequence[Cohort], is_theirs: bool) -> Chart:
    (ax,) = axes = charts.panels()
    for cohort in cohorts:
        curve = found_curve(cohort.tables)
        ax.plot(curve["n_saccades"], curve["found"], ".-", color=cohort.colour, label=cohort.legend)
    known = published.REPAIRED_FOUND_CURVE
    if is_theirs:
        charts.published(ax, range(len(known)), known, charts.REPAIRED, linestyle=":", markersize=4)
    ax.set_ylim(-0.02, 1.02)
    ax.locator_params(axis="x", integer=True)
    caption = "Each point pools the trials that allowed at least that many saccades."
    return charts.finish(axes, "Cumulative performance", caption, x="Saccades made", y="Found")


def _class_axis(ax: Axes) -> None:
    names = [f"{code}\n{name}" for code, name in zip(CLASSES, _CLASS_NAMES, strict=True)]
    ax.set_xticks(range(4), names)


def _classes(cohorts: Sequence[Cohort], is_theirs: bool) -> Chart:
    (ax,) = axes = charts.panels()
    for cohort in cohorts:
        shares = trial_classes(cohort.tables)["share"].astype(float)
        places = np.arange(4) + charts.beside(cohort, cohorts)
        ax.bar(
            places, shares, 2 * charts.after(cohorts) / len(cohorts), color=cohort.colour, label=cohort.legend
        )
    for counts, label in (
        (published.CLASS_COUNTS, charts.PUBLISHED),
        (published.REPAIRED_CLASS_COUNTS, charts.REPAIRED),
    ):
        places = np.arange(4) + charts.after(cohorts)
        if is_theirs:
            charts.published(ax, places, np.divide(counts, sum(counts)), label)
    _class_axis(ax)
    caption = (
        "TFO: gaze found the target. TFR: the click was no further from its centre than its box is long."
    )
    return charts.finish(axes, "The four kinds of trial", caption, y="Share of trials")


def _radii(cohorts: Sequence[Cohort], is_theirs: bool) -> Chart:
    (ax,) = axes = charts.panels()
    for cohort in cohorts:
        radii = cohort.measured(search_trials).groupby("trial_class", observed=False)["radius_px"]
        low, median, high = (radii.quantile(share) for share in (0.25, 0.5, 0.75))
        places = np.arange(4) + charts.beside(cohort, cohorts)
        ax.errorbar(
            places, median, [median - low, high - median], fmt="o", color=cohort.colour, label=cohort.legend
        )
    if is_theirs:
        charts.published(
            ax, np.arange(4) + charts.after(cohorts), published.REPAIRED_MEDIAN_RADIUS_PX, charts.REPAIRED
        )
    _class_axis(ax)
    ax.set_xlim(-0.5, 3.5)
    charts.logarithmic(ax, "y")
    return charts.finish(
        axes, "Reported uncertainty", "Medians and quartiles of the circle.", y="Radius (px)"
    )


def _distances(cohorts: Sequence[Cohort], is_theirs: bool) -> Chart:
    axes = charts.panels(4, wide=True)
    kinds = [(distance, found) for distance in DISTANCES for found in (True, False)]
    for ax, (distance, found) in zip(axes, kinds, strict=True):
        for cohort in cohorts:
            trials = without_slips(cohort.measured(search_trials))
            own = across_participants(
                trials[(trials["found"] == found).fillna(False)], ["max_saccades"], distance
            )
            charts.means(ax, cohort, own["max_saccades"].to_numpy(dtype=float), own, distance, fmt="o-")
        known = published.REPAIRED_DISTANCE_PX[distance][found]
        if is_theirs:
            charts.published(ax, published.BUDGETS, known, charts.REPAIRED, linestyle=":")
        ax.set_title(f"{_DISTANCE_NAMES[distance]}, {'found' if found else 'not found'}")
        ax.locator_params(axis="x", integer=True, nbins=6)
    axes[0].set_ylim(bottom=0)
    caption = (
        "As in the paper, trials in which the target was found and then misreported are left out from here "
        "on."
    )
    return charts.finish(axes, "Where the click fell", caption, x="Saccades allowed", y="Distance (px)")


def _radius_by_distance(cohorts: Sequence[Cohort], is_theirs: bool) -> Chart:
    axes = charts.panels(2, wide=True)
    for ax, distance in zip(axes, DISTANCES, strict=True):
        for cohort in cohorts:
            trials = (
                without_slips(cohort.measured(search_trials))[[distance, "radius_px"]].dropna().clip(lower=1)
            )
            shown = trials.sample(min(len(trials), 400), random_state=0)
            ax.plot(*shown.to_numpy().T, ".", color=cohort.colour, alpha=0.2, markeredgewidth=0)
            bins = trials.groupby(np.digitize(trials[distance], _BIN_EDGES_PX))
            medians = bins.median()[bins.size() >= 5]
            ax.plot(*medians.to_numpy().T, "o-", color=cohort.colour, label=cohort.legend)
        ax.set_xlabel(f"{_DISTANCE_NAMES[distance]} (px)")
        ax.update_datalim([(1, 3), (1000, 100)])
        ax.autoscale_view()
    for ax in axes:
        charts.logarithmic(ax, "x")
        charts.logarithmic(ax, "y")
    caption = (
        "Up to 400 trials, and the median of all trials in each bin that has five. The correlations are "
        "below."
    )
    return charts.finish(axes, "Uncertainty against distance", caption, y="Radius (px)")


def _numbers(cohorts: Sequence[Cohort], is_theirs: bool) -> Table:
    rows = []
    rhos = [radius_correlations(cohort.tables).set_index("trial_class") for cohort in cohorts]
    for index, distance in enumerate(DISTANCES):
        for name, known in published.RADIUS_RHO.items():
            label = f"Spearman, radius with {_DISTANCE_NAMES[distance].lower()}: {name}"
            rows.append(
                [label, *(number(each.loc[name, distance], 2) for each in rhos), number(known[index], 2)]
            )
    caption = ""
    if cohorts[0].scored("search")["scene"].notna().any():
        rows += _multimatch(cohorts)
        caption = (
            f"MultiMatch compares successful searches of one scene, among up to {SAMPLE_SIZE} participants."
        )
    header = ["Measure", *(cohort.legend for cohort in cohorts)]
    if is_theirs:
        header.append(charts.PUBLISHED)
    return Table("Search in numbers", caption, header, [row[: len(header)] for row in rows])


def _multimatch(cohorts: Sequence[Cohort]) -> Iterator[list[str]]:
    from gazeforage.experiment.analysis.tasks.search import multimatch  # slow to import

    scores = [multimatch.multimatch_scores(cohort.first(SAMPLE_SIZE)) for cohort in cohorts]
    for name, value in zip(multimatch.MULTIMATCH, published.MULTIMATCH, strict=True):
        yield [f"MultiMatch, {name}", *(number(each[name].mean(), 3) for each in scores), number(value, 3)]
    for name, label in (("n_pairs", "pairs compared"), ("n_too_short", "paths too short")):
        yield [f"MultiMatch, {label}", *(number(each[name].sum()) for each in scores), number(None)]
