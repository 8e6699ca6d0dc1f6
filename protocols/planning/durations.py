"""How long a screen really lasts, on a display that can only change it between two frames."""

import math
from functools import lru_cache
from typing import NamedTuple

from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.schema.settings import Place

EARLY_FRAMES = 0.25
"""A screen ends at the first flip that is not more than this before its deadline."""
_ONE_FRAME = 0.95
"""So that 0.016 s counts as a frame at 60 Hz."""
_CYCLES_TRIED = 1000


def frames_until(deadline_s: float, refresh_hz: float) -> int:
    """Return the number of the flip that meets a deadline, both counted from some flip.

    >>> frames_until(0.04, 60)
    3
    """
    return math.ceil(round(deadline_s * refresh_hz - EARLY_FRAMES, 6))


class Duration(NamedTuple):
    """A setting that says how long something is on the display.

    Attributes
    ----------
    what
        The subject of a sentence, such as `the preview`.
    place
        The keys that lead to the setting, such as `("search", "preview_s")`.
    asked_s
        Its value. 0 means that the screen is not shown.
    every_s, from_s
        For what keeps to a timetable: how often it begins, and when it first does.
    """

    what: str
    place: Place
    asked_s: float
    every_s: float = 0.0
    from_s: float = 0.0


@lru_cache(maxsize=256)
def frames_of(duration: Duration, refresh_hz: float) -> list[int]:
    """Return each number of frames that it can last. On a timetable, it may differ from time to time."""
    if duration.asked_s == 0:
        return [0]
    counts = set()
    for cycle in range(_CYCLES_TRIED if duration.every_s else 1):
        start_s = duration.from_s + cycle * duration.every_s
        end_s = start_s + duration.asked_s
        counts.add(frames_until(end_s, refresh_hz) - frames_until(start_s, refresh_hz))
    if not duration.every_s:  # its deadline is set once it has appeared
        return [max(1, *counts)]
    return sorted(counts)


def is_under_a_frame(duration: Duration, refresh_hz: float) -> bool:
    if duration.asked_s == 0:
        return False
    return duration.asked_s * refresh_hz < _ONE_FRAME or 0 in frames_of(duration, refresh_hz)


def shown_s(duration: Duration, refresh_hz: float) -> float:
    """Return how long it lasts, to a tenth of a millisecond. If that varies, the mean is what was asked."""
    frames = frames_of(duration, refresh_hz)
    return round(frames[0] / refresh_hz, 4) if len(frames) == 1 else duration.asked_s


def in_frames(duration: Duration, refresh_hz: float) -> str:
    """Return `50 ms (3 frames)`, or `33.3 or 50 ms (2 or 3 frames)`."""
    frames = frames_of(duration, refresh_hz)
    times_ms = [f"{round(1000 * count / refresh_hz, 1):.10g}" for count in frames]
    noun = "frame" if frames == [1] else "frames"
    return f"{listed(times_ms, 'or')} ms ({listed(frames, 'or')} {noun})"


def is_rounded(duration: Duration, refresh_hz: float) -> bool:
    """Return whether it ever lasts a millisecond more or less than was asked."""
    errors_s = [count / refresh_hz - duration.asked_s for count in frames_of(duration, refresh_hz)]
    return max(map(abs, errors_s)) >= 0.001
