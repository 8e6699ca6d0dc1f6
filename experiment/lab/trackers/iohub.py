"""`tracker: iohub`: a device that PsychoPy's ioHub drives, in a process of its own."""

import math
import re
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from statistics import fmean
from typing import Any, Literal, NamedTuple

from pydantic import Field, field_validator

from gazeforage.experiment.lab.trackers import iohub_server
from gazeforage.experiment.lab.trackers.plugin import GazeSample, TrackerOptions, TrackerPlugin
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.schema.settings import Real
from gazeforage.protocols.schema.typed import Typed
from gazeforage.stimuli.errors import GazeforageError

_REPLY_S = 1.0
"""ioHub's client would wait for ever for a server that has died."""
_NOT_CALIBRATED = re.compile("abort|fail|not started", re.IGNORECASE)
_LOST_LEFT, _LOST_RIGHT = 20, 2
"""A sample's status is the sum of these."""


class _Device(NamedTuple):
    iohub_class: str
    package: str
    """What it needs besides PsychoPy."""
    in_words: str
    takes_a_rate: bool


_DEVICES = {
    "tobii": _Device("eyetracker.hw.tobii.EyeTracker", "psychopy_eyetracker_tobii", "a Tobii", True),
    "gazepoint": _Device(
        "eyetracker.hw.gazepoint.gp3.EyeTracker", "psychopy_eyetracker_gazepoint", "a Gazepoint", False
    ),
    "pupil-core": _Device(
        "eyetracker.hw.pupil_labs.pupil_core.EyeTracker",
        "psychopy_eyetracker_pupil_labs",
        "a Pupil Core",
        False,
    ),
    "mouse": _Device("eyetracker.hw.mouse.EyeTracker", "esprima", "the mouse", True),
}


