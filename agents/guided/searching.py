"""The equations of a search in an array: what is attended, whether the eyes go there, and when it gives up.

Units are degrees and seconds. One map holds how possible it still is that the target is at each item. It
keeps attention from coming back, and its mean says when to answer "absent".
"""

from typing import NamedTuple

import numpy as np

from gazeforage.agents.guided import priority
from gazeforage.agents.guided.glance import Glance
from gazeforage.agents.guided.history import AVOIDED
from gazeforage.agents.guided.parameters import SearcherTraits, SearchHabits, lognormal
from gazeforage.agents.guided.priority import Floats, Indices, Mask, Places

N_STEP_DRAWS = 4
MOST_STEPS_PER_ITEM = 6
"""Where a target must be there, it guesses after so many."""
_BOUMA = 0.5
"""Neighbours crowd an item within this share of its eccentricity (Bouma, 1970)."""
_LEAST_EASE = 0.05
_FIELD_NOISE = 0.2
LATENCY_S = 0.14
"""Of a saccade. It is assumed, since response times alone cannot set it."""


class Prospect(NamedTuple):
    """An array as one person meets it. Each field is trials × items, or has one value for each trial."""

    places: Places
    guidance: Floats
    guidance_if_target: Floats
    """What each item's guidance would be, if it were the target."""
    history: Floats
    fading: Floats
    field_deg: Floats
    """It is resolved within about this distance of gaze."""
    detail_deg: Floats
    """The same for the feature that gives the answer."""
    deciding_s: Floats
    target: Indices
    """Or -1."""
    may_be_absent: Mask
    needs_a_look: Mask
    rejecting_s: Floats
    accepting_s: Floats
    slowness: Floats
    eye_slowness: Floats
    enough: Floats
    """It answers "absent" when its doubt falls under this."""


class Progress(NamedTuple):
    possible: Floats
    """Trials × items. It starts at 1."""
    gaze: Places
    n_steps: int


class Times(NamedTuple):
    """The parts of a step, in order. A step with no saccade has no latency and no flight."""

    settling_s: Floats
    """For the competition among the items to settle. Only the first step waits for that."""
    latency_s: Floats
    flight_s: Floats
    deciding_s: Floats


class Step(NamedTuple):
    item: Indices
    strain: Floats
    """The item's distance from gaze, over that within which it is resolved."""
    is_looked_at: Mask
    times: Times
    is_accepted: Mask
    possible: Floats
    gives_up: Mask


def prospect_of(habits: SearchHabits, traits: SearcherTraits, glance: Glance, noise: Floats) -> Prospect:
    """`noise` is standard normal, one for each trial: some searches are slow throughout."""
    top_down, bottom_up = _guidance(habits, traits, glance)
    guidance = (top_down + bottom_up) * (traits.guidance[:, None] * glance.visibility)[:, None]
    history = traits.history[:, None] * (habits.history_weights @ glance.history)

    crowding = np.square(_BOUMA / glance.spacing_deg)
    guiding_deg = priority.field_deg(glance.size_deg, habits.guiding_deg)
    fading = guiding_deg**-2 + habits.crowding * glance.mixedness * crowding
    acuity_deg = priority.field_deg(glance.size_deg, habits.resolving_deg)
    field_deg = traits.field[:, None] / np.sqrt(acuity_deg**-2 + crowding)
    ease = glance.visibility * (glance.clarity + habits.distinctness * glance.distinctness) + _LEAST_EASE

    of_trial = traits.pace * lognormal(habits.search_noise, noise)
    slowness = of_trial * _practice(glance, habits.practice)
    by_value, by_history = glance.attention_on_target.T
    attention = priority.attended(by_value, by_history, traits.priming)
    accepting_s = habits.accept_s + priority.recalling_s(attention, habits.memory_s)
    accepting_s += np.where(glance.may_be_absent, 0, habits.report_s)
    accepting_s += np.where(glance.has_arbitrary_keys, habits.arbitrary_keys_s, 0)
    odds_of_presence = glance.prevalence / (1 - glance.prevalence)
    return Prospect(
        places=glance.places,
        guidance=guidance[:, 0],
        guidance_if_target=guidance[:, 1],
        history=history,
        fading=fading,
        field_deg=field_deg * ease,
        detail_deg=field_deg * np.minimum(ease, habits.detail),
        deciding_s=slowness[:, None] * habits.decide_s / ease**habits.ease_power,
        target=glance.target,
        may_be_absent=glance.may_be_absent,
        needs_a_look=glance.needs_a_look,
        rejecting_s=slowness * priority.ruling_out_s(glance.n_templates, habits.memory_s),
        accepting_s=slowness * accepting_s,
        slowness=slowness,
        eye_slowness=np.sqrt(slowness),
        enough=-traits.caution - habits.expectation * np.log(odds_of_presence),
    )


