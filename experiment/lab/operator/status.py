"""The two types through which an operator talks to a session. The terminal and the console both use them."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from gazeforage.stimuli.geometry import Point

MAX_NOTE_CHARACTERS = 1000
Action = Literal[
    "pause", "go_on", "recalibrate", "skip", "note", "key", "stop_now", "stop_after_trial", "dismiss"
]


class Command(Struct, frozen=True):
    """`text` is a note, a key for the tracker, or the subject of a concern to dismiss.

    A skip with a `trial` holds for that trial alone. A command with a `key` is taken once, and answered.
    """

    action: Action
    text: str = ""
    trial: int | None = None
    key: str = ""


class Answer(NamedTuple):
    """What became of the command with this key."""

    key: str
    is_taken: bool
    words: str


class Concern(NamedTuple):
    """Something that needed the operator in these trials. It stays until it is dismissed or mended."""

    subject: str
    text: str
    trials: tuple[int, ...]


class TrialLine(NamedTuple):
    trial: int
    status: str
    end_reason: str
    score: int | None
    flags: tuple[str, ...]
    dot_offset_deg: float | None = None


class Remark(NamedTuple):
    """A note, or the validation of a set-up, with the number of trials that this launch had ended by then."""

    kind: Literal["note", "set_up"]
    text: str
    after: int


class Status(Struct):
    """What the operator sees. The frame loop writes it, and other threads read it."""

    title: str
    n_trials: int
    trial: int = 1
    block: str = ""
    phase: str = "starting"
    trial_left_s: float | None = None
    session_left_s: float | None = None
    score: int | None = None
    total_score: int = 0
    validation: str = "none"
    drift_deg: float | None = None
    track_loss: float | None = None
    dropped_frames: int = 0
    dropped_before: int = 0
    last_trial: str = "-"
    alert: str | None = None
    """With the keys to press, for the terminal and the window."""
    plain_alert: str | None = None
    """Without them, for a console, which has buttons."""
    concerns: tuple[Concern, ...] = ()
    remarks: tuple[Remark, ...] = ()
    answers: tuple[Answer, ...] = ()
    """To the latest commands."""
    can_calibrate: bool = False
    takes_tracker_keys: bool = False
    prompt: str | None = None
    is_pausing: bool = False
    trials: tuple[TrialLine, ...] = ()
    """Those of this launch."""
    screen: Any = None
    """The `Screen` on the display, or None while the tracker has it."""
    coming: Any = ()
    """The elements that the running trial has made ready."""
    frame_s: float = 0.0
    """The session's clock at the last frame."""
    gaze_px: Point | None = None
