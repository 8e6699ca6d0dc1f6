"""Effects and slopes as sentences that could go in a paper."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor, Term
from gazeforage.protocols.planning.prose import listed

ALPHA = 0.05
_MOST_MEANS_SPOKEN = 6
_MOST_DECIMALS = 5


class Estimate(NamedTuple):
    """A value with its 95 % interval."""

    value: float
    low: float
    high: float


class Quantity(NamedTuple):
    """What is measured: `answer time`, in `s`."""

    noun: str
    unit: str

    @classmethod
    def labelled(cls, label: str) -> "Quantity":
        """
        >>> Quantity.labelled("Answer time (s)"), Quantity.labelled("Norm.Score")
        (Quantity(noun='answer time', unit='s'), Quantity(noun='Norm.Score', unit=''))
        """
        match = re.fullmatch(r"(.+) \(([^()]+)\)", label)
        noun, unit = match.groups() if match else (label, "")
        first_word = noun.partition(" ")[0]
        is_plain_word = first_word[1:].islower() or len(first_word) == 1
        return cls(noun[:1].lower() + noun[1:] if is_plain_word else noun, unit)

    def amount(self, value: float, decimals: int) -> str:
        return f"{_number(value, decimals)} {self.unit}".strip()

    def with_interval(self, estimate: Estimate) -> str:
        decimals = decimals_for((estimate.high - estimate.low) / 2)
        low, high = _number(estimate.low, decimals), _number(estimate.high, decimals)
        return f"{self.amount(estimate.value, decimals)}, 95% CI [{low}, {high}]"

    def slope(self, estimate: Estimate, factor: AnalysedFactor) -> str:
        """A small slope in seconds is given in milliseconds, as the field does."""
        per = f"per {factor.unit or 'unit of ' + factor.spoken}"
        if self.unit == "s" and max(map(abs, estimate)) < 1:
            return self._replace(unit=f"ms {per}").with_interval(Estimate(*(1000 * x for x in estimate)))
        return self._replace(unit=f"{self.unit} {per}".strip()).with_interval(estimate)


def decimals_for(uncertainty: float) -> int:
    """Return the decimals that show two digits of an uncertainty."""
    if not uncertainty > 1e-12:
        return 2
    return min(_MOST_DECIMALS, max(0, 1 - math.floor(math.log10(uncertainty))))


def _number(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")


def statistic(f: float, df1: float, df2: float, p: float, eta_p2: float) -> str:
    """
    >>> statistic(28.314, 1, 11, 0.00024, 0.7202)
    'F(1, 11) = 28.31, p < .001, ηp² = .72'
    """
    degrees = ", ".join(f"{df:.2f}".removesuffix(".00") for df in (df1, df2))
    size = f"{min(eta_p2, 0.99):.2f}".removeprefix("0")
    return f"F({degrees}) = {f:.2f}, {p_in_words(p)}, ηp² {'>' if eta_p2 >= 0.995 else '='} {size}"


def p_in_words(p: float) -> str:
    if p < 0.001:
        return "p < .001"
    return "p > .999" if p > 0.999 else "p = " + f"{p:.3f}".removeprefix("0")


def effect_sentence(
    quantity: Quantity,
    term: Term,
    test: str,
    p: float,
    estimate: Estimate | None,
    means: Sequence[float],
    uncertainty: float,
) -> str:
    """`test` is the `statistic`. `means` are those of the levels of a main effect."""
    names = [factor.spoken for factor in term.factors]
    is_reliable = p < ALPHA
    if term.slope:
        subject = f"The slope of {quantity.noun} over {term.slope.spoken}"
        if not names and estimate:
            return f"{subject} averaged {quantity.slope(estimate, term.slope)}, {test}."
        source = names[0] if len(names) == 1 else f"the interaction of {listed(names)}"
        opening = f"{subject} {'depended' if is_reliable else 'did not reliably depend'} on {source}, {test}"
        if estimate and len(names) == 1:
            return f"{opening}: {_minus(term.factors[0])} was {quantity.slope(estimate, term.slope)}."
        return f"{opening}."
    if len(names) > 1:
        article = "an" if is_reliable else "no reliable"
        opening = f"There was {article} interaction of {listed(names)} on {quantity.noun}, {test}"
        if estimate and len(names) == 2:
            first, second = term.factors
            start, end = second.spoken_levels
            change = f"from {second.spoken} {start} to {end}, the difference {_minus(first)} changed by"
            return f"{opening}: {change} {quantity.with_interval(estimate)}."
        return f"{opening}."
    (factor,) = term.factors
    opening = f"There was {'an' if is_reliable else 'no reliable'} effect of {names[0]} on {quantity.noun}"
    if len(means) > _MOST_MEANS_SPOKEN:
        return f"{opening}, {test}."
    decimals = decimals_for(uncertainty)
    levels = listed(
        f"{quantity.amount(mean, decimals)} for {level}"
        for level, mean in zip(factor.spoken_levels, means, strict=True)
    )
    sentence = f"{opening}, {test}: the mean was {levels}"
    return f"{sentence}, a difference of {quantity.with_interval(estimate)}." if estimate else f"{sentence}."


def _minus(factor: AnalysedFactor) -> str:
    first, second = factor.spoken_levels
    return f"{second} minus {first}"


def cell_in_words(factors: Sequence[AnalysedFactor], levels: Mapping[str, str]) -> str:
    """Return `view = near, target presence = absent`."""
    return ", ".join(
        f"{factor.spoken} = {factor.spoken_levels[factor.levels.index(levels[factor.name])]}"
        for factor in factors
        if factor.name in levels
    )
