"""Commands in processes of their own, which die without any cleaning up at a chosen change to the disk."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

DIED = 9
_PROGRAM = """
import os, sys, traceback
from gazeforage.experiment.cli.main import main
from gazeforage.experiment import export, pack, withdraw, write_report

def run(step, watched, arguments):
    changes = []

    def count(event, about):
        # A tree is deleted by names relative to an open folder, so every deletion counts.
        if event in ("os.remove", "os.rmdir") or (event == "os.rename" and watched in os.fspath(about[1])):
            changes.append(event)
            if len(changes) == step or (step == 0 and event == "os.rename"):
                os._exit(9)

    sys.addaudithook(count)
    sys.stdout = sys.stderr
    main(arguments)

for line in sys.stdin:
    step, watched, *arguments = line.rstrip("\\n").split("\\t")
    if not (child := os.fork()):
        try:
            run(int(step), watched, arguments)
        except SystemExit as stop:
            os._exit(stop.code or 0)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


class Killer:
    """One process imports gazeforage, and forks for each command."""

    def __enter__(self):
        if not hasattr(os, "fork"):
            pytest.skip("this system cannot fork")
        command = [sys.executable, "-P", "-c", _PROGRAM]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def dies_at(self, step: int, watched: Path, *arguments) -> bool:
        """Kill it before a deletion, or a move into `watched`. Return false if it ended before that step.

        Step 0 is its first such move.
        """
        print(step, watched, *arguments, sep="\t", file=self._process.stdin, flush=True)
        code = int(self._process.stdout.readline())
        assert code in (0, DIED)
        return code == DIED
