"""Kinds of item as a protocol gives them, for both tasks, and the way from a kind to one item."""

import itertools
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import Annotated, Any, Self, get_args

import numpy as np
from msgspec import structs
from pydantic import Field, TypeAdapter, ValidationError, ValidationInfo, model_validator

from gazeforage.protocols.schema.settings import Settings, Whole
from gazeforage.protocols.tasks.items.distributions import (
    COLOURS,
    WRITTEN,
    AnyOf,
    ColourLine,
    Normal,
    choices_of,
    drawn,
    number_from,
    one_or_any_of,
    rgb_of,
)
from gazeforage.stimuli.errors import closest
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.appearance import STROKED, Appearance, Shape
from gazeforage.stimuli.items.cutouts import object_key

MAX_COUNT = 4096
MAX_SIZE_PX = 1024
MAX_LAYERS = 3
MAX_CHARACTERS = 40
MAX_TYPICAL = 64
LARGEST_SDS = 3
_MOST_OUTLINES = 4096
_TAKE_ROOM = ("shape", "text", "rotation", "size_px", "width_px")
FIGURES = ("shape", "text", "picture")
"""An item is one of these."""
_SHAPES = {shape.lower(): shape for shape in get_args(Shape)}
_ALSO_CALLED = {"circle": "disc", "disk": "disc", "line": "bar", "rectangle": "bar", "plus": "cross"}
_TRUTH = TypeAdapter(bool)


def _shape(given: Any, _: ValidationInfo) -> Any:
    typed = str(given).strip().lower()
    if typed not in _SHAPES:
        hint = closest(_ALSO_CALLED.get(typed, typed), list(_SHAPES.values()))
        shapes = ", ".join(_SHAPES.values())
        raise ValueError(f"{given} is not a shape.{hint} The shapes are {shapes}. For a letter, use `text`")
    return _SHAPES[typed]


def _words(given: Any, _: ValidationInfo) -> str:
    if isinstance(given, list):
        raise ValueError(f"give one. To draw one for each item, write {{any_of: {given}}}")
    if not isinstance(given, str | int | float) or not str(given).strip():
        raise ValueError("this is empty. If it is a sign such as # or *, put it in quotes")
    return str(given).lower() if isinstance(given, bool) else str(given)


def _text(given: Any, info: ValidationInfo) -> str:
    text = unicodedata.normalize("NFC", _words(given, info).strip())
    if len(text) > MAX_CHARACTERS or len(text.splitlines()) > 1:
        raise ValueError(f"an item's text is one line of at most {MAX_CHARACTERS} characters")
    return text


def _truth(given: Any, _: ValidationInfo) -> bool:
    try:
        return _TRUTH.validate_python(given)
    except ValidationError:
        raise ValueError(f"must be true or false; found {given}") from None


_Number = float | AnyOf[float] | Normal | None
_Size = Annotated[_Number, number_from(1, MAX_SIZE_PX, " That is in pixels"), WRITTEN]
_Share = Annotated[_Number, number_from(0, 1), WRITTEN]


