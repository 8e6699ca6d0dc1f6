"""An EyeLink as the tracker: the sequence of calls from connecting to fetching its file."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.trackers.base import Finding, LabContext, Tracker, Waiting
from gazeforage.experiment.lab.trackers.eyelink.files import fetch_edfs, missing_edfs
from gazeforage.experiment.lab.trackers.eyelink.link import LINK_LOST, Link, connect, new_edf_name, plain
from gazeforage.experiment.lab.trackers.eyelink.queue import LinkQueue
from gazeforage.experiment.lab.trackers.eyelink.setting_up import lax_limit_notice, range_notice, stimuli_px
from gazeforage.experiment.lab.trackers.eyelink.viewer import ViewerTrial
from gazeforage.experiment.lab.trackers.stream import SampleStream
from gazeforage.experiment.records.journal.accuracy import (
    ACCURACY_FLAGS,
    Accuracy,
    item_limit_deg,
    read_drift_deg,
    read_validation,
    strictest_item_limit_deg,
)
from gazeforage.experiment.records.journal.entries import (
    Calibrated,
    DriftChecked,
    EdfOpened,
    GazeSource,
    Header,
    RecordingStarted,
)
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.journal.samples import EYES, Recording
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.loading import RIG_FILE, Study
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.play.events import Abort, Event
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.render import Renderer

if TYPE_CHECKING:
    from gazeforage.experiment.lab.trackers.eyelink.graphics import Graphics

logger = logging.getLogger(__name__)
_SETTLE_MS = 100
_ATTEMPTS = 3
_BOTH_EYES = 2
_REPEAT_TRIAL, _SKIP_TRIAL, _ABORT_EXPERIMENT = 1, 2, 3
_ESCAPE = 27
_GAVE_UP = -1
_SILENCE_S = 0.75
"""A recording tracker sends a sample every few milliseconds, eye or no eye. After this long it is gone."""
_BETWEEN_MARKS_S = 0.004
"""The host loses messages that come in a burst."""
_HELD_S = 0.5
"""Asking whether it records takes microseconds, unless the host's abort menu is open."""


def read_calibration(t_s: float, message: str, eye: str) -> Calibrated:
    """Return the tracker's result, with the errors of `eye` if it reports a validation of both."""
    validation = read_validation(message, eye)
    return Calibrated(t_s, message.strip(), validation.mean_deg, validation.worst_deg)


@contextmanager
def _set_up_link(study: Study) -> Iterator[Link]:
    """Connect, and make sure that the host takes every setting."""
    with connect(study.folder, study.rig, stimuli_px(study)) as link:
        link.try_settings(study.rig)
        yield link


def open_graphics(host: Any, window: Any, study: Study) -> "Graphics":
    """Let the host draw its targets and camera image in a window that a display has lent."""
    from gazeforage.experiment.lab.trackers.eyelink.graphics import Graphics  # it needs a display

    return Graphics(host, window, study.protocol.look, beeps=study.rig.eyelink.beeps)


