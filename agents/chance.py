"""The two agents that play every design: the floor that every model must beat, and a simple ceiling."""

from collections.abc import Sequence

import numpy as np

from gazeforage.agents.base import Agent, ArrayView, Move, Report, SceneView
from gazeforage.agents.pace import foraging_step
from gazeforage.protocols.search.settings import ABSENT, PRESENT
from gazeforage.protocols.trial_settings import TrialSettings

_FLAT = np.ones((1, 1))
_STOPS = 0.1
"""The chance, at each step, of leaving a patch or of pressing an answer key."""


class _PlaysEverything(Agent):
    needs_targets = False
    plays_any_settings = True

    def refusal(self, task: str, settings: TrialSettings) -> None:
        """It plays every design of every task."""


def _taking(view: ArrayView, cell: int) -> Move:
    move = foraging_step(view.settings, view.grid.box(cell).centre, click=True)
    if view.settings.foraging.leave is None:
        return move
    return move._replace(leave=bool(view.rng.random() < _STOPS))


def _looking_anywhere(view: SceneView) -> Move:
    x_px, y_px = (view.rng.random(2) * view.size_px).tolist()
    return Move(x_px, y_px, decision_map=_FLAT)


def _any_answer(view: SceneView) -> str:
    return view.answers[view.rng.integers(len(view.answers))]


def _guess(view: SceneView) -> Report:
    x_px, y_px, radius_px = (view.rng.random(3) * (*view.size_px, min(view.size_px) / 2)).tolist()
    return Report(x_px, y_px, radius_px)


class Chance(_PlaysEverything):
    """Clicks on a cell drawn uniformly, or off a grid on any item; searches and answers uniformly."""

    def forage(self, views: Sequence[ArrayView]) -> list[Move]:
        return [_taking(view, self._any_cell(view))._replace(decision_map=_FLAT) for view in views]

    @staticmethod
    def _any_cell(view: ArrayView) -> int:
        if view.settings.foraging.fills_cells:
            return int(view.rng.integers(len(view.grid.cells)))
        return int(view.rng.choice([cell for cell, key in enumerate(view.grid.cells) if key is not None]))

    def search(self, views: Sequence[SceneView]) -> list[Move]:
        moves = []
        for view in views:
            move = _looking_anywhere(view)
            if view.settings.search.answer_keys and view.rng.random() < _STOPS:
                move = move._replace(answer=_any_answer(view))
            moves.append(move)
        return moves

    def report(self, views: Sequence[SceneView]) -> list[Report]:
        return [_guess(view) for view in views]


class RandomTarget(_PlaysEverything):
    """Takes any target that is left, whatever its value. In search it goes straight to the target.

    It knows whether one is present, and guesses any other answer.
    """

    oracle_informed = True

    def forage(self, views: Sequence[ArrayView]) -> list[Move]:
        moves = []
        for view in views:
            targets = np.flatnonzero(np.array(view.truth()) >= 0)
            moves.append(
                _taking(view, int(view.rng.choice(targets if len(targets) else len(view.grid.cells))))
            )
        return moves

    def search(self, views: Sequence[SceneView]) -> list[Move]:
        moves = []
        for view in views:
            box = view.truth()
            move = _looking_anywhere(view)._replace(decision_map=None) if box is None else Move(*box.centre)
            if view.settings.search.min_saccade_px and box is not None and view.fixations[-1] == box.centre:
                move = _looking_anywhere(view)._replace(decision_map=None)  # or no budget would be spent
            moves.append(
                move._replace(answer=self._answer(view)) if view.settings.search.answer_keys else move
            )
        return moves

    def report(self, views: Sequence[SceneView]) -> list[Report]:
        reports = []
        for view in views:
            box = view.truth()
            place = _guess(view) if box is None else Report(*box.centre, max(box.width, box.height) / 2)
            reports.append(place._replace(answer=self._answer(view), confidence=1.0))
        return reports

    @staticmethod
    def _answer(view: SceneView) -> str | None:
        right = ABSENT if view.truth() is None else PRESENT
        if right in view.answers:
            return right
        return _any_answer(view) if view.answers else None
