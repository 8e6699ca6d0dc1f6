"""Foraging conditions: the kinds of item, what the targets are worth and how many there are."""

import math
from collections import Counter
from fractions import Fraction
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from gazeforage.protocols.schema.settings import Real, Settings, Whole
from gazeforage.protocols.tasks.items.describing import short_name
from gazeforage.protocols.tasks.items.distributions import Distribution, rgb_of
from gazeforage.protocols.tasks.items.kinds import Kind, picture_key
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items import cutouts

Points = Annotated[Whole, Field(ge=-9999, le=9999)]
TARGET = "target"
DISTRACTOR = "distractor"
"""The kind of an item whose own has no `name`."""


class Distractor(Kind):
    """A kind of item, with its `count`."""

    name: str | None = Field(None, min_length=1, max_length=64)
    """What `changes` and the column `kind` call it. By default, `target` or `distractor`."""

    @property
    def is_plain(self) -> bool:
        """Whether it is one picture that fills its square: a file, or one of four shapes in one colour."""
        said = self.said
        if self.inside is not None or not self.visible:
            return False
        if any(isinstance(value, Distribution) for value in said.values()):
            return False
        is_shape = said.keys() == {"shape", "colour"} and self.shape in get_args(cutouts.Shape)
        return is_shape or said.keys() == {"picture"}

    @property
    def rgb(self) -> Colour | None:
        """Its colour, if it gives just one."""
        return rgb_of(self.colour) if isinstance(self.colour, str | tuple) else None

    @property
    def key(self) -> str:
        """The key of its picture in the gallery, if it `is_plain`."""
        return picture_key(self.picture) if isinstance(self.picture, str) else f"shape/{short_name(self)}"


class Target(Distractor):
    """A kind of item, with its `count` and `value`. Targets are numbered as they are listed."""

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
    target_fraction: Real = Field(0.3, ge=0, le=1)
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

    @property
    def item_names(self) -> tuple[str, ...]:
        """What the column `item` calls each kind: `red disc`, or if two are that, `red disc (target 1)`."""
        looks = [short_name(kind) for kind in self.kinds]
        numbered = [f"{TARGET} {number}" for number in range(1, len(self.targets) + 1)]
        numbered += [f"{DISTRACTOR} {number}" for number in range(1, len(self.distractors) + 1)]
        times = Counter(looks)
        return tuple(
            look if times[look] == 1 else f"{look} ({number})"
            for look, number in zip(looks, numbered, strict=True)
        )

    def kind_names(self, n_targets: int, n_distractors: int) -> list[str]:
        """Return what the column `kind` calls each of a trial's `targets + distractors`."""
        roles = [TARGET] * n_targets + [DISTRACTOR] * n_distractors
        if not self.targets:
            return roles
        return [kind.name or role for kind, role in zip(self.kinds, roles, strict=True)]

    @property
    def may_lack_targets(self) -> bool:
        """Whether an array can have no target at all. It needs `in_numbers`."""
        if self.counts:
            return not all(map(sum, self.counts))
        return not self.target_total(min(self.items))

    def in_numbers(self) -> Self:
        """Return the condition with the `values`, `counts` and `items` that its named kinds come to."""
        if not self.targets:
            return self
        numbers = {
            "values": (tuple(target.value for target in self.targets),),
            "counts": (tuple(target.count or 0 for target in self.targets),),
            "items": (sum(kind.count or 0 for kind in self.kinds),),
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
        if not all(map(sum, self.shares or ())):
            raise ValueError("the shares cannot all be 0. For arrays with no target, give counts")
        if self.target_fraction and not self.counts and not self.target_total(min(self.items)):
            raise ValueError("target_fraction rounds to no target at all. If that is meant, write 0")
        if self.counts and max(map(sum, self.counts)) > min(self.items):
            raise ValueError(f"the counts add up to more than the {min(self.items)} items")
        return self

    def _with_sound_kinds(self) -> Self:
        for name, field in type(self).model_fields.items():
            if name not in ("targets", "distractors") and getattr(self, name) != field.default:
                raise ValueError(f"named targets have their own counts and values. Remove `{name}`")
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
