"""One simulated participant, who hands each screen to the part that knows its task."""

from collections.abc import Iterable
from typing import Any

from gazeforage.agents.base import Agent
from gazeforage.agents.playing.body import Action, Body
from gazeforage.agents.playing.part import Part
from gazeforage.agents.playing.tasks import part_for
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.screen import Screen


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
        self._part = self._part_of(session.plan.protocol.blocks[0].task)

    @property
    def gaze_px(self) -> Point | None:
        """Where the eyes are, from the start dot until the stimulus goes."""
        return self._body.gaze_px

    @property
    def next_s(self) -> float:
        """When it next acts or needs the model; infinite if it only waits for the screen to change."""
        body = self._body
        return body.actions[0].t_s if body.actions else body.step_s

    @property
    def waiting(self) -> bool:
        return self._body.is_waiting

    @property
    def share_left(self) -> float:
        """Of its session's trials."""
        return 1 - self._session.trials_done / max(1, self._session.n_trials)

    def pop(self) -> Action:
        """Return the action due at `next_s`, made on the screen last seen."""
        return self._part.finish(self._body.pop())

    def see(self, screen: Screen, screen_id: int, t_s: float) -> None:
        """Take in a screen that appeared at `t_s`."""
        block = self._session.block
        if block is not None and block.design.entry.task != self._part.task:
            self._part = self._part_of(block.design.entry.task)
        self._body.screen_id = screen_id
        self._part.see(screen, t_s)

    def count_skipped_trial(self) -> None:
        """Let the trial that has just begun add to the participant's experience, though it is not played."""
        self._part.n_trials += 1

    def _part_of(self, task: str) -> Part:
        if task not in self._parts:
            self._parts[task] = part_for(task)(task, self._agent.playing(task), self._session, self._body)
        return self._parts[task]

    @staticmethod
    def decide(players: Iterable["Player"]) -> None:
        """Give waiting players their next actions, with one call of the model for each kind of question."""
        by_question: dict[Any, list[Part]] = {}
        for player in players:
            by_question.setdefault(player._part.question, []).append(player._part)
        for question, parts in by_question.items():
            for part, reply in zip(parts, question([part.view_now() for part in parts]), strict=True):
                part.act(reply)
