"""The human limits of `vf-fitted`. Training, fitting and play all go through these functions.

Places are in cells from the array's top left, as (x, y). `traits` is batch × 3 standard normal numbers:
how picky, how slow and how clumsy each participant is.
"""

import math
from typing import NamedTuple

from pydantic import Field

from gazeforage.agents.arithmetic import Numbers, library_of, log_softmax
from gazeforage.agents.vf.observation import Observation
from gazeforage.protocols.schema.settings import Settings

N_TRAITS = 3
N_NORMALS = 5
N_UNIFORMS = 2
_SACCADE_S, _SACCADE_S_PER_CELL = 0.021, 0.003  # the main sequence, at 1.36 degrees a cell
_REFIXATION_CELLS = 0.45
_CLICK_SCATTER_CELLS = 0.15
_SECONDS_A_CLICK = 0.8


class Act(NamedTuple):
    """A batch of steps. A click comes as the dwell ends."""

    landing: Numbers
    saccade_s: Numbers
    dwell_s: Numbers
    click_at: Numbers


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

    def first_rate(self, values: Numbers) -> Numbers:
        """Return the rate of reward, in points a second, that a forager expects at the start."""
        return self.optimism_hz * library_of(values).amax(values, 1)

    def next_rate(self, rate: Numbers, points: Numbers, elapsed_s: Numbers) -> Numbers:
        return rate * library_of(rate).exp(-elapsed_s / self.memory_s) + points / self.memory_s

    def limit(
        self, observation: Observation, traits: Numbers, rate: Numbers, *, layout_s: Numbers, spare_s: Numbers
    ) -> Observation:
        """Return an observation without the targets not worth a click now, and dazed after an onset.

        `layout_s` is the time since the layout appeared, and `spare_s` the time left for each click left.
        The best target is always wanted, and all are when time runs short.
        """
        library = library_of(traits)
        top = library.amax(observation.values, 1, keepdims=True)
        leisure = (spare_s / _SECONDS_A_CLICK - 1).clip(0, 0.5) * 2
        aspiration = self.pickiness_s * library.exp(self.pickiness_spread * traits[:, 0]) * rate * leisure
        wanted = observation.values >= library.minimum(aspiration[:, None], top)
        return observation._replace(
            values=library.sqrt(observation.values / top) * wanted,
            dazed=layout_s < self.recovery_s * self._pace(traits),
        )

    def saccade_prior(self, eccentricity: Numbers) -> Numbers:
        """Return the log probability of each cell. A ring holds more cells the farther out it is."""
        log_length = library_of(eccentricity).log(eccentricity.clip(min=_REFIXATION_CELLS))
        deviation = (log_length - math.log(self.saccade_cells)) / self.saccade_spread
        return log_softmax(-deviation * deviation / 2 - 2 * log_length)

    def act(
        self, traits: Numbers, gaze: Numbers, goal: Numbers, click: Numbers, normal: Numbers, uniform: Numbers
    ) -> Act:
        """Return what comes of aiming at a cell's centre, given `N_NORMALS` and `N_UNIFORMS` of noise."""
        library = library_of(traits)
        landing = goal + self.landing_cells * normal[:, 0:2]
        length = library.sqrt(library.square(landing - gaze).sum(1))
        reaching_s = self.click_s * library.sqrt((1 + length) / 3)
        median_s = library.where(click, reaching_s, self.fixation_s) * self._pace(traits)
        slip_rate = self.slip_rate * library.exp(self.slip_spread * (traits[:, 2] - self.slip_spread / 2))
        angle = 2 * math.pi * uniform[:, 1:]
        neighbour = library.concatenate([library.cos(angle), library.sin(angle)], 1).round()
        slip = neighbour * (uniform[:, :1] < slip_rate[:, None])
        return Act(
            landing,
            _SACCADE_S + _SACCADE_S_PER_CELL * length,
            median_s * library.exp(self.duration_spread * normal[:, 2]),
            goal + slip + (_CLICK_SCATTER_CELLS * normal[:, 3:5]).clip(-0.45, 0.45),
        )

    def _pace(self, traits: Numbers) -> Numbers:
        return library_of(traits).exp(self.pace_spread * traits[:, 1])
