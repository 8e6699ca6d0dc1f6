"""The human limits of `vf-fitted`. Training, fitting and play all go through these functions.

Places are in cells from the array's top left, as (x, y). `traits` is batch × 3 standard normal numbers:
how picky, how slow and how clumsy each participant is.
"""

import math
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from gazeforage.agents.vf.observation import Observation
from gazeforage.protocols.settings import Settings

N_TRAITS = 3
N_NORMALS = 5
N_UNIFORMS = 2
_SACCADE_S, _SACCADE_S_PER_CELL = 0.021, 0.003  # the main sequence, at 1.36 degrees a cell
_REFIXATION_CELLS = 0.45
_CLICK_SCATTER_CELLS = 0.15
_SECONDS_A_CLICK = 0.8


class Act(NamedTuple):
    """A batch of steps. A click comes as the dwell ends."""

    landing: Tensor
    saccade_s: Tensor
    dwell_s: Tensor
    click_at: Tensor


class HumanLimits(Settings):
    """A population of foragers. A `_spread` is the standard deviation of a logarithm."""

    pickiness_s: float = Field(1.0, gt=0, le=100)
    """A target is passed over if it is worth less than this many seconds at the recent rate of reward."""
    pickiness_spread: float = Field(0.5, ge=0, le=3)
    """Between people."""
    memory_s: float = Field(4.0, gt=0, le=100)
    """Time constant of the recent rate of reward."""
    optimism_hz: float = Field(1.5, ge=0, le=100)
    """The rate of reward expected at the start, in top targets a second."""
    saccade_cells: float = Field(2.3, gt=0, le=100)
    """Median of the preference for saccade lengths, which is log-normal."""
    saccade_spread: float = Field(0.8, ge=0.05, le=3)
    landing_cells: float = Field(0.25, ge=0, le=2)
    """Standard deviation of the landing error on each axis."""
    fixation_s: float = Field(0.23, ge=0.01, le=10)
    """Median duration of a fixation without a click."""
    click_s: float = Field(0.36, ge=0.01, le=10)
    """Median duration of one with a click, after a saccade of two cells."""
    duration_spread: float = Field(0.3, ge=0, le=2)
    """Between fixations."""
    pace_spread: float = Field(0.12, ge=0, le=2)
    """Between people, in all durations."""
    recovery_s: float = Field(0.5, ge=0, le=10)
    """After an array appears or is shuffled, nothing is recognised for this long."""
    slip_rate: float = Field(0.06, ge=0, le=1)
    """The share of clicks that fall on a neighbouring cell."""
    slip_spread: float = Field(0.3, ge=0, le=2)
    """Between people."""

    def first_rate(self, values: Tensor) -> Tensor:
        """Return the rate of reward, in points a second, that a forager expects at the start."""
        return self.optimism_hz * values.amax(1)

    def next_rate(self, rate: Tensor, points: Tensor, elapsed_s: Tensor) -> Tensor:
        return rate * (-elapsed_s / self.memory_s).exp() + points / self.memory_s

    def limit(
        self, observation: Observation, traits: Tensor, rate: Tensor, *, layout_s: Tensor, spare_s: Tensor
    ) -> Observation:
        """Return an observation without the targets not worth a click now, and with the eyes' habits.

        `layout_s` is the time since the layout appeared, and `spare_s` the time left for each click left.
        The best target is always wanted, and all are when time runs short.
        """
        top = observation.values.amax(1, keepdim=True)
        leisure = (spare_s / _SECONDS_A_CLICK - 1).clamp(0, 0.5) * 2
        aspiration = self.pickiness_s * (self.pickiness_spread * traits[:, 0]).exp() * rate * leisure
        wanted = observation.values >= aspiration[:, None].minimum(top)
        return observation._replace(
            values=(observation.values / top).sqrt() * wanted,
            prior=self.saccade_prior(observation.eccentricity),
            dazed=layout_s < self.recovery_s * self._pace(traits),
            hurry=torch.zeros_like(observation.hurry),
        )

    def saccade_prior(self, eccentricity: Tensor) -> Tensor:
        """Return the log probability of each cell. A ring holds more cells the farther out it is."""
        log_length = eccentricity.clamp(min=_REFIXATION_CELLS).log()
        deviation = (log_length - math.log(self.saccade_cells)) / self.saccade_spread
        return (-deviation.square() / 2 - 2 * log_length).log_softmax(1)

    def act(
        self, traits: Tensor, gaze: Tensor, goal: Tensor, click: Tensor, normal: Tensor, uniform: Tensor
    ) -> Act:
        """Return what comes of aiming at a cell's centre, given `N_NORMALS` and `N_UNIFORMS` of noise."""
        landing = goal + self.landing_cells * normal[:, 0:2]
        length = (landing - gaze).square().sum(1).sqrt()
        reaching_s = self.click_s * ((1 + length) / 3).sqrt()
        median_s = torch.where(click, reaching_s, self.fixation_s) * self._pace(traits)
        slip_rate = self.slip_rate * (self.slip_spread * (traits[:, 2] - self.slip_spread / 2)).exp()
        angle = 2 * torch.pi * uniform[:, 1]
        slip = torch.stack([angle.cos(), angle.sin()], 1).round() * (uniform[:, :1] < slip_rate[:, None])
        return Act(
            landing,
            _SACCADE_S + _SACCADE_S_PER_CELL * length,
            median_s * (self.duration_spread * normal[:, 2]).exp(),
            goal + slip + (_CLICK_SCATTER_CELLS * normal[:, 3:5]).clamp(-0.45, 0.45),
        )

    def _pace(self, traits: Tensor) -> Tensor:
        return (self.pace_spread * traits[:, 1]).exp()
