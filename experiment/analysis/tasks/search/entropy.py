"""Five entropies of a decision map, with the defaults of EntropyHub (Flood and Grimm, 2021)."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import pdist
from scipy.special import entr

from gazeforage.stimuli.errors import GazeforageError

ENTROPIES = ("shannon", "samp2d", "fuzz2d", "dist2d", "perm2d")
MAX_CELLS = 80 * 80
Map = NDArray[np.float64]


def normalised(decision_map: ArrayLike) -> Map:
    """Return a map that sums to 1."""
    values = np.asarray(decision_map, dtype=float)
    if values.ndim != 2 or not np.isfinite(values).all() or (values < 0).any() or not values.any():
        raise GazeforageError("A decision map must be rows × columns of numbers ≥ 0, not all of them 0.")
    shares: Map = values / values.sum()
    return shares


def entropies(decision_map: ArrayLike) -> dict[str, float]:
    """Return `shannon` (bits), `samp2d`, `fuzz2d`, `dist2d` and `perm2d` of a map scaled to sum 1.

    Windows are a tenth of each side, and at least 2: 2 × 3 on a 24 × 32 map. The tolerance is 0.2 SD. An
    entropy that is undefined, as some are on a flat map, is missing.

    Parameters
    ----------
    decision_map
        Rows × columns of numbers that are not negative.
    """
    values = normalised(decision_map)
    if min(values.shape) < 4 or values.size > MAX_CELLS:
        raise GazeforageError(
            f"Entropies compare all pairs of windows, so a map needs sides of at least 4 and at most "
            f"{MAX_CELLS} cells; found {values.shape[0]} × {values.shape[1]}. Resample it."
        )
    rows, columns = (max(2, side // 10) for side in values.shape)
    windows = sliding_window_view(values, (rows, columns))
    grown = sliding_window_view(values, (rows + 1, columns + 1))
    small, large = windows[:-1, :-1].reshape(-1, rows * columns), grown.reshape(-1, grown[0, 0].size)
    every = windows.reshape(-1, rows * columns)
    tolerance = 0.2 * float(values.std()) if np.ptp(values) else math.nan
    return {
        "shannon": _entropy_nats(values) / math.log(2),
        "samp2d": _log_ratio(*(int(np.sum(_distances(each) < tolerance)) for each in (small, large))),
        "fuzz2d": _log_ratio(*(_fuzzy_matches(each, tolerance) for each in (small, large))),
        "dist2d": _distribution_entropy((every - values.min()) / (np.ptp(values) or 1)),
        "perm2d": _permutation_entropy(windows.swapaxes(2, 3).reshape(every.shape)),
    }


def _entropy_nats(weights: ArrayLike) -> float:
    shares = np.asarray(weights, dtype=float)
    return float(entr(shares / shares.sum()).sum())


def _distances(windows: Map) -> Map:
    return pdist(windows, "chebyshev")


def _log_ratio(before: float, after: float) -> float:
    return math.log(before / after) if after > 0 else math.nan


def _fuzzy_matches(windows: Map, tolerance: float) -> float:
    distances = _distances(windows - windows.mean(axis=1, keepdims=True))
    return float(np.exp(distances * distances / -tolerance).sum())


def _distribution_entropy(windows: Map) -> float:
    distances = _distances(windows)
    bins = math.ceil(math.log2(len(distances)) + 1)
    return _entropy_nats(np.histogram(distances, bins)[0]) / math.log(bins) if np.ptp(distances) else math.nan


def _permutation_entropy(windows: Map) -> float:
    """Windows are read column by column. Equal values share the place of the first of them."""
    order = np.argsort(windows, axis=1, kind="stable")
    tied = np.diff(np.take_along_axis(windows, order, axis=1), axis=1) == 0
    for place in range(1, order.shape[1]):
        order[:, place] = np.where(tied[:, place - 1], order[:, place - 1], order[:, place])
    counts = np.unique(order, axis=0, return_counts=True)[1]
    return _entropy_nats(counts) / math.lgamma(order.shape[1] + 1)
