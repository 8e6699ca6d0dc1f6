"""A job's process: `python -m ... COMMAND STUDY FOLDER`. Its progress and outcome go in the folder."""

import logging
import os
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from gazeforage.experiment.console.work.commands import COMMANDS, Place
from gazeforage.experiment.lab.operator.job import Fault, Job, Outcome, write_record
from gazeforage.stimuli import progress
from gazeforage.stimuli.errors import GazeforageError, needing_torch
from gazeforage.stimuli.files.saving import remedy_for

_LOOKS_EVERY_S = 0.1
_MOST_NOTES = 50


class _Listener(logging.Handler):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self.notes: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING and len(self.notes) < _MOST_NOTES:
            self.notes[record.getMessage()] = None
        elif record.name == progress.__name__:
            with suppress(OSError):  # Windows denies a file that is being read
                (self._folder / "progress.txt").write_text(record.getMessage(), encoding="utf-8")


def _end_when_told(folder: Path) -> None:
    """Whatever is being saved is saved whole or not at all, and a pilot's workers end with this process."""
    while not (folder / "stop").exists():
        time.sleep(_LOOKS_EVERY_S)
    os._exit(1)


def _outcome_of(job: Job, study_folder: Path) -> Outcome:
    try:
        with needing_torch("This"):
            place = Place(study_folder, job.folder / "out")
            return Outcome(COMMANDS[job.about.command](place, **job.about.options))
    except GazeforageError as error:
        return Outcome(fault=Fault(list(error.args), error.field))
    except OSError as error:
        message = f"{error.filename or 'A file'}: {error.strerror or error}.{remedy_for(error)}"
        return Outcome(fault=Fault([message]))
    except Exception as error:
        traceback.print_exc()
        where = job.folder / "output.txt"
        message = f"gazeforage has a fault of its own ({error!r}). When you report it, attach {where}."
        return Outcome(fault=Fault([message]))


def work(study_folder: Path, folder: Path) -> None:
    with FileLock(folder / "alive.lock"):
        (folder / "begun").touch()
        job, listener = Job(folder), _Listener(folder)
        if not job.is_a_session:  # a session is never stopped like this, and shares its frames with no thread
            threading.Thread(target=_end_when_told, args=(folder,), daemon=True).start()
        logging.getLogger("gazeforage").addHandler(listener)
        logging.getLogger("gazeforage").setLevel(logging.INFO)
        outcome = _outcome_of(job, study_folder)
        outcome.notes = list(listener.notes)
        write_record(folder / "outcome.json", outcome)


if __name__ == "__main__":
    work(Path(sys.argv[2]), Path(sys.argv[3]))
