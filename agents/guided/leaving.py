"""When to leave a patch: the recent rate of reward, against the average with travel included."""

import math

_KEPT = 0.9
"""The weight that earlier patches keep in the average, as each new one begins."""


class Ledger:
    """What one participant has earned."""

    def __init__(self, recent_s: float) -> None:
        self._recent_s = recent_s
        self._points = 0.0
        self._time_s = 0.0
        self._n_patches = 0.0
        self.recent_rate = 0.0

    def enter_patch(self, hoped_rate: float) -> None:
        """A patch is expected to pay as the earlier ones did, and the first at `hoped_rate`."""
        self.recent_rate = self._points / self._time_s if self._points > 0 else hoped_rate
        self._points *= _KEPT
        self._time_s *= _KEPT
        self._n_patches = _KEPT * self._n_patches + 1

    def earn(self, points: float, elapsed_s: float) -> None:
        """Add a stretch of time, with the points that came at its end."""
        self.recent_rate = self.recent_rate * math.exp(-elapsed_s / self._recent_s) + points / self._recent_s
        self._points += points
        self._time_s += elapsed_s

    def share_of_average(self, travel_s: float) -> float:
        """Return the recent rate over the average one; infinity until something has been earned."""
        if self._points <= 0:
            return math.inf
        return self.recent_rate * (self._time_s + self._n_patches * travel_s) / self._points
