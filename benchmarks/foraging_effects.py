"""The 22 effects of hybrid foraging, for each participant. It shares no code with the fit."""

import numpy as np
import pandas as pd
from human_foraging import EQUAL, EVEN, SHUFFLE_S, UNEVEN

from gazeforage.experiment import Tables

TRIAL = ["participant", "trial"]
NOT_FITTED = ("by trial in a block", "second − first block")
"""Effects of practice. The fit matches a counterpart of each of the others."""


def slope(rows: pd.DataFrame, y: str, x: str) -> pd.Series:
    """Return each participant's least-squares slope."""
    rows = rows.dropna(subset=[y, x])
    by = rows["participant"]
    centred = rows[x].astype(float) - rows[x].astype(float).groupby(by).transform("mean")
    return (centred * rows[y].astype(float)).groupby(by).sum() / (centred**2).groupby(by).sum()


def mean(rows: pd.DataFrame, column: str) -> pd.Series:
    return rows[column].astype(float).groupby(rows["participant"]).mean()


def placed_trials(tables: Tables) -> pd.DataFrame:
    trials = tables.trials.sort_values(TRIAL)
    turn = trials.groupby(["participant", "condition"]).cumcount()
    last_s = tables.clicks.groupby(TRIAL)["time_s"].max().rename("last_click_s")
    trials = trials.assign(in_block=turn % 5, is_second=turn >= 5, points=100 * trials["norm_score"])
    return trials.join(last_s, on=TRIAL)


def _clicks(tables: Tables, trials: pd.DataFrame) -> pd.DataFrame:
    clicks = tables.clicks.merge(trials[[*TRIAL, "condition", "in_block", "is_second"]])
    clicks = clicks.sort_values([*TRIAL, "click"], ignore_index=True)
    clicks["target"] = clicks["target"].astype(float)
    clicks["layout"] = clicks["time_s"] // SHUFFLE_S
    before = clicks.groupby(TRIAL)[["time_s", "x_px", "y_px", "target", "layout"]].shift()
    across, down = (clicks[name] - before[name] for name in ("x_px", "y_px"))
    length = np.hypot(across, down)
    counts = tables.targets.pivot(index=TRIAL, columns="target", values="count").astype(float)
    taken = pd.DataFrame({number: clicks["target"] == number for number in counts}).astype(float)
    left = counts.loc[pd.MultiIndex.from_frame(clicks[TRIAL])].to_numpy()
    left = left - (taken.groupby([clicks[name] for name in TRIAL]).cumsum() - taken).to_numpy()
    chance = left / left.sum(1, keepdims=True)
    is_right = clicks["target"].notna()
    is_pair = is_right & before["target"].notna()
    in_layout = is_pair & (clicks["layout"] == before["layout"])
    is_repeat = clicks["target"] == before["target"]
    chance_of_repeat = chance[clicks.index, before["target"].fillna(1).astype(int) - 1]
    onward = (across * across.shift() + down * down.shift()) / (length * length.shift())
    return clicks.assign(
        is_error=~is_right,
        is_repeat=is_repeat,
        in_layout=in_layout,
        is_across=is_pair & ~in_layout,
        repeats=(is_repeat - chance_of_repeat).where(is_pair),
        commonest=(taken[1] - chance[:, 0]).where(is_right),
        is_top=taken[4].where(is_right),
        gap=np.log((clicks["time_s"] - before["time_s"]).where(in_layout).clip(lower=0.001)),
        distance=np.log1p(length),
        horizontal=(across.abs() - down.abs()) / length,
        onward=onward.where(in_layout & in_layout.shift(fill_value=False)),
        since_s=clicks["time_s"] % SHUFFLE_S,
        tens=clicks["click"] / 10,
    )


def foraging_effects(tables: Tables) -> pd.DataFrame:
    """Return participants × effects."""
    trials = placed_trials(tables)
    clicks = _clicks(tables, trials)
    score = {name: mean(trials[trials["condition"] == name], "points") for name in (EVEN, UNEVEN, EQUAL)}
    valued = trials[trials["condition"] != EQUAL]
    even, equal = (clicks[clicks["condition"] == name] for name in (EVEN, EQUAL))
    pairs = clicks[clicks["in_layout"]]
    repeats, switches = pairs[pairs["is_repeat"]], pairs[~pairs["is_repeat"]]
    first_right = clicks[~clicks["is_error"] & (clicks["layout"] > 0)].groupby([*TRIAL, "layout"]).head(1)
    first = clicks[clicks["click"] == 1]
    errors = clicks[clicks["is_error"]].assign(is_late=lambda e: (e["since_s"] < 0.5) & (e["layout"] > 0))
    return pd.DataFrame(
        {
            "Score, uneven − even": score[UNEVEN] - score[EVEN],
            "Score, equal − uneven": score[EQUAL] - score[UNEVEN],
            "Repeats over chance, equal": mean(equal, "repeats"),
            "Repeats over chance, even": mean(even, "repeats"),
            "The commonest target over chance, equal": mean(equal, "commonest"),
            "Gap, switch − repeat": mean(switches, "gap") - mean(repeats, "gap"),
            "Distance, repeat − switch": mean(repeats, "distance") - mean(switches, "distance"),
            "Gap for each 10 clicks": slope(pairs, "gap", "tens"),
            "Gap by distance": slope(pairs, "gap", "distance"),
            "First click after a shuffle − after the onset, s": (
                first_right.groupby("participant")["since_s"].median()
                - first.groupby("participant")["time_s"].median()
            ),
            "Distance": mean(pairs, "distance"),
            "Distance, across a shuffle − within a layout": (
                mean(clicks[clicks["is_across"]], "distance") - mean(pairs, "distance")
            ),
            "Horizontal moves": mean(pairs, "horizontal"),
            "Onward moves": mean(pairs, "onward"),
            "The top value's share of the first 5 clicks, even": mean(even[even["click"] <= 5], "is_top"),
            "Target's rank for each 10 clicks, even": slope(even, "target", "tens"),
            "Score by trial in a block": slope(valued, "points", "in_block"),
            "Score, second − first block": slope(valued, "points", "is_second"),
            "Gap by trial in a block": slope(pairs, "gap", "in_block"),
            "Gap, second − first block": slope(pairs, "gap", "is_second"),
            "Errors": mean(clicks, "is_error"),
            "Their share within 0.5 s after a shuffle": mean(errors, "is_late"),
        }
    )
