"""Whether `nnelm-fitted` has recognised the target, and how likely it thinks a target that it has not.

The chance of recognising it at a distance was fitted to people's clicks. The rest is assumed.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from gazeforage.agents.nnelm.fitted.readout import Flat, Steady
from gazeforage.agents.nnelm.fitted.viewing import seeming_distance_px
from gazeforage.agents.nnelm.report import ClickModel
from gazeforage.protocols.tasks.search.settings import SearchSettings
from gazeforage.stimuli.geometry import Box, Point

_LOST_TO_MEMORY = 0.5
"""From the log odds of recognition, for each doubling of the objects in memory."""
_HEED_OF_PREVALENCE = 0.2
_WEARINESS = 0.01
"""Each fixation lowers the log odds of presence by this much, wherever it falls."""
_QUITS_AT = -0.7
_QUITTING_SD = 0.2
"""The log odds of presence at which a participant says "absent", and their SD between people."""


class Presence:
    """One search. `n_objects` are in memory, and `target` is None if none of them is there."""

    def __init__(
        self,
        search: SearchSettings,
        scene: Steady,
        click: ClickModel,
        n_objects: int,
        target: Box | None,
        rng: np.random.Generator,
    ) -> None:
        self._search = search
        self._scene = scene
        self._slope = click.seen_slope
        self._intercept = click.seen_intercept + click.ease_slope * scene.ease
        self._intercept -= _LOST_TO_MEMORY * math.log2(n_objects)
        self._target = target
        self._has_stopped = False
        self._difficulty = rng.logistic()
        self._nearest_px: Flat | float = math.inf
        self._n_covered = 0

    def _log_odds_of_recognising(self, distance_px: Flat) -> Flat:
        seen_px = self._scene.scale.vision * distance_px
        return np.asarray(self._intercept + self._slope * np.log(np.maximum(seen_px, 36) / 100))

    def has_recognised(self, fixations: Sequence[Point]) -> bool:
        if self._target is None:
            return False
        distances_px = np.array([math.dist(at_px, self._target.centre) for at_px in fixations], np.float32)
        nearest_px = seeming_distance_px(self._search, distances_px).min()
        return bool(self._log_odds_of_recognising(nearest_px) > self._difficulty)

    def stops_to_look(self, fixations: Sequence[Point]) -> bool:
        """Return True once: when the eyes have first come near a target that is recognised."""
        if self._has_stopped or self._target is None or not self.has_recognised(fixations):
            return False
        self._has_stopped = self._target.contains(*fixations[-1], self._search.target_margin_px)
        return self._has_stopped

    def log_odds(self, fixations: Sequence[Point]) -> float:
        """Return the log odds that a target is there, given that these fixations have not shown one."""
        for at_px in fixations[self._n_covered :]:
            distance_px = self._scene.scale.unit_px * self._scene.nearest_cells([at_px])
            seeming_px = seeming_distance_px(self._search, distance_px)
            self._nearest_px = np.minimum(self._nearest_px, seeming_px)
        self._n_covered = len(fixations)
        missed = expit(-self._log_odds_of_recognising(np.asarray(self._nearest_px)))
        expected = np.exp(self._scene.log_prior)
        share_present = 0.5 if self._search.absent_share is None else 1 - self._search.absent_share
        at_first = _HEED_OF_PREVALENCE * float(logit(min(0.9, max(0.1, share_present))))
        return at_first + math.log((missed * expected).sum() / expected.sum()) - _WEARINESS * len(fixations)

    def gives_up(self, fixations: Sequence[Point], trait: float) -> bool:
        return len(fixations) > 2 and self.log_odds(fixations) < _QUITS_AT + _QUITTING_SD * trait