class IohubOptions(TrackerOptions):
    """`tracker_options` for `tracker: iohub`."""

    device: Literal["tobii", "gazepoint", "pupil-core", "mouse"]
    """Which tracker. `mouse` is ioHub's own imitation of one, for rehearsals."""
    rate_hz: Real = Field(ge=10, le=4000)
    """Its samples in a second."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """More of the device's settings, under ioHub's own names, such as `calibration`."""

    @field_validator("settings")
    @classmethod
    def _as_values(cls, given: Any) -> Any:
        return _plain(given)


def _plain(given: Any) -> Any:
    if isinstance(given, dict):
        return {key: _plain(each) for key, each in given.items()}
    if isinstance(given, list):
        return [_plain(each) for each in given]
    return given.value if isinstance(given, Typed) else given


class IohubTracker(TrackerPlugin):
    """It gives the mean gaze of the eyes that are seen."""

    name = "iohub"
    Options = IohubOptions
    options: IohubOptions

    def __init__(self, options: IohubOptions, rig: Rig) -> None:
        super().__init__(options, rig)
        self._device = _DEVICES[options.device]
        self.rate_hz = options.rate_hz
        self.device = f"{self._device.in_words} at {options.rate_hz:g} Hz, through PsychoPy's ioHub"
        self.is_rehearsal = options.device == "mouse"

    @property
    def needs_calibration(self) -> bool:
        return not self.is_rehearsal

    def _configuration(self) -> dict[str, Any]:
        own: dict[str, Any] = {**self.options.settings, "name": "tracker"}
        if self._device.takes_a_rate:
            own["runtime_settings"] = {
                **own.get("runtime_settings", {}),
                "sampling_rate": round(self.rate_hz),
            }
        rig = self.rig
        width_mm = 10 * rig.width_cm
        display = {
            "device_number": rig.screen,
            "reporting_unit_type": "pix",
            "color_space": "rgb255",
            "physical_dimensions": {"width": width_mm, "height": width_mm * rig.size_px[1] / rig.size_px[0]},
            "default_eye_distance": {"surface_center": 10 * rig.distance_cm},
            "psychopy_monitor_name": "gazeforage",  # ioHub saves these lengths as a monitor of PsychoPy's
            "override_using_psycho_settings": False,
        }
        devices = {"Display": display, "Experiment": {}, "Keyboard": {}, "Mouse": {}}
        return {"monitor_devices": devices | {self._device.iohub_class: own}}

    def open(self) -> None:
        package = self._device.package
        if find_spec(package) is None:
            raise GazeforageError(
                f"ioHub needs the package {package} for {self._device.in_words}. "
                'The extra has all but that of Pupil Labs: pip install "gazeforage[iohub]"'
            )
        self._hub = iohub_server.connect(self._configuration())
        self._tracker = self._hub.getDevice("tracker")
        if self._tracker is None or not self._tracker.setConnectionState(True):
            self.close()
            raise GazeforageError(f"ioHub cannot reach {self._device.in_words}. Is it on, with its software?")
        self._hub.udp_client.sock.settimeout(_REPLY_S)

    def calibrate(self, window: Any, keys: Callable[[], list[str] | None]) -> str:
        """ioHub draws its targets in a window of its own, and takes the keyboard meanwhile."""
        from psychopy.iohub.constants import EyeTrackerConstants
        from psychopy.iohub.util import hideWindow, showWindow

        settings = self._usual_calibration(window) | self.options.settings.get("calibration", {})
        self._hub.udp_client.sock.settimeout(None)
        hideWindow(window)
        try:
            result = self._tracker.runSetupProcedure(settings)
        finally:
            showWindow(window)
            self._hub.udp_client.sock.settimeout(_REPLY_S)
        if result == EyeTrackerConstants.EYETRACKER_OK:
            return ""
        words = str(result.get("status") or result.get("SUMMARY") or "") if isinstance(result, dict) else ""
        if not isinstance(result, dict) or _NOT_CALIBRATED.search(words):
            raise GazeforageError(f"ioHub's calibration failed ({words or result}). A resume tries again.")
        return words

    def _usual_calibration(self, window: Any) -> dict[str, Any]:
        """Each device wants its settings in a form of its own, which PsychoPy makes."""
        from psychopy.hardware.eyetracker import EyetrackerCalibration
        from psychopy.visual import TargetStim

        colours = {"fillColor": "black", "borderColor": "black", "innerFillColor": "white"}
        target = TargetStim(window, radius=16, innerRadius=4, units="pix", colorSpace="rgb255", **colours)
        return dict(EyetrackerCalibration(window, self._tracker, target, units="pix", colorSpace="rgb255"))

    def start(self) -> None:
        self._hub.clearEvents("all")
        self._tracker.setRecordingState(True)

    def read(self) -> Iterable[GazeSample]:
        events = self._tracker.getEvents()
        if events is None:
            raise GazeforageError("ioHub's server has stopped answering.")
        return [self._sample_of(event) for event in events if type(event).__name__.endswith("SampleEventNT")]

    def _sample_of(self, event: Any) -> GazeSample:
        """ioHub's origin is the display's centre, with y upwards."""
        if hasattr(event, "gaze_x"):
            eyes = [] if event.status else [""]
        else:
            is_lost = {
                "left_": event.status >= _LOST_LEFT,
                "right_": event.status % _LOST_LEFT == _LOST_RIGHT,
            }
            eyes = [eye for eye in is_lost if not is_lost[eye]]
        if not eyes:
            return GazeSample(event.time, math.nan, math.nan)
        fields = ("gaze_x", "gaze_y", "pupil_measure1")
        x_px, y_px, pupil = (fmean(getattr(event, eye + field) for eye in eyes) for field in fields)
        width, height = self.rig.size_px
        return GazeSample(event.time, width / 2 + x_px, height / 2 - y_px, pupil)

    def now_s(self) -> float:
        return float(self._hub.getTime())

    def stop(self) -> None:
        self._tracker.setRecordingState(False)

    def close(self) -> None:
        self._hub.quit()
