"""Hundreds of trials of `guided` at once, for fitting. A test holds its results to those of the real rules.

Items stand still here, nobody leaves a patch, and a trial that a distractor ends is not started again.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.guided import mind
from gazeforage.agents.guided.habits import Floats, Habits, Traits, traits_of
from gazeforage.agents.guided.mind import Indices
from gazeforage.agents.guided.seeing import Eyes
from gazeforage.protocols.tasks.foraging.arrays import ForagingTrial
from gazeforage.protocols.tasks.foraging.settings import foraging_of

DISTRACTOR = -1
BLANK = -2


class Clicks(NamedTuple):
    """A row for each click, in order within each trial."""

    trial: Indices
    time_s: Floats
    place: NDArray[np.complexfloating]
    target: Indices
    """From 0, or `DISTRACTOR` or `BLANK`."""
    layout: Indices


class Rehearsal:
    """Trials that share their settings. `person` says whose each is."""

    def __init__(
        self, eyes: Eyes, trials: Sequence[ForagingTrial], person: Indices, longest_s: float
    ) -> None:
        self.settings = settings = foraging_of(trials[0].settings)
        self.person = person
        self.longest_s = min(longest_s, settings.longest_s)
        n_targets = max(len(trial.record.values) for trial in trials)
        n_kinds = n_targets + max(len(trial.record.distractors) for trial in trials)
        n_items = max(len(trial.record.items) for trial in trials)
        self.values = np.zeros((len(trials), n_targets))
        self.kinds = np.full((len(trials), n_items), -1)
        self.likeness = np.full((len(trials), n_targets, n_kinds), -1, np.float32)
        self.places = np.zeros((len(trials), settings.n_layouts, n_items), np.complex64)
        for row, trial in enumerate(trials):
            record = trial.record
            own = len(record.values)
            keys = tuple(map(trial.dealt.key, (*record.targets, *record.distractors)))
            columns = np.array([*range(own), *range(n_targets, n_targets + len(record.distractors))])
            self.values[row, :own] = record.values
            self.kinds[row, : len(record.items)] = columns[list(record.items)]
            self.likeness[row][:own, columns] = eyes.likeness(keys[:own], keys[own:])
            self.places[row, :, : len(record.items)] = _centres(trial)
        self.counts = (self.kinds[:, :, None] == np.arange(n_targets)).sum(1)
        blocks = [(who, trial.record.block) for who, trial in zip(person.tolist(), trials, strict=True)]
        self.block_scores = np.array(
            [np.random.default_rng(block).standard_normal(1 + n_targets) for block in blocks]
        )

    def play(self, habits: Habits, scores: Floats, rng: np.random.Generator) -> Clicks:
        """`scores` is people × traits."""
        return _Playing(self, habits, scores, rng).to_the_end()


class _Playing:
    def __init__(self, plan: Rehearsal, habits: Habits, scores: Floats, rng: np.random.Generator) -> None:
        self.plan = plan
        self.habits = habits
        self.rng = rng
        self.display = mind.Display.of(plan.settings)
        self.period_s = plan.settings.shuffle_period_s or math.inf
        self.traits = Traits(*(each.astype(np.float32) for each in traits_of(habits, scores[plan.person])))
        power = self.traits.value_power * np.exp(habits.value_block_spread * plan.block_scores[:, 0])
        memorability = mind.memorability_of(habits, plan.values, plan.block_scores[:, 1:])
        self.worth = mind.shares_by_value(plan.values, power, memorability).astype(np.float32)
        n_trials = len(plan.values)
        self.is_there = plan.kinds >= 0
        self.untried = self.is_there.copy()
        self.last = plan.values.argmax(1)
        self.gaze = np.full(n_trials, complex(*self.display.size_px) / 2, np.complex64)
        self.hand = self.gaze.copy()
        self.layout = np.zeros(n_trials, dtype=np.intp)
        self.time_s = self._pause_s(np.arange(n_trials), is_onset=True)
        self.n_clicks = np.zeros(n_trials, dtype=int)
        self.score = np.zeros(n_trials)
        self.targets_left = plan.counts.sum(1)
        self.is_over = np.zeros(n_trials, dtype=bool)
        self.log: list[Clicks] = []

    def to_the_end(self) -> Clicks:
        while len(rows := np.flatnonzero(~self.is_over & (self.time_s < self.plan.longest_s))):
            self._step(rows)
        columns = [np.concatenate(column) for column in zip(*self.log, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return Clicks(*(column[order] for column in columns))

    def _pause_s(self, rows: Indices, *, is_onset: bool) -> Floats:
        noise = self.rng.standard_normal(len(rows))
        return mind.pause_s(self.habits, self.traits.pace[rows], noise, is_onset=is_onset)

    def _places(self, rows: Indices) -> NDArray[np.complexfloating]:
        return self.plan.places[rows, self.layout[rows] % self.plan.places.shape[1]]

    def _step(self, rows: Indices) -> None:
        exhausted = rows[~self.untried[rows].any(1)]
        self.untried[exhausted] = self.is_there[exhausted]
        sight = mind.Sight(
            self._places(rows),
            self.plan.kinds[rows],
            self.untried[rows],
            (self.is_there[rows] if self.display.shuffles else self.plan.kinds[rows] >= 0).sum(1, np.float32),
            self.plan.likeness[rows],
            self.worth[rows],
            self.last[rows],
            self.gaze[rows],
            self.hand[rows],
        )
        traits = Traits(*(each[rows] for each in self.traits))
        step = mind.step(self.habits, self.display, traits, sight, self.rng)
        self.gaze[rows] = sight.places[np.arange(len(rows)), step.item]
        self.worth[rows] = step.worth
        is_taken = step.target >= 0
        duration_s, click = step.duration_s, step.click
        if self.display.by_gaze:
            duration_s = np.maximum(duration_s, is_taken * (self.plan.settings.select_dwell_s + 0.04))
            click = self.gaze[rows]
            self.gaze[rows[~is_taken]] = sight.gaze[~is_taken]
        self.untried[rows[~is_taken], step.item[~is_taken]] = False
        self.hand[rows[is_taken]] = click[is_taken]

        end_s = self.time_s[rows] + duration_s
        shuffle_s = (self.layout[rows] + 1) * self.period_s
        noticed_s = np.minimum(end_s, shuffle_s + self.habits.late_click_s)
        is_shuffled = end_s >= shuffle_s
        self.layout[rows] += is_shuffled
        lands = is_taken & (end_s <= noticed_s) & (end_s < self.plan.longest_s)
        self._click(rows[lands], end_s[lands], click[lands], step.item[lands], step.target[lands])
        self.time_s[rows] = noticed_s
        shuffled = rows[is_shuffled]
        self.time_s[shuffled] += self._pause_s(shuffled, is_onset=False)
        self.untried[shuffled] = self.is_there[shuffled]

    def _click(
        self, rows: Indices, time_s: Floats, at: NDArray[np.complexfloating], aim: Indices, taken_for: Indices
    ) -> None:
        settings = self.plan.settings
        offsets = self._places(rows) - at[:, None]
        reach_px = settings.side_px / 2 + settings.select_margin_px
        is_under = self.is_there[rows] & (abs(offsets.real) < reach_px) & (abs(offsets.imag) < reach_px)
        item = np.where(is_under, abs(offsets), np.inf).argmin(1)
        hits = is_under.any(1)
        kind = self.plan.kinds[rows, item]
        is_target = hits & (kind < self.plan.values.shape[1])
        self.is_there[rows[hits], item[hits]] = False
        self.untried[rows[hits], item[hits]] = False
        as_aimed = hits & (item == aim)
        self.last[rows[as_aimed]] = taken_for[as_aimed]
        target = np.where(is_target, kind, np.where(hits, DISTRACTOR, BLANK))
        self.log.append(Clicks(rows, time_s, at, target, self.layout[rows]))

        self.n_clicks[rows] += 1
        self.targets_left[rows] -= is_target
        self.score[rows] += points_of(self.plan.values, rows, target, settings.distractor_points)
        self.is_over[rows] = (
            (self.n_clicks[rows] >= settings.most_clicks)
            | (self.targets_left[rows] == 0)
            | (self.score[rows] >= (settings.goal_points or math.inf))
            | ((target == DISTRACTOR) & (settings.on_distractor != "go_on"))
        )


def points_of(values: Floats, trial: Indices, target: Indices, distractor_points: int) -> Floats:
    return np.where(
        target >= 0, values[trial, target.clip(min=0)], (target == DISTRACTOR) * distractor_points
    )


def _centres(trial: ForagingTrial) -> NDArray[np.complexfloating]:
    """Return layouts × things."""
    settings = foraging_of(trial.settings)
    if trial.corners_px is None:
        rows, columns = np.divmod(trial.layouts, settings.columns)
        return np.asarray((columns + 0.5 + 1j * (rows + 0.5)) * settings.cell_px)
    centres_px = trial.corners_px + settings.side_px / 2
    return np.asarray(centres_px[..., 0] + 1j * centres_px[..., 1])
