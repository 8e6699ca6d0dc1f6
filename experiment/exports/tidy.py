"""The tidy tables as CSV, Parquet or Excel, with their data dictionary."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from gazeforage.experiment.exports.samples import checked_samples, name_missing_samples
from gazeforage.experiment.exports.writers import (
    bulk_csv_writer,
    bulk_excel_writer,
    bulk_parquet_writer,
    csv_writer,
    excel_writer,
    parquet_writer,
)
from gazeforage.experiment.records.sessions.folders import RecordedSession, Runs
from gazeforage.experiment.records.tables.dataframes import ON_REQUEST
from gazeforage.experiment.records.tables.reading import Rows, arrow_table, columns_of, rows_of
from gazeforage.protocols.planning.columns import Column
from gazeforage.protocols.planning.tables import SAMPLES
from gazeforage.stimuli.progress import progress_bar

_WRITERS = {"csv": csv_writer, "parquet": parquet_writer, "xlsx": excel_writer}
_SAMPLE_WRITERS = {"csv": bulk_csv_writer, "parquet": bulk_parquet_writer, "xlsx": bulk_excel_writer}
TABLE_FORMATS = {"csv": ("csv", "csv"), "parquet": ("parquet", "csv"), "excel": ("xlsx", "xlsx")}
"""For each format, the suffix of its tables and that of its dictionary."""
_DICTIONARY = tuple(Column(name, "text", "") for name in ("table", "column", "type", "meaning"))


def write_tables(runs: Runs, out: Path, format: str, include: Collection[str]) -> None:
    every = columns_of(runs) | {"samples": SAMPLES}
    tables = {name: columns for name, columns in every.items() if name in include or name not in ON_REQUEST}
    suffix, dictionary_suffix = TABLE_FORMATS[format]
    with ExitStack() as files, progress_bar("Exporting", len(runs.folders)) as advance:
        write: dict[str, Any] = {}
        for name, columns in tables.items():
            writer = (_SAMPLE_WRITERS if name == "samples" else _WRITERS)[suffix]
            write[name] = files.enter_context(writer(out / f"{name}.{suffix}", columns))
        for session, rows in rows_of(runs, **dict.fromkeys(include, True)):
            if session is not None and "samples" in include:  # first, since it may add to the notes
                for samples in _samples(session, rows):
                    write["samples"](samples)
            elif session is not None:
                name_missing_samples(session, rows)
            for name in write.keys() & rows.keys():
                write[name](rows[name])
            advance(1)
    with _WRITERS[dictionary_suffix](out / f"dictionary.{dictionary_suffix}", _DICTIONARY) as describe:
        for name, columns in tables.items():
            describe(
                [{"table": name, "column": c.name, "type": c.kind, "meaning": c.meaning} for c in columns]
            )


def _samples(session: RecordedSession, rows: Rows) -> Iterator[Any]:
    """Yield an Arrow table for each recording."""
    schema = arrow_table(SAMPLES, []).schema
    for table in checked_samples(session, rows):
        columns = [pa.repeat(rows["participants"][0]["participant"], len(table))]
        for column in SAMPLES[1:]:
            values = table[column.name]
            if column.kind == "number":
                decimals = 6 if column.name == "t_s" else 3
                columns.append(pa.array(values.to_numpy(float).round(decimals), from_pandas=True))
            else:
                columns.append(pa.array(values))
        yield pa.table(columns, schema=schema)
