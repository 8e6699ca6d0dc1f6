"""What the upgrade step of every stored format begins with."""

from pathlib import Path

from gazeforage.stimuli.errors import GazeforageError


def refuse_newer(path: str | Path, version: int, newest: int) -> None:
    if version > newest:
        raise GazeforageError(
            f"{path} has format {version}, and this gazeforage reads up to {newest}. "
            "Upgrade to a newer gazeforage."
        )
