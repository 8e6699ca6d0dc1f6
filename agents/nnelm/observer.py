"""The equations of nnELM: visibility, template responses and expected information gain.

Visibility is a Gaussian, and so a product of one factor for rows and one for columns. Tables of all
cells against all cells are therefore never built.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import ndtri
from torch import Tensor

from gazeforage.agents.nnelm.lattice import Lattice

PEAK = 3.0
"""Visibility, as d', at the fixation."""
VARIANCE_PX2 = (2600.0, 4000.0)
"""Of visibility down and across."""
PERIPHERAL_POWER = 0.2
"""Flattens visibility for the evidence that elm_final takes from the periphery."""
_NOISE_SLOPE, _NOISE_OFFSET = 3.0, 4.0
_BATCH = 16
_QUANTILES = ndtri((np.arange(2**16) + 0.5) / 2**16)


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
    """The model on one lattice. Maps are float64 tensors of views × rows × columns."""

    def __init__(self, lattice: Lattice, preset: Preset, device: torch.device) -> None:
        self.lattice, self.preset, self.device = lattice, preset, device
        self.log_visibility: list[Tensor] = []
        """For rows and for columns, fixated × seen: the factors of ln(visibility / PEAK)."""
        for seen, side, variance in zip(
            lattice.centres()[::-1], lattice.size_px[::-1], VARIANCE_PX2, strict=True
        ):
            # As published, fixations lie on a lattice that is stretched to the scene's edges.
            exponent = -0.5 * (seen - np.linspace(0, side, len(seen))[:, None]) ** 2 / variance
            self.log_visibility.append(self.tensor(exponent - exponent.max()))
        each_peak_1 = [log - log.amax(1, keepdim=True) for log in self.log_visibility]
        self._weight = _raised(self.log_visibility, 2, PEAK**2)
        self._gain = (self._weight[0] / 2).repeat(_BATCH, 1, 1), self._weight[1].T.contiguous()
        self._in_mean = _raised(each_peak_1, preset.mean_power, 0.5)
        self._in_noise = _raised(each_peak_1, preset.noise_power, _NOISE_SLOPE)
        self._peripheral = _raised(self.log_visibility, PERIPHERAL_POWER, PEAK**2)

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def evidence(
        self,
        fixated: Sequence[tuple[int, int]],
        indicator: NDArray[np.float64],
        similarity: NDArray[np.float64],
        rngs: Sequence[np.random.Generator],
    ) -> Tensor:
        """Return what a look at a row and column adds to each view's log posterior.

        `indicator` is 0.5 on the target and -0.5 elsewhere, and `similarity` lies between the two.
        """
        rows, columns = self.tensor(np.array(fixated).T.copy())

        def seen(factors: tuple[Tensor, Tensor]) -> Tensor:
            return factors[0].index_select(0, rows)[:, :, None] * factors[1].index_select(0, columns)[:, None]

        m, phi = self.tensor(indicator), self.tensor(similarity)
        noise = self.tensor(draw_noise(rngs, self.lattice.rows * self.lattice.columns)).view_as(phi)
        # (m (v + 0.5) + phi (1.5 - v)) / 2 + e / (a v + b), in steps that each round in only one way.
        response = seen(self._in_mean).add_(0.25).mul_(m - phi).add_(phi)
        response += noise.div_(seen(self._in_noise).add_(_NOISE_OFFSET))
        central = seen(self._weight).mul_(response)
        if not self.preset.peripheral:
            return central
        return torch.maximum(central, seen(self._peripheral).mul_(response))

    def information_gain(self, posterior: Tensor) -> Tensor:
        """Return the decision map: half the posterior mean of squared visibility from each cell.

        Products run in padded batches of one size, so that rounding never depends on the company.
        """
        down, across = self._gain
        padded = torch.nn.functional.pad(posterior, (0, 0, 0, 0, 0, -len(posterior) % _BATCH))
        gains = [down.bmm(batch @ across) for batch in padded.split(_BATCH)]
        return torch.cat(gains)[: len(posterior)]


def draw_noise(rngs: Sequence[np.random.Generator], cells: int) -> NDArray[np.float64]:
    """Return standard normal noise, generators × cells.

    Each value is one of 65,536 equally likely quantiles, which is several times as fast as NumPy's own.
    """
    words = np.array([rng.bit_generator.random_raw(-(-cells // 4)) for rng in rngs])
    return _QUANTILES.take(words.view(np.uint16)[:, :cells])


def normalised(log_posterior: Tensor) -> Tensor:
    return log_posterior.flatten(1).softmax(1).view_as(log_posterior)


def _raised(logs: Sequence[Tensor], power: float, peak: float) -> tuple[Tensor, Tensor]:
    # The floor is far below anything that counts, and keeps products out of the slow subnormal range.
    down, across = ((power * log).clamp(min=-200).exp() for log in logs)
    return peak * down, across
