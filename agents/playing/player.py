"""One simulated participant, who hands each screen to the part that knows its task."""

import math
from collections.abc import Iterable
from typing import Any

from gazeforage.agents.base import Agent
from gazeforage.agents.playing.body import Action, Body
from gazeforage.agents.playing.part import Part
from gazeforage.agents.playing.tasks import part_for
from gazeforage.protocols.play.events import Dwelt, Key, Press
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.screen import Screen

_MOST_IDLE_SCREENS = 300
_LONGEST_IDLE_S = 60
"""In a trial with no time limit, an agent that lets both pass with no click or key will never end it."""


class Player:
    """Tell it of each screen with `see`. At `next_s` it either has an action to `pop`, or is `waiting` for
    the model, and `decide` then serves any number of players with one call.

    `number` tells it from the other participants of its pilot. With `seed`, it draws all its noise.
    """

    def __init__(self, agent: Agent, session: Session, *, seed: int, number: int) -> None:
        self._agent = agent
        self._session = session
        self._body = Body(seed, number)
        self._parts: dict[str, Part] = {}
        self._traits_by_agent: dict[Agent, Any] = {}
        self._trial: TrialRules | None = None
        self._idle_since_s = 0.0
        self._n_idle_screens = 0
        self._take_up_the_task()

    @property
    def gaze_px(self) -> Point | None:
        """Where the eyes are, from the start dot until the stimulus goes."""
        return self._body.gaze_px

    @property
    def next_s(self) -> float:
        """When it next acts or needs the model; infinite if it only waits for the screen to change."""
        return self._body.next_s

    @property
    def waiting(self) -> bool:
        return self._body.is_waiting

    @property
    def has_actions(self) -> bool:
        return bool(self._body.actions)

    @property
    def share_left(self) -> float:
        """Of its session's trials."""
        return 1 - self._session.trials_done / max(1, self._session.n_trials)

    def pop(self) -> Action:
        """Return the action due at `next_s`, made on the screen last seen."""
        action = self._part.finish(self._body.pop())
        if type(action) in (Press, Key, Dwelt):
            self._start_counting(action.t_s)
        return action

    def see(self, screen: Screen, screen_id: int, t_s: float) -> None:
        """Take in a screen that appeared at `t_s`."""
        self._refuse_to_idle(screen, t_s)
        if self._trial is None or self._trial is not self._session.trial:
            if self._trial is not None:
                self._part.end_trial(self._trial)
            self._trial = self._session.trial
            self._take_up_the_task()
        self._body.screen_id = screen_id
        self._body.awaits_saccade = screen.awaits_saccade
        self._part.see(screen, t_s)

    def _start_counting(self, t_s: float) -> None:
        self._idle_since_s = t_s
        self._n_idle_screens = 0

    def _refuse_to_idle(self, screen: Screen, t_s: float) -> None:
        """A display that changes faster than an agent can act would fill the memory with its journal."""
        trial = self._session.trial
        if trial is None or trial.time_limit_s < math.inf or not screen.timed:
            self._start_counting(t_s)
            return
        self._n_idle_screens += 1
        idle_s = t_s - self._idle_since_s
        if self._n_idle_screens > _MOST_IDLE_SCREENS and idle_s > _LONGEST_IDLE_S:
            raise GazeforageError(
                f"In a trial of {self._part.task}, the display changed {self._n_idle_screens} times in "
                f"{idle_s:.0f} s, and the agent never got to click or answer. The trial has no time limit, "
                "so it would not end. Let the display change less often, or give a `time_limit_s`."
            )

    def count_skipped_trial(self) -> None:
        """Let the trial that has just begun add to the participant's experience, though it is not played."""
        self._part.n_trials += 1

    def _take_up_the_task(self) -> None:
        """Hand over to the part of the running block, and to the agent of its present kind of trial."""
        session = self._session
        task = (
            session.plan.protocol.blocks[0].task if session.block is None else session.block.design.entry.task
        )
        if task not in self._parts:
            self._parts[task] = part_for(task)(task, self._agent.playing(task), session, self._body)
            self._parts[task].traits_by_agent = self._traits_by_agent
        self._part = self._parts[task]
        if session.trial is not None:
            self._part.agent = self._agent.playing(self._part.role(task, session.settings))

    @staticmethod
    def decide(players: Iterable["Player"]) -> None:
        """Give waiting players their next actions, with one call of the model for each kind of question."""
        by_question: dict[Any, list[Part]] = {}
        for player in players:
            by_question.setdefault(player._part.question, []).append(player._part)
        for question, parts in by_question.items():
            for part, reply in zip(parts, question([part.view_now() for part in parts]), strict=True):
                part.act(reply)
