"""Whether a participant can read the words and numbers of a screen. It knows nothing of tasks."""

import math
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gazeforage.stimuli.cielab import lab_of
from gazeforage.stimuli.geometry import Box, Colour, Size, extent_px
from gazeforage.stimuli.items.arrays import Array
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Element, GazeWindow, LoneItem, Number, Picture, Screen, Text
from gazeforage.stimuli.text.fonts import Font
from gazeforage.stimuli.text.typesetting import bounds_of

MIN_SIZE_PX = 9
MIN_SIZE_DEG = 0.2
"""Small letters are then about 6 minutes of arc high, where normal acuity ends at 5."""
MIN_CONTRAST = 20
"""In the units of `contrast`, where black on white is 100."""
_LAB_WEIGHTS = np.array([1, 1 / 2, 1 / 8])
_CHARACTERS_NAMED = 5
_QUOTED_CHARACTERS = 30


class Fault(NamedTuple):
    """`message` says what was found and what to do.

    `text` is the element whose wording is at fault, if any is, and `part` the word or character in it.
    """

    message: str
    text: Text | None = None
    part: str = ""


def faults_of(screen: Screen, display_px: Size, renderer: Renderer, *, distance_px: float = 0) -> list[Fault]:
    """Return all that keeps a screen's texts and numbers from being read, laid out as the window would.

    `distance_px` is the distance from eye to display. Without it, size is judged in pixels alone.
    """
    faults = [*_missing_characters(screen.hint_on(display_px), renderer)] if screen.hint else []
    for place, element in enumerate(screen.elements):
        if not isinstance(element, Text | Number):
            continue
        faults += _too_faint(element.colour, screen.background)
        # The room that a text takes means nothing until its size and its font are right.
        unusable = [*_too_small(element.size_px, distance_px), *_missing_characters(element, renderer)]
        faults += unusable
        if not unusable:
            faults += _too_wide(element, renderer)
            faults += _off_display(element, screen, display_px, renderer)
            faults += _overlaps(place, element, screen, renderer)
    return list(dict.fromkeys(faults))


def contrast(ink: Colour, background: Colour) -> float:
    """Return the distance between two sRGB colours in CIELAB, weighted for fine detail.

    Thin strokes are seen mostly by lightness, less by red against green, and hardly by blue against yellow.

    >>> round(contrast((0, 0, 0), (255, 255, 255)))
    100
    """
    return float(np.linalg.norm((lab_of(ink) - lab_of(background)) * _LAB_WEIGHTS))


def _too_faint(colour: Colour, background: Colour) -> Iterator[Fault]:
    found = contrast(colour, background)
    if found < MIN_CONTRAST:
        yield Fault(
            f"Text in the colour {list(colour)} is too faint on {list(background)}: the contrast is "
            f"{math.floor(found)}, and reading needs {MIN_CONTRAST}. "
            "Move look.ink and look.warning further from look.background."
        )


def _too_small(size_px: int, distance_px: float) -> Iterator[Fault]:
    least_px = max(MIN_SIZE_PX, math.ceil(extent_px(MIN_SIZE_DEG, distance_px=distance_px)))
    if size_px < least_px:
        yield Fault(f"Text of {size_px} px is too small to read. Raise look.text_px to {least_px} or more.")


def _missing_characters(element: Text | Number, renderer: Renderer) -> Iterator[Fault]:
    font = renderer.font(element.size_px)
    shown = element.text if isinstance(element, Text) else "-0123456789"
    message = lacking(shown, font)
    if message is not None:
        yield (
            Fault(message, element, _missing(shown, font)[0]) if isinstance(element, Text) else Fault(message)
        )


def _missing(text: str, font: Font) -> list[str]:
    # Composed, since a font may have a letter with its accent and lack the accent alone.
    characters = dict.fromkeys(unicodedata.normalize("NFC", text))
    return [character for character in characters if not character.isspace() and font.lacks(character)]


