"""What needs the operator: the alert of the moment, and concerns that stay until they are dealt with."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from gazeforage.experiment.lab.operator.status import Concern, Status
from gazeforage.experiment.records.journal.accuracy import Accuracy
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.study.rig import Rig
from gazeforage.stimuli.geometry import Point, extent_deg
from gazeforage.stimuli.screen import Spot

GAZE = "gaze"
"""The start of the subjects that a new calibration deals with."""
OFF_THE_DOT_DEG = 0.8
"""Most trackers are good to half a degree, and an error of a whole one must not go unseen."""
RECALIBRATE = "R recalibrates."
_LAST_FRAMES = 5
_ADVICE_ON_FLAGS: dict[str, str] = {
    Flag.DOUBLED_PRESS: "The mouse sent one click as two. If that goes on, change the mouse.",
    Flag.DROPPED_FRAMES: "Frames were dropped. Close other programs on this computer.",
    Flag.LINK_DATA_LOST: "Fixations were lost on the link. Afterwards, fill them in from the tracker's file.",
    Flag.FOCUS_LOST: "Another window took the keyboard, so a key may have been missed.",
    Flag.WINDOW_COVERED: "The participant's window was covered or minimised.",
    Flag.SOUND_LOST: "The sound device failed, so a sound may not have been heard.",
    Flag.TRIGGERS_LOST: "The trigger port failed, so later codes were not sent.",
}


class Alert(NamedTuple):
    """`keys` is advice for the terminal and the window. An alert with a `subject` is kept as a concern."""

    text: str
    keys: str = ""
    subject: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.keys}".strip()


def keep(status: Status, subject: str, text: str, trial: int) -> None:
    """Add a concern, or bring the one on that subject up to date."""
    earlier = next((each.trials for each in status.concerns if each.subject == subject), ())
    others = [each for each in status.concerns if each.subject != subject]
    status.concerns = (*others, Concern(subject, text, tuple(dict.fromkeys([*earlier, trial]))))


def drop(status: Status, subject: str) -> None:
    """Remove the concerns whose subjects start so."""
    status.concerns = tuple(each for each in status.concerns if not each.subject.startswith(subject))


def keep_flags(status: Status, flags: tuple[str, ...], trial: int) -> None:
    for flag in flags:
        if flag in _ADVICE_ON_FLAGS:
            keep(status, str(flag), _ADVICE_ON_FLAGS[flag], trial)


class DotWatch:
    """Measures how far from the start dot gaze rested, in the last frames before the dot went."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._distances_px: deque[float] = deque(maxlen=_LAST_FRAMES)

    def see(self, spot: Spot, gaze_px: Point) -> None:
        self._distances_px.append(math.dist(gaze_px, (spot.x_px, spot.y_px)))

    @property
    def has_seen(self) -> bool:
        return bool(self._distances_px)

    def take_offset_deg(self) -> float:
        """Return the offset at the latest dot, and forget it."""
        offset_px = median(self._distances_px)
        self._distances_px.clear()
        return round(extent_deg(offset_px, distance_px=self._rig.distance_px), 2)


def describe_validation(accuracy: Accuracy) -> str:
    mean_deg, worst_deg, _ = accuracy.validation
    if mean_deg is None:
        return "none read"
    if worst_deg is None:
        return f"{mean_deg:g}° mean (see the host for the worst point)"
    return f"{mean_deg:g}° mean, {worst_deg:g}° at worst"


def accuracy_alert(accuracy: Accuracy, rig: Rig, item_limit_deg: float) -> Alert | None:
    """Return the gravest doubt about the tracker's accuracy, if there is any."""
    flags = accuracy.flags(rig, item_limit_deg)
    limit_deg = rig.eyelink.max_error_deg
    if Flag.NOT_VALIDATED in flags:
        doubt = "No validation was read, so trials are flagged."
    elif (accuracy.validation.mean_deg or 0) > limit_deg:
        doubt = f"The validation error is over {limit_deg:g}°."
    elif Flag.POOR_VALIDATION in flags:
        doubt = f"The tracker calls the validation poor: {describe_validation(accuracy)}."
    elif Flag.POOR_DRIFT_CHECK in flags:
        doubt = f"The drift check was {accuracy.drift_deg:g}° off, which is over {limit_deg:g}°."
    elif Flag.ERROR_OVER_HALF_ITEM in flags:
        doubt = f"The error is over half an item ({item_limit_deg:.2f}°), so gaze may fall on the wrong one."
    else:
        return None
    return Alert(doubt, RECALIBRATE, f"{GAZE} accuracy")
