"""Fit the durations of fixations, or the times to a click: a regression of their logs, within people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from gazeforage.agents.nnelm.fitted.parameters import TRAITS, Durations
from gazeforage.experiment.fitting.search_people import Array, Testimony

_QUANTILES = np.linspace(0, 1, 51).clip(0.005, 0.995)
"""The outer ones stop short of the extremes, which are mostly lost data."""


class Timed(NamedTuple):
    person: str
    seconds: float
    terms: dict[str, float]


def fit_durations(part: str, timed: Sequence[Timed]) -> tuple[Durations, list[Testimony]]:
    """Return everyone's model, and how each person departs from it. `part` begins its names in `TRAITS`."""
    person = np.array([each.person for each in timed])
    terms = pd.DataFrame([each.terms for each in timed], dtype=float)
    logs = pd.Series(np.log([each.seconds for each in timed]))
    centred = terms - terms.groupby(person).transform("mean")
    slopes = _slopes(centred, logs)
    rest = logs - terms @ slopes
    noise = rest - rest.groupby(person).transform("median")
    size = abs(noise) + 1e-9
    own_size = size.groupby(person).transform("mean")
    spread_slopes = _slopes(centred, size / own_size)
    typical = terms.mean()
    stretch = np.exp((terms - typical) @ spread_slopes)
    shape = noise / stretch / own_size * size.mean()
    durations = Durations(
        quantiles=np.quantile(shape - shape.mean() + rest.mean(), _QUANTILES).tolist(),
        participant_sd=0,
        slopes=_by_name(slopes),
        typical=_by_name(typical),
        spread_slopes=_by_name(spread_slopes),
    )
    own_terms = (terms - typical)[[name for name in terms if f"{part}.{name}" in TRAITS]]
    return durations, list(_testimonies(part, person, own_terms, rest - rest.mean(), size))


def _slopes(centred: pd.DataFrame, values: "pd.Series[float]") -> "pd.Series[float]":
    given = centred.to_numpy()
    slopes = np.linalg.solve(given.T @ given + np.eye(given.shape[1]), given.T @ values.to_numpy())
    return pd.Series(slopes, centred.columns)


def _by_name(values: "pd.Series[float]") -> dict[str, float]:
    return {str(name): float(value) for name, value in values.items()}


def _testimonies(
    part: str, person: Array, terms: pd.DataFrame, rest: "pd.Series[float]", size: "pd.Series[float]"
) -> Iterator[Testimony]:
    """A person's mean and slopes are those of least squares. Their spread is the log of their mean `size`."""
    traits = [f"{part}.{name}" for name in ("mean", *terms.columns, "spread")]
    variance = (rest - rest.groupby(person).transform("mean")).var() + 1e-9
    relative_variance = (size / size.groupby(person).transform("mean")).var() + 1e-9
    for who, rows in rest.groupby(person).indices.items():
        given = np.column_stack([np.ones(len(rows)), terms.to_numpy()[rows]])
        of_spread = (len(rows) - 1) / relative_variance
        spread = np.log(size.iloc[rows].mean() / size.mean())
        pull = np.append(given.T @ rest.to_numpy()[rows] / variance, of_spread * spread)
        yield Testimony(str(who), traits, pull, block_diag(given.T @ given / variance, of_spread))
