"""The equations of foraging: what it looks at, whether it takes it, how long that takes, and when it leaves.

Attention holds a mixture of the targets' templates, weighted by value and by the last target taken. Where the
mixture tells targets from distractors, as with two colours, switching is nearly free. Where it does not, as
with conjunctions, attention narrows to the primed template, so runs are long and a switch is slow.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gazeforage.agents.guided import priority
from gazeforage.agents.guided.parameters import ForagerTraits, Habits, share_with
from gazeforage.agents.guided.priority import Floats, Indices, Mask, Places
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings

_NEVER_FORGOTTEN = 2
_KEPT = 0.9
"""The weight that earlier patches keep in the average rate of reward, as each new one begins."""
_ALIKE = 0.9
_OUT_OF_SIGHT_PX = 1e5
_TOWARDS_THE_MIDDLE = 0.15
_TINY_DEG = 0.3
"""Assumed: an item of this size takes twice as long to judge."""


class SharedSettings(NamedTuple):
    """What the trials of a batch share."""

    size_px: tuple[int, int]
    item_px: int
    px_per_deg: float
    shuffles: bool = False
    by_gaze: bool = False
    mistakes_end_it: bool = False
    speed_px_s: float = 0.0

    @classmethod
    def of(cls, settings: ForagingSettings, px_per_deg: float) -> "SharedSettings":
        return cls(
            settings.size_px,
            settings.side_px,
            px_per_deg,
            shuffles=settings.shuffle_period_s is not None,
            by_gaze=settings.select == "gaze",
            mistakes_end_it=settings.on_distractor != "go_on",
            speed_px_s=settings.speed_px_s or 0.0,
        )

    @property
    def difficulty(self) -> float:
        """How many times longer than usual an item takes to judge, for being small or for moving."""
        of_size = 1 + (_TINY_DEG * self.px_per_deg / self.item_px) ** 2
        return of_size * priority.blurring(self.speed_px_s / self.px_per_deg)


class Situation(NamedTuple):
    """Where each trial stands, in pixels."""

    places: Places
    """Trials × items."""
    pictures: Indices
    """Trials × items: each item's column of `likeness`."""
    untried: Mask
    """Trials × items: it is there, the hand is not on its way, and it has not been turned down."""
    n_items: Floats
    likeness: Floats
    """Trials × targets × pictures, in what guides. The first pictures are the targets' own."""
    sameness: Floats
    """The same, in all that is seen of an item that is looked at."""
    confusion: Floats
    """From `confusion_of`."""
    worth: Floats
    """Trials × targets, from `priority.shares_by_value`."""
    last: Indices
    """The target that was taken last; at first, the most valuable."""
    gaze: Places
    hand: Places
    hand_busy_s: Floats
    """How long the hand needs for the clicks that it still has to make."""


class ItemChoice(NamedTuple):
    item: Indices
    target: Indices
    """Which target the item is taken for, or -1 if it is turned down."""
    flight_s: Floats
    duration_s: Floats
    """Until the eyes move on. It includes the saccade's flight."""
    click_s: Floats
    """Until the click, which may come after that."""
    click: Places
    worth: Floats
    """For the next step."""


def confusion_of(likeness: Floats, is_wanted: Mask) -> Floats:
    """Return, from 0 to 1, how nearly a distractor matches an even mixture of the targets as they do."""
    n_targets = likeness.shape[1]
    match = (likeness * is_wanted[:, :, None]).sum(1)
    of_targets = (match[:, :n_targets] * is_wanted).sum(1) / is_wanted.sum(1).clip(min=1)
    of_distractors = match[:, n_targets:].max(1, initial=0, where=likeness[:, :, n_targets:].max(1) < 1)
    return np.asarray((of_distractors / of_targets.clip(min=1e-3)).clip(max=1) ** 4)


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


def gaze_after_pause(shared: SharedSettings, gaze: Places) -> Places:
    """The eyes take in a new layout from a little nearer its middle."""
    return gaze + _TOWARDS_THE_MIDDLE * (complex(*shared.size_px) / 2 - gaze)


