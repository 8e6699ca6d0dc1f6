"""Putting a finished export in its folder: all of it or none, and never at the cost of someone's edit."""

import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from gazeforage.experiment.exports.manifest import (
    MANIFEST_FILE,
    Listing,
    Manifest,
    Terms,
    encode_manifest,
    file_digest,
    read_manifest,
)
from gazeforage.experiment.records.sessions.copies import note_copy
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.files.saving import draft_folder, erase, flush_to_disk, saving, writing_to

logger = logging.getLogger(__name__)

Merge = Callable[[Path, Path], None]
"""Given an exported file that people are meant to edit, and its new draft, it carries the edits over."""
_UNFINISHED = "unfinished "
"""While files are being moved, the manifest lists the new ones too, under this and a number.
So after a crash neither the old nor the new are taken for edits."""


def publish(staging: Path, out: Path, format: str, runs: Runs, merges: Mapping[str, Merge]) -> None:
    """Move the files in, and remove those of earlier exports that are stale or hold what this must not."""
    names = sorted(_files_in(staging))
    terms = Terms(runs.for_sharing, len(runs.withdrawn))
    earlier = _earlier_exports(out, format, names, terms)
    for name in (name for name in merges if name in names and _digests(earlier.files, name)):
        merges[name](out / name, staging / name)
    drafts: dict[str, str | None] = {name: file_digest(staging / name) for name in names}
    ruled_out = [each for each in earlier.files if terms.rule_out(earlier.terms.get(each, Terms()))]
    others = {
        each: files
        for each, files in earlier.files.items()
        if each != format and each not in ruled_out and not each.startswith(_UNFINISHED)
    }
    stale = {name for each in earlier.files.keys() - others.keys() for name in earlier.files[each]}
    stale -= drafts.keys()
    changing, unchecked = _changes(out, drafts, stale, earlier.files, merges)

    shared = {each: {name: drafts.get(name, was) for name, was in others[each].items()} for each in others}
    after = Manifest(
        shared | {format: drafts},  # two formats can share a file
        {each: earlier.terms.get(each, Terms()) for each in others} | {format: terms},
    )
    keys = (f"{_UNFINISHED}{number}" for number in count(1))
    arriving = next(key for key in keys if key not in earlier.files)
    with draft_folder(out) as old, ExitStack() as undo:  # a file may be held open, as by Excel
        kept = _keep_beside(out, unchecked, runs, undo) if unchecked else None
        _write_manifest(out, earlier._replace(files=earlier.files | {arriving: drafts}), undo)
        _swap(staging, out, old, changing, merges, undo)
        _write_manifest(out, after, undo)
        undo.pop_all()
    _remove_empty_folders(out, stale)
    removed = [each for each in ruled_out if each != format and not each.startswith(_UNFINISHED)]
    if removed:
        logger.warning(
            "The earlier export in %s as %s is removed: it may hold notes, or someone who has withdrawn.",
            out,
            " and ".join(removed),
        )
    if kept:
        logger.warning(
            "There is no record of whether these files were edited, so the old ones are kept in %s: %s. "
            "Take any edits from them, and delete that folder.",
            kept,
            ", ".join(unchecked),
        )


def _files_in(folder: Path) -> set[str]:
    """Return their relative paths, without those in hidden folders."""
    names: set[str] = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        names.update(Path(parent, name).relative_to(folder).as_posix() for name in files)
    return names


def _digests(listing: Listing, name: str) -> list[str | None]:
    return [files[name] for files in listing.values() if name in files]


