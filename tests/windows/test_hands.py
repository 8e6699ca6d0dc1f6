"""The real window's keyboard and pointer, through Windows' own calls. It takes over the display."""

import json
import subprocess
import sys

import pytest
from windows_desktop import Desktop
from xserver import SUPPORT

pytestmark = pytest.mark.slow


def test_the_window_keeps_keyboard_and_pointer_and_times_input_that_it_is_too_busy_to_collect(make_study):
    Desktop()  # or else the probe would start Wine's desktop, which would keep its output open
    command = [sys.executable, SUPPORT / "hands_probe.py", make_study(rig={"tracker": "none"})]
    probe = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert probe.returncode == 0, probe.stderr
    found = json.loads(probe.stdout.splitlines()[-1])
    print(found)
    late_s = found.pop("late_s")
    assert found == {
        "dpi_awareness": 2,
        "fence": [800, 600],
        "lost": [True, False],
        "inputs": ["f", "click", "j"],
        "freed": True,
    }
    assert all(0 <= each < 0.2 for each in late_s), "each waited 0.4 s or more to be collected"
