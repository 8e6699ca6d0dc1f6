"""The untrained foragers of Wang et al. (2025). All click at every step."""

from abc import abstractmethod

import numpy as np

from gazeforage.agents.arithmetic import Numbers, log_softmax
from gazeforage.agents.vf.observation import CERTAIN, Decision, Observation, standardised
from gazeforage.agents.vf.similarity_agent import SimilarityAgent
from gazeforage.agents.vision.retina import Optics

TEMPERATURE = 0.1


class Rule(SimilarityAgent):
    @abstractmethod
    def logits(self, maps: Numbers, values: Numbers) -> Numbers:
        """Return batch × cells, given the masked, z-scored maps and batch × 4 × 1 values (0 if unused)."""

    def decide(self, observation: Observation) -> Decision:
        logits = self.logits(
            standardised(observation.maps, observation.inhibition), observation.values[..., None]
        )
        return Decision(log_softmax(logits), np.full_like(logits, CERTAIN))


class FeatOnly(Rule):
    """Draws a target and a cell by similarity alone."""

    def logits(self, maps: Numbers, values: Numbers) -> Numbers:
        return np.logaddexp.reduce(np.where(values > 0, maps / TEMPERATURE, -np.inf), 1)


class MaxVal(FeatOnly):
    """Draws a target and a cell by value times similarity."""

    def logits(self, maps: Numbers, values: Numbers) -> Numbers:
        return super().logits(values * maps, values)


class AvgVal(Rule):
    """Draws a cell by value times similarity, summed over the targets."""

    def logits(self, maps: Numbers, values: Numbers) -> Numbers:
        return (values * maps).sum(1) / TEMPERATURE


class IVSN(Rule):
    """Goes to the best match of any target, with no foveation, and never returns within a layout."""

    optics = Optics(beta=0)
    ior_decay = 1.0

    def logits(self, maps: Numbers, values: Numbers) -> Numbers:
        best = np.where(values > 0, maps, -np.inf).max(1)
        return np.where(best == best.max(1, keepdims=True), 0, -CERTAIN)
