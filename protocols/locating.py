"""Finding the files that a protocol names."""

from pathlib import Path

from gazeforage.protocols.settings import SettingError
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files import find_path


def path_named(folder: Path, typed: str, *place: str | int) -> Path:
    """Return the file or folder that the setting at `place` names, starting from the study's `folder`."""
    try:
        return find_path(folder, typed)
    except GazeforageError as error:
        raise SettingError(*error.args, place=place) from None
