"""Tables as spreadsheets save them in any country: CSV or xlsx."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files import plain_spaces
from gazeforage.stimuli.grids import HEADER_WITHIN, MAX_ROWS, Cell, Grid, Line, csv_grids
from gazeforage.stimuli.headers import check_header, column_names, count_known
from gazeforage.stimuli.workbooks import xlsx_grids

_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<group>[., '\u2019\xa0\u202f])\d{3}((?!(?P=group))[.,]\d+)?")
_NUMBER = re.compile(r"[+-]?(\d{1,12}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?")
_TO_ASCII = {0x2212: "-"} | {wide: chr(wide - 0xFEE0) for wide in range(0xFF0B, 0xFF1A)}
"""The typographic minus, and the full-width digits and signs of East Asian keyboards."""
_POINTED = re.compile(r"[+-]?\d+\.\d+([eE][+-]?\d+)?")
_WITH_COMMA = re.compile(r"-?\d+,\d+([eE][+-]?\d+)?")
_FAILED_FORMULA = re.compile(r"#(N/[AD]|NV|Н/Д|[¡¿]?[^\W\d]+(/0)?[!?]|#{2,})")  # noqa: RUF001


@dataclass(frozen=True)
class Row:
    """The cells of a row that are not empty, by tidied header."""

    path: Path
    line: int
    cells: dict[str, Cell]
    delimiter: str = ""
    required: Sequence[str] = ()
    """The required columns, or the alternative to them that this table has."""
    decimal_commas: bool = False
    """Whether `2,16` is a number in this table."""
    merged: frozenset[str] = frozenset()
    """The columns whose value comes from a merged cell that begins in another row or column."""

    def where(self, column: str = "") -> str:
        return f"{self.path}, row {self.line}" + (f', column "{column}"' if column else "")

    def text(self, column: str) -> str:
        """Return a cell as it was typed. A number has a decimal point however it was saved."""
        if column not in self.cells:
            raise GazeforageError(f"{self.where(column)}: the cell is empty.")
        cell = self.cells[column]
        if isinstance(cell, float):
            return f"{cell:.15g}"
        return cell.replace(",", ".") if self.decimal_commas and _WITH_COMMA.fullmatch(cell) else cell

    def name(self, column: str) -> str:
        """Return a cell that names something, as a protocol would name it."""
        text = self.text(column)
        if _FAILED_FORMULA.fullmatch(text):
            raise GazeforageError(f"{self.where(column)}: {text} is a formula's error. Mend the cell.")
        return plain_spaces(text)

    def number(self, column: str) -> float:
        cell = self.cells.get(column)
        if isinstance(cell, float):
            return cell
        typed = cell or self.text(column)
        text = typed.removesuffix("%").strip().translate(_TO_ASCII)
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


def read_sheet(
    path: Path, required: Sequence[str], optional: Sequence[str], alternatives: Sequence[Sequence[str]] = ()
) -> list[Row]:
    """Return the rows under the header, which is the first line that holds the `required` columns.

    Each of `alternatives` is another set of columns that will do in their place.
    """
    grid, place, required = _find_header(path, grids_of(path), [required, *alternatives], optional)
    header, *lines = grid.lines[place:]
    names = column_names(header.cells, [*required, *optional])
    check_header(f"{path}, row {header.number}", names, required, optional)
    if len(lines) <= MAX_ROWS:
        grid.complete(header, lines, names)
    if not 0 < len(lines) <= MAX_ROWS:
        raise GazeforageError(f"{path} must have from 1 to {MAX_ROWS} rows under its header.")
    named = {index: name for index, name in enumerate(names) if name}
    decimal_commas = _has_decimal_commas(grid.delimiter, lines)
    rows = []
    for line in lines:
        cells = {named[index]: cell for index, cell in enumerate(line.cells) if index in named and cell != ""}
        merged = frozenset(named[index] for index in line.merged)
        rows.append(Row(path, line.number, cells, grid.delimiter, required, decimal_commas, merged))
    if decimal_commas:
        _warn_of_numbers_among_words(rows)
    _warn_of_unnamed_cells(path, lines, named)
    _warn_of_failed_formulas(rows, known={*required, *optional})
    return rows


def grids_of(path: Path) -> list[Grid]:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise GazeforageError(f"{path}: this format cannot be read. Save the table as xlsx or CSV.")
    return xlsx_grids(path) if path.suffix.lower() in (".xlsx", ".xlsm") else csv_grids(path)


def _find_header(
    path: Path, grids: Sequence[Grid], forms: Sequence[Sequence[str]], optional: Sequence[str]
) -> tuple[Grid, int, Sequence[str]]:
    """Return the delimiter or sheet, the line and the form under which most columns have their names."""
    headers = [
        (count_known(line.cells, [*form, *optional]), grid, place, form)
        for grid in grids
        for place, line in enumerate(grid.lines[:HEADER_WITHIN])
        for form in forms
    ]
    headers = [header for header in headers if header[0]]
    if not headers:
        raise GazeforageError(f"{path} has no header with the columns {', '.join(forms[0])}.")
    for wanted in forms:  # an alternative counts only if no earlier form is there
        whole = [header for header in headers if header[3] == wanted and header[0] >= len(wanted)]
        sheets = dict.fromkeys(f'sheet "{grid.title}"' for _, grid, _, _ in whole if grid.title)
        if len(sheets) > 1:
            raise GazeforageError(f"{path} has such a table in {' and in '.join(sheets)}. Keep only one.")
        for _, grid, place, _ in sorted(whole, key=lambda header: -header[0]):
            if count_known(grid.lines[place].cells, wanted) == len(wanted):
                return grid, place, wanted
    return max(headers, key=lambda header: header[0])[1:]


def _has_decimal_commas(delimiter: str, lines: Sequence[Line]) -> bool:
    """Return whether this is a CSV with semicolons or tabs, in which no number has a decimal point."""
    cells = (str(cell) for line in lines for cell in line.cells)
    pointed = (cell for cell in cells if _POINTED.fullmatch(cell) and not _AMBIGUOUS.fullmatch(cell))
    return delimiter in (";", "\t") and not any(pointed)


def _warn_of_numbers_among_words(rows: Sequence[Row]) -> None:
    """Such a CSV cannot say whether `2,16` is a number or a name."""
    cells = [(row, column, str(cell)) for row in rows for column, cell in row.cells.items()]
    with_words = {column for _, column, cell in cells if cell[0].isalpha() and cell != "NA"}
    for row, column, cell in cells:
        if column in with_words and _WITH_COMMA.fullmatch(cell):
            with_words.remove(column)
            logging.getLogger(__name__).warning(
                "%s: %s is read as the number %s. If it is text, save the table as xlsx.",
                row.where(column),
                cell,
                row.text(column),
            )


def _warn_of_unnamed_cells(path: Path, lines: Sequence[Line], named: dict[int, str]) -> None:
    first = min(named)  # to its left, R and pandas number the rows
    numbers = [
        line.number
        for line in lines
        if any(cell != "" and index > first and index not in named for index, cell in enumerate(line.cells))
    ]
    if numbers:
        logging.getLogger(__name__).warning(
            "%s, row %s: a cell has no header above it, and is not used.", path, some_of(numbers)
        )


def _warn_of_failed_formulas(rows: Sequence[Row], known: set[str]) -> None:
    """Name those in the user's own columns. In a known column they are refused as the cell is read."""
    failed = [
        (row, column)
        for row in rows
        for column, cell in row.cells.items()
        if column not in known and _FAILED_FORMULA.fullmatch(str(cell))
    ]
    for row, column in failed[: Faults.SHOWN]:
        logging.getLogger(__name__).warning(
            "%s: %s is a formula's error.", row.where(column), row.cells[column]
        )
