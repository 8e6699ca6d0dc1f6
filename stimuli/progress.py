"""Progress and time left on standard error, for any wait of over two seconds."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

QUIET_S = 2.0
LINES_VARIABLE = "GAZEFORAGE_FREQUENT_PROGRESS"
"""If this environment variable is set, as for the console, a line comes every second and not every ten."""


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the number of steps just done.

    A terminal or a notebook gets a bar. A pipe or a file gets a line in the log now and then.
    """
    console = Console(stderr=True)
    has_a_bar = console.is_terminal or console.is_jupyter
    bar = Progress(console=console, transient=True, disable=not has_a_bar)
    task = bar.add_task(description, total=total)
    start_s = time.monotonic()
    finished = threading.Event()

    def show() -> None:
        wait_s = QUIET_S
        while not finished.wait(wait_s):
            if has_a_bar:
                bar.start()
                return
            share = bar.tasks[0].percentage / 100
            logging.getLogger(__name__).info(_in_words(description, share, time.monotonic() - start_s))
            wait_s = 1 if os.environ.get(LINES_VARIABLE) else 10

    watcher = threading.Thread(target=show, daemon=True)
    watcher.start()
    try:
        yield lambda steps: bar.advance(task, steps)
    finally:
        finished.set()
        watcher.join()
        if bar.live.is_started:
            bar.stop()


def _in_words(description: str, share: float, elapsed_s: float) -> str:
    if not share:
        return f"{description}: starting"
    left_s = elapsed_s * (1 - share) / share
    left = f"{left_s / 60:.0f} min" if left_s > 120 else f"{max(1, left_s):.0f} s"
    return f"{description}: {share:.0%}, about {left} left"
