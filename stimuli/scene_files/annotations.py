"""Scenes from LabelMe or COCO files: one for each object that was marked."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files import composed, find_path, read_text
from gazeforage.stimuli.grids import MAX_ROWS
from gazeforage.stimuli.scene_files.given import GivenScene, PictureFinder, check_size
from gazeforage.stimuli.scene_files.table import REQUIRED

MAX_ANNOTATIONS_MB = 100
_Coordinate = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
_Corners = tuple[float, float, float, float]


class _Shape(msgspec.Struct):
    points: Annotated[list[tuple[_Coordinate, _Coordinate]], msgspec.Meta(min_length=1)]
    label: str = ""
    shape_type: str | None = None


class _CocoImage(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _CocoObject(msgspec.Struct):
    image_id: int | str
    bbox: tuple[_Coordinate, _Coordinate, _Coordinate, _Coordinate]
    """Left, top, width and height."""
    category_id: int | str | None = None
    iscrowd: int | bool = 0


class _CocoCategory(msgspec.Struct):
    id: int | str
    name: str


class _File(msgspec.Struct, rename="camel"):
    """The keys of LabelMe, and then those of COCO."""

    shapes: list[_Shape] | None = None
    image_path: str = ""
    image_width: int | None = None
    image_height: int | None = None
    annotations: list[_CocoObject] | None = None
    images: list[_CocoImage] = []
    categories: list[_CocoCategory] = []


class _Marked(NamedTuple):
    where: str
    folder: Path
    image: str
    size_px: tuple[int | None, int | None]
    corners: _Corners
    label: str


def read_annotations(path: Path, faults: Faults) -> Iterator[GivenScene]:
    """Yield the scenes of one JSON file, or of all those in a folder and below it."""
    finder = PictureFinder()
    marked: list[_Marked] = []
    files = json_files(path) if path.is_dir() else [path]
    if not files:
        raise GazeforageError(
            f"{path} has no trials_properties.json, so it is not a ViSioNS folder, and it has no LabelMe "
            f"or COCO files. You can also name a CSV or xlsx table with the columns {', '.join(REQUIRED)}."
        )
    for file in files:
        with faults.collect():
            content = _decoded(file)
            if content.shapes is not None:
                marked += _from_labelme(file, content)
            elif content.annotations is not None:
                marked += _from_coco(file, content)
            else:
                raise GazeforageError(f"{file} has neither LabelMe's shapes nor COCO's annotations.")
        if len(marked) > MAX_ROWS:
            raise GazeforageError(f"{path} marks more than the limit of {MAX_ROWS} objects.")
    for each in marked:
        with faults.collect(each.where):
            yield _scene(each, finder)


def json_files(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*.[jJ][sS][oO][nN]")
        if not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
    ]
    return sorted(files, key=lambda file: composed(file.as_posix()))  # in the same order on every system


def _decoded(file: Path) -> _File:
    try:
        return msgspec.json.decode(read_text(file, max_mb=MAX_ANNOTATIONS_MB), type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazeforageError(f"{file} is not a LabelMe or COCO file: {error}.") from None


def _from_labelme(file: Path, content: _File) -> Iterator[_Marked]:
    if not content.shapes:
        logging.getLogger(__name__).warning("%s is left out: nothing is marked in it.", file)
    size_px = (content.image_width, content.image_height)
    for number, shape in enumerate(content.shapes or [], start=1):
        where = f"{file}, shape {number}"
        if shape.shape_type in ("point", "points", "line", "linestrip"):
            logging.getLogger(__name__).warning("%s is left out: a %s has no box.", where, shape.shape_type)
        else:
            yield _Marked(where, file.parent, content.image_path, size_px, _corners(shape), shape.label)


def _corners(shape: _Shape) -> _Corners:
    if shape.shape_type == "circle":  # its centre, and a point on its edge
        x_px, y_px = shape.points[0]
        radius_px = math.dist(shape.points[0], shape.points[-1])
        return x_px - radius_px, y_px - radius_px, x_px + radius_px, y_px + radius_px
    xs, ys = zip(*shape.points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _from_coco(file: Path, content: _File) -> Iterator[_Marked]:
    images = {image.id: image for image in content.images}
    if len(images) < len(content.images):
        raise GazeforageError(f"{file}: two images have the same id. Export it again.")
    labels = {category.id: category.name for category in content.categories}
    folder = _coco_folder(file, content)
    unmarked = dict(images)
    for number, marked in enumerate(content.annotations or [], start=1):
        where = f"{file}, annotation {number}"
        if marked.image_id not in images:
            raise GazeforageError(f"{where}: no image has the id {marked.image_id}.")
        if marked.iscrowd:
            logging.getLogger(__name__).warning("%s is left out: it marks a crowd, not one object.", where)
            continue
        image = images[marked.image_id]
        unmarked.pop(image.id, None)
        left, top, width, height = marked.bbox
        corners = (left, top, left + width, top + height)
        label = "" if marked.category_id is None else labels.get(marked.category_id, str(marked.category_id))
        yield _Marked(where, folder, image.file_name, (image.width, image.height), corners, label)
    if unmarked:
        names = some_of([image.file_name for image in unmarked.values()])
        logging.getLogger(__name__).warning("%s: left out, as nothing is marked there: %s.", file, names)


def coco_folders(file: Path) -> list[Path]:
    """Return where the usual tools put the pictures of a COCO file. The format does not say."""
    part = file.stem.rpartition("_")[2]  # instances_val2017.json is about val2017
    places = (".", "images", "data", f"../images/{part}", "../images", f"../{part}", "..")
    return [file.parent / place for place in places]


def _coco_folder(file: Path, content: _File) -> Path:
    for folder in coco_folders(file):
        for image in content.images[:3]:
            with suppress(GazeforageError):
                find_path(folder, image.file_name)
                return folder
    return file.parent


def _scene(marked: _Marked, finder: PictureFinder) -> GivenScene:
    image = finder.picture(marked.folder, marked.image)
    check_size(image, *marked.size_px)
    limits = image.size_px * 2
    left, top, right, bottom = map(_snapped, marked.corners, limits)
    extra = {"label": marked.label} if marked.label else {}
    return GivenScene(marked.where, image, (left, top, right - left, bottom - top), None, None, None, extra)


def _snapped(edge_px: float, side_px: int) -> float:
    """Drawing tools let a box overhang its picture by up to a pixel."""
    inside_px = min(max(edge_px, 0), side_px)
    return inside_px if abs(inside_px - edge_px) <= 1 else edge_px
