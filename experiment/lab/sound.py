"""Which sound a screen or a record has, and when it was heard."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.experiment.lab.speaker import LoadedSound, Speaker, Voice
from gazeforage.experiment.lab.trackers.base import Finding, LabContext, Tracker
from gazeforage.experiment.records.journal.entries import Quality, Sounded
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.sound_files import sounds_as_run
from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.sounds import Waveform, cells_with_sounds
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.outcomes import Outcome, TrialEnded
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.schema.sounds import RIGHT, WRONG, Tone
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.errors import GazeforageError, some_of
from gazeforage.stimuli.prompts import Circle
from gazeforage.stimuli.screen import Screen

_RAMP_S = 0.005
_SOUNDS_KEPT = 16
_LATEST_ONSET_S = 2.0
"""A device that has not begun a sound by then has failed."""
_LONGEST_FAREWELL_S = 3.0
_POLL_S = 0.005


def tone_samples(tone: Tone, rate_hz: int) -> NDArray[np.float64]:
    """Return one column of samples, with a raised cosine at each end."""
    times_s = np.arange(round(tone.duration_s * rate_hz)) / rate_hz
    from_an_end_s = np.minimum(times_s, times_s[::-1])
    envelope = np.sin(np.pi / 2 * np.minimum(from_an_end_s / _RAMP_S, 1)) ** 2
    samples: NDArray[np.float64] = tone.volume * envelope * np.sin(2 * np.pi * tone.pitch_hz * times_s)
    return samples[:, np.newaxis]


class SoundKit:
    """The open device, and the study's sounds as they are loaded into it."""

    def __init__(self, speaker: Speaker, files: Mapping[str, Waveform]) -> None:
        self.speaker = speaker
        self._files = {name: each.at_rate(speaker.rate_hz) for name, each in files.items()}
        self._loaded: dict[str | Tone, LoadedSound] = {}

    def loaded(self, sound: str | Tone) -> LoadedSound:
        if sound not in self._loaded:
            samples = (
                self._files[sound] if isinstance(sound, str) else tone_samples(sound, self.speaker.rate_hz)
            )
            self._loaded[sound] = self.speaker.load(samples)
        return self._loaded[sound]

    @property
    def is_playing(self) -> bool:
        return any(voice.is_playing for each in self._loaded.values() for voice in each.voices)

    def make_room(self) -> None:
        """The device has only so many tracks, and every trial may have sounds of its own."""
        if len(self._loaded) > _SOUNDS_KEPT and not self.is_playing:
            self.unload()

    def unload(self) -> None:
        while self._loaded:
            for voice in self._loaded.popitem()[1].voices:
                voice.close()


@contextmanager
def sound_kit(study: Study) -> Iterator[SoundKit | None]:
    """Hold the sound device, if the study has sounds. Raises `GazeforageError` if any could not be played."""
    if not any(any(cell.settings.sounds.values()) for cell in cells_with_sounds(study.protocol)):
        yield None
        return
    files = sounds_as_run(study)
    speaker = Speaker(study.rig.speaker)
    kit = SoundKit(speaker, files)
    try:
        yield kit
    finally:
        with suppress(Exception):  # a device that has been unplugged
            kit.unload()
            speaker.close()


def check_sound(study: Study) -> list[Finding]:
    """Test that the sound device opens, if the study has sounds."""
    try:
        with sound_kit(study) as kit:
            if kit is None:
                return []
            text = f"Sounds go to {kit.speaker.name}. None was played."
            if others := [name for name in kit.speaker.all_names if name != kit.speaker.name]:
                text += f" For another, set the rig's speaker to one of: {some_of(others, 20)}."
            return [Finding("sound", True, text)]
    except GazeforageError as error:
        return [Finding("sound", False, str(error))]


class _Due(NamedTuple):
    name: str
    sound: str | Tone
    trial: int | None


class _Asked(NamedTuple):
    due: _Due
    voice: Voice
    flip_s: float
    asked_s: float


