"""A stand-in for the sound device, which keeps its own account of what was heard."""

from dataclasses import dataclass, field

from gazeforage.experiment.lab import sound
from gazeforage.experiment.lab.display import timing
from gazeforage.experiment.lab.speaker import LoadedSound

RATE_HZ, LATENCY_S = 8000, 0.012


@dataclass
class Room:
    """`heard` has the time and the samples of each sound. After `works_for` sounds, the device is dead."""

    works_for: float = float("inf")
    heard: list = field(default_factory=list)
    loaded_s: list = field(default_factory=list)
    name, all_names, rate_hz = "pretend", ("pretend",), RATE_HZ

    def install(self, patch):
        patch(sound, "Speaker", lambda name: self)
        return self

    def load(self, samples):
        self.loaded_s.append(timing.perf_counter())
        return LoadedSound([Voice(self, samples) for _ in range(3)])

    def close(self):
        pass


class Voice:
    def __init__(self, room, samples):
        self._room, self._samples, self._onset_s = room, samples, None

    def play(self):
        self._onset_s = None
        if len(self._room.heard) < self._room.works_for:
            self._onset_s = timing.perf_counter() + LATENCY_S
            self._room.heard.append((self._onset_s, self._samples))

    @property
    def is_playing(self):
        return self._onset_s is not None and self.onset_age_s() < len(self._samples) / RATE_HZ

    def onset_age_s(self):
        return None if self._onset_s is None else timing.perf_counter() - self._onset_s

    def close(self):
        self._samples = None
