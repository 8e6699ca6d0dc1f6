"""CSV files of known columns, with faults that name the cell."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gazeforage.stimuli.errors import GazeforageError


def read_columns(path: Path, *, text: Sequence[str] = (), numbers: Sequence[str] = ()) -> pd.DataFrame:
    """Return a UTF-8 CSV file that must have these columns. Only an empty cell is missing."""
    try:
        table = pd.read_csv(
            path,
            dtype=dict.fromkeys(text, "string"),
            keep_default_na=False,
            na_values=[""],
            encoding="utf-8-sig",
        )
    except (OSError, ValueError) as error:
        raise GazeforageError(f"{path} cannot be read as a UTF-8 CSV file: {error}") from error
    if missing := [name for name in (*text, *numbers) if name not in table]:
        raise GazeforageError(f"{path} has no column {', '.join(missing)}. Its first row must name them.")
    for name in numbers:
        values = pd.to_numeric(table[name], errors="coerce")
        refuse_cells(path, table[name], table[name].notna() & ~np.isfinite(values), "a number")
        table[name] = values
    return table


def refuse_cells(path: Path, column: pd.Series, wrong: pd.Series, expected: str) -> None:
    """Name the first cell of a column that is `wrong`, if any is."""
    if wrong.any():
        index = int(wrong.to_numpy().argmax())
        found = "nothing" if pd.isna(column.iloc[index]) else f'"{column.iloc[index]}"'
        raise GazeforageError(
            f'{path}, row {index + 2}, column "{column.name}": found {found}, expected {expected}.'
        )
