"""Fit `guided` to the four studies of search in arrays.

A few sessions of each design are played under the real rules, and the agent's glance at each array is kept.
Any parameters can then be tried on those arrays, for many people at once and on the same random numbers.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from array_effects import Array, Scoring, trials_to_score
from array_studies import DESIGNS, write_array_study

from gazeforage.agents.guided import searching
from gazeforage.agents.guided.glance import Glance
from gazeforage.agents.guided.parameters import SearcherTraits, SearchHabits, searcher_traits
from gazeforage.experiment.fitting.arrays import TypicalCohort
from gazeforage.experiment.fitting.moments import even_scores, moved

N_PEOPLE = 12
SESSIONS_AND_TRIALS = {
    "feature": (1, 500),
    "conjunction": (1, 500),
    "2v5": (1, 300),
    "hughes2024tcs": (3, 1600),
    "zhang2019": (2, 1200),
    "ng2019": (6, 700),
}
"""How many sessions are kept, and how many of their trials each of the fit's people gets."""
STEPS = {
    **dict.fromkeys(("priming", "top_down", "bottom_up", "guiding_deg", "nearness", "resolving_deg"), 0.15),
    **dict.fromkeys(("division", "form_gain", "distinctness", "decide_s", "detail"), 0.15),
    **dict.fromkeys(
        (
            "tuning",
            "crowding",
            "target_place",
            "distractor_place",
            "avoided_place",
            "habituation",
            "known_layout",
        ),
        0.25,
    ),
    **dict.fromkeys(
        ("settle_s", "accept_s", "report_s", "arbitrary_keys_s", "give_up_s", "surprise_s"), 0.25
    ),
    **dict.fromkeys(("slips", "misbinding", "practice_of_hand", "caution_spread", "guidance_spread"), 0.25),
    **dict.fromkeys(
        ("practice", "search_noise", "remainder_noise", "pace_spread", "residue", "forgetting"), 0.15
    ),
    **dict.fromkeys(("impatience", "eagerness", "ease_power"), 0.1),
    **dict.fromkeys(("caution", "remainder_s"), 0.05),
}
"""The parameters that are fitted, and the distance in its logarithm at which each is tried."""
_BEYOND = 0.05
"""A large slope or effect counts much more, once it is missed by over a quarter or a half."""
_PRIOR_STEPS = 2.5
_OFFSET_MS = 30
"""Labs differ by about this much in all their times. Each study's offset is fitted, and then thrown away."""


class Sessions(NamedTuple):
    """Trials as the agent met them. `expected` is how often the right answer had lately been given."""

    trials: pd.DataFrame
    glances: list[Glance]
    expected: Array


def recorded_sessions(design: str, scratch: Path) -> Sessions:
    study = write_array_study(scratch / design, DESIGNS[design].protocol)
    cohort = TypicalCohort(study, SESSIONS_AND_TRIALS[design][0], keeps_searches=True)
    tables = cohort.play(SearchHabits(), layouts=design == "zhang2019")
    trials = trials_to_score(design, tables, cohort.px_per_deg)
    glances, expected = zip(*(search for person in cohort.searches for search in person), strict=True)
    return Sessions(trials, list(glances), np.array(expected))


class Batch(NamedTuple):
    """The trials of one set size."""

    rows: Any
    glance: Glance
    expected: Array
    noise: Any
    draws: Any


class Rehearsal:
    """One design, for `N_PEOPLE` whose traits cover their range evenly."""

    def __init__(self, design: str, sessions: Sessions) -> None:
        rng = np.random.default_rng(0)
        n_each = SESSIONS_AND_TRIALS[design][1]
        chosen = np.resize(rng.permutation(len(sessions.trials)), N_PEOPLE * n_each)
        self.study = DESIGNS[design].study
        self._person = np.repeat(np.arange(N_PEOPLE), n_each)
        self._scores = even_scores(N_PEOPLE)
        self.scoring = Scoring(design, sessions.trials.iloc[chosen].assign(participant=self._person))
        sizes = np.array([sessions.glances[trial].places.size for trial in chosen])
        self._batches = []
        for size in np.unique(sizes):
            rows = np.flatnonzero(sizes == size)
            fields = zip(*(sessions.glances[trial] for trial in chosen[rows]), strict=True)
            noise = rng.standard_normal(len(rows), np.float32)
            draws = rng.random((3 * size + 4, searching.N_STEP_DRAWS, len(rows)), np.float32)
            glance = Glance(*map(np.concatenate, fields))
            self._batches.append(Batch(rows, glance, sessions.expected[chosen[rows]], noise, draws))

    def play(self, habits: SearchHabits) -> Array:
        """Return scores × people. The noise of the hand is left out, and its slips are added as a rate."""
        people = searcher_traits(habits, self._scores)
        time_s, remainder_s, slips = np.zeros((3, len(self._person)))
        is_correct = np.zeros(len(self._person), dtype=bool)
        for rows, glance, expected, noise, draws in self._batches:
            traits = SearcherTraits(*(each[self._person[rows]] for each in people))
            prospect = searching.prospect_of(habits, traits, glance, noise)
            time_s[rows], accepted = searching.search_to_the_end(habits, prospect, draws)
            is_lucky = ~glance.may_be_absent & (draws[-1, 0] < 0.5)
            is_correct[rows] = (accepted == glance.target) | is_lucky
            remainder_s[rows], slips[rows] = searching.answering(habits, traits, glance, expected)
        variance_s2 = remainder_s**2 * np.expm1(habits.remainder_noise**2)
        scores = self.scoring(time_s + remainder_s, is_correct, variance_s2)
        slips_pct = 100 * np.bincount(self._person, slips) / np.bincount(self._person)
        scores[self.scoring.index.get_level_values("measure") == "error_pct"] += slips_pct
        return scores


