"""The count of a search's saccades, and whether gaze has found its target."""

import math

from gazeforage.protocols.play.events import Saccade
from gazeforage.protocols.play.stage import tidy_s
from gazeforage.protocols.tasks.search.settings import SearchSettings
from gazeforage.stimuli.geometry import Box, Point


class Tally:
    """`at_px` is the last landing. `found_at_s` is when a dwell on the target will be long enough."""

    def __init__(self, search: SearchSettings, budget: int | None) -> None:
        self._search = search
        self._budget = budget
        self._on_target_since_s: float | None = None
        self._is_in_flight = False
        self.at_px: Point | None = None
        self.found_at_s = math.inf
        self.n_saccades = 0
        self.saccades_to_target: int | None = None
        self.too_small: list[Saccade] = []

    def take_off(self) -> None:
        """The eyes have left. If they land on the target again, their dwell goes on."""
        self._is_in_flight = True
        self.found_at_s = math.inf

    def land(self, saccade: Saccade, from_px: Point | None, *, is_decided: bool) -> None:
        """Take a saccade that began during the search. One whose size is not known counts."""
        self._is_in_flight = False
        self.at_px = None if saccade.x_px is None or saccade.y_px is None else (saccade.x_px, saccade.y_px)
        if saccade.blink or is_decided:
            return
        least_px = self._search.min_saccade_px
        if least_px and from_px and self.at_px and math.dist(from_px, self.at_px) < least_px:
            self.too_small.append(saccade)
        else:
            self.n_saccades += 1

    def look(self, target: Box | None, t_s: float) -> None:
        """Note what is seen from the last landing: a target in this box, or none."""
        dwell_s = self._search.found_dwell_s
        if self.saccades_to_target is not None or (dwell_s and self._is_in_flight):
            return
        if not (target and self.at_px and target.contains(*self.at_px, self._search.target_margin_px)):
            self._on_target_since_s = None
            self.found_at_s = math.inf
        elif dwell_s is None:
            self.find()
        else:
            if self._on_target_since_s is None:
                self._on_target_since_s = t_s
            self.found_at_s = tidy_s(max(t_s, self._on_target_since_s + dwell_s))

    def find(self) -> None:
        self.saccades_to_target = self.n_saccades
        self.found_at_s = math.inf

    def reason_to_end(self) -> str | None:
        if self.saccades_to_target is not None and self._search.stop_on_target:
            return "found"
        return "budget" if self.n_saccades == self._budget else None
