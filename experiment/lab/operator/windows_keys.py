"""What is typed in a Windows terminal.

`msvcrt.getwch` will not do: it gives the same code for à and for the first half of an arrow key.
"""

import codecs
import ctypes
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_RECORD = struct.Struct("<H2xiHH2x2s4x")
"""Of an INPUT_RECORD: its kind, whether the key went down, the repeats, the key, and its UTF-16 unit."""
_KEY_EVENT = 0x01
_ALT_KEY = 0x12
_LINE_INPUT, _ECHO_INPUT, _QUICK_EDIT, _EXTENDED_FLAGS = 0x02, 0x04, 0x40, 0x80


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