class Looks(Settings):
    """How an item looks. Any value may be `{any_of: [...]}`, and any number `{normal: [mean, sd]}`."""

    PATHS = ("picture",)
    ONE_OF = FIGURES
    FRACTIONAL = ("size_px", "width_px", "period_px")

    shape: Annotated[Shape | AnyOf[Shape] | None, one_or_any_of(_shape, Shape), WRITTEN] = None
    """`disc`, `semicircle`, `square`, `triangle`, `diamond`, `cross`, `bar`, `T`, `L`, `C` or `gabor`."""
    text: Annotated[Any, one_or_any_of(_text, str | float), WRITTEN] = None  # Any keeps 007 as it was typed
    """A letter or a word, in the study's font."""
    picture: Annotated[str | AnyOf[str] | None, one_or_any_of(_words, str), WRITTEN] = None
    """A file, or the name of a built-in picture such as `owl`. It keeps its transparency."""
    colour: Annotated[str | Colour | AnyOf[str | Colour] | ColourLine | None, COLOURS, WRITTEN] = None
    """Of a shape or text: a CSS name, `#rrggbb`, or red, green and blue from 0 to 255. By default, the ink.
    `{from: A, to: B, normal: [mean, sd]}` draws it from the line in CIELAB on which A is 0 and B is 1."""
    rotation: Annotated[_Number, number_from(-360, 360), WRITTEN] = None
    """In degrees, clockwise. Upright, a bar and a Gabor's stripes are vertical, and a C opens rightwards."""
    size_px: _Size = None
    """The side of the square that it fills when upright; of a text, the height of a capital. By default
    `item_px`, or for what is `inside` half of the size around it."""
    width_px: _Size = None
    """Of a bar or a stroke, by default a fifth of the size; or of an outline, by default a tenth."""
    outline: Annotated[bool | AnyOf[bool] | None, one_or_any_of(_truth, bool), WRITTEN] = None
    """True leaves a shape hollow."""
    offset: _Share = None
    """Moves the stem of a T or L towards the other's place, from 0 to 1. At 0.5 they are one shape."""
    period_px: Annotated[_Number, number_from(2, MAX_SIZE_PX, " That is in pixels"), WRITTEN] = None
    """Of a Gabor: one light and one dark stripe. By default, a quarter of the size."""
    contrast: _Share = None
    """Of a Gabor, about the background, from 0 to 1. By default 1."""
    phase: Annotated[_Number, number_from(-1, 1, " It is in cycles, so 90° is 0.25"), WRITTEN] = None
    """Of a Gabor, in cycles, as in PsychoPy. At 0, the default, a light stripe runs through its middle."""
    inside: "Looks | None" = None
    """Another kind, drawn over the middle of this one. Its rotation is its own."""

    @property
    def layers(self) -> "tuple[Looks, ...]":
        """Itself, and all that is inside it."""
        return (self,) if self.inside is None else (self, *self.inside.layers)

    @property
    def said(self) -> dict[str, Any]:
        """The keys of this layer's look that are given, with their values."""
        return {key: value for key in _DRAWN_KEYS if (value := getattr(self, key)) is not None}

    @model_validator(mode="after")
    def _few_layers(self) -> Self:
        if len(self.layers) > MAX_LAYERS:
            raise ValueError(f"an item has at most {MAX_LAYERS} layers: itself, and two `inside`")
        return self


_DRAWN_KEYS = tuple(key for key in Looks.model_fields if key != "inside")
"""In the order in which they are drawn, which a stored seed relies on."""
_PlaceNumber = Annotated[Whole, Field(ge=1, le=MAX_COUNT)]


class Kind(Looks):
    """A kind of item: a `shape`, a `text` or a `picture`. What is a distribution is drawn for each item."""

    count: Whole | None = Field(None, ge=0, le=MAX_COUNT)
    """How many there are in an array."""
    places: tuple[_PlaceNumber, ...] | None = Field(None, min_length=1, max_length=MAX_COUNT)
    """The numbered places that it may take, from 1: a ring's from the top, clockwise; a grid's row by row."""
    visible: bool = True
    """Whether it is shown at first. One of `changes` can show it later."""


class Alteration(Looks):
    """What a change sets: some of a kind's keys. The others stay as they are."""

    visible: bool | None = None
    """Shows the items, or takes them away."""


def applies(key: str, shape: Shape | None, *, is_text: bool, is_hollow: bool) -> bool:
    """Return whether a key does anything to an item. One that is no shape and no text is a picture."""
    is_figure = shape not in (None, "gabor")
    if key == "colour":
        return is_figure or is_text
    if key == "outline":
        return is_figure
    if key == "width_px":
        return shape in STROKED or (is_figure and is_hollow)
    if key == "offset":
        return shape in ("T", "L")
    return shape == "gabor" or key not in ("period_px", "contrast", "phase")


def is_built_in(picture: str) -> bool:
    return not PurePath(picture).suffix


def picture_key(picture: str) -> str:
    """Return the gallery key of a kind's `picture`."""
    return object_key(picture) if is_built_in(picture) else key_of("cutout", picture)


def appearance_of(kind: Looks, rng: np.random.Generator, item_px: float, ink: Colour) -> Appearance:
    """Draw one item of a kind. A kind with no distribution uses no random number."""
    return altered(Appearance(float(item_px)), kind, rng, ink)


