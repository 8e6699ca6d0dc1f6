"""Putting a finished export in its folder: all of it or none, and never at the cost of someone's edit."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from gazeforage.experiment.exports.manifest import (
    MANIFEST_FILE,
    Listing,
    encode_manifest,
    file_digest,
    read_manifest,
)
from gazeforage.stimuli.errors import Faults
from gazeforage.stimuli.saving import flush_to_disk, writing_to

logger = logging.getLogger(__name__)

Merge = Callable[[Path, Path], None]
"""Given an exported file that people are meant to edit, and its new draft, it carries the edits over."""


def publish(staging: Path, out: Path, format: str, merges: Mapping[str, Merge]) -> None:
    """Move the files in, and remove those of an earlier export that would now be stale."""
    names = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
    earlier = _earlier_exports(out, format, names)
    recorded = {name: digest for files in earlier.values() for name, digest in files.items()}
    merged = [name for name in merges if name in recorded and name in names]
    for name in merged:
        merges[name](out / name, staging / name)
    drafts = {name: file_digest(staging / name) for name in names}
    others = {each: files for each, files in earlier.items() if each != format}
    stale = [name for name in earlier.get(format, ()) if name not in drafts]

    faults = Faults()
    changing, unchecked = [], []
    for name in [*names, *stale]:
        path = out / name
        found = file_digest(path) if path.is_file() else None
        if found == drafts.get(name):
            continue
        if not path.exists() or name in merged:
            changing.append(name)
        elif name not in recorded:
            faults.add(f"{path} is not from an earlier export, so it is kept. Choose another folder.")
        elif recorded[name] is None:
            changing.append(name)
            unchecked.append(name)
        elif recorded[name] == found:
            changing.append(name)
        elif recorded[name] == drafts.get(name):
            logger.warning("%s was edited, and is kept as it is. Delete it to have it exported again.", path)
        else:
            faults.add(
                f"{path} was edited after it was exported, so nothing is replaced. "
                "Move or delete it, or choose another folder."
            )
    faults.raise_any()

    for files in others.values():  # two formats can share a file
        files.update({name: drafts[name] for name in files.keys() & drafts.keys()})
    (staging / MANIFEST_FILE).write_bytes(encode_manifest(others | {format: {**drafts}}))
    _keep_only(unchecked, _swap(staging, out, [*changing, MANIFEST_FILE]))
    _remove_empty_folders(out, stale)


def _earlier_exports(out: Path, format: str, names: list[str]) -> Listing:
    """Return the manifest's files that are still there."""
    listing = read_manifest(out)
    if listing is None:
        logger.warning(
            "%s is damaged, and is made anew. Files that this export does not write stay, and may be stale.",
            out / MANIFEST_FILE,
        )
        listing = {format: dict.fromkeys(names)}
    if not listing:
        return {}
    present = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    return {
        each: {name: digest for name, digest in files.items() if name in present}
        for each, files in listing.items()
    }


def _swap(staging: Path, out: Path, names: list[str]) -> Path:
    """Replace each file by its draft, or by nothing if it has none. Return the folder of the old ones.

    If one cannot be replaced, as when Excel has it open, every step so far is undone.
    """
    old = Path(tempfile.mkdtemp(prefix=".replaced-", dir=out))
    with ExitStack() as undo:
        undo.callback(old.rmdir)
        undo.callback(_remove_empty_folders, old, names)
        undo.callback(_remove_empty_folders, out, names)
        for name in names:
            with writing_to(out / name):
                if (out / name).exists():
                    _move(out / name, old / name)
                    undo.callback(_move, old / name, out / name)
                if (staging / name).exists():
                    flush_to_disk(staging / name)
                    _move(staging / name, out / name)
                    undo.callback((out / name).unlink)
        undo.pop_all()
    return old


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _keep_only(unchecked: list[str], old: Path) -> None:
    """Delete the replaced files, except for those that may hold an edit."""
    if not unchecked:
        shutil.rmtree(old, ignore_errors=True)
        return
    for path in [path for path in old.rglob("*") if path.is_file()]:
        if path.relative_to(old).as_posix() not in unchecked:
            path.unlink()
    logger.warning(
        "There is no record of whether these files were edited, so the old ones are kept in %s: %s. "
        "Take any edits from them, and delete that folder before you share the export.",
        old,
        ", ".join(unchecked),
    )


def _remove_empty_folders(root: Path, names: Iterable[str]) -> None:
    for name in names:
        for folder in Path(name).parents[:-1]:
            if (root / folder).is_dir() and not any((root / folder).iterdir()):
                (root / folder).rmdir()
