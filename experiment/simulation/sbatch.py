"""The options that a cohort's jobs are submitted to Slurm with."""

from collections.abc import Mapping
from typing import Any

from gazeforage.stimuli.errors import GazeforageError

_DEFAULTS = {"time": "120", "mem": "4G", "cpus_per_task": "1", "job_name": "gazeforage"}
_RIVALS = (
    ("mem", "mem_per_cpu", "mem_per_gpu"),
    ("cpus_per_task", "cpus_per_gpu"),
    ("ntasks_per_gpu", "gpus_per_task"),
    ("ntasks_per_gpu", "gpus_per_socket"),
    ("ntasks_per_gpu", "ntasks_per_node"),
)
"""Of each group, the manual of sbatch allows only one."""
_GPU_COUNTS = ("gpus", "gpus_per_node", "gpus_per_socket", "gpus_per_task")


def sbatch_options(typed: Mapping[str, Any], *, needs_gpu: bool) -> dict[str, Any]:
    """Return the user's options, with each of our defaults that none of them replaces or rules out."""
    given = {name.lstrip("-").replace("-", "_"): value for name, value in typed.items()}
    defaults = dict(_DEFAULTS)
    for group in _RIVALS:
        chosen = [name.replace("_", "-") for name in group if name in given]
        if len(chosen) > 1:
            raise GazeforageError(f"--sbatch: Slurm does not take {' with '.join(chosen)}. Keep one of them.")
        if chosen:
            defaults = {name: value for name, value in defaults.items() if name not in group}
    options = defaults | given
    if needs_gpu and not _asks_for_gpu(given):
        options["gres"] = f"{given['gres']},gpu:1" if "gres" in given else "gpu:1"
    return options


def _asks_for_gpu(given: Mapping[str, Any]) -> bool:
    resources = f"{given.get('gres', '')},{given.get('tres_per_task', '')}"
    named = any(kind in resources for kind in ("gpu", "shard", "mps"))  # the last two are parts of a GPU
    return named or any(name in given for name in _GPU_COUNTS)
