"""The participant's PsychoPy window. Importing this module needs a display."""

import heapq
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import pyglet

# PsychoPy means to do this too, but comes too late. To check every GL call would take a fifth of our time
# in a frame, so the painter checks once.
pyglet.options["debug_gl"] = False

from psychopy import logging, visual  # first, because it sets pyglet's other options
from pyglet import canvas
from pyglet.window import key, mouse

from gazeforage.experiment.lab.display.base import (
    Button,
    Covered,
    Input,
    Keystroke,
    Moment,
    System,
    Turned,
    Unfocused,
)
from gazeforage.experiment.lab.display.keyboard import KeyEvent, Pressed, Written, keys_typed
from gazeforage.experiment.lab.display.painter import Painter
from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Colour, Point, Size
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import POINTER_DOT_RADIUS_PX, Disc, Element, Screen

_BUTTONS: dict[int, Literal["left", "right"]] = {mouse.LEFT: "left", mouse.RIGHT: "right"}
_KEYS = {key.SPACE: " ", key.ESCAPE: "\x1b", key.ENTER: "\r", key.NUM_ENTER: "\r", key.BACKSPACE: "\b"}
_NAMED_KEYS = {key.UP, key.DOWN, key.LEFT, key.RIGHT, key.PAGEUP, key.PAGEDOWN, *range(key.F1, key.F11)}
_LABELS = {symbol: chr(symbol) for symbol in (*range(key.A, key.Z + 1), *range(key._0, key._9 + 1))}
_LABELS |= {key.NUM_0 + digit: str(digit) for digit in range(10)}
_MODIFIER_KEYS = {*range(key.LSHIFT, key.ROPTION + 1), key.FUNCTION}
_INSIST_EVERY_S = 0.25
# For the pixel row r, pyglet reports a press at height - r. Under X11 it reports motion one lower.
_MOTION_SHIFT_PX = 1 if sys.platform == "linux" else 0


def _system_of(handle: Any, covered: Callable[[bool], None]) -> System:
    if sys.platform == "win32":
        from gazeforage.experiment.lab.display.windows import Windows

        return Windows(handle)
    if sys.platform == "darwin":
        from gazeforage.experiment.lab.display.macos import MacOS

        return MacOS(handle)
    from gazeforage.experiment.lab.display.x11 import X11

    return X11(handle, covered)


