"""Hundreds of trials of `guided` at once, for fitting: a twin of the foraging rules, and the model on it.

The twin is kept for its speed. It plays 240 trials of the published design in 0.09 s, where the agent under
the real rules takes 3.5 s, and a fit plays them 240 times. `vf`'s twin cannot serve: it knows only grids, and
draws its own layouts. `test_rehearsal.py` holds this one to the real rules, click by click.

Items stand still here and do not change, a drawn item is its square, nobody leaves a patch, and a trial that
a distractor ends is not started again.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gazeforage.agents.guided import foraging, priority
from gazeforage.agents.guided.likeness import Eyes, typical_looks
from gazeforage.agents.guided.parameters import ForagerTraits, Habits, traits_of
from gazeforage.agents.guided.priority import Floats, Indices, Mask, Places
from gazeforage.protocols.tasks.foraging.arrays import ForagingTrial
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.cutouts import is_on_figure

DISTRACTOR = -1
BLANK = -2
NO_ITEM = -1


class Clicks(NamedTuple):
    """A row for each click, in order within each trial."""

    trial: Indices
    time_s: Floats
    place: Places
    target: Indices
    """From 0, or `DISTRACTOR` or `BLANK`."""
    layout: Indices
    look_s: Floats
    """How long the eyes stayed on the item, or NaN."""


class Rehearsal:
    """Trials that share their settings. `person` says whose each is."""

    def __init__(
        self,
        eyes: Eyes,
        trials: Sequence[ForagingTrial],
        person: Indices,
        longest_s: float,
        px_per_deg: float,
    ) -> None:
        self.settings = settings = foraging_of(trials[0].settings)
        self.shared = foraging.SharedSettings.of(settings, px_per_deg)
        self.person = person
        self.longest_s = min(longest_s, settings.longest_s)
        n_targets = max(len(trial.record.values) for trial in trials)
        n_kinds = n_targets + max(len(trial.record.distractors) for trial in trials)
        n_items = max(len(trial.record.items) for trial in trials)
        self.values = np.zeros((len(trials), n_targets))
        self.kinds = np.full((len(trials), n_items), -1)
        self.likeness = np.full((len(trials), n_targets, n_kinds), -1, np.float32)
        self.sameness = self.likeness.copy()
        self.seen_as = self.kinds.copy()
        """The kind that each item is taken for."""
        self.places = np.zeros((len(trials), settings.n_layouts, n_items), np.complex64)
        self.shapes: list[dict[int, Any]] = []
        """For each trial, the drawn shape of each kind, if a click must fall on that."""
        has_outlines = settings.hit == "outline" and not settings.draws_items
        shape_of = {kind.key: kind.shape for kind in settings.played.kinds if has_outlines}
        for row, trial in enumerate(trials):
            record = trial.record
            own = len(record.values)
            keys = tuple(map(trial.dealt.key, (*record.targets, *record.distractors)))
            columns = np.array([*range(own), *range(n_targets, n_targets + len(record.distractors))])
            self.shapes.append(dict(zip(columns.tolist(), map(shape_of.get, keys), strict=True)))
            self.values[row, :own] = record.values
            self.kinds[row, : len(record.items)] = columns[list(record.items)]
            looks = typical_looks(trial.settings) or keys
            shown = record.appearances or [keys[item] for item in record.items]
            seen = eyes.kinds(trial.settings, looks[:own], [*looks, *shown])
            its_columns = [*range(own), *map(seen.column_of, looks[own:])]
            self.likeness[row][:own, columns] = seen.likeness[:, its_columns]
            self.sameness[row][:own, columns] = seen.sameness[:, its_columns]
            column_of = dict(zip(map(seen.column_of, looks), columns.tolist(), strict=True))
            self.seen_as[row, : len(shown)] = [column_of[seen.column_of(each)] for each in shown]
            self.places[row, :, : len(record.items)] = _centres(trial)
        self.counts = (self.kinds[:, :, None] == np.arange(n_targets)).sum(1)
        blocks = [(who, trial.record.block) for who, trial in zip(person.tolist(), trials, strict=True)]
        self.block_scores = np.array(
            [np.random.default_rng(block).standard_normal(1 + n_targets) for block in blocks]
        )

    def play(self, habits: Habits, scores: Floats, rng: np.random.Generator) -> Clicks:
        """`scores` is people × traits."""
        return _Foragers(self, habits, scores, rng).play()


class BatchRules:
    """The foraging rules, for all the trials of a rehearsal. `rows` says which of them are meant."""

    def __init__(self, plan: Rehearsal) -> None:
        self._plan = plan
        self._settings = plan.settings
        n_trials = len(plan.values)
        self.layout = np.zeros(n_trials, dtype=np.intp)
        self.is_there = plan.kinds >= 0
        self._n_clicks = np.zeros(n_trials, dtype=int)
        self._score = np.zeros(n_trials)
        self._targets_left = plan.counts.sum(1)
        self._is_over = np.zeros(n_trials, dtype=bool)
        self._log: list[Clicks] = []

    def is_running(self, rows: Indices, time_s: Floats) -> Mask:
        return np.asarray(~self._is_over[rows] & (time_s < self._plan.longest_s))

    def places(self, rows: Indices) -> Places:
        """Return rows × items. When all layouts have been shown, they come round again."""
        n_layouts = self._plan.places.shape[1]
        return self._plan.places[rows, self.layout[rows] % n_layouts]

    def next_shuffle_s(self, rows: Indices) -> Floats:
        return (self.layout[rows] + 1) * (self._settings.shuffle_period_s or math.inf)

    def shuffle_if_due(self, rows: Indices, time_s: Floats) -> Mask:
        is_due = time_s >= self.next_shuffle_s(rows)
        self.layout[rows] += is_due
        return is_due

    def select(self, rows: Indices, time_s: Floats, at: Places, aim: Indices, look_s: Floats) -> Indices:
        """Judge a click, or gaze that has dwelt, in each row. Return the item that each took, or `NO_ITEM`.

        The item `aim` is taken anywhere in its square, as `onto_figure` sees to for the agent.
        """
        counts = self.is_running(rows, time_s)
        item = np.where(counts, self._item_at(rows, at, aim), NO_ITEM)
        if self._settings.select == "gaze":  # to dwell on nothing is no click
            counts &= item != NO_ITEM
        self._collect(rows[counts], time_s[counts], at[counts], item[counts], look_s[counts])
        return item

    def _item_at(self, rows: Indices, at: Places, aim: Indices) -> Indices:
        """Of several items under a point, the one with the nearest centre is taken."""
        settings = self._settings
        offsets = at[:, None] - self.places(rows)
        reach_px = settings.side_px / 2 + settings.select_margin_px
        is_under = self.is_there[rows] & (abs(offsets.real) < reach_px) & (abs(offsets.imag) < reach_px)
        distances_px = np.where(is_under, abs(offsets), np.inf)
        if settings.select == "click":
            is_astray = distances_px.argmin(1) != aim
            for number, item in np.argwhere(is_under & is_astray[:, None]):
                if self._misses_the_figure(rows[number], item, offsets[number, item]):
                    distances_px[number, item] = np.inf
        return np.where(distances_px.min(1) < np.inf, distances_px.argmin(1), NO_ITEM)

    def _misses_the_figure(self, row: int, item: int, from_centre: complex) -> bool:
        shape = self._plan.shapes[row][self._plan.kinds[row, item]]
        if shape is None:
            return False
        side_px = self._settings.side_px
        point_px = (side_px / 2 + from_centre.real, side_px / 2 + from_centre.imag)
        return not is_on_figure(shape, Box(0, 0, side_px, side_px), point_px, self._settings.select_margin_px)

    def _collect(self, rows: Indices, time_s: Floats, at: Places, item: Indices, look_s: Floats) -> None:
        plan = self._plan
        settings = self._settings
        hits = item != NO_ITEM
        kind = plan.kinds[rows, item]
        is_target = hits & (kind < plan.values.shape[1])
        target = np.where(is_target, kind, np.where(hits, DISTRACTOR, BLANK))
        self.is_there[rows[hits], item[hits]] = False
        self._log.append(Clicks(rows, time_s, at, target, self.layout[rows], look_s))

        self._n_clicks[rows] += 1
        self._targets_left[rows] -= is_target
        self._score[rows] += points_of(plan.values, rows, target, settings.distractor_points)
        is_over = self._n_clicks[rows] >= settings.most_clicks
        if settings.goal_points:
            is_over |= self._score[rows] >= settings.goal_points
        if settings.on_distractor != "go_on":
            is_over |= target == DISTRACTOR
        if settings.stops_when_empty:
            is_over |= (self._targets_left[rows] == 0) & plan.counts[rows].any(1)
        self._is_over[rows] = is_over

    def clicks(self) -> Clicks:
        columns = [np.concatenate(column) for column in zip(*self._log, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return Clicks(*(column[order] for column in columns))


class _Foragers:
    """`guided` in every trial of a rehearsal. A click is judged ahead of its time, as it is decided on."""

    def __init__(self, plan: Rehearsal, habits: Habits, scores: Floats, rng: np.random.Generator) -> None:
        self.plan = plan
        self.habits = habits
        self.rng = rng
        self.rules = BatchRules(plan)
        traits = traits_of(habits, scores[plan.person])
        self.traits = ForagerTraits(*(each.astype(np.float32) for each in traits))
        power = self.traits.value_power * np.exp(habits.value_block_spread * plan.block_scores[:, 0])
        memorability = foraging.memorability_of(habits, plan.values, plan.block_scores[:, 1:])
        self.worth = priority.shares_by_value(plan.values, power, memorability).astype(np.float32)
        self.confusion = foraging.confusion_of(plan.likeness, self.worth > 0)
        self.every = np.arange(len(plan.values))
        self.open_from_s = np.zeros(plan.kinds.shape, np.float32)
        """When each item may be looked at again."""
        self.last = self.worth.argmax(1)
        self.gaze = np.full(len(self.every), complex(*plan.shared.size_px) / 2, np.complex64)
        self.hand = self.gaze.copy()
        self.hand_free_s = np.zeros(len(self.every))
        self.time_s = self._pause_s(self.every, is_onset=True)

    def play(self) -> Clicks:
        while True:
            is_playing = self.rules.is_running(self.every, self.time_s) & self.rules.is_there.any(1)
            if not is_playing.any():
                return self.rules.clicks()
            self._step(self.every[is_playing])

    def _pause_s(self, rows: Indices, *, is_onset: bool) -> Floats:
        noise = self.rng.standard_normal(len(rows))
        return foraging.pause_s(self.habits, self.traits.pace[rows], noise, is_onset=is_onset)

    def _situation(self, rows: Indices) -> foraging.Situation:
        plan = self.plan
        is_there = self.rules.is_there[rows]
        untried = is_there & (self.open_from_s[rows] <= self.time_s[rows, None])
        is_exhausted = ~untried.any(1)
        untried[is_exhausted] = is_there[is_exhausted]
        self.open_from_s[rows[is_exhausted]] = 0
        is_counted = is_there if plan.shared.shuffles else plan.kinds[rows] >= 0
        return foraging.Situation(
            self.rules.places(rows),
            plan.seen_as[rows],
            untried,
            is_counted.sum(1, np.float32),
            plan.likeness[rows],
            plan.sameness[rows],
            self.confusion[rows],
            self.worth[rows],
            self.last[rows],
            self.gaze[rows],
            self.hand[rows],
            self.hand_free_s[rows] - self.time_s[rows],
        )

    def _step(self, rows: Indices) -> None:
        rules = self.rules
        shared = self.plan.shared
        now = self._situation(rows)
        traits = ForagerTraits(*(each[rows] for each in self.traits))
        step = foraging.step(self.habits, shared, traits, now, self.rng)
        is_taken = step.target >= 0
        taking = rows[is_taken]
        self.gaze[rows] = now.places[np.arange(len(rows)), step.item]
        duration_s, click_s, click = step.duration_s, step.click_s, step.click
        if shared.by_gaze:
            click_s = step.flight_s + self.plan.settings.select_dwell_s
            duration_s = np.where(is_taken, np.maximum(duration_s, click_s), duration_s)
            click = self.gaze[rows]
            self.gaze[rows[~is_taken]] = now.gaze[~is_taken]
        click_s = self.time_s[rows] + click_s
        self.worth[rows] = step.worth
        self.open_from_s[rows, step.item] = np.where(is_taken, click_s, np.inf)
        self.last[taking] = step.target[is_taken]
        self.hand[taking] = click[is_taken]
        self.hand_free_s[taking] = click_s[is_taken]

        shuffle_s = rules.next_shuffle_s(rows)
        end_s = self.time_s[rows] + duration_s
        end_s = np.where(is_taken & (click_s >= shuffle_s), click_s, end_s)
        noticed_s = shuffle_s + self.habits.late_click_s
        is_shuffled = rules.shuffle_if_due(rows, end_s)
        lands = is_taken & (click_s <= noticed_s)
        aim = np.where(is_shuffled, NO_ITEM, step.item)
        look_s = duration_s - step.flight_s
        rules.select(rows[lands], click_s[lands], click[lands], aim[lands], look_s[lands])
        self.time_s[rows] = np.minimum(end_s, noticed_s)
        shuffled = rows[is_shuffled]
        if len(shuffled):
            self.time_s[shuffled] += self._pause_s(shuffled, is_onset=False)
            self.open_from_s[shuffled] = 0
            self.hand_free_s[shuffled] = 0
            if not shared.by_gaze:
                self.gaze[shuffled] = foraging.gaze_after_pause(shared, self.gaze[shuffled])


def points_of(values: Floats, trial: Indices, target: Indices, distractor_points: int) -> Floats:
    of_others = np.where(target == DISTRACTOR, distractor_points, 0)
    return np.where(target >= 0, values[trial, target.clip(min=0)], of_others)


def _centres(trial: ForagingTrial) -> Places:
    """Return layouts × things."""
    settings = foraging_of(trial.settings)
    if trial.corners_px is None:
        rows, columns = np.divmod(trial.layouts, settings.columns)
        return np.asarray((columns + 0.5 + 1j * (rows + 0.5)) * settings.cell_px)
    centres_px = trial.corners_px + (trial.record.square_px or settings.side_px) / 2
    return np.asarray(centres_px[..., 0] + 1j * centres_px[..., 1])
