"""Drawing the pictures of foraging blocks and the arrays of their trials."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.protocols.conditions import Condition, apportion
from gazeforage.protocols.randomness import one_of, shuffled
from gazeforage.protocols.schema import Foraging, Protocol
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.errors import GazeforageError


class BlockPictures(NamedTuple):
    """What stays the same through a foraging block."""

    targets: tuple[str, ...]
    values: tuple[int, ...]
    distractors: tuple[str, ...]
    foils: tuple[str, ...]


def pictures_needed(settings: Foraging, condition: Condition) -> int:
    return condition.n_targets + settings.distractor_types + settings.foils


def deal_pictures(
    protocol: Protocol, catalogue: Catalogue, rng: np.random.Generator, turn: int
) -> dict[int, BlockPictures]:
    """Return the pictures of each foraging block, by its index. None comes twice until the pool runs out.

    `turn` chooses among a condition's alternative values.
    """
    settings = protocol.foraging
    has_held_out = any(item.held_out for item in catalogue.items)
    decks: dict[bool, list[str]] = {False: [], True: []}
    earlier: Counter[str] = Counter()
    dealt = {}
    for index, block in enumerate(protocol.blocks):
        if block.task != "foraging" or block.condition is None:
            continue
        condition = settings.conditions[block.condition]
        needed = pictures_needed(settings, condition)
        part = condition.held_out and has_held_out
        if len(decks[part]) < needed:
            decks[part] = shuffled(rng, [item.name for item in catalogue.items if item.held_out == part])
        if len(decks[part]) < needed:
            raise GazeforageError(
                f"A block of {block.condition} needs {needed} different pictures ({condition.n_targets} "
                f"targets, {settings.distractor_types} distractor types and {settings.foils} foils), but "
                f"there are {len(decks[part])}. Add pictures, or lower foraging.distractor_types."
            )
        values = condition.values[(turn + earlier[block.condition]) % len(condition.values)]
        earlier[block.condition] += 1
        targets, distractors, foils = (
            tuple(decks[part].pop() for _ in range(count))
            for count in (len(values), settings.distractor_types, settings.foils)
        )
        dealt[index] = BlockPictures(targets, values, distractors, foils)
    return dealt


def _target_counts(condition: Condition, n_targets: int, n_items: int, rng: np.random.Generator) -> list[int]:
    if condition.counts:
        return list(one_of(rng, condition.counts))
    left = condition.target_total(n_items)
    if condition.shares:
        return apportion(left, one_of(rng, condition.shares))
    counts = []
    for _ in range(n_targets - 1):
        counts.append(one_of(rng, range(left + 1)))
        left -= counts[-1]
    return shuffled(rng, [*counts, left])


def draw_items(condition: Condition, pictures: BlockPictures, rng: np.random.Generator) -> tuple[int, ...]:
    """Return, for each thing in an array, its index into `targets + distractors`."""
    n_items, n_targets = one_of(rng, condition.items), len(pictures.targets)
    counts = _target_counts(condition, n_targets, n_items, rng)
    targets = [target for target, count in enumerate(counts) for _ in range(count)]
    distractors = n_targets + (rng.random(n_items - len(targets)) * len(pictures.distractors)).astype(int)
    return (*targets, *distractors.tolist())


def draw_layouts(settings: Foraging, n_items: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the cell of each thing in each layout: layouts × things."""
    period_s = settings.shuffle_period_s
    n_layouts = max(1, int(np.ceil(round(settings.time_limit_s / period_s, 6)))) if period_s else 1
    return np.argsort(rng.random((n_layouts, settings.rows * settings.columns)))[:, :n_items]
