"""`staircases`: settings that follow a participant's answers."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from gazeforage.protocols.schema.paths import group_under, overlay_at, path_to, place_at, types_at
from gazeforage.protocols.schema.settings import Count, Real, Settings
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.geometry import extent_deg, extent_px

MAX_VALUES = 200
_DECIMALS = 6
_SLACK = 0.05
"""Of a frame or a pixel, so that a `min` of 0.017 s allows one frame at 60 Hz."""
_OWN_KEYS = {
    "up-down": ("start", "step", "down", "up", "min", "max"),
    "quest-plus": ("values", "aim", "chance", "lapse"),
}
_NEEDED = {"up-down": ("start", "step", "min", "max"), "quest-plus": ("values",)}


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
_Steps = Annotated[tuple[Annotated[Real, Field(gt=0)], ...], BeforeValidator(as_list)]


class Staircase(Settings):
    """It makes a setting harder after right answers, and easier after wrong ones.

    Its name becomes a column of `trials`, which holds the value that was shown.
    """

    sets: str
    """The path of a setting that is a number, such as `search.show_s`. The values are in its unit."""
    by: str = "correct"
    """The true-or-false column of `trials` that moves it. A trial with an empty cell there does not."""
    method: Literal["up-down", "quest-plus"] = "up-down"
    """`up-down` takes steps. `quest-plus` shows the value that says most about a Weibull function."""
    harder: Literal["lower", "higher"] = "lower"
    """Which values are harder: `lower` for a duration or a contrast, `higher` for a set size."""
    for_each: Names = ()
    """Factors whose levels each get a staircase of their own, interleaved."""
    start: Real | None = None
    """Up-down: the first value."""
    step: _Steps = Field((), max_length=20)
    """Up-down: the size of a step. Given a list, each reversal brings in the next size."""
    down: Count = 3
    """Up-down: so many right answers in a row make it harder. 2 tracks 71 % right, and 3 tracks 79 %."""
    up: Count = 1
    """Up-down: so many wrong answers in a row make it easier."""
    min: Real | None = None
    """Up-down: the least value."""
    max: Real | None = None
    """Up-down: the greatest value."""
    values: tuple[Real, ...] = Field((), max_length=MAX_VALUES)
    """QUEST+: the values that it may show."""
    aim: Real = Field(0.75, gt=0, lt=1)
    """QUEST+: the share of right answers at its estimate."""
    chance: Real = Field(0.5, ge=0, lt=1)
    """QUEST+: the share that guessing gets right."""
    lapse: Real = Field(0.02, gt=0, lt=0.5)
    """QUEST+: the share that is wrong however easy the trial."""
    refresh_hz: SkipJsonSchema[float | None] = None
    """Not typed, but taken from the rig, if it sets a duration."""
    distance_px: SkipJsonSchema[float | None] = None
    """Not typed, but taken from the rig, if it sets a size in degrees."""

    @field_validator("sets")
    @classmethod
    def _is_a_number(cls, path: str) -> str:
        if not {int, float} & {each for each in types_at(path) if isinstance(each, type)}:
            raise ValueError(f"{path} is not a number, so no staircase can move it. Name a setting that is")
        first, second, *_ = *place_at(path), None
        if second in getattr(group_under(TrialSettings, str(first)), "FIXED", ()):
            raise ValueError(f"{path} is the same for the whole study, so no staircase can move it")
        return path

    @field_validator("refresh_hz", "distance_px")
    @classmethod
    def _is_not_typed(cls, given: float | None, info: ValidationInfo) -> float | None:
        if given is not None and info.context is not None:
            raise ValueError("this is taken from the rig. Remove it")
        return given

    @model_validator(mode="after")
    def _whole(self) -> Self:
        fields = type(self).model_fields
        for method, keys in _OWN_KEYS.items():
            given = [key for key in keys if getattr(self, key) != fields[key].default]
            if given and method != self.method:
                raise ValueError(f"{given[0]} is for `method: {method}`. Remove it, or write that method")
        if missing := [key for key in _NEEDED[self.method] if getattr(self, key) in (None, ())]:
            raise ValueError(f"the method {self.method} needs {', '.join(missing)} too")
        low, high = self.span
        if self.start is not None and not (low <= self.start <= high and low < high):
            raise ValueError("min must be less than max, and start must lie from one to the other")
        if self.method == "quest-plus" and len(set(self.values)) < 3:
            raise ValueError("list at least 3 different values")
        if self.method == "quest-plus" and not self.chance < self.aim < 1 - self.lapse:
            raise ValueError(f"aim must lie between chance, {self.chance:g}, and {1 - self.lapse:g}")
        return self

    @property
    def span(self) -> tuple[float, float]:
        """The least and the greatest value."""
        ends = [*self.values, *(end for end in (self.min, self.max) if end is not None)]
        return (min(ends), max(ends)) if self.values else (ends[0], ends[1])


class Scale:
    """The values of a staircase that can be shown. Its units are frames, pixels, or the setting's own."""

    def __init__(self, staircase: Staircase) -> None:
        self._staircase = staircase
        self._is_whole = staircase.refresh_hz is not None or float not in types_at(staircase.sets)
        low, high = map(self._in_units, staircase.span)
        if self._is_whole:
            is_listed = bool(staircase.values)
            low = round(low) if is_listed else math.ceil(low - _SLACK)
            high = round(high) if is_listed else math.floor(high + _SLACK)
        self._low = max(low, 1) if staircase.refresh_hz else low
        self._high = high

    @property
    def has_room(self) -> bool:
        return self._low < self._high

    def _in_units(self, value: float) -> float:
        if self._staircase.distance_px is not None:
            return extent_px(value, distance_px=self._staircase.distance_px)
        return value * (self._staircase.refresh_hz or 1)

    def _as_value(self, units: float) -> float:
        units = min(max(units, self._low), self._high)
        if self._staircase.distance_px is not None:
            return round(extent_deg(units, distance_px=self._staircase.distance_px), _DECIMALS)
        return float(round(units / (self._staircase.refresh_hz or 1), _DECIMALS))

    def nearest(self, value: float) -> float:
        low, high = self._staircase.span
        units = self._in_units(min(max(value, low), high))
        return self._as_value(math.floor(round(units, 3) + 0.5) if self._is_whole else units)

    @property
    def first(self) -> float:
        """Its start; or with none, the easiest of its values."""
        staircase = self._staircase
        easiest = staircase.span[1 if staircase.harder == "lower" else 0]
        return self.nearest(easiest if staircase.start is None else staircase.start)

    def moved(self, value: float, step: float) -> float:
        """Return the value after a step. It goes at least one unit, and equally far up and down."""
        if not self._is_whole:
            return self.nearest(value + step)
        units = self._in_units(value)
        size = abs(self._in_units(value + step) - units)
        return self._as_value(round(units) + math.copysign(max(1, math.floor(round(size, 3) + 0.5)), step))

    def overlay(self, value: float) -> dict[str, Any]:
        """Return the overlay, in pixels, that shows a value."""
        staircase = self._staircase
        if staircase.refresh_hz is None and self._is_whole:
            value = round(self._in_units(value))
        elif staircase.distance_px is not None:
            value = round(self._in_units(value), 2)
        return overlay_at(path_to(place_at(staircase.sets)), value)
