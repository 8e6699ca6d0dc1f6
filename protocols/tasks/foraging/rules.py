"""A trial of foraging, and the status line over its array."""

import math
from bisect import bisect_right

from msgspec import structs

from gazeforage.protocols.play.events import Dwelt, Event, Key, Press, Saccade, SaccadeBegan, Shown, Tick
from gazeforage.protocols.play.outcomes import Fixated, TrialEnded
from gazeforage.protocols.play.stage import Aborted, Script, Stage, tidy_s
from gazeforage.protocols.play.steps import await_gaze, present
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.arrays import ForagingTrial, kinds_of_things
from gazeforage.protocols.tasks.foraging.learning import targets_of
from gazeforage.protocols.tasks.foraging.patch import Patch
from gazeforage.protocols.tasks.foraging.records import Arrived, Clicked
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.items.changes import Changer
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Array, Scatter
from gazeforage.stimuli.prompts import SPACE, Click, Dwell, Prompt
from gazeforage.stimuli.screen import Element, Number, Screen, Text

_LATEST_ARRIVAL_S = 1.0
"""A patch that is later than this, as after a pause, waits for gaze on a dot like the first."""


def travel_screen(stage: Stage) -> Screen:
    return stage.make_screen("travel", stage.centred(stage.settings.texts.travel))


