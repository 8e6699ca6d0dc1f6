"""Orders of trials in which levels repeat so often, or for at most so long.

An order that keeps one factor's limits is built run by run, so it is known at once whether there is any.
Stretches of it are then reversed at random: first until the other factors' limits are kept too, and then,
keeping all of them, until it is as unpredictable as they allow.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gazeforage.protocols.planning.randomness import shuffled

_MIXING_STEPS = 8
"""For each trial."""
_SEARCH_STEPS = (40_000, 15)
"""In all, and for each trial. Steps are counted, not seconds, so that every computer finds the same order."""
_LONGEST_STRETCH = 200
_UPHILL = 0.003
"""How often the search takes a step that makes things a little worse."""


class Runs(NamedTuple):
    """A factor's limits, and its level in each of some trials."""

    factor: str
    levels: Sequence[str]
    repeat_share: float | None
    max_run: int | None

    @property
    def n_repeats(self) -> int | None:
        """The whole number of trials that comes nearest to the share."""
        if self.repeat_share is None:
            return None
        return math.floor(Fraction(str(self.repeat_share)) * (len(self.levels) - 1) + Fraction(1, 2))


def possible_run_counts(runs: Runs) -> range:
    """Return the numbers of runs that the trials can be put in, under `max_run`."""
    counts = list(Counter(runs.levels).values())
    fewest = [math.ceil(count / (runs.max_run or count)) for count in counts]
    # No level can have more runs than there are gaps around those of the others.
    low = max(sum(fewest), 2 * max(fewest) - 1)
    high = min(sum(counts), 2 * (sum(counts) - max(counts)) + 1)
    return range(low, high + 1)


def why_impossible(runs: Runs) -> str | None:
    """Return why no order keeps one factor's limits; or None if some order does."""
    n_trials = len(runs.levels)
    possible = possible_run_counts(runs)
    if not possible:
        level, count = Counter(runs.levels).most_common(1)[0]
        needed = math.ceil(count / (n_trials - count + 1))
        return (
            f"{count} of its {n_trials} trials have {runs.factor} = {level}, so no order has runs of at most "
            f"{runs.max_run}. Give a max_run of at least {needed}."
        )
    if runs.n_repeats is None or n_trials - runs.n_repeats in possible:
        return None
    least, most = ((n_trials - count) / (n_trials - 1) for count in (possible[-1], possible[0]))
    limit = f" and runs of at most {runs.max_run}" if runs.max_run else ""
    return (
        f"no order of its {n_trials} trials has a repeat_share of {runs.repeat_share:g}{limit} for "
        f"{runs.factor}. The share can be from {least:.3g} to {most:.3g}."
    )


def order_within(limits: Sequence[Runs], rng: np.random.Generator) -> list[int] | None:
    """Return the trials' indices in an order that keeps all limits; or None if the search finds none.

    Each factor's limits must be possible on their own.
    """
    n_trials = len(limits[0].levels)
    tightest = min(limits, key=lambda runs: (runs.repeat_share is None, runs.max_run or n_trials))
    walk = _Walk(limits, _built(tightest, rng))
    in_all, for_each = _SEARCH_STEPS
    for start, stop, chance in _stretches(n_trials, in_all + for_each * n_trials, rng):
        if walk.faults == 0:
            break
        walk.try_reversing(start, stop, tolerance=int(chance < _UPHILL))
    if walk.faults:
        return None
    for start, stop, _ in _stretches(n_trials, _MIXING_STEPS * n_trials, rng):
        walk.try_reversing(start, stop, tolerance=0)
    return walk.order


def _stretches(n_trials: int, count: int, rng: np.random.Generator) -> Iterator[tuple[int, int, float]]:
    """Yield the start and stop of stretches at random, each with a number from 0 to 1."""
    for done in range(0, count, 1000):
        for where, length, chance in rng.random((min(1000, count - done), 3)).tolist():
            size = min(n_trials, 2 + int(length**2 * min(n_trials - 1, _LONGEST_STRETCH)))
            start = int(where * (n_trials - size + 1))
            yield start, start + size, chance


def _built(runs: Runs, rng: np.random.Generator) -> list[int]:
    """Return an order that keeps one factor's limits."""
    trials: dict[str, list[int]] = {level: [] for level in runs.levels}
    for trial in shuffled(rng, range(len(runs.levels))):
        trials[runs.levels[trial]].append(trial)
    counts = {level: len(own) for level, own in trials.items()}
    n_runs = _runs_of_each(counts, _run_count(runs, counts), runs.max_run)
    lengths = {level: _lengths(counts[level], n_runs[level], runs.max_run, rng) for level in counts}
    return [trials[level].pop() for level in _never_twice(n_runs, rng) for _ in range(lengths[level].pop())]


