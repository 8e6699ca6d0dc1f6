"""How alike the scanpaths of two foragers are."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist

from gazeforage.experiment.analysis.selection import (
    TRIAL,
    pairs_of,
    rows_of,
)
from gazeforage.experiment.analysis.tasks.foraging.gaze import cells_under, with_layouts
from gazeforage.experiment.records.tables.dataframes import Tables

_SCANMATCH_THRESHOLD = 3.5


class _Path(NamedTuple):
    participant: str
    trial: int
    cells: NDArray[np.int64]
    """Row and column of each fixation."""


def scanmatch(first: ArrayLike, second: ArrayLike) -> float:
    """Return the ScanMatch similarity of two sequences of (row, column); missing if either is empty.

    It is their Needleman–Wunsch score, with 3.5 − distance for a substitution and free gaps, over 3.5 × the
    longer length.

    >>> scanmatch([(0, 0), (5, 5)], [(5, 5)])
    0.5
    """
    one, other = np.reshape(first, (-1, 2)), np.reshape(second, (-1, 2))
    if not (len(one) and len(other)):
        return np.nan
    best = np.zeros(len(other) + 1)
    for gains in _SCANMATCH_THRESHOLD - cdist(one, other):
        best[1:] = np.maximum.accumulate(np.maximum(best[1:], best[:-1] + gains))
    return float(best[-1] / (_SCANMATCH_THRESHOLD * max(len(one), len(other))))


def edit_distance(first: ArrayLike, second: ArrayLike) -> int:
    """Return the Levenshtein distance between two sequences of (row, column)."""
    codes: dict[tuple[int, ...], int] = {}
    one, other = (
        [codes.setdefault(tuple(cell), len(codes)) for cell in np.reshape(path, (-1, 2)).tolist()]
        for path in (first, second)
    )
    return Levenshtein.distance(one, other)


def foraging_similarity(tables: Tables, reference: Tables | None = None) -> pd.DataFrame:
    """Return `scanmatch` and `edit_distance` for each pair of foraging trials that began with one array.

    Pairs are within `tables`, or between it and `reference`. Both need their layouts, and trials share
    arrays only if the protocol has `same_stimuli`.
    """
    ours = _foraging_paths(tables)
    theirs = None if reference is None else _foraging_paths(reference)
    rows = [
        (*a[:2], *b[:2], scanmatch(a.cells, b.cells), edit_distance(a.cells, b.cells))
        for array, paths in ours.items()
        for a, b in pairs_of(paths, None if theirs is None else theirs.get(array, []))
    ]
    return pd.DataFrame(
        rows, columns=[*TRIAL, "other_participant", "other_trial", "scanmatch", "edit_distance"]
    )


def _foraging_paths(tables: Tables) -> dict[int, list[_Path]]:
    """Return the paths on each starting array, by a hash of it."""
    trials = with_layouts(tables)
    first = rows_of(tables.layouts[tables.layouts["layout"] == 0], trials)
    hashes = pd.util.hash_pandas_object(first[["row", "column", "item"]], index=False)
    arrays = first.assign(array=hashes).groupby(TRIAL)["array"].sum()
    fixations = rows_of(tables.fixations, trials, "cell_px")
    cells = pd.DataFrame(cells_under(fixations)).to_numpy()
    places = fixations.groupby(TRIAL).indices
    paths: dict[int, list[_Path]] = {}
    for key, array in zip(arrays.index, arrays, strict=True):
        paths.setdefault(array, []).append(_Path(key[0], key[1], cells[places.get(key, [])]))
    return paths
