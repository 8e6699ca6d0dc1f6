"""When a forager leaves a patch, against what the marginal value theorem advises."""

import pandas as pd

from gazeforage.experiment.analysis.selection import TRIAL, scored_trials, with_our_names
from gazeforage.experiment.analysis.tasks.foraging.patterns import target_clicks
from gazeforage.experiment.records.tables.dataframes import Tables

_BLOCK = ["participant", "block"]


def patches_in(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the trials of designs with `leave`. In tables from elsewhere, `travel_s` is taken as planned."""
    trials = with_our_names(trials)
    trials = trials.assign(planned_travel_s=trials["planned_travel_s"].fillna(trials["travel_s"]))
    return trials[trials["planned_travel_s"].notna()].reset_index(drop=True)


def was_not_left(trials: pd.DataFrame) -> pd.Series:
    """Return which trials are patches that ran out, or were cut off, before the forager chose to leave."""
    is_a_patch = trials["planned_travel_s"].fillna(trials["travel_s"]).notna()
    return is_a_patch & (trials["end_reason"].fillna("") != "left")


def _travel_charged_s(trials: pd.DataFrame) -> pd.Series:
    """No travel follows a block's last patch, unless the block's timer ran out on the way."""
    planned_s = trials["planned_travel_s"]
    is_followed = trials.duplicated(_BLOCK, keep="last")
    travel_s = planned_s.where(is_followed, 0)
    spent_s = (trials["duration_s"] + travel_s).groupby([trials[name] for name in _BLOCK]).transform("sum")
    left_s = (trials.get("block_limit_s", float("nan")) - spent_s).clip(lower=0)
    return travel_s.mask(~is_followed & (left_s <= planned_s), left_s)


def patch_visits(tables: Tables) -> pd.DataFrame:
    """Return the scored trials of designs with `leave`, each with these columns.

    - `patch_time_s`: time in the patch. It is missing unless the patch was left by choice.
    - `patch_rate`: points for each second in it.
    - `block_rate`, `session_rate`: the participant's points for each second, over the trial's block and
      over all such blocks. The planned travel counts, as far as the block's timer let it run; breaks and
      learning do not.
    """
    trials = patches_in(scored_trials(tables, "foraging"))
    totals = trials[_BLOCK].assign(
        points=trials["score"].astype(float), time_s=trials["duration_s"] + _travel_charged_s(trials)
    )

    def rate_over(keys: list[str]) -> pd.Series:
        sums = totals.groupby(keys)[["points", "time_s"]].transform("sum")
        return sums["points"] / sums["time_s"]

    return trials.assign(
        patch_time_s=trials["duration_s"].where(~was_not_left(trials)),
        patch_rate=totals["points"] / trials["duration_s"],
        block_rate=rate_over(_BLOCK),
        session_rate=rate_over(["participant"]),
    )


def rates_before_leaving(tables: Tables) -> pd.DataFrame:
    """Return each participant's `rate` of return at each selection of a target, counted back from leaving.

    There is a row for each planned `travel_s` and `from_last`, which is 0 for the last selection. The rate is
    the mean points over the mean time since the selection before. `average_rate` is the mean `block_rate`: an
    ideal forager leaves when its rate has fallen to that. Only patches that were left by choice count,
    and not their first selection.
    """
    visits = patch_visits(tables)
    left = visits[visits["end_reason"] == "left"]
    left = left.assign(travel_s=left["planned_travel_s"])
    clicks = target_clicks(tables, left).merge(left[[*TRIAL, "travel_s", "block_rate"]], on=TRIAL)
    clicks = clicks.assign(from_last=clicks.groupby(TRIAL).cumcount(ascending=False)).dropna(subset="gap_s")
    means = clicks.groupby(["participant", "travel_s", "from_last"]).agg(
        points=("points", "mean"),
        gap_s=("gap_s", "mean"),
        average_rate=("block_rate", "mean"),
        n=("click", "size"),
    )
    rates = means.assign(rate=means["points"].astype(float) / means["gap_s"])
    return rates[["rate", "average_rate", "n"]].reset_index()
