"""Proximal policy optimisation (Schulman et al., 2017) on the tensor rules."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vf.limits import MAX_TARGETS
from gazeforage.agents.vf.networks import Network
from gazeforage.agents.vf.observation import Decision, Observation
from gazeforage.agents.vf.practice import Practice
from gazeforage.agents.vf.recipe import Recipe, TrainingStage
from gazeforage.agents.vf.tensor_rules import Result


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


class Learner:
    def __init__(self, recipe: Recipe, stage: TrainingStage, network: Network, practice: Practice) -> None:
        self.network, self.practice = network, practice
        self._recipe, self._stage = recipe, stage
        self._on_gpu = practice.generator.device.type == "cuda"
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.optimiser = torch.optim.Adam(self._parameters, stage.learning_rate, fused=True)

    def iterate(self, done_share: float) -> list[float]:
        """Play and learn once. Return the Norm.Score of each trial that ended."""
        stage, generator = self._stage, self.practice.generator
        self.optimiser.param_groups[0]["lr"] = stage.learning_rate * (1 - done_share * stage.anneal)
        glances, played, advantage, scores = self._play()
        target = played.value + advantage
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        for update in range(stage.updates):
            if (place := update % (len(target) // stage.minibatch)) == 0:
                order = torch.randperm(len(target), generator=generator, device=generator.device)
            rows = order[place * stage.minibatch : (place + 1) * stage.minibatch]
            observation, then = (
                Observation(*(p[rows] for p in glances)),
                Experience(*(p[rows] for p in played)),
            )
            self.optimiser.zero_grad()
            torch.autograd.backward(self._loss(observation, then, advantage[rows], target[rows]))
            if stage.max_gradient_norm:
                torch.nn.utils.clip_grad_norm_(self._parameters, stage.max_gradient_norm)
            self.optimiser.step()
        return scores[~scores.isnan()].tolist()

    def _judge(self, observation: Observation, budget: Tensor) -> tuple[Decision, Tensor]:
        with torch.autocast(budget.device.type, torch.bfloat16, enabled=self._on_gpu):
            decision, summary = self.network(observation)
            return decision, self.network.value(summary, budget)

    @torch.no_grad()
    def _play(self) -> tuple[Observation, Experience, Tensor, Tensor]:
        practice, stage = self.practice, self._stage
        glances, steps, scores = [], [], []
        for _ in range(stage.horizon):
            observation, budget = practice.look(), practice.budget()
            glances.append(self._augmented(observation) if self._recipe.augment else observation)
            decision, value = self._judge(glances[-1], budget)
            cell, click = decision.sample(practice.uniform(2))
            result, _, trials, _ = practice.step(cell, click)
            chosen, reward = decision.log_probability(cell, click), self._reward(observation, result)
            steps.append(Experience(budget, cell, click, chosen, value, reward, result.ended))
            scores.append((trials.score / trials.upper_bound).masked_fill(~result.ended, torch.nan))
        played = Experience(*map(torch.stack, zip(*steps, strict=True)))
        values = torch.cat([played.value, self._judge(practice.look(), practice.budget())[1][None]])
        advantage = advantages(played.reward, values, played.ended, stage.discount, stage.gae_lambda)
        return (
            Observation(*map(torch.cat, zip(*glances, strict=True))),
            Experience(*(part.flatten(0, 1) for part in played)),
            advantage.flatten(),
            torch.cat(scores),
        )

    def _augmented(self, observation: Observation) -> Observation:
        maps, values = observation.filled()
        order = self.practice.uniform(MAX_TARGETS).argsort(1)
        return observation._replace(
            maps=maps.take_along_dim(order[..., None], 1), values=values.gather(1, order)
        )

    def _reward(self, observation: Observation, result: Result) -> Tensor:
        recipe, tensor_rules = self._recipe, self.practice.tensor_rules
        if recipe.habits:
            wanted = functional.pad(observation.values, (0, 1)).gather(
                1, result.kind.clamp(max=MAX_TARGETS)[:, None]
            )
            return wanted[:, 0].masked_fill(result.clicked & (wanted[:, 0] == 0), recipe.blank_reward)
        points = result.points / observation.values.amax(1) if recipe.relative_reward else result.points
        return points + recipe.blank_reward * (result.clicked & (result.kind == tensor_rules.blank))

    def _loss(self, observation: Observation, then: Experience, advantage: Tensor, target: Tensor) -> Tensor:
        stage = self._stage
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
        bonus = stage.fixation_entropy * looking + stage.click_entropy * clicking
        return functional.smooth_l1_loss(value, target) - gain - bonus
