"""Search scenes from a lab's own files: a ViSioNS folder or a scene table."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from PIL import Image

from gazeforage.stimuli.catalogue import Scene, digest_of
from gazeforage.stimuli.errors import Faults, GazeforageError, closest
from gazeforage.stimuli.files import composed, find_path, read_text
from gazeforage.stimuli.gallery import Source, key_of
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.images import PictureFile, picture_file, picture_paths, scaled, shrink_to_fit
from gazeforage.stimuli.sheets import MAX_TABLE_MB, Row, read_sheet

_BOX = ("target_left_px", "target_top_px", "target_width_px", "target_height_px")
_START = ("start_x_px", "start_y_px")
_REQUIRED, _OPTIONAL = ("image", *_BOX), ("target", *_START, "condition")
_START_MARGIN_PX = 24


class SceneSet(NamedTuple):
    scenes: tuple[Scene, ...]
    sources: dict[str, Source]


class _Given(NamedTuple):
    """A scene as its file describes it, in the image's own pixels."""

    where: str
    image: PictureFile
    box: tuple[float, ...]
    cue: PictureFile | None
    start_px: Point | None
    condition: str | None
    extra: dict[str, str]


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


def load_scenes(path: Path, *, within_px: Size | None, min_start_distance_px: float) -> SceneSet:
    """Return the scenes of a ViSioNS folder or a table, or raise all their faults at once."""
    faults = Faults()
    described = list(_from_visions(path, faults) if path.is_dir() else _from_table(path, faults))
    scenes = []
    sources: dict[str, Source] = {}
    uses: Counter[str] = Counter()
    for given in described:
        file_name = composed(given.image.path.name)
        uses[file_name] += 1
        name = file_name if uses[file_name] == 1 else f"{file_name}#{uses[file_name]}"
        with faults.collect(given.where):
            scene = _placed(name, given, within_px, min_start_distance_px)
            scenes.append(scene)
            image = Source(
                digest_of(given.image.digest, str(scene.size_px)), partial(given.image.rgb, scene.size_px)
            )
            cue = partial(given.cue.rgb, scene.cue_px) if given.cue else partial(crop, image, scene.target)
            sources |= {key_of("scene", name): image, key_of("cue", name): Source(scene.digest, cue)}
    faults.raise_any()
    return SceneSet(tuple(scenes), sources)


def crop(scene: Source, box: Box) -> Image.Image:
    return scene.load().crop(box.corners)


def _placed(name: str, given: _Given, within_px: Size | None, min_distance_px: float) -> Scene:
    (width, height), (left, top, box_width, box_height) = given.image.size_px, given.box
    faults, frame = Faults(), f"{name}, which is {width} × {height} px"
    if min(box_width, box_height) < 1:
        raise GazeforageError(
            f"the target's size must be 1 px or more; found {box_width:g} × {box_height:g}."
        )
    if min(left, top) < 0 or round(left + box_width) > width or round(top + box_height) > height:
        faults.add(
            f"the target's box, from ({left:g}, {top:g}) to ({left + box_width:g}, {top + box_height:g}), "
            f"reaches outside {frame}."
        )
    scale = shrink_to_fit((width, height), within_px) if within_px else 1.0
    size_px = scaled((width, height), scale)
    x0, y0, x1, y1 = (round(edge * scale) for edge in (left, top, left + box_width, top + box_height))
    target = Box(x0, y0, max(1, x1 - x0), max(1, y1 - y0))
    if given.start_px is None:
        faults.raise_any()
        start_px = start_for(name, size_px, target, min_distance_px)
    else:
        start_px = (round(given.start_px[0] * scale, 2), round(given.start_px[1] * scale, 2))
        if not Box(0, 0, width, height).contains(*given.start_px):
            faults.add(f"the start, ({given.start_px[0]:g}, {given.start_px[1]:g}), is outside {frame}.")
        elif (distance_px := math.dist(start_px, target.centre)) < min_distance_px:
            faults.add(
                f"the start is too near the target: {distance_px:.0f} px as shown, and "
                f"search.min_start_distance_px is {min_distance_px:g}. Move the start, or lower that."
            )
        faults.raise_any()
    cue_px = scaled(given.cue.size_px, scale) if given.cue else (target.width, target.height)
    digest = digest_of(given.image.digest, str((size_px, target)), given.cue.digest if given.cue else "")
    return Scene(name, digest, size_px, target, cue_px, start_px, scale, given.condition, given.extra)


