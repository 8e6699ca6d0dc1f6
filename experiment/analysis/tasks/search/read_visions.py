"""Scanpaths in the JSON of the ViSioNS benchmark, with the location and uncertainty reports beside them."""

import logging
import math
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import pandas as pd

from gazeforage.experiment.analysis.csv_cells import MAX_DATA_MB, read_columns, refuse_cells
from gazeforage.experiment.exports.visions import SUBJECTS_FILE
from gazeforage.experiment.records.tables.dataframes import Tables, frame
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import read_text

_T = TypeVar("_T")
_Positive = Annotated[int, msgspec.Meta(gt=0)]
_RENAMED = {
    "subject": "participant",
    "image": "scene",
    "trial_order": "trial",
    "response_x": "response_x_px",
    "response_y": "response_y_px",
    "radius": "radius_px",
    "search_time_s": "duration_s",
}


class _Info(msgspec.Struct):
    scanpaths_dir: str


class _Start(msgspec.Struct):
    image: str
    initial_fixation_row: float
    initial_fixation_column: float


class _Scanpath(msgspec.Struct):
    subject: str | int
    image_height: _Positive
    image_width: _Positive
    target_found: bool
    target_bbox: tuple[float, float, float, float]
    """Top, left, bottom, right."""
    X: list[float]
    Y: list[float]
    T: list[float | None] | None = None
    max_fixations: _Positive | None = None

    def __post_init__(self) -> None:
        if len(self.X) != len(self.Y):
            raise ValueError(f"X has {len(self.X)} values and Y has {len(self.Y)}")


def read_visions(folder: str | Path, *, distance_px: float | None = None) -> Tables:
    """Return ViSioNS scanpaths as tidy tables.

    `folder` is a data set (it has `dataset_info.json`) or one of its folders of `*_scanpaths.json` files.
    If the data set has a `responses.csv`, it gives each trial's number, click and radius, and its other
    columns are carried into the trials. A `subject_ids.csv`, as `export` writes, gives the participants their
    ids back. The format has no viewing distance: for angles, give `distance_px`.

    `found` and the budget are the scanpath's own. A path can be longer than its budget, so compare
    `n_saccades` with `max_saccades`. The latter is missing where the file gives no budget. Where `T` is
    not as long as the path, nothing says which time is whose: durations are missing, and a warning counts
    such paths.
    """
    data_set = scanpaths = Path(folder)
    if (data_set / "dataset_info.json").is_file():
        scanpaths = data_set / _decode(data_set / "dataset_info.json", _Info).scanpaths_dir
    else:
        data_set = scanpaths.resolve().parent
    paths = _read_paths(scanpaths)
    trials = pd.DataFrame([_trial_row(scene, path) for scene, path in paths])
    twice = trials[trials.duplicated(["participant", "scene"])]
    if len(twice):
        participant, scene = twice[["participant", "scene"]].iloc[0]
        raise GazeforageError(
            f"{scanpaths} has two scanpaths of subject {participant} on {scene}. Remove the copy."
        )
    properties = data_set / "trials_properties.json"
    if properties.is_file():
        starts = {start.image: start for start in _decode(properties, list[_Start])}
        trials["start_x_px"] = trials["scene"].map({k: s.initial_fixation_column for k, s in starts.items()})
        trials["start_y_px"] = trials["scene"].map({k: s.initial_fixation_row for k, s in starts.items()})
    responses = data_set / "responses.csv"
    if responses.is_file():
        trials = _with_responses(trials, responses)
    else:
        trials["trial"] = trials.groupby("participant").cumcount() + 1
    fixations = [
        row
        for trial, (_, path) in zip(trials["trial"], paths, strict=True)
        for row in _fixations(trial, path)
    ]
    subjects = data_set / SUBJECTS_FILE
    if subjects.is_file():
        ids = _ids_of_subjects(subjects)
        for row in fixations:
            row["participant"] = ids.get(row["participant"], row["participant"])
        trials["participant"] = [ids.get(subject, subject) for subject in trials["participant"]]
    participants = trials.groupby("participant").size().rename("n_trials").reset_index()
    return Tables(
        participants=frame(
            "participants", participants.assign(kind="human", status="complete", distance_px=distance_px)
        ),
        trials=frame("trials", trials.sort_values(["participant", "trial"])),
        fixations=frame("fixations", fixations).sort_values(
            ["participant", "trial", "fixation"], ignore_index=True
        ),
    )


