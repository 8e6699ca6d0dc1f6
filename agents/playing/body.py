"""A simulated participant's eyes and hands: the actions that are under way, and when they happen."""

import math
from bisect import insort
from collections import deque
from collections.abc import Callable
from operator import attrgetter

import numpy as np

from gazeforage.agents.base import Move
from gazeforage.protocols.planning.randomness import Stream, stream_rng
from gazeforage.protocols.play.events import Dwelt, Held, Key, Press, Release, Saccade, SaccadeBegan
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.prompts import SPACE, Circle

Action = Dwelt | Held | Key | Press | Release | Saccade | SaccadeBegan
_ON_A_SCREEN = (Dwelt, Held, Key, Press)
_TIME = attrgetter("t_s")

# The pace of everything that no model predicts.
READ_S = 2.0
PICK_S = 0.8
REACH_DOT_S = 0.2
REACT_S = 0.4
_LONGEST_REACH_S = 2
"""The hand may click this long after the eyes have moved on."""


def to_ms(seconds: float) -> float:
    return round(seconds * 1e3) / 1e3


def _tidy(x_px: float, y_px: float) -> Point:
    return round(float(x_px) * 1e2) / 1e2, round(float(y_px) * 1e2) / 1e2


class Body:
    def __init__(self, seed: int, number: int) -> None:
        self.actions: deque[Action] = deque()
        self.step_s = math.inf
        """When the model is needed, once the actions are done."""
        self.gaze_px: Point | None = None
        self.fixations: list[Point] = []
        """Of the present trial. Its view holds this very list."""
        self.screen_id = 0
        self.awaits_saccade = False
        """Whether the screen wants to hear of a saccade as it begins."""
        self._in_flight: Saccade | None = None
        self._seed = seed
        self._number = number

    @property
    def is_waiting(self) -> bool:
        """Whether the model is needed next. The hand may still be on its way to a click."""
        if not self.actions:
            return self.step_s < math.inf
        return self.step_s < self.actions[0].t_s and all(isinstance(each, Press) for each in self.actions)

    @property
    def next_s(self) -> float:
        """When it next acts or needs the model."""
        if not self.actions or self.is_waiting:
            return self.step_s
        saccade = self._about_to_begin()
        return self.actions[0].t_s if saccade is None else saccade.onset_s

    def _about_to_begin(self) -> Saccade | None:
        """Return the next action, if it is a saccade whose start the screen wants and has not had."""
        action = self.actions[0]
        if self.awaits_saccade and isinstance(action, Saccade) and action is not self._in_flight:
            return action
        return None

    def rng(self, stream: Stream, *position: int) -> np.random.Generator:
        return stream_rng(self._seed, stream, self._number, *position)

    def pop(self) -> Action:
        saccade = self._about_to_begin()
        if saccade is not None:
            self._in_flight = saccade
            return SaccadeBegan(saccade.onset_s)
        action = self.actions.popleft()
        if isinstance(action, _ON_A_SCREEN):
            action.screen = self.screen_id
            if type(action) is Held:
                self.gaze_px = (action.x_px, action.y_px)
        elif type(action) is Saccade and action.x_px is not None and action.y_px is not None:
            self.gaze_px = (action.x_px, action.y_px)
            self.fixations.append(self.gaze_px)
        return action

    def stop(self) -> None:
        """Drop whatever was under way, but for a saccade that has begun."""
        if self.actions:
            self.drop(lambda action: True)
        self.step_s = math.inf

    def drop(self, is_dropped: Callable[[Action], bool]) -> None:
        """Drop some of the actions to come. A saccade that has begun cannot be called back."""
        self.actions = deque(each for each in self.actions if each is self._in_flight or not is_dropped(each))

    def _plan(self, action: Action) -> None:
        insort(self.actions, action, key=_TIME)

    def press_key(self, t_s: float, key: str = SPACE) -> None:
        self._plan(Key(to_ms(t_s), 0, key))

    def click(self, t_s: float, at_px: Point) -> None:
        self._plan(Press(to_ms(t_s), 0, *_tidy(*at_px)))

    def dwell(self, t_s: float, at_px: Point) -> None:
        self._plan(Dwelt(to_ms(t_s), 0, *_tidy(*at_px)))

    def move(self, move: Move, onset_s: float, *, always_saccades: bool) -> float:
        """Make a move's saccade, and return when it lands. `onset_s` is when the stimulus appeared."""
        start_s = self.step_s + move.wait_s
        landing_s = to_ms(start_s + move.saccade_s)
        end_s = to_ms(landing_s + move.dwell_s)
        clicks_in_time = 0 <= (move.click_after_s or 0) <= move.dwell_s + _LONGEST_REACH_S
        if min(move.wait_s, move.saccade_s) < 0 or not clicks_in_time or end_s <= self.step_s:
            raise GazeforageError(
                f"A move must take time, and click within its dwell or soon after; found {move[:7]}."
            )
        place = _tidy(move.x_px, move.y_px)
        if always_saccades or place != self.gaze_px:
            # Rounding must not put the first saccade before the stimulus, where it would not count.
            self._plan(Saccade(landing_s, max(onset_s, to_ms(start_s)), *place))
        self.step_s = end_s
        return landing_s

    def size_circle(self, t_s: float, circle: Circle, radius_px: float) -> None:
        """Hold a button just long enough to reach a radius, and confirm."""
        wanted_px = min(circle.max_px, max(circle.min_px, radius_px))
        steps = round((wanted_px - circle.start_px) / circle.step_px)
        if steps:
            repeats = abs(steps) - 1
            hold_s = circle.repeat_after_s / 2
            if repeats:
                hold_s = circle.repeat_after_s + (repeats - 0.5) * circle.repeat_every_s
            press = Press(to_ms(t_s), 0, 0.0, 0.0, "left" if steps > 0 else "right")
            t_s = round(press.t_s + hold_s, 6)
            self.actions += (press, Release(t_s, press.button))
        self.press_key(t_s + REACT_S)
