"""The parameters of a population of `guided` participants, and what each participant draws from them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from pydantic import Field

from gazeforage.agents.guided.priority import Floats
from gazeforage.agents.parameters import checked_habits, read_parameters
from gazeforage.protocols.schema.settings import Settings

SHIPPED_FILE = Path(__file__).with_name("fitted.json")
SECTION = "guided"
SEARCH_SECTION = "guided-search"


class Habits(Settings):
    """Of foraging. The defaults are plausible values; `fitted.json` has those that are used.

    A `_spread` is the standard deviation between people of a logarithm, or for `priming` of the log odds.
    """

    priming: float = Field(0.15, gt=0, lt=1)
    """The share of attention that goes to the kind that was taken last."""
    priming_spread: float = Field(1.3, ge=0, le=5)
    narrowing: float = Field(3.5, ge=0, le=12)
    """Added to its log odds where a distractor matches the mixture of templates as well as a target does."""
    release: float = Field(0.1, ge=0, le=5)
    """Taken from them for each item spacing from gaze to the nearest of that kind."""
    value_power: float = Field(1.8, ge=0, le=10)
    """The rest is shared out in proportion to value, raised to this power."""
    value_spread: float = Field(0.85, ge=0, le=2)
    value_block_spread: float = Field(0.45, ge=0, le=2)
    """Within a person, from one set of targets to the next."""
    memorability: float = Field(0.35, ge=0, le=3)
    """Some targets are remembered better: the SD of the logarithm of a factor on each one's share."""
    forgetting: float = Field(0.02, ge=0, le=0.5)
    """With more than two targets, the chance that each is remembered too badly to be looked for at all."""
    disappointment: float = Field(0.35, ge=0, le=3)
    """A fruitless look lowers the logarithm of each target's share by this much of that share. So attention
    moves down to cheaper targets as the dear ones run out."""

    baseline: float = Field(0.46, ge=0, le=1)
    """An item attracts if its match is over this share of the last target's."""
    match_noise: float = Field(0.039, ge=0.001, le=1)
    """The difference in match that stands one standard deviation out of the noise."""
    reach: float = Field(4.3, ge=0.1, le=100)
    """Guidance is halved this many item spacings from gaze."""
    guiding_deg: float = Field(30.0, ge=1, le=200)
    """It fades with the degrees too. For a lone item of one degree it is halved this far from gaze."""
    plain_target: float = Field(0.9, ge=0, le=100)
    """The most that guidance can add. Among items that are plainly targets, nearness decides."""
    choice_noise: float = Field(0.68, ge=0, le=10)
    nearness: float = Field(4.8, ge=0, le=20)
    """The cost of the logarithm of an item's squared distance."""
    near_enough: float = Field(4.2, ge=0.01, le=20)
    """In item widths. Shorter distances cost about the same."""
    momentum: float = Field(0.8, ge=0, le=3)
    """Distances count from beyond gaze, by this share of its lead over the hand."""
    vertical_cost: float = Field(1.22, ge=0.1, le=10)
    """How much longer a vertical distance seems."""
    centre_pull: float = Field(12.0, ge=0, le=100)
    """In a display that shuffles, the cost of being one array's height from the middle."""
    sweep: float = Field(6.5, ge=0, le=100)
    """In one that does not, the cost of being at the bottom and not at the top."""
    sweep_spread: float = Field(1.3, ge=0, le=2)

    recognition: float = Field(0.79, gt=0, lt=1)
    """A fixated item is taken for a target if its likeness, with noise, is over this."""
    recognition_noise: float = Field(0.058, ge=0, le=1)
    reject_s: float = Field(0.155, ge=0.01, le=5)
    """To look at an item and turn it down, with one target in memory."""
    accept_s: float = Field(0.125, ge=0.01, le=5)
    """To look at a target and decide to take it, if it has all the attention."""
    caution_s: float = Field(0.13, ge=0, le=5)
    """Added to that where a mistake ends the trial."""
    memory_s: float = Field(0.038, ge=0, le=1)
    """Added for each doubling of the targets, or each halving of the target's share of attention."""
    hand_s: float = Field(0.18, ge=0, le=5)
    """To move the hand by one item's width. The time grows with the root of the distance."""
    press_s: float = Field(0.15, ge=0, le=2)
    """Added to that for each click."""
    lead_s: float = Field(0.3, ge=0, le=2)
    """The eyes leave a target that they have decided on, up to this long before the click."""
    onset_s: float = Field(0.74, ge=0, le=5)
    """Nothing happens for this long after an array appears."""
    recovery_s: float = Field(0.59, ge=0, le=5)
    """The same after a shuffle."""
    late_click_s: float = Field(0.068, ge=0, le=1)
    """A click that is due within this time of a shuffle still lands."""
    duration_noise: float = Field(0.17, ge=0, le=2)
    pace_spread: float = Field(0.2, ge=0, le=2)
    scatter: float = Field(0.215, ge=0, le=2)
    """Standard deviation of a click on each axis, in item widths."""
    scatter_spread: float = Field(0.065, ge=0, le=2)

    leaving_share: float = Field(0.7, gt=0, le=10)
    """A patch is left when the recent rate of reward falls under this share of the average rate."""
    leaving_spread: float = Field(0.4, ge=0, le=3)
    leaving_noise: float = Field(0.3, ge=0, le=3)
    """Within a person, from one patch to the next."""
    recent_s: float = Field(3.0, ge=0.1, le=100)
    """Time constant of the recent rate."""
    value_learning: float = Field(0.3, ge=0, le=1)
    """The share of a surprise in points by which a target's remembered value moves."""


