"""Using every core that this process is allowed, for work on pictures."""

import atexit
import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from gazeforage.stimuli.progress import progress_bar

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_THREADS = 16
"""Each may hold a scene's features, of about 200 MB."""
_SHORT_TURN_S = 0.00002
"""After each call to Pillow, a thread waits for a turn in Python, and a usual turn lasts 5 ms."""
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def allowed_cores() -> int:
    """Return how many cores this process may use. A cluster or a container allows fewer than there are."""
    from joblib import cpu_count  # slow to import, and every command starts here

    return int(cpu_count())


def on_all_cores(description: str, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Return the result of each job, with progress shown.

    They run in threads, which start at once. Pillow and torch let other threads run while they compute.
    Each job has the caller's context, so that `files.tracing` holds in it.
    """
    results, callers = [], copy_context()
    threads = ThreadPoolExecutor(min(allowed_cores(), _MOST_THREADS))
    try:
        with progress_bar(description, len(jobs)) as advance:
            for result in threads.map(lambda job: callers.copy().run(work, job), jobs):
                results.append(result)
                advance(1)
    finally:
        threads.shutdown(cancel_futures=True)
    return results


@contextmanager
def meanwhile(work: Callable[[Job], object], jobs: Iterable[Job]) -> Iterator[None]:
    """Do as many jobs on another core as there is time for in the `with` block. Their faults are dropped."""
    usual_turn_s, thread = sys.getswitchinterval(), ThreadPoolExecutor(1)
    sys.setswitchinterval(_SHORT_TURN_S)
    try:
        thread.map(work, jobs)
        yield
    finally:
        thread.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual_turn_s)


def collect_seldom() -> None:
    """Spare it most walks over the objects of large libraries, as they load and at the exit."""
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
