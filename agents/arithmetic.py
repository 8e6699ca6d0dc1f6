"""Arithmetic that takes NumPy arrays and torch tensors alike.

Models play in NumPy, which starts at once and is quick for one participant, and learn in torch. What both
need is written once, with the functions that the two libraries name alike and the few below.
"""

import sys
from typing import Any

import numpy as np

Numbers = Any
"""A NumPy array or a torch tensor."""


def library_of(numbers: Numbers) -> Any:
    """Return the module `numpy` or `torch`."""
    return np if isinstance(numbers, np.ndarray) else sys.modules["torch"]


def as_floats(numbers: Numbers) -> Numbers:
    return numbers.astype(np.float32, copy=False) if isinstance(numbers, np.ndarray) else numbers.float()


def as_integers(numbers: Numbers) -> Numbers:
    return numbers.astype(np.int64) if isinstance(numbers, np.ndarray) else numbers.long()


def counting(count: int, like: Numbers) -> Numbers:
    """Return 0, 1, 2 and so on, in the library and on the device of `like`."""
    return library_of(like).arange(count, device=like.device)


def sigmoid(logits: Numbers) -> Numbers:
    return (1 + library_of(logits).tanh(logits / 2)) / 2


def log_softmax(logits: Numbers) -> Numbers:
    """Return log probabilities that sum to 1 along the last axis."""
    if not isinstance(logits, np.ndarray):
        return logits.log_softmax(-1)
    lowered = logits - logits.max(-1, keepdims=True)
    return lowered - np.log(np.exp(lowered).sum(-1, keepdims=True))
