"""The parameters of a population of `guided` foragers, and what each participant draws from them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from pydantic import Field

from gazeforage.agents.parameters import checked_habits, read_parameters
from gazeforage.protocols.schema.settings import Settings

SHIPPED_FILE = Path(__file__).with_name("fitted.json")
SECTION = "guided"
Floats = NDArray[np.floating]


class Habits(Settings):
    """The defaults are where the shipped fit started.

    A `_spread` is the standard deviation between people of a logarithm, or for `priming` of the log odds.
    """

    priming: float = Field(0.15, gt=0, lt=1)
    """The share of attention that goes to the kind that was taken last."""
    priming_spread: float = Field(1.3, ge=0, le=5)
    value_power: float = Field(1.8, ge=0, le=10)
    """The rest is shared out in proportion to value, raised to this power."""
    value_spread: float = Field(0.85, ge=0, le=2)
    value_block_spread: float = Field(0.45, ge=0, le=2)
    """Within a person, from one set of targets to the next."""
    memorability: float = Field(0.35, ge=0, le=3)
    """Some targets are remembered better: the SD of the logarithm of a factor on each one's share."""
    forgetting: float = Field(0.02, ge=0, le=0.5)
    """With more than two targets, the chance that each is remembered too badly to be looked for at all."""
    disappointment: float = Field(0.35, ge=0, le=3)
    """A fruitless look lowers the logarithm of each target's share by this much of that share. So attention
    moves down to cheaper targets as the dear ones run out."""

    baseline: float = Field(0.46, ge=0, le=1)
    """An item attracts if its match is over this share of the last target's."""
    match_noise: float = Field(0.039, ge=0.001, le=1)
    """The difference in match that stands one standard deviation out of the noise."""
    reach: float = Field(4.3, ge=0.1, le=100)
    """Guidance is halved this many item spacings from gaze."""
    plain_target: float = Field(0.9, ge=0, le=100)
    """The most that guidance can add. Among items that are plainly targets, nearness decides."""
    choice_noise: float = Field(0.68, ge=0, le=10)
    nearness: float = Field(4.8, ge=0, le=20)
    """The cost of the logarithm of an item's squared distance."""
    near_enough: float = Field(4.2, ge=0.01, le=20)
    """In item widths. Shorter distances cost about the same."""
    momentum: float = Field(0.8, ge=0, le=3)
    """Distances count from beyond gaze, by this share of its lead over the hand."""
    vertical_cost: float = Field(1.22, ge=0.1, le=10)
    """How much longer a vertical distance seems."""
    centre_pull: float = Field(12.0, ge=0, le=100)
    """In a display that shuffles, the cost of being one array's height from the middle."""
    sweep: float = Field(6.5, ge=0, le=100)
    """In one that does not, the cost of being at the bottom and not at the top."""
    sweep_spread: float = Field(1.3, ge=0, le=2)

    recognition: float = Field(0.79, gt=0, lt=1)
    """A fixated item is taken for a target if its likeness, with noise, is over this."""
    recognition_noise: float = Field(0.058, ge=0, le=1)
    reject_s: float = Field(0.155, ge=0.01, le=5)
    """To look at an item and turn it down, with one target in memory."""
    accept_s: float = Field(0.125, ge=0.01, le=5)
    """To look at a target and decide to take it, if it has all the attention."""
    caution_s: float = Field(0.13, ge=0, le=5)
    """Added to that where a mistake ends the trial."""
    memory_s: float = Field(0.038, ge=0, le=1)
    """Added for each doubling of the targets, or each halving of the target's share of attention."""
    hand_s: float = Field(0.18, ge=0, le=5)
    """To move the hand by one item's width. The time grows with the root of the distance."""
    onset_s: float = Field(0.74, ge=0, le=5)
    """Nothing happens for this long after an array appears."""
    recovery_s: float = Field(0.59, ge=0, le=5)
    """The same after a shuffle."""
    late_click_s: float = Field(0.068, ge=0, le=1)
    """A click that is due within this time of a shuffle still lands."""
    duration_noise: float = Field(0.17, ge=0, le=2)
    pace_spread: float = Field(0.2, ge=0, le=2)
    scatter: float = Field(0.215, ge=0, le=2)
    """Standard deviation of a click on each axis, in item widths."""
    scatter_spread: float = Field(0.065, ge=0, le=2)

    leaving_share: float = Field(0.7, gt=0, le=10)
    """A patch is left when the recent rate of reward falls under this share of the average rate."""
    leaving_spread: float = Field(0.4, ge=0, le=3)
    leaving_noise: float = Field(0.3, ge=0, le=3)
    """Within a person, from one patch to the next."""
    recent_s: float = Field(3.0, ge=0.1, le=100)
    """Time constant of the recent rate."""
    value_learning: float = Field(0.3, ge=0, le=1)
    """The share of a surprise in points by which a target's remembered value moves."""


class ForagerTraits(NamedTuple):
    """Each has one value for each of a batch of participants."""

    priming: Floats
    value_power: Floats
    pace: Floats
    scatter: Floats
    sweep: Floats
    leaving_share: Floats


def traits_of(habits: Habits, scores: Floats) -> ForagerTraits:
    """`scores` is participants × traits, and standard normal."""
    priming, value_power, pace, scatter, sweep, leaving = scores.T
    odds = habits.priming / (1 - habits.priming) * np.exp(habits.priming_spread * priming)
    return ForagerTraits(
        odds / (1 + odds),
        habits.value_power * np.exp(habits.value_spread * value_power),
        np.exp(habits.pace_spread * pace),
        habits.scatter * np.exp(habits.scatter_spread * scatter),
        habits.sweep * np.exp(habits.sweep_spread * sweep),
        habits.leaving_share * np.exp(habits.leaving_spread * leaving),
    )


class GuidedParameters(Struct, frozen=True):
    """The `guided` section of a parameter file."""

    habits: dict[str, float]
    fitted: list[str]
    """Those of `habits` that this fit tuned. The others are as it found them."""


def read_habits(path: str | Path) -> tuple[Habits, str]:
    """Return the habits in a parameter file, and their digest."""
    parameters, digest = read_parameters(path, SECTION, GuidedParameters)
    return checked_habits(path, parameters.habits, Habits), digest
