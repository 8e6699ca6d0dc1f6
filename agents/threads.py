"""Keeping a model's arithmetic the same on every machine and in every worker."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_in_force: list[ExitStack] = []
"""How to undo each `one_thread` that has begun and not ended."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Run NumPy and torch on one CPU thread. Sums round differently on more."""
    with ExitStack() as undo:
        _in_force.append(undo)
        undo.callback(_in_force.remove, undo)
        hold_torch()
        with threadpool_limits(1, "blas"):
            yield


def hold_torch() -> None:
    """Extend `one_thread` to torch, if that is loaded. Whatever imports torch late must call this."""
    torch = sys.modules.get("torch")
    if _in_force and torch and torch.get_num_threads() > 1:
        _in_force[-1].callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
