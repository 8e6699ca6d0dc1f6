"""Finding and reading the files that people name, as they type them on any system."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import chardet

from gazeforage.stimuli.errors import Faults, GazeforageError, closest, refuse_unless_running

# Given these too, the library misreads more short Western European files.
_RARE_ENCODINGS = ["mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish"]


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


def accents_masked(name: str) -> str:
    """Return what a wrongly guessed encoding leaves of a name that is mostly in plain Latin letters."""
    masked, count = re.subn(r"[^\0-\x7f]", "\ufffd", name)
    return masked if count <= len(name) / 3 else name


class PathFinder:
    """Finds many typed paths, and lists each folder only once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._misses = 0

    def find(self, base: Path, typed: str) -> Path:
        """Return the file or folder that `typed` names, with either slash and in any letter case."""
        path = base
        expanded = os.path.expanduser(typed.replace("\\", "/"))  # noqa: PTH111 - never raises
        for part in PurePosixPath(expanded).parts:
            exists = os.path.exists(path / part)  # noqa: PTH110 - false, not an error, for an impossible name
            path /= part if exists else self._name_like(part, path)
        if (trace := _TRACE.get()) is not None:
            trace.found[typed, base] = path
        return path

    def _name_like(self, typed: str, folder: Path) -> str:
        if folder not in self._listings:
            self._listings[folder] = {}
            for entry in sorted(folder.iterdir()) if folder.is_dir() else []:
                for key in {folded(entry.name), folded(accents_masked(composed(entry.name)))}:
                    self._listings[folder].setdefault(key, []).append(entry.name)
        listing = self._listings[folder]
        alike = listing.get(folded(typed), [])
        if len(alike) == 1:
            return alike[0]
        alike = listing.get(folded(accents_masked(composed(typed))), [])
        if len(alike) == 1:  # release 0.1.0 guessed among fewer encodings, and may have read it rightly
            refuse_unless_running(
                f"{typed} is not in {os.path.normpath(folder)}, but {alike[0]} is. Correct the name or, "
                "if it looks right in your file, save that as UTF-8."
            )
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
    if (size_mb := path.stat().st_size / 1e6) > max_mb:
        raise GazeforageError(f"{path} has {size_mb:.1f} MB; the limit for such a file is {max_mb:g} MB.")
    if (trace := _TRACE.get()) is not None:
        trace.read.add(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise GazeforageError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path, *, max_mb: float) -> str:
    """Return a user's text file. If its encoding had to be guessed, a warning shows one word as read."""
    data = read_bytes(path, max_mb=max_mb)
    detected = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
        exclude_encodings=_RARE_ENCODINGS,
        prefer_superset=True,
        max_bytes=len(data) + 1,
    )
    encoding = detected["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise GazeforageError(
            f"{path} cannot be read as text. Save it as UTF-8 (in Excel, CSV UTF-8)."
        ) from None
    if not encoding.lower().startswith("utf") and not text.isascii():
        first = next(place for place, letter in enumerate(text) if not letter.isascii())
        before = re.split(r"\W", text[max(0, first - 20) : first])[-1]
        after = re.split(r"\W", text[first + 1 : first + 20])[0]
        logging.getLogger(__name__).warning(
            "%s does not say how its letters are encoded. If %s reads wrongly, save it as UTF-8.",
            path,
            before + text[first] + after,
        )
    return composed(text)
