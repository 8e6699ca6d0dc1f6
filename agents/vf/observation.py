"""What a decision network is given at one fixation, and how its answer becomes an action."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gazeforage.agents.pace import STEP_S

IOR_DECAY = 0.8
CERTAIN = 30.0
"""A logit that leaves no doubt."""
_LOOKS_AT_LEISURE = 1.6
_LOOKS_IN_A_HURRY = 0.8


class Observation(NamedTuple):
    """A batch of observations. There are four or eight target slots."""

    maps: Tensor
    """Batch × slots × cells: similarity to each target."""
    values: Tensor
    """Batch × slots; 0 marks an unused slot."""
    inhibition: Tensor
    """Batch × cells: the inhibition-of-return mask, from 0 (just left) to 1."""
    eccentricity: Tensor
    """Batch × cells, in cells."""
    prior: Tensor
    """Batch × cells: a log preference that is added to the fixation logits."""
    dazed: Tensor
    """Batch: where true, the prior alone moves the eyes and nothing is clicked."""
    hurry: Tensor
    """Batch: from 0, with time to choose among targets, to 1, with only just time to use the clicks."""
    codes: Tensor
    """For a network that takes no maps, batch × (slots + cells) × features. Otherwise it has no features."""

    @classmethod
    def plain(cls, maps: Tensor, values: Tensor, inhibition: Tensor, eccentricity: Tensor) -> "Observation":
        """Return the observation of a forager that has no human limits."""
        alert = torch.zeros(len(maps), dtype=torch.bool, device=maps.device)
        no_codes = maps.new_empty(len(maps), 0, 0)
        no_prior = torch.zeros_like(inhibition)
        return cls(maps, values, inhibition, eccentricity, no_prior, alert, alert.float(), no_codes)

    def rows(self, chosen: Tensor | slice) -> "Observation":
        return Observation(*(part[chosen] for part in self))

    def filled(self) -> tuple[Tensor, Tensor]:
        """Return the maps and values with the targets repeated in the unused slots, as published."""
        used = (self.values > 0).sum(1, keepdim=True)
        slots = torch.arange(self.values.shape[1], device=used.device) % used
        return self.maps.take_along_dim(slots[..., None], 1), self.values.gather(1, slots)

    def permuted(self, uniform: Tensor) -> "Observation":
        """Return it with the (map, value) pairs in an order that batch × slots uniform numbers draw."""
        maps, values = self.filled()
        order = uniform.argsort(1)
        return self._replace(maps=maps.take_along_dim(order[..., None], 1), values=values.gather(1, order))


class Decision(NamedTuple):
    fixation: Tensor
    """Batch × cells: the log probability of looking there next."""
    click: Tensor
    """Batch × cells: the logit of clicking there, if that is where the eyes go."""

    def sample(self, uniform: Tensor) -> tuple[Tensor, Tensor]:
        """Return a cell and whether to click on it, given batch × 2 uniform numbers."""
        cumulative = self.fixation.exp().cumsum(1)
        cell = (cumulative <= uniform[:, :1] * cumulative[:, -1:]).sum(1).clamp(max=cumulative.shape[1] - 1)
        return cell, uniform[:, 1] < self.click.gather(1, cell[:, None])[:, 0].sigmoid()

    def log_probability(self, cell: Tensor, click: Tensor) -> Tensor:
        looking, logit = (part.gather(1, cell[:, None])[:, 0] for part in self)
        return looking + functional.logsigmoid(torch.where(click, logit, -logit))


def joined(observations: Sequence[Observation]) -> Observation:
    return Observation(*map(torch.cat, zip(*observations, strict=True)))


def hurry(timing: str, time_left_s: Tensor, clicks_left: Tensor) -> Tensor:
    """Return `Observation.hurry`, by how many looks there is time for before each click that is left."""
    look_s, click_s = STEP_S[timing]
    looks = (time_left_s / clicks_left.clamp(min=1) - click_s) / look_s
    return ((_LOOKS_AT_LEISURE - looks) / (_LOOKS_AT_LEISURE - _LOOKS_IN_A_HURRY)).clamp(0, 1).float()


def leave(trace: Tensor, cell: Tensor, decay: float) -> Tensor:
    """Return the batch × cells memory of past fixations after the eyes have left `cell`."""
    return (trace * decay).scatter(1, cell[:, None], 1.0)


def inhibition(trace: Tensor, cell: Tensor) -> Tensor:
    """Return the mask. The present fixation is free of it, so the eyes can stay."""
    return (1 - trace).scatter(1, cell[:, None], 1.0)


def standardised(maps: Tensor, mask: Tensor) -> Tensor:
    """Return the published input: each map over its maximum, masked, and z-scored over its cells."""
    masked = maps / maps.amax(-1, keepdim=True).clamp(min=1e-6) * mask[:, None]
    return (masked - masked.mean(-1, keepdim=True)) / masked.std(-1, keepdim=True).clamp(min=1e-6)
