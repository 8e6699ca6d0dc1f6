"""The installed `gazeforage.exe`, and Windows' own mouse and keyboard."""

import ctypes
import locale
import subprocess
import sysconfig
from pathlib import Path

from xserver import PATIENCE_S, Sitting

EXE = Path(sysconfig.get_path("scripts"), "gazeforage.exe")
_KEY_UP, _MOVE_TO = 0x02, 0x8001
_DOWN_AND_UP = {"left": (0x02, 0x04), "right": (0x08, 0x10)}


def start(*arguments, cwd=None):
    return subprocess.Popen(
        [EXE, *map(str, arguments)],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding=locale.getencoding(),
    )


def gazeforage(*arguments, cwd=None):
    """Return what a command printed. It must succeed."""
    with start(*arguments, cwd=cwd) as process:
        try:
            out, err = process.communicate(timeout=PATIENCE_S)
        finally:
            process.kill()
    assert process.returncode == 0, err
    return out


class Desktop:
    """What `XServer` is on Linux. Its input goes to whichever window is in front."""

    def __init__(self):
        self._user32 = ctypes.WinDLL("user32")
        self._user32.SetProcessDPIAware()
        self.size_px = self._user32.GetSystemMetrics(0), self._user32.GetSystemMetrics(1)

    def type(self, key):
        code = ord(" " if key == "space" else key.upper())
        for flags in (0, _KEY_UP):
            self._user32.keybd_event(code, self._user32.MapVirtualKeyW(code, 0), flags, None)

    def move(self, x, y, flags=0):
        across, down = (int((at + 0.5) * 2**16 / side) for at, side in zip((x, y), self.size_px, strict=True))
        self._user32.mouse_event(_MOVE_TO | flags, across, down, 0, None)

    def click(self, x, y, button):
        """Each event holds its place, since Wine may report an earlier move late."""
        for flags in _DOWN_AND_UP[button]:
            self.move(x, y, flags)


class SittingAtWindows(Sitting):
    def _start(self, arguments, host):
        return start("run", *arguments)
