"""Where a target is expected before the first look: given saliency, or a stand-in distilled from it."""

from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from gazeforage.agents.nnelm.lattice import Map

DISTILLED_FILE = Path(__file__).with_name("prior.json")
UNIFORM_SHARE = 1 / 15


class DistilledPrior(Struct, frozen=True, forbid_unknown_fields=True):
    """One linear unit that imitates DeepGaze II. `scripts/distil_prior.py` fits it."""

    backbone_digest: str
    weights: list[float]
    """One for each map of `prior_inputs`."""

    def saliency(self, features: NDArray[np.floating]) -> Map:
        logits = np.einsum("c,cyx->yx", self.weights, prior_inputs(features))
        return np.asarray(np.exp(logits - logits.max()))


def prior_inputs(features: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return features (channels × rows × columns) followed by x², y² and y, each blurred by one cell."""
    stacked = np.concatenate([features, position_terms(*features.shape[1:])])
    return gaussian_filter(stacked, (0, 1, 1), mode="nearest")


def position_terms(rows: int, columns: int) -> NDArray[np.float64]:
    """Return maps of x², y² and y, where both run from -1 to 1 over the scene."""
    y, x = np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in (rows, columns)), indexing="ij")
    return np.stack([x * x, y * y, y])


def log_prior(saliency: Map) -> Map:
    """Return the log of saliency mixed with a uniform share. A map that is all zero prefers no cell."""
    weights = saliency / saliency.mean() if saliency.any() else np.ones_like(saliency)
    return np.asarray(np.log(((1 - UNIFORM_SHARE) * weights + UNIFORM_SHARE) / saliency.size))
