"""Reading an EyeLink's words on its own accuracy, and judging them.

The link and the EDF word one result differently, and both wordings are read:

    validation_result: 0.45 0.76 1.90
    !CAL VALIDATION HV9 R RIGHT GOOD ERROR 0.45 avg. 0.76 max  OFFSET 0.02 deg. -0.7,-0.5 pix.
    drift_correction: 0.35 11.4 -4.5
    DRIFTCORRECT R RIGHT at 512,384  OFFSET 0.35 deg.  11.4,-4.5 pix.
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.design import every_block
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.geometry import extent_deg

ACCURACY_FLAGS = (Flag.NOT_VALIDATED, Flag.POOR_VALIDATION, Flag.POOR_DRIFT_CHECK, Flag.ERROR_OVER_HALF_ITEM)
_NUMBER = r"-?\d+(?:\.\d+)?"
_EDF_VALIDATION = re.compile(
    rf"(?:(?P<eye>LEFT|RIGHT)\s+)?(?:(?P<verdict>[A-Z]+)\s+)?(?:ERROR\s+)?"
    rf"(?P<mean>{_NUMBER})\s*avg\.?\s*(?P<worst>{_NUMBER})\s*max",
    re.IGNORECASE,
)
_EDF_DRIFT = re.compile(rf"DRIFTCORRECT\s+\w+\s+(?P<eye>LEFT|RIGHT)\s+at\s+\S+\s+OFFSET\s+(?P<deg>{_NUMBER})")
_LINK_NUMBERS_FOR_AN_EYE = 3
_KEPT_FROM_AN_EDF = ("TRIALID", "TRIAL_RESULT", "!CAL CALIBRATION", "!CAL VALIDATION", "DRIFTCORRECT")


class Validation(NamedTuple):
    """With no `mean_deg`, it stands for a calibration that was not validated."""

    mean_deg: float | None = None
    worst_deg: float | None = None
    rejected: bool = False
    """Whether the tracker itself called it POOR or FAILED."""


class Accuracy(NamedTuple):
    """What is known of the tracker's error at some moment."""

    validation: Validation = Validation()
    drift_deg: float | None = None

    def after_set_up(self, message: str, eye: str) -> "Accuracy":
        """A set-up in which nothing was done leaves the last drift check's words, and changes nothing."""
        if is_about_drift(message):
            return self
        return Accuracy(read_validation(message, eye))

    def flags(self, rig: Rig, item_limit_deg: float = math.inf) -> list[Flag]:
        mean_deg = self.validation.mean_deg or 0
        drift_deg = self.drift_deg or 0
        flags = []
        if self.validation.mean_deg is None:
            flags.append(Flag.NOT_VALIDATED)
        if self.validation.rejected or mean_deg > rig.eyelink.max_error_deg:
            flags.append(Flag.POOR_VALIDATION)
        if drift_deg > rig.eyelink.max_error_deg:
            flags.append(Flag.POOR_DRIFT_CHECK)
        if max(mean_deg, drift_deg) > item_limit_deg:
            flags.append(Flag.ERROR_OVER_HALF_ITEM)
        return flags


def item_limit_deg(task: str, settings: TrialSettings, rig: Rig) -> float:
    """Return the error at which gaze on an item's centre falls off it, in one kind of trial."""
    item_px = task_named(task).item_px(settings)
    return math.inf if item_px is None else extent_deg(item_px, distance_px=rig.distance_px) / 2


def strictest_item_limit_deg(protocol: Protocol, rig: Rig) -> float:
    blocks = every_block(protocol)
    return min(
        item_limit_deg(block.entry.task, cell.settings, rig) for block in blocks for cell in block.cells
    )


def is_about_drift(message: str) -> bool:
    return "drift" in message.lower()


def _of_eye(matches: Iterable[re.Match[str]], eye: str) -> re.Match[str] | None:
    """Return the last match about this eye, or else the last of all."""
    ranked = sorted(matches, key=lambda match: (match["eye"] or "").lower() == eye)
    return ranked[-1] if ranked else None


def _link_error_deg(numbers: list[str]) -> float | None:
    """The link gives the error first for each eye. Which eye comes first is not known, so take the worse."""
    return max((float(number) for number in numbers[::_LINK_NUMBERS_FOR_AN_EYE]), default=None)


def read_validation(message: str, eye: str) -> Validation:
    match = _of_eye(_EDF_VALIDATION.finditer(message), eye)
    if match is not None:
        rejected = (match["verdict"] or "").upper() in ("POOR", "FAILED")
        return Validation(float(match["mean"]), float(match["worst"]), rejected)
    numbers = re.findall(_NUMBER, message.partition("validation_result:")[2])
    mean_deg = _link_error_deg(numbers) or 0
    if len(numbers) >= _LINK_NUMBERS_FOR_AN_EYE and mean_deg > 0:  # a number alone is a code
        return Validation(mean_deg)
    return Validation(rejected="FAILED" in message.upper())


def read_drift_deg(message: str, eye: str) -> float | None:
    match = _of_eye(_EDF_DRIFT.finditer(message), eye)
    if match is not None:
        return float(match["deg"])
    name, _, rest = message.partition(":")
    numbers = re.findall(_NUMBER, rest)
    is_a_code = len(numbers) == 1 and "." not in numbers[0]
    if is_a_code or name.strip() in ("calibration_result", "validation_result"):
        return None
    return _link_error_deg(numbers)


def accuracy_lines(messages: Iterable[str]) -> tuple[str, ...]:
    """Return those of an EDF's messages that `corrected_by_edf` needs."""
    return tuple(message for message in messages if message.startswith(_KEPT_FROM_AN_EDF))


def corrected_by_edf(accuracy: Accuracy, lines: Iterable[str], trial: int, eye: str) -> Accuracy:
    """Return a trial's accuracy with the EDF's figures in place of the link's, where it has any."""
    set_up: list[str] = []  # from the latest calibration on
    drift_checks: list[str] = []
    reached = in_a_trial = False
    for line in lines:
        if line.startswith("TRIAL"):
            if reached:
                break
            reached = line.split() == ["TRIALID", str(trial)]
            if in_a_trial:  # a check between two trials belongs to the later
                drift_checks = []
            in_a_trial = line.startswith("TRIALID")
        elif line.startswith("DRIFTCORRECT"):
            drift_checks.append(line)
        elif "ABORTED" not in line:
            if line.startswith("!CAL CALIBRATION"):
                set_up = []
            set_up.append(line)
            drift_checks = []
    if not reached:
        return accuracy
    if set_up:
        accuracy = accuracy._replace(validation=read_validation("\n".join(set_up), eye))
    drift_deg = read_drift_deg("\n".join(drift_checks), eye)
    return accuracy if drift_deg is None else accuracy._replace(drift_deg=drift_deg)
