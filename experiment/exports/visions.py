"""Search trials in the JSON of the ViSioNS benchmark, with the reports in a `responses.csv` beside them."""

import json
import logging
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

from gazeforage.experiment.exports.writers import csv_writer
from gazeforage.experiment.records.reading import rows_of
from gazeforage.experiment.records.sessions import RecordedSession, Runs
from gazeforage.protocols.columns import Column, Kind, Row
from gazeforage.stimuli.errors import GazeforageError

logger = logging.getLogger(__name__)
_DATA_SET = "gazeforage"
_RESPONSES: dict[str, tuple[str, Kind]] = {
    "subject": ("participant", "text"),
    "image": ("scene", "text"),
    "trial_order": ("trial", "integer"),
    "response_x": ("response_x_px", "number"),
    "response_y": ("response_y_px", "number"),
    "radius": ("radius_px", "number"),
    "search_time_s": ("duration_s", "number"),
    "location_time_s": ("location_time_s", "number"),
    "radius_time_s": ("radius_time_s", "number"),
    "condition": ("condition", "text"),
    "flags": ("flags", "text"),
    "design": ("design", "text"),
}


def write_visions(runs: Runs, out: Path) -> None:
    """Write the complete search trials, practice left out. The format has no place for the others."""
    scenes: dict[str, Row] = {}
    versions: dict[str, list[object]] = defaultdict(list)
    folder = ""
    longest = 0
    columns = [Column(name, kind, "") for name, (_, kind) in _RESPONSES.items()]
    with csv_writer(out / "responses.csv", columns) as write:
        for session, rows in rows_of(runs):
            trials = [
                trial
                for trial in rows.get("trials", [])
                if (trial["task"], trial["status"], trial["practice"]) == ("search", "complete", False)
            ]
            trials = _with_a_path_to_a_target(trials)
            if session is None or not trials:
                continue
            trials = _named_apart(_first_looks(trials), session, versions)
            trials = [trial | {"design": session.design} for trial in trials]  # over a scene table's own
            paths = defaultdict(list)
            for fixation in rows["fixations"]:
                if not fixation["lingering"]:
                    paths[fixation["trial"]].append(fixation)
            folder = folder or ("human_scanpaths" if session.header.tracker == "eyelink" else "scanpaths")
            scanpaths = {t["scene"]: _scanpath(t, paths[t["trial"]], session.rig.size_px) for t in trials}
            _save(out / folder / f"subj{trials[0]['participant']}_scanpaths.json", scanpaths)
            write([{name: trial.get(ours) for name, (ours, _) in _RESPONSES.items()} for trial in trials])
            scenes |= {trial["scene"]: trial for trial in trials}
            longest = max(longest, *((trial["max_saccades"] or trial["n_saccades"]) + 1 for trial in trials))
    if not scenes:
        raise GazeforageError(f"{runs.path} has no complete search trials, and ViSioNS holds nothing else.")
    _save(out / "trials_properties.json", [_properties(scenes[name]) for name in sorted(scenes)])
    _save(out / "dataset_info.json", _info(list(scenes.values()), folder, longest))


def _with_a_path_to_a_target(trials: list[Row]) -> list[Row]:
    kept = [trial for trial in trials if "target_x_px" in trial and "n_saccades" in trial]
    if len(kept) < len(trials):
        logger.warning(
            "ViSioNS holds scanpaths to a target, so %d searches by %s with no target or gaze are left out.",
            len(trials) - len(kept),
            trials[0]["participant"],
        )
    return kept


def _first_looks(trials: list[Row]) -> list[Row]:
    """Return a participant's first search of each scene. The format holds only one."""
    first: dict[str, Row] = {}
    for trial in trials:
        first.setdefault(trial["scene"], trial)
    if len(first) < len(trials):
        logger.warning(
            "ViSioNS holds one search of each scene, so %d repeats by %s are left out.",
            len(trials) - len(first),
            trials[0]["participant"],
        )
    return list(first.values())


def _named_apart(trials: list[Row], session: RecordedSession, versions: dict[str, list[object]]) -> list[Row]:
    """Return the trials, with another name for a scene whose picture, box or start is not as others had it.

    `versions` collects, for each name, what it has stood for so far.
    """
    digests = {scene.name: scene.digest for scene in session.header.catalogue.scenes}
    named = []
    renamed = []
    for trial in trials:
        name = trial["scene"]
        version = (digests.get(name), _properties(trial))
        if version not in versions[name]:
            versions[name].append(version)
        number = versions[name].index(version) + 1
        if number > 1:
            suffix = PurePosixPath(name).suffix
            name = f"{name.removesuffix(suffix)}~{number}{suffix}"
            renamed.append(f"{trial['scene']} as {name}")
        named.append(trial | {"scene": name})
    if renamed:
        logger.warning(
            "%s met another picture, target or start than earlier participants did. Exported: %s.",
            session.participant,
            ", ".join(renamed),
        )
    return named


def _save(path: Path, content: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def _box(trial: Row) -> list[int]:
    """Return top, left, bottom and right: ViSioNS puts rows first."""
    width, height = trial["target_width_px"], trial["target_height_px"]
    left, top = round(trial["target_x_px"] - width / 2), round(trial["target_y_px"] - height / 2)
    return [top, left, top + height, left + width]


def _scanpath(trial: Row, fixations: list[Row], display_px: tuple[int, int]) -> dict[str, Any]:
    return {
        "subject": trial["participant"],
        "dataset": _DATA_SET,
        "image_height": trial["height_px"],
        "image_width": trial["width_px"],
        "screen_height": display_px[1],
        "screen_width": display_px[0],
        "receptive_height": 32,
        "receptive_width": 32,
        "target_found": trial["found"],
        "target_bbox": _box(trial),
        "X": [fixation["x_px"] for fixation in fixations],
        "Y": [fixation["y_px"] for fixation in fixations],
        "T": [round(fixation["duration_s"] * 1000, 3) for fixation in fixations],
        "target_object": "TBD",
        "max_fixations": trial["max_saccades"] and trial["max_saccades"] + 1,
    }


def _properties(trial: Row) -> dict[str, Any]:
    top, left, _, _ = _box(trial)
    return {
        "image": trial["scene"],
        "dataset": _DATA_SET,
        "target_matched_row": top,
        "target_matched_column": left,
        "target_height": trial["target_height_px"],
        "target_width": trial["target_width_px"],
        "image_height": trial["height_px"],
        "image_width": trial["width_px"],
        "initial_fixation_row": round(trial["start_y_px"]),
        "initial_fixation_column": round(trial["start_x_px"]),
        "target_object": "TBD",
    }


def _info(trials: list[Row], folder: str, longest: int) -> dict[str, Any]:
    sides = ("target_height_px", "target_width_px")
    return {
        "dataset_name": _DATA_SET,
        "number_of_images": len(trials),
        "image_height": max(trial["height_px"] for trial in trials),
        "image_width": max(trial["width_px"] for trial in trials),
        "max_scanpath_length": longest,
        "receptive_size": [32, 32],
        "mean_target_size": [round(sum(trial[side] for trial in trials) / len(trials)) for side in sides],
        "images_dir": "images/",
        "targets_dir": "templates/",
        "scanpaths_dir": f"{folder}/",
    }
