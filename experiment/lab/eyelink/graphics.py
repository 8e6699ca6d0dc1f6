"""SR Research's calibration graphics, made safe to call. Importing this module needs a display."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from psychopy.hardware import keyboard

from gazeforage.experiment.lab.eyelink.link import import_pylink, missing_extra
from gazeforage.protocols.schema import Look

_ANSWERS = {"get_mouse_state": ((0, 0), 0), "setup_image_display": 1}
"""What to tell the tracker's C library when a callback fails, where None will not do."""


class Graphics:
    """An exception that leaves a callback is a segfault. Here it is kept, and raised afterwards."""

    def __init__(self, host: Any, win: Any, look: Look, *, beeps: bool) -> None:
        self._pylink, self._host = import_pylink(), host
        self._failure: BaseException | None = None
        self._waiting: Callable[[], bool] = lambda: True
        self._keyboard = keyboard.Keyboard()
        try:
            from EyeLinkCoreGraphicsPsychoPy import EyeLinkCoreGraphicsPsychoPy as Vendor
        except ImportError as error:
            raise missing_extra("Calibration", error) from None

        def get_input_key(graphics: Any) -> Any:
            keys = Vendor.get_input_key(graphics)
            return keys if self._waiting() else []

        callbacks = [name for name in vars(self._pylink.EyeLinkCustomDisplay) if not name.startswith("_")]
        methods = {name: getattr(Vendor, name) for name in callbacks} | {"get_input_key": get_input_key}
        guarded = {name: self._guard(method, _ANSWERS.get(name)) for name, method in methods.items()}
        with redirect_stdout(sys.stderr):
            graphics = type("Guarded", (Vendor,), guarded)(host, win, disableAudio=not beeps)
        if win.frameBufferSize[0] != win.winHandle.width:
            graphics.fixMacRetinaDisplay()
        win.colorSpace = "rgb"
        graphics.setCalibrationColors(*([c / 127.5 - 1 for c in rgb] for rgb in (look.ink, look.background)))
        self._pylink.openGraphicsEx(graphics)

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
    def in_use(self, waiting: Callable[[], bool]) -> Iterator[None]:
        self._waiting, self._failure = waiting, None
        self._keyboard.clearEvents()  # a space bar pressed during the last trial must not accept this check
        yield
        if self._failure is not None:
            raise RuntimeError(f"the calibration graphics failed with {self._failure!r}")

    def close(self) -> None:
        self._pylink.closeGraphics()
