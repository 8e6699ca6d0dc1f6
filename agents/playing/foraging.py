"""How an agent plays foraging. It never fails a recognition test: it remembers what it was shown."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from gazeforage.agents.base import Agent, ArrayView, Leave, Move
from gazeforage.agents.playing.body import PICK_S, Action, to_ms
from gazeforage.agents.playing.part import Part, elements_of
from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.play.events import Dwelt, Press, Saccade
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import remembered_key
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.arrays import Array
from gazeforage.stimuli.items.cutouts import is_on_figure
from gazeforage.stimuli.screen import Number, Picture, Screen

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
    kinds = settings.played.kinds if settings.condition else ()
    shape = next((kind.shape for kind in kinds if kind.key == array.cells[cell]), None)
    if shape is None:
        return at_px
    square = array.box(cell)
    middle = complex(*square.centre)
    offset = complex(*at_px) - middle
    for share in (1, 0.8, 0.6, 0.4, 0.2):
        point = middle + share * offset
        if is_on_figure(shape, square, (point.real, point.imag), settings.select_margin_px - _ROUNDING_PX):
            return point.real, point.imag
    return square.centre


class ForagingPart(Part):
    limits = frozenset(
        f"foraging.{name}" for name in ("max_clicks", "time_limit_s", "goal_points", "max_attempts")
    )

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._value_of: dict[str, int] = {}
        self._targets: tuple[str, ...] = ()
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
            "foraging.condition.pictures": [(kind.picture, kind.shape, kind.rgb) for kind in condition.kinds],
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
        pictures = elements_of(screen, Picture)
        if screen.phase == "array":
            self._start_foraging(screen, t_s)
        elif screen.phase == "travel":  # its words stand in the middle of the coming patch
            self.body.actions.append(Saccade(t_s, t_s, screen.size_px[0] / 2, screen.size_px[1] / 2))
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
            grid=_array_of(screen),
            targets=self._targets,
            values=tuple(self._value_of.values()),
            clicks_left=0,
            **self.start_looking(t_s),
        )
        if self.agent.oracle_informed:
            self.view.truth = self._truth
        self._read_array(screen, t_s)
        self.ask(self.agent.forage, self._move, t_s)

    def _truth(self) -> list[int]:
        known = list(self._value_of)
        index_of = {key: known.index(key) if key in known else len(known) for key in self.session.truth()}
        return [index_of.get(key, -1) for key in self.view.grid.cells]

    def _read_array(self, screen: Screen, t_s: float) -> None:
        view = self.view
        self._array = _array_of(screen)
        if self._array.layout != view.grid.layout:
            self._notice_shuffle(t_s)
        view.grid = self._array
        numbers = [number.value for number in elements_of(screen, Number)]
        view.score, view.clicks_left, *_ = (*numbers, view.settings.foraging.most_clicks)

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
        foraging = self.view.settings.foraging
        if isinstance(move, Leave):
            if foraging.leave is None:
                raise GazeforageError("The agent tried to leave a patch, but the trial has no `leave`.")
            self.body.press_key(self.body.step_s + move.after_s)
            self.body.step_s = math.inf
            return
        landing_s = self.body.move(move, self.onset_s, always_saccades=False)
        at_px = (move.x_px, move.y_px) if move.click_px is None else move.click_px
        if foraging.select == "gaze" and move.dwell_s >= foraging.select_dwell_s:
            t_s = landing_s + foraging.select_dwell_s
            self.body.dwell(t_s, (move.x_px, move.y_px))
        elif foraging.select != "gaze" and move.click_after_s is not None:
            t_s = landing_s + move.click_after_s
            self.body.click(t_s, at_px)
        else:
            return
        if foraging.speed_px_s and (cell := self.view.grid.cell_at(*at_px)) is not None:
            self._aims[to_ms(t_s)] = cell

    def finish(self, action: Action) -> Action:
        """The hand and the eyes follow a drifting item to where it has got."""
        if isinstance(action, Press | Dwelt) and action.t_s in self._aims and self.session.screen.drifts:
            cell = self._aims.pop(action.t_s)
            action.x_px, action.y_px = self._array.at(action.t_s).box(cell).centre
        return action


def _array_of(screen: Screen) -> Array:
    assert screen.array is not None
    return screen.array


def _teaches(earlier: Cell, later: Cell) -> bool:
    """Return whether one kind of trial shows the targets that another uses."""
    first, second = (foraging_of(cell.settings) for cell in (earlier, later))
    shared = second.played.picture_set
    return first.learn != "none" and shared is not None and first.played.picture_set == shared
