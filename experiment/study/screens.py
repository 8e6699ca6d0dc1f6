"""Every kind of screen that a study shows, without playing it, and their names for a rig's trigger codes."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from gazeforage.experiment.study.block_screens import StudyScreen, screens_of_blocks
from gazeforage.experiment.study.loading import RIG_FILE, Study
from gazeforage.protocols.play.stage import calibration_page, no_gaze_notice, page
from gazeforage.protocols.play.touch import crowded_out, with_its_buttons
from gazeforage.protocols.play.wording import hint_text
from gazeforage.protocols.schema.texts import fill
from gazeforage.protocols.session.running import last_page
from gazeforage.stimuli.errors import closest
from gazeforage.stimuli.screen import Screen

_LONGEST_TOTAL = -99_999


def screens_of_study(study: Study) -> Iterator[StudyScreen]:
    """Yield those of one trial in each cell, for slot 1 of each group, and those between trials."""
    between_trials = (StudyScreen(screen, study.protocol) for screen in _of_the_session(study))
    for each in chain(screens_of_blocks(study.protocol, study.catalogue), between_trials):
        if study.rig.pointer == "touch":
            each = each._replace(screen=with_its_buttons(each.screen, each.settings, study.rig.size_px))
        yield each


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


def buttons_without_room(study: Study) -> list[str]:
    """Return a fault for each screen whose buttons do not fit beside it on a touch display."""
    faults = []
    for screen, settings, _ in screens_of_study(study) if study.rig.pointer == "touch" else ():
        if labels := crowded_out(screen, settings, study.rig.size_px):
            faults.append(
                f"{study.folder / RIG_FILE}: with pointer: touch, the screen {screen.phase} leaves no room "
                f"for its buttons ({', '.join(labels)}). Make its stimulus smaller, or lower look.text_px."
            )
    return list(dict.fromkeys(faults))
