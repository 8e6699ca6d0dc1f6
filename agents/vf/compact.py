"""The compact network's inputs, and the whole of it in NumPy, for playing. A test holds that to torch's."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from gazeforage.agents.arithmetic import Numbers, library_of
from gazeforage.agents.vf.observation import PAPER_SIDE, Decision, Observation
from gazeforage.agents.vf.recipe import Shape

_EVENED_IN_A_HURRY = 0.85
_NORM_EPSILON = 1e-5
_QUERIES_AT_ONCE = 128
"""Products of this size stay in a processor's cache, and need no repacking."""
_SAFE_SUM = 1e12
"""Between this and its inverse, a sum of attention's weights has neither overflowed nor vanished."""


def compact_inputs(observation: Observation) -> tuple[Numbers, Numbers, Numbers]:
    """Return batch × slots × 4 × cells, batch × 2 × cells, and which of batch × slots are used.

    The factors bring each input's spread to about 1.
    """
    library, values = library_of(observation.maps), observation.values
    worth = values / library.amax(values, 1, keepdims=True)
    worth = (worth ** (1 - _EVENED_IN_A_HURRY * observation.hurry[:, None]))[..., None, None]
    seen = (4 * observation.maps * observation.inhibition[:, None])[:, :, None]
    far = observation.eccentricity.clip(max=PAPER_SIDE)[:, None] / 4 - 1
    nothing = 0 * seen
    pairs = library.concatenate([seen, seen * worth, nothing + worth, nothing + far[:, None]], 2)
    return pairs, library.concatenate([far, observation.inhibition[:, None]], 1), values > 0


class _Linear:
    """A linear layer, which takes over the scale and the shift of any layer norm before it."""

    def __init__(self, weights: Mapping[str, Numbers], name: str, norm: str | None = None) -> None:
        self._matrix, bias = (weights[f"{name}.{part}"].astype(np.float32) for part in ("weight", "bias"))
        if norm:
            bias += self._matrix @ weights[f"{norm}.bias"]
            self._matrix *= weights[f"{norm}.weight"]
        # Arrays of one shape are added several times as fast as a column is to each of many.
        self._bias_for = lru_cache(maxsize=4)(lambda n_cells: bias[:, None].repeat(n_cells, 1))

    def __call__(self, tokens: Numbers) -> Numbers:
        result = self._matrix @ tokens
        result += self._bias_for(tokens.shape[-1])
        return result


class _NumPyBlock:
    def __init__(self, shape: Shape, weights: Mapping[str, Numbers], name: str) -> None:
        self._heads = shape.heads
        self._ask = _Linear(weights, f"{name}.query_key_value", f"{name}.norms.0")
        self._merge = _Linear(weights, f"{name}.merge")
        self._widen = _Linear(weights, f"{name}.mlp.0", f"{name}.norms.1")
        self._narrow = _Linear(weights, f"{name}.mlp.2")
        self._average = np.full((shape.width, shape.width), 1 / shape.width, np.float32)

    def __call__(self, tokens: Numbers) -> Numbers:
        tokens = tokens + self._merge(_attention(self._ask(self._normalised(tokens)), self._heads))
        return tokens + self._narrow(_gelu(self._widen(self._normalised(tokens))))

    def _normalised(self, tokens: Numbers) -> Numbers:
        centred = tokens - self._average @ tokens
        return centred * (self._average[0] @ (centred * centred) + _NORM_EPSILON) ** -0.5


class CompactInNumPy:
    """It takes one participant at a time, so no sum depends on the company. Tokens are width × cells."""

    def __init__(self, shape: Shape, weights: Mapping[str, Numbers]) -> None:
        self._pair, self._embed, self._place, self._actor = (
            _Linear(weights, name) for name in ("pair", "embed", "place", "actor")
        )
        self._blocks = [_NumPyBlock(shape, weights, f"blocks.{number}") for number in range(shape.blocks)]

    def __call__(self, observation: Observation) -> Decision:
        pairs, places, is_used = compact_inputs(observation)
        logits = np.zeros(places.shape, np.float32)
        for row, is_dazed in enumerate(observation.dazed.tolist()):
            if not is_dazed:
                logits[row] = self._logits(pairs[row, is_used[row]], places[row])
        return Decision.of_logits(observation, logits[:, 0], logits[:, 1])

    def _logits(self, pairs: Numbers, places: Numbers) -> Numbers:
        tokens = self._embed(np.maximum(self._pair(pairs), 0).sum(0)) + self._place(places)
        with np.errstate(all="ignore"):  # attention and the GELU both allow for a power that overflows
            for block in self._blocks:
                tokens = block(tokens)
        return self._actor(tokens)


def _attention(asked: Numbers, heads: int) -> Numbers:
    """`asked` holds the queries, the keys and the values, one above the other."""
    n_cells = asked.shape[1]
    query, key, value = asked.reshape(3, heads, -1, n_cells)
    query = query / math.sqrt(query.shape[1])
    value_and_one = np.concatenate([value, np.ones((heads, 1, n_cells), np.float32)], 1)
    sums = _weighted_sums(query, key, value_and_one, carefully=False)
    if not 1 / _SAFE_SUM < sums[:, -1].min() <= sums[:, -1].max() < _SAFE_SUM:
        sums = _weighted_sums(query, key, value_and_one, carefully=True)
    return (sums[:, :-1] / sums[:, -1:]).reshape(-1, n_cells)


def _weighted_sums(query: Numbers, key: Numbers, value: Numbers, *, carefully: bool) -> Numbers:
    """`carefully` first brings each query's highest weight to 1, which is slower and seldom needed."""
    sums = np.empty(value.mT.shape, np.float32)
    for first in range(0, value.shape[2], _QUERIES_AT_ONCE):
        some = np.s_[:, first : first + _QUERIES_AT_ONCE]
        powers = query.mT[some] @ key
        if carefully:
            powers -= powers.max(2, keepdims=True)
        np.matmul(np.exp(powers, out=powers), value.mT, out=sums[some])  # `exp2` is quick only with AVX-512
    return np.ascontiguousarray(sums.mT)


def _gelu(x: Numbers) -> Numbers:
    """NumPy has no error function. This form of Hendrycks and Gimpel (2016) is within 0.0005 of torch's."""
    return x / (1 + np.exp(x * (-1.5957691 - 0.0713548 * x * x)))
