"""What all parts of a protocol share: they are frozen, strict about keys, and take sizes in degrees."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import find_path
from gazeforage.stimuli.geometry import extent_px

Place = tuple[str | int, ...]
"""The way to a setting in a protocol, such as `("blocks", 2, "trials")`."""


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed here, not true or false")
    return value


_Numeric = BeforeValidator(_not_boolean)
Whole = Annotated[int, _Numeric]
Real = Annotated[float, _Numeric]
Seconds = Annotated[float, Field(ge=0, le=3600), _Numeric]
Period = Annotated[float, Field(gt=0, le=3600), _Numeric]
Pixels = Annotated[int, Field(ge=1, le=8192), _Numeric]
_DEGREES: TypeAdapter[float] = TypeAdapter(Annotated[Real, Field(ge=0, lt=180)])
MAX_TRIALS = 20_000
Count = Annotated[Whole, Field(ge=1, le=MAX_TRIALS)]


class SettingError(GazeforageError):
    """A fault of the setting at `place`. Whoever read the protocol's file adds the line.

    Parameters
    ----------
    messages
        Each is a sentence that says what is wrong, and what to do.
    place
        The keys that lead to the setting, such as `("foraging", "rows")`.
    """

    def __init__(self, *messages: str, place: Place = ()) -> None:
        super().__init__(*messages)
        self.place = place


def pixel_key(key: Any) -> Any:
    """Return the key that one in degrees stands for: `item_px` for `item_deg`. Any other stays."""
    return re.sub(r"_deg(_s)?$", r"_px\1", key) if isinstance(key, str) else key


class Settings(BaseModel):
    """Base of a task's settings: a frozen pydantic model, in which a misspelt key is an error.

    Give each setting a type, a default and a docstring. One whose name ends in `_px` or `_px_s` may be
    given in `_deg` or `_deg_s` in the protocol, and is converted with the rig's viewing distance.

    Attributes
    ----------
    FIXED
        Settings that say which stimuli are loaded. They cannot differ by block, group or trial.
    PATHS
        Settings that name files. The files may move; what they hold is compared instead.
    BLOCK_KEYS
        Settings that may be written straight in an entry of `blocks`, without `set`.
    ONE_OF
        Settings of which only one may be given. A level that gives one takes away the others.
    FRACTIONAL
        Sizes that keep their fractions of a pixel when they are given in degrees.
    """

    FIXED: ClassVar[tuple[str, ...]] = ()
    PATHS: ClassVar[tuple[str, ...]] = ()
    BLOCK_KEYS: ClassVar[tuple[str, ...]] = ()
    ONE_OF: ClassVar[tuple[str, ...]] = ()
    FRACTIONAL: ClassVar[tuple[str, ...]] = ()

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _degrees_to_pixels(cls, given: Any, info: ValidationInfo) -> Any:
        if given is None:  # a heading with nothing, or only comments, under it
            return {}
        if not isinstance(given, dict) or "distance_px" not in (info.context or {}):
            return given
        converted = dict(given)
        for key in given:
            pixels = pixel_key(key)
            if pixels == key or pixels not in cls.model_fields:
                continue
            if pixels in given:
                raise ValueError(f"give {pixels} or {key}, not both")
            decimals = 2 if pixels in cls.FRACTIONAL or key.endswith("_s") else None
            distance_px = (info.context or {})["distance_px"]
            converted[pixels] = _to_pixels(key, converted.pop(key), distance_px, decimals)
        return converted


def _to_pixels(key: str, size_deg: Any, distance_px: float, decimals: int | None) -> Any:
    if size_deg is None:
        return None
    if isinstance(size_deg, list):
        return [_to_pixels(key, side, distance_px, decimals) for side in size_deg]
    if isinstance(size_deg, dict):  # a distribution
        return {form: _to_pixels(key, sizes, distance_px, decimals) for form, sizes in size_deg.items()}
    try:
        size_px = extent_px(_DEGREES.validate_python(size_deg), distance_px=distance_px)
    except ValidationError:
        message = f"{key} must be a number from 0 to 180, with a decimal point; found {size_deg}"
        raise ValueError(message) from None
    return round(size_px, decimals)


def refuse_null(given: Any, remedy: str) -> Any:
    """For a group of settings that cannot be switched off."""
    if given is None:
        raise ValueError(f"this cannot be null or empty. {remedy}")
    return given


def model_in(annotation: Any) -> Any:
    """Return the settings class in an annotation such as `tuple[Block, ...]`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, get_args(annotation))), None)


def parts_of(value: Any, place: Place = ()) -> Iterator[tuple[Place, Settings]]:
    """Yield some settings, and all that lie within them, each with its place."""
    inner: Any = ()
    if isinstance(value, Settings):
        yield place, value
        inner = value
    elif isinstance(value, dict):
        inner = value.items()
    elif isinstance(value, tuple):
        inner = enumerate(value)
    for step, each in inner:
        yield from parts_of(each, (*place, step))


def path_settings(settings: Settings) -> list[Place]:
    """Return the place of each setting that names a file."""
    return [(*place, key) for place, part in parts_of(settings) for key in part.PATHS]


def path_named(folder: Path, typed: str, *place: str | int) -> Path:
    """Return the file or folder that the setting at `place` names, starting from the study's `folder`."""
    try:
        return find_path(folder, typed)
    except GazeforageError as error:
        raise SettingError(*error.args, place=place) from None
