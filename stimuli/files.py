"""Finding and reading the files that people name, as they type them on any system."""

import logging
import os
import re
import unicodedata
from pathlib import Path, PurePosixPath

import charset_normalizer

from gazeforage.stimuli.errors import GazeforageError, closest

# Given more code pages than these, the library misreads short Spanish, French and Nordic files.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]


def composed(name: str) -> str:
    """Return a name with its accents composed. macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", name)


def find_path(base: Path, typed: str) -> Path:
    """Return the file or folder that `typed` names, with either slash and in any letter case."""
    path = base
    for part in PurePosixPath(os.path.expanduser(typed.replace("\\", "/"))).parts:  # noqa: PTH111 - never raises
        if os.path.exists(path / part):  # noqa: PTH110 - false, not an error, for an impossible name
            path /= part
            continue
        names = sorted(entry.name for entry in path.iterdir()) if path.is_dir() else []
        alike = [name for name in names if composed(name).casefold() == composed(part).casefold()]
        if len(alike) != 1:
            raise GazeforageError(f"{part} is not in {os.path.normpath(path)}.{closest(part, names)}")
        path /= alike[0]
    return path


def read_bytes(path: Path, *, max_mb: float) -> bytes:
    if not path.is_file():
        raise GazeforageError(f"{path} is not a file.")
    if (size_mb := path.stat().st_size / 1e6) > max_mb:
        raise GazeforageError(f"{path} has {size_mb:.1f} MB; the limit for such a file is {max_mb:g} MB.")
    try:
        return path.read_bytes()
    except OSError as error:
        raise GazeforageError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path, *, max_mb: float) -> str:
    text = charset_normalizer.from_bytes(read_bytes(path, max_mb=max_mb), cp_isolation=_ENCODINGS).best()
    if text is None:
        raise GazeforageError(f"{path} cannot be read as text. Save it as UTF-8 (in Excel, CSV UTF-8).")
    if not text.encoding.startswith("utf") and (word := re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", str(text))):
        logging.getLogger(__name__).warning(
            "%s does not say how its letters are encoded. If %s reads wrongly, save it as UTF-8.",
            path,
            word[0],
        )
    return composed(str(text))
