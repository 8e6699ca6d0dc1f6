"""The feature and conjunction foraging of Hughes, Statham and Clarke (2024)."""

from pathlib import Path

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.csv_cells import read_columns, refuse_cells
from gazeforage.experiment.records.tables.dataframes import Tables, frame
from gazeforage.protocols.tasks.foraging.history import went_to_nearest

_ARRAY_PX = 1000
_ARRAY_ORIGIN_PX = (460, 40)
_ITEM_PX = 50
_TARGET_NUMBERS = {"A": 1, "B": 2}
_KINDS = (*_TARGET_NUMBERS, "distractor1", "distractor2")
_TRIAL = ["participant", "trial"]


def read_hughes_foraging(folder: str | Path) -> Tables:
    """Return the `items.csv.gz`, or `items.csv`, in `folder` as tidy tables.

    It has a row for each item of each attempt: `participant`, `block`, `condition`, `scarce`, `trial`,
    `attempt`, `kind`, `x_px`, `y_px` (on the screen) and, if it was clicked, `order` and `time_s`. As in our
    own logs, each attempt becomes a trial. `scarce` becomes a column of `trials`. A click is at its item's
    centre, and there are no fixations.
    """
    zipped = Path(folder) / "items.csv.gz"
    items = _read_items(zipped if zipped.exists() else zipped.with_suffix(""))
    clicks = _clicks(items)
    trials = _trials(items, clicks)
    targets = items.groupby([*_TRIAL, "target", "item"]).size().reset_index(name="count").assign(value=1)
    participants = trials.groupby("participant", sort=False).agg(
        total_score=("score", "sum"), n_trials=("trial", "size")
    )
    return Tables(
        participants=frame(
            "participants", participants.reset_index().assign(kind="human", status="complete")
        ),
        trials=frame("trials", trials),
        clicks=frame("clicks", clicks),
        targets=frame("targets", targets),
        layouts=frame("layouts", items[[*_TRIAL, "item", "x_px", "y_px"]].assign(layout=0, onset_s=0.0)),
    )


def _read_items(path: Path) -> pd.DataFrame:
    whole = ["block", "trial", "attempt"]
    text = ["participant", "condition", "scarce", "kind"]
    given = read_columns(path, text=text, numbers=[*whole, "x_px", "y_px", "order", "time_s"])
    refuse_cells(path, given["participant"], given["participant"].isna(), "an id")
    for name in whole:
        refuse_cells(path, given[name], given[name] % 1 != 0, "a whole number")
    refuse_cells(path, given["kind"], ~given["kind"].isin(_KINDS), f"one of {', '.join(_KINDS)}")
    attempt = given.groupby(["participant", *whole]).ngroup()
    items = given.assign(
        trial=attempt.groupby(given["participant"]).rank(method="dense").astype(int),
        item=given["kind"],
        target=given["kind"].map(_TARGET_NUMBERS),
        x_px=given["x_px"] - _ARRAY_ORIGIN_PX[0],
        y_px=given["y_px"] - _ARRAY_ORIGIN_PX[1],
    )
    return items.sort_values([*_TRIAL, "order"], kind="stable").reset_index(drop=True)


def _clicks(items: pd.DataFrame) -> pd.DataFrame:
    """The items of each trial stand in the order in which they were taken."""
    is_target = items["target"].notna()
    places_px = items[["x_px", "y_px"]].to_numpy(dtype=float)
    was_taken = items["order"].notna().to_numpy()
    nearest = np.full(len(items), np.nan)
    for rows in items[is_target].groupby(_TRIAL).groups.values():
        left = np.asarray(rows)
        for place in range(1, int(was_taken[left].sum())):
            from_px, to_px = places_px[left[place - 1 : place + 1]]
            nearest[left[place]] = went_to_nearest(from_px, to_px, places_px[left[place:]])
    clicks = items[[*_TRIAL, "time_s", "x_px", "y_px", "item", "target"]].assign(
        click=items["order"],
        layout=0,
        outcome=np.where(is_target, "target", "distractor"),
        points=is_target.astype(int),
        nearest_target=nearest,
    )
    return clicks[was_taken]


def _trials(items: pd.DataFrame, clicks: pd.DataFrame) -> pd.DataFrame:
    trials = items.groupby(_TRIAL).agg(
        **{name: (name, "first") for name in ("block", "condition", "scarce", "attempt")},
        n_items=("item", "size"),
        upper_bound=("target", "count"),
        n_clicks=("order", "count"),
        duration_s=("time_s", "max"),
    )
    score = clicks.groupby(_TRIAL)["points"].sum().reindex(trials.index, fill_value=0)
    reasons = {"distractor": trials["n_clicks"] > score, "no_targets": score == trials["upper_bound"]}
    end_reason = np.select(list(reasons.values()), list(reasons), "time")
    return trials.assign(
        task="foraging",
        practice=False,
        status="complete",
        end_reason=end_reason,
        duration_s=trials["duration_s"].where(end_reason != "time"),
        score=score,
        norm_score=score / trials["upper_bound"],
        width_px=_ARRAY_PX,
        height_px=_ARRAY_PX,
        item_px=_ITEM_PX,
    ).reset_index()
