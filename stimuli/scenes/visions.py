"""Scenes from a data set of the ViSioNS benchmark."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.files.grids import MAX_TABLE_MB
from gazeforage.stimuli.files.paths import find_path, read_text
from gazeforage.stimuli.scenes.given import GivenScene, PictureFinder, check_size

PROPERTIES_FILE = "trials_properties.json"
_Shape = TypeVar("_Shape")


class _Folders(msgspec.Struct):
    images_dir: str = "images"
    targets_dir: str = "templates"


class _Properties(msgspec.Struct):
    image: str
    target_matched_column: float
    target_matched_row: float
    target_width: float
    target_height: float
    initial_fixation_column: float
    initial_fixation_row: float
    target: str | None = None
    image_width: int | None = None
    image_height: int | None = None


def _decoded(path: Path, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.json.decode(read_text(path, max_mb=MAX_TABLE_MB), type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazeforageError(f"{path} is not in ViSioNS form: {error}.") from None


def _folders_of(folder: Path) -> _Folders:
    info = folder / "dataset_info.json"
    return _decoded(info, _Folders) if info.exists() else _Folders()


def visions_folders(folder: Path) -> list[Path]:
    """Return where a data set would keep its scenes and cues, as far as can be told."""
    found = []
    with suppress(GazeforageError):
        folders = _folders_of(folder)
        for typed in (folders.images_dir, folders.targets_dir):
            found.append(find_path(folder, typed))
    return found


def read_visions_folder(folder: Path, faults: Faults) -> Iterator[GivenScene]:
    path = folder / PROPERTIES_FILE
    trials = _decoded(path, list[_Properties])
    folders = _folders_of(folder)
    finder = PictureFinder()
    for number, trial in enumerate(trials, start=1):
        where = f"{path}, entry {number}"
        with faults.collect(where):
            image = finder.picture(folder, f"{folders.images_dir}/{trial.image}")
            check_size(image, trial.image_width, trial.image_height)
            cue = finder.picture(folder, f"{folders.targets_dir}/{trial.target}") if trial.target else None
            box = (
                trial.target_matched_column,
                trial.target_matched_row,
                trial.target_width,
                trial.target_height,
            )
            start_px = (trial.initial_fixation_column, trial.initial_fixation_row)
            yield GivenScene(where, image, box, cue, start_px, None, {})
