"""The rehearsal, on which `guided` is fitted, against the real rules and the real agent."""

import math
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from by_hand import ByHand

from gazeforage.agents.guided.agent import GuidedOptions
from gazeforage.agents.guided.parameters import (
    SECTION,
    SHIPPED_FILE,
    GuidedParameters,
    Scores,
    read_habits,
)
from gazeforage.agents.guided.rehearsal import BLANK, DISTRACTOR, NO_ITEM, BatchRules, Rehearsal, points_of
from gazeforage.agents.parameters import write_parameters
from gazeforage.agents.playing.foraging import onto_figure
from gazeforage.experiment import load_study, read_tables, simulate
from gazeforage.experiment.fitting.guided import kinds_of, simulated_habits
from gazeforage.protocols.play.events import Dwelt
from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.protocols.tasks.foraging.records import Clicked


def eyes_that_see(likeness):
    """To them, everything is so like every target."""
    same = np.full((64, 1), likeness)

    def kinds(settings, told, cells):
        return SimpleNamespace(
            likeness=same[: len(told)].repeat(64, 1),
            sameness=same[: len(told)].repeat(64, 1),
            column_of=lambda shown: 0,
        )

    return SimpleNamespace(kinds=kinds)


PICTURES = {"values": [[3, 7], [1, 2]], "counts": [[2, 1], [1, 3]], "items": [6, 9]}
SHAPES = {
    "targets": [
        {"shape": "triangle", "colour": "red", "count": 2, "value": 3},
        {"shape": "disc", "colour": "red", "count": 2, "value": 5},
    ],
    "distractors": [{"shape": "diamond", "colour": "blue", "count": 3}, {"picture": "owl", "count": 2}],
}
CHOICES = {
    "condition": [PICTURES, SHAPES],
    "placement": ["grid", "grid", "scattered"],
    "item_px": [None, 50],
    "select_margin_px": [0, 0, 25],
    "select": ["click", "click", "gaze"],
    "hit": ["outline", "outline", "square"],
    "max_clicks": [5, 40, None],
    "time_limit_s": [4.0005, 12.0005, None],  # between milliseconds, so that no click ties with a deadline
    "shuffle_period_s": [None, 0.06001, 1.30001],
    "goal_points": [None, None, 8],
    "on_distractor": ["go_on", "go_on", "go_on", "end", "restart"],
    "distractor_points": [0, -2],
    "ends_when_empty": [None, None, True, False],
    "leave": [None, None, {"travel_s": 1}],
}
MOST_CLICKS = 25


def any_settings(rng):
    settings = {name: options[rng.integers(len(options))] for name, options in CHOICES.items()}
    if settings["ends_when_empty"] is False:
        settings["leave"] = {"travel_s": 1}
    condition = settings.pop("condition")
    area = {"rows": 4, "columns": 5, "distractor_types": 2, "learn": "none"}
    return settings | area | {"conditions": {"own": condition}}


def real_trials(settings, count):
    blocks = [{"task": "foraging", "condition": "own", "trials": 1}]
    return [
        ByHand(blocks, slot=slot, version=PROTOCOL_VERSION, foraging=settings).until("array")
        for slot in range(1, count + 1)
    ]


def select_really(real, settings, at, aim):
    """Click or dwell as the agent would, and return the record that the real rules make of it, if any."""
    before = len(real.records(Clicked))
    if real.phase != "array":
        return None
    if settings.select == "gaze":
        real.feed(Dwelt(real.now_s, real.rules.screen_id, at.real, at.imag))
    else:
        array = real.rules.screen.array
        cell = None if aim is None else array.cell_at(aim.real, aim.imag)
        point_px = (at.real, at.imag)
        real.click(*(point_px if cell is None else onto_figure(settings, array, cell, point_px)))
    return next(iter(real.records(Clicked)[before:]), None)


