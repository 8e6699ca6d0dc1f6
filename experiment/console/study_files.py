"""Changing a study's files from a page: saving with earlier versions kept, and taking uploads.

Nothing here reads or writes outside the study's folder, whatever is typed.
"""

import os
import re
import shutil
import threading
from collections.abc import Mapping
from datetime import datetime
from itertools import chain, count
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from gazeforage.experiment.console.shelf import is_plain_name
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, STARTER
from gazeforage.experiment.study.documents import MAX_YAML_MB
from gazeforage.experiment.study.loading import PROTOCOL_FILE, RIG_FILE
from gazeforage.experiment.study.schemas import link_to_schema
from gazeforage.experiment.study.sounds import read_sound
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.images import may_hold_a_picture, picture_file
from gazeforage.stimuli.files.paths import composed, read_text
from gazeforage.stimuli.files.saving import saving
from gazeforage.stimuli.files.sheets import grids_of

EDITED = {PROTOCOL_FILE: "Protocol", RIG_FILE: "Rig", ANALYSIS_FILE: "Analysis plan"}
VERSIONS_FOLDER = "earlier-versions"
MAX_UPLOAD_MB = 50
_OUR_FOLDERS = ("data", "pilots", "contact-sheets", VERSIONS_FOLDER)
_TABLES = (".csv", ".tsv", ".xlsx")
_SOUNDS = (".wav", ".flac", ".ogg")
_saving = threading.Lock()


def text_of(folder: Path, name: str) -> str:
    """Return a file as an editor holds it. An analysis plan that does not exist yet is all comments."""
    if not (folder / name).exists():
        return link_to_schema("analysis") + STARTER if name == ANALYSIS_FILE else ""
    return as_edited(read_text(folder / name, max_mb=MAX_YAML_MB))


def as_edited(text: str) -> str:
    return composed(re.sub(r"\r\n?", "\n", text))


def digest_of_text(text: str) -> str:
    return digest_of(text.encode(errors="replace"))


def leads_outside(folder: Path, typed: str, base: Path | None = None) -> bool:
    """Return whether some text, if it were taken for a path from `base`, would lead out of the study."""
    path = typed.strip().replace("\\", "/")
    if "\n" in path:
        return False
    if re.match(r"~[^\s\d]*(/|$)|/(\S|$)|[A-Za-z]:(\S|$)", path) and not re.fullmatch(r".:\d+", path):
        return True
    is_upward = ".." in PureWindowsPath(path).parts
    return is_upward and not Path(os.path.normpath((base or folder) / path)).is_relative_to(folder)


class Version(NamedTuple):
    name: str
    """Of its file."""
    of: str
    when: str
    was_never_saved: bool


def versions(folder: Path) -> list[Version]:
    """Return them with the latest first."""
    found = []
    for path in (folder / VERSIONS_FOLDER).glob("*.yaml"):
        parts = re.fullmatch(r"([\d-]{10})-(\d\d)(\d\d)(\d\d)-\d+-(unsaved-)?(.+)", path.name)
        if parts and parts[6] in EDITED:
            when = f"{parts[1]} {parts[2]}:{parts[3]}:{parts[4]}"
            found.append(Version(path.name, parts[6], when, bool(parts[5])))
    return sorted(found, reverse=True)


def _place_for_a_version(folder: Path, name: str) -> Path:
    now = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    paths = (folder / VERSIONS_FOLDER / f"{now}-{number}-{name}" for number in count(1))
    return next(path for path in paths if not path.exists())


def _keep_version(folder: Path, path: Path) -> None:
    with saving(_place_for_a_version(folder, path.name)) as draft:
        shutil.copyfile(path, draft)


