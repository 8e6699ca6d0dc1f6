"""Files and folders that lie among the sessions but are not read, so that none is passed over in silence."""

import re
from collections.abc import Iterator
from pathlib import Path

from gazeforage.experiment.records.sessions.withdrawals import withdrawn_folders

_OURS = re.compile(r"journal-[1-9]?[0-9]{3}\.jsonl|samples-[0-9]{3}\.bin|amendments\.jsonl(\.tmp)?")
_LOOKS_OURS = re.compile(r"(?!\.).*(journal.*\.jsonl|samples.*\.bin|amendments.*\.jsonl).*", re.IGNORECASE)
_NOT_SESSIONS = (".", "__MACOSX", "@eaDir", "cluster-logs")


def misplaced_sessions(parent: Path) -> list[Path]:
    """Return the folders with a journal that lie too deep in `parent` to be read, as after unzipping."""
    journals = parent.glob("*/*/**/journal-*.jsonl")
    folders = {path.parent for path in journals}
    folders -= withdrawn_folders(parent, folders).keys()
    return sorted(folder for folder in folders if not _is_passed_over(folder.relative_to(parent)))


def _is_passed_over(folder: Path) -> bool:
    return any(name.startswith(_NOT_SESSIONS) for name in folder.parts)


def unused_in(parent: Path, sessions: list[Path]) -> Iterator[str]:
    """Yield a sentence about each thing in `parent`, besides `sessions`, that may hold someone's data."""
    misplaced = misplaced_sessions(parent)
    for folder in misplaced:
        yield (
            f"{folder} holds a journal, but is left out because it is not directly in {parent}. "
            "Unless it is a copy, move it there."
        )
    withdrawn = withdrawn_folders(parent)
    for folder in (folder for folder, is_theirs in withdrawn.items() if not is_theirs):
        yield (
            f"{folder} is left out, because its id has withdrawn. If it is that person's, withdraw it too. "
            "If it is someone else's, relabel it."
        )
    named = [*misplaced, *withdrawn]
    explained = {*sessions, *(parent / folder.relative_to(parent).parts[0] for folder in named)}
    for path in sorted(set(parent.glob("*")) - explained):
        if path.is_dir() and not path.name.startswith(_NOT_SESSIONS):
            yield f"{path} is left out, because it holds no journal."
        elif path.suffix.lower() == ".zip" or _LOOKS_OURS.fullmatch(path.name):
            yield f"{path} is left out, because it is not a participant's folder."


def stray_copies(folder: Path) -> Iterator[str]:
    """Yield a sentence about each file in a session's folder that looks like a copy of one of its own."""
    for path in sorted(folder.iterdir()):
        if _LOOKS_OURS.fullmatch(path.name) and not _OURS.fullmatch(path.name):
            yield (
                f"{path} looks like a stray copy, such as a sync client leaves, and is not read. "
                "If it holds more than the original, put it in the original's place."
            )
