"""What `guided` is fitted on: each participant's habits in one kind of trial, from clicks alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.guided.priority import Floats, Indices, Mask
from gazeforage.agents.guided.rehearsal import DISTRACTOR, Clicks, points_of
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings

_JUST_AFTER_S = 0.5
_FIRST_CLICKS = 5


class TrialTargets(NamedTuple):
    """Of one kind. `values` and `counts` are trials × targets."""

    settings: ForagingSettings
    person: Indices
    values: Floats
    counts: Indices


class _ByPerson:
    """Summaries of a value for each click, over some of the clicks. A person with none of them gets NaN."""

    def __init__(self, person: Indices, n_people: int) -> None:
        self._person = person
        self._n_people = n_people

    def mean(self, values: NDArray[np.generic], among: Mask) -> Floats:
        person = self._person[among]
        totals = np.bincount(person, values[among].astype(float), self._n_people)
        return totals / np.bincount(person, minlength=self._n_people)

    def slope(self, y: NDArray[np.generic], x: NDArray[np.generic], among: Mask) -> Floats:
        centred = x.astype(float) - self.mean(x, among)[self._person]
        return self.mean(centred * y, among) / self.mean(centred**2, among)


@np.errstate(divide="ignore", invalid="ignore")
def click_habits(trials: TrialTargets, clicks: Clicks) -> dict[str, Floats]:
    """Return each habit's value for each person."""
    n_people = int(trials.person.max()) + 1
    of_click = _ByPerson(trials.person[clicks.trial], n_people)
    every = np.ones(len(clicks.trial), dtype=bool)
    is_first = np.diff(clicks.trial, prepend=-1) != 0
    number = np.arange(len(every)) - np.flatnonzero(is_first)[is_first.cumsum() - 1]
    is_right = clicks.target >= 0
    is_pair = is_right & np.roll(is_right, 1) & ~is_first
    in_one_layout = is_pair & (clicks.layout == np.roll(clicks.layout, 1))
    is_repeat = clicks.target == np.roll(clicks.target, 1)
    gap_s = (clicks.time_s - np.roll(clicks.time_s, 1)).clip(min=0.01)
    move = clicks.place - np.roll(clicks.place, 1)
    log_gap, log_distance = np.log(gap_s), np.log1p(abs(move))
    direction = move / abs(move).clip(min=1e-9)
    switches, repeats = in_one_layout & ~is_repeat, in_one_layout & is_repeat
    habits = {
        "errors": of_click.mean(~is_right, every),
        "first click": of_click.mean(np.log(clicks.time_s.clip(min=0.01)), is_first),
        "gap": of_click.mean(log_gap, in_one_layout),
        "switch cost": of_click.mean(log_gap, switches) - of_click.mean(log_gap, repeats),
        "switch cost in seconds": of_click.mean(gap_s, switches) - of_click.mean(gap_s, repeats),
        "gap by click": of_click.slope(log_gap, number, in_one_layout),
        "gap by distance": of_click.slope(log_gap, log_distance, in_one_layout),
        "distance": of_click.mean(log_distance, in_one_layout),
        "farther to repeat": of_click.mean(log_distance, repeats) - of_click.mean(log_distance, switches),
        "horizontal": of_click.mean(abs(direction.real) - abs(direction.imag), in_one_layout),
        "onward": of_click.mean(
            (direction / np.roll(direction, 1)).real, in_one_layout & np.roll(in_one_layout, 1)
        ),
    }
    if np.isfinite(clicks.look_s).any():
        habits["look at a target"] = of_click.mean(clicks.look_s, is_right)
    if clicks.layout.any() and (period_s := trials.settings.shuffle_period_s):
        since_s = clicks.time_s - clicks.layout * period_s
        after_shuffle = is_pair & ~in_one_layout
        habits |= {
            "errors after a shuffle": of_click.mean(
                (since_s < _JUST_AFTER_S) & (clicks.layout > 0), ~is_right
            ),
            "recovery": of_click.mean(np.log(since_s.clip(min=0.01)), after_shuffle) - habits["first click"],
            "farther after a shuffle": of_click.mean(log_distance, after_shuffle) - habits["distance"],
        }
    return (
        habits | _choices(trials, clicks, of_click, number, is_pair) | _whole_trials(trials, clicks, n_people)
    )


def _choices(
    trials: TrialTargets, clicks: Clicks, of_click: _ByPerson, number: Indices, is_pair: Mask
) -> dict[str, Floats]:
    """Chance is a kind's share of the targets that are left."""
    rows = np.arange(len(number))
    is_right = clicks.target >= 0
    taken = clicks.target[:, None] == np.arange(trials.values.shape[1])
    before = taken.cumsum(0) - taken
    counts, values = trials.counts[clicks.trial], trials.values[clicks.trial]
    left = counts - (before - before[rows - number])
    over_chance = taken - left / left.sum(1, keepdims=True)
    rank = (values < (values * taken).sum(1, keepdims=True)).sum(1)
    counts_differ, values_differ = (np.ptp(each, axis=1) > 0 for each in (counts, values))
    is_early = is_right & values_differ & (number < _FIRST_CLICKS)
    return {
        "repeats": of_click.mean(over_chance[rows, np.roll(clicks.target, 1).clip(min=0)], is_pair),
        "commonest": of_click.mean(over_chance[rows, counts.argmax(1)], is_right & counts_differ),
        "top value first": of_click.mean(taken[rows, values.argmax(1)], is_early),
        "rank by click": of_click.slope(rank, number, is_right & values_differ),
    }


def _whole_trials(trials: TrialTargets, clicks: Clicks, n_people: int) -> dict[str, Floats]:
    settings, n_trials = trials.settings, len(trials.person)
    of_trial = _ByPerson(trials.person, n_people)
    by_trial = _ByPerson(clicks.trial, n_trials)
    every = np.ones(len(clicks.trial), dtype=bool)
    points = points_of(trials.values, clicks.trial, clicks.target, settings.distractor_points)
    last_s = np.zeros(n_trials)
    last_s[clicks.trial] = clicks.time_s
    is_whole = last_s > 0
    if settings.on_distractor != "go_on":
        is_whole[clicks.trial[clicks.target == DISTRACTOR]] = False
    habits = {}
    if not settings.leave:
        best = _best_scores(trials)
        habits["score"] = of_trial.mean(np.bincount(clicks.trial, points, n_trials) / best, best > 0)
        habits["last click"] = of_trial.mean(last_s, is_whole)
    if not settings.shuffle_period_s:
        order = np.arange(len(every))
        hits = clicks.target >= 0
        begins_a_run = np.diff(clicks.target[hits] + 1j * clicks.trial[hits], prepend=-1) != 0
        n_runs = np.bincount(clicks.trial[hits], begins_a_run, n_trials)
        habits["fewest runs"] = of_trial.mean(n_runs == (trials.counts > 0).sum(1), is_whole)
        sweeps = [
            abs(by_trial.slope(along, order, every) * by_trial.slope(order, along, every)) ** 0.5
            for along in (clicks.place.real, clicks.place.imag)
        ]
        habits["sweep"] = of_trial.mean(np.maximum(*sweeps), is_whole & np.isfinite(sweeps).all(0))
    return habits


def _best_scores(trials: TrialTargets) -> Floats:
    order = np.argsort(-trials.values, axis=1)
    values, counts = (np.take_along_axis(each, order, 1) for each in (trials.values, trials.counts))
    clicked = np.diff(counts.cumsum(1).clip(max=trials.settings.most_clicks), prepend=0)
    return np.asarray((values.clip(min=0) * clicked).sum(1))
