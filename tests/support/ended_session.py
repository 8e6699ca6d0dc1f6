"""Run a session in virtual time, which Windows ends in its first trial, while a note is being typed.

    python ended_session.py STUDY close|shutdown

As Windows does, this ends the process as soon as its handler has returned, with 9.
"""

import ctypes
import os
import sys
import threading
import time

from virtual_lab import CTRL, VirtualLab

CTRL_CLOSE_EVENT, WM_ENDSESSION = 2, 0x16


def close():
    """A terminal that is closed starts a thread at this function."""
    ctypes.WinDLL("kernelbase").CtrlRoutine(ctypes.c_size_t(CTRL_CLOSE_EVENT))


def shutdown():
    """Tell each of this process's windows."""
    user32, window, owner = ctypes.WinDLL("user32"), None, ctypes.c_uint32()
    while window := user32.FindWindowExW(None, window, None, None):
        user32.GetWindowThreadProcessId(window, ctypes.byref(owner))
        if owner.value == os.getpid():
            user32.SendMessageW(window, WM_ENDSESSION, 1, 0)


def end_the_process():
    {"close": close, "shutdown": shutdown}[sys.argv[2]]()
    os._exit(9)


def be_ended():
    time.sleep(1)  # virtual time is so quick that the session has only just begun
    threading.Thread(target=end_the_process, daemon=True).start()
    time.sleep(1)


if __name__ == "__main__":
    lab = VirtualLab(sys.argv[1], setattr)
    lab.when("array", 0.2, CTRL["n"] + "half a no")
    lab.when("array", 0.5, be_ended)
    lab.run()
