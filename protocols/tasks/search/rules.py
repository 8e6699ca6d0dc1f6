"""A trial of search: the count of its saccades, and its screens in order."""

import math

from msgspec import structs

from gazeforage.protocols.play.events import Event, Key, Saccade, Shown, Tick
from gazeforage.protocols.play.outcomes import Fixated
from gazeforage.protocols.play.stage import Script, Stage, tidy_s
from gazeforage.protocols.play.steps import await_answer, await_gaze_once, hold, present, size_circle
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.protocols.tasks.search.drawing import SearchTrial
from gazeforage.protocols.tasks.search.records import (
    Decided,
    Located,
    Previewed,
    Rated,
    Searched,
    Sized,
    Unanswered,
)
from gazeforage.protocols.tasks.search.screens import SearchScreens
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, search_of
from gazeforage.stimuli.geometry import Box, Point
from gazeforage.stimuli.prompts import BACKSPACE, SPACE, Circle
from gazeforage.stimuli.screen import Screen


class Tally:
    def __init__(self, trial: SearchTrial) -> None:
        self._search = search_of(trial.settings)
        self._target = trial.dealt.target
        self._budget = trial.record.max_saccades
        self._at_px: Point | None = None
        self.n_saccades = 0
        self.saccades_to_target: int | None = None
        self.too_small: list[Saccade] = []

    def add(self, saccade: Saccade, from_px: Point | None) -> None:
        """Take a saccade that began during the search. One whose size is not known counts."""
        self._at_px = None if saccade.x_px is None or saccade.y_px is None else (saccade.x_px, saccade.y_px)
        if saccade.blink:
            return
        least_px = self._search.min_saccade_px
        if least_px and from_px and self._at_px and math.dist(from_px, self._at_px) < least_px:
            self.too_small.append(saccade)
        else:
            self.n_saccades += 1

    def look(self) -> None:
        """Note that the scene is seen from the last landing."""
        if self._target is None or self._at_px is None or self.saccades_to_target is not None:
            return
        if self._target.contains(*self._at_px, self._search.target_margin_px):
            self.saccades_to_target = self.n_saccades

    def reason_to_end(self) -> str | None:
        if self.saccades_to_target is not None and self._search.stop_on_target:
            return "found"
        return "budget" if self.n_saccades == self._budget else None


_PREVIEW_DOT_S = 0.5
_KEY_ON_ITS_WAY_S = 0.1
"""After a deadline, a key that was pressed in time may take this long to arrive."""


class SearchRules(TrialRules):
    trial: SearchTrial

    def __init__(self, stage: Stage, trial: SearchTrial) -> None:
        super().__init__(stage, trial)
        self.search = search_of(trial.settings)
        self.time_limit_s = min(self.search.time_limit_s or math.inf, trial.time_left_s)
        self._screens = SearchScreens(stage, trial)
        self._tally = Tally(trial)
        self._end_reason: str | None = None
        self._decided_s = math.inf
        self._is_awaiting_a_key = False
        self._now_s = 0.0  # when the scene or the mask was due to go
        self._is_to_be_recorded = False
        self._answer: str | None = None
        self._preview_id: int | None = None
        self._preview_onset_s: float | None = None
        self._scene_ids: list[int] = []  # of each look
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
            yield from hold(stage, self._screens.cue(), self.search.cue_s)
            yield from hold(stage, stage.make_screen("blank"), self.search.cue_gap_s)
            if (yield from await_gaze_once(stage, self.trial.dealt.scene.start_px)):
                return

    def _search(self) -> Script[None]:
        """Show the scene, or its looks and gaps, until it is due to go."""
        stage = self.stage
        self._scene_ids.append(stage.screen_id + 1)
        yield from present(stage, self._screens.scene())
        end_s = tidy_s(self.onset_s + self.time_limit_s) if self.time_limit_s < math.inf else math.inf
        change_s = self._next_change_s()
        self._wake_at(min(end_s, change_s))
        while self._answer is None:
            event = yield
            if type(event) is Key:
                self._take_key(event)
            elif type(event) is not Tick:
                if self._take_gaze(event):
                    end_s = tidy_s(event.t_s + self.search.linger_s)
                    self._wake_at(min(end_s, change_s))
            elif change_s < end_s:
                self._come_or_go()
                change_s = self._next_change_s()
                self._wake_at(min(end_s, change_s))
            else:
                self._now_s = max(end_s, event.t_s)
                break
        self._end_reason = self._end_reason or "time"

    def _wake_at(self, t_s: float) -> None:
        self.stage.deadline_s = t_s if t_s < math.inf else None

    def _next_change_s(self) -> float:
        """Looks keep to a timetable from the first, so that late frames do not add up."""
        looks = self.search.looks
        if looks is None:
            return math.inf
        next_look_s = self.onset_s + len(self._scene_ids) * (looks.on_s + looks.off_s)
        is_on = self.stage.screen_id == self._scene_ids[-1]
        return tidy_s(next_look_s - looks.off_s if is_on else next_look_s)

    def _come_or_go(self) -> None:
        if self.stage.screen_id == self._scene_ids[-1]:
            self.stage.show(self._screens.gap())
        else:
            self.stage.show(self._screens.scene())
            self._scene_ids.append(self.stage.screen_id)

    def _take_gaze(self, event: Event) -> bool:
        """Return whether an event decides the search. A look that falls on resting eyes can do that too."""
        if self._end_reason is not None:
            return False
        if type(event) is Saccade and event.onset_s >= self.onset_s:
            self._tally.add(event, self._saccade_from_px)
        elif type(event) is not Shown:
            return False
        # A landing may be reported late, when the scene has already gone.
        if not self._look_onsets_s[-1] < self._gap_onset_s <= event.t_s:
            self._tally.look()
        self._end_reason = self._tally.reason_to_end()
        if self._end_reason is not None:
            self._decided_s = event.t_s
        return self._end_reason is not None

    def _take_key(self, event: Event) -> None:
        """The first answer key counts, on whichever screen since the scene's onset it was pressed."""
        answers = self.search.answer_keys or {}
        if type(event) is not Key or event.key not in answers or self._answer is not None:
            return
        if event.screen < self._scene_ids[0]:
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
        self.stage.record(Decided(answer, tidy_s(t_s - self.onset_s)))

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
        circle = Circle(**self.search.radius.model_dump())
        if self.settings.look.hints:
            circle = structs.replace(circle, keys=(SPACE, BACKSPACE), by_wheel=True)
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
        if shown.screen in self._scene_ids:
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

    def truth(self) -> Box | None:
        return self.trial.dealt.target
