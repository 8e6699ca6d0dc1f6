"""The range in which an agent's pilot predicts people, and what it means for a design to lie outside it."""

import math
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

MARGIN = 1.5
"""A number still counts as inside when it is this many times too large or too small."""
RANGE_SECTION = "-range"
"""A fit stores the range of its design in the section with the task's name and this ending."""

Evidence = Literal["fitted", "predicted", "assumed"]
"""`fitted` to people's response; `predicted` with no such fit, in the direction that people show; or
`assumed`, with no people to compare."""

Span = tuple[float | None, float | None]
"""The least and the most. None stands for "never" or "without limit", which is more than any number."""

Kind = Literal[
    "geometry", "timing", "display", "procedure", "pictures", "contrast", "empty factor", "not fitted"
]
_WHOLE_PILOT: tuple[Kind, ...] = ("geometry", "timing", "display")
_ONLY_IF_TESTED: tuple[Kind, ...] = ("contrast", "procedure")


class Range(Struct, frozen=True, forbid_unknown_fields=True):
    """The displays that an agent was fitted or tested on. What it does not name is not judged.

    Attributes
    ----------
    spans
        For a number, such as `foraging.item_deg`, the least and the most. None is "without limit".
    choices
        For anything else, such as `foraging.select`, the values.
    responds_to
        As `Agent.responds_to`.
    """

    spans: dict[str, Span] = {}
    choices: dict[str, tuple[str, ...]] = {}
    responds_to: dict[str, Evidence] = {}

    def holds(self, name: str, value: float | str) -> bool:
        """Return whether a value of something that the range names lies inside it."""
        if isinstance(value, str):
            return value in self.choices[name]
        least, most = _as_numbers(self.spans[name])
        return least / MARGIN <= value <= most * MARGIN

    def names(self, name: str) -> bool:
        """Return whether the range says anything of this."""
        return name in self.spans or name in self.choices

    def widened(self, other: "Range") -> "Range":
        """Return the range with its spans stretched over those of another."""
        spans = dict(self.spans)
        for name in spans.keys() & other.spans.keys():
            spans[name] = span_of([*_as_numbers(spans[name]), *_as_numbers(other.spans[name])])
        return Range(spans, self.choices, self.responds_to)


def _as_numbers(span: Span) -> tuple[float, float]:
    least, most = (math.inf if end is None else end for end in span)
    return least, most


def span_of(values: Collection[float]) -> Span:
    least, most = (None if end == math.inf else round(end, 3) for end in (min(values), max(values)))
    return least, most


def read_range(path: Path) -> Range:
    """Return the range that ships beside an agent's parameters."""
    return msgspec.json.decode(path.read_bytes(), type=Range)


class Outside(Struct, frozen=True):
    """One way in which a design lies outside its agent's range.

    Attributes
    ----------
    task, setting
        Where: such as `foraging.shuffle_period_s`, or `factors.mood` for a factor that sets nothing.
    kind
        `geometry`, `timing` or `display` spoil every prediction for the task. `contrast` and `procedure`
        spoil those that test one of `factors`. `pictures`, `empty factor` and `not fitted` are only marked.
    sentence
        What was found, for the user.
    factors
        Those whose levels differ in it.
    """

    task: str
    setting: str
    kind: Kind
    sentence: str
    factors: tuple[str, ...] = ()


def bars_a_prediction(outside: Iterable[Outside], task: str, factors: Collection[str]) -> list[Outside]:
    """Return those findings for which a pilot cannot predict the effect of `factors` in a task."""

    def bars(each: Outside) -> bool:
        is_tested = any(factor in factors for factor in each.factors)
        return each.kind in _WHOLE_PILOT or (each.kind in _ONLY_IF_TESTED and is_tested)

    return [each for each in outside if each.task == task and bars(each)]


def settings_in(outside: Iterable[Outside]) -> str | None:
    """Return the cell of `participants.out_of_range`."""
    return "|".join(dict.fromkeys(each.setting for each in outside if each.setting)) or None
