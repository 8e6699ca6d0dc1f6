"""Spreading a cohort over a cluster."""

import pickle
import subprocess
import time
from collections.abc import Generator, Mapping, Sequence
from typing import Any

from gazeforage.experiment.simulation.lockstep import Pilot
from gazeforage.experiment.simulation.sbatch import sbatch_options
from gazeforage.experiment.simulation.workers import play_share
from gazeforage.stimuli.errors import GazeforageError, closest, missing_extra

CLUSTERS = ("slurm", "local")
_LONGEST_PAUSE_S = 20


def play_on_cluster(
    pilot: Pilot, numbers: Sequence[int], *, cluster: str, jobs: int, sbatch: Mapping[str, Any]
) -> Generator[int, None, None]:
    """Submit one array of jobs, and yield how many participants have just finished."""
    if cluster not in CLUSTERS:
        raise GazeforageError(f"The cluster must be slurm or local.{closest(cluster, CLUSTERS)}")
    try:
        import submitit
    except ImportError as error:
        raise missing_extra("cluster", "A cluster", error) from None
    logs, packed = pilot.folder / "cluster-logs", pickle.dumps(pilot)
    shares = [numbers[first::jobs] for first in range(min(jobs, len(numbers)))]
    try:
        executor: submitit.Executor
        if cluster == "slurm":
            executor = submitit.SlurmExecutor(logs)
            options = sbatch_options(sbatch, needs_gpu=pilot.device == "cuda")
            executor.update_parameters(additional_parameters=options)
        else:
            executor = submitit.LocalExecutor(logs)
            executor.update_parameters(timeout_min=24 * 60)
        submitted = executor.map_array(play_share, [packed] * len(shares), shares)
    except RuntimeError as error:
        raise GazeforageError(f"The jobs could not be submitted: {error}") from None
    missing, running, pause_s = list(numbers), True, 0.5
    try:
        while missing and running:
            pause_s = min(_LONGEST_PAUSE_S, 1.2 * pause_s)
            time.sleep(pause_s)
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
