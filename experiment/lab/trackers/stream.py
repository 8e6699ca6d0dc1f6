"""From gaze samples to what the rules need of them: a start dot that is held, an item that is dwelt on."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.recorder import Recorder
from gazeforage.experiment.records.journal.samples import Recording, Sample
from gazeforage.protocols.play.events import Dwelt, Event, Held
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.arrays import Array
from gazeforage.stimuli.prompts import Dwell
from gazeforage.stimuli.screen import Screen

_FRAMES_KEPT = 16
_SAMPLES_IN_A_CHUNK = 1000
_SAMPLES_AT_THE_EDGES = 4
"""By so many a count may fall short through rounding alone."""


class Gaze(NamedTuple):
    """Where the eye was seen, in stimulus pixels, and when."""

    t_s: float
    at_px: Point


class _Frame(NamedTuple):
    shown_s: float
    screen_id: int
    array: Array
    dwell_s: float


class DwellWatch:
    """Each sample is held against the frame that was on the display. A blink starts the dwell again.

    An item that appears under resting eyes was not chosen, so gaze must first leave it.
    """

    def __init__(self) -> None:
        self._frames: deque[_Frame] = deque(maxlen=_FRAMES_KEPT)
        self._layout: int | None = None
        self._cell: int | None = None
        self._since_s = math.inf

    @property
    def is_watching(self) -> bool:
        return bool(self._frames)

    def flipped(self, frame: Screen, screen_id: int, shown_s: float) -> None:
        if isinstance(frame.prompt, Dwell) and frame.array is not None:
            self._frames.append(_Frame(shown_s, screen_id, frame.array, frame.prompt.dwell_s))
        else:
            self._frames.clear()

    def add(self, t_s: float, at_px: Point) -> Dwelt | None:
        frame = next((each for each in reversed(self._frames) if each.shown_s <= t_s), None)
        if frame is None:
            return None
        cell = None if math.isnan(at_px[0]) else frame.array.cell_at(*at_px)
        if frame.array.layout != self._layout:
            self._layout = frame.array.layout
            self._since_s = math.inf
        elif cell != self._cell:
            self._since_s = t_s
        self._cell = cell
        if cell is None or frame.array.cells[cell] is None or t_s - self._since_s < frame.dwell_s - 1e-9:
            return None
        self._since_s = math.inf
        return Dwelt(t_s, frame.screen_id, *at_px)


class SampleStream:
    """Takes the samples of one stretch of recording: saves them, watches the start dot, counts losses."""

    def __init__(self, recorder: Recorder, recording: Recording, eye: int) -> None:
        self.recording = recording
        self.eye = eye
        """The index into `EYES` that drives the task."""
        self.overflowed = False
        """Whether samples were dropped on our side. The tracker may have seen the eye in those."""
        self.newest: Gaze | None = None
        self.dwell = DwellWatch()
        self._recorder = recorder
        self._batch: list[Sample] = []
        self._dot: OnDisplay | None = None
        self._near: list[tuple[float, float, float]] = []
        self._stimulus_s = [math.inf, math.inf]
        self._seen = self._lost = 0

    def seconds(self, tracker_ms: float) -> float:
        """Return a tracker's time on the session clock."""
        return round((tracker_ms - self.recording.zero_ms) / 1000, 6)

    def place(self, display_px: Point) -> Point:
        """Return a place on the display in stimulus pixels."""
        left, top = self.recording.origin_px
        return round(display_px[0] - left, 2), round(display_px[1] - top, 2)

    @property
    def stimulus_gone(self) -> bool:
        return self._stimulus_s[1] < math.inf

    @property
    def lost_s(self) -> float:
        return self._lost / self.recording.rate_hz

    @property
    def track_loss(self) -> float | None:
        """The share of the samples due during the stimulus that had no eye, or never came."""
        missing = 0
        if self.stimulus_gone and not self.overflowed:
            onset_s, offset_s = self._stimulus_s
            missing = round((offset_s - onset_s) * self.recording.rate_hz) - self._seen
        if missing <= _SAMPLES_AT_THE_EDGES:
            missing = 0
        if self._seen:
            return round((self._lost + missing) / (self._seen + missing), 4)
        return 1.0 if self.stimulus_gone else None

    def stimulus_ended(self, t_s: float) -> None:
        """Note the stimulus's offset, if it is on the display."""
        onset_s, offset_s = self._stimulus_s
        if onset_s < math.inf and offset_s == math.inf:
            self._stimulus_s[1] = t_s
            self.save()  # ahead of the trial's end, so that no finished trial is without them

    def shown(self, on_display: OnDisplay) -> None:
        self._dot = on_display if on_display.screen.spot else None
        self._near = []
        if on_display.screen.timed:
            self._stimulus_s[0] = min(self._stimulus_s[0], on_display.t_s)
        else:
            self.stimulus_ended(on_display.t_s)

    def add(self, samples: Sequence[Sample], now_s: float) -> list[Event]:
        """Return `Held` or `Dwelt` if these samples complete a dwell on the start dot or an item."""
        self._batch += samples
        if len(self._batch) >= _SAMPLES_IN_A_CHUNK:
            self.save()
        onset_s, offset_s = self._stimulus_s
        events: list[Event] = []
        own = [sample for sample in samples if sample[1] == self.eye]
        if own:
            tracker_ms, _, x_px, y_px, _ = own[-1]
            self.newest = (
                None if math.isnan(x_px) else Gaze(self.seconds(tracker_ms), self.place((x_px, y_px)))
            )
        is_watching = self.dwell.is_watching
        for tracker_ms, _, x_px, y_px, _ in own:
            t_s = (tracker_ms - self.recording.zero_ms) / 1000
            dwelt = self.dwell.add(round(t_s, 6), self.place((x_px, y_px))) if is_watching else None
            if dwelt is not None:
                dwelt.lag_s = round(now_s - t_s, 6)
                events.append(dwelt)
            if onset_s <= t_s < offset_s:
                self._seen += 1
                self._lost += math.isnan(x_px)
            elif self._dot is not None and t_s >= self._dot.t_s:
                events += self._watch(self._dot, round(t_s, 6), self.place((x_px, y_px)), now_s)
        return events

    def _watch(self, dot: OnDisplay, t_s: float, at_px: Point, now_s: float) -> list[Event]:
        spot = dot.screen.spot
        if spot is None or not math.dist(at_px, (spot.x_px, spot.y_px)) <= spot.tolerance_px:  # or NaN
            self._near = []
            return []
        self._near.append((t_s, *at_px))
        if t_s - self._near[0][0] < spot.dwell_s:
            return []
        _, x_px, y_px = (round(sum(column) / len(column), 2) for column in zip(*self._near, strict=True))
        self._dot = None
        return [Held(t_s, dot.screen_id, x_px, y_px, lag_s=round(now_s - t_s, 6))]

    def save(self) -> None:
        if self._batch:
            self._recorder.add_samples(self.recording, self._batch)
            self._batch = []
