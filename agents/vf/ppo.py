"""Proximal policy optimisation (Schulman et al., 2017) on the tensor rules."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vf.learner import Learner
from gazeforage.agents.vf.observation import Decision, Observation, joined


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
