"""The compact network's inputs, and the whole of it in NumPy, for playing. A test holds that to torch's."""

import math
from collections.abc import Mapping

import numpy as np

from gazeforage.agents.arithmetic import Numbers, library_of
from gazeforage.agents.vf.limits import PAPER_SIDE
from gazeforage.agents.vf.observation import Decision, Observation
from gazeforage.agents.vf.recipe import Shape

_EVENED_IN_A_HURRY = 0.85
_NORM_EPSILON = 1e-5
_SAFE_POWER = 40
"""Attention's weights are powers of 2. Within this range they neither overflow nor turn subnormal."""


def compact_inputs(observation: Observation) -> tuple[Numbers, Numbers, Numbers]:
    """Return batch × slots × 4 × cells, batch × 2 × cells, and which of batch × slots are used.

    The factors bring each input's spread to about 1.
    """
    library, values = library_of(observation.maps), observation.values
    worth = (values / library.amax(values, 1, keepdims=True))[..., None]
    worth = worth ** (1 - _EVENED_IN_A_HURRY * observation.hurry[:, None, None])
    seen = 4 * observation.maps * observation.inhibition[:, None]
    far = observation.eccentricity.clip(max=PAPER_SIDE) / 4 - 1
    spread = library.zeros_like(seen)
    pairs = library.stack([seen, seen * worth, spread + worth, spread + far[:, None]], 2)
    return pairs, library.stack([far, observation.inhibition], 1), values > 0


class CompactInNumPy:
    """It takes one participant at a time, so no sum depends on the company. Tokens are width × cells."""

    def __init__(self, shape: Shape, weights: Mapping[str, Numbers]) -> None:
        self._shape = shape
        self._weights = {
            name: each.astype(np.float32).reshape(len(each), -1) for name, each in weights.items()
        }
        self._average = np.full(shape.width, 1 / shape.width, np.float32)

    def __call__(self, observation: Observation) -> Decision:
        pairs, places, is_used = compact_inputs(observation)
        logits = np.zeros_like(places)
        for row in np.flatnonzero(~observation.dazed):
            logits[row] = self._logits(pairs[row, is_used[row]], places[row])
        return Decision.of_logits(observation, logits[:, 0], logits[:, 1])

    def _logits(self, pairs: Numbers, places: Numbers) -> Numbers:
        encoded = np.maximum(self._linear("pair", pairs), 0).sum(0)
        tokens = self._linear("embed", encoded) + self._linear("place", places)
        for number in range(self._shape.blocks):
            block = f"blocks.{number}"
            asked = self._linear(f"{block}.query_key_value", self._norm(f"{block}.norms.0", tokens))
            tokens += self._linear(f"{block}.merge", _attention(asked, self._shape.heads))
            hidden = self._linear(f"{block}.mlp.0", self._norm(f"{block}.norms.1", tokens))
            tokens += self._linear(f"{block}.mlp.2", _gelu(hidden))
        return self._linear("actor", tokens)

    def _linear(self, layer: str, tokens: Numbers) -> Numbers:
        result = self._weights[f"{layer}.weight"] @ tokens
        result += self._weights[f"{layer}.bias"]
        return result

    def _norm(self, layer: str, tokens: Numbers) -> Numbers:
        result = tokens - self._average @ tokens
        result /= np.sqrt(self._average @ (result * result) + _NORM_EPSILON)
        result *= self._weights[f"{layer}.weight"]
        result += self._weights[f"{layer}.bias"]
        return result


def _attention(asked: Numbers, heads: int) -> Numbers:
    """`asked` holds the queries, the keys and the values, one above the other."""
    n_cells = asked.shape[1]
    query, key, value = asked.reshape(3, heads, -1, n_cells)
    weights = key.mT @ (query * (math.log2(math.e) / math.sqrt(query.shape[1])))
    if not -_SAFE_POWER < weights.min() <= weights.max() < _SAFE_POWER:
        weights = (weights - weights.max(1, keepdims=True)).clip(min=-_SAFE_POWER)
    np.exp2(weights, out=weights)
    total = np.ones((1, n_cells), np.float32) @ weights
    return (value @ weights / total).reshape(-1, n_cells)


def _gelu(x: Numbers) -> Numbers:
    """NumPy has no error function. This form of Hendrycks and Gimpel (2016) is within 0.0005 of torch's."""
    return x / 2 * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x)))