class ForagingRules(TrialRules):
    score: int

    def __init__(self, stage: Stage, trial: ForagingTrial) -> None:
        super().__init__(stage, trial)
        self.foraging = foraging = foraging_of(trial.settings)
        self.time_limit_s = min(foraging.longest_s, trial.time_left_s)
        self.score = 0
        self._items = trial.record.items
        self._values = trial.record.values
        self._patch = Patch(trial)
        kinds = kinds_of_things(foraging, trial.record) if foraging.changes else []
        self._changer = Changer(
            stage, foraging.changes, kinds, trial.record.first_states, trial.seed_of_changes
        )
        self._status = StatusLine(trial.settings)
        self._array_of_screen: dict[int, Array] = {}
        self._layouts_shown: list[tuple[float, int]] = []
        self._clicks_left = foraging.max_clicks
        self._n_targets = sum(item < len(self._values) for item in self._items)
        self._n_taken = 0
        self._took_a_distractor = False
        self._end_reason: str | None = None
        self._is_spent = False
        keys = () if foraging.leave is None else (SPACE,)
        self._prompt: Prompt = Click(keys=keys)
        if foraging.select == "gaze":
            self._prompt = Dwell(keys=keys, dwell_s=foraging.select_dwell_s)

    def run(self) -> Script[TrialEnded]:
        ended = yield from super().run()
        foraging = self.foraging
        if ended.end_reason == "distractor" and foraging.on_distractor == "restart":
            ended.restart = self.trial.record.attempt < foraging.max_attempts
        if foraging.leave is not None and self.was_seen:
            ended.travel_s = foraging.leave.travel_s
            self.next_due_s = tidy_s(self.offset_s + ended.travel_s)
        return ended

    def play(self) -> Script[str]:
        yield from self._approach()
        self._patch.shuffle()
        self._show_array()
        while self._end_reason is None:
            event = yield
            if type(event) is not Tick:
                self._take(event)
            elif self._next_step_s() < self.time_limit_s:
                self._step()
            else:
                self._end_reason = "time"
        try:
            yield from self._blank()
        except Aborted as abort:  # too late: the trial has been played to its end
            self.offset_s = min(self.offset_s, abort.event.t_s)
        return self._end_reason

    def _approach(self) -> Script[None]:
        """Travel from the last patch, or else wait for gaze on the start dot."""
        stage = self.stage
        due_s = self.trial.due_s
        if due_s is not None:
            shown_s = yield from present(stage, travel_screen(stage))
            if shown_s <= due_s + _LATEST_ARRIVAL_S:
                stage.deadline_s = max(shown_s, due_s)
                while type((yield)) is not Tick:
                    pass
                stage.deadline_s = None
                stage.record(Arrived())
                return
        width, height = self.trial.size_px
        yield from await_gaze(stage, (width / 2, height / 2))

    def _blank(self) -> Script[None]:
        """Take the array away. A click that was made on it, and is still on its way, counts."""
        stage = self.stage
        leave = self.foraging.leave
        blank_s = self.foraging.blank_s if leave is None else min(self.foraging.blank_s, leave.travel_s)
        stage.show(stage.make_screen("blank"))
        stage.deadline_s = None
        while True:
            event = yield
            if type(event) is Tick:
                return
            if type(event) is Shown and event.screen == stage.screen_id:
                stage.deadline_s = tidy_s(event.t_s + blank_s)
            else:
                self._take(event)

    def _take(self, event: Event) -> None:
        by_gaze = self.foraging.select == "gaze"
        if type(event) is Shown:
            self._note_shown(event)
        elif (type(event) is Press and event.button == "left" and not by_gaze) or (
            type(event) is Dwelt and by_gaze
        ):
            self._select(event)
        elif type(event) is Saccade or type(event) is SaccadeBegan:
            self._follow_eyes(event)
        elif type(event) is Key and event.key in self._prompt.keys and event.screen in self._array_of_screen:
            self._end_reason = self._end_reason or "left"
            self._is_spent = True

    def _next_shuffle_s(self) -> float:
        return round((self._patch.layout + 1) * (self.foraging.shuffle_period_s or math.inf), 6)

    def _next_step_s(self) -> float:
        return min(self._next_shuffle_s(), self._changer.next_s if self.foraging.changes else math.inf)

    def _step(self) -> None:
        """Make the shuffle and the changes that are due."""
        due_s = self._next_step_s()
        if self._next_shuffle_s() == due_s:
            self._patch.shuffle()
        self._changer.at_time(due_s)
        self._show_array()
        self._set_deadline()

    def _follow_eyes(self, event: SaccadeBegan | Saccade) -> None:
        if not self.foraging.changes or not self._layouts_shown:
            return
        has_changed = self._changer.at_saccade(event, self.onset_s)
        if isinstance(event, Saccade) and event.x_px is not None and event.y_px is not None:
            frame_s = event.t_s if event.frame_s is None else event.frame_s
            if event.t_s >= self.onset_s:
                thing = self._patch.thing_at(
                    self._layout_at(event.t_s), event.x_px, event.y_px, event.t_s, frame_s
                )
                has_changed |= self._changer.at_gaze(thing, event.t_s - self.onset_s)
        if has_changed and self._end_reason is None:
            self._show_array()

    def _layout_at(self, t_s: float) -> int:
        return self._layouts_shown[bisect_right(self._layouts_shown, (t_s, math.inf)) - 1][1]

    def _set_deadline(self) -> None:
        after_s = min(self._next_step_s(), self.time_limit_s)
        self.stage.deadline_s = tidy_s(self.onset_s + after_s) if after_s < math.inf else None

    def _show_array(self) -> None:
        if self.foraging.changes:
            self._patch.looks = self._changer.states.cells
        array = self._patch.array(self._patch.layout)
        screen = self.stage.make_screen(
            "array",
            array,
            *self._status.elements(self.score, self._clicks_left, warning=self._took_a_distractor),
            timed=True,
            prompt=self._prompt,
            pointer="arrow" if self.foraging.select == "click" else "hidden",
            layout=array.layout,
        )
        if self.foraging.changes:
            screen = structs.replace(
                screen, awaits_saccade=self._changer.awaits_saccade, n_changes=self._changer.n_made
            )
        self.stage.show(screen)
        self._array_of_screen[self.stage.screen_id] = array

    def _note_shown(self, shown: Shown) -> None:
        array = self._array_of_screen.get(shown.screen)
        if array is None:
            return
        for changed in self._changer.shown(shown, self.onset_s):
            self._patch.note_change(changed, shown.t_s)
        if self._layouts_shown and self._layouts_shown[-1][1] == array.layout:
            return
        if not self._layouts_shown:
            self._set_deadline()
        self._layouts_shown.append((shown.t_s, array.layout))
        self.stage.record(self._patch.record(array.layout, tidy_s(shown.t_s - self.onset_s)))
        if self._patch.set_off(array.layout, shown.t_s) and self._end_reason is None:
            self._show_array()

    def _select(self, event: Press | Dwelt) -> None:
        """Judge a click, or gaze that has dwelt, against the frame that was on the display."""
        array = self._array_of_screen.get(event.screen)
        if array is None or self._is_spent or not self._layouts_shown:
            return
        frame_s = event.t_s if event.frame_s is None else event.frame_s
        by_outline = self.foraging.hit == "outline" and type(event) is Press
        thing = self._patch.thing_in(array.at(frame_s), event.x_px, event.y_px, by_outline=by_outline)
        if thing in self._patch.collected_s:
            thing = None
        if thing is None and type(event) is Dwelt:
            return
        clicked = Clicked(tidy_s(event.t_s - self.onset_s), event.x_px, event.y_px, array.layout, points=0)
        if isinstance(array, Scatter):
            clicked.thing = thing
            if array.velocities_px_s:
                set_off_s = next(t_s for t_s, layout in self._layouts_shown if layout == array.layout)
                clicked.frame_s = tidy_s(max(frame_s, set_off_s) - self.onset_s)
        self._took_a_distractor = False
        if thing is not None:
            self._collect(thing, clicked, event.t_s)
        self.score += clicked.points
        if self._clicks_left is not None:
            self._clicks_left -= 1
        self.stage.record(clicked)
        if reason := self._reason_to_end():
            self._end_reason = reason
            self._is_spent = True
        elif self._end_reason is None:
            self._show_array()

    def _collect(self, thing: int, clicked: Clicked, t_s: float) -> None:
        self._patch.collected_s[thing] = t_s
        clicked.item = self._items[thing]
        if clicked.item < len(self._values):
            clicked.points = self._values[clicked.item]
            self._n_taken += 1
            if self.foraging.changes:
                self._changer.at_taken(self._n_taken, clicked.time_s)
        else:
            clicked.points = self.foraging.distractor_points
            self._took_a_distractor = True

    def _reason_to_end(self) -> str | None:
        if self._took_a_distractor and self.foraging.on_distractor != "go_on":
            return "distractor"
        if self.score >= (self.foraging.goal_points or math.inf):
            return "goal"
        if self._clicks_left == 0:
            return "clicks"
        if 0 < self._n_targets == self._n_taken and self.foraging.stops_when_empty:
            return "no_targets"
        return None

    def annotate(self, fixation: Fixated, start_s: float, frame_s: float) -> None:
        fixation.layout = self._layout_at(start_s)
        thing = self._patch.thing_at(fixation.layout, fixation.x_px, fixation.y_px, start_s, frame_s)
        if thing is not None:
            fixation.item = self._items[thing]

    def truth(self) -> list[str | Appearance]:
        """Return the targets as they are learned: each one's gallery key, or its typical `Appearance`."""
        return [target.look for target in targets_of(self.trial)]

    def targets_in(self, array: Array) -> list[int]:
        """Return which target each cell of an array holds, from 0; or -1. Looks alone may not tell."""
        numbers = [-1] * len(array.cells)
        for cell, shown in enumerate(array.cells):
            item = len(self._values) if shown is None else self._items[self._patch.thing_of(array, cell)]
            if item < len(self._values):
                numbers[cell] = item
        return numbers


_NARROWEST = 20
"""In heights of text. Over a narrower array, the line reaches out on both sides."""


class StatusLine:
    def __init__(self, settings: TrialSettings) -> None:
        self._look = look = settings.look
        foraging = foraging_of(settings)
        width = max(foraging.size_px[0], _NARROWEST * look.text_px)
        left = (foraging.size_px[0] - width) // 2
        labels = [(settings.texts.score, width // 4), (settings.texts.clicks_left, width * 4 // 5)]
        if foraging.max_clicks is None:
            labels = [(settings.texts.score, width // 2)]
        middle_px = -foraging.status_band_px // 2
        self._labels = [
            Text(text, left + x_px, middle_px, look.text_px, look.ink, look.page_px[0], "right")
            for text, x_px in labels
        ]

    def elements(self, score: int, clicks_left: int | None, *, warning: bool) -> list[Element]:
        look = self._look
        readings = ((score, look.warning if warning else look.ink), (clicks_left or 0, look.ink))
        numbers = [
            Number(value, label.x_px + look.text_px // 2, label.y_px, look.text_px, colour, "left")
            for label, (value, colour) in zip(self._labels, readings, strict=False)
        ]
        return [*self._labels, *numbers]
