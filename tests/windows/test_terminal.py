"""The operator's terminal, with Windows' own console behind it."""

import os
import subprocess
import sys

import pytest
from virtual_lab import EYELINK
from xserver import PATIENCE_S, SUPPORT

from gazeforage.experiment import read_tables

pytestmark = pytest.mark.slow

TYPIST = """
import ctypes, msvcrt, os, sys, time
from pretend_windows import DELETE, DOWN, presses
from gazeforage.experiment.lab.operator.status import Status
from gazeforage.experiment.lab.operator.terminal import Terminal

sys.stdin = open(os.open("CONIN$", os.O_RDWR))
handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
terminal = Terminal(Status("p01", 1))
with terminal.live():
    records = presses("d", "é", "j", "à", DELETE, "v", DOWN, "u", "я", ".")
    written = ctypes.byref(ctypes.c_uint32())
    ctypes.WinDLL("kernel32").WriteConsoleInputW(handle, b"".join(records), len(records), written)
    while "." not in terminal.keys:
        time.sleep(0.01)
sys.stdout.buffer.write("".join(terminal.keys).encode())
"""


def in_a_console_of_its_own(*arguments):
    return subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, "PYTHONPATH": str(SUPPORT)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=PATIENCE_S,
        creationflags=subprocess.CREATE_NO_WINDOW,
    )


def test_accents_are_typed_and_special_keys_are_not():
    ran = in_a_console_of_its_own("-P", "-c", TYPIST)
    assert ran.stdout.decode() == "déjàvuя.", ran.stderr


@pytest.mark.parametrize("how", ["close", "shutdown"])
def test_a_session_that_windows_ends_stops_in_order(desk, make_study, how):
    study = make_study(folder=desk / "Étude", rig=EYELINK)
    ran = in_a_console_of_its_own(SUPPORT / "ended_session.py", study, how)
    assert ran.returncode == 0, ran.stderr
    tables = read_tables(study)
    assert tables.trials[["status", "end_reason"]].values.tolist() == [["interrupted", "stopped"]]
    assert tables.participants.notes[0] == "Trial 1: half a no"
    assert len(list(study.glob("data/p01/*.edf"))) == 1
