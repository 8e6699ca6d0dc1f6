"""The waits that a task's rules are made of. Call each with `yield from`.

Times are in seconds. A response time counts from when its screen appeared on the display.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from gazeforage.protocols.play.events import (
    Held,
    Key,
    Press,
    Reach,
    Release,
    Repeat,
    Shown,
    Tick,
    Waited,
    Wheel,
)
from gazeforage.protocols.play.scales import choice_screen, rating_screen
from gazeforage.protocols.play.stage import Script, Stage, tidy_s
from gazeforage.stimuli.geometry import Box, Point
from gazeforage.stimuli.prompts import Circle, Click, GoOn, Keys, Rating, is_key
from gazeforage.stimuli.screen import Disc, Growth, Ring, Screen, Spot


class Response(NamedTuple):
    """What the participant did, `response_time_s` after the screen appeared, at `t_s` on the session clock.

    Each step says which of `key`, `at_px` and `value` it fills in.
    """

    t_s: float
    response_time_s: float
    key: str = ""
    at_px: Point = (0.0, 0.0)
    value: int = 0


def present(stage: Stage, screen: Screen) -> Script[float]:
    """Ask for a screen, and return the time at which it appeared.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    screen
        What to show.
    """
    stage.show(screen)
    stage.deadline_s = None
    while True:
        event = yield
        if type(event) is Shown and event.screen == stage.screen_id:
            return event.t_s


def hold(stage: Stage, screen: Screen, duration_s: float) -> Script[None]:
    """Keep `screen` up for `duration_s`, counted from when it appeared. No time means no screen.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    """
    if duration_s > 0:
        shown_s = yield from present(stage, screen)
        stage.deadline_s = tidy_s(shown_s + duration_s)
        while type((yield)) is not Tick:
            pass
        stage.deadline_s = None


def await_gaze(stage: Stage, at_px: Point) -> Script[None]:
    """Show a dot at `at_px` until gaze rests on it, as the protocol's `start_dot` says.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    """
    while not (yield from await_gaze_once(stage, at_px)):
        pass


def await_gaze_once(stage: Stage, at_px: Point) -> Script[bool]:
    """As `await_gaze`, but return False if the operator paused or recalibrated at the dot."""
    dot = stage.settings.start_dot
    spot = Spot(*at_px, dot.tolerance_px, dot.dwell_s, dot.timeout_s)
    stage.show(
        stage.make_screen("start_dot", Disc(*at_px, dot.radius_px, stage.settings.look.ink), spot=spot)
    )
    while True:
        event = yield
        if isinstance(event, Held | Waited) and event.screen == stage.screen_id:
            return True
        if type(event) is Repeat:
            return False


def go_on(stage: Stage, screen: Screen) -> Script[Response]:
    """Show `screen` until the space bar is pressed.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    """
    return (yield from await_answer(stage, replace(screen, prompt=GoOn())))


def await_key(
    stage: Stage, screen: Screen, keys: Sequence[str], timeout_s: float | None = None
) -> Script[Response | None]:
    """Show `screen` until one of `keys` is pressed, and return it as `key`; or None after `timeout_s`.

    A key is a lower-case letter, a digit, `space`, `return`, `left`, `right`, `up` or `down`.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    """
    if not keys or not all(map(is_key, keys)):
        raise ValueError(f"{list(keys)} must be lower-case letters, digits, space, return or arrow keys")
    return (yield from _await_response(stage, replace(screen, prompt=Keys(keys=tuple(keys))), timeout_s))


def await_click(
    stage: Stage, screen: Screen, boxes: Sequence[Box] = (), timeout_s: float | None = None
) -> Script[Response | None]:
    """Show `screen` until a left click, and return its place as `at_px`; or None after `timeout_s`.

    With `boxes`, only a click on one counts, and `value` is its index. A hidden pointer becomes an arrow.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    """
    pointer = "arrow" if screen.pointer == "hidden" else screen.pointer
    clickable = replace(screen, prompt=Click(boxes=tuple(boxes)), pointer=pointer)
    return (yield from _await_response(stage, clickable, timeout_s))


def rate(stage: Stage, question: str, points: int, labels: tuple[str, str]) -> Script[Response]:
    """Ask `question` on a scale of `points`, with `labels` at its ends. `value` is the point, from 1.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    """
    response = yield from await_answer(stage, rating_screen(stage, question, points, labels))
    return response._replace(value=response.value + 1)


