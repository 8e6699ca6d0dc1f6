"""How alike two searches of a scene are."""

import multimatch_gaze
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.experiment.analysis.selection import (
    TRIAL,
    pairs_of,
    path_fixations,
    scored_trials,
)
from gazeforage.experiment.records.tables.dataframes import Tables

SEARCH_GRID = (24, 32)
"""Rows and columns spread over a scene: cells of 32 px in the published 1024 × 768."""
MULTIMATCH = ("vector", "direction", "length", "position")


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
        pairs = pairs_of(usable, None if theirs is None else _long_enough(theirs.get(scene, [])))
        scores = [multimatch_gaze.docomparison(a, b, SEARCH_GRID[::-1])[:4] for a, b in pairs]
        means = np.mean(scores, axis=0) if scores else np.full(4, np.nan)
        rows.append((scene, *means, means.mean(), len(scores), len(paths) - len(usable)))
    return pd.DataFrame(rows, columns=["scene", *MULTIMATCH, "mean", "n_pairs", "n_too_short"])


def _long_enough(paths: list[NDArray[np.int64]]) -> list[NDArray[np.void]]:
    fields = [("start_x", float), ("start_y", float), ("duration", float)]
    return [np.array([(x, y, 1) for y, x in cells], dtype=fields) for cells in paths if len(cells) >= 3]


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
