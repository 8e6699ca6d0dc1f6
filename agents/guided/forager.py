"""One foraging trial, step by step. The eyes may be an item ahead of the hand."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gazeforage.agents.base import ArrayView, Leave, Move
from gazeforage.agents.guided import foraging, priority
from gazeforage.agents.guided.foraging import Ledger
from gazeforage.agents.guided.history import History
from gazeforage.agents.guided.likeness import Eyes, Kinds
from gazeforage.agents.guided.parameters import ForagerTraits, Habits
from gazeforage.agents.guided.priority import Floats, Places
from gazeforage.agents.playing.foraging import onto_figure
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.items.arrays import Array, Grid

_SHORTEST_S = 0.002
_STARTLED_S = 0.15
_LONGEST_LEAD_S = 1.9
_PATIENCE_S = 5
_DESPAIR_S = 20
"""After so long with nothing to take, it leaves. If nothing else ends the trial, it takes any target."""
_SLIP_OF_THE_EYES = 0.1
"""The share of a decision map that is spread over every item, whatever its priority."""


@dataclass(slots=True)
class Outlook:
    """What a forager brings from one trial to the next, beside the `History`."""

    ledger: Ledger
    told: tuple[object, ...] = ()
    """The targets and values that were last shown."""
    value_power: Any = None
    memorability: Any = 1.0
    seen: set[Any] = field(default_factory=set)
    """The kinds that it has met since then."""


class Reach(NamedTuple):
    """A click that is under way."""

    time_s: float
    item: int
    target: int


class Forager:
    def __init__(
        self,
        habits: Habits,
        traits: ForagerTraits,
        history: History,
        outlook: Outlook,
        eyes: Eyes,
        view: ArrayView,
    ) -> None:
        self._habits = habits
        self._traits = traits
        self._history = history
        self._outlook = outlook
        self._eyes = eyes
        self._view = view
        self._settings = foraging_of(view.settings)
        self._shared = foraging.SharedSettings.of(self._settings, view.px_per_deg)
        by_block, by_patch = view.rng.standard_normal(2).tolist()
        self._kinds: Kinds = eyes.kinds(view.settings, view.targets, view.grid.cells)
        self._hear_the_values(by_block)
        self._reconsider()
        self._last = int(self._worth.argmax())
        if self._settings.leave:
            outlook.ledger.enter_patch(hoped_rate=max(self._values(), default=0))
        self._leaving_share = traits.leaving_share.item() * math.exp(habits.leaving_noise * by_patch)
        self._hand = complex(*view.fixations[-1])
        self._reaches: list[Reach] = []
        self._fruitful_s = 0.0
        """When it last took a target of some worth."""
        self._score = 0
        self._time_s = 0.0
        self._layout = -1
        self._shown: tuple[Any, ...] = ()
        self._cells: list[int] = []
        """Those that held an item as the layout appeared. An item is an index into this."""
        self._untried = np.ones((1, 0), dtype=bool)

    # What it believes the items to be worth.

    def _hear_the_values(self, by_block: float) -> None:
        view = self._view
        outlook = self._outlook
        if outlook.told != (view.targets, view.values):
            outlook.told = (view.targets, view.values)
            outlook.seen = set()
            outlook.value_power = self._traits.value_power * math.exp(
                self._habits.value_block_spread * by_block
            )
            outlook.memorability = 1.0
            if self._kinds.were_shown:
                scores = view.rng.standard_normal((1, len(view.values)))
                outlook.memorability = foraging.memorability_of(self._habits, np.array([view.values]), scores)
                self._history.values |= dict(zip(self._kinds.targets, map(float, view.values), strict=True))
        if not self._kinds.were_shown and not outlook.seen.issuperset(self._kinds.targets):
            outlook.seen.update(self._kinds.targets)
            self._forget_what_did_not_pay()

    def _forget_what_did_not_pay(self) -> None:
        values = self._history.values
        for kind in self._kinds.targets:
            if values.get(kind, 1) <= 0:
                del values[kind]

    def _values(self) -> list[float]:
        """A kind that has not been tried is hoped to pay as well as the best."""
        known = [self._history.values.get(kind) for kind in self._kinds.targets]
        hoped = max([1.0, *filter(None, known)])
        return [hoped if value is None else value for value in known]

    def _reconsider(self) -> None:
        if not self._kinds.were_shown and max(self._values(), default=0) <= 0:
            self._forget_what_did_not_pay()
        memorability = self._outlook.memorability if self._kinds.were_shown else 1.0
        values = np.array([self._values()])
        self._worth = priority.shares_by_value(values, self._outlook.value_power, memorability)
        self._confusion = foraging.confusion_of(self._kinds.likeness[None], self._worth > 0)

    def _learn(self, target: int, points: int) -> None:
        kind = self._kinds.targets[target]
        if self._settings.learn == "none" and abs(points - self._history.values.get(kind, math.inf)) > 0.01:
            self._history.note_points(kind, points, self._habits.value_learning)
            self._reconsider()

    def remember(self) -> None:
        """Take in the end of the trial. Where a mistake ends it, an untried kind that was in hand is one."""
        if self._reaches and self._shared.mistakes_end_it and not self._kinds.were_shown:
            self._history.values.setdefault(self._kinds.targets[self._reaches[0].target], 0.0)

    # The steps.

    def next_step(self) -> Move | Leave:
        view = self._view
        if view.wants_map:
            return self._follow()
        self._take_stock()
        if not any(view.grid.cells):  # plainly nothing is left, so it leaves or waits
            pause_s = self._habits.recovery_s
            may_come = self._settings.changes and view.time_s - self._fruitful_s < _PATIENCE_S
            return Leave(pause_s) if self._settings.leave and not may_come else self._resting(pause_s)
        if view.grid.layout != self._layout:
            self._take_in()
            return self._recover()
        if self._settings.changes and self._has_changed():
            self._take_in()
        if self._is_time_to_leave():
            return Leave()
        if not self._untried.any():
            if self._reaches:
                return self._resting(self._reaches[-1].time_s - view.time_s + _SHORTEST_S)
            self._untried[0] = self._are_there()
        return self._step()

    def _are_there(self) -> list[bool]:
        cells = self._view.grid.cells
        return [cells[cell] is not None for cell in self._cells]

    def _has_changed(self) -> bool:
        pairs = zip(self._view.grid.cells, self._shown, strict=True)
        return any(now is not None and now != before for now, before in pairs)

    def _take_stock(self) -> None:
        """Take in what came of the clicks that have landed."""
        view = self._view
        points = view.score - self._score
        if self._settings.leave:
            self._outlook.ledger.earn(points, view.time_s - self._time_s)
        self._score, self._time_s = view.score, view.time_s
        if points > 0:
            self._fruitful_s = view.time_s
        if view.grid.layout != self._layout:
            self._reaches.clear()
        landed = [
            reach
            for reach in self._reaches
            if reach.time_s < view.time_s - _SHORTEST_S or self._is_gone(reach)
        ]
        self._reaches = [reach for reach in self._reaches if reach not in landed]
        for reach in landed:
            if not self._is_gone(reach):  # the click missed, and may have taken a neighbour
                self._untried[0, reach.item] = True
                self._untried[0] &= self._are_there()
            elif len(landed) == 1:
                self._learn(reach.target, points)
        if self._settings.changes and view.grid.layout == self._layout:
            self._untried[0] &= self._are_there()

    def _is_gone(self, reach: Reach) -> bool:
        return self._view.grid.cells[self._cells[reach.item]] is None

    def _take_in(self) -> None:
        """Take in a new layout, or items that have changed. The others stay turned down or reached for."""
        grid = self._view.grid
        is_new = grid.layout != self._layout
        before = self._cells
        tried = (
            set()
            if is_new
            else {cell for cell, is_open in zip(before, self._untried[0], strict=True) if not is_open}
        )
        self._cells = [cell for cell, key in enumerate(grid.cells) if key]
        self._untried = np.array(
            [[cell not in tried or grid.cells[cell] != self._shown[cell] for cell in self._cells]]
        )
        self._reaches = [
            reach._replace(item=self._cells.index(before[reach.item])) for reach in self._reaches
        ]
        self._layout = grid.layout
        self._shown = grid.cells
        self._pictures = np.array(
            [[self._kinds.column_of(grid.cells[cell]) for cell in self._cells]], dtype=np.intp
        )
        self._places = _centres(grid, self._cells)

    def _is_time_to_leave(self) -> bool:
        leave = self._settings.leave
        time_s = self._view.time_s
        if leave is None or time_s < self._habits.recent_s or self._reaches:
            return False
        is_barren = not self._untried.any() or time_s - self._fruitful_s > _DESPAIR_S
        return is_barren or self._outlook.ledger.share_of_average(leave.travel_s) < self._leaving_share

    def _recover(self) -> Move:
        view = self._view
        noise = view.rng.standard_normal(1)
        pause_s = foraging.pause_s(self._habits, self._traits.pace, noise, is_onset=not view.time_s).item()
        if not view.time_s or self._shared.by_gaze or pause_s < 2 * _STARTLED_S:
            return self._resting(pause_s)
        gaze = foraging.gaze_after_pause(self._shared, np.array([complex(*view.fixations[-1])])).item()
        flight_s = priority.flight_time_s(1.0)
        return Move(
            gaze.real, gaze.imag, pause_s - _STARTLED_S - flight_s, wait_s=_STARTLED_S, saccade_s=flight_s
        )

    def _resting(self, duration_s: float) -> Move:
        wait_s = max(0.0, duration_s - _SHORTEST_S)
        return Move(*self._view.fixations[-1], _SHORTEST_S, wait_s=wait_s, saccade_s=0.0)

    def _situation(self, worth: Floats) -> foraging.Situation:
        view = self._view
        if self._settings.speed_px_s:
            self._places = _centres(view.grid, self._cells)
        return foraging.Situation(
            self._places,
            self._pictures,
            self._untried,
            np.array([len(self._cells)]),
            self._kinds.likeness[None],
            self._kinds.sameness[None],
            self._confusion,
            worth,
            np.array([self._last]),
            np.array([complex(*view.fixations[-1])]),
            np.array([self._hand]),
            np.array([self._reaches[-1].time_s - view.time_s if self._reaches else 0.0]),
        )

    def _step(self) -> Move:
        view = self._view
        settings = self._settings
        worth = self._worth
        has_no_end = settings.time_limit_s is None and not settings.leave
        if has_no_end and view.time_s - self._fruitful_s > _DESPAIR_S:
            worth = np.full_like(worth, 1 / worth.size)
        now = self._situation(worth)
        if (
            has_no_end and view.time_s - self._fruitful_s > 2 * _DESPAIR_S
        ):  # some targets look like distractors
            now = now._replace(sameness=np.ones_like(now.sameness))
        step = foraging.step(self._habits, self._shared, self._traits, now, view.rng)
        only: list[Any] = [each.item() for each in step[:6]]
        item, target, flight_s, duration_s, click_s, click = only
        if worth is self._worth:
            self._worth = step.worth
        self._untried[0, item] = False
        place = self._places[0, item].item()
        dwell_s = max(
            _SHORTEST_S, duration_s - flight_s, click_s - flight_s - _LONGEST_LEAD_S if target >= 0 else 0
        )
        if target < 0:
            if self._shared.by_gaze:  # to look at it would be to take it, so only attention goes there
                return self._resting(duration_s)
            return Move(place.real, place.imag, dwell_s, saccade_s=flight_s)

        self._last = target
        if self._shared.by_gaze:
            self._hand = place
            self._reaches.append(Reach(view.time_s, item, target))
            return Move(
                place.real,
                place.imag,
                max(dwell_s, settings.select_dwell_s + _SHORTEST_S),
                saccade_s=flight_s,
            )
        self._hand = click
        self._reaches.append(Reach(view.time_s + click_s, item, target))
        click_px = onto_figure(settings, view.grid, self._cells[item], (click.real, click.imag))
        return Move(place.real, place.imag, dwell_s, click_s - flight_s, click_px, saccade_s=flight_s)

    # Along someone else's fixations.

    def _follow(self) -> Move:
        """Take the last fixation for its own, and return the chance of each place being the next."""
        view = self._view
        grid = view.grid
        if grid.layout != self._layout or self._has_changed():
            self._take_in()
        gaze = complex(*view.fixations[-1])
        are_there = np.array(self._are_there(), dtype=bool)
        is_taken = ~are_there & np.array([self._shown[cell] is not None for cell in self._cells], dtype=bool)
        self._shown = grid.cells
        for item in np.flatnonzero(is_taken):
            self._hand = self._places[0, item].item()
            target = int(self._kinds.sameness[:, self._pictures[0, item]].argmax())
            if self._kinds.sameness[target, self._pictures[0, item]] > self._habits.recognition:
                self._last = target
        self._untried[0] &= are_there & (abs(self._places[0] - gaze) > self._shared.item_px / 2)
        if not self._untried.any():
            self._untried[0] = are_there
        if not self._untried.any():
            return self._resting(self._habits.recovery_s)._replace(decision_map=np.ones((1, 1)))

        now = self._situation(self._worth)
        attention = foraging.attention_of(self._habits, self._shared, self._traits, now)
        priorities = foraging.priorities_of(self._habits, self._shared, self._traits, now, attention, 0.0)[0]
        priorities = np.where(self._untried[0], priorities, -np.inf) / math.hypot(
            1, self._habits.choice_noise
        )
        chances = np.exp(priorities - priorities.max())
        chances = (
            1 - _SLIP_OF_THE_EYES
        ) * chances / chances.sum() + _SLIP_OF_THE_EYES * are_there / are_there.sum()
        best = self._places[0, chances.argmax()].item()
        return Move(best.real, best.imag, decision_map=_on_lattice(grid, self._places[0], chances))


def _centres(array: Array, cells: list[int]) -> Places:
    """Return 1 × cells."""
    if isinstance(array, Grid):
        rows, columns = np.divmod(cells, array.columns)
        return np.asarray((columns + 0.5 + 1j * (rows + 0.5)) * array.cell_px)[None]
    x_px, y_px = array.corner_matrix[cells].T + array.item_px / 2
    return np.asarray(x_px + 1j * y_px)[None]


def _on_lattice(array: Array, places: Places, chances: Floats) -> Floats:
    """Return rows × columns, with cells of about one item. An empty cell keeps a little."""
    side_px = array.cell_px if isinstance(array, Grid) else array.item_px
    width_px, height_px = array.size_px
    shape = (max(1, height_px // side_px), max(1, width_px // side_px))
    totals = np.histogram2d(
        places.imag, places.real, shape, ((0, height_px), (0, width_px)), weights=chances
    )[0]
    return np.asarray(totals + _SLIP_OF_THE_EYES / totals.size)
