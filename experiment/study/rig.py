"""The settings of `rig.yaml`: the display and the tracker of one lab room."""

import re
from ipaddress import IPv4Address
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from gazeforage.protocols.schema.settings import Period, Pixels, Real, Settings, Whole
from gazeforage.stimuli.errors import GazeforageError

RIG_VERSION: Final = 1
_DISTANCES_CM = (30, 400)
_WIDTHS_CM = (10, 400)
_MOST_PX_IN_A_CM = 150
DEFAULT_PULSE_S = 0.005
"""Longer than a sample of an amplifier at 250 Hz, with a millisecond to spare for USB."""
_USUAL_PORTS = (0x278, 0x378, 0x3BC)
HOST_SETTINGS_OF_THE_RIG = {
    "sample_rate": "eyelink.sample_rate_hz",
    "calibration_type": "eyelink.calibration",
    "saccade_velocity_threshold": "eyelink.saccade_velocity_deg_s",
    "saccade_acceleration_threshold": "eyelink.saccade_acceleration_deg_s2",
    "saccade_motion_threshold": "eyelink.saccade_motion_deg",
    "screen_pixel_coords": "size_px",
    "screen_phys_coords": "width_cm",
    "screen_distance": "distance_cm",
}
_HOST_COMMANDS_OF_OURS = (
    *("file_event_filter", "link_event_filter", "link_sample_data", "pupil_size_diameter"),
    *("recording_parse_type", "open_data_file", "close_data_file", "start_recording"),
)
"""The logs would lose something, or change their meaning, if a lab sent these too."""


def name_of_command(command: str) -> str:
    return re.split(r"[ =]", command.strip().lower())[0]


class Eyelink(Settings):
    """The tracker."""

    address: str | None = None
    """The host PC's address, usually 100.1.1.1. There is no default, so that nothing is contacted unasked."""
    calibration: Literal["HV5", "HV9", "HV13"] = "HV9"
    """The pattern of calibration targets. In remote mode, HV9 becomes HV13."""
    sample_rate_hz: Literal[250, 500, 1000, 2000] | None = None
    """By default, what the host is set to."""
    eye: Literal["left", "right"] = "right"
    """The eye that drives the tasks when both are tracked, unless the field `dominant_eye` names one."""
    saccade_velocity_deg_s: Whole = Field(30, ge=1, le=1000)
    """The speed at which the tracker's parser starts a saccade."""
    saccade_acceleration_deg_s2: Whole = Field(8000, ge=1, le=100_000)
    """The acceleration at which it does."""
    saccade_motion_deg: Real = Field(0.15, ge=0, le=5)
    """How far the eye must have moved by then."""
    drift_check_every: Whole | None = Field(1, ge=1)
    """Trials from one drift check to the next; null for none."""
    max_error_deg: Real = Field(1.0, gt=0)
    """A larger error in a validation or a drift check warns the operator, and flags trials."""
    max_track_loss: Real = Field(0.25, ge=0, le=1)
    """A trial is flagged if the eye was lost in a larger share of its samples."""
    beeps: bool = False
    """Whether calibration targets beep."""
    viewer_images: bool = True
    """Save a picture of every scene and layout beside the EDF, for Data Viewer."""
    commands: tuple[str, ...] = Field((), max_length=100)
    """The lab's own commands for the host, such as `heuristic_filter = 1 1`. They follow ours, and are
    journalled."""

    @field_validator("commands")
    @classmethod
    def _are_plain_and_free(cls, commands: tuple[str, ...]) -> tuple[str, ...]:
        for command in commands:
            name = name_of_command(command)
            if not re.fullmatch(r"[A-Za-z][ -$&-~]{0,119}", command):
                raise ValueError(f"{command!r} must be one line of up to 120 ASCII characters, with no %")
            if name in HOST_SETTINGS_OF_THE_RIG:
                raise ValueError(f"set {name} through {HOST_SETTINGS_OF_THE_RIG[name]}")
            if name in _HOST_COMMANDS_OF_OURS:
                raise ValueError(f"the logs rely on our own {name}, so leave it out")
        return commands

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str | None) -> str | None:
        return None if address is None else str(IPv4Address(address))


class Photodiode(Settings):
    """A square that is white while an array or scene is shown, but for the first frame of a shuffle."""

    corner: Literal["top-left", "top-right", "bottom-left", "bottom-right"] = "bottom-right"
    """Where on the display it lies."""
    side_px: Pixels = Field(60, le=500)
    """Its size."""


_Code = Annotated[Whole, Field(ge=1, le=255)]


class TriggerCodes(Settings):
    """Each is a byte from 1 to 255, or null to send nothing."""

    onset: _Code | None = 1
    """The array or scene appears."""
    change: _Code | None = 2
    """It is shuffled, has one of its `changes`, or comes back for another look."""
    offset: _Code | None = 3
    """It goes."""
    screen: _Code | None = 4
    """Any other screen appears."""
    click: _Code | None = 5
    """A click on the array or for a location, or an item taken by gaze."""
    answer: _Code | None = 6
    """A key that the screen takes, or a click on a choice or a scale."""


