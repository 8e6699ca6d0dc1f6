"""`pointer: touch`: what the window shows in place of keys, and what a tap means to the rules."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from gazeforage.experiment.lab.display.base import Button, Display, OnDisplay
from gazeforage.experiment.lab.trackers.base import LabContext
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Event, Key, Press, Reach, Release
from gazeforage.protocols.play.touch import KeyButton, buttons_of, element_for_touch, worded_for_touch
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.prompts import SPACE, Circle, GoOn
from gazeforage.stimuli.screen import Element, Screen


def make_room_for_buttons(display: Display, rig: Rig) -> None:
    """Shrink a rehearsal on a small display until it holds all of the rig's, margins included."""
    scale = min(real / side for real, side in zip(display.real_px, rig.size_px, strict=True))
    if scale < display.scale:
        display.shrink(math.floor(1000 * scale) / 1000)


class TouchPad:
    """A system hands a tap over as a click. On a rig with a mouse, everything passes through unchanged."""

    def __init__(self, context: LabContext, session: Session) -> None:
        self._is_on = context.study.rig.pointer == "touch"
        self._session = session
        self._display_px = context.display.size_px
        self._worded: tuple[Screen, Screen] | None = None  # the latest, before and after
        self._of_the_stimulus: list[Element] = []
        self._tapped_s = -math.inf
        self._was_a_click = True  # of the latest tap

    def prepare(self, trial: TrialSpec, assets: Sequence[Element]) -> Sequence[Element]:
        """Return all that a trial may draw, given what its task says."""
        if not self._is_on:
            return assets
        timed = (screen for screen in task_named(trial.record.task).screens(trial) if screen.timed)
        buttons = next((self._buttons(screen) for screen in timed), [])
        self._of_the_stimulus = [each for button in buttons for each in button.elements(trial.settings)]
        return [*(element_for_touch(each, trial.settings) for each in assets), *self._of_the_stimulus]

    def worded(self, screen: Screen) -> Screen:
        if not self._is_on:
            return screen
        if self._worded is None or self._worded[0] is not screen:
            self._worded = screen, worded_for_touch(screen, self._session.settings)
        return self._worded[1]

    def buttons_over(self, screen: Screen) -> list[Element]:
        """The stimulus's buttons stand from the start dot on, so that their onset draws no gaze."""
        if not self._is_on:
            return []
        if screen.spot is not None:
            return self._of_the_stimulus
        return [each for button in self._buttons(screen) for each in button.elements(self._session.settings)]

    def _buttons(self, screen: Screen) -> list[KeyButton]:
        return buttons_of(screen, self._session.settings, self._display_px)

    def is_a_tap(self, action: object) -> bool:
        return self._is_on and isinstance(action, Button) and action.down

    def meaning_of(self, event: Event | None, on: OnDisplay) -> Event | None:
        """Return what the rules are told of an input that was made on a screen."""
        if not self._is_on or not isinstance(event, Press | Release):
            return event
        if isinstance(event, Release):
            return None
        meant = self._tap_means(event, on)
        is_a_click = isinstance(meant, Press)
        is_soon = event.t_s - self._tapped_s <= (self._session.settings.dead_time_s or 0)
        has_bounced = is_soon and not (is_a_click and self._was_a_click)  # the rules judge two clicks
        self._tapped_s, self._was_a_click = event.t_s, is_a_click
        return None if has_bounced else meant

    def _tap_means(self, tap: Press, on: OnDisplay) -> Key | Press | Reach:
        prompt = on.screen.prompt
        at_px = tap.x_px + on.origin_px[0], tap.y_px + on.origin_px[1]
        key = next((each.key for each in self._buttons(on.screen) if each.box.contains(*at_px)), None)
        if key is not None or isinstance(prompt, GoOn):
            return Key(tap.t_s, tap.screen, key or SPACE, lag_s=tap.lag_s, by_system=tap.by_system)
        if isinstance(prompt, Circle):
            return Reach(tap.t_s, tap.screen, tap.x_px, tap.y_px)
        return replace(tap, button="left")  # Windows makes a right click of a long touch
