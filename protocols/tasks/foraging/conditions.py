"""Foraging conditions: the kinds of item, what the targets are worth and how many there are."""

import math
from fractions import Fraction
from pathlib import PurePath
from typing import Annotated, Any, Self

from PIL import ImageColor
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from gazeforage.protocols.schema.colours import read_colour
from gazeforage.protocols.schema.settings import Real, Settings, Whole
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.cutouts import Shape, object_key

Points = Annotated[Whole, Field(ge=-9999, le=9999)]


class Distractor(Settings):
    """A `picture`, or a `shape` with its `colour`."""

    PATHS = ("picture",)

    picture: str | None = None
    """A file, or the name of a built-in picture such as `owl`. It keeps its transparency."""
    shape: Shape | None = None
    """`disc`, `square`, `triangle` or `diamond`."""
    colour: str | Colour | None = None
    """A CSS name, `#rrggbb`, or red, green and blue from 0 to 255."""
    count: Whole = Field(ge=0, le=4096)
    """How many there are in an array."""

    @field_validator("colour", mode="before")
    @classmethod
    def _is_a_colour(cls, given: Any, info: ValidationInfo) -> Any:
        """A name is kept, since the tables call the kind by it."""
        if given is None:
            return None
        rgb = read_colour(given, info)
        return given.lower() if isinstance(given, str) else rgb

    @model_validator(mode="after")
    def _one_look(self) -> Self:
        if (self.picture is None) == (self.shape is None):
            raise ValueError("give a picture, or a shape with its colour, but not both")
        if (self.shape is None) != (self.colour is None):
            raise ValueError("a shape needs a colour, and a picture takes none")
        return self

    @property
    def rgb(self) -> Colour | None:
        if isinstance(self.colour, str):
            red, green, blue, *_ = ImageColor.getrgb(self.colour)
            return red, green, blue
        return self.colour

    @property
    def is_built_in(self) -> bool:
        return self.picture is not None and not PurePath(self.picture).suffix

    @property
    def name(self) -> str:
        """What the tables call it, such as `red disc`."""
        if self.picture is not None:
            return self.picture
        colour = "#{:02x}{:02x}{:02x}".format(*self.colour) if isinstance(self.colour, tuple) else self.colour
        return f"{colour} {self.shape}"

    @property
    def key(self) -> str:
        """Its key in the gallery."""
        if self.picture is None:
            return f"shape/{self.name}"
        return object_key(self.picture) if self.is_built_in else key_of("cutout", self.picture)


class Target(Distractor):
    """A `picture`, or a `shape` with its `colour`. Targets are numbered as they are listed."""

    value: Points = 1
    """Points for one."""


MAX_TARGETS = 64


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _alternatives(value: Any) -> Any:
    """Read `4` and `[2, 4]` as the only alternative, and `[[2, 4], [4, 8]]` as two."""
    value = _listed(value)
    return value if not value or any(isinstance(part, list | tuple) for part in value) else [value]


_Some = Field(min_length=1, max_length=100)
_PerTarget = Field(min_length=1, max_length=MAX_TARGETS)
_Values = Annotated[tuple[Points, ...], _PerTarget]
_Shares = Annotated[tuple[Annotated[Real, Field(ge=0)], ...], _PerTarget]
_Counts = Annotated[tuple[Annotated[Whole, Field(ge=0)], ...], _PerTarget]