def altered(item: Appearance, change: Looks, rng: np.random.Generator, ink: Colour) -> Appearance:
    """Return an item with a change's `set` laid over it. Whether it is `visible` is the caller's to keep."""
    outer = _with_values(item, ink, **{key: drawn(value, rng) for key, value in change.said.items()})
    if change.inside is None:
        return outer
    return structs.replace(outer, inside=altered(_within(outer), change.inside, rng, ink))


def typical_appearances(kind: Looks, item_px: float, ink: Colour, sds: float = 0) -> tuple[Appearance, ...]:
    """Return a kind with each choice of `any_of`, and the mean of each `normal`: at most `MAX_TYPICAL`.

    `sds` takes each `normal` so many SDs above its mean, as a check of the largest items needs.
    """
    return typical_alterations(Appearance(float(item_px)), kind, ink, sds)


def typical_alterations(
    item: Appearance, change: Looks, ink: Colour, sds: float = 0
) -> tuple[Appearance, ...]:
    """Return what a change makes of an item, with distributions taken as in `typical_appearances`."""
    every = _laid_over(item, change, lambda value: choices_of(value, sds), ink)
    return tuple(dict.fromkeys(itertools.islice(every, MAX_TYPICAL)))


def roomiest(kind: Looks, item_px: float, changes: Sequence[Looks] = ()) -> list[Appearance]:
    """Return items that take all the room that a kind can, as it is drawn or as changes leave it.

    They allow for every rotation that can be drawn, and for sizes up to 3 SDs above their mean.
    """
    looks = _outlines([Appearance(float(item_px))], kind)
    for change in changes:
        looks = list(dict.fromkeys([*looks, *_outlines(looks, change)]))
    return looks


def _outlines(items: Sequence[Appearance], looks: Looks) -> list[Appearance]:
    outline = _outline_of(looks)
    every = (after for item in items for after in _laid_over(item, outline, _extremes, (0, 0, 0)))
    return list(dict.fromkeys(itertools.islice(every, _MOST_OUTLINES)))


def _outline_of(looks: Looks) -> Looks:
    """Return only those keys that the room for an item depends on."""
    kept = {key: value for key, value in looks.said.items() if key in _TAKE_ROOM}
    if looks.picture is not None:
        kept["picture"] = "any"
    for key in ("size_px", "width_px"):
        if key in kept:
            kept[key] = max(choices_of(kept[key], LARGEST_SDS))
    if "text" in kept:
        kept["text"] = max(choices_of(kept["text"]), key=lambda text: Appearance(1, text=text).extent_px)
    return Looks.model_construct(**kept, inside=looks.inside and _outline_of(looks.inside))


def _extremes(value: Any) -> tuple[Any, ...]:
    """Only a rotation is still a normal distribution here, and its widest may be anywhere in its range."""
    if isinstance(value, Normal):
        return tuple(value.at(sds) for sds in np.linspace(-LARGEST_SDS, LARGEST_SDS, 61).tolist())
    return choices_of(value)


def _laid_over(
    item: Appearance, looks: Looks, values_of: Callable[[Any], tuple[Any, ...]], ink: Colour
) -> Iterator[Appearance]:
    said = looks.said
    for values in itertools.product(*map(values_of, said.values())):
        outer = _with_values(item, ink, **dict(zip(said, values, strict=True)))
        if looks.inside is None:
            yield outer
            continue
        for inner in _laid_over(_within(outer), looks.inside, values_of, ink):
            yield structs.replace(outer, inside=inner)


def _within(item: Appearance) -> Appearance:
    return item.inside or Appearance(item.size_px / 2)


@lru_cache(maxsize=4096, typed=True)
def _with_values(item: Appearance, ink: Colour, /, **values: Any) -> Appearance:
    """A new shape, text or picture takes the old one's place, and what does not apply to it is dropped."""
    keys = structs.asdict(item)
    if values.keys() & FIGURES:
        keys |= dict.fromkeys(FIGURES)
    keys |= values
    if "picture" in values:
        keys["picture"] = picture_key(values["picture"])
    keys["colour"] = rgb_of(keys["colour"] or ink)
    is_text = keys["text"] is not None
    used = [key for key in keys if applies(key, keys["shape"], is_text=is_text, is_hollow=keys["outline"])]
    return Appearance(**{key: keys[key] for key in used})
