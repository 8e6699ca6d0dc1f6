"""Saving a file whole or not at all, and saying what to do when that fails."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.contention import patiently

if TYPE_CHECKING:
    from filelock import BaseFileLock

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_RIGHT = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)
_LONGEST_ON_WINDOWS = 248
"""Of a folder's path, which must leave room for a file's name."""
_DRAFTS = re.compile(r"\.(partial|replaced)-[a-z0-9_]{8}")
"""The names of the hidden folders that a killed command may have left. They can hold people's data."""


def remedy_for(error: OSError) -> str:
    """Return a sentence, with a leading space, on what to do about a failure to write; or nothing."""
    if sys.platform == "win32" and len(str(error.filename or "")) >= _LONGEST_ON_WINDOWS:
        return " Windows limits a path to 260 characters. Move the folder nearer to the top of its drive."
    if error.errno in _NO_ROOM:
        return " Free some space on that disk, or choose another, and try again."
    if error.errno in _NO_RIGHT:
        return " Close any program that has it open, check its permissions, and try again."
    return ""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the system's errors in the body, which seldom name a file, into one that names `path`."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise GazeforageError(f"{path} cannot be written: {reason}.{remedy_for(error)}") from None


def sync(descriptor: int) -> None:
    """Wait until an open file is on its disk. On macOS, `fsync` only hands it to the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # network drives lack it, and `fsync` reports any real failure
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut. Windows does so unasked."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        with suppress(OSError):  # some network drives cannot
            sync(descriptor)
        os.close(descriptor)


def flush_to_disk(path: Path) -> None:
    """Wait until a closed file is on its disk. A network drive may only now say that it is full."""
    with path.open("r+b") as file:
        sync(file.fileno())


def _allow_writing(path: Path) -> None:
    with suppress(OSError):  # it is gone, or someone else's; the write itself will say so
        mode = path.lstat().st_mode
        if not mode & stat.S_IWUSR:
            path.chmod(mode | stat.S_IWUSR)


@contextmanager
def made_writable(folder: Path) -> Iterator[None]:
    """Lift a folder's protection against writing, if it has any, and put it back afterwards."""
    with ExitStack() as afterwards:
        with suppress(OSError):
            mode = folder.stat().st_mode
            if not mode & stat.S_IWUSR:
                folder.chmod(mode | stat.S_IWUSR)
                afterwards.enter_context(suppress(FileNotFoundError))  # the body may have moved it
                afterwards.callback(folder.chmod, mode)
        yield


def erase(path: Path) -> None:
    """Delete a file or a folder, even if parts of it are read-only. It may be gone already."""
    _allow_writing(path)
    if path.is_symlink() or not path.is_dir():
        patiently(lambda: path.unlink(missing_ok=True))
        return
    for folder, folders, files in os.walk(path):
        for name in (*folders, *files):
            _allow_writing(Path(folder, name))
    shutil.rmtree(path, ignore_errors=True)  # as much as can be, whatever is held open
    if path.exists():
        with suppress(FileNotFoundError):
            patiently(lambda: shutil.rmtree(path))


def _lock_of(drafts: Path) -> "BaseFileLock":
    from filelock import FileLock  # slow to import, and every command imports this module

    return FileLock(drafts / "alive.lock", blocking=False)


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder, hidden in `parent`, and remove it afterwards. A lock shows that it is in use.

    `tempfile` would make a private one, and on Windows a file keeps that folder's permissions when it leaves.
    """
    drafts = parent / f".partial-{secrets.token_hex(4)}"
    lock = _lock_of(drafts)
    drafts.mkdir(parents=True)
    try:
        with suppress(OSError, NotImplementedError):  # some network drives have no locks
            lock.acquire(blocking=True)
        (drafts / "new").mkdir()
        yield drafts / "new"
    finally:
        lock.release()
        with suppress(OSError):
            erase(drafts)


def erase_abandoned_drafts(parent: Path) -> list[Path]:
    """Erase the draft folders that killed commands left in `parent`, and return those that cannot be."""
    found = []
    with suppress(OSError):
        found = [path for path in parent.glob(".*") if _DRAFTS.fullmatch(path.name) and path.is_dir()]
    abandoned = [drafts for drafts in found if not _is_in_use(drafts)]
    for drafts in abandoned:
        with suppress(OSError):
            erase(drafts)
    return [drafts for drafts in abandoned if drafts.exists()]


def _is_in_use(drafts: Path) -> bool:
    try:
        with _lock_of(drafts):
            return False
    except (OSError, NotImplementedError) as error:
        return isinstance(error, TimeoutError)


@contextmanager
def saving(path: Path) -> Iterator[Path]:
    """Yield a draft, of the same name, to write and close. It becomes `path` only if the body succeeds.

    Missing folders are made. If `path` is a link, the file that it points to is replaced.
    """
    with writing_to(path):
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise GazeforageError(f"{path} is a folder or a device, not a file. Choose another name.")
        with draft_folder(target.parent) as folder:
            draft = folder / path.name
            yield draft
            flush_to_disk(draft)
            patiently(lambda: draft.replace(target))
