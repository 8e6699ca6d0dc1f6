"""What a decision network is given at one fixation, and how its answer becomes an action."""

from collections.abc import Sequence
from typing import NamedTuple

from gazeforage.agents.arithmetic import Numbers, as_floats, counting, library_of, log_softmax, sigmoid
from gazeforage.agents.playing.foraging import STEP_S
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings

PUBLISHED_SLOTS = 4
"""The published networks have a place for so many targets."""
MAX_TARGETS = 8
PAPER_SIDE = 16
"""The published network has a position embedding for each cell of a square array."""


def slots_for(n_targets: int) -> int:
    """Return the number of places for targets, of which some may be unused."""
    return PUBLISHED_SLOTS if n_targets <= PUBLISHED_SLOTS else MAX_TARGETS


def targets_refusal(settings: ForagingSettings, most_targets: int) -> str | None:
    condition = settings.played
    if condition.n_targets > most_targets:
        return f"{settings.condition} has {condition.n_targets} targets, and it can hold {most_targets}"
    if min(map(min, condition.values)) <= 0:
        return f"{settings.condition} has `values` of 0 or less"
    return None


IOR_DECAY = 0.8
CERTAIN = 30.0
"""A logit that leaves no doubt."""
_LOOKS_AT_LEISURE = 1.6
_LOOKS_IN_A_HURRY = 0.8


class Observation(NamedTuple):
    """A batch of observations. There are four or eight target slots."""

    maps: Numbers
    """Batch × slots × cells: similarity to each target."""
    values: Numbers
    """Batch × slots; 0 marks an unused slot."""
    inhibition: Numbers
    """Batch × cells: the inhibition-of-return mask, from 0 (just left) to 1."""
    eccentricity: Numbers
    """Batch × cells, in cells."""
    prior: Numbers
    """Batch × cells: a log preference that is added to the fixation logits."""
    dazed: Numbers
    """Batch: where true, the prior alone moves the eyes and nothing is clicked."""
    hurry: Numbers
    """Batch: from 0, with time to choose among targets, to 1, with only just time to use the clicks."""
    codes: Numbers
    """For a network that takes no maps, batch × (slots + cells) × features. Otherwise it has no features."""

    @classmethod
    def plain(
        cls, maps: Numbers, values: Numbers, inhibition: Numbers, eccentricity: Numbers
    ) -> "Observation":
        """Return the observation of a forager that has no human limits."""
        no_prior = 0 * inhibition
        no_hurry = no_prior[:, 0]
        return cls(maps, values, inhibition, eccentricity, no_prior, no_hurry > 0, no_hurry, maps[:, :0, :0])

    def rows(self, chosen: Numbers | slice) -> "Observation":
        return Observation(*(part[chosen] for part in self))

    def filled(self) -> tuple[Numbers, Numbers]:
        """In torch: return the maps and values with the targets repeated in unused slots, as published."""
        used = (self.values > 0).sum(1, keepdim=True)
        slots = counting(self.values.shape[1], used) % used
        return self.maps.take_along_dim(slots[..., None], 1), self.values.gather(1, slots)

    def permuted(self, uniform: Numbers) -> "Observation":
        """In torch: return it with the (map, value) pairs in an order that batch × slots numbers draw."""
        maps, values = self.filled()
        order = uniform.argsort(1)
        return self._replace(maps=maps.take_along_dim(order[..., None], 1), values=values.gather(1, order))


class Decision(NamedTuple):
    fixation: Numbers
    """Batch × cells: the log probability of looking there next."""
    click: Numbers
    """Batch × cells: the logit of clicking there, if that is where the eyes go."""

    @classmethod
    def of_logits(cls, observation: Observation, fixation: Numbers, click: Numbers) -> "Decision":
        """Return what a network's logits come to, with the forager's habits."""
        where, dazed = library_of(fixation).where, observation.dazed[:, None]
        return cls(log_softmax(where(dazed, 0, fixation) + observation.prior), where(dazed, -CERTAIN, click))

    def sample(self, uniform: Numbers) -> tuple[Numbers, Numbers]:
        """Return a cell and whether to click on it, given batch × 2 uniform numbers."""
        cumulative = library_of(uniform).exp(self.fixation).cumsum(1)
        cell = (cumulative[:, :-1] <= uniform[:, :1] * cumulative[:, -1:]).sum(1)
        return cell, uniform[:, 1] < sigmoid(self.click[counting(len(cell), cell), cell])

    def log_probability(self, cell: Numbers, click: Numbers) -> Numbers:
        """In torch: return how likely a cell and a click, or none, were."""
        torch = library_of(cell)
        looking, logit = (part.gather(1, cell[:, None])[:, 0] for part in self)
        return looking + torch.nn.functional.logsigmoid(torch.where(click, logit, -logit))


def joined(observations: Sequence[Observation]) -> Observation:
    concatenate = library_of(observations[0].maps).concatenate
    return Observation(*map(concatenate, zip(*observations, strict=True)))


def hurry(timing: str, time_left_s: Numbers, clicks_left: Numbers) -> Numbers:
    """Return `Observation.hurry`, by how many looks there is time for before each click that is left."""
    look_s, click_s = STEP_S[timing]
    looks = (time_left_s / clicks_left.clip(min=1) - click_s) / look_s
    return as_floats(((_LOOKS_AT_LEISURE - looks) / (_LOOKS_AT_LEISURE - _LOOKS_IN_A_HURRY)).clip(0, 1))


def _with_one_at(cell: Numbers, cells: Numbers) -> Numbers:
    return library_of(cell).where(counting(cells.shape[1], cell) == cell[:, None], 1, cells)


def leave(trace: Numbers, cell: Numbers, decay: float) -> Numbers:
    """Return the batch × cells memory of past fixations after the eyes have left `cell`."""
    return _with_one_at(cell, trace * decay)


def inhibition(trace: Numbers, cell: Numbers) -> Numbers:
    """Return the mask. The present fixation is free of it, so the eyes can stay."""
    return _with_one_at(cell, 1 - trace)


def standardised(maps: Numbers, mask: Numbers) -> Numbers:
    """Return the published input: each map over its maximum, masked, and z-scored over its cells."""
    library = library_of(maps)
    masked = maps / library.amax(maps, -1, keepdims=True).clip(min=1e-6) * mask[:, None]
    spread = library.std(masked, -1, correction=1, keepdims=True)
    return (masked - masked.mean(-1, keepdims=True)) / spread.clip(min=1e-6)
