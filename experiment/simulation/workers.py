"""Spreading a cohort over this machine's cores."""

import logging
import math
import multiprocessing
import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from queue import SimpleQueue

from gazeforage.agents.base import Agent
from gazeforage.experiment.simulation.lockstep import BATCH, Pilot, play_in_lockstep
from gazeforage.stimuli.cores import allowed_cores, collect_seldom
from gazeforage.stimuli.errors import GazeforageError

_SMALLEST_SHARE = 4
_TIMED_S = 0.3
_START_UP_S = 1.5
_START_UP_WITH_TORCH_S = 5.0


@lru_cache(maxsize=1)
def _loaded(packed_cohort: bytes) -> tuple[Pilot, Agent]:
    logging.disable(logging.WARNING)  # the process that started us has given them
    pilot: Pilot = pickle.loads(packed_cohort)
    return pilot, pilot.load_agent()


def play_share(packed_cohort: bytes, numbers: Sequence[int]) -> int:
    """Play some participants in a worker, which reads the study and loads the agent only the first time."""
    return round(sum(play_in_lockstep(*_loaded(packed_cohort), numbers)))


def _begin_as_a_worker() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    collect_seldom()
    os.environ["OMP_NUM_THREADS"] = "1"
    threading.Thread(target=end_with_parent, daemon=True).start()


class _Crew:
    """Hands out participants in shares that shrink, so that this process and its workers end together."""

    def __init__(self, pilot: Pilot, numbers: Sequence[int], n_players: int, *, is_on_gpu: bool) -> None:
        self._pilot = pilot
        self._left = deque(numbers)
        self._n_players = n_players
        # A GPU takes as long for a few as for a whole batch.
        self._least = BATCH if is_on_gpu else min(_SMALLEST_SHARE, math.ceil(len(numbers) / n_players))
        self._lock = threading.Lock()
        self._minders = ThreadPoolExecutor(n_players)
        self._workers: list[Future[None]] = []
        self._finished: SimpleQueue[int] = SimpleQueue()

    def take(self) -> list[int]:
        with self._lock:
            size = max(self._least, math.ceil(len(self._left) / (2 * self._n_players)))
            return [self._left.popleft() for _ in range(min(size, BATCH, len(self._left)))]

    def start_workers(self, count: int) -> None:
        for _ in range(count):
            if share := self.take():
                self._workers.append(self._minders.submit(self._mind_a_worker, share))

    def _mind_a_worker(self, share: list[int]) -> None:
        packed = pickle.dumps(self._pilot)
        spawn = multiprocessing.get_context("spawn")  # CUDA does not survive a fork, and Windows has none
        with ProcessPoolExecutor(1, spawn, _begin_as_a_worker) as worker:
            while share:
                self._finished.put(worker.submit(play_share, packed, share).result())
                share = self.take()

    def news(self) -> int:
        """Return how many the workers have finished since it was last asked. Raises what a worker raised."""
        for worker in self._workers:
            if worker.done():
                worker.result()
        return sum(self._finished.get() for _ in range(self._finished.qsize()))

    def is_at_work(self) -> bool:
        """Wait a moment for the workers to end, and return whether any has not."""
        return bool(wait(self._workers, timeout=0.2).not_done)

    def stop(self) -> None:
        with self._lock:
            self._left.clear()
        self._minders.shutdown()


def play_on_cores(
    pilot: Pilot, agent: Agent, numbers: Sequence[int], *, jobs: int
) -> Generator[float, None, None]:
    """Play here and in `jobs` - 1 workers, and yield the progress since it last did, in participants.

    With 0 jobs, it times its own first moments, and then starts as many workers as would earn their start.
    """
    crew = _Crew(pilot, numbers, jobs or allowed_cores(), is_on_gpu=agent.steps_on_gpu)
    start_s, played = time.perf_counter(), 0.0
    try:
        share = crew.take()
        crew.start_workers(jobs - 1)
        while share:
            for done in play_in_lockstep(pilot, agent, share):
                played += done
                if not jobs and played and (so_far_s := time.perf_counter() - start_s) > _TIMED_S:
                    jobs = _jobs_that_pay(so_far_s * (len(numbers) - played) / played)
                    crew.start_workers(jobs - 1)
                yield done + crew.news()
            share = crew.take()
        while crew.is_at_work():
            yield crew.news()
        yield crew.news()
    except BrokenProcessPool:
        raise GazeforageError(
            "A worker process died. If memory ran out, run this again with fewer jobs; finished participants "
            'are kept. A script must call simulate under `if __name__ == "__main__":`.'
        ) from None
    finally:
        crew.stop()


def _jobs_that_pay(rest_s: float) -> int:
    start_up_s = _START_UP_WITH_TORCH_S if "torch" in sys.modules else _START_UP_S
    return max(1, min(allowed_cores(), int(rest_s / start_up_s)))
