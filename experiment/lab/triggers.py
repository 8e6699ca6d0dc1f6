"""EEG triggers: which code a screen or an input has."""

from gazeforage.experiment.lab.ports import Port
from gazeforage.experiment.lab.pulses import Code, Pulses
from gazeforage.experiment.lab.trackers.base import LabContext, Tracker
from gazeforage.experiment.records.journal.entries import Triggered
from gazeforage.experiment.study.rig import DEFAULT_PULSE_S
from gazeforage.protocols.play.events import Dwelt, Key, Press
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.stimuli.prompts import Circle, Click, Prompt, Rating
from gazeforage.stimuli.screen import Screen


class TriggerSender:
    """With no port it does nothing. A port that fails ends the launch after the trial."""

    def __init__(self, context: LabContext, tracker: Tracker, port: Port | None) -> None:
        self._context = context
        self._tracker = tracker
        settings = context.study.rig.triggers
        self._settings = settings
        self._pulses = None
        if port is not None and settings is not None:
            self._pulses = Pulses(port, settings.pulse_s or DEFAULT_PULSE_S, context.clock, self._went_out)
        self._before: Screen | None = None
        self._trial: int | None = None
        self._stimulus_has_appeared = False
        self._marked_s: float | None = None  # the latest flip that has had its code

    @property
    def fault(self) -> str | None:
        return None if self._pulses is None else self._pulses.fault

    def go_on(self) -> None:
        """Call it often."""
        if self._pulses is not None:
            self._pulses.go_on()

    def finish(self) -> None:
        """Call it before anything slow, which would hold the codes up."""
        if self._pulses is not None:
            self._pulses.finish()

    def begin_trial(self, trial: TrialSpec) -> None:
        self._trial = trial.record.trial
        self._stimulus_has_appeared = False
        self._expect_onset(trial.due_s)

    def _expect_onset(self, due_s: float | None) -> None:
        if self._pulses is not None:
            self._pulses.keep_clear_for(due_s)

    def end_trial(self) -> None:
        self._trial = None
        self._expect_onset(None)
        self.finish()

    def about_to_show(self, screen: Screen, flip_s: float) -> None:
        """Call it straight before the flip that shows a new screen."""
        if self._pulses is not None and self._kind_of(screen) == "onset":
            self._pulses.clear_before(flip_s)

    def shown(self, screen: Screen, shown_s: float) -> None:
        """Call it straight after that flip."""
        before, kind = self._before, self._kind_of(screen)
        self._before = screen
        self._stimulus_has_appeared |= screen.shows_stimulus
        if screen.shows_stimulus or screen.spot:  # a patch that is too late waits for gaze instead
            self._expect_onset(None)
        if self._settings is None or kind is None:
            return
        code = getattr(self._settings.codes, kind)
        if before is None or before.phase != screen.phase or not screen.timed:
            code = self._settings.screens.get(screen.phase, code)
        self._marked_s = shown_s
        self._send(code, kind, shown_s)

    def changed(self, shown_s: float) -> None:
        """Call it when a flip has brought one of a protocol's `changes`."""
        if self._settings is not None and shown_s != self._marked_s:
            self._marked_s = shown_s
            self._send(self._settings.codes.change, "change", shown_s)

    def _kind_of(self, screen: Screen) -> str | None:
        before = self._before
        goes_on = before is not None and before.phase == screen.phase
        if screen.shows_stimulus:
            if not self._stimulus_has_appeared:
                return "onset"
            return None if before is not None and goes_on and before.layout == screen.layout else "change"
        if before is not None and before.shows_stimulus:
            return "offset"
        return None if screen == before or (goes_on and isinstance(screen.prompt, Circle)) else "screen"

    def answered(self, event: Dwelt | Key | Press, prompt: Prompt | None) -> None:
        """Call it with each input that the rules will take, and the prompt that it was made to."""
        kind = None if prompt is None else _kind_of_input(event, prompt)
        if self._settings is not None and kind is not None:
            self._send(getattr(self._settings.codes, kind), kind, event.t_s)

    def _send(self, value: int | None, kind: str, due_s: float) -> None:
        if self._pulses is not None and value is not None:
            add = self._pulses.add_first if kind == "onset" else self._pulses.add
            add(Code(value, kind, self._trial, due_s))

    def _went_out(self, code: Code, t_s: float) -> None:
        self._tracker.mark(f"TRIGGER {code.value}")
        self._context.recorder.log(
            Triggered(t_s, code.value, code.kind, code.trial, round(t_s - code.due_s, 6))
        )


def _kind_of_input(event: Dwelt | Key | Press, prompt: Prompt) -> str | None:
    if isinstance(event, Dwelt):
        return "click"
    if isinstance(event, Key):
        return "answer" if event.key in prompt.keys else None
    if event.button != "left" or not isinstance(prompt, Click | Rating):
        return None
    if not prompt.boxes:
        return "click"
    return "answer" if any(box.contains(event.x_px, event.y_px) for box in prompt.boxes) else None
