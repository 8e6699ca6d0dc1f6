"""SR Research's calibration graphics, made safe to call. Importing this module needs a display."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from EyeLinkCoreGraphicsPsychoPy import EyeLinkCoreGraphicsPsychoPy as Vendor
from psychopy.hardware.keyboard import KeyboardDevice

from gazeforage.experiment.lab.trackers.eyelink.link import import_pylink
from gazeforage.protocols.schema.trial_settings import Look
from gazeforage.stimuli.errors import GazeforageError

_ANSWERS = {"get_mouse_state": ((0, 0), 0), "setup_image_display": 1}
"""What to tell the tracker's C library when a callback fails, where None will not do."""
_KEY_CONSTANTS = {
    "pageup": "PAGE_UP",
    "pagedown": "PAGE_DOWN",
    **{way: f"CURS_{way.upper()}" for way in ("up", "down", "left", "right")},
    **{f"f{number}": f"F{number}_KEY" for number in range(1, 11)},
}
_TERMINAL_KEYS = {"\n": "\r", "\x7f": "\b", "=": "+"}
_ALT = 256


class Graphics:
    """Two things in the vendor's class can kill the process, and both are replaced here.

    One is an exception that leaves a callback. It is kept instead, and raised afterwards. The other is its
    keyboard: with PsychoPy's `event` backend the first key raises, and with `ptb` a thread prints without
    the interpreter's lock wherever it is denied real-time priority. So keys come from our own window.
    """

    def __init__(self, host: Any, win: Any, look: Look, *, beeps: bool) -> None:
        self._pylink, self._host = import_pylink(), host
        self._failure: BaseException | None = None
        self._keys: Callable[[], list[str]] = list
        if KeyboardDevice.getBackend() is None:
            KeyboardDevice.setBackend("event")  # the vendor's class makes a keyboard, and this one is inert
        callbacks = [name for name in vars(self._pylink.EyeLinkCustomDisplay) if not name.startswith("_")]
        methods = {name: getattr(Vendor, name) for name in callbacks}
        methods["get_input_key"] = self._get_input_key
        guarded = {name: self._guard(method, _ANSWERS.get(name)) for name, method in methods.items()}
        with redirect_stdout(sys.stderr):
            graphics = type("Guarded", (Vendor,), guarded)(host, win, disableAudio=not beeps)
        if win.frameBufferSize[0] != win.winHandle.width:
            graphics.fixMacRetinaDisplay()
        win.colorSpace = "rgb"
        graphics.setCalibrationColors(*([c / 127.5 - 1 for c in rgb] for rgb in (look.ink, look.background)))
        # Graphics are only ever replaced: once they are closed, pylink's next delay calls them, and crashes.
        self._pylink.closeGraphics()
        self._pylink.openGraphicsEx(graphics)

    def _get_input_key(self, _: object) -> list[Any]:
        return [self._key_input(key) for key in self._keys() if key.isascii()]

    def _key_input(self, key: str) -> Any:
        name = key.removeprefix("alt+")
        if name in _KEY_CONSTANTS:
            modifier = _ALT if key.startswith("alt+") else 0
            return self._pylink.KeyInput(getattr(self._pylink, _KEY_CONSTANTS[name]), modifier)
        return self._pylink.KeyInput(ord(_TERMINAL_KEYS.get(key, key.lower())), 0)

    def _guard(self, method: Callable[..., Any], harmless: object) -> Callable[..., Any]:
        @functools.wraps(method)
        def guarded(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except BaseException as error:
                self._failure = self._failure or error
                self._host.exitCalibration()
                return harmless

        return guarded

    @contextmanager
    def in_use(self, keys: Callable[[], list[str]]) -> Iterator[None]:
        self._keys, self._failure = keys, None
        try:
            yield
        finally:
            self._keys = list  # pylink also asks for keys during its delays
            if self._failure is not None:
                raise GazeforageError(f"The calibration graphics failed with {self._failure!r}.")
