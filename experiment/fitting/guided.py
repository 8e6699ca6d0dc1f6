"""Fit `guided` to people's clicks, in any foraging design, by simulated moments."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.agents.base import px_per_deg
from gazeforage.agents.guided.agent import GuidedOptions
from gazeforage.agents.guided.likeness import Eyes
from gazeforage.agents.guided.parameters import Habits
from gazeforage.agents.guided.priority import Floats
from gazeforage.agents.guided.rehearsal import BLANK, DISTRACTOR, Clicks, Rehearsal
from gazeforage.experiment.analysis.selection import TRIAL
from gazeforage.experiment.fitting.click_habits import TrialTargets, click_habits
from gazeforage.experiment.fitting.moments import even_scores, match, moved
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import group_and_slot, groups_of
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.tasks.foraging.arrays import ForagingTrial
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

Array = NDArray[np.float64]
MIN_CLICKS = 100
MIN_PEOPLE_FOR_SPREAD = 5
ROUNDS = 5
TRIES = 48
SIMULATED = 24
"""People in each group."""
_MOST_TRIALS = 10
"""Of one kind, for each simulated person."""
_LEAST_ERROR = 0.3
"""No mean counts as known to better than this share of the SD between people: the model is not that exact."""
_CONTRAST_WEIGHT = 3
_SCORE_WEIGHT = 2
_NOT_FROM_CLICKS = (
    "leaving_share",
    "leaving_spread",
    "leaving_noise",
    "recent_s",
    "value_learning",
    "forgetting",
    "guiding_deg",
)
_OF_SHUFFLES = ("centre_pull", "recovery_s", "late_click_s")
_OF_STILL_DISPLAYS = ("sweep", "sweep_spread")
_OF_VALUES = ("value_power", "value_spread", "value_block_spread")
_STEPS = {
    "recognition": 0.02,
    "disappointment": 0.2,
    "release": 0.35,
    "priming": 0.25,
    "memorability": 0.25,
    "value_block_spread": 0.25,
    "recovery_s": 0.08,
    "onset_s": 0.08,
    "vertical_cost": 0.05,
    "scatter": 0.06,
    "baseline": 0.1,
    "hand_s": 0.07,
}


class Kind(NamedTuple):
    """One kind of trial: how each real person did, and the trials for simulated ones."""

    people: dict[str, Floats]
    names: list[str]
    rehearsal: Rehearsal
    has_blanks: bool
    """Some studies do not record clicks on nothing."""


def kinds_of(study: Study, tables: Tables, options: GuidedOptions, simulated: int) -> list[Kind]:
    """Return the kinds of complete foraging trial that the tables and the study share."""
    if len(tables.clicks) < MIN_CLICKS:
        raise GazeforageError(
            f"Fitting foraging needs at least {MIN_CLICKS} clicks; found {len(tables.clicks)}."
        )
    eyes = Eyes(study.protocol, study.gallery, "cpu", options)
    has_blanks = bool((tables.clicks["outcome"] == "blank").any())
    kinds = []
    for levels, planned in _planned(study, simulated).items():
        trials = tables.trials
        for column, level in levels:
            trials = trials[trials[column] == level] if column in trials else trials
        if trials.merge(tables.clicks[TRIAL]).empty:
            continue
        count = min(_MOST_TRIALS, round(trials.groupby("participant").size().median()))
        chosen = [
            (who, t) for who, own in planned.items() for t in itertools.islice(itertools.cycle(own), count)
        ]
        person = np.array([who for who, _ in chosen])
        settings = foraging_of(chosen[0][1].settings)
        ends_anyway = settings.time_limit_s is not None and not settings.leave
        longest_s = math.inf if ends_anyway else trials["duration_s"].quantile(0.5 if settings.leave else 1)
        rehearsal = Rehearsal(
            eyes, [trial for _, trial in chosen], person, float(longest_s), px_per_deg(study.rig.distance_px)
        )
        names, recorded, clicks = _recorded(tables, trials, rehearsal)
        kinds.append(Kind(click_habits(recorded, clicks), names, rehearsal, has_blanks))
    if not kinds:
        raise GazeforageError(
            f"{study.folder} has no foraging block with the conditions of these trials. Name the study in "
            "which they were run."
        )
    return kinds


def _planned(
    study: Study, simulated: int
) -> dict[tuple[tuple[str, str], ...], dict[int, list[ForagingTrial]]]:
    """Return the trials of each simulated person, by their condition and levels."""
    planned: dict[tuple[tuple[str, str], ...], dict[int, list[ForagingTrial]]] = {}
    for number in range(1, simulated * len(groups_of(study.protocol)) + 1):
        group, slot = group_and_slot(study.protocol, number)
        plan = Plan(study.protocol, study.catalogue, slot, group)
        for block in plan.blocks:
            if block.design.entry.task != "foraging" or block.design.entry.practice:
                continue
            for trial_number, cell in zip(block.trials, block.cells, strict=True):
                levels = (("condition", foraging_of(cell.settings).condition or ""), *cell.levels.items())
                own = planned.setdefault(levels, {}).setdefault(slot - 1, [])
                if len(own) < _MOST_TRIALS:
                    trial = plan.trial(block, trial_number)
                    assert isinstance(trial, ForagingTrial)
                    own.append(trial)
    return planned


def _recorded(
    tables: Tables, trials: pd.DataFrame, rehearsal: Rehearsal
) -> tuple[list[str], TrialTargets, Clicks]:
    rows = trials[TRIAL].assign(row=np.arange(len(trials)))
    targets = tables.targets.merge(rows)
    values, counts = (
        targets.pivot(index="row", columns="target", values=name).to_numpy(float, na_value=0)
        for name in ("value", "count")
    )
    clicks = tables.clicks.merge(rows).sort_values(["row", "click"])
    other = np.where(clicks["outcome"] == "distractor", DISTRACTOR, BLANK)
    log = Clicks(
        clicks["row"].to_numpy(int),
        clicks["time_s"].to_numpy(float),
        clicks["x_px"].to_numpy(float) + 1j * clicks["y_px"].to_numpy(float),
        np.where(clicks["target"].isna(), other, clicks["target"].fillna(0).to_numpy(int) - 1),
        clicks["layout"].fillna(0).to_numpy(int),
        np.full(len(clicks), np.nan),
    )
    person, names = pd.factorize(trials["participant"])
    return names.tolist(), TrialTargets(rehearsal.settings, person, values, counts.astype(int)), log


def fit_guided(
    studies: Sequence[Sequence[Kind]], start: Habits, *, rounds: int | None = None, tries: int | None = None
) -> tuple[Habits, list[str]]:
    """Return habits with which simulated people match those of all the studies, and the names tuned."""
    rounds, tries = rounds or ROUNDS, tries or TRIES
    names = _tunable([kind for kinds in studies for kind in kinds], start)
    wanted = {
        (number, label): values
        for number, kinds in enumerate(studies)
        for label, values in _with_contrasts([pd.DataFrame(kind.people, kind.names) for kind in kinds])
    }
    rng = np.random.default_rng(0)
    scores = even_scores(1 + max(int(kind.rehearsal.person.max()) for kinds in studies for kind in kinds))

    def misses(point: Array) -> Array:
        habits = moved(start, names, point, _STEPS)
        found = {
            (number, label): values
            for number, kinds in enumerate(studies)
            for label, values in _with_contrasts(
                [simulated_habits(kind, habits, scores, rng) for kind in kinds]
            )
        }
        return np.array(
            [
                _misses(people, found.get(label, people[:0]), label=label[1])
                for label, people in wanted.items()
            ]
        ).ravel()

    with progress_bar("Fitting guided", rounds * tries) as advance:
        best = match(misses, len(names), rounds=rounds, tries=tries, advance=advance)
    return moved(start, names, best, _STEPS), names


def simulated_habits(kind: Kind, habits: Habits, scores: Floats, rng: np.random.Generator) -> pd.DataFrame:
    plan = kind.rehearsal
    trials = TrialTargets(plan.settings, plan.person, plan.values, plan.counts)
    clicks = plan.play(habits, scores, rng)
    if not kind.has_blanks:
        clicks = Clicks(*(column[clicks.target != BLANK] for column in clicks))
    if "recovery" not in kind.people:  # the people's layouts were not recorded
        clicks = clicks._replace(layout=0 * clicks.layout)
    return pd.DataFrame(click_habits(trials, clicks))


def _tunable(kinds: Sequence[Kind], start: Habits) -> list[str]:
    """Leave alone what these trials say nothing about."""
    fixed = {*_NOT_FROM_CLICKS, *(name for name, value in start if not value)}
    shuffles = {kind.rehearsal.settings.shuffle_period_s is not None for kind in kinds}
    if True not in shuffles:
        fixed.update(_OF_SHUFFLES)
    if False not in shuffles:
        fixed.update(_OF_STILL_DISPLAYS)
    if all(kind.rehearsal.settings.on_distractor == "go_on" for kind in kinds):
        fixed.add("caution_s")
    if not any("look at a target" in kind.people for kind in kinds):
        fixed.add("lead_s")
    if not any(np.ptp(kind.rehearsal.values, axis=1).any() for kind in kinds):
        fixed.update(_OF_VALUES)
    if max(len(kind.names) for kind in kinds) < MIN_PEOPLE_FOR_SPREAD:
        fixed.update(name for name, _ in start if name.endswith("_spread"))
    return [name for name, _ in start if name not in fixed]


def _with_contrasts(kinds: Sequence[pd.DataFrame]) -> Iterator[tuple[tuple[Any, ...], Floats]]:
    """Yield each habit of each kind, and how score and time differ from the first kind within a person.

    A habit's mean over the kinds is known best of all, so that is yielded too.
    """
    if len(kinds) > 1:
        pooled = pd.concat(kinds).groupby(level=0).mean()
        yield from ((("pooled", name), pooled[name].dropna().to_numpy()) for name in pooled)
    for number, habits in enumerate(kinds):
        for name, values in zip(habits, habits.to_numpy().T, strict=True):
            yield (number, name), values[np.isfinite(values)]
        for name in ("score", "last click"):
            if number and name in habits and name in kinds[0]:
                yield (number, name, "contrast"), (habits[name] - kinds[0][name]).dropna().to_numpy()


def _misses(people: Floats, ours: Floats, *, label: tuple[Any, ...]) -> tuple[float, float]:
    """Return the errors of the mean and of the spread, each in standard errors of people's.

    A pilot is read for its scores, and a sample size rests on a contrast's spread, so those count for more.
    """
    if not len(people) or len(ours) < 2:
        return 0.0, 0.0
    has_a_spread = len(people) >= MIN_PEOPLE_FOR_SPREAD and people.std() > 0
    sd = (people if has_a_spread else ours).std(ddof=1) + 1e-6
    of_mean = (ours.mean() - people.mean()) / (sd * max(len(people) ** -0.5, _LEAST_ERROR))
    of_mean *= _SCORE_WEIGHT if {"score", "pooled", "fewest runs", "look at a target"} & {*label} else 1
    if not has_a_spread:
        return of_mean, 0.0
    error = math.hypot((2 * len(people)) ** -0.5, _LEAST_ERROR) / (
        _CONTRAST_WEIGHT if "contrast" in label else 1
    )
    return of_mean, math.log(ours.std(ddof=1) / sd + 0.01) / error
