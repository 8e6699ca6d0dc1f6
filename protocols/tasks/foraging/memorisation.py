"""Learning the targets: look at them and, if there are tests, pass two or look again."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from gazeforage.protocols.planning.randomness import shuffled
from gazeforage.protocols.play.events import Press
from gazeforage.protocols.play.stage import Aborted, Script, Stage, page
from gazeforage.protocols.play.steps import go_on, hold, present
from gazeforage.protocols.tasks.foraging.dealing import BlockPictures
from gazeforage.protocols.tasks.foraging.records import RecognitionAnswered, RecognitionSkipped
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.prompts import Click
from gazeforage.stimuli.screen import Element, Number, Outline, Picture, Screen, Text

MOST_IN_ONE_ROW = 12
_HEIGHTS = {"heading": (0.25, 0.05), "value": (1 / 3, 0.11), "go_on": (0.8, 0.95)}
"""As a share of the page: around one row of pictures, and around several."""
_SHARE_FOR_ROWS = 0.72


class Memorisation:
    def __init__(self, stage: Stage, block: int, pictures: BlockPictures) -> None:
        self.stage = stage
        self.settings = foraging_of(stage.settings)
        self.look = stage.settings.look
        self.texts = stage.settings.texts
        self._block = block
        self._pictures = pictures
        self._value_of = dict(zip(pictures.targets, pictures.values, strict=True))
        self._attempt = 0
        most = len(pictures.targets) + len(pictures.foils)
        self._crowded = most > MOST_IN_ONE_ROW or most * self.settings.side_px > self.look.page_px[0]

    def run(self) -> Script[None]:
        try:
            yield from self._learn()
        except Aborted:
            self.stage.record(RecognitionSkipped(self._block))

    def _learn(self) -> Script[None]:
        for attempt in count(1):
            self._attempt = attempt
            rng = self._pictures.test_rng(attempt)
            yield from self._study(rng)
            if self.settings.learn == "show":
                return
            if (yield from self._test_values(rng)) and (yield from self._test_targets(rng)):
                return
            yield from hold(self.stage, page(self.stage.settings, self.texts.retry), self.settings.retry_s)

    def screens(self) -> list[Screen]:
        """Return one screen of each kind."""
        targets = self._laid_out(self._pictures.targets)
        if self.settings.learn == "show":
            return [self._study_screen(targets)]
        with_foils = self._laid_out((*self._pictures.targets, *self._pictures.foils))
        return [
            self._study_screen(targets),
            *(self._value_screen(value, targets) for value in self._pictures.values),
            self._targets_screen(with_foils, with_foils),
            page(self.stage.settings, self.texts.retry),
        ]

    def _study(self, rng: np.random.Generator) -> Script[None]:
        pictures = self._laid_out(shuffled(rng, self._pictures.targets))
        yield from go_on(self.stage, self._study_screen(pictures))

    def _study_screen(self, pictures: Sequence[Picture]) -> Screen:
        below_px = self.look.text_px * 3 // 4 if self._crowded else self.look.text_px
        values = [
            self._number(
                self._value_of[name_of(each.key)], each.box.centre[0], each.box.corners[3] + below_px
            )
            for each in pictures
        ]
        words = (self._words(self.texts.memorise, "heading"), self._words(self.texts.go_on, "go_on"))
        return self.stage.make_screen("memorise", *words, *pictures, *values)

    def _test_values(self, rng: np.random.Generator) -> Script[bool]:
        for value in shuffled(rng, self._pictures.values):
            pictures = self._laid_out(shuffled(rng, self._pictures.targets))
            shown_s = yield from present(self.stage, self._value_screen(value, pictures))
            picture, t_s = yield from self._pick(pictures, self.stage.screen_id)
            correct = self._value_of[name_of(picture.key)] == value
            self._record(1, picture, correct, self.stage.time_between(shown_s, t_s), value)
            if not correct:
                return False
        return True

    def _value_screen(self, value: int, pictures: Sequence[Picture]) -> Screen:
        question = self._words(self.texts.recognise_value, "heading")
        asked = self._number(value, self.look.page_px[0] / 2, self._height_px("value"))
        return self._test_screen("recognise_value", [question, asked, *pictures], pictures)

    def _test_targets(self, rng: np.random.Generator) -> Script[bool]:
        pictures = self._laid_out(shuffled(rng, (*self._pictures.targets, *self._pictures.foils)))
        left = list(pictures)
        shown_s = yield from present(self.stage, self._targets_screen(pictures, left))
        first_screen = self.stage.screen_id
        for _ in self._pictures.targets:
            picture, t_s = yield from self._pick(left, first_screen)
            correct = name_of(picture.key) in self._value_of
            self._record(2, picture, correct, self.stage.time_between(shown_s, t_s))
            if not correct:
                return False
            left.remove(picture)
            self.stage.show(self._targets_screen(pictures, left))
        return True

    def _targets_screen(self, pictures: Sequence[Picture], left: Sequence[Picture]) -> Screen:
        """Those that are not `left` have been picked, and are outlined."""
        heading = self._words(self.texts.recognise_targets, "heading")
        picked = [
            Outline(each.box, 2 * self.look.line_px, self.look.ink) for each in pictures if each not in left
        ]
        return self._test_screen("recognise_targets", [heading, *pictures, *picked], left)

    def _pick(self, pictures: Sequence[Picture], first_screen: int) -> Script[tuple[Picture, float]]:
        """Wait for a click on one of the pictures, made since the question appeared."""
        while True:
            event = yield
            if type(event) is Press and event.screen >= first_screen and event.button == "left":
                for picture in pictures:
                    if picture.box.contains(event.x_px, event.y_px):
                        return picture, event.t_s

    def _record(
        self, test: int, picture: Picture, correct: bool, time_s: float, value: int | None = None
    ) -> None:
        item = name_of(picture.key)
        self.stage.record(RecognitionAnswered(self._block, self._attempt, test, item, correct, time_s, value))

    def _laid_out(self, names: Sequence[str]) -> list[Picture]:
        """Return the pictures in one row or, shrunk as far as need be, in several."""
        width, height = self.look.page_px
        side, columns, row_pitch = self._grid(len(names))
        pitch = min(2 * side, width // columns)
        n_rows = -(-len(names) // columns)
        top = (height - side - row_pitch * (n_rows - 1)) // 2
        pictures = []
        for place, name in enumerate(names):
            row, column = divmod(place, columns)
            in_row = min(columns, len(names) - row * columns)
            left = (width - pitch * (in_row - 1) - side) // 2 + column * pitch
            pictures.append(Picture(self._pictures.key(name), Box(left, top + row * row_pitch, side, side)))
        return pictures

    def _grid(self, count: int) -> tuple[int, int, int]:
        """Return the side of a picture, the number in a row, and the distance from row to row."""
        width, height = self.look.page_px
        side = self.settings.side_px
        if not self._crowded:
            return side, count, 0
        while True:
            most_columns = max(1, width // max(side * 9 // 8, 2 * self.look.text_px))
            n_rows = -(-count // most_columns)
            row_pitch = side + self.look.text_px * 3 // 2
            if n_rows * row_pitch <= _SHARE_FOR_ROWS * height or side <= 8:
                return side, -(-count // n_rows), row_pitch
            side -= 1

    def _height_px(self, what: str) -> float:
        return self.look.page_px[1] * _HEIGHTS[what][self._crowded]

    def _words(self, text: str, what: str) -> Text:
        width = self.look.page_px[0]
        return Text(text, width // 2, round(self._height_px(what)), self.look.text_px, self.look.ink, width)

    def _number(self, value: int, x_px: float, y_px: float) -> Number:
        return Number(value, round(x_px), round(y_px), self.look.text_px, self.look.ink)

    def _test_screen(self, name: str, elements: Sequence[Element], clickable: Sequence[Picture]) -> Screen:
        prompt = Click(boxes=tuple(picture.box for picture in clickable))
        return self.stage.make_screen(name, *elements, prompt=prompt, pointer="arrow")
