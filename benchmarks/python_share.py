"""The part of a pilot that no GPU can shorten: the plan, the rules, the eyes and hands, and the journal.

It is the CPU time of `simulate`, on one thread, less that of the agent's own methods. A participant costs the
same in a cohort of any size (see `scale.py`), so one batch is played, and stands for 1,000.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from table import Row, markdown

from gazeforage.agents.registry import agent_class
from gazeforage.experiment import init_study, load_study, simulate
from gazeforage.stimuli.cores import collect_seldom

BATCH = 64
COHORT = 1000


def seconds_of_a_batch(agent: str, task: str, folder: Path) -> tuple[float, float]:
    """Return those outside the model, and those inside it."""
    study = load_study(init_study(folder / "study", task))
    simulate(study, agent, 1, device="cpu", out=folder / "warm-up")
    inside_s = []

    def timed(method):
        def call(self, views):
            start_s = time.thread_time()
            replies = method(self, views)
            inside_s.append(time.thread_time() - start_s)
            return replies

        return call

    model = agent_class(agent)
    with ExitStack() as patches:
        for name in ("forage", "search", "report"):
            patches.enter_context(patch.object(model, name, timed(getattr(model, name))))
        start_s = time.thread_time()
        simulate(study, agent, BATCH, device="cpu", out=folder / "timed")
        whole_s = time.thread_time() - start_s
    return whole_s - sum(inside_s), sum(inside_s)


def rows() -> Iterator[Row]:
    for agent, task in (("nnelm", "search"), ("vf", "foraging")):
        with TemporaryDirectory() as folder:
            outside_s, inside_s = seconds_of_a_batch(agent, task, Path(folder))
        for_all_s = [seconds * COHORT / BATCH for seconds in (outside_s, inside_s)]
        yield Row(f"{COHORT:,} of `{agent}`: outside the model / inside it, s", None, for_all_s, digits=0)
        yield Row("… share outside", None, outside_s / (outside_s + inside_s))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    collect_seldom()  # as the command line does
    print(markdown(rows()))
