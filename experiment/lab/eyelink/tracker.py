"""An EyeLink as the source of gaze: the sequence of calls from calibration to the end of each trial."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gazeforage.experiment.lab.display import OnDisplay
from gazeforage.experiment.lab.eyelink.link import Link, new_edf_name
from gazeforage.experiment.lab.eyelink.queue import LinkQueue
from gazeforage.experiment.lab.eyelink.viewer import ViewerTrial
from gazeforage.experiment.lab.gaze import Booth, GazeSource, SampleStream, Waiting
from gazeforage.experiment.records.entries import Calibrated, DriftChecked, EdfOpened, RecordingStarted
from gazeforage.experiment.records.samples import EYES, Recording
from gazeforage.protocols.events import Abort, Event
from gazeforage.protocols.outcomes import Outcome
from gazeforage.protocols.plan import Trial
from gazeforage.stimuli.render import Renderer

_SETTLE_MS = 100
_ATTEMPTS = 3
_BOTH_EYES = 2
_REPEAT_TRIAL, _SKIP_TRIAL, _ABORT_EXPERIMENT = 1, 2, 3
_ERRORS = re.compile(r"(?:(LEFT|RIGHT)\D*)?(\d+\.\d+)\s*avg\.?\s*(\d+\.\d+)\s*max", re.IGNORECASE)


def read_calibration(t_s: float, message: str, eye: str) -> Calibrated:
    """Return the tracker's result, with the errors of `eye` if it reports a validation of both."""
    found = sorted(_ERRORS.finditer(message), key=lambda match: (match[1] or "").lower() != eye)
    errors_deg = (float(found[0][2]), float(found[0][3])) if found else (None, None)
    return Calibrated(t_s, message.strip(), *errors_deg)


