"""A trial's saccades, from the inputs in its journal."""

import math

from gazeforage.protocols.events import Fixation, Held, Saccade
from gazeforage.protocols.trial import SaccadeMade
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

    def during(self, onset_s: float, duration_s: float | None) -> list[SaccadeMade]:
        """Return the saccades that overlap a stimulus."""
        offset_s = math.inf if duration_s is None else round(onset_s + duration_s, 6)
        return [
            SaccadeMade(
                onset_s=round(saccade.onset_s - onset_s, 6),
                duration_s=round(saccade.t_s - saccade.onset_s, 6),
                amplitude_px=_amplitude_px(saccade, from_px),
                blink=saccade.blink,
            )
            for saccade, from_px in self._saccades
            if (saccade.t_s > onset_s or saccade.onset_s == onset_s) and saccade.onset_s < offset_s
        ]


def _amplitude_px(saccade: Saccade, from_px: Point | None) -> float | None:
    if from_px is None or saccade.x_px is None or saccade.y_px is None:
        return None
    return round(math.dist(from_px, (saccade.x_px, saccade.y_px)), 2)
