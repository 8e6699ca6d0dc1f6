"""A whole session as a state machine. A person, an agent and a replay all go through it."""

import math
from typing import Any

import numpy as np
from msgspec import json
from msgspec.structs import replace

from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.planning.plan import Plan, Position, task_of
from gazeforage.protocols.planning.staircases import steps_made
from gazeforage.protocols.planning.task import BlockPlan, task_named
from gazeforage.protocols.play.events import (
    Abort,
    Begin,
    Event,
    Fixation,
    Held,
    Key,
    Press,
    Saccade,
    Shown,
    SteppedOut,
    Tick,
)
from gazeforage.protocols.play.outcomes import BlockEnded, Outcome, StepPassed, TrialEnded
from gazeforage.protocols.play.stage import Aborted, Script, Stage, page
from gazeforage.protocols.play.steps import go_on, hold
from gazeforage.protocols.play.trial import TrialLog, TrialRules, TrialSpec
from gazeforage.protocols.play.wording import hint_text
from gazeforage.protocols.schema.protocol import Block, Protocol
from gazeforage.protocols.schema.texts import fill
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.session.progress import Progress
from gazeforage.stimuli.screen import Screen

SAME_PLACE_PX = 4
"""A worn button's second press is at most this far from its first."""


_FOLLOWERS: dict[type, str] = {
    Saccade: "follow_saccade",
    Shown: "follow_shown",
    Fixation: "follow_fixation",
    Held: "follow_held",
}
"""The method by which a running trial is told of an input, whatever its rules are waiting for."""


