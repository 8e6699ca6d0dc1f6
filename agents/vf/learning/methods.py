"""The ways of learning by playing on the tensor rules: PPO, Q-learning, and imitating the shipped `vf`."""

import copy
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vf.learning.practice import Practice
from gazeforage.agents.vf.networks import Network, QNetwork, load_network
from gazeforage.agents.vf.observation import Decision, Observation, joined
from gazeforage.agents.vf.recipe import Recipe, TrainingStage
from gazeforage.agents.vf.weights import SHIPPED
from gazeforage.agents.vision.devices import gpu_has_bfloat16


class Learner(ABC):
    def __init__(self, recipe: Recipe, stage: TrainingStage, network: Network, practice: Practice) -> None:
        self.recipe = recipe
        self.stage = stage
        self.network = network
        self.practice = practice
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.optimiser = torch.optim.Adam(self._parameters, stage.learning_rate, fused=True)
        self._scores: list[Tensor] = []

    @abstractmethod
    def learn(self, done_share: float) -> None:
        """Play `horizon` steps with `act`, and make `updates` with `descend`."""

    def iterate(self, done_share: float) -> list[float]:
        """Play and learn once. Return the Norm.Score of each trial that ended."""
        stage = self.stage
        self.optimiser.param_groups[0]["lr"] = stage.learning_rate * (1 - done_share * stage.anneal)
        self._scores.clear()
        self.learn(done_share)
        scores = torch.cat(self._scores)
        return scores[~scores.isnan()].tolist()

    def fast_numbers(self) -> AbstractContextManager[Any]:
        device = self.practice.generator.device.type
        in_bfloat16 = gpu_has_bfloat16() if device == "cuda" else self.stage.bf16
        return torch.autocast(device, torch.bfloat16) if in_bfloat16 else nullcontext()

    def look(self) -> Observation:
        observation = self.practice.look()
        if not self.recipe.augment:
            return observation
        return observation.permuted(self.practice.uniform(observation.values.shape[1]))

    def act(self, observation: Observation, cell: Tensor, click: Tensor) -> tuple[Tensor, Tensor]:
        """Make a step in every trial, and return its reward and whether the trial ended."""
        recipe, rules = self.recipe, self.practice.tensor_rules
        result, _, trials, _ = self.practice.step(cell, click)
        self._scores.append((trials.score / trials.upper_bound).masked_fill(~result.ended, torch.nan))
        if recipe.habits:
            slot = result.kind.clamp(max=rules.slots)[:, None]
            wanted = functional.pad(observation.values, (0, 1)).gather(1, slot)[:, 0]
            return wanted.masked_fill(result.clicked & (wanted == 0), recipe.blank_reward), result.ended
        points = result.points / observation.values.amax(1) if recipe.relative_reward else result.points
        return points + recipe.blank_reward * (result.clicked & (result.kind == rules.blank)), result.ended

    def minibatches(self, size: int) -> Iterator[Tensor]:
        """Yield the rows of each update. None comes twice until all have come."""
        stage, generator = self.stage, self.practice.generator
        for update in range(stage.updates):
            if (place := update % (size // stage.minibatch)) == 0:
                order = torch.randperm(size, generator=generator, device=generator.device)
            yield order[place * stage.minibatch : (place + 1) * stage.minibatch]

    def descend(self, loss: Tensor) -> None:
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        if self.stage.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self._parameters, self.stage.max_gradient_norm)
        self.optimiser.step()


class Experience(NamedTuple):
    budget: Tensor
    cell: Tensor
    click: Tensor
    log_probability: Tensor
    value: Tensor
    reward: Tensor
    ended: Tensor


def advantages(reward: Tensor, value: Tensor, ended: Tensor, discount: float, gae_lambda: float) -> Tensor:
    """Return generalised advantage estimates, steps × trials. `value` has one more step than the others."""
    estimates, running = torch.empty_like(reward), torch.zeros_like(reward[0])
    for step in reversed(range(len(reward))):
        onward = discount * ~ended[step]
        running = reward[step] + onward * (value[step + 1] + gae_lambda * running) - value[step]
        estimates[step] = running
    return estimates


class PPO(Learner):
    """Proximal policy optimisation (Schulman et al., 2017)."""

    def learn(self, done_share: float) -> None:
        glances, played, advantage = self._play()
        target = played.value + advantage
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        for rows in self.minibatches(len(target)):
            then = Experience(*(part[rows] for part in played))
            self.descend(self._loss(glances.rows(rows), then, advantage[rows], target[rows]))

    def _judge(self, observation: Observation, budget: Tensor) -> tuple[Decision, Tensor]:
        with self.fast_numbers():
            decision, summary = self.network(observation)
            return decision, self.network.value(summary, budget)

    @torch.no_grad()
    def _play(self) -> tuple[Observation, Experience, Tensor]:
        practice, stage = self.practice, self.stage
        glances, steps = [], []
        for _ in range(stage.horizon):
            observation, budget = self.look(), practice.budget()
            decision, value = self._judge(observation, budget)
            cell, click = decision.sample(practice.uniform(2))
            reward, ended = self.act(observation, cell, click)
            glances.append(observation)
            steps.append(
                Experience(budget, cell, click, decision.log_probability(cell, click), value, reward, ended)
            )
        played = Experience(*map(torch.stack, zip(*steps, strict=True)))
        values = torch.cat([played.value, self._judge(practice.look(), practice.budget())[1][None]])
        advantage = advantages(played.reward, values, played.ended, stage.discount, stage.gae_lambda)
        return joined(glances), Experience(*(part.flatten(0, 1) for part in played)), advantage.flatten()

    def _loss(self, observation: Observation, then: Experience, advantage: Tensor, target: Tensor) -> Tensor:
        stage = self.stage
        decision, value = self._judge(observation, then.budget)
        change = decision.log_probability(then.cell, then.click) - then.log_probability
        ratio = change.exp()
        gain = torch.minimum(
            ratio * advantage, ratio.clamp(1 - stage.clip, 1 + stage.clip) * advantage
        ).mean()
        if stage.max_kl:
            gain = gain * (-change.mean() <= stage.max_kl)
        looking = (decision.fixation.exp() * (observation.prior - decision.fixation)).sum(1).mean()
        logit = decision.click.gather(1, then.cell[:, None])
        clicking = (functional.softplus(logit) - logit * logit.sigmoid()).mean()
        bonus: Tensor = stage.fixation_entropy * looking + stage.click_entropy * clicking
        return functional.smooth_l1_loss(value, target) - gain - bonus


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
    """Deep Q-learning (Mnih et al., 2015). A checkpoint leaves out the replay memory."""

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


class Pupil(Learner):
    """Learns the whole decision of the shipped `vf` at every step. That plays, so the scores are its own."""

    @cached_property
    def _teacher(self) -> Network:
        return load_network(SHIPPED / "vf.safetensors", self.practice.generator.device.type)

    def learn(self, done_share: float) -> None:
        glances, lessons = [], []
        with torch.no_grad():
            for _ in range(self.stage.horizon):
                glances.append(self.look())
                lessons.append(self._teacher(glances[-1])[0])
                self.act(glances[-1], *lessons[-1].sample(self.practice.uniform(2)))
        seen = joined(glances)
        taught = Decision(*map(torch.cat, zip(*lessons, strict=True)))
        for rows in self.minibatches(len(seen.maps)):
            with self.fast_numbers():
                own: Decision = self.network(seen.rows(rows))[0]
            clicking = functional.binary_cross_entropy_with_logits(
                own.click, taught.click[rows].sigmoid(), reduction="none"
            )
            self.descend((taught.fixation[rows].exp() * (clicking - own.fixation)).sum(1).mean())
