"""Putting the report together."""

import base64
import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import jinja2

from gazeforage.experiment.analysis.effects.analysing import of_cohort
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.effects.results import Analysis
from gazeforage.experiment.analysis.figures.charts import chart_style
from gazeforage.experiment.analysis.figures.cohorts import Cohort, read_cohorts, study_folder_of
from gazeforage.experiment.analysis.figures.examples import Scanpaths
from gazeforage.experiment.analysis.figures.parts import Chart, Notice, Table, number
from gazeforage.experiment.analysis.report.answers import answer_parts
from gazeforage.experiment.analysis.report.design import design_parts
from gazeforage.experiment.analysis.report.every_trial import TrialChooser, has_few_areas, trial_chooser
from gazeforage.experiment.analysis.report.gaze_maps import gaze_maps
from gazeforage.experiment.analysis.report.methods import methods_of
from gazeforage.experiment.analysis.report.quality import doubted_trials, quality_parts
from gazeforage.experiment.analysis.report.results import Result, result_parts
from gazeforage.experiment.analysis.selection import TRIAL, scored_trials
from gazeforage.experiment.analysis.task import TaskAnalysis, analyses_of
from gazeforage.experiment.records.sessions.folders import copying
from gazeforage.stimuli.errors import GazeforageError


class PageSection(NamedTuple):
    title: str
    lead: str
    parts: Iterable[Chart | Table | Notice | Scanpaths | Result | TrialChooser]


def write_report(
    runs: str | Path,
    out: str | Path,
    *,
    beside: Sequence[str | Path] | None = None,
    model: str | None = None,
    labels: Sequence[str] = (),
    exclude: Collection[str] = (),
    for_sharing: bool = False,
    trials: Collection[tuple[str, int]] = (),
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
        The ids of participants of `runs` to leave out, each as `P3` or `P3=the reason`.
    for_sharing
        Leave out the operator's notes, and the paths of this computer.
    trials
        The participant and number of each trial to draw over its stimulus, in place of a few picked by rule.

    Raises
    ------
    GazeforageError
        If there are no sessions, or an id is unknown.
    """
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise GazeforageError(
            f"A report is a web page, so its name must end in .html; found {out}.", field="out"
        )
    as_read, *others = read_cohorts(
        runs, beside, labels, exclude, for_sharing=for_sharing, wants_areas=has_few_areas
    )
    planned = Planned.of_study(study_folder_of(as_read.runs))
    analysis, main = of_cohort(as_read, planned)
    cohorts, analyses = [main], {main.label: analysis}
    only_main = tuple(
        dict.fromkeys(f"{each.task}.{each.measure}" for each in analysis.findings if each.is_main)
    )
    likewise = replace(planned, plan=planned.plan.model_copy(update={"measures": only_main}))
    for other in others:
        analyses[other.label], counted = of_cohort(other, likewise, is_checked=False)
        cohorts.append(counted)
    tasks = analyses_of(task for cohort in cohorts for task in cohort.tasks)
    of_main = [each for each in tasks if each.task in main.tasks]
    if model is not None and not any(each.follower and each.follower.is_in_report for each in of_main):
        message = f"{runs} has no complete trial of a task in which the report shows {model}."
        raise GazeforageError(message, field="model", in_terminal="Leave out --model.")
    _refuse_unknown_trials(as_read, trials)

    sections = [
        PageSection("Results", analysis.plan_status, result_parts(analyses)),
        *(_of_a_task(each, cohorts, analysis, model) for each in tasks),
        PageSection("Questions", "", [table for cohort in cohorts for table in answer_parts(cohort)]),
        PageSection(
            "Trials", "", [*trial_chooser(as_read, analysis), *_examples(tasks, cohorts, as_read, trials)]
        ),
        PageSection(
            "Design", "", design_parts(main, as_read, [t for each in of_main for t in each.design(main)])
        ),
        PageSection("Data quality", "", quality_parts(as_read, analysis)),
    ]
    script = Path(__file__).with_name("page.js").read_text("utf-8")
    with chart_style():
        sections = [each._replace(parts=list(each.parts)) for each in sections]
        page = _template().render(
            study=main.setups[0].session.study_folder.name,
            cohorts=cohorts,
            facts=_facts(as_read, main, analysis),
            sections=[each for each in sections if each.parts],
            credits=[each.credit for each in tasks if each.credit and each.is_credited(cohorts)],
            methods=[
                (own.label, methods_of(own, analyses[own.label], is_main=own is as_read))
                for own in (as_read, *others)
            ],
            script=script if len(as_read.tables.trials) else "",
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=version("gazeforage"),
        )
    with copying([cohort.runs for cohort in cohorts], out) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
    return out


def _template() -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["kind"] = lambda part: type(part).__name__
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.get_template("page.html")


def _refuse_unknown_trials(cohort: Cohort, trials: Collection[tuple[str, int]]) -> None:
    known = set(scored_trials(cohort.tables)[TRIAL].itertuples(index=False, name=None)) if trials else set()
    for participant, trial in trials:
        if (participant, trial) not in known:
            message = f"{participant} has no complete trial {trial} that was not practice."
            raise GazeforageError(message, field="trials")


def _of_a_task(
    task: TaskAnalysis, cohorts: Sequence[Cohort], analysis: Analysis, model: str | None
) -> PageSection:
    own = [cohort for cohort in cohorts if task.task in cohort.tasks]

    def parts() -> Iterator[Chart | Table | Notice | Scanpaths]:
        cautions = dict.fromkeys(each.out_of_range for each in analysis.findings if each.task == task.task)
        caution = next((f" {each}" for each in cautions if each), "")
        maps = gaze_maps(cohorts[0], analysis, task.task) if own[0] is cohorts[0] else ()
        for part in chain(task.figures(own), maps, task.models(own, model)):
            if isinstance(part, Chart | Scanpaths):
                yield part._replace(caption=part.caption + caution)
            else:
                yield part

    return PageSection(task.task.capitalize(), task.lead(own), parts())


def _examples(
    tasks: Sequence[TaskAnalysis],
    cohorts: Sequence[Cohort],
    as_read: Cohort,
    chosen: Collection[tuple[str, int]],
) -> Iterator[Scanpaths | Notice]:
    for task in tasks:
        for cohort in [as_read] if chosen else cohorts:
            if task.task in cohort.tasks:
                yield from task.examples(task.task, cohort, 4 if cohort is cohorts[0] else 2, chosen).parts()


def _facts(as_read: Cohort, counted: Cohort, analysis: Analysis) -> list[tuple[str, str]]:
    noun = "participant" if analysis.n_analysed == 1 else "participants"
    of_all = (
        f", of {analysis.n_took_part:,} who took part" if analysis.n_took_part > analysis.n_analysed else ""
    )
    return [
        (number(analysis.n_analysed), f"{noun} analysed{of_all}"),
        (number(len(counted.tables.trials)), "trials analysed"),
        (number(len(doubted_trials(as_read.tables.trials))), "trials flagged or cut short"),
    ]
