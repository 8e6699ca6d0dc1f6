"""Windows: true pixels, the foreground, the pointer's fence, and timing input from a thread.

A message's own time moves in steps of 16 ms. So a thread waits for the same input in its raw form, and
reads the clock as that arrives, even while the window waits for a flip.
"""

import ctypes
import struct
import sys
import threading
from collections import deque
from collections.abc import Callable
from ctypes import byref, wintypes
from time import perf_counter
from typing import Any, NamedTuple

from gazeforage.experiment.lab.display.base import System

assert sys.platform == "win32"

_user32 = ctypes.WinDLL("user32")
_user32.GetForegroundWindow.restype = _user32.CreateWindowExW.restype = wintypes.HWND
_PER_MONITOR_DPI_AWARE = 2
_WM_QUIT, _WM_INPUT, _WM_KEYDOWN, _WM_LBUTTONDOWN, _WM_RBUTTONDOWN = 0x12, 0xFF, 0x100, 0x201, 0x204
_HWND_MESSAGE = wintypes.HWND(-3)
_GENERIC_DESKTOP, _MOUSE, _KEYBOARD = 1, 2, 6
_RIDEV_REMOVE, _RIDEV_INPUTSINK, _RID_INPUT = 0x1, 0x100, 0x10000003
_RIM_TYPEKEYBOARD, _RI_KEY_BREAK, _LEFT_OR_RIGHT_DOWN = 1, 0x1, 0x5
_HEADER_BYTES = struct.calcsize("IIPP")
_ANY_BUTTON = -1
"""Raw input does not know that a left-handed mouse's buttons are swapped."""
_TICK_MS = 17


def use_true_pixels() -> None:
    """Call it before any window exists. Otherwise Windows stretches ours by the display's scaling."""
    ctypes.WinDLL("shcore").SetProcessDpiAwareness(_PER_MONITOR_DPI_AWARE)


class _Arrival(NamedTuple):
    """`key` is a virtual key code, or `_ANY_BUTTON`."""

    key: int
    tick_ms: int
    at_s: float


class _RawInput(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="raw input", daemon=True)
        self.arrivals: deque[_Arrival] = deque(maxlen=256)
        self.is_listening = threading.Event()

    def run(self) -> None:
        window = _user32.CreateWindowExW(0, "STATIC", None, 0, 0, 0, 0, 0, _HWND_MESSAGE, None, None, None)
        _register(_RIDEV_INPUTSINK, window)
        self.is_listening.set()
        message = wintypes.MSG()
        while _user32.GetMessageW(byref(message), None, 0, 0) > 0:
            at_s = perf_counter()
            if message.message == _WM_INPUT and (key := _went_down(message.lParam)):
                self.arrivals.append(_Arrival(key, message.time, at_s))
            _user32.DispatchMessageW(byref(message))
        _register(_RIDEV_REMOVE, 0)
        _user32.DestroyWindow(wintypes.HWND(window))

    def claim(self, key: int, tick_ms: int) -> float | None:
        """Return when the input of a window's message arrived. None if the window was the quicker."""
        for arrival in self.arrivals.copy():
            if arrival.key == key and (tick_ms - arrival.tick_ms + _TICK_MS) % 2**32 <= 2 * _TICK_MS:
                self.arrivals.remove(arrival)
                return arrival.at_s
        return None


def _register(flags: int, window: int) -> None:
    for device in (_MOUSE, _KEYBOARD):
        wish = struct.pack("HHIP", _GENERIC_DESKTOP, device, flags, window or 0)
        _user32.RegisterRawInputDevices(wish, 1, len(wish))


def _went_down(handle: int) -> int | None:
    raw = ctypes.create_string_buffer(_HEADER_BYTES + 40)
    size = wintypes.UINT(len(raw))
    _user32.GetRawInputData(wintypes.HANDLE(handle), _RID_INPUT, raw, byref(size), _HEADER_BYTES)
    (device,) = struct.unpack_from("I", raw)
    _, key_flags, button_flags, key = struct.unpack_from("4H", raw, _HEADER_BYTES)
    if device == _RIM_TYPEKEYBOARD:
        return None if key_flags & _RI_KEY_BREAK else int(key)
    return _ANY_BUTTON if button_flags & _LEFT_OR_RIGHT_DOWN else None


class Windows(System):
    def __init__(self, window: Any) -> None:
        self._window = window
        self._handle = wintypes.HWND(window._hwnd)
        self._down_s: float | None = None
        window.set_exclusive_mouse = lambda *_: None  # with the focus, pyglet would undo fence and raw input
        ctypes.WinDLL("imm32").ImmAssociateContext(self._handle, None)  # an input method would take letters
        self._raw = _RawInput()
        self._raw.start()
        self._raw.is_listening.wait()
        for handlers, message in (
            (window._event_handlers, _WM_KEYDOWN),
            (window._view_event_handlers, _WM_LBUTTONDOWN),
            (window._view_event_handlers, _WM_RBUTTONDOWN),
        ):
            handlers[message] = self._timing(handlers[message])

    def _timing(self, handler: Callable[[int, int, int], Any]) -> Callable[[int, int, int], Any]:
        def timed_handler(message: int, key: int, details: int) -> Any:
            pressed = key if message == _WM_KEYDOWN else _ANY_BUTTON
            self._down_s = self._raw.claim(pressed, _user32.GetMessageTime())
            result = handler(message, key, details)
            self._down_s = None
            return result

        return timed_handler

    def age_s(self) -> float | None:
        return None if self._down_s is None else perf_counter() - self._down_s

    def has_keyboard(self) -> bool:
        return bool(_user32.GetForegroundWindow() == self._handle.value)

    def take_keyboard(self) -> None:
        """Only the program that had the latest input may come to the front, so we send an empty one."""
        _user32.mouse_event(0, 0, 0, 0, None)
        _user32.SetForegroundWindow(self._handle)

    def confine_pointer(self) -> None:
        fence = wintypes.RECT()
        _user32.GetWindowRect(self._handle, byref(fence))
        _user32.ClipCursor(byref(fence))

    def free_pointer(self) -> None:
        _user32.ClipCursor(None)

    def close(self) -> None:
        super().close()
        _user32.PostThreadMessageW(self._raw.native_id, _WM_QUIT, None, None)
        self._raw.join(1)
