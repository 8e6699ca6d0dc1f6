"""Features on disk, keyed by the content that they were computed from."""

import logging
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load, save

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.saving import saving

Arrays = Mapping[str, NDArray[Any]]
_CHECKSUM_BYTES = 4
_REMEDY = "Set the environment variable GAZEFORAGE_CACHE to a writable folder with free space."


def cache_folder() -> Path:
    """Return the folder named by GAZEFORAGE_CACHE, or else the user's cache folder."""
    return Path(os.environ.get("GAZEFORAGE_CACHE") or user_cache_path("gazeforage", appauthor=False))


def cached(kind: str, key: Sequence[object], build: Callable[[], Arrays]) -> Arrays:
    """Return the arrays stored under `key`, after building them if they are absent or damaged.

    `key` must hold all that the result depends on: digests, settings, and a number that rises with each
    change of method. Of several processes that want one entry, one builds it and the others wait.

    A key may hold a `torch.device`. A GPU also takes what a CPU built, so that a cluster's login node can
    fill the cache for its jobs. A CPU takes only its own, so that its results stay the same to the byte.
    """
    path = _path(kind, key)
    for stored in dict.fromkeys([path, _path(kind, _as_on_cpu(key))]):
        if (arrays := _read(stored)) is not None:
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
        if (arrays := _read(path)) is not None:
            return arrays
        if path.exists():
            logging.getLogger(__name__).warning("%s is damaged, and is being rebuilt.", path)
        content = save({name: np.asarray(array, order="C") for name, array in build().items()})
        try:
            with saving(path) as draft:
                draft.write_bytes(_checksum(content) + content)
        except GazeforageError as error:
            raise GazeforageError(*error.args, _REMEDY) from None
    return load(content)


def _path(kind: str, key: Sequence[object]) -> Path:
    return cache_folder() / kind / f"{digest_of(*map(str, key))}.features"


def _as_on_cpu(key: Sequence[object]) -> list[object]:
    return [torch.device("cpu") if isinstance(part, torch.device) else part for part in key]


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def _read(path: Path) -> Arrays | None:
    try:
        stored = path.read_bytes()
        content = stored[_CHECKSUM_BYTES:]
        return load(content) if stored[:_CHECKSUM_BYTES] == _checksum(content) else None
    except (OSError, SafetensorError):
        return None
