"""A pilot: a folder of simulated participants who all played one protocol as one agent."""

import logging
import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import filelock

from gazeforage.agents.base import Agent
from gazeforage.agents.ranges import Outside, bars_a_prediction
from gazeforage.experiment.records.journal.entries import Header
from gazeforage.experiment.records.sessions.changes import stimulus_changes_since
from gazeforage.experiment.records.sessions.folders import RecordedSession, open_session, session_folders
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.simulation.cluster import play_on_cluster
from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep
from gazeforage.experiment.simulation.workers import play_on_cores
from gazeforage.experiment.study.loading import PROTOCOL_FILE, Study, load_study
from gazeforage.protocols.planning.design import groups_of, number_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

MAX_PARTICIPANTS = 1_000_000
MAX_JOBS = 1_000
_PER_CLUSTER_JOB = 128
_ELSEWHERE = {"field": "out", "in_terminal": "Choose another folder with --out, or delete that one."}


def simulate(
    study: str | Path | Study,
    agent: str = "auto",
    n: int = 1,
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    device: str = "auto",
    options: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    sbatch: Mapping[str, Any] | None = None,
) -> Path:
    """Play `n` participants through all visits with no window, and return the pilot's folder.

    Participants who are there already are kept, so a second call finishes or enlarges a pilot.

    Parameters
    ----------
    study, agent, n
        A study's folder, a name from `agent_names` or `FORAGER+SEARCHER`, and how many take part.
    seed
        Draws the agent's noise. By default it is the protocol's.
    out
        The pilot's folder. By default, `pilots/AGENT` in the study.
    device, options
        `auto`, `cpu` or `cuda`, and the agent's own settings by name.
    jobs
        The number of processes, or on a cluster of jobs. 0 takes all cores once a pilot proves long enough
        to gain by them.
    cluster, sbatch
        `slurm` or `local`, and Slurm options by their long names.

    Raises
    ------
    GazeforageError
        If the agent cannot play the design, or `out` holds a pilot of something else.
    """
    study = load_study(study)
    folder = study.folder / "pilots" / agent if out is None else Path(out)
    seed = study.protocol.seed if seed is None else seed
    run_pilot(
        Pilot(study, folder.resolve(), agent, seed, device, dict(options or {})), n, jobs, cluster, sbatch
    )
    return folder


def out_of_range(
    study: str | Path | Study, agent: str = "human-like", *, options: Mapping[str, Any] | None = None
) -> list[Outside]:
    """Return each way in which a design lies outside the range where an agent predicts people.

    Nothing is played.

    Parameters
    ----------
    study, agent, options
        A study's folder, a name from `agent_names`, and the agent's own settings by name.

    Raises
    ------
    GazeforageError
        If the agent cannot play the design.
    """
    study = load_study(study)
    return Pilot(study, Path(), agent, 0, "cpu", dict(options or {})).load_agent().out_of_range


def _warn_of(outside: Sequence[Outside]) -> None:
    log = logging.getLogger(__name__)
    for each in outside:
        is_no_surprise = each.kind == "not fitted" and not each.factors
        log.log(logging.INFO if is_no_surprise else logging.WARNING, each.sentence)
    for task in dict.fromkeys(each.task for each in outside):
        if bars_a_prediction(outside, task, ()):
            log.warning(
                f"So its {task} is out of range: this pilot rehearses it, and predicts nothing of people."
            )


