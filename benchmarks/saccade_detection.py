"""Our online detector against the EyeLink's own parser, on real recordings, and on thinned copies of them.

    python benchmarks/saccade_detection.py FOLDER_OF_RECORDINGS

A saccade is found if one of ours overlaps it. One of ours is false if it overlaps none of the EyeLink's, or
only one that another has found. Blinks are left out on both sides. A delay runs from the EyeLink's time
stamp to the sample that made us report it, so a device's own latency comes on top. There is room for a
change if two samples of such latency, and one frame at 144 Hz, still fit before the landing.
"""

import math
import random
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gazeforage.experiment.lab.trackers.detector import SaccadeDetector
from gazeforage.protocols.play.events import Saccade, SaccadeBegan

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from recordings import MISSING, read_asc, read_edf

PX_PER_DEG = {"monoRemote500.asc": 36.3, "mono2000.asc": 35.2, "bino1000.asc": 35.2, "test_2_raw.edf": 37.3}
"""As the recordings state it."""


class TrueSaccade(NamedTuple):
    start_ms: float
    end_ms: float
    amplitude_deg: float
    landing_px: tuple
    is_blink: bool


def stretches_in(folder):
    """Yield each stretch of recording, with its pixels in a degree."""
    for name, px_per_deg in PX_PER_DEG.items():
        for stretch in (read_edf if name.endswith(".edf") else read_asc)(Path(folder, name)):
            yield stretch, px_per_deg


def true_saccades(stretch, eye, px_per_deg):
    place_at = {t_ms: readings[eye][:2] for t_ms, readings in stretch.samples}
    own = [event for event in stretch.events if event[1] == eye]
    blinks_ms = [start for name, _, start, _, _ in own if name == "EBLINK"]
    return [
        TrueSaccade(
            start,
            end,
            math.dist(place_at.get(start, place), place) / px_per_deg,
            place,
            any(start <= t_ms <= end for t_ms in blinks_ms),
        )
        for name, _, start, end, place in own
        if name == "ESACC"
    ]


def thinned(stretch, eye, rate_hz, noise_px):
    """Yield what a slower, noisier device would have given: the first sample after each of its ticks."""
    rng, due_ms = random.Random(0), 0.0
    for t_ms, readings in stretch.samples:
        if rate_hz is None or t_ms >= due_ms:
            due_ms += 1000 / (rate_hz or 1000) * (1 + (t_ms - due_ms) * (rate_hz or 0) // 1000)
            at_px = readings[eye][:2]
            is_lost = MISSING in at_px
            yield t_ms, tuple(math.nan if is_lost else each + rng.gauss(0, noise_px) for each in at_px)


def detected(samples, rate_hz, px_per_deg):
    """Return each of our saccades, with when its start and its landing were reported."""
    detector, found, began_ms = SaccadeDetector(rate_hz, px_per_deg), [], None
    for t_ms, at_px in samples:
        for event in detector.add(t_ms / 1000, at_px):
            if isinstance(event, SaccadeBegan):
                began_ms = t_ms
            elif isinstance(event, Saccade):
                found.append((event, began_ms, t_ms))
    return found


@dataclass
class Score:
    wanted: int = 0
    ours: int = 0
    false: int = 0
    start_delays_ms: list = field(default_factory=list)
    landing_delays_ms: list = field(default_factory=list)
    errors_deg: list = field(default_factory=list)
    in_flight: int = 0

    @property
    def found_share(self):
        return len(self.errors_deg) / self.wanted

    @property
    def false_share(self):
        return self.false / self.ours

    def add(self, truth, found, px_per_deg, rate_hz):
        self.wanted += sum(each.amplitude_deg > 1 and not each.is_blink for each in truth)
        taken = set()
        for saccade, began_ms, reported_ms in found:
            if saccade.blink:
                continue
            from_ms, to_ms = 1000 * saccade.onset_s, 1000 * saccade.t_s
            overlapped = (each for each in truth if each.start_ms <= to_ms and from_ms <= each.end_ms)
            match = next((each for each in overlapped if not each.is_blink and each not in taken), None)
            taken.add(match)
            self.ours += 1
            self.false += match is None
            if match is not None and match.amplitude_deg > 1:
                self.start_delays_ms.append(began_ms - match.start_ms)
                self.landing_delays_ms.append(reported_ms - match.end_ms)
                self.errors_deg.append(math.dist((saccade.x_px, saccade.y_px), match.landing_px) / px_per_deg)
                self.in_flight += began_ms + 2000 / rate_hz + 1000 / 144 < match.end_ms


def score(stretches, rate_hz=None, noise_deg=0.0):
    total = Score()
    for stretch, px_per_deg in stretches:
        for eye in stretch.eyes:
            samples = thinned(stretch, eye, rate_hz, noise_deg * px_per_deg)
            found = detected(samples, rate_hz or stretch.rate_hz, px_per_deg)
            total.add(true_saccades(stretch, eye, px_per_deg), found, px_per_deg, rate_hz or stretch.rate_hz)
    return total


def main(folder):
    stretches = list(stretches_in(folder))
    print("| Samples | Added noise | Found, over 1° | False | Start's delay | Landing's delay ", end="")
    print("| Landing's error | Room for a change |\n" + "| --- " * 8 + "|")
    for rate_hz, noise_deg in (
        *((rate_hz, 0) for rate_hz in (None, 250, 120, 60, 30)),
        *((rate_hz, 0.1) for rate_hz in (250, 120, 60)),
    ):
        each = score(stretches, rate_hz, noise_deg)
        cells = (
            f"{rate_hz} Hz" if rate_hz else "500 to 2000 Hz",
            f"{noise_deg}°",
            f"{each.found_share:.1%} of {each.wanted}",
            f"{each.false_share:.1%} of {each.ours}",
            f"{statistics.median(each.start_delays_ms):.0f} ms",
            f"{statistics.median(each.landing_delays_ms):.0f} ms",
            f"{statistics.median(each.errors_deg):.2f}°",
            f"{each.in_flight / each.wanted:.0%}",
        )
        print("| " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main(sys.argv[1])
