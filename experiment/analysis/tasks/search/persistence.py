"""The peaks of a decision map, as the bars of its upper-level filtration in dimension 0."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

from gazeforage.experiment.analysis.tasks.search.entropy import normalised

PERSISTENCE = ("h0", "pe", "h0f", "pef")
_NEIGHBOURS = (
    (np.s_[:, :-1], np.s_[:, 1:]),
    (np.s_[:-1, :], np.s_[1:, :]),
    (np.s_[:-1, :-1], np.s_[1:, 1:]),
    (np.s_[:-1, 1:], np.s_[1:, :-1]),
)


def persistence_bars(decision_map: ArrayLike) -> NDArray[np.float64]:
    """Return the bar lengths of a map scaled to sum 1, longest first.

    A bar runs from a peak down to the level at which its region, of cells that touch at a side or a corner,
    joins one with a higher peak. The highest runs down to the map's minimum. None has length zero.

    Parameters
    ----------
    decision_map
        Rows × columns of numbers that are not negative.

    Examples
    --------
    >>> persistence_bars([[5, 0, 3], [0, 0, 2]]).round(2).tolist()
    [0.5, 0.3]
    """
    values = normalised(decision_map)
    order = np.argsort(values, axis=None, kind="stable")
    levels = values.ravel()[order]
    # From here on a cell is named by its rank, which leaves no ties.
    ranks = np.argsort(order).reshape(values.shape)
    ends = [np.concatenate([ranks[pair[end]].ravel() for pair in _NEIGHBOURS]) for end in (0, 1)]
    lower, higher = np.minimum(*ends), np.maximum(*ends)
    peak = np.arange(values.size)
    np.maximum.at(peak, lower, higher)
    while not np.array_equal(peak, peak[peak]):
        peak = peak[peak]
    # Regions can only join where the slopes of two peaks meet.
    passes = np.flatnonzero(peak[lower] != peak[higher])
    passes = passes[np.argsort(-lower[passes])]
    joined: dict[int, int] = {}
    lengths = [levels[-1] - levels[0]]
    for level, *peaks in np.transpose([lower[passes], peak[lower[passes]], peak[higher[passes]]]).tolist():
        for side in (0, 1):
            while peaks[side] in joined:
                peaks[side] = joined[peaks[side]]
        if peaks[0] != peaks[1]:
            joined[min(peaks)] = max(peaks)
            lengths.append(levels[min(peaks)] - levels[level])
    return np.array(sorted((length for length in lengths if length > 0), reverse=True))


def persistence_features(bars: ArrayLike, threshold: float) -> dict[str, float]:
    """Return the number of bars `h0` and the entropy `pe` of their lengths, in nats.

    `h0f` and `pef` are the same for the bars at least `threshold` long. With no bar, the entropy is missing.
    """
    lengths = np.asarray(bars, dtype=float)
    features: list[float] = []
    for kept in (lengths, lengths[lengths >= threshold]):
        features += [len(kept), float(entr(kept / kept.sum()).sum()) if len(kept) else np.nan]
    return dict(zip(PERSISTENCE, features, strict=True))
