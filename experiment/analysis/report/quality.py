"""Who took part, and how well each was recorded."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gazeforage.experiment.analysis.effects.findings import Finding
from gazeforage.experiment.analysis.effects.results import Analysis
from gazeforage.experiment.analysis.figures.cohorts import Cohort, factor_column
from gazeforage.experiment.analysis.figures.parts import Notice, Table, TableCell, number
from gazeforage.experiment.analysis.statistics.wording import decimals_for
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.protocols.planning.design import factors_that_vary
from gazeforage.protocols.planning.prose import counted

_MOST_TRIALS = 500
_MOST_MEANS = 3
_VALIDATION_FLAGS = (Flag.NOT_VALIDATED, Flag.POOR_VALIDATION)


def doubted_trials(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[trials["flags"].notna() | (trials["status"] != "complete")]


def quality_parts(cohort: Cohort, analysis: Analysis) -> Iterator[Table | Notice]:
    """`cohort` has everyone who was read."""
    yield _participants(cohort, analysis)
    if any(setup.session.header.gaze.origin != "agent" for setup in cohort.setups):
        yield _recording(cohort)
    doubted = doubted_trials(_trials(cohort))
    if doubted.empty:
        yield Notice("No trial was flagged, interrupted or skipped.")
        return
    rows = [
        [
            trial["participant"],
            TableCell(str(trial["trial"]), leads_to=(trial["participant"], trial["trial"])),
            trial["status"],
            number(trial["calibration"]),
            number(trial["validation_error_deg"], 2),
            number(trial["drift_error_deg"], 2),
            TableCell(_reasons(trial), "prose"),
        ]
        for trial in doubted[:_MOST_TRIALS].to_dict("records")
    ]
    first = f", of which these are the first {_MOST_TRIALS}" if len(doubted) > _MOST_TRIALS else ""
    caption = f"{counted(len(doubted), 'trial')}{first}. Nothing is deleted from the logs or exports."
    header = ["Participant", "Trial", "Status", "Set-up", "Validation (°)", "Drift (°)", "Reasons"]
    yield _without_empty_columns(Table("Trials to look at", caption, header, rows))


def _without_empty_columns(table: Table) -> Table:
    def is_empty(cell: str | TableCell) -> bool:
        return (cell if isinstance(cell, str) else cell.text) in ("", number(None))

    kept = [
        place for place in range(len(table.header)) if not all(is_empty(row[place]) for row in table.rows)
    ]
    return table._replace(
        header=[table.header[place] for place in kept],
        rows=[[row[place] for place in kept] for row in table.rows],
    )


def _trials(cohort: Cohort) -> pd.DataFrame:
    trials = cohort.tables.trials
    return trials.assign(calibration=trials.get("calibration", float("nan")))


def _reasons(trial: dict[Any, Any]) -> str:
    reasons = [] if trial["status"] == "complete" else [trial["end_reason"]]
    reasons += [] if pd.isna(trial["flags"]) else trial["flags"].split("|")
    reasons = list(dict.fromkeys(reasons))
    return "; ".join(str(reason).replace("_", " ") for reason in reasons)


def _participants(cohort: Cohort, analysis: Analysis) -> Table:
    people = cohort.tables.participants
    groups = factors_that_vary(cohort.protocols[0], "participants")
    gone = {each.participant: each.reason for each in analysis.exclusions if not (each.trial or each.measure)}
    main = list({(each.task, each.label): each for each in analysis.findings if each.is_main}.values())[
        :_MOST_MEANS
    ]
    means = [_own_means(finding) for finding in main]
    rows: list[list[str | TableCell]] = []
    for row in people.to_dict("records"):
        name = row["participant"]
        notes = [
            f"Excluded: {gone[name]}." if name in gone else "",
            "" if pd.isna(row["notes"]) else row["notes"],
        ]
        rows.append(
            [
                TableCell(name, leads_to=(name, 1)),
                *(
                    "–" if pd.isna(level) else str(level)
                    for level in (row[factor_column(each)] for each in groups)
                ),
                number(row["slot"]),
                _marked(row["status"], row["status"] != "complete"),
                number(row["n_trials"]),
                number(row["total_score"] if people["total_score"].any() else None),
                *(own.get(name, number(None)) for own in means),
                TableCell("\n".join(filter(None, notes)), "prose"),
            ]
        )
    blanks = [""] * (len(groups) + 4 + len(main))
    rows += [
        [name, *blanks, TableCell(f"Excluded: {why}.", "prose")] for name, why in cohort.excluded.items()
    ]
    header = [
        "Participant",
        *groups,
        "Slot",
        "Status",
        "Complete trials",
        "Points",
        *(f.label for f in main),
        "Notes",
    ]
    return _without_empty_columns(
        Table("Participants", "A measure is the mean over their cells.", header, rows)
    )


def _own_means(finding: Finding) -> dict[str, str]:
    means = pd.DataFrame(finding.cells.means, finding.cells.participants).mean(axis="columns")
    decimals = decimals_for(means.std())
    return {str(participant): number(mean, decimals) for participant, mean in means.items()}


def _recording(cohort: Cohort) -> Table:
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
    people = cohort.tables.participants[["participant", "tracker"]]
    people = people.join(measured, on="participant").fillna({"flagged": 0, "cut": 0, "reasons": ""})
    plain = people["flagged"] + people["cut"] == 0
    rows: list[list[str | TableCell]] = [
        [
            row["participant"],
            "–" if pd.isna(row["tracker"]) else row["tracker"],
            _marked(number(row["cut"]), row["cut"] > 0),
            _marked(number(row["flagged"]), row["flagged"] > 0),
            number(row["launches"]),
            number(row["set_ups"]),
            _marked(_pair(row["error"], row["worst_error"], 2), _any_of(row, *_VALIDATION_FLAGS)),
            _marked(_pair(row["drift"], row["worst_drift"], 2), _any_of(row, Flag.POOR_DRIFT_CHECK)),
            _marked(_pair(100 * row["loss"], 100 * row["worst_loss"], 1), _any_of(row, Flag.TRACK_LOSS)),
            _marked(number(row["dropped"]), _any_of(row, Flag.DROPPED_FRAMES)),
        ]
        for row in pd.concat([people[~plain], people[plain]]).to_dict("records")
    ]
    header = ["Participant", "Gaze", "Cut short", "Flagged"]
    header += ["Launches", "Set-ups", "Validation error (°)", "Drift error (°)"]
    header += ["Track loss (%)", "Dropped frames"]
    caption = (
        "Those with something to look at come first. Errors and loss are the mean and the worst over trials, "
        "marked where they flagged a trial. A set-up is a visit to the tracker's calibration screen. "
        "A dash was not measured."
    )
    return _without_empty_columns(Table("Recording", caption, header, rows))


def _any_of(person: dict[Any, Any], *flags: Flag) -> bool:
    return not set(flags).isdisjoint(person["reasons"].split("|"))


def _pair(mean: float, worst: float, digits: int) -> str:
    return number(None) if pd.isna(mean) else f"{number(mean, digits)} / {number(worst, digits)}"


def _marked(text: str, doubtful: bool) -> TableCell:
    return TableCell(text, "warn" if doubtful else "")
