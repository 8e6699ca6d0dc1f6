"""Gaze for the fake link: real recordings, read by a parser of their own, and made-up scanpaths."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import isnan

MISSING = -32768.0
NO_EYE = (MISSING, MISSING, 0.0)
KINDS = {"SBLINK": 3, "EBLINK": 4, "SSACC": 5, "ESACC": 6, "SFIX": 7, "EFIX": 8}
# The tracker's parser waits for confirmation before it reports an event.
DELAY_MS = {"SBLINK": 2, "EBLINK": 10, "SSACC": 4, "ESACC": 20, "SFIX": 20, "EFIX": 4}
SACCADE_MS, FIXATION_MS = 40, 260


@dataclass
class Stretch:
    """Times are milliseconds from the stimulus's onset; places are display pixels; 0 is the left eye."""

    eyes: tuple
    rate_hz: float
    samples: list = field(default_factory=list)  # time, {eye: (x, y, pupil)}
    events: list = field(default_factory=list)  # name, eye, start, end, place


def _number(word):
    return MISSING if word == "." else float(word)


def read_asc(path):
    """Return a stretch for each recording block."""
    stretches, zero = [], None
    for words in map(str.split, path.read_text(encoding="utf-8").splitlines()):
        name = words[0] if words else ""
        if name == "START":
            zero = int(words[1]) - 1
            eyes = tuple(eye for eye, side in enumerate(("LEFT", "RIGHT")) if side in words)
            stretches.append(Stretch(eyes, 0))
        elif name == "SAMPLES":
            stretches[-1].rate_hz = float(words[words.index("RATE") + 1])
        elif name in KINDS:
            start = int(words[2]) - zero
            end = int(words[3]) - zero if name[0] == "E" else start
            place = tuple(map(_number, words[7:9] if name == "ESACC" else words[5:7]))
            stretches[-1].events.append((name, "LR".index(words[1]), start, end, place))
        elif name.isdigit() and stretches:
            eyes = enumerate(stretches[-1].eyes)
            readings = {eye: tuple(map(_number, words[1 + 3 * n : 4 + 3 * n])) for n, eye in eyes}
            stretches[-1].samples.append((int(name) - zero, readings))
    return stretches


def read_edf(path, from_s=0.0, to_s=1e9):
    """Return part of a left-eye EDF as one stretch."""
    import eyelinkio

    edf = eyelinkio.read_edf(path)
    stretch = Stretch((0,), edf["info"]["sfreq"])

    def ms(t_s):
        return round(1000 * (t_s - from_s)) + 1

    for t_s, reading in zip(edf["times"].tolist(), edf["samples"].T.tolist(), strict=True):
        if from_s <= t_s < to_s:
            stretch.samples.append((ms(t_s), {0: NO_EYE if isnan(reading[0]) else tuple(reading)}))
    for name, table, columns in (
        ("FIX", "fixations", ("axp", "ayp")),
        ("SACC", "saccades", ("exp", "eyp")),
        ("BLINK", "blinks", ()),
    ):
        for row in edf["discrete"][table]:
            if from_s <= row["etime"] < to_s:
                start, place = ms(row["stime"]), tuple(float(row[column]) for column in columns)
                stretch.events.append((f"S{name}", 0, start, start, ()))
                stretch.events.append((f"E{name}", 0, start, ms(row["etime"]), place))
    return [stretch]


def scanpath(start, landings, *, eyes=(1,), rate_hz=500, blinks=(), blind_ms=(0, 0)):
    """Return gaze that has rested on `start` since before the onset, and then visits each landing.

    The saccades at the places in `blinks` wrap a blink. During `blind_ms` the samples have no eye.
    """
    stretch, places, step_ms = Stretch(eyes, rate_hz), [start, *landings], SACCADE_MS + FIXATION_MS
    for number, (here, there) in enumerate(pairwise(places)):
        leaves, lands = number * step_ms + FIXATION_MS, (number + 1) * step_ms
        for eye in eyes:
            stretch.events += [
                ("EFIX", eye, number * step_ms if number else -200, leaves, here),
                ("SSACC", eye, leaves, leaves, ()),
                *[("SBLINK", eye, leaves + 15, leaves + 15, ())] * (number in blinks),
                *[("EBLINK", eye, leaves + 15, lands - 10, ())] * (number in blinks),
                ("ESACC", eye, leaves, lands, there),
                ("SFIX", eye, lands, lands, ()),
            ]
    for tick in range(int(max(len(places) * step_ms, blind_ms[1] + 10) * rate_hz / 1000)):
        t_ms = tick * 1000 / rate_hz
        place = places[min(len(landings), int(t_ms // step_ms))]
        reading = NO_EYE if blind_ms[0] <= t_ms < blind_ms[1] else (*place, 900.0)
        stretch.samples.append((t_ms, dict.fromkeys(eyes, reading)))
    return stretch