def run_pilot(
    pilot: Pilot,
    n: int,
    jobs: int | None,
    cluster: str | None = None,
    sbatch: Mapping[str, Any] | None = None,
) -> None:
    """Play those of the first `n` participants who are not there yet. The rest is as for `simulate`."""
    for name, given, low, high in (
        ("n", n, 1, MAX_PARTICIPANTS),
        ("jobs", jobs, 0, MAX_JOBS),
        ("seed", pilot.seed, 0, 2**63 - 1),
    ):
        if given is not None and not low <= given <= high:
            raise GazeforageError(f"{name} must be from {low} to {high}; found {given}.", field=name)
    # The node that submits jobs rarely has a GPU, but it can fetch weights and fill caches for those that do.
    model = (replace(pilot, device="cpu") if cluster and pilot.device == "cuda" else pilot).load_agent()
    _warn_of(model.out_of_range)
    with _claimed(pilot.folder):
        header = pilot.header(model, pilot.plan(1))
        earlier = [open_session(first) for first in session_folders(pilot.folder)[:1]]
        for session in earlier:
            _refuse_another_pilot(pilot, session, header)
        numbers = [number for number in range(1, n + 1) if not pilot.is_done(number)]
        if not numbers:
            return
        model.prepare()
        for session in earlier:
            if session.header.packages.get("gazeforage") != header.packages.get("gazeforage"):
                _refuse_if_played_otherwise(pilot, model, session)
        steps: Generator[float, None, None]
        if cluster is not None:
            jobs = jobs or min(MAX_JOBS, math.ceil(len(numbers) / _PER_CLUSTER_JOB))
            steps = play_on_cluster(pilot, numbers, cluster=cluster, jobs=jobs, sbatch=sbatch or {})
        elif jobs in (None, 1) or (jobs == 0 and model.steps_on_gpu):
            steps = play_in_lockstep(pilot, model, numbers)
        else:
            steps = play_on_cores(pilot, model, numbers, jobs=jobs or 0)
        with progress_bar("Simulating", len(numbers)) as advance, closing(steps):
            for finished in steps:
                advance(finished)


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    in_data = any(p.name == "data" and (p.parent / PROTOCOL_FILE).exists() for p in (folder, *folder.parents))
    if in_data or (folder / PROTOCOL_FILE).exists():
        raise GazeforageError(
            f"{folder} is for a study's people. Give a pilot its own folder, under pilots.", field="out"
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / ".lock", blocking=False).acquire()
    except filelock.Timeout:
        raise GazeforageError(
            f"Another simulation is writing to {folder}. Wait for it to end.",
            field="out",
            in_terminal="Or choose another folder with --out.",
        ) from None
    with held:
        yield


def changes_since_pilot(folder: str | Path, study: str | Path | Study) -> list[str]:
    """Return in what a study has moved on since a pilot: its `protocol`, `stimuli` or `viewing distance`."""
    sessions = [open_session(first) for first in session_folders(Path(folder))[:1]]
    return _changes_since(sessions[0], load_study(study)) if sessions else []


def _changes_since(session: RecordedSession, study: Study) -> list[str]:
    same = {
        "protocol": session.protocol == study.protocol
        and groups_of(session.protocol) == groups_of(study.protocol),
        "stimuli": not stimulus_changes_since(session, study),
        "viewing distance": session.rig.distance_px == study.rig.distance_px,
    }
    return [name for name, equal in same.items() if not equal]


def _refuse_another_pilot(pilot: Pilot, session: RecordedSession, wanted: Header) -> None:
    found = session.header
    same = {
        "agent": (found.kind, found.tracker) == (wanted.kind, wanted.tracker),
        "seed": found.seed == wanted.seed,
        "agent options": found.options.items() <= wanted.options.items(),
        "weights": found.weights == wanted.weights,
    }
    changed = [name for name, equal in same.items() if not equal] + _changes_since(session, pilot.study)
    if changed:
        raise GazeforageError(
            f"{pilot.folder} holds a pilot that differs in its {' and '.join(changed)}.", **_ELSEWHERE
        )


def _refuse_if_played_otherwise(pilot: Pilot, model: Agent, session: RecordedSession) -> None:
    """Play a stored participant again. If they come out differently, so would any who were added."""
    number = number_of(session.protocol, session.header.levels, session.header.slot)
    with TemporaryDirectory(prefix="gazeforage-") as scratch:
        again = replace(pilot, folder=Path(scratch))
        for _ in play_in_lockstep(again, model, [number]):
            pass
        now = SessionLog(open_session(again.session_folder(number))).rows()
    then = SessionLog(session).rows()
    if any(now[table] != then[table] for table in ("trials", "clicks", "fixations")):
        raise GazeforageError(
            f"{pilot.folder} was begun with gazeforage {session.header.packages.get('gazeforage')}, and the "
            f"one that is installed plays {session.participant} differently, so it adds nobody. The pilot "
            "can still be read.",
            **_ELSEWHERE,
        )
