"""The equations of `guided`: what it looks at, whether it takes it, how long that takes, and when it leaves.

Attention holds a mixture of the targets' templates, weighted by value and by the last target taken. Where the
mixture tells targets from distractors, as with two colours, switching is nearly free. Where it does not, as
with conjunctions, only the primed template guides, so runs are long and a switch is slow.

Every array has one row for each of a batch of trials. The agent plays a batch of one; fitting plays hundreds.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.agents.guided.parameters import Floats, ForagerTraits, Habits
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings

Indices = NDArray[np.intp]
_LEAST_ATTENTION = 1e-4
_NEVER_FORGOTTEN = 2
_KEPT = 0.9
"""The weight that earlier patches keep in the average rate of reward, as each new one begins."""


class SharedSettings(NamedTuple):
    """What the trials of a batch share."""

    size_px: tuple[int, int]
    item_px: int
    shuffles: bool
    by_gaze: bool
    mistakes_end_it: bool

    @classmethod
    def of(cls, settings: ForagingSettings) -> "SharedSettings":
        shuffles = settings.shuffle_period_s is not None
        by_gaze = settings.select == "gaze"
        return cls(settings.size_px, settings.side_px, shuffles, by_gaze, settings.on_distractor != "go_on")


class Situation(NamedTuple):
    """Where each trial stands. Places are complex numbers, x + iy in pixels, so that `abs` is a distance."""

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


class ItemChoice(NamedTuple):
    item: Indices
    target: Indices
    """Which target the item is taken for, or -1 if it is turned down."""
    duration_s: Floats
    """Until the click, or until the eyes move on. It includes the saccade."""
    click: NDArray[np.complexfloating]
    worth: Floats
    """For the next step."""


def shares_by_value(values: Floats, power: Floats, memorability: Floats) -> Floats:
    """Return each target's share of attention before priming: (value / top value) ^ power × memorability.

    One that earns nothing gets none.
    """
    top_value = values.max(1, keepdims=True).clip(min=1e-9)
    relative_value = values.clip(min=0) / top_value
    appeal = np.where(values > 0, relative_value ** power[:, None] + 1e-9, 0)
    weights = appeal * memorability
    shares: Floats = weights / weights.sum(1, keepdims=True).clip(min=1e-30)
    return shares


def memorability_of(habits: Habits, values: Floats, scores: Floats) -> Floats:
    """Return a factor for each target, given a standard normal score. The best remembered is never lost."""
    is_wanted = values > 0
    lost_below = NormalDist().inv_cdf(max(habits.forgetting, 1e-12))
    best_score = np.where(is_wanted, scores, -np.inf).max(1, keepdims=True)
    are_many = is_wanted.sum(1, keepdims=True) > _NEVER_FORGOTTEN
    is_lost = are_many & (scores < lost_below) & (scores < best_score)
    return np.where(is_lost, 0, np.exp(habits.memorability * scores))


def pause_s(habits: Habits, pace: Floats, noise: Floats, *, is_onset: bool) -> Floats:
    """Return for how long nothing happens after an array appears or is shuffled."""
    usual_s = habits.onset_s if is_onset else habits.recovery_s
    return np.asarray(usual_s * pace * np.exp(habits.duration_noise * noise))


def step(
    habits: Habits, shared: SharedSettings, traits: ForagerTraits, now: Situation, rng: np.random.Generator
) -> ItemChoice:
    """Look at the untried item of highest priority, which is guidance + noise - cost, and decide on it."""
    n_trials, n_targets, _ = now.likeness.shape
    rows = np.arange(n_trials)
    attention = _attention(traits, now)

    match_noise, choice_noise = rng.standard_normal((2, *now.places.shape), np.float32)
    guidance = _guidance(habits, shared, now, attention, match_noise)
    cost = _cost(habits, shared, traits, now)
    priority = guidance + habits.choice_noise * choice_noise - cost
    item = np.where(now.untried, priority, -np.inf).argmax(1)
    place = now.places[rows, item]

    noise = rng.standard_normal((n_trials, 3 + n_targets), np.float32)
    duration_noise = noise[:, 0]
    click_noise = noise[:, 1] + 1j * noise[:, 2]
    recognition_noise = noise[:, 3:]

    likeness = now.likeness[rows, :, now.pictures[rows, item]]
    seen_likeness = likeness + habits.recognition_noise * recognition_noise
    target = seen_likeness.argmax(1)
    is_recognised = seen_likeness[rows, target] > habits.recognition
    is_wanted = now.worth[rows, target] > 0
    is_taken = is_recognised & is_wanted

    rejecting_s = habits.reject_s + habits.memory_s * np.log2(n_targets)
    taking_s = _taking_s(habits, shared, attention[rows, target], abs(place - now.hand))
    slowness = traits.pace * np.exp(habits.duration_noise * duration_noise)
    duration_s = np.where(is_taken, taking_s, rejecting_s) * slowness

    click = place + traits.scatter * shared.item_px * click_noise
    worth = _worth_after(habits, now.worth, is_taken)
    return ItemChoice(item, np.where(is_taken, target, -1), duration_s, click, worth)


def _attention(traits: ForagerTraits, now: Situation) -> Floats:
    """Return trials × targets. The last target taken gets the share `priming`, and the rest goes by worth."""
    attention = (1 - traits.priming[:, None]) * now.worth
    attention[np.arange(len(attention)), now.last] += traits.priming
    return attention


def _guidance(
    habits: Habits, shared: SharedSettings, now: Situation, attention: Floats, noise: Floats
) -> Floats:
    """Return trials × items: how far each stands out, over 1 + (distance from gaze / reach)², with noise."""
    width_px, height_px = shared.size_px
    rows = np.arange(len(attention))[:, None]
    match = (attention[:, :, None] * now.likeness).sum(1)
    baseline = habits.baseline * match[rows, now.last[:, None]]
    standing_out = (match - baseline) / habits.match_noise
    squared_reach_px = habits.reach**2 * width_px * height_px / now.n_items[:, None]
    from_gaze_px = abs(now.places - now.gaze[:, None])
    fading = 1 + np.square(from_gaze_px) / squared_reach_px
    attraction = standing_out[rows, now.pictures] / fading + noise
    return np.asarray(np.minimum(attraction, habits.plain_target))


def _cost(habits: Habits, shared: SharedSettings, traits: ForagerTraits, now: Situation) -> Floats:
    """Return trials × items: nearness × ln(distance² + near_enough²), and the cost of each one's place."""
    width_px, height_px = shared.size_px
    heading = now.gaze + habits.momentum * (now.gaze - now.hand)
    way = now.places - heading[:, None]
    squared_distance_px = way.real**2 + (habits.vertical_cost * way.imag) ** 2
    near_enough_px = habits.near_enough * shared.item_px
    cost: Floats = habits.nearness * np.log(squared_distance_px + near_enough_px**2)
    if shared.shuffles:
        from_middle_px = abs(now.places - complex(width_px, height_px) / 2)
        cost += habits.centre_pull / height_px * from_middle_px
    else:
        from_top_px = now.places.imag
        cost += traits.sweep[:, None] / height_px * from_top_px
    return cost


