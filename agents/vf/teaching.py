"""Cloning the shipped `vf` into another network, which learns its whole decision at every step."""

from functools import cached_property

import torch
from torch.nn import functional

from gazeforage.agents.vf.learner import Learner
from gazeforage.agents.vf.networks import Network
from gazeforage.agents.vf.observation import Decision, joined
from gazeforage.agents.vf.stored_networks import load_network
from gazeforage.agents.vf.weights import SHIPPED


class Pupil(Learner):
    """The teacher plays, so the scores shown during training are the teacher's."""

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
