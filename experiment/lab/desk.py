"""The operator's side of a running session: keys in, and status and warnings out."""

from typing import Literal

from gazeforage.experiment.lab.display import Button, OnDisplay, Typed
from gazeforage.experiment.lab.gaze import STIMULI, Booth, GazeSource
from gazeforage.experiment.lab.operator import ESCAPE, Operator
from gazeforage.experiment.lab.terminal import Terminal
from gazeforage.experiment.records.entries import Note, Operated, Quality
from gazeforage.protocols.outcomes import TrialEnded
from gazeforage.protocols.rules.session import Session

Aside = Literal["paused", "calibration", "drift_check"]
_ADVICE: dict[Aside, str | None] = {
    "paused": "Paused. P goes on.",
    "calibration": "At the tracker: Enter shows the camera, C calibrates, V validates, O starts the task.",
    "drift_check": None,
}


class Desk:
    def __init__(self, booth: Booth, gaze: GazeSource, terminal: Terminal) -> None:
        self._booth, self._gaze, self._terminal = booth, gaze, terminal
        self.status = terminal.status
        self.operator = Operator(self._acted, self._noted)
        self.timed_out = False
        """Whether gaze is overdue at a start dot or a drift check."""
        self.tracker_keys: list[str] = []
        """What has been typed for the tracker's set-up or drift check."""
        self._aside: Aside | None = None
        self._aside_s = 0.0
        self._first_trial: tuple[int, float] | None = None  # its number, and when it began
        self._trial: int | None = None

    def _acted(self, action: str) -> None:
        self._booth.recorder.log(Operated(self._booth.clock.now_s(), action))

    def _noted(self, text: str) -> None:
        self._booth.recorder.log(Note(text, self._trial))

    def poll(self) -> list[Button | Typed]:
        """Take the operator's keys, and return the participant's buttons and space bars.

        The space bar counts in the terminal too, so it does not matter which window has the keyboard.
        """
        terminal = self._terminal
        if terminal.ended and self.operator.stop != "now":
            self.operator.stop_session("now")
        actions = [(action, True) for action in self._booth.display.poll()]
        while terminal.keys:
            actions.append((Typed(self._booth.clock.now_s(), terminal.keys.popleft()), False))
        return [
            each for each, in_window in actions if isinstance(each, Button) or self._sort(each, in_window)
        ]

    def _sort(self, typed: Typed, in_window: bool) -> bool:
        """Hand a key to the operator or the tracker, or return True if it is the participant's."""
        at_tracker = self._aside in ("calibration", "drift_check") and self.operator.note is None
        leaves_tracker = at_tracker and typed.character == ESCAPE
        if not leaves_tracker and self.operator.take(typed.character, typed.t_s, in_window=in_window):
            return False
        if at_tracker:
            self.tracker_keys.append(typed.character)
        return typed.character == " " and not at_tracker

    def stepped_out(self, aside: Aside | None) -> None:
        """Say what the display is used for, when it is not the task."""
        if aside != self._aside:
            self._aside, self._aside_s, self.tracker_keys = aside, self._booth.clock.now_s(), []

    def follow(self, session: Session, on_display: OnDisplay | None, dropped_frames: int) -> bool:
        """Bring the view up to date. Return True at the moment when a wait for gaze times out."""
        status, now_s, trial = self.status, self._booth.clock.now_s(), session.trial
        protocol, phase = session.protocol, session.screen.phase
        if trial is not None and self._trial != session.trial_number:
            self._trial = session.trial_number
            self._first_trial = self._first_trial or (self._trial, now_s)
            block = next(block for block in session.plan.blocks if self._trial in block.trials)
            status.block = f"block {block.number}, {getattr(block, 'condition', 'search')}"
            status.block += ", practice" * block.practice
        status.trial, status.phase = session.trial_number, self._aside or phase
        status.total_score, status.score = session.total_score, trial and trial.score
        status.track_loss, status.dropped_frames = self._gaze.track_loss, dropped_frames
        status.trial_left_s = None
        if trial is not None and phase in STIMULI:
            limit_s = (protocol.foraging if phase == "array" else protocol.search).time_limit_s
            status.trial_left_s = min(limit_s, trial.onset_s + limit_s - now_s)
        waited_s = now_s - self._aside_s if self._aside == "drift_check" else 0
        if on_display is not None and on_display.screen.spot:
            waited_s = now_s - on_display.t_s
        was_timed_out, self.timed_out = self.timed_out, waited_s > protocol.start_dot.timeout_s
        self._warn(self._alert())
        status.prompt = self.operator.question(now_s) or (None if self._aside else self.operator.promise())
        return self.timed_out and not was_timed_out

    def _alert(self) -> str | None:
        study, calibration = self._booth.study, self._gaze.calibration
        error_deg = calibration.error_deg if calibration else None
        if calibration is not None:
            errors = f"{error_deg}° mean, {calibration.max_error_deg}° at worst"
            self.status.validation = f"none read ({calibration.message})" if error_deg is None else errors
        if fault := self._booth.recorder.fault or self._gaze.fault:
            return f"{fault} The session stops after this trial."
        if self.timed_out:
            timeout_s = study.protocol.start_dot.timeout_s
            return f"No gaze on the dot for {timeout_s:g} s. R recalibrates, S skips the trial, Q stops."
        if self._aside and _ADVICE[self._aside]:
            return _ADVICE[self._aside]
        if (error_deg or 0) > study.rig.eyelink.max_error_deg:
            return f"The validation error is over {study.rig.eyelink.max_error_deg:g}°. R recalibrates."
        if self._gaze.is_tracker and (self._gaze.track_loss or 0) > study.rig.eyelink.max_track_loss:
            return "The tracker is losing the eye. R recalibrates."
        return None

    def _warn(self, alert: str | None) -> None:
        if alert and alert != self.status.alert:
            self._terminal.tell(alert)
        self.status.alert = alert

    def trial_ended(self, ended: TrialEnded, quality: Quality) -> None:
        status, now_s = self.status, self._booth.clock.now_s()
        first, first_s = self._first_trial or (ended.trial, now_s)
        status.session_left_s = (
            (now_s - first_s) / (ended.trial - first + 1) * (status.n_trials - ended.trial)
        )
        status.dropped_in_all += quality.dropped_frames or 0
        points = "" if ended.score is None else f", {ended.score} points"
        flags = f" [{', '.join(quality.flags)}]" if quality.flags else ""
        status.last_trial = f"{ended.status} ({ended.end_reason}){points}{flags}"
        self._terminal.tell(f"Trial {ended.trial} of {status.n_trials}: {status.last_trial}")
