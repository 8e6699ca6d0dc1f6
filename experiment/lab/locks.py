"""Locks on a study's sessions, slots and tracker. The system releases them when a process dies."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError

_probing = threading.Lock()
"""A look at a lock takes it for a moment, and another look must not mistake that for its owner."""


def lock_path(study_folder: Path, name: str) -> Path:
    return study_folder.resolve() / ".locks" / f"{name}.lock"


@contextmanager
def holding(study_folder: Path, name: str, if_taken: str, wait_s: float = 0) -> Iterator[None]:
    """Lock files lie outside the session folders, because Windows cannot rename a folder with one open."""
    lock = FileLock(lock_path(study_folder, name))
    try:
        lock_path(study_folder, name).parent.mkdir(exist_ok=True)
        lock.acquire(timeout=wait_s)
    except Timeout:
        raise GazeforageError(if_taken) from None
    except OSError as error:
        raise GazeforageError(f"Nothing can be saved in {study_folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def holding_session(study_folder: Path, folder: Path) -> AbstractContextManager[None]:
    name = digest_of(folder.parent.name, folder.name.casefold())
    return holding(study_folder, name, f"{folder.name} is open in another process. Wait for it to end.")


def is_held(path: Path) -> bool:
    """Return whether a living process holds a lock file."""
    if not path.exists():
        return False
    try:
        with _probing, FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
