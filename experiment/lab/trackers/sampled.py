"""A plug-in as the tracker: it gives samples, and our detector finds the saccades in them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Real

from pydantic import ValidationError

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.locks import holding
from gazeforage.experiment.lab.trackers.base import Finding, Tracker, Waiting
from gazeforage.experiment.lab.trackers.detector import SaccadeDetector
from gazeforage.experiment.lab.trackers.feed import SampleFeed, blamed_on
from gazeforage.experiment.lab.trackers.plugin import GazeSample, TrackerOptions, TrackerPlugin
from gazeforage.experiment.lab.trackers.stream import SampleStream
from gazeforage.experiment.records.journal.entries import Calibrated, GazeSource, Header, RecordingStarted
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.journal.samples import EYES, Recording
from gazeforage.experiment.study.loading import RIG_FILE, Study
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.design import distinct_blocks
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Event
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.schema.typed import as_typed
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.geometry import extent_px

LEAST_HZ_TO_COUNT = 60
LEAST_HZ_IN_FLIGHT = 250
"""To count saccades, and to act during one. `benchmarks/saccade_detection.py` shows what is left below."""
_RATES_HZ = (10, 4000)


def _options_of(kind: type[TrackerPlugin], rig: Rig) -> TrackerOptions:
    try:
        return kind.Options.model_validate(as_typed(kind.Options, rig.tracker_options), context={})
    except ValidationError as error:
        messages = []
        for fault in error.errors():
            key = ".".join(map(str, ("tracker_options", *fault["loc"])))
            words = fault["msg"].removeprefix("Value error, ") + "."
            if fault["type"] == "extra_forbidden":
                words = "it has no such option." + closest(str(fault["loc"][-1]), kind.Options.model_fields)
            elif fault["type"] == "missing":
                words = "this must be given."
            messages.append(f"{RIG_FILE}, {key}, for the tracker {kind.name}: {words}")
        raise GazeforageError(*messages) from None


def plugin_for(kind: type[TrackerPlugin], rig: Rig) -> TrackerPlugin:
    """Return a plug-in with the rig's options, once what it declares has been checked."""
    with blamed_on(kind.name):
        plugin = kind(_options_of(kind, rig), rig)
        rate_hz = getattr(plugin, "rate_hz", None)
    if not (isinstance(rate_hz, Real) and _RATES_HZ[0] <= float(rate_hz) <= _RATES_HZ[1]):
        raise GazeforageError(
            f"The tracker {kind.name} needs a rate_hz from {_RATES_HZ[0]} to {_RATES_HZ[1]}; found {rate_hz}."
        )
    if plugin.eye not in ("left", "right", "cyclopean"):
        raise GazeforageError(
            f"The tracker {kind.name} has the eye {plugin.eye}: say left, right or cyclopean."
        )
    return plugin


@contextmanager
def opened(plugin: TrackerPlugin) -> Iterator[None]:
    with blamed_on(plugin.name):
        plugin.open()
    try:
        yield
    finally:
        try:
            with blamed_on(plugin.name):
                plugin.close()
        except GazeforageError as fault:  # all of ours is saved by now, and an earlier fault says more
            logging.getLogger(__name__).warning("%s That was as it closed, so check its own files.", fault)


