"""A trial's rows of `saccades`, from the inputs in its journal."""

import math
from typing import Any

from gazeforage.protocols.events import Fixation, Held, Saccade
from gazeforage.stimuli.geometry import Point


class SaccadeLog:
    """It is given a trial's gaze events in order."""

    def __init__(self) -> None:
        self._resting_px: Point | None = None
        self._saccades: list[tuple[Saccade, Point | None]] = []

    def add(self, event: Fixation | Held | Saccade) -> None:
        if isinstance(event, Saccade):
            self._saccades.append((event, self._resting_px))
        seen = event.x_px is not None and event.y_px is not None
        self._resting_px = (event.x_px, event.y_px) if seen else None  # type: ignore[assignment]

    def rows(self, onset_s: float, duration_s: float | None, n_counted: int | None) -> list[dict[str, Any]]:
        """Return the saccades that overlap the stimulus. `n_counted` is how many spent a search's budget."""
        offset_s = math.inf if duration_s is None else round(onset_s + duration_s, 6)
        rows = []
        spent = 0
        for saccade, from_px in self._saccades:
            may_count = not saccade.blink and saccade.onset_s >= onset_s
            counted = may_count and spent < (n_counted or 0)
            spent += counted
            if counted or (saccade.t_s > onset_s and saccade.onset_s < offset_s):
                rows.append(
                    {
                        "onset_s": round(saccade.onset_s - onset_s, 6),
                        "duration_s": round(saccade.t_s - saccade.onset_s, 6),
                        "amplitude_px": _amplitude_px(saccade, from_px),
                        "blink": saccade.blink,
                        "counted": None if n_counted is None else counted,
                    }
                )
        return rows


def _amplitude_px(saccade: Saccade, from_px: Point | None) -> float | None:
    if from_px is None or saccade.x_px is None or saccade.y_px is None:
        return None
    return round(math.dist(from_px, (saccade.x_px, saccade.y_px)), 2)
