"""Finding and reading the files that people name, as they type them on any system."""

import locale
import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePath
from typing import NamedTuple

from gazeforage.stimuli.errors import Faults, GazeforageError, closest


class Trace(NamedTuple):
    found: dict[tuple[str, Path], Path]
    """What each typed path led to, from the folder that it started in."""
    read: set[Path]


_TRACE: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextmanager
def tracing() -> Iterator[Trace]:
    """Note every user's file that is looked for or read in the body."""
    trace = Trace({}, set())
    token = _TRACE.set(trace)
    try:
        yield trace
    finally:
        _TRACE.reset(token)


def composed(name: str) -> str:
    """Return a name with its accents composed. macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", name)


def plain_spaces(name: str) -> str:
    """Return a name with an ordinary space for each no-break space, since nobody can tell them apart."""
    return re.sub("[\xa0\u2007\u202f]", " ", name)


def folded(name: str) -> str:
    """Return what is left of a name if letter case, and how accents and spaces are stored, do not count."""
    return plain_spaces(composed(name)).casefold()


class PathFinder:
    """Finds many typed paths, and lists each folder only once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._misses = 0

    def find(self, base: Path, typed: str) -> Path:
        """Return the file or folder that `typed` names, with either slash and in any letter case."""
        path = base
        expanded = os.path.expanduser(typed.replace("\\", "/"))  # noqa: PTH111 - never raises
        for part in PurePath(expanded).parts:
            exists = os.path.exists(path / part)  # noqa: PTH110 - false, not an error, for an impossible name
            path /= self._as_stored(part, path) if exists else self._name_like(part, path)
        if (trace := _TRACE.get()) is not None:
            trace.found[typed, base] = path
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing: dict[str, list[str]] = {}
            for entry in sorted(folder.iterdir()) if folder.is_dir() else []:
                listing.setdefault(folded(entry.name), []).append(entry.name)
            self._listings[folder] = listing
        return self._listings[folder]

    def _as_stored(self, typed: str, folder: Path) -> str:
        """Windows and macOS open a file under any letter case, but a scene must have one name everywhere."""
        try:
            alike = self._listing(folder).get(folded(typed), [])
        except OSError:  # one may pass through a folder that one may not list
            return typed
        return alike[0] if len(alike) == 1 else typed

    def _name_like(self, typed: str, folder: Path) -> str:
        listing = self._listing(folder)
        alike = listing.get(folded(typed), [])
        if len(alike) == 1:
            return alike[0]
        self._misses += 1
        hint = ""
        if self._misses <= Faults.SHOWN:  # a hint costs a pass over the folder, and later ones are not shown
            hint = closest(typed, (names[0] for names in listing.values()))
        raise GazeforageError(f"{typed} is not in {os.path.normpath(folder)}.{hint}")


def find_path(base: Path, typed: str) -> Path:
    """Return the file or folder that `typed` names, with either slash and in any letter case."""
    return PathFinder().find(base, typed)


def read_bytes(path: Path, *, max_mb: float) -> bytes:
    if not path.is_file():
        raise GazeforageError(f"{path} is not a file.")
    size_mb = path.stat().st_size / 1e6
    if size_mb > max_mb:
        raise GazeforageError(f"{path} has {size_mb:.1f} MB; the limit for such a file is {max_mb:g} MB.")
    if (trace := _TRACE.get()) is not None:
        trace.read.add(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise GazeforageError(f"{path} cannot be read: {error.strerror}.") from None


def windows_code_page() -> str:
    """Return the encoding in which Excel on this computer saves and opens plain CSV files."""
    own = locale.getencoding().lower()
    return own if own.startswith("cp") and own != "cp65001" else "cp1252"  # 65001 is UTF-8


def read_text(path: Path, *, max_mb: float) -> str:
    """Return a user's text file, which is in Unicode, or else in this computer's Windows code page."""
    from bs4 import UnicodeDammit  # slow to import, and every command starts here

    data = read_bytes(path, max_mb=max_mb)
    if not data:
        return ""
    code_page = windows_code_page()
    decoded = UnicodeDammit(data, user_encodings=["utf-8", code_page])
    text = decoded.unicode_markup or ""
    encoding = decoded.original_encoding or ""
    is_sound = encoding.startswith(("utf", code_page)) and not decoded.contains_replacement_characters
    if not is_sound or "\0" in text[:2]:  # as in UTF-16 with no byte-order mark
        raise GazeforageError(f"{path} cannot be read as text. Save it as UTF-8 (in Excel, CSV UTF-8).")
    if encoding == code_page:
        logging.getLogger(__name__).warning(
            "%s is read in this computer's code page, %s. To have the same letters on every computer, save "
            "it as UTF-8 (in Excel, CSV UTF-8).",
            path,
            code_page,
        )
    return composed(text)
