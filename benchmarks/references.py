"""Map features as EntropyHub and ripser compute them."""

import contextlib
import io
import itertools
import math

import EntropyHub
import numpy as np
from numpy.typing import NDArray
from ripser import ripser
from scipy import sparse, stats


def entropyhub_entropies(values: NDArray[np.float64]) -> dict[str, float]:
    """Shannon's is SciPy's. EntropyHub cannot normalise Perm2D under NumPy 2, so that is done here."""
    values = values / values.sum()
    window = math.prod(side // 10 for side in values.shape)
    with contextlib.redirect_stdout(io.StringIO()):
        return {
            "shannon": float(stats.entropy(values.ravel(), base=2)),
            "samp2d": EntropyHub.SampEn2D(values)[0],
            "fuzz2d": EntropyHub.FuzzEn2D(values),
            "dist2d": EntropyHub.DistEn2D(values),
            "perm2d": EntropyHub.PermEn2D(values, Norm=False) / math.log(math.factorial(window)),
        }


def ripser_bars(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ripser works in single precision, so it is given ranks, and the levels are put back afterwards."""
    levels, ranks = np.unique(-values.ravel() / values.sum(), return_inverse=True)
    cells = np.arange(values.size).reshape(values.shape)
    edges = [
        (cells[row, column], other)
        for row, column in itertools.product(*map(range, values.shape))
        for other in cells[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2].ravel()
    ]
    first, second = np.transpose(edges)
    graph = sparse.coo_matrix((1.0 + np.maximum(ranks[first], ranks[second]), (first, second)))
    diagram = ripser(graph, maxdim=0, distance_matrix=True)["dgms"][0]
    births, deaths = levels[np.minimum(diagram, len(levels)).astype(int).T - 1]
    return np.sort((deaths - births)[deaths > births])[::-1]