def step(
    habits: Habits, shared: SharedSettings, traits: ForagerTraits, now: Situation, rng: np.random.Generator
) -> ItemChoice:
    """Look at the untried item of highest priority, and decide on it."""
    n_trials, n_targets, _ = now.likeness.shape
    rows = np.arange(n_trials)
    attention = attention_of(habits, shared, traits, now)

    match_noise, choice_noise = rng.standard_normal((2, *now.places.shape), np.float32)
    priorities = priorities_of(habits, shared, traits, now, attention, match_noise)
    item = np.where(now.untried, priorities + habits.choice_noise * choice_noise, -np.inf).argmax(1)
    place = now.places[rows, item]

    noise = rng.standard_normal((n_trials, 3 + n_targets), np.float32)
    duration_noise = noise[:, 0]
    click_noise = noise[:, 1] + 1j * noise[:, 2]
    recognition_noise = noise[:, 3:]

    sameness = now.sameness[rows, :, now.pictures[rows, item]]
    seen_sameness = sameness + habits.recognition_noise * recognition_noise
    target = seen_sameness.argmax(1)
    is_wanted = now.worth > 0
    is_taken = (seen_sameness[rows, target] > habits.recognition) & is_wanted[rows, target]

    rejecting_s = habits.reject_s + priority.ruling_out_s(is_wanted.sum(1).clip(min=1), habits.memory_s)
    accepting_s = habits.accept_s + priority.recalling_s(attention[rows, target], habits.memory_s)
    if shared.mistakes_end_it:
        accepting_s += habits.caution_s
    slowness = traits.pace * np.exp(habits.duration_noise * duration_noise)
    flight_s = priority.flight_time_s(abs(place - now.gaze) / shared.px_per_deg)
    decided_s = flight_s + np.where(is_taken, accepting_s, rejecting_s) * slowness * shared.difficulty

    click_s = duration_s = decided_s
    if not shared.by_gaze:
        reaching_s = habits.press_s + habits.hand_s * np.sqrt(abs(place - now.hand) / shared.item_px)
        click_s = np.maximum(decided_s, now.hand_busy_s) + reaching_s * slowness
        duration_s = np.where(is_taken, np.maximum(decided_s, click_s - habits.lead_s), decided_s)
    click = place + traits.scatter * shared.item_px * click_noise
    worth = _worth_after(habits, now.worth, is_taken)
    return ItemChoice(item, np.where(is_taken, target, -1), flight_s, duration_s, click_s, click, worth)


def attention_of(habits: Habits, shared: SharedSettings, traits: ForagerTraits, now: Situation) -> Floats:
    """Return trials × targets. The last kind gets more where the mixture misleads, while some are near."""
    rows = np.arange(len(now.last))
    is_like_last = now.likeness[rows, now.last] > _ALIKE
    is_more = is_like_last[rows[:, None], now.pictures] & now.untried
    nearest_px = np.where(is_more, abs(now.places - now.gaze[:, None]), _OUT_OF_SIGHT_PX).min(1)
    spacing_px = np.sqrt(shared.size_px[0] * shared.size_px[1] / now.n_items)
    log_odds_more = habits.narrowing * now.confusion - habits.release * nearest_px / spacing_px
    is_last = np.arange(now.worth.shape[1]) == now.last[:, None]
    by_history = np.where(now.worth[is_last][:, None] > 0, is_last, now.worth)
    return priority.attended(
        now.worth, by_history, share_with(traits.priming, log_odds_more).astype(np.float32)
    )


def priorities_of(
    habits: Habits,
    shared: SharedSettings,
    traits: ForagerTraits,
    now: Situation,
    attention: Floats,
    noise: Floats | float,
) -> Floats:
    """Return trials × items: faded guidance with its noise, less the costs of distance and of place."""
    width_px, height_px = shared.size_px
    rows = np.arange(len(attention))[:, None]
    match = (attention[:, :, None] * now.likeness).sum(1)
    baseline = habits.baseline * match[rows, now.last[:, None]]
    standing_out = (match - baseline) / habits.match_noise
    by_crowding = now.n_items[:, None] / (habits.reach**2 * width_px * height_px)
    field_px = shared.px_per_deg * float(
        priority.field_deg(shared.item_px / shared.px_per_deg, habits.guiding_deg)
    )
    from_gaze = now.places - now.gaze[:, None]
    squared_px = np.square(from_gaze.real) + np.square(from_gaze.imag)
    guidance = priority.faded(standing_out[rows, now.pictures], squared_px, by_crowding + field_px**-2)

    way = from_gaze - habits.momentum * (now.gaze - now.hand)[:, None]
    squared_px = np.square(way.real) + np.square(habits.vertical_cost * way.imag)
    cost = priority.distance_cost(squared_px, habits.nearness, habits.near_enough * shared.item_px)
    if shared.shuffles:
        from_middle_px = abs(now.places - complex(width_px, height_px) / 2)
        cost += habits.centre_pull / height_px * from_middle_px
    else:
        from_top_px = now.places.imag
        cost += traits.sweep[:, None] / height_px * from_top_px
    return np.asarray(np.minimum(guidance + noise, habits.plain_target) - cost)


def _worth_after(habits: Habits, worth: Floats, is_taken: Mask) -> Floats:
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
