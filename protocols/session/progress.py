"""How far a session has come. The rules and the reader of a journal both work it out from the outcomes."""

from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.plan import Position
from gazeforage.protocols.play.outcomes import BlockEnded, StaircaseStep, StepPassed, TrialEnded, TrialStarted
from gazeforage.protocols.schema.protocol import Until

_ROUNDING = 1e-9


def _position_of(started: TrialStarted) -> Position:
    return Position(started.trial, started.block, started.place or 0, started.attempt)


class Progress(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where a launch takes up the plan. It is part of the journal format."""

    next_trial: int = 1
    total_score: int = 0
    unseen: tuple[Position, ...] = ()
    """Earlier trials that ended before their stimulus appeared. The launch runs them first."""
    block: int | None = None
    """None if `next_trial` alone says where, as at the start."""
    place: int = 0
    attempt: int = 1
    block_time_s: float = 0.0
    block_points: int = 0
    block_measures: tuple[float, ...] = ()
    steps: tuple[StaircaseStep, ...] = ()
    """Those of all staircases so far."""
    earlier: tuple[Row, ...] = ()
    """The rows of the complete trials, if some task reads them."""

    def is_behind(self, trial: int) -> bool:
        """Return whether a trial with this number has been started before."""
        return trial < self.next_trial

    def after_start(self, started: TrialStarted) -> "Progress":
        """From now on the trial is used up, unless it turns out to be owed."""
        if self.is_behind(started.trial):
            return replace(self, unseen=tuple(each for each in self.unseen if each.trial != started.trial))
        begun = _position_of(started)
        return replace(
            self._in_block(begun.block), next_trial=begun.trial + 1, place=begun.place + 1, attempt=1
        )

    def after_end(self, started: TrialStarted, ended: TrialEnded) -> "Progress":
        points = (ended.score or 0) if ended.status == "complete" else 0
        progress = replace(self, total_score=self.total_score + (0 if started.practice else points))
        progress = progress._remembering(ended)
        position = _position_of(started)
        if ended.run_later and not (ended.was_owed and ended.status == "skipped"):
            progress = replace(progress, unseen=(*progress.unseen, position))
        if (position.block, position.place + 1) != (self.block, self.place):  # it was run out of its turn
            if not (ended.was_owed and ended.restart):
                return progress
            again = replace(position, trial=self.next_trial, attempt=position.attempt + 1)
            return replace(progress, next_trial=again.trial + 1, unseen=(*progress.unseen, again))
        if ended.restart:
            progress = replace(progress, place=position.place, attempt=position.attempt + 1)
        measures = self.block_measures if ended.measure is None else (*self.block_measures, ended.measure)
        progress = replace(progress, block_points=self.block_points + points, block_measures=measures)
        return progress.after_time((ended.duration_s or 0) + ended.travel_s)

    def _remembering(self, ended: TrialEnded) -> "Progress":
        rows = () if ended.row is None else (ended.row,)
        return replace(self, steps=self.steps + ended.steps, earlier=self.earlier + rows)

    def after_time(self, duration_s: float) -> "Progress":
        return replace(self, block_time_s=round(self.block_time_s + duration_s, 6))

    def after_lost_start(self, ended: TrialEnded) -> "Progress":
        """A trial whose first record is damaged was used up too, and has moved its staircases."""
        progress = self._remembering(ended)
        if self.is_behind(ended.trial):
            return progress
        return replace(progress, next_trial=ended.trial + 1, place=self.place + 1, attempt=1)

    def after_step(self, step: StepPassed) -> "Progress":
        return replace(self._in_block(step.block), place=step.place + 1)

    def after_block(self, ended: BlockEnded) -> "Progress":
        return self._at_start_of(ended.block + 1)

    def _in_block(self, block: int) -> "Progress":
        return self if block == self.block else self._at_start_of(block)

    def _at_start_of(self, block: int) -> "Progress":
        return Progress(
            self.next_trial, self.total_score, self.unseen, block, steps=self.steps, earlier=self.earlier
        )

    def has_reached(self, until: Until | None) -> bool:
        """Return whether the present block ends early."""
        if until is None:
            return False
        if until.time_s is not None and self.block_time_s >= until.time_s - _ROUNDING:
            return True
        if until.points is not None and self.block_points >= until.points:
            return True
        if until.of_last is None or until.at_least is None or len(self.block_measures) < until.of_last:
            return False
        return fmean(self.block_measures[-until.of_last :]) >= until.at_least - _ROUNDING

    def is_complete(self, block_sizes: Sequence[int]) -> bool:
        """Return whether nothing is left to run, and nothing is owed."""
        return self.is_at_end(block_sizes) and not self.unseen

    def is_at_end(self, block_sizes: Sequence[int]) -> bool:
        """Return whether no block is left, given the most trials that each has."""
        if self.block is None:
            return self.next_trial > sum(block_sizes) > 0
        last_trial_begun = self.block == len(block_sizes) and 0 < block_sizes[-1] <= self.place
        return self.block > len(block_sizes) or last_trial_begun
