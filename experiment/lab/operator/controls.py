"""The operator's side of a running session: keys in, and status and warnings out."""

import math
from collections import deque
from statistics import median
from typing import Literal

from gazeforage.experiment.lab.display.base import Button, Covered, Keystroke, OnDisplay, Turned, Unfocused
from gazeforage.experiment.lab.display.keyboard import on_same_key
from gazeforage.experiment.lab.operator import concerns
from gazeforage.experiment.lab.operator.commands import ESCAPE, Operator, one_line
from gazeforage.experiment.lab.operator.concerns import GAZE, RECALIBRATE, Alert
from gazeforage.experiment.lab.operator.status import Answer, Command, Remark, TrialLine
from gazeforage.experiment.lab.operator.terminal import Terminal
from gazeforage.experiment.lab.trackers.base import LabContext, Tracker
from gazeforage.experiment.records.journal.accuracy import Accuracy, Validation
from gazeforage.experiment.records.journal.entries import (
    KeyboardFocus,
    Note,
    Operated,
    Quality,
    WindowCovered,
)
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.protocols.planning.plan import task_of
from gazeforage.protocols.planning.task import BlockPlan
from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.prompts import SPACE, GoOn

Aside = Literal["paused", "calibration", "drift_check"]
_TAKEN = {
    "pause": "It pauses before the next stimulus.",
    "go_on": "It goes on.",
    "recalibrate": "The tracker is set up again before the next stimulus.",
    "skip": "Skipped.",
    "stop_now": "It is stopping.",
    "stop_after_trial": "It stops after this trial.",
}
_ANSWERS_KEPT = 8
_LONGER_THAN_BLINKS_S = 1.0
_GAZE_IS_FRESH_S = 0.25


