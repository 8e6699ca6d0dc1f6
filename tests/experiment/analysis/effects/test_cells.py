"""Which levels, blocks and attempts make up a cell, and what `power` makes of them."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from tidy import FORAGING, SEARCH, tidy

from gazeforage.experiment import analyse, load_study
from gazeforage.experiment.analysis.effects.counting import Sample
from gazeforage.experiment.analysis.effects.offers import refuse_unknown_names
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.effects.results import analysed
from gazeforage.experiment.analysis.power import planning
from gazeforage.experiment.analysis.power.pilots import Source
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.stimuli import GazeforageError

KINDS = {"target": {"shape": "T"}, "other": {"shape": "L"}, "red": {"shape": "disc", "count": 1}}
LEVELS = {"size": ["few", "many"], "reward": ["low", "mid", "high"], "old": ["no", "yes"]}


@pytest.fixture(scope="module")
def study(make_study):
    factors = {name: {"varies": "trials", "levels": {x: {} for x in each}} for name, each in LEVELS.items()}
    stairs = {"sets": "search.show_s", "start": 1.0, "step": 0.1, "min": 0.1, "max": 2.0, "for_each": "size"}
    keys = {"answer_keys": {"f": "present", "j": "absent"}, "budgets": None, "reports": [], "start": "centre"}
    folder = make_study(
        factors=factors,
        staircases={"exposure": stairs},
        blocks=[{"task": "search", "trials": 12, "cross": list(LEVELS), "adapt": "exposure"}],
        search=keys | {"array": {"kinds": KINDS, "size": 6, "rows": 3, "columns": 3}},
    )
    return load_study(folder)


def crossed(*names):
    return [dict(zip(names, cell, strict=True)) for cell in itertools.product(*map(LEVELS.get, names))]


def everyone(rows, n=4, base=SEARCH):
    rng = np.random.default_rng(0)
    return [
        base | {"participant": f"p{person}", "trial": trial, "duration_s": rng.uniform(1, 2)} | row
        for person in range(n)
        for trial, row in enumerate(rows, start=1)
    ]


def by_design(study, tables, **given):
    plan = AnalysisPlan.model_validate(given)
    sample = Sample(tables, plan, protocols=[study.protocol])
    refuse_unknown_names(plan, sample, None)
    return analysed(sample, Planned(plan))


def with_looks(rows):
    trials = everyone([row | {"first_saccade_latency_s": 0.2} for row in rows])
    looks = [
        {name: each[name] for name in ("participant", "trial")}
        | {"kind": each["first_saccade_to"], "duration_s": 0.2}
        for each in trials
    ]
    return tidy(trials, fixations=looks)


@pytest.mark.parametrize("factors", [[], ["task"]], ids=["its-factor-goes", "pooled-over"])
def test_trials_without_a_kind_are_no_zeros(study, factors):
    looks = [("no", "other"), ("no", "other"), ("yes", "other"), ("yes", "red")]
    tables = with_looks([{"old": old, "first_saccade_to": kind} for old, kind in looks])
    analysis = by_design(study, tables, measures=["first_saccade_to_red", "dwell_red_s"], factors=factors)
    assert analysis.cells["mean"].tolist() == pytest.approx([0.5] * 4 + [0.1] * 4)
    assert set(analysis.excluded.query("rule == 'not_met'")["trial"]) == {1, 2}


def test_a_plan_may_name_a_kind_that_was_looked_at_seldom_or_never(study):
    tables = with_looks([{"first_saccade_to": kind} for kind in "aabbccddeeffg"])
    analysis = by_design(study, tables, measures=["first_saccade_to_g", "first_saccade_to_red"])
    assert analysis.cells["mean"].tolist() == pytest.approx([1 / 13] * 4 + [0] * 4)
    assert "Nobody ever looked at one" in str(analysis)
    with pytest.raises(GazeforageError, match="no measure first_saccade_to_rde"):
        by_design(study, tables, measures="first_saccade_to_rde")


def test_only_an_attempt_that_another_followed_is_left_out():
    attempts = [(1, "distractor"), (1, "distractor"), (2, "distractor"), (1, "distractor"), (2, "no_targets")]
    rows = [{"attempt": attempt, "end_reason": reason} for attempt, reason in attempts]
    analysis = analyse(tidy(everyone(rows, 1, FORAGING)))
    assert analysis.excluded.query("measure.isna()", engine="python")["trial"].tolist() == [2, 4]
    assert analysis.cells.query("measure == 'n_attempts'")["mean"].item() == pytest.approx(5 / 3)


def test_each_set_of_factors_has_all_that_are_crossed_and_its_own_accounting(study):
    rows = [*crossed("size", "reward"), *crossed("size", "old")]
    analysis = by_design(study, tidy(everyone(rows)), measures="duration_s")
    assert {"size:reward", "size:old"} <= set(analysis.effects["term"])
    assert "by size and reward, it also leaves out trials with no reward (16, or 40.0%)." in str(analysis)
    assert "Search duration (s) by size and old." in str(analysis)


def test_a_condition_that_is_analysed_apart_takes_the_factors_that_it_is_crossed_with(study):
    rows = [row | {"condition": name} for name in ("reward", "old") for row in crossed("size", name)]
    assert "size:condition" in set(by_design(study, tidy(everyone(rows))).effects["term"])


def test_pooled_staircases_are_averaged(study):
    shown = [("few", 1.0), ("many", 1.0), ("few", 0.2), ("many", 0.9), ("many", 0.8)]
    tables = tidy(everyone([{"size": size, "exposure": time_s} for size, time_s in shown]))
    analysis = by_design(study, tables, measures="exposure", factors="task")
    assert analysis.cells["mean"].tolist() == pytest.approx([0.5] * 4)


def test_a_level_that_a_rule_names_leaves_its_factor_and_a_misspelt_one_is_refused(study):
    tables = tidy(everyone(crossed("reward")))

    def without(column, values):
        return by_design(study, tables, leave_out={"trials": {"column": column, "equals": values}})

    assert without("reward", "mid").effects.loc[0, "difference"] == "reward high minus low"
    assert "No trial has trial = 9, which the plan leaves out." in without("trial", [1, 9]).notes
    with pytest.raises(GazeforageError, match="no reward hgih"):
        without("reward", ["low", "hgih"])


def test_a_rule_for_a_measure_that_nobody_has_gets_a_note(study):
    rule = {"participants": {"measure": "radius_px", "above": 3}}
    assert "left out nobody" in str(by_design(study, tidy(everyone([{}])), leave_out=rule))


def test_a_slope_between_unequal_groups_is_one_line_in_its_test_too(answers, plan):
    tables = answers([{"dose": dose} for dose in (0, 0, 5, 5, 5, 5, 5, 20, 20, 20)], {"view": ["one"]})
    analysis = analyse(tables, plan=plan("{measures: answer_time_s, factors: dose}"))
    means = tables.trials.groupby("participant")[["dose", "answer_time_s"]].mean().astype(float)
    line = stats.linregress(means["dose"], means["answer_time_s"])
    (effect,), (slope,) = analysis.slope_effects.itertuples(), analysis.slopes.itertuples()
    assert (effect.estimate, effect.p) == pytest.approx((line.slope, line.pvalue))
    assert (effect.ci_low, effect.ci_high) == pytest.approx((slope.ci_low, slope.ci_high))


@pytest.fixture
def power(study, monkeypatch):
    """Give `power` on a pilot of some rows, as the only task of its study."""

    def on(rows, measure, plan=None, **asked):
        planned = Planned(AnalysisPlan.model_validate(plan or {}))
        monkeypatch.setattr(planning, "recorded", lambda *_: Source(tidy(rows), "human", []))
        monkeypatch.setattr(planning, "Planned", SimpleNamespace(of_study=lambda _: planned))
        return planning.power(study, measure, pilot="any", sizes=[10], **asked)

    return on


def test_the_noise_of_a_blocks_rate_is_that_between_blocks(power):
    rng = np.random.default_rng(1)
    patch = {"planned_travel_s": 0.0, "end_reason": "left", "duration_s": 10.0}
    blocks = [patch | {"block": block, "old": LEVELS["old"][block % 2]} for block in range(8)]
    rows = everyone([each for each in blocks for _ in range(2)], 100, FORAGING)
    for first, second in zip(rows[::2], rows[1::2], strict=True):
        first["score"] = second["score"] = round(rng.normal(100, 10))  # a rate with an SD of 1
    curve = power(rows, "block_rate", term="old", effect=0.5, spread=0, cohorts=2000)
    expected = stats.nct.sf(stats.t.ppf(0.975, 9), 9, 0.5 * np.sqrt(10 / (2 / 4)))
    assert curve.table["power"].item() == pytest.approx(expected, abs=0.07)
    assert not curve.spread_adds


def test_one_cell_of_one_trial_leaves_the_noise_known_and_power_says_who_is_left_out(power):
    rows = everyone(crossed("old") * 2, 60)
    for row in rows:
        row["duration_s"] += (row["old"] == "yes") * (int(row["participant"][1:]) % 2) * 2
    curve = power(rows[1:], "duration_s", {"leave_out": {"ids": {"p5": "sleep"}}}, term="old", spread=1)
    assert curve.pilot_spread == pytest.approx(1, abs=0.1)
    assert not curve.spread_adds
    assert "Left out of it: 1 for sleep" in str(curve)


def test_d_prime_is_no_column_of_trials_and_has_no_known_noise(study, power):
    rng = np.random.default_rng(2)
    rows = everyone([row | {"target_present": x} for row in crossed("old") for x in (True, False)] * 5, 30)
    rows = [row | {"answer": str(rng.choice(["present", "absent"]))} for row in rows]
    with pytest.raises(GazeforageError, match="over many trials"):
        by_design(study, tidy(rows), leave_out={"trials": {"column": "d_prime", "below": 0.5}})
    with pytest.raises(GazeforageError, match="over many trials"):
        power(rows, "d_prime", term="old", trial_level=True)
    said = str(power(rows, "d_prime", contrast=("no", "yes"), by="old", effect=0.3, spread=0.2))
    assert "spread unknown" in said
    assert "spread 0.2, which adds" in said