def choose(stage: Stage, question: str, choices: Sequence[str]) -> Script[Response]:
    """Ask `question` with `choices` to click on. `value` is the index of the one chosen.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    """
    return (yield from await_answer(stage, choice_screen(stage, question, choices)))


def size_circle(stage: Stage, screen: Screen, at_px: Point, circle: Circle | None = None) -> Script[Response]:
    """Show a circle around `at_px` over `screen` until it is confirmed. `value` is its radius in pixels.

    `key` is the one of the circle's `keys` that ended it.
    `circle` holds its limits and steps; by default, those of interrupted search.

    Parameters
    ----------
    stage
        The rules' own. Call this with `yield from`.
    """
    circle = circle or Circle()
    look = stage.settings.look

    def show(radius_px: int, growth: Growth | None = None) -> Ring:
        ring = Ring(*at_px, radius_px, look.line_px, look.ink, growth)
        stage.show(replace(screen, elements=(*screen.elements, ring), prompt=circle))
        return ring

    ring = show(circle.start_px)
    first_screen = stage.screen_id
    shown_s = 0.0
    held = None
    while True:
        event = yield
        if type(event) is Shown and event.screen == first_screen:
            shown_s = event.t_s
        elif type(event) is Press and event.screen >= first_screen:
            held = event.button
            step_px = circle.step_px if held == "left" else -circle.step_px
            stepped_px = min(circle.max_px, max(circle.min_px, ring.at(event.t_s).radius_px + step_px))
            from_s = event.t_s + circle.repeat_after_s
            ring = show(
                stepped_px, Growth(from_s, circle.repeat_every_s, step_px, circle.min_px, circle.max_px)
            )
        elif type(event) is Release and event.button == held:
            held = None
            ring = show(ring.at(event.t_s).radius_px)
        elif type(event) is Wheel and event.screen >= first_screen and circle.by_wheel:
            held = None
            ring = show(_turned(circle, ring.at(event.t_s).radius_px, event.notches))
        elif type(event) is Reach and event.screen >= first_screen:
            held = None
            ring = show(_nearest_radius_px(circle, math.dist(at_px, (event.x_px, event.y_px))))
        elif type(event) is Key and event.screen >= first_screen and event.key in circle.keys:
            radius_px = ring.at(event.t_s).radius_px
            return Response(event.t_s, stage.time_between(shown_s, event.t_s), event.key, value=radius_px)


def _nearest_radius_px(circle: Circle, distance_px: float) -> int:
    """Return one of the radii that the buttons can reach too."""
    steps = round((distance_px - circle.start_px) / circle.step_px)
    return min(circle.max_px, max(circle.min_px, circle.start_px + steps * circle.step_px))


def _turned(circle: Circle, radius_px: int, notches: int) -> int:
    """Return one of the radii that the buttons can reach too."""
    for _ in range(abs(notches)):
        change_px = circle.step_px * max(1, round(radius_px / 10 / circle.step_px))
        radius_px = min(
            circle.max_px, max(circle.min_px, radius_px + (change_px if notches > 0 else -change_px))
        )
    return radius_px


def await_answer(stage: Stage, screen: Screen) -> Script[Response]:
    """Show `screen` until its own prompt is answered."""
    shown_s = yield from present(stage, screen)
    while True:
        if response := _response(stage, (yield), shown_s):
            return response


def _await_response(stage: Stage, screen: Screen, timeout_s: float | None) -> Script[Response | None]:
    shown_s = yield from present(stage, screen)
    stage.deadline_s = None if timeout_s is None else tidy_s(shown_s + timeout_s)
    while True:
        event = yield
        response = _response(stage, event, shown_s)
        if response is not None or type(event) is Tick:
            stage.deadline_s = None
            return response


def _response(stage: Stage, event: object, shown_s: float) -> Response | None:
    """Return what an input answers to the present screen's prompt, if it does."""
    prompt = stage.screen.prompt
    if prompt is None or not isinstance(event, Key | Press) or event.screen != stage.screen_id:
        return None
    response = Response(event.t_s, stage.time_between(shown_s, event.t_s))
    if isinstance(event, Key):
        is_wanted = event.key in prompt.keys
        return response._replace(key=event.key, value=prompt.keys.index(event.key)) if is_wanted else None
    if event.button != "left" or not isinstance(prompt, Click | Rating):
        return None
    at_px = (event.x_px, event.y_px)
    under = [index for index, box in enumerate(prompt.boxes) if box.contains(*at_px)]
    if prompt.boxes and not under:
        return None
    return response._replace(at_px=at_px, value=under[0] if under else 0)
