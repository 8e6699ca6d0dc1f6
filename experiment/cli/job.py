"""A command that the console started, as `python -m ... FOLDER ARGUMENTS`. Its fate goes in the folder."""

import os
import sys
import threading
import time
from pathlib import Path

from filelock import FileLock

from gazeforage.experiment.cli.main import main

_LOOKS_EVERY_S = 0.1


def _end_when_told(folder: Path) -> None:
    """A withdrawal stops whatever is copying the person's data, and erases what that has made."""
    while not (folder / "stop").exists():
        time.sleep(_LOOKS_EVERY_S)
    os._exit(1)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with FileLock(folder / "alive.lock"):
        (folder / "begun").touch()
        if sys.argv[2] != "run":  # a session is never stopped like this, and shares its frames with no thread
            threading.Thread(target=_end_when_told, args=(folder,), daemon=True).start()
        try:
            main(sys.argv[2:])
        except SystemExit as stop:
            if not stop.code:
                (folder / "succeeded").touch()
            raise
