"""Deep Q-learning (Mnih et al., 2015) on the tensor rules. A checkpoint leaves out the replay memory."""

import copy
import math
from collections import deque
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vf.learner import Learner
from gazeforage.agents.vf.networks import QNetwork
from gazeforage.agents.vf.observation import Observation

_REPLAY_STEPS = 10_000
_TARGET_RATE = 0.005
_FIRST_EPSILON, _LAST_EPSILON = 0.9, 0.05
_EPSILON_DECAYS = 5
"""Over the stage, exploration falls by a factor of e so many times."""


class Transitions(NamedTuple):
    """One step of every trial."""

    before: Observation
    action: Tensor
    reward: Tensor
    ended: Tensor
    after: Observation


class QLearner(Learner):
    network: QNetwork

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._replay: deque[Transitions] = deque(maxlen=max(1, _REPLAY_STEPS // self.stage.trials))
        self._slow_copy: QNetwork | None = None

    def learn(self, done_share: float) -> None:
        self._slow_copy = self._slow_copy or copy.deepcopy(self.network)
        self._play(_LAST_EPSILON + (_FIRST_EPSILON - _LAST_EPSILON) * math.exp(-_EPSILON_DECAYS * done_share))
        stage, generator = self.stage, self.practice.generator
        n_draws = math.ceil(stage.minibatch / stage.trials)
        for _ in range(stage.updates):
            drawn = torch.randint(len(self._replay), (n_draws,), generator=generator, device=generator.device)
            losses = [self._loss(self._replay[index], self._slow_copy) for index in drawn.tolist()]
            self.descend(torch.stack(losses).mean())
            with torch.no_grad():
                for slow, fast in zip(self._slow_copy.parameters(), self.network.parameters(), strict=True):
                    slow.lerp_(fast, _TARGET_RATE)

    @torch.no_grad()
    def _play(self, epsilon: float) -> None:
        before = self.practice.look()
        for _ in range(self.stage.horizon):
            q_values = self.network.q_values(before).flatten(1)
            explores, anywhere = self.practice.uniform(2).unbind(1)
            any_action = (anywhere * q_values.shape[1]).long().clamp(max=q_values.shape[1] - 1)
            action = torch.where(explores < epsilon, any_action, q_values.argmax(1))
            reward, ended = self.act(before, action // 2, action % 2 == 1)
            after = self.practice.look()
            self._replay.append(Transitions(before, action, reward, ended, after))
            before = after

    def _loss(self, step: Transitions, slow_copy: QNetwork) -> Tensor:
        with torch.no_grad():
            onward = slow_copy.q_values(step.after).flatten(1).amax(1) * ~step.ended
        rated = self.network.q_values(step.before).flatten(1).gather(1, step.action[:, None])[:, 0]
        return functional.smooth_l1_loss(rated, step.reward + self.stage.discount * onward)
