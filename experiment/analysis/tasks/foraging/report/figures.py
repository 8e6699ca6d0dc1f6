"""The figures of the foraging study, drawn from a lab's logs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gazeforage.experiment.analysis.eye_movements import saccades
from gazeforage.experiment.analysis.figures import charts
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.parts import TARGET_COLOURS, Chart, Notice, Table, number
from gazeforage.experiment.analysis.selection import TRIAL, across_participants, rows_of, scored_trials
from gazeforage.experiment.analysis.tasks.foraging import published
from gazeforage.experiment.analysis.tasks.foraging.gaze import durations_by_value, reward_near_fixation
from gazeforage.experiment.analysis.tasks.foraging.patches import rates_before_leaving
from gazeforage.experiment.analysis.tasks.foraging.report.section import as_published
from gazeforage.experiment.analysis.tasks.foraging.scores import (
    click_bias_intervals,
    click_shares,
    norm_scores,
    score_curves,
    steady_times,
    trial_time_fits,
)
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS
from gazeforage.protocols.tasks.foraging.settings import foraging_of

_T = TypeVar("_T")
_MOST_PANELS = 12
_MOST_TARGETS = 8
_LAST_SELECTIONS = 10


class ForagingFigures:
    """Each cohort has foraging trials."""

    def __init__(self, cohorts: Sequence[Cohort]) -> None:
        self.cohorts = cohorts
        ran = {name for cohort in cohorts for name in cohort.scored("foraging")["condition"].unique()}
        settings = [foraging_of(cell.settings) for cohort in cohorts for cell in cohort.cells("foraging")]
        self.conditions = [name for name in {n: None for s in settings for n in s.conditions} if name in ran]
        self.panels = self.conditions[:_MOST_PANELS]
        self.as_published = as_published(cohorts)
        self._all_as_published = self.as_published == ran
        self._has_gaze = any(cohort.scored("foraging")["n_fixations"].sum() > 0 for cohort in cohorts)

    def parts(self) -> Iterator[Chart | Table | Notice]:
        yield from self._leaving()
        redefined = [n for n in self.conditions if n in PUBLISHED_CONDITIONS.keys() - self.as_published]
        if redefined:
            yield Notice(
                f"No published values are shown for {', '.join(redefined)}: "
                "the protocol changes the published design."
            )
        if len(self.panels) < len(self.conditions):
            yield Notice(f"Charts with a panel for each condition show the first {_MOST_PANELS}.")
        n_targets = max(cohort.tables.targets["target"].max() for cohort in self.cohorts)
        has_cells = all(cohort.scored("foraging")["cell_px"].notna().any() for cohort in self.cohorts)
        # Wang et al.'s figures are about which of unlike targets are taken.
        has_a_choice = bool(self.as_published) or any(_has_unlike_targets(cohort) for cohort in self.cohorts)
        applies = {
            self._scores: bool(self.as_published),  # otherwise the results have them
            self._curves: has_a_choice,
            self._bias: has_a_choice and 1 < n_targets <= _MOST_TARGETS,
            self._shares: has_a_choice and 1 < n_targets <= len(TARGET_COLOURS),
            self._saccades: self._has_gaze,
            self._times: has_a_choice,
            self._reward: has_a_choice and self._has_gaze and has_cells,
            self._durations: has_a_choice and self._has_gaze and n_targets <= len(TARGET_COLOURS),
        }
        yield from (draw() for draw, does in applies.items() if does)
        yield self._numbers()

    def _leaving(self) -> Iterator[Chart]:
        rates = [rates_before_leaving(cohort.tables) for cohort in self.cohorts]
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

    def _known(self, values: Mapping[str, _T]) -> dict[str, _T]:
        return {name: value for name, value in values.items() if name in self.as_published}

    def _by_condition(
        self,
        ax: Axes,
        names: list[str],
        summaries: Sequence[pd.DataFrame],
        value: str,
        known: Mapping[str, float],
    ) -> None:
        places = np.arange(len(names))
        for cohort, summary in zip(self.cohorts, summaries, strict=True):
            summary = summary.set_index("condition").reindex(names)
            charts.means(ax, cohort, places + charts.beside(cohort, self.cohorts), summary, value)
        values = [self._known(known).get(name, np.nan) for name in names]
        charts.published(ax, places + charts.after(self.cohorts), values)
        charts.categories(ax, names)

    def _scores(self) -> Chart:
        summaries = [cohort.measured(norm_scores) for cohort in self.cohorts]
        axes = charts.panels(wide=True)
        self._by_condition(axes[0], self.conditions, summaries, "norm_score", published.NORM_SCORE)
        for cohort in self.cohorts:
            own = cohort.scored("foraging").groupby(["condition", "participant"])["norm_score"].mean()
            for name, values in own.groupby("condition"):
                place = self.conditions.index(str(name)) + charts.beside(cohort, self.cohorts)
                charts.swarm(axes[0], cohort, place, values)
        caption = "The score as a share of the best that the array allowed. Faint marks are participants."
        return charts.finish(axes, "Score in each condition", caption, y="Norm.Score")

    def _curves(self) -> Chart:
        axes = charts.panels(len(self.panels), wide=True)
        curves = [score_curves(cohort.tables) for cohort in self.cohorts]
        for ax, name in zip(axes, self.panels, strict=True):
            for cohort, table in zip(self.cohorts, curves, strict=True):
                own = table[table["condition"] == name]
                click, score, error = own[["click", "norm_score", "ci95"]].to_numpy(dtype=float).T
                ax.plot(click, score, color=cohort.colour, label=cohort.legend)
                error = np.where(own["n_participants"] > 2, error, 0)
                ax.fill_between(click, score - error, score + error, color=cohort.colour, alpha=0.2, lw=0)
            if name in self._known(published.SCORE_CURVE):
                charts.published(ax, published.SCORE_CURVE_CLICKS, published.SCORE_CURVE[name])
            ax.set_title(charts.short(name, 28))
            ax.locator_params(axis="x", integer=True, nbins=5, steps=[1, 2, 5, 10])
        caption = (
            "A trial that ended early keeps its last score. So a curve can flatten because valuable targets "
            "were taken first, or because trials ran out of time or targets. Bands are 95% intervals."
        )
        return charts.finish(axes, "Score after each click", caption, x="Click", y="Norm.Score")

    def _target_names(self, condition: str) -> list[str]:
        """Return T1 and so on, each with its value if it had only one."""
        targets = pd.concat(cohort.measured(_targets_of_conditions) for cohort in self.cohorts)
        targets = targets[targets["condition"] == condition]
        return [
            f"T{target}\n{values.iloc[0]} pt" if values.nunique() == 1 else f"T{target}"
            for target, values in targets.groupby("target")["value"]
        ]

    def _bias(self) -> Chart:
        axes = charts.panels(len(self.panels), wide=True)
        ratios = [click_bias_intervals(cohort.tables) for cohort in self.cohorts]
        width = 0.8 / len(self.cohorts)
        for ax, name in zip(axes, self.panels, strict=True):
            for index, (cohort, table) in enumerate(zip(self.cohorts, ratios, strict=True)):
                own = table.loc[table["condition"] == name, ["target", "click_bias_ratio", "ci95"]]
                target, ratio, error = own.to_numpy(dtype=float).T
                left = target - 1.4 + (index + 0.5) * width
                ax.bar(left, ratio, width, color=cohort.colour, label=cohort.legend if len(own) else "")
                ax.errorbar(left, ratio, error, fmt="none", color="#15191e", linewidth=1)
            if name in self._known(published.CLICK_BIAS):
                charts.published(ax, range(4), published.CLICK_BIAS[name])
            ax.axhline(0, color="#77808c", linewidth=0.8)
            ax.set_title(charts.short(name, 28))
            charts.categories(ax, self._target_names(name))
        caption = "Above zero, a target was picked more often than its share of the targets on the display."
        caption += " Bars are 95% intervals across participants."
        return charts.finish(axes, "Which targets were over-picked", caption, y="Click bias ratio")

    def _shares(self) -> Chart:
        names = self.conditions[:3]
        axes = charts.panels(len(names) * len(self.cohorts), across=len(names), wide=True)
        remaining = iter(axes)
        for cohort in self.cohorts:
            shares = click_shares(cohort.tables)
            for name, ax in zip(names, remaining, strict=False):
                for target, colour in enumerate(TARGET_COLOURS, start=1):
                    own = shares[(shares["condition"] == name) & (shares["target"] == target)]
                    if len(own):
                        ax.plot(own["click"], own["clicked_share"], color=colour, label=f"T{target}")
                        ax.plot(own["click"], own["remaining_share"], ":", color=colour, linewidth=1.2)
                    if name in self._known(published.CLICKED_PERCENT):
                        known = np.divide(published.CLICKED_PERCENT[name][target - 1], 100)
                        charts.published(ax, np.arange(2.5, 20, 4), known, "", color=colour)
                ax.set_title(charts.short(f"{cohort.label}: {name}", 40))
                ax.locator_params(axis="x", integer=True, nbins=5, steps=[1, 2, 5, 10])
        caption = "Solid: each target's share of the target clicks. Dotted: its share of the targets left."
        if self.as_published.intersection(names):
            caption += " Diamonds: the published people's share of the clicks, four clicks at a time."
        return charts.finish(axes, "What was picked, click by click", caption, x="Click", y="Share")

    def _saccades(self) -> Chart:
        (ax,) = axes = charts.panels()
        notes = []
        for cohort in self.cohorts:
            steps = saccades(cohort.tables)
            sizes = steps.loc[steps["task"] == "foraging", "size_deg"].dropna()
            if len(sizes):
                counts, edges = np.histogram(sizes, np.arange(max(20, np.ceil(sizes.max())) + 1))
                ax.stairs(counts / len(sizes), edges, color=cohort.colour, linewidth=1.6, label=cohort.legend)
                notes.append(f"{cohort.label} {sizes.mean():.2f}°")
        if self._all_as_published:
            shares = np.divide(published.SACCADES_PER_THOUSAND, 1000)
            charts.published(ax, np.arange(len(shares)) + 0.5, shares, markersize=4)
            notes.append(f"published people {published.SACCADE_MEAN_DEG}°")
        caption = f"Means: {', '.join(notes)}."
        return charts.finish(axes, "Saccade size", caption, x="Size (degrees)", y="Share of saccades")

    def _times(self) -> Chart:
        axes = charts.panels(2 if self._has_gaze else 1)
        for cohort in self.cohorts:
            for ax, against in zip(axes, ("clicks", "fixations"), strict=False):
                times_s = steady_times(cohort.tables, against)
                ax.plot(times_s.index, times_s, color=cohort.colour, label=cohort.legend)
                ax.set_xlabel(against.capitalize())
        caption = (
            "Mean time at each count, as far as four fifths of the trials got. The same trials make every "
            "point, so the curve does not bend as slow ones drop out."
        )
        if self._all_as_published:
            clicks = np.array(published.SCORE_CURVE_CLICKS)
            charts.published(
                axes[0], clicks, clicks * published.SECONDS_PER_CLICK + published.CLICK_INTERCEPT_S
            )
            caption += " The published marks are a fitted line."
        return charts.finish(
            axes, "Time into the trial", caption, x="" if self._has_gaze else "Clicks", y="Seconds"
        )

    def _reward(self) -> Chart:
        summaries = [
            reward_near_fixation(
                cohort.sample,
                distractor_points=foraging_of(cohort.cells("foraging")[0].settings).distractor_points,
            )
            for cohort in self.cohorts
        ]
        axes = charts.panels()
        self._by_condition(axes[0], self.conditions[:3], summaries, "reward", published.REWARD_NEAR_FIXATION)
        caption = "Summed value of the items within 1.5° of a fixation, for the first few participants."
        return charts.finish(axes, "Reward near fixation", caption, y="Points")

    def _durations(self) -> Chart:
        names = self.conditions[:3]
        axes = charts.panels(len(names))
        durations = [durations_by_value(cohort.tables) for cohort in self.cohorts]
        for ax, name in zip(axes, names, strict=True):
            for cohort, table in zip(self.cohorts, durations, strict=True):
                own = table[table["condition"] == name]
                own = own.assign(duration_ms=own["duration_s"] * 1000, ci95=own["ci95"] * 1000)
                places = own["target"].to_numpy(dtype=float) - 1 + charts.beside(cohort, self.cohorts)
                charts.means(ax, cohort, places, own, "duration_ms")
            if name in self._known(published.DURATION_MS):
                charts.published(ax, np.arange(4) + charts.after(self.cohorts), published.DURATION_MS[name])
            ax.set_title(charts.short(name))
            charts.categories(ax, [label.removesuffix(" pt") for label in self._target_names(name)])
        axes[0].set_ylim(0, 1.1 * axes[0].get_ylim()[1])
        caption = "By the target looked at, with its value. Only the fitted agents model durations."
        return charts.finish(axes, "Fixation duration", caption, y="Milliseconds")

    def _numbers(self) -> Table:
        columns = [_summary(cohort) for cohort in self.cohorts]
        known = {f"Norm.Score, {name} (%)": 100 * v for name, v in self._known(published.NORM_SCORE).items()}
        pooled = {
            "Seconds per click": published.SECONDS_PER_CLICK,
            **{f"Clicks on a {kind} (%)": 100 * share for kind, share in published.WASTED_CLICKS.items()},
            "ScanMatch between participants": published.SCANMATCH,
            "Edit distance between participants": published.EDIT_DISTANCE,
        }
        if self._all_as_published:
            known |= pooled
        if known:
            columns.append(known)
        labels = [f"Norm.Score, {name} (%)" for name in self.conditions]
        labels = list(
            dict.fromkeys([*labels, *(label for column in columns[: len(self.cohorts)] for label in column)])
        )
        rows = [
            [label, *(number(column.get(label), 1 if "%" in label else 2) for column in columns)]
            for label in labels
        ]
        caption = (
            "Below the scores, conditions are pooled. Scanpaths are compared where arrays were the same."
        )
        if self._all_as_published:
            caption += (
                " The published people's conditions are the first three. The settings with which their "
                "scanpaths were compared are unknown, so only orderings carry over."
            )
        header = ["Measure", *(cohort.legend for cohort in self.cohorts)]
        if known:
            header.append(charts.PUBLISHED)
        return Table("Foraging in numbers", caption, header, rows)


def _targets_of_conditions(tables: Tables) -> pd.DataFrame:
    return rows_of(tables.targets, scored_trials(tables, "foraging"), "condition")


def _has_unlike_targets(cohort: Cohort) -> bool:
    """Return whether a trial's targets differ in value, or by design in their number."""
    targets = cohort.measured(_targets_of_conditions)
    unlike = targets.groupby(TRIAL)[["value", "count"]].nunique().max() > 1
    are_fixed = (targets.groupby(["condition", "target"])["count"].nunique() == 1).all()
    return bool(unlike["value"] or (unlike["count"] and are_fixed))


