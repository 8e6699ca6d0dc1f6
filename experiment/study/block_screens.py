"""Every kind of screen that a protocol's blocks show, without playing them."""

from collections.abc import Iterator
from typing import NamedTuple

from gazeforage.protocols.planning.design import groups_of, telling_cells
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.protocols.planning.task import BlockPlan
from gazeforage.protocols.play.stage import Stage, page
from gazeforage.protocols.play.walking import screens_of
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.texts import fill
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.screen import Screen


class StudyScreen(NamedTuple):
    """`source` is the index of its entry in the protocol's `blocks`, if it has one."""

    screen: Screen
    settings: TrialSettings
    source: int | None = None


def screens_of_blocks(protocol: Protocol, catalogue: Catalogue) -> Iterator[StudyScreen]:
    """Yield those of one trial in each cell, for slot 1 of each group."""
    met: set[str] = set()
    for group in groups_of(protocol):
        plan = Plan(protocol, catalogue, 1, group)
        for block in plan.blocks:
            yield from _of_block(plan, block, met)


def _of_block(plan: Plan, block: BlockPlan, met: set[str]) -> Iterator[StudyScreen]:
    task = task_of(block)
    design = block.design
    settings = design.settings
    if task.has_trials:
        n_blocks = len(plan.blocks)
        title = settings.texts.practice if design.entry.practice else settings.texts.block
        texts = (task.instructions(block), fill(title, block=n_blocks, blocks=n_blocks))
        opening = [page(settings, text, waits=True) for text in texts if text]
    else:
        stage = Stage(settings)
        opening = list(screens_of(stage, task.open_block(stage, block, 0, plan.catalogue)))
    yield from (StudyScreen(screen, settings, design.source) for screen in opening)
    passed_over = set(map(id, design.cells)) - set(map(id, telling_cells(design)))
    for number, cell in zip(block.trials, block.cells, strict=True):
        kind = f"{task.name} {cell.overlay}"
        if kind not in met and id(cell) not in passed_over:
            met.add(kind)
            screens = task.screens(plan.trial(block, number))
            yield from (StudyScreen(screen, cell.settings, design.source) for screen in screens)