class SearchHabits(Settings):
    """Of search in arrays, in degrees and seconds. Priorities are natural logarithms of odds.

    The defaults are where the shipped fit started. A `_spread` is as in `Habits`.
    """

    pace: float = Field(1.0, ge=0.1, le=10)
    guidance: float = Field(1.0, ge=0.05, le=10)
    """Factors on the times of search, and on all guidance. A fit to a lab's own people sets them."""
    priming: float = Field(0.38, gt=0, lt=1)
    """The share of attention that goes to recent targets."""
    value_power: float = Field(0.12, ge=0, le=10)
    """The rest is shared out in proportion to the points that each has earned, raised to this power."""
    top_down: float = Field(9.5, ge=0, le=40)
    """The priority lost by an item that differs wholly from the target, in the channels attended."""
    division: float = Field(0.6, ge=0, le=3)
    """It is divided by the number of channels attended, to this power. So conjunctions guide poorly."""
    bottom_up: float = Field(7.2, ge=0, le=40)
    """The priority gained by one that differs wholly from its neighbours."""
    tilt_gain: float = Field(0.8, ge=0, le=5)
    form_gain: float = Field(1.0, ge=0, le=5)
    """How much these channels count, where colour counts 1."""
    tuning: float = Field(0.15, ge=0, le=1)
    """The share of its contrast that a channel loses when it is not attended."""
    feature_mode: float = Field(0.6, ge=0, le=1)
    """The share that all channels lose where the target never stands out."""
    guiding_deg: float = Field(19.6, ge=1, le=200)
    """Guidance by an item of one degree is halved this far from gaze."""
    crowding: float = Field(0.96, ge=0, le=20)
    """How much sooner it fades among mixed neighbours."""
    nearness: float = Field(0.9, ge=0, le=20)
    near_enough_deg: float = Field(1.95, ge=0.1, le=50)
    """As in `Habits`."""

    target_place: float = Field(0.33, ge=0, le=10)
    distractor_place: float = Field(0.47, ge=0, le=10)
    """The pull of the places of the last few targets, and the push of those of distractors that stood out."""
    usual_place: float = Field(0.9, ge=0, le=10)
    avoided_place: float = Field(0.2, ge=0, le=10)
    """The same two, over the last fifty trials or so."""
    habituation: float = Field(0.25, ge=0, le=5)
    """At a place that is so avoided, contrast counts for less too."""
    known_layout: float = Field(0.6, ge=0, le=10)
    """The pull of the target's place in a layout that has been learned."""
    ignored_colour: float = Field(1.8, ge=0, le=20)
    prized_colour: float = Field(1.0, ge=0, le=20)
    """The push of a colour that has always stood out in vain, and the pull of the one that has paid most."""

    resolving_deg: float = Field(11.7, ge=0.5, le=100)
    """A lone, plain item of one degree is resolved this far from gaze."""
    distinctness: float = Field(1.16, ge=0, le=10)
    """How much easier an item is for differing from the target in what guides."""
    detail: float = Field(0.24, ge=0.01, le=5)
    """The ease of a feature that gives the answer, where another finds the target."""
    eagerness: float = Field(0.35, ge=0, le=1)
    """The chance that the eyes set off for that feature before the item is known to be the target."""
    misbinding: float = Field(0.02, ge=0, le=0.5)
    """The chance that a distractor, so looked at, is answered for."""
    overlooking: float = Field(0.01, ge=0, le=0.5)

    settle_s: float = Field(0.035, ge=0, le=1)
    """The first step waits this long for each unit of -ln(the target's chance of being chosen)."""
    decide_s: float = Field(0.035, ge=0.005, le=1)
    ease_power: float = Field(0.6, ge=0, le=3)
    """To decide on an item takes `decide_s` / ease ^ `ease_power`."""
    memory_s: float = Field(0.022, ge=0, le=1)
    """As in `Habits`."""
    accept_s: float = Field(0.024, ge=0, le=2)
    report_s: float = Field(0.095, ge=0, le=2)
    arbitrary_keys_s: float = Field(0.064, ge=0, le=2)
    """To accept the target; more if something about it is to be said; and more if the keys do not name it."""

    inhibition: float = Field(4.7, ge=0, le=8)
    """The weight in priority of ln(how possible it is that the target is there)."""
    residue: float = Field(0.02, gt=0, lt=1)
    """A rejected item keeps this share of its possibility."""
    forgetting: float = Field(0.008, ge=0, le=0.5)
    """At each step, every possibility moves this share of the way to the mean."""
    caution: float = Field(4.5, ge=0, le=12)
    impatience: float = Field(0.82, ge=0.1, le=5)
    expectation: float = Field(0.3, ge=0, le=2)
    """It answers "absent" once ln(mean possibility) - impatience × ln(steps) + expectation × the log odds of
    a target falls under -caution."""
    give_up_s: float = Field(0.06, ge=0, le=2)

    remainder_s: float = Field(0.374, ge=0.1, le=3)
    """The part of a response time that is not search."""
    surprise_s: float = Field(0.032, ge=0, le=0.1)
    """Added for each halving of how often "present", or "absent", has lately been the answer."""
    slips: float = Field(0.013, ge=0, le=0.3)
    """The chance of a wrong key, for an answer that is as common as the other."""
    practice: float = Field(0.2, ge=0, le=1)
    practice_of_hand: float = Field(0.02, ge=0, le=1)
    """Search, and the remainder, shorten with these powers of the number of trials."""
    search_noise: float = Field(0.29, ge=0, le=2)
    remainder_noise: float = Field(0.25, ge=0, le=2)

    priming_spread: float = Field(0.45, ge=0, le=5)
    value_spread: float = Field(0.6, ge=0, le=2)
    pace_spread: float = Field(0.22, ge=0, le=2)
    remainder_spread: float = Field(0.1, ge=0, le=2)
    guidance_spread: float = Field(0.25, ge=0, le=2)
    field_spread: float = Field(0.2, ge=0, le=2)
    history_spread: float = Field(0.4, ge=0, le=2)
    caution_spread: float = Field(0.6, ge=0, le=5)
    """Of `caution` itself."""
    slips_spread: float = Field(0.85, ge=0, le=2)

    @property
    def channel_gains(self) -> Floats:
        """In the order of `features.CHANNELS`."""
        return np.array([1, self.tilt_gain, self.form_gain, 1, 1], np.float32)

    @property
    def history_weights(self) -> Floats:
        """In the order of `history.PLACE_HABITS`."""
        of_places = (self.target_place, self.distractor_place, self.usual_place, self.known_layout)
        return np.array([*of_places, self.ignored_colour, self.prized_colour, self.avoided_place], np.float32)


