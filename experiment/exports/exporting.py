"""Putting an export in its folder: whole or not at all, and never over someone else's files."""

import json
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from gazeforage.experiment.exports.bids import write_bids
from gazeforage.experiment.exports.tidy import ON_REQUEST, write_tables
from gazeforage.experiment.exports.visions import write_visions
from gazeforage.experiment.records.sessions import Runs
from gazeforage.stimuli.errors import GazeforageError, closest

FORMATS = ("csv", "parquet", "bids", "visions")
_MANIFEST = ".gazeforage-export.json"


def export(runs: str | Path, out: str | Path, format: str = "csv", *, include: Collection[str] = ()) -> Path:
    """Write the logs of a study's people, or of a pilot, and return the folder.

    For CSV and Parquet, `include` adds any of `layouts`, `samples` and `recognition`. An earlier export in
    the same format is replaced.
    """
    for given, known in ((format, FORMATS), *((name, ON_REQUEST) for name in include)):
        if given not in known:
            raise GazeforageError(f"{given} is not one of {', '.join(known)}.{closest(given, known)}")
    if include and format not in ("csv", "parquet"):
        raise GazeforageError(f"Further tables go with csv or parquet, not with {format}.")
    found, out = Runs(runs), Path(out)
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in found.folders):
        raise GazeforageError(f"{out} is inside a participant's folder. Choose another.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as staging:
        if format == "bids":
            write_bids(found, Path(staging))
        elif format == "visions":
            write_visions(found, Path(staging))
        else:
            write_tables(found, Path(staging), format, include)
        _publish(Path(staging), out, format)
    return out


def _publish(staging: Path, out: Path, format: str) -> None:
    """Move the files in, and remove those of an earlier export that would now be stale."""
    manifest = out / _MANIFEST
    earlier: dict[str, list[str]] = json.loads(manifest.read_bytes()) if manifest.exists() else {}
    present = (
        {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()} if earlier else set()
    )
    names = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
    ours = {name for listed in earlier.values() for name in listed}
    for name in names:
        if (out / name).exists() and name not in ours:
            raise GazeforageError(
                f"{out / name} is not from an earlier export, so it is kept. Choose another folder."
            )
    stale = present.intersection(earlier.get(format, ())).difference(names)
    manifest.write_text(json.dumps(earlier | {format: [*names, *sorted(stale)]}), encoding="utf-8")
    for name in stale:
        (out / name).unlink()
        for folder in (out / name).parents[: len(Path(name).parts) - 1]:
            if not any(folder.iterdir()):
                folder.rmdir()
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging / name, out / name)
    manifest.write_text(json.dumps(earlier | {format: names}), encoding="utf-8")
