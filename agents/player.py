"""An agent as an input device: screens in, timed gaze, clicks and keys out."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from gazeforage.agents.base import Agent, ArrayView, Move, Report, SceneView
from gazeforage.protocols.events import Held, Key, Press, Release, Saccade
from gazeforage.protocols.randomness import Stream, stream_rng
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.screen import Grid, Number, Outline, Picture, Screen

Action = Held | Key | Press | Release | Saccade

# The pace of everything that no model predicts.
READ_S = 2.0
PICK_S = 0.8
REACH_DOT_S = 0.2
REACT_S = 0.4


def _ms(seconds: float) -> float:
    return round(seconds * 1e3) / 1e3


def _px(place: float) -> float:
    return round(float(place) * 1e2) / 1e2


class Player:
    """One simulated participant.

    Tell it of each screen with `see`. At `next_s` it either has an action to `pop`, or is `waiting` for
    the model, and `decide` then serves any number of players with one call.

    It never fails a recognition test: it matches the pictures before it with those it was shown.
    """

    def __init__(self, agent: Agent, *, seed: int, slot: int, truth: Callable[[], Any]) -> None:
        self.agent = agent
        self.gaze_px: Point | None = None
        """Where the eyes are, from the start dot until the array or scene goes."""
        self._seed, self._slot = seed, slot
        self._truth = truth
        self._traits: dict[Agent, Any] = {}
        self._actions: deque[Action] = deque()
        self._step_s = math.inf
        self._phase = ""
        self._screen_id = 0
        self._value_of: dict[str, int] = {}
        self._cue = ""
        self._onset_s = 0.0
        self._radius_px = 0.0
        self._view: Any = None

    @property
    def next_s(self) -> float:
        """When it next acts or needs the model; infinite if it only waits for the screen to change."""
        return self._actions[0].t_s if self._actions else self._step_s

    @property
    def waiting(self) -> bool:
        return not self._actions and self._step_s < math.inf

    def pop(self) -> Action:
        """Return the action due at `next_s`, made on the screen last seen."""
        action = self._actions.popleft()
        if isinstance(action, Saccade | Held) and action.x_px is not None and action.y_px is not None:
            self.gaze_px = (action.x_px, action.y_px)
        if isinstance(action, Saccade):
            self._view.fixations.append(self.gaze_px)
        elif not isinstance(action, Release):
            action.screen = self._screen_id
        return action

    def see(self, screen: Screen, screen_id: int, t_s: float, trial: int) -> None:
        """Take in a screen that appeared at `t_s`. `trial` only addresses the noise."""
        self._screen_id = screen_id
        phase, previous = screen.phase, self._phase
        self._phase = phase
        if phase == previous == "array":
            self._read_array(screen)
        elif not phase == previous == "radius":
            self._actions.clear()
            self._step_s = math.inf
            if phase in ("array", "scene"):
                self._start_looking(screen, t_s, trial)
            else:
                self.gaze_px = None
                self._answer(screen, t_s)

    def _answer(self, screen: Screen, t_s: float) -> None:
        match screen.phase:
            case "cue":
                self._cue = _elements(screen, Picture)[0].key
            case "start_dot" if spot := screen.spot:
                self._actions.append(Held(_ms(t_s + REACH_DOT_S + spot.dwell_s), 0, spot.x_px, spot.y_px))
            case "location":
                self._step_s = t_s
            case "radius":
                self._size_circle(t_s + REACT_S)
            case "instructions":
                self._actions.append(Key(_ms(t_s + READ_S), 0))
            case "memorise":
                pairs = zip(_elements(screen, Number), _elements(screen, Picture), strict=True)
                self._value_of = {key: value for value, key in sorted((n.value, p.key) for n, p in pairs)}
                self._actions.append(Key(_ms(t_s + READ_S), 0))
            case "recognise_value":
                asked = _elements(screen, Number)[0].value
                self._pick((p for p in _elements(screen, Picture) if self._value_of[p.key] == asked), t_s)
            case "recognise_targets":
                chosen = [outline.box for outline in _elements(screen, Outline)]
                known = (p for p in _elements(screen, Picture) if p.key in self._value_of)
                self._pick((p for p in known if p.box not in chosen), t_s)

    def _pick(self, pictures: Iterable[Picture], t_s: float) -> None:
        self._actions.append(Press(_ms(t_s + PICK_S), 0, *next(iter(pictures)).box.centre))

    def _start_looking(self, screen: Screen, t_s: float, trial: int) -> None:
        self._onset_s = self._step_s = t_s
        agent = self.agent.playing("search" if screen.phase == "scene" else "foraging")
        if agent not in self._traits:
            self._traits[agent] = agent.draw_traits(stream_rng(self._seed, Stream.TRAITS, self._slot))
        common: dict[str, Any] = {
            "rng": stream_rng(self._seed, Stream.AGENT, self._slot, trial),
            "fixations": [self.gaze_px],
            "traits": self._traits[agent],
        }
        if agent.oracle_informed:
            common["truth"] = self._truth
        if screen.phase == "scene":
            scene = _elements(screen, Picture)[0].key
            self._view = SceneView(scene=scene, cue=self._cue, size_px=screen.size_px, **common)
        else:
            targets, values = tuple(self._value_of), tuple(self._value_of.values())
            grid = _elements(screen, Grid)[0]
            self._view = ArrayView(grid=grid, targets=targets, values=values, clicks_left=0, **common)
            self._read_array(screen)

    def _read_array(self, screen: Screen) -> None:
        view, grid = self._view, _elements(screen, Grid)[0]
        if grid.layout != view.grid.layout:
            self._actions = deque(action for action in self._actions if not isinstance(action, Press))
        view.grid = grid
        view.score, view.clicks_left = (number.value for number in _elements(screen, Number))

    def _size_circle(self, t_s: float) -> None:
        """Hold a button just long enough to reach the reported radius, and confirm."""
        radius = self.agent.protocol.search.radius
        wanted_px = min(radius.max_px, max(radius.min_px, self._radius_px))
        steps = round((wanted_px - radius.start_px) / radius.step_px)
        if steps:
            repeats = abs(steps) - 1
            hold_s = radius.repeat_after_s / 2
            if repeats:
                hold_s = radius.repeat_after_s + (repeats - 0.5) * radius.repeat_every_s
            press = Press(_ms(t_s), 0, 0.0, 0.0, "left" if steps > 0 else "right")
            t_s = round(press.t_s + hold_s, 6)
            self._actions += (press, Release(t_s, press.button))
        self._actions.append(Key(_ms(t_s + REACT_S), 0))

    def _move(self, move: Move) -> None:
        start_s = self._step_s + move.wait_s
        landing_s = _ms(start_s + move.saccade_s)
        end_s = _ms(landing_s + move.dwell_s)
        click_after_s = move.click_after_s or 0
        if (
            min(move.wait_s, move.saccade_s) < 0
            or not 0 <= click_after_s <= move.dwell_s
            or end_s <= self._step_s
        ):
            raise GazeforageError(f"A move must take time, and click within its dwell; found {move[:7]}.")
        place = (_px(move.x_px), _px(move.y_px))
        if self._phase == "scene" or place != self.gaze_px:
            # Rounding must not put the first saccade before the stimulus, where it would not count.
            self._actions.append(Saccade(landing_s, max(self._onset_s, _ms(start_s)), *place))
        if self._phase == "array" and move.click_after_s is not None:
            click_px = place if move.click_px is None else (_px(move.click_px[0]), _px(move.click_px[1]))
            self._actions.append(Press(_ms(landing_s + click_after_s), 0, *click_px))
        self._step_s = end_s

    def _report(self, report: Report) -> None:
        t_s = _ms(self._step_s + report.location_time_s)
        self._actions.append(Press(t_s, 0, _px(report.x_px), _px(report.y_px)))
        self._radius_px, self._step_s = float(report.radius_px), math.inf

    @staticmethod
    def decide(agent: Agent, players: Iterable["Player"]) -> None:
        """Give waiting players their next actions, with one call of the model for each kind of question."""
        by_phase: dict[str, list[Player]] = {}
        for player in players:
            player._view.time_s = player._step_s - player._onset_s
            by_phase.setdefault(player._phase, []).append(player)
        forager, searcher = agent.playing("foraging"), agent.playing("search")
        for phase, group in by_phase.items():
            views = [player._view for player in group]
            if phase == "location":
                for player, report in zip(group, searcher.report(views), strict=True):
                    player._report(report)
            else:
                moves = searcher.search(views) if phase == "scene" else forager.forage(views)
                for player, move in zip(group, moves, strict=True):
                    player._move(move)


def _elements(screen: Screen, kind: type[Any]) -> list[Any]:
    return [element for element in screen.elements if type(element) is kind]
