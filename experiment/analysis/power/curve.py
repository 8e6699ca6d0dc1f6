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
from gazeforage.experiment.analysis.figures.parts import COLOURS, Chart
from gazeforage.experiment.analysis.power.population import Population
from gazeforage.stimuli.files.saving import saving

if TYPE_CHECKING:
    from gazeforage.experiment.analysis.power.trial_model import TrialPopulation

WANTED = 0.8
HALF = "power_at_half"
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
    With groups, `participants` counts them all, and `per_group` those in the smallest. `false_alarms` is
    the share of cohorts that reject at .05 with no effect. Where no effect was given, `power_at_half` is for
    half of the pilot's.

    Attributes
    ----------
    contrast, source, formula
        In words: what is compared, whose trials were drawn on, and the test.
    effect, spread
        What was assumed, in the measure's units; or as odds, if `is_odds_ratio`.
    pilot_effect, pilot_spread
        What the pilot itself showed. The spread is NaN where the noise of trials cannot be told from it.
    spread_adds
        Whether `spread` was added to the differences between the pilot's people, and did not replace theirs.
    left_out
        How many of the pilot do not count, and why.
    alpha, cohorts
        The level of the test, and how many cohorts were tested at each size.
    counts
        Which trials the measure counts.
    whose_effect
        Where the effect comes from, if none was given.
    warnings
        What lies outside the agent's range, and sizes at which the test does not keep its level.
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
    counts: str = ""
    whose_effect: str = ""
    spread_adds: bool = False
    left_out: str = ""

    def _in_words(self, effect: float, spread: float) -> str:
        if self.is_odds_ratio:
            return f"odds ratio {effect:.3g}"
        return f"effect {effect:.3g}, spread {'unknown' if math.isnan(spread) else format(spread, '.3g')}"

    @property
    def summary(self) -> list[str]:
        """What was tested and assumed."""
        pilot = f"Pilot: {self.source}; {self._in_words(self.pilot_effect, self.pilot_spread)}"
        assumed = f"Assumed: {self._in_words(self.effect, self.spread)}"
        if self.spread_adds:
            assumed += ", which adds to the differences between the pilot's people"
        elif math.isnan(self.spread) and not self.is_odds_ratio:
            assumed += " (people differ as in the pilot)"
        return [
            f"Contrast: {self.contrast}. {self.counts}".strip(),
            f"{pilot}. Left out of it: {self.left_out}" if self.left_out else pilot,
            f"{assumed}. That is {self.whose_effect}" if self.whose_effect else assumed,
            f"Test: {self.formula}, at {self.alpha:g}, on {self.cohorts} cohorts of each size. "
            "A size counts those who are left after any exclusions",
        ]

    def _enough(self, column: str) -> str:
        enough = self.table.loc[self.table[column][::-1].cummin()[::-1] >= WANTED, "participants"]
        if len(enough):
            return f"of these sizes, {enough.min()} is the smallest from which power is {WANTED:g} or more."
        return f"power is below {WANTED:g} at the largest of these sizes."

    @property
    def verdict(self) -> str:
        """How many people are needed."""
        if self.effect == (1 if self.is_odds_ratio else 0):
            verdict = f"With no effect, power is the rate of false alarms, and should be near {self.alpha:g}."
        elif HALF in self.table:
            verdict = f"For that effect, {self._enough('power')} For half of it, {self._enough(HALF)}"
        else:
            verdict = self._enough("power").capitalize()
        if self.table["failed"].max() > _MOST_FAILED * self.cohorts:
            verdict += (
                "\nMany fits failed, as they do when the measure hardly varies in the pilot. "
                "Do not plan on these figures: choose another measure or agent."
            )
        return verdict

    def __str__(self) -> str:
        table = self.table.to_string(index=False, float_format="{:.3f}".format)
        return "\n".join([*self.summary, "", table, "", self.verdict])

    def _chart(self) -> Chart:
        n, power, low, high = self.table[["participants", "power", "low", "high"]].to_numpy().T
        figure = Figure(figsize=(6.4, 4.2))
        ax = figure.subplots()
        ax.fill_between(n, low, high, color=COLOURS[0], alpha=0.15, linewidth=0)
        ax.vlines(n, low, high, color=COLOURS[0], linewidth=1)
        ax.plot(n, power, "o-", color=COLOURS[0], clip_on=False, label=self.whose_effect.partition(",")[0])
        if HALF in self.table:
            ax.plot(n, self.table[HALF], "s--", color=COLOURS[1], clip_on=False, label="half of it")
            ax.legend()
        for level in (WANTED, self.alpha):
            ax.axhline(level, color="#566070", linestyle=":", linewidth=1)
        ax.set(xlabel="Participants", ylabel="Power, with its 95 % interval", ylim=(0, 1.02))
        ax.locator_params(axis="x", integer=True)
        figure.suptitle(self.contrast, wrap=True)
        assumed = f"With {self._in_words(self.effect, self.spread)}, alpha {self.alpha:g}; {self.source}"
        ax.set_title(assumed, fontsize="small", wrap=True)
        return Chart(self.contrast, assumed, figure)

    def image(self) -> str:
        """Return the chart as a data URI."""
        with chart_style():
            return self._chart().image()

    def draw(self, out: Path) -> None:
        with chart_style(), saving(out) as draft:
            self._chart().figure.savefig(draft)
