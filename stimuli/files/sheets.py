"""Tables as spreadsheets save them in any country: CSV or xlsx."""

import logging
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files import numerals
from gazeforage.stimuli.files.grids import (
    HEADER_WITHIN,
    MAX_ROWS,
    Cell,
    CellGrid,
    Columns,
    GridLine,
    csv_grids,
)
from gazeforage.stimuli.files.headers import MAX_COLUMNS, check_header, column_names, count_known
from gazeforage.stimuli.files.paths import plain_spaces

MISSING = ("NA", "NaN", "nan", "<NA>", "N/A", "n/a")
"""What R, MATLAB, pandas and people write for an empty cell. In a user's own column, only the first is."""
_SUM = re.compile(r"(total|sum)\w{0,2}:?", re.IGNORECASE)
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
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each column's header as it was typed."""

    def where(self, column: str = "") -> str:
        typed = self.headings.get(column, "")
        column = typed if "." in typed.removesuffix(".0") else column
        return f"{self.path}, row {self.line}" + (f', column "{column}"' if column else "")

    def text(self, column: str) -> str:
        """Return a cell as it was typed. A number has a decimal point however it was saved."""
        if column not in self.cells:
            raise GazeforageError(f"{self.where(column)}: the cell is empty.")
        cell = self.cells[column]
        if isinstance(cell, float):
            return f"{cell:.15g}"
        return cell.replace(",", ".") if self.decimal_commas and numerals.WITH_COMMA.fullmatch(cell) else cell

    def words(self, column: str) -> str:
        """Return a cell that a participant is to read. A decimal comma stays one."""
        cell = self.cells.get(column)
        return cell if isinstance(cell, str) else self.text(column)

    def name(self, column: str) -> str:
        """Return a cell that names something, as a protocol would name it."""
        return plain_spaces(self.text(column))

    def number(self, column: str) -> float:
        cell = self.cells.get(column)
        if isinstance(cell, float):
            return cell
        typed = cell or self.text(column)
        text = numerals.in_ascii(typed.removesuffix("%").strip())
        if numerals.AMBIGUOUS.fullmatch(text) and not (self.delimiter == "," and "." in text):
            raise GazeforageError(self.ambiguity(column))
        number = numerals.number_in(text)
        if number is None:
            raise GazeforageError(f"{self.where(column)}: a number is needed; found {typed[:60]}.")
        return number / 100 if typed.endswith("%") else number

    def ambiguity(self, column: str) -> str:
        typed = str(self.cells[column])
        text = typed.removesuffix("%").strip()
        return (
            f"{self.where(column)}: {typed} could be about {text[:-4]} or {text[:-4]}{text[-3:]}. "
            "Write it with no thousands separator, or with other than three decimals."
        )


def read_sheet(
    path: Path, required: Sequence[str], optional: Sequence[str], alternatives: Sequence[Sequence[str]] = ()
) -> list[Row]:
    """Return the rows under the header, which is the first line that holds the `required` columns.

    Each of `alternatives` is another set of columns that will do in their place.
    """
    grid, place, required = _find_header(path, grids_of(path), [required, *alternatives], optional)
    return _rows_under(grid, place, required, optional)


