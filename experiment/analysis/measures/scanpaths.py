"""How alike two scanpaths are."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import multimatch_gaze
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist

from gazeforage.experiment.analysis.measures.gaze import cells_under, with_layouts
from gazeforage.experiment.analysis.measures.selection import TRIAL, path_fixations, rows_of, scored_trials
from gazeforage.experiment.records.tables.frames import Tables

SEARCH_GRID = (24, 32)
"""Rows and columns spread over a scene: cells of 32 px in the published 1024 × 768."""
MULTIMATCH = ("vector", "direction", "length", "position")
_SCANMATCH_THRESHOLD = 3.5
_T = TypeVar("_T")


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
        for a, b in _pairs(paths, None if theirs is None else theirs.get(array, []))
    ]
    return pd.DataFrame(
        rows, columns=[*TRIAL, "other_participant", "other_trial", "scanmatch", "edit_distance"]
    )


def multimatch_scores(tables: Tables, reference: Tables | None = None) -> pd.DataFrame:
    """Return each `scene`'s MultiMatch `vector`, `direction`, `length`, `position` and their `mean`.

    Pairs are within `tables`, or between it and `reference`. As in the ViSioNS benchmark, paths are put on
    a 24 × 32 grid, and count only if they found the target and have three fixations there. `n_pairs` were
    compared; `n_too_short` is how many of the successful paths in `tables` were not.
    """
    ours = _search_paths(tables)
    theirs = None if reference is None else _search_paths(reference)
    rows = []
    for scene, paths in ours.items():
        usable = _long_enough(paths)
        pairs = _pairs(usable, None if theirs is None else _long_enough(theirs.get(scene, [])))
        scores = [multimatch_gaze.docomparison(a, b, SEARCH_GRID[::-1])[:4] for a, b in pairs]
        means = np.mean(scores, axis=0) if scores else np.full(4, np.nan)
        rows.append((scene, *means, means.mean(), len(scores), len(paths) - len(usable)))
    return pd.DataFrame(rows, columns=["scene", *MULTIMATCH, "mean", "n_pairs", "n_too_short"])


def _pairs(ours: Sequence[_T], theirs: Sequence[_T] | None) -> Iterator[tuple[_T, _T]]:
    return itertools.combinations(ours, 2) if theirs is None else itertools.product(ours, theirs)


def _long_enough(paths: list[NDArray[np.int64]]) -> list[NDArray[np.void]]:
    fields = [("start_x", float), ("start_y", float), ("duration", float)]
    return [np.array([(x, y, 1) for y, x in cells], dtype=fields) for cells in paths if len(cells) >= 3]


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


def _search_paths(tables: Tables) -> dict[str, list[NDArray[np.int64]]]:
    """Return each scene's successful paths as cells, without repeats, up to the first on the target."""
    trials = scored_trials(tables, "search")
    paths: dict[str, list[NDArray[np.int64]]] = {scene: [] for scene in sorted(trials["scene"].unique())}
    trials = trials[trials["found"].fillna(False)]
    fixations = path_fixations(tables, trials)
    points_px, places = fixations[["y_px", "x_px"]].to_numpy(), fixations.groupby(TRIAL).indices
    for trial in trials.to_dict("records"):
        cell_px = np.array([trial["height_px"], trial["width_px"]]) / SEARCH_GRID
        centre_px = np.array([trial["target_y_px"], trial["target_x_px"]])
        half_px = np.array([trial["target_height_px"], trial["target_width_px"]]) / 2
        own = points_px[places.get((trial["participant"], trial["trial"]), [])]
        cells = np.clip(own // cell_px, 0, np.subtract(SEARCH_GRID, 1)).astype(np.int64)
        cells = cells[np.any(np.diff(cells, axis=0, prepend=-1), axis=1)]
        inside = (cells >= (centre_px - half_px) // cell_px) & (cells <= (centre_px + half_px) // cell_px)
        arrivals = np.flatnonzero(inside.all(axis=1))
        paths[trial["scene"]].append(cells[: arrivals[0] + 1] if len(arrivals) else cells)
    return paths
