"""What a trial is going to show, so that it can be made ready before the trial starts."""

from msgspec import structs

from gazeforage.protocols.events import Held, Shown, Tick
from gazeforage.protocols.plan import ForagingTrial, Trial
from gazeforage.protocols.rules.foraging import ForagingRules
from gazeforage.protocols.rules.search import SearchRules
from gazeforage.protocols.rules.stage import Stage
from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.screen import Element, Number, Screen

_EVERY_GLYPH = -1234567890


def preview(protocol: Protocol, trial: Trial) -> Screen:
    """Return a screen of the trial's size that holds all its pictures, texts and digits at once.

    They are found by playing a throwaway copy of the rules, so nothing about a task is repeated here.
    """
    stage, look = Stage(protocol), protocol.look
    rules = ForagingRules(stage, trial) if isinstance(trial, ForagingTrial) else SearchRules(stage, trial)
    script = rules.run()
    next(script)
    elements: list[Element] = list(stage.screen.elements)
    while stage.screen.phase not in ("array", "location"):
        spot = stage.screen.spot
        script.send(Shown(0.0, stage.screen_id))
        script.send(Held(0.0, stage.screen_id, spot.x_px, spot.y_px) if spot else Tick(stage.deadline_s or 0))
        elements += stage.screen.elements
    elements += [Number(_EVERY_GLYPH, 0, 0, look.text_px, colour) for colour in (look.ink, look.warning)]
    return structs.replace(stage.screen, elements=tuple(elements))
