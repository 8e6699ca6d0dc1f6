"""The operator's terminal on Windows: what is typed in it, and stopping in order when it is closed.

`msvcrt.getwch` will not do for keys: it gives the same code for à and for the first half of an arrow key.

At a close, a log-off or a shutdown, Windows ends a process as soon as its handlers have returned, or after
about five seconds. So ours ask the session to stop, and then do not return. They are never removed: that
would wait for one that is running.
"""

import codecs
import ctypes
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_int, c_size_t, c_ssize_t, c_uint32, c_void_p, c_wchar_p
from functools import cache
from typing import Any

_RECORD = struct.Struct("<H2xiHH2x2s4x")
"""Of an INPUT_RECORD: its kind, whether the key went down, the repeats, the key, and its UTF-16 unit."""
_KEY_EVENT = 0x01
_ALT_KEY = 0x12
_LINE_INPUT, _ECHO_INPUT, _QUICK_EDIT, _EXTENDED_FLAGS = 0x02, 0x04, 0x40, 0x80

WINDOW_TITLE = "gazeforage session"
_CLOSE, _LOG_OFF, _SHUT_DOWN = 2, 5, 6
_END_SESSION = 0x0016
_PROCEDURE_OF_WINDOW = -4
_MESSAGE_BYTES = 48
_LONGEST_WAIT_S = 60
_MESSAGE_TYPES = (c_void_p, c_uint32, c_size_t, c_ssize_t)
# 64-bit Windows has only one calling convention.
_ConsoleHandler = ctypes.CFUNCTYPE(c_int, c_uint32)
_WindowProcedure = ctypes.CFUNCTYPE(c_ssize_t, *_MESSAGE_TYPES)
_stops: list[Callable[[], None]] = []


@contextmanager
def key_by_key(kernel32: Any, handle: ctypes.c_void_p) -> Iterator[None]:
    """Keep Ctrl+S, or a click that begins a selection, from freezing whatever prints next."""
    before = ctypes.c_uint32()
    kernel32.GetConsoleMode(handle, ctypes.pointer(before))
    kernel32.SetConsoleMode(
        handle, before.value & ~(_LINE_INPUT | _ECHO_INPUT | _QUICK_EDIT) | _EXTENDED_FLAGS
    )
    try:
        yield
    finally:
        kernel32.SetConsoleMode(handle, before.value)


def typing(kernel32: Any, handle: ctypes.c_void_p, closing: threading.Event) -> Iterator[str]:
    """Yield the characters that are typed. Keys that have none, such as the arrows, are left out."""
    decoder = codecs.getincrementaldecoder("utf-16-le")(errors="ignore")
    while not closing.wait(0.02):
        for kind, is_down, repeats, key, unit in _waiting_records(kernel32, handle):
            # A character that is typed as Alt and a number comes when Alt is let go.
            if kind == _KEY_EVENT and (is_down or key == _ALT_KEY) and any(unit):
                yield from decoder.decode(unit) * repeats


def _waiting_records(kernel32: Any, handle: ctypes.c_void_p) -> Iterator[tuple[Any, ...]]:
    count = ctypes.c_uint32()
    if kernel32.GetNumberOfConsoleInputEvents(handle, ctypes.pointer(count)) and count.value:
        records = ctypes.create_string_buffer(count.value * _RECORD.size)
        if kernel32.ReadConsoleInputW(handle, records, count.value, ctypes.pointer(count)):
            yield from _RECORD.iter_unpack(records.raw[: count.value * _RECORD.size])


@contextmanager
def stopping_in_time(stop: Callable[[], None], load_library: Callable[[str], Any]) -> Iterator[None]:
    """Call `stop`, in another thread, if Windows is about to end the process during the body."""
    _listen(load_library)
    _stops.append(stop)
    try:
        yield
    finally:
        _stops.remove(stop)


@cache
def _listen(load_library: Callable[[str], Any]) -> None:
    load_library("kernel32").SetConsoleCtrlHandler(_console_handler, True)
    threading.Thread(
        target=_keep_a_window, args=(load_library("user32"),), name="ending", daemon=True
    ).start()


def _stop_and_wait() -> None:
    stops = list(_stops)
    for stop in stops:
        stop()
    if stops:
        time.sleep(_LONGEST_WAIT_S)


def _on_console_event(event: int) -> bool:
    if event in (_CLOSE, _LOG_OFF, _SHUT_DOWN):
        _stop_and_wait()
    return False  # on to the next handler, which is Python's own


_console_handler = _ConsoleHandler(_on_console_event)  # kept, since Windows holds only its address


def _keep_a_window(user32: Any) -> None:
    """A process that has windows hears of a log-off or shutdown only through them. This one is hidden."""

    def on_message(window: int, message: int, first: int, second: int) -> int:
        if message == _END_SESSION and first:  # or else the shutdown has been called off
            _stop_and_wait()
        return int(user32.DefWindowProcW(window, message, first, second))

    user32.DefWindowProcW.argtypes = _MESSAGE_TYPES
    user32.DefWindowProcW.restype = c_ssize_t
    user32.CreateWindowExW.argtypes = (c_uint32, c_wchar_p, c_wchar_p, *[c_int] * 5, *[c_void_p] * 4)
    user32.CreateWindowExW.restype = c_void_p
    window = user32.CreateWindowExW(0, "STATIC", WINDOW_TITLE, 0, 0, 0, 0, 0, None, None, None, None)
    procedure = _WindowProcedure(on_message)
    user32.SetWindowLongPtrW(c_void_p(window), _PROCEDURE_OF_WINDOW, procedure)
    message = ctypes.create_string_buffer(_MESSAGE_BYTES)
    while user32.GetMessageW(message, None, 0, 0) > 0:
        user32.DispatchMessageW(message)