class Scores(NamedTuple):
    """One person's standard normal scores, for both tasks: who is slow at one is slow at the other.

    Each has one value for each of a batch of participants.
    """

    priming: Floats
    value_power: Floats
    pace: Floats
    scatter: Floats
    sweep: Floats
    caution: Floats
    """The cautious are slow to say "absent", and slow to leave a patch."""
    remainder: Floats
    guidance: Floats
    field: Floats
    history: Floats
    slips: Floats


class SearcherTraits(NamedTuple):
    priming: Floats
    value_power: Floats
    pace: Floats
    remainder_s: Floats
    guidance: Floats
    field: Floats
    history: Floats
    caution: Floats
    slips: Floats


def searcher_traits(habits: SearchHabits, scores: Floats) -> SearcherTraits:
    """`scores` is participants × `Scores`."""
    own = Scores(*scores.T.astype(np.float32))
    pace = lognormal(habits.pace_spread, own.pace)
    return SearcherTraits(
        share_with(habits.priming, habits.priming_spread * own.priming),
        habits.value_power * np.exp(habits.value_spread * own.value_power),
        habits.pace * pace,
        habits.remainder_s * np.sqrt(pace) * lognormal(habits.remainder_spread, own.remainder),
        habits.guidance * lognormal(habits.guidance_spread, own.guidance),
        lognormal(habits.field_spread, own.field),
        lognormal(habits.history_spread, own.history),
        habits.caution + habits.caution_spread * own.caution,
        habits.slips * lognormal(habits.slips_spread, own.slips),
    )