def lacking(text: str, font: Font) -> str | None:
    """Return a message on the characters of a text that a font lacks, if it lacks any."""
    missing = _missing(text, font)
    if not missing:
        return None
    named = ", ".join(f"{each!r} (U+{ord(each):04X})" for each in missing[:_CHARACTERS_NAMED])
    if len(missing) > _CHARACTERS_NAMED:
        named += f" and {len(missing) - _CHARACTERS_NAMED} more"
    return (
        f"The font {font.name} lacks {named}, which would be drawn as boxes. "
        "Set look.font to a font file that has every character of the texts, and the digits."
    )


def _too_wide(element: Text | Number, renderer: Renderer) -> Iterator[Fault]:
    if isinstance(element, Number):
        return
    for line in renderer.lines(element):
        if line.width_px > element.width_px:
            message = (
                f"The word {_quoted(line.text)} is {math.ceil(line.width_px)} px wide, and a line holds "
                f"{element.width_px}. Put a space in it, lower look.text_px or raise look.page_px."
            )
            yield Fault(message, element, line.text)
            return


def _off_display(
    element: Text | Number, screen: Screen, display_px: Size, renderer: Renderer
) -> Iterator[Fault]:
    x_px, y_px = screen.origin_px(display_px)
    boxes = _boxes(element, renderer)
    if not boxes:
        return
    lefts, tops, rights, bottoms = zip(*(box.corners for box in boxes), strict=True)
    beyond_px = {
        "top": -(y_px + min(tops)),
        "bottom": y_px + max(bottoms) - display_px[1],
        "left": -(x_px + min(lefts)),
        "right": x_px + max(rights) - display_px[0],
    }
    if sides := [f"{px} px at the {side}" for side, px in beyond_px.items() if px > 0]:
        yield _crowded(
            element, f"runs off the {display_px[0]} × {display_px[1]} px display, by {' and '.join(sides)}"
        )


def _overlaps(place: int, element: Text | Number, screen: Screen, renderer: Renderer) -> Iterator[Fault]:
    boxes = _boxes(element, renderer)
    for other_place, other in enumerate(screen.elements):
        if other_place == place:
            continue
        if isinstance(element, Number) and isinstance(other, Text):
            continue  # the text reports it, and can be shortened
        if any(_meet(ours, theirs) for theirs in _boxes(other, renderer) for ours in boxes):
            yield _crowded(element, f"runs over {_describe(other)}")
            return


def _crowded(element: Text | Number, problem: str) -> Fault:
    if isinstance(element, Number):
        return Fault(f"A number {problem}. Lower look.text_px.")
    return Fault(f"The text {_quoted(element.text)} {problem}. Shorten it, or lower look.text_px.", element)


def _boxes(element: Element, renderer: Renderer) -> list[Box]:
    """Return boxes around an element's ink, without loading any picture."""
    if isinstance(element, Text):
        return [bounds_of(line.ink) for line in renderer.lines(element) if line.ink]
    if isinstance(element, Picture | GazeWindow | LoneItem):
        return [element.box]
    if isinstance(element, Array):
        return [Box(0, 0, *element.size_px)]
    boxes = []
    for image, left, top in renderer.patches(element):
        inked = image.getbbox() if image.mode == "RGBA" else (0, 0, *image.size)
        if inked is not None:
            boxes.append(Box(left + inked[0], top + inked[1], inked[2] - inked[0], inked[3] - inked[1]))
    return boxes


def _meet(one: Box, other: Box) -> bool:
    across = one.left < other.left + other.width and other.left < one.left + one.width
    down = one.top < other.top + other.height and other.top < one.top + one.height
    return across and down


def _describe(element: Element) -> str:
    if isinstance(element, Text):
        return f"the text {_quoted(element.text)}"
    if isinstance(element, Array):
        return "the array"
    return {Number: "a number", Picture: "a picture"}.get(type(element), "a shape")


def _quoted(text: str) -> str:
    flat = " ".join(text.split())
    return f'"{flat}"' if len(flat) <= _QUOTED_CHARACTERS else f'"{flat[:_QUOTED_CHARACTERS]}..."'
