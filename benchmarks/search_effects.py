"""The 22 effects of interrupted search, read by one rule from people and agents."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from foraging_effects import mean, slope

from gazeforage.experiment import Tables

KEYS = ["participant", "scene"]
FITTED = ("Found − not", "Fixated, not", "Reported, not", "Radius of right", "Duration", "Click time")
"""The effects whose names begin so have a term in the model. The others come out of running it."""
_MERGED_PX = 16
_ON_TARGET_PX = 52
_REPORTED_PX = 72


class Searches(NamedTuple):
    trials: pd.DataFrame
    fixations: pd.DataFrame

    def of(self, people: "pd.Series | list[str]") -> "Searches":
        return Searches(*(rows[rows["participant"].isin(people)] for rows in self))


def real_searches(folder: Path) -> Searches:
    names = {"subject": "participant", "image": "scene", "trial_order": "trial", "x": "x_px", "y": "y_px"}
    names |= {"response_x": "response_x_px", "response_y": "response_y_px", "radius": "radius_px"}
    trials, fixations = (
        pd.read_csv(folder / name, dtype={"subject": str}).rename(columns=names)
        for name in ("responses.csv", "fixations.csv")
    )
    trials = trials.assign(target_x_px=trials["target_left"] + 36, target_y_px=trials["target_top"] + 36)
    trials["max_saccades"] = trials["max_saccades"].clip(upper=12)  # three people also had 16 and 64
    return _by_one_rule(trials, fixations.assign(duration_s=fixations["duration_ms"] / 1000))


def simulated_searches(tables: Tables) -> Searches:
    trials = tables.trials
    return _by_one_rule(trials, tables.fixations.merge(trials[[*KEYS, "trial"]]))


def _by_one_rule(trials: pd.DataFrame, fixations: pd.DataFrame) -> Searches:
    """Merge near neighbours, and stop at the budget or on the target."""
    numbers = ["trial", "max_saccades", "target_x_px", "target_y_px", "response_x_px", "response_y_px"]
    numbers += ["radius_px", "location_time_s"]
    trials = trials[KEYS + numbers].astype(dict.fromkeys(numbers, float) | dict.fromkeys(KEYS, object))
    points = fixations[["x_px", "y_px", "duration_s"]].to_numpy(float)
    rows_of = fixations.groupby(KEYS).indices
    kept, found = [], []
    for trial in trials.itertuples():
        path: list[list[float]] = []
        is_found = False
        for x, y, duration_s in points[rows_of.get((trial.participant, trial.scene), [])].tolist():
            if path and max(abs(x - path[-1][0]), abs(y - path[-1][1])) < _MERGED_PX:
                path[-1][2] += duration_s
            elif is_found or len(path) > trial.max_saccades:
                break
            else:
                path.append([x, y, duration_s])
                is_found = max(abs(x - trial.target_x_px), abs(y - trial.target_y_px)) <= _ON_TARGET_PX
        found.append(is_found if len(path) > 1 else np.nan)
        kept += [
            (trial.participant, trial.scene, n, len(path) - 1 - n, is_found, *at) for n, at in enumerate(path)
        ]
    error_px = np.hypot(*(trials[f"response_{k}_px"].round() - trials[f"target_{k}_px"] for k in "xy"))
    trials = trials.assign(
        found=np.array(found, dtype=float),
        error_px=error_px,
        error=np.log1p(error_px),
        radius=np.log(trials["radius_px"]),
        click_time=np.log(trials["location_time_s"]),
        budget=np.log2(trials["max_saccades"]),
        reported=error_px <= _REPORTED_PX,
    )
    columns = [*KEYS, "position", "from_end", "found", "x_px", "y_px", "duration_s"]
    return Searches(trials.dropna(subset="found"), pd.DataFrame(kept, columns=columns))


def scene_ease(people: Searches, trials: pd.DataFrame, *, without_own: bool) -> pd.Series:
    """Return, for each of `trials`, its scene's found rate among `people`, less their budgets' mean."""
    theirs = people.trials
    excess = theirs["found"] - theirs.groupby("max_saccades")["found"].transform("mean")
    total, count = (trials["scene"].map(excess.groupby(theirs["scene"]).agg(how)) for how in ("sum", "size"))
    return (total - excess.loc[trials.index]) / (count - 1) if without_own else total / count


def steps(searches: Searches) -> pd.DataFrame:
    """Return the fixations, each with the saccade that brought the eyes there."""
    rows = searches.fixations
    move = rows.groupby(KEYS)[["x_px", "y_px"]].diff()
    turn = (move * move.shift(-1)).sum(axis=1, min_count=2)
    is_whole = (rows["position"] > 0) & (rows["from_end"] > 0)
    return rows.assign(
        size=np.log(np.hypot(move["x_px"], move["y_px"])),
        duration=np.log(rows["duration_s"].where(is_whole & (rows["duration_s"] > 0))),
        doublings=np.log2(rows["position"].where(rows["position"] > 0)),
        finds=rows["found"] & (rows["from_end"] == 0),
        before_finding=rows["found"] & (rows["from_end"] == 1),
        turns_back=(turn < 0).where(turn.notna()),
    )


def search_effects(searches: Searches, ease: pd.Series) -> pd.DataFrame:
    """Return participants × effects."""
    trials = searches.trials
    trials = trials.assign(
        ease=ease,
        missed=(trials["found"] == 1) & ~trials["reported"],
        glimpsed=(trials["found"] == 0) & trials["reported"],
        covers=trials["error_px"] <= trials["radius_px"],
        off_centre=np.hypot(trials["target_x_px"] - 512, trials["target_y_px"] - 384) / 100,
        hundreds=trials["trial"] / 100,
    )
    found, not_found = trials[trials["found"] == 1], trials[trials["found"] == 0]
    ranks = trials.groupby("participant")[["radius", "error"]].rank().groupby(trials["participant"]).corr()
    path = steps(searches)
    return pd.DataFrame(
        {
            **{f"By budget: {name}": slope(trials, name, "budget") for name in ("found", "error", "radius")},
            **{f"Found − not: {name}": slope(trials, name, "found") for name in ("error", "radius")},
            **{
                f"Found × budget: {name}": slope(found, name, "budget") - slope(not_found, name, "budget")
                for name in ("error", "radius")
            },
            "Fixated, not reported": mean(trials, "missed"),
            "Reported, not fixated": mean(trials, "glimpsed"),
            "Radius of right reports, not fixated − fixated": -slope(
                trials[trials["reported"]], "radius", "found"
            ),
            "Radius and error, Spearman": ranks["error"].xs("radius", level=1),
            "The circle covers the centre": mean(trials, "covers"),
            "Found for each 100 px from the centre": slope(trials, "found", "off_centre"),
            **{f"By the scene's ease: {name}": slope(trials, name, "ease") for name in ("found", "radius")},
            "Duration by position": slope(path, "duration", "doublings"),
            "Duration before the finding saccade": slope(path, "duration", "before_finding"),
            "Duration before turning back": slope(path, "duration", "turns_back"),
            "Saccade size by position": slope(path, "size", "doublings"),
            "Saccade size onto the target": slope(path, "size", "finds"),
            "Click time, found − not": slope(trials, "click_time", "found"),
            "Click time for each 100 trials": slope(trials, "click_time", "hundreds"),
        }
    )
