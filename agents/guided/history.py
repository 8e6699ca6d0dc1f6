"""What one participant keeps from trial to trial, in either task: what was found, where, and what it paid.

A trace is a leaky average across trials. Its rate is assumed; a fit sets only how much it counts.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gazeforage.agents.guided.priority import Floats, Indices, Places

PLACE_HABITS = ("target", "distractor", "usual", "layout", "ignored colour", "prized colour", "avoided")
"""The rows of `History.attraction`."""
AVOIDED = PLACE_HABITS.index("avoided")

_QUICK = 0.5
_SLOW = 0.02
_OF_ANSWERS = 0.12
_OF_COLOURS = 0.1
_OF_VALUES = 0.3
_SATURATION = 8
_VIEWINGS = 8
"""A layout is two thirds learned after so many."""
_MOST_LAYOUTS = 5000
_RAREST_ANSWER = 0.15
_RAREST_TARGET = 0.02
_COLOUR_STEP = 0.5
_ACROSS_DEG = np.arange(-32, 33, dtype=np.float32)
_DOWN_DEG = np.arange(-24, 25, dtype=np.float32)
_TARGET_BLUR_DEG = 2.2
_DISTRACTOR_BLUR_DEG = 1.5


class History:
    def __init__(self) -> None:
        self.values: dict[Hashable, float] = {}
        """What each kind of item is believed to pay."""
        self.prevalence = 0.5
        self.standing_out = 0.5
        """How often the target has been the item of most contrast."""
        self._recent: dict[Hashable, float] = {}
        self._answers: dict[str, float] = {}
        self._places = np.zeros((2, 2, len(_DOWN_DEG), len(_ACROSS_DEG)), np.float32)
        """(quick, slow) × (target, distractor) × rows × columns, in degrees from the array's middle."""
        self._layouts: dict[Hashable, tuple[complex, int]] = {}
        self._ignored: dict[Hashable, float] = {}
        self._prized: dict[Hashable, float] = {}

    def recent(self, kinds: Sequence[Hashable]) -> Floats:
        """Return each kind's share of the recent targets. They are equal if none of them has been one."""
        traces = np.array([self._recent.get(kind, 0.0) for kind in kinds]) + 1e-3
        return np.asarray(traces / traces.sum())

    def note_target(self, kind: Hashable) -> None:
        self._recent = {each: trace * (1 - _QUICK) for each, trace in self._recent.items() if trace > 1e-3}
        self._recent[kind] = self._recent.get(kind, 0.0) + _QUICK

    def note_points(self, kind: Hashable, points: float, rate: float = _OF_VALUES) -> None:
        """The first payment is believed, and each later one moves the belief by `rate` of the surprise."""
        _follow(self.values, kind, points, rate, start=points)

    def expectation_of(self, answer: str) -> float:
        """Return how often "present", or "absent", has lately been the answer."""
        return min(1 - _RAREST_ANSWER, max(_RAREST_ANSWER, self._answers.get(answer, 0.5)))

    def note_presence(self, answers: tuple[str, str], *, had_target: bool) -> None:
        """`answers` are the words for present and absent."""
        _follow(self._answers, answers[0], had_target, _OF_ANSWERS, start=0.5)
        _follow(self._answers, answers[1], not had_target, _OF_ANSWERS, start=0.5)
        prevalence = self.prevalence + _SLOW * (had_target - self.prevalence)
        self.prevalence = min(1 - _RAREST_TARGET, max(_RAREST_TARGET, prevalence))

    def attraction(self, places: Places, colours: Sequence[Hashable], look_of: Indices) -> Floats:
        """Return `PLACE_HABITS` × items. `colours` has an entry for each look."""
        rows = (places.imag - _DOWN_DEG[0] + 0.5).astype(int)
        columns = (places.real - _ACROSS_DEG[0] + 0.5).astype(int)
        on_map = np.ravel_multi_index((rows, columns), self._places.shape[2:], mode="clip")
        traces = self._places.reshape(4, -1)[:, on_map]
        usual = np.log1p(_SATURATION * traces[2:])

        found = np.zeros((len(PLACE_HABITS), len(places)), np.float32)
        found[0] = traces[0]
        found[1] = -traces[1]
        found[2] = usual[0]
        found[AVOIDED] = -usual[1]
        if known := self._layouts.get(_layout_of(places)):
            place, n_viewings = known
            found[3, abs(places - place).argmin()] = 1 - math.exp(-n_viewings / _VIEWINGS)
        found[4] = np.array([-max(0.0, self._ignored.get(colour, 0.0)) for colour in colours])[look_of]
        if self._prized:
            most = max(1e-9, *map(abs, self._prized.values()))
            found[5] = np.array([abs(self._prized.get(colour, 0.0)) / most for colour in colours])[look_of]
        return found

    def note_places(self, places: Places, target: int, oddness: Floats) -> None:
        """Mark the target's place, if it is not -1, and each distractor's by how much it stood out."""
        marks = np.zeros(self._places.shape[1:], np.float32)
        if target >= 0:
            marks[0] = _blurred(places[target : target + 1], np.ones(1, np.float32), _TARGET_BLUR_DEG)
            self._note_layout(places, complex(places[target]))
        if oddness.any():
            marks[1] = _blurred(places, oddness, _DISTRACTOR_BLUR_DEG)
        self._places[0] += _QUICK * (marks - self._places[0])
        self._places[1] += _SLOW * (marks - self._places[1])
        self._places += 1e-12  # so that no trace gets small enough to slow the arithmetic

    def _note_layout(self, places: Places, target: complex) -> None:
        layout = _layout_of(places)
        place, n_viewings = self._layouts.pop(layout, (target, 0))
        self._layouts[layout] = (target, 1 + n_viewings if place == target else 0)
        if len(self._layouts) > _MOST_LAYOUTS:
            del self._layouts[next(iter(self._layouts))]

    def note_colours(self, of_target: Hashable | None, of_odd: Sequence[Hashable], points: int) -> None:
        """A colour that keeps standing out in vain is ignored. One that comes with points is prized."""
        for colour in {*self._ignored, *of_odd}:
            in_vain = (colour in of_odd) - (colour == of_target)
            _follow(self._ignored, colour, in_vain, _OF_COLOURS, start=0.0)
            if abs(self._ignored[colour]) < 1e-3:
                del self._ignored[colour]
        if points > 0:
            for colour in (of_target, *of_odd):
                _follow(self._prized, colour, points, _OF_COLOURS, start=0.0)


def colour_names(colours: Floats) -> list[Hashable]:
    """Return a name for each row of `features.colours_of`. Colours that are close share one."""
    return list(map(tuple, (colours / _COLOUR_STEP).round().astype(int).tolist()))


def _follow(traces: dict[Any, float], key: Hashable, value: float, rate: float, *, start: float) -> None:
    trace = traces.get(key, start)
    traces[key] = trace + rate * (value - trace)


def _layout_of(places: Places) -> bytes:
    return np.sort(places).tobytes()


def _blurred(places: Places, weights: Floats, sd_deg: float) -> Floats:
    across = np.exp(np.maximum(np.square(_ACROSS_DEG - places.real[:, None]) / (-2 * sd_deg**2), -15))
    down = np.exp(np.maximum(np.square(_DOWN_DEG - places.imag[:, None]) / (-2 * sd_deg**2), -15))
    return np.asarray((down.T * weights) @ across)