def lognormal(sd: float, scores: Floats) -> Floats:
    """Return factors whose mean is 1."""
    return np.asarray(np.exp(sd * scores - sd**2 / 2))


def share_with(usual: Floats | float, log_odds_more: Floats) -> Floats:
    """Return a share whose log odds have been raised."""
    odds = usual / (1 + 1e-6 - usual) * np.exp(log_odds_more)
    return np.asarray(odds / (1 + odds))


class ForagerTraits(NamedTuple):
    """Each has one value for each of a batch of participants."""

    priming: Floats
    value_power: Floats
    pace: Floats
    scatter: Floats
    sweep: Floats
    leaving_share: Floats


def traits_of(habits: Habits, scores: Floats) -> ForagerTraits:
    """`scores` is participants × `Scores`."""
    own = Scores(*scores.T)
    return ForagerTraits(
        share_with(habits.priming, habits.priming_spread * own.priming),
        habits.value_power * np.exp(habits.value_spread * own.value_power),
        np.exp(habits.pace_spread * own.pace),
        habits.scatter * np.exp(habits.scatter_spread * own.scatter),
        habits.sweep * np.exp(habits.sweep_spread * own.sweep),
        habits.leaving_share * np.exp(-habits.leaving_spread * own.caution),
    )


class GuidedParameters(Struct, frozen=True):
    """The section `guided` of a parameter file, or `guided-search`."""

    habits: dict[str, float]
    fitted: list[str]
    """Those of `habits` that this fit tuned. The others are as it found them."""


def read_habits(path: str | Path) -> tuple[Habits, str]:
    """Return the habits in a parameter file, and their digest."""
    parameters, digest = read_parameters(path, SECTION, GuidedParameters)
    return checked_habits(path, parameters.habits, Habits), digest


def read_search_habits(path: str | Path) -> tuple[SearchHabits, str]:
    """The same for search in arrays."""
    parameters, digest = read_parameters(path, SEARCH_SECTION, GuidedParameters)
    return checked_habits(path, parameters.habits, SearchHabits), digest
