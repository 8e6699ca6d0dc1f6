"""The serial or parallel port that triggers go out on."""

import sys
from contextlib import suppress
from typing import Any, Protocol

import serial

from gazeforage.experiment.study.loading import RIG_FILE
from gazeforage.experiment.study.rig import Triggers
from gazeforage.stimuli.errors import GazeforageError

_PATIENCE_S = 0.25
"""pyserial also counts time for which this process was not run, so a shorter limit fails a sound port."""


class Port(Protocol):
    """It is at 0 when it has been opened, and when it has been closed."""

    def send(self, code: int) -> None:
        """Put a byte out without waiting. Raises `OSError` if that fails."""

    def close(self) -> None: ...


class _SerialPort:
    def __init__(self, name: str, baud_rate: int) -> None:
        self._port = serial.Serial(name, baud_rate, write_timeout=_PATIENCE_S, exclusive=True)
        self.send(0)

    def send(self, code: int) -> None:
        self._port.write(bytes([code]))

    def close(self) -> None:
        with suppress(OSError):
            self.send(0)
        self._port.close()


class _ParallelPort:
    _port: Any

    def __init__(self, address: str) -> None:
        from psychopy import parallel

        # With no driver PsychoPy has no class, and on macOS one that sends nothing.
        if parallel.ParallelPort is None or sys.platform == "darwin":
            raise OSError("this computer has no driver for parallel ports")
        self._port = parallel.ParallelPort(address=address if "/" in address else int(address, 16))
        self._port.setData(0)

    def send(self, code: int) -> None:
        self._port.setData(code)

    def close(self) -> None:
        self._port.setData(0)


def open_port(triggers: Triggers) -> Port:
    try:
        if triggers.parallel is not None:
            return _ParallelPort(triggers.parallel)
        return _SerialPort(str(triggers.serial), triggers.baud_rate)
    except Exception as error:  # each driver fails in its own way
        raise GazeforageError(
            f"The trigger port {triggers.serial or triggers.parallel} cannot be opened ({error}). Plug it "
            f"in and close any program that holds it; or correct `triggers` in {RIG_FILE}."
        ) from None
