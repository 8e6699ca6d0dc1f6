"""What both tasks' trials share: the stimulus's time on the display, and the fixations made during it."""

import math
from abc import ABC, abstractmethod
from typing import Any

from gazeforage.protocols.events import Fixation, Held, Saccade
from gazeforage.protocols.outcomes import Fixated, StimulusShown, TrialEnded, TrialStarted
from gazeforage.protocols.rules.stage import Aborted, Script, Stage, tidy_s


class TrialRules(ABC):
    def __init__(self, stage: Stage, record: TrialStarted) -> None:
        self.stage = stage
        self.score: int | None = None
        self.onset_s = math.inf
        self.offset_s = math.inf
        self._record = record
        self._resting: tuple[float, float, float] | None = None  # since when, and where

    @abstractmethod
    def play(self) -> Script[str]:
        """Run the trial's screens, and return the rule that ended it."""

    @abstractmethod
    def truth(self) -> Any:
        """Return where the targets are now, for an oracle-informed agent."""

    @abstractmethod
    def annotate(self, fixation: Fixated, start_s: float) -> None:
        """Add what the task knows about a fixation that began at `start_s` on the session clock."""

    def run(self) -> Script[TrialEnded]:
        """Play the trial between its opening and closing records, however it ends."""
        self.stage.outcomes.append(self._record)
        ended = TrialEnded(self._record.trial, "complete", "")
        try:
            ended.end_reason = yield from self.play()
        except Aborted as abort:
            ended.status, ended.end_reason = abort.event.status, abort.event.reason
            self.offset_s = min(self.offset_s, abort.event.t_s)
        self.stage.deadline_s = None
        self._leave(math.inf)
        if self.onset_s < math.inf:
            ended.duration_s, ended.score = tidy_s(max(0, self.offset_s - self.onset_s)), self.score
        self.stage.outcomes.append(ended)
        return ended

    def start_from(self, held: Held) -> None:
        self._resting = (held.t_s, held.x_px, held.y_px)

    def stimulus_shown(self, t_s: float) -> None:
        self.onset_s = t_s
        self.stage.outcomes.append(StimulusShown(t_s))

    def follow_saccade(self, saccade: Saccade) -> None:
        self._leave(saccade.onset_s)
        if saccade.x_px is not None and saccade.y_px is not None:
            self._resting = (saccade.t_s, saccade.x_px, saccade.y_px)

    def follow_fixation(self, fixation: Fixation) -> None:
        """The tracker's own account of a fixation replaces what its landing suggested."""
        self._resting = (fixation.onset_s, fixation.x_px, fixation.y_px)
        self._leave(fixation.t_s)

    def _leave(self, end_s: float) -> None:
        """Record the present fixation, as far as it overlaps the stimulus."""
        if self._resting is None:
            return
        (start_s, x_px, y_px), self._resting = self._resting, None
        clipped = start_s <= self.onset_s or end_s >= self.offset_s
        if clipped:
            start_s, end_s = max(start_s, self.onset_s), min(end_s, self.offset_s)
        if start_s <= end_s:
            fixation = Fixated(x_px, y_px, tidy_s(start_s - self.onset_s), tidy_s(end_s - start_s), clipped)
            self.annotate(fixation, start_s)
            self.stage.outcomes.append(fixation)