class EyelinkTracker(Tracker):
    """It is driven through pylink, and its own parser detects the saccades."""

    name = "eyelink"
    gaze = GazeSource("eyes", "an EyeLink (SR Research)", own_parser=True, reports_accuracy=True)
    needs_calibration = True
    keeps_own_file = True
    set_up_advice = "At the tracker: Enter shows the camera, C calibrates, V validates, O starts the task."

    def __init__(self) -> None:
        self._graphics: Graphics | None = None
        self._viewer: ViewerTrial | None = None
        self._queue: LinkQueue | None = None
        self._announced = self._errors_in_a_row = 0
        self._trials_since_check: int | None = None
        self._flags: list[Flag] = []
        self._last_words = ""
        self._marks: deque[tuple[str, float]] = deque()
        self._busy_s = -math.inf  # when messages last went out

    def lacks(self, rig: Rig) -> str | None:
        if rig.eyelink.address is None:
            return "The host PC's address has not been given. It is usually 100.1.1.1."
        return None

    def check_device(self, study: Study) -> Finding:
        if study.rig.eyelink.address is None:
            return Finding("tracker", None, f"{RIG_FILE} gives no eyelink.address yet.")
        try:
            with _set_up_link(study) as link:
                text = f"{link.version or 'The EyeLink'} answers, and takes every setting."
        except GazeforageError as error:
            return Finding("tracker", False, str(error))
        return Finding("tracker", True, f"{text} {lax_limit_notice(study) or ''}".strip())

    def check_range(self, study: Study) -> list[Finding]:
        notice = range_notice(study)
        return [Finding("range", False, notice)] if notice else []

    @contextmanager
    def connect(self, study: Study, earlier: Header | None) -> Iterator[None]:
        with _set_up_link(study) as link:
            self._link = link
            self._host = link.host
            for notice in filter(None, (range_notice(study), lax_limit_notice(study))):
                logger.warning("%s", notice)
            yield

    def begin(self, context: LabContext, session: Session, header: Header) -> None:
        super().begin(context, session, header)
        study = context.study
        self._settings = study.rig.eyelink
        self.max_track_loss = self._settings.max_track_loss
        dominant = str(header.fields.get("dominant_eye")).lower()
        self._eye = dominant if dominant in ("left", "right") else self._settings.eye  # if it records both
        self._renderer = Renderer(study.gallery)  # for the writing thread alone
        self.item_limit_deg = strictest_item_limit_deg(study.protocol, study.rig)
        with self._calls():
            name = new_edf_name(header.participant)
            commands = self._link.open_file(name, header.participant, study.rig)
            context.recorder.log(EdfOpened(name, self._link.version, commands))
        context.recorder.sync()  # without its name, the file could not be fetched after a crash

    @contextmanager
    def _calls(self) -> Iterator[None]:
        """Turn a failure of the link into the end of the launch."""
        try:
            yield
        except RuntimeError as error:
            self._fail(f"The tracker failed: {str(error).strip().rstrip('.')}.")

    def _fail(self, fault: str) -> None:
        self.fault = self.fault or (fault if self._link.connected else LINK_LOST)

    @contextmanager
    def _drawing(self, keys: Callable[[], list[str]]) -> Iterator[None]:
        """Give the display to the host, which calls `keys` all the while."""
        with self._context.display.lent() as window:
            if self._graphics is None:
                self._graphics = open_graphics(self._host, window, self._context.study)
            with self._graphics.in_use(keys):
                yield

    def _on_the_display(self, routine: Callable[[], int | None], waiting: Waiting) -> int:
        """Run the set-up or a drift check. Return 0 if it ended well, and `_ESCAPE` if Escape left it."""
        gave_up = False

        def keys() -> list[str]:
            nonlocal gave_up
            pressed = waiting()
            if pressed is None or not self._link.connected:
                gave_up = True
                self._host.exitCalibration()
            return pressed or []

        code = _GAVE_UP
        with self._calls():
            self._host.setOfflineMode()
            try:
                with self._drawing(keys):
                    code = routine() or 0
                self._errors_in_a_row = 0
            except RuntimeError as error:  # also pylink's way of saying that it was told to leave
                self._host.exitCalibration()
                if "escape" in str(error).lower():
                    code = _ESCAPE
                elif not gave_up:
                    self._errors_in_a_row += 1
                    if self._errors_in_a_row >= _ATTEMPTS:
                        raise
            if not self._link.connected or self._host.breakPressed():
                self._fail("The session was ended at the tracker.")
        return _GAVE_UP if self.fault or (gave_up and code) else code

    def calibrate(self, waiting: Waiting) -> None:
        while self._on_the_display(self._host.doTrackerSetup, waiting) not in (0, _ESCAPE):
            if self.fault or waiting() is None:
                return
        with self._calls():
            self._keep_set_up(self._words())

    def _words(self) -> str:
        """Return what the tracker says of its latest calibration, validation or drift check."""
        self._last_words = (self._host.getCalibrationMessage() or "").strip()
        return self._last_words

    def _keep_set_up(self, words: str) -> None:
        self.accuracy = (self.accuracy or Accuracy()).after_set_up(words, self._eye)
        self._context.recorder.log(read_calibration(self._context.clock.now_s(), words, self._eye))

    def _announce(self, trial: TrialSpec) -> None:
        number, study = trial.record.trial, self._context.study
        if self._announced != number:
            self._announced = number
            self.item_limit_deg = item_limit_deg(trial.record.task, trial.settings, study.rig)
            self._keep_drift(None)
            with self._calls():
                self._host.setOfflineMode()
                self._link.message(f"TRIALID {number}")
                self._link.command(f"record_status_message 'Trial {number}, block {trial.record.block}'")

    def ready_for(self, trial: TrialSpec, waiting: Waiting) -> bool:
        self._announce(trial)
        number, study = trial.record.trial, self._context.study
        every, since = self._settings.drift_check_every, self._trials_since_check
        is_due = every is not None and (since is None or since >= every)
        if self.fault or not is_due or trial.due_s is not None:
            return self.fault is None
        x_px, y_px = (side // 2 for side in study.rig.size_px)
        code = self._on_the_display(lambda: self._host.doDriftCorrect(x_px, y_px, 1, 1), waiting)
        if self.fault:
            return False
        with self._calls():
            words_before = self._last_words
            words = self._words()
            if code == 0:
                self._trials_since_check = 0
                self._keep_drift(read_drift_deg(words, self._eye))
                self._context.recorder.log(DriftChecked(self._context.clock.now_s(), number, words))
            elif code == _ESCAPE or words != words_before:  # Escape leads to the set-up screen
                self._keep_set_up(words)
        return code == 0 and self.fault is None

    def _keep_drift(self, drift_deg: float | None) -> None:
        if self.accuracy is not None:
            self.accuracy = self.accuracy._replace(drift_deg=drift_deg)

    def start_recording(self, trial: TrialSpec, origin_px: tuple[int, int]) -> None:
        self._announce(trial)  # one that is to be skipped has had no drift check
        host, clock, recorder = self._host, self._context.clock, self._context.recorder
        self._viewer = ViewerTrial(self._context, self._renderer, trial, origin_px)
        self.stream = self.track_loss = None
        self.lost_s = 0.0
        with self._calls():
            host.setOfflineMode()
            with suppress(RuntimeError):  # a trial can do without the drawing
                for command in self._viewer.host_drawing():
                    self._link.command(command)
            code = host.startRecording(1, 1, 1, 1)
            if code:
                raise RuntimeError(f"recording did not start (code {code})")
            self._link.pylink.pumpDelay(_SETTLE_MS)
            eye = host.eyeAvailable()
            if eye < 0:
                host.stopRecording()
                raise RuntimeError("it is recording neither eye")
            eye = EYES.index(self._eye) if eye == _BOTH_EYES else eye
            rate_hz = self._sample_rate_hz()
            before_s, tracker_ms, after_s = clock.now_s(), float(host.trackerTime()), clock.now_s()
            t_s = round((before_s + after_s) / 2, 6)
            recorder.log(RecordingStarted(trial.record.trial, t_s, tracker_ms, EYES[eye], rate_hz, origin_px))
            recording = Recording(trial.record.trial, rate_hz, tracker_ms - 1000 * t_s, origin_px)
            self.stream = SampleStream(recorder, recording, eye)
            self._queue = LinkQueue(host, self.stream, after_s)

    def _sample_rate_hz(self) -> float:
        """pylink learns the rate from the first data that it reads, which are from before the trial."""
        until_s = self._context.clock.now_s() + _SILENCE_S
        while self._host.getSampleRate() <= 0:
            if self._host.getNextData():
                continue
            if self._context.clock.now_s() > until_s:
                self._host.stopRecording()
                raise RuntimeError("it sends no samples")
            self._link.pylink.pumpDelay(10)
        return float(self._host.getSampleRate())

    def shown(self, on_display: OnDisplay) -> None:
        if self._queue is not None and self.stream is not None and self._viewer is not None:
            self.stream.shown(on_display)
            self._busy_s = self._context.clock.now_s()
            with self._calls():
                for message in self._viewer.messages_for(on_display):
                    self._link.message(message, self._context.clock.now_s() - on_display.t_s)

    def mark(self, message: str, t_s: float | None = None) -> None:
        if t_s is not None:
            self._marks.append((" ".join(map(plain, message.split())), t_s))
        elif self.fault is None:
            with self._calls():
                self._link.message(message)

    def _send_a_mark(self) -> None:
        """Send the oldest that waits, unless it would come too soon after other messages."""
        now_s = self._context.clock.now_s()
        if self._marks and now_s - self._busy_s >= _BETWEEN_MARKS_S:
            self._busy_s = now_s
            message, t_s = self._marks.popleft()
            if self.fault is None:
                with self._calls():
                    self._link.message(message, now_s - t_s)

    def _send_all_marks(self) -> None:
        while self._marks:
            self._context.clock.wait(_BETWEEN_MARKS_S)
            self._send_a_mark()

    def poll(self) -> Sequence[Event]:
        self._send_a_mark()
        queue, stream, clock = self._queue, self.stream, self._context.clock
        if queue is None or stream is None:
            return ()
        events: list[Event] = []
        state = -1
        drained_s = clock.now_s()
        with self._calls():
            events = queue.drain(drained_s)
            asked_s = clock.now_s()
            state = self._host.isRecording()  # 0 means that it is
            if clock.now_s() - asked_s > _HELD_S:
                self._flags.append(Flag.HELD_BY_HOST)
                queue.heard_s = clock.now_s()
        self.track_loss = stream.track_loss
        self.lost_s = stream.lost_s
        if queue.lost_data:
            self._flags.append(Flag.LINK_DATA_LOST)
            queue.lost_data = False
        if state == 0 and drained_s - queue.heard_s > _SILENCE_S:
            self._link.silent = True
        elif state == 0 and self.fault is None:
            return events
        return [*events, *self._recording_ended(stream, state)]

    def _recording_ended(self, stream: SampleStream, state: int) -> list[Abort]:
        if state == _ABORT_EXPERIMENT or not self._link.connected:
            self._fail("The session was ended at the tracker.")
        reason = Flag.RECORDING_STOPPED if self._link.connected else Flag.LINK_LOST
        self._flags.append(reason)
        self._queue = None
        is_skipped = state in (_REPEAT_TRIAL, _SKIP_TRIAL)
        return self._give_up_trial(stream, "skipped" if is_skipped else "interrupted", reason)

    def stop_recording(self) -> None:
        self._send_all_marks()
        queue, self._queue = self._queue, None
        if queue is None or self.stream is None:
            return
        with self._calls():
            self._await_last_samples(queue)
            self._host.stopRecording()
            queue.drain(self._context.clock.now_s())
        if not self._link.connected:
            self._flags.append(Flag.LINK_LOST)
        self.stream.save()
        self.track_loss = self.stream.track_loss

    def _await_last_samples(self, queue: LinkQueue) -> None:
        """A host that fell silent just before the trial's end has not been noticed yet."""
        clock = self._context.clock
        queue.drain(clock.now_s())
        heard_s = queue.heard_s
        while queue.heard_s == heard_s:
            self._link.pylink.pumpDelay(_SETTLE_MS)
            queue.drain(clock.now_s())
            if queue.heard_s == heard_s and clock.now_s() - heard_s > _SILENCE_S:
                self._link.silent = self._host.isRecording() == 0
                if self._link.silent:
                    raise RuntimeError("it sends no samples")
                return

    def end_trial(self, outcomes: Sequence[Outcome]) -> list[Flag]:
        flags, self._flags = self._flags, []
        if self._trials_since_check is not None:
            self._trials_since_check += 1
        viewer, self._viewer = self._viewer, None
        if viewer is not None:
            viewer.save(outcomes)
            if self._link.connected:
                with self._calls():
                    self._link.messages(viewer.closing_messages(outcomes))
        flags += (self.accuracy or Accuracy()).flags(self._context.study.rig, self.item_limit_deg)
        if (self.track_loss or 0) > self.max_track_loss:
            flags.append(Flag.TRACK_LOSS)
        return list(dict.fromkeys(flags))

    def fetch_own_file(self, folder: Path, later: str) -> None:
        """Those of earlier launches are fetched too, if they are missing."""
        self._send_all_marks()
        if not self._link.connected:
            raise GazeforageError(
                "The EDF is still on the host PC. A resume fetches it.", in_terminal=f"So does: {later}"
            )
        logger.info("Fetching the EDF from the host PC ...")
        try:
            session = open_session(folder)
            fetch_edfs(self._link, session, missing_edfs(session))
        except (GazeforageError, OSError) as error:
            raise GazeforageError(str(error), in_terminal=f"Try again with: {later}") from None
        doubted = SessionLog(open_session(folder)).flagged(*ACCURACY_FLAGS)
        if doubted:
            logger.warning("Trials flagged for the tracker's accuracy: %d.", len(doubted))
