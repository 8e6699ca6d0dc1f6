"""Which key was pressed, from what pyglet says of it.

pyglet gives a key twice: as a press, with a symbol, and as text. X11 and Windows send the press first, and
macOS the text. A key that is held sends more texts, and no more presses.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gazeforage.experiment.lab.display.base import Moment, Typed

_IN_HEBREW_OR_GREEK = {("q", "/"), ("w", "'"), ("q", ";")}


class Pressed(NamedTuple):
    """A key that may also send text. `label` is its symbol if that is a Latin letter or a digit."""

    at: Moment
    label: str | None


class Written(NamedTuple):
    at: Moment
    character: str


KeyEvent = Pressed | Written | Typed
"""A `Typed` is a key that needs no text to be known, such as an arrow."""


def keys_typed(events: Sequence[KeyEvent]) -> list[Typed]:
    """Return one `Typed` for each key, in order. A key's two events always come in the same batch."""
    orders = (_pairs(events, text_first=False), _pairs(events, text_first=True))
    pairs = max(orders, key=lambda each: (len(each), sum(_agree(*pair) for pair in each.values())))
    typed = []
    for place, event in enumerate(events):
        if place in pairs:
            typed.append(_joined(*pairs[place], text_came_first=isinstance(event, Written)))
        elif place - 1 in pairs:
            continue
        elif isinstance(event, Written):
            typed.append(Typed(event.at.t_s, event.character, repeated=True))
        elif isinstance(event, Typed):
            typed.append(event)
        elif event.label is not None:  # an input method has kept the text
            typed.append(Typed(event.at.t_s, event.label, event.label, by_system=event.at.by_system))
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


def _joined(press: Pressed, text: Written, *, text_came_first: bool) -> Typed:
    """What is printed on the key counts. Its symbol stands in where that is no Latin letter or digit."""
    character, label = text.character, press.label
    if character.isascii() and character.isalnum():
        label = character.lower()
    elif text_came_first and character.isascii() and (label, character) not in _IN_HEBREW_OR_GREEK:
        # A Mac's symbols are places on a US keyboard: its M is a French comma.
        label = label if label is not None and label.isdigit() else None
    return Typed(press.at.t_s, character, label, by_system=press.at.by_system)
