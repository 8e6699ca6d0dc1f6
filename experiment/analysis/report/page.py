"""Putting the report together."""

from collections.abc import Collection, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2

from gazeforage.experiment.analysis.plotting import chart_style
from gazeforage.experiment.analysis.report.answers import answer_parts
from gazeforage.experiment.analysis.report.cohorts import Cohort, read_cohorts
from gazeforage.experiment.analysis.report.design import design_parts
from gazeforage.experiment.analysis.report.foraging.results import ForagingResults
from gazeforage.experiment.analysis.report.methods import methods_paragraph
from gazeforage.experiment.analysis.report.parts import Chart, Notice, Table, number
from gazeforage.experiment.analysis.report.quality import doubted_trials, quality_parts
from gazeforage.experiment.analysis.report.results import Results
from gazeforage.experiment.analysis.report.scanpaths import Scanpaths
from gazeforage.experiment.analysis.report.search.results import SearchResults
from gazeforage.experiment.records.sessions.folders import copying
from gazeforage.stimuli.errors import GazeforageError

_RESULTS: dict[str, type[Results]] = {"foraging": ForagingResults, "search": SearchResults}
"""The tasks that have figures of their own."""


class Section(NamedTuple):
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
    if model is not None and cohorts[0].searches.empty:
        raise GazeforageError(f"{runs} has no complete search for {model} to follow. Leave out --model.")
    main = cohorts[0]
    results = _results(cohorts, model)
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
            facts=_facts(main, results),
            sections=_sections(cohorts, results),
            methods=[(each, methods_paragraph(each, setup)) for each in cohorts for setup in each.setups],
            version=version("gazeforage"),
        )
    with copying([cohort.runs for cohort in cohorts], out) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
    return out


def _results(cohorts: Sequence[Cohort], model: str | None) -> list[Results]:
    tasks = dict.fromkeys(task for cohort in cohorts for task in cohort.tasks)
    in_order = [
        *(task for task in _RESULTS if task in tasks),
        *(task for task in tasks if task not in _RESULTS),
    ]
    return [
        _RESULTS.get(task, Results)(task, [cohort for cohort in cohorts if task in cohort.tasks], model)
        for task in in_order
    ]


def _sections(cohorts: Sequence[Cohort], results: Sequence[Results]) -> list[Section]:
    main = cohorts[0]
    designs = [table for each in results if each.cohorts[0] is main for table in each.design(main)]
    sections = [
        Section("Design", "", [*_cautions(cohorts), *design_parts(main, designs)]),
        Section("Data quality", "", quality_parts(main)),
    ]
    sections += [Section(each.task.capitalize(), each.lead(), each.parts()) for each in results]
    if answers := [table for cohort in cohorts for table in answer_parts(cohort)]:
        sections.append(Section("Questions", "", answers))
    examples = [
        part
        for each in results
        for cohort in each.cohorts
        for part in each.examples(each.task, cohort, 4 if cohort is main else 2).parts()
    ]
    return [*sections, Section("Scanpaths", "", examples)] if examples else sections


def _cautions(cohorts: Sequence[Cohort]) -> list[Notice]:
    sentences = [f"{cohort.label}: {each}" for cohort in cohorts for each in cohort.blind_spots]
    return [Notice(each.replace("`", "")) for each in (cohorts[0].exclusion, *sentences) if each]


def _facts(cohort: Cohort, results: Sequence[Results]) -> list[tuple[str, str]]:
    people = cohort.tables.participants
    complete = int((people["status"] == "complete").sum())
    return [
        (number(len(people)), f"participant{'s' * (len(people) > 1)}, {complete:,} complete"),
        *(each.fact(cohort) for each in results if each.cohorts[0] is cohort),
        (number(len(doubted_trials(cohort.tables.trials))), "flagged or cut short"),
    ]
