"""Putting the report together."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2

from gazeforage.experiment.analysis.plotting import chart_style
from gazeforage.experiment.analysis.report.cohorts import Cohort, read_cohorts
from gazeforage.experiment.analysis.report.design import design_parts
from gazeforage.experiment.analysis.report.foraging import ForagingResults
from gazeforage.experiment.analysis.report.methods import methods_paragraph
from gazeforage.experiment.analysis.report.models import model_parts
from gazeforage.experiment.analysis.report.parts import Chart, Notice, Table, counted, number
from gazeforage.experiment.analysis.report.quality import doubted_trials, quality_parts
from gazeforage.experiment.analysis.report.scanpaths import Examples, Scanpaths
from gazeforage.experiment.analysis.report.search import search_parts
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.saving import saving

_INTERVALS = "Bars and bands are 95 % intervals across participants, drawn from three participants up."
_FORAGING = (
    "Published values are those of Wang et al. (2025), whose participants foraged for object photographs "
    f"with 20 clicks in 30 s; other pictures and rules make them a guide, not a target. {_INTERVALS}"
)
_SEARCH = (
    "Published values are those of 57 observers who searched the grey Interiors scenes (1024 × 768 px, "
    "28.8° wide). Their released scanpaths appear to be shifted, so squares were recomputed from 38 of "
    f"them with our repair of that shift. Other scenes make either a guide, not a target. {_INTERVALS}"
)


class Section(NamedTuple):
    title: str
    lead: str
    parts: Iterable[Chart | Table | Notice | Scanpaths]


def write_report(
    runs: str | Path, out: str | Path, *, beside: Sequence[str | Path] | None = None, model: str | None = None
) -> Path:
    """Write one HTML file, which needs no network, about a study's people or a pilot. Return its path.

    `beside` names other pilots or studies to draw in the same figures; by default, a study's own simulated
    pilots. `model` names an agent to lead along the searches, for the figures about its decision maps.
    """
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise GazeforageError(f"A report is a web page, so its name must end in .html; found {out}.")
    cohorts = read_cohorts(runs, beside)
    if model is not None and cohorts[0].searches.empty:
        raise GazeforageError(f"{runs} has no complete search for {model} to follow. Leave out --model.")
    main = cohorts[0]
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
            facts=_facts(main),
            sections=_sections(cohorts, model),
            methods=[(each, methods_paragraph(each, setup)) for each in cohorts for setup in each.setups],
            version=version("gazeforage"),
        )
    with saving(out) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
    return out


def _sections(cohorts: Sequence[Cohort], model: str | None) -> list[Section]:
    main = cohorts[0]
    sections = [Section("Design", "", design_parts(main)), Section("Data quality", "", quality_parts(main))]
    if foragers := [cohort for cohort in cohorts if len(cohort.foraging)]:
        sections.append(Section("Foraging", _FORAGING, ForagingResults(foragers).parts()))
    if searchers := [cohort for cohort in cohorts if len(cohort.searches)]:
        sections.append(
            Section("Search", _SEARCH, [*search_parts(searchers), *model_parts(searchers, model)])
        )
    if examples := [part for each in cohorts for part in Examples(each, 4 if each is main else 2).parts()]:
        sections.append(Section("Scanpaths", "", examples))
    return sections


def _facts(cohort: Cohort) -> list[tuple[str, str]]:
    people, foraging, searches = cohort.tables.participants, cohort.foraging, cohort.searches
    complete = int((people["status"] == "complete").sum())
    facts = [(number(len(people)), f"participant{'s' * (len(people) > 1)}, {complete:,} complete")]
    if len(foraging):
        score = number(100 * foraging["norm_score"].mean())
        facts.append((f"{score} %", f"of the best score, in {counted(len(foraging), 'foraging trial')}"))
    if len(searches):
        found = number(100 * searches["found"].mean())
        facts.append((f"{found} %", f"of targets found, in {counted(len(searches), 'search trial')}"))
    return [*facts, (number(len(doubted_trials(cohort.tables.trials))), "flagged or cut short")]
