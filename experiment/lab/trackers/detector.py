"""Saccades, fixations and blinks, found in gaze samples as they arrive.

A saccade begins when gaze is faster than a threshold and has left its place. It has landed once gaze has
stayed slower for a moment. The threshold rises with the noise of the samples. As with an EyeLink, a blink
is wrapped in a "saccade", which never counts against a budget.
"""

import math
import statistics
from collections import deque
from typing import NamedTuple

from gazeforage.protocols.play.events import Blink, Event, Fixation, Saccade, SaccadeBegan
from gazeforage.stimuli.geometry import Point

_LEAST_SPEED_DEG_S = 30.0
_NOISE_FACTOR = 3.5
"""The threshold is at least so many times the median speed, which is that of noise: most of the time the eye
is at rest."""
_SPEEDS_KEPT_S = 1.0
_SPEEDS_TO_JUDGE_BY = 5
_SPAN_S = 0.0075
"""Speed is measured over this long at least, since from one sample to the next it is mostly noise."""
_LEAST_MOVE_DEG = 0.4
_SETTLE_S = 0.0195
"""The eye wobbles as it lands, and the wobble is part of the saccade."""
_SETTLE_AFTER_BLINK_S = 0.04
_SHORTEST_BLINK_S = 0.012


class _Seen(NamedTuple):
    t_s: float
    at_px: Point


class _Rest:
    """Samples in which gaze has been slow."""

    def __init__(self, first: _Seen) -> None:
        self.first = self.last = first
        self._count = 1
        self._sum_x_px, self._sum_y_px = first.at_px

    def add(self, seen: _Seen) -> None:
        self.last = seen
        self._count += 1
        self._sum_x_px += seen.at_px[0]
        self._sum_y_px += seen.at_px[1]

    @property
    def mean_px(self) -> Point:
        return round(self._sum_x_px / self._count, 2), round(self._sum_y_px / self._count, 2)


class SaccadeDetector:
    """It takes the samples of one eye in order, and keeps its measure of noise from trial to trial."""

    def __init__(self, rate_hz: float, px_per_deg: float) -> None:
        self._least_speed_px_s = _LEAST_SPEED_DEG_S * px_per_deg
        self._least_move_px = _LEAST_MOVE_DEG * px_per_deg
        self._longest_gap_s = max(_SHORTEST_BLINK_S, 2.5 / rate_hz)  # one lost sample is no blink
        self._threshold_px_s = math.inf  # until the noise is known
        self._speeds_px_s: deque[float] = deque(maxlen=round(_SPEEDS_KEPT_S * rate_hz))
        self._judged_s = -math.inf
        self.restart()

    def restart(self) -> None:
        """Begin a new stretch of recording."""
        self._recent: deque[_Seen] = deque()
        self._rest: _Rest | None = None  # the fixation or, during a saccade, what may be its landing
        self._left: _Seen | None = None  # during a saccade, where and when it began
        self._has_blinked = self._is_lost = False
        self._judged_s = -math.inf

    def add(self, t_s: float, at_px: Point) -> list[Event]:
        """Return what this sample shows to have happened. Its place is NaN if the eye was not seen."""
        events: list[Event] = []
        if self._recent and not self._is_lost and t_s - self._recent[-1].t_s > self._longest_gap_s:
            self._is_lost = self._has_blinked = True
            events += self._leave()
        if math.isnan(at_px[0]):
            return events
        if self._is_lost:
            self._is_lost = False
            events.append(Blink(t_s, self._recent[-1].t_s))
            self._recent.clear()
        return events + self._follow(_Seen(t_s, at_px))

    def _follow(self, seen: _Seen) -> list[Event]:
        earlier = self._a_span_before(seen)
        is_fast = earlier is not None and self._is_fast(earlier, seen)
        rest = self._rest
        if rest is None:
            if not is_fast:
                self._rest = _Rest(earlier or seen)
                self._rest.add(seen)
        elif not is_fast:
            rest.add(seen)
        elif self._left is not None or math.dist(rest.last.at_px, seen.at_px) > self._least_move_px:
            return self._leave()
        return self._land()

    def _a_span_before(self, seen: _Seen) -> _Seen | None:
        recent = self._recent
        recent.append(seen)
        while len(recent) > 1 and seen.t_s - recent[1].t_s >= _SPAN_S:
            recent.popleft()
        return recent[0] if seen.t_s - recent[0].t_s >= _SPAN_S else None

    def _is_fast(self, earlier: _Seen, seen: _Seen) -> bool:
        speed_px_s = math.dist(earlier.at_px, seen.at_px) / (seen.t_s - earlier.t_s)
        speeds = self._speeds_px_s
        speeds.append(speed_px_s)
        is_due = seen.t_s - self._judged_s > _SPEEDS_KEPT_S / 10
        if is_due and len(speeds) >= _SPEEDS_TO_JUDGE_BY:
            self._judged_s = seen.t_s
            self._threshold_px_s = max(self._least_speed_px_s, _NOISE_FACTOR * statistics.median(speeds))
        return speed_px_s > self._threshold_px_s

    def _leave(self) -> list[Event]:
        rest = self._rest
        self._rest = None
        if rest is None or self._left is not None:
            return []
        self._left = rest.last
        return [Fixation(rest.last.t_s, rest.first.t_s, *rest.mean_px), SaccadeBegan(rest.last.t_s)]

    def _land(self) -> list[Event]:
        rest, left = self._rest, self._left
        if rest is None or left is None:
            return []
        settle_s = _SETTLE_AFTER_BLINK_S if self._has_blinked else _SETTLE_S
        if rest.last.t_s - rest.first.t_s < settle_s:
            return []
        is_a_flicker = math.dist(left.at_px, rest.mean_px) < self._least_move_px  # it led nowhere
        saccade = Saccade(rest.first.t_s, left.t_s, *rest.mean_px, blink=self._has_blinked or is_a_flicker)
        self._left = None
        self._has_blinked = False
        return [saccade]
