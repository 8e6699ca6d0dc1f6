"""The command line, in a process whose files cannot grow past a few kilobytes."""

import subprocess
import sys

import pytest

_PROGRAM = """
import resource
import matplotlib.font_manager
from gazeforage.experiment.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
main()
"""


def on_a_full_disk(*arguments):
    """Return the message of a command that must exit with 2."""
    pytest.importorskip("resource")
    command = [sys.executable, "-B", "-c", _PROGRAM, *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stdout) == (2, ""), ran.stderr
    return ran.stderr