class Condition(Settings):
    """One kind of array: `values` for targets that are drawn from the pool, or `targets` by name."""

    values: Annotated[tuple[_Values, ...], Field(max_length=100), BeforeValidator(_alternatives)] = ()
    """Points for each of 1 to 64 targets. Given several lists, slots
    and blocks take them in turn. With neither `shares` nor `counts`, prevalence is random in each trial."""
    shares: Annotated[tuple[_Shares, ...], _Some, BeforeValidator(_alternatives)] | None = None
    """Each target's share of all targets. Given several lists, each trial draws one."""
    counts: Annotated[tuple[_Counts, ...], _Some, BeforeValidator(_alternatives)] | None = None
    """The exact number of each target, in place of `shares` and `target_fraction`."""
    items: Annotated[tuple[Annotated[Whole, Field(ge=1)], ...], _Some, BeforeValidator(_listed)] = (105,)
    """Items in the array. Given several numbers, each trial draws one."""
    target_fraction: Real = Field(0.3, gt=0, le=1)
    """The fraction of items that are targets; halves round up."""
    held_out: bool = False
    """Use only built-in pictures that the shipped models were not trained on."""
    picture_set: str | None = None
    """Conditions with the same name here get the same pictures, in the same order, for a participant."""
    targets: tuple[Target, ...] = Field((), max_length=MAX_TARGETS)
    """The kinds of target, in place of all the settings above."""
    distractors: tuple[Distractor, ...] = Field((), max_length=200)
    """With `targets`, the kinds of distractor."""

    @property
    def kinds(self) -> tuple[Distractor, ...]:
        return *self.targets, *self.distractors

    def in_numbers(self) -> Self:
        """Return the condition with the `values`, `counts` and `items` that its named kinds come to."""
        if not self.targets:
            return self
        numbers = {
            "values": (tuple(target.value for target in self.targets),),
            "counts": (tuple(target.count for target in self.targets),),
            "items": (sum(kind.count for kind in self.kinds),),
        }
        return self.model_copy(update=numbers)

    @property
    def n_targets(self) -> int:
        """The most target types that a block can have."""
        return max(map(len, self.values))

    def target_total(self, items: int) -> int:
        return math.floor(items * Fraction(str(self.target_fraction)) + Fraction(1, 2))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.targets:
            return self._with_sound_kinds()
        if self.distractors:
            raise ValueError("named distractors need named targets. Write `targets` in place of `values`")
        if not self.values:
            raise ValueError("give `values`, such as [2, 4], or name the `targets`")
        if self.shares and self.counts:
            raise ValueError("give shares or counts, not both")
        splits = self.shares or self.counts or ()
        if splits and len({len(each) for each in (*splits, *self.values)}) > 1:
            raise ValueError("shares or counts must have one number for each value")
        if any(sum(split) == 0 for split in splits) or not self.target_total(min(self.items)):
            raise ValueError("an array needs at least one target")
        if self.counts and max(map(sum, self.counts)) > min(self.items):
            raise ValueError(f"the counts add up to more than the {min(self.items)} items")
        return self

    def _with_sound_kinds(self) -> Self:
        for name, field in type(self).model_fields.items():
            if name not in ("targets", "distractors") and getattr(self, name) != field.default:
                raise ValueError(f"named targets have their own counts and values. Remove `{name}`")
        if not any(target.count for target in self.targets):
            raise ValueError("an array needs at least one target")
        looks = [(kind.picture, kind.shape, kind.rgb) for kind in self.kinds]
        for kind, look in zip(self.kinds, looks, strict=True):
            if looks.count(look) > 1:
                raise ValueError(f"two kinds look like {kind.name}, so they could not be told apart")
        return self


_UNEQUAL, _EVEN, _SKEWED = [2, 4, 8, 16], [8, 8, 8, 8], [16, 8, 4, 2]
_PUBLISHED: dict[str, dict[str, Any]] = {
    "UnValEqPre": {"values": _UNEQUAL, "counts": _EVEN},
    "UnValUnPre": {"values": _UNEQUAL, "counts": _SKEWED},
    "EqValUnPre": {"values": [4, 4, 4, 4], "counts": _SKEWED},
    "UTargets": {"values": _UNEQUAL, "counts": [_EVEN, _SKEWED], "held_out": True},
    "UValues": {
        "values": [
            [1, 2, 3, 4],
            [1, 2, 4, 8],
            [8, 9, 10, 11],
            [8, 16, 32, 64],
            [16, 18, 20, 22],
            [16, 32, 64, 128],
        ]
    },
    "UItemNum": {"values": _UNEQUAL, "items": [90, 120]},
    "USetSize": {"values": [[4], [4, 16]]},
}
PUBLISHED_CONDITIONS = {name: Condition.model_validate(given) for name, given in _PUBLISHED.items()}
