"""The answer to the study's question: each effect in a sentence, with its figure."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from gazeforage.experiment.analysis.effects.drawing import chart_of
from gazeforage.experiment.analysis.effects.findings import Finding
from gazeforage.experiment.analysis.effects.results import Analysis
from gazeforage.experiment.analysis.figures.parts import Chart, Notice, Table, TableCell, number
from gazeforage.experiment.analysis.statistics import anova
from gazeforage.experiment.analysis.statistics.terms import combinations
from gazeforage.experiment.analysis.statistics.wording import (
    Estimate,
    Quantity,
    cell_in_words,
    decimals_for,
    p_in_words,
)

_MOST_FIGURES = 12
_MOST_CELLS = 120
_MOST_SLOPES_TOLD = 2


class Result(NamedTuple):
    """One main measure. `marks` stand beside its title, and `cautions` above its paragraphs."""

    title: str
    marks: list[str]
    cautions: list[str]
    paragraphs: list[str]
    slopes: Table | None
    counts: str
    chart: Chart | None
    means: Table | None
    wide: bool = True


def result_parts(analyses: Mapping[str, Analysis]) -> Iterator[Result | Table | Notice]:
    """`analyses` are by the cohort's label, the main one first."""
    (label, main), *others = analyses.items()
    has_several_tasks = len({finding.task for finding in main.findings}) > 1
    for place, finding in enumerate(each for each in main.findings if each.is_main):
        beside = {
            name: same for name, other in others for same in other.findings if _key(same) == _key(finding)
        }
        has_figure = finding.crossing.factors and finding.n and place < _MOST_FIGURES
        cautions = [finding.out_of_range, finding.fault, *finding.notes]
        cautions += [f"{name}: {same.out_of_range}" for name, same in beside.items() if same.out_of_range]
        of_slopes = [effect.sentence for effect in finding.effects if effect.is_of_slopes]
        effects = [sentence for sentence in finding.sentences if sentence not in of_slopes]
        has_many_slopes = len(finding.slope_sentences) > _MOST_SLOPES_TOLD
        slopes = of_slopes if has_many_slopes else [*of_slopes, *finding.slope_sentences]
        yield Result(
            title=f"{finding.task.capitalize()}: {finding.heading}" if has_several_tasks else finding.heading,
            marks=["planned" if finding.planned else "not planned"] if main.is_frozen else [],
            cautions=list(filter(None, cautions)),
            paragraphs=[" ".join(each) for each in (effects, slopes) if each],
            slopes=_slopes(finding) if has_many_slopes else None,
            counts=finding.counts,
            chart=chart_of(finding, beside, label) if has_figure else None,
            means=_means({label: finding} | beside) if finding.n else None,
        )
    yield from map(Notice, main.notes)
    for task in dict.fromkeys(finding.task for finding in main.findings):
        rest = [
            each for each in main.findings if each.task == task and each.is_in_report and not each.is_main
        ]
        if rest:
            yield _other_measures(f"Other measures of {task}", rest)


def _key(finding: Finding) -> tuple[str, str, list[str]]:
    return finding.task, finding.measure, finding.crossing.names


def _slopes(finding: Finding) -> Table:
    factors = {factor.name: factor for factor in finding.crossing.factors}
    quantity = Quantity.labelled(finding.label)
    rows: list[list[str | TableCell]] = []
    for slope in finding.slopes[:_MOST_CELLS]:
        line = quantity.slope(Estimate(slope.slope, slope.ci_low, slope.ci_high), factors[slope.factor])
        where = cell_in_words(finding.crossing.factors, slope.levels)
        rows.append([where, TableCell(line, "name"), quantity.amount(slope.intercept, 3)])
    return Table("Slopes", "", ["Cell", "Slope", "Intercept"], rows)


def _means(findings: Mapping[str, Finding]) -> Table:
    rows = []
    for label, finding in findings.items():
        rows += [[label, *row] for row in _rows_of_cells(finding)][:_MOST_CELLS]
    first = next(iter(findings.values()))
    header = [
        "Who",
        *(each.spoken.capitalize() for each in first.crossing.factors),
        "n",
        "Trials each",
        "Mean",
        "SD",
    ]
    caption = f"The mean and SD of participants' means, for up to {_MOST_CELLS} cells."
    start = 0 if len(findings) > 1 else 1
    return Table("Each cell", caption, header[start:], [row[start:] for row in rows])


def _rows_of_cells(finding: Finding) -> Iterator[list[str]]:
    cells = finding.cells.whole()
    crossing = cells.crossing
    decimals = decimals_for(float(cells.means.std()) / np.sqrt(max(1, finding.n))) if finding.n else 0
    for group, of_people in enumerate(combinations(crossing.between)):
        is_own = cells.groups == group
        for cell, of_trials in enumerate(combinations(crossing.within) if is_own.any() else []):
            levels = of_people | of_trials
            means: anova.Array = cells.means[is_own, cell]
            yield [
                *(each.spoken_levels[each.levels.index(levels[each.name])] for each in crossing.factors),
                number(len(means)),
                number(cells.counts[is_own, cell].mean(), 1),
                number(means.mean(), decimals),
                number(means.std(ddof=1) if len(means) > 1 else None, decimals),
            ]


def _other_measures(title: str, findings: list[Finding]) -> Table:
    rows: list[list[str | TableCell]] = []
    for finding in findings:
        name = TableCell(finding.heading, "name")
        effects = [effect for effect in finding.effects if not effect.is_of_slopes]
        if not effects:
            rows.append([name, TableCell(finding.fault or " ".join(finding.sentences), "prose", span=5)])
        for effect in effects:
            decimals = decimals_for(effect.ci_high - effect.estimate)
            value, low, high = (number(x, decimals) for x in (effect.estimate, effect.ci_low, effect.ci_high))
            degrees = ", ".join(f"{df:.2f}".removesuffix(".00") for df in (effect.df1, effect.df2))
            rows.append(
                [
                    name if effect is effects[0] else TableCell("", "name"),
                    TableCell(effect.difference or effect.term.replace(":", " × "), "name"),
                    f"{value} [{low}, {high}]" if effect.difference else "",
                    f"{effect.f:.2f} ({degrees})",
                    p_in_words(effect.p).removeprefix("p ").removeprefix("= "),
                    f"{effect.eta_p2:.2f}".removeprefix("0"),
                ]
            )
    caption = (
        "These are exploratory, and no p is corrected for their number. Each counts trials by its own rules, "
        f"which effects.csv gives. {findings[0].out_of_range}"
    )
    header = ["Measure", "Term", "Difference, with its 95% CI", "F (df)", "p", "ηp²"]
    return Table(title, caption.strip(), header, rows, is_folded=True)
