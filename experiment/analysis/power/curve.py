"""Power against sample size: the numbers, their summary and their chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gazeforage.experiment.analysis.figures.charts import chart_style
from gazeforage.experiment.analysis.figures.parts import COLOURS
from gazeforage.experiment.analysis.power.population import Population
from gazeforage.stimuli.files.saving import saving

if TYPE_CHECKING:
    from gazeforage.experiment.analysis.power.trial_model import TrialPopulation

WANTED = 0.8
_Z_95 = NormalDist().inv_cdf(0.975)
_MOST_FAILED = 0.1


def rejection_rates(
    population: "Population | TrialPopulation",
    sizes: Sequence[int],
    *,
    effect: float,
    spread: float | None,
    alpha: float,
    cohorts: int,
    seed: int,
) -> pd.DataFrame:
    """Return a `PowerCurve.table`. One size's cohorts do not depend on the other sizes."""
    rows = []
    for n in sizes:
        p_values = population.p_values(n, cohorts, effect, spread, seed)
        rejected = int((p_values < alpha).sum())
        low, high = _wilson_interval(rejected, cohorts)
        rows.append((n, rejected / cohorts, low, high, int(np.isnan(p_values).sum())))
    table = pd.DataFrame(rows, columns=["participants", "power", "low", "high", "failed"])
    if population.n_groups > 1:
        table["per_group"] = table["participants"] // population.n_groups
    return table


def _wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """SciPy has this too, but in a module that takes a second to import."""
    middle = (hits + _Z_95**2 / 2) / (count + _Z_95**2)
    half = _Z_95 * math.sqrt(hits * (count - hits) / count + _Z_95**2 / 4) / (count + _Z_95**2)
    return max(0.0, middle - half), min(1.0, middle + half)


@dataclass(frozen=True)
class PowerCurve:
    """`table` has `participants`, `power`, its 95 % interval `low` to `high`, and the fits that `failed`.

    The interval comes from the count of cohorts, and takes the pilot as true. A failed fit rejects nothing.
    With groups, `participants` counts them all, and `per_group` those in the smallest.

    Attributes
    ----------
    contrast, source, formula
        In words: what is compared, whose trials were drawn on, and the test.
    effect, spread
        What was assumed, in the measure's units; or as odds, if `is_odds_ratio`.
    pilot_effect, pilot_spread
        What the pilot itself showed.
    alpha, cohorts
        The level of the test, and how many cohorts were tested at each size.
    warnings
        What the design varies that the agent ignores, or responds to only by assumption.
    """

    table: pd.DataFrame
    contrast: str
    source: str
    formula: str
    effect: float
    spread: float
    pilot_effect: float
    pilot_spread: float
    alpha: float
    cohorts: int
    is_odds_ratio: bool = False
    """Whether `effect` and `pilot_effect` are odds ratios, and not differences."""
    warnings: tuple[str, ...] = ()
    """What the design varies that the pilot's agent ignores, or responds to only by assumption."""

    def _in_words(self, effect: float, spread: float) -> str:
        return (
            f"odds ratio {effect:.3g}" if self.is_odds_ratio else f"effect {effect:.3g}, spread {spread:.3g}"
        )

    def __str__(self) -> str:
        enough = self.table.loc[self.table["power"][::-1].cummin()[::-1] >= WANTED, "participants"]
        if self.effect == (1 if self.is_odds_ratio else 0):
            verdict = f"With no effect, power is the rate of false alarms, and should be near {self.alpha:g}."
        elif len(enough):
            verdict = (
                f"Of these sizes, {enough.min()} is the smallest from which power is {WANTED:g} or more."
            )
        else:
            verdict = f"Power is below {WANTED:g} at the largest of these sizes."
        if self.table["failed"].max() > _MOST_FAILED * self.cohorts:
            verdict += (
                "\nMany fits failed, as they do when the measure hardly varies in the pilot. "
                "Do not plan on these figures: choose another measure or agent."
            )
        return "\n".join(
            [
                f"Contrast: {self.contrast}",
                f"Pilot: {self.source}; {self._in_words(self.pilot_effect, self.pilot_spread)}",
                f"Assumed: {self._in_words(self.effect, self.spread)}",
                f"Test: {self.formula}, two-sided at {self.alpha:g}, on {self.cohorts} cohorts of each size",
                "",
                self.table.to_string(index=False, float_format="{:.3f}".format),
                "",
                verdict,
            ]
        )

    def draw(self, out: Path) -> None:
        n, power, low, high = self.table[["participants", "power", "low", "high"]].to_numpy().T
        with chart_style():
            figure = Figure(figsize=(6.4, 4.2))
            ax = figure.subplots()
            ax.fill_between(n, low, high, color=COLOURS[0], alpha=0.15, linewidth=0)
            ax.vlines(n, low, high, color=COLOURS[0], linewidth=1)
            ax.plot(n, power, "o-", color=COLOURS[0], clip_on=False)
            for level in (WANTED, self.alpha):
                ax.axhline(level, color="#566070", linestyle=":", linewidth=1)
            ax.set(xlabel="Participants", ylabel="Power, with its 95 % interval", ylim=(0, 1.02))
            ax.locator_params(axis="x", integer=True)
            figure.suptitle(self.contrast, wrap=True)
            ax.set_title(
                f"With {self._in_words(self.effect, self.spread)}, alpha {self.alpha:g}; {self.source}",
                fontsize="small",
                wrap=True,
            )
            with saving(out) as draft:
                figure.savefig(draft)
