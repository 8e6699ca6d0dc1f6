"""EEG triggers: which code a screen or an input has, and sending it."""

import math

from gazeforage.experiment.lab.context import LabContext
from gazeforage.experiment.lab.ports import Port
from gazeforage.experiment.lab.trackers.gaze import GazeSource
from gazeforage.experiment.records.entries import Triggered
from gazeforage.protocols.events import Dwelt, Key, Press
from gazeforage.stimuli.prompts import Circle, Click, Prompt, Rating
from gazeforage.stimuli.screen import Screen

_PARALLEL_PULSE_S = 0.004


class TriggerSender:
    """With no port it does nothing. A port that fails ends the launch after the trial."""

    def __init__(self, context: LabContext, gaze: GazeSource, port: Port | None) -> None:
        self.fault: str | None = None
        self._context = context
        self._gaze = gaze
        self._port = port
        self._settings = settings = context.study.rig.triggers
        is_parallel = settings is not None and settings.parallel is not None
        self._pulse_s = (settings and settings.pulse_s) or (_PARALLEL_PULSE_S if is_parallel else math.inf)
        self._pulse_ends_s = math.inf
        self._before: Screen | None = None
        self._stimulus_has_appeared = False

    def begin_trial(self) -> None:
        self._stimulus_has_appeared = False

    def shown(self, screen: Screen) -> None:
        """Call it straight after the flip that showed a new screen."""
        before = self._before
        self._before = screen
        if self._settings is None or (kind := self._kind_of(screen, before)) is None:
            return
        code = getattr(self._settings.codes, kind)
        if before is None or before.phase != screen.phase or not screen.timed:
            code = self._settings.screens.get(screen.phase, code)
        self._send(code, kind)

    def _kind_of(self, screen: Screen, before: Screen | None) -> str | None:
        goes_on = before is not None and before.phase == screen.phase
        if screen.shows_stimulus:
            if not self._stimulus_has_appeared:
                self._stimulus_has_appeared = True
                return "onset"
            return None if before is not None and goes_on and before.layout == screen.layout else "change"
        if before is not None and before.shows_stimulus:
            return "offset"
        return None if screen == before or (goes_on and isinstance(screen.prompt, Circle)) else "screen"

    def answered(self, event: Dwelt | Key | Press, prompt: Prompt | None) -> None:
        """Call it with each input that the rules will take, and the prompt that it was made to."""
        if self._settings is None or prompt is None:
            return
        if type(event) is Dwelt:
            self._send(self._settings.codes.click, "click")
        elif type(event) is Key and event.key in prompt.keys:
            self._send(self._settings.codes.answer, "answer")
        elif type(event) is Press and event.button == "left" and isinstance(prompt, Click | Rating):
            if not prompt.boxes:
                self._send(self._settings.codes.click, "click")
            elif any(box.contains(event.x_px, event.y_px) for box in prompt.boxes):
                self._send(self._settings.codes.answer, "answer")

    def end_pulse_if_due(self) -> None:
        if self._pulse_ends_s < math.inf and self._context.clock.now_s() >= self._pulse_ends_s:
            self._pulse_ends_s = math.inf
            self._put_out(0)

    def _send(self, code: int | None, kind: str) -> None:
        if code is not None and self._put_out(code):
            t_s = self._context.clock.now_s()
            self._pulse_ends_s = t_s + self._pulse_s
            self._gaze.mark(f"TRIGGER {code}")
            self._context.recorder.log(Triggered(t_s, code, kind))

    def _put_out(self, code: int) -> bool:
        if self._port is None or self.fault:
            return False
        try:
            self._port.send(code)
        except OSError as error:
            self.fault = f"The trigger port failed ({error})."
        return self.fault is None
