"""A folder of sessions as tidy tables, whole or one session at a time."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from gazeforage.experiment.records.sessions.changes import IDS_SHOWN, who_differs
from gazeforage.experiment.records.sessions.folders import RecordedSession, Runs
from gazeforage.experiment.records.tables.dataframes import Tables, tables_from
from gazeforage.experiment.records.tables.naming import ColumnNames
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.protocols.planning.columns import Column, Row
from gazeforage.stimuli.errors import some_of

logger = logging.getLogger(__name__)
_ARROW = {"text": pa.string(), "integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}
Rows = dict[str, list[Row]]


def columns_of(runs: Runs) -> dict[str, tuple[Column, ...]]:
    """Return each table's columns: ours, then the participant fields and scene columns of these sessions."""
    return _names_of(runs, ours_win=False).columns


@lru_cache(maxsize=1)
def _names_of(runs: Runs, *, ours_win: bool) -> ColumnNames:
    return ColumnNames(runs, ours_win=ours_win)


def rows_of(
    runs: Runs, *, ours_win: bool = False, **asked: bool
) -> Iterator[tuple[RecordedSession | None, Rows]]:
    """Yield each session with its rows. One that cannot be opened still gets its row of `participants`.

    `asked` says which of the tables that are slow to make are wanted, as in `layouts=True`.
    """
    names = _names_of(runs, ours_win=ours_win)
    designs: dict[str, list[str]] = {}
    unfinished = []
    for session in runs:
        log = SessionLog(session)
        designs.setdefault(session.design, []).append(session.participant)
        rows = log.rows(names=names, **asked)
        if runs.for_sharing:
            rows["participants"][0].update(notes=None, started_utc=None)
        yield session, rows
        if log.status == "unfinished":
            unfinished.append(session.participant)
    for folder, fault in runs.unreadable.items():
        notes = None if runs.for_sharing else fault
        yield None, {"participants": [{"participant": folder.name, "status": "damaged", "notes": notes}]}
    if unfinished:
        logger.warning("Unfinished, and used as far as they go: %s.", some_of(unfinished, IDS_SHOWN))
    difference = who_differs(designs)
    if difference:
        logger.warning("%s A check of the study says what changed.", difference)


def arrow_table(columns: Sequence[Column], rows: Sequence[Row]) -> Any:
    def cells(column: Column) -> list[Any]:
        values = [row.get(column.name) for row in rows]
        return (
            [value if value is None else str(value) for value in values] if column.kind == "text" else values
        )

    return pa.table({column.name: pa.array(cells(column), _ARROW[column.kind]) for column in columns})


def read_tables(
    runs: str | Path,
    *,
    areas: bool = False,
    layouts: bool = False,
    pointer: bool = False,
    saccades: bool = False,
) -> Tables:
    """Return the tidy tables of a study's people, or of a pilot, as DataFrames.

    `areas`, `layouts`, `pointer` and `saccades` are large, so they are empty unless asked for.

    Parameters
    ----------
    runs
        A study's folder, or a pilot's.

    Raises
    ------
    GazeforageError
        If it holds no session. A damaged one is warned of, and marked in `participants`.

    Examples
    --------
    >>> from gazeforage.experiment import init_study, simulate
    >>> pilot = simulate(init_study("my-study", "foraging"), "chance", n=2)
    >>> read_tables(pilot).participants["participant"].tolist()
    ['sim0001', 'sim0002']
    """
    return tables_of(Runs(runs), areas=areas, layouts=layouts, pointer=pointer, saccades=saccades)


def tables_of(runs: Runs, *, ours_win: bool = False, **asked: bool) -> Tables:
    """With `ours_win`, no column of ours gives up its name to one of the study's."""
    columns = _names_of(runs, ours_win=ours_win).columns
    parts: dict[str, list[Any]] = {table: [] for table in columns}
    for _, rows in rows_of(runs, ours_win=ours_win, **asked):
        for table, part in parts.items():
            part.append(arrow_table(columns[table], rows.get(table, [])))
    return tables_from({table: _joined(parts.pop(table)) for table in columns})


def _joined(parts: list[Any]) -> pd.DataFrame:
    nullable = {pa.string(): pd.StringDtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    joined: pd.DataFrame = pa.concat_tables(parts).to_pandas(types_mapper=nullable.get)
    return joined
