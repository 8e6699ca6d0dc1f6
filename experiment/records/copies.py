"""A list, on this computer, of where people's data have been copied to. `withdraw` names those places."""

import os
from contextlib import suppress
from pathlib import Path

from gazeforage.stimuli.cache import cache_folder
from gazeforage.stimuli.catalogue import digest_of


def _list_of(study_folder: Path) -> Path:
    return cache_folder() / "copies" / f"{digest_of(os.fsencode(study_folder.resolve()))}.list"


def note_copy(runs: Path, copy: Path) -> None:
    """Note a file or folder that was made from `runs`, if those are a study's people."""
    study_folder = runs.resolve().parent if runs.resolve().name == "data" else runs
    if (study_folder / "data").is_dir():
        with suppress(OSError):  # the list is a help, and no export should fail for want of it
            _list_of(study_folder).parent.mkdir(parents=True, exist_ok=True)
            with _list_of(study_folder).open("ab") as file:
                file.write(os.fsencode(copy.resolve()) + b"\0")


def noted_copies(study_folder: Path) -> list[Path]:
    """Return those that are still there."""
    path = _list_of(study_folder)
    names = path.read_bytes().split(b"\0") if path.exists() else []
    return [copy for name in dict.fromkeys(filter(None, names)) if (copy := Path(os.fsdecode(name))).exists()]
