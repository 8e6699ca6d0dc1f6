"""A session's gaze samples on their way out, checked against what its journal says was recorded."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from gazeforage.experiment.records.journal.samples import read_samples_file, samples_path, samples_paths
from gazeforage.experiment.records.sessions.folders import RecordedSession
from gazeforage.experiment.records.tables.reading import Rows
from gazeforage.protocols.planning.columns import Row
from gazeforage.stimuli.errors import GazeforageError

logger = logging.getLogger(__name__)
_RECORDING_BROKE = {"link_lost", "recording_stopped"}
"""Flags that already say why a trial's samples stop."""
_SLACK_S = 0.1


def name_missing_samples(session: RecordedSession, rows: Rows) -> None:
    """Warn of each launch that has trials and no samples file."""
    for path in _expected(session, rows):
        if not path.exists():
            logger.warning("%s is missing, with that launch's gaze samples. Restore it from a backup.", path)


def checked_samples(session: RecordedSession, rows: Rows) -> Iterator[pd.DataFrame]:
    """Yield all samples that can be read. What is lost is warned of, and added to the participant's notes."""
    expected = _expected(session, rows)
    for path in sorted({*expected, *samples_paths(session.folder)}):
        faults: list[str] = []
        reached_s: dict[int, float] = {}
        try:
            for table in read_samples_file(path, faults.append):
                reached_s[int(table["trial"].iloc[0])] = float(table["t_s"].max())
                yield table
        except GazeforageError as error:
            faults.append(str(error))
        short = [
            str(trial["trial"])
            for trial in expected.get(path, ())
            if reached_s.get(trial["trial"], 0.0) < _end_s(trial) - _SLACK_S
        ]
        if short:
            faults.append(f"{path} lacks some or all of the samples of these trials: {', '.join(short)}.")
        participant = rows["participants"][0]
        for fault in faults:
            logger.warning("%s", fault)
            note = fault.replace(f"{session.folder}{os.sep}", "")  # an export holds no local paths
            participant["notes"] = "\n".join(filter(None, (participant.get("notes"), note)))


def _expected(session: RecordedSession, rows: Rows) -> dict[Path, list[Row]]:
    """Return the trials that each samples file should cover to their end."""
    sampled = {each.number for each in session.segments if each.header.gaze.has_samples}
    expected: dict[Path, list[Row]] = {}
    for trial in rows["trials"]:
        if trial["segment"] in sampled:
            trials = expected.setdefault(samples_path(session.folder, trial["segment"]), [])
            timed = trial.get("onset_s") is not None and trial.get("duration_s") is not None
            if timed and _RECORDING_BROKE.isdisjoint((trial["flags"] or "").split("|")):
                trials.append(trial)
    return expected


def _end_s(trial: Row) -> float:
    """Return the time of a trial's last answer, or of its stimulus's end, on the launch's clock."""
    answered_s = trial.get("radius_time_s") or trial.get("location_time_s") or 0.0
    return float(trial["onset_s"] + trial["duration_s"] + answered_s)
