"""Getting the sounds that a study's catalogue lists. Like pictures, they are known by digest, not by name."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.places import texts_then_and_now
from gazeforage.experiment.study.sounds import Waveform, read_sound, sound_digest
from gazeforage.stimuli.catalogue import SoundFile
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import find_path

_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")


def sounds_as_run(study: Study) -> dict[str, Waveform]:
    """Return each sound by its name in the protocol, even if its file has been renamed or moved since."""
    return {sound.name: read_sound(_file_of(sound, study)) for sound in study.catalogue.sounds}


def _file_of(sound: SoundFile, study: Study) -> Path:
    for path in _candidates(sound, study):
        with suppress(GazeforageError):
            if sound_digest(path) == sound.digest:
                return path
    raise GazeforageError(
        f"The sound {sound.name} has changed or gone since the session began. Restore it in {study.folder}."
    )


def _candidates(sound: SoundFile, study: Study) -> Iterator[Path]:
    """Yield the file under its own name, then what the protocol names now, then all in the study's folder."""
    with suppress(GazeforageError):
        yield find_path(study.folder, sound.name)
    for _, typed in texts_then_and_now(study.folder, study.protocol):
        if typed.lower().endswith(_SUFFIXES):
            with suppress(GazeforageError):
                yield find_path(study.folder, typed)
    yield from (path for path in study.folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
