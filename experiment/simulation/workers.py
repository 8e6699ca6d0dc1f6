"""Spreading a cohort over this machine's cores, or over a cluster."""

import logging
import math
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from typing import Any

from gazeforage.agents.base import Agent
from gazeforage.experiment.simulation.lockstep import Pilot, batch_size, play_in_lockstep
from gazeforage.experiment.simulation.sbatch import sbatch_options
from gazeforage.stimuli.cores import allowed_cores
from gazeforage.stimuli.errors import GazeforageError, closest, missing_extra

_LONGEST_PAUSE_S = 20
_FIRST_FEW = 8
_START_UP_S = 1.5
_START_UP_WITH_TORCH_S = 5.0
CLUSTERS = ("slurm", "local")


@lru_cache(maxsize=1)
def _loaded(packed_cohort: bytes) -> tuple[Pilot, Agent]:
    logging.disable(logging.WARNING)  # the process that started us has given them
    pilot: Pilot = pickle.loads(packed_cohort)
    return pilot, pilot.load_agent()


def _play(packed_cohort: bytes, numbers: Sequence[int]) -> int:
    """Play some participants in a worker, which reads the study and loads the agent only the first time."""
    return round(sum(play_in_lockstep(*_loaded(packed_cohort), numbers)))


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    os.environ["OMP_NUM_THREADS"] = "1"
    threading.Thread(target=watch, daemon=True).start()


def _shares(numbers: Sequence[int], count: int) -> list[Sequence[int]]:
    return [numbers[first::count] for first in range(min(count, len(numbers)))]


def play_on_cores_that_pay(pilot: Pilot, agent: Agent, numbers: Sequence[int]) -> Iterator[float]:
    """Time the first few participants here, and start only as many workers as would earn their start."""
    first, rest = numbers[:_FIRST_FEW], numbers[_FIRST_FEW:]
    start_s = time.perf_counter()
    yield from play_in_lockstep(pilot, agent, first)
    rest_s = (time.perf_counter() - start_s) * len(rest) / len(first)
    start_up_s = _START_UP_WITH_TORCH_S if "torch" in sys.modules else _START_UP_S
    jobs = min(allowed_cores(), int(rest_s / (2 * start_up_s)))
    if jobs > 1:
        yield from play_on_cores(pilot, rest, jobs=jobs, batch=batch_size(agent))
    else:
        yield from play_in_lockstep(pilot, agent, rest)


def play_on_cores(pilot: Pilot, numbers: Sequence[int], *, jobs: int, batch: int) -> Iterator[int]:
    """Yield how many participants have just finished, until all have."""
    rounds = max(math.ceil(len(numbers) / (jobs * batch)), min(4, len(numbers) // (jobs * _FIRST_FEW)))
    packed, shares = pickle.dumps(pilot), _shares(numbers, jobs * rounds)
    spawn = multiprocessing.get_context("spawn")  # CUDA does not survive a fork, and Windows has none
    pool = ProcessPoolExecutor(min(jobs, len(shares)), spawn, _end_with_parent)
    try:
        for done in as_completed([pool.submit(_play, packed, share) for share in shares]):
            yield done.result()
    except BrokenProcessPool:
        raise GazeforageError(
            "A worker process died. If memory ran out, run this again with fewer jobs; finished participants "
            'are kept. A script must call simulate under `if __name__ == "__main__":`.'
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def play_on_cluster(
    pilot: Pilot, numbers: Sequence[int], *, cluster: str, jobs: int, sbatch: Mapping[str, Any]
) -> Iterator[int]:
    """Submit one array of jobs, and yield how many participants have just finished."""
    if cluster not in CLUSTERS:
        raise GazeforageError(f"The cluster must be slurm or local.{closest(cluster, CLUSTERS)}")
    try:
        import submitit
    except ImportError as error:
        raise missing_extra("cluster", "A cluster", error) from None
    logs, shares, packed = pilot.folder / "cluster-logs", _shares(numbers, jobs), pickle.dumps(pilot)
    try:
        executor: submitit.Executor
        if cluster == "slurm":
            executor = submitit.SlurmExecutor(logs)
            options = sbatch_options(sbatch, needs_gpu=pilot.device == "cuda")
            executor.update_parameters(additional_parameters=options)
        else:
            executor = submitit.LocalExecutor(logs)
            executor.update_parameters(timeout_min=24 * 60)
        submitted = executor.map_array(_play, [packed] * len(shares), shares)
    except RuntimeError as error:
        raise GazeforageError(f"The jobs could not be submitted: {error}") from None
    missing, running, pause_s = list(numbers), True, 0.5
    try:
        while missing and running:
            time.sleep(pause_s := min(_LONGEST_PAUSE_S, 1.2 * pause_s))
            running = (
                _queued(submitted[0].job_id) if cluster == "slurm" else not all(j.done() for j in submitted)
            )
            before, missing = len(missing), [number for number in missing if not pilot.is_done(number)]
            yield before - len(missing)
    except KeyboardInterrupt:
        for job in submitted:
            job.cancel(check=False)
        raise
    if missing:
        raise GazeforageError(
            f"{len(missing)} of {len(numbers)} participants are missing, because jobs failed; see {logs}. "
            "Run the same command again to finish them."
        )


def _queued(job_id: str) -> bool:
    """Whether any job of an array is left. submitit asks the accounts, which not every cluster keeps."""
    asked = ["squeue", "--noheader", "--jobs", job_id.partition("_")[0]]
    answer = subprocess.run(asked, capture_output=True, check=False)
    return bool(answer.stdout.strip()) if answer.returncode == 0 else b"Invalid job id" not in answer.stderr
