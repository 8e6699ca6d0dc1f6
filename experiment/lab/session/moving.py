"""Screens that change from frame to frame: drifting items, and a window that follows gaze."""

import statistics
from collections import deque

from gazeforage.experiment.lab.trackers.base import Tracker
from gazeforage.experiment.lab.trackers.stream import Gaze
from gazeforage.protocols.play.events import Dwelt, Event, Fixation, Press, Saccade
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.screen import Screen

STALE_S = 0.05
"""With no sample for this long, the eye counts as lost."""
_FRAMES_KEPT = 4000
"""A fixation is reported when it ends, and is judged against the frame at its start."""


class MovingFrames:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._drawn_for_s: float | None = None
        self._followed: Gaze | None = None
        self._frames: deque[tuple[float, float | None]] = deque(maxlen=_FRAMES_KEPT)
        self._lags_s: list[float] = []

    def frame(self, screen: Screen, flip_s: float, now_s: float) -> Screen:
        """Return what to draw for a flip that is due at `flip_s`."""
        flip_s = round(flip_s, 6)
        self._drawn_for_s = flip_s if screen.drifts else None
        newest = self._tracker.newest() if screen.follows_gaze else None
        self._followed = newest if newest is not None and now_s - newest.t_s <= STALE_S else None
        return screen.at(flip_s, None if self._followed is None else self._followed.at_px)

    def flipped(self, shown_s: float, screen: Screen) -> None:
        if self._followed is not None:
            self._lags_s.append(shown_s - self._followed.t_s)
        array = screen.array
        is_at_its_start = isinstance(array, Scatter) and bool(array.velocities_px_s) and not screen.drifts
        if is_at_its_start or self._drawn_for_s is not None or self._frames:
            # Drifting items stand at their starting places until the rules know when they appeared.
            self._frames.append((shown_s, 0.0 if is_at_its_start else self._drawn_for_s))

    def stamp(self, event: Event) -> None:
        """Give an input the time that the frame it was made on had been drawn for. A flip can be late."""
        if self._frames and isinstance(event, Press | Dwelt | Saccade | Fixation):
            t_s = event.onset_s if isinstance(event, Fixation) else event.t_s
            event.frame_s = next((for_s for shown_s, for_s in reversed(self._frames) if shown_s <= t_s), None)

    def end_trial(self) -> tuple[float | None, float | None]:
        """Return the median and the greatest lag of the trial's window, if it had one."""
        lags_s = self._lags_s
        self._lags_s = []
        self._frames.clear()
        return (round(statistics.median(lags_s), 6), round(max(lags_s), 6)) if lags_s else (None, None)
