"""Search trials in the JSON of the ViSioNS benchmark, with the reports in a `responses.csv` beside them."""

import json
import logging
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

from PIL.Image import Image

from gazeforage.experiment.exports.writers import csv_writer
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.folders import (
    RecordedSession,
    Runs,
    in_natural_order,
    session_folders,
)
from gazeforage.experiment.records.tables.reading import rows_of
from gazeforage.protocols.planning.columns import Column, Kind, Row
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError, some_of
from gazeforage.stimuli.gallery import Gallery, key_of

logger = logging.getLogger(__name__)
_DATA_SET = "gazeforage"
SUBJECTS_FILE = "subject_ids.csv"
_MOST_SUBJECTS = 99
"""ViSioNS takes a subject's number from two characters of a file's name."""
_SUBJECTS = (Column("subject", "text", ""), Column("participant", "text", ""))
_RESPONSES: dict[str, tuple[str, Kind]] = {
    "subject": ("subject", "text"),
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
    n_arrays = 0
    numbers = _Numbers(runs)
    templates = _Templates(out / "templates")
    left_out = []
    columns = [Column(name, kind, "") for name, (_, kind) in _RESPONSES.items()]
    with csv_writer(out / "responses.csv", columns) as write:
        for session, rows in rows_of(runs):
            trials = [
                trial
                for trial in rows.get("trials", [])
                if (trial["task"], trial["status"], trial["practice"]) == ("search", "complete", False)
            ]
            n_arrays += sum(trial.get("scene") is None for trial in trials)
            trials = _with_a_path_to_a_target([trial for trial in trials if trial.get("scene") is not None])
            if session is None or not trials:
                left_out.append(rows["participants"][0]["participant"])
                continue
            subject = numbers.subject(session)
            ours = {"design": session.design, "subject": subject}  # over a scene table's own
            trials = _first_looks(trials)
            named = _named_apart(trials, session, versions)
            templates.add(
                session, {new["scene"]: old["scene"] for new, old in zip(named, trials, strict=True)}
            )
            trials = [trial | ours for trial in named]
            paths = defaultdict(list)
            for fixation in rows["fixations"]:
                if not fixation["lingering"]:
                    paths[fixation["trial"]].append(fixation)
            folder = folder or ("human_scanpaths" if session.header.gaze.origin == "eyes" else "scanpaths")
            scanpaths = {t["scene"]: _scanpath(t, paths[t["trial"]], session.rig.size_px) for t in trials}
            _save(out / folder / f"subj{subject}_scanpaths.json", scanpaths)
            write([{name: trial.get(ours) for name, (ours, _) in _RESPONSES.items()} for trial in trials])
            scenes |= {trial["scene"]: trial for trial in trials}
            longest = max(longest, *((trial["max_saccades"] or trial["n_saccades"]) + 1 for trial in trials))
    if n_arrays and not scenes:
        raise GazeforageError(
            f"{runs.path} has searches in arrays, and ViSioNS holds only scenes that everyone shares. "
            "Export tables or BIDS, with the layouts.",
            field="format",
        )
    if n_arrays:
        logger.warning("ViSioNS holds only scenes, so %d searches in arrays are left out.", n_arrays)
    if not scenes:
        raise GazeforageError(f"{runs.path} has no complete search trials, and ViSioNS holds nothing else.")
    if left_out:
        logger.warning("Left out, for want of a complete search: %s.", ", ".join(left_out))
    with csv_writer(out / SUBJECTS_FILE, _SUBJECTS) as write:
        write(numbers.given)
    properties = [_properties(scenes[name]) | templates.target_of(name) for name in sorted(scenes)]
    templates.warn_of_missing(sorted(scenes))
    _save(out / "trials_properties.json", properties)
    _save(out / "dataset_info.json", _info(list(scenes.values()), folder, longest))


class _Numbers:
    """People are numbered in the order of their ids. Those who are excluded or have withdrawn keep theirs."""

    def __init__(self, runs: Runs) -> None:
        everyone = {*session_folders(runs.parent), *(runs.parent / name for name in runs.withdrawn)}
        self._folders = in_natural_order(everyone if len(everyone) <= _MOST_SUBJECTS else runs.folders)
        if len(self._folders) > _MOST_SUBJECTS:
            raise GazeforageError(
                f"ViSioNS numbers at most {_MOST_SUBJECTS} subjects, and {runs.path} has "
                f"{len(self._folders)}. Export them in parts, each to its own folder.",
                in_terminal="Leave the others out with --exclude.",
            )
        self.given: list[Row] = []

    def subject(self, session: RecordedSession) -> str:
        subject = f"{self._folders.index(session.folder) + 1:02d}"
        self.given.append({"subject": subject, "participant": session.participant})
        return subject


class _Templates:
    """Each scene's picture of its target: the cue as it was shown, or else the target cut from the scene."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, str] = {}
        self._galleries: dict[str, Gallery] = {}
        self._fault = ""

    def add(self, session: RecordedSession, scenes: dict[str, str]) -> None:
        """`scenes` has the session's own name for each exported name."""
        for name in sorted(scenes.keys() - self._files.keys()):
            try:
                if session.design not in self._galleries:
                    self._galleries[session.design] = Gallery({})  # so that a failure is not repeated
                    self._galleries[session.design] = study_as_run(session, needs_all=False).gallery
                cue = key_of("cue", scenes[name])
                if cue in self._galleries[session.design]:
                    self._save(name, self._galleries[session.design].image(cue))
            except GazeforageError as error:  # the scanpaths are worth having all the same
                self._fault = str(error)

    def _save(self, scene: str, template: Image) -> None:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", PurePosixPath(scene).stem)[:40]
        self._files[scene] = f"{stem}_{digest_of(scene)[:8]}.png"
        self._folder.mkdir(exist_ok=True)
        template.save(self._folder / self._files[scene])

    def target_of(self, scene: str) -> dict[str, str]:
        return {"target": self._files[scene]} if scene in self._files else {}

    def warn_of_missing(self, scenes: list[str]) -> None:
        missing = [scene for scene in scenes if scene not in self._files]
        if missing:
            logger.warning(
                "ViSioNS's models cannot search %s, which have no template. %s", some_of(missing), self._fault
            )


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
        "subject": trial["subject"],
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
