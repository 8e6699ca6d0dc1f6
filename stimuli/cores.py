"""Using every core that this process is allowed, for work on pictures."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from gazeforage.stimuli.progress import progress_bar

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_THREADS = 16
"""Each may hold a scene's features, of about 200 MB."""


def allowed_cores() -> int:
    """Return how many cores this process may use. On a cluster, that is fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def on_all_cores(description: str, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Return the result of each job, with progress shown.

    They run in threads, which start at once. Pillow and torch let other threads run while they compute.
    Each job has the caller's context, so that `files.tracing` and `errors.forgiving` hold in it.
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
