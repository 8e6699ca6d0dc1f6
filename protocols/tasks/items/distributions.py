"""Values that are drawn for each item: `{any_of: [...]}`, `{normal: [mean, sd]}`, and colours on a line.

They are not `Settings`, so a level replaces one whole.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from PIL import ImageColor
from pydantic import (
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    with_config,
)
from typing_extensions import TypedDict

from gazeforage.protocols.planning.randomness import one_of
from gazeforage.protocols.schema.colours import read_colour
from gazeforage.protocols.schema.settings import Real
from gazeforage.protocols.schema.typed import Typed
from gazeforage.stimuli.cielab import colour_between
from gazeforage.stimuli.geometry import Colour

MAX_CHOICES = 1000
_DECIMALS = 3
"""What is drawn is rounded, so that any computer gets the same."""
_NUMBER = TypeAdapter(Real, config=ConfigDict(allow_inf_nan=False))
_CLOSED = ConfigDict(extra="forbid")
T = TypeVar("T")
Reader = Callable[[Any, ValidationInfo], Any]


class Distribution:
    def as_written(self) -> dict[str, Any]:
        """Return it as a protocol gives it."""
        raise NotImplementedError

    def __str__(self) -> str:
        """A design's digest holds this."""
        return json.dumps(self.as_written(), ensure_ascii=False)


@dataclass(frozen=True)
class AnyOf(Distribution, Generic[T]):
    """Each of `choices` is equally likely."""

    choices: tuple[T, ...]

    def as_written(self) -> dict[str, Any]:
        return {"any_of": [_as_written(choice) for choice in self.choices]}


@dataclass(frozen=True)
class Normal(Distribution):
    """What falls outside the setting's range, from `least` to `most`, takes the nearer end of it."""

    mean: float
    sd: float
    least: float = -math.inf
    most: float = math.inf

    def as_written(self) -> dict[str, Any]:
        return {"normal": [self.mean, self.sd]}

    def at(self, sds: float) -> float:
        """Return the value that lies so many SDs above the mean."""
        return round(min(self.most, max(self.least, self.mean + sds * self.sd)), _DECIMALS)


@dataclass(frozen=True)
class ColourLine(Distribution):
    """Colours on the straight line in CIELAB between two, where `start` is 0 and `end` is 1."""

    start: str | Colour
    end: str | Colour
    share: Normal

    def as_written(self) -> dict[str, Any]:
        return {"from": _as_written(self.start), "to": _as_written(self.end), **self.share.as_written()}

    def at(self, sds: float) -> Colour:
        return colour_between(rgb_of(self.start), rgb_of(self.end), self.share.at(sds))


def rgb_of(colour: str | Colour) -> Colour:
    if not isinstance(colour, str):
        return colour
    red, green, blue, *_ = ImageColor.getrgb(colour)
    return red, green, blue


def drawn(value: Any, rng: np.random.Generator) -> Any:
    """Return one draw. A plain value is itself, and uses no random number."""
    if isinstance(value, AnyOf):
        return one_of(rng, value.choices)
    if isinstance(value, Normal | ColourLine):
        return value.at(NormalDist().inv_cdf(max(rng.random(), 1e-12)))
    return value


def choices_of(value: Any, sds: float = 0) -> tuple[Any, ...]:
    """Return each choice of `any_of`; or of a normal distribution its mean, or so many SDs above that."""
    if isinstance(value, AnyOf):
        return tuple(dict.fromkeys(value.choices))
    return (value.at(sds) if isinstance(value, Normal | ColourLine) else value,)


def _as_written(value: Any) -> Any:
    if isinstance(value, Distribution):
        return value.as_written()
    return list(value) if isinstance(value, tuple) else value


@with_config(_CLOSED)
class _AnyOfForm(TypedDict, Generic[T]):
    any_of: list[T]


@with_config(_CLOSED)
class _NormalForm(TypedDict):
    normal: tuple[float, float]


_ColourForm = str | tuple[int, int, int]
_LineForm = TypedDict("_LineForm", {"from": _ColourForm, "to": _ColourForm, "normal": tuple[float, float]})
WRITTEN = PlainSerializer(_as_written)
"""Stores a value as a protocol gives it."""


def one_or_any_of(read: Reader, form: Any) -> PlainValidator:
    """Return the validator of a value that `read` reads, or `any_of` such. `form` is its type for editors."""
    forms = form | _AnyOfForm[form] | None
    return PlainValidator(partial(_one_or_any_of, read, ""), json_schema_input_type=forms)


def number_from(least: float, most: float, meaning: str = "") -> PlainValidator:
    """Return the validator of a number in a range, or of a distribution of such."""

    def read(given: Any, _: ValidationInfo | None = None) -> float:
        return _number(given, least, most, meaning)

    def validate(given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, dict) and given.keys() == {"normal"}:
            return _normal(given["normal"], least, most, meaning)
        return _one_or_any_of(read, " or {normal: [mean, sd]}", given, info)

    number = Annotated[float, Field(ge=least, le=most)]
    return PlainValidator(validate, json_schema_input_type=number | _AnyOfForm[float] | _NormalForm | None)


def _colours(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, dict) and given.keys() == {"from", "to", "normal"}:
        share = _normal(given["normal"], 0, 1, " 0 is the colour `from`, and 1 the colour `to`")
        return ColourLine(_colour(given["from"], info), _colour(given["to"], info), share)
    return _one_or_any_of(_colour, " or {from: A, to: B, normal: [mean, sd]}", given, info)


COLOURS = PlainValidator(
    _colours, json_schema_input_type=_ColourForm | _AnyOfForm[_ColourForm] | _LineForm | None
)
"""The validator of a colour, or of a distribution of colours."""


def _colour(given: Any, info: ValidationInfo) -> str | Colour:
    """A name is kept, since tables and Methods call a kind by it."""
    rgb = read_colour(given, info)
    return given.lower() if isinstance(given, str) else rgb


def _one_or_any_of(read: Reader, other_forms: str, given: Any, info: ValidationInfo) -> Any:
    if given is None or isinstance(given, Distribution):
        return given
    if not isinstance(given, dict):
        return read(given, info)
    if given.keys() != {"any_of"}:
        found = ", ".join(map(str, given)) or "nothing"
        raise ValueError(f"give one value, or {{any_of: [...]}}{other_forms}; found {found}")
    choices = given["any_of"]
    if not isinstance(choices, list | tuple) or not 1 <= len(choices) <= MAX_CHOICES:
        raise ValueError(f"any_of needs a list of 1 to {MAX_CHOICES} values in square brackets")
    return AnyOf(tuple(read(choice, info) for choice in choices))


def _normal(given: Any, least: float, most: float, meaning: str) -> Normal:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(f"normal needs [mean, sd], with decimal points; found {given}")
    try:
        sd = _number(given[1], 0, most - least, "")
    except ValueError as error:
        raise ValueError(f"the sd {error}") from None
    return Normal(_number(given[0], least, most, meaning), sd, least, most)


def _number(given: Any, least: float, most: float, meaning: str) -> float:
    need = f"must be a number from {least:g} to {most:g}; found {given}"
    if isinstance(given, list):
        raise ValueError(f"{need}. To draw one for each item, write {{any_of: {given}}}")
    try:
        number: float = _NUMBER.validate_python(given.value if isinstance(given, Typed) else given)
    except ValidationError:
        raise ValueError(f"{need}. Write numbers with a decimal point, and no unit") from None
    if not least <= number <= most:
        raise ValueError(f"{need}.{meaning}".removesuffix("."))
    return number
