"""`pointer: touch`: what the window shows in place of keys, and what a tap means to the rules."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from gazeforage.experiment.lab.display.base import Button, OnDisplay
from gazeforage.experiment.lab.trackers.base import LabContext
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Event, Key, Press, Reach, Release
from gazeforage.protocols.play.touch import KeyButton, buttons_of, element_for_touch, worded_for_touch
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.prompts import SPACE, Circle, GoOn
from gazeforage.stimuli.screen import Element, Screen


class TouchPad:
    """A system hands a tap over as a click. On a rig with a mouse, everything passes through unchanged."""

    def __init__(self, context: LabContext, session: Session) -> None:
        self._is_on = context.study.rig.pointer == "touch"
        self._session = session
        self._display_px = context.display.size_px
        self._worded: tuple[Screen, Screen] | None = None  # the latest, before and after
        self._of_the_stimulus: list[Element] = []
        self._tapped_s = -math.inf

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
        since_s = event.t_s - self._tapped_s
        self._tapped_s = event.t_s
        prompt = on.screen.prompt
        at_px = event.x_px + on.origin_px[0], event.y_px + on.origin_px[1]
        key = next((each.key for each in self._buttons(on.screen) if each.box.contains(*at_px)), None)
        if isinstance(prompt, GoOn):
            key = SPACE
        if key is None and not isinstance(prompt, Circle):
            return replace(event, button="left")  # Windows makes a right click of a long touch
        if since_s <= (self._session.settings.dead_time_s or 0):  # a finger that bounced
            return None
        if key is None:
            return Reach(event.t_s, event.screen, event.x_px, event.y_px)
        return Key(event.t_s, event.screen, key, lag_s=event.lag_s, by_system=event.by_system)
