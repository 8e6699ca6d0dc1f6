"""Writing one launch's files from a thread of their own, so that no frame waits for the disk."""

import logging
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

from gazeforage.experiment.records.journal.entries import Entry, Header
from gazeforage.experiment.records.journal.samples import (
    FIRST_LINE,
    Recording,
    Sample,
    encode_chunk,
    samples_path,
)
from gazeforage.experiment.records.journal.segments import encode, segment_path
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.files.saving import sync, sync_folder

RESERVE_BYTES = 4_000_000
_RESERVE_FILE = "reserve.tmp"


class _GrowingFile:
    """A new file that only grows. What the disk refused is kept, and tried again with the next write.

    With `remember`, all that it holds is kept in memory too.
    """

    def __init__(self, path: Path, *, remember: bool) -> None:
        self.path = path
        self.unwritten = bytearray()
        self.written = bytearray() if remember else None
        path.touch(exist_ok=False)
        self._file = self._opened()

    def _opened(self) -> BinaryIO:
        return self.path.open("a+b", buffering=0)

    def flush(self) -> None:
        while self.unwritten:
            count = self._file.write(self.unwritten)
            if self.written is not None:
                self.written += self.unwritten[:count]
            del self.unwritten[:count]

    def sync(self) -> None:
        self.flush()
        if not self._is_in_place():
            self._put_back()
        sync(self._file.fileno())

    def _is_in_place(self) -> bool:
        """A sync client may swap the file for a copy. What we write then goes to a file with no name."""
        ours = os.fstat(self._file.fileno())
        whole = self.written is None or ours.st_size == len(self.written)
        return whole and self.path.exists() and os.path.samestat(ours, self.path.stat())

    def _put_back(self) -> None:
        draft = self.path.with_name(f".{self.path.name}.tmp")
        with draft.open("wb") as file:
            if self.written is None:
                self._file.seek(0)
                shutil.copyfileobj(self._file, file)
            else:
                file.write(self.written)
            file.flush()
            sync(file.fileno())
        self.close()
        try:
            patiently(lambda: draft.replace(self.path))
        finally:
            self._file = self._opened()
        sync_folder(self.path.parent)
        logging.getLogger(__name__).warning(
            "Another program replaced %s, and it has been written again whole. Pause any sync client.",
            self.path,
        )

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()


class Recorder:
    """A journal segment and its samples.

    It holds some room in reserve. When the disk fills up, it gives that back, so that the running trial
    can still be finished and saved, and sets `fault`.
    """

    def __init__(self, folder: Path, number: int, header: Header) -> None:
        self.folder = folder.resolve()
        self.fault: str | None = None
        """Why no further trial should start."""
        self._reserve = self.folder / _RESERVE_FILE
        self._lost = False
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._reserve.write_bytes(os.urandom(RESERVE_BYTES))  # zeros might take no room
            self._journal = _GrowingFile(segment_path(self.folder, number), remember=True)
            self._samples = _GrowingFile(samples_path(self.folder, number), remember=False)
            self._journal.unwritten += encode([header])
            self._samples.unwritten += FIRST_LINE
            self._sync()
            sync_folder(self.folder)
            sync_folder(self.folder.parent)
        except OSError as error:
            raise GazeforageError(
                f"Nothing can be saved in {folder}: {error.strerror}. No trial was run."
            ) from None
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def log(self, *entries: Entry) -> None:
        self._jobs.put(partial(self._append, self._journal, encode(entries)))

    def add_samples(self, recording: Recording, samples: Sequence[Sample]) -> None:
        """The caller must not change `samples` afterwards."""
        self._jobs.put(lambda: self._append(self._samples, encode_chunk(recording, samples)))

    def do(self, job: Callable[[], object]) -> None:
        """Have the writing thread save something that the session can do without."""
        self._jobs.put(lambda: self.fault or job())

    def sync(self, *, wait: bool = True) -> None:
        """Make all that was handed over survive a power cut, or set `fault`."""
        self._jobs.put(self._sync)
        if wait:
            self.flush()

    def flush(self) -> None:
        """Return once all that was handed over would survive the death of this process."""
        done = threading.Event()
        self._jobs.put(done.set)
        done.wait()

    def close(self) -> list[str]:
        """Finish writing, and return what the operator must be told."""
        self.sync()
        self._jobs.put(None)
        self._thread.join()
        self._release_reserve()
        self._journal.close()
        self._samples.close()
        if self.fault is None:
            return []
        if self._journal.unwritten or self._lost:
            return [self.fault, self._rescue()]
        samples = " The last gaze samples are not." if self._samples.unwritten else ""
        return [f"{self.fault} Every finished trial is saved.{samples}"]

    def _append(self, stream: _GrowingFile, content: bytes) -> None:
        stream.unwritten += content
        self._journal.flush()
        self._samples.flush()

    def _sync(self) -> None:
        self._lost = True  # until the journal is known to be on the disk, under its name
        if not self.folder.is_dir():
            raise FileNotFoundError(0, "the folder was moved or deleted")
        self._journal.sync()
        self._lost = False
        self._samples.sync()

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except Exception as error:  # whatever it is, this thread must outlive it
                reason = error.strerror if isinstance(error, OSError) else repr(error)
                self.fault = self.fault or f"Writing to {self.folder} failed: {reason}."
                self._release_reserve()
                with suppress(OSError):
                    self._sync()

    def _release_reserve(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()

    def _rescue(self) -> str:
        """Save the whole segment somewhere else."""
        for parent in (Path.home(), Path(tempfile.gettempdir())):
            with suppress(OSError):  # on Windows, `mkdtemp` tries almost for ever where it may not write
                folder = parent / f"gazeforage-rescued-{self.folder.name}-{secrets.token_hex(4)}"
                folder.mkdir(mode=0o700)
                copy = folder / self._journal.path.name
                copy.write_bytes((self._journal.written or bytearray()) + self._journal.unwritten)
                return (
                    f"The whole journal is saved as {copy}. Before resuming, copy it to {self._journal.path}."
                )
        return f"The end of {self._journal.path} could not be saved anywhere: its last trial may be missing."
