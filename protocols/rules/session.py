"""A whole session as a state machine. A person, an agent and a replay all go through it."""

from collections import deque
from typing import Any

from msgspec import Struct

from gazeforage.protocols.events import Abort, Begin, Event, Fixation, Saccade, Tick
from gazeforage.protocols.outcomes import Outcome, RecognitionSkipped
from gazeforage.protocols.plan import ForagingBlock, ForagingTrial, Plan, PlannedBlock, Trial
from gazeforage.protocols.rules.foraging import ForagingRules
from gazeforage.protocols.rules.memorisation import Memorisation
from gazeforage.protocols.rules.search import SearchRules
from gazeforage.protocols.rules.stage import Aborted, Script, Stage, page
from gazeforage.protocols.rules.trial import TrialRules
from gazeforage.protocols.texts import fill


class Progress(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a launch takes up the plan."""

    next_trial: int = 1
    total_score: int = 0
    unseen: tuple[int, ...] = ()
    """Earlier trials that ended before their stimulus appeared. The launch runs them first."""


class Session(Stage):
    """Whoever drives a session repeats this until it has `finished`:

    - put `screen` on the display whenever `screen_id` has changed, and feed `Shown`;
    - feed `Begin` when `upcoming` is set and the devices are ready; until then no trial has been used up,
      so this is the place to pause, recalibrate or stop;
    - feed `Tick` when `deadline_s` is reached, and all other inputs as they come.
    """

    def __init__(self, plan: Plan, progress: Progress = Progress()) -> None:  # noqa: B008 - frozen
        super().__init__(plan.protocol)
        self.plan = plan
        self.total_score = progress.total_score
        self.trials_done = progress.next_trial - 1
        """How far into the plan the session has come, skipped and interrupted trials included."""
        self.unseen: list[int] = list(progress.unseen)
        """Those of the trials done that ended before their stimulus appeared. A resume runs them."""
        self._to_run = deque([*progress.unseen, *range(progress.next_trial, plan.n_trials + 1)])
        self.trial_number = self._next_number()
        """The trial that is running, or else the next one."""
        self.upcoming: Trial | None = None
        self.trial: TrialRules | None = None
        """The trial that is running."""
        self.finished = False
        self._memorising = False
        self._script = self._play()
        next(self._script, None)

    def feed(self, event: Event) -> list[Outcome]:
        """Take one input, and return what it decided."""
        self.outcomes = []
        if self.trial is not None:
            if type(event) is Saccade:
                self.trial.follow_saccade(event)
            elif type(event) is Fixation:
                self.trial.follow_fixation(event)
        try:
            if type(event) is Abort:
                if self.trial is not None or (self._memorising and event.status == "skipped"):
                    self._script.throw(Aborted(event))
            elif type(event) is not Tick or (self.deadline_s is not None and event.t_s >= self.deadline_s):
                self._script.send(event)
        except StopIteration:
            pass
        return self.outcomes

    def truth(self) -> Any:
        """Return where the running trial's targets are. This is the oracle's one channel."""
        return None if self.trial is None else self.trial.truth()

    def _next_number(self) -> int:
        return self._to_run.popleft() if self._to_run else self.plan.n_trials + 1

    def _play(self) -> Script[None]:
        protocol, texts = self.protocol, self.protocol.texts
        explained: set[type] = set()
        for block in self.plan.blocks:
            if self.trial_number not in block.trials:
                continue
            if type(block) not in explained:
                explained.add(type(block))
                yield from self.await_space(page(protocol, self._instructions(block), waits=True))
            yield from self._open_block(block)
            while self.trial_number in block.trials:
                number = self.trial_number
                yield from self._play_trial(self.plan.trial(block, number))
                if self._break_is_due(block, number):
                    yield from self.hold(page(protocol, texts.rest), protocol.breaks.min_s)
                    yield from self.await_space(page(protocol, texts.rest, waits=True))
        total = f"\n\n{fill(texts.total, total=self.total_score)}" if "foraging" in protocol.tasks else ""
        yield from self.hold(page(protocol, texts.goodbye + total), protocol.goodbye_s)
        self.finished = True

    def _instructions(self, block: PlannedBlock) -> str:
        texts, settings = self.protocol.texts, self.protocol.foraging
        if not isinstance(block, ForagingBlock):
            return texts.search_instructions
        return fill(
            texts.foraging_instructions,
            max_clicks=settings.max_clicks,
            time_limit_s=settings.time_limit_s,
            distractor_points=settings.distractor_points,
        )

    def _open_block(self, block: PlannedBlock) -> Script[None]:
        texts = self.protocol.texts
        scored = [other.number for other in self.plan.blocks if not other.practice]
        title = texts.practice
        if not block.practice:
            title = fill(texts.block, block=scored.index(block.number) + 1, blocks=len(scored))
        yield from self.await_space(page(self.protocol, title, waits=True))
        if isinstance(block, ForagingBlock):
            self._memorising = True
            try:
                yield from Memorisation(self, self.plan, block).run()
            except Aborted:
                self.outcomes.append(RecognitionSkipped(block.number))
            self._memorising = False

    def _play_trial(self, trial: Trial) -> Script[None]:
        self.show(self.blank(self.protocol.look.page_px))
        self.upcoming, self.deadline_s = trial, None
        while type((yield)) is not Begin:
            pass
        self.upcoming = None
        self.trial = (
            ForagingRules(self, trial) if isinstance(trial, ForagingTrial) else SearchRules(self, trial)
        )
        ended = yield from self.trial.run()
        self.trial = None
        self.unseen = [number for number in self.unseen if number != ended.trial]
        if ended.duration_s is None:
            self.unseen.append(ended.trial)
        self.trials_done = max(self.trials_done, ended.trial)
        self.trial_number = self._next_number()
        if ended.status == "complete" and ended.score is not None:
            self.total_score += 0 if trial.record.practice else ended.score
            summary = fill(self.protocol.texts.summary, score=ended.score, total=self.total_score)
            yield from self.hold(page(self.protocol, summary), self.protocol.foraging.summary_s)

    def _break_is_due(self, block: PlannedBlock, done: int) -> bool:
        breaks = self.protocol.breaks
        after_block = done == block.trials[-1] and block.number in breaks.after_blocks
        periodic = breaks.every_trials is not None and done % breaks.every_trials == 0
        return self.trial_number <= self.plan.n_trials and (after_block or periodic)
