"""The settings that can differ from trial to trial: what `trial.settings` holds."""

from collections.abc import Callable
from typing import Any, Literal, Self, TypeVar

from pydantic import (
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.functional_validators import ModelWrapValidatorHandler

from gazeforage.protocols.schema.colours import Rgb
from gazeforage.protocols.schema.sections import BUILT_IN, is_task, section_named
from gazeforage.protocols.schema.settings import (
    Count,
    Period,
    Pixels,
    Place,
    Seconds,
    Settings,
    refuse_null,
)
from gazeforage.protocols.schema.sounds import Sound
from gazeforage.protocols.schema.texts import LANGUAGES, Texts
from gazeforage.protocols.schema.typed import as_typed

Checked = TypeVar("Checked")
Fault = dict[str, Any]
"""One of the faults in pydantic's `ValidationError`."""


class Look(Settings):
    """A colour is a CSS name, `#rrggbb`, or red, green and blue from 0 to 255."""

    FIXED = ("font",)
    PATHS = ("font",)

    background: Rgb = (128, 128, 128)
    """Behind everything."""
    ink: Rgb = (0, 0, 0)
    """Text, dots, outlines and the uncertainty circle."""
    warning: Rgb = (200, 0, 0)
    """The score after a click on a distractor."""
    text_px: Pixels = Field(28, le=200)
    """Height of text."""
    page_px: tuple[Pixels, Pixels] = (1024, 768)
    """Width and height of the area used by instructions, memorisation and its tests."""
    line_px: Pixels = Field(2, le=50)
    """Width of outlines and of the uncertainty circle."""
    font: str | None = None
    """A TrueType file, for scripts that DejaVu Sans lacks."""
    hints: bool = True
    """Show the `hint_` texts: what calibration is for, what to do on the report screens, and
    the trial's number. The wheel then sizes the circle too, and Backspace takes back the click."""


class StartDot(Settings):
    """The dot that gaze must rest on before the array or scene appears."""

    radius_px: Pixels = Field(6, le=200)
    """Size of the dot."""
    tolerance_px: Pixels = 50
    """How near gaze must be."""
    dwell_s: Seconds = 0.3
    """How long gaze must stay."""
    timeout_s: Period = 10.0
    """After this long, the operator is offered a recalibration."""


class Breaks(Settings):
    """Scheduled rests. Every block also opens with a screen that waits for the participant."""

    after_blocks: tuple[Count, ...] = ()
    """Positions in the running order, from 1, after which there is a break."""
    every_trials: Count | None = None
    """A break after every so many trials."""
    min_s: Seconds = 30.0
    """How long before the participant may go on."""


class TrialSettings(Settings):
    """The protocol's settings, with the levels and the `set` of one trial laid over them.

    Each task's own settings are the attribute with its name, such as `foraging`.
    """

    FIXED = ("language",)

    model_config = ConfigDict(extra="allow")  # the tasks' sections

    language: Literal["en", "es"] = "en"
    """Language of the built-in texts."""
    dead_time_s: Period | None = Field(0.15, le=1)
    """A second press this soon after the first, at the same place, is logged and has no effect."""
    breaks: Breaks = Breaks()
    look: Look = Look()
    start_dot: StartDot = StartDot()
    texts: Texts = Field(default_factory=dict, validate_default=True)
    sounds: dict[str, Sound] = Field(default_factory=dict)
    """What is heard, and when: a WAV, FLAC, OGG or MP3 file of up to 60 s, a tone, or null. `right` and
    `wrong` come as a trial ends, by its column `correct`; `target` and `distractor` as one is taken in
    foraging; and a screen's name, such as `cue`, as that screen appears."""

    @field_validator("sounds", mode="before")
    @classmethod
    def _may_be_empty(cls, given: Any) -> Any:
        return {} if given is None else given

    @field_validator("texts", mode="before")
    @classmethod
    def _fill_texts(cls, given: Any, info: ValidationInfo) -> Any:
        built_in = LANGUAGES[info.data.get("language", "en")]
        return {**built_in, **(given or {})} if isinstance(given or {}, dict) else given

    @field_validator("start_dot", mode="before")
    @classmethod
    def _has_a_dot(cls, given: Any) -> Any:
        return refuse_null(given, "Delete the line for the usual dot, or set dwell_s to 0 for a brief one")

    @model_validator(mode="wrap")
    @classmethod
    def _with_sections(
        cls, given: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        """Check each key that is not a field as the section of an installed task."""
        if not isinstance(given, dict):
            return handler(given)
        given = {name: {} for name in BUILT_IN} | given
        faults: list[Fault] = []
        for name in [name for name in given if name not in cls.model_fields]:
            section = given.pop(name)
            if not is_task(name):
                faults.append({"type": "extra_forbidden", "loc": (name,), "input": section})
                continue
            try:
                model = section_named(name).Settings
                given[name] = model.model_validate(as_typed(model, section), context=info.context)
            except ValidationError as error:
                faults += faults_in(error, (name,))
        return validated_or_raise(given, handler, faults)

    def of(self, task: str) -> Any:
        """Return the settings of the task with this name."""
        sections = self.__pydantic_extra__ or {}  # `getattr` would first fail, which is slow
        return sections.get(task) or section_named(task).Settings()


def faults_in(error: ValidationError, place: Place = ()) -> list[Fault]:
    """Return an error's faults, as lying under `place`."""
    return [{**fault, "loc": (*place, *fault["loc"])} for fault in error.errors()]


def value_fault(place: Place, message: str) -> Fault:
    return {"type": "value_error", "loc": place, "input": None, "ctx": {"error": ValueError(message)}}


def validated_or_raise(given: Any, handler: Callable[[Any], Checked], faults: list[Fault]) -> Checked:
    """Return what pydantic makes of `given`, or raise its faults and these together."""
    try:
        settings = handler(given)
    except ValidationError as error:
        faults = [*faults_in(error), *faults]
    if faults:
        raise ValidationError.from_exception_data("settings", faults)  # type: ignore[arg-type]
    return settings
