"""What is slow to compute, kept on disk under the content that it was computed from."""

import logging
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load, save

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

Arrays = Mapping[str, NDArray[Any]]
DEFAULT_LIMIT_MB = 2000
_CHECKSUM_BYTES = 4
_TRIM_AFTER_BYTES = 10**7
_written_bytes = _TRIM_AFTER_BYTES  # since the cache was last trimmed
_REMEDY = "Set the environment variable GAZEFORAGE_CACHE to a writable folder with free space."


def cache_folder() -> Path:
    """Return the folder named by GAZEFORAGE_CACHE, or else the user's cache folder."""
    return Path(os.environ.get("GAZEFORAGE_CACHE") or user_cache_path("gazeforage", appauthor=False))


def cached(kind: str, key: Sequence[object], build: Callable[[], Arrays], device: str = "cpu") -> Arrays:
    """Return the arrays stored under `key`, after building them if they are absent or damaged.

    `key` must hold all that the result depends on: digests, settings, and a number that rises with each
    change of method. Of several processes that want one entry, one builds it and the others wait.

    `device` is where `build` runs. A GPU also takes what a CPU built, so that a cluster's login node can
    fill the cache for its jobs. A CPU takes only its own, so that its results stay the same to the byte.
    """
    path = _path(kind, [*key, device])
    for stored in dict.fromkeys([path, _path(kind, [*key, "cpu"])]):
        arrays = _read(stored)
        if arrays is not None:
            return arrays
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock"))
        held = lock.acquire()
    except OSError as error:
        raise GazeforageError(
            f"{path.parent}: the feature cache cannot be written ({error.strerror}). {_REMEDY}"
        ) from error
    with held:
        arrays = _read(path)  # another process may have built it meanwhile
        if arrays is not None:
            return arrays
        if path.exists():
            logging.getLogger(__name__).warning("%s is damaged, and is being rebuilt.", path)
        content = save({name: np.asarray(array, order="C") for name, array in build().items()})
        try:
            with saving(path) as draft:
                draft.write_bytes(_checksum(content) + content)
        except GazeforageError as error:
            raise GazeforageError(*error.args, _REMEDY) from None
    _keep_within_limit(len(content))
    return load(content)


def stored_for_any_device(kind: str, key: Sequence[object]) -> Arrays | None:
    """Return the entry that `cached` would take on every device, if any. Finding the device is slow."""
    return None if _path(kind, [*key, "cuda"]).exists() else _read(_path(kind, [*key, "cpu"]))


def limit_mb() -> int:
    typed = os.environ.get("GAZEFORAGE_CACHE_MB", "").strip() or str(DEFAULT_LIMIT_MB)
    if not typed.isdecimal():
        raise GazeforageError(f"GAZEFORAGE_CACHE_MB must be a whole number of megabytes; found {typed}.")
    return int(typed)


def cache_size_mb() -> float:
    """Return the size of what gazeforage has cached, in megabytes."""
    return sum(status.st_size for _, status in _entries()) / 1e6


def clear_cache() -> float:
    """Delete all cached features and thumbnails, and return the megabytes freed.

    They are built again when they are next needed. A backbone's weights are kept.
    """
    size_mb = cache_size_mb()
    _trim_to(0)
    return size_mb - cache_size_mb()


def _keep_within_limit(n_bytes: int) -> None:
    global _written_bytes
    _written_bytes += n_bytes
    if _written_bytes >= min(_TRIM_AFTER_BYTES, limit_mb() * 10**5):
        _written_bytes = 0
        _trim_to(limit_mb() * 10**6)


def _trim_to(n_bytes: int) -> None:
    """Keep the entries that were used last."""
    for path, status in sorted(_entries(), key=lambda entry: -entry[1].st_mtime_ns):
        n_bytes -= status.st_size
        if n_bytes < 0:
            with suppress(OSError):  # another process has it open
                path.unlink()
                path.with_suffix(".lock").unlink()


def _entries() -> list[tuple[Path, os.stat_result]]:
    entries = []
    for path in cache_folder().glob("*/*.features"):
        with suppress(FileNotFoundError):  # another process has just removed it
            entries.append((path, path.stat()))
    return entries


def _path(kind: str, key: Sequence[object]) -> Path:
    return cache_folder() / kind / f"{digest_of(*map(str, key))}.features"


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def _read(path: Path) -> Arrays | None:
    try:
        stored = path.read_bytes()
        with suppress(OSError):  # a shared cache may be read-only
            os.utime(path)
        content = stored[_CHECKSUM_BYTES:]
        return load(content) if stored[:_CHECKSUM_BYTES] == _checksum(content) else None
    except (OSError, SafetensorError):
        return None
