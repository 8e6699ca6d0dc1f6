"""Numbers as they are written in different countries."""

import re
from collections.abc import Collection, Iterable

AMBIGUOUS = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")
"""In a column whose numbers have at most five digits before the decimal mark."""
POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
WITH_COMMA = re.compile(r"-?\d+,\d+([eE][+-]?\d+)?")
_POINTED = re.compile(r"[+-]?\d+\.\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<group>[., '\u2019\xa0\u202f])\d{3}((?!(?P=group))[.,]\d+)?")
_NUMBER = re.compile(r"[+-]?(\d{1,12}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?")
_TO_ASCII = {0x2212: "-"} | {wide: chr(wide - 0xFEE0) for wide in range(0xFF0B, 0xFF1A)}
"""The typographic minus, and the full-width digits and signs of East Asian keyboards."""
_SPACERS = " '\u2019\xa0\u202f"
_WITH_DECIMAL_MARK = {
    ",": re.compile(rf"[+-]?(\d+|[1-9]\d{{0,2}}([.{_SPACERS}]\d{{3}})+)(,\d+)?"),
    ".": re.compile(rf"[+-]?(\d+|[1-9]\d{{0,2}}([,{_SPACERS}]\d{{3}})+)(\.\d+)?"),
}


def in_ascii(text: str) -> str:
    return text.translate(_TO_ASCII)


def number_in(text: str) -> float | None:
    """Return the number that a text spells, if any. A lone point or comma is the decimal mark."""
    grouped = _GROUPED.fullmatch(text)
    if grouped and (grouped[2] or grouped["group"] not in ".,"):
        text = text.replace(grouped["group"], "")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def has_decimal_points(texts: Iterable[str]) -> bool:
    return any(_POINTED.fullmatch(text) and not POINT_OR_THOUSANDS.fullmatch(text) for text in texts)


def without_thousands_marks(column: Collection[str]) -> dict[str, str]:
    """Return the plain spelling of each number in a column that marks thousands, as `1.250,5` does.

    Nothing is returned unless the column itself shows which mark is the decimal one.
    """
    numbers = {mark: set(filter(pattern.fullmatch, column)) for mark, pattern in _WITH_DECIMAL_MARK.items()}
    for mark, other_mark in ((",", "."), (".", ",")):
        own = numbers[mark]
        others = numbers[other_mark]
        shows_its_mark = any(mark in text for text in own - others)
        marks_thousands = any(set(text) & {other_mark, *_SPACERS} for text in own)
        if others <= own and shows_its_mark and marks_thousands:
            return {text: re.sub(f"[{other_mark}{_SPACERS}]", "", text).replace(mark, ".") for text in own}
    return {}
