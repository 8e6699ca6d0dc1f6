"""What a report is made of. All text here is plain: the page escapes it."""

import base64
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#1b62a5", "#e07b18", "#2e9463", "#9458b0", "#c23f4f", "#7a6a4f")
TARGET_COLOURS = ("#4aa3df", "#2fa36b", "#e3a008", "#d6336c")
_WIDEST_IN_A_COLUMN_IN = 8


class Chart(NamedTuple):
    """A figure of the report: its `title`, its `caption`, and the matplotlib `figure`.

    One that is over 8 inches wide gets the whole width of the page.
    """

    title: str
    caption: str
    figure: "Figure"

    @property
    def wide(self) -> bool:
        return self.figure.get_figwidth() > _WIDEST_IN_A_COLUMN_IN

    def image(self) -> str:
        """Return it as a data URI."""
        svg = io.BytesIO()
        self.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return data_uri("svg+xml", svg)


class TableCell(NamedTuple):
    text: str
    style: str = ""
    """A CSS class: `warn`, `name`, `prose`, or `heat0` to `heat4`."""
    span: int = 1
    leads_to: tuple[str, int] | None = None
    """The participant and trial that a click on it shows."""


class Table(NamedTuple):
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | TableCell]]
    wide: bool = True
    is_folded: bool = False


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
