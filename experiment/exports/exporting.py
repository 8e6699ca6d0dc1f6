"""Exporting: each format is written to a draft folder, and published only once it is whole."""

from collections.abc import Collection
from pathlib import Path

from gazeforage.experiment.exports.bids import DESCRIPTION_FILE, keep_description, write_bids
from gazeforage.experiment.exports.publishing import publish
from gazeforage.experiment.exports.tidy import TABLE_FORMATS, write_tables
from gazeforage.experiment.exports.visions import write_visions
from gazeforage.experiment.records.columns import ON_REQUEST
from gazeforage.experiment.records.sessions import Runs
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.saving import draft_folder, writing_to

FORMATS = (*TABLE_FORMATS, "bids", "visions")


def export(runs: str | Path, out: str | Path, format: str = "csv", *, include: Collection[str] = ()) -> Path:
    """Write the logs of a study's people, or of a pilot, and return the folder.

    `format` is `csv`, `parquet`, `excel`, `bids` or `visions`. For the first three, `include` adds any of
    `layouts`, `samples`, `recognition` and `saccades`. An earlier export in the same format is replaced,
    wholly or not at all. A file that was edited since is kept, or named in an error.
    """
    for given, known in ((format, FORMATS), *((name, ON_REQUEST) for name in include)):
        if given not in known:
            raise GazeforageError(f"{given} is not one of {', '.join(known)}.{closest(given, known)}")
    if include and format not in TABLE_FORMATS:
        raise GazeforageError(f"Further tables go with csv, parquet or excel, not with {format}.")
    found = Runs(runs)
    out = Path(out)
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in found.folders):
        raise GazeforageError(f"{out} is inside a participant's folder. Choose another.")
    with writing_to(out), draft_folder(out) as drafts:
        if format == "bids":
            write_bids(found, drafts)
        elif format == "visions":
            write_visions(found, drafts)
        else:
            write_tables(found, drafts, format, include)
        publish(drafts, out, format, {DESCRIPTION_FILE: keep_description})
    return out
