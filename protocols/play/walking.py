"""Playing rules through with the plainest answers, to learn which screens they show."""

from collections.abc import Iterator
from typing import Any

from gazeforage.protocols.play.events import Event, Held, Key, Press, Shown, Tick
from gazeforage.protocols.play.stage import Script, Stage
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.stimuli.prompts import Click, Rating
from gazeforage.stimuli.screen import Screen

MAX_SCREENS = 200


def screens_of(stage: Stage, script: Script[Any], rules: TrialRules | None = None) -> Iterator[Screen]:
    """Yield the screens of a script in turn, up to `MAX_SCREENS`. It ends early if it wants anything else."""
    now_s = 0.0
    shown_id = stage.screen_id
    try:
        next(script)
        for _ in range(2 * MAX_SCREENS):
            event: Event | None
            if stage.screen_id == shown_id:
                event = plainest_answer(stage, now_s + 1)
            else:
                shown_id = stage.screen_id
                yield stage.screen
                event = Shown(now_s, shown_id)
                if rules is not None:
                    rules.follow_shown(event)
            if event is None:
                return
            now_s = event.t_s
            script.send(event)
    except StopIteration:
        return


def plainest_answer(stage: Stage, t_s: float) -> Event | None:
    screen = stage.screen
    prompt = screen.prompt
    if screen.spot is not None:
        return Held(t_s, stage.screen_id, screen.spot.x_px, screen.spot.y_px)
    if prompt is not None and prompt.keys:
        return Key(t_s, stage.screen_id, prompt.keys[0])
    if isinstance(prompt, Click | Rating):
        x_px, y_px = (
            prompt.boxes[0].centre if prompt.boxes else (screen.size_px[0] / 2, screen.size_px[1] / 2)
        )
        return Press(t_s, stage.screen_id, x_px, y_px)
    return None if stage.deadline_s is None else Tick(stage.deadline_s)
