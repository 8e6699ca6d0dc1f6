"""One trial: what the plan hands to a task, the base of its rules, and its records afterwards."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gazeforage.protocols.play.events import Fixation, Held, Saccade, Shown
from gazeforage.protocols.play.outcomes import Fixated, Outcome, StimulusShown, TrialEnded, TrialStarted
from gazeforage.protocols.play.stage import Aborted, Script, Stage, tidy_s
from gazeforage.protocols.play.steps import present
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Point, Size

SomeOutcome = TypeVar("SomeOutcome", bound=Outcome)


@dataclass(kw_only=True)
class TrialSpec:
    """One trial of a participant's plan.

    Attributes
    ----------
    record
        Its first record: `trial` and `block` from 1, `place` in the block from 0, `practice`, `levels`.
    settings
        The protocol with this trial's levels laid over it. A task's own are under the task's name.
    dealt
        What the task's `deal` set aside for it, if anything.
    rng
        Returns a fresh NumPy generator that gives the same numbers whenever this trial is played.
    catalogue
        The names, digests and sizes of the study's stimuli.
    size_px, band_px
        The size of all its screens, and the room above them for a status line. By default, a page.
    time_left_s
        What is left of its block's `until.time_s`, or infinity.
    due_s
        If it follows the last trial without a halt, when its stimulus is due. There is then no drift check.
    earlier, earlier_rows
        The participant's complete trials so far, each as its row of `trials`, if the task has
        `reads_earlier_trials`. Otherwise the first raises, and the second is None.
    """

    record: TrialStarted
    settings: TrialSettings
    dealt: Any
    rng: Callable[[], np.random.Generator]
    catalogue: Catalogue
    size_px: Size
    band_px: int = 0
    time_left_s: float = math.inf
    due_s: float | None = None
    earlier_rows: Sequence[dict[str, Any]] | None = None

    @property
    def earlier(self) -> Sequence[dict[str, Any]]:
        """The participant's complete trials so far, of every task and launch, each as its row of `trials`."""
        if self.earlier_rows is None:
            raise GazeforageError(
                f"The task {self.record.task} reads `trial.earlier`, so give its class "
                "`reads_earlier_trials = True`."
            )
        return self.earlier_rows

    def changed(self, **changes: Any) -> dict[str, Any]:
        """Return its fields with some changed, from which to make a task's own subclass."""
        return vars(self) | changes

    def log_of(self, outcomes: Iterable[Outcome]) -> "TrialLog":
        """Return what was recorded while it was played, as its task's `rows` takes it."""
        log = TrialLog(started=self.record, settings=self.settings, catalogue=self.catalogue)
        for outcome in outcomes:
            if outcome is not self.record:
                log.add(outcome)
        return log


class Landing(NamedTuple):
    """Since when the eyes have rested, and where."""

    t_s: float
    x_px: float
    y_px: float
    frame_s: float | None = None


class SaccadeMade(NamedTuple):
    """`onset_s` counts from the stimulus's. `amplitude_px` is None if the eye was lost at either end."""

    onset_s: float
    duration_s: float
    amplitude_px: float | None
    blink: bool


@dataclass(kw_only=True)
class TrialLog:
    """The records of one trial, from which a task makes its rows.

    Attributes
    ----------
    started, ended
        Its first and last record. `ended` is None if the journal stops before it.
    settings
        Those that it was played with.
    records
        All between those two, fixations aside. A trial that was cut short lacks its later ones.
    fixations
        Those made while a timed screen was on the display.
    saccades
        Those that overlap the stimulus, if the table `saccades` is wanted.
    block_records
        What the task recorded outside trials, earlier in the block and in the same launch.
    tables
        The names of the tables that are wanted. Rows for any other are passed over.
    has_gaze
        False if there was no tracker.
    next_onset_s
        When the next stimulus appeared on the session clock, if one followed in the same block and launch.
    catalogue
        The list of the study's stimuli.
    """

    started: Any
    settings: TrialSettings
    catalogue: Catalogue
    ended: TrialEnded | None = None
    records: list[Outcome] = field(default_factory=list)
    fixations: list[Fixated] = field(default_factory=list)
    saccades: list[SaccadeMade] = field(default_factory=list)
    block_records: Sequence[Outcome] = ()
    tables: Collection[str] = ("trials",)
    has_gaze: bool = True
    next_onset_s: float | None = None

    def add(self, outcome: Outcome) -> None:
        """Take one of the records that follow `started`."""
        if isinstance(outcome, Fixated):
            self.fixations.append(outcome)
        elif isinstance(outcome, TrialEnded):
            self.ended = outcome
        else:
            self.records.append(outcome)

    def all(self, kind: type[SomeOutcome]) -> list[SomeOutcome]:
        """Return the records of the class `kind`, in order."""
        return [record for record in self.records if isinstance(record, kind)]

    def first(self, kind: type[SomeOutcome]) -> SomeOutcome | None:
        """Return the first record of the class `kind`, or None."""
        return next((record for record in self.records if isinstance(record, kind)), None)