def _summary(cohort: Cohort) -> dict[str, float]:
    scores = cohort.measured(norm_scores)
    values = dict(zip("Norm.Score, " + scores["condition"] + " (%)", 100 * scores["norm_score"], strict=True))
    fits = trial_time_fits(cohort.tables)
    for against, slope_s in fits.loc[fits["condition"] == "all", ["against", "slope_s"]].to_numpy():
        values[f"Seconds per {against.removesuffix('s')}"] = slope_s
    outcomes = rows_of(cohort.tables.clicks, cohort.scored("foraging"))["outcome"]
    values["Fixations per trial"] = cohort.scored("foraging")["n_fixations"].astype(float).mean()
    values |= {f"Clicks on a {kind} (%)": 100 * (outcomes == kind).mean() for kind in ("distractor", "blank")}
    if any(protocol.same_stimuli for protocol in cohort.protocols):
        from gazeforage.experiment.analysis.tasks.foraging.similarity import foraging_similarity  # slow

        pairs = foraging_similarity(cohort.sample)
        pairs = pairs[pairs["participant"] != pairs["other_participant"]]
        if len(pairs):
            values["ScanMatch between participants"] = pairs["scanmatch"].mean()
            values["Edit distance between participants"] = pairs["edit_distance"].mean()
    return values
