"""What the tracker said of its own accuracy, trial by trial."""

from collections import defaultdict
from typing import Any

from gazeforage.experiment.records.entries import Calibrated
from gazeforage.experiment.records.sessions import RecordedSession, Segment
from gazeforage.protocols.outcomes import StimulusShown, TrialEnded, TrialStarted


class TrackingLog:
    """It is given each record of a session that is not an input, in order, and then the amendments."""

    def __init__(self, session: RecordedSession) -> None:
        self._columns: dict[int, dict[str, Any]] = defaultdict(dict)
        self._error_deg: float | None = None
        self._trial_before_its_stimulus: int | None = None

    def begin_launch(self, segment: Segment) -> None:
        self._error_deg = None
        self._trial_before_its_stimulus = None

    def add(self, entry: object) -> None:
        if isinstance(entry, TrialStarted):
            self._trial_before_its_stimulus = entry.trial
        elif isinstance(entry, StimulusShown | TrialEnded):
            self._trial_before_its_stimulus = None
        elif isinstance(entry, Calibrated):
            self._error_deg = entry.error_deg
        if self._trial_before_its_stimulus is not None:
            self._columns[self._trial_before_its_stimulus]["validation_error_deg"] = self._error_deg

    def columns(self, trial: int) -> dict[str, Any]:
        """Return a trial's cells of `trials`."""
        return self._columns[trial]

    def flags(self, trial: int, recorded: list[str]) -> list[str]:
        """Return a trial's flags, given those that the rest of its records raise."""
        return recorded
