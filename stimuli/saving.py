"""Saving a file whole or not at all, and saying what to do when that fails."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gazeforage.stimuli.errors import GazeforageError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_RIGHT = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def remedy_for(error: OSError) -> str:
    """Return a sentence, with a leading space, on what to do about a failure to write; or nothing."""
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


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Yield a new hidden folder in `parent`, and remove it afterwards.

    `tempfile` would make a private one, and on Windows a file keeps that folder's permissions when it leaves.
    """
    folder = parent / f".partial-{secrets.token_hex(4)}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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
            draft.replace(target)
