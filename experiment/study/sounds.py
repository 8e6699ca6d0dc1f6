"""A study's sounds: their files, and whether each has an occasion."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.experiment.study.block_screens import screens_of_blocks
from gazeforage.protocols.planning.design import Cell, distinct_blocks
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import SettingError, path_named
from gazeforage.protocols.schema.sounds import LONGEST_SOUND_S
from gazeforage.stimuli.catalogue import Catalogue, SoundFile, digest_of
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.files.paths import read_bytes

_MAX_SOUND_MB = 50
_SCREENS_OF_ANY_STUDY = ("instructions", "message", "blank", "start_dot")


class Waveform(NamedTuple):
    """`samples` has a column for each channel."""

    samples: NDArray[np.float64]
    rate_hz: int

    def at_rate(self, rate_hz: int) -> NDArray[np.float64]:
        if rate_hz == self.rate_hz:
            return self.samples
        from scipy.signal import resample_poly  # slow to import

        return np.asarray(resample_poly(self.samples, rate_hz, self.rate_hz), dtype=np.float64)


def sound_digest(path: Path) -> str:
    return digest_of(read_bytes(path, max_mb=_MAX_SOUND_MB))


def read_sound(path: Path) -> Waveform:
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(read_bytes(path, max_mb=_MAX_SOUND_MB))) as file:
            duration_s = file.frames / file.samplerate
            if duration_s > LONGEST_SOUND_S:
                raise GazeforageError(f"{path} lasts {duration_s:.0f} s; the limit is {LONGEST_SOUND_S} s.")
            if file.channels > 2:
                raise GazeforageError(f"{path} has {file.channels} channels. Save it as mono or stereo.")
            samples, rate_hz = file.read(always_2d=True), file.samplerate
    except soundfile.SoundFileError:
        raise GazeforageError(
            f"{path} cannot be read as a sound. Save it as WAV, FLAC, OGG or MP3."
        ) from None
    if not samples.any() or not np.isfinite(samples).all():
        raise GazeforageError(f"{path} holds no sound. For silence, write null.")
    return Waveform(samples, rate_hz)


def cells_with_sounds(protocol: Protocol) -> list[Cell]:
    return [cell for block in distinct_blocks(protocol) for cell in block.cells if cell.settings.sounds]


def load_sounds(folder: Path, protocol: Protocol) -> tuple[SoundFile, ...]:
    """Return the catalogue's entry for each sound file that a protocol names."""
    files: dict[str, SoundFile] = {}
    for cell in cells_with_sounds(protocol):
        for occasion, sound in cell.settings.sounds.items():
            if not isinstance(sound, str) or sound in files:
                continue
            place = cell.place_of("sounds", occasion)
            path = path_named(folder, sound, *place)
            try:
                read_sound(path)
            except GazeforageError as error:
                raise SettingError(*error.args, place=place) from None
            files[sound] = SoundFile(sound, sound_digest(path))
    return tuple(files.values())


def unheard_sounds(protocol: Protocol, catalogue: Catalogue) -> Iterator[SettingError]:
    """Yield a fault for each name under `sounds` that nothing in the study would set off."""
    named = {name: cell for cell in cells_with_sounds(protocol) for name in cell.settings.sounds}
    if not named:
        return
    known = set(_SCREENS_OF_ANY_STUDY)
    for block in distinct_blocks(protocol):
        for cell in block.cells:
            known.update(task_named(block.entry.task).sounds(cell.settings))
    if not known.issuperset(named):
        known.update(each.screen.phase for each in screens_of_blocks(protocol, catalogue))
    for name, cell in named.items():
        if name not in known:
            yield SettingError(
                f"nothing in this study is called {name}, so the sound would never be heard."
                f"{closest(name, known)} The names are {', '.join(sorted(known))}.",
                place=cell.place_of("sounds", name),
            )