class OperatorControls:
    def __init__(self, context: LabContext, tracker: Tracker, terminal: Terminal) -> None:
        self._context = context
        self._tracker = tracker
        self._terminal = terminal
        self.status = terminal.status
        self.operator = Operator(self._acted, self._noted)
        self.commands: deque[Command] = deque()
        """From the console, by way of another thread."""
        self.timed_out = False
        """Whether gaze is overdue at a start dot or a drift check."""
        self.mishaps: list[Flag] = []
        """What has befallen the participant's window since the trial began."""
        self._lasting: set[Flag] = set()  # those that are not over
        self._needs_input = self._is_in_trial = False
        self.tracker_keys: list[str] = []
        """What has been typed for the tracker's set-up or drift check."""
        self._aside: Aside | None = None
        self._aside_s = 0.0
        self._began: tuple[BlockPlan, float] | None = None  # the latest trial's block, and its start
        self._periods_s: dict[str, list[float]] = {}
        """For each task, from one trial's start to the next one's, beginning with a guess."""
        self._wanted_keys: tuple[str, ...] = ()
        self._misplaced_key = False
        self._trial: int | None = None
        self._keys_taken: set[str] = set()
        self._alerted: Alert | None = None
        self._validation: Validation | None = None
        self._dot = concerns.DotWatch(context.study.rig)
        self._dot_offset_deg: float | None = None
        self.status.can_calibrate = tracker.needs_calibration
        self.status.takes_tracker_keys = tracker.gaze.reports_accuracy

    def _acted(self, action: str) -> None:
        self._context.recorder.log(Operated(self._context.clock.now_s(), action))
        if action != "pause":  # whoever pauses in the terminal goes on there
            self._hand_input_back()

    def _hand_input_back(self) -> None:
        self.operator.has_freed_input = False
        self._context.display.wants_keyboard = True

    def begin_trial(self) -> None:
        self.mishaps = sorted(self._lasting)

    def _noted(self, text: str, key: str = "") -> None:
        self._context.recorder.log(Note(text, self._trial, key))
        self.status.remarks += (Remark("note", text, len(self.status.trials)),)

    def poll(self) -> list[Button | Turned | Keystroke]:
        """Take the operator's keys, and return the participant's buttons and keys.

        The space bar counts in the terminal too, so it does not matter which window has the keyboard.
        """
        terminal = self._terminal
        if terminal.ended and self.operator.stop != "now":
            self.operator.obey(Command("stop_now"))
        while self.commands:
            self._take_command(self.commands.popleft())
        self._context.display.keeps_input = self._needs_input and not self.operator.has_freed_input
        actions: list[Button | Turned | Keystroke] = []
        for action in self._context.display.poll():
            if isinstance(action, Covered):
                self._note(Flag.WINDOW_COVERED, action.covered, WindowCovered(*action))
            elif isinstance(action, Unfocused):
                self._note_focus(action)
            elif isinstance(action, Button | Turned) or self._sort(action, in_window=True):
                actions.append(action)
        while terminal.keys:
            typed = Keystroke(self._context.clock.now_s(), terminal.keys.popleft())
            if self._sort(typed, in_window=False):
                actions.append(typed)
        return actions

    def _take_command(self, command: Command) -> None:
        self._hand_input_back()  # the click in the console gave the keyboard to the browser
        if command.key in self._keys_taken:
            return
        refusal = self._refusal_of(command)
        words = refusal or self._carry_out(command)
        if command.key:
            self._keys_taken.add(command.key)
            answer = Answer(command.key, refusal is None, words)
            self.status.answers = (*self.status.answers, answer)[-_ANSWERS_KEPT:]

    def _refusal_of(self, command: Command) -> str | None:
        is_at_tracker = self._aside in ("calibration", "drift_check")
        if command.action == "key" and not (is_at_tracker and len(command.text) == 1):
            return "Not taken: the tracker is not being set up now."
        if command.action == "skip" and command.trial != self.status.trial:
            return f"Nothing was skipped: trial {command.trial} had ended already."
        if command.action == "recalibrate" and not self._tracker.needs_calibration:
            return "Not taken: this session has no tracker to calibrate."
        return None

    def _carry_out(self, command: Command) -> str:
        """Return what happens, in words for the operator."""
        if command.action == "key":
            self.tracker_keys.append(command.text)
            return "The tracker has the key."
        if command.action == "note":
            self._noted(one_line(command.text), command.key)
            return "The note is saved."
        if command.action == "dismiss":
            concerns.drop(self.status, command.text)
            return "Dismissed."
        self.operator.obey(command)
        return _TAKEN[command.action]

    def _note_focus(self, change: Unfocused) -> None:
        if self._tracker.is_person:
            self._note(Flag.FOCUS_LOST, change.lost, KeyboardFocus(*change))
        if not change.lost:
            self.operator.has_freed_input = False

    def _note(self, mishap: Flag, has_begun: bool, record: KeyboardFocus | WindowCovered) -> None:
        if has_begun != (mishap in self._lasting):
            self._lasting ^= {mishap}
            self._context.recorder.log(record)
        if has_begun:
            self.mishaps.append(mishap)

    def _sort(self, typed: Keystroke, *, in_window: bool) -> bool:
        """Hand a key to the operator or the tracker, or return True if it is the participant's."""
        writing = self.operator.note is not None
        if typed.key_name != SPACE and typed.key_name in self._wanted_keys and not (writing or self._aside):
            self._misplaced_key = not in_window  # a terminal neither times keys nor tells whose they are
            if in_window:
                return not typed.repeated
        letter = typed.label if typed.label and typed.label.isalpha() else None
        key = typed.character if writing else letter or on_same_key(typed.character)
        at_tracker = self._aside in ("calibration", "drift_check") and not writing
        leaves_tracker = at_tracker and key == ESCAPE
        if not leaves_tracker and self.operator.take(key, typed.t_s, in_window=in_window):
            return False
        if at_tracker:
            self.tracker_keys.append(key)
        return key == " " and not at_tracker

    def stepped_out(self, aside: Aside | None) -> None:
        """Say what the display is used for, when it is not the task."""
        if aside != self._aside:
            self._aside, self._aside_s, self.tracker_keys = aside, self._context.clock.now_s(), []
        if aside is not None:
            self._needs_input = aside == "drift_check" and self._tracker.is_person

    def follow(self, session: Session, on_display: OnDisplay | None) -> bool:
        """Bring the view up to date. Return True at the moment when a wait for gaze times out."""
        status = self.status
        now_s = self._context.clock.now_s()
        trial = session.trial
        self._is_in_trial = trial is not None
        if trial is not None and self._trial != session.trial_number:
            self._trial_began(session, now_s)
        prompt = session.screen.prompt
        self._wanted_keys = () if prompt is None else prompt.keys
        if self._aside is None:  # at a page of instructions or a rest, the operator may use the mouse
            is_busy = trial is not None or session.upcoming is not None or session.winding_up
            is_asking = prompt is not None and not isinstance(prompt, GoOn)
            self._needs_input = self._tracker.is_person and (is_busy or is_asking)
        status.trial = session.trial_number
        status.phase = self._aside or session.screen.phase
        gaze = self._tracker.newest()
        status.screen = None if on_display is None else on_display.screen
        status.gaze_px = gaze.at_px if gaze is not None and now_s - gaze.t_s < _GAZE_IS_FRESH_S else None
        status.frame_s = now_s
        status.is_pausing = self.operator.pause
        status.total_score = session.total_score
        status.score = trial.score if trial else None
        status.track_loss = self._tracker.track_loss
        if self._tracker.accuracy is not None:
            self._follow_accuracy(self._tracker.accuracy)
        status.trial_left_s = None
        if trial is not None and session.screen.timed and trial.time_limit_s < math.inf:
            status.trial_left_s = min(trial.time_limit_s, trial.onset_s + trial.time_limit_s - now_s)
        waited_s = now_s - self._aside_s if self._aside == "drift_check" else 0
        if on_display is not None and on_display.screen.spot:
            waited_s = now_s - on_display.t_s
            if status.gaze_px is not None:
                self._dot.see(on_display.screen.spot, status.gaze_px)
        elif self._dot.has_seen:
            self._dot_went(was_accepted=on_display is not None and trial is not None)
        was_timed_out = self.timed_out
        timeout_s = session.settings.start_dot.timeout_s
        self.timed_out = waited_s > timeout_s
        self._warn(self._alert(timeout_s))
        status.prompt = self.operator.question(now_s) or (None if self._aside else self.operator.promise())
        return self.timed_out and not was_timed_out

    def _follow_accuracy(self, accuracy: Accuracy) -> None:
        status = self.status
        status.drift_deg = accuracy.drift_deg
        if accuracy.validation is not self._validation:  # each set-up makes a new one
            self._validation = accuracy.validation
            status.validation = concerns.describe_validation(accuracy)
            status.remarks += (Remark("set_up", status.validation, len(status.trials)),)
            concerns.drop(status, GAZE)
            self._alerted = Alert("set up")  # a doubt that outlasts the set-up is kept again

    def _dot_went(self, *, was_accepted: bool) -> None:
        offset_deg = self._dot.take_offset_deg()
        if not (was_accepted and self._tracker.needs_calibration):  # a mouse is no measure of a tracker
            return
        self._dot_offset_deg = offset_deg
        if offset_deg >= concerns.OFF_THE_DOT_DEG:
            text = f"Gaze was {offset_deg:.1f}° off at the start dot."
            concerns.keep(self.status, f"{GAZE} offset", text, self.status.trial)

    def _trial_began(self, session: Session, now_s: float) -> None:
        block = session.block
        if block is None or session.trial is None:
            return
        record = session.trial.trial.record
        self._trial = record.trial
        about = [f"block {block.number}", getattr(record, "condition", record.task), *record.levels.values()]
        self.status.block = ", ".join([*about, "practice"] if record.practice else about)
        self.status.n_trials = session.n_trials
        if self._began is not None and self._began[0] is block:
            self._periods_of(block, session).append(now_s - self._began[1])
        self._began = (block, now_s)
        self.status.session_left_s = self._time_left_s(session, block, record.place or 0)

    def _time_left_s(self, session: Session, block: BlockPlan, place: int) -> float:
        """Return about how long the rest of the visit takes."""
        left_s = 0.0
        for each in session.plan.blocks[block.number - 1 :]:
            entry = each.design.entry
            if entry.visit != block.design.entry.visit or not each.trials:
                continue
            trials_done = place if each is block else 0
            time_used_s = session.progress.block_time_s if each is block else 0.0
            block_s = median(self._periods_of(each, session)) * (len(each.trials) - trials_done)
            if entry.until is not None and entry.until.time_s is not None:
                block_s = min(block_s, entry.until.time_s - time_used_s)
            left_s += block_s
        return left_s

    def _periods_of(self, block: BlockPlan, session: Session) -> list[float]:
        task = task_of(block)
        if task.name not in self._periods_s:
            self._periods_s[task.name] = [task.describe(block, session.plan.catalogue).trial_s]
        return self._periods_s[task.name]

    def _alert(self, timeout_s: float) -> Alert | None:
        rig, tracker = self._context.study.rig, self._tracker
        fault = self._context.recorder.fault or tracker.fault
        if fault:
            return Alert(f"{fault} The session stops after this trial.", subject="fault")
        if Flag.WINDOW_COVERED in self._lasting:
            return Alert("The participant's window is covered or minimised. Bring it to the front.")
        if Flag.FOCUS_LOST in self._lasting and self._aside not in ("paused", "calibration"):
            return Alert("Another window has the keyboard. Click on the participant's window.")
        if self.operator.has_freed_input:
            return Alert("The pointer is free. Ctrl+F, or any command, gives it back to the participant.")
        if self._misplaced_key:
            return Alert("A key for the task was typed in this terminal. Click on the participant's window.")
        if self.timed_out:
            lack = "No space bar at the drift check" if self._aside else "No gaze on the dot"
            keys = "R recalibrates, S skips the trial, Q stops."
            return Alert(f"{lack} for {timeout_s:g} s.", keys, "" if self._aside else f"{GAZE} overdue")
        if self._aside == "paused":
            return Alert("Paused.", "P goes on.")
        if self._aside == "calibration":
            return Alert("", tracker.set_up_advice) if tracker.set_up_advice else None
        if Flag.FOCUS_LOST in self.mishaps and self._is_in_trial:
            return Alert("Another window took the keyboard for a moment, so this trial is flagged.")
        is_often_lost = (tracker.track_loss or 0) > tracker.max_track_loss
        if is_often_lost and tracker.lost_s > _LONGER_THAN_BLINKS_S:
            return Alert("The tracker is losing the eye.", RECALIBRATE, f"{GAZE} lost")
        if tracker.accuracy is None:
            return None
        return concerns.accuracy_alert(tracker.accuracy, rig, tracker.item_limit_deg)

    def _warn(self, alert: Alert | None) -> None:
        if alert == self._alerted:
            return
        self._alerted = alert
        if alert is not None and str(alert) != self.status.alert:
            self._terminal.tell(str(alert))
        if alert is not None and alert.subject:
            concerns.keep(self.status, alert.subject, alert.text, self.status.trial)
        self.status.alert = None if alert is None else str(alert)
        self.status.plain_alert = None if alert is None else alert.text

    def trial_ended(self, ended: TrialEnded, quality: Quality) -> None:
        self.operator.trial_ended()
        status = self.status
        status.dropped_frames = 0
        status.dropped_before += quality.dropped_frames or 0
        points = "" if ended.score is None else f", {ended.score} points"
        flags = f" [{', '.join(quality.flags)}]" if quality.flags else ""
        status.last_trial = f"{ended.status} ({ended.end_reason}){points}{flags}"
        offset_deg, self._dot_offset_deg = self._dot_offset_deg, None
        line = TrialLine(ended.trial, ended.status, ended.end_reason, ended.score, quality.flags, offset_deg)
        status.trials += (line,)
        concerns.keep_flags(status, quality.flags, ended.trial)
        self._terminal.tell(f"Trial {ended.trial} of {status.n_trials}: {status.last_trial}")