def _taking_s(habits: Habits, shared: SharedSettings, attention: Floats, from_hand_px: Floats) -> Floats:
    """Return the usual time to take a target that has this share of attention."""
    halvings_of_attention = -np.log2(attention + _LEAST_ATTENTION)
    taking_s: Floats = habits.accept_s + habits.memory_s * halvings_of_attention
    if shared.mistakes_end_it:
        taking_s += habits.caution_s
    if not shared.by_gaze:
        taking_s += habits.hand_s * np.sqrt(from_hand_px / shared.item_px)
    return taking_s


def _worth_after(habits: Habits, worth: Floats, is_taken: NDArray[np.bool_]) -> Floats:
    """A fruitless look multiplies each share by exp(-disappointment × share), before they are rescaled."""
    loss = np.where(is_taken[:, None], 0, habits.disappointment * worth)
    lowered = worth * np.exp(-loss)
    return np.asarray(lowered / (lowered.sum(1, keepdims=True) + 1e-9))


class Ledger:
    """What one participant has earned. A patch is left by the recent rate of reward, against the average."""

    def __init__(self, recent_s: float) -> None:
        self._recent_s = recent_s
        self._points = 0.0
        self._time_s = 0.0
        self._n_patches = 0.0
        self.recent_rate = 0.0

    def enter_patch(self, hoped_rate: float) -> None:
        """A patch is expected to pay as the earlier ones did, and the first at `hoped_rate`."""
        self.recent_rate = self._points / self._time_s if self._points > 0 else hoped_rate
        self._points *= _KEPT
        self._time_s *= _KEPT
        self._n_patches = _KEPT * self._n_patches + 1

    def earn(self, points: float, elapsed_s: float) -> None:
        """Add a stretch of time, with the points that came at its end."""
        fading = math.exp(-elapsed_s / self._recent_s)
        self.recent_rate = self.recent_rate * fading + points / self._recent_s
        self._points += points
        self._time_s += elapsed_s

    def share_of_average(self, travel_s: float) -> float:
        """Return the recent rate over the average one; infinity until something has been earned."""
        if self._points <= 0:
            return math.inf
        time_with_travel_s = self._time_s + self._n_patches * travel_s
        return self.recent_rate * time_with_travel_s / self._points
