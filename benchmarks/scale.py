"""Journal sizes, and how time and memory grow with a cohort. Needs no data; Linux only."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from table import Row, at_most, main

from gazeforage.experiment import export, init_study, read_tables, simulate
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION

SMALL = 64
RUNS = ((SMALL, range(10)), (10 * SMALL, range(10, 11)))
"""A machine's speed drifts, so ten small cohorts run on one core while the large one runs on another."""
PROTOCOL = """\
blocks: [{task: foraging, condition: UnValEqPre, trials: 5}, {task: search}]
search: {generated_scenes: 14}
"""


def _journal_kb(folder: Path, task: str, agent: str) -> float:
    study = folder / task if (folder / task).exists() else init_study(folder / task, task)
    pilot = simulate(study, agent, 4, device="cpu")
    return sum(path.stat().st_size for path in pilot.glob("*/*.jsonl")) / len(read_tables(pilot).trials) / 1e3


def _simulate(study: Path, n: int, turn: int) -> None:
    simulate(study, "auto", n, seed=turn, out=study / "pilots" / f"{n}-{turn}", device="cpu")


def _export(study: Path, n: int, turn: int) -> None:
    export(study / "pilots" / f"{n}-{turn}", study / f"tables-{n}-{turn}")


def _cost(work: Callable[[Path, int, int], None], study: Path, n: int, turns: range) -> tuple[float, float]:
    """Return mean CPU seconds, with imports left out, and the process's peak memory."""
    work(study, 1, turns[0])
    start_s = time.process_time()
    for turn in turns:
        work(study, n, turn)
    return (time.process_time() - start_s) / len(turns), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def rows(data_dir: Path) -> Iterator[Row]:
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        study = init_study(Path(scratch) / "both")
        (study / "protocol.yaml").write_text(f"version: {PROTOCOL_VERSION}\n{PROTOCOL}", encoding="utf-8")
        # A child starts with its parent's peak, so this process loads no model until the children are done.
        with ProcessPoolExecutor(2, spawn, max_tasks_per_child=1) as fresh:
            fresh.submit(_simulate, study, 2, 0).result()  # fills the feature cache
            for name, work in (("simulate", _simulate), ("export", _export)):
                running = [fresh.submit(_cost, work, study, *run) for run in RUNS]
                few, many = (each.result() for each in running)
                growth = f"`{name}`, {10 * SMALL} participants over {SMALL}"
                yield Row(f"{growth}: CPU time", None, many[0] / few[0], at_most(11))
                yield Row(f"{growth}: peak memory", None, many[1] / few[1], at_most(1.3))
        for task, agent, limit_kb in (("search", "nnelm", 4), ("foraging", "vf", 25)):
            sizes = [_journal_kb(Path(scratch), task, name) for name in (agent, f"{agent}-fitted")]
            yield Row(
                f"Journal of a trial, kB: `{agent}` / `{agent}-fitted`", None, sizes, at_most(limit_kb), 1
            )


if __name__ == "__main__":
    main(rows)
