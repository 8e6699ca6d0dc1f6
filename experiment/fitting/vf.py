"""Fit `vf-fitted` to people's foraging trials."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.agents.refusals import CannotPlay
from gazeforage.agents.registry import load_agent
from gazeforage.agents.vf.fitted import FittedVF, ForagingParameters
from gazeforage.agents.vf.human_limits import HumanLimits
from gazeforage.agents.vf.learning.array_tensors import ArrayContents
from gazeforage.agents.vf.learning.calibration import ROUNDS, Moments, calibrate, timing_moments
from gazeforage.agents.vf.learning.tensor_rules import rules_it_lacks
from gazeforage.agents.vf.observation import slots_for
from gazeforage.experiment.analysis.selection import TRIAL, rows_of
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

MIN_CLICKS = 100
MIN_PEOPLE_FOR_SPREAD = 3
_QUICK = 0.2
"""A person's pace is this quantile of their time between clicks, which holds little search."""


def fit_vf(
    study: Study,
    tables: Tables,
    *,
    device: str,
    options: Mapping[str, Any],
    saccades_deg: NDArray[np.float64] | None = None,
) -> ForagingParameters:
    """Return habits fitted to complete trials, under the study's rules and with its pictures.

    `saccades_deg` stands in for fixations where only the amplitudes were published. What the data cannot
    decide keeps the value that the network was trained with.
    """
    if len(tables.clicks) < MIN_CLICKS:
        raise GazeforageError(
            f"Fitting foraging needs at least {MIN_CLICKS} clicks; found {len(tables.clicks)}."
        )
    agent = _agent(study, device, options)
    arrays = _arrays(study, tables)
    spreads = _spreads(tables.clicks)
    start = HumanLimits.model_validate((agent.recipe.habits or HumanLimits()).model_dump() | spreads)
    with progress_bar("Fitting foraging", ROUNDS) as advance:
        habits, tuned = calibrate(agent, start, arrays, _moments(tables, saccades_deg), advance)
    people = tables.trials["participant"].nunique()
    return ForagingParameters(habits.model_dump(), sorted([*tuned, *spreads]), people, len(tables.trials))


def _agent(study: Study, device: str, options: Mapping[str, Any]) -> FittedVF:
    blocks = tuple(block for block in study.protocol.blocks if block.task == "foraging")
    if not blocks:
        raise GazeforageError(
            f"{study.folder} has no foraging block, and fitting needs its rules and pictures."
        )
    if lacking := rules_it_lacks(foraging_of(study.protocol)):
        raise CannotPlay(f"Its fit plays trials without {listed(lacking, 'or')}, unlike your people's.")
    most_targets = max(
        foraging_of(cell.settings).played.n_targets for cell in cells_of_task(study.protocol, "foraging")
    )
    needed = slots_for(most_targets) + foraging_of(study.protocol).distractor_types
    if len(study.catalogue.items) < needed:
        raise CannotPlay(f"Fitting needs {needed} pictures; the study has {len(study.catalogue.items)}.")
    own = {key: value for key, value in options.items() if key in FittedVF.Options.model_fields}
    agent = load_agent(
        "vf-fitted",
        study.protocol.model_copy(update={"blocks": blocks}),
        study.gallery,
        device,
        own,
        distance_px=study.rig.distance_px,
    )
    assert isinstance(agent, FittedVF)
    return agent


def _arrays(study: Study, tables: Tables) -> list[ArrayContents]:
    """Return each trial's array. Where the number of items was not recorded, it is the condition's."""
    rules = foraging_of(study.protocol)
    usual = {name: condition.items[0] for name, condition in rules.conditions.items()}
    trials = tables.trials.assign(
        n_items=tables.trials["n_items"].fillna(tables.trials["condition"].map(usual))
    )
    if not trials["n_items"].le(rules.rows * rules.columns).fillna(False).all():
        raise GazeforageError(
            f"The trials' arrays do not fit this study's {rules.rows} × {rules.columns} cells."
        )
    return [
        ArrayContents(targets["value"].tolist(), targets["count"].tolist(), int(targets["n_items"].iloc[0]))
        for _, targets in rows_of(tables.targets, trials, "n_items").groupby(TRIAL)
    ]