class Session(Stage):
    """Whoever drives a session repeats this until it has `finished`:

    - put `screen` on the display whenever `screen_id` has changed, and feed `Shown`;
    - feed `Begin` when `upcoming` is set and the devices are ready; until then no trial has been used up,
      so this is the place to pause, recalibrate or stop;
    - feed `Tick` when `deadline_s` is reached, and all other inputs as they come.

    It finishes at the end of `visit`, by default that of its first screen, unless it is to play `all_visits`.
    """

    def __init__(
        self,
        plan: Plan,
        progress: Progress | None = None,
        *,
        visit: int | None = None,
        all_visits: bool = False,
    ) -> None:
        super().__init__(plan.protocol)
        self.plan = plan
        self.progress = _located(progress or Progress(), plan)
        self.total_score = self.progress.total_score
        self.block: BlockPlan | None = None
        """The block that is running, or else the last one."""
        self.trial_number = self.progress.next_trial
        """The trial that is running, or else the next one."""
        self.upcoming: TrialSpec | None = None
        self.trial: TrialRules | None = None
        """The trial that is running."""
        self.winding_up = False
        """True during what follows a trial, and the last screen. A launch that is to stop waits for these."""
        self.finished = False
        self.stored_ends: dict[int, TrialEnded] = {}
        """For a rerun: by trial, what its row counted for. A column may since have been mended."""
        self._keeps_rows = any(task_named(name).reads_earlier_trials for name in plan.protocol.tasks)
        self._visit = visit
        self._all_visits = all_visits
        self._can_skip = False
        self._instructions: dict[str, str] = {}
        self._previous: TrialSpec | None = None
        self._next_due_s: float | None = None
        self._last_press: Press | None = None
        self._cut_short: Position | None = None  # the latest trial, if that was before its stimulus
        self._script = self._play()
        next(self._script, None)

    def feed(self, event: Event) -> list[Outcome]:
        """Take one input, and return what it decided."""
        follower = _FOLLOWERS.get(type(event))
        if follower and self.trial is not None:
            getattr(self.trial, follower)(event)
        try:
            if follower:
                self._script.send(event)
            elif type(event) is Abort:
                if self.trial is not None or (self._can_skip and event.status == "skipped"):
                    self._script.throw(Aborted(event))
            elif type(event) is SteppedOut:
                self.leave_out(event)
            elif not self.is_passed_over(event):
                if type(event) is Press:
                    self._last_press = event
                self._script.send(event)
        except StopIteration:
            pass
        return self.take_outcomes()

    def take_outcomes(self) -> list[Outcome]:
        """Return what has been recorded since this was last asked."""
        outcomes = self.outcomes
        self.outcomes = []
        return outcomes

    def record(self, outcome: Outcome) -> None:
        super().record(outcome)
        if isinstance(outcome, StepPassed):
            self._cut_short = None
            self.progress = self.progress.after_step(outcome)

    def truth(self) -> Any:
        """Return where the running trial's targets are. This is the oracle's one channel."""
        return None if self.trial is None else self.trial.truth()

    @property
    def trials_done(self) -> int:
        """How many trials have been started, skipped and interrupted ones included."""
        return self.progress.next_trial - 1

    @property
    def n_trials(self) -> int:
        """The most that there will be in all, as far as is known now."""
        sizes = self.plan.block_sizes[(self.progress.block or 1) - 1 :]
        return self.trials_done + (max(0, sizes[0] - self.progress.place) + sum(sizes[1:]) if sizes else 0)

    @property
    def owed(self) -> list[Position]:
        """The trials that ended before their stimulus appeared, and that a resume runs first."""
        owed = {*self.progress.unseen, *([self._cut_short] if self._cut_short else [])}
        return sorted(owed, key=lambda each: each.trial)

    @property
    def next_visit(self) -> int | None:
        """The visit of the first block that is not over; None if all are."""
        if self.progress.is_at_end(self.plan.block_sizes):
            return None
        return self.plan.blocks[(self.progress.block or 1) - 1].design.entry.visit

    def is_passed_over(self, event: Event) -> bool:
        """Return whether an input would have no effect: an early tick, a late key, or a doubled press."""
        if type(event) is Tick:
            return self.deadline_s is None or event.t_s < self.deadline_s
        if type(event) is Key:
            return self.trial is not None and self.trial.is_too_late(event.t_s)
        first = self._last_press
        if type(event) is not Press or self.settings.dead_time_s is None or first is None:
            return False
        is_soon = event.t_s - first.t_s <= self.settings.dead_time_s
        is_near = math.dist((first.x_px, first.y_px), (event.x_px, event.y_px)) <= SAME_PLACE_PX
        return first.button == event.button and is_soon and is_near

    def _play(self) -> Script[None]:
        blocks = self.plan.blocks
        tried: set[int] = set()
        while position := next((each for each in self.owed if each.trial not in tried), None):
            tried.add(position.trial)
            trial, ended = yield from self._play_trial(blocks[position.block - 1], position)
            yield from self._wind_up(trial, ended)
        for block in blocks[(self.progress.block or 1) - 1 :]:
            visit = self._visit if self.block is None else self.block.design.entry.visit
            if visit not in (None, block.design.entry.visit):
                if not self._all_visits:
                    break
                self._instructions.clear()
            yield from self._play_block(block)
        yield from self._say_goodbye()
        self.finished = True

    def _play_block(self, block: BlockPlan) -> Script[None]:
        task = task_of(block)
        if not task.has_trials:
            self.block = block
            self.use(block.design.settings)
            yield from self._skippable(task.open_block(self, block, self.progress.place, self.plan.catalogue))
            self._end_block(block)
            yield from self._rest_if_due(block, after_trial=None)
        elif self._is_over(block):  # its last trial was lost in a crash
            self._end_block(block)
        while self.progress.block == block.number:
            progress = self.progress
            position = Position(progress.next_trial, block.number, progress.place, progress.attempt)
            trial, ended = yield from self._play_trial(block, position)
            if self._is_over(block):
                self._end_block(block)
            yield from self._wind_up(trial, ended)
            yield from self._rest_if_due(block, after_trial=ended.trial)

    def _is_over(self, block: BlockPlan) -> bool:
        return self.progress.place >= len(block.trials) or self.progress.has_reached(block.design.entry.until)

    def _end_block(self, block: BlockPlan) -> None:
        following = self.plan.blocks[block.number : block.number + 1]
        visit_ends = any(each.design.entry.visit != block.design.entry.visit for each in following)
        ended = BlockEnded(block.number, visit_ends)
        self.record(ended)
        self.progress = self.progress.after_block(ended)

    def _skippable(self, script: Script[None]) -> Script[None]:
        self._can_skip = True
        try:
            yield from script
        except Aborted:
            self.deadline_s = None
        self._can_skip = False

    def _open(self, block: BlockPlan) -> Script[None]:
        entry = block.design.entry
        settings = block.design.settings
        self.block = block
        self._previous = self._next_due_s = None
        self.use(settings)
        instructions = task_of(block).instructions(block)
        if instructions and instructions != self._instructions.get(entry.task):
            self._instructions[entry.task] = instructions
            yield from go_on(self, page(settings, instructions, waits=True))
        yield from go_on(self, page(settings, self._title(block), waits=True))

    def _title(self, block: BlockPlan) -> str:
        texts = block.design.settings.texts
        if block.design.entry.practice:
            return texts.practice
        of_visit = [each for each in self.plan.blocks if each.design.entry.visit == block.design.entry.visit]
        scored = [each.number for each in of_visit if each.trials and not each.design.entry.practice]
        return fill(texts.block, block=scored.index(block.number) + 1, blocks=len(scored))

    def _play_trial(self, block: BlockPlan, position: Position) -> Script[tuple[TrialSpec, TrialEnded]]:
        task = task_of(block)
        until = block.design.entry.until
        self.trial_number = position.trial
        if block is not self.block:
            yield from self._open(block)
        trial = self.plan.trial_at(position, self.progress.steps, self.progress.earlier)
        if until is not None and until.time_s is not None:
            trial.time_left_s = until.time_s - self.progress.block_time_s
        trial.due_s = self._next_due_s
        counting = "" if until else hint_text(trial.settings, "hint_progress")
        self.progress_hint = fill(counting, trial=position.place + 1, trials=len(block.trials))
        self.use(trial.settings)
        yield from self._skippable(task.before_trial(self, trial, self._previous))
        yield from self._await_devices(trial)
        was_owed = self._visit is not None and self.progress.is_behind(position.trial)
        self.progress = self.progress.after_start(trial.record)
        self.trial = task.rules(self, trial)
        ended = yield from self.trial.run()
        ended.run_later = until is None and not self.trial.was_seen
        ended.was_owed = was_owed
        self._cut_short = position if ended.status == "interrupted" and not self.trial.was_seen else None
        self._count(block.design.entry, trial, ended)
        self._next_due_s = self.trial.next_due_s
        self.trial = None
        self._previous = trial
        self.record(ended)
        self.progress = self.progress.after_end(trial.record, ended)
        self.total_score = self.progress.total_score
        self.trial_number = self.progress.next_trial
        return trial, ended

    def _count(self, entry: Block, trial: TrialSpec, ended: TrialEnded) -> None:
        """Put into a trial's last record whatever later trials depend on."""
        column = None if entry.until is None else entry.until.mean
        stored = self.stored_ends.get(ended.trial)
        if stored is not None:
            ended.measure, ended.steps, ended.row = stored.measure, stored.steps, stored.row
        elif ended.status == "complete" and (column or entry.adapt or self._keeps_rows):
            row = _row_of(trial.log_of([*self.trial_records, ended]), ended)
            if column is not None and row.get(column) is not None:
                ended.measure = float(row[column])
            # A trial that was owed must not move an estimate that a later block has begun to hold.
            later = self.plan.blocks[trial.record.block : self.progress.block]
            held = {name for block in later for name in block.design.entry.hold}
            adapted = [name for name in entry.adapt if name not in held]
            ended.steps = steps_made(self.plan.protocol, adapted, trial.record, row)
            if self._keeps_rows:
                record = trial.record
                ended.row = record.carried | row | record.levels | record.staircases

    def _await_devices(self, trial: TrialSpec) -> Script[None]:
        self.show(self.make_screen("blank"))
        self.upcoming = trial
        self.deadline_s = None
        while type((yield)) is not Begin:
            pass
        self.upcoming = None

    def _wind_up(self, trial: TrialSpec, ended: TrialEnded) -> Script[None]:
        self.use(trial.settings)
        self.winding_up = True
        self.block_is_over = self.progress.block != trial.record.block
        yield from task_named(trial.record.task).after_trial(self, trial, ended)
        self.winding_up = False

    def _rest_if_due(self, block: BlockPlan, after_trial: int | None) -> Script[None]:
        breaks = self.settings.breaks
        after_block = self.progress.block != block.number and block.number in breaks.after_blocks
        every = breaks.every_trials
        periodic = after_trial is not None and every is not None and after_trial % every == 0
        if (after_block or periodic) and self.next_visit == block.design.entry.visit:
            self._next_due_s = None
            yield from hold(self, page(self.settings, self.settings.texts.rest), breaks.min_s)
            yield from go_on(self, page(self.settings, self.settings.texts.rest, waits=True))

    def _say_goodbye(self) -> Script[None]:
        protocol = self.plan.protocol
        screen = last_page(protocol, self.settings, self.total_score, is_last_visit=self.next_visit is None)
        self.winding_up = True
        yield from hold(self, screen, protocol.goodbye_s)


