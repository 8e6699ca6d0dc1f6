"""Which key was pressed, from what pyglet or a terminal says of it, under any layout.

pyglet gives a key twice: as a press, with a symbol, and as text. X11 and Windows send the press first, and
macOS the text. A key that is held sends more texts, and no more presses.
"""
# ruff: noqa: RUF001, RUF002 - letters of other alphabets are the point

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gazeforage.experiment.lab.display.base import Keystroke, Moment

_IN_HEBREW_OR_GREEK = {("q", "/"), ("w", "'"), ("q", ";")}
LATIN_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_OTHER_LAYOUTS = (
    "йцукенгшщз фывапролд ячсмить",  # Russian
    "йцукенгшщз фівапролд ячсмить",  # Ukrainian
    "qwקראטוןםפ שדגכעיחלך זסבהנמצ",  # Hebrew
    "qςερτυθιοπ ασδφγηξκλ ζχψωβνμ",  # Greek
)
_LATIN = {
    theirs: ours
    for layout in _OTHER_LAYOUTS
    for theirs, ours in zip(layout, " ".join(LATIN_ROWS), strict=True)
}


class Pressed(NamedTuple):
    """A key that may also send text. `label` is its symbol if that is a Latin letter or a digit."""

    at: Moment
    label: str | None


class Written(NamedTuple):
    at: Moment
    character: str


KeyEvent = Pressed | Written | Keystroke
"""A `Keystroke` is a key that needs no text to be known, such as an arrow."""


def keys_typed(events: Sequence[KeyEvent]) -> list[Keystroke]:
    """Return one `Keystroke` for each key, in order. A key's two events always come in the same batch."""
    orders = (_pairs(events, text_first=False), _pairs(events, text_first=True))
    pairs = max(orders, key=lambda each: (len(each), sum(_agree(*pair) for pair in each.values())))
    typed = []
    for place, event in enumerate(events):
        if place in pairs:
            typed.append(_joined(*pairs[place], text_came_first=isinstance(event, Written)))
        elif place - 1 in pairs:
            continue
        elif isinstance(event, Written):
            typed.append(Keystroke(event.at.t_s, event.character, repeated=True))
        elif isinstance(event, Keystroke):
            typed.append(event)
        elif event.label is not None:  # an input method has kept the text
            typed.append(Keystroke(event.at.t_s, event.label, event.label, by_system=event.at.by_system))
    return typed


def _pairs(events: Sequence[KeyEvent], *, text_first: bool) -> dict[int, tuple[Pressed, Written]]:
    """Return the neighbours that come in this order, by the place of the first."""
    pairs = {}
    for place, neighbours in enumerate(pairwise(events)):
        press, text = reversed(neighbours) if text_first else neighbours
        if isinstance(press, Pressed) and isinstance(text, Written):
            pairs[place] = (press, text)
    return pairs


def _agree(press: Pressed, text: Written) -> bool:
    return press.label == text.character.lower()


def _joined(press: Pressed, text: Written, *, text_came_first: bool) -> Keystroke:
    """What is printed on the key counts. Its symbol stands in where that is no Latin letter or digit."""
    character, label = text.character, press.label
    if character.isascii() and character.isalnum():
        label = character.lower()
    elif text_came_first and character.isascii() and (label, character) not in _IN_HEBREW_OR_GREEK:
        # A Mac's symbols are places on a US keyboard: its M is a French comma.
        label = label if label is not None and label.isdigit() else None
    return Keystroke(press.at.t_s, character, label, by_system=press.at.by_system)


def on_same_key(character: str) -> str:
    """Return the Latin letter that shares a key with a character, or else the character.

    >>> on_same_key("З"), on_same_key("7")
    ('p', '7')
    """
    return character if character.isascii() else _LATIN.get(character.lower(), character)
