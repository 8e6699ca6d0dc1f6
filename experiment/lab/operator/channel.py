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
import unicodedata
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, get_args

import msgspec
from filelock import FileLock
from msgspec import Struct, structs

from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.locks import is_held
from gazeforage.experiment.lab.operator.status import Command, Status
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.geometry import Colour, Size
from gazeforage.stimuli.screen import Element, Screen, Spot

_WATCHED_PERIOD_S = 0.02
_IDLE_PERIOD_S = 0.2
_WATCHING_LASTS_S = 2.0
_LAST_SEAT = "last-seat.json"
_KINDS = {kind.__name__: kind for kind in get_args(Element)}
_Tagged = list[tuple[str, Any]]


def private_folder(study_folder: Path) -> Path:
    """Return the folder for what is passing in a study. It lies outside it, away from any sync client."""
    own = Path(tempfile.gettempdir(), f"gazeforage-{digest_of(getpass.getuser())}")
    own.mkdir(mode=0o700, exist_ok=True)
    if sys.platform != "win32" and (own.lstat().st_uid != os.getuid() or own.lstat().st_mode & 0o077):
        raise GazeforageError(f"{own} is open to other users, so the console cannot use it. Remove it.")
    folder = own / digest_of(os.fsencode(_one_spelling(study_folder)))
    folder.mkdir(exist_ok=True)
    return folder


def _one_spelling(folder: Path) -> Path:
    """On macOS, `resolve` leaves the letter case and the form of accents as they were typed."""
    resolved = folder.resolve()
    plain = Path(unicodedata.normalize("NFC", str(resolved)).lower())
    return plain if sys.platform == "darwin" and plain.exists() and plain.samefile(resolved) else resolved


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
        period_s = _WATCHED_PERIOD_S
        while not self.closing.wait(period_s):
            # Windows will not delete or replace a file that is being read. The next round tries again.
            with suppress(OSError):
                self._collect_commands()
            with suppress(OSError):
                is_watched = self._is_watched()
                period_s = _WATCHED_PERIOD_S if is_watched else _IDLE_PERIOD_S
                if is_watched:
                    self.publish()

    def _is_watched(self) -> bool:
        return time.time() - (self._folder / "watching").stat().st_mtime < _WATCHING_LASTS_S

    def _collect_commands(self) -> None:
        for path in sorted(self._folder.glob("*.command")):
            content = path.read_bytes()
            path.unlink()
            with suppress(msgspec.MsgspecError):
                self._commands.append(msgspec.json.decode(content, type=Command))

    def publish(self) -> None:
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


def _remove(folder: Path) -> None:
    with suppress(OSError):
        patiently(partial(shutil.rmtree, folder))


@contextmanager
def publishing(
    study_folder: Path, seat: Seat, status: Status, commands: deque[Command], clock: Clock
) -> Iterator[None]:
    """Let consoles watch and command a launch. If that cannot be set up, the launch goes on without."""
    with ExitStack() as stack:
        try:
            folder = private_folder(study_folder) / f"launch-{time.time_ns()}"
            folder.mkdir()
            stack.callback(_remove, folder)
            stack.enter_context(FileLock(folder / "alive.lock"))
            publisher = _Publisher(folder, seat, status, commands, clock)
            patiently(publisher.publish)
            (folder.parent / _LAST_SEAT).write_bytes(msgspec.json.encode(seat))
            (folder / "watching").touch()  # last, since it tells a console that the launch has begun
        except (GazeforageError, OSError, KeyError) as error:
            logging.getLogger(__name__).warning("No console can watch this session. %s", error)
        else:
            thread = threading.Thread(target=publisher.run, name="console", daemon=True)
            thread.start()
            stack.callback(thread.join, 1)
            stack.callback(publisher.closing.set)
        yield


class RunningLaunch:
    """A console's end of the channel."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.name = folder.name
        os.utime(folder / "watching")
        message = msgspec.msgpack.decode((folder / "status").read_bytes(), type=_Message)
        self.seat = message.seat
        self.status = message.status
        self.clock_zero = message.clock_zero
        self.coming = _untagged(message.coming)
        self.screen: Screen | None = None
        if message.screen is not None:
            self.screen = Screen(**structs.asdict(message.screen), elements=_untagged(message.elements))

    def send(self, command: Command) -> None:
        # Names give the order. On Windows, the time of day moves in steps that are too coarse for that.
        draft = self._folder / f"{time.perf_counter_ns():020d}-{secrets.token_hex(2)}.draft"
        draft.write_bytes(msgspec.json.encode(command))
        patiently(lambda: draft.replace(draft.with_suffix(".command")))


def _launch_in(folder: Path) -> RunningLaunch | None:
    if not (folder / "watching").exists():
        return None
    if is_held(folder / "alive.lock"):
        return RunningLaunch(folder)
    shutil.rmtree(folder, ignore_errors=True)
    return None


def running_launch(study_folder: Path) -> RunningLaunch | None:
    """Return the latest launch of a study that is still running.

    Only its lock says whether it is. A file that cannot be read is being replaced, or the launch is ending.
    """
    for folder in sorted(private_folder(study_folder).glob("launch-*"), reverse=True):
        launch = patiently(partial(_launch_in, folder), despite=OSError)
        if launch is not None:
            return launch
    return None


def last_seat(study_folder: Path) -> Seat | None:
    """Return whose launch began last on this computer, however it was started."""
    try:
        return msgspec.json.decode((private_folder(study_folder) / _LAST_SEAT).read_bytes(), type=Seat)
    except (OSError, ValueError):
        return None