def read_any_sheet(path: Path, names_a_setting: Callable[[str], bool]) -> list[Row]:
    """Return the rows of a table that needs no particular column. Those that name a setting count as ours."""
    grids = [grid for grid in grids_of(path) if grid.lines]
    if not grids:
        raise GazeforageError(f"{path} is empty. It needs a header, and from 1 to {MAX_ROWS} rows under it.")
    headers = [_likeliest_header(grid, names_a_setting) for grid in grids]
    sheets = [f'sheet "{each.grid.title}"' for each in headers if each.grid.title and each.n_settings]
    if len(sheets) > 1 or (len(grids) > 1 and grids[0].title and not sheets):
        sheets = sheets or [f'sheet "{grid.title}"' for grid in grids]
        raise GazeforageError(f"{path} has a table in {' and in '.join(sheets)}. Keep only one.")
    best = max(headers, key=lambda each: (each.n_settings, each.n_names, -each.n_longer))
    header = best.grid.lines[best.place]
    if all(numerals.number_in(str(cell)) is not None for cell in header.cells if cell != ""):
        raise GazeforageError(
            f"{path}, row {header.number}: a header is needed, with a name for each column."
        )
    names = column_names(header.cells, ())
    ours = [name for name, cell in zip(names, header.cells, strict=True) if names_a_setting(str(cell))]
    below = [line for line in best.grid.lines[best.place + 1 :] if not str(line.cells[0]).startswith("```")]
    _refuse_unless_trials(path, header, below)
    best.grid.lines[best.place + 1 :] = below
    return _rows_under(best.grid, best.place, (), ours)


def _refuse_unless_trials(path: Path, header: GridLine, lines: Sequence[GridLine]) -> None:
    """With no column that a row must fill, a second header or a sum would pass for a row."""
    first = next(index for index, cell in enumerate(header.cells) if cell != "")
    for index in range(first, len(header.cells)):
        is_filled = len(lines) > 1 and all(line.cells[index : index + 1] not in ([], [""]) for line in lines)
        if header.cells[index] == "" and is_filled:
            raise GazeforageError(
                f"{path}, row {header.number}: column {index + 1} has no name. Give the table one row of "
                "headers, with a name for each column."
            )
    sums = [line for line in lines if any(_SUM.fullmatch(str(cell)) for cell in line.cells[: first + 1])]
    if len(lines) > 1 and sums == list(lines[-1:]):
        raise GazeforageError(f"{path}, row {sums[0].number}: is this row a sum? Delete it, or move it up.")


class _Header(NamedTuple):
    grid: CellGrid
    place: int
    n_settings: int
    n_names: int
    n_longer: int
    """The lines below it that have more cells."""


def _likeliest_header(grid: CellGrid, names_a_setting: Callable[[str], bool]) -> _Header:
    """Return the first line that names a setting; or else the first that is too wide for a title."""
    top = grid.lines[:HEADER_WITHIN]
    widths = [len(line.cells) - line.cells.count("") for line in top]
    settings = [sum(names_a_setting(str(cell)) for cell in line.cells[:MAX_COLUMNS]) for line in top]
    usual = median_high(widths)
    place = next(place for place, width in enumerate(widths) if width >= max(min(2, usual), usual - 1))
    with_setting = next((place for place, count in enumerate(settings) if count), place)
    is_a_row = with_setting > place and 1 < widths[with_setting] <= widths[place]  # as with `look.png`
    place = place if is_a_row else with_setting
    n_longer = sum(len(line.cells) > len(top[place].cells) for line in grid.lines[place:])
    return _Header(grid, place, settings[place], widths[place], n_longer)


def _rows_under(grid: CellGrid, place: int, required: Sequence[str], optional: Sequence[str]) -> list[Row]:
    path = grid.path
    header, *lines = grid.lines[place:]
    names = column_names(header.cells, [*required, *optional])
    check_header(f"{path}, row {header.number}", names, required, optional)
    named = {index: name for index, name in enumerate(names) if name}
    if len(lines) <= MAX_ROWS:
        grid.complete(Columns(header, names, required, optional), lines)
        lines = [line for line in lines if not _is_all_missing(line, first=min(named))]
    if not 0 < len(lines) <= MAX_ROWS:
        raise GazeforageError(f"{path} must have from 1 to {MAX_ROWS} rows under its header.")
    texts = (str(cell) for line in lines for cell in line.cells)
    decimal_commas = grid.delimiter in (";", "\t") and not numerals.has_decimal_points(texts)
    headings = {name: str(header.cells[index]) for index, name in named.items()}
    rows = []
    for line in lines:
        cells = _filled_cells(line, named, required, optional)
        merged = frozenset(named[index] for index in line.merged)
        rows.append(Row(path, line.number, cells, grid.delimiter, required, decimal_commas, merged, headings))
    known = {*required, *optional}
    _check_failed_formulas(rows, known)
    if grid.delimiter:
        _spell_numbers_plainly(rows, [name for name in named.values() if name not in known])
    if decimal_commas:
        _warn_of_numbers_among_words(rows)
    _warn_of_unnamed_cells(path, lines, named)
    return rows


