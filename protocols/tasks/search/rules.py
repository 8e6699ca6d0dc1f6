"""A trial of search: its screens in order."""

import math

from gazeforage.protocols.play.events import Event, Key, Saccade, SaccadeBegan, Shown, Tick
from gazeforage.protocols.play.outcomes import Fixated
from gazeforage.protocols.play.stage import Script, Stage, tidy_s
from gazeforage.protocols.play.steps import await_answer, await_gaze_once, hold, present, size_circle
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.protocols.tasks.search.drawing import SearchTrial
from gazeforage.protocols.tasks.search.records import (
    Anticipated,
    Decided,
    Located,
    Previewed,
    Rated,
    Searched,
    Sized,
    Unanswered,
)
from gazeforage.protocols.tasks.search.rows import search_row
from gazeforage.protocols.tasks.search.screens import SearchScreens
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, search_of
from gazeforage.protocols.tasks.search.tally import Tally
from gazeforage.stimuli.geometry import Box, Point
from gazeforage.stimuli.prompts import SPACE
from gazeforage.stimuli.screen import Screen

_PREVIEW_DOT_S = 0.5
_KEY_ON_ITS_WAY_S = 0.1
"""After a deadline, a key that was pressed in time may take this long to arrive."""


class SearchRules(TrialRules):
    trial: SearchTrial

    def __init__(self, stage: Stage, trial: SearchTrial) -> None:
        super().__init__(stage, trial)
        self.search = search_of(trial.settings)
        self.time_limit_s = min(self.search.longest_s, trial.time_left_s)
        self._screens = SearchScreens(stage, trial)
        self._stimulus = self._screens.stimulus
        self._tally = Tally(self.search, trial.record.max_saccades)
        self._end_reason: str | None = None
        self._decided_s = math.inf
        self._is_awaiting_a_key = False
        self._now_s = 0.0  # when the scene or the mask was due to go
        self._is_to_be_recorded = False
        self._answer: str | None = None
        self._preview_id: int | None = None
        self._preview_onset_s: float | None = None
        self._n_looks = 0
        self._is_on = False  # whether the screen that is wanted holds the stimulus
        self._look_of_screen: dict[int, int] = {}
        self._look_shown = 0
        self._latest_s = 0.0
        self._look_onsets_s: list[float] = []
        self._gap_onset_s = -math.inf  # of the latest
        self._saccade_from_px: Point | None = None

    def play(self) -> Script[str]:
        yield from self._preview()
        yield from self._cue()
        self._is_awaiting_a_key = True
        yield from self._search()
        self._is_to_be_recorded = True
        yield from self._mask()
        yield from self._ask_for_a_key()
        self._is_awaiting_a_key = False
        yield from self._reports()
        if (points := self.search.points) is not None:
            is_right = search_row(self.trial.log_of(self.stage.trial_records)).get("correct")
            self.score = points.right if is_right else points.wrong
        return self._end_reason or "time"

    def _preview(self) -> Script[None]:
        stage = self.stage
        if self.search.preview_s:
            yield from hold(stage, self._screens.preview_dot(), _PREVIEW_DOT_S)
            self._preview_id = stage.screen_id + 1
            yield from hold(stage, self._screens.preview(), self.search.preview_s)
            yield from hold(stage, self._screens.mask(), self.search.mask_s or 0)

    def _cue(self) -> Script[None]:
        """Show the cue and the start dot; both again after a pause or a recalibration."""
        stage = self.stage
        while True:
            if self.search.is_cued:
                yield from hold(stage, self._screens.cue(), self.search.cue_s)
                yield from hold(stage, stage.make_screen("blank"), self.search.cue_gap_s)
            if (yield from await_gaze_once(stage, self.trial.start_px)):
                return

    def _search(self) -> Script[None]:
        """Show the scene, or its looks and gaps, until it is due to go."""
        self._come_or_go()
        self.stage.deadline_s = None
        while self.onset_s == math.inf:
            yield
        while self._answer is None:
            if self._stimulus.has_changed and self._is_on:
                self._show_stimulus()
            end_s = self._end_s()
            next_s = min(self._next_look_or_gap_s(), self._stimulus.next_s, self._tally.found_at_s)
            self._wake_at(min(end_s, next_s))
            event = yield
            self._latest_s = event.t_s
            if type(event) is Key:
                self._take_key(event)
            elif type(event) is not Tick:
                self._take_gaze(event)
            elif next_s < end_s:
                self._go_on_to(next_s)
            else:
                self._now_s = max(end_s, event.t_s)
                break
        self._end_reason = self._end_reason or "time"
        self._stimulus.whole_from_screen = min(self._stimulus.whole_from_screen, self.stage.screen_id + 1)

    def _end_s(self) -> float:
        """A search that gaze has decided lingers, even past its time limit; but never past `show_s`."""
        if self._end_reason is None:
            return round(self.onset_s + self.time_limit_s, 6)
        shown_until_s = self.onset_s + (self.search.show_s or math.inf)
        return tidy_s(min(self._decided_s + self.search.linger_s, shown_until_s))

    def _wake_at(self, t_s: float) -> None:
        self.stage.deadline_s = t_s if t_s < math.inf else None

    def _go_on_to(self, t_s: float) -> None:
        """Do all that is due at a time."""
        if self._tally.found_at_s <= t_s:
            self._tally.find()
            self._end_if_decided(t_s)
        if self._stimulus.next_s <= t_s:
            self._stimulus.go_on_to(t_s)
        if self._next_look_or_gap_s() <= t_s:
            self._come_or_go()

    def _next_look_or_gap_s(self) -> float:
        """Looks keep to a timetable from the first, so that late frames do not add up."""
        looks = self.search.looks
        if looks is None:
            return math.inf
        next_look_s = self.onset_s + self._n_looks * (looks.on_s + looks.off_s)
        return tidy_s(next_look_s - looks.off_s if self._is_on else next_look_s)

    def _come_or_go(self) -> None:
        self._is_on = not self._is_on
        if self._is_on:
            self._n_looks += 1
            self._show_stimulus()
        else:
            self.stage.show(self._screens.gap())

    def _show_stimulus(self) -> None:
        self._stimulus.has_changed = False
        self.stage.show(self._screens.scene(self._latest_s))
        self._look_of_screen[self.stage.screen_id] = self._n_looks

    def _take_gaze(self, event: Event) -> None:
        """A look or a change that falls on resting eyes counts as a landing does."""
        if type(event) is Saccade or type(event) is SaccadeBegan:
            self._stimulus.follow_saccade(event)
            self._tally.take_off()
        if type(event) is Saccade and event.onset_s >= self.onset_s:
            self._tally.land(event, self._saccade_from_px, is_decided=self._end_reason is not None)
        elif type(event) is not Shown:
            return
        # A landing may be reported late, when the scene has already gone.
        is_seen = not self._look_onsets_s[-1] < self._gap_onset_s <= event.t_s
        frame_s = event.t_s if event.frame_s is None else event.frame_s
        if is_seen and self._tally.at_px is not None:
            self._stimulus.follow_gaze(*self._tally.at_px, frame_s)
        if self._end_reason is None:
            self._tally.look(self._stimulus.target_at(frame_s) if is_seen else None, event.t_s)
            self._end_if_decided(event.t_s)

    def _end_if_decided(self, t_s: float) -> None:
        if self._end_reason is None and (reason := self._tally.reason_to_end()):
            self._end_reason = reason
            self._decided_s = t_s

    def _take_key(self, event: Event) -> None:
        """The first answer key counts, on whichever screen since the scene's onset it was pressed."""
        answers = self.search.answer_keys or {}
        if type(event) is not Key or event.key not in answers or self._answer is not None:
            return
        if event.screen < min(self._look_of_screen):
            return
        if event.screen < self._stimulus.whole_from_screen:
            self.stage.record(Anticipated(answers[event.key], tidy_s(event.t_s - self.onset_s)))
            return
        self._decide(answers[event.key], event.t_s)
        if self._end_reason is None:
            self._end_reason = "answer"
            self._decided_s = event.t_s

    def is_too_late(self, t_s: float) -> bool:
        return self._is_awaiting_a_key and self._time_left_s(t_s) < 0

    def _time_left_s(self, t_s: float) -> float:
        """Return how long is left for a key at a moment, or infinity."""
        return (self.search.deadline_s or math.inf) - self.stage.time_between(self.onset_s, t_s)

    def _decide(self, answer: str, t_s: float) -> None:
        self._answer = answer
        self.stage.record(Decided(answer, tidy_s(t_s - self.onset_s), self._stimulus.whole_from_s))

    def _mask(self) -> Script[None]:
        self.stage.deadline_s = None
        if self.search.mask_s:
            mask = self._screens.mask(takes_keys=self._answer is None and not self._has_run_out)
            yield from self._hold_taking_keys(mask, self.search.mask_s)

    def _hold_taking_keys(self, screen: Screen, duration_s: float) -> Script[None]:
        stage = self.stage
        stage.show(screen)
        while type(event := (yield)) is not Tick:
            self._take_key(event)
            if type(event) is Shown and event.screen == stage.screen_id:
                stage.deadline_s = tidy_s(event.t_s + duration_s)
        stage.deadline_s = None
        self._now_s = event.t_s

    @property
    def _has_run_out(self) -> bool:
        return self._time_left_s(self._now_s) <= 0

    def _ask_for_a_key(self) -> Script[None]:
        """Wait for a key that has not come yet, until any deadline."""
        stage = self.stage
        if not self.search.answer_keys or self._answer is not None:
            return
        if not self._has_run_out:
            stage.show(self._screens.answer_now())
            self._wake_at(self._now_s + self._time_left_s(self._now_s))
            while self._answer is None and type(event := (yield)) is not Tick:
                self._take_key(event)
            stage.deadline_s = None
        if self._answer is None:
            yield from self._hold_taking_keys(stage.make_screen("blank"), _KEY_ON_ITS_WAY_S)
        if self._answer is None:
            stage.record(Unanswered())

    def _reports(self) -> Script[None]:
        stage = self.stage
        at_px = (0.0, 0.0)
        is_unanswered = self._answer is None and bool(self.search.answer_keys)
        has_something_to_rate = not is_unanswered or "location" in self.search.reports
        for report in self.search.reports:
            if report == "presence" and not self.search.answer_keys:
                choice = yield from await_answer(stage, self._screens.presence())
                self._decide((PRESENT, ABSENT)[choice.value], choice.t_s)
            elif report == "location" and self._answer != ABSENT:
                at_px = yield from self._locate()
            elif report == "circle" and self._answer != ABSENT:
                yield from self._size(at_px)
            elif report == "confidence" and has_something_to_rate:
                rating = yield from await_answer(stage, self._screens.confidence())
                stage.record(Rated(rating.value + 1))
        if self.offset_s == math.inf:
            yield from present(stage, stage.make_screen("blank"))

    def _locate(self) -> Script[Point]:
        click = yield from await_answer(self.stage, self._screens.location())
        self.stage.record(Located(*click.at_px, tidy_s(click.t_s - self.offset_s)))
        return click.at_px

    def _size(self, at_px: Point) -> Script[None]:
        circle = self._screens.circle()
        while True:
            sized = yield from size_circle(self.stage, self._screens.radius(), at_px, circle)
            if sized.key == SPACE:
                break
            at_px = yield from self._locate()
        self.stage.record(Sized(sized.value, tidy_s(sized.t_s - self.offset_s)))

    def follow_saccade(self, saccade: Saccade) -> None:
        self._saccade_from_px = self.gaze_px
        super().follow_saccade(saccade)

    def follow_shown(self, shown: Shown) -> None:
        super().follow_shown(shown)
        if shown.screen == self._preview_id:
            self._preview_onset_s = shown.t_s
        elif self._preview_onset_s is not None and self._preview_id is not None:
            self._preview_id = None
            self.stage.record(Previewed(tidy_s(shown.t_s - self._preview_onset_s)))
        if shown.screen in self._look_of_screen:
            self._stimulus.follow_shown(shown)
            if self._look_of_screen[shown.screen] != self._look_shown:
                self._look_shown = self._look_of_screen[shown.screen]
                self._look_onsets_s.append(shown.t_s)
        elif shown.screen in self.stage.timed_screens:
            self._gap_onset_s = shown.t_s
        elif self._is_to_be_recorded:
            self._is_to_be_recorded = False
            self.stage.record(self._searched())

    def _searched(self) -> Searched:
        tally = self._tally
        searched = Searched(tally.saccades_to_target is not None, tally.n_saccades)
        if self._decided_s < math.inf:
            searched.blank_lag_s = tidy_s(self.offset_s - self._decided_s)
        if not self.search.stop_on_target:
            searched.saccades_to_target = tally.saccades_to_target
        searched.too_small_s = tuple(tidy_s(saccade.onset_s - self.onset_s) for saccade in tally.too_small)
        if self.search.looks is not None:
            searched.look_onsets_s = tuple(tidy_s(t_s - self.onset_s) for t_s in self._look_onsets_s)
        target = self._stimulus.target_at(self.offset_s, if_hidden=True)
        if target != self._stimulus.target_at(self.onset_s, if_hidden=True):
            searched.target = target
        return searched

    @property
    def gives_itself_away(self) -> bool:
        return super().gives_itself_away or self.stage.screen_id == self._preview_id

    @property
    def was_seen(self) -> bool:
        return super().was_seen or self._preview_onset_s is not None

    def annotate(self, fixation: Fixated, start_s: float, frame_s: float) -> None:
        # A tracker starts a fixation one sample after the landing, and no saccade is as short as 10 ms.
        fixation.lingering = start_s > self._decided_s + 0.01
        fixation.layout = self._stimulus.layout_at(start_s)

    def truth(self) -> Box | None:
        return self._stimulus.target_at(self._latest_s, if_hidden=True)
