"""Randomness addressed by position, so that a trial is the same after a resume and in any batch.

Plans draw only through the functions here. They use nothing but a generator's uniform numbers, because
NumPy may change its other methods between versions and a stored journal must keep replaying.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Stream(IntEnum):
    PICTURES = 1
    TRIAL = 2
    SCENES = 3
    BUDGETS = 4
    RECOGNITION = 5
    AGENT = 6
    TRAITS = 7
    CELLS = 8
    ANSWERS = 9
    ROWS = 10
    ARRAYS = 11
    MEMORY = 12


def stream_rng(seed: int, stream: Stream, *position: int) -> np.random.Generator:
    """Return a generator that nothing drawn elsewhere can disturb."""
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(stream, *position))))


def shuffled(rng: np.random.Generator, things: Sequence[T]) -> list[T]:
    return [things[index] for index in np.argsort(rng.random(len(things))).tolist()]


def one_of(rng: np.random.Generator, things: Sequence[T]) -> T:
    return things[int(rng.random() * len(things))]
