"""Dealing scenes and budgets at random, for each slot: `dealing: random`."""

from collections.abc import Sequence

from gazeforage.protocols.planning.balance import apportion
from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.randomness import Stream, shuffled
from gazeforage.protocols.planning.task import BlockPlan, Dealer
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.tasks.search.drawing import DealtScene
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import closest


def deal_searches_at_random(blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
    """Return the plans of the search blocks. No scene comes twice.

    Everyone has the same practice scenes, and so is left with the same scenes to be scored on.
    """
    for block in blocks:
        _refuse_unless_plain(block, dealer)
    plans = []
    left = list(dealer.catalogue.scenes)
    for practice, rng in ((True, dealer.common_rng(Stream.SCENES)), (False, dealer.rng(Stream.SCENES))):
        left = shuffled(rng, left)
        own = [block for block in blocks if block.entry.practice == practice]
        scenes, left = _deal_scenes(own, left, dealer.catalogue.scenes)
        budgets = search_of(dealer.protocol).budgets or {}
        counts = apportion(sum(map(len, scenes.values())), list(budgets.values()))
        deck = [budget for budget, count in zip(budgets, counts, strict=True) for _ in range(count)]
        deck = shuffled(dealer.rng(Stream.BUDGETS, practice), deck)
        for index, its_scenes in scenes.items():
            block = next(block for block in own if block.index == index)
            dealt = [DealtScene(scene, deck.pop()) for scene in its_scenes]
            plans.append(BlockPlan(block, [block.cells[0]] * len(dealt), dealt))
    return plans


def _refuse_unless_plain(block: BlockDesign, dealer: Dealer) -> None:
    """This dealing would take no notice of any of these."""
    search = search_of(block.cells[0].settings)
    scenes = dealer.catalogue.scenes
    uses = {
        "share a protocol with `dealing: rotated`": search.dealing != "random",
        "cross a factor by trial": len(block.cells) > 1,
        "have a `table`": bool(block.rows),
        "take its condition from a factor or a `set`": search.condition != block.entry.condition,
        "have budgets of its own": search.budgets != search_of(dealer.protocol).budgets,
        "have no budgets": search.budgets is None,
        "have `order: table`": search.order == "table",
        "have `spare_scenes`": search.spare_scenes,
        "have an `absent_share`": bool(search.absent_share),
        'use the column "max_saccades"': any(scene.max_saccades for scene in scenes),
        "use columns that set something": any(scene.settings for scene in scenes),
        'use the column "version_of"': any(scene.version_of for scene in scenes),
    }
    for use, is_used in uses.items():
        if is_used:
            raise SettingError(
                f"with scenes dealt at random, a block cannot {use}. Write `dealing: rotated` under "
                "`search`; every slot then gets other trials than it did.",
                place=("blocks", block.source),
            )


def _deal_scenes(
    blocks: Sequence[BlockDesign], left: list[Scene], every: Sequence[Scene]
) -> tuple[dict[int, list[Scene]], list[Scene]]:
    """Return each block's scenes by its index, and those that are left."""
    # The most particular blocks choose first, so that no block's size depends on the shuffle.
    queue = sorted(blocks, key=lambda block: (block.entry.condition is None, block.entry.trials is None))
    dealt = {}
    for place, block in enumerate(queue):
        entry = block.entry
        fitting = [scene for scene in left if entry.condition in (None, scene.condition)]
        sharing = sum(later.entry == entry for later in queue[place:])
        count = entry.trials or max(1, -(-len(fitting) // sharing))
        if count > len(fitting):
            raise too_few_scenes(block.cells[0], count, len(fitting), every)
        dealt[block.index] = fitting[:count]
        taken = {scene.name for scene in dealt[block.index]}
        left = [scene for scene in left if scene.name not in taken]
    return dealt, left


def too_few_scenes(cell: Cell, count: int, left: int, scenes: Sequence[Scene]) -> SettingError:
    wanted = search_of(cell.settings).condition
    conditions = {scene.condition for scene in scenes if scene.condition}
    if wanted is not None and wanted not in conditions:
        return SettingError(
            f"A search block asks for the condition {wanted}, which no scene has."
            f"{closest(wanted, conditions)}",
            place=cell.place_of("search", "condition"),
        )
    return SettingError(
        f"The search needs {count} scenes here, but only {left} of the {len(scenes)} are left for it, "
        "and no scene is shown twice. Use fewer trials or blocks, or more scenes.",
        place=("blocks", cell.source),
    )
