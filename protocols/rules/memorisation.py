"""Learning a foraging block's targets: look at them, pass two tests, or look again."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from gazeforage.protocols.events import Press
from gazeforage.protocols.outcomes import RecognitionAnswered
from gazeforage.protocols.plan import ForagingBlock, Plan
from gazeforage.protocols.randomness import Stream, shuffled
from gazeforage.protocols.rules.stage import Script, Stage, page, tidy_s
from gazeforage.stimuli.gallery import key_of, name_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.screen import Element, Number, Outline, Phase, Picture, Screen, Text


class Memorisation:
    def __init__(self, stage: Stage, plan: Plan, block: ForagingBlock) -> None:
        self.stage, self.plan, self.block = stage, plan, block
        self.look, self.texts = plan.protocol.look, plan.protocol.texts
        self._value_of = dict(zip(block.pictures.targets, block.pictures.values, strict=True))
        self._attempt = 0

    def run(self) -> Script[None]:
        protocol = self.plan.protocol
        for attempt in count(1):
            self._attempt = attempt
            rng = self.plan.rng(Stream.RECOGNITION, self.block.source, attempt)
            yield from self._study(rng)
            if (yield from self._test_values(rng)) and (yield from self._test_targets(rng)):
                return
            yield from self.stage.hold(page(protocol, self.texts.retry), protocol.foraging.retry_s)

    def _study(self, rng: np.random.Generator) -> Script[None]:
        row = self._row(shuffled(rng, self.block.pictures.targets))
        beneath_px = row[0].box.corners[3] + self.look.text_px
        values = [self._number(self._value_of[name_of(p.key)], p.box.centre[0], beneath_px) for p in row]
        words = (self._words(self.texts.memorise, 0.25), self._words(self.texts.go_on, 0.8))
        yield from self.stage.await_space(self._screen("memorise", *words, *row, *values))

    def _test_values(self, rng: np.random.Generator) -> Script[bool]:
        width, height = self.look.page_px
        for value in shuffled(rng, self.block.pictures.values):
            row = self._row(shuffled(rng, self.block.pictures.targets))
            question = (
                self._words(self.texts.recognise_value, 0.25),
                self._number(value, width / 2, height / 3),
            )
            shown_s = yield from self.stage.present(self._screen("recognise_value", *question, *row))
            picture, t_s = yield from self._pick(row, self.stage.screen_id)
            if not self._answer(
                1, picture, self._value_of[name_of(picture.key)] == value, t_s - shown_s, value
            ):
                return False
        return True

    def _test_targets(self, rng: np.random.Generator) -> Script[bool]:
        row = self._row(shuffled(rng, (*self.block.pictures.targets, *self.block.pictures.foils)))
        elements: list[Element] = [self._words(self.texts.recognise_targets, 0.25), *row]
        shown_s = yield from self.stage.present(self._screen("recognise_targets", *elements))
        first_screen = self.stage.screen_id
        for _ in self.block.pictures.targets:
            picture, t_s = yield from self._pick(row, first_screen)
            if not self._answer(2, picture, name_of(picture.key) in self._value_of, t_s - shown_s):
                return False
            row.remove(picture)
            elements.append(Outline(picture.box, 2 * self.look.line_px, self.look.ink))
            self.stage.show(self._screen("recognise_targets", *elements))
        return True

    def _pick(self, row: Sequence[Picture], first_screen: int) -> Script[tuple[Picture, float]]:
        """Wait for a click on one of the pictures, made since the question appeared."""
        while True:
            event = yield
            if type(event) is Press and event.screen >= first_screen and event.button == "left":
                for picture in row:
                    if picture.box.contains(event.x_px, event.y_px):
                        return picture, event.t_s

    def _answer(
        self, test: int, picture: Picture, correct: bool, time_s: float, value: int | None = None
    ) -> bool:
        self.stage.outcomes.append(
            RecognitionAnswered(
                self.block.number, self._attempt, test, name_of(picture.key), correct, tidy_s(time_s), value
            )
        )
        return correct

    def _row(self, names: Sequence[str]) -> list[Picture]:
        (width, height), side = self.look.page_px, self.plan.protocol.foraging.cell_px
        pitch = min(2 * side, width // len(names))
        left, top = (width - pitch * (len(names) - 1) - side) // 2, (height - side) // 2
        return [
            Picture(key_of("item", name), Box(left + place * pitch, top, side, side))
            for place, name in enumerate(names)
        ]

    def _words(self, text: str, down: float) -> Text:
        width, height = self.look.page_px
        return Text(text, width // 2, round(height * down), self.look.text_px, self.look.ink, width)

    def _number(self, value: int, x_px: float, y_px: float) -> Number:
        return Number(value, round(x_px), round(y_px), self.look.text_px, self.look.ink)

    def _screen(self, phase: Phase, *elements: Element) -> Screen:
        clickable = phase != "memorise"
        return Screen(
            phase,
            self.look.page_px,
            self.look.background,
            elements,
            pointer="arrow" if clickable else "hidden",
        )