def last_page(
    protocol: Protocol, settings: TrialSettings, total_score: int, *, is_last_visit: bool
) -> Screen:
    texts = settings.texts
    words = texts.goodbye if is_last_visit else texts.end_of_visit
    cells = ((name, cell) for name in protocol.tasks for cell in cells_of_task(protocol, name))
    if any(task_named(name).has_points(cell.settings) for name, cell in cells):
        words += f"\n\n{fill(texts.total, total=total_score)}"
    return page(settings, words)


def _located(progress: Progress, plan: Plan) -> Progress:
    """Return a progress that names its block, given one that may only have the next trial's number."""
    if progress.block is not None:
        return progress
    if progress.next_trial == 1:
        return replace(progress, block=1)
    for block in plan.blocks:
        if progress.next_trial in block.trials:
            return replace(progress, block=block.number, place=block.trials.index(progress.next_trial))
    return replace(progress, block=len(plan.blocks) + 1)


def _row_of(log: TrialLog, ended: TrialEnded) -> Row:
    """Return a complete trial's cells in `trials`, as the plain values that a journal gives back."""
    row = {name: getattr(log.started, name) for name in ("trial", "block", "task", "practice", "repetition")}
    row |= {name: getattr(ended, name) for name in ("end_reason", "duration_s", "score")}
    row["n_fixations"] = len(log.fixations)
    for own in task_named(log.started.task).rows(log).get("trials", ()):
        row |= own
    plain: Row = json.decode(json.encode(row, enc_hook=_plain))
    return plain


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
