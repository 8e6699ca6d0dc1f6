"""Exporting: each format is written to a draft folder, and published only once it is whole."""

import logging
from collections.abc import Collection
from pathlib import Path

from gazeforage.experiment.exports.bids import DESCRIPTION_FILE, keep_description, write_bids
from gazeforage.experiment.exports.publishing import publish
from gazeforage.experiment.exports.tidy import TABLE_FORMATS, write_tables
from gazeforage.experiment.exports.visions import write_visions
from gazeforage.experiment.records.sessions.copies import Copies, note_copy
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.tables.dataframes import ON_REQUEST
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.files.saving import draft_folder, erase_abandoned_drafts, writing_to

logger = logging.getLogger(__name__)
FORMATS = (*TABLE_FORMATS, "bids", "visions")


def export(
    runs: str | Path,
    out: str | Path,
    format: str = "csv",
    *,
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    for_sharing: bool = False,
) -> Path:
    """Write the logs of a study's people, or of a pilot, and return the folder.

    Parameters
    ----------
    runs
        A study's folder, or a pilot's.
    out
        The folder to write. An earlier export in the same format is replaced, wholly or not at all.
    format
        `csv`, `parquet`, `excel`, `bids` or `visions`.
    include
        For all but `visions`, any of the tables `areas`, `layouts`, `saccades`, `samples`, `pointer`,
        `changes`, `recognition`, `triggers` and `sounds`.
    exclude
        The ids of participants to leave out. The export lists them in `excluded.txt`, or in its README.
    for_sharing
        Leave out the operator's notes, the sessions' dates and times, and the EDF files, which hold them.

    Raises
    ------
    GazeforageError
        If there are no sessions, an id is unknown, or a file in `out` has been edited since it was exported.
    """
    _refuse_unknown(format, FORMATS, field="format")
    for name in include:
        _refuse_unknown(name, ON_REQUEST, field="include")
    if include and format == "visions":
        raise GazeforageError("Further tables go with csv, parquet, excel or bids, not with visions.")
    if "samples" in include and format == "bids":
        raise GazeforageError("BIDS always has a tracker's samples. Do not ask for them.", field="samples")
    found = Runs(runs, exclude, for_sharing=for_sharing)
    out = Path(out)
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in found.folders):
        raise GazeforageError(f"{out} is inside a participant's folder. Choose another.", field="out")
    note_copy(found.path, out)
    Copies(found.path).erase_abandoned_drafts()
    for drafts in erase_abandoned_drafts(out):
        raise GazeforageError(f"{drafts} is left of an export that was cut short. Delete it, and try again.")
    with writing_to(out), draft_folder(out) as drafts:
        if format == "bids":
            write_bids(found, drafts, include)
        elif format == "visions":
            write_visions(found, drafts)
        else:
            write_tables(found, drafts, format, include)
        if found.excluded and format != "bids":
            (drafts / "excluded.txt").write_text(f"{found.exclusion}\n", encoding="utf-8")
        found.refuse_if_anyone_withdrew()
        publish(drafts, out, format, found, {DESCRIPTION_FILE: keep_description})
    if format == "bids" and not for_sharing and any(session.header.started_utc for session in found):
        logger.warning(
            "This export holds the operator's notes, and each session's date and time, which can identify a "
            "person. Before you share it, export it again for sharing."
        )
        logger.info("To do so, add --for-sharing.")
    return out


def _refuse_unknown(given: str, known: Collection[str], *, field: str) -> None:
    if given not in known:
        raise GazeforageError(
            f"{given} is not one of {', '.join(known)}.{closest(given, known)}", field=field
        )
