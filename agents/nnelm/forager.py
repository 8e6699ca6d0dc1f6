"""nnELM at the foraging task. This is our extension: the published model searches for one target.

Each item of the array is one cell of the model. Template responses to every memorised picture give a
posterior, for each target, that a cell holds it. The forager clicks the most valuable item that it is
sure of, and otherwise looks where the value-weighted posteriors promise most.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from gazeforage.agents.base import ArrayView, Move
from gazeforage.agents.nnelm.lattice import CELL_PX, Lattice, Map
from gazeforage.agents.nnelm.observer import Observer, template
from gazeforage.agents.nnelm.scene_features import SceneFeatures
from gazeforage.agents.playing.foraging import STEP_S, foraging_step
from gazeforage.protocols.tasks.foraging.settings import foraging_of

_TARGET_ODDS = 0.3 / 0.7
"""Before any look, that an item is some target: the published prevalence."""
_SURE = 0.9
_RECOGNISED = 0.99
"""Without an oracle, the cosine at which an item's features count as the target's."""


@dataclass(slots=True)
class _LayoutEvidence:
    """What is known of one layout, as targets × rows × columns. A shuffle makes it worthless."""

    number: int
    templates: Map
    evidence: NDArray[np.float64]


@dataclass(frozen=True)
class Forager:
    features: SceneFeatures
    observer_of: Callable[[Lattice], Observer]
    decision_maps: Callable[[Observer, Map], Map]
    oracle_informed: bool

    def move(self, view: ArrayView) -> Move:
        grid = view.grid
        size_px = (grid.columns * CELL_PX, grid.rows * CELL_PX)
        observer = self.observer_of(Lattice(grid.rows, grid.columns, size_px))
        posteriors = self._look(view, observer)
        values = np.array(view.values)
        wanted = values >= self._aspiration(view)
        worth = (posteriors * (values * wanted)[:, None, None]).sum(0)
        sure = np.where(posteriors[wanted].sum(0) >= _SURE, worth, 0)
        if click := bool(sure.any()):
            decision_map = sure
        else:
            weights = worth + 1e-12  # an array can be empty of all that is wanted
            decision_map = self.decision_maps(observer, weights[None] / weights.sum())[0]
        step = foraging_step(view.settings, grid.box(int(decision_map.argmax())).centre, click=click)
        return step._replace(decision_map=decision_map)

    def _aspiration(self, view: ArrayView) -> float:
        """Return the least value worth a click: the top value, times the share of time that is to spare."""
        settings = foraging_of(view.settings)
        spare_s = settings.longest_s - view.time_s - view.clicks_left * STEP_S[settings.timing][True]
        return max(view.values) * spare_s / settings.longest_s

    def _look(self, view: ArrayView, observer: Observer) -> NDArray[np.float64]:
        """Take in the present fixation, and return each target's posterior in each cell."""
        shape = (len(view.targets), *observer.lattice.shape)
        if view.memory is None or view.memory.number != view.grid.layout:
            indicator, similarity = (each.reshape(shape) for each in self._templates(view))
            view.memory = _LayoutEvidence(view.grid.layout, template(indicator, similarity), np.zeros(shape))
        layout: _LayoutEvidence = view.memory
        fixated = observer.lattice.locate(*(px * CELL_PX / view.grid.cell_px for px in view.fixations[-1]))
        looks = observer.evidence([fixated] * shape[0], layout.templates, [view.rng] * shape[0])
        layout.evidence = observer.preset.retention * layout.evidence + looks
        log_odds = layout.evidence + np.log(_TARGET_ODDS / shape[0])
        occupied = np.array([key is not None for key in view.grid.cells]).reshape(shape[1:])
        return np.asarray(softmax(np.concatenate([log_odds, np.zeros_like(log_odds[:1])]), 0)[:-1] * occupied)

    def _templates(self, view: ArrayView) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the indicator and the similarity, as targets × cells."""
        targets = np.array([self.features.item(key) for key in view.targets])
        cosine_of = {key: (targets * self.features.item(key)).sum(1) for key in set(view.grid.cells) if key}
        blank = np.zeros(len(targets))
        cosines = np.array([cosine_of[key] if key else blank for key in view.grid.cells]).T.copy()
        if self.oracle_informed:
            present = np.array(view.truth()) == np.arange(len(targets))[:, None]
        else:
            present = cosines >= _RECOGNISED
        return present - 0.5, cosines - 0.5
