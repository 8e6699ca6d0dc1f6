"""The two agents that play every design: the floor that every model must beat, and a simple ceiling."""

import math
from collections.abc import Sequence

import numpy as np

from gazeforage.agents.base import Agent, ArrayView, Judgement, Leave, Move, Report, SceneView, Wait, evidence
from gazeforage.agents.playing.body import REACT_S
from gazeforage.agents.playing.briefing import awaits_items
from gazeforage.agents.playing.foraging import foraging_step
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, search_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.arrays import Grid

_FLAT = np.ones((1, 1))
_STOPS = 0.1
"""The chance, at each step, of leaving a patch or of pressing an answer key."""


class _PlaysEverything(Agent):
    needs_targets = False
    plays_any_settings = True
    responds_to = evidence("foraging")

    def refusal(self, task: str, settings: TrialSettings) -> None:
        """It plays every design of every task."""


def _leaves(view: ArrayView) -> bool:
    return foraging_of(view.settings).leave is not None and view.rng.random() < _STOPS


def _taking(view: ArrayView, cell: int) -> Move:
    return foraging_step(view.settings, view.grid.box(cell).centre, click=True)


def _with_nothing_to_take(view: ArrayView) -> Move | Leave:
    """Leave the patch, or where that is not allowed wait for the time limit."""
    if foraging_of(view.settings).leave:
        return Leave(REACT_S)
    return foraging_step(view.settings, view.fixations[-1], click=False)


def _looking_anywhere(view: SceneView) -> Move:
    width, height = view.size_px
    return Move(view.rng.random() * width, view.rng.random() * height, decision_map=_FLAT)


def _guess(view: SceneView) -> Report:
    x_px, y_px, radius_px = (view.rng.random(3) * (*view.size_px, min(view.size_px) / 2)).tolist()
    return Report(x_px, y_px, radius_px)


class Chance(_PlaysEverything):
    """Clicks on a cell drawn uniformly, or off a grid on any item; searches and answers uniformly."""

    def forage(self, views: Sequence[ArrayView]) -> list[Move | Leave]:
        return [Leave() if _leaves(view) else self._any_cell(view) for view in views]

    @staticmethod
    def _any_cell(view: ArrayView) -> Move | Leave:
        if isinstance(view.grid, Grid):
            cell = view.rng.integers(len(view.grid.cells))
        elif any(view.grid.cells):
            cell = view.rng.choice([cell for cell, key in enumerate(view.grid.cells) if key is not None])
        else:
            return _with_nothing_to_take(view)
        return _taking(view, int(cell))._replace(decision_map=_FLAT)

    def search(self, views: Sequence[SceneView]) -> list[Move | Judgement]:
        return [self._any_step(view) for view in views]

    @staticmethod
    def _any_step(view: SceneView) -> Move | Judgement:
        if search_of(view.settings).answer_keys and view.rng.random() < _STOPS:
            return Judgement()
        return _looking_anywhere(view)

    def report(self, views: Sequence[SceneView]) -> list[Report]:
        return [_guess(view) for view in views]


class RandomTarget(_PlaysEverything):
    """Takes any target that is left, whatever its value. In search it goes straight to the target.

    It knows whether one is present, and any `correct_answer` of the settings. It guesses a scene table's.
    """

    oracle_informed = True

    def forage(self, views: Sequence[ArrayView]) -> list[Move | Leave]:
        return [Leave() if _leaves(view) else self._any_target(view) for view in views]

    @staticmethod
    def _any_target(view: ArrayView) -> Move | Leave:
        targets = np.flatnonzero(np.array(view.truth()) >= 0)
        if not len(targets) and not foraging_of(view.settings).stops_when_empty:
            return _with_nothing_to_take(view)
        return _taking(view, int(view.rng.choice(targets if len(targets) else len(view.grid.cells))))

    def search(self, views: Sequence[SceneView]) -> list[Move | Wait | Judgement]:
        return [self._straight_there(view) for view in views]

    def _straight_there(self, view: SceneView) -> Move | Wait | Judgement:
        search = search_of(view.settings)
        box = view.truth()
        if awaits_items(view):
            by_the_clock = all(change.when.time_of(0) < math.inf for change in search.changes)
            return Wait() if by_the_clock else _looking_anywhere(view)
        if search.answer_keys and len(view.fixations) > 1:
            return self.judge([view])[0]
        is_there = box is not None and view.fixations[-1] == box.centre
        if is_there and search.found_dwell_s and view.memory is None:
            view.memory = "has dwelt"
            return Wait(search.found_dwell_s)
        if box is None or (is_there and search.min_saccade_px):  # to stay would spend no budget
            return _looking_anywhere(view)
        return Move(*box.centre)

    def report(self, views: Sequence[SceneView]) -> list[Report]:
        boxes: list[Box | None] = [view.truth() for view in views]
        return [
            _guess(view) if box is None else Report(*box.centre, max(box.width, box.height) / 2)
            for view, box in zip(views, boxes, strict=True)
        ]

    def judge(self, views: Sequence[SceneView]) -> list[Judgement]:
        return [Judgement(self._right_answer(view), confidence=1.0) for view in views]

    @staticmethod
    def _right_answer(view: SceneView) -> str | None:
        given = (search_of(view.settings).correct_answer or "").casefold()
        preferred = [ABSENT, given] if view.truth() is None else [given, PRESENT]
        offered = {answer.casefold(): answer for answer in view.answers}
        return next((offered[answer] for answer in preferred if answer in offered), None)
