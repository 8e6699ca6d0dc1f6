"""Scores and choices in hybrid foraging, as Wang et al. (2025) define them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gazeforage.experiment.analysis.selection import (
    TRIAL,
    across_participants,
    rows_of,
    scored_trials,
)
from gazeforage.experiment.records.tables.dataframes import Tables

_JACKKNIFE_PARTS = 12
_STEADY_SHARE = 0.8


def norm_scores(tables: Tables) -> pd.DataFrame:
    """Return Norm.Score, the score over the best possible, for each condition.

    Columns: `condition`, `norm_score` (a fraction), `sd` and `ci95` across participants,
    `n_participants`, and `n` trials.
    """
    return across_participants(scored_trials(tables, "foraging"), ["condition"], "norm_score")


def score_curves(tables: Tables) -> pd.DataFrame:
    """Return the running Norm.Score after each `click` of each `condition`.

    A trial that ended early keeps its last score, so each curve ends at the condition's Norm.Score.
    """
    trials = scored_trials(tables, "foraging")
    trials = trials[trials["upper_bound"] > 0]
    clicks = rows_of(tables.clicks, trials, "upper_bound")
    gains = clicks.assign(gain=(clicks["points"] / clicks["upper_bound"]).astype(float))
    running = (
        gains.pivot(index=TRIAL, columns="click", values="gain")
        .reindex(pd.MultiIndex.from_frame(trials[[*TRIAL]]))
        .fillna(0)
        .cumsum(axis="columns")
        .clip(upper=1)  # the last target may overshoot a goal
    )
    long = running.reset_index().melt(TRIAL, var_name="click", value_name="norm_score")
    return across_participants(rows_of(long, trials, "condition"), ["condition", "click"], "norm_score")


def click_shares(tables: Tables) -> pd.DataFrame:
    """Return, for each `condition`, `click` number and `target`, what was picked and what was there.

    `clicked_share` is the target's share of the target clicks with that number, and `remaining_share` its
    share of the targets left after them; the counts are `n_clicked` and `n_remaining`. Trials are pooled,
    and one that ended early keeps what it left.
    """
    trials = scored_trials(tables, "foraging")
    clicks = rows_of(tables.clicks[[*TRIAL, "click", "target"]], trials, "condition")
    at_start = rows_of(tables.targets, trials, "condition").groupby(["condition", "target"])["count"].sum()
    numbers = clicks[["condition", "click"]].drop_duplicates()
    counts = numbers.merge(at_start.reset_index()).set_index(["condition", "click", "target"]).sort_index()
    picked = clicks.groupby(["condition", "click", "target"]).size().reindex(counts.index, fill_value=0)
    left = counts["count"] - picked.groupby(["condition", "target"]).cumsum()
    counts = pd.DataFrame({"n_clicked": picked, "n_remaining": left}).astype(int)
    shares = counts / counts.groupby(["condition", "click"]).transform("sum")
    return counts.assign(
        clicked_share=shares["n_clicked"], remaining_share=shares["n_remaining"]
    ).reset_index()


def click_bias_ratios(tables: Tables) -> pd.DataFrame:
    """Return the `click_bias_ratio` of each `condition` and `target`; above 0 means over-picked.

    It is (C − P) / (C + P), where C and P are the two `click_shares`, averaged over click numbers.
    """
    shares = (
        click_shares(tables).groupby(["condition", "target"])[["clicked_share", "remaining_share"]].mean()
    )
    clicked, present = shares["clicked_share"], shares["remaining_share"]
    return shares.assign(click_bias_ratio=(clicked - present) / (clicked + present)).reset_index()


def click_bias_intervals(tables: Tables) -> pd.DataFrame:
    """Return `click_bias_ratios` with the half-width `ci95`, which is missing under three participants.

    It is a jackknife's: the participants are dealt into parts, and each part is left out in turn.
    """
    ratios = click_bias_ratios(tables).set_index(["condition", "target"])
    trials = scored_trials(tables, "foraging")
    part = pd.factorize(trials["participant"])[0] % _JACKKNIFE_PARTS
    n_parts = pd.Series(part).groupby(trials["condition"]).nunique()
    if part.max(initial=0) < 2:
        return ratios.assign(ci95=np.nan).reset_index()
    without = {}
    for left_out in np.unique(part):
        own = click_bias_ratios(replace(tables, trials=trials[part != left_out]))
        own = own[own["condition"].isin(trials.loc[part == left_out, "condition"])]
        without[left_out] = own.set_index(["condition", "target"])["click_bias_ratio"]
    count = n_parts[ratios.index.get_level_values("condition")].to_numpy()
    error = pd.DataFrame(without).reindex(ratios.index).std(axis="columns", ddof=0) * np.sqrt(count - 1)
    return ratios.assign(ci95=(stdtrit(count - 1, 0.975) * error).where(count > 2)).reset_index()


def steady_times(tables: Tables, against: str) -> pd.Series:
    """Return the mean time at each count of `clicks` or `fixations`, over one fixed set of trials."""
    count, time_s = ("click", "time_s") if against == "clicks" else ("fixation", "onset_s")
    rows = rows_of(getattr(tables, against), scored_trials(tables, "foraging"))
    if rows.empty:
        return pd.Series(dtype=float)
    last = rows.groupby(TRIAL)[count].max().quantile(1 - _STEADY_SHARE, interpolation="lower")
    has_got_there = rows.groupby(TRIAL)[count].transform("max") >= last
    return pd.Series(rows[has_got_there & (rows[count] <= last)].groupby(count)[time_s].mean())


def trial_times(tables: Tables) -> pd.DataFrame:
    """Return the mean `time_s` into a trial at each `count` of clicks and of fixations (`against`)."""
    trials = scored_trials(tables, "foraging")
    events = {
        "clicks": tables.clicks[[*TRIAL, "click", "time_s"]],
        "fixations": tables.fixations[[*TRIAL, "fixation", "onset_s"]],
    }
    return pd.concat(
        [
            rows_of(rows.set_axis([*TRIAL, "count", "time_s"], axis="columns"), trials, "condition")
            .groupby(["condition", "count"])
            .agg(time_s=("time_s", "mean"), n=("time_s", "count"))
            .reset_index()
            .assign(against=against)
            for against, rows in events.items()
        ],
        ignore_index=True,
    )


def trial_time_fits(tables: Tables) -> pd.DataFrame:
    """Return least-squares lines through `trial_times`: `slope_s` and `intercept_s`.

    There is one for each `condition` and for `all` together, `against` clicks and against fixations.
    """
    times = trial_times(tables).dropna(subset="time_s")
    lines = []
    both = pd.concat([times, times.assign(condition="all")])
    for (against, condition), points in both.groupby(["against", "condition"], sort=False):
        count, time_s, n = points[["count", "time_s", "n"]].to_numpy(dtype=float).T
        line = np.polyfit(count, time_s, 1, w=np.sqrt(n)) if np.ptp(count) else (np.nan, np.nan)
        lines.append((against, condition, *line, int(n.sum())))
    return pd.DataFrame(lines, columns=["against", "condition", "slope_s", "intercept_s", "n"])