def _moments(tables: Tables, saccades_deg: NDArray[np.float64] | None) -> Moments:
    clicks, trials = tables.clicks, tables.trials
    kinds = tables.targets.groupby(TRIAL)["value"].nunique()
    unequal = trials.merge(kinds[kinds > 1].reset_index()[TRIAL]).astype({"norm_score": float})
    residual = unequal["norm_score"] - unequal.groupby("condition")["norm_score"].transform("mean")
    own = residual.groupby(unequal["participant"]).agg(["mean", "sem"]).dropna()

    # A mouse that stood in for gaze says nothing about the eyes.
    tracked = tables.participants.loc[tables.participants["tracker"].fillna("") != "mouse", "participant"]
    fixations = rows_of(tables.fixations[tables.fixations["participant"].isin(tracked)], trials, "cell_px")
    steps = fixations.groupby(TRIAL)[["x_px", "y_px"]].diff()
    lengths = (np.hypot(steps["x_px"], steps["y_px"]) / fixations["cell_px"]).dropna().to_numpy(float)
    if saccades_deg is not None:
        lengths = np.tan(np.radians(saccades_deg)) * tables.participants["distance_px"].median()
        lengths /= trials["cell_px"].median()
    return Moments(
        score=unequal["norm_score"].mean(),
        score_sd=_true_sd(own["mean"], own["sem"]),
        error_rate=(clicks["outcome"] != "target").mean(),
        **timing_moments(
            _gaps_s(clicks).dropna().to_numpy(float),
            clicks.groupby(TRIAL)["time_s"].min().to_numpy(float),
            lengths,
            _unclicked_s(fixations, clicks),
        ),
    )


def _gaps_s(clicks: pd.DataFrame) -> pd.Series:
    return clicks.groupby(TRIAL)["time_s"].diff()


def _unclicked_s(fixations: pd.DataFrame, clicks: pd.DataFrame) -> NDArray[np.float64]:
    """Return the durations of the whole fixations in which no click was made."""
    latest = pd.merge_asof(
        clicks[[*TRIAL, "time_s"]].sort_values("time_s"),
        fixations[[*TRIAL, "onset_s"]].reset_index().sort_values("onset_s"),
        left_on="time_s",
        right_on="onset_s",
        by=TRIAL,
    )
    kept = ~fixations.index.isin(latest["index"]) & ~fixations["clipped"].fillna(False)
    return fixations.loc[kept, "duration_s"].dropna().to_numpy(float)


def _true_sd(means: pd.Series, errors: pd.Series) -> float:
    """Return the standard deviation between people, less what their standard errors account for."""
    if len(means) < MIN_PEOPLE_FOR_SPREAD:
        return math.nan
    return math.sqrt(max(0.0, float(np.var(means, ddof=1) - np.mean(errors**2))))


def _spreads(clicks: pd.DataFrame) -> dict[str, float]:
    """Return the differences between people that need no simulation."""
    person = clicks["participant"]
    quick_s = _gaps_s(clicks).groupby(person).quantile(_QUICK)
    pace = np.log(quick_s[quick_s > 0].to_numpy(float))
    errors = (clicks["outcome"] != "target").astype(float).groupby(person).agg(["mean", "sem"]).dropna()
    spreads = {}
    if len(pace) >= MIN_PEOPLE_FOR_SPREAD:
        spreads["pace_spread"] = float(pace.std(ddof=1))
    if len(errors) >= MIN_PEOPLE_FOR_SPREAD and errors["mean"].any():
        variation = _true_sd(errors["mean"], errors["sem"]) / errors["mean"].mean()
        spreads["slip_spread"] = math.sqrt(math.log1p(variation**2))
    return {name: round(spread, 4) for name, spread in spreads.items()}