class SampledTracker(Tracker):
    def __init__(self, kind: type[TrackerPlugin], rig: Rig) -> None:
        self._plugin = plugin = plugin_for(kind, rig)
        self.name = plugin.name
        self.is_rehearsal = plugin.is_rehearsal
        self.needs_calibration = plugin.needs_calibration
        self.max_track_loss = plugin.options.max_track_loss
        self.gaze = GazeSource("eyes", plugin.device or f"the tracker {plugin.name}")
        if plugin.is_rehearsal:
            self.gaze = GazeSource("mouse")
            self.explanation = f"Rehearsal: the tracker {plugin.name} imitates the eye."
        self._detector = SaccadeDetector(plugin.rate_hz, extent_px(1, distance_px=rig.distance_px))
        self._feed: SampleFeed | None = None
        self._knows_the_rate = self._shows_marker = False
        self._flags: list[Flag] = []

    def check_design(self, study: Study) -> None:
        rate_hz = self._plugin.rate_hz
        for block in distinct_blocks(study.protocol):
            for cell in block.cells:
                use = task_named(block.entry.task).use_of_saccades(cell.settings, study.catalogue)
                if use is None:
                    continue
                least_hz = LEAST_HZ_IN_FLIGHT if use.in_flight else LEAST_HZ_TO_COUNT
                purpose = "change the display during a saccade" if use.in_flight else "count saccades"
                if rate_hz < least_hz:
                    raise GazeforageError(
                        f"The tracker {self.name} gives {rate_hz:g} samples a second, but {cell.in_words} "
                        f"needs {least_hz} or more to {purpose}. Use a faster tracker, or do without "
                        f"{use.setting}."
                    )

    def check_device(self, study: Study) -> Finding:
        plugin = self._plugin
        try:
            with self.connect(study, None), blamed_on(self.name):
                SampleFeed(plugin, Clock()).refuse_another_rate()
                plugin.stop()
        except GazeforageError as error:
            return Finding("tracker", False, str(error))
        return Finding("tracker", True, f"The tracker {self.name} gives {plugin.rate_hz:g} samples a second.")

    @contextmanager
    def connect(self, study: Study, earlier: Header | None) -> Iterator[None]:
        in_use = "The tracker is in use by a session that is running now."
        with holding(study.folder, "tracker", in_use), opened(self._plugin):
            yield

    @contextmanager
    def _calls(self) -> Iterator[None]:
        """Turn a failure of the plug-in into the end of the launch."""
        try:
            with blamed_on(self.name):
                yield
        except GazeforageError as error:
            self.fault = self.fault or str(error)

    def calibrate(self, waiting: Waiting) -> None:
        with self._calls(), self._context.display.lent() as window:
            words = self._plugin.calibrate(window, waiting)
            self._context.recorder.log(Calibrated(self._context.clock.now_s(), str(words or "")))

    def start_recording(self, trial: TrialSpec, origin_px: tuple[int, int]) -> None:
        plugin, clock, recorder = self._plugin, self._context.clock, self._context.recorder
        number, rate_hz = trial.record.trial, float(plugin.rate_hz)
        self.stream = self.track_loss = None
        self.lost_s = 0.0
        self._detector.restart()
        with self._calls():
            feed = SampleFeed(plugin, clock)
            if not self._knows_the_rate:
                feed.refuse_another_rate()
                self._knows_the_rate = True
            plugin.mark(f"TRIALID {number}")
            now_s = clock.now_s()
            tracker_ms = 1000 * (feed.zero_s + now_s)
            recorder.log(RecordingStarted(number, now_s, tracker_ms, plugin.eye, rate_hz, origin_px))
            recording = Recording(number, rate_hz, 1000 * feed.zero_s, origin_px)
            self.stream = SampleStream(recorder, recording, EYES.index(plugin.eye))
            self._events_of(self.stream, feed.first_samples)  # the detector learns the noise from them
            self._feed = feed

    def shown(self, on_display: OnDisplay) -> None:
        screen = on_display.screen
        self._shows_marker = screen.spot is not None or (screen.timed and screen.pointer == "hidden")
        if self._feed is not None and self.stream is not None:
            self.stream.shown(on_display)
            self.mark(f"{screen.phase}_on {self.stream.recording.trial}")

    def mark(self, message: str, t_s: float | None = None) -> None:
        if self.fault is None:
            with self._calls():
                self._plugin.mark(message)

    def poll(self) -> Sequence[Event]:
        feed, stream = self._feed, self.stream
        if feed is None or stream is None:
            return ()
        samples = []
        with self._calls():
            samples = feed.read()
        events = self._events_of(stream, samples)
        if samples:
            is_seen = stream.newest is not None
            self.marker_px = (samples[-1].x_px, samples[-1].y_px) if self._shows_marker and is_seen else None
        if self.fault is not None:
            self._feed = None
            self._flags.append(Flag.LINK_LOST)
            events += self._give_up_trial(stream, "interrupted", Flag.LINK_LOST)
        self.track_loss = stream.track_loss
        self.lost_s = stream.lost_s
        return events

    def _events_of(self, stream: SampleStream, samples: Sequence[GazeSample]) -> list[Event]:
        now_s = self._context.clock.now_s()
        rows = [(1000 * t_s, stream.eye, x_px, y_px, pupil) for t_s, x_px, y_px, pupil in samples]
        events: list[Event] = []
        for tracker_ms, _, x_px, y_px, _ in rows:
            events += self._detector.add(stream.seconds(tracker_ms), stream.place((x_px, y_px)))
        for event in events:
            event.lag_s = round(now_s - event.t_s, 6)
        return sorted([*events, *stream.add(rows, now_s)], key=lambda event: event.t_s)

    def stop_recording(self) -> None:
        feed, stream = self._feed, self.stream
        self._feed = self.marker_px = None
        if feed is None or stream is None:
            return
        with self._calls():
            self._events_of(stream, feed.read())
            self._plugin.stop()
        stream.save()
        self.track_loss = stream.track_loss

    def end_trial(self, outcomes: Sequence[Outcome]) -> list[Flag]:
        flags, self._flags = self._flags, []
        if (self.track_loss or 0) > self.max_track_loss:
            flags.append(Flag.TRACK_LOSS)
        return flags
