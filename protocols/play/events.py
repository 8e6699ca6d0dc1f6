"""The inputs of the rules. A person's devices, an agent and a replay all produce these.

Times are seconds on the session clock; places are stimulus pixels of the screen then shown. These
classes are part of the journal format: add fields with defaults, and never rename one.
"""

from typing import Literal

from msgspec import Struct

from gazeforage.stimuli.screen import Area


class Input(Struct, omit_defaults=True, kw_only=True, gc=False):
    """Every input has `t_s`, when it occurred; it was received `lag_s` later.

    While items drift, the window adds `frame_s`: the time for which it had drawn the frame that was on the
    display at a press, a selection, a landing or the start of a fixation.

    A key or a button is timed `by_system` as it happens, or else when the window collects it.
    """

    lag_s: float = 0.0
    frame_s: float | None = None
    by_system: bool = False


class Begin(Input, tag="begin"):
    """The devices are ready for `Session.upcoming`, the next trial."""

    t_s: float


class Shown(Input, tag="shown"):
    """The screen with this `Session.screen_id` is now on the display.

    The window says if it is `timed`, and gives its interest `areas`.
    """

    t_s: float
    screen: int
    timed: bool = False
    areas: tuple[Area, ...] = ()


class Tick(Input, tag="tick"):
    """Time has reached `Session.deadline_s`, or will have by the next flip (then `lag_s` is negative)."""

    t_s: float


class Held(Input, tag="held"):
    """Gaze has stayed on the `Spot` of a screen for its dwell time, at this mean place."""

    t_s: float
    screen: int
    x_px: float
    y_px: float


class Waited(Input, tag="waited"):
    """With no tracker, the `Spot` of a screen has been up for long enough to look at it."""

    t_s: float
    screen: int


class Dwelt(Input, tag="dwelt"):
    """Gaze has stayed on one item for as long as the screen's prompt asks, and is now at this place."""

    t_s: float
    screen: int
    x_px: float
    y_px: float


class Saccade(Input, tag="saccade"):
    """A saccade that began at `onset_s` landed at `t_s`. The place is None if the eye was not seen.

    `blink` marks the "saccade" in which a tracker wraps a blink, or a flicker of its signal that leads
    nowhere. It never counts against a budget.
    """

    t_s: float
    onset_s: float
    x_px: float | None
    y_px: float | None
    blink: bool = False


class SaccadeBegan(Input, tag="saccade_began"):
    """The eyes began to move at `t_s`, or were lost, and have not landed. A `Saccade` follows.

    It comes only while a screen `awaits_saccade`. A blink cannot be told from a saccade this early.
    """

    t_s: float


class Fixation(Input, tag="fixation"):
    """A fixation ended at `t_s`, with this mean place.

    Optional: without it, the rules take a fixation to last from one landing to the next saccade.
    """

    t_s: float
    onset_s: float
    x_px: float
    y_px: float


class Blink(Input, tag="blink"):
    """The pupil was lost from `onset_s` to `t_s`."""

    t_s: float
    onset_s: float


class Press(Input, tag="press"):
    """A mouse button went down while `screen` was on the display."""

    t_s: float
    screen: int
    x_px: float
    y_px: float
    button: Literal["left", "right"] = "left"


class Release(Input, tag="release"):
    t_s: float
    button: Literal["left", "right"] = "left"


class Wheel(Input, tag="wheel"):
    """The mouse wheel was turned by some notches, away from the participant if they are positive."""

    t_s: float
    screen: int
    notches: int


class Reach(Input, tag="reach"):
    """On a touch display, a finger asked for the edge of a circle to pass through this place."""

    t_s: float
    screen: int
    x_px: float
    y_px: float


class Key(Input, tag="key"):
    """The participant pressed a key while `screen` was on the display."""

    t_s: float
    screen: int
    key: str = "space"


class Repeat(Input, tag="repeat"):
    """The tracker was recalibrated at a start dot, so a search shows its cue again."""

    t_s: float


class SteppedOut(Input, tag="stepped_out"):
    """Between trials, a pause or a recalibration took the screen away from `onset_s` to `t_s`."""

    t_s: float
    onset_s: float


class Abort(Input, tag="abort"):
    """End the trial now, as skipped or interrupted. A skip also ends memorisation and its tests."""

    t_s: float
    status: Literal["skipped", "interrupted"]
    reason: str


_OfGaze = Held | Waited | Dwelt | SaccadeBegan | Saccade | Fixation | Blink
_OfHands = Press | Release | Wheel | Reach | Key
Event = Begin | Shown | Tick | _OfGaze | _OfHands | Repeat | SteppedOut | Abort
