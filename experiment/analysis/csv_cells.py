"""CSV files of known columns, with faults that name the cell."""

import gzip
import io
import re
import warnings
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import read_text

MAX_DATA_MB = 1000


def read_columns(path: Path, *, text: Sequence[str] = (), numbers: Sequence[str] = ()) -> pd.DataFrame:
    """Return a CSV file that must have these columns. Only an empty cell is missing."""
    content = _unzipped(path) if path.suffix == ".gz" else read_text(path, max_mb=MAX_DATA_MB)
    delimiter = max(",;\t", key=content.lstrip().partition("\n")[0].count)
    has_decimal_commas = (
        delimiter != "," and re.search(r"\d,\d", content) and not re.search(r"\d\.\d", content)
    )
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            table = pd.read_csv(
                io.StringIO(content),
                sep=delimiter,
                decimal="," if has_decimal_commas else ".",
                index_col=False,  # or a comma at the end of each row would shift the columns
                dtype=dict.fromkeys(text, "string"),
                keep_default_na=False,
                na_values=[""],
            ).dropna(how="all")
    except (ValueError, pd.errors.ParserWarning) as error:
        raise GazeforageError(f"{path} cannot be read as a CSV file: {error}") from error
    if missing := [name for name in (*text, *numbers) if name not in table]:
        raise GazeforageError(f"{path} has no column {', '.join(missing)}. Its first row must name them.")
    for name in numbers:
        values = pd.to_numeric(table[name], errors="coerce")
        refuse_cells(path, table[name], table[name].notna() & ~np.isfinite(values), "a number")
        table[name] = values
    return table


def _unzipped(path: Path) -> str:
    limit = MAX_DATA_MB * 1_000_000
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            content = file.read(limit + 1)
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise GazeforageError(f"{path} cannot be read as zipped UTF-8 text: {error}") from None
    if len(content) > limit:
        raise GazeforageError(f"{path} holds more than the limit of {MAX_DATA_MB} MB.")
    return content


def refuse_cells(path: Path, column: pd.Series, wrong: pd.Series, expected: str) -> None:
    """Name the first cell of a column that is `wrong`, if any is."""
    if wrong.any():
        index = int(wrong.to_numpy().argmax())
        found = "nothing" if pd.isna(column.iloc[index]) else f'"{column.iloc[index]}"'
        row = column.index[index] + 2
        raise GazeforageError(
            f'{path}, row {row}, column "{column.name}": found {found}, expected {expected}.'
        )
