"""What a study offers to analyse before anyone has run it, and whether its plan names only that."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gazeforage.experiment.analysis.effects.cells import crossing_for
from gazeforage.experiment.analysis.effects.choosing import Factors
from gazeforage.experiment.analysis.effects.counting import (
    ANY_FLAG,
    CountedTrials,
    Sample,
    measures_named,
    values_not_in,
)
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.effects.results import chosen_measures
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.freezing import write_frozen
from gazeforage.experiment.records.tables.reading import tables_of
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, EPOCH, AnalysisPlan, plan_in
from gazeforage.experiment.study.display_fit import check_fit
from gazeforage.experiment.study.documents import Document
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.protocols.planning.design import groups_of
from gazeforage.protocols.schema.settings import Place
from gazeforage.stimuli.errors import Faults, GazeforageError, closest


class OfferedTerm(NamedTuple):
    name: str
    words: str


class Offer(NamedTuple):
    """A measure, with the terms that `power` can plan on."""

    task: str
    measure: str
    label: str
    is_yes_or_no: bool
    terms: tuple[OfferedTerm, ...]


def rehearsal(study: Study, plan: AnalysisPlan) -> Sample:
    """Return one session in each group, played by chance. They have every column and level."""
    from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep  # `analyse` needs no agent

    with tempfile.TemporaryDirectory(prefix="gazeforage-plan-") as folder:
        pilot = Pilot(study, Path(folder), "chance", 0, "cpu", {})
        list(play_in_lockstep(pilot, pilot.load_agent(), range(1, len(groups_of(study.protocol)) + 1)))
        tables = tables_of(Runs(folder), ours_win=True)
    return Sample(tables, plan, protocols=[study.protocol], has_everyone=True)  # chance would meet its rules


def offers(study: str | Path | Study) -> tuple[Offer, ...]:
    """Return the measures that a study records, the main ones first, each with its terms."""
    study = load_study(study)
    planned = Planned.of_study(study.folder)
    sample = rehearsal(study, planned.plan)
    refuse_unknown_names(planned.plan, sample, planned.path)
    found = []
    for counted in sample.tasks:
        factors = Factors(counted)
        crossings = factors.crossings()
        first = [measure for measure, _ in chosen_measures(counted)]
        for measure in dict.fromkeys([*first, *counted.measures.values()]):
            own = [crossing_for(measure, each, counted, factors) for each in crossings]
            terms = dict.fromkeys(OfferedTerm(term.name, term.words) for each in own for term in each.terms())
            found.append(Offer(counted.task, measure.name, measure.label, measure.is_yes_or_no, tuple(terms)))
    return tuple(found)


def check_plan(study: str | Path | Study, path: Path | None = None) -> AnalysisPlan:
    """Return a study's plan, or the one at `path`. Raises with each fault at its line."""
    study = load_study(study)
    if path is None and not (study.folder / ANALYSIS_FILE).exists():
        return AnalysisPlan()
    path = path or study.folder / ANALYSIS_FILE
    plan = plan_in(path)
    refuse_unknown_names(plan, rehearsal(study, plan), path)
    return plan


def freeze(study: str | Path | Study) -> str:
    """Return the digest of a study's design, and keep `run` from starting a session with any other.

    Its `analysis.yaml` is fixed too, so that `analyse` and the report mark whatever was not planned.

    Parameters
    ----------
    study
        A study's folder. The digest, which is the column `design` of `participants`, goes in its
        `frozen.json`. To lift the freeze, delete that file.

    Raises
    ------
    GazeforageError
        If the study or its plan has a fault, or is frozen as another.
    """
    study = load_study(study)
    check_fit(study)
    return write_frozen(study, check_plan(study) if (study.folder / ANALYSIS_FILE).exists() else None)