def start_for(name: str, size_px: Size, target: Box, min_distance_px: float) -> Point:
    """Return a scene's start dot, the same for everyone. As published, it is 358 px off when 300 must be."""
    x_px, y_px = target.centre
    inner = Box(0, 0, *size_px).grown(-min(_START_MARGIN_PX, min(size_px) // 4))
    for radius_px in (max(358, min_distance_px * 1.19), min_distance_px + 1):
        angles = (math.radians(degrees) for degrees in range(360))
        ring = [
            (round(x_px + radius_px * math.cos(a)), round(y_px + radius_px * math.sin(a))) for a in angles
        ]
        if inside := [point for point in ring if inner.contains(*point)]:
            x, y = inside[int(digest_of(name), 16) % len(inside)]
            return float(x), float(y)
    raise GazeforageError(
        f"{name}, shown at {size_px[0]} × {size_px[1]} px, has no room for a start {min_distance_px:g} px "
        "from the target. Lower search.min_start_distance_px."
    )


def _from_table(path: Path, faults: Faults) -> Iterator[_Given]:
    for row in read_sheet(path, _REQUIRED, _OPTIONAL):
        before = len(faults.messages)
        numbers, pictures = {}, {}
        for column in (*_BOX, *_START) if row.cells.keys() & _START else _BOX:
            with faults.collect():
                numbers[column] = row.number(column)
        for column in ("image", "target") if "target" in row.cells else ("image",):
            with faults.collect():
                pictures[column] = _picture_in(row, column)
        if len(faults.messages) == before:
            yield _Given(
                row.where(),
                pictures["image"],
                tuple(numbers[column] for column in _BOX),
                pictures.get("target"),
                (numbers[_START[0]], numbers[_START[1]]) if _START[0] in numbers else None,
                row.text("condition") if "condition" in row.cells else None,
                {name: row.text(name) for name in row.cells if name not in (*_REQUIRED, *_OPTIONAL)},
            )


def _picture_in(row: Row, column: str) -> PictureFile:
    typed = row.text(column)
    try:
        return picture_file(find_path(row.path.parent, typed))
    except GazeforageError as error:
        raise GazeforageError(f"{row.where(column)}: {error}") from None


def _from_visions(folder: Path, faults: Faults) -> Iterator[_Given]:
    path, info = folder / "trials_properties.json", folder / "dataset_info.json"
    if not path.is_file():
        raise GazeforageError(
            f"{folder} has no trials_properties.json, so it is not a ViSioNS folder. For your own pictures, "
            f"name a CSV or xlsx table with the columns {', '.join(_REQUIRED)}."
        )
    try:
        trials = msgspec.json.decode(read_text(path, max_mb=MAX_TABLE_MB), type=list[_Properties])
        folders = msgspec.json.decode(read_text(info, max_mb=1) if info.exists() else "{}", type=_Folders)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazeforageError(
            f"{path} or the {info.name} beside it is not in ViSioNS form: {error}."
        ) from None
    for number, trial in enumerate(trials, start=1):
        where = f"{path}, entry {number}"
        with faults.collect(where):
            image = picture_file(find_path(folder, f"{folders.images_dir}/{trial.image}"))
            if (trial.image_width, trial.image_height) not in (image.size_px, (None, None)):
                raise GazeforageError(
                    f"{trial.image} is {image.size_px[0]} × {image.size_px[1]} px, but its target is given "
                    f"for {trial.image_width} × {trial.image_height}."
                )
            cue_name = f"{folders.targets_dir}/{trial.target}"
            cue = picture_file(find_path(folder, cue_name)) if trial.target else None
            corner = (trial.target_matched_column, trial.target_matched_row)
            start_px = (trial.initial_fixation_column, trial.initial_fixation_row)
            yield _Given(
                where, image, (*corner, trial.target_width, trial.target_height), cue, start_px, None, {}
            )


def load_saliency(folder: Path, scenes: tuple[Scene, ...]) -> dict[str, Source]:
    """Return each scene's map. It has the scene's name, with any picture extension."""
    paths = {Path(name).stem.casefold(): path for name, path in picture_paths(folder).items()}
    faults, sources = Faults(), {}
    for scene in scenes:
        stem = Path(scene.name).stem
        with faults.collect():
            if stem.casefold() not in paths:
                names = (path.name for path in paths.values())
                raise GazeforageError(f"{folder} has no saliency map for {scene.name}.{closest(stem, names)}")
            file = picture_file(paths[stem.casefold()])
            sources[key_of("saliency", scene.name)] = Source(file.digest, file.levels)
    faults.raise_any()
    return sources
