"""Open the real window on Windows, use its keyboard and mouse, and print what became of that.

python hands_probe.py STUDY
"""

import ctypes
import json
import sys
import time
from ctypes import byref, wintypes

from windows_desktop import Desktop

from gazeforage.experiment import load_study
from gazeforage.experiment.lab.display.base import Button, Keystroke, Unfocused
from gazeforage.experiment.lab.display.opening import open_display
from gazeforage.experiment.lab.display.timing import Clock


def collect(for_s=0.6):
    inputs, until_s = [], time.monotonic() + for_s
    while time.monotonic() < until_s:
        inputs += window.poll()
        time.sleep(0.01)
    return inputs


def fence():
    box = wintypes.RECT()
    user32.GetClipCursor(byref(box))
    return [box.right - box.left, box.bottom - box.top]


if __name__ == "__main__":
    user32, clock, found = ctypes.WinDLL("user32"), Clock(), {}
    window = open_display(load_study(sys.argv[1]), clock)
    awareness = ctypes.c_int()
    ctypes.WinDLL("shcore").GetProcessDpiAwareness(None, byref(awareness))
    found["dpi_awareness"] = awareness.value
    desktop = Desktop()
    collect()

    user32.SetWindowPos(wintypes.HWND(window.win.winHandle._hwnd), None, 0, 0, 800, 600, 0)  # as one of two
    window.keeps_input = True
    collect()
    found["fence"] = fence()

    user32.CreateWindowExW.restype = wintypes.HWND
    other = wintypes.HWND(user32.CreateWindowExW(0, "STATIC", None, 0x90000000, 900, 0, 50, 50, *[None] * 4))
    user32.SetForegroundWindow(other)
    found["lost"] = [each.lost for each in collect() if isinstance(each, Unfocused)]

    made_s = []
    for act in (lambda: desktop.type("f"), lambda: desktop.click(99, 99, "left"), lambda: desktop.type("j")):
        made_s.append(clock.now_s())
        act()
        time.sleep(0.4)  # as if the window were waiting for a flip
    inputs = [
        each for each in collect() if isinstance(each, Keystroke) or (isinstance(each, Button) and each.down)
    ]
    found["inputs"] = [getattr(each, "key_name", "click") for each in inputs]
    found["late_s"] = [each.t_s - t_s for each, t_s in zip(inputs, made_s, strict=False)]

    window.keeps_input = False
    collect()
    found["freed"] = fence() == list(desktop.size_px)
    window.close()
    print(json.dumps(found))
