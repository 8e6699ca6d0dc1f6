"""Putting codes on a port so that an amplifier sees each: it finds an event only where the level changes."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.ports import Port

_SHORTEST_S = 0.0045
"""Even when an onset cuts a level short, an amplifier at 250 Hz must sample it."""
_BEFORE_FLIP_S = 0.002


class Code(NamedTuple):
    """`due_s` is the time of the flip or the input that it marks."""

    value: int
    kind: str
    trial: int | None
    due_s: float


class Pulses:
    """Holds each code for `pulse_s`, and then 0 for as long. Codes that collide wait their turn.

    `went_out` is called with each code and its time. Nothing goes out once there is a `fault`.
    """

    def __init__(
        self, port: Port, pulse_s: float, clock: Clock, went_out: Callable[[Code, float], None]
    ) -> None:
        self.fault: str | None = None
        self._port, self._pulse_s, self._clock, self._went_out = port, pulse_s, clock, went_out
        self._waiting: deque[Code] = deque()
        self._level = 0
        self._shortest_s = min(pulse_s, _SHORTEST_S)
        self._quiet_from_s = math.inf
        self._since_s = clock.now_s() - pulse_s

    def add(self, code: Code) -> None:
        self._waiting.append(code)
        self.go_on()

    def go_on(self) -> None:
        """Change the level, if it has been held for long enough. Call it often."""
        now_s = self._clock.now_s()
        can_begin = bool(self._waiting) and now_s < self._quiet_from_s
        if (self._level or can_begin) and now_s >= self._since_s + self._pulse_s:
            self._change()

    def keep_clear_for(self, due_s: float | None) -> None:
        """Begin no pulse that could be in the way of an onset at this time, if one is known."""
        self._quiet_from_s = math.inf if due_s is None else due_s - 3 * self._pulse_s

    def finish(self) -> None:
        """Return once every code has gone out, and the port is at 0."""
        while self._level or self._waiting:
            self._hold_until(self._since_s + self._pulse_s)
            self._change()

    def clear_before(self, flip_s: float) -> None:
        """End a running pulse in time for a code that cannot wait, by halfway to its flip."""
        held_s = max(self._shortest_s, min(self._pulse_s, (flip_s - self._since_s) / 2))
        if self._level and self._since_s + held_s < flip_s - _BEFORE_FLIP_S:
            self._hold_until(self._since_s + held_s)
            self._change()

    def add_first(self, code: Code) -> None:
        """Send a code ahead of those that wait: at once, if `clear_before` could make way for it."""
        self._waiting.appendleft(code)
        for _ in range(2 if self._level else 1):
            self._hold_until(self._since_s + self._shortest_s)
            self._change()

    def _hold_until(self, t_s: float) -> None:
        self._clock.wait(t_s - self._clock.now_s())

    def _change(self) -> None:
        code = None if self._level else self._waiting.popleft()
        self._level = 0 if code is None else code.value
        try:
            if self.fault is None:
                self._port.send(self._level)
        except OSError as error:
            self.fault = f"The trigger port failed ({error})."
        self._since_s = self._clock.now_s()
        if code is not None and self.fault is None:
            self._went_out(code, self._since_s)