class SoundPlayer:
    """Each sound starts straight after a flip: the one that shows its screen, or that follows its record.

    With no kit it does nothing. A device that fails ends the launch after the trial.
    """

    def __init__(self, context: LabContext, tracker: Tracker, kit: SoundKit | None) -> None:
        self.fault: str | None = None
        self._context = context
        self._tracker = tracker
        self._kit = kit
        self._before: Screen | None = None
        self._due: list[_Due] = []
        self._asked: list[_Asked] = []

    @contextmanager
    def _calls(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the engine raises nothing more exact
            self.fault = self.fault or f"The sound device failed ({str(error).strip()})."
            self._asked = []

    def prepare(self, settings: TrialSettings) -> None:
        """Call it before a trial, so that no timed frame has to load a sound."""
        if self._kit is not None:
            with self._calls():
                if not self._asked:
                    self._kit.make_room()
                for sound in filter(None, settings.sounds.values()):
                    self._kit.loaded(sound)

    def recorded(self, trial: TrialSpec, record: Outcome, so_far: Sequence[Outcome]) -> None:
        """Call it with each record of a trial. `so_far` ends with this one."""
        sounds = trial.settings.sounds
        if not sounds:
            return
        name = task_named(trial.record.task).sound_of(record, trial)
        if isinstance(record, TrialEnded) and record.status == "complete" and sounds.keys() & {RIGHT, WRONG}:
            name = name or _verdict(trial, so_far)
        self._add(name, trial.settings, trial.record.trial)

    def shown(self, screen: Screen, settings: TrialSettings, trial: int | None) -> None:
        """Call it with each new screen, before `flipped`."""
        before = self._before
        self._before = screen
        has_its_name = before is not None and before.phase == screen.phase
        goes_on = has_its_name and (screen.timed or isinstance(screen.prompt, Circle) or screen == before)
        if not goes_on:
            self._add(screen.phase, settings, trial)

    def _add(self, name: str | None, settings: TrialSettings, trial: int | None) -> None:
        sound = settings.sounds.get(name or "")
        if name is not None and sound is not None:
            self._due.append(_Due(name, sound, trial))

    def flipped(self, flip_s: float) -> None:
        """Start what is due, and journal the onsets that the device has reported."""
        if self._kit is None or not (self._due or self._asked):
            return
        due, self._due = self._due, []
        with self._calls():
            for each in due:
                voice = self._kit.loaded(each.sound).play()
                self._asked.append(_Asked(each, voice, flip_s, self._context.clock.now_s()))
            self._asked = [each for each in self._asked if not self._note_onset(each)]

    def _note_onset(self, asked: _Asked) -> bool:
        """Return whether there is nothing more to wait for."""
        age_s = asked.voice.onset_age_s()
        now_s = self._context.clock.now_s()
        if age_s is None and now_s - asked.asked_s < _LATEST_ONSET_S:
            return False
        name, _, trial = asked.due
        if age_s is None:
            self.fault = self.fault or "The sound device has stopped playing. Check its cable."
            if trial is not None:  # which may have ended by now
                self._context.recorder.log(Quality(trial, (Flag.SOUND_LOST,)))
        t_s = asked.asked_s if age_s is None else round(now_s - age_s, 6)
        delay_s = round(t_s - asked.flip_s, 6)
        self._context.recorder.log(Sounded(t_s, name, trial, delay_s, by_device=age_s is not None))
        self._tracker.mark(f"SOUND {name}", t_s)
        return True

    def finish(self, *, in_a_hurry: bool) -> None:
        """Let the last sounds be heard, and journal them."""
        clock, kit = self._context.clock, self._kit
        if kit is None:
            return
        until_s = -math.inf if in_a_hurry else clock.now_s() + _LONGEST_FAREWELL_S
        self.flipped(clock.now_s())
        with self._calls():
            while self._asked or (clock.now_s() < until_s and kit.is_playing):
                clock.wait(_POLL_S)
                self.flipped(clock.now_s())


def _verdict(trial: TrialSpec, records: Sequence[Outcome]) -> str | None:
    rows = task_named(trial.record.task).rows(trial.log_of(records)).get("trials", ())
    correct = next((row.get("correct") for row in rows), None)
    if correct is None:
        return None
    return RIGHT if correct else WRONG
