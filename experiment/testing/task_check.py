"""Holding a task to the contract."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs
from pandas.api.types import is_numeric_dtype

from gazeforage.experiment.analysis.replay.writing import replay
from gazeforage.experiment.analysis.report.page import write_report
from gazeforage.experiment.analysis.task import analysis_of
from gazeforage.experiment.exports.exporting import export
from gazeforage.experiment.records.sessions.folders import RecordedSession, Runs, Segment
from gazeforage.experiment.records.sessions.rerun import rerun
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.records.tables.trials import RecordedTrial
from gazeforage.experiment.simulation.pilot import simulate
from gazeforage.experiment.study.display_fit import check_fit
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.experiment.testing.trying import scratch_folder, small_study
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.tables import tables_with
from gazeforage.protocols.planning.task import Task, task_named
from gazeforage.protocols.play.events import Begin, Event, Shown
from gazeforage.protocols.play.outcomes import Outcome, TrialEnded, TrialStarted
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.play.walking import MAX_SCREENS, plainest_answer
from gazeforage.protocols.schema.sections import as_if_installed, section_named
from gazeforage.protocols.session.progress import Progress
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.screen import Screen

_TRIALS = 4
_RESUMES = 8
_TYPES: dict[str, Any] = {"text": object, "integer": int, "number": int | float, "boolean": bool}


def check_task(
    task: str | type[Task], study: str | Path | None = None, *, settings: Mapping[str, Any] | None = None
) -> None:
    """Let `chance` play a few trials of a task, and raise `GazeforageError` if it breaks the contract.

    Its screens must be readable, its records declared, and its trials the same when they are played again,
    also by a launch that resumes before one. Its rows must fit its columns, also for a trial that a crash cut
    short. Each measure must name a column of numbers. It must export, report and replay.

    Parameters
    ----------
    task
        The name of an installed task, or its class.
    study
        The folder of a study that uses it. By default, one block of four trials.
    settings
        The task's section of that default protocol.
    """
    if not isinstance(task, str):
        with as_if_installed(task):
            return check_task(task.name, study, settings=settings)
    with scratch_folder() as scratch:
        block = {"task": task, "trials": _TRIALS} if task_named(task).has_trials else {"task": task}
        protocol = {"blocks": [block], task: dict(settings or {})}
        loaded = small_study(scratch / "study", protocol) if study is None else load_study(study)
        _hold_to_the_contract(task_named(task), loaded, scratch)
    return None


def _hold_to_the_contract(task: Task, study: Study, scratch: Path) -> None:
    if task.name not in study.protocol.tasks:
        raise GazeforageError(f"{study.folder} has no block of {task.name}.")
    check_fit(study)
    pilot = simulate(study, "chance", 2, out=scratch / "pilot")
    logs = [log for session in Runs(pilot) for log in _logs(task, session)]
    faults = [fault for log in logs for fault in _row_faults(task, log)]
    faults += [fault for session in Runs(pilot) for fault in _resume_faults(task, session.segments[0])]
    if task.has_trials and not faults:
        faults += _measure_faults(task, read_tables(pilot))
    if faults:
        raise GazeforageError(*dict.fromkeys(faults))
    export(pilot, scratch / "tables")
    write_report(pilot, scratch / "report.html")
    if logs and logs[0].ended is not None and logs[0].ended.duration_s is not None:
        replay(pilot, "sim0001", scratch / "trial.png", trial=logs[0].started.trial, study=study.folder)


def _logs(task: Task, session: RecordedSession) -> Iterator[TrialLog]:
    """Yield the task's trials, once the rules have decided the same a second time."""
    (segment,) = session.segments
    try:
        for _ in rerun(segment):
            pass
    except GazeforageError as error:
        raise GazeforageError(
            f"{task.name} decides otherwise when its journal is played again. List every class that it "
            "records in `records`, draw random numbers from `trial.rng()` only, and keep nothing from one "
            "trial to the next: read `trial.earlier`.",
            str(error),
        ) from None
    log = None
    for entry in segment.entries():
        if isinstance(entry, TrialStarted) and entry.task == task.name:
            log = RecordedTrial(entry, segment, ()).log
        elif log is not None and isinstance(entry, Outcome):
            log.add(entry)
            if isinstance(entry, TrialEnded):
                yield log
                log = None


