"""Scripts in processes of their own, without the seconds that each would spend on imports.

One server imports what a session needs, but for PsychoPy, and forks for each script. Where a system cannot
do that safely, each script gets a new interpreter.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_PRELOADED = [
    *("gazeforage.experiment.cli.main", "gazeforage.experiment.lab.session.launch", "pytest"),
    *("scipy.io", "scipy.ndimage", "scipy.signal", "scipy.stats", "matplotlib", "openpyxl", "requests"),
]


def fresh(script, *arguments, env=None):
    """Start a script in a new interpreter, and return its `Popen`."""
    return subprocess.Popen(
        [sys.executable, script, *map(str, arguments)],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def forked(script, *arguments, env=None):
    """As `fresh`, but quicker. The interpreter's own start and end are left out."""
    if sys.platform != "linux":
        return fresh(script, *arguments, env=env)
    return _Forked([str(script), *map(str, arguments)], dict(env or os.environ))


def finished(process):
    """Wait for a process to end, and return its code and what it printed."""
    stdout, stderr = process.communicate()
    return subprocess.CompletedProcess((), process.returncode, stdout, stderr)


def _run(words, env, folder):
    for descriptor in (1, 2):
        os.dup2(os.open(Path(folder, str(descriptor)), os.O_WRONLY), descriptor)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = words
    runpy.run_path(words[0], run_name="__main__")


class _Forked:
    """It has what the tests use of a `Popen`."""

    def __init__(self, words, env):
        self._words = words
        self._folder = tempfile.TemporaryDirectory()
        self._outputs = [Path(self._folder.name, name) for name in "12"]
        for path in self._outputs:
            path.touch()
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        self._process = context.Process(target=_run, args=(words, env, self._folder.name), daemon=True)
        self._process.start()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self._words, timeout)
        return self.returncode

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    def kill(self):
        self._process.kill()

    def communicate(self):
        self.wait()
        with self._folder:
            return [path.read_text(encoding="utf-8") for path in self._outputs]
