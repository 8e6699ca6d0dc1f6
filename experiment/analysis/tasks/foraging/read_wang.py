"""The clicks and saccades that Wang et al. (2025) released with their hybrid foraging study."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.experiment.analysis.csv_cells import read_columns, refuse_cells
from gazeforage.experiment.records.tables.dataframes import Tables, frame
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings

DISTANCE_PX = 2700.0
"""The study's viewing distance: 750 mm from a screen with 1080 px in 300 mm."""
_ARRAY_ORIGIN_PX = (448, 60)
_TARGET_NUMBERS = {"T1": 1, "T2": 2, "T3": 3, "T4": 4}
_ARRAYS = {
    name: (PUBLISHED_CONDITIONS[name].values[0], counts[0])
    for name in ("UnValEqPre", "UnValUnPre", "EqValUnPre")
    if (counts := PUBLISHED_CONDITIONS[name].counts)
}


def read_foraging_clicks(folder: str | Path) -> Tables:
    """Return the `clicks.csv` in `folder` as tidy tables.

    Its columns are `condition`, `participant`, `trial`, `click`, `item` (T1 to T4, distractor or blank),
    `points`, `time_ms`, `x_px` and `y_px` (on the screen). It has no fixations or layouts. Nor does it have
    the order of conditions, so trials are numbered through one condition after another. A trial's duration
    is known only if it used every click.
    """
    rules = ForagingSettings()
    clicks = _read_clicks(Path(folder) / "clicks.csv")
    trials = (
        clicks.groupby(["participant", "trial", "condition"], sort=False)
        .agg(score=("points", "sum"), n_clicks=("click", "size"), duration_s=("time_s", "max"))
        .reset_index()
    )
    used_up = trials["n_clicks"] == rules.most_clicks
    bounds = {name: np.sort(np.repeat(*array))[-rules.most_clicks :].sum() for name, array in _ARRAYS.items()}
    trials = trials.assign(
        task="foraging",
        practice=False,
        status="complete",
        end_reason=used_up.map({True: "clicks"}),
        duration_s=trials["duration_s"].where(used_up),
        upper_bound=trials["condition"].map(bounds),
        norm_score=lambda table: table["score"] / table["upper_bound"],
        width_px=rules.size_px[0],
        height_px=rules.size_px[1],
        cell_px=rules.cell_px,
    )
    kinds = pd.DataFrame(
        {"condition": name, "target": target, "item": item, "value": value, "count": count}
        for name, array in _ARRAYS.items()
        for (item, target), value, count in zip(_TARGET_NUMBERS.items(), *array, strict=True)
    )
    targets = trials[["participant", "trial", "condition"]].merge(kinds, on="condition")
    participants = trials.groupby("participant", sort=False).agg(
        total_score=("score", "sum"), n_trials=("trial", "size")
    )
    return Tables(
        participants=frame(
            "participants",
            participants.reset_index().assign(kind="human", status="complete", distance_px=DISTANCE_PX),
        ),
        trials=frame("trials", trials),
        clicks=frame("clicks", clicks.drop(columns="condition")),
        targets=frame("targets", targets.drop(columns="condition")),
    )


def read_saccade_sizes_deg(folder: str | Path) -> NDArray[np.float64]:
    """Return the amplitudes in a folder's `saccades.csv`, which names no trials."""
    table = read_columns(Path(folder) / "saccades.csv", numbers=["amplitude_dva"])
    return table["amplitude_dva"].dropna().to_numpy(dtype=float)


def _read_clicks(path: Path) -> pd.DataFrame:
    whole = ["trial", "click", "points"]
    given = read_columns(
        path, text=["condition", "participant", "item"], numbers=[*whole, "time_ms", "x_px", "y_px"]
    )
    refuse_cells(path, given["participant"], given["participant"].isna(), "an id")
    for name in whole:
        refuse_cells(path, given[name], given[name] % 1 != 0, "a whole number")
    for name, known in (("condition", [*_ARRAYS]), ("item", [*_TARGET_NUMBERS, "distractor", "blank"])):
        refuse_cells(path, given[name], ~given[name].isin(known), f"one of {', '.join(known)}")
    position = given["condition"].map({name: index for index, name in enumerate(_ARRAYS)})
    target = given["item"].map(_TARGET_NUMBERS)
    clicks = given[["condition", "participant", "click", "points"]].assign(
        trial=position * given["trial"].max() + given["trial"],
        time_s=given["time_ms"] / 1000,
        x_px=given["x_px"] - _ARRAY_ORIGIN_PX[0],
        y_px=given["y_px"] - _ARRAY_ORIGIN_PX[1],
        outcome=given["item"].where(target.isna(), "target"),
        item=given["item"].where(target.notna()),
        target=target,
    )
    return clicks.sort_values(["participant", "trial", "click"])
