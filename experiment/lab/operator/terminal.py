"""The operator's terminal: a live view, and keys. Both run in threads, so neither can hold up a frame."""

import codecs
import ctypes
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from gazeforage.experiment.lab.operator import windows_terminal
from gazeforage.experiment.lab.operator.commands import COMMANDS, ESCAPE, INTERRUPT
from gazeforage.experiment.lab.operator.status import Status

_REPEAT_S = 0.7
"""X11 waits 0.66 s before a held key first repeats, and the other systems less."""


def view_of(status: Status) -> Panel:
    trial_left_s, session_left_s, loss = status.trial_left_s, status.session_left_s, status.track_loss
    left = [
        *([] if trial_left_s is None else [f"{max(0, trial_left_s):.0f} s in this trial"]),
        *([] if session_left_s is None else [f"about {session_left_s / 60:.0f} min in the session"]),
    ]
    screen = status.phase.replace("_", " ")
    if status.phase == "drift_check":
        screen += " (the space bar accepts it)"
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    for label, reading in {
        "Trial": f"{min(status.trial, status.n_trials)} of {status.n_trials}  {status.block}",
        "Screen": screen,
        "Time left": ", ".join(left) or "-",
        "Score": f"{status.total_score} in all" + ("" if status.score is None else f", {status.score} now"),
        "Validation": status.validation,
        "Drift check": "-" if status.drift_deg is None else f"{status.drift_deg:g}°",
        "Track loss": "-" if loss is None else f"{loss:.0%}",
        "Dropped frames": f"{status.dropped_frames} in this trial, {status.dropped_before} before it",
        "Last trial": status.last_trial,
    }.items():
        table.add_row(label, Text(reading))
    keys = "   ".join(f"{key.upper()} {command}" for key, command in COMMANDS.items())
    lines = [
        Text(status.alert or "", "bold yellow"),
        Text(status.prompt or "", "bold cyan"),
        Text(f"{keys}\nHold Ctrl as well if the participant's window has the keyboard.", "dim"),
    ]
    return Panel(Group(table, *lines), title=Text(status.title), title_align="left")


class Terminal:
    """Without a real terminal there are no keys, and `tell` prints lines in place of the view."""

    def __init__(self, status: Status) -> None:
        self.status = status
        self.keys: deque[str] = deque()
        self.ended = False
        """Whether the system has asked the process to end."""
        self._console = Console(stderr=True)
        self._closing = threading.Event()

    @contextmanager
    def live(self) -> Iterator[None]:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
                    if number := getattr(signal, name, None):
                        stack.callback(signal.signal, number, signal.signal(number, self._signalled))
            if sys.platform == "win32":
                stack.enter_context(windows_terminal.stopping_in_time(self._end, ctypes.WinDLL))
            if self._console.is_terminal:
                view = Live(
                    console=self._console, get_renderable=lambda: view_of(self.status), transient=True
                )
                stack.enter_context(_unless_gone(view))
            if sys.stdin is not None and sys.stdin.isatty():
                stack.enter_context(_unless_gone(_key_by_key()))
                reader = threading.Thread(target=self._read_keys, name="keys", daemon=True)
                reader.start()
                stack.callback(reader.join)
                stack.callback(self._closing.set)
            yield

    def tell(self, line: str) -> None:
        if not self._console.is_terminal:
            with suppress(OSError):  # the terminal has been closed, and the session must still end in order
                print(line, file=sys.stderr, flush=True)

    def _signalled(self, number: int, _: object) -> None:
        if number == signal.SIGINT:
            self.keys.append(INTERRUPT)
        else:
            self._end()

    def _end(self) -> None:
        self.ended = True

    def _read_keys(self) -> None:
        last = ""
        last_s = 0.0
        for typed in _typing(self._closing):
            if typed.startswith(ESCAPE) and typed != ESCAPE:  # an arrow or function key
                continue
            for character in typed:
                # A held space bar repeats in a terminal, and must not answer screen after screen.
                repeated = character == last == " " and time.monotonic() - last_s < _REPEAT_S
                last = character
                last_s = time.monotonic()
                if not repeated:
                    self.keys.append(character)


@contextmanager
def _unless_gone(manager: AbstractContextManager[object]) -> Iterator[None]:
    """Enter a manager whose exit may fail because the terminal has been closed."""
    manager.__enter__()
    try:
        yield
    finally:
        with suppress(Exception):
            manager.__exit__(None, None, None)


if sys.platform == "win32":
    import msvcrt

    def _input_handle() -> ctypes.c_void_p:
        return ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))

    def _key_by_key() -> AbstractContextManager[None]:
        return windows_terminal.key_by_key(ctypes.WinDLL("kernel32"), _input_handle())

    def _typing(closing: threading.Event) -> Iterator[str]:
        return windows_terminal.typing(ctypes.WinDLL("kernel32"), _input_handle(), closing)

else:
    import select
    import termios
    import tty

    @contextmanager
    def _key_by_key() -> Iterator[None]:
        """Deliver keys at once, unechoed, and keep Ctrl+S and Ctrl+Z from freezing the session."""
        before = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin)
        mode = termios.tcgetattr(sys.stdin)
        mode[tty.IFLAG] &= ~termios.IXON
        mode[tty.CC][termios.VSUSP] = b"\0"
        termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
        try:
            yield
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)

    def _typing(closing: threading.Event) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(sys.stdin.encoding)(errors="ignore")
        while not closing.is_set():
            if select.select([sys.stdin], [], [], 0.1)[0]:
                try:
                    typed = os.read(sys.stdin.fileno(), 1024)
                except OSError:
                    return
                if not typed:
                    return
                yield decoder.decode(typed)