def _guidance(habits: SearchHabits, traits: SearcherTraits, glance: Glance) -> tuple[Floats, Floats]:
    """Return the top-down and the bottom-up part, each trials × (as it is, if it were the target) × items.

    Contrast counts for more in a channel that is attended, and where targets have tended to stand out.
    """
    gains = habits.channel_gains
    match = np.einsum("c,tsrcn->tsrn", gains, glance.match)
    on_channel = priority.attended(glance.channel_use[:, 0], glance.channel_use[:, 1], traits.priming)
    n_channels = 1 / np.square(on_channel).sum(1)
    top_down = priority.attended(match[:, 0], match[:, 1], traits.priming)
    top_down *= (habits.top_down / n_channels**habits.division)[:, None, None]
    tuning = 1 - habits.tuning * (1 - on_channel)
    squared = np.einsum("tc,trcn->trn", np.square(gains * tuning), np.square(glance.contrast))
    reliance = 1 - habits.feature_mode * (1 - glance.standing_out)
    at_its_place = np.exp(habits.habituation * glance.history[:, None, AVOIDED])
    return top_down, habits.bottom_up * reliance[:, None, None] * at_its_place * np.sqrt(squared)


def start(prospect: Prospect, gaze: Places) -> Progress:
    return Progress(np.ones_like(prospect.history), gaze, 0)


def _priority_terms(habits: SearchHabits, prospect: Prospect, now: Progress) -> tuple[Floats, Floats]:
    """Return each item's priority without its guidance, and the share of its guidance that is seen.

    priority = faded guidance + history + inhibition × ln(possible) - the cost of distance
    """
    squared_deg = np.square(abs(prospect.places - now.gaze[:, None]))
    relative = now.possible / now.possible.max(1, keepdims=True)
    base = prospect.history + habits.inhibition * np.log(relative + 1e-4)
    base -= priority.distance_cost(squared_deg, habits.nearness, habits.near_enough_deg)
    return base, priority.faded(1.0, squared_deg, prospect.fading)


