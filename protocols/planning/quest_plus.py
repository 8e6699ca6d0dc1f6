"""QUEST+ (Watson, 2017), from the `questplus` library.

The observer is a Weibull function of the logarithm of the value; or of the value itself, if one is not above
zero. Its threshold and slope are unknown, with a flat prior. Its two asymptotes are given.
"""

import copy
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazeforage.protocols.play.outcomes import StaircaseStep
from gazeforage.protocols.schema.staircases import Staircase

N_THRESHOLDS = 41
SLOPES = (0.75, 1.1, 1.6, 2.4, 3.5, 5.0)
_LINEAR_SPAN = 1.5
"""Values that have no logarithm are spread over as many log units as a range of about 1 to 30."""


class QuestPlusTrack:
    """The posterior after some `steps`, each at one of the `values`, which rise."""

    def __init__(
        self, staircase: Staircase, values: tuple[float, ...], steps: Sequence[StaircaseStep]
    ) -> None:
        self._staircase = staircase
        self._values = values
        self._eases = _eases(staircase, values)
        blank, log_likelihoods = _model(staircase, values)
        # The order of the answers does not matter to Bayes' rule, so they are counted and taken at once.
        counts = np.zeros(log_likelihoods.shape[:2])
        for step in steps:
            counts[0 if step.was_right else 1, values.index(step.value)] += 1
        log_posterior = np.tensordot(counts, log_likelihoods, axes=2)
        posterior = np.exp(log_posterior - log_posterior.max())
        self._quest = copy.copy(blank)
        self._quest.posterior = blank.prior.copy(data=posterior / posterior.sum())

    def next_value(self) -> float:
        """Return the value whose answer is expected to leave the least entropy."""
        with np.errstate(invalid="ignore"):  # the library passes over 0 log 0
            ease = self._quest.next_intensity
        return self._values[int(np.argmin(abs(self._eases - ease)))]

    def estimate(self) -> float:
        """Return the value at which the share `aim` is right, under the posterior's mean parameters."""
        staircase = self._staircase
        mean = self._quest.param_estimate
        still_missed = (1 - staircase.lapse - staircase.aim) / (1 - staircase.lapse - staircase.chance)
        ease = mean["threshold"] + math.log10(-math.log(still_missed)) / mean["slope"]
        order = np.argsort(self._eases)
        values = np.array(self._values)[order]
        if self._values[0] > 0:
            return float(10 ** np.interp(ease, self._eases[order], np.log10(values)))
        return float(np.interp(ease, self._eases[order], values))


def _eases(staircase: Staircase, values: tuple[float, ...]) -> NDArray[np.float64]:
    """Return the values in log units, turned so that more is easier."""
    given = np.array(values)
    units = np.log10(given) if values[0] > 0 else _LINEAR_SPAN * given / (values[-1] - values[0])
    return np.array(units if staircase.harder == "lower" else -units)


@lru_cache(maxsize=32)
def _model(staircase: Staircase, values: tuple[float, ...]) -> tuple[Any, NDArray[np.float64]]:
    """Return the library's object with no answer yet, and its log likelihoods by answer and value."""
    from questplus import QuestPlusWeibull  # slow to import

    eases = _eases(staircase, values)
    quest = QuestPlusWeibull(
        intensities=eases,
        thresholds=np.linspace(eases.min(), eases.max(), N_THRESHOLDS),
        slopes=SLOPES,
        lower_asymptotes=[max(staircase.chance, 1e-9)],  # so that no answer is impossible
        lapse_rates=[staircase.lapse],
    )
    likelihoods = quest.likelihoods.transpose("response", "intensity", *quest.prior.dims)
    return quest, np.log(likelihoods.to_numpy())
