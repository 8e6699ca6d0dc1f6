"""Rows of published beside reproduced values, with verdicts that are computed and never typed."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = float | Sequence[float] | NDArray[np.float64]
DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Criterion(NamedTuple):
    """What a row must show. `holds` gets the reproduced and the published values, as arrays."""

    text: str
    holds: Callable[[NDArray[np.float64], NDArray[np.float64]], NDArray[np.bool_]]
    verdict: str = "met"


def _plain(values: Values) -> str:
    return " / ".join(f"{value:g}" for value in np.ravel(values))


def within(tolerance: float) -> Criterion:
    return Criterion(
        f"within {tolerance:g}" if tolerance else "equal",
        lambda ours, theirs: abs(ours - theirs) <= tolerance,
    )


def at_least(bound: Values | None = None) -> Criterion:
    """With no bound, at least the published value."""
    if bound is None:
        return Criterion("≥ published", lambda ours, theirs: ours >= theirs)
    return Criterion(f"≥ {_plain(bound)}", lambda ours, _: ours >= np.asarray(bound))


def at_most(bound: Values) -> Criterion:
    return Criterion(f"≤ {_plain(bound)}", lambda ours, _: ours <= np.asarray(bound))


def above(bound: Values) -> Criterion:
    return Criterion(f"> {_plain(bound)}", lambda ours, _: ours > np.asarray(bound))


def between(low: float, high: float) -> Criterion:
    return Criterion(f"{low:g} to {high:g}", lambda ours, _: (low <= ours) & (ours <= high))


@dataclass(frozen=True)
class Row:
    """One line. Several values are shown with slashes, and all of them must meet the criterion."""

    measure: str
    published: Values | None
    reproduced: Values
    criterion: Criterion | None = None
    digits: int = 2

    @property
    def met(self) -> bool | None:
        """None if there is no criterion. A missing value meets none."""
        if self.criterion is None:
            return None
        theirs = np.asarray(np.nan if self.published is None else self.published, dtype=float)
        return bool(np.all(self.criterion.holds(np.asarray(self.reproduced, dtype=float), theirs)))

    def cells(self) -> list[str]:
        published, reproduced = (
            "" if values is None else " / ".join(f"{value:.{self.digits}f}" for value in np.ravel(values))
            for values in (self.published, self.reproduced)
        )
        if self.criterion is None:
            return [self.measure, published, reproduced, "", "no criterion"]
        verdict = self.criterion.verdict if self.met else f"**not {self.criterion.verdict}**"
        return [self.measure, published, reproduced, self.criterion.text, verdict]


def markdown(rows: Iterable[Row], reference: str = "Reference") -> str:
    """`reference` heads the column of `published`: a paper's values, people's, or another method's."""
    lines = [["Measure", reference, "Ours", "Criterion", "Verdict"], ["---"] * 5]
    lines += [row.cells() for row in rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def data_dir() -> Path:
    parser = argparse.ArgumentParser(description="Print published beside reproduced values.")
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, metavar="DIR", help="the human data")
    return parser.parse_args().data


def main(rows: Callable[[Path], Iterable[Row]]) -> None:
    """Print the table of a benchmark's `rows(data_dir)`."""
    print(markdown(rows(data_dir())))
