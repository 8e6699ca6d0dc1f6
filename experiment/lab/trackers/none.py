"""A real participant with no tracker."""

import math
from collections.abc import Sequence

from gazeforage.experiment.lab.clock import Clock
from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.trackers.gaze import GazeSource
from gazeforage.protocols.play.events import Event, Waited

_REACH_DOT_S = 0.4


class NoGaze(GazeSource):
    """A start dot stays for long enough to look at it, and then for its dwell time."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._screen_id = 0
        self._due_s = math.inf

    def shown(self, on_display: OnDisplay) -> None:
        spot = on_display.screen.spot
        self._screen_id = on_display.screen_id
        self._due_s = math.inf if spot is None else on_display.t_s + _REACH_DOT_S + spot.dwell_s

    def poll(self) -> Sequence[Event]:
        now_s = self._clock.now_s()
        if now_s < self._due_s:
            return ()
        self._due_s = math.inf
        return [Waited(now_s, self._screen_id)]
