"""Selection by gaze: noticing that the eyes have stayed on one item."""

import math
from collections import deque
from typing import NamedTuple

from gazeforage.protocols.play.events import Dwelt
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.arrays import Array
from gazeforage.stimuli.prompts import Dwell
from gazeforage.stimuli.screen import Screen

_FRAMES_KEPT = 16


class _Frame(NamedTuple):
    shown_s: float
    screen_id: int
    array: Array
    dwell_s: float


class DwellWatch:
    """Each sample is held against the frame that was on the display. A blink starts the dwell again.

    An item that appears under resting eyes was not chosen, so gaze must first leave it.
    """

    def __init__(self) -> None:
        self._frames: deque[_Frame] = deque(maxlen=_FRAMES_KEPT)
        self._layout: int | None = None
        self._cell: int | None = None
        self._since_s = math.inf

    @property
    def is_watching(self) -> bool:
        return bool(self._frames)

    def flipped(self, frame: Screen, screen_id: int, shown_s: float) -> None:
        if isinstance(frame.prompt, Dwell) and (array := frame.array) is not None:
            self._frames.append(_Frame(shown_s, screen_id, array, frame.prompt.dwell_s))
        else:
            self._frames.clear()

    def add(self, t_s: float, at_px: Point) -> Dwelt | None:
        frame = next((each for each in reversed(self._frames) if each.shown_s <= t_s), None)
        if frame is None:
            return None
        cell = None if math.isnan(at_px[0]) else frame.array.cell_at(*at_px)
        if frame.array.layout != self._layout:
            self._layout = frame.array.layout
            self._since_s = math.inf
        elif cell != self._cell:
            self._since_s = t_s
        self._cell = cell
        if cell is None or frame.array.cells[cell] is None or t_s - self._since_s < frame.dwell_s - 1e-9:
            return None
        self._since_s = math.inf
        return Dwelt(t_s, frame.screen_id, *at_px)
