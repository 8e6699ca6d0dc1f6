"""Learning the targets, in either task: look at them and, if there are tests, pass them or look again."""

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from gazeforage.protocols.planning.randomness import shuffled
from gazeforage.protocols.play.events import Press
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.stage import Aborted, Script, Stage, page
from gazeforage.protocols.play.steps import go_on, hold, present
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Shown
from gazeforage.stimuli.prompts import Click
from gazeforage.stimuli.screen import Element, LoneItem, Number, Outline, Picture, Screen, Text

MOST_IN_ONE_ROW = 12
_HEIGHTS = {"heading": (0.25, 0.05), "value": (1 / 3, 0.11), "go_on": (0.8, 0.95)}
"""As a share of the page: around one row of items, and around several."""
_SHARE_FOR_ROWS = 0.72


class RecognitionAnswered(Outcome, tag="recognition"):
    """One click in a recognition test. `value` is the one asked for, in test 1."""

    block: int
    attempt: int
    test: int
    item: str
    correct: bool
    response_time_s: float
    value: int | None = None


class RecognitionSkipped(Outcome, tag="recognition_skipped"):
    """The operator let the participant into a block without passing its tests."""

    block: int


class Learned(NamedTuple):
    """A target or a foil. `variants` are its other looks: they are shown beside it, and are not tested.

    `size_px` is that of a gallery picture that is not a square of the usual side.
    """

    name: str
    look: Shown
    value: int | None = None
    variants: tuple[Appearance, ...] = ()
    size_px: Size | None = None


class _Offered(NamedTuple):
    """Something in its place on the page. A click anywhere in `box` picks it."""

    learned: Learned
    element: Picture | LoneItem
    box: Box