def _is_all_missing(line: GridLine, first: int) -> bool:
    """R writes an empty row as NA in every column. Left of the `first`, it numbers the rows."""
    return all(cell in ("", "NA") for cell in line.cells[first:])


def _filled_cells(
    line: GridLine, named: dict[int, str], required: Sequence[str], optional: Sequence[str]
) -> dict[str, Cell]:
    cells = {}
    for index, cell in enumerate(line.cells):
        name = named.get(index)
        if name is None or cell == "":
            continue
        is_missing = cell in MISSING if name in optional else cell == "NA"
        if name in required or not is_missing or index in line.quoted:
            cells[name] = cell
    return cells


def _spell_numbers_plainly(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """Take the marks of thousands out of the numbers in a CSV's own columns."""
    texts = (str(cell) for row in rows for cell in row.cells.values())
    has_comma_numbers = rows[0].decimal_commas and any(map(numerals.WITH_COMMA.fullmatch, texts))
    faults = Faults()
    for column in columns:
        filled = [(row, str(row.cells[column])) for row in rows if column in row.cells]
        plain = numerals.without_thousands_marks([text for _, text in filled])
        for row, text in filled:
            if text in plain:
                row.cells[column] = plain[text]
            elif has_comma_numbers and numerals.POINT_OR_THOUSANDS.fullmatch(text):
                faults.add(row.ambiguity(column))
    faults.raise_any()


def grids_of(path: Path) -> list[CellGrid]:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise GazeforageError(f"{path}: this format cannot be read. Save the table as xlsx or CSV.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        from gazeforage.stimuli.files.workbooks import xlsx_grids  # openpyxl is slow to import

        return xlsx_grids(path)
    return csv_grids(path)


def _find_header(
    path: Path, grids: Sequence[CellGrid], forms: Sequence[Sequence[str]], optional: Sequence[str]
) -> tuple[CellGrid, int, Sequence[str]]:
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


def _warn_of_numbers_among_words(rows: Sequence[Row]) -> None:
    """Such a CSV cannot say whether `2,16` is a number or a name."""
    cells = [(row, column, str(cell)) for row in rows for column, cell in row.cells.items()]
    with_words = {column for _, column, cell in cells if cell[0].isalpha() and cell not in MISSING}
    for row, column, cell in cells:
        if column in with_words and numerals.WITH_COMMA.fullmatch(cell):
            with_words.remove(column)
            logging.getLogger(__name__).warning(
                "%s: %s is read as the number %s. If it is text, save the table as xlsx.",
                row.where(column),
                cell,
                row.text(column),
            )


def _warn_of_unnamed_cells(path: Path, lines: Sequence[GridLine], named: dict[int, str]) -> None:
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


def _check_failed_formulas(rows: Sequence[Row], known: Collection[str]) -> None:
    """Refuse those in a known column. In the user's own they decide nothing, and are carried as shown."""
    refused = Faults()
    carried = []
    for row in rows:
        for column, cell in row.cells.items():
            if _FAILED_FORMULA.fullmatch(str(cell)):
                message = f"{row.where(column)}: {cell} is a formula's error. Mend the cell."
                if column in known:
                    refused.add(message)
                else:
                    carried.append(message)
    refused.raise_any()
    for message in carried[: Faults.SHOWN]:
        logging.getLogger(__name__).warning("%s", message)
