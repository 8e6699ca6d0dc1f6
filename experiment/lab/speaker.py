"""The sound device, through PsychoPy and its Psychtoolbox engine. Neither is imported until it is opened."""

from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazeforage.experiment.study.loading import RIG_FILE
from gazeforage.stimuli.errors import GazeforageError, some_of

_VOICES = 3
"""So many plays of one sound may overlap, as with quick clicks."""
_ERRORS_ONLY = 1


class Voice:
    """A track of the device's mixer, with a sound in it."""

    def __init__(self, track: Any) -> None:
        from psychtoolbox import GetSecs

        self._track = track
        self._now_s = GetSecs
        self._last_start_s = 0.0

    def play(self) -> None:
        """It does not wait for the sound to begin."""
        if self.is_playing:
            self._track.stop()
        self._last_start_s = self._track.status["StartTime"]
        self._track.start()

    @property
    def is_playing(self) -> bool:
        return bool(self._track.status["Active"])

    def onset_age_s(self) -> float | None:
        """Return how long ago, by the device's own account, the sound left it; None until it can tell."""
        start_s = self._track.status["StartTime"]
        return float(self._now_s() - start_s) if start_s > self._last_start_s else None

    def close(self) -> None:
        self._track.close()


class LoadedSound:
    def __init__(self, voices: list[Voice]) -> None:
        self.voices = voices
        self._in_turn = cycle(voices)

    def play(self) -> Voice:
        voice = next(self._in_turn)
        voice.play()
        return voice


class Speaker:
    """Raises `GazeforageError` if there is no sound device, or none with this name."""

    def __init__(self, name: str | None) -> None:
        self.all_names: list[str] = []
        try:
            self._device = self._open(name)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # PsychoPy's error for a missing device is not an `Exception`
            raise GazeforageError(self._why_not(name, error)) from None
        self.name: str = self._device.name
        self.rate_hz = int(self._device.sampleRateHz)

    def _open(self, name: str | None) -> Any:
        from psychopy import logging
        from psychopy.hardware.speaker import SpeakerDevice
        from psychtoolbox import audio

        logging.console.setLevel(logging.ERROR)
        audio.verbosity(_ERRORS_ONLY)
        SpeakerDevice.backend = "ptb"  # the only engine that reports onsets
        self.all_names = [each["deviceName"] for each in SpeakerDevice.getAvailableDevices()]
        device = SpeakerDevice(name=name)
        type(device).streams.clear()  # or a second launch in this process would be handed the closed stream
        return device

    def _why_not(self, name: str | None, error: BaseException) -> str:
        if name is not None and self.all_names and name not in self.all_names:
            return (
                f"{RIG_FILE} has speaker: {name}, but the sound devices are: {some_of(self.all_names, 20)}."
            )
        reason = str(error).strip().partition("\n")[0].removeprefix("PTB-ERROR: ").rstrip(".")
        return (
            f"The protocol has sounds, but no sound device can be opened ({reason}). "
            "Plug in speakers or headphones, and close other programs that use them."
        )

    def load(self, samples: NDArray[np.float64]) -> LoadedSound:
        """Take samples at `rate_hz`, with a column for each of one or two channels."""
        from psychtoolbox import audio

        channels = min(2, int(self._device.channels))
        if samples.shape[1] != channels:
            samples = np.repeat(samples.mean(axis=1, keepdims=True), channels, axis=1)
        # PsychoPy's own `Sound` makes the same tracks, but fails on a device with more than two channels.
        data = np.ascontiguousarray(np.clip(samples, -1, 1), dtype=np.float32)
        handle = self._device.stream.handle
        return LoadedSound(
            [Voice(audio.Slave(handle, data=data, channels=[channels])) for _ in range(_VOICES)]
        )

    def close(self) -> None:
        self._device.close()
