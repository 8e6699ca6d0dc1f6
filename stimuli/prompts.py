"""What a screen wants from the participant. The window and every agent act on this alone."""

from msgspec import Struct

from gazeforage.stimuli.geometry import Box

SPACE = "space"
BACKSPACE = "backspace"
NAMED_KEYS = (SPACE, "left", "right", "up", "down", "return")
"""Besides these, a participant's key is one of the letters a to z or a digit."""


class Prompt(Struct, frozen=True, kw_only=True):
    """`keys` are those that mean something on this screen."""

    keys: tuple[str, ...] = ()


class GoOn(Prompt, frozen=True, kw_only=True):
    """The space bar."""

    keys: tuple[str, ...] = (SPACE,)


class Keys(Prompt, frozen=True, kw_only=True):
    """One of `keys`. On a touch display each is a button, which bears its label, or else the key's name."""

    labels: tuple[str, ...] = ()


class Click(Prompt, frozen=True, kw_only=True):
    """A left click on one of `boxes`, or anywhere if there are none."""

    boxes: tuple[Box, ...] = ()


class Dwell(Prompt, frozen=True, kw_only=True):
    """Gaze that stays on one item of the screen's array for `dwell_s`."""

    dwell_s: float


class Rating(Prompt, frozen=True, kw_only=True):
    """A point of a scale, or one of some choices: a click on its box, or the key in the same place."""

    boxes: tuple[Box, ...]


class Circle(Prompt, frozen=True, kw_only=True):
    """A radius: the left button grows it, the right shrinks it, and the space bar confirms.

    A press changes it by `step_px`. Held for `repeat_after_s`, it does so again every `repeat_every_s`.
    With `by_wheel`, each notch of the wheel changes it by a tenth, and by `step_px` at least.
    """

    keys: tuple[str, ...] = (SPACE,)
    start_px: int = 5
    step_px: int = 2
    min_px: int = 3
    max_px: int = 1281
    repeat_after_s: float = 0.3
    repeat_every_s: float = 0.02
    by_wheel: bool = False


def is_key(name: str) -> bool:
    return name in NAMED_KEYS or (len(name) == 1 and name in "abcdefghijklmnopqrstuvwxyz0123456789")
