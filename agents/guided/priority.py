"""What searching and foraging share: how attention is divided, how guidance fades, and what distance costs.

Every array has one row for each of a batch of trials. The agent plays a batch of one; a fit plays thousands.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Places = NDArray[np.complexfloating]
"""x + iy, so that `abs` is a distance."""

_Number = TypeVar("_Number", float, Floats)
_LEAST_ATTENTION = 1e-4
_FIELD_POWER = 0.21
"""How the field within which an item can be seen grows with the item's size."""
_BLURRING_DEG_S = 25.0
"""Assumed: items that move at this speed take twice as long to judge."""


def shares_by_value(values: Floats, power: Floats, memorability: Floats | float = 1.0) -> Floats:
    """Return each target's share of attention before priming: (value / top value) ^ power × memorability.

    One that earns nothing gets none.
    """
    top_value = values.max(1, keepdims=True).clip(min=1e-9)
    relative_value = values.clip(min=0) / top_value
    appeal = np.where(values > 0, relative_value ** power[:, None] + 1e-9, 0)
    weights = appeal * memorability
    shares: Floats = weights / weights.sum(1, keepdims=True).clip(min=1e-30)
    return shares


def attended(by_value: Floats, by_history: Floats, priming: Floats) -> Floats:
    """Return a mixture in which recent targets have the share `priming`, and the rest goes by value."""
    share = priming.reshape(-1, *(1,) * (by_value.ndim - 1))
    return by_value + share * (by_history - by_value)


def field_deg(size_deg: Floats | float, of_one_degree: Floats | float) -> Floats:
    """Return how far from gaze an item is seen, given how far an item of one degree is."""
    return np.asarray(of_one_degree * size_deg**_FIELD_POWER)


def faded(guidance: Floats | float, squared_distance: Floats, fading: Floats) -> Floats:
    """Return guidance / (1 + distance² × fading). So `fading` is 1 / (the distance that halves it)²."""
    return guidance / (1 + squared_distance * fading)


def distance_cost(squared_distance: Floats, nearness: float, near_enough: float) -> Floats:
    """Return nearness × ln(distance² + near_enough²)."""
    return np.asarray(nearness * np.log(squared_distance + near_enough**2))


def recalling_s(attention: Floats, memory_s: float) -> Floats:
    """Return the time to call a target to mind: `memory_s` for each halving of its share of attention."""
    return np.asarray(-memory_s * np.log2(attention + _LEAST_ATTENTION))


def ruling_out_s(n_targets: Floats | int, memory_s: float) -> Floats:
    """Return the time to see that an item is none of the targets: `memory_s` for each doubling of them."""
    return np.asarray(memory_s * np.log2(n_targets))


def flight_time_s(distance_deg: _Number) -> _Number:
    """Return how long a saccade lasts: 21 ms, and 2.2 ms for each degree."""
    return 0.021 + 0.0022 * distance_deg


def blurring(speed_deg_s: float) -> float:
    """Return how many times longer a moving item takes to judge."""
    return 1 + speed_deg_s / _BLURRING_DEG_S
