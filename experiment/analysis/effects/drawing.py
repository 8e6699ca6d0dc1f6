"""A finding as a figure for a paper: an interaction plot, or search functions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gazeforage.experiment.analysis.effects.findings import Finding
from gazeforage.experiment.analysis.figures import charts
from gazeforage.experiment.analysis.figures.parts import COLOURS, Chart
from gazeforage.experiment.analysis.statistics import anova
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor, Crossing, combinations
from gazeforage.experiment.analysis.statistics.wording import cell_in_words
from gazeforage.protocols.planning.prose import listed

_MOST_PANELS = 8
_MOST_PEOPLE_DRAWN = 60
_MARKERS = "os^Dvp"
_LINES = ("-", "--", "-.", ":")


def chart_of(finding: Finding, beside: Mapping[str, Finding] | None = None, label: str = "") -> Chart:
    """Return the cell means with their intervals. Call it inside `chart_style`.

    `beside` has the same finding in other cohorts, by label; each gets its own panels. `label` is this one's.
    """
    x, line, across = _roles(finding.crossing)
    shown = [x, *filter(None, [line]), *across]
    cohorts = {label: finding} | {
        name: other
        for name, other in (beside or {}).items()
        if other.crossing == finding.crossing and other.n
    }
    cells = combinations(across)
    n_panels = len(cohorts) * len(cells)
    axes = charts.panels(n_panels, across=len(cells) if 1 < len(cells) <= 4 else 4, wide=n_panels > 2)
    remaining = iter(axes)
    for name, own in cohorts.items():
        for levels, ax in zip(cells, remaining, strict=False):
            _draw(ax, own, shown, x, line, levels)
            titles = [f"{name} (n = {own.n})" if len(cohorts) > 1 else "", cell_in_words(across, levels)]
            ax.set_title(charts.short("\n".join(filter(None, titles)), 36))
    is_within = any(not factor.is_between for factor in shown)
    bars = "within-person 95% intervals" if is_within else "95% intervals"
    caption = f"{finding.label} by {listed(factor.spoken for factor in shown)}. Points are means of "
    caption += f"participants' means (n = {finding.n})"
    pooled = [factor.spoken for factor in finding.crossing.factors if factor not in shown]
    caption += f", over {listed(pooled)}." if pooled else "."
    if finding.n > 2:
        caption += f" Bars are {bars}{' (Cousineau–Morey)' if is_within else ''}."
    if line is None and finding.n <= _MOST_PEOPLE_DRAWN:
        caption += " Faint marks are participants."
    title = f"{finding.label} by {listed(factor.spoken for factor in shown)}"
    chart = charts.finish(axes, title, caption, x=_capital(x.spoken), y=finding.label)
    for legend in chart.figure.legends:
        legend.set_title(_capital(line.spoken) if line else "")
        legend.set_alignment("left")
    footnote = f"Means with {bars}, n = {finding.n}" if finding.n > 2 else f"Means, n = {finding.n}"
    chart.figure.suptitle(footnote, x=0.99, ha="right", fontsize="small", color="#566070")
    return chart


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _roles(crossing: Crossing) -> tuple[AnalysedFactor, AnalysedFactor | None, list[AnalysedFactor]]:
    """Return the factor along x, the one that has a line for each level, and those with panels."""
    x, *others = sorted(crossing.factors, key=lambda f: (not f.values, f.is_between, -len(f.levels)))
    by_size = sorted(others, key=lambda factor: len(factor.levels))
    line = by_size[0] if others and len(by_size[0].levels) <= len(COLOURS) else None
    across: list[AnalysedFactor] = []
    for factor in others:
        if factor != line and len(combinations([*across, factor])) <= _MOST_PANELS:
            across.append(factor)
    return x, line, across


def _draw(
    ax: Axes,
    finding: Finding,
    shown: Sequence[AnalysedFactor],
    x: AnalysedFactor,
    line: AnalysedFactor | None,
    panel: dict[str, str],
) -> None:
    cells = finding.cells.whole()
    crossing = cells.crossing
    between, within, _ = crossing.weighted({factor.name: np.eye(len(factor.levels)) for factor in shown})
    groups = combinations([factor for factor in crossing.between if factor in shown])
    columns = combinations([factor for factor in crossing.within if factor in shown])
    places = np.array(x.values or range(len(x.levels)), dtype=float)
    names = line.levels if line else ("",)
    for number, name in enumerate(names):
        means, halves, people = [], [], []
        for level in x.levels:
            at = panel | {x.name: level} | ({line.name: name} if line else {})
            group, column = (
                next(i for i, c in enumerate(own) if c.items() <= at.items()) for own in (groups, columns)
            )
            is_own = between[group][cells.groups] > 0
            scores = cells.means[is_own] @ within
            # Groups that are pooled count equally, as in the tests.
            weights = (between[group] / np.bincount(cells.groups, minlength=crossing.n_groups).clip(1))[
                cells.groups
            ]
            means.append(np.average(scores[:, column], weights=weights[is_own]) if len(scores) else np.nan)
            halves.append(anova.half_widths(scores)[column])
            people.append(scores[:, column])
        colour = COLOURS[number]
        if line is None and finding.n <= _MOST_PEOPLE_DRAWN:
            _draw_people(ax, places, people, is_joined=not x.is_between)
        shift = (
            (number - (len(names) - 1) / 2)
            * np.ptp(places)
            * (0.012 if x.values else 0.05 / (len(places) - 1))
        )
        ax.errorbar(
            places + shift,
            means,
            halves,
            color=colour,
            marker=_MARKERS[number],
            linestyle="" if x.is_between and line is None and not x.values else _LINES[number % len(_LINES)],
            capsize=3,
            label=charts.short(line.spoken_levels[number], 30).replace("_", "\u200b_", 1) if line else None,
            zorder=3,
        )
    if not x.values:
        charts.categories(ax, x.spoken_levels)
    elif len(places) <= 10 and np.diff(places).min() > np.ptp(places) / 20:
        ax.set_xticks(places, [f"{place:g}" for place in places])


def _draw_people(ax: Axes, places: anova.Array, people: list[anova.Array], *, is_joined: bool) -> None:
    faint: dict[str, Any] = {"color": "#9aa3b0", "alpha": 0.5, "zorder": 2}
    if is_joined:
        ends = np.full(len(people[0]), np.nan)  # one broken line is much quicker to draw than many
        ys = np.column_stack([*people, ends]).ravel()
        ax.plot(np.tile([*places, np.nan], len(ends)), ys, linewidth=0.7, **faint)
    else:
        xs = np.repeat(places + 0.08 * np.diff(places).min(), [len(each) for each in people])
        ax.plot(xs, np.concatenate(people), ".", **faint)
