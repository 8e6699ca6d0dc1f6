"""The floor that every model must beat."""

from collections.abc import Sequence

import numpy as np

from gazeforage.agents.base import Agent, ArrayView, Move, Report, SceneView
from gazeforage.agents.pace import foraging_step
from gazeforage.protocols.trial_settings import TrialSettings

_FLAT = np.ones((1, 1))


class Chance(Agent):
    """Clicks on a cell drawn uniformly; searches, clicks and sizes its circle uniformly."""

    needs_targets = False

    def refusal(self, task: str, settings: TrialSettings) -> None:
        """It plays every design of every task."""

    def forage(self, views: Sequence[ArrayView]) -> list[Move]:
        centres = [view.grid.box(int(view.rng.integers(len(view.grid.cells)))).centre for view in views]
        return [
            foraging_step(view.settings, centre, click=True)._replace(decision_map=_FLAT)
            for view, centre in zip(views, centres, strict=True)
        ]

    def search(self, views: Sequence[SceneView]) -> list[Move]:
        places = [(view.rng.random(2) * view.size_px).tolist() for view in views]
        return [Move(x_px, y_px, decision_map=_FLAT) for x_px, y_px in places]

    def report(self, views: Sequence[SceneView]) -> list[Report]:
        ranges = [(*view.size_px, min(view.size_px) / 2) for view in views]
        return [Report(*(view.rng.random(3) * top).tolist()) for view, top in zip(views, ranges, strict=True)]
