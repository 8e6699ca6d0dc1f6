"""Kinds and items in words, and as the columns of a table."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gazeforage.protocols.tasks.items.distributions import AnyOf, ColourLine, Normal, choices_of
from gazeforage.protocols.tasks.items.kinds import Looks
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.appearance import Appearance

_CHOICES_NAMED = 8
_NOUNS = {"gabor": "Gabor"}


class ItemColumns(NamedTuple):
    """What `layouts` says of an item, in either task."""

    kind: str
    shape: str | None
    colour: str | None
    rotation: float
    size_px: float
    text: str | None
    period_px: float | None
    contrast: float | None
    phase: float | None
    inside_shape: str | None
    inside_colour: str | None
    inside_rotation: float | None


def item_columns(kind: str, item: Appearance) -> ItemColumns:
    is_gabor = item.shape == "gabor"
    inside = None if item.inside is None else item_columns(kind, item.inside)
    return ItemColumns(
        kind=kind,
        shape=item.shape or ("picture" if item.text is None else "text"),
        colour=None if item.colour is None else colour_name(item.colour),
        rotation=item.rotation,
        size_px=item.size_px,
        text=item.text if item.picture is None else name_of(item.picture),
        period_px=item.cycle_px if is_gabor else None,
        contrast=item.contrast if is_gabor else None,
        phase=item.phase if is_gabor else None,
        inside_shape=None if inside is None else inside.shape,
        inside_colour=None if inside is None else inside.colour,
        inside_rotation=None if inside is None else inside.rotation,
    )


def colour_name(colour: str | Colour) -> str:
    return colour if isinstance(colour, str) else "#{:02x}{:02x}{:02x}".format(*colour)


def short_name(kind: Looks) -> str:
    """Return a kind's colour and figure, such as `red disc`, `blue H` or `owl`."""
    figure = _listed(choices_of(kind.shape or kind.text or kind.picture))
    if kind.colour is None:
        return figure
    if isinstance(kind.colour, ColourLine):
        return f"{colour_name(kind.colour.start)} to {colour_name(kind.colour.end)} {figure}"
    return f"{_listed([colour_name(each) for each in choices_of(kind.colour)])} {figure}"


def _in_pixels(size_px: float) -> str:
    return f"{size_px:.4g} px"


def in_words(kind: Looks, length: Callable[[float], str] = _in_pixels) -> str:
    """Return all that a kind says of its look, for Methods. `length` words a size that is given in pixels.

    >>> in_words(Looks(shape="bar", colour="red", rotation={"any_of": [0, 90]}))
    'red bar (rotated 0° or 90°)'
    """
    words = _noun(kind)
    if details := _details(kind, length):
        words += f" ({', '.join(details)})"
    return words if kind.inside is None else f"{words} with an inner {in_words(kind.inside, length)}"


def values_in_words(looks: Looks, length: Callable[[float], str] = _in_pixels) -> str:
    """Return what some of a kind's keys say, as those of a change do. It is empty if they say nothing.

    >>> values_in_words(Looks(colour="red", rotation=90))
    'red, rotated 90°'
    """
    parts = [_noun(looks), *_details(looks, length)]
    if looks.outline is False:
        parts.append("filled")
    if looks.inside is not None:
        parts.append(f"inside ({values_in_words(looks.inside, length)})")
    return ", ".join(filter(None, parts))


def _details(kind: Looks, length: Callable[[float], str]) -> list[str]:
    details = []
    if isinstance(kind.colour, ColourLine):
        start, end = colour_name(kind.colour.start), colour_name(kind.colour.end)
        share = _value(kind.colour.share, "{:g}".format)
        details.append(f"colour {share} of the way from {start} to {end} in CIELAB")
    for key, phrase, word in (
        ("size_px", "size {}", length),
        ("width_px", "stroke {}", length),
        ("rotation", "rotated {}", "{:g}°".format),
        ("offset", "stem offset {}", "{:g}".format),
        ("period_px", "period {}", length),
        ("contrast", "contrast {}", "{:g}".format),
        ("phase", "phase {} cycles", "{:g}".format),
    ):
        if key in kind.said:
            details.append(phrase.format(_value(kind.said[key], word)))
    return details


def _noun(kind: Looks) -> str:
    words = []
    if any(choices_of(kind.outline)):
        words.append("hollow" if all(choices_of(kind.outline)) else "hollow or filled")
    if kind.colour is not None and not isinstance(kind.colour, ColourLine):
        words.append(_value(kind.colour, colour_name))
    if kind.shape is not None:
        words.append(_value(kind.shape, lambda shape: _NOUNS.get(shape, shape)))
    elif kind.text is not None:
        words.append(_value(kind.text, '"{}"'.format))
    elif kind.picture is not None:
        words.append(f"picture {_value(kind.picture, str)}")
    return " ".join(words)


def _value(value: Any, word: Callable[[Any], str]) -> str:
    if isinstance(value, Normal):
        return f"{word(value.mean)} ± {word(value.sd)} SD"
    return _listed([word(each) for each in choices_of(value)]) if isinstance(value, AnyOf) else word(value)


def _listed(words: Sequence[str]) -> str:
    if len(words) > _CHOICES_NAMED:
        return f"{', '.join(words[:3])} or one of {len(words) - 3} others"
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} or {words[-1]}"
