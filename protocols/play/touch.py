"""A screen as a touch display has it: with buttons in place of keys, and words that speak of taps."""

from typing import NamedTuple

from msgspec.structs import replace

from gazeforage.protocols.play.touch_wording import for_touch
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.geometry import Box, Size
from gazeforage.stimuli.prompts import BACKSPACE, SPACE, Circle, GoOn, Keys, Prompt, Rating
from gazeforage.stimuli.screen import Element, Outline, Screen, Text

_USUAL_SIZE = (8, 4)
_LEAST_SIZE = (4, 2)
"""Of a button, in heights of text."""


class KeyButton(NamedTuple):
    """`box` is in display pixels."""

    key: str
    label: str
    box: Box

    def elements(self, settings: TrialSettings) -> tuple[Outline, Text]:
        look = settings.look
        x_px, y_px = map(round, self.box.centre)
        label = Text(self.label, x_px, y_px, look.text_px, look.ink, self.box.width)
        return Outline(self.box, look.line_px, look.ink), label


def element_for_touch(element: Element, settings: TrialSettings) -> Element:
    return replace(element, text=for_touch(element.text, settings)) if isinstance(element, Text) else element


def worded_for_touch(screen: Screen, settings: TrialSettings) -> Screen:
    """Return the screen with no pointer, and with the touch twin of each built-in sentence."""
    elements = tuple(element_for_touch(each, settings) for each in screen.elements)
    return replace(screen, elements=elements, hint=for_touch(screen.hint, settings), pointer="hidden")


def _labels(prompt: Prompt | None, settings: TrialSettings) -> dict[str, str]:
    """A tap anywhere goes on, and a scale has its own boxes. So neither has buttons."""
    if prompt is None or isinstance(prompt, GoOn | Rating):
        return {}
    texts = settings.texts
    labels = {SPACE: texts.tap_next}
    if isinstance(prompt, Circle):
        labels = {SPACE: texts.tap_done, BACKSPACE: texts.tap_again}
    elif isinstance(prompt, Keys):
        labels |= dict(zip(prompt.keys, prompt.labels, strict=False))
    keys = reversed(prompt.keys) if isinstance(prompt, Circle) else prompt.keys  # Done is on the right
    return {key: labels.get(key, key.upper()) for key in keys}


def buttons_of(screen: Screen, settings: TrialSettings, display_px: Size) -> list[KeyButton]:
    """Return a button for each key that the screen takes: at the display's sides, or else under the screen.

    With room at neither, they lie over the screen's sides. `check` refuses that wherever it can foresee it.
    """
    labels = _labels(screen.prompt, settings)
    if not labels:
        return []
    text_px = settings.look.text_px
    boxes = _clear_of(screen, len(labels), display_px, text_px)
    boxes = boxes or _at_the_sides(len(labels), (_LEAST_SIZE[0] + 1) * text_px, display_px, text_px)
    return [KeyButton(*pair, box) for pair, box in zip(labels.items(), boxes, strict=True)]


def crowded_out(screen: Screen, settings: TrialSettings, display_px: Size) -> list[str]:
    """Return the labels of a screen's buttons, if there is no room for them beside or under it."""
    labels = list(_labels(screen.prompt, settings).values())
    return labels if labels and not _clear_of(screen, len(labels), display_px, settings.look.text_px) else []


def with_its_buttons(screen: Screen, settings: TrialSettings, display_px: Size) -> Screen:
    """Return all that a touch display shows as one screen, for `check` to read."""
    left, top = screen.origin_px(display_px)
    worded = worded_for_touch(screen, settings)
    elements = list(worded.elements)
    for key, label, box in buttons_of(screen, settings, display_px):
        on_the_screen = Box(box.left - left, box.top - top, box.width, box.height)
        elements += KeyButton(key, label, on_the_screen).elements(settings)
    return replace(worded, elements=tuple(elements))


def _clear_of(screen: Screen, count: int, display_px: Size, text_px: int) -> list[Box]:
    at_the_sides = _at_the_sides(count, screen.origin_px(display_px)[0], display_px, text_px)
    for boxes in (at_the_sides, _underneath(count, screen, display_px, text_px)):
        if boxes[0].width >= _LEAST_SIZE[0] * text_px and boxes[0].height >= _LEAST_SIZE[1] * text_px:
            return boxes
    return []


def _at_the_sides(count: int, margin_px: int, display_px: Size, text_px: int) -> list[Box]:
    """The first half goes down the left, and the rest down the right. A lone button is on the right."""
    gap_px = text_px // 2
    on_left = count // 2
    width = min(_USUAL_SIZE[0] * text_px, margin_px - 2 * gap_px)
    height = min(_USUAL_SIZE[1] * text_px, display_px[1] // (count - on_left) - 2 * gap_px)
    pitch = height + 2 * gap_px
    boxes = []
    for left, in_column in ((gap_px, on_left), (display_px[0] - gap_px - width, count - on_left)):
        top = (display_px[1] - in_column * pitch) // 2 + gap_px
        boxes += [Box(left, top + row * pitch, width, height) for row in range(in_column)]
    return boxes


def _underneath(count: int, screen: Screen, display_px: Size, text_px: int) -> list[Box]:
    gap_px = text_px // 2
    top = screen.origin_px(display_px)[1] + screen.size_px[1] + gap_px
    hint_px = 2 * screen.hint_px if screen.hint else 0
    pitch = display_px[0] // count
    width = min(_USUAL_SIZE[0] * text_px, pitch - 2 * gap_px)
    height = min(_USUAL_SIZE[1] * text_px, display_px[1] - hint_px - gap_px - top)
    return [Box(place * pitch + (pitch - width) // 2, top, width, height) for place in range(count)]
