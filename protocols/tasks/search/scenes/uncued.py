"""Scenes without a cue. Built-in ones are made for their block, around its memory set."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gazeforage.protocols.planning.design import BlockDesign
from gazeforage.protocols.planning.orders import usual_count
from gazeforage.protocols.planning.randomness import Stream, shuffled
from gazeforage.protocols.planning.task import BlockPlan, Dealer
from gazeforage.protocols.tasks.search.drawing import Cue, DealtScene, Opening, cues_of
from gazeforage.protocols.tasks.search.settings import MAX_LEARNED, search_of
from gazeforage.protocols.tasks.search.treatments import Treatments
from gazeforage.stimuli.items.cutouts import object_key
from gazeforage.stimuli.scenes.clutter import LearnedSet

_CUT_OUT_EXAMPLES = 8


class MadeFor(NamedTuple):
    """A block, its memory set, and the numbers of its scenes among those of that set."""

    block: BlockDesign
    learned: LearnedSet
    numbers: range


def scenes_to_make(blocks: Sequence[BlockDesign]) -> Iterator[MadeFor]:
    """Yield for each of one group's blocks that needs such scenes. Its repetitions keep its set."""
    latest: dict[int, MadeFor] = {}
    n_learned = 0
    for block in blocks:
        if block.entry.task != "search" or not search_of(block.cells[0].settings).has_learned_scenes:
            continue
        if before := latest.get(id(block.cells)):
            learned, first = before.learned, before.numbers.stop
        else:
            learned, first = LearnedSet(n_learned, search_of(block.cells[0].settings).memory_set or 1), 1
            n_learned += learned.size
        latest[id(block.cells)] = MadeFor(block, learned, range(first, first + usual_count(block)))
        yield latest[id(block.cells)]


def deal_learned_scenes(blocks: Sequence[BlockDesign], dealer: Dealer) -> list[BlockPlan]:
    treatments = Treatments(dealer)
    plans = []
    for block, learned, numbers in scenes_to_make(blocks):
        plan = BlockPlan(block, dealer.cells_of(block))
        names = shuffled(dealer.rng(Stream.SCENES, block.index), [learned.scene_name(n) for n in numbers])
        scenes = [dealer.catalogue.scene_named(name) for name in names]
        search = search_of(block.cells[0].settings)
        sought = sorted(cues_of(search, scenes[0]))
        foils = [Cue(name, object_key(name), sought[0].size_px) for name in learned.others(search.foils)]
        opening = Opening(tuple(sought), tuple(foils), partial(dealer.rng, Stream.RECOGNITION, block.index))
        plan.dealt = [
            DealtScene(scene, *treatment, opening)
            for scene, treatment in zip(scenes, treatments.of(plan), strict=True)
        ]
        plans.append(plan)
    return plans


def add_opening(plan: BlockPlan, dealer: Dealer) -> None:
    """Let a block of a study's own scenes open with the cues of those trials that show none.

    Cues that are cut from the scenes differ in each, so a few stand for all.
    """
    named: dict[str, Cue] = {}
    cut_out: list[Cue] = []
    for cell, dealt in zip(plan.cells, plan.dealt, strict=True):
        search = search_of(cell.settings)
        for cue in cues_of(search, dealt.scene) if search.opens_with_targets else ():
            if name := cue.name or dealt.scene.cue_file:
                named.setdefault(name, cue._replace(name=name))
            else:
                cut_out.append(cue._replace(name=dealt.scene.name))
    sought = [*sorted(named.values()), *sorted(cut_out)[:_CUT_OUT_EXAMPLES]][:MAX_LEARNED]
    if sought:
        opening = Opening(tuple(sought), (), partial(dealer.rng, Stream.RECOGNITION, plan.design.index))
        plan.dealt = [dealt._replace(opening=opening) for dealt in plan.dealt]