def step(habits: SearchHabits, prospect: Prospect, now: Progress, draws: Floats) -> Step:
    """Attend to one item, drawn in proportion to exp(priority). `draws` is uniform: 4 × trials."""
    for_item, for_field, for_eyes, for_error = draws
    rows = np.arange(len(for_item))
    base, share_seen = _priority_terms(habits, prospect, now)
    priorities = base + share_seen * prospect.guidance
    top = priorities.max(1, keepdims=True)
    weights = np.exp(priorities - top)
    running = weights.cumsum(1)
    total = running[:, -1:]
    item = (running[:, :-1] <= for_item[:, None] * total).sum(1)
    is_target = item == prospect.target

    distance_deg = abs(prospect.places[rows, item] - now.gaze)
    luck = ((for_field + 1e-6) / (1 + 1e-6 - for_field)) ** _FIELD_NOISE
    strain = distance_deg / (luck * prospect.field_deg[rows, item])
    wants_detail = prospect.needs_a_look & (is_target | (for_eyes < habits.eagerness))
    is_looked_at = (strain > 1) | (wants_detail & (distance_deg > luck * prospect.detail_deg[rows, item]))
    latency_s = is_looked_at * (LATENCY_S * prospect.eye_slowness)
    flight_s = is_looked_at * priority.flight_time_s(distance_deg)

    any_may_be_absent = prospect.may_be_absent.any()
    if now.n_steps == 0 or any_may_be_absent:
        if_target = np.exp(np.minimum(base + share_seen * prospect.guidance_if_target - top, 30))
        total_if_target = np.maximum(total - weights, 0) + if_target + 1e-30
    settling_s = 0 * flight_s
    if now.n_steps == 0:
        surprisal = np.log(total_if_target / (if_target + 1e-30))
        settling = np.where(prospect.target < 0, surprisal.mean(1), surprisal[rows, prospect.target])
        settling_s += habits.settle_s * prospect.slowness * np.minimum(settling, 6)

    is_misbound = prospect.needs_a_look & is_looked_at & (for_error < habits.misbinding)
    is_accepted = np.where(is_target, for_error > habits.overlooking, is_misbound)
    deciding_s = prospect.deciding_s[rows, item] + ~is_accepted * prospect.rejecting_s

    possible = now.possible.copy()
    if any_may_be_absent:
        # A target would have drawn attention to itself, so places where it would have stood out are excluded.
        possible *= np.where(prospect.may_be_absent[:, None], np.minimum(total / total_if_target, 1), 1)
    possible[rows, item] = habits.residue * now.possible[rows, item]
    possible += 1e-12
    mean = possible.sum(1, keepdims=True) / possible.shape[1]
    possible += habits.forgetting * (mean - possible)

    n_steps = now.n_steps + 1
    gives_up = prospect.may_be_absent.copy()
    if any_may_be_absent:
        doubt = np.log(mean[:, 0]) - habits.impatience * np.log(n_steps)
        gives_up &= doubt < prospect.enough
    if n_steps >= MOST_STEPS_PER_ITEM * (possible.shape[1] + 1):
        gives_up[:] = True
    times = Times(settling_s, latency_s, flight_s, deciding_s)
    return Step(item, strain, is_looked_at, times, is_accepted, possible, gives_up)


def search_to_the_end(habits: SearchHabits, prospect: Prospect, draws: Floats) -> tuple[Floats, Indices]:
    """Return how long each search of a still array takes, and the item accepted or -1.

    `draws` is steps × 4 × trials, and is used round again. So parameters can be compared on the same luck.
    """
    n_trials = len(prospect.target)
    time_s = np.zeros(n_trials)
    accepted = np.full(n_trials, -1)
    rows = np.arange(n_trials)
    now = start(prospect, np.zeros(n_trials, np.complex64))
    while len(rows):
        made = step(habits, prospect, now, draws[now.n_steps % len(draws)][:, rows])
        ending_s = np.where(
            made.is_accepted, prospect.accepting_s, np.where(made.gives_up, habits.give_up_s, 0)
        )
        time_s[rows] += sum(made.times) + ending_s
        accepted[rows[made.is_accepted]] = made.item[made.is_accepted]
        gaze = np.where(made.is_looked_at, prospect.places[np.arange(len(rows)), made.item], now.gaze)
        going = np.flatnonzero(~(made.is_accepted | made.gives_up))
        rows = rows[going]
        prospect = Prospect._make(field[going] for field in prospect)
        now = Progress(made.possible[going], gaze[going], now.n_steps + 1)
    return time_s, accepted


def answering(
    habits: SearchHabits, traits: SearcherTraits, glance: Glance, expected: Floats
) -> tuple[Floats, Floats]:
    """Return the mean time that is no part of the search, and the chance that the hand slips to a wrong key.

    `expected` is how often the answer has lately been given.
    """
    usual_s = traits.remainder_s * _practice(glance, habits.practice_of_hand)
    return usual_s - habits.surprise_s * np.log2(2 * expected), traits.slips * (1 - expected) / expected


def _practice(glance: Glance, power: float) -> Floats:
    """Return a factor on times that is 1 after 900 trials."""
    return np.asarray(((glance.n_earlier_trials + 100) / 1000) ** -power)
