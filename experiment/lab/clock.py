"""The session clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, sleep


class Clock:
    """Seconds since a launch began, to the microsecond."""

    def __init__(self) -> None:
        self._zero_s = perf_counter()

    def now_s(self) -> float:
        return round(perf_counter() - self._zero_s, 6)

    def wait(self, duration_s: float) -> None:
        if duration_s > 0:
            sleep(duration_s)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Leave the time spent in the body off the clock."""
        start_s = perf_counter()
        yield
        self._zero_s += perf_counter() - start_s
