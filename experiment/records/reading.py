"""A folder of sessions as tidy tables, whole or one session at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from gazeforage.experiment.records.columns import TABLES, Column, Kind
from gazeforage.experiment.records.rows import Row, SessionLog
from gazeforage.experiment.records.sessions import RecordedSession, Runs
from gazeforage.experiment.records.tables import Tables, frame

_ARROW = {"text": pa.string(), "integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}
Rows = dict[str, list[Row]]


def columns_of(runs: Runs) -> dict[str, tuple[Column, ...]]:
    """Return each table's columns: ours, then the participant fields and scene columns of these sessions."""
    fields: dict[str, Kind] = {}
    carried: dict[str, None] = {}
    for session in runs:
        for name, field in session.protocol.participant_fields.items():
            fields[name] = field.type if fields.get(name, field.type) == field.type else "text"
        carried |= {name: None for scene in session.header.catalogue.scenes for name in scene.extra}
    own = {
        "participants": [
            Column(name, kind, "A participant field of the study.") for name, kind in fields.items()
        ],
        "trials": [Column(name, "text", "Carried over from the scene table.") for name in carried],
    }
    return {
        table: (*ours, *(c for c in own.get(table, ()) if all(c.name != other.name for other in ours)))
        for table, ours in TABLES.items()
    }


def rows_of(runs: Runs, *, layouts: bool = False) -> Iterator[tuple[RecordedSession | None, Rows]]:
    """Yield each session with its rows. One that cannot be opened still gets its row of `participants`."""
    for session in runs:
        yield session, SessionLog(session).rows(layouts=layouts)
    for folder, fault in runs.unreadable.items():
        yield None, {"participants": [{"participant": folder.name, "status": "damaged", "notes": fault}]}


def arrow_table(columns: Sequence[Column], rows: Sequence[Row]) -> Any:
    def cells(column: Column) -> list[Any]:
        values = [row.get(column.name) for row in rows]
        return (
            [value if value is None else str(value) for value in values] if column.kind == "text" else values
        )

    return pa.table({column.name: pa.array(cells(column), _ARROW[column.kind]) for column in columns})


def read_tables(runs: str | Path, *, layouts: bool = False) -> Tables:
    """Return the tidy tables of a study's people, or of a pilot, as DataFrames."""
    found = Runs(runs)
    columns = columns_of(found)
    parts: dict[str, list[Any]] = {table: [] for table in columns}
    for _, rows in rows_of(found, layouts=layouts):
        for table, part in parts.items():
            part.append(arrow_table(columns[table], rows.get(table, [])))
    return Tables(**{table: _typed(table, parts.pop(table)) for table in columns})


def _typed(table: str, parts: list[Any]) -> pd.DataFrame:

    nullable = {pa.string(): pd.StringDtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return frame(table, pa.concat_tables(parts).to_pandas(types_mapper=nullable.get))
