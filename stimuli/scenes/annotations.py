"""Scenes from LabelMe or COCO files: one for each object that was marked."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated, NamedTuple

import msgspec

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files.grids import MAX_ROWS
from gazeforage.stimuli.files.images import PictureFile
from gazeforage.stimuli.files.paths import composed, find_path, read_text
from gazeforage.stimuli.scenes.given import GivenScene, PictureFinder, check_size
from gazeforage.stimuli.scenes.table import REQUIRED

MAX_ANNOTATIONS_MB = 100
_Coordinate = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
_Corners = tuple[float, float, float, float]
_Id = int | str
"""Tools write one id as `1`, `1.0` and `"1"`, even in one file. So ids are compared as text."""
_NO_OBJECTS = ("__ignore__", "_background_")
"""The labels that LabelMe keeps for what is not an object."""


class _Shape(msgspec.Struct):
    points: Annotated[list[tuple[_Coordinate, _Coordinate]], msgspec.Meta(min_length=1)]
    label: _Id | None = None
    group_id: _Id | None = None
    shape_type: str | None = None


class _CocoImage(msgspec.Struct):
    id: _Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _CocoObject(msgspec.Struct):
    image_id: _Id
    bbox: tuple[_Coordinate, _Coordinate, _Coordinate, _Coordinate]
    """Left, top, width and height."""
    category_id: _Id | None = None
    iscrowd: float | bool | None = None
    ignore: float | bool | None = None


class _CocoCategory(msgspec.Struct):
    id: _Id
    name: _Id


class _File(msgspec.Struct, rename="camel"):
    """The keys of LabelMe, and then those of COCO."""

    shapes: list[_Shape] | None = None
    image_path: str | None = None
    image_data: str | None = None
    image_width: float | None = None
    image_height: float | None = None
    annotations: list[_CocoObject] | None = None
    images: list[_CocoImage] = []
    categories: list[_CocoCategory] = []


class _Marked(NamedTuple):
    where: str
    folder: Path
    image: str
    size_px: tuple[float | None, float | None]
    corners: _Corners
    label: str
    holder: Path | None = None
    """A file that has a copy of the picture inside it."""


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
        return msgspec.json.decode(read_text(file, max_mb=MAX_ANNOTATIONS_MB), type=_File, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazeforageError(f"{file} is not a LabelMe or COCO file: {error}.") from None


def _from_labelme(file: Path, content: _File) -> Iterator[_Marked]:
    """Shapes with one label and one group are the parts of one object, as of a bench behind a tree."""
    objects: dict[object, _Marked] = {}
    image = content.image_path or ""
    size_px = (content.image_width, content.image_height)
    holder = file if content.image_data else None
    for number, shape in enumerate(content.shapes or [], start=1):
        where = f"{file}, shape {number}"
        label = "" if shape.label is None else str(shape.label).strip()
        if label in _NO_OBJECTS:
            continue
        if shape.shape_type in ("point", "points", "line", "linestrip"):
            logging.getLogger(__name__).warning("%s is left out: a %s has no box.", where, shape.shape_type)
            continue
        key = number if shape.group_id in (None, "") else (label, str(shape.group_id))
        part = _Marked(where, file.parent, image, size_px, _corners(shape), label, holder)
        whole = objects.get(key, part)
        objects[key] = whole._replace(corners=_around(whole.corners, part.corners))
    if not objects:
        logging.getLogger(__name__).warning("%s is left out: no object is marked in it.", file)
    yield from objects.values()


def _around(first: _Corners, second: _Corners) -> _Corners:
    lefts, tops, rights, bottoms = zip(first, second, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _corners(shape: _Shape) -> _Corners:
    if shape.shape_type == "circle":  # its centre, and a point on its edge
        x_px, y_px = shape.points[0]
        radius_px = math.dist(shape.points[0], shape.points[-1])
        return x_px - radius_px, y_px - radius_px, x_px + radius_px, y_px + radius_px
    xs, ys = zip(*shape.points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _from_coco(file: Path, content: _File) -> Iterator[_Marked]:
    images = {str(image.id): image for image in content.images}
    if len(images) < len(content.images):
        raise GazeforageError(f"{file}: two images have the same id. Export it again.")
    labels = {str(category.id): str(category.name).strip() for category in content.categories}
    folder = _coco_folder(file, content)
    unmarked = dict(images)
    for number, marked in enumerate(content.annotations or [], start=1):
        where = f"{file}, annotation {number}"
        if str(marked.image_id) not in images:
            raise GazeforageError(f"{where}: no image has the id {marked.image_id}.")
        if marked.iscrowd or marked.ignore:
            logging.getLogger(__name__).warning("%s is left out: it is a crowd, or to be ignored.", where)
            continue
        image = images[str(marked.image_id)]
        unmarked.pop(str(image.id), None)
        left, top, width, height = marked.bbox
        corners = (left, top, left + width, top + height)
        category = "" if marked.category_id is None else str(marked.category_id)
        if category and labels and category not in labels:
            raise GazeforageError(f"{where}: no category has the id {category}.")
        label = labels.get(category, category)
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
    image, name = _picture(marked, finder)
    check_size(image, *marked.size_px)
    limits = image.size_px * 2
    left, top, right, bottom = map(_snapped, marked.corners, limits)
    extra = {"label": marked.label} if marked.label else {}
    box = (left, top, right - left, bottom - top)
    return GivenScene(marked.where, image, box, None, None, None, extra, name=name)


def _picture(marked: _Marked, finder: PictureFinder) -> tuple[PictureFile, str | None]:
    """Return the picture's own file or, if there is none, the copy in a LabelMe file and its name."""
    if marked.holder is None or finder.has_file(marked.folder, marked.image):
        return finder.picture(marked.folder, marked.image), None
    name = PureWindowsPath(marked.image).name or marked.holder.stem
    return finder.picture(marked.folder, marked.holder.name), composed(name)


def _snapped(edge_px: float, side_px: int) -> float:
    """Drawing tools let a box overhang its picture by up to a pixel."""
    inside_px = min(max(edge_px, 0), side_px)
    return inside_px if abs(inside_px - edge_px) <= 1 else edge_px
