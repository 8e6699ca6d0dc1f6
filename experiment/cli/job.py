"""A command that the console started, as `python -m ... FOLDER ARGUMENTS`. Its fate goes in the folder."""

import sys
from pathlib import Path

from filelock import FileLock

from gazeforage.experiment.cli.main import main

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with FileLock(folder / "alive.lock"):
        (folder / "begun").touch()
        try:
            main(sys.argv[2:])
        except SystemExit as stop:
            if not stop.code:
                (folder / "succeeded").touch()
            raise
