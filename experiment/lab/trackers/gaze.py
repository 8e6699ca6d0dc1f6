"""Where gaze comes from: what the frame loop asks of a source, and what all sampling sources share."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.recorder import Recorder
from gazeforage.experiment.lab.trackers.dwell import DwellWatch
from gazeforage.experiment.records.journal.accuracy import Accuracy
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.journal.samples import Recording, Sample
from gazeforage.protocols.play.events import Event, Held
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.screen import Screen

_SAMPLES_IN_A_CHUNK = 1000
_SAMPLES_AT_THE_EDGES = 4
"""By so many a count may fall short through rounding alone."""
Waiting = Callable[[], list[str] | None]
"""Called again and again while a tracker has the display. Returns the keys for it, or None to give up."""


class Gaze(NamedTuple):
    """Where the eye was seen, in stimulus pixels, and when."""

    t_s: float
    at_px: Point


class GazeSource:
    """A source never raises in a trial. It ends the trial with an `Abort`, or the launch with `fault`."""

    is_person = True
    """Whether the mouse and the space bar count."""
    is_tracker = False
    """Whether it needs calibrating."""
    is_rehearsal = False
    """Whether the person at the window is the operator. It then shows gaze, and the operator's prompts."""
    stream: "SampleStream | None" = None
    """That of the running recording, if the source has samples."""
    marker_px: Point | None = None
    """Where to draw gaze, in display pixels."""
    trail_px: Sequence[Point] = ()
    clicks_px: Sequence[Point] = ()
    """Likewise the latest fixations and clicks, oldest first."""
    explanation = ""
    """What a rehearsal says of itself, between stimuli."""
    fault: str | None = None
    """Why no further trial can start."""
    accuracy: Accuracy | None = None
    """None until a tracker has been set up."""
    item_limit_deg = math.inf
    """The error that puts gaze on the wrong item, in the running or the coming trial."""
    lost_s = 0.0
    """For how long the eye was lost in the running or the last trial."""
    track_loss: float | None = None
    """Of the running or the last trial."""

    def calibrate(self, waiting: Waiting) -> None:
        """Block until it is set up."""

    def ready_for(self, trial: TrialSpec, waiting: Waiting) -> bool:
        """Do what comes before a trial, such as a drift check. Return False if it must be tried again."""
        return True

    def start_recording(self, trial: TrialSpec, origin_px: tuple[int, int]) -> None:
        """Called before a trial, and again if it was paused at its start dot."""

    def shown(self, on_display: OnDisplay) -> None:
        """Called right after the flip that showed a new screen."""

    def flipped(self, frame: Screen, screen_id: int, shown_s: float) -> None:
        """Called after every flip."""
        if self.stream is not None:
            self.stream.dwell.flipped(frame, screen_id, shown_s)

    def newest(self) -> Gaze | None:
        """Return the latest sample, or None if it had no eye."""
        return None if self.stream is None else self.stream.newest

    def mark(self, message: str) -> None:
        """Put a message in the tracker's own file."""

    def poll(self) -> Sequence[Event]:
        """Return what has happened since the last call, oldest first, without blocking."""
        return ()

    def stop_recording(self) -> None:
        pass

    def end_trial(self, outcomes: Sequence[Outcome]) -> list[Flag]:
        """Take all of a trial's outcomes, and return its flags."""
        return []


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
        self._dot, self._near = on_display if on_display.screen.spot else None, []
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
            if is_watching and (dwelt := self.dwell.add(round(t_s, 6), self.place((x_px, y_px)))):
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
