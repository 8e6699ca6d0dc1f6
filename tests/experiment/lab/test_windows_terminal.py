"""The operator's terminal, with Windows imitated. `tests/windows` has the same on Windows itself."""

import ctypes
import errno
import sys
import threading
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from pretend_windows import ALT, DELETE, DOWN, Kernel32, presses, record
from virtual_lab import CTRL

from gazeforage.experiment import read_tables
from gazeforage.experiment.lab.operator import terminal, windows_terminal

CTRL_C, CLOSE, LOG_OFF, SHUT_DOWN = 0, 2, 5, 6
QUERY_END_SESSION, END_SESSION = 0x11, 0x16


@pytest.mark.parametrize(
    ("records", "text"),
    [
        (presses(*"voilà tout"), "voilà tout"),
        (presses(DELETE, "n", DOWN, "à", DOWN, "r"), "nàr"),
        (presses(*"я😀"), "я😀"),
        ([record(is_down=True, unit=ord("o"), repeats=3)], "ooo"),
        ([record(is_down=True, key=ALT), record(is_down=False, key=ALT, unit=ord("à"))], "à"),
        ([record(is_down=True, unit=ord("q"), kind=2)], ""),  # the mouse's
    ],
)
def test_what_is_typed_arrives_and_nothing_else(records, text):
    closing = threading.Event()
    assert "".join(windows_terminal.typing(Kernel32(records, closing.set), None, closing)) == text


def test_a_click_in_the_terminal_cannot_freeze_it_and_ctrl_c_still_works():
    kernel32, processed_input, quick_edit = Kernel32(), 0x01, 0x40
    before = kernel32.mode
    with windows_terminal.key_by_key(kernel32, None):
        assert kernel32.mode & (processed_input | quick_edit) == processed_input
    assert kernel32.mode == before


@pytest.fixture
def windows(monkeypatch):
    """Sends a session what Windows would. `waits` counts the handlers that did not return at once."""
    library, has_window, waits = MagicMock(), threading.Event(), []
    library.CreateWindowExW.return_value = 1
    library.GetMessageW.side_effect = lambda *_: has_window.set() or 0
    monkeypatch.setattr(ctypes, "WinDLL", lambda name: library, raising=False)
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform="win32", stdin=None, stderr=sys.stderr))
    monkeypatch.setattr(windows_terminal, "time", SimpleNamespace(sleep=waits.append))

    def send(event, *details):
        if not details:
            assert not library.SetConsoleCtrlHandler.call_args.args[0](event), "Python's handler comes next"
        else:
            assert has_window.wait(60)
            library.SetWindowLongPtrW.call_args.args[2](1, event, *details)

    return SimpleNamespace(send=send, waits=waits)


@pytest.mark.slow
@pytest.mark.parametrize("event", [(CLOSE,), (LOG_OFF,), (SHUT_DOWN,), (END_SESSION, True, 0)])
def test_a_session_that_windows_ends_stops_in_order(make_lab, windows, event):
    lab = make_lab()
    lab.when("array", 0.2, CTRL["n"] + "half a no")
    lab.when("array", 0.5, lambda: windows.send(*event))
    end = lab.run()
    tables = read_tables(lab.folder)
    assert tables.trials[["status", "end_reason"]].values.tolist() == [["interrupted", "stopped"]]
    assert tables.participants.notes[0] == "Trial 1: half a no"
    assert len(list(end.folder.glob("*.edf"))) == 1
    windows.send(*event)  # with no session, nothing holds Windows up
    (wait_s,) = windows.waits
    assert wait_s >= 5


@pytest.mark.slow
def test_a_shutdown_that_is_called_off_ends_nothing(make_lab, windows):
    lab = make_lab()
    for event in ((CTRL_C,), (QUERY_END_SESSION, 0, 0), (END_SESSION, False, 0)):
        lab.when("array", 0.2, lambda event=event: windows.send(*event))
    assert lab.run().trials_done == 6
    assert not windows.waits


@pytest.mark.slow
def test_a_terminal_that_has_gone_costs_no_trial(make_lab, monkeypatch):
    gone = MagicMock()
    gone.write.side_effect = OSError(errno.EIO, "Input/output error")
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform="linux", stdin=None, stderr=gone))
    assert make_lab().run().trials_done == 6
    assert gone.write.called
