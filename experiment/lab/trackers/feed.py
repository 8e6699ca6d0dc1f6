"""A plug-in's samples, tidied and put on the session's clock. Its faults become ours here."""

import math
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.trackers.plugin import GazeSample, TrackerPlugin
from gazeforage.stimuli.errors import GazeforageError

SILENCE_S = 1.0
_FIRST_SAMPLE_S = 3.0
_SETTLE_S = 0.1
_SAMPLES_TO_SETTLE = 8
_LARGEST_JUMP_S = 0.2
_POLL_S = 0.001
_RATE_TOLERANCE = 1.25


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Turn whatever a plug-in raises into a `GazeforageError` that names it."""
    try:
        yield
    except (GazeforageError, KeyboardInterrupt):
        raise
    except BaseException as error:  # PsychoPy's errors for devices are no `Exception`, nor is an exit
        raise GazeforageError(f"The tracker {name} failed ({type(error).__name__}: {error}).") from error


class SampleFeed:
    """One stretch of recording. Making it starts the device, and reads its clock against the session's."""

    def __init__(self, plugin: TrackerPlugin, clock: Clock) -> None:
        self._plugin = plugin
        self._clock = clock
        self._latest_s = -math.inf
        with blamed_on(plugin.name):
            plugin.start()
        self._heard_s = clock.now_s() + _FIRST_SAMPLE_S - SILENCE_S
        self.first_samples: list[GazeSample] = []
        """Those that came meanwhile."""
        self.zero_s = math.nan
        """The device's time when the session clock read 0."""
        self.zero_s = self._settle()

    def _settle(self) -> float:
        clock, samples = self._clock, self.first_samples
        leads_s = []
        until_s = math.inf
        while clock.now_s() < until_s or len(samples) < _SAMPLES_TO_SETTLE:
            clock.wait(_POLL_S)
            new = self.read()
            if new:
                samples += new
                leads_s.append(new[-1].t_s - clock.now_s())
                until_s = min(until_s, clock.now_s() + _SETTLE_S)
        with blamed_on(self._plugin.name):
            before_s, device_s, after_s = clock.now_s(), self._plugin.now_s(), clock.now_s()
        if device_s is None:
            return max(leads_s)
        zero_s = device_s - (before_s + after_s) / 2
        if not abs(zero_s - max(leads_s)) < SILENCE_S:
            raise GazeforageError(
                f"The tracker {self._plugin.name} has two clocks: its samples are stamped "
                f"{zero_s - max(leads_s):.3g} s before the time that its `now_s` gives."
            )
        return zero_s

    def refuse_another_rate(self) -> None:
        """Durations, track loss and the refusal of slow trackers all go by the rate that it declares."""
        plugin = self._plugin
        found_hz = 1 / statistics.median(b.t_s - a.t_s for a, b in pairwise(self.first_samples))
        if not 1 / _RATE_TOLERANCE <= found_hz / plugin.rate_hz <= _RATE_TOLERANCE:
            raise GazeforageError(
                f"The tracker {plugin.name} should give {plugin.rate_hz:g} samples a second, but their time "
                f"stamps show {found_hz:.3g}. Set the device's rate, or correct rate_hz."
            )

    def read(self) -> list[GazeSample]:
        """Return the new samples, on the device's clock. One that repeats a time is passed over."""
        samples = []
        with blamed_on(self._plugin.name):
            for sample in self._plugin.read():
                t_s, x_px, y_px, pupil = map(_number, GazeSample(*sample))
                self._refuse_a_jump(t_s)
                if t_s > self._latest_s:
                    self._latest_s = t_s
                    is_seen = not math.isnan(x_px + y_px)
                    samples.append(GazeSample(t_s, x_px, y_px, pupil) if is_seen else _lost_at(t_s))
        now_s = self._clock.now_s()
        if samples:
            self._heard_s = now_s
        elif now_s - self._heard_s > SILENCE_S:
            raise GazeforageError(
                f"The tracker {self._plugin.name} sends no samples. Check its cable and its own software."
            )
        return samples

    def _refuse_a_jump(self, t_s: float) -> None:
        """A sample from the future, or from long before the last, would put wrong times in the log."""
        jump_s = max(self._latest_s - t_s, t_s - self.zero_s - self._clock.now_s())
        if jump_s > _LARGEST_JUMP_S:
            raise GazeforageError(f"The clock of the tracker {self._plugin.name} jumped by {jump_s:.3g} s.")


def _number(given: float | None) -> float:
    return float(given) if given is not None and math.isfinite(given) else math.nan


def _lost_at(t_s: float) -> GazeSample:
    return GazeSample(t_s, math.nan, math.nan)
