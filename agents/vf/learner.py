"""What all ways of learning on the tensor rules share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.vf.networks import Network
from gazeforage.agents.vf.observation import Observation
from gazeforage.agents.vf.practice import Practice
from gazeforage.agents.vf.recipe import Recipe, TrainingStage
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
