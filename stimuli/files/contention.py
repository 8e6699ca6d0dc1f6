"""Waiting for a file that another program has open.

On Windows and its network drives, a file cannot be replaced, renamed or deleted while anyone reads it, nor
read while it is replaced. The console, a virus scanner and a sync client each hold files for moments.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

_Result = TypeVar("_Result")
_TRIES = 100
_PAUSE_S = 0.01


def patiently(action: Callable[[], _Result], despite: type[OSError] = PermissionError) -> _Result:
    """Do something to a file. If it is denied, keep trying for a second before the error is raised."""
    for _ in range(_TRIES):
        with suppress(despite):
            return action()
        time.sleep(_PAUSE_S)
    return action()
