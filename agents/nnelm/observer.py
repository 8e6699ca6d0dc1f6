"""The equations of nnELM: visibility, template responses and expected information gain.

Visibility is a Gaussian, and so a product of one factor for rows and one for columns. Tables of all
cells against all cells are therefore never built.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from gazeforage.agents.nnelm.lattice import Lattice, Map

PEAK = 3.0
"""Visibility, as d', at the fixation."""
VARIANCE_PX2 = (2600.0, 4000.0)
"""Of visibility down and across."""
PERIPHERAL_POWER = 0.2
"""Flattens visibility for the evidence that elm_final takes from the periphery."""
_NOISE_SLOPE, _NOISE_OFFSET = 3.0, 4.0
_QUANTILES = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)


class Preset(NamedTuple):
    """What differs between the published versions of the model."""

    mean_power: float = 1.0
    noise_power: float = 1.0
    peripheral: bool = False
    retention: float = 1.0
    """The share of the log posterior that outlasts a fixation."""


BASE = Preset()
FINAL = Preset(mean_power=2.0, noise_power=0.2, peripheral=True, retention=math.exp(-1 / 8))


class Observer:
    """The model on one lattice. Maps are float32 arrays of views × rows × columns."""

    def __init__(self, lattice: Lattice, preset: Preset) -> None:
        self.lattice, self.preset = lattice, preset
        logs = []
        for seen, side, variance in zip(
            lattice.centres()[::-1], lattice.size_px[::-1], VARIANCE_PX2, strict=True
        ):
            # As published, fixations lie on a lattice that is stretched to the scene's edges.
            exponent = -0.5 * (seen - np.linspace(0, side, len(seen))[:, None]) ** 2 / variance
            logs.append(exponent - exponent.max())
        self.log_visibility = [log.astype(np.float32) for log in logs]
        """For rows and for columns, fixated × seen: the factors of ln(visibility / PEAK)."""
        each_peak_1 = [log - log.max(1, keepdims=True) for log in logs]
        tables = [
            _raised(each_peak_1, preset.mean_power, 1),
            _raised(each_peak_1, preset.noise_power, _NOISE_SLOPE),
            weight := _raised(logs, 2, PEAK**2),
            *([_raised(logs, PERIPHERAL_POWER, PEAK**2)] if preset.peripheral else []),
        ]
        down, across = (np.array(factors, np.float32) for factors in zip(*tables, strict=True))
        self._down, self._across = down[:, :, :, None], across[:, :, None]
        self._gain = (weight[0] / 2).astype(np.float32), weight[1].T.astype(np.float32)

    def evidence(
        self, fixated: Sequence[tuple[int, int]], templates: Map, rngs: Sequence[np.random.Generator]
    ) -> Map:
        """Return what a look at a row and column adds to each view's log posterior, given its `template`."""
        rows, columns = np.array(fixated).T
        in_mean, in_noise, weight, *peripheral = self._down[:, rows] * self._across[:, columns]
        unseen, slope = templates[:, 0], templates[:, 1]
        noise = draw_noise(rngs, self.lattice.rows * self.lattice.columns).reshape(slope.shape)
        response = in_mean * slope + unseen + noise / (in_noise + _NOISE_OFFSET)
        central: Map = weight * response
        return np.maximum(central, peripheral[0] * response) if peripheral else central

    def information_gain(self, posterior: Map) -> Map:
        """Return the decision map: half the posterior mean of squared visibility from each cell."""
        down, across = self._gain
        return down @ (posterior.astype(np.float32, copy=False) @ across)


def template(indicator: Map, similarity: Map) -> Map:
    """Return the mean response, (m (v + 0.5) + phi (1.5 - v)) / 2, as its value at v = 0 and its slope.

    The indicator m is 0.5 on the target and -0.5 elsewhere, and the similarity phi lies between the two.
    The two maps are stacked before the rows.
    """
    terms = [(indicator + 3 * similarity) / 4, (indicator - similarity) / 2]
    return np.stack(terms, axis=-3, dtype=np.float32)


def draw_noise(rngs: Sequence[np.random.Generator], cells: int) -> NDArray[np.float32]:
    """Return standard normal noise, generators × cells.

    Each value is one of 65,536 equally likely quantiles, which is several times as fast as NumPy's own.
    """
    words = np.array([rng.bit_generator.random_raw(-(-cells // 4)) for rng in rngs])
    return _QUANTILES.take(words.view(np.uint16)[:, :cells])


def normalised(log_posterior: Map) -> Map:
    """Odds under e^-60 are raised to that, which keeps products out of the slow subnormal range."""
    cells = log_posterior.reshape(len(log_posterior), -1)
    odds: Map = np.exp(np.maximum(cells - cells.max(1, keepdims=True), -60))
    odds /= odds.sum(1, keepdims=True)
    return odds.reshape(log_posterior.shape)


def _raised(logs: Sequence[Map], power: float, peak: float) -> tuple[Map, Map]:
    # What is dropped is below rounding, and would take products into the slow subnormal range.
    down, across = (np.where(power * log > -25, np.exp(power * log), 0) for log in logs)
    return peak * down, across
