"""Keeping a model's arithmetic the same on every machine and in every worker."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_thread() -> Iterator[None]:
    """Run NumPy, and torch if it is loaded, on one CPU thread. Sums round differently on more."""
    with ExitStack() as undo:
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        with threadpool_limits(1, "blas"):
            yield
