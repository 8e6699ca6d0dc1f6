"""How an agent plays foraging. It never fails a recognition test: it remembers what it was shown."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gazeforage.agents.base import Agent, ArrayView, Leave, Move
from gazeforage.agents.playing.body import PICK_S, Action, to_ms
from gazeforage.agents.playing.part import Part, elements_of, places_of
from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.plan import Position
from gazeforage.protocols.play.events import Dwelt, Press, Saccade
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.learning import targets_of
from gazeforage.protocols.tasks.foraging.rules import ForagingRules
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of
from gazeforage.protocols.tasks.items.memorisation import Learned
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import remembered_key
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Array, Scatter, Shown
from gazeforage.stimuli.items.cutouts import is_on_figure
from gazeforage.stimuli.screen import Number, Screen

NAMED_TARGETS = "named `targets`"
SACCADE_S = 0.04
STEP_S = {"human": (0.3357, 0.776), "as-published": (0.3, 1.0)}
"""Without a click and with one, by `foraging.timing` (Wang et al., 2025)."""
_ROUNDING_PX = 0.01
"""A click's place is journalled to this."""


def foraging_step(settings: TrialSettings, to_px: Point, *, click: bool) -> Move:
    """Return a step that clicks as it lands and then waits out its cost, so few shuffles come between."""
    dwell_s = STEP_S[foraging_of(settings).timing][click] - SACCADE_S
    if click and foraging_of(settings).select == "gaze":
        dwell_s = max(dwell_s, foraging_of(settings).select_dwell_s + SACCADE_S)
    return Move(*to_px, dwell_s=dwell_s, click_after_s=0.0 if click else None, saccade_s=SACCADE_S)


def onto_figure(settings: ForagingSettings, array: Array, cell: int, at_px: Point) -> Point:
    """Return where a click lands that is aimed at an item, and scatters to `at_px`.

    The models know an item as its square, and their misses were fitted so. Where only a shape's figure
    counts, a click in an empty corner of that square is drawn in towards the middle.
    """
    if settings.hit != "outline" or array.cell_at(*at_px) != cell:
        return at_px
    square = array.box(cell)
    kinds = settings.played.kinds if settings.condition and not settings.draws_items else ()
    shape = next((kind.shape for kind in kinds if kind.key == array.cells[cell]), None)
    middle = complex(*square.centre)
    offset = complex(*at_px) - middle
    for share in (1, 0.8, 0.6, 0.4, 0.2, 0):
        point = middle + share * offset
        if _takes(settings, array, cell, shape, point):
            return point.real, point.imag
    # The middle of an L is not on it.
    across, down = np.meshgrid(*(np.linspace(-side / 2, side / 2, 15) for side in square[2:]))
    points = sorted(
        (middle + across + 1j * down).ravel().tolist(), key=lambda each: abs(each - middle - offset)
    )
    point = next((each for each in points if _takes(settings, array, cell, shape, each)), middle)
    return point.real, point.imag


def _takes(settings: ForagingSettings, array: Array, cell: int, shape: Any, point: complex) -> bool:
    """Return whether a click there is on an item's figure, also once its place has been rounded."""
    if isinstance(array, Scatter) and isinstance(array.cells[cell], Appearance):
        around = (point + _ROUNDING_PX * way for way in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j))
        return all(array.is_on_figure(cell, each.real, each.imag) for each in around)
    margin_px = settings.select_margin_px - _ROUNDING_PX
    return shape is None or is_on_figure(shape, array.box(cell), (point.real, point.imag), margin_px)