def _ids_of_subjects(path: Path) -> dict[str, str]:
    """A spreadsheet that saves the table again drops the 0 of 01."""
    table = read_columns(path, text=["subject", "participant"])
    for name in ("subject", "participant"):
        wrong = table[name].isna() | table[name].duplicated()
        refuse_cells(path, table[name], wrong, "one row for each subject")
    return dict(zip(table["subject"].str.zfill(2), table["participant"], strict=True))


def _decode(path: Path, shape: type[_T]) -> _T:
    try:
        return msgspec.json.decode(read_text(path, max_mb=MAX_DATA_MB), type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise GazeforageError(f"{path} is not a ViSioNS file: {error}") from error


def _read_paths(folder: Path) -> list[tuple[str, _Scanpath]]:
    files = [path for path in sorted(folder.glob("*_scanpaths.json")) if not path.name.startswith(".")]
    paths = [entry for file in files for entry in _decode(file, dict[str, _Scanpath]).items()]
    if not paths:
        raise GazeforageError(
            f"{folder} has no scanpaths. Name a ViSioNS data set, or a folder of subjNN_scanpaths.json files."
        )
    unmatched = sum(1 for _, path in paths if path.T and len(path.T) != len(path.X))
    if unmatched:
        logging.getLogger(__name__).warning(
            "%s: in %d of %d scanpaths, T is not as long as X, so their durations are left out.",
            folder,
            unmatched,
            len(paths),
        )
    return paths


def _trial_row(scene: str, path: _Scanpath) -> dict[str, Any]:
    top, left, bottom, right = path.target_bbox
    return {
        "participant": str(path.subject),
        "task": "search",
        "practice": False,
        "status": "complete",
        "scene": scene,
        "max_saccades": None if path.max_fixations is None else path.max_fixations - 1,
        "n_saccades": max(0, len(path.X) - 1),
        "n_fixations": len(path.X),
        "found": path.target_found,
        "target_x_px": (left + right) / 2,
        "target_y_px": (top + bottom) / 2,
        "target_width_px": round(right - left),
        "target_height_px": round(bottom - top),
        "width_px": path.image_width,
        "height_px": path.image_height,
    }


def _fixations(trial: int, path: _Scanpath) -> list[dict[str, Any]]:
    durations_ms = path.T if path.T and len(path.T) == len(path.X) else [None] * len(path.X)
    return [
        {
            "participant": str(path.subject),
            "trial": trial,
            "fixation": index,
            "x_px": x_px,
            "y_px": y_px,
            "duration_s": math.nan if duration_ms is None else duration_ms / 1000,
            "clipped": index == 0,
            "lingering": False,
        }
        for index, (x_px, y_px, duration_ms) in enumerate(zip(path.X, path.Y, durations_ms, strict=True))
    ]


def _with_responses(trials: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Return the trials, in the same order, with their numbers and reports."""
    given = read_columns(
        path, text=["subject", "image"], numbers=["trial_order", "response_x", "response_y", "radius"]
    )
    refuse_cells(path, given["trial_order"], given["trial_order"] % 1 != 0, "a whole number")
    subjects = set(trials["participant"])
    unpadded = {subject.lstrip("0"): subject for subject in subjects if subject.isdigit()}
    given["subject"] = given["subject"].replace({k: v for k, v in unpadded.items() if k not in subjects})
    for name in ("image", "trial_order"):
        refuse_cells(path, given[name], given.duplicated(["subject", name]), "one row for each trial")
    keys = ["participant", "scene"]
    responses = given.rename(columns=_RENAMED)
    responses = responses.drop(columns=[name for name in trials if name in responses and name not in keys])
    joined = trials.merge(responses, on=keys, how="left")
    unanswered = joined["trial"].isna()
    last = joined["trial"].fillna(0).groupby(joined["participant"]).transform("max")
    joined["trial"] = joined["trial"].fillna(last + unanswered.groupby(joined["participant"]).cumsum())
    pathless = len(responses) - int((~unanswered).sum())
    if pathless or unanswered.any():
        logging.getLogger(__name__).warning(
            "%s: %d responses have no scanpath and are left out; %d scanpaths have no response.",
            path,
            pathless,
            unanswered.sum(),
        )
    return joined
