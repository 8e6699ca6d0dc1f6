"""The studies that a console can open, and pictures of the gallery from which it makes new ones."""

import os
import re
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from gazeforage.experiment.console.desk import PEOPLE, Desk
from gazeforage.experiment.console.stills import emblem
from gazeforage.experiment.records.sessions.folders import session_folders
from gazeforage.experiment.records.sessions.freezing import FROZEN_FILE
from gazeforage.experiment.study.creating import TASKS, init_study, list_designs
from gazeforage.experiment.study.loading import PROTOCOL_FILE, load_study
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.cache import Arrays, cache_folder, cached
from gazeforage.stimuli.files.paths import composed
from gazeforage.stimuli.files.saving import saving

PUBLISHED = {
    "foraging": "The published hybrid foraging study: four pictures to collect, each with its own value.",
    "search": "The published interrupted search: a scene goes after a few saccades. Where was the target?",
}
_RECENT_KEPT = 30
_PICTURE_VERSION = 2
_NAME = re.compile(r"\w([\w .()-]{0,62}[\w)])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def is_plain_name(name: str) -> bool:
    """Return whether a file or a folder may be called so on every system."""
    return bool(_NAME.fullmatch(name)) and not _WINDOWS_DEVICE.fullmatch(name)


class _Recent(msgspec.Struct):
    version: int = 1
    folders: list[str] = []


def _recent() -> list[Path]:
    """The list is a convenience, so one that cannot be read counts as empty."""
    with suppress(OSError, ValueError):
        content = (cache_folder() / "recent-studies.json").read_bytes()
        return list(map(Path, msgspec.json.decode(content, type=_Recent).folders))
    return []


def remember(folder: Path) -> None:
    folders = list(dict.fromkeys([folder, *_recent()]))[:_RECENT_KEPT]
    with suppress(GazeforageError, UnicodeError), saving(cache_folder() / "recent-studies.json") as draft:
        draft.write_bytes(msgspec.json.encode(_Recent(folders=list(map(str, folders)))))


def key_of(folder: Path) -> str:
    return digest_of(os.fsencode(folder))


class Listed(NamedTuple):
    key: str
    folder: Path
    n_people: int
    is_frozen: bool
    edited: float


class Shelf:
    """With a `study`, it holds that one alone. With a `home`, the studies there and those opened lately."""

    def __init__(self, *, study: Path | None = None, home: Path | None = None) -> None:
        self.home = home
        self._desks = {} if study is None else {"": Desk(study)}
        self._drawing = threading.Lock()

    def _folders(self) -> list[Path]:
        if self.home is None:
            return []
        at_home = sorted(path.parent.resolve() for path in self.home.glob(f"[!.]*/{PROTOCOL_FILE}"))
        return [
            each for each in dict.fromkeys([*_recent(), *at_home]) if Path(each / PROTOCOL_FILE).is_file()
        ]

    def studies(self) -> list[Listed]:
        """Return them with the one that was opened last first."""
        return [
            Listed(
                key_of(folder),
                folder,
                len(session_folders(folder / PEOPLE)),
                (folder / FROZEN_FILE).exists(),
                (folder / PROTOCOL_FILE).stat().st_mtime,
            )
            for folder in self._folders()
        ]

    def desk(self, key: str) -> Desk | None:
        """A key from a request is only compared with those of the studies that are listed."""
        for folder in self._folders() if key and key not in self._desks else ():
            if key_of(folder) == key:
                self._desks.setdefault(key, Desk(folder))
                remember(folder)
        return self._desks.get(key)

    def create(self, name: str, design: str) -> str:
        """Make a study, and return its key."""
        if self.home is None:
            raise GazeforageError("This console was opened for one study, and makes no other.")
        name = composed(name)
        if not is_plain_name(name):
            raise GazeforageError(
                "The name becomes a folder's. Use up to 64 letters, digits, spaces, - and _.", field="name"
            )
        if name.casefold() in (composed(path.name).casefold() for path in self.home.glob("*")):
            raise GazeforageError(
                f"There is a study called {name} already. Choose another name.", field="name"
            )
        return key_of(_write(self.home / name, design).resolve())

    def picture(self, design: str) -> bytes:
        """Return a JPEG of a design's stimulus. It is drawn the first time that it is asked for."""
        with self._drawing, tempfile.TemporaryDirectory(prefix="gazeforage-") as scratch:

            def build() -> Arrays:
                study = load_study(_write(Path(scratch), design))
                return {"jpeg": np.frombuffer(emblem(study), np.uint8)}

            key = (_PICTURE_VERSION, design, designs()[design])
            try:
                return cached("designs", key, build)["jpeg"].tobytes()
            except GazeforageError:  # a lab's computer may have no cache that can be written
                return build()["jpeg"].tobytes()


def designs() -> dict[str, str]:
    return list_designs() | PUBLISHED


def _write(folder: Path, design: str) -> Path:
    return init_study(folder, design) if design in TASKS else init_study(folder, design=design)
