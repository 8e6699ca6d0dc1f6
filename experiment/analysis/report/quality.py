"""How well each participant was recorded. Nothing is excluded here: doubts are listed with their reasons."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.parts import Notice, Table, TableCell, number
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.protocols.planning.prose import counted

_VALIDATION_FLAGS = (Flag.NOT_VALIDATED, Flag.POOR_VALIDATION)


def doubted_trials(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[trials["flags"].notna() | (trials["status"] != "complete")]


def quality_parts(cohort: Cohort) -> Iterator[Table | Notice]:
    yield _participants(cohort)
    doubted = doubted_trials(_trials(cohort))
    if doubted.empty:
        yield Notice("No trial was flagged, interrupted or skipped.")
        return
    rows = [
        [
            trial["participant"],
            str(trial["trial"]),
            trial["task"],
            trial["status"],
            number(trial["calibration"]),
            number(trial["validation_error_deg"], 2),
            number(trial["drift_error_deg"], 2),
            TableCell(_reasons(trial), "prose"),
        ]
        for trial in doubted.to_dict("records")
    ]
    caption = (
        f"{counted(len(doubted), 'trial')}. Nothing is deleted from the logs or exports. A flagged trial "
        "that is complete counts in the figures below; an interrupted or skipped one does not."
    )
    header = ["Participant", "Trial", "Task", "Status", "Set-up", "Validation (°)", "Drift (°)", "Reasons"]
    yield Table("Trials to look at", caption, header, rows)


def _trials(cohort: Cohort) -> pd.DataFrame:
    trials = cohort.tables.trials
    return trials.assign(calibration=trials.get("calibration", float("nan")))


def _reasons(trial: dict[Any, Any]) -> str:
    reasons = [] if trial["status"] == "complete" else [trial["end_reason"]]
    reasons += [] if pd.isna(trial["flags"]) else trial["flags"].split("|")
    reasons = list(dict.fromkeys(reasons))
    return "; ".join(str(reason).replace("_", " ") for reason in reasons)


def _participants(cohort: Cohort) -> Table:
    trials = _trials(cohort)
    measured = (
        trials.assign(flagged=trials["flags"].notna(), cut=trials["status"] != "complete")
        .groupby("participant")
        .agg(
            flagged=("flagged", "sum"),
            cut=("cut", "sum"),
            reasons=("flags", lambda flags: "|".join(flags.dropna())),
            launches=("segment", "max"),
            set_ups=("calibration", "max"),
            drift=("drift_error_deg", "mean"),
            worst_drift=("drift_error_deg", "max"),
            error=("validation_error_deg", "mean"),
            worst_error=("validation_error_deg", "max"),
            loss=("track_loss", "mean"),
            worst_loss=("track_loss", "max"),
        )
        .assign(dropped=trials.groupby("participant")["dropped_frames"].sum(min_count=1))
    )
    people = cohort.tables.participants[["participant", "slot", "tracker", "status", "n_trials", "notes"]]
    people = people.join(measured, on="participant").fillna({"flagged": 0, "cut": 0, "reasons": ""})
    plain = (
        (people["status"] == "complete") & (people["flagged"] + people["cut"] == 0) & people["notes"].isna()
    )
    rows: list[list[str | TableCell]] = [
        [
            row["participant"],
            number(row["slot"]),
            "–" if pd.isna(row["tracker"]) else row["tracker"],
            _marked(row["status"], row["status"] != "complete"),
            number(row["n_trials"]),
            _marked(number(row["cut"]), row["cut"] > 0),
            _marked(number(row["flagged"]), row["flagged"] > 0),
            number(row["launches"]),
            number(row["set_ups"]),
            _marked(_pair(row["error"], row["worst_error"], 2), _any_of(row, *_VALIDATION_FLAGS)),
            _marked(_pair(row["drift"], row["worst_drift"], 2), _any_of(row, Flag.POOR_DRIFT_CHECK)),
            _marked(_pair(100 * row["loss"], 100 * row["worst_loss"], 1), _any_of(row, Flag.TRACK_LOSS)),
            _marked(number(row["dropped"]), _any_of(row, Flag.DROPPED_FRAMES)),
            TableCell("" if pd.isna(row["notes"]) else row["notes"], "prose"),
        ]
        for row in pd.concat([people[~plain], people[plain]]).to_dict("records")
    ]
    header = ["Participant", "Slot", "Gaze", "Status", "Complete trials", "Cut short", "Flagged"]
    header += ["Launches", "Set-ups", "Validation error (°)", "Drift error (°)"]
    header += ["Track loss (%)", "Dropped frames", "Notes"]
    caption = (
        "Those with something to look at come first. Errors and loss are the mean and the worst over trials, "
        "marked where they flagged a trial. A set-up is a visit to the tracker's calibration screen. "
        "A dash was not measured."
    )
    return Table("Participants", caption, header, rows)


def _any_of(person: dict[Any, Any], *flags: Flag) -> bool:
    return not set(flags).isdisjoint(person["reasons"].split("|"))


def _pair(mean: float, worst: float, digits: int) -> str:
    return number(None) if pd.isna(mean) else f"{number(mean, digits)} / {number(worst, digits)}"


def _marked(text: str, doubtful: bool) -> TableCell:
    return TableCell(text, "warn" if doubtful else "")
