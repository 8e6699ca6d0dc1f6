"""`analyse`: from sessions to the tables and sentences of a paper."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from gazeforage.experiment.analysis.effects.counting import LeftOut, Sample
from gazeforage.experiment.analysis.effects.offers import refuse_unknown_names
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.effects.results import Analysis, analysed
from gazeforage.experiment.analysis.figures.cohorts import Cohort, read_cohorts, study_folder_of, with_reasons
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.analysis_plan import AnalysisPlan, plan_in
from gazeforage.stimuli.errors import GazeforageError


def analyse(
    runs: str | Path | Tables,
    out: str | Path | None = None,
    *,
    exclude: Collection[str] = (),
    plan: str | Path | None = None,
) -> Analysis:
    """Return the effects and slopes of a study's people or a pilot, by its `analysis.yaml` or its design.

    Parameters
    ----------
    runs
        A study's folder, a pilot's, or `Tables`, such as those of published data.
    out
        A folder for `cells.csv`, `effects.csv`, `slopes.csv`, `excluded.csv` and `analysis.R`.
    exclude
        The ids of participants to leave out, each as `P3` or `P3=the reason`.
    plan
        Another file to use in place of the study's `analysis.yaml`.

    Raises
    ------
    GazeforageError
        If there is no complete trial, an id is unknown, or the plan has a fault.

    Examples
    --------
    >>> from gazeforage.experiment import init_study, simulate
    >>> pilot = simulate(init_study("my-study", "foraging"), "chance", n=3)
    >>> analyse(pilot).effects.loc[0, ["measure", "term"]].tolist()
    ['norm_score', 'condition']
    """
    from gazeforage.experiment.analysis.effects.writing import refuse_a_folder_in_use, write_analysis  # slow

    if out is not None:
        refuse_a_folder_in_use(Path(out))
    if isinstance(runs, Tables):
        sources, analysis = [], _of_tables(runs, exclude, _with_another(Planned(AnalysisPlan()), plan))
    else:
        (cohort,) = read_cohorts(runs, [], exclude=exclude, plan=None if plan is None else Path(plan))
        planned = _with_another(Planned.of_study(study_folder_of(cohort.runs)), plan)
        sources, (analysis, _) = [cohort.runs], of_cohort(cohort, planned)
    if not analysis.findings:
        raise GazeforageError(f"There is no complete trial to analyse. {analysis.people}", *analysis.notes)
    return analysis if out is None else replace(analysis, files=write_analysis(analysis, Path(out), sources))


def _with_another(planned: Planned, path: str | Path | None) -> Planned:
    return planned if path is None else replace(planned, plan=plan_in(Path(path)), path=Path(path))


def _of_tables(tables: Tables, exclude: Collection[str], planned: Planned) -> Analysis:
    asked = planned.plan.leave_out.ids | with_reasons(exclude)
    for name in asked.keys() - set(tables.participants["participant"]):
        raise GazeforageError(f"The tables have no participant {name} to exclude.", field="exclude")
    sample = Sample(tables, planned.plan, asked)
    refuse_unknown_names(planned.plan, sample, planned.path)
    return analysed(sample, planned)


def of_cohort(cohort: Cohort, planned: Planned, *, is_checked: bool = True) -> tuple[Analysis, Cohort]:
    """Return a cohort's analysis, and the cohort with only the people and trials that count."""
    sample = Sample(cohort.tables, planned.plan, protocols=cohort.protocols)
    if is_checked:
        refuse_unknown_names(planned.plan, sample, planned.path)
    unread = [LeftOut(name, None, None, None, "asked", reason) for name, reason in cohort.excluded.items()]
    withdrawn = LeftOut("", None, None, None, "withdrew", "withdrew, and their data were erased")
    unread += [withdrawn] * len(cohort.runs.withdrawn)
    analysis = analysed(sample, planned, unread=unread, outside=cohort.outside)
    return analysis, replace(cohort, tables=sample.tables)