def save(folder: Path, texts: Mapping[str, str], bases: Mapping[str, str]) -> None:
    """Save edited files. `bases` holds a digest of the text from which each edit began."""
    with _saving:
        now = {name: text_of(folder, name) for name in texts}
        changed = {name: text for name, text in texts.items() if text != now[name]}
        for name in changed:
            if digest_of_text(now[name]) != bases.get(name):
                for each, text in changed.items():
                    _write(_place_for_a_version(folder, f"unsaved-{each}"), text)
                raise GazeforageError(
                    f"{name} was changed outside this page while you were editing, so nothing was saved. "
                    "Discard your edits to see it as it is now. Your text is kept among the earlier versions."
                )
        for name, text in changed.items():
            if (folder / name).exists():
                _keep_version(folder, folder / name)
            _write(folder / name, text)


def _write(path: Path, text: str) -> None:
    with saving(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def take_upload(folder: Path, into: str, name: str, content: bytes, *, replaces: bool) -> str:
    """Save a picture, a table or a sound in the study, and return the path by which a protocol names it."""
    parts = [part for part in re.split(r"[/\\]", composed(into)) if part]
    is_ours = bool(parts) and parts[0].casefold() in _OUR_FOLDERS
    path = folder.joinpath(*parts, composed(name))
    if is_ours:
        raise GazeforageError(f"The study keeps its own files in {parts[0]}. Choose another.", field="folder")
    if into.startswith(("/", "\\")) or not all(map(is_plain_name, parts)):
        raise GazeforageError("Name a folder within the study, such as pictures.", field="folder")
    if not is_plain_name(composed(name)):
        raise GazeforageError(
            f"{name}: rename it, with up to 64 letters, digits, spaces, dots, - and _.", field="files"
        )
    if not path.resolve().is_relative_to(folder.resolve()):
        raise GazeforageError("That folder is a link to a place outside the study.", field="folder")
    relative = path.relative_to(folder).as_posix()
    with _saving:
        if path.is_file() and path.read_bytes() == content:
            return relative
        if path.exists() and not replaces:
            raise GazeforageError(f"The study has another {relative} already.", field="replace")
        with saving(path) as draft:
            draft.write_bytes(content)
            try:
                _refuse_unless_usable(draft, folder, path.parent)
            except GazeforageError as error:
                messages = (message.replace(str(draft), name) for message in error.args)
                raise GazeforageError(*messages, field="files") from None
            if path.exists():
                _keep_version(folder, path)
    return relative


def _refuse_unless_usable(draft: Path, folder: Path, base: Path) -> None:
    suffix = draft.suffix.lower()
    if suffix in _TABLES:
        lines = list(chain.from_iterable(grid.lines for grid in grids_of(draft)))
        if any(
            re.search(r"\.picture\b|^\s*sounds\.", str(cell), re.I) for line in lines for cell in line.cells
        ):
            bases = [base, folder]  # a setting's path starts from the study's folder
        else:
            bases = [base]
        for line in lines:
            for typed in re.split(r"[;|,]", "|".join(map(str, line.cells))):
                is_a_name = re.search(r"\w", typed)  # a sign is no file
                if is_a_name and any(leads_outside(folder, typed, each) for each in bases):
                    raise GazeforageError(
                        f"{draft}, row {line.number}: {typed[:80]} lies outside the study's folder. "
                        "Add that file to the study, and name it there."
                    )
    elif suffix in _SOUNDS:
        read_sound(draft)
    elif may_hold_a_picture(draft) and suffix != ".json":
        picture_file(draft)
    else:
        raise GazeforageError(f"{draft} is no picture, table (CSV or xlsx) or sound (WAV, FLAC or Ogg).")


def stimulus_files(folder: Path) -> dict[str, str]:
    """Return the tables, sounds, pictures and folders at the top of a study, each with a word on it."""
    found = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir() and path.name not in _OUR_FOLDERS:
            n_files = sum(len(files) for _, _, files in os.walk(path))
            found[f"{path.name}/"] = "1 file" if n_files == 1 else f"{n_files:,} files"
        elif path.suffix.lower() in (*_TABLES, *_SOUNDS):
            found[path.name] = "table" if path.suffix.lower() in _TABLES else "sound"
        elif path.is_file() and may_hold_a_picture(path) and path.suffix.lower() != ".json":
            found[path.name] = "picture"
    return found
