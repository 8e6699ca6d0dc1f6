"""Spreading a cohort over this machine's cores."""

import logging
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from multiprocessing.connection import Connection

from joblib.externals import loky

from gazeforage.agents.base import Agent
from gazeforage.experiment.simulation.lockstep import BATCH, Pilot, play_in_lockstep
from gazeforage.stimuli.cores import allowed_cores, collect_seldom
from gazeforage.stimuli.errors import GazeforageError

_SMALLEST_SHARE = 4
_TIMED_S = 0.3
_START_UP_S = 1.5
_START_UP_WITH_TORCH_S = 5.0
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "PYTHONSAFEPATH": "1",  # or else a lab's own `random.py`, in the current folder, would replace Python's
}


def play_on_cores(
    pilot: Pilot, agent: Agent, numbers: Sequence[int], *, jobs: int
) -> Generator[float, None, None]:
    """Play here and in `jobs` - 1 workers, and yield the progress since it last did, in participants.

    With 0 jobs, it times its own first moments, and then starts as many workers as would earn their start.
    This process plays too, since a worker takes seconds to start, which is as long as a small pilot.
    """
    shares = _shares(numbers, jobs or allowed_cores(), is_on_gpu=agent.steps_on_gpu)
    with closing(_play_here(pilot, agent, shares.popleft(), shares)) as own_steps:
        if jobs == 0:
            jobs = yield from _jobs_that_pay(own_steps, len(numbers))
        n_workers = min(jobs - 1, len(shares))
        if n_workers > 0:
            yield from _play_with_workers(pilot, own_steps, shares, n_workers)
        else:
            yield from own_steps


def _shares(numbers: Sequence[int], n_players: int, *, is_on_gpu: bool) -> deque[Sequence[int]]:
    """Cut a cohort into shares that shrink, so that all players end together."""
    # A GPU takes as long for a few as for a whole batch.
    least = BATCH if is_on_gpu else min(_SMALLEST_SHARE, math.ceil(len(numbers) / n_players))
    shares: deque[Sequence[int]] = deque()
    start = 0
    while start < len(numbers):
        half_of_a_fair_share = math.ceil((len(numbers) - start) / n_players / 2)
        size = min(max(half_of_a_fair_share, least), BATCH)
        shares.append(numbers[start : start + size])
        start += size
    return shares


def _play_here(
    pilot: Pilot, agent: Agent, first: Sequence[int], shares: deque[Sequence[int]]
) -> Generator[float, None, None]:
    yield from play_in_lockstep(pilot, agent, first)
    while shares:
        yield from play_in_lockstep(pilot, agent, shares.popleft())


def _jobs_that_pay(own_steps: Iterator[float], n: int) -> Generator[float, None, int]:
    """Play for a moment, and return how many processes the rest of `n` participants are worth."""
    start_s = time.perf_counter()
    played = 0.0
    for done in own_steps:
        yield done
        played += done
        so_far_s = time.perf_counter() - start_s
        if played and so_far_s > _TIMED_S:
            rest_s = so_far_s * (n - played) / played
            start_up_s = _START_UP_WITH_TORCH_S if "torch" in sys.modules else _START_UP_S
            return min(allowed_cores(), int(rest_s / start_up_s))
    return 1


def _play_with_workers(
    pilot: Pilot, own_steps: Iterator[float], shares: deque[Sequence[int]], n_workers: int
) -> Iterator[float]:
    """Between this process's own steps, give a share to each worker that has none."""
    packed = pickle.dumps(pilot)
    running: set[Future[int]] = set()
    with _pool(n_workers) as pool:
        while True:
            while shares and len(running) < n_workers:
                running.add(pool.submit(play_share, packed, shares.popleft()))
            played_here = next(own_steps, None)
            if played_here is None and not running:
                return
            patience_s = 0.2 if played_here is None else 0
            finished, running = wait(running, patience_s, FIRST_COMPLETED)
            yield (played_here or 0) + sum(share.result() for share in finished)


@contextmanager
def _pool(n_workers: int) -> Iterator[Executor]:
    """Yield workers that end with the `with` block, or with this process, however either ends."""
    lifeline, our_end = multiprocessing.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        n_workers, initializer=_begin_as_a_worker, initargs=[lifeline], env=_WORKER_ENVIRONMENT
    )
    with lifeline, our_end:
        try:
            yield pool
            pool.shutdown()
        except loky.BrokenProcessPool:
            raise GazeforageError(
                "A worker process died. If memory ran out, run this again with fewer jobs; finished "
                "participants are kept."
            ) from None
        finally:
            pool.shutdown(kill_workers=True)


def _begin_as_a_worker(lifeline: Connection) -> None:
    def end_with_parent() -> None:  # loky would let it play on, and then wait for ever
        with suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent, but the pipe breaks when the parent dies
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl+C too, and ends the workers
    collect_seldom()


def play_share(packed_pilot: bytes, numbers: Sequence[int]) -> int:
    """Play some participants in a worker, which reads the study and loads the agent only the first time."""
    return round(sum(play_in_lockstep(*_loaded(packed_pilot), numbers)))


@lru_cache(maxsize=1)
def _loaded(packed_pilot: bytes) -> tuple[Pilot, Agent]:
    logging.disable(logging.WARNING)  # the process that started us has given them
    pilot: Pilot = pickle.loads(packed_pilot)
    return pilot, pilot.load_agent()
