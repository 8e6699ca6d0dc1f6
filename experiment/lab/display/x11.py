"""What pyglet leaves undone under X11: held keys, layouts with no Latin letters, and being covered.

It reaches into pyglet's window, whose version PsychoPy pins.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from pyglet.libs.x11 import xlib
from pyglet.window import key
from pyglet.window.xlib import XkbSetDetectableAutoRepeat

from gazeforage.experiment.lab.display.keys import LATIN_ROWS

_FIRST_KEYCODES = (24, 38, 52)
_LETTER_AT = {
    first + place: ord(letter)
    for first, row in zip(_FIRST_KEYCODES, LATIN_ROWS, strict=True)
    for place, letter in enumerate(row)
}
_KEYCODE_OF_A = 38


def tell_repeats_from_presses(window: Any) -> None:
    """pyglet asks for this on its first connection only, and PsychoPy's window is on a second."""
    XkbSetDetectableAutoRepeat(window._x_display, 1, None)
    window.push_handlers(on_deactivate=window.pressed_keys.clear)  # their releases will go elsewhere


def name_letter_keys_in_latin(window: Any) -> None:
    """Under a layout with no Latin letters, give each letter key the symbol that it has in QWERTY."""
    translate = window._event_text_symbol

    def text_and_symbol(event: Any) -> tuple[str | None, int | None]:
        text, symbol = translate(event)
        if event.xkey.keycode in _LETTER_AT and not _layout_is_latin(event.xkey):
            symbol = _LETTER_AT[event.xkey.keycode]
        return text, symbol

    window._event_text_symbol = text_and_symbol


def _layout_is_latin(key_event: Any) -> bool:
    probe = xlib.XKeyEvent.from_buffer_copy(key_event)
    probe.keycode = _KEYCODE_OF_A
    symbol = xlib.KeySym()
    xlib.XLookupString(probe, None, 0, ctypes.byref(symbol), None)
    return bool(key.A <= symbol.value <= key.Z or ord("A") <= symbol.value <= ord("Z"))


def report_covering(window: Any, covered: Callable[[bool], None]) -> None:
    """Call `covered` when another window comes over ours, or goes. A compositor hides that from us."""
    attributes = xlib.XWindowAttributes()
    xlib.XGetWindowAttributes(window._x_display, window._window, ctypes.byref(attributes))
    wanted = attributes.your_event_mask | xlib.VisibilityChangeMask
    xlib.XSelectInput(window._x_display, window._window, wanted)

    def changed(event: Any) -> None:
        covered(event.xvisibility.state != xlib.VisibilityUnobscured)

    window._event_handlers[xlib.VisibilityNotify] = changed
