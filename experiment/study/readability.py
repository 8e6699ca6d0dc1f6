"""Every screen of a study that has words on it, at its fullest, and which setting makes one unreadable."""

import unicodedata
from collections.abc import Iterator, Mapping

from msgspec import structs

from gazeforage.experiment.study.loading import PROTOCOL_FILE, Study
from gazeforage.protocols.events import Held, Key, Press, Shown
from gazeforage.protocols.plan import ForagingBlock, ForagingTrial, Plan
from gazeforage.protocols.rules.foraging import ForagingRules
from gazeforage.protocols.rules.memorisation import Memorisation
from gazeforage.protocols.rules.stage import Stage, page
from gazeforage.protocols.texts import fill
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.geometry import Size
from gazeforage.stimuli.legibility import Fault, faults_of
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Number, Picture, Screen, Text


def unreadable_texts(study: Study) -> list[str]:
    """Return a message for each thing that a participant could not read on the rig's display."""
    plan = Plan(study.protocol, study.catalogue, slot=1)
    texts = _filled_texts(plan)
    renderer = Renderer(study.gallery)
    messages = []
    for screen in dict.fromkeys(_screens(plan, texts, study.rig.size_px)):
        for fault in faults_of(screen, study.rig.size_px, renderer, distance_px=study.rig.distance_px):
            messages.append(f"{study.folder / PROTOCOL_FILE}, {_settings_of(fault, texts)}: {fault.message}")
    return list(dict.fromkeys(messages))


def _settings_of(fault: Fault, texts: Mapping[str, str]) -> str:
    """Name the texts that make up the element at fault. A page joins several by an empty line."""
    if fault.text is None:
        return "look"
    shown = [
        name for name, text in texts.items() if text and f"\n\n{text}\n\n" in f"\n\n{fault.text.text}\n\n"
    ]
    part = unicodedata.normalize("NFC", fault.part)
    guilty = [name for name in shown if part in unicodedata.normalize("NFC", texts[name])]
    return " and ".join(f"texts.{name}" for name in guilty or shown) or "texts"


def _foraging_blocks(plan: Plan) -> list[ForagingBlock]:
    return [block for block in plan.blocks if isinstance(block, ForagingBlock)]


def _widest_score(plan: Plan, blocks: list[ForagingBlock], *, whole_blocks: bool) -> int:
    """Return the longer of the highest and lowest scores, over whole blocks or one trial of each."""
    settings = plan.protocol.foraging
    highest = 0
    lowest = 0
    for block in blocks:
        condition = settings.conditions[block.condition]
        clicks = min(settings.max_clicks, max(condition.items))
        if whole_blocks:
            clicks *= len(block.trials)
        highest += clicks * max(max(values) for values in condition.values)
        lowest += clicks * settings.distractor_points
    return _longest([highest, lowest])


def _widest_trial_score(plan: Plan) -> int:
    return _longest([_widest_score(plan, [block], whole_blocks=False) for block in _foraging_blocks(plan)])


def _longest(numbers: list[int]) -> int:
    return max(numbers, key=lambda number: len(str(number)), default=0)


def _filled_texts(plan: Plan) -> dict[str, str]:
    settings = plan.protocol.foraging
    scored_blocks = sum(not block.practice for block in plan.blocks)
    numbers = {
        "max_clicks": settings.max_clicks,
        "time_limit_s": settings.time_limit_s,
        "distractor_points": settings.distractor_points,
        "block": scored_blocks,
        "blocks": scored_blocks,
        "score": _widest_trial_score(plan),
        "total": _widest_score(plan, _foraging_blocks(plan), whole_blocks=True),
    }
    return {name: fill(text, **numbers) for name, text in plan.protocol.texts}


def _screens(plan: Plan, texts: Mapping[str, str], display_px: Size) -> Iterator[Screen]:
    yield from _pages(plan, texts)
    yield _no_gaze_notice(plan, display_px)
    blocks = _foraging_blocks(plan)
    for block in {block.condition: block for block in blocks}.values():
        for values in plan.protocol.foraging.conditions[block.condition].values:
            stand_ins = tuple(f"target {number}" for number in range(len(values)))  # no picture is loaded
            pictures = block.pictures._replace(targets=stand_ins, values=values)
            yield from _memorisation(plan, block._replace(pictures=pictures))
    if blocks:
        yield from _arrays(plan, blocks[0])


def _pages(plan: Plan, texts: Mapping[str, str]) -> Iterator[Screen]:
    protocol = plan.protocol
    forages = "foraging" in protocol.tasks
    rests = bool(protocol.breaks.after_blocks or protocol.breaks.every_trials)
    waiting = {
        "foraging_instructions": forages,
        "search_instructions": "search" in protocol.tasks,
        "practice": any(block.practice for block in plan.blocks),
        "block": not all(block.practice for block in plan.blocks),
        "rest": rests,
    }
    passing = {
        "retry": forages and protocol.foraging.retry_s > 0,
        "summary": forages and protocol.foraging.summary_s > 0,
        "paused": True,
        "calibration": True,
    }
    yield from (page(protocol, texts[name], waits=True) for name, shown in waiting.items() if shown)
    yield from (page(protocol, texts[name]) for name, shown in passing.items() if shown)
    if protocol.goodbye_s > 0:
        yield page(protocol, f"{texts['goodbye']}\n\n{texts['total']}" if forages else texts["goodbye"])


def _no_gaze_notice(plan: Plan, display_px: Size) -> Screen:
    """Return what the lab draws at the top of the display when gaze does not reach the start dot."""
    look = plan.protocol.look
    width = display_px[0]
    notice = Text(plan.protocol.texts.no_gaze, width // 2, look.text_px * 2, look.text_px, look.ink, width)
    return Screen("start_dot", display_px, look.background, (notice,))


def _memorisation(plan: Plan, block: ForagingBlock) -> Iterator[Screen]:
    """Play a throwaway copy of the rules, with the right answers, as far as the last test."""
    value_of = dict(zip(block.pictures.targets, block.pictures.values, strict=True))
    stage = Stage(plan.protocol)
    script = Memorisation(stage, plan, block).run()
    next(script)
    yield stage.screen
    script.send(Shown(0.0, stage.screen_id))
    script.send(Key(0.0, stage.screen_id, "space"))
    while stage.screen.phase == "recognise_value":
        yield stage.screen
        asked = next(element.value for element in stage.screen.elements if isinstance(element, Number))
        pictures = [element for element in stage.screen.elements if isinstance(element, Picture)]
        right = next(picture for picture in pictures if value_of[name_of(picture.key)] == asked)
        script.send(Shown(0.0, stage.screen_id))
        script.send(Press(0.0, stage.screen_id, *right.box.centre))
    yield stage.screen


def _arrays(plan: Plan, block: ForagingBlock) -> Iterator[Screen]:
    """Yield an array as it starts but with the widest score, in each of the score's colours."""
    trial = plan.trial(block, block.trials[0])
    assert isinstance(trial, ForagingTrial)
    stage = Stage(plan.protocol)
    script = ForagingRules(stage, trial).run()
    next(script)
    script.send(Held(0.0, stage.screen_id, 0.0, 0.0))
    elements = stage.screen.elements
    score = next(element for element in elements if isinstance(element, Number))
    for colour in (plan.protocol.look.ink, plan.protocol.look.warning):
        widest = structs.replace(score, value=_widest_trial_score(plan), colour=colour)
        yield structs.replace(stage.screen, elements=tuple(widest if e is score else e for e in elements))