def play_both(seed):
    """Give three trials the same timed clicks under both rules. Return what kinds of thing happened."""
    rng = np.random.default_rng(seed)
    reals = real_trials(any_settings(rng), 3)
    trials = [real.rules.trial.trial for real in reals]
    rows = np.arange(len(reals))
    plan = Rehearsal(eyes_that_see(0), trials, rows, math.inf, 47)
    twin = BatchRules(plan)
    time_s = np.zeros(len(reals))
    expected = []
    for _ in range(MOST_CLICKS):
        gaps_s = rng.integers(200, 700, len(reals)) / 1000
        time_s = time_s + gaps_s
        while twin.shuffle_if_due(rows, time_s).any():
            pass
        item = np.array([rng.integers(len(trial.record.items)) for trial in trials])
        middle = twin.places(rows)[rows, item].astype(complex)
        at = middle + 22 * (rng.standard_normal(len(reals)) + 1j * rng.standard_normal(len(reals)))
        is_aimed = (rng.random(len(reals)) < 0.3) & twin.is_there[rows, item]
        was_running = twin.is_running(rows, time_s)
        twin.select(rows, time_s, at, np.where(is_aimed, item, NO_ITEM), gaps_s)
        for row, real in enumerate(reals):
            if real.phase == "array" and not real.records(TrialEnded):
                real.wait(gaps_s[row])
            assert was_running[row] == (real.phase == "array" and not real.records(TrialEnded)), seed
            if not was_running[row]:
                continue
            clicked = select_really(real, plan.settings, at[row], middle[row] if is_aimed[row] else None)
            if clicked is not None:
                n_targets = len(trials[row].record.values)
                target = BLANK if clicked.item is None else clicked.item
                target = DISTRACTOR if target >= n_targets else target
                expected.append((row, round(clicked.time_s, 3), target, clicked.layout, clicked.points))
    clicks = twin.clicks()
    points = points_of(plan.values, clicks.trial, clicks.target, plan.settings.distractor_points)
    found = zip(clicks.trial, clicks.time_s.round(3), clicks.target, clicks.layout, points, strict=True)
    assert list(found) == sorted(expected), seed
    for real in reals:
        real.wait(3)
    reasons = [ended.end_reason for real in reals for ended in real.records(TrialEnded)[:1]]
    return [*reasons, *(min(target, 0) for _, _, target, _, _ in expected)]


def test_the_twin_judges_every_click_as_the_real_rules_do():
    happened = Counter(each for seed in range(40) for each in play_both(seed))
    for each in ("time", "clicks", "goal", "distractor", "no_targets", 0, DISTRACTOR, BLANK):
        assert happened[each] >= 3, each


@pytest.mark.slow
@pytest.mark.parametrize(
    "foraging",
    [
        pytest.param({}, id="published"),
        pytest.param({"select": "gaze", "select_dwell_s": 0.6, "shuffle_period_s": None}, id="by-gaze"),
    ],
)
def test_a_rehearsal_shows_the_habits_that_the_agent_shows(make_study, tmp_path, foraging):
    shipped, _ = read_habits(SHIPPED_FILE)
    habits = shipped.model_copy(update={name: 0 for name, _ in shipped if name.endswith("_spread")})
    write_parameters(tmp_path / "alike.json", {SECTION: GuidedParameters(dict(habits), [])}, fitted_to="none")
    blocks = [{"task": "foraging", "condition": "EqValUnPre", "trials": 4}]
    study = load_study(make_study(blocks=blocks, foraging=foraging | {"learn": "show"}))
    pilot = simulate(study, "guided", 16, options={"parameters": str(tmp_path / "alike.json")})
    (kind,) = kinds_of(study, read_tables(pilot), GuidedOptions(), 16)
    scores = np.zeros((16, len(Scores._fields)))
    rehearsed = simulated_habits(kind, habits, scores, np.random.default_rng(0))
    for name in ("errors", "first click", "gap", "distance", "repeats", "score", "last click"):
        real = kind.people[name]
        error = math.sqrt((real.var(ddof=1) + rehearsed[name].var()) / 16)
        assert abs(rehearsed[name].mean() - real.mean()) <= 3 * error + 1e-9, name


def test_a_rehearsal_stops_in_a_patch_that_has_nothing_left_and_does_not_end():
    settings = any_settings(np.random.default_rng(0)) | {
        name: options[0] for name, options in CHOICES.items()
    }
    del settings["condition"]
    settings |= {"conditions": {"own": {"values": [1], "counts": [3], "items": 3}}, "max_clicks": None}
    (real,) = real_trials(settings | {"leave": {"travel_s": 1}, "time_limit_s": None}, 1)
    plan = Rehearsal(eyes_that_see(1), [real.rules.trial.trial], np.array([0]), 60, 47)
    scores = np.zeros((1, len(Scores._fields)))
    clicks = plan.play(read_habits(SHIPPED_FILE)[0], scores, np.random.default_rng(0))
    assert (clicks.target == 0).sum() == 3
    assert clicks.target[-1] == 0
