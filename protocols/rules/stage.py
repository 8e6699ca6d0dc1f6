"""What the rules show and record, and the waits that they are made of.

The rules are generators. `event = yield` waits for the next input, so they read in the order in which
a participant meets the screens.
"""

from collections.abc import Generator
from typing import TypeVar

from gazeforage.protocols.events import Abort, Event, Held, Key, Repeat, Shown, Tick
from gazeforage.protocols.outcomes import Outcome
from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.geometry import Point, Size
from gazeforage.stimuli.screen import Disc, Screen, Spot, Text

T = TypeVar("T")
Script = Generator[None, Event, T]


class Aborted(Exception):
    """Raised inside the rules when the operator or a fault ends what is running."""

    def __init__(self, event: Abort) -> None:
        self.event = event


def tidy_s(seconds: float) -> float:
    """Round a sum or difference of times to the microsecond."""
    return round(seconds * 1e6) / 1e6


def page(protocol: Protocol, text: str, *, waits: bool = False) -> Screen:
    """Return a screen of text. One that `waits` for the space bar says so."""
    look = protocol.look
    width, height = look.page_px
    if waits:
        text = f"{text}\n\n{protocol.texts.go_on}"
    words = Text(text, width // 2, height // 2, look.text_px, look.ink, width)
    return Screen("instructions" if waits else "message", look.page_px, look.background, (words,))


class Stage:
    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.screen = self.blank(protocol.look.page_px)
        self.screen_id = 0
        self.deadline_s: float | None = None
        self.outcomes: list[Outcome] = []

    def blank(self, size_px: Size, band_px: int = 0) -> Screen:
        """Return an empty screen. Within a trial, all screens share one size and so one origin."""
        return Screen("blank", size_px, self.protocol.look.background, (), band_px)

    def show(self, screen: Screen) -> None:
        self.screen = screen
        self.screen_id += 1

    def present(self, screen: Screen) -> Script[float]:
        """Ask for a screen, and return the time at which it appeared."""
        self.show(screen)
        self.deadline_s = None
        while True:
            event = yield
            if type(event) is Shown and event.screen == self.screen_id:
                return event.t_s

    def hold(self, screen: Screen, duration_s: float) -> Script[None]:
        """Keep a screen up for a time, counted from when it appeared. No time means no screen."""
        if duration_s > 0:
            shown_s = yield from self.present(screen)
            self.deadline_s = tidy_s(shown_s + duration_s)
            while type((yield)) is not Tick:
                pass
            self.deadline_s = None

    def await_space(self, screen: Screen) -> Script[None]:
        yield from self.present(screen)
        while True:
            event = yield
            if type(event) is Key and event.screen == self.screen_id and event.key == "space":
                return

    def await_gaze(self, at_px: Point, size_px: Size, band_px: int = 0) -> Script[Held | None]:
        """Show the start dot until gaze rests on it. Return None if the tracker was recalibrated instead."""
        dot, look = self.protocol.start_dot, self.protocol.look
        spot = Spot(*at_px, dot.tolerance_px, dot.dwell_s, dot.timeout_s)
        disc = Disc(*at_px, dot.radius_px, look.ink)
        self.show(Screen("start_dot", size_px, look.background, (disc,), band_px, spot=spot))
        while True:
            event = yield
            if type(event) is Held and event.screen == self.screen_id:
                return event
            if type(event) is Repeat:
                return None
