"""Where the files that a stored protocol names may lie by now."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gazeforage.experiment.study.documents import Document
from gazeforage.experiment.study.loading import PROTOCOL_FILE
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import path_settings
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import PathFinder
from gazeforage.stimuli.scenes.finding import texts_in


def places_by_setting(folder: Path, stored: Protocol) -> dict[str, list[Path]]:
    """Return the files and folders that exist, of those that each kind of setting names, as `scenes` does.

    First come those of the stored protocol, and then those of the folder's own, which need not be valid.
    """
    keys = {"picture", *(str(place[-1]) for place in path_settings(stored))}
    places: dict[str, list[Path]] = {key: [] for key in sorted(keys)}
    finder = PathFinder()
    for key, typed in texts_then_and_now(folder, stored):
        if key in places:
            with suppress(GazeforageError):
                places[str(key)].append(finder.find(folder, typed))
    return places


def texts_then_and_now(folder: Path, stored: Protocol) -> Iterator[tuple[object, str]]:
    """Yield each text of the stored protocol, and then of the folder's own, with the key that it is under."""
    for settings in _settings_then_and_now(folder, stored):
        yield from dict.fromkeys(texts_in(settings))


def _settings_then_and_now(folder: Path, stored: Protocol) -> Iterator[Any]:
    yield stored.model_dump(mode="json")
    with suppress(GazeforageError):
        yield Document(folder / PROTOCOL_FILE).data
