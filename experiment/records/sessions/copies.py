"""A study's list of where its people's data have been copied to. `withdraw` names those places.

It is the folder `.copies` in the study, with a small JSON file for each place, so that no two commands write
one file. It names paths of this computer, and is never packed or exported.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from gazeforage.experiment.records import upgrade
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.cache import cache_folder
from gazeforage.stimuli.files.saving import erase_abandoned_drafts, saving

COPIES_FOLDER = ".copies"
NotedKind = Literal["copy", "download", "study"]


class Noted(NamedTuple):
    kind: NotedKind
    path: str
    """Where a copy was made, a download's name, or where the study itself lay."""
    from_study: str
    """The same place from the study's folder, for when the two are moved together."""


def note_copy(runs: Path, copy: Path) -> None:
    """Note a file or folder that is made from `runs`, if those are a study's people."""
    study_folder = _study_of(runs)
    if (study_folder / "data").is_dir():
        note_study(study_folder)
        _note(study_folder, _copy_at(copy, study_folder))


def note_download(study_folder: Path, name: str) -> None:
    _note(study_folder, Noted("download", name, ""))


def note_study(study_folder: Path) -> None:
    """Note where the study lies now. A console's files are kept by that place, and a copy stays there."""
    _note(study_folder, Noted("study", str(study_folder.resolve()), ""))


def _study_of(runs: Path) -> Path:
    is_data = runs.resolve().name == "data" and not (runs / "data").is_dir()
    return runs.resolve().parent if is_data else runs.resolve()


def _copy_at(path: Path, study_folder: Path) -> Noted:
    from_study = ""
    with suppress(ValueError):  # on another drive
        from_study = Path(os.path.relpath(path.resolve(), study_folder.resolve())).as_posix()
    return Noted("copy", str(path.resolve()), from_study)


def _in_cache(study_folder: Path) -> Path:
    """Return where the list of a study that cannot be written is kept."""
    return cache_folder() / "copies" / digest_of(os.fsencode(study_folder.resolve()))


def _note(study_folder: Path, noted: Noted) -> None:
    content = json.dumps({"version": upgrade.COPIES_VERSION, **noted._asdict()}).encode()
    for folder in (study_folder / COPIES_FOLDER, _in_cache(study_folder)):
        path = folder / f"{digest_of(content)}.json"
        with suppress(GazeforageError, OSError):
            if not path.exists() or path.read_bytes() != content:
                with saving(path) as draft:
                    draft.write_bytes(content)
            return
    raise GazeforageError(
        f"{study_folder / COPIES_FOLDER} cannot be written, so a withdrawal could not name this copy. "
        "Check the folder's permissions, and that its disk has free space."
    )


def upgrade_list(study_folder: Path) -> None:
    upgrade.list_of_copies(_in_cache(study_folder), lambda copy: note_copy(study_folder, copy))


class Copies:
    """A study's list, as it is now."""

    def __init__(self, runs: Path) -> None:
        self._study_folder = _study_of(runs)
        upgrade_list(self._study_folder)
        self._noted: list[Noted] = []
        self.unreadable: list[Path] = []
        """Entries that are damaged, or from a newer gazeforage."""
        for folder in (self._study_folder / COPIES_FOLDER, _in_cache(self._study_folder)):
            for path in sorted(folder.glob("[!.]*.json")):
                try:
                    self._noted.append(_read(path))
                except (GazeforageError, OSError, ValueError, LookupError, TypeError):
                    self.unreadable.append(path)

    def paths(self, kind: NotedKind) -> list[Path]:
        return sorted({Path(noted.path) for noted in self._noted if noted.kind == kind})

    def present(self) -> list[Path]:
        """Return the copies that are where they were made, or that were moved along with the study."""
        return sorted({path for noted in self._noted for path in self._places(noted) if Path(path).exists()})

    def out_of_sight(self) -> list[Path]:
        """Return those whose surroundings are gone too, as on a disk that is not plugged in."""
        unseen = [
            Path(noted.path)
            for noted in self._noted
            if noted.kind == "copy" and not any(map(os.path.exists, self._places(noted)))
        ]
        return sorted(path for path in set(unseen) if not (path.is_absolute() and Path(path.parent).is_dir()))

    def erase_abandoned_drafts(self) -> list[Path]:
        """Erase what commands left there when they were killed, and return what cannot be."""
        places = {path for noted in self._noted for path in self._places(noted)}
        places |= {path.parent for path in places}
        return [drafts for place in sorted(places) for drafts in erase_abandoned_drafts(place)]

    def _places(self, noted: Noted) -> list[Path]:
        if noted.kind != "copy":
            return []
        if not noted.from_study:
            return [Path(noted.path)]
        return [Path(noted.path), Path(os.path.normpath(self._study_folder / noted.from_study))]


def _read(path: Path) -> Noted:
    entry = upgrade.noted_copy(path, json.loads(path.read_bytes()))
    return Noted(entry["kind"], str(entry["path"]), str(entry["from_study"]))
