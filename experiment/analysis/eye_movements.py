"""The size of saccades, in any task."""

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.selection import TRIAL, path_fixations, scored_trials
from gazeforage.experiment.records.tables.dataframes import Tables


def saccades(tables: Tables) -> pd.DataFrame:
    """Return one row for each step between successive fixations, in any task.

    Columns: `participant`, `trial`, `task`, `condition`, the `fixation` landed on, `size_px`, and `size_deg`
    = atan(size / viewing distance), which is missing where the distance is unknown.
    """
    fixations = path_fixations(tables, scored_trials(tables), "task", "condition")
    steps = fixations.groupby(TRIAL)[["x_px", "y_px"]].diff()
    size_px = np.hypot(steps["x_px"], steps["y_px"])
    distance_px = fixations["participant"].map(distances_px(tables)).astype(float)
    sizes = fixations[[*TRIAL, "task", "condition", "fixation"]].assign(
        size_px=size_px, size_deg=np.degrees(np.arctan(size_px / distance_px))
    )
    return sizes.dropna(subset="size_px").reset_index(drop=True)


def distances_px(tables: Tables) -> pd.Series:
    """Return each participant's viewing distance."""
    return tables.participants.groupby("participant")["distance_px"].first()