class ForagingPart(Part):
    limits = frozenset(
        f"foraging.{name}" for name in ("max_clicks", "time_limit_s", "goal_points", "max_attempts")
    )

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._learned: list[Learned] = []
        """The targets that were last shown, from the least valuable."""
        self._array: Array
        self._aims: dict[float, int] = {}
        """By the time of each selection to come, the drifting item that the hand or the eyes follow."""

    @staticmethod
    def beyond_the_published(settings: TrialSettings, scenes: Sequence[Scene]) -> list[str]:
        foraging = foraging_of(settings)
        unusual = {
            "items that move (`speed_px_s`)": foraging.speed_px_s,
            "items that do not fill the cells of a grid": not (foraging.fills_cells or foraging.speed_px_s),
            NAMED_TARGETS: foraging.played.targets,
            "drawn items, or `changes`": foraging.draws_items,
            "arrays with no target": foraging.played.may_lack_targets,
            "`select: gaze`": foraging.select == "gaze",
            "`leave`": foraging.leave,
            "`max_clicks: null`": foraging.max_clicks is None,
            "`time_limit_s: null`": foraging.time_limit_s is None,
        }
        return [name for name, is_used in unusual.items() if is_used]

    @classmethod
    def beyond_following(cls, settings: TrialSettings, scenes: Sequence[Scene]) -> list[str]:
        return [each for each in cls.beyond_the_published(settings, scenes) if each != NAMED_TARGETS]

    @staticmethod
    def aspects(by_name: dict[str, Any], settings: TrialSettings) -> dict[str, Any]:
        """The condition is split into the things that it decides."""
        del by_name["foraging.conditions"], by_name["foraging.condition"]
        condition = foraging_of(settings).played
        return by_name | {
            "foraging.condition.values": sorted({value for each in condition.values for value in each}),
            "foraging.condition.counts": (condition.counts, condition.shares, condition.target_fraction),
            "foraging.condition.n_targets": condition.n_targets,
            "foraging.condition.items": condition.items,
            "foraging.condition.pictures": [(kind.said, kind.inside) for kind in condition.kinds],
        }

    @staticmethod
    def refusal(agent: Agent, cell: Cell, protocol: Protocol, blocks: Sequence[BlockDesign]) -> str | None:
        if agent.needs_targets and foraging_of(cell.settings).learn == "none":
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

    def goes_on(self, before: Screen, screen: Screen, t_s: float) -> bool:
        if before.phase == screen.phase == "array":
            self._read_array(screen, t_s)
            return True
        return False

    def respond(self, screen: Screen, t_s: float) -> None:
        if screen.phase == "array":
            self._start_foraging(screen, t_s)
        elif screen.phase == "travel":  # its words stand in the middle of the coming patch
            self.body.actions.append(Saccade(t_s, t_s, screen.size_px[0] / 2, screen.size_px[1] / 2))
        elif screen.phase == "recognise_value":
            asked = elements_of(screen, Number)[0].value
            self._pick(screen, [each for each in self._learned if each.value == asked], t_s)
        elif screen.phase == "recognise_targets":
            self._pick(screen, self._learned, t_s)
        else:
            if screen.phase == "memorise":
                self._memorise()
            super().respond(screen, t_s)

    def _memorise(self) -> None:
        """The page shrinks its items and shows some in several looks, so read what it was made from."""
        progress = self.session.progress
        position = Position(progress.next_trial, progress.block or 1, progress.place, progress.attempt)
        learned = targets_of(self.session.plan.trial_at(position, progress.steps, progress.earlier))
        self._learned = sorted(learned, key=lambda each: (each.value, str(each.look)))

    def _pick(self, screen: Screen, wanted: Sequence[Learned], t_s: float) -> None:
        places_px = places_of(screen, [each.look for each in self._learned])
        left = getattr(screen.prompt, "boxes", ())
        choices = sorted((places_px[each.look] for each in wanted), key=lambda at: at[::-1])  # as one reads
        self.body.click(t_s + PICK_S, next(at for at in choices if any(box.contains(*at) for box in left)))

    def _start_foraging(self, screen: Screen, t_s: float) -> None:
        if self.agent.needs_targets and not self._learned:
            raise GazeforageError("The agent has not been shown this block's targets, so it cannot forage.")
        self.view = ArrayView(
            grid=_array_of(screen),
            targets=tuple(_as_remembered(each.look) for each in self._learned),
            values=tuple(each.value or 0 for each in self._learned),
            clicks_left=0,
            **self.start_looking(t_s),
        )
        if self.agent.oracle_informed:
            self.view.truth = self._truth
        self._read_array(screen, t_s)
        self.ask(self.agent.forage, self._move, t_s)

    def _truth(self) -> list[int]:
        rules = self.session.trial
        assert isinstance(rules, ForagingRules)
        known = [each.look for each in self._learned]
        index_of = [known.index(look) if look in known else len(known) for look in rules.truth()]
        return [-1 if target < 0 else index_of[target] for target in rules.targets_in(self.view.grid)]

    def _read_array(self, screen: Screen, t_s: float) -> None:
        view = self.view
        self._array = _array_of(screen)
        if self._array.layout != view.grid.layout:
            self._notice_shuffle(t_s)
        view.grid = self._array
        numbers = [number.value for number in elements_of(screen, Number)]
        view.score, view.clicks_left, *_ = (*numbers, foraging_of(view.settings).most_clicks)

    def _notice_shuffle(self, t_s: float) -> None:
        body = self.body
        self._aims.clear()
        if self.agent.notices_shuffle_after_s is None:  # the step goes on, without its click
            body.drop(lambda action: isinstance(action, Press | Dwelt))
        elif body.step_s < math.inf:
            body.step_s = min(body.step_s, to_ms(t_s + self.agent.notices_shuffle_after_s))
            body.drop(lambda action: action.t_s > body.step_s)

    def view_now(self) -> Any:
        if self.question == self.agent.forage:
            self.view.grid = self._array.at(self.body.step_s)
        return super().view_now()

    def _move(self, move: Move | Leave) -> None:
        foraging = foraging_of(self.view.settings)
        if isinstance(move, Leave):
            if foraging.leave is None:
                raise GazeforageError("The agent tried to leave a patch, but the trial has no `leave`.")
            self.body.press_key(self.body.step_s + move.after_s)
            self.body.step_s = math.inf
            return
        landing_s = self.body.move(move, self.onset_s, always_saccades=False)
        at_px = (move.x_px, move.y_px) if move.click_px is None else move.click_px
        cell = self.view.grid.cell_at(*at_px) if foraging.speed_px_s or foraging.draws_items else None
        if cell is not None and move.click_after_s is not None and foraging.draws_items:
            at_px = onto_figure(foraging, self.view.grid, cell, at_px)
        if foraging.select == "gaze" and move.dwell_s >= foraging.select_dwell_s:
            t_s = landing_s + foraging.select_dwell_s
            self.body.dwell(t_s, (move.x_px, move.y_px))
        elif foraging.select != "gaze" and move.click_after_s is not None:
            t_s = landing_s + move.click_after_s
            self.body.click(t_s, at_px)
        else:
            return
        if foraging.speed_px_s and cell is not None:
            self._aims[to_ms(t_s)] = cell

    def finish(self, action: Action) -> Action:
        """The hand and the eyes follow a drifting item to where it has got."""
        if action.t_s in self._aims and isinstance(action, Press | Dwelt) and self.session.screen.drifts:
            cell = self._aims.pop(action.t_s)
            array = self._array.at(action.t_s)
            settings = foraging_of(self.view.settings)
            action.x_px, action.y_px = onto_figure(settings, array, cell, array.box(cell).centre)
        return action


def _as_remembered(look: Shown) -> Any:
    return remembered_key(look) if isinstance(look, str) else look


def _array_of(screen: Screen) -> Array:
    assert screen.array is not None
    return screen.array


def _teaches(earlier: Cell, later: Cell) -> bool:
    """Return whether one kind of trial shows the targets that another uses."""
    first, second = (foraging_of(cell.settings) for cell in (earlier, later))
    shared = second.played.picture_set
    return first.learn != "none" and shared is not None and first.played.picture_set == shared
