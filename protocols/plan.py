"""One participant's blocks and trials, fixed by the protocol, the stimuli and a slot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.protocols.arrays import BlockPictures, deal_pictures, draw_items, draw_layouts
from gazeforage.protocols.balance import block_order, cycle_length
from gazeforage.protocols.outcomes import ForagingStarted, SearchStarted
from gazeforage.protocols.randomness import Stream, stream_rng
from gazeforage.protocols.schema import MAX_TRIALS, Protocol
from gazeforage.protocols.searches import deal_budgets, deal_scenes
from gazeforage.stimuli.catalogue import Catalogue, Scene
from gazeforage.stimuli.errors import GazeforageError

DEFAULT_FORAGING_TRIALS = 5


class ForagingTrial(NamedTuple):
    record: ForagingStarted
    layouts: NDArray[np.intp]
    """The cell of each of `record.items` in each layout."""


class SearchTrial(NamedTuple):
    record: SearchStarted
    scene: Scene


Trial = ForagingTrial | SearchTrial


class ForagingBlock(NamedTuple):
    number: int
    practice: bool
    trials: range
    condition: str
    pictures: BlockPictures
    source: int
    """Its index in `protocol.blocks`."""


class SearchBlock(NamedTuple):
    number: int
    practice: bool
    trials: range
    scenes: list[Scene]
    budgets: list[int]


PlannedBlock = ForagingBlock | SearchBlock


class Plan:
    """`blocks` are in running order. Blocks, trials and slots count from 1."""

    def __init__(self, protocol: Protocol, catalogue: Catalogue, slot: int) -> None:
        self.protocol = protocol
        self.slot = slot
        self._drawing_slot = 0 if protocol.same_stimuli else slot
        # Alternatives advance with the slot, and by one more in each cycle, so they cross the block orders.
        turn = 0 if protocol.same_stimuli else sum(divmod(slot - 1, cycle_length(protocol)))
        pictures = deal_pictures(protocol, catalogue, self.rng(Stream.PICTURES), turn)
        common = stream_rng(protocol.seed, Stream.SCENES)
        scenes = deal_scenes(protocol, catalogue.scenes, common, self.rng(Stream.SCENES))
        budgets = self._deal_budgets(scenes)
        self.blocks: list[PlannedBlock] = []
        self.n_trials = 0
        for number, index in enumerate(block_order(protocol, slot), start=1):
            block = protocol.blocks[index]
            count = len(scenes[index]) if index in scenes else block.trials or DEFAULT_FORAGING_TRIALS
            trials = range(self.n_trials + 1, self.n_trials + 1 + count)
            self.n_trials += count
            self.blocks.append(
                SearchBlock(number, block.practice, trials, scenes[index], budgets[index])
                if index in scenes
                else ForagingBlock(
                    number, block.practice, trials, block.condition or "", pictures[index], index
                )
            )
        if self.n_trials > MAX_TRIALS:
            raise GazeforageError(f"A session may have at most {MAX_TRIALS} trials; found {self.n_trials}.")

    def rng(self, stream: Stream, *position: int) -> np.random.Generator:
        return stream_rng(self.protocol.seed, stream, self._drawing_slot, *position)

    def _deal_budgets(self, scenes: dict[int, list[Scene]]) -> dict[int, list[int]]:
        budgets = {}
        for practice in (True, False):
            indices = [index for index in scenes if self.protocol.blocks[index].practice == practice]
            total = sum(len(scenes[index]) for index in indices)
            deck = deal_budgets(self.protocol.search, total, self.rng(Stream.BUDGETS, practice))
            for index in indices:
                budgets[index] = [deck.pop() for _ in scenes[index]]
        return budgets

    def trial(self, block: PlannedBlock, number: int) -> Trial:
        """Return one of `block.trials`."""
        place = block.trials.index(number)
        if isinstance(block, SearchBlock):
            scene = block.scenes[place]
            started = SearchStarted(number, block.number, scene.name, block.budgets[place], block.practice)
            return SearchTrial(started, scene)
        settings, pictures = self.protocol.foraging, block.pictures
        rng = self.rng(Stream.ARRAY, block.source, place)
        items = draw_items(settings.conditions[block.condition], pictures, rng)
        worth = sorted((pictures.values[item] for item in items if item < len(pictures.values)), reverse=True)
        record = ForagingStarted(
            trial=number,
            block=block.number,
            condition=block.condition,
            targets=pictures.targets,
            values=pictures.values,
            distractors=pictures.distractors,
            items=items,
            upper_bound=sum(worth[: settings.max_clicks]),
            practice=block.practice,
        )
        return ForagingTrial(record, draw_layouts(settings, len(items), rng))
