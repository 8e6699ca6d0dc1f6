"""The two types through which an operator talks to a session. The terminal and the console both use them."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from gazeforage.stimuli.geometry import Point

MAX_NOTE_CHARACTERS = 1000
Action = Literal["pause", "go_on", "recalibrate", "skip", "note", "key", "stop_now", "stop_after_trial"]


class Command(Struct, frozen=True):
    """`text` is a note, or a key for the tracker. A skip with a `trial` holds for that trial alone."""

    action: Action
    text: str = ""
    trial: int | None = None


class TrialLine(NamedTuple):
    trial: int
    status: str
    end_reason: str
    score: int | None
    flags: tuple[str, ...]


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
