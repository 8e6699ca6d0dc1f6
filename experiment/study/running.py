"""Whether a study was already running under release 0.1.0, which refused less than we do."""

from pathlib import Path

_FIRST_FORMAT = b'{"type":"header","version":1,'


def begun_with_first_release(folder: Path) -> bool:
    """Return whether any person's session in a study folder has a journal of format 1."""
    return any(_is_in_first_format(path) for path in folder.glob("data/*/journal-*.jsonl"))


def _is_in_first_format(journal: Path) -> bool:
    try:
        with journal.open("rb") as file:
            return file.read(len(_FIRST_FORMAT)) == _FIRST_FORMAT
    except OSError:  # whoever reads the session names this
        return False
