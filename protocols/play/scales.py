"""The screens of a rating scale and of a list of choices. Each answer is a box to click, or a digit key."""

from collections.abc import Sequence

from gazeforage.protocols.play.stage import Stage
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.prompts import Rating
from gazeforage.stimuli.screen import Element, Outline, Screen, Text

_DIGITS = tuple("123456789")


def rating_screen(
    stage: Stage, question: str, points: int, labels: tuple[str, str], *, name: str = "rating"
) -> Screen:
    """Return a question over a row of numbered boxes, with a label under each end."""
    text_px = stage.settings.look.text_px
    area = _page_area(stage)
    pitch = min(round(3.2 * text_px), area.width // points)
    side = round(0.8 * pitch)
    row_px = pitch * (points - 1) + side
    left = area.left + (area.width - row_px) // 2
    top = area.top + area.height // 2
    boxes = [Box(left + point * pitch, top, side, side) for point in range(points)]
    elements = _question(stage, question, area, area.height // 4, with_keys=points <= len(_DIGITS))
    for point, box in enumerate(boxes, start=1):
        elements += _boxed(stage, str(point), box)
    label_px = area.width // 3
    reach_px = min(max((row_px - side) // 2, label_px // 2 + text_px), (area.width - label_px) // 2)
    for label, direction in zip(labels, (-1, 1), strict=True):
        x_px = area.centre[0] + direction * reach_px
        elements.append(_words(stage, label, x_px, top + side + round(2.2 * text_px), label_px))
    return _screen(stage, name, elements, boxes)


def choice_screen(stage: Stage, question: str, choices: Sequence[str], *, name: str = "choice") -> Screen:
    """Return a question over a column of boxes."""
    text_px = stage.settings.look.text_px
    area = _page_area(stage)
    pitch = min(round(3.2 * text_px), round(0.62 * area.height) // len(choices))
    width = round(0.8 * area.width)
    left = area.left + (area.width - width) // 2
    top = area.top + round(0.58 * area.height) - pitch * len(choices) // 2
    boxes = [Box(left, top + place * pitch, width, round(0.85 * pitch)) for place in range(len(choices))]
    with_keys = len(choices) <= len(_DIGITS)
    elements = _question(stage, question, area, (top - area.top) * 3 // 5, with_keys=with_keys)
    for number, (choice, box) in enumerate(zip(choices, boxes, strict=True), start=1):
        elements += _boxed(stage, choice, box)
        if with_keys:
            elements.append(_words(stage, str(number), left - text_px, box.centre[1], 2 * text_px))
    return _screen(stage, name, elements, boxes)


def _page_area(stage: Stage) -> Box:
    """Return a page's area, centred on the trial's screens."""
    width, height = stage.settings.look.page_px
    return Box(
        (stage.size_px[0] - width) // 2, (stage.size_px[1] - stage.band_px - height) // 2, width, height
    )


def _question(stage: Stage, question: str, area: Box, down_px: int, *, with_keys: bool) -> list[Element]:
    texts = stage.settings.texts
    hint = texts.click_or_key if with_keys else texts.click_answer
    return [
        _words(stage, question, area.centre[0], area.top + down_px, area.width),
        _words(stage, hint, area.centre[0], area.top + 0.95 * area.height, area.width),
    ]


def _boxed(stage: Stage, text: str, box: Box) -> list[Element]:
    look = stage.settings.look
    return [Outline(box, look.line_px, look.ink), _words(stage, text, *box.centre, box.width)]


def _words(stage: Stage, text: str, x_px: float, y_px: float, width_px: int) -> Text:
    look = stage.settings.look
    return Text(text, round(x_px), round(y_px), look.text_px, look.ink, width_px)


def _screen(stage: Stage, name: str, elements: list[Element], boxes: list[Box]) -> Screen:
    keys = _DIGITS[: len(boxes)] if len(boxes) <= len(_DIGITS) else ()
    return stage.make_screen(name, *elements, prompt=Rating(boxes=tuple(boxes), keys=keys), pointer="arrow")
