"""One look for every chart, and the marks that they share."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator
from numpy.typing import ArrayLike

from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.parts import Chart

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


PUBLISHED, REPAIRED = "Published people", "Published data, repaired"
_WIDTH_IN = {False: 5.3, True: 11.0}
_MOST_DOTS = 60
_HAS_INTERVALS = "with-intervals"
_LETTERS_IN_AN_INCH = 13


def panels(count: int = 1, *, across: int = 4, wide: bool = False, share_y: bool = True) -> list[Axes]:
    """Return the axes of a new figure, in rows."""
    across = min(across, count)
    down = -(-count // across)
    figure = Figure(figsize=(_WIDTH_IN[wide], 3.4 if down == 1 else 0.5 + 2.2 * down))
    axes = figure.subplots(down, across, sharey=share_y, squeeze=False).ravel().tolist()
    for spare in axes[count:]:
        spare.remove()
    return list(axes[:count])


def finish(axes: Sequence[Axes], title: str, caption: str, *, x: str = "", y: str = "") -> Chart:
    """Label a figure, give it one legend, and return it as a chart."""
    figure = axes[0].figure
    assert isinstance(figure, Figure)
    if len(axes) == 1:
        axes[0].set(xlabel=x, ylabel=y)
    else:
        for text, place in ((x, figure.supxlabel), (y, figure.supylabel)):
            if text:
                place(text, fontsize="medium")
    entries = {
        label: mark for ax in axes for mark, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    wide = figure.get_figwidth() == _WIDTH_IN[True]
    if entries:
        labels = sorted(entries, key=lambda label: label in (PUBLISHED, REPAIRED))
        figure.legend(
            [entries[label] for label in labels],
            labels,
            loc="outside upper left",
            ncols=max(1, (145 if wide else 70) // (6 + max(map(len, labels)))),
        )
    if any(ax.get_gid() == _HAS_INTERVALS for ax in axes):
        caption += " Bars are 95% intervals across participants."
    return Chart(title, caption, figure)


def short(name: object, width: int = 18) -> str:
    """Return a user's name for something, folded to fit under an axis."""
    lines = str(name).splitlines()[:2]
    return "\n".join(textwrap.fill(line, width, max_lines=2, placeholder="…") for line in lines)


def beside(cohort: Cohort, cohorts: Sequence[Cohort]) -> float:
    """Return a cohort's offset within a category, leaving the last place for the published value."""
    place = next(index for index, other in enumerate(cohorts) if other is cohort)
    return (place - len(cohorts) / 2) * min(0.22, 0.8 / (len(cohorts) + 1))


def among(cohort: Cohort, cohorts: Sequence[Cohort]) -> float:
    """Return a cohort's offset within a category that has no published value."""
    return beside(cohort, cohorts) + after(cohorts) / len(cohorts)


def after(cohorts: Sequence[Cohort]) -> float:
    return -beside(cohorts[0], cohorts)


def categories(ax: Axes, names: Sequence[object]) -> None:
    """Put names along x, and turn them if they would run together."""
    labels = [short(name) for name in names]
    spec, figure = ax.get_subplotspec(), ax.get_figure()
    assert spec is not None
    assert isinstance(figure, Figure)
    width_in = (figure.get_figwidth() - 0.8) / spec.get_geometry()[1]
    longest = max((len(line) for label in labels for line in label.splitlines()), default=0)
    is_crowded = (longest + 1) * len(labels) > _LETTERS_IN_AN_INCH * width_in
    turned: dict[str, Any] = {
        "rotation": 40 if len(labels) <= 12 else 90,
        "ha": "right",
        "rotation_mode": "anchor",
    }
    ax.set_xticks(range(len(names)), labels, **(turned if is_crowded else {}))
    ax.set_xlim(-0.5, len(names) - 0.5)


def means(ax: Axes, cohort: Cohort, x: ArrayLike, summary: pd.DataFrame, value: str, **style: Any) -> None:
    """Draw means with their 95 % intervals. With two participants an interval would dwarf the data."""
    errors = summary["ci95"].where(summary["n_participants"] > 2)
    style = {"fmt": "o", "label": cohort.legend, "zorder": 3, **style}
    if errors.notna().any():
        ax.set_gid(_HAS_INTERVALS)
    ax.errorbar(x, summary[value], errors.to_numpy(dtype=float), color=cohort.colour, **style)


def swarm(ax: Axes, cohort: Cohort, x: float, values: pd.Series) -> None:
    """Draw each participant's value, or for many participants their density."""
    if len(values) <= _MOST_DOTS:
        scatter = np.random.default_rng(0).uniform(-0.06, 0.06, len(values))
        ax.plot(x + scatter, values, ".", color=cohort.colour, alpha=0.35, markersize=8, markeredgewidth=0)
    elif values.nunique() > 1:
        violin: Any = ax.violinplot(values.to_numpy(dtype=float), [x], widths=0.2, showextrema=False)
        violin["bodies"][0].set(facecolor=cohort.colour, alpha=0.25)


def published(ax: Axes, x: ArrayLike, y: ArrayLike, label: str = PUBLISHED, **style: Any) -> None:
    if np.isfinite(np.asarray(y, dtype=float)).any():
        marker = "s" if label == REPAIRED else "D"
        style = {"color": "#15191e", "linestyle": "", "markerfacecolor": "white", "linewidth": 1, **style}
        ax.plot(x, y, marker=marker, label=label, zorder=4, **style)


def logarithmic(ax: Axes, axis: str) -> None:
    ax.set(**{f"{axis}scale": "log"})
    own = ax.xaxis if axis == "x" else ax.yaxis
    low, high = own.get_view_interval()
    own.set_ticks([tick for tick in (1, 3, 5, 10, 30, 100, 300, 1000, 3000) if low <= tick <= high])
    own.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    own.set_minor_locator(NullLocator())
