"""A study and all its stimuli in one zip file, to run on another computer."""

import json
import logging
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import openpyxl
from ruamel.yaml import YAML

from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.folders import Runs, RunsFolder, copying, session_folders
from gazeforage.experiment.records.sessions.freezing import FROZEN_FILE
from gazeforage.experiment.records.sessions.withdrawals import (
    WITHDRAWN_FOLDER,
    withdrawn_folders,
)
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, read_plan
from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE, Study, load_study, study_folder_of
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.schema.settings import path_settings
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import Trace, composed, find_path, read_text, tracing

_GATHERED = "stimuli"
_MAX_TABLE_MB = 200


def pack(study: str | Path | Study, out: str | Path, *, with_data: bool = False) -> Path:
    """Write a zip file that holds a study's design and stimuli, and return it.

    If any stimulus lies outside the study's folder, all go under `stimuli`, and the paths to them are
    rewritten. The packed study is loaded before it is zipped, to see that it has the same design.

    Parameters
    ----------
    study
        A study's folder.
    out
        A `.zip` file.
    with_data
        Add the people's sessions, with their notes and times. Pilots are never packed.

    Raises
    ------
    GazeforageError
        If the study would not be the same once unpacked, or has a fault and no people's data are packed.
    """
    out = Path(out)
    if out.suffix.lower() != ".zip":
        raise GazeforageError(f"A packed study's name must end in .zip; found {out}.")
    folder = _absolute(study_folder_of(study))
    people = RunsFolder(folder)
    with tempfile.TemporaryDirectory(prefix="gazeforage-pack-") as scratch:
        copy = Path(scratch, "study")
        try:
            original, trace = _traced(folder)
        except GazeforageError as fault:
            if not (with_data and session_folders(people.parent)):
                raise
            _copy_as_run(folder, copy, fault)
        else:
            _copy_design(original, trace, copy)
            _refuse_unless_same(original, copy)
        if not with_data:
            _forget_ids(copy)
        files = [(path, path.relative_to(copy)) for path in copy.rglob("*")]
        if with_data:
            files += [(path, path.relative_to(folder)) for path in _data_in(people.parent)]
        with (
            copying([people] if with_data else [], out) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
        ):
            for path, name in sorted(files):
                archive.write(path, name)
    return out


def _forget_ids(copy: Path) -> None:
    """Whom a plan leaves out, and why, is data about people."""
    plan = read_plan(copy)
    if plan.leave_out.ids:
        given = plan.without_ids().model_dump(mode="json", exclude_defaults=True)
        YAML().dump({"version": plan.version} | given, copy / ANALYSIS_FILE)


def _data_in(data: Path) -> Iterator[Path]:
    """Yield all but hidden folders and those of withdrawn ids. Their marks go along, so the ids stay used."""
    yield from (data / WITHDRAWN_FOLDER).glob("*.json")
    withdrawn = withdrawn_folders(data)
    for parent, folders, files in os.walk(data, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "." and Path(parent, name) not in withdrawn]
        yield from (Path(parent, name) for name in (*folders, *files))


def _absolute(path: Path) -> Path:
    """Links stay as they are named, unless a `..` follows one."""
    tidied = Path(os.path.normpath(path.absolute()))
    return tidied if tidied.resolve() == path.resolve() else path.resolve()


def _traced(folder: Path) -> tuple[Study, Trace]:
    with tracing() as trace:
        return load_study(folder), trace


def _files_of(trace: Trace) -> set[Path]:
    return {_absolute(path) for path in (*trace.read, *trace.found.values()) if path.is_file()}


def _own_files(folder: Path) -> set[Path]:
    names = (PROTOCOL_FILE, RIG_FILE, ANALYSIS_FILE, FROZEN_FILE)
    return {folder / name for name in names if (folder / name).is_file()}


def _copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _copy_design(study: Study, trace: Trace, copy: Path) -> None:
    folder = study.folder
    own = _own_files(folder)
    stimuli = _files_of(trace) - own
    places = {*(path.parent for path in stimuli), *(_absolute(p) for p in trace.found.values() if p.is_dir())}
    root, new_root = folder, copy
    if not all(place.is_relative_to(folder) for place in places):
        try:
            root, new_root = Path(os.path.commonpath(places)), copy / _GATHERED
        except ValueError:
            raise GazeforageError(
                "The stimuli lie on several drives. Move them to one, and pack again."
            ) from None

    def moved(path: Path) -> Path:
        return new_root / _absolute(path).relative_to(root)

    for path in own:
        _copy_file(path, copy / path.name)
    for path in stimuli:
        _copy_file(path, moved(path))
    of_protocol, of_tables = {}, {}
    for (typed, base), path in trace.found.items():
        if _absolute(base) == folder:
            of_protocol[typed] = Path(os.path.relpath(moved(path), copy)).as_posix()
        if _absolute(base).is_relative_to(root):
            of_tables[typed] = Path(os.path.relpath(moved(path), moved(base))).as_posix()
    keys = {"picture", "sounds", *(str(place[-1]) for place in path_settings(study.protocol))}
    _rewrite_protocol(copy / PROTOCOL_FILE, keys, _changed(of_protocol))
    # The paths in a block's table are settings, so they start from the study's folder too.
    of_blocks = {_absolute(find_path(folder, block.table)) for block in study.protocol.blocks if block.table}
    for_blocks, for_others = _changed(of_protocol), _changed(of_tables)
    for path in stimuli:
        _rewrite_table(moved(path), for_blocks if path in of_blocks else for_others)