class TrialRules(ABC):
    """Base of a task's rules for one trial. Write `play`; fixations and durations are recorded for you.

    The stimulus is on the display from the first screen that is `timed` to the end of the last.

    Attributes
    ----------
    stage, trial, settings
        What to show screens on, the `TrialSpec`, and its settings.
    score
        Set it if the trial gives points.
    gaze_px
        Where the eyes last came to rest, or None if that is not known.
    landings
        Where each saccade since the start dot has landed, in stimulus pixels. Blinks are left out.
    """

    def __init__(self, stage: Stage, trial: TrialSpec) -> None:
        self.stage = stage
        self.trial = trial
        self.settings = trial.settings
        self.score: int | None = None
        self.gaze_px: Point | None = None
        self.landings: list[Point] = []
        self.onset_s = math.inf
        self.offset_s = math.inf
        self.time_limit_s = trial.time_left_s
        """The longest that the stimulus can stay, for the operator's view."""
        self.ended = TrialEnded(trial.record.trial, "complete", "")
        """The last record, which `run` fills in."""
        self.next_due_s: float | None = None
        """Set it, as a time on the session clock, if the next trial is to follow without a halt."""
        self._resting: Landing | None = None

    @abstractmethod
    def play(self) -> Script[str]:
        """Run the trial's screens with `yield from` and the steps, and return its `end_reason`."""

    def is_too_late(self, t_s: float) -> bool:
        """Return whether a key at this moment has missed a deadline. It is then logged, and has no effect."""
        return False

    def truth(self) -> Any:
        """Return where the targets are now, for an oracle-informed agent."""
        return None

    def annotate(self, fixation: Fixated, start_s: float, frame_s: float) -> None:  # noqa: B027 - optional
        """Add what the task knows about a fixation that began at `start_s`, on the frame for `frame_s`."""

    def run(self) -> Script[TrialEnded]:
        """Play the trial from its first record, however it ends. The caller writes the last."""
        stage = self.stage
        ended = self.ended
        stage.use(self.settings, self.trial.size_px, self.trial.band_px)
        stage.timed_screens.clear()
        stage.trial_records = []
        stage.record(self.trial.record)
        try:
            ended.end_reason = yield from self.play()
            if stage.screen.timed and self.offset_s == math.inf:
                yield from present(stage, stage.make_screen("blank"))
        except Aborted as abort:
            ended.status = abort.event.status
            ended.end_reason = abort.event.reason
            self.offset_s = min(self.offset_s, abort.event.t_s)
        stage.deadline_s = None
        self._leave(math.inf)
        if self.onset_s < math.inf:
            ended.duration_s = tidy_s(max(0, self.offset_s - self.onset_s))
        if self.was_seen:
            ended.score = self.score
        return ended

    @property
    def gives_itself_away(self) -> bool:
        """Whether a participant who sees the screen that is wanted now has met the trial."""
        return self.stage.screen.timed

    @property
    def was_seen(self) -> bool:
        """Whether the participant has met the trial, so that it cannot be run again."""
        return self.onset_s < math.inf or (self.ended.status == "complete" and bool(self.ended.end_reason))

    def follow_shown(self, shown: Shown) -> None:
        if shown.screen not in self.stage.timed_screens:
            if self.onset_s < math.inf:
                self.offset_s = min(self.offset_s, shown.t_s)
        elif self.onset_s == math.inf:
            self.onset_s = shown.t_s
            self.stage.record(StimulusShown(shown.t_s))
        elif shown.screen == self.stage.screen_id:
            self.offset_s = math.inf

    def follow_held(self, held: Held) -> None:
        if held.screen == self.stage.screen_id and self.onset_s == math.inf:
            self._resting = Landing(held.t_s, held.x_px, held.y_px)
            self.gaze_px = (held.x_px, held.y_px)
            self.landings.clear()

    def follow_saccade(self, saccade: Saccade) -> None:
        self._leave(saccade.onset_s)
        self.gaze_px = None
        if saccade.x_px is not None and saccade.y_px is not None:
            self.gaze_px = (saccade.x_px, saccade.y_px)
            self._resting = Landing(saccade.t_s, saccade.x_px, saccade.y_px, saccade.frame_s)
            if not saccade.blink:
                self.landings.append((saccade.x_px, saccade.y_px))

    def follow_fixation(self, fixation: Fixation) -> None:
        """The tracker's own account of a fixation replaces what its landing suggested."""
        self._resting = Landing(fixation.onset_s, fixation.x_px, fixation.y_px, fixation.frame_s)
        self.gaze_px = (fixation.x_px, fixation.y_px)
        self._leave(fixation.t_s)

    def _leave(self, end_s: float) -> None:
        """Record the present fixation, as far as it overlaps the stimulus."""
        if self._resting is None:
            return
        start_s, x_px, y_px, frame_s = self._resting
        self._resting = None
        clipped = start_s <= self.onset_s or end_s >= self.offset_s
        if clipped:
            start_s = max(start_s, self.onset_s)
            end_s = min(end_s, self.offset_s)
        if start_s <= end_s and start_s < math.inf:
            fixation = Fixated(x_px, y_px, tidy_s(start_s - self.onset_s), tidy_s(end_s - start_s), clipped)
            self.annotate(fixation, start_s, start_s if frame_s is None else frame_s)
            self.stage.record(fixation)
