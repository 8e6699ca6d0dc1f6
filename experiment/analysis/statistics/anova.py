"""The analysis of variance of participants' cell means, for any mix of factors within and between people.

It is the univariate test from the multivariate linear model, with Type III sums of squares and the
correction of Greenhouse and Geisser (1959): what R's `afex` gives. Every array may have leading axes, so
that `power` tests thousands of cohorts by the very same lines.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, stdtrit

Array = NDArray[np.float64]
Groups = NDArray[np.intp]
"""Each participant's cell among the factors that vary between people, from 0."""
_ROUNDING = 1e-18


class Contrast(NamedTuple):
    """What a term asks of the table of means, which is groups × cells: that `between @ it @ within` is 0."""

    between: Array
    """Degrees of freedom × groups."""
    within: Array
    """Cells × degrees of freedom. The columns are orthogonal, and equally long."""
    model: Array
    """Groups × parameters. Each group has a mean of its own, unless a slope puts theirs on a line."""

    @property
    def df(self) -> int:
        return len(self.between) * len(self.within.T)


class FTest(NamedTuple):
    """Each is NaN where nobody differs from their group. `df1` and `df2` are corrected by `epsilon`."""

    f: Array
    df1: Array
    df2: Array
    p: Array
    eta_p2: Array
    epsilon: Array


def averaging(n_levels: int) -> Array:
    """Return the weights, as a column, of a factor that a term pools over."""
    return np.full((n_levels, 1), 1 / n_levels)


def differences(n_levels: int) -> Array:
    """Return Helmert's contrasts as columns. For two levels, that is the second minus the first."""
    columns = np.zeros((n_levels, n_levels - 1))
    for level in range(1, n_levels):
        columns[:level, level - 1] = -1
        columns[level, level - 1] = level
    return np.asarray(columns * np.sqrt(2 / np.square(columns).sum(0)))


def slope_over(values: Sequence[float]) -> Array:
    """Return the weights, as a column, that give the least-squares slope."""
    centred = np.array(values) - np.mean(values)
    return np.asarray(centred[:, None] / (centred @ centred))


def crossed(weights: Sequence[Array]) -> Array:
    """Return the weights of the cells from those of each factor. The last factor changes fastest."""
    product: Array = np.ones((1, 1))
    for each in weights:
        product = np.asarray(np.kron(product, each), dtype=float)
    return product


def group_means(scores: Array, groups: Groups) -> Array:
    """From … × participants × columns, return … × groups × columns."""
    membership = np.eye(groups.max() + 1)[groups].T
    return np.asarray(membership / membership.sum(1, keepdims=True) @ scores)


def _covariance(groups: Groups, model: Array) -> Array:
    """Return that of the groups' `fitted_means`, for scores with a variance of 1."""
    return np.asarray(model @ np.linalg.solve(model.T * np.bincount(groups) @ model, model.T))


def fitted_means(scores: Array, groups: Groups, model: Array) -> Array:
    """Return `group_means`, as least squares over all participants fits them to a `Contrast.model`."""
    return np.asarray(_covariance(groups, model) * np.bincount(groups) @ group_means(scores, groups))


def f_test(scores: Array, groups: Groups, contrast: Contrast) -> FTest:
    """Test a term. `scores` is … × participants × degrees of freedom: their means times `within`."""
    between, _, model = contrast
    means = fitted_means(scores, groups, model)
    residuals = scores - means[..., groups, :]
    errors = np.swapaxes(residuals, -1, -2) @ residuals
    estimates = between @ means
    precision = np.linalg.inv(between @ _covariance(groups, model) @ between.T)

    effect_ss = (estimates * (precision @ estimates)).sum((-1, -2))
    error_ss = np.trace(errors, axis1=-1, axis2=-2)
    error_ss = np.where(error_ss > _ROUNDING * np.square(scores).sum((-1, -2)), error_ss, np.nan)
    n_scores = scores.shape[-1]
    epsilon = np.square(error_ss) / (n_scores * np.square(errors).sum((-1, -2)))
    epsilon = epsilon if n_scores > 1 else np.round(epsilon)
    df1 = len(between) * n_scores * epsilon
    df2 = (len(groups) - model.shape[1]) * n_scores * epsilon
    f = (effect_ss / df1) / (error_ss / df2)
    return FTest(f, df1, df2, fdtrc(df1, df2, f), effect_ss / (effect_ss + error_ss), epsilon)


def interval(cell_means: Array, groups: Groups, contrast: Contrast) -> tuple[float, float]:
    """From participants × cells, return a contrast's first estimate, and the half-width of its 95 % interval.

    Groups with a weight or not share one variance, as in the F test.
    """
    scores, weights = cell_means @ contrast.within[:, :1], contrast.between[0]
    means = fitted_means(scores, groups, contrast.model)[:, 0]
    df = len(groups) - contrast.model.shape[1]
    variance = np.square(scores[:, 0] - means[groups]).sum() / df
    error = np.sqrt(variance * (weights @ _covariance(groups, contrast.model) @ weights))
    return float(weights @ means), float(stdtrit(df, 0.975) * error)


def half_widths(means: Array) -> Array:
    """From one group's participants × cells, return the half-width of each cell's 95 % interval.

    With several cells it is within people: each one's own mean is taken out (Cousineau, 2005), and the
    variance is then corrected for that (Morey, 2008).
    """
    n_people, n_cells = means.shape
    if n_people < 3:
        return np.full(n_cells, np.nan)
    if n_cells > 1:
        means = (means - means.mean(1, keepdims=True)) * np.sqrt(n_cells / (n_cells - 1))
    return np.asarray(stdtrit(n_people - 1, 0.975) * means.std(0, ddof=1) / np.sqrt(n_people))
