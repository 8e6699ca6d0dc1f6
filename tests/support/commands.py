"""The command line, run in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from gazeforage.experiment.cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def command(*arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
    return Ran(code, out.getvalue(), err.getvalue())


def succeeds(*arguments):
    ran = command(*arguments)
    assert ran.code == 0, ran.err
    return ran


def refusal(*arguments):
    """Return the message of a command that must exit with 2 and print no result."""
    ran = command(*arguments)
    assert (ran.code, ran.out) == (2, "")
    return ran.err
