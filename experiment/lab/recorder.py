"""Writing one launch's files from a thread of their own, so that no frame waits for the disk."""

import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from gazeforage.experiment.records.entries import Entry, Header
from gazeforage.experiment.records.journal import encode, segment_path, sync_folder
from gazeforage.experiment.records.samples import FIRST_LINE, Recording, Sample, encode_chunk, samples_path
from gazeforage.stimuli.errors import GazeforageError

RESERVE_BYTES = 4_000_000
_RESERVE_FILE = "reserve.tmp"


class _Stream:
    """A new file that only grows. What the disk refused is kept, and tried again with the next write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unwritten = bytearray()
        self._file = path.open("xb", buffering=0)

    def flush(self) -> None:
        while self.unwritten:
            del self.unwritten[: self._file.write(self.unwritten)]

    def sync(self) -> None:
        self.flush()
        os.fsync(self._file.fileno())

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
        self._lines = [encode([header])]  # all of the journal, in case its disk goes away
        self._lost = False
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._reserve.write_bytes(os.urandom(RESERVE_BYTES))  # zeros might take no room
            self._journal = _Stream(segment_path(self.folder, number))
            self._samples = _Stream(samples_path(self.folder, number))
            self._journal.unwritten += self._lines[0]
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
        lines = encode(entries)
        self._lines.append(lines)
        self._jobs.put(partial(self._append, self._journal, lines))

    def add_samples(self, recording: Recording, samples: Sequence[Sample]) -> None:
        """The caller must not change `samples` afterwards."""
        self._jobs.put(lambda: self._append(self._samples, encode_chunk(recording, samples)))

    def do(self, job: Callable[[], object]) -> None:
        """Have the writing thread save something that the session can do without."""
        self._jobs.put(lambda: self.fault or job())

    def sync(self) -> None:
        """Return once all that was handed over would survive a power cut, or `fault` is set."""
        self._jobs.put(self._sync)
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

    def _append(self, stream: _Stream, content: bytes) -> None:
        stream.unwritten += content
        self._journal.flush()
        self._samples.flush()

    def _sync(self) -> None:
        self._journal.sync()
        self._samples.sync()
        self._lost = not self._journal.path.exists()
        if self._lost:
            raise FileNotFoundError(0, "the folder was moved or deleted")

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
        for parent in (Path.home(), None):
            with suppress(OSError):
                folder = Path(tempfile.mkdtemp(prefix=f"gazeforage-rescued-{self.folder.name}-", dir=parent))
                copy = folder / self._journal.path.name
                copy.write_bytes(b"".join(self._lines))
                return (
                    f"The whole journal is saved as {copy}. Before resuming, copy it to {self._journal.path}."
                )
        return f"The end of {self._journal.path} could not be saved anywhere: its last trial may be missing."
