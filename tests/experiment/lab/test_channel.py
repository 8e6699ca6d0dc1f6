"""A console and a session at the same files. Windows denies a file to one while the other has it."""

import errno
import sys
import time
from collections import deque
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.operator import channel
from gazeforage.experiment.lab.operator.channel import Seat, private_folder, publishing, running_launch
from gazeforage.experiment.lab.operator.status import Command, Status


@contextmanager
def session_in(folder):
    session = SimpleNamespace(status=Status("p01", 9), commands=deque())
    with publishing(folder, Seat("data", "p01", (800, 600), 30.0), session.status, session.commands, Clock()):
        wait_for(lambda: list(private_folder(folder).glob("launch-*/status")))
        yield session


def wait_for(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


def deny(monkeypatch, method, pattern, *, code=errno.EACCES, lets_through=lambda call: call % 3 == 0):
    real, calls = getattr(Path, method), count(1)

    def sometimes(path, *arguments, **options):
        if path.match(pattern) and not lets_through(next(calls)):
            raise OSError(code, "Denied", str(path))
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, method, sometimes)


def test_a_session_is_seen_at_every_look_while_its_status_changes(tmp_path):
    """Nothing is imitated here, so this is for Windows itself."""
    with session_in(tmp_path) as session:
        for session.status.trial in range(2, 40):
            wait_for(lambda: running_launch(tmp_path).status.trial == session.status.trial)
    assert running_launch(tmp_path) is None


@pytest.mark.parametrize("code", [errno.EACCES, errno.ENOENT])
def test_a_status_that_is_being_replaced_is_waited_for(tmp_path, monkeypatch, code):
    with session_in(tmp_path):
        deny(monkeypatch, "read_bytes", "status", code=code)
        assert [running_launch(tmp_path).seat.participant for _ in range(5)] == ["p01"] * 5


def test_a_status_that_stays_unreadable_is_not_taken_for_no_session(tmp_path, monkeypatch):
    with session_in(tmp_path):
        deny(monkeypatch, "read_bytes", "status", lets_through=lambda call: False)
        with pytest.raises(PermissionError):
            running_launch(tmp_path)


def test_commands_arrive_once_and_in_order_though_a_scanner_holds_their_files(tmp_path, monkeypatch):
    notes = [Command("note", text=str(number)) for number in range(8)]
    with session_in(tmp_path) as session:
        launch = running_launch(tmp_path)
        for method, pattern in (("replace", "*.draft"), ("read_bytes", "*.command"), ("unlink", "*.command")):
            deny(monkeypatch, method, pattern)
        monkeypatch.setattr(time, "time_ns", lambda: 10**18)  # Windows' time of day moves in steps of 16 ms
        for note in notes:
            launch.send(note)
        wait_for(lambda: len(session.commands) >= len(notes))
    assert list(session.commands) == notes


@pytest.mark.skipif(sys.platform != "linux", reason="it imitates macOS, with links")
def test_on_macos_each_spelling_of_a_study_finds_its_session(tmp_path, monkeypatch):
    (tmp_path / "étude").mkdir()
    for spelling in ("Étude", "E\u0301tude"):
        (tmp_path / spelling).symlink_to("étude")
    (tmp_path / "ÉTUDE").mkdir()  # another folder, on a disk that tells the cases apart
    monkeypatch.setattr(channel, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(Path, "resolve", Path.absolute)
    with session_in(tmp_path / "Étude"):
        assert running_launch(tmp_path / "E\u0301tude").seat.participant == "p01"
        assert running_launch(tmp_path / "ÉTUDE") is None