def _copy_as_run(folder: Path, copy: Path, fault: GazeforageError) -> None:
    """A fault in today's design must not keep people's data from being packed, with what they were shown."""
    with tracing() as trace:
        for session in {session.design: session for session in Runs(folder)}.values():
            with suppress(GazeforageError):
                study_as_run(session, folder)
    for path in _own_files(folder) | _files_of(trace):
        if path.is_relative_to(folder):
            _copy_file(path, copy / path.relative_to(folder))
    logging.getLogger(__name__).warning(
        "%s\nThe study is packed with this fault, and only with the stimuli that its sessions have in %s.",
        fault,
        folder,
    )


def _changed(paths: Mapping[str, str]) -> dict[str, str]:
    def plain(typed: str) -> str:
        return composed(os.path.normpath(typed.replace("\\", "/"))).casefold()

    return {typed: new for typed, new in paths.items() if plain(typed) != plain(new)}


def _rewrite_protocol(path: Path, keys: set[str], new_paths: Mapping[str, str]) -> None:
    """Only the values of settings that name files are touched, so comments and layout stay."""
    if not new_paths:
        return
    text = read_text(path, max_mb=_MAX_TABLE_MB).replace("\t", " ").replace("\xa0", " ")
    nodes = {
        node.start_mark.index: node
        for node in _path_nodes(YAML().compose(text), keys)
        if node.value in new_paths
    }
    for start, node in sorted(nodes.items(), reverse=True):
        anchor = f"&{node.anchor} " if node.anchor else ""
        quoted = json.dumps(new_paths[node.value], ensure_ascii=False)
        text = text[:start] + anchor + quoted + text[node.end_mark.index :]
    path.write_bytes(text.encode())


def _path_nodes(node: Any, keys: set[str], key: str = "") -> Iterator[Any]:
    if node.id == "scalar" and key in keys:
        yield node
    elif node.id == "sequence":
        yield from (found for each in node.value for found in _path_nodes(each, keys, key))
    elif node.id == "mapping":
        for name, each in node.value:
            is_within = key == "sounds" or name.value == "any_of"  # under `sounds`, any name may have a file
            yield from _path_nodes(each, keys, key if is_within else str(name.value).rpartition(".")[2])


def _rewrite_table(path: Path, new_paths: Mapping[str, str]) -> None:
    """Put relative paths for the full ones in a scene table or an annotation file."""

    def rewritten(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        return "|".join(new_paths.get(composed(part).strip(), part) for part in cell.split("|"))

    suffix = path.suffix.lower()
    if not new_paths:
        return
    if suffix in (".xlsx", ".xlsm"):
        book = openpyxl.load_workbook(path, data_only=True)
        for cell in (cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.value):
            cell.value = rewritten(cell.value)
        book.save(path)
    elif suffix in (".csv", ".tsv", ".txt", ".json"):
        text = read_text(path, max_mb=_MAX_TABLE_MB)
        new_by_spelling = dict(new_paths)
        if suffix == ".json":
            new_by_spelling = {
                json.dumps(typed, ensure_ascii=escaped)[1:-1]: new
                for typed, new in new_paths.items()
                for escaped in (True, False)
            }
        # In one pass, since a new path may hold an old one.
        any_path = "|".join(map(re.escape, sorted(new_by_spelling, key=len, reverse=True)))
        path.write_bytes(re.sub(any_path, lambda found: new_by_spelling[found[0]], text).encode())


def _refuse_unless_same(original: Study, copy: Path) -> None:
    remedy = "Move the stimuli into the study's folder, name them by relative paths, and pack again."
    try:
        packed, trace = _traced(copy)
    except GazeforageError as error:
        raise GazeforageError("The packed study would not load.", *error.args[:3], remedy) from None
    for path in _files_of(trace):
        if not path.is_relative_to(copy):
            raise GazeforageError(f"The packed study would still need {path}. {remedy}")
    if len({design_digest(study.protocol, study.catalogue) for study in (original, packed)}) > 1:
        raise GazeforageError(f"The packed study would have another design. {remedy}")
