"""What a session needs of the participant's display, mouse and keyboard, and a window of its system."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, Protocol

from gazeforage.stimuli.geometry import Colour, Point, Size
from gazeforage.stimuli.screen import Element, Screen


class Moment(NamedTuple):
    """When an input was made: `by_system`, or else when the window collected it."""

    t_s: float
    by_system: bool


class Button(NamedTuple):
    """A mouse button went down or up, at a place in display pixels."""

    t_s: float
    button: Literal["left", "right"]
    down: bool
    at_px: Point
    by_system: bool = False


class Turned(NamedTuple):
    """The mouse wheel was turned."""

    t_s: float
    notches: int


class Keystroke(NamedTuple):
    """A key, as the character that a terminal would send for it, or else by name: `up`, `alt+up`, `f1`."""

    t_s: float
    character: str
    label: str | None = None
    """The Latin letter or the digit of its key, whatever the keyboard's layout, if that is known."""
    repeated: bool = False
    """Whether it comes from a key that is being held."""
    by_system: bool = False

    @property
    def key_name(self) -> str:
        """Its name in a screen's prompt."""
        return self.label or {" ": "space", "\r": "return", "\b": "backspace"}.get(
            self.character, self.character.lower()
        )


class Covered(NamedTuple):
    """The window was covered or minimised; or, if not `covered`, it is in full view again."""

    t_s: float
    covered: bool


class Unfocused(NamedTuple):
    """Another window took the keyboard; or, if not `lost`, it is back."""

    t_s: float
    lost: bool


Input = Button | Turned | Keystroke | Covered | Unfocused


class OnDisplay(NamedTuple):
    """A screen of the rules, when it appeared, and where its origin lies in display pixels."""

    screen: Screen
    screen_id: int
    t_s: float
    origin_px: tuple[int, int]


class Display(Protocol):
    """Display pixels count from the top left. In a scaled rehearsal they are smaller than the real ones."""

    real_px: Size
    size_px: Size
    scale: float
    pointer_px: Point
    keeps_input: bool
    """While this is set, the pointer cannot leave, and the keyboard is taken back from any other window."""
    wants_keyboard: bool
    """Set it to have the keyboard taken back once."""

    def shrink(self, scale: float) -> None:
        """Draw everything at this fraction of its size."""

    def prepare(self, elements: Iterable[Element], background: Colour) -> None:
        """Forget earlier pictures, and make these ready so that drawing them costs nearly nothing."""

    def draw(self, screen: Screen, extras: Iterable[Element] = ()) -> None:
        """Fill the back buffer. `extras` go on top, and are in display pixels."""

    def flip(self) -> None:
        """Show what was drawn, and return once it is on the display."""

    def poll(self) -> list[Input]:
        """Return all input since the last call, in order."""

    def lent(self) -> AbstractContextManager[Any]:
        """Yield PsychoPy's window, for a tracker to draw in, and put it back in order afterwards."""

    def close(self) -> None: ...


class System(ABC):
    """What pyglet does not give. Each system's class reaches into its window, whose version PsychoPy pins."""

    _window: Any

    def may_have_events(self) -> bool:
        """Return False if it is sure that pyglet has nothing to hand over, and quicker to find that out."""
        return True

    @abstractmethod
    def age_s(self) -> float | None:
        """Return how long ago the key or button that pyglet is handing over went down, if that is known."""

    @abstractmethod
    def has_keyboard(self) -> bool: ...

    @abstractmethod
    def take_keyboard(self) -> None: ...

    @abstractmethod
    def confine_pointer(self) -> None:
        """Keep the pointer in the window. It is called again and again, since other programs can undo it."""

    @abstractmethod
    def free_pointer(self) -> None: ...

    def centre_pointer(self) -> None:
        self._window.set_mouse_position(self._window.width // 2, self._window.height // 2)

    def close(self) -> None:
        self.free_pointer()
