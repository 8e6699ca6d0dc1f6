"""Matching the condition that a block names with one that is spelt a little differently."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress

from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.errors import Faults, refuse_unless_running
from gazeforage.stimuli.files import accents_masked, plain_spaces


def with_conditions_matched(
    protocol: Protocol, task: str, known: Collection[str], where: Callable[..., str]
) -> Protocol:
    """Return the protocol with a task's blocks naming their conditions as `known` does, where that is safe.

    Spaces of all kinds are alike. To release 0.1.0 so were `007` and `7`, and they stay so in its studies.
    There, too, accents may differ, in case that release guessed a table's encoding better than we do.
    """
    faults = Faults()
    by_spaces = {plain_spaces(name): name for name in known}
    roughly_alike = defaultdict(list)
    for each in known:
        roughly_alike[_roughly(each)].append(each)
    blocks = list(protocol.blocks)
    for index, block in enumerate(blocks):
        if block.task != task or block.condition is None or block.condition in known:
            continue
        name = by_spaces.get(plain_spaces(block.condition))
        candidates = roughly_alike[_roughly(block.condition)]
        if name is None and len(candidates) == 1:
            name = candidates[0]
            with faults.collect():
                refuse_unless_running(
                    f"{where('blocks', index, 'condition')}: there is no condition {block.condition}, but "
                    f"there is {name}. Spell the two alike."
                )
        blocks[index] = block.model_copy(update={"condition": name or block.condition})
    faults.raise_any()
    return protocol.model_copy(update={"blocks": tuple(blocks)})


def _roughly(name: str) -> float | str:
    with suppress(ValueError):
        return float(name.replace(",", "."))
    return accents_masked(name)
