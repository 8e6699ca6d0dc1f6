"""A trial of hybrid foraging."""

import math
from bisect import bisect_right

from gazeforage.protocols.events import Press, Shown, Tick
from gazeforage.protocols.foraging.arrays import ForagingTrial
from gazeforage.protocols.foraging.records import Clicked, LayoutShown
from gazeforage.protocols.outcomes import Fixated
from gazeforage.protocols.stage import Aborted, Script, Stage, tidy_s
from gazeforage.protocols.steps import await_gaze
from gazeforage.protocols.trial import TrialRules
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.prompts import Click
from gazeforage.stimuli.screen import Grid, Number, Text

_ANYWHERE = Click()
_NARROWEST_STATUS_LINE = 20
"""In heights of text. Over a narrower array, the line reaches out on both sides."""


class ForagingRules(TrialRules):
    """A "thing" is one position in `record.items`: a single copy of a picture, wherever it is shuffled."""

    score: int

    def __init__(self, stage: Stage, trial: ForagingTrial) -> None:
        super().__init__(stage, trial)
        self.foraging = trial.settings.foraging
        self.time_limit_s = min(self.foraging.time_limit_s, trial.time_left_s)
        self.score = 0
        self._items = trial.record.items
        self._values = trial.record.values
        self._keys = [key_of("item", name) for name in (*trial.record.targets, *trial.record.distractors)]
        self._layouts: list[list[int]] = trial.layouts.tolist()
        self._layout = -1
        self._thing_at: list[dict[int, int]] = []  # for each layout so far, by cell
        self._cells: list[str | None] = []
        self._layout_of_screen: dict[int, int] = {}
        self._layouts_shown: list[tuple[float, int]] = []
        self._collected_s: dict[int, float] = {}
        self._clicks_left = self.foraging.max_clicks
        self._targets_left = sum(item < len(self._values) for item in self._items)
        self._warning = False
        self._end_reason: str | None = None
        self._geometry = Grid(self.foraging.rows, self.foraging.columns, self.foraging.cell_px, ())
        look = trial.settings.look
        texts = trial.settings.texts
        width = max(trial.size_px[0], _NARROWEST_STATUS_LINE * look.text_px)
        left = (trial.size_px[0] - width) // 2
        middle_px = -self.foraging.status_band_px // 2
        self._labels = [
            Text(text, left + x_px, middle_px, look.text_px, look.ink, look.page_px[0], "right")
            for text, x_px in ((texts.score, width // 4), (texts.clicks_left, width * 4 // 5))
        ]

    def play(self) -> Script[str]:
        width, height = self.trial.size_px
        yield from await_gaze(self.stage, (width / 2, height / 2))
        self._shuffle()
        while self._end_reason is None:
            event = yield
            if type(event) is Shown:
                self._note_shown(event)
            elif type(event) is Press:
                self._click(event)
            elif type(event) is Tick and self._is_time_to_shuffle():
                self._shuffle()
            elif type(event) is Tick:
                self._end_reason = "time"
        try:
            yield from self._blank()
        except Aborted as abort:  # too late: the trial has been played to its end
            self.offset_s = min(self.offset_s, abort.event.t_s)
        return self._end_reason

    def _blank(self) -> Script[None]:
        """Take the array away. A click that was made on it, and is still on its way, counts."""
        stage = self.stage
        stage.show(stage.make_screen("blank"))
        stage.deadline_s = None
        while type(event := (yield)) is not Tick:
            if type(event) is Shown and event.screen == stage.screen_id:
                stage.deadline_s = tidy_s(event.t_s + self.foraging.blank_s)
            elif type(event) is Shown:
                self._note_shown(event)
            elif type(event) is Press:
                self._click(event)

    def _is_time_to_shuffle(self) -> bool:
        has_another = self._layout + 1 < len(self._layouts)
        return has_another and self._next_shuffle_s() < self.trial.time_left_s

    def _next_shuffle_s(self) -> float:
        return (self._layout + 1) * (self.foraging.shuffle_period_s or math.inf)

    def _shuffle(self) -> None:
        self._layout += 1
        self._thing_at.append({cell: thing for thing, cell in enumerate(self._layouts[self._layout])})
        self._cells = [None] * (self.foraging.rows * self.foraging.columns)
        for cell, thing in self._thing_at[-1].items():
            if thing not in self._collected_s:
                self._cells[cell] = self._keys[self._items[thing]]
        self._show_array()
        if self._layout > 0:
            self._set_deadline()

    def _set_deadline(self) -> None:
        self.stage.deadline_s = tidy_s(self.onset_s + min(self._next_shuffle_s(), self.time_limit_s))

    def _show_array(self) -> None:
        settings = self.foraging
        look = self.settings.look
        grid = Grid(settings.rows, settings.columns, settings.cell_px, tuple(self._cells), self._layout)
        readings = ((self.score, look.warning if self._warning else look.ink), (self._clicks_left, look.ink))
        numbers = [
            Number(value, label.x_px + look.text_px // 2, label.y_px, look.text_px, colour, "left")
            for label, (value, colour) in zip(self._labels, readings, strict=True)
        ]
        screen = self.stage.make_screen(
            "array",
            grid,
            *self._labels,
            *numbers,
            timed=True,
            prompt=_ANYWHERE,
            pointer="arrow",
            layout=self._layout,
        )
        self.stage.show(screen)
        self._layout_of_screen[self.stage.screen_id] = self._layout

    def _note_shown(self, shown: Shown) -> None:
        layout = self._layout_of_screen.get(shown.screen)
        if layout is None or (self._layouts_shown and self._layouts_shown[-1][1] == layout):
            return
        if not self._layouts_shown:
            self._set_deadline()
        self._layouts_shown.append((shown.t_s, layout))
        cells = list(self._layouts[layout])
        for thing in self._collected_s:
            cells[thing] = -1
        self.stage.record(LayoutShown(layout, tidy_s(shown.t_s - self.onset_s), tuple(cells)))

    def _thing(self, layout: int, x_px: float, y_px: float) -> int | None:
        cell = self._geometry.cell_at(x_px, y_px)
        return None if cell is None else self._thing_at[layout].get(cell)

    def _click(self, press: Press) -> None:
        """Judge a click against the layout on the display when the button went down."""
        layout = self._layout_of_screen.get(press.screen)
        spent = not (self._clicks_left and self._targets_left)
        if layout is None or press.button != "left" or spent or not self._layouts_shown:
            return
        clicked = Clicked(tidy_s(press.t_s - self.onset_s), press.x_px, press.y_px, layout, points=0)
        thing = self._thing(layout, press.x_px, press.y_px)
        self._warning = False
        if thing is not None and thing not in self._collected_s:
            self._collected_s[thing] = press.t_s
            self._cells[self._layouts[self._layout][thing]] = None
            clicked.item = item = self._items[thing]
            if item < len(self._values):
                clicked.points = self._values[item]
                self._targets_left -= 1
            else:
                clicked.points = self.foraging.distractor_points
                self._warning = True
        self.score += clicked.points
        self._clicks_left -= 1
        self.stage.record(clicked)
        if not self._clicks_left:
            self._end_reason = "clicks"
        elif not self._targets_left:
            self._end_reason = "no_targets"
        elif self._end_reason is None:
            self._show_array()

    def annotate(self, fixation: Fixated, start_s: float) -> None:
        fixation.layout = self._layouts_shown[bisect_right(self._layouts_shown, (start_s, math.inf)) - 1][1]
        thing = self._thing(fixation.layout, fixation.x_px, fixation.y_px)
        if thing is not None and self._collected_s.get(thing, math.inf) >= start_s:
            fixation.item = self._items[thing]

    def truth(self) -> list[str]:
        """Return the gallery keys of the targets."""
        return self._keys[: len(self._values)]