def summary(scores: Mapping[str, tuple[Scoring, Array]]) -> pd.DataFrame:
    """Return the mean and the SD between people of each score, given the scores of each design."""
    parts = [
        pd.DataFrame({"mean": np.nanmean(own, 1), "sd": np.nanstd(own, 1, ddof=1)}, scoring.index).assign(
            study=DESIGNS[design].study
        )
        for design, (scoring, own) in scores.items()
    ]
    return pd.concat(parts).reset_index().set_index(["study", "measure", "cell"])


def rehearsed(rehearsals: Mapping[str, Rehearsal], habits: SearchHabits) -> pd.DataFrame:
    return summary({design: (each.scoring, each.play(habits)) for design, each in rehearsals.items()})


def misses(people: pd.DataFrame, ours: pd.DataFrame) -> Array:
    """Return how far ours lie from people's, each in units of what is good enough."""
    people = people.loc[ours.index]
    study, measure = (ours.index.get_level_values(name).to_numpy() for name in ("study", "measure"))
    theirs, mean = people["mean"].to_numpy(), ours["mean"].to_numpy()
    error = (people["sd"] / np.sqrt(people["n"])).to_numpy()
    is_slope = np.char.startswith(measure.astype(str), "slope")
    is_time = measure == "rt_ms"

    found = []
    for name in dict.fromkeys(study):
        cells = is_time & (study == name)
        gaps_ms = mean[cells] - theirs[cells]
        found += [
            [gaps_ms.mean() / _OFFSET_MS],
            (gaps_ms - gaps_ms.mean()) / (0.012 * theirs[cells] * cells.sum() ** 0.5),
        ]
        found.append([np.log(ours["sd"].to_numpy()[cells] / people["sd"].to_numpy()[cells]).mean() / 0.2])
    for rows, share in ((is_slope, 0.18), (measure == "effect_ms", 0.3), (measure == "error_pct", 0.6)):
        scale = np.hypot(0.6 * error, share * np.sqrt(abs(theirs) * np.maximum(abs(mean), abs(theirs) / 3)))
        found.append(((mean - theirs) / scale)[rows])
    is_large = people["is_clear"].to_numpy() & (theirs > np.where(measure == "slope_ms_item", 5, 30))
    off_by = np.log(np.maximum(mean / theirs, 0.1))
    for rows, factor in ((is_slope, 1.25), (measure == "effect_ms", 1.5)):
        found.append((abs(off_by) - np.log(factor)).clip(min=0)[rows & is_large] / _BEYOND)
    found.append((mean - theirs)[measure == "rt_cv"] / 0.07)
    is_steep = (measure == "slope_ms_item") & (theirs > 5)
    found.append(np.log(ours["sd"].to_numpy() / people["sd"].to_numpy())[is_steep] / 0.3)
    return np.concatenate(found)


def fit_arrays(
    people: pd.DataFrame,
    rehearsals: Mapping[str, Rehearsal],
    studies: Collection[str],
    *,
    rounds: int = 5,
    start: SearchHabits | None = None,
) -> SearchHabits:
    """Return the habits that fit some of the studies, by damped least squares from the defaults.

    A score that is missed by far counts less, since the model may be unable to meet it.
    """
    used = {design: each for design, each in rehearsals.items() if each.study in studies}
    names = list(STEPS)
    steps = np.eye(len(names))
    usual = SearchHabits()

    def misses_at(point: Array) -> Array:
        return np.nan_to_num(misses(people, rehearsed(used, moved(usual, names, point, STEPS))))

    def loss(point: Array, found: Array) -> float:
        return float(2 * np.hypot(1, found).sum() + point @ point / _PRIOR_STEPS**2)

    point = np.array(
        [np.log(getattr(start or usual, name) / getattr(usual, name)) / STEPS[name] for name in names]
    )
    found = misses_at(point)
    for number in range(rounds):
        way = (-1) ** number
        slopes = np.array([way * (misses_at(point + way * step) - found) for step in steps]).T
        for _ in range(2):
            trusted = slopes.T / np.hypot(1, found)
            gradient = trusted @ found + point / _PRIOR_STEPS**2
            curvature = trusted @ slopes + steps / _PRIOR_STEPS**2
            tried = [
                point - np.linalg.solve(curvature + damping * steps, gradient) for damping in (0, 0.5, 3)
            ]
            choices = [(point, found), *((each, misses_at(each)) for each in tried)]
            point, found = min(choices, key=lambda choice: loss(*choice))
    return moved(usual, names, point, STEPS)
