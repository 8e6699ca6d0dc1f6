"""Dealing scenes and saccade budgets to search blocks."""

from collections.abc import Sequence

import numpy as np

from gazeforage.protocols.conditions import apportion
from gazeforage.protocols.randomness import shuffled
from gazeforage.protocols.schema import Block, Protocol, Search
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError, closest


def deal_scenes(
    protocol: Protocol, scenes: Sequence[Scene], common: np.random.Generator, own: np.random.Generator
) -> dict[int, list[Scene]]:
    """Return the scenes of each search block, by its index. No scene comes twice.

    Practice scenes are drawn with `common`, so that everyone is left with the same scenes to be scored on.
    """
    blocks = {index: block for index, block in enumerate(protocol.blocks) if block.task == "search"}
    dealt: dict[int, list[Scene]] = {}
    left = list(scenes)
    for practice, rng in ((True, common), (False, own)):
        left = shuffled(rng, left)
        # The most particular blocks choose first, so that no block's size depends on the shuffle.
        queue = sorted(
            (index for index, block in blocks.items() if block.practice == practice),
            key=lambda index: (blocks[index].condition is None, blocks[index].trials is None),
        )
        for place, index in enumerate(queue):
            block = blocks[index]
            fitting = [scene for scene in left if block.condition in (None, scene.condition)]
            sharing = sum(blocks[later] == block for later in queue[place:])
            count = block.trials or max(1, -(-len(fitting) // sharing))
            if count > len(fitting):
                raise GazeforageError(_too_few(block, count, len(fitting), scenes))
            dealt[index] = fitting[:count]
            taken = {scene.name for scene in dealt[index]}
            left = [scene for scene in left if scene.name not in taken]
    return dealt


def _too_few(block: Block, count: int, left: int, scenes: Sequence[Scene]) -> str:
    conditions = {scene.condition for scene in scenes if scene.condition}
    if block.condition is not None and block.condition not in conditions:
        hint = closest(block.condition, conditions)
        return f"A search block asks for the condition {block.condition}, which no scene has.{hint}"
    return (
        f"A search block needs {count} scenes, but only {left} of the {len(scenes)} are left for it, "
        "and no scene is shown twice. Use fewer trials or blocks, or more scenes."
    )


def deal_budgets(settings: Search, n_trials: int, rng: np.random.Generator) -> list[int]:
    """Return a shuffled budget for each trial, in the protocol's proportions."""
    counts = apportion(n_trials, list(settings.budgets.values()))
    pairs = zip(settings.budgets, counts, strict=True)
    return shuffled(rng, [budget for budget, count in pairs for _ in range(count)])
