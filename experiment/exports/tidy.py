"""The tidy tables as CSV or Parquet, with their data dictionary."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gazeforage.experiment.exports.writers import csv_writer, parquet_writer
from gazeforage.experiment.progress import progress_bar
from gazeforage.experiment.records.columns import SAMPLES, Column
from gazeforage.experiment.records.reading import columns_of, rows_of
from gazeforage.experiment.records.samples import read_samples
from gazeforage.experiment.records.sessions import Runs

ON_REQUEST = ("layouts", "samples", "recognition")
_DICTIONARY = tuple(Column(name, "text", "") for name in ("table", "column", "type", "meaning"))


def write_tables(runs: Runs, out: Path, suffix: str, include: Collection[str]) -> None:
    every = columns_of(runs) | {"samples": SAMPLES}
    tables = {name: columns for name, columns in every.items() if name in include or name not in ON_REQUEST}
    writer = csv_writer if suffix == "csv" else parquet_writer
    with ExitStack() as files, progress_bar("Exporting", len(runs.folders)) as advance:
        write = {name: files.enter_context(writer(out / f"{name}.{suffix}", tables[name])) for name in tables}
        for session, rows in rows_of(runs, layouts="layouts" in include):
            for name in write.keys() & rows.keys():
                write[name](rows[name])
            if session is not None and "samples" in include:
                for samples in _samples(session.folder, rows["participants"][0]["participant"]):
                    write["samples"](samples)
            advance(1)
    with csv_writer(out / "dictionary.csv", _DICTIONARY) as describe:
        for name, columns in tables.items():
            describe(
                [{"table": name, "column": c.name, "type": c.kind, "meaning": c.meaning} for c in columns]
            )


def _samples(folder: Path, participant: str) -> Iterator[Any]:
    for table in read_samples(folder):
        table = table.astype(dict.fromkeys(table.select_dtypes("float32"), "float64"))
        table = table.round(dict.fromkeys(table.select_dtypes("float64"), 3) | {"t_s": 6})
        yield (
            table.astype(object).where(table.notna(), None).assign(participant=participant).to_dict("records")
        )
