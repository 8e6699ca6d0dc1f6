"""What a report is made of. All text here is plain: the page escapes it."""

import base64
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd


class Chart(NamedTuple):
    title: str
    caption: str
    image: str
    """A data URI."""
    wide: bool


class TableCell(NamedTuple):
    text: str
    style: str = ""
    """A CSS class: `warn`, `prose`, or `heat0` to `heat4`."""


class Table(NamedTuple):
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | TableCell]]
    wide: bool = True


class Notice(NamedTuple):
    text: str
    wide: bool = True


def data_uri(kind: str, content: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def number(value: Any, digits: int = 0) -> str:
    """Return a number for a table, or a dash for a missing one.

    >>> number(-1234.56, 1), number(-0.001, 2), number(None)
    ('−1,234.6', '0.00', '–')
    """
    return "–" if pd.isna(value) else f"{float(value):z,.{digits}f}".replace("-", "−")


def span(values: pd.Series) -> str:
    """Return `3`, or `3 to 5`."""
    low, high = number(values.min()), number(values.max())
    return low if low == high else f"{low} to {high}"