class EyelinkGaze(GazeSource):
    """`eye` is the one to follow when the tracker records both."""

    is_tracker = True

    def __init__(self, booth: Booth, link: Link, participant: str, eye: str) -> None:
        self._booth, self._link, self._host, self._eye = booth, link, link.host, eye
        self._settings = booth.study.rig.eyelink
        self._renderer = Renderer(booth.study.gallery)  # for the writing thread alone
        self._viewer: ViewerTrial | None = None
        self._queue: LinkQueue | None = None
        self._stream: SampleStream | None = None
        self._announced = self._errors_in_a_row = 0
        self._trials_since_check: int | None = None
        self._flags: list[str] = []
        with self._calls():
            name = new_edf_name(participant)
            booth.recorder.log(
                EdfOpened(name, link.version, link.open_file(name, participant, booth.study.rig))
            )

        booth.recorder.sync()  # without its name, the file could not be fetched after a crash

    @contextmanager
    def _calls(self) -> Iterator[None]:
        """Turn a failure of the link into the end of the launch."""
        try:
            yield
        except RuntimeError as error:
            self._fail(f"The tracker failed: {str(error).strip().rstrip('.')}.")

    def _fail(self, fault: str) -> None:
        lost = "The link to the tracker was lost. Check the cable and the host program."
        self.fault = self.fault or (fault if self._link.connected else lost)

    def _on_the_display(self, routine: Callable[[], int | None], waiting: Waiting) -> bool:
        """Run the set-up or a drift check, and return whether it ended well."""
        gave_up = False

        def keys() -> list[str]:
            nonlocal gave_up
            pressed = waiting()
            if pressed is None or not self._link.connected:
                gave_up = True
                self._host.exitCalibration()
            return pressed or []

        code: int | None = -1
        with self._calls():
            self._host.setOfflineMode()
            try:
                with self._booth.display.lent_to(self._host, keys):
                    code = routine()
                self._errors_in_a_row = 0
            except RuntimeError:  # also pylink's way of saying that it was told to leave
                self._host.exitCalibration()
                self._errors_in_a_row += not gave_up
                if self._errors_in_a_row >= _ATTEMPTS:
                    raise
            if not self._link.connected or self._host.breakPressed():
                self._fail("The session was ended at the tracker.")
        return not code and self.fault is None

    def calibrate(self, waiting: Waiting) -> None:
        while not self._on_the_display(self._host.doTrackerSetup, waiting):
            if self.fault or waiting() is None:
                return
        with self._calls():
            self._keep(self._result())

    def _result(self) -> Calibrated:
        return read_calibration(
            self._booth.clock.now_s(), self._host.getCalibrationMessage() or "", self._eye
        )

    def _keep(self, calibration: Calibrated) -> None:
        self.calibration = calibration
        self._booth.recorder.log(calibration)

    def ready_for(self, trial: Trial, waiting: Waiting) -> bool:
        number, study = trial.record.trial, self._booth.study
        if self._announced != number:
            self._announced = number
            with self._calls():
                self._host.setOfflineMode()
                self._link.message(f"TRIALID {number}")
                self._link.command(f"record_status_message 'Trial {number}, block {trial.record.block}'")
        every, since = self._settings.drift_check_every, self._trials_since_check
        if self.fault or every is None or (since is not None and since < every):
            return self.fault is None
        x_px, y_px = (side // 2 for side in study.rig.size_px)
        passed = self._on_the_display(lambda: self._host.doDriftCorrect(x_px, y_px, 1, 1), waiting)
        with self._calls():
            result, before = self._result(), self.calibration
            if passed:
                self._trials_since_check = 0
                self._booth.recorder.log(DriftChecked(result.t_s, number, result.message))
            elif result.error_deg is not None and (before is None or result.message != before.message):
                self._keep(result)  # Escape led to the set-up screen, and a validation was made there
        return passed and self.fault is None

    def start_recording(self, trial: Trial, origin_px: tuple[int, int]) -> None:
        host, (_, clock, _, recorder) = self._host, self._booth
        self._viewer = ViewerTrial(self._booth, self._renderer, trial, origin_px)
        self._stream = self.track_loss = None
        with self._calls():
            host.setOfflineMode()
            if code := host.startRecording(1, 1, 1, 1):
                raise RuntimeError(f"recording did not start (code {code})")
            self._link.pylink.pumpDelay(_SETTLE_MS)
            eye = host.eyeAvailable()
            if eye < 0:
                host.stopRecording()
                raise RuntimeError("it is recording neither eye")
            eye = EYES.index(self._eye) if eye == _BOTH_EYES else eye
            before_s, tracker_ms, after_s = clock.now_s(), float(host.trackerTime()), clock.now_s()
            t_s, rate_hz = round((before_s + after_s) / 2, 6), float(host.getSampleRate())
            recorder.log(RecordingStarted(trial.record.trial, t_s, tracker_ms, EYES[eye], rate_hz, origin_px))
            recording = Recording(trial.record.trial, rate_hz, tracker_ms - 1000 * t_s, origin_px)
            self._stream = SampleStream(recorder, recording, eye)
            self._queue = LinkQueue(host, self._stream)

    def shown(self, on_display: OnDisplay) -> None:
        if self._queue is not None and self._stream is not None and self._viewer is not None:
            self._stream.shown(on_display)
            with self._calls():
                for message in self._viewer.messages_for(on_display):
                    self._link.message(message, self._booth.clock.now_s() - on_display.t_s)

    def poll(self) -> Sequence[Event]:
        queue, stream, now_s = self._queue, self._stream, self._booth.clock.now_s()
        if queue is None or stream is None:
            return ()
        events: list[Event] = []
        state = -1
        with self._calls():
            events = queue.drain(now_s)
            state = self._host.isRecording()  # 0 means that it is
        self.track_loss = stream.track_loss
        if queue.lost_data:
            self._flags.append("link_data_lost")
            queue.lost_data = False
        if state == 0 and self.fault is None:
            return events
        if state == _ABORT_EXPERIMENT or not self._link.connected:
            self._fail("The session was ended at the tracker.")
        reason = "recording_stopped" if self._link.connected else "link_lost"
        self._flags.append(reason)
        self._queue = None
        stream.save()
        if stream.stimulus_gone:  # the answer that is still to come needs no gaze
            return events
        skipped = state in (_REPEAT_TRIAL, _SKIP_TRIAL)
        return [*events, Abort(now_s, "skipped" if skipped else "interrupted", reason)]

    def stop_recording(self) -> None:
        queue, self._queue = self._queue, None
        if queue is not None and self._stream is not None:
            with self._calls():
                self._link.pylink.pumpDelay(_SETTLE_MS)
                self._host.stopRecording()
                queue.drain(self._booth.clock.now_s())
            self._stream.save()
            self.track_loss = self._stream.track_loss

    def end_trial(self, outcomes: Sequence[Outcome]) -> list[str]:
        flags, self._flags = self._flags, []
        if self._trials_since_check is not None:
            self._trials_since_check += 1
        if viewer := self._viewer:
            self._viewer = None
            viewer.save(outcomes)
            if self._link.connected:
                with self._calls():
                    self._link.messages(viewer.closing_messages(outcomes))
        error_deg = self.calibration.error_deg if self.calibration else None
        flags += ["poor_validation"] * ((error_deg or 0) > self._settings.max_error_deg)
        flags += ["track_loss"] * ((self.track_loss or 0) > self._settings.max_track_loss)
        return list(dict.fromkeys(flags))
