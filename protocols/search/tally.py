"""What the eyes have done in a running search: the saccades that count, and whether they found the target."""

import math

from gazeforage.protocols.events import Saccade
from gazeforage.protocols.search.drawing import SearchTrial
from gazeforage.stimuli.geometry import Point


class Tally:
    def __init__(self, trial: SearchTrial) -> None:
        self._search = trial.settings.search
        self._target = trial.dealt.target
        self._budget = trial.record.max_saccades
        self._at_px: Point | None = None
        self.n_saccades = 0
        self.saccades_to_target: int | None = None
        self.too_small: list[Saccade] = []

    def add(self, saccade: Saccade, from_px: Point | None) -> None:
        """Take a saccade that began during the search. One whose size is not known counts."""
        self._at_px = None if saccade.x_px is None or saccade.y_px is None else (saccade.x_px, saccade.y_px)
        if saccade.blink:
            return
        least_px = self._search.min_saccade_px
        if least_px and from_px and self._at_px and math.dist(from_px, self._at_px) < least_px:
            self.too_small.append(saccade)
        else:
            self.n_saccades += 1

    def look(self) -> None:
        """Note that the scene is seen from the last landing."""
        if self._target is None or self._at_px is None or self.saccades_to_target is not None:
            return
        if self._target.contains(*self._at_px, self._search.target_margin_px):
            self.saccades_to_target = self.n_saccades

    def reason_to_end(self) -> str | None:
        if self.saccades_to_target is not None and self._search.stop_on_target:
            return "found"
        return "budget" if self.n_saccades == self._budget else None