@dataclass
class _Played:
    """A trial in one launch: where the plan stood before it, and each input with the screen that it met."""

    progress: Progress
    steps: list[tuple[Event, Screen]]
    first_screen: int
    records: list[Outcome] = field(default_factory=list)


def _resume_faults(task: Task, segment: Segment) -> Iterator[str]:
    """Resume before some of the trials, with a new object of the task, and give each the same inputs."""
    played = _played(task, segment)[1:]
    header = segment.header
    for trial in played[:: max(1, len(played) // _RESUMES)]:
        section_named.cache_clear()
        plan = Plan(segment.protocol, header.catalogue, header.slot, header.levels)
        progress = msgspec.json.decode(msgspec.json.encode(trial.progress), type=Progress)
        if not _plays_alike(Session(plan, progress, all_visits=True), trial):
            yield (
                f"{task.name} has state that does not survive a resume: a trial differs if the session stops "
                "just before it. Keep nothing on the task, the stage or a module from one trial to the next. "
                "Set `reads_earlier_trials = True`, and work it out from `trial.earlier`."
            )
            return


def _played(task: Task, segment: Segment) -> list[_Played]:
    """Return the task's trials, but for those that follow without a halt, as no resume does."""
    played = []
    latest = None
    for event, session in rerun(segment):
        trial = session.upcoming
        if trial is not None and isinstance(event, Begin):
            latest = _Played(session.progress, [], session.screen_id)
            if trial.record.task == task.name and trial.due_s is None:
                played.append(latest)
        elif session.trial is None:
            latest = None
        if latest is not None:
            latest.steps.append((event, session.screen))
            latest.records = session.trial_records if session.trial else []
    return played


def _plays_alike(resumed: Session, trial: _Played) -> bool:
    now_s = 0.0
    shown = None
    for _ in range(2 * MAX_SCREENS):
        if resumed.upcoming is not None:
            break
        is_new = resumed.screen_id != shown
        shown = resumed.screen_id
        answer = Shown(now_s, shown) if is_new else plainest_answer(resumed, now_s + 1)
        if answer is not None:
            now_s = answer.t_s
            resumed.feed(answer)
    else:
        return True  # its opening wants more than the plainest answers, so nothing can be told
    shift = resumed.screen_id - trial.first_screen
    for event, screen in trial.steps:
        if resumed.trial is not None and resumed.screen != screen:
            return False
        number = getattr(event, "screen", None)
        resumed.feed(event if number is None else structs.replace(event, screen=number + shift))
    return resumed.trial is None and resumed.trial_records == trial.records


def _measure_faults(task: Task, tables: Tables) -> Iterator[str]:
    analysis = analysis_of(task.name)
    if not analysis.measures:
        yield f"`measures` of {task.name} is empty. Name a column of numbers, such as duration_s."
    trials = analysis.trials(tables)
    numbers = [name for name in trials.columns if is_numeric_dtype(trials[name])]
    for measure in analysis.measures:
        if measure.name not in numbers:
            yield (
                f"`measures` of {task.name} has {measure.name}, which is not a column of numbers in `trials`."
                f"{closest(measure.name, numbers)}"
            )


def _row_faults(task: Task, whole: TrialLog) -> Iterator[str]:
    columns = tables_with([task.name])
    whole.tables = list(columns)
    logs = [replace(whole, records=whole.records[:count], ended=None) for count in range(len(whole.records))]
    for log in [whole, *logs]:
        try:
            rows = task.rows(log)
        except Exception as error:  # someone else's code can fail in any way
            when = "" if log is whole else " for a trial that was cut short, and so lacks its later records"
            yield f"`rows` of {task.name} fails{when}: {error!r}."
            continue
        for table, its_rows in rows.items():
            kinds = {column.name: column.kind for column in columns.get(table, ())}
            cells = ((name, cell) for row in its_rows for name, cell in row.items() if name != "flags")
            for name, cell in cells:
                if name not in kinds:
                    yield f"`rows` of {task.name} gives {name}, which `tables` does not list under {table}."
                elif cell is not None and not isinstance(cell, _TYPES[kinds[name]]):
                    yield f"{name} is a column of the kind {kinds[name]}, but holds a {type(cell).__name__}."
