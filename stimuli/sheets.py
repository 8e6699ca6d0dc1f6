"""Tables as spreadsheets save them in any country: CSV or xlsx."""

import csv
import difflib
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gazeforage.stimuli.errors import Faults, GazeforageError, closest
from gazeforage.stimuli.files import composed, read_bytes, read_text

MAX_TABLE_MB = 20
MAX_ROWS = 20_000
MAX_COLUMNS = 200
_HEADER_WITHIN = 50
_MAX_UNPACKED_MB = 200

Cell = str | float
_Line = tuple[int, list[Cell]]
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<group>[., '\u2019\xa0\u202f])\d{3}((?!(?P=group))[.,]\d+)?")
_NUMBER = re.compile(r"[+-]?(\d{1,12}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?")


@dataclass(frozen=True)
class Row:
    """The cells of a row that are not empty, by tidied header."""

    path: Path
    line: int
    cells: dict[str, Cell]
    delimiter: str = ""

    def where(self, column: str = "") -> str:
        return f"{self.path}, row {self.line}" + (f', column "{column}"' if column else "")

    def text(self, column: str) -> str:
        """Return a cell as it reads. A number has a decimal point however it was saved."""
        if column not in self.cells:
            raise GazeforageError(f"{self.where(column)}: the cell is empty.")
        cell = self.cells[column]
        if isinstance(cell, float):
            return f"{cell:.15g}"
        return cell.replace(",", ".") if self.delimiter != "," and re.fullmatch(r"-?\d+,\d+", cell) else cell

    def number(self, column: str) -> float:
        cell = self.cells.get(column)
        if isinstance(cell, float):
            return cell
        typed = cell or self.text(column)
        text = typed.removesuffix("%").strip().replace("\u2212", "-")
        if _AMBIGUOUS.fullmatch(text) and not (self.delimiter == "," and "." in text):
            raise GazeforageError(
                f"{self.where(column)}: {typed} could be about {text[:-4]} or {text[:-4]}{text[-3:]}. "
                "Write it with no thousands separator, or with other than three decimals."
            )
        if (grouped := _GROUPED.fullmatch(text)) and (grouped[2] or grouped["group"] not in ".,"):
            text = text.replace(grouped["group"], "")
        if not _NUMBER.fullmatch(text):
            raise GazeforageError(f"{self.where(column)}: a number is needed; found {typed[:60]}.")
        return float(text.replace(",", ".")) / (100 if typed.endswith("%") else 1)


def read_sheet(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Row]:
    """Return the rows under the header, which is the first line that holds the `required` columns."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise GazeforageError(f"{path}: this format cannot be read. Save the table as xlsx or CSV.")
    readings = _xlsx_readings(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _csv_readings(path)
    # The delimiter, the sheet and the header's line are those under which most columns have their names.
    headers = [
        (len({*required, *optional} & set(map(_tidy, cells))), reading, place)
        for reading, lines in readings.items()
        for place, (_, cells) in enumerate(lines[:_HEADER_WITHIN])
    ]
    known, reading, place = max(headers, key=lambda header: header[0], default=(0, "", 0))
    if not known:
        raise GazeforageError(f"{path} has no header with the columns {', '.join(required)}.")
    sheets = dict.fromkeys(name for count, name, _ in headers if count >= len(required) and len(name) > 1)
    if len(sheets) > 1:
        raise GazeforageError(f"{path} has such a table in {' and in '.join(sheets)}. Keep only one.")
    (header_line, header), *lines = readings[reading][place:]
    names = [_tidy(cell) for cell in header]
    _check_header(f"{path}, row {header_line}", names, required, optional)
    if not 0 < len(lines) <= MAX_ROWS:
        raise GazeforageError(f"{path} must have from 1 to {MAX_ROWS} rows under its header.")
    faults = Faults()
    for line, cells in lines:
        if any(cells[len(names) :]):
            faults.add(f"{path}, row {line} has more cells than the header. Is there a stray {reading!r}?")
    faults.raise_any()
    return [
        Row(path, line, {k: cell for k, cell in zip(names, cells, strict=False) if k and cell != ""}, reading)
        for line, cells in lines
    ]


def _tidy(header: Cell) -> str:
    return re.sub(r"[\W_]+", "_", str(header).lower().removesuffix(".0")).strip("_")


def _check_header(where: str, names: list[str], required: Sequence[str], optional: Sequence[str]) -> None:
    faults = Faults()
    others = [name for name in names if name not in (*required, *optional)]
    if len(names) > MAX_COLUMNS:
        raise GazeforageError(f"{where}: a table may have at most {MAX_COLUMNS} columns.")
    for name in names:
        if name and names.count(name) > 1:
            faults.add(f'{where}: two columns are called "{name}".')
    for name in required:
        if name not in names:
            faults.add(f'{where}: the column "{name}" is missing.{closest(name, others)}')
    for name in others:
        for meant in difflib.get_close_matches(name, set(optional) - set(names), n=1, cutoff=0.8):
            faults.add(f'{where}: is "{name}" meant to be "{meant}"? Correct it, or name it less alike.')
    faults.raise_any()


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else composed(str(value)).strip().strip("\0\ufeff\u200b")


def _filled(rows: Iterable[Iterable[object]]) -> list[_Line]:
    numbered: Iterator[_Line] = ((line, list(map(_cell, row))) for line, row in enumerate(rows, start=1))
    filled = ((line, cells) for line, cells in numbered if any(cell != "" for cell in cells))
    return list(islice(filled, MAX_ROWS + _HEADER_WITHIN + 1))


def _csv_readings(path: Path) -> dict[str, list[_Line]]:
    text = read_text(path, max_mb=MAX_TABLE_MB)
    try:
        return {
            delimiter: _filled(
                csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
            )
            for delimiter in ",;\t"
        }
    except csv.Error as error:
        raise GazeforageError(f"{path} cannot be read as CSV: {error}. Is a quote left open?") from None


def _xlsx_readings(path: Path) -> dict[str, list[_Line]]:
    import openpyxl

    data = io.BytesIO(read_bytes(path, max_mb=MAX_TABLE_MB))
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(data).infolist()) > _MAX_UNPACKED_MB * 1e6:
            raise GazeforageError(f"{path} unpacks to more than the limit of {_MAX_UNPACKED_MB} MB.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            readings = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()
                readings[f'sheet "{sheet.title}"'] = _filled(sheet.iter_rows(values_only=True))
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, TypeError, ValueError):
        raise GazeforageError(f"{path} is damaged, protected or not an xlsx file. Save it again.") from None
    for lines in readings.values():
        width = max((len(cells) for _, cells in lines), default=0)
        for _, cells in lines[:_HEADER_WITHIN]:
            cells += [""] * (min(width, MAX_COLUMNS) - len(cells))
    return readings
