"""What reaches the disk on macOS, and who can read it on Windows."""

import os
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from fake_link import FakeLink

from gazeforage.stimuli.files import saving

ARRAY = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it imitates other systems on Linux")


@pytest.mark.slow
def test_on_a_mac_each_file_of_a_session_is_flushed_past_the_drives_cache(make_lab, monkeypatch):
    lab, flushed = make_lab(blocks=ARRAY), set()

    def fcntl(descriptor, command):
        assert command == 51
        flushed.add(Path(f"/proc/self/fd/{descriptor}").readlink().suffix)

    monkeypatch.setattr(saving, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", fcntl)
    lab.run()
    assert flushed >= {".jsonl", ".bin", ".edf", ""}  # the last is the folder


def test_the_edf_arrives_in_a_folder_as_open_as_the_sessions(make_lab, monkeypatch):
    """On Windows, a file keeps the permissions of the folder that it was made in."""
    lab, modes, receive = make_lab(blocks=ARRAY), [], FakeLink.receiveDataFile

    def spy(*arguments):
        modes.append(stat.S_IMODE(Path.cwd().stat().st_mode))
        return receive(*arguments)

    monkeypatch.setattr(FakeLink, "receiveDataFile", spy)
    umask = os.umask(0o022)
    try:
        lab.run()
    finally:
        os.umask(umask)
    assert modes == [0o755]