class PsychopyWindow:
    """A `Display`. Input comes from pyglet's handlers, because polling the buttons loses short clicks."""

    def __init__(self, study: Study, clock: Clock) -> None:
        self._clock = clock
        self._look = study.protocol.look
        logging.console.setLevel(logging.ERROR)
        self.win = visual.Window(
            study.rig.size_px,
            screen=study.rig.screen,
            fullscr=True,
            units="pix",
            color=self._look.background,
            colorSpace="rgb255",
            winType="pyglet",
            allowGUI=False,
            checkTiming=False,
            autoLog=False,
        )
        self._handle = self.win.winHandle
        if not self._is_on(study.rig.screen):
            self.win.close()
            raise GazeforageError(
                f"rig.yaml has screen: {study.rig.screen}, but this computer has no such display. "
                "Displays count from 0. Check its cable, or change the number."
            )
        self.real_px: Size = (self._handle.width, self._handle.height)
        self.size_px, self.scale = self.real_px, 1.0
        self.pointer_px: Point = (self.size_px[0] / 2, self.size_px[1] / 2)
        self._painter = Painter(Renderer(study.gallery, study.rig.gamma))
        self._inputs: list[Input] = []
        self._key_events: list[KeyEvent] = []
        self.keeps_input, self.wants_keyboard = False, True
        self._is_confined = self._lacks_keyboard = False
        self._insisted_s = -math.inf
        self._pointer: str | None = None
        self._pointer_left = False
        self._handle.push_handlers(self)
        self._system = _system_of(self._handle, self._cover)
        self._system.take_keyboard()
        self._handle.dispatch_events()  # as a window opens, the keyboard may go to and fro
        self._inputs = [each for each in self._inputs if not isinstance(each, Unfocused)]
        self._lacks_keyboard = False

    def _is_on(self, screen: int) -> bool:
        """PsychoPy falls back on the first display with only a warning."""
        separate_x_screen = getattr(self._handle.display, "x_screen", 0) == screen
        return separate_x_screen or screen < len(canvas.get_display().get_screens())

    def shrink(self, scale: float) -> None:
        self.scale, self._painter.smooth = scale, True
        self.size_px = (round(self.real_px[0] / scale), round(self.real_px[1] / scale))
        self.pointer_px = (self.pointer_px[0] / scale, self.pointer_px[1] / scale)

    def prepare(self, elements: Iterable[Element], background: Colour) -> None:
        self._painter.prepare(elements, background, self.size_px)

    def draw(self, screen: Screen, extras: Iterable[Element] = ()) -> None:
        if screen.pointer != self._pointer:
            self._set_pointer(screen.pointer)
        if screen.pointer == "dot":
            x_px, y_px = self.pointer_px
            extras = (Disc(x_px + 0.5, y_px + 0.5, POINTER_DOT_RADIUS_PX, screen.ink), *extras)
        if screen.hint:
            extras = (screen.hint_on(self.size_px), *extras)
        self._painter.clear(screen.background)
        self._painter.draw(screen.elements, self.size_px, screen.origin_px(self.size_px), extras)

    def _set_pointer(self, pointer: str) -> None:
        self._pointer = pointer
        self.win.mouseVisible = pointer == "arrow"
        if pointer != "hidden":
            self._fetch_pointer()

    def _fetch_pointer(self) -> None:
        if self._pointer_left:  # it is on the operator's display
            self._system.centre_pointer()

    def flip(self) -> None:
        self.win.flip(clearBuffer=False)

    def poll(self) -> list[Input]:
        self._hold_input()
        if self._system.may_have_events():
            self._handle.dispatch_events()
        self._note_focus(lost=not self._system.has_keyboard())
        self.wants_keyboard &= self._lacks_keyboard
        inputs = self._inputs
        if self._key_events:
            inputs = list(heapq.merge(inputs, keys_typed(self._key_events), key=lambda each: each.t_s))
        self._inputs, self._key_events = [], []
        return inputs

    def _hold_input(self) -> None:
        now_s = self._clock.now_s()
        if self.keeps_input != self._is_confined:
            self._is_confined = self.keeps_input
            self._insisted_s = -math.inf
            if self.keeps_input:
                self._fetch_pointer()
            else:
                self._system.free_pointer()
        if now_s >= self._insisted_s + _INSIST_EVERY_S:
            self._insisted_s = now_s
            if self._lacks_keyboard and (self.keeps_input or self.wants_keyboard):
                self._system.take_keyboard()
            if self.keeps_input:
                self._system.confine_pointer()

    def _note_focus(self, *, lost: bool) -> None:
        if lost != self._lacks_keyboard:
            self._lacks_keyboard = lost
            self._inputs.append(Unfocused(self._clock.now_s(), lost))
            self._pointer = None  # some systems show the arrow again
            if lost:
                self._insisted_s = -math.inf

    @contextmanager
    def lent(self) -> Iterator[Any]:
        self._painter.clear(self._look.background)
        try:
            yield self.win
        finally:  # the tracker's graphics change all of these
            self.win.clearAutoDraw()
            self.win.units, self._pointer = "pix", None
            logging.console.setLevel(logging.ERROR)

    def close(self) -> None:
        self._system.close()
        self.win.close()

    def _place(self, x: int, y: int) -> Point:
        return round(x / self.scale, 2), round((self.real_px[1] - y) / self.scale, 2)

    def _moment(self) -> Moment:
        """Return when the input that pyglet is handing over was made."""
        age_s = self._system.age_s()
        return Moment(round(self._clock.now_s() - (age_s or 0), 6), by_system=age_s is not None)

    def _button(self, x: int, y: int, button: int, *, down: bool) -> None:
        if button in _BUTTONS:
            t_s, by_system = self._moment()
            self._inputs.append(Button(t_s, _BUTTONS[button], down, self._place(x, y), by_system))

    def _type(self, character: str) -> None:
        t_s, by_system = self._moment()
        self._key_events.append(Keystroke(t_s, character, by_system=by_system))

    def _cover(self, covered: bool) -> None:
        self._inputs.append(Covered(self._clock.now_s(), covered))

    # pyglet calls the following by name.

    def on_deactivate(self) -> None:
        self._note_focus(lost=True)

    def on_hide(self) -> None:
        self._cover(True)

    def on_show(self) -> None:
        self._cover(False)

    def on_mouse_press(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._button(x, y, button, down=True)

    def on_mouse_release(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._button(x, y, button, down=False)

    def on_mouse_scroll(self, x: int, y: int, across: float, up: float) -> None:
        if up:
            self._inputs.append(Turned(self._moment().t_s, 1 if up > 0 else -1))

    def on_mouse_motion(self, x: int, y: int, *_: int) -> None:
        self.pointer_px, self._pointer_left = self._place(x, y + _MOTION_SHIFT_PX), False

    on_mouse_drag = on_mouse_motion

    def on_mouse_enter(self, x: int, y: int) -> None:
        self.pointer_px, self._pointer_left = self._place(x, y), False

    def on_mouse_leave(self, x: int, y: int) -> None:
        self._pointer_left = True

    def on_key_press(self, symbol: int | None, modifiers: int) -> None:
        """Unlike text, presses do not repeat, so a held space bar answers one screen only."""
        label = _LABELS.get(symbol or 0)
        if symbol in _KEYS:
            self._type(_KEYS[symbol])
        elif symbol in _NAMED_KEYS:
            name = key.symbol_string(symbol).lower()
            self._type(f"alt+{name}" if modifiers & key.MOD_ALT else name)
        elif modifiers & key.MOD_CTRL and not modifiers & key.MOD_ALT:  # the two together are AltGr
            if label is not None and label.isalpha():
                self._type(chr(ord(label) - ord("a") + 1))
        elif symbol not in _MODIFIER_KEYS:
            is_shortcut = modifiers & (key.MOD_ALT | key.MOD_COMMAND | key.MOD_WINDOWS)
            self._key_events.append(Pressed(self._moment(), None if is_shortcut else label))

    def on_text(self, text: str) -> None:
        for character in text:
            if character.isprintable() and character != " ":
                self._key_events.append(Written(self._moment(), character))

    def on_close(self) -> bool:
        """Closing the window asks for confirmation, as Escape does."""
        self._type("\x1b")
        return True
