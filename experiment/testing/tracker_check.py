"""`check_tracker`: whether a plug-in keeps the contract of `TrackerPlugin`."""

import math
import re
import statistics
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.trackers.feed import SampleFeed, blamed_on
from gazeforage.experiment.lab.trackers.plugin import GazeSample, TrackerPlugin
from gazeforage.experiment.lab.trackers.registry import TAKEN_NAMES, plugin_named
from gazeforage.experiment.lab.trackers.sampled import opened, plugin_for
from gazeforage.experiment.study.rig import RIG_VERSION, Rig
from gazeforage.stimuli.errors import GazeforageError

_READ_FOR_S = 0.5
_BETWEEN_READS_S = 0.002
_BETWEEN_TRIALS_S = 0.1
_LONGEST_READ_S = 0.003
_LEAST_SHARE_OF_SAMPLES = 0.6


def check_tracker(tracker: str | type[TrackerPlugin], options: Mapping[str, Any] | None = None) -> None:
    """Record twice for half a second, and raise `GazeforageError` if the tracker breaks its contract.

    It opens the device, or whatever stands in for it, and no window. So `calibrate` is not tried. An eye,
    real or not, must be on a display of 1920 × 1080 px for some of the time.

    Parameters
    ----------
    tracker
        Your subclass of `TrackerPlugin`, or the name under which it is installed.
    options
        Its `tracker_options`.
    """
    kind = plugin_named(tracker) if isinstance(tracker, str) else _named_well(tracker)
    plugin = plugin_for(kind, Rig(version=RIG_VERSION, tracker_options=dict(options or {})))
    clock = Clock()
    with opened(plugin), blamed_on(plugin.name):
        for trial in (1, 2):
            SampleFeed(plugin, clock).refuse_another_rate()
            _check_marking(plugin, clock, trial)
            samples = _read_for_a_while(plugin, clock)
            plugin.stop()
            _check_places(plugin, samples)
            clock.wait(_BETWEEN_TRIALS_S)


def _named_well(kind: type[TrackerPlugin]) -> type[TrackerPlugin]:
    if not (isinstance(kind, type) and issubclass(kind, TrackerPlugin)):
        raise GazeforageError(f"Give a subclass of TrackerPlugin, or a tracker's name; found {kind!r}.")
    name = getattr(kind, "name", "")
    if not re.fullmatch(r"[a-z][a-z0-9_.-]*", name) or name in TAKEN_NAMES:
        raise GazeforageError(
            f"{kind.__name__} needs a `name` in lower case, other than {', '.join(TAKEN_NAMES)}."
        )
    return kind


def _fault(plugin: TrackerPlugin, words: str) -> GazeforageError:
    return GazeforageError(f"The tracker {plugin.name} {words}")


def _check_marking(plugin: TrackerPlugin, clock: Clock, trial: int) -> None:
    waits_s = []
    for message in (f"TRIALID {trial}", f"scene_on {trial}", f"scene_off {trial}"):
        before_s = clock.now_s()
        plugin.mark(message)
        waits_s.append(clock.now_s() - before_s)
    if min(waits_s) > _LONGEST_READ_S:
        raise _fault(
            plugin, f"takes {1000 * min(waits_s):.0f} ms to mark, which would drop frames. Do not wait."
        )


def _read_for_a_while(plugin: TrackerPlugin, clock: Clock) -> list[GazeSample]:
    samples: list[GazeSample] = []
    reads_s = []
    began_s = clock.now_s()
    while clock.now_s() < began_s + _READ_FOR_S:
        clock.wait(_BETWEEN_READS_S)
        before_s = clock.now_s()
        samples += (GazeSample(*sample) for sample in plugin.read())
        reads_s.append(clock.now_s() - before_s)
    if statistics.median(reads_s) > _LONGEST_READ_S:
        wait_ms = 1000 * statistics.median(reads_s)
        raise _fault(plugin, f"takes {wait_ms:.0f} ms to read, which would drop frames. Wait for no sample.")
    if not all(earlier.t_s < later.t_s for earlier, later in pairwise(samples)):
        raise _fault(plugin, "gives a sample twice, or out of order. Return each once, oldest first.")
    due = round(plugin.rate_hz * (clock.now_s() - began_s))
    if len(samples) < _LEAST_SHARE_OF_SAMPLES * due:
        raise _fault(plugin, f"gave {len(samples)} samples when {due} were due. Return all, eye or no eye.")
    return samples


def _check_places(plugin: TrackerPlugin, samples: list[GazeSample]) -> None:
    places = [(x_px, y_px) for _, x_px, y_px, _ in samples if x_px is not None and math.isfinite(x_px)]
    if not places:
        raise _fault(plugin, "never saw an eye, so its places cannot be checked.")
    remedy = "Give pixels from the display's top left, and NaN for an eye that is lost."
    if all(abs(x_px) <= 1 and abs(y_px) <= 1 for x_px, y_px in places):
        raise _fault(plugin, f"gives places within 1 of the origin, as if shares of the display. {remedy}")
    width, height = plugin.rig.size_px
    on_display = [0 <= x_px < width and 0 <= y_px < height for x_px, y_px in places]
    if statistics.fmean(on_display) < 0.5:
        raise _fault(
            plugin, f"puts most gaze off the display, as at {places[on_display.index(False)]}. {remedy}"
        )
