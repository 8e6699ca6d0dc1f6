"""Linux: the X server's times, keys by their place, the pointer's grab, and being covered."""

import ctypes
import time
from collections.abc import Callable
from typing import Any

from pyglet.libs.x11 import xlib
from pyglet.window import key
from pyglet.window.xlib import XkbSetDetectableAutoRepeat

from gazeforage.experiment.lab.display.base import System
from gazeforage.experiment.lab.display.keyboard import LATIN_ROWS

_FIRST_KEYCODES = (24, 38, 52)
_LETTER_AT = {
    first + place: ord(letter)
    for first, row in zip(_FIRST_KEYCODES, LATIN_ROWS, strict=True)
    for place, letter in enumerate(row)
}
_DIGIT_AT = {keycode: ord(digit) for keycode, digit in enumerate("1234567890", start=10)}
_KEYCODE_OF_A = 38
_TIMED_EVENTS = (xlib.KeyPress, xlib.KeyRelease, xlib.ButtonPress, xlib.ButtonRelease)
_EVENTS_OF_NO_WINDOW = (xlib.KeymapNotify, xlib.MappingNotify)
"""pyglet never takes these from the queue, so it would never be empty."""
_ON_THE_USERS_BEHALF = 2
_ASK_EVERY_S = 0.1
_OLDEST_MS = 10_000
"""An event that seems older was timed by another computer's clock."""


class X11(System):
    """`covered` is called when another window comes over ours, or goes. A compositor hides that from us."""

    def __init__(self, window: Any, covered: Callable[[bool], None]) -> None:
        self._window = window
        self._server = window._x_display
        self._event_ms: int | None = None
        self._confirmed_s = 0.0
        window.dispatch_platform_event = self._timing(window.dispatch_platform_event)
        window.dispatch_platform_event_view = self._timing(window.dispatch_platform_event_view)
        window._update_exclusivity = lambda: None  # pyglet would grab and free the pointer by itself
        self.free_pointer()
        _name_keys_by_place(window)
        _tell_repeats_from_presses(window)
        _report_covering(window, covered)

    def _timing(self, dispatch: Callable[[Any], None]) -> Callable[[Any], None]:
        def timed_dispatch(event: Any) -> None:
            self._event_ms = event.xkey.time if event.type in _TIMED_EVENTS else None
            dispatch(event)
            self._event_ms = None

        return timed_dispatch

    def may_have_events(self) -> bool:
        """This reads from the server once, where pyglet does so three times."""
        if not xlib.XPending(self._server):
            return bool(self._window._event_queue)
        for kind in _EVENTS_OF_NO_WINDOW:
            while xlib.XCheckTypedEvent(self._server, kind, ctypes.byref(xlib.XEvent())):
                pass
        return True

    def age_s(self) -> float | None:
        """The server gives the monotonic clock's whole milliseconds, in 32 bits."""
        if self._event_ms is None:
            return None
        age_ms = (1000 * time.monotonic() - self._event_ms) % 2**32
        return max(0.0, age_ms - 0.5) / 1000 if age_ms < _OLDEST_MS else None

    def has_keyboard(self) -> bool:
        """Events can claim it wrongly when a window manager steps in, so now and then the server is asked."""
        if not self._window._active or time.monotonic() < self._confirmed_s + _ASK_EVERY_S:
            return bool(self._window._active)
        focus, revert_to = xlib.Window(), ctypes.c_int()
        xlib.XGetInputFocus(self._server, ctypes.byref(focus), ctypes.byref(revert_to))
        if focus.value != self._window._window:
            return False
        self._confirmed_s = time.monotonic()
        return True

    def take_keyboard(self) -> None:
        _ask_to_be_in_front(self._window)
        if self._window._mapped:
            self._window.activate()
        xlib.XSync(self._server, False)

    def confine_pointer(self) -> None:
        view, mode = self._window._view, xlib.GrabModeAsync
        xlib.XGrabPointer(self._server, view, True, 0, mode, mode, view, 0, xlib.CurrentTime)

    def free_pointer(self) -> None:
        xlib.XUngrabPointer(self._server, xlib.CurrentTime)
        xlib.XFlush(self._server)


def _ask_to_be_in_front(window: Any) -> None:
    """Only the window manager can bring back a window that is covered or minimised."""
    event = xlib.XEvent()
    event.xclient.type, event.xclient.window, event.xclient.format = xlib.ClientMessage, window._window, 32
    event.xclient.message_type = xlib.XInternAtom(window._x_display, b"_NET_ACTIVE_WINDOW", False)
    event.xclient.data.l[0] = _ON_THE_USERS_BEHALF
    xlib.XSendEvent(window._x_display, window._get_root(), False, xlib.SubstructureRedirectMask, event)


def _tell_repeats_from_presses(window: Any) -> None:
    """pyglet asks for this on its first connection only, and PsychoPy's window is on a second.

    Keys go up and down unseen while another window has the keyboard, so they are looked at when it returns.
    """
    XkbSetDetectableAutoRepeat(window._x_display, 1, None)
    translate = window._event_text_symbol
    held: set[int] = set()

    def look_at_keys() -> None:
        bits = ctypes.create_string_buffer(32)
        xlib.XQueryKeymap(window._x_display, bits)
        window.pressed_keys.clear()
        held.clear()
        held.update(keycode for keycode in range(256) if bits.raw[keycode // 8] >> keycode % 8 & 1)

    def text_and_symbol(event: Any) -> Any:
        text, symbol = translate(event)
        if event.xkey.keycode in held:
            held.discard(event.xkey.keycode)
            window.pressed_keys.add(symbol)
        return text, symbol

    window.push_handlers(on_activate=look_at_keys)
    window._event_text_symbol = text_and_symbol


def _name_keys_by_place(window: Any) -> None:
    """As Windows does: the top row by its digits, and letters as in QWERTY in a layout with no Latin ones."""
    translate = window._event_text_symbol

    def text_and_symbol(event: Any) -> tuple[str | None, int | None]:
        text, symbol = translate(event)
        keycode = event.xkey.keycode
        if keycode in _LETTER_AT and not _layout_is_latin(event.xkey):
            return text, _LETTER_AT[keycode]
        return text, _DIGIT_AT.get(keycode, symbol)

    window._event_text_symbol = text_and_symbol


def _layout_is_latin(key_event: Any) -> bool:
    probe = xlib.XKeyEvent.from_buffer_copy(key_event)
    probe.keycode = _KEYCODE_OF_A
    symbol = xlib.KeySym()
    xlib.XLookupString(probe, None, 0, ctypes.byref(symbol), None)
    return bool(key.A <= symbol.value <= key.Z or ord("A") <= symbol.value <= ord("Z"))


def _report_covering(window: Any, covered: Callable[[bool], None]) -> None:
    attributes = xlib.XWindowAttributes()
    xlib.XGetWindowAttributes(window._x_display, window._window, ctypes.byref(attributes))
    wanted = attributes.your_event_mask | xlib.VisibilityChangeMask
    xlib.XSelectInput(window._x_display, window._window, wanted)

    def changed(event: Any) -> None:
        covered(event.xvisibility.state != xlib.VisibilityUnobscured)

    window._event_handlers[xlib.VisibilityNotify] = changed
