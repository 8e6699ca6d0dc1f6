"""Every kind of screen that a study shows, without playing it, and their names for a rig's trigger codes."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from gazeforage.experiment.study.loading import RIG_FILE, Study
from gazeforage.protocols.planning.design import groups_of
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.protocols.planning.task import BlockPlan
from gazeforage.protocols.play.stage import Stage, calibration_page, no_gaze_notice, page
from gazeforage.protocols.play.walking import screens_of
from gazeforage.protocols.play.wording import hint_text
from gazeforage.protocols.schema.texts import fill
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.session.running import last_page
from gazeforage.stimuli.errors import closest
from gazeforage.stimuli.screen import Screen

_LONGEST_TOTAL = -99_999


class StudyScreen(NamedTuple):
    """`source` is the index of its entry in the protocol's `blocks`, if it has one."""

    screen: Screen
    settings: TrialSettings
    source: int | None = None


def screens_of_study(study: Study) -> Iterator[StudyScreen]:
    """Yield those of one trial in each cell, for slot 1 of each group, and those between trials."""
    met: set[str] = set()
    for group in groups_of(study.protocol):
        plan = Plan(study.protocol, study.catalogue, 1, group)
        for block in plan.blocks:
            yield from _of_block(plan, block, met)
    yield from (StudyScreen(screen, study.protocol) for screen in _of_the_session(study))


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
    for number, cell in zip(block.trials, block.cells, strict=True):
        kind = f"{task.name} {cell.overlay}"
        if kind not in met:
            met.add(kind)
            screens = task.screens(plan.trial(block, number))
            yield from (StudyScreen(screen, cell.settings, design.source) for screen in screens)


def _of_the_session(study: Study) -> Iterator[Screen]:
    protocol = study.protocol
    texts = protocol.texts
    if protocol.breaks.after_blocks or protocol.breaks.every_trials:
        yield page(protocol, texts.rest, waits=True)
    yield page(protocol, texts.paused)
    yield calibration_page(protocol)
    notice = no_gaze_notice(protocol, study.rig.size_px, protocol.look.ink)
    yield Screen("start_dot", study.rig.size_px, protocol.look.background, (notice,))
    if counting := fill(hint_text(protocol, "hint_progress"), trial=99, trials=99):
        yield replace(page(protocol, ""), phase="start_dot", hint=counting)
    if protocol.goodbye_s > 0:
        yield last_page(protocol, protocol, _LONGEST_TOTAL, is_last_visit=True)
        if protocol.blocks[-1].visit > 1:
            yield last_page(protocol, protocol, _LONGEST_TOTAL, is_last_visit=False)


OUR_SCREENS = frozenset(
    [
        *("instructions", "message", "blank", "start_dot", "rating", "choice"),
        *("memorise", "recognise_value", "recognise_targets", "travel", "array"),
        *("preview_dot", "preview", "mask", "cue", "scene", "gap", "answer"),
        *("presence", "location", "radius", "confidence", "verdict", "solution"),
    ]
)
"""One rig serves many studies, so it may name any of these. A test holds them to the rules."""


def unknown_screens(study: Study) -> list[str]:
    """Return a fault for each name under `triggers.screens` whose code could never be sent."""
    named = () if study.rig.triggers is None else study.rig.triggers.screens
    if OUR_SCREENS.issuperset(named):
        return []
    known = OUR_SCREENS | {each.screen.phase for each in screens_of_study(study)}
    return [
        f"{study.folder / RIG_FILE}, triggers.screens: no screen is called {name}.{closest(name, known)} "
        f"The names are {', '.join(sorted(known))}."
        for name in named
        if name not in known
    ]
