"""Windows' console, as its manual describes it, for tests on any system."""

import ctypes
from ctypes import c_int32, c_uint16, c_uint32

DELETE, DOWN, ALT = 0x2E, 0x28, 0x12


class InputRecord(ctypes.Structure):
    """An INPUT_RECORD that holds a KEY_EVENT_RECORD."""

    _fields_ = (
        ("EventType", c_uint16),
        ("bKeyDown", c_int32),
        ("wRepeatCount", c_uint16),
        ("wVirtualKeyCode", c_uint16),
        ("wVirtualScanCode", c_uint16),
        ("UnicodeChar", c_uint16),
        ("dwControlKeyState", c_uint32),
    )


def record(*, is_down, key=0x41, unit=0, repeats=1, kind=1):
    return bytes(InputRecord(kind, is_down, repeats, key, 0x50, unit, 0))


def presses(*keys):
    """Return the records of pressing and releasing each: a character, or the code of a key that has none."""
    records = []
    for key in keys:
        if isinstance(key, int):
            records += [record(is_down=is_down, key=key) for is_down in (True, False)]
        else:
            for unit in memoryview(key.encode("utf-16-le")).cast("H"):
                records += [record(is_down=is_down, unit=unit) for is_down in (True, False)]
    return records


class Kernel32:
    """A console with some records waiting. `drained` is called when there are no more."""

    def __init__(self, records=(), drained=None):
        self.mode = 0x1F7  # a new console's
        self._records, self._drained = list(records), drained

    def GetConsoleMode(self, handle, mode):
        mode[0] = self.mode

    def SetConsoleMode(self, handle, mode):
        self.mode = mode

    def GetNumberOfConsoleInputEvents(self, handle, count):
        count[0] = min(3, len(self._records))  # they come a few at a time
        if not self._records:
            self._drained()
        return True

    def ReadConsoleInputW(self, handle, buffer, most, count):
        taken, self._records = self._records[:most], self._records[most:]
        buffer.raw, count[0] = b"".join(taken), len(taken)
        return True
