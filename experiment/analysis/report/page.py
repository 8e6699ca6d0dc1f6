"""Putting the report together."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2

from gazeforage.experiment.analysis.figures.charts import chart_style
from gazeforage.experiment.analysis.figures.cohorts import Cohort, read_cohorts
from gazeforage.experiment.analysis.figures.examples import Scanpaths
from gazeforage.experiment.analysis.figures.factors import ByFactors
from gazeforage.experiment.analysis.figures.parts import Chart, Notice, Table, number
from gazeforage.experiment.analysis.report.answers import answer_parts
from gazeforage.experiment.analysis.report.design import design_parts
from gazeforage.experiment.analysis.report.methods import methods_paragraph
from gazeforage.experiment.analysis.report.quality import doubted_trials, quality_parts
from gazeforage.experiment.analysis.task import TaskAnalysis, analyses_of
from gazeforage.experiment.records.sessions.folders import copying
from gazeforage.stimuli.errors import GazeforageError

_INTERVALS = "Bars and bands are 95 % intervals across participants, drawn from three participants up."


class PageSection(NamedTuple):
    title: str
    lead: str
    parts: Iterable[Chart | Table | Notice | Scanpaths]


def write_report(
    runs: str | Path,
    out: str | Path,
    *,
    beside: Sequence[str | Path] | None = None,
    model: str | None = None,
    labels: Sequence[str] = (),
    exclude: Collection[str] = (),
    for_sharing: bool = False,
) -> Path:
    """Write one HTML file, which needs no network, about a study's people or a pilot. Return its path.

    Parameters
    ----------
    runs, out
        A study's folder or a pilot's, and an `.html` file.
    beside
        Other pilots or studies to draw in the same figures. By default, a study's own simulated pilots.
    model
        An agent to lead along the searches, for the figures about its decision maps.
    labels
        What to call the cohorts: first that of `runs`, then those beside it.
    exclude
        The ids of participants of `runs` to leave out. The report says so.
    for_sharing
        Leave out the operator's notes, and the paths of this computer.

    Raises
    ------
    GazeforageError
        If there are no sessions, or an id is unknown.
    """
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise GazeforageError(f"A report is a web page, so its name must end in .html; found {out}.")
    cohorts = read_cohorts(runs, beside, labels, exclude, for_sharing=for_sharing)
    main = cohorts[0]
    analyses = analyses_of(task for cohort in cohorts for task in cohort.tasks)
    of_main = [each for each in analyses if each.task in main.tasks]
    if model is not None and not any(each.follower and each.follower.is_in_report for each in of_main):
        raise GazeforageError(
            f"{runs} has no complete trial of a task in which the report shows {model}. Leave out --model."
        )
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["kind"] = lambda part: type(part).__name__
    with chart_style():
        page = pages.get_template("page.html").render(
            study=main.setups[0].session.study_folder.name,
            cohorts=cohorts,
            facts=_facts(main, of_main),
            sections=_sections(cohorts, analyses, model),
            credits=[each.credit for each in analyses if each.credit],
            methods=[(each, methods_paragraph(each, setup)) for each in cohorts for setup in each.setups],
            version=version("gazeforage"),
        )
    with copying([cohort.runs for cohort in cohorts], out) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
    return out


def _sections(
    cohorts: Sequence[Cohort], analyses: Sequence[TaskAnalysis], model: str | None
) -> list[PageSection]:
    main = cohorts[0]
    designs = [table for each in analyses if each.task in main.tasks for table in each.design(main)]
    sections = [
        PageSection("Design", "", [*_cautions(cohorts), *design_parts(main, designs)]),
        PageSection("Data quality", "", quality_parts(main)),
    ]
    examples: list[Scanpaths | Notice] = []
    for analysis in analyses:
        own = [cohort for cohort in cohorts if analysis.task in cohort.tasks]
        lead = f"{analysis.lead(own)} {_INTERVALS}".strip()
        sections.append(PageSection(analysis.task.capitalize(), lead, _results(analysis, own, model)))
        for cohort in own:
            examples += analysis.examples(analysis.task, cohort, 4 if cohort is main else 2).parts()
    answers = [table for cohort in cohorts for table in answer_parts(cohort)]
    if answers:
        sections.append(PageSection("Questions", "", answers))
    if examples:
        sections.append(PageSection("Scanpaths", "", examples))
    return sections


def _results(
    analysis: TaskAnalysis, cohorts: Sequence[Cohort], model: str | None
) -> Iterator[Chart | Table | Notice]:
    labels = {measure.name: measure.label for measure in analysis.measures if measure.is_in_report}
    yield from ByFactors(cohorts, [cohort.measured(analysis.trials) for cohort in cohorts], labels).parts()
    yield from analysis.figures(cohorts)
    yield from analysis.models(cohorts, model)


def _cautions(cohorts: Sequence[Cohort]) -> list[Notice]:
    sentences = [f"{cohort.label}: {each.sentence}" for cohort in cohorts for each in cohort.outside]
    return [Notice(each.replace("`", "")) for each in (cohorts[0].runs.exclusion, *sentences) if each]


def _facts(cohort: Cohort, analyses: Sequence[TaskAnalysis]) -> list[tuple[str, str]]:
    people = cohort.tables.participants
    complete = int((people["status"] == "complete").sum())
    noun = "participants" if len(people) > 1 else "participant"
    return [
        (number(len(people)), f"{noun}, {complete:,} complete"),
        (number(len(doubted_trials(cohort.tables.trials))), "flagged or cut short"),
    ]
