"""The arrays that training and fitting play, as tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazeforage.agents.vf.observation import MAX_TARGETS
from gazeforage.agents.vf.recipe import Recipe
from gazeforage.agents.vision.retina import Retina
from gazeforage.protocols.planning.randomness import one_of, shuffled
from gazeforage.protocols.tasks.foraging.arrays import draw_items
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings


class ArrayContents(NamedTuple):
    values: Sequence[int]
    counts: Sequence[int]
    n_items: int


class ArrayTensors(NamedTuple):
    """A cell holds a kind: the target slots come first, then the distractor types, then a blank."""

    similarity: Tensor
    """Arrays × slots × kinds."""
    codes: Tensor
    """Arrays × kinds × features."""
    values: Tensor
    """Arrays × slots; 0 marks an unused slot."""
    cells: Tensor
    """Arrays × cells, in any order."""


def as_tensors(
    rules: ForagingSettings,
    arrays: Sequence[ArrayContents],
    retina: Retina,
    sets: Sequence[Sequence[int]],
    rng: np.random.Generator,
) -> ArrayTensors:
    """The arrays take the `sets` of pictures in turn. A set has a picture for each kind."""
    blank = len(sets[0])
    slots = blank - rules.distractor_types
    values = np.zeros((len(arrays), slots), np.float32)
    cells = np.full((len(arrays), rules.rows * rules.columns), blank)
    for index, (worth, counts, n_items) in enumerate(arrays):
        values[index, : len(worth)] = worth
        cells[index, :n_items] = rng.integers(slots, blank, n_items)
        cells[index, : sum(counts)] = np.repeat(range(len(counts)), counts)
    similarity = np.array([retina.similarity(retina.templates(s[:slots], s), [*s, -1]) for s in sets])
    codes = retina.codes[[[*each, -1] for each in sets]]
    turns = np.arange(len(arrays)) % len(sets)
    return ArrayTensors(*map(torch.tensor, (similarity[turns], codes[turns], values, cells)))


def arrays_of(recipe: Recipe, count: int, rng: np.random.Generator) -> list[ArrayContents]:
    """Draw arrays as a session would, but give the values to the targets in any order."""
    arrays = []
    for _ in range(count):
        if recipe.varied_share and rng.random() < recipe.varied_share:
            arrays.append(_any_array(recipe.foraging, rng))
            continue
        condition = recipe.foraging.conditions[one_of(rng, recipe.conditions)].in_numbers()
        values = one_of(rng, condition.values)
        items = draw_items(condition, len(values), 1, rng)
        slots = shuffled(rng, range(len(values)))
        arrays.append(
            ArrayContents([values[slot] for slot in slots], list(map(items.count, slots)), len(items))
        )
    return arrays


def _any_array(rules: ForagingSettings, rng: np.random.Generator) -> ArrayContents:
    n_cells = rules.rows * rules.columns
    n_kinds = rng.integers(1, MAX_TARGETS + 1)
    n_items = max(2, round(n_cells * rng.uniform(0.15, 0.55)))
    n_targets = max(1, round(n_items * rng.uniform(0.05, 0.45)))
    values = np.rint(rng.choice([2, 8, 32]) ** rng.random(n_kinds)).astype(int)
    counts = rng.multinomial(n_targets, rng.dirichlet(np.ones(n_kinds)))
    return ArrayContents(values.tolist(), counts.tolist(), n_items)
