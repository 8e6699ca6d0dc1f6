"""The mouse in place of the eyes, for rehearsals."""

import math
from collections.abc import Sequence

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.trackers.base import Finding, Tracker
from gazeforage.experiment.lab.trackers.stream import Gaze, SampleStream
from gazeforage.experiment.records.journal.entries import GazeSource
from gazeforage.experiment.records.journal.samples import EYES, Recording, Sample
from gazeforage.experiment.study.loading import RIG_FILE, Study
from gazeforage.protocols.play.events import Event, Saccade, SaccadeBegan
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.stimuli.geometry import Point

REST_S = 0.1
SACCADE_PX = 32
_TREMOR_PX = 4


class MouseTracker(Tracker):
    """A saccade is a move of more than `SACCADE_PX` between two rests of `REST_S`."""

    name = "mouse"
    gaze = GazeSource("mouse")
    is_rehearsal = True
    explanation = "Rehearsal: the mouse is the eye. Rest it on a place to look there."

    def __init__(self) -> None:
        self._marks = False
        self._next_sample_ms = 0.0
        self._rest_px: Point = (0.0, 0.0)
        self._sampled_px = self._rest_px
        self._left_s: float | None = None  # when it left the last rest; None while resting
        self._is_in_flight = False
        self._still_px, self._still_s = self._rest_px, 0.0

    def check_device(self, study: Study) -> Finding:
        return Finding("tracker", None, f"{RIG_FILE} has tracker: mouse, which is for rehearsals.")

    def start_recording(self, trial: TrialSpec, origin_px: tuple[int, int]) -> None:
        study, clock, display, recorder = self._context
        recording = Recording(trial.record.trial, study.rig.refresh_hz, 0.0, origin_px)
        self.stream = SampleStream(recorder, recording, EYES.index("mouse"))
        self._next_sample_ms = 1000 * clock.now_s()
        self._rest_px = self._still_px = self._sampled_px = display.pointer_px
        self._left_s = None
        self._is_in_flight = False

    def shown(self, on_display: OnDisplay) -> None:
        screen = on_display.screen
        self._marks = screen.spot is not None or (screen.timed and screen.pointer == "hidden")
        if self.stream is not None:
            self.stream.shown(on_display)

    def poll(self) -> Sequence[Event]:
        stream, at_px, now_s = self.stream, self._context.display.pointer_px, self._context.clock.now_s()
        self.marker_px = at_px if self._marks else None
        if stream is None:
            return ()
        samples: list[Sample] = []
        while self._next_sample_ms <= 1000 * now_s:
            samples.append((self._next_sample_ms, stream.eye, *self._sampled_px, math.nan))
            self._next_sample_ms += 1000 / stream.recording.rate_hz
        self._sampled_px = at_px  # it stands for the time from now on, not for the time since the last call
        events = [*self._follow(stream, at_px, now_s), *stream.add(samples, now_s)]
        return sorted(events, key=lambda event: event.t_s)

    def newest(self) -> Gaze | None:
        if self.stream is None:
            return None
        return Gaze(self._context.clock.now_s(), self.stream.place(self._context.display.pointer_px))

    def _follow(self, stream: SampleStream, at_px: Point, now_s: float) -> list[Event]:
        if math.dist(at_px, self._still_px) > _TREMOR_PX:
            self._still_px, self._still_s = at_px, now_s
            self._left_s = self._left_s or now_s
        left_s = self._left_s
        if left_s is None:
            return []
        if not self._is_in_flight and math.dist(self._rest_px, at_px) > SACCADE_PX:
            self._is_in_flight = True
            return [SaccadeBegan(left_s, lag_s=round(now_s - left_s, 6))]
        if now_s - self._still_s < REST_S:
            return []
        has_landed = self._is_in_flight
        self._left_s, self._rest_px, self._is_in_flight = None, at_px, False
        lag_s = round(now_s - self._still_s, 6)
        return [Saccade(self._still_s, left_s, *stream.place(at_px), lag_s=lag_s)] if has_landed else []

    def stop_recording(self) -> None:
        if self.stream is not None:
            self.stream.save()
        self.stream = None
