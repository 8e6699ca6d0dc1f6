"""The frame loop: it feeds the rules, shows their screens, and does what the operator asks."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from gazeforage.experiment.lab.display.base import Button, OnDisplay
from gazeforage.experiment.lab.display.timing import Frames
from gazeforage.experiment.lab.operator.controls import OperatorControls
from gazeforage.experiment.lab.session.asides import Asides
from gazeforage.experiment.lab.session.hands import DoublingWatch, event_of
from gazeforage.experiment.lab.session.moving import MovingFrames
from gazeforage.experiment.lab.session.overlays import Overlays
from gazeforage.experiment.lab.session.touch import TouchPad
from gazeforage.experiment.lab.sound import SoundPlayer
from gazeforage.experiment.lab.trackers.base import LabContext, Tracker
from gazeforage.experiment.lab.triggers import TriggerSender
from gazeforage.experiment.records.journal.entries import Quality, StimulusDue
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.protocols.planning.durations import EARLY_FRAMES
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import (
    Abort,
    Begin,
    Dwelt,
    Event,
    Key,
    Press,
    Repeat,
    SaccadeBegan,
    Shown,
    SteppedOut,
    Tick,
)
from gazeforage.protocols.play.outcomes import Outcome, StepPassed, TrialEnded, TrialStarted
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.session.running import Session
from gazeforage.protocols.tasks.items.changes import Changed
from gazeforage.stimuli.screen import GazeWindow, Picture, Screen

_DRAW_AHEAD_S = 0.009
"""Until this long before a flip, the loop only collects input."""
_POLL_S = 0.003
_QUICK_POLL_S = 0.001
"""With triggers, and while a screen awaits a saccade."""
_LAST_REDRAW_S = 0.002
"""A frame that is drawn again for a saccade must be ready this long before its flip."""


@contextmanager
def _steady_interpreter() -> Iterator[None]:
    """Collect garbage only when asked, and let no other thread keep the interpreter for long."""
    switch_s = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        gc.unfreeze()
        sys.setswitchinterval(switch_s)


class FrameLoop:
    """Everything slow happens in `_between_frames`, and never while a timed screen is shown."""

    def __init__(
        self,
        context: LabContext,
        session: Session,
        tracker: Tracker,
        frames: Frames,
        controls: OperatorControls,
        triggers: TriggerSender,
        sounds: SoundPlayer,
        max_trials: float,
    ) -> None:
        self._study, self._clock, self._display, self._recorder = context
        self._session = session
        self._tracker = tracker
        self._frames = frames
        self._controls = controls
        self._operator = controls.operator
        self._overlays = Overlays(context, tracker, controls)
        self._touch = TouchPad(context, session)
        self._asides = Asides(context, session, tracker, frames, controls, self._overlays, self._touch)
        self._doubling = DoublingWatch()
        self._triggers = triggers
        self._sounds = sounds
        self._poll_s = _POLL_S if self._study.rig.triggers is None else _QUICK_POLL_S
        self._moving = MovingFrames(tracker)
        self._trials_left = max_trials
        self._on_display: OnDisplay | None = None  # None while the display shows something else
        self._shown_id = 0
        self._running: tuple[TrialSpec, tuple[int, int]] | None = None  # and its origin
        self._outcomes: list[Outcome] = []
        self._ended: TrialEnded | None = None
        self._step_passed = False
        self._dropped = 0
        self._flags: list[Flag] = []
        self._closed_trial = 0
        self._given_away = 0  # the latest trial whose stimulus was due
        self._is_giving_away = False  # whether the coming flip is the first to show it

    def run(self) -> None:
        """Return when the session is over, the operator has stopped it, or a fault has."""
        with _steady_interpreter():
            try:
                self._operator.recalibrate = self._tracker.needs_calibration and not self._session.winding_up
                while not self._session.finished and self._between_frames():
                    self._frame()
            finally:
                self._abort("interrupted", "stopped" if self._operator.stop else "error")
                self._close_trial()
                self._triggers.finish()
                self._sounds.finish(in_a_hurry=self._operator.stop == "now")
                self._frames.record()
                self._operator.save_note()

    def _frame(self) -> None:
        clock, frames = self._clock, self._frames
        flip_s = frames.next_s()
        draw_s = flip_s - _DRAW_AHEAD_S
        while draw_s - clock.now_s() > 0.001:
            clock.wait(min(draw_s - clock.now_s(), self._poll_s))
            self._take_hands()
        self._take_hands()
        self._take_gaze()
        flip_s = max(flip_s, frames.next_s())
        began_s = clock.now_s()
        frame = self._draw(flip_s)
        drawing_s = clock.now_s() - began_s
        frame = self._redraw_for_a_saccade(flip_s, flip_s - drawing_s - _LAST_REDRAW_S) or frame
        self._flip(frame, flip_s)

    def _take_gaze(self) -> None:
        for event in self._tracker.poll():
            if type(event) is not SaccadeBegan or self._session.screen.awaits_saccade:
                self._feed(event)

    def _draw(self, flip_s: float) -> Screen:
        """Fill the back buffer with what the rules want at the coming flip, and return that frame."""
        clock, session = self._clock, self._session
        latest_s = flip_s + EARLY_FRAMES * self._frames.period_s
        while session.deadline_s is not None and session.deadline_s <= latest_s:
            self._feed(Tick(session.deadline_s, lag_s=round(clock.now_s() - session.deadline_s, 6)))
        if self._ended is not None or self._step_passed:
            self._recorder.flush()  # a trial or an answer that looks finished must not be lost
        self._mark_if_giving_away()
        screen = session.screen
        frame = self._moving.frame(self._touch.worded(screen), flip_s, clock.now_s())
        extras = [*self._touch.buttons_over(screen), *self._overlays.over(screen, self._on_display)]
        self._display.draw(frame, extras)
        return frame

    def _redraw_for_a_saccade(self, flip_s: float, until_s: float) -> Screen | None:
        """Listen for as long as a change can still make this flip. Return the new frame, if there is one."""
        clock, session = self._clock, self._session
        drawn_id = session.screen_id
        while session.screen.awaits_saccade and until_s - clock.now_s() > _QUICK_POLL_S / 10:
            clock.wait(min(until_s - clock.now_s(), _QUICK_POLL_S))
            self._take_hands()
            self._take_gaze()
            if session.screen_id != drawn_id:
                return self._draw(flip_s)
        return None

    def _flip(self, frame: Screen, flip_s: float) -> None:
        frames, session = self._frames, self._session
        screen, screen_id, before = session.screen, session.screen_id, self._on_display
        is_new = screen_id != self._shown_id
        if is_new:
            self._triggers.about_to_show(screen, flip_s)
        shown_s = frames.flip()
        if is_new:
            self._triggers.shown(screen, shown_s)
            self._sounds.shown(screen, session.settings, session.trial_number if session.trial else None)
        self._sounds.flipped(shown_s)
        if self._is_giving_away:
            self._is_giving_away = False
            self._recorder.sync(wait=False)
        self._take_hands(until_s=shown_s)  # what came during the flip was done to the picture before it
        self._moving.flipped(shown_s, screen)
        self._tracker.flipped(frame, screen_id, shown_s)
        if before is not None and before.screen.timed:
            self._dropped += frames.missed
            self._controls.status.dropped_frames = self._dropped
        if before is None or before.screen_id != screen_id:
            self._on_display = OnDisplay(screen, screen_id, shown_s, screen.origin_px(self._display.size_px))
            if is_new:
                self._shown_id = screen_id
                self._tracker.shown(self._on_display)
                self._feed(Shown(shown_s, screen_id, screen.timed, screen.areas))
        if self._controls.follow(session, self._on_display):
            self._flags.append(Flag.START_DOT_TIMEOUT)

    def _mark_if_giving_away(self) -> None:
        """Before the flip after which a resume must not run this trial again, say so in the journal."""
        trial, number = self._session.trial, self._session.trial_number
        if trial is not None and number != self._given_away and trial.gives_itself_away:
            self._given_away = number
            self._is_giving_away = True
            self._recorder.log(StimulusDue(number))
            self._recorder.flush()

    def _take_hands(self, until_s: float = float("inf")) -> None:
        """Give the operator's keys to the operator, and the participant's mouse and keys to the rules."""
        self._triggers.go_on()
        for action in self._controls.poll():
            on = self._on_display
            if on is None or not self._tracker.is_person:
                continue
            if isinstance(action, Button) and action.down:
                self._flag_if_doubled(action, on)
            t_s = max(on.t_s, min(action.t_s, until_s))
            event = self._touch.meaning_of(event_of(action, on, t_s, self._clock.now_s()), on)
            if event is not None:
                self._feed(event)

    def _flag_if_doubled(self, press: Button, on: OnDisplay) -> None:
        """Flag the trial of the first press, which may have ended by now or, in a test, be yet to come."""
        can_answer = self._session.trial is not None or on.screen.pointer != "hidden"
        trial = self._ended.trial if self._ended else self._session.trial_number
        doubled_in = self._doubling.doubles(press, trial if can_answer else None)
        if doubled_in == self._closed_trial:
            self._recorder.log(Quality(self._closed_trial, (Flag.DOUBLED_PRESS,)))
        elif doubled_in is not None:
            self._flags.append(Flag.DOUBLED_PRESS)

    def _feed(self, event: Event) -> None:
        self._moving.stamp(event)
        if isinstance(event, Dwelt | Key | Press) and not self._session.is_passed_over(event):
            on = self._on_display
            self._triggers.answered(event, None if on is None else on.screen.prompt)
        try:
            outcomes = self._session.feed(event)
        except Exception:  # as in drawing the next trial; the one that has just ended must not be lost
            self._recorder.log(event, *self._session.take_outcomes())
            raise
        self._recorder.log(event, *outcomes)
        for outcome in outcomes:
            if isinstance(outcome, TrialStarted):
                self._outcomes = []
            elif isinstance(outcome, TrialEnded):
                self._ended = outcome
            elif isinstance(outcome, StepPassed):
                self._step_passed = True
            elif isinstance(outcome, Changed):  # it is recorded as its frame is shown
                self._triggers.changed(event.t_s)
                self._tracker.mark(f"CHANGE {self._session.trial_number} {outcome.change}", event.t_s)
            self._outcomes.append(outcome)
            if self._running is not None:
                self._sounds.recorded(self._running[0], outcome, self._outcomes)

    def _abort(self, status: Literal["skipped", "interrupted"], reason: str) -> None:
        if self._session.trial is not None or status == "skipped":
            self._feed(Abort(self._clock.now_s(), status, reason))

    def _between_frames(self) -> bool:
        """Return whether to go on."""
        session, operator, on = self._session, self._operator, self._on_display
        if operator.stop == "now":
            return False
        if operator.skip and session.upcoming is None:
            operator.skip = False
            self._abort("skipped", "operator")
        if on is not None and on.screen.timed:
            return True
        self._close_trial()
        if self._step_passed:
            self._step_passed = False
            self._recorder.sync()
        in_trial = session.trial is not None
        if in_trial and (session.screen.spot is None or session.screen_id != self._shown_id):
            return True
        if self._tracker.fault or (not in_trial and self._should_end()):
            return False
        if operator.pause or operator.recalibrate:
            self._step_out()
            return self._between_frames()
        if session.upcoming is not None and session.screen_id == self._shown_id:
            self._open_trial(session.upcoming)
        return True

    def _should_end(self) -> bool:
        session = self._session
        if self._recorder.fault or self._triggers.fault or self._sounds.fault:
            return True
        return not session.winding_up and (self._operator.stop is not None or self._trials_left <= 0)

    def _step_out(self) -> None:
        """Pause or recalibrate. At a start dot, the trial then starts over from its cue."""
        operator = self._operator
        left_s = self._clock.now_s()
        self._triggers.finish()
        self._tracker.stop_recording()
        self._on_display = None
        self._asides.pause_or_recalibrate()
        if self._running is not None and not self._tracker.fault and operator.stop != "now":
            self._tracker.start_recording(*self._running)
            self._feed(Repeat(self._clock.now_s()))
        elif self._running is None and self._shown_id == self._session.screen_id:
            self._feed(SteppedOut(self._clock.now_s(), left_s))

    def _open_trial(self, trial: TrialSpec) -> None:
        self._on_display = None
        self._triggers.finish()
        if not self._operator.skip and not self._asides.check_drift(trial):
            return
        assets = list(task_named(trial.record.task).assets(trial))
        self._controls.status.coming = [each for each in assets if isinstance(each, Picture | GazeWindow)]
        drawn = [*self._touch.prepare(trial, assets), *self._overlays.elements()]
        self._display.prepare(drawn, trial.settings.look.background)
        self._sounds.prepare(trial.settings)
        gc.collect()
        empty = Screen("blank", trial.size_px, trial.settings.look.background, band_px=trial.band_px)
        running = trial, empty.origin_px(self._display.size_px)
        self._tracker.start_recording(*running)
        self._take_hands()
        if self._tracker.fault is None:
            self._running = running
            self._controls.begin_trial()
            self._triggers.begin_trial(trial)
            if self._tracker.is_person:
                self._frames.follow_pointer(trial.record.trial, running[1])
            self._feed(Begin(self._clock.now_s()))
            self._recorder.sync()

    def _close_trial(self) -> None:
        ended, self._ended = self._ended, None
        if ended is None:
            return
        self._triggers.end_trial()
        self._recorder.sync()  # before the tracker is called, since that can hang
        self._tracker.stop_recording()
        flags = [*self._flags, *self._tracker.end_trial(self._outcomes)]
        if self._dropped:
            flags.append(Flag.DROPPED_FRAMES)
        flags += self._controls.mishaps
        if self._triggers.fault:
            flags.append(Flag.TRIGGERS_LOST)
        if self._sounds.fault:
            flags.append(Flag.SOUND_LOST)
        if not self._tracker.is_rehearsal and not self._frames.synced:
            flags.append(Flag.NO_VSYNC)
        quality = Quality(
            ended.trial,
            tuple(dict.fromkeys(flags)),
            self._dropped,
            self._tracker.track_loss,
            *self._moving.end_trial(),
        )
        self._frames.follow_pointer(None)
        self._recorder.log(quality)
        self._recorder.sync()
        self._controls.trial_ended(ended, quality)
        self._running, self._flags, self._dropped = None, [], 0
        self._closed_trial = ended.trial
        self._trials_left -= 1
