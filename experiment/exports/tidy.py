"""The tidy tables as CSV, Parquet or Excel, with their data dictionary."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gazeforage.experiment.exports.excel import excel_writer
from gazeforage.experiment.exports.gaze import checked_samples, name_missing_samples
from gazeforage.experiment.exports.writers import csv_writer, parquet_writer
from gazeforage.experiment.records.columns import ON_REQUEST
from gazeforage.experiment.records.reading import Rows, columns_of, rows_of
from gazeforage.experiment.records.sessions import RecordedSession, Runs
from gazeforage.protocols.columns import Column
from gazeforage.protocols.tables import SAMPLES
from gazeforage.stimuli.progress import progress_bar

_WRITERS = {"csv": csv_writer, "parquet": parquet_writer, "xlsx": excel_writer}
TABLE_FORMATS = {"csv": ("csv", "csv"), "parquet": ("parquet", "csv"), "excel": ("xlsx", "xlsx")}
"""For each format, the suffix of its tables and that of its dictionary."""
_DICTIONARY = tuple(Column(name, "text", "") for name in ("table", "column", "type", "meaning"))


def write_tables(runs: Runs, out: Path, format: str, include: Collection[str]) -> None:
    every = columns_of(runs) | {"samples": SAMPLES}
    tables = {name: columns for name, columns in every.items() if name in include or name not in ON_REQUEST}
    suffix, dictionary_suffix = TABLE_FORMATS[format]
    writer = _WRITERS[suffix]
    with ExitStack() as files, progress_bar("Exporting", len(runs.folders)) as advance:
        write = {name: files.enter_context(writer(out / f"{name}.{suffix}", tables[name])) for name in tables}
        for session, rows in rows_of(runs, layouts="layouts" in include, saccades="saccades" in include):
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
    participant = rows["participants"][0]["participant"]
    for table in checked_samples(session, rows):
        table = table.astype(dict.fromkeys(table.select_dtypes("float32"), "float64"))
        table = table.round(dict.fromkeys(table.select_dtypes("float64"), 3) | {"t_s": 6})
        yield (
            table.astype(object).where(table.notna(), None).assign(participant=participant).to_dict("records")
        )
