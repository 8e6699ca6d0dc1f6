"""One look for every chart."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl

COLOURS = ("#1b62a5", "#e07b18", "#2e9463", "#9458b0", "#c23f4f", "#7a6a4f")
_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#77808c",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "xtick.color": "#3c4450",
    "ytick.color": "#3c4450",
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 160,
    "svg.fonttype": "none",
    "svg.hashsalt": "gazeforage",
    "text.parse_math": False,  # a $ in a condition's name is a $
}


@contextmanager
def chart_style() -> Iterator[None]:
    """Make and save figures inside this. In an SVG the viewer draws the text, so any script shows."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from .*font")
        yield
