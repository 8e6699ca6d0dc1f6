"""Tests of a rig in which the operator takes part: its display, clicks on dots, and trigger codes."""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from gazeforage.experiment.lab.display.base import Button, Display, Keystroke
from gazeforage.experiment.lab.display.opening import open_display
from gazeforage.experiment.lab.display.timing import Clock, measure_refresh_hz
from gazeforage.experiment.lab.operator.commands import ESCAPE
from gazeforage.experiment.lab.ports import open_port
from gazeforage.experiment.lab.session.hands import DoublingWatch
from gazeforage.experiment.lab.trackers.base import Finding
from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.rig import DEFAULT_PULSE_S, Rig
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.screen import Disc, Screen, Text

TEST_CODES = (1, 2, 4, 8, 16, 32, 64, 128, 255, 255)
"""Each line alone, then all at once, and that again: an amplifier must see a repeated code twice."""
DOT_PLACES = ((0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9))
_DOT_RADIUS_PX = 20
_PATIENCE_S = 60.0
_DOUBLING_ENDS_S = 0.3
_BETWEEN_CODES_S = 0.3
_GREY, _BLACK, _WHITE = (128, 128, 128), (0, 0, 0), (255, 255, 255)


class DisplayFacts(NamedTuple):
    width_px: int
    height_px: int
    refresh_hz: float | None


def read_display(study: Study) -> DisplayFacts:
    """Open the window for a second, and return what the system gives it."""
    clock = Clock()
    with closing(open_display(study, clock)) as display:
        blank = Screen("blank", display.size_px, _GREY)
        return DisplayFacts(*display.real_px, measure_refresh_hz(display, clock, blank, study.rig.refresh_hz))


def click_test(study: Study) -> Finding:
    """Show five dots in turn, and judge whether each click lands on its dot, and arrives once."""
    clock, watch = Clock(), DoublingWatch()
    offsets_px, n_doubled = [], 0
    with closing(open_display(study, clock)) as display:
        width, height = display.size_px
        for number, (across, down) in enumerate(DOT_PLACES, start=1):
            dot_px = (across * width, down * height)
            presses = _presses_on(display, clock, _dot_screen(display, dot_px, number))
            offsets_px.append(math.dist(presses[0].at_px, dot_px))
            n_doubled += number in [watch.doubles(press, number) for press in presses]
    if n_doubled:
        text = f"{n_doubled} of {len(DOT_PLACES)} clicks arrived twice. The button is worn: change the mouse."
        return Finding("clicks", False, text)
    if max(offsets_px) > _DOT_RADIUS_PX:
        text = (
            f"A click landed {max(offsets_px):.0f} px from its dot. If it was made on the dot, set the "
            "system's display scaling to 100 %, or calibrate the touch screen."
        )
        return Finding("clicks", False, text)
    return Finding("clicks", True, f"Each click arrived once, within {max(offsets_px):.0f} px of its dot.")


def _dot_screen(display: Display, dot_px: Point, number: int) -> Screen:
    width, height = display.size_px
    words = f"Click once on the middle of the dot ({number} of {len(DOT_PLACES)}). Escape gives up."
    elements = (
        Text(words, width // 2, height // 4, 28, _BLACK, width * 2 // 3),
        Disc(*dot_px, _DOT_RADIUS_PX, _BLACK),
        Disc(*dot_px, 3, _WHITE),
    )
    return Screen("click_test", display.size_px, _GREY, elements, pointer="arrow")


def _presses_on(display: Display, clock: Clock, screen: Screen) -> list[Button]:
    """Show a screen until a button is pressed, and for as long again as a worn one takes to repeat."""
    presses: list[Button] = []
    until_s = clock.now_s() + _PATIENCE_S
    while clock.now_s() < until_s:
        display.draw(screen)
        display.flip()
        clock.wait(0.005)
        for action in display.poll():
            if isinstance(action, Keystroke) and action.character == ESCAPE:
                raise GazeforageError("The click test was given up.")
            if isinstance(action, Button) and action.down:
                presses.append(action)
                until_s = min(until_s, clock.now_s() + _DOUBLING_ENDS_S)
    if not presses:
        raise GazeforageError("No click arrived for a minute. Is the window on the participant's display?")
    return presses


def send_test_codes(rig: Rig) -> None:
    """Send `TEST_CODES`, each for as long as a session holds a code."""
    if rig.triggers is None:
        raise GazeforageError("The rig has no trigger port.")
    clock = Clock()
    with closing(open_port(rig.triggers)) as port:
        for code in TEST_CODES:
            clock.wait(_BETWEEN_CODES_S)
            port.send(code)
            clock.wait(rig.triggers.pulse_s or DEFAULT_PULSE_S)
            port.send(0)


def judge_codes(seen: Sequence[int]) -> Finding:
    """Compare the codes that the amplifier showed with those that were sent."""
    if tuple(seen) == TEST_CODES:
        return Finding("codes", True, "The amplifier showed every code once, on all eight lines.")
    dead = [code for code in TEST_CODES[:8] if not any(code & each for each in seen)]
    if not seen:
        cause = "Check the cable, and that the amplifier is recording."
    elif dead:
        cause = f"Nothing came on the line of {' or '.join(map(str, dead))}. Check the cable and its pins."
    else:
        cause = "If codes are missing, hold each for longer: raise triggers.pulse_s in the rig."
    showed = ", ".join(map(str, seen)) or "nothing"
    return Finding("codes", False, f"The amplifier showed {showed}. {cause}")
