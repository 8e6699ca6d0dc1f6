"""One step of `guided`: which item it looks at, whether it takes it, and how long that takes.

Attention holds a mixture of the targets' templates, weighted by value and by the last target taken. Where the
mixture tells targets from distractors, as with two colours, switching is nearly free. Where it does not, as
with conjunctions, only the primed template guides, so runs are long and a switch is slow.

Every array has one row for each of a batch of trials. The agent plays a batch of one; fitting plays hundreds.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.guided.habits import Floats, Habits, Traits
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings

Indices = NDArray[np.intp]
_LEAST_ATTENTION = 1e-4
_NEVER_FORGOTTEN = 2


class Display(NamedTuple):
    """What the trials of a batch share."""

    size_px: tuple[int, int]
    item_px: int
    shuffles: bool
    by_gaze: bool
    mistakes_end_it: bool

    @classmethod
    def of(cls, settings: ForagingSettings) -> "Display":
        shuffles = settings.shuffle_period_s is not None
        by_gaze = settings.select == "gaze"
        return cls(settings.size_px, settings.side_px, shuffles, by_gaze, settings.on_distractor != "go_on")


class Sight(NamedTuple):
    """Places are complex numbers, x + iy in pixels, so that `abs` gives a distance."""

    places: NDArray[np.complexfloating]
    """Trials × items."""
    pictures: Indices
    """Trials × items: each item's column of `likeness`."""
    untried: NDArray[np.bool_]
    """Trials × items: it is there, and has not been turned down since the last shuffle."""
    n_items: Floats
    likeness: Floats
    """Trials × targets × pictures. The first pictures are the targets' own."""
    worth: Floats
    """Trials × targets, from `shares_by_value`."""
    last: Indices
    """The target that was taken last; at first, the most valuable."""
    gaze: NDArray[np.complexfloating]
    hand: NDArray[np.complexfloating]


class Step(NamedTuple):
    item: Indices
    target: Indices
    """Which target the item is taken for, or -1 if it is turned down."""
    duration_s: Floats
    """Until the click, or until the eyes move on. It includes the saccade."""
    click: NDArray[np.complexfloating]
    worth: Floats
    """For the next step."""


def shares_by_value(values: Floats, power: Floats, memorability: Floats) -> Floats:
    """Return each target's share of attention before priming. One that earns nothing gets none."""
    top = values.max(1, keepdims=True).clip(min=1e-9)
    weights = np.where(values > 0, (values.clip(min=0) / top) ** power[:, None] + 1e-9, 0) * memorability
    shares: Floats = weights / weights.sum(1, keepdims=True).clip(min=1e-30)
    return shares


def memorability_of(habits: Habits, values: Floats, scores: Floats) -> Floats:
    """Return a factor for each target, given a standard normal score. The best remembered is never lost."""
    is_wanted = values > 0
    is_lost = scores < NormalDist().inv_cdf(max(habits.forgetting, 1e-12))
    is_lost &= scores < np.where(is_wanted, scores, -np.inf).max(1, keepdims=True)
    is_lost &= is_wanted.sum(1, keepdims=True) > _NEVER_FORGOTTEN
    return np.where(is_lost, 0, np.exp(habits.memorability * scores))


def pause_s(habits: Habits, pace: Floats, noise: Floats, *, is_onset: bool) -> Floats:
    """Return for how long nothing happens after an array appears or is shuffled."""
    usual_s = habits.onset_s if is_onset else habits.recovery_s
    return np.asarray(usual_s * pace * np.exp(habits.duration_noise * noise))


def step(habits: Habits, display: Display, traits: Traits, sight: Sight, rng: np.random.Generator) -> Step:
    n_trials, n_targets, _ = sight.likeness.shape
    rows = np.arange(n_trials)
    attention = (1 - traits.priming[:, None]) * sight.worth
    attention[rows, sight.last] += traits.priming
    item = _priorities(habits, display, traits, sight, attention, rng).argmax(1)
    place = sight.places[rows, item]

    noise = rng.standard_normal((n_trials, n_targets + 3), np.float32)
    seen = sight.likeness[rows, :, sight.pictures[rows, item]] + habits.recognition_noise * noise[:, 3:]
    target = seen.argmax(1)
    is_taken = (seen[rows, target] > habits.recognition) & (sight.worth[rows, target] > 0)

    rejecting_s = habits.reject_s + habits.memory_s * np.log2(n_targets)
    taking_s = habits.accept_s - habits.memory_s * np.log2(attention[rows, target] + _LEAST_ATTENTION)
    taking_s += habits.caution_s * display.mistakes_end_it
    if not display.by_gaze:
        taking_s += habits.hand_s * np.sqrt(abs(place - sight.hand) / display.item_px)
    slowness = traits.pace * np.exp(habits.duration_noise * noise[:, 0])
    click = place + traits.scatter * display.item_px * (noise[:, 1] + 1j * noise[:, 2])
    duration_s = np.where(is_taken, taking_s, rejecting_s) * slowness
    worth = sight.worth * np.exp(-habits.disappointment * sight.worth * ~is_taken[:, None])
    worth /= worth.sum(1, keepdims=True) + 1e-9
    return Step(item, np.where(is_taken, target, -1), duration_s, click, worth)


def _priorities(
    habits: Habits,
    display: Display,
    traits: Traits,
    sight: Sight,
    attention: Floats,
    rng: np.random.Generator,
) -> Floats:
    width_px, height_px = display.size_px
    rows = np.arange(len(attention))[:, None]
    match = (attention[:, :, None] * sight.likeness).sum(1)
    standing_out = (match - habits.baseline * match[rows, sight.last[:, None]]) / habits.match_noise
    squared_reach_px = habits.reach**2 * width_px * height_px / sight.n_items[:, None]
    fading = 1 + np.square(abs(sight.places - sight.gaze[:, None])) / squared_reach_px
    noise = rng.standard_normal((2, *sight.places.shape), np.float32)
    guidance = np.minimum(standing_out[rows, sight.pictures] / fading + noise[0], habits.plain_target)

    heading = sight.gaze + habits.momentum * (sight.gaze - sight.hand)
    way = sight.places - heading[:, None]
    squared_px = way.real**2 + (habits.vertical_cost * way.imag) ** 2
    cost = habits.nearness * np.log(squared_px + (habits.near_enough * display.item_px) ** 2)
    if display.shuffles:
        cost += habits.centre_pull / height_px * abs(sight.places - complex(width_px, height_px) / 2)
    else:
        cost += traits.sweep[:, None] / height_px * sight.places.imag
    return np.where(sight.untried, guidance + habits.choice_noise * noise[1] - cost, -np.inf)