def refuse_unknown_names(plan: AnalysisPlan, sample: Sample, path: Path | None) -> None:
    """Raise if a plan names what these trials cannot have, since such a rule would silently do nothing."""
    found = list(_unknown_names(plan, sample)) if sample.tasks else []
    if found:
        document = Document(path) if path else None
        faults = Faults()
        for place, message in found:
            faults.add(f"{document.where(*place) if document else '.'.join(map(str, place))}: {message}")
        faults.raise_any()


def _unknown_names(plan: AnalysisPlan, sample: Sample) -> Iterator[tuple[Place, str]]:
    tasks, leave_out = sample.tasks, plan.leave_out
    measures = list(dict.fromkeys(name for counted in tasks for name in counted.measures))
    named: list[tuple[Place, str]] = [(("measures", at), name) for at, name in enumerate(plan.measures)]
    for at, rule in enumerate(leave_out.participants):
        place: Place = ("leave_out", "participants", at)
        named.append(((*place, "measure"), rule.measure))
        for _, measure in measures_named(rule.measure, tasks):
            limits = [limit for limit in (rule.below, rule.above) if limit is not None]
            if measure.is_yes_or_no and not all(0 <= limit <= 1 for limit in limits):
                yield place, f"{measure.name} runs from 0 to 1. For 70 in a hundred, write 0.7."
    for place, name in named:
        if not measures_named(name, tasks) and not sample.is_under_way:
            yield place, _no_such("measure", name, measures)

    has_repetitions = any(Factors(counted).levels_of("repetition").nunique() > 1 for counted in tasks)
    if plan.repetitions_per_epoch and not has_repetitions and not sample.is_under_way:
        yield ("repetitions_per_epoch",), "no block has `times`, so there are no repetitions to group."
    for at, name in enumerate(plan.factors):
        if all(counted.column(name) is None for counted in tasks):
            yield ("factors", at), _no_column(name, tasks)
        for counted in tasks:
            try:
                Factors(counted).named(name)
            except GazeforageError as error:
                yield ("factors", at), str(error)
    for at, own in enumerate(leave_out.trials):
        place = ("leave_out", "trials", at)
        values = [column for counted in tasks if (column := counted.column(own.column)) is not None]
        if not values:
            yield (*place, "column"), _no_column(own.column, tasks)
        elif not own.equals and not all(map(_holds_numbers, values)):
            yield place, f"{own.column} does not hold numbers, so give `equals`."
        elif levels := Factors(tasks[0]).designed_levels(own.column):
            for value in values_not_in(own, [*values, pd.Series(levels)]):
                yield (*place, "equals"), _no_such(own.column, value, levels)

    flags = [ANY_FLAG, *map(str, Flag)]
    rules = [rule for task in tasks for measure in task.known.values() for rule in measure.rules]
    kept = list(dict.fromkeys(rule.name for rule in [*rules, *(r for t in tasks for r in t.analysis.rules)]))
    yield from (
        (("leave_out", "flags", at), _no_such("flag", name, flags))
        for at, name in enumerate(leave_out.flags)
        if name not in flags and name not in sample.flags
    )
    yield from (
        (("keep", at), _no_such("rule", name, kept)) for at, name in enumerate(plan.keep) if name not in kept
    )


def _no_column(name: str, tasks: Sequence[CountedTrials]) -> str:
    if any(counted.is_of_cells(name) for counted in tasks):
        return (
            f"{name} is worked out over many trials, so no trial has one. A rule for `participants` takes it."
        )
    columns = [column for counted in tasks for column in counted.columns]
    hint = " Give repetitions_per_epoch to make it." if name == EPOCH else closest(name, columns)
    return f"the trials have no column {name}.{hint}"


def _holds_numbers(values: pd.Series) -> bool:
    return bool(pd.to_numeric(values.dropna(), errors="coerce").notna().all())


def _no_such(what: str, name: str, known: Sequence[str]) -> str:
    return f"there is no {what} {name}.{closest(name, known)} There are: {', '.join(known) or 'none'}."