class Triggers(Settings):
    """Codes for an EEG amplifier. Each also goes to the journal, and to the EDF as `TRIGGER 5`."""

    serial: str | None = None
    """A serial port, such as `COM3` or `/dev/ttyUSB0`. A code is one byte."""
    baud_rate: Whole = Field(115_200, ge=300, le=12_000_000)
    """Of the serial port."""
    parallel: str | None = None
    """Or a parallel port: an address such as `0x378` on Windows, or `/dev/parport0` on Linux."""
    pulse_s: Period | None = Field(None, le=0.1)
    """Each code is held for this long, and then 0 for as long. By default 0.005."""
    codes: TriggerCodes = TriggerCodes()
    screens: dict[str, _Code | None] = Field(default_factory=dict)
    """Codes of their own for screens with these names, such as `{cue: 20, mask: 21, blank: null}`."""

    @field_validator("parallel", mode="before")
    @classmethod
    def _is_a_port(cls, given: object, info: ValidationInfo) -> object:
        """Windows shows an address in hexadecimal with no 0x, which would be taken for another."""
        if isinstance(given, int):
            return hex(given)
        if (
            not isinstance(given, str)
            or info.context is None
            or re.fullmatch(r"0[xX][0-9A-Fa-f]+|/.+", given)
        ):
            return given
        is_decimal = re.fullmatch(r"[1-9][0-9]*", given)
        if is_decimal and (int(given) in _USUAL_PORTS or int(given) > 9999 or info.context.get("has_begun")):
            return hex(int(given))
        digits = re.match(r"[0-9A-Fa-f]{3,4}\b", given)
        raise ValueError(
            f"write the address that Windows shows with 0x in front, as in 0x{digits[0] if digits else 378}; "
            "or on Linux a path, such as /dev/parport0"
        )

    @model_validator(mode="after")
    def _one_port(self) -> Self:
        if (self.serial is None) == (self.parallel is None):
            raise ValueError("give one port: `serial: COM3`, or `parallel: 0x378`")
        return self


class Rig(Settings):
    """The defaults are the published foraging display: 1080 px in 30 cm, seen from 75 cm."""

    version: Literal[1]
    """Version of this format."""
    size_px: tuple[Pixels, Pixels] = (1920, 1080)
    """Width and height of the participant's display."""
    width_cm: Real = Field(53.333, gt=0, le=2000)
    """Width of its picture."""
    distance_cm: Real = Field(75.0, gt=0, le=2000)
    """From the eyes to the display."""
    refresh_hz: Real = Field(60.0, ge=20, le=1000)
    """Its refresh rate."""
    vsync: bool = True
    """False accepts a display that does not wait for its refresh, and flags every trial."""
    gamma: Real | None = Field(None, ge=1, le=4)
    """The display's measured gamma, such as 2.2. Gabors and noise are then linear in luminance. Pictures and
    colours keep their values. Null for a display that is linear already."""
    screen: Whole = Field(0, ge=0, le=15)
    """Which of the computer's displays it is, from 0."""
    photodiode: Photodiode | None = None
    """A patch for measuring the display's own delay; null for none."""
    pointer: Literal["mouse", "touch"] = "mouse"
    """`touch` hides the cursor, and makes every answer a tap."""
    speaker: str | None = None
    """The sound device, by the name that `check` lists. By default, PsychoPy's choice."""
    tracker: str = "eyelink"
    """What `run` uses without `--tracker`: `eyelink`, `iohub`, or a tracker that another package has added.
    `mouse` is for rehearsals. `none` runs real participants, in designs that need no gaze."""
    tracker_options: dict[str, Any] = Field(default_factory=dict)
    """The settings of `iohub`, or of another package's tracker."""
    triggers: Triggers | None = None
    """For EEG; null for none."""
    eyelink: Eyelink = Eyelink()

    @field_validator("tracker", mode="before")
    @classmethod
    def _says_which(cls, given: object) -> object:
        if given is None:
            raise ValueError("write eyelink, mouse, another tracker's name, or the word none")
        return given.lower() if isinstance(given, str) else given

    @field_validator("tracker_options", mode="before")
    @classmethod
    def _may_be_empty(cls, given: object) -> object:
        return {} if given is None else given

    @model_validator(mode="after")
    def _is_plausible(self, info: ValidationInfo) -> Self:
        """Only a file is validated with a context. The rig of a session that has begun opens as it is."""
        if info.context is not None and not info.context.get("has_begun") and (doubts := self.implausible()):
            raise GazeforageError(*(f"rig.yaml: {doubt}" for doubt in doubts))
        return self

    def implausible(self) -> list[str]:
        """Return a sentence on each length that looks as if it were in metres, millimetres or inches."""
        lengths = (("width_cm", self.width_cm, _WIDTHS_CM), ("distance_cm", self.distance_cm, _DISTANCES_CM))
        doubts = [
            f"{name}: {length_cm:g} is implausible. Give centimetres, from {least} to {most}, "
            "and not metres, millimetres or inches."
            for name, length_cm, (least, most) in lengths
            if not least <= length_cm <= most
        ]
        if not doubts and self.size_px[0] / self.width_cm > _MOST_PX_IN_A_CM:
            doubts.append(
                f"width_cm: {self.width_cm:g} is implausible for {self.size_px[0]} px. "
                "Give centimetres, and not inches."
            )
        return doubts

    @property
    def distance_px(self) -> float:
        return self.distance_cm * self.size_px[0] / self.width_cm
