"""Scenes from a CSV or xlsx table: one row for each."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gazeforage.stimuli.errors import Faults, GazeforageError, refuse_unless_running
from gazeforage.stimuli.images import PictureFile
from gazeforage.stimuli.scene_files.given import GivenScene, PictureFinder
from gazeforage.stimuli.sheets import Row, read_sheet

_BOX = ("target_left_px", "target_top_px", "target_width_px", "target_height_px")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_START = ("start_x_px", "start_y_px")
_OPTIONAL = ("target", *_START, "condition")
REQUIRED = ("image", *_BOX)
_ALTERNATIVES = (("image", *_CORNERS), ("filename", *_CORNERS))


def read_scene_table(path: Path, faults: Faults) -> Iterator[GivenScene]:
    rows = read_sheet(path, REQUIRED, _OPTIONAL, _ALTERNATIVES)
    finder = PictureFinder()
    for row in rows:
        with faults.collect():
            yield _scene(_without_merged_stimuli(row), finder)


def _scene(row: Row, finder: PictureFinder) -> GivenScene:
    image_column, *box_columns = row.required
    faults = Faults()
    numbers = {}
    pictures = {}
    for column in (*box_columns, *_START) if row.cells.keys() & _START else box_columns:
        with faults.collect():
            numbers[column] = row.number(column)
    for column in (image_column, "target") if "target" in row.cells else (image_column,):
        with faults.collect():
            pictures[column] = _picture_in(row, column, finder)
    faults.raise_any()
    box = tuple(numbers[column] for column in box_columns)
    if tuple(box_columns) == _CORNERS:
        left, top, right, bottom = box
        box = (left, top, right - left, bottom - top)
    return GivenScene(
        row.where(),
        pictures[image_column],
        box,
        pictures.get("target"),
        (numbers[_START[0]], numbers[_START[1]]) if _START[0] in numbers else None,
        row.name("condition") if "condition" in row.cells else None,
        {name: row.text(name) for name in row.cells if name not in (*row.required, *_OPTIONAL)},
    )


def _without_merged_stimuli(row: Row) -> Row:
    """Release 0.1.0 took these for empty. To fill them would change the scenes of a session that it began."""
    merged = sorted(row.merged & {"target", *_START})
    for column in merged:
        refuse_unless_running(
            f"{row.where(column)}: the cell is merged. Unmerge it, and fill it in each row."
        )
    return replace(row, cells={column: cell for column, cell in row.cells.items() if column not in merged})


def _picture_in(row: Row, column: str, finder: PictureFinder) -> PictureFile:
    typed = row.text(column)
    try:
        return finder.picture(row.path.parent, typed)
    except GazeforageError as error:
        raise GazeforageError(f"{row.where(column)}: {error}") from None
