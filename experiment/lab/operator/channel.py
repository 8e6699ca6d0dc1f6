"""How a running session and a console find each other: small files in a folder that only this user can open.

The session writes its status there from a thread, while a console says that it is watching, and picks up the
commands that are left for it. It never waits for a console, so one may stall, die or be replaced at any time.
"""

import getpass
import logging
import os
import secrets
import shutil
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, get_args

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct, structs

from gazeforage.experiment.lab.clock import Clock
from gazeforage.experiment.lab.operator.status import Command, Status
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Colour, Size
from gazeforage.stimuli.screen import Element, Screen, Spot

_WATCHED_PERIOD_S = 0.02
_IDLE_PERIOD_S = 0.2
_WATCHING_LASTS_S = 2.0
_KINDS = {kind.__name__: kind for kind in get_args(Element)}
_Tagged = list[tuple[str, Any]]


def private_folder(study_folder: Path) -> Path:
    """Return the folder for what is passing in a study. It lies outside it, away from any sync client."""
    own = Path(tempfile.gettempdir(), f"gazeforage-{digest_of(getpass.getuser())}")
    own.mkdir(mode=0o700, exist_ok=True)
    if sys.platform != "win32" and (own.lstat().st_uid != os.getuid() or own.lstat().st_mode & 0o077):
        raise GazeforageError(f"{own} is open to other users, so the console cannot use it. Remove it.")
    folder = own / digest_of(os.fsencode(study_folder.resolve()))
    folder.mkdir(exist_ok=True)
    return folder


def is_locked(path: Path) -> bool:
    """Return whether a living process holds a lock file."""
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


class Seat(Struct, frozen=True):
    """What does not change during a launch. `runs` is `data`, or the name of a pilot."""

    runs: str
    participant: str
    display_px: Size
    px_per_deg: float


class _Ground(Struct):
    """What the mirror needs of a `Screen`, besides its elements."""

    phase: str
    size_px: Size
    background: Colour
    band_px: int
    spot: Spot | None
    ink: Colour
    hint: str
    hint_px: int


class _Message(Struct):
    seat: Seat
    status: Status
    """Without its screen, whose elements need their kinds named."""
    screen: _Ground | None
    elements: _Tagged
    coming: _Tagged
    clock_zero: float
    """The time of day, in seconds since 1970, at which the session's clock read 0."""


def _tagged(elements: Any) -> _Tagged:
    return [(type(element).__name__, element) for element in elements]


def _untagged(elements: _Tagged) -> tuple[Element, ...]:
    return tuple(msgspec.convert(fields, _KINDS[kind]) for kind, fields in elements)


class _Publisher:
    def __init__(
        self, folder: Path, seat: Seat, status: Status, commands: deque[Command], clock: Clock
    ) -> None:
        self._folder = folder
        self._seat = seat
        self._status = status
        self._commands = commands
        self._clock = clock
        self.closing = threading.Event()

    def run(self) -> None:
        period_s = 0.0
        while not self.closing.wait(period_s):
            with suppress(OSError):  # as when Windows will not replace a file that is being read
                is_first, period_s = not period_s, _IDLE_PERIOD_S
                self._collect_commands()
                if is_first or self._is_watched():
                    period_s = _WATCHED_PERIOD_S
                    self._publish()

    def _is_watched(self) -> bool:
        return time.time() - (self._folder / "watching").stat().st_mtime < _WATCHING_LASTS_S

    def _collect_commands(self) -> None:
        for path in sorted(self._folder.glob("*.command")):
            content = path.read_bytes()
            path.unlink()
            with suppress(msgspec.MsgspecError):
                self._commands.append(msgspec.json.decode(content, type=Command))

    def _publish(self) -> None:
        status = structs.replace(self._status)
        screen, coming = status.screen, status.coming
        status.screen, status.coming = None, ()
        bare = screen and _Ground(*(getattr(screen, name) for name in _Ground.__struct_fields__))
        elements = _tagged(screen.elements if screen else ())
        message = _Message(
            self._seat, status, bare, elements, _tagged(coming), time.time() - self._clock.now_s()
        )
        draft = self._folder / "status.draft"
        draft.write_bytes(msgspec.msgpack.encode(message, enc_hook=lambda number: number.item()))
        draft.replace(self._folder / "status")


@contextmanager
def publishing(
    study_folder: Path, seat: Seat, status: Status, commands: deque[Command], clock: Clock
) -> Iterator[None]:
    """Let consoles watch and command a launch. If that cannot be set up, the launch goes on without."""
    with ExitStack() as stack:
        try:
            folder = private_folder(study_folder) / f"launch-{time.time_ns()}"
            folder.mkdir()
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            stack.enter_context(FileLock(folder / "alive.lock"))
            (folder / "watching").touch()
        except (GazeforageError, OSError, KeyError) as error:
            logging.getLogger(__name__).warning("No console can watch this session. %s", error)
        else:
            publisher = _Publisher(folder, seat, status, commands, clock)
            thread = threading.Thread(target=publisher.run, name="console", daemon=True)
            thread.start()
            stack.callback(thread.join, 1)
            stack.callback(publisher.closing.set)
        yield


class Launch:
    """A console's end of the channel."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.name = folder.name
        (folder / "watching").touch()
        message = msgspec.msgpack.decode((folder / "status").read_bytes(), type=_Message)
        self.seat = message.seat
        self.status = message.status
        self.clock_zero = message.clock_zero
        self.coming = _untagged(message.coming)
        self.screen: Screen | None = None
        if message.screen is not None:
            self.screen = Screen(**structs.asdict(message.screen), elements=_untagged(message.elements))

    def send(self, command: Command) -> None:
        draft = self._folder / f"{time.time_ns()}-{secrets.token_hex(2)}.draft"
        draft.write_bytes(msgspec.json.encode(command))
        draft.replace(draft.with_suffix(".command"))


def running_launch(study_folder: Path) -> Launch | None:
    """Return the latest launch of a study that is still running."""
    for folder in sorted(private_folder(study_folder).glob("launch-*"), reverse=True):
        with suppress(OSError):  # it has not quite begun, or has just ended
            if not (folder / "status").exists():
                continue
            if is_locked(folder / "alive.lock"):
                return Launch(folder)
            shutil.rmtree(folder)
    return None
