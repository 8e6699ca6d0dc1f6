"""The participant's mouse and keys, as events for the rules."""

import math

from gazeforage.experiment.lab.display.base import Button, Keystroke, OnDisplay, Turned
from gazeforage.protocols.play.events import Event, Key, Press, Release, Wheel

_DOUBLED_WITHIN_S = 0.14
"""A worn button repeats after 8 to 120 ms, and some systems time a press up to a frame late."""
_DOUBLED_WITHIN_PX = 4


def event_of(action: Button | Turned | Keystroke, on: OnDisplay, t_s: float, now_s: float) -> Event | None:
    """Return what an action at `t_s` means on the screen that it was made on, if anything."""
    if isinstance(action, Turned):
        takes_wheel = getattr(on.screen.prompt, "by_wheel", False)
        return Wheel(t_s, on.screen_id, action.notches) if takes_wheel else None
    event: Key | Press | Release
    if isinstance(action, Keystroke):
        event = Key(t_s, on.screen_id, action.key_name)
    elif action.down:
        x_px = round(action.at_px[0] - on.origin_px[0], 2)
        y_px = round(action.at_px[1] - on.origin_px[1], 2)
        event = Press(t_s, on.screen_id, x_px, y_px, action.button)
    else:
        event = Release(t_s, action.button)
    if action.by_system:
        event.by_system = True
        event.lag_s = round(now_s - t_s, 6)
    return event


class DoublingWatch:
    """Notices a worn mouse button, which sends one click as two."""

    def __init__(self) -> None:
        self._last: Button | None = None
        self._last_trial: int | None = None

    def doubles(self, press: Button, trial: int | None) -> int | None:
        """Return the trial of the last press, if this one doubles it.

        `trial` is None for a press that can answer nothing, and so does no harm if it is doubled.
        """
        last, last_trial = self._last, self._last_trial
        self._last, self._last_trial = press, trial
        is_doubled = (
            last is not None
            and last.button == press.button
            and press.t_s - last.t_s <= _DOUBLED_WITHIN_S
            and math.dist(last.at_px, press.at_px) <= _DOUBLED_WITHIN_PX
        )
        return last_trial if is_doubled else None
