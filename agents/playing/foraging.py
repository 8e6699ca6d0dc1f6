"""How an agent plays foraging. It never fails a recognition test: it remembers what it was shown."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from gazeforage.agents.base import Agent, ArrayView, Move
from gazeforage.agents.playing.body import PICK_S
from gazeforage.agents.playing.part import Part, elements_of
from gazeforage.protocols.design import BlockDesign, Cell
from gazeforage.protocols.events import Press
from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import remembered_key
from gazeforage.stimuli.screen import Grid, Number, Picture, Screen


class ForagingPart(Part):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._value_of: dict[str, int] = {}
        self._targets: tuple[str, ...] = ()

    @staticmethod
    def refusal(agent: Agent, cell: Cell, protocol: Protocol, blocks: Sequence[BlockDesign]) -> str | None:
        if agent.needs_targets and cell.settings.foraging.learn == "none":
            entry = protocol.blocks[cell.source]
            surely_earlier = (
                other
                for block in blocks
                if block.entry.task == entry.task and block.source < cell.source
                if protocol.block_order == "fixed" or block.entry.practice or block.entry.visit < entry.visit
                for other in block.cells
            )
            if not any(_teaches(other, cell) for other in surely_earlier):
                return "with `learn: none` it is never shown the targets"
        return None

    def goes_on(self, before: Screen, screen: Screen) -> bool:
        if before.phase == screen.phase == "array":
            self._read_array(screen)
            return True
        return False

    def respond(self, screen: Screen, t_s: float) -> None:
        pictures = elements_of(screen, Picture)
        if screen.phase == "array":
            self._start_foraging(screen, t_s)
        elif screen.phase == "recognise_value":
            asked = elements_of(screen, Number)[0].value
            self._pick((each for each in pictures if self._value_of[each.key] == asked), t_s)
        elif screen.phase == "recognise_targets":
            left = getattr(screen.prompt, "boxes", ())
            self._pick((each for each in pictures if each.key in self._value_of and each.box in left), t_s)
        else:
            if screen.phase == "memorise":
                self._memorise(pictures, elements_of(screen, Number))
            super().respond(screen, t_s)

    def _memorise(self, pictures: Sequence[Picture], numbers: Sequence[Number]) -> None:
        pairs = sorted((number.value, picture.key) for number, picture in zip(numbers, pictures, strict=True))
        self._value_of = {key: value for value, key in pairs}
        self._targets = tuple(map(remembered_key, self._value_of))

    def _pick(self, pictures: Iterable[Picture], t_s: float) -> None:
        self.body.click(t_s + PICK_S, next(iter(pictures)).box.centre)

    def _start_foraging(self, screen: Screen, t_s: float) -> None:
        if self.agent.needs_targets and not self._targets:
            raise GazeforageError("The agent has not been shown this block's targets, so it cannot forage.")
        self.view = ArrayView(
            grid=elements_of(screen, Grid)[0],
            targets=self._targets,
            values=tuple(self._value_of.values()),
            clicks_left=0,
            **self.start_looking(t_s),
        )
        if self.agent.oracle_informed:
            self.view.truth = self._truth
        self._read_array(screen)
        self.ask(self.agent.forage, self._move, t_s)

    def _truth(self) -> list[int]:
        known = list(self._value_of)
        index_of = {key: known.index(key) if key in known else len(known) for key in self.session.truth()}
        return [index_of.get(key, -1) for key in self.view.grid.cells]

    def _read_array(self, screen: Screen) -> None:
        view = self.view
        grid = elements_of(screen, Grid)[0]
        if grid.layout != view.grid.layout:  # a shuffle cancels a click that has not been made
            self.body.actions = deque(action for action in self.body.actions if not isinstance(action, Press))
        view.grid = grid
        view.score, view.clicks_left = (number.value for number in elements_of(screen, Number))

    def _move(self, move: Move) -> None:
        landing_s = self.body.move(move, self.onset_s, always_saccades=False)
        if move.click_after_s is not None:
            at_px = (move.x_px, move.y_px) if move.click_px is None else move.click_px
            self.body.click(landing_s + move.click_after_s, at_px)


def _teaches(earlier: Cell, later: Cell) -> bool:
    """Return whether one kind of trial shows the targets that another uses."""
    first, second = (cell.settings.foraging for cell in (earlier, later))
    shared = second.played.picture_set
    return first.learn != "none" and shared is not None and first.played.picture_set == shared
