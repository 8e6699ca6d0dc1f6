"""Scenes from a CSV or xlsx table: one row for each."""

from collections.abc import Iterator
from pathlib import Path

from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.files.headers import carried_name
from gazeforage.stimuli.files.images import PictureFile
from gazeforage.stimuli.files.sheets import MISSING, Row, read_sheet
from gazeforage.stimuli.scenes.given import GivenScene, PictureFinder

_BOX = ("target_left_px", "target_top_px", "target_width_px", "target_height_px")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_START = ("start_x_px", "start_y_px")
_OPTIONAL = ("target", *_START, "condition")
_HONOURED_AND_CARRIED = ("max_saccades", "version_of", "cue_text", "preview", "correct_answer")
MAX_CUES = 16
_MAY_MEAN_EMPTY = ("null", "none", "-", ".")
REQUIRED = ("image", *_BOX)
_ALTERNATIVES = (("image", *_CORNERS), ("filename", *_CORNERS))


def read_scene_table(path: Path, faults: Faults) -> Iterator[GivenScene]:
    rows = read_sheet(path, REQUIRED, (*_OPTIONAL, *_HONOURED_AND_CARRIED), _ALTERNATIVES)
    finder = PictureFinder()
    for row in rows:
        with faults.collect():
            yield _scene(row, finder)


def _scene(row: Row, finder: PictureFinder) -> GivenScene:
    image_column, *box_columns = row.required
    is_absent = all(row.cells.get(column, "NA") in MISSING for column in box_columns)
    number_columns = [] if is_absent else box_columns.copy()
    if row.cells.keys() & _START:
        number_columns += _START
    faults = Faults()
    for column in sorted(row.merged & {"target", *_START}):
        faults.add(f"{row.where(column)}: the cell is merged. Unmerge it, and fill it in each row.")
    for column in ("version_of", "cue_text"):
        if str(row.cells.get(column, "")).casefold() in _MAY_MEAN_EMPTY:
            faults.add(
                f"{row.where(column)}: if {row.cells[column]} means that there is none, empty the cell."
            )
    numbers = {}
    pictures = {}
    for column in number_columns:
        with faults.collect():
            numbers[column] = row.number(column)
    for column in (image_column, *(column for column in ("target", "preview") if column in row.cells)):
        with faults.collect():
            typed = _parts(row, column) if column == "target" else (row.text(column),)
            pictures[column] = tuple(_picture_in(row, column, each, finder) for each in typed)
    words = _parts(row, "cue_text") if "cue_text" in row.cells else ()
    if is_absent and not words and "target" not in row.cells:
        faults.add(
            f"{row.where()}: an empty box means that the target is absent, so there is nothing to cut a cue "
            'from. Fill in the box, or the column "target" or "cue_text".'
        )
    faults.raise_any()
    cues = pictures.get("target", ())
    return GivenScene(
        row.where(),
        pictures[image_column][0],
        None if is_absent else _box([numbers[column] for column in box_columns], box_columns),
        cues[0] if len(cues) == 1 else None,
        (numbers[_START[0]], numbers[_START[1]]) if _START[0] in numbers else None,
        row.name("condition") if "condition" in row.cells else None,
        {
            carried_name(name, row.headings[name]): row.text(name)
            for name in row.cells
            if name not in (*row.required, *_OPTIONAL)
        },
        several_cues=cues if len(cues) > 1 else (),
        cue_words=words,
        preview=pictures["preview"][0] if "preview" in pictures else None,
    )


def _box(numbers: list[float], columns: list[str]) -> tuple[float, ...]:
    if tuple(columns) != _CORNERS:
        return tuple(numbers)
    left, top, right, bottom = numbers
    return left, top, right - left, bottom - top


def _parts(row: Row, column: str) -> tuple[str, ...]:
    parts = tuple(filter(None, (part.strip() for part in row.words(column).split("|"))))
    if not 0 < len(parts) <= MAX_CUES:
        raise GazeforageError(f"{row.where(column)}: list from 1 to {MAX_CUES} cues, split by |.")
    return parts


def _picture_in(row: Row, column: str, typed: str, finder: PictureFinder) -> PictureFile:
    try:
        return finder.picture(row.path.parent, typed)
    except GazeforageError as error:
        raise GazeforageError(f"{row.where(column)}: {error}") from None
