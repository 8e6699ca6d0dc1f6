"""What a decision network is given at one fixation, and how its answer becomes an action."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

IOR_DECAY = 0.8
CERTAIN = 30.0
"""A logit that leaves no doubt."""


class Observation(NamedTuple):
    """A batch of observations. There are always four target slots."""

    maps: Tensor
    """Batch × 4 × cells: similarity to each target."""
    values: Tensor
    """Batch × 4; 0 marks an unused slot."""
    inhibition: Tensor
    """Batch × cells: the inhibition-of-return mask, from 0 (just left) to 1."""
    eccentricity: Tensor
    """Batch × cells, in cells."""
    prior: Tensor
    """Batch × cells: a log preference that is added to the fixation logits."""
    dazed: Tensor
    """Batch: where true, the prior alone moves the eyes and nothing is clicked."""

    @classmethod
    def plain(cls, maps: Tensor, values: Tensor, inhibition: Tensor, eccentricity: Tensor) -> "Observation":
        """Return the observation of a forager that has no human limits."""
        alert = torch.zeros(len(maps), dtype=torch.bool, device=maps.device)
        return cls(maps, values, inhibition, eccentricity, torch.zeros_like(inhibition), alert)

    def filled(self) -> tuple[Tensor, Tensor]:
        """Return the maps and values with the targets repeated in the unused slots, as published."""
        used = (self.values > 0).sum(1, keepdim=True)
        slots = torch.arange(self.values.shape[1], device=used.device) % used
        return self.maps.take_along_dim(slots[..., None], 1), self.values.gather(1, slots)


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
