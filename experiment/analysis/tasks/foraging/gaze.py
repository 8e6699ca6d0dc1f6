"""What a forager's eyes rested on, and for how long."""

import itertools
import math

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.eye_movements import distances_px
from gazeforage.experiment.analysis.selection import (
    TRIAL,
    across_participants,
    rows_of,
    scored_trials,
)
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.stimuli.errors import GazeforageError


def durations_by_value(tables: Tables) -> pd.DataFrame:
    """Return the mean `duration_s` of fixations on each `target` and `value` of each foraging `condition`.

    Fixations cut by the array's onset or offset are left out.
    """
    fixations = rows_of(tables.fixations, scored_trials(tables, "foraging"), "condition")
    whole = fixations[~fixations["clipped"].fillna(False)]
    return across_participants(whole, ["condition", "target", "value"], "duration_s")


def reward_near_fixation(
    tables: Tables, *, within_deg: float = 1.5, distractor_points: int = -1
) -> pd.DataFrame:
    """Return, for each foraging `condition`, the mean `reward` that lay near a fixation as it began.

    That is the summed value of the items whose centres are within the angle. It needs the layouts,
    and counts only arrays whose items fill the cells of a grid.

    Parameters
    ----------
    within_deg
        The angle, in degrees.
    distractor_points
        What a distractor counts for.
    """
    trials = with_layouts(tables)
    fixations = rows_of(tables.fixations, trials, "condition", "cell_px").drop(columns=["item", "value"])
    distance_px = fixations["participant"].map(distances_px(tables)).astype(float)
    near = _cells_near(fixations, distance_px * math.tan(math.radians(within_deg)))
    cell = [*TRIAL, "layout", "row", "column"]
    clicks = rows_of(tables.clicks[tables.clicks["outcome"] != "blank"], trials, "cell_px")
    taken = clicks.assign(**cells_under(clicks))[[*cell, "time_s"]]
    items = (
        near.merge(tables.layouts[[*cell, "item"]], on=cell)
        .merge(taken, on=cell, how="left")
        .merge(tables.targets[[*TRIAL, "item", "value"]], on=[*TRIAL, "item"], how="left")
    )
    present = items[~(items["time_s"] < items["onset_s"])]
    reward = present["value"].fillna(distractor_points).groupby(present["place"]).sum()
    fixations["reward"] = reward.reindex(fixations.index, fill_value=0).astype(float).where(distance_px > 0)
    return across_participants(fixations, ["condition"], "reward")


def with_layouts(tables: Tables) -> pd.DataFrame:
    """Return the scored foraging trials whose layouts were read, if their items fill the cells of a grid."""
    trials = scored_trials(tables, "foraging")
    if len(trials) and tables.layouts.empty:
        raise GazeforageError("This measure needs the arrays. Use read_tables(runs, layouts=True).")
    return trials[trials["cell_px"].notna()].merge(tables.layouts[TRIAL].drop_duplicates())


def cells_under(points: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the `row` and `column` of rows that have `x_px`, `y_px` and `cell_px`."""
    return {
        name: (points[axis] // points["cell_px"]).astype(int)
        for name, axis in (("row", "y_px"), ("column", "x_px"))
    }


def _cells_near(fixations: pd.DataFrame, radius_px: pd.Series) -> pd.DataFrame:
    """Return a row for each cell whose centre is within a fixation's radius. `place` is the fixation's."""
    own = fixations[[*TRIAL, "layout", "onset_s"]].assign(place=fixations.index, **cells_under(fixations))
    x, y, radius = (
        values.to_numpy() / fixations["cell_px"].to_numpy(dtype=float)
        for values in (fixations["x_px"], fixations["y_px"], radius_px)
    )
    reach = math.ceil(np.nanmax(radius, initial=0))
    parts: list[pd.DataFrame] = []
    for down, across in itertools.product(range(-reach, reach + 1), repeat=2):
        cells = own.assign(row=own["row"] + down, column=own["column"] + across)
        parts.append(cells[np.hypot(cells["column"] + 0.5 - x, cells["row"] + 0.5 - y) <= radius])
    return pd.concat(parts)