class Memorisation:
    """`side_px` is the size of a gallery picture. Targets with no values get no test of values.

    `test_rng` shuffles the pages, given the attempt. `heading` stands in for `texts.memorise`.
    """

    def __init__(
        self,
        stage: Stage,
        block: int,
        targets: Sequence[Learned],
        foils: Sequence[Learned],
        side_px: int,
        *,
        tests: bool,
        retry_s: float,
        test_rng: Callable[[int], np.random.Generator],
        heading: str | None = None,
    ) -> None:
        self.stage = stage
        self.look = stage.settings.look
        self.texts = stage.settings.texts
        self._block = block
        self._targets = targets
        self._foils = foils
        self._tests = tests
        self._retry_s = retry_s
        self._test_rng = test_rng
        self._heading = self.texts.memorise if heading is None else heading
        self._values = [target.value for target in targets if target.value is not None]
        self._attempt = 0
        studied = _with_variants(targets)
        self._side_px = side_px
        widths_px, heights_px = zip(*map(self._extent_px, (*studied, *foils)), strict=True)
        self._cell_px = (math.ceil(max(widths_px)), math.ceil(max(heights_px)))
        most = max(len(studied), len(targets) + len(foils))
        is_of_the_pool = isinstance(targets[0].look, str) and targets[0].size_px is None
        is_too_tall = not is_of_the_pool and self._cell_px[1] > self.look.page_px[1] / 4
        self._crowded = (
            most > MOST_IN_ONE_ROW or most * self._cell_px[0] > self.look.page_px[0] or is_too_tall
        )

    def run(self) -> Script[None]:
        try:
            yield from self._learn()
        except Aborted:
            self.stage.record(RecognitionSkipped(self._block))

    def _learn(self) -> Script[None]:
        for attempt in count(1):
            self._attempt = attempt
            rng = self._test_rng(attempt)
            yield from go_on(self.stage, self._study_screen(shuffled(rng, self._targets)))
            if not self._tests:
                return
            if (yield from self._test_values(rng)) and (yield from self._test_targets(rng)):
                return
            yield from hold(self.stage, page(self.stage.settings, self.texts.retry), self._retry_s)

    def screens(self) -> list[Screen]:
        """Return one screen of each kind."""
        if not self._tests:
            return [self._study_screen(self._targets)]
        targets = self._laid_out(self._targets)
        with_foils = self._laid_out((*self._targets, *self._foils))
        return [
            self._study_screen(self._targets),
            *(self._value_screen(value, targets) for value in self._values),
            self._targets_screen(with_foils, with_foils),
            page(self.stage.settings, self.texts.retry),
        ]

    def _study_screen(self, targets: Sequence[Learned]) -> Screen:
        offered = self._laid_out(_with_variants(targets))
        below_px = self.look.text_px * 3 // 4 if self._crowded else self.look.text_px
        values = [
            self._number(each.learned.value, each.box.centre[0], each.box.corners[3] + below_px)
            for each in offered
            if each.learned.value is not None
        ]
        words = (self._words(self._heading, "heading"), self._words(self.texts.go_on, "go_on"))
        return self.stage.make_screen("memorise", *words, *_elements(offered), *values)

    def _test_values(self, rng: np.random.Generator) -> Script[bool]:
        for value in shuffled(rng, self._values):
            offered = self._laid_out(shuffled(rng, self._targets))
            shown_s = yield from present(self.stage, self._value_screen(value, offered))
            picked, t_s = yield from self._pick(offered, self.stage.screen_id)
            correct = picked.learned.value == value
            self._record(1, picked, correct, self.stage.time_between(shown_s, t_s), value)
            if not correct:
                return False
        return True

    def _value_screen(self, value: int, offered: Sequence[_Offered]) -> Screen:
        question = self._words(self.texts.recognise_value, "heading")
        asked = self._number(value, self.look.page_px[0] / 2, self._height_px("value"))
        return self._test_screen("recognise_value", [question, asked, *_elements(offered)], offered)

    def _test_targets(self, rng: np.random.Generator) -> Script[bool]:
        offered = self._laid_out(shuffled(rng, (*self._targets, *self._foils)))
        left = list(offered)
        shown_s = yield from present(self.stage, self._targets_screen(offered, left))
        first_screen = self.stage.screen_id
        for _ in self._targets:
            picked, t_s = yield from self._pick(left, first_screen)
            correct = picked.learned in self._targets
            self._record(2, picked, correct, self.stage.time_between(shown_s, t_s))
            if not correct:
                return False
            left.remove(picked)
            self.stage.show(self._targets_screen(offered, left))
        return True

    def _targets_screen(self, offered: Sequence[_Offered], left: Sequence[_Offered]) -> Screen:
        """Those that are not `left` have been picked, and are outlined."""
        heading = self._words(self.texts.recognise_targets, "heading")
        boxes_left = {each.box for each in left}
        picked = [
            Outline(each.box, 2 * self.look.line_px, self.look.ink)
            for each in offered
            if each.box not in boxes_left
        ]
        return self._test_screen("recognise_targets", [heading, *_elements(offered), *picked], left)

    def _pick(self, offered: Sequence[_Offered], first_screen: int) -> Script[tuple[_Offered, float]]:
        """Wait for a click on one of the items, made since the question appeared."""
        while True:
            event = yield
            if type(event) is Press and event.screen >= first_screen and event.button == "left":
                for each in offered:
                    if each.box.contains(event.x_px, event.y_px):
                        return each, event.t_s

    def _record(
        self, test: int, picked: _Offered, correct: bool, time_s: float, value: int | None = None
    ) -> None:
        item = picked.learned.name
        self.stage.record(RecognitionAnswered(self._block, self._attempt, test, item, correct, time_s, value))

    def _laid_out(self, things: Sequence[Learned]) -> list[_Offered]:
        """Return the items in one row or, shrunk as far as need be, in several."""
        page_width, page_height = self.look.page_px
        (width, height), columns, row_pitch = self._grid(len(things))
        pitch = min(width + height, page_width // columns)
        n_rows = -(-len(things) // columns)
        top = (page_height - height - row_pitch * (n_rows - 1)) // 2
        offered = []
        for place, learned in enumerate(things):
            row, column = divmod(place, columns)
            in_row = min(columns, len(things) - row * columns)
            left = (page_width - pitch * (in_row - 1) - width) // 2 + column * pitch
            box = Box(left, top + row * row_pitch, width, height)
            offered.append(_Offered(learned, self._element(learned, box, height / self._cell_px[1]), box))
        return offered

    def _extent_px(self, learned: Learned) -> Point:
        if isinstance(learned.look, str):
            return learned.size_px or (self._side_px, self._side_px)
        return learned.look.extent_px

    def _element(self, learned: Learned, box: Box, scale: float) -> Picture | LoneItem:
        look = learned.look
        if not isinstance(look, str):
            shown = look if scale == 1 else look.scaled(scale)
            return LoneItem(shown, box.left + box.width // 2, box.top + box.height // 2)
        width, height = (max(1, round(scale * side_px)) for side_px in self._extent_px(learned))
        left = box.left + (box.width - width) // 2
        top = box.top + (box.height - height) // 2
        return Picture(look, Box(left, top, width, height))

    def _grid(self, count: int) -> tuple[Size, int, int]:
        """Return the size of an item's box, the number in a row, and the distance from row to row."""
        page_width, page_height = self.look.page_px
        full_width, full_height = self._cell_px
        if not self._crowded:
            return self._cell_px, count, 0
        least_pitch_px = 2 * self.look.text_px if self._values else 1
        height = full_height
        while True:
            width = -(-full_width * height // full_height)
            most_columns = max(1, page_width // max(width * 9 // 8, least_pitch_px))
            n_rows = -(-count // most_columns)
            row_pitch = height + (self.look.text_px * 3 // 2 if self._values else height // 3)
            fits = n_rows * row_pitch <= _SHARE_FOR_ROWS * page_height and width <= page_width
            if fits or height <= 8:
                return (width, height), -(-count // n_rows), row_pitch
            height -= 1

    def _height_px(self, what: str) -> float:
        return self.look.page_px[1] * _HEIGHTS[what][self._crowded]

    def _words(self, text: str, what: str) -> Text:
        width = self.look.page_px[0]
        return Text(text, width // 2, round(self._height_px(what)), self.look.text_px, self.look.ink, width)

    def _number(self, value: int, x_px: float, y_px: float) -> Number:
        return Number(value, round(x_px), round(y_px), self.look.text_px, self.look.ink)

    def _test_screen(self, name: str, elements: Sequence[Element], clickable: Sequence[_Offered]) -> Screen:
        prompt = Click(boxes=tuple(each.box for each in clickable))
        return self.stage.make_screen(name, *elements, prompt=prompt, pointer="arrow")


def _with_variants(targets: Sequence[Learned]) -> list[Learned]:
    return [target._replace(look=look) for target in targets for look in (target.look, *target.variants)]


def _elements(offered: Sequence[_Offered]) -> list[Element]:
    return [each.element for each in offered]
