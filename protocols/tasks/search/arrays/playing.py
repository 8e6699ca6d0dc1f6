"""An array while its trial runs: its changes, its shuffles and its drift."""

import math
from bisect import bisect_right
from collections.abc import Iterator

from msgspec.structs import replace

from gazeforage.protocols.planning.randomness import Stream, stream_rng
from gazeforage.protocols.play.events import Saccade, SaccadeBegan, Shown
from gazeforage.protocols.play.stage import Stage, tidy_s
from gazeforage.protocols.tasks.items.changes import Changer, ItemStates, foreseen, late_kinds
from gazeforage.protocols.tasks.items.layouts import draw_layout
from gazeforage.protocols.tasks.search.arrays.drawing import ArrayTrial, kind_numbers
from gazeforage.protocols.tasks.search.arrays.recipe import recipe_of
from gazeforage.protocols.tasks.search.records import Shuffled
from gazeforage.protocols.tasks.search.stimulus import Stimulus
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.arrays import Scatter


class RunningArray(Stimulus):
    _trial: ArrayTrial

    def __init__(self, stage: Stage, trial: ArrayTrial) -> None:
        super().__init__(trial)
        self._stage = stage
        self._array = array = trial.array
        self._recipe = recipe_of(trial.settings)
        changes = self._recipe.search.changes
        self._changer = Changer(stage, changes, array.roles or array.kinds, array.states, trial.seed)
        self._onset_s = math.inf
        self._layouts = [array.layout]  # one ahead of the display, so that a shuffle costs its frame nothing
        self._n_shuffles = 0
        self._layout_onsets_s: dict[int, float] = {}
        self._asked: dict[int, tuple[int, ItemStates]] = {}  # the layout and states of each screen
        self._shown: list[tuple[float, int, ItemStates]] = []
        self._to_come = late_kinds(changes, dict.fromkeys(array.hidden, False))
        if self._to_come:
            self.whole_from_screen = math.inf

    @property
    def next_s(self) -> float:
        return round(self._onset_s + min(self._changer.next_s, self._next_shuffle_s), 6)

    @property
    def _next_shuffle_s(self) -> float:
        return (self._n_shuffles + 1) * (self._recipe.array.shuffle_period_s or math.inf)

    @property
    def awaits_saccade(self) -> bool:
        return self._changer.awaits_saccade

    @property
    def n_changes(self) -> int:
        return self._changer.n_made

    def element(self) -> Scatter:
        self._asked[self._stage.screen_id + 1] = (self._n_shuffles, self._changer.states)
        return self._scatter(self._n_shuffles, self._changer.states)

    def _scatter(self, number: int, states: ItemStates) -> Scatter:
        scatter = self._array.scatter(states, self._layouts[number], number)
        if scatter.velocities_px_s and number in self._layout_onsets_s:
            return replace(scatter, since_s=self._layout_onsets_s[number])
        return scatter

    def _shown_at(self, t_s: float) -> tuple[int, ItemStates]:
        if not self._shown:
            return 0, self._array.states
        latest = bisect_right(self._shown, t_s, key=lambda shown: shown[0]) - 1
        return self._shown[max(0, latest)][1:]

    def target_at(self, t_s: float, *, if_hidden: bool = False) -> Box | None:
        target = self._array.target
        number, states = self._shown_at(t_s)
        if target is None or not (states.visible[target] or if_hidden):
            return None
        layout = self._layouts[number]
        left, top = layout.corners_px[target]
        if layout.velocities_px_s:
            left, top = self._scatter(number, states).at(t_s).corners_px[target]
        half_px = self._array.side_px / 2
        return states.appearances[target].box_at(left + half_px, top + half_px)

    def follow_shown(self, shown: Shown) -> None:
        self._onset_s = min(self._onset_s, shown.t_s)
        number, states = self._asked[shown.screen]
        self._shown.append((shown.t_s, number, states))
        if number not in self._layout_onsets_s:
            self._begin_layout(number, shown.t_s)
        for changed in self._changer.shown(shown, self._onset_s):
            come = self._to_come.intersection(self._recipe.search.changes[changed.change - 1].kinds)
            if changed.visible and come:
                self._to_come -= come
                self.whole_from_s = changed.time_s
                if not self._to_come:
                    self.whole_from_screen = min(self.whole_from_screen, shown.screen)

    def _begin_layout(self, number: int, t_s: float) -> None:
        self._layout_onsets_s[number] = t_s
        layout = self._layouts[number]
        if number:
            self._stage.record(Shuffled(number, tidy_s(t_s - self._onset_s), layout))
        if layout.velocities_px_s:  # they set off from the frame that first showed them
            self.has_changed = True
        if self._recipe.array.shuffle_period_s:
            self._draw_layouts_up_to(number + 1)

    def _draw_layouts_up_to(self, number: int) -> None:
        names = self._trial.placed_as
        allowed = [self._recipe.kinds[name].places for name in names]
        while len(self._layouts) <= number:
            rng = stream_rng(self._trial.seed, Stream.ARRAYS, len(self._layouts))
            self._layouts.append(draw_layout(self._trial.room, kind_numbers(names), allowed, rng))

    def follow_saccade(self, saccade: SaccadeBegan | Saccade) -> None:
        self.has_changed |= self._changer.at_saccade(saccade, self._onset_s)

    def follow_gaze(self, x_px: float, y_px: float, t_s: float) -> None:
        if self._changer.awaits_gaze:
            frame = self._scatter(*self._shown_at(t_s)).at(t_s)
            item = replace(frame, margin_px=self._recipe.search.target_margin_px).cell_at(x_px, y_px)
            self.has_changed |= self._changer.at_gaze(item, t_s - self._onset_s)

    def go_on_to(self, t_s: float) -> None:
        time_s = tidy_s(t_s - self._onset_s) + 1e-6  # sums of times are rounded to that
        self._changer.at_time(time_s)
        if self._next_shuffle_s <= time_s:
            self._n_shuffles += 1
            self._draw_layouts_up_to(self._n_shuffles)
        self.has_changed = True

    def layout_at(self, t_s: float) -> int:
        return self._shown_at(t_s)[0]


def every_look(trial: ArrayTrial) -> Scatter:
    """Return a heap of all that a trial's items may come to look like, to be made ready before it."""
    array = trial.array
    search = recipe_of(trial.settings).search
    looks = foreseen(
        Stage(trial.settings),
        search.changes,
        array.roles or array.kinds,
        array.states,
        trial.seed,
        search.longest_s,
    )
    return Scatter(array.size_px, array.side_px, tuple(looks), ((0, 0),) * len(looks), noise=array.noise)


def after_each_change(trial: ArrayTrial) -> Iterator[Scatter]:
    """Yield the array as each of its changes leaves it, taken in the order of their list."""
    array = trial.array
    changes = recipe_of(trial.settings).search.changes
    changer = Changer(Stage(trial.settings), changes, array.roles or array.kinds, array.states, trial.seed)
    for index in range(len(changes)):
        before = changer.states
        changer.make(index, 0)
        if changer.states != before:
            yield array.scatter(changer.states, array.layout)
