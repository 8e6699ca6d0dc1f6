"""What another package writes to add an eye tracker, under the entry point `gazeforage.trackers`."""

import math
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.schema.settings import Real, Settings


class GazeSample(NamedTuple):
    """One reading of an eye tracker.

    Attributes
    ----------
    t_s
        When the eye was measured, in seconds on the device's own clock.
    x_px, y_px
        Where it looked, in pixels from the display's top left. NaN if the eye was not seen.
    pupil
        Its size, in the device's units.
    """

    t_s: float
    x_px: float
    y_px: float
    pupil: float = math.nan


class TrackerOptions(Settings):
    """Base of a tracker's own settings, which a lab writes under `tracker_options` in `rig.yaml`.

    Every tracker has `max_track_loss`: a trial is flagged if the eye was lost in a larger share of samples.
    """

    max_track_loss: Real = Field(0.25, ge=0, le=1)
    """A trial is flagged if the eye was lost in a larger share of its samples."""


class TrackerPlugin:
    """Base of an eye tracker that gives samples. Saccades, fixations and blinks are found for you.

    Set `name` and `rate_hz`, and write `read`. Making one must touch no device. Any exception from a method
    is reported as the tracker's failure, and no finished trial is lost.

    Attributes
    ----------
    name
        What `tracker` says in `rig.yaml`, in lower case.
    rate_hz
        Samples in a second. It may depend on `options`, but not on the device.
    device
        Its make, to follow "Gaze was recorded with" in Methods.
    eye
        Whose gaze it gives. `cyclopean` is one gaze from both eyes.
    is_rehearsal
        True if it only imitates an eye. Its sessions are then kept apart from people's.
    Options
        The class of its settings: a subclass of `TrackerOptions`.
    options, rig
        Those settings, and the rest of `rig.yaml`.
    """

    name: ClassVar[str]
    Options: ClassVar[type[TrackerOptions]] = TrackerOptions
    rate_hz: float
    device: str = ""
    eye: Literal["left", "right", "cyclopean"] = "cyclopean"
    is_rehearsal: bool = False

    def __init__(self, options: Any, rig: Rig) -> None:
        self.options = options
        self.rig = rig

    @property
    def needs_calibration(self) -> bool:
        """Whether `calibrate` is called. By default, if you have written it."""
        return type(self).calibrate is not TrackerPlugin.calibrate

    def open(self) -> None:
        """Connect to the device. The window is not open yet."""

    def calibrate(self, window: Any, keys: Callable[[], list[str] | None]) -> str | None:
        """Set the device up for a participant, before the first trial and whenever the operator asks.

        It may return the result in words, for the journal.

        Parameters
        ----------
        window
            PsychoPy's, to draw targets in.
        keys
            Call it in every frame. It returns what the operator has typed, or None if you must return.
        """
        return None

    def start(self) -> None:
        """Begin to collect samples, before a trial."""

    def read(self) -> Iterable[GazeSample]:
        """Return all samples since the last call, oldest first, without waiting for any.

        Give samples while the eye is lost too. A device that gives none for a second has failed.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method `read`")

    def now_s(self) -> float | None:
        """Return the time on the device's clock, if it can be read.

        Otherwise the quickest sample is taken to arrive at once, and gaze is stamped late by its latency.
        """
        return None

    def mark(self, message: str) -> None:
        """Put `message` in the device's own recording, if it keeps one."""

    def stop(self) -> None:
        """Stop collecting samples, after a trial."""

    def close(self) -> None:
        """Let the device go."""
