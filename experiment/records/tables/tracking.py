"""What the tracker said of its own accuracy, trial by trial."""

from dataclasses import dataclass
from typing import Any

from gazeforage.experiment.records.journal.accuracy import (
    ACCURACY_FLAGS,
    Accuracy,
    corrected_by_edf,
    item_limit_deg,
    read_drift_deg,
)
from gazeforage.experiment.records.journal.entries import (
    Calibrated,
    DriftChecked,
    EdfFetched,
    EdfOpened,
    RecordingStarted,
)
from gazeforage.experiment.records.sessions.folders import Segment
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.play.outcomes import StimulusShown, TrialEnded, TrialStarted
from gazeforage.protocols.schema.trial_settings import TrialSettings


@dataclass
class _TrackedTrial:
    started: TrialStarted
    rig: Rig
    edf: str | None
    eye: str
    calibration: int
    accuracy: Accuracy


class TrackingLog:
    """It is given each record of a session that is not an input, in order, and then the amendments.

    The figures are read afresh from the tracker's words. Those in a fetched EDF replace the link's.
    """

    def __init__(self) -> None:
        self._trials: dict[int, _TrackedTrial] = {}
        self._set_ups = 0
        self._rig: Rig | None = None  # None in a launch whose tracker reports no accuracy
        self._edf: str | None = None
        self._eye = ""
        self._set_up_messages: list[str] = []
        self._drift_check: DriftChecked | None = None
        self._drift_check_set_ups = 0
        self._before_its_stimulus: TrialStarted | None = None

    def begin_launch(self, segment: Segment) -> None:
        self._rig = segment.rig if segment.header.gaze.reports_accuracy else None
        self._edf = None
        self._set_up_messages = []
        self._drift_check = None
        self._before_its_stimulus = None

    def add(self, entry: object) -> None:
        if self._rig is None:
            return
        match entry:
            case TrialStarted():
                self._before_its_stimulus = entry
            case StimulusShown() | TrialEnded():
                self._before_its_stimulus = None
            case EdfOpened():
                self._edf = entry.name
            case RecordingStarted():
                self._eye = entry.eye
            case Calibrated():
                self._set_ups += 1
                self._set_up_messages.append(entry.message)
            case DriftChecked():
                self._drift_check = entry
                self._drift_check_set_ups = len(self._set_up_messages)
            case EdfFetched():
                self._correct(entry)
                return
        started = self._before_its_stimulus
        if started is not None and isinstance(entry, TrialStarted | Calibrated):
            accuracy = self._accuracy_for(started.trial)
            self._trials[started.trial] = _TrackedTrial(
                started, self._rig, self._edf, self._eye, self._set_ups, accuracy
            )

    def _accuracy_for(self, trial: int) -> Accuracy:
        """The messages are read only now, since the eye that counts is known once recording has started."""
        accuracy = Accuracy()
        check = self._drift_check
        for count, message in enumerate(self._set_up_messages, start=1):
            accuracy = accuracy.after_set_up(message, self._eye)
            if check is not None and check.trial == trial and count == self._drift_check_set_ups:
                accuracy = accuracy._replace(drift_deg=read_drift_deg(check.message, self._eye))
        return accuracy

    def _correct(self, fetched: EdfFetched) -> None:
        for number, trial in self._trials.items():
            if trial.edf == fetched.name:
                lines = fetched.accuracy_lines or ()
                trial.accuracy = corrected_by_edf(trial.accuracy, lines, number, trial.eye)

    def columns(self, trial: int) -> dict[str, Any]:
        """Return a trial's cells of `trials`."""
        tracked = self._trials.get(trial)
        if tracked is None:
            return {}
        return {
            "calibration": tracked.calibration or None,
            "validation_error_deg": tracked.accuracy.validation.mean_deg,
            "drift_error_deg": tracked.accuracy.drift_deg,
        }

    def flags(self, trial: int, settings: TrialSettings, recorded: list[str]) -> list[str]:
        """Return a trial's flags, given those that the rest of its records raise."""
        tracked = self._trials.get(trial)
        if tracked is None:
            return recorded
        limit_deg = item_limit_deg(tracked.started.task, settings, tracked.rig)
        earned = tracked.accuracy.flags(tracked.rig, limit_deg)
        kept = [flag for flag in recorded if flag in earned or flag not in ACCURACY_FLAGS]
        return [*kept, *(flag.value for flag in earned if flag not in kept)]
