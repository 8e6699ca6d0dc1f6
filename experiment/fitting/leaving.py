"""Fit when `guided` leaves a patch, by keeping its ledger along people's own patches."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from gazeforage.agents.guided.foraging import Ledger
from gazeforage.agents.guided.parameters import Habits
from gazeforage.experiment.analysis.selection import TRIAL
from gazeforage.experiment.analysis.tasks.foraging.patches import patches_in
from gazeforage.experiment.records.tables.dataframes import Tables

MIN_PATCHES = 20
_LEAST_SHARE = 0.02


class PatchStay(NamedTuple):
    person: str
    block: object
    """The average rate is kept afresh for each."""
    travel_s: float
    earnings: Sequence[tuple[float, float]]
    """Points, with the seconds since the entry before. The last ends as the patch does."""
    was_left: bool


def recorded_patches(tables: Tables) -> Iterator[PatchStay]:
    trials = patches_in(tables.trials).dropna(subset="duration_s")
    clicks_of = tables.clicks.groupby(TRIAL).indices
    trial: Any
    for trial in trials.itertuples():
        clicks = tables.clicks.iloc[clicks_of.get((trial.participant, trial.trial), [])]
        elapsed_s = pd.Series([0, *clicks["time_s"], trial.duration_s]).diff().dropna().clip(lower=0)
        earnings = list(zip([*clicks["points"], 0], elapsed_s, strict=True))
        yield PatchStay(
            trial.participant, trial.block, trial.planned_travel_s, earnings, trial.end_reason == "left"
        )


def fit_leaving(patches: Iterable[PatchStay], start: Habits) -> dict[str, float]:
    """Return the habits of leaving that the patches decide; none if too few were left by choice."""
    ledgers: dict[tuple[str, object], Ledger] = {}
    rows = []
    for patch in patches:
        ledger = ledgers.setdefault((patch.person, patch.block), Ledger(start.recent_s))
        ledger.enter_patch(hoped_rate=max(points for points, _ in patch.earnings))
        for points, elapsed_s in patch.earnings:
            ledger.earn(points, elapsed_s)
        share = ledger.share_of_average(patch.travel_s)
        if patch.was_left and share < math.inf:
            rows.append((patch.person, math.log(max(_LEAST_SHARE, share))))
    if len(rows) < MIN_PATCHES:
        return {}
    people = pd.DataFrame(rows, columns=["person", "log_share"]).groupby("person")["log_share"]
    own = people.agg(["mean", "var", "size"]).dropna()
    habits = {"leaving_share": min(10, math.exp(people.mean().mean()))}
    if len(own):
        habits["leaving_noise"] = min(3, math.sqrt(own["var"].mean()))
    if len(own) >= 5:
        between = own["mean"].var() - (own["var"] / own["size"]).mean()
        habits["leaving_spread"] = min(3, math.sqrt(max(0, between)))
    return {name: round(value, 4) for name, value in habits.items()}