def _run_count(runs: Runs, counts: dict[str, int]) -> int:
    """With no share to keep, about as many as a shuffle has, and enough for their lengths to vary."""
    n_trials = len(runs.levels)
    if runs.n_repeats is not None:
        return n_trials - runs.n_repeats
    by_chance = n_trials - sum(count * (count - 1) for count in counts.values()) // n_trials
    varied = 2 * n_trials // ((runs.max_run or n_trials) + 1)
    possible = possible_run_counts(runs)
    return min(max(by_chance, varied, possible[0]), possible[-1])


def _runs_of_each(counts: dict[str, int], total: int, max_run: int | None) -> dict[str, int]:
    """Give each further run to the level whose runs are longest."""
    n_runs = {level: math.ceil(count / (max_run or count)) for level, count in counts.items()}
    waiting = [(n_runs[level] / counts[level], level) for level in counts]
    heapq.heapify(waiting)
    left = total - sum(n_runs.values())
    while left:
        _, level = heapq.heappop(waiting)
        if n_runs[level] < min(counts[level], (total + 1) // 2):
            n_runs[level] += 1
            left -= 1
            heapq.heappush(waiting, (n_runs[level] / counts[level], level))
    return n_runs


def _lengths(n_trials: int, n_runs: int, max_run: int | None, rng: np.random.Generator) -> list[int]:
    """Split trials into runs at random. A long run is likelier to grow, as with cuts at random places."""
    lengths = [1] * n_runs
    tickets = list(range(n_runs))
    while n_trials > n_runs:
        place = int(rng.random() * len(tickets))
        run = tickets[place]
        if lengths[run] == max_run:
            tickets[place] = tickets[-1]
            tickets.pop()
        else:
            lengths[run] += 1
            tickets.append(run)
            n_trials -= 1
    return lengths


def _never_twice(counts: dict[str, int], rng: np.random.Generator) -> Iterator[str]:
    """Yield each level so many times at random, and never twice in a row."""
    left = dict(counts)
    last = None
    for n_left in range(sum(counts.values()), 0, -1):
        chosen = max(left, key=left.__getitem__)
        if 2 * left[chosen] <= n_left:  # otherwise it must come now
            ticket = int(rng.random() * (n_left - (0 if last is None else left[last])))
            for chosen in (level for level in left if level != last):
                ticket -= left[chosen]
                if ticket < 0:
                    break
        left[chosen] -= 1
        last = chosen
        yield chosen


class _Walk:
    """An order, and its `faults`: the repeats too many or too few, and the trials that overrun."""

    def __init__(self, limits: Sequence[Runs], order: list[int]) -> None:
        self.order = order
        self._limits = [(runs.n_repeats, runs.max_run) for runs in limits]
        self._levels = [[runs.levels[trial] for trial in order] for runs in limits]
        self._repeats = [sum(map(str.__eq__, levels, levels[1:])) for levels in self._levels]
        self.faults = 0
        for levels, repeats, (wanted, max_run) in zip(self._levels, self._repeats, self._limits, strict=True):
            self.faults += 0 if wanted is None else abs(repeats - wanted)
            self.faults += _overrun(levels, range(len(order)), max_run) if max_run else 0

    def try_reversing(self, start: int, stop: int, tolerance: int) -> None:
        """Reverse a stretch, unless that adds more faults than `tolerance`."""
        added = 0
        repeats = []
        for levels, before, (wanted, max_run) in zip(self._levels, self._repeats, self._limits, strict=True):
            left = levels[start - 1] if start else None
            right = levels[stop] if stop < len(levels) else None
            first, last = levels[start], levels[stop - 1]
            repeats.append(before + (left == last) + (first == right) - (left == first) - (last == right))
            if wanted is not None:
                added += abs(repeats[-1] - wanted) - abs(before - wanted)
            if max_run:
                joints = (start - 1, start, stop - 1, stop)
                added -= _overrun(levels, joints, max_run)
                _reverse(levels, start, stop)
                added += _overrun(levels, joints, max_run)
                _reverse(levels, start, stop)
        if added <= tolerance:
            self.faults += added
            self._repeats = repeats
            _reverse(self.order, start, stop)
            for levels in self._levels:
                _reverse(levels, start, stop)


def _reverse(things: list[Any], start: int, stop: int) -> None:
    things[start:stop] = things[start:stop][::-1]


def _overrun(levels: list[str], places: Sequence[int], max_run: int) -> int:
    """Return by how many trials the runs at some places, in rising order, are too long."""
    over = stop = 0
    for place in places:
        if stop <= place < len(levels):
            level = levels[place]
            start, stop = place, place + 1
            while start and levels[start - 1] == level:
                start -= 1
            while stop < len(levels) and levels[stop] == level:
                stop += 1
            over += max(0, stop - start - max_run)
    return over
