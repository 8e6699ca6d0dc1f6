"""What all parts of a protocol share: they are frozen, strict about keys, and take sizes in degrees."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from gazeforage.stimuli.geometry import extent_px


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
Channel = Annotated[int, Field(ge=0, le=255), _Numeric]
Rgb = tuple[Channel, Channel, Channel]


class Settings(BaseModel):
    """Any `*_px` key may be given as `*_deg` when the validation context holds `distance_px`."""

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
        if not isinstance(given, dict) or not info.context:
            return given
        converted = dict(given)
        for pixels in cls.model_fields:
            degrees = pixels.removesuffix("_px") + "_deg"
            if not pixels.endswith("_px") or degrees not in given:
                continue
            if pixels in given:
                raise ValueError(f"give {pixels} or {degrees}, not both")
            converted[pixels] = _to_pixels(degrees, converted.pop(degrees), info.context["distance_px"])
        return converted


def _to_pixels(key: str, size_deg: Any, distance_px: float) -> Any:
    if isinstance(size_deg, list):
        return [_to_pixels(key, side, distance_px) for side in size_deg]
    if isinstance(size_deg, bool) or not isinstance(size_deg, int | float) or not 0 <= size_deg < 180:
        raise ValueError(f"{key} must be a number from 0 to 180, with a decimal point; found {size_deg}")
    return round(extent_px(size_deg, distance_px=distance_px))
