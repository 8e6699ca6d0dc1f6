"""What a step of `vf` costs on one CPU thread, beside the full-image path in the same run."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from foraging_runs import foraging_study
from table import Row, at_least, main

from gazeforage.agents.registry import load_agent
from gazeforage.experiment import Study
from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep


def step_ms(study: Study, n: int, **options: Any) -> float:
    """Return CPU time for each step of a cohort, with its rules and journals, after a warm-up participant."""
    agent, steps = load_agent("vf", study.protocol, study.gallery, "cpu", options), []
    forage = agent.forage

    def counted(views: Any) -> Any:
        steps.append(len(views))
        return forage(views)

    agent.forage = counted
    with TemporaryDirectory() as folder:
        cohort = Pilot(study, Path(folder), "vf", 0, "cpu", options)
        sum(play_in_lockstep(cohort, agent, [n + 1]))
        steps.clear()
        start_s = time.process_time()
        sum(play_in_lockstep(cohort, agent, range(1, n + 1)))
        return 1e3 * (time.process_time() - start_s) / sum(steps)


def rows(data_dir: Path) -> Iterator[Row]:
    with foraging_study(["UnValEqPre"], trials=1) as study:
        image_ms = step_ms(study, 2, vision="image")
    with foraging_study() as study:
        table_ms = step_ms(study, 64)
    yield Row("`vf` step on one CPU thread: full image / table, ms", None, (image_ms, table_ms))
    yield Row("… times faster", None, image_ms / table_ms, at_least(300), 0)


if __name__ == "__main__":
    main(rows)
