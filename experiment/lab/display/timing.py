"""The session's clock, and frames on it: the refresh rate, when the next flip is due, and each flip."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from time import perf_counter, sleep

from gazeforage.experiment.lab.display.base import Display
from gazeforage.experiment.records.journal.entries import Flips
from gazeforage.stimuli.screen import Screen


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


_FLIPS_IN_A_RECORD = 120
_TEST_FLIPS, _SETTLING_FLIPS = 30, 8


def measure_refresh_hz(display: Display, clock: Clock, blank: Screen, expected_hz: float) -> float | None:
    """Return the rate of flips, or None if they do not wait for the display.

    Every other frame is drawn late. A flip that waits for the refresh hides that; any other does not.
    """
    delay_s, times_s = 0.25 / expected_hz, []
    for frame in range(_SETTLING_FLIPS + _TEST_FLIPS + 1):
        clock.wait(delay_s * (frame % 2))
        display.draw(blank)
        display.flip()
        times_s.append(clock.now_s())
    intervals_s = [later - earlier for earlier, later in pairwise(times_s[_SETTLING_FLIPS:])]
    if abs(statistics.median(intervals_s[::2]) - statistics.median(intervals_s[1::2])) > delay_s / 2:
        return None
    usual_s = statistics.median_low(intervals_s)
    steady_s = [each for each in intervals_s if abs(each - usual_s) <= usual_s / 8]
    return round(1 / statistics.fmean(steady_s), 2) if len(steady_s) >= 0.7 * _TEST_FLIPS else None


class Frames:
    """Flips the display. One that does not wait for its refresh is held to `refresh_hz` by the clock."""

    def __init__(
        self, display: Display, clock: Clock, refresh_hz: float, log: Callable[[Flips], None], *, synced: bool
    ) -> None:
        self.period_s = 1 / refresh_hz
        self.synced = synced
        self.missed = 0
        """Refreshes that passed between the last two flips."""
        self._display, self._clock, self._log = display, clock, log
        self._last_s = clock.now_s()
        self._times_s: list[float] = []
        self._trial: int | None = None
        self._origin_px = (0, 0)
        self._pointer: list[tuple[int, int, int]] = []

    def follow_pointer(self, trial: int | None, origin_px: tuple[int, int] = (0, 0)) -> None:
        """From now on, log the pointer's place with each flip, as part of a trial; or with None, do not."""
        self.record()
        self._trial = trial
        self._origin_px = origin_px

    def next_s(self) -> float:
        """Return when a frame that is drawn now will appear."""
        late_s = self._clock.now_s() - self._last_s
        return self._last_s + self.period_s * (late_s // self.period_s + 1)

    def flip(self) -> float:
        """Show what was drawn, and return when it appeared."""
        self._display.flip()
        if not self.synced:
            self._clock.wait(self._last_s + self.period_s - self._clock.now_s())
        t_s = self._clock.now_s()
        self.missed = max(0, round((t_s - self._last_s) / self.period_s) - 1)
        self._last_s = t_s
        if self._trial is not None:
            self._note_pointer()
        self._times_s.append(t_s)
        if len(self._times_s) == _FLIPS_IN_A_RECORD:
            self.record()
        return t_s

    def _note_pointer(self) -> None:
        x_px, y_px = self._display.pointer_px
        at_px = round(x_px) - self._origin_px[0], round(y_px) - self._origin_px[1]
        if not self._pointer or self._pointer[-1][1:] != at_px:
            self._pointer.append((len(self._times_s), *at_px))

    def record(self) -> None:
        """Log the flips that have not been logged yet."""
        times_s = self._times_s
        if times_s:
            intervals_us = [round((b - a) * 1e6) for a, b in pairwise(times_s)]
            self._log(Flips(times_s[0], intervals_us, self._trial, tuple(self._pointer)))
            self._times_s = []
            self._pointer = []
