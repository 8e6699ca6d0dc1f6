"""Colours as people type them: a CSS name, `#rrggbb`, or red, green and blue from 0 to 255."""

from typing import Annotated, Any

from PIL import ImageColor
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, ValidationInfo

from gazeforage.protocols.schema.settings import Real, Whole
from gazeforage.stimuli.errors import closest
from gazeforage.stimuli.geometry import Colour

_FORMS = "Give a CSS name, #rrggbb, or red, green and blue from 0 to 255, such as [255, 128, 0]"
_Channel = Annotated[Whole, Field(ge=0, le=255)]
_CHANNELS = TypeAdapter(tuple[_Channel, _Channel, _Channel])
_NUMBERS = TypeAdapter(tuple[Real, ...])


def read_colour(given: Any, info: ValidationInfo) -> Colour:
    """Return red, green and blue. Only a file is validated with a context: a journal's colours stand."""
    is_from_a_file = info.context is not None
    if given is None:
        raise ValueError(f"a colour is needed here. {_FORMS}")
    if isinstance(given, str):
        return _named(given, is_from_a_file=is_from_a_file)
    try:
        if is_from_a_file and isinstance(given, list):  # a tuple has been read before
            _refuse_other_scales(_NUMBERS.validate_python(given))
        return _CHANNELS.validate_python(given)
    except ValidationError:
        raise ValueError(f"{given} is not a colour. {_FORMS}") from None


def _named(name: str, *, is_from_a_file: bool) -> Colour:
    try:
        red, green, blue, *opacity = ImageColor.getrgb(name)
    except ValueError:
        raise ValueError(f"{name} is not a colour.{closest(name, ImageColor.colormap)} {_FORMS}") from None
    if is_from_a_file and opacity not in ([], [255]):
        raise ValueError(f"{name} is see-through, and colours are solid. {_FORMS}")
    if is_from_a_file and max(red, green, blue) > 255:
        raise ValueError(f"{name} is not a colour. {_FORMS}")
    return red, green, blue


def _refuse_other_scales(numbers: tuple[float, ...]) -> None:
    """matplotlib counts from 0 to 1, and PsychoPy from -1 to 1. On our scale, all of those are black."""
    if any(numbers) and all(abs(number) <= 1 for number in numbers):
        typed = ", ".join(f"{number:g}" for number in numbers)
        raise ValueError(f"[{typed}] seems to be on a scale that ends at 1, and would be black. {_FORMS}")


Rgb = Annotated[Colour, BeforeValidator(read_colour)]