def _earlier_exports(out: Path, format: str, names: list[str], terms: Terms) -> Manifest:
    """Return the manifest, with only the files that are still there."""
    manifest = read_manifest(out)
    if manifest is not None and not manifest.files:
        return manifest
    present = _files_in(out)
    if manifest is None:
        unknown = sorted(present - {*names, MANIFEST_FILE})
        if unknown and terms.rule_out(Terms()):
            raise GazeforageError(
                f"{out / MANIFEST_FILE} is damaged, so nothing shows whether these files hold notes, or "
                f"someone who has withdrawn: {some_of(unknown)}. Move them out, or choose another folder."
            )
        logger.warning(
            "%s is damaged, and is made anew. Files that this export does not write stay: %s.",
            out / MANIFEST_FILE,
            some_of(unknown) or "there are none",
        )
        manifest = Manifest({format: dict.fromkeys(names)}, {})
    files = {
        each: {name: digest for name, digest in listed.items() if name in present}
        for each, listed in manifest.files.items()
    }
    return Manifest({each: listed for each, listed in files.items() if listed}, manifest.terms)


def _changes(
    out: Path, drafts: Mapping[str, str | None], stale: set[str], earlier: Listing, merged: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the files to replace or remove, and those of them that may hold an edit. Raises if one does."""
    faults = Faults()
    changing, unchecked = [], []
    for name in [*drafts, *sorted(stale)]:
        path = out / name
        found = file_digest(path) if path.is_file() else None
        recorded = _digests(earlier, name)
        if found == drafts.get(name):
            continue
        if not path.exists() or (recorded and name in merged and name in drafts):
            changing.append(name)
        elif not recorded:
            faults.add(f"{path} is not from an earlier export, so it is kept. Choose another folder.")
        elif found in recorded:
            changing.append(name)
        elif None in recorded:
            changing.append(name)
            unchecked.append(name)
        elif set(recorded) == {drafts.get(name)}:
            logger.warning("%s was edited, and is kept as it is. Delete it to have it exported again.", path)
        else:
            faults.add(
                f"{path} was edited after it was exported, so nothing is replaced. "
                "Move or delete it, or choose another folder."
            )
    faults.raise_any()
    return changing, unchecked


def _keep_beside(out: Path, names: list[str], runs: Runs, undo: ExitStack) -> Path:
    """Copy files to a new folder, and return it. It lies outside the export, so it is not shared with it."""
    places = (Path(f"{out.resolve()}-replaced-{number}") for number in count(1))
    kept = next(place for place in places if not place.exists())
    note_copy(runs.path, kept)
    with writing_to(kept):
        kept.mkdir()
        undo.callback(erase, kept)
        for name in names:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(out / name, kept / name)
            flush_to_disk(kept / name)
    return kept


def _write_manifest(out: Path, manifest: Manifest, undo: ExitStack) -> None:
    _overwrite(out / MANIFEST_FILE, encode_manifest(manifest), undo)


def _overwrite(path: Path, content: bytes, undo: ExitStack) -> None:
    """Replace a small file in one step, so that a crash never leaves the folder without it."""
    before = path.read_bytes() if path.exists() else None
    _save(path, content)
    undo.callback(_save, path, before)


def _save(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink()
        return
    with saving(path) as draft:
        draft.write_bytes(content)


def _swap(
    staging: Path, out: Path, old: Path, names: list[str], merged: Collection[str], undo: ExitStack
) -> None:
    """Replace each file by its draft, or by nothing if it has none. The old ones are moved to `old`."""
    undo.callback(_remove_empty_folders, out, names)
    for name in names:
        if name in merged and (staging / name).exists():
            _overwrite(out / name, (staging / name).read_bytes(), undo)
            continue
        with writing_to(out / name):
            if (out / name).exists():
                _move(out / name, old / name)
                undo.callback(_move, old / name, out / name)
            if (staging / name).exists():
                flush_to_disk(staging / name)
                _move(staging / name, out / name)
                undo.callback((out / name).unlink)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    patiently(lambda: source.replace(target))


def _remove_empty_folders(root: Path, names: Iterable[str]) -> None:
    for name in names:
        for folder in Path(name).parents[:-1]:
            if (root / folder).is_dir() and not any((root / folder).iterdir()):
                (root / folder).rmdir()
