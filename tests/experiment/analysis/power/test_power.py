import itertools

import numpy as np
import pandas as pd
import pytest
from commands import refusal, succeeds
from manual import ROOT
from PIL import Image
from scipy import stats
from tidy import FORAGING as FORAGING_TRIAL
from tidy import SEARCH, tidy

from gazeforage import experiment
from gazeforage.experiment.analysis.effects.cells import CellMeans
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.power.curve import rejection_rates
from gazeforage.experiment.analysis.power.pilots import only_what_is_read
from gazeforage.experiment.analysis.power.population import Population
from gazeforage.experiment.analysis.power.question import Question
from gazeforage.experiment.analysis.power.trial_model import TrialPopulation
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor, Crossing, Term
from gazeforage.experiment.analysis.task import analysis_of
from gazeforage.experiment.simulation.lockstep import Pilot
from gazeforage.experiment.simulation.pilot import run_pilot
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.stimuli.errors import GazeforageError

FORAGING = ["--measure", "norm_score", "--contrast", "UnValEqPre", "UnValUnPre"]


def made_up(people=200, trials=4, *, effect=0.0, spread=0.0, scene_sd=None):
    """Trials with a noise of SD 1. Given `scene_sd`, the two levels are two kinds of scene."""
    rng = np.random.default_rng(1)
    person, x, repeat = np.array(list(itertools.product(range(people), (0, 1), range(trials)))).T
    y = (
        rng.normal(0, 2, people)[person]
        + rng.normal(effect, spread, people)[person] * x
        + rng.normal(size=len(x))
    )
    scene = x * trials + repeat
    y += rng.normal(0, scene_sd or 0, 2 * trials)[scene]
    return pd.DataFrame({"participant": person, "scene": scene if scene_sd else None, "x": x, "y": y})


def population_of(trials):
    """`x` is a level within people, unless each has only one. `group`, if it is there, is between them."""
    if trials.groupby("participant")["x"].nunique().max() == 1:
        trials = trials.assign(group=trials["x"], x=0)
    factors = [
        AnalysedFactor(name, tuple(map(str, range(trials[name].nunique()))), is_between=name == "group")
        for name in ("group", "x")
        if name in trials and trials[name].nunique() > 1
    ]
    summary = trials.groupby(["participant", "x"])["y"].agg(["mean", "var", "size"]).unstack()
    groups = trials.assign(group=trials.get("group", 0)).groupby("participant")["group"].first().to_numpy()
    tables = (summary[name].to_numpy() for name in ("mean", "var", "size"))
    cells = CellMeans(Crossing(tuple(factors)), summary.index.to_numpy(), groups, *tables)
    return Population(cells, Term(tuple(factors)))


def question(study, measure, levels, by=None, task=None):
    return Question(
        experiment.load_study(study), Planned(AnalysisPlan()), measure, task, None, levels, by, None
    )


def assert_rejects(population, n, rate, *, cohorts, effect=0.0, spread=None):
    """The count of rejections must lie in the middle 99 % of those that the rate gives."""
    row = rejection_rates(
        population, [n], effect=effect, spread=spread, alpha=0.05, cohorts=cohorts, seed=0
    ).iloc[0]
    low, high = stats.binom.interval(0.99, cohorts, rate)
    assert low <= round(row["power"] * cohorts) <= high
    assert row["failed"] == 0


@pytest.fixture(scope="module")
def study(make_study):
    blocks = [{"task": "foraging", "condition": name, "trials": 3} for name in ("UnValEqPre", "UnValUnPre")]
    return make_study(
        blocks=[*blocks, {"task": "search"}], search={"generated_scenes": 8, "budgets": {2: 1, 8: 1}}
    )


@pytest.mark.slow
def test_with_no_effect_simulated_foragers_reject_at_the_nominal_rate(study):
    levels = ("UnValEqPre", "UnValUnPre")
    curve = experiment.power(
        study, "norm_score", levels, agent="random-target", pool=40, effect=0, sizes=[10], cohorts=1000
    )
    assert curve.pilot_effect > 0.03  # which the null must have taken out
    low, high = stats.binom.interval(0.99, 1000, 0.05)
    assert low <= 1000 * curve.table["power"].item() <= high


@pytest.mark.slow
def test_with_no_effect_real_searchers_with_unequal_trials_reject_at_the_nominal_rate(study, searchers):
    asked = question(study, "found", (2, 12)).of(searchers)
    population = Population(asked.sorted.cells, asked.term)
    assert population.effect > 0.4
    assert_rejects(population, 20, 0.05, cohorts=600)


@pytest.mark.slow
def test_with_no_effect_a_wide_spread_rejects_at_the_nominal_rate_on_trials():
    assert_rejects(TrialPopulation(made_up()), 6, 0.05, cohorts=500, spread=3.0)


@pytest.mark.slow
def test_with_no_effect_kinds_of_scene_reject_at_the_nominal_rate():
    population = TrialPopulation(made_up(60, 10, scene_sd=1.0))
    assert "(1 | scene)" in population.formula
    assert_rejects(population, 8, 0.05, cohorts=400)


@pytest.mark.parametrize("spread", [0.0, 1.0])
def test_power_is_that_of_the_noncentral_t(spread):
    n, effect = 12, 0.6
    shift = effect * np.sqrt(n / (spread**2 + 2 / 4))
    expected = stats.nct.sf(stats.t.ppf(0.975, n - 1), n - 1, shift)
    assert_rejects(
        population_of(made_up(effect=5, spread=2)), n, expected, cohorts=300, effect=effect, spread=spread
    )


def test_the_pilots_own_effect_and_spread_are_recovered():
    population = population_of(made_up(effect=2, spread=1))
    assert (population.effect, population.spread) == pytest.approx((2, 1), abs=0.15)


@pytest.mark.slow
def test_the_command_prints_a_table_draws_a_chart_and_repeats_itself(study):
    search = ["--measure", "n_saccades", "--contrast", 2, 8, "--effect", 1, "--spread", 0.5]
    asked = ["power", study, *search, "--agent", "chance", "--pool", 12, "--sizes", "12,8", "--cohorts", 20]
    printed = succeeds(*asked).out
    assert "Assumed: effect 1, spread 0.5" in printed
    small, large = (list(map(float, line.split())) for line in printed.splitlines()[6:8])
    assert (small[0], large[0]) == (8, 12)
    assert small[2] <= small[1] < large[1] <= large[3]
    assert Image.open(study / "power.png").width > 600
    assert succeeds(*asked).out == printed
    assert not (study / "pilots").exists()


@pytest.fixture(scope="module")
def pilot(study, tmp_path_factory):
    return experiment.simulate(study, "chance", 10, out=tmp_path_factory.mktemp("pilot"))


def test_cohorts_can_come_from_sessions_already_run(study, pilot):
    curve = experiment.power(study, "score", ("UnValEqPre", "UnValUnPre"), pilot=pilot, sizes=[5], cohorts=10)
    means = experiment.read_tables(pilot).trials.groupby("condition")["score"].mean()
    assert curve.effect == pytest.approx(means["UnValUnPre"] - means["UnValEqPre"])


@pytest.mark.parametrize(
    ("task", "whose", "by", "levels"),
    [
        (None, "foraging", "condition", ("UnValEqPre", "UnValUnPre")),
        ("search", "search", "max_saccades", (2, 8)),
    ],
)
def test_a_measure_that_two_tasks_have_is_named_with_its_task(study, pilot, task, whose, by, levels):
    tables = experiment.read_tables(pilot)
    compared = question(study, "duration_s", levels, task=task).of(tables)
    assert str(compared) == f"duration_s in {whose}, {by} {levels[1]} minus {levels[0]}"
    own = tables.trials[tables.trials["task"] == whose]
    assert compared.sorted.values.tolist() == own["duration_s"].tolist()


def test_a_search_with_no_target_is_no_failure_to_find(study):
    trials = [
        SEARCH | {"trial": 1, "max_saccades": 2, "target_present": True},
        SEARCH | {"trial": 2, "max_saccades": 8, "target_present": False, "found": False},
        SEARCH | {"trial": 3, "max_saccades": 8, "target_present": True, "found": False},
    ]
    counted = question(study, "found", (2, 8)).of(tidy(trials)).sorted.cells
    assert (counted.means.tolist(), counted.counts.tolist()) == ([[1, 0]], [[1, 1]])


def test_the_measures_of_clicks_belong_to_their_own_trial():
    trials = [FORAGING_TRIAL | {"trial": trial, "n_clicks": count} for trial, count in ((2, 4), (1, 0))]
    clicks = [
        {"trial": 2, "click": click, "time_s": 1.5 * click, "outcome": outcome, "points": points}
        for click, outcome, points in ((1, "target", 8), (2, "target", 2), (3, "target", 2), (4, "blank", 0))
    ]
    targets = [{"trial": 2, "value": value} for value in (2, 8)]
    measured = analysis_of("foraging").trials(tidy(trials, clicks=clicks, targets=targets))
    names = ["last_click_s", "time_per_click_s", "top_share"]
    assert measured.loc[0, names].tolist() == pytest.approx([6, 1.5, 1 / 3])
    assert measured.loc[1, names].isna().all()


def test_a_pilot_plays_only_the_blocks_that_are_compared(make_study):
    names = ("UnValEqPre", "EqValUnPre", "UnValUnPre")
    blocks = [*({"task": "foraging", "condition": name} for name in names), {"task": "search"}]
    study = experiment.load_study(make_study(blocks=blocks))
    whole = Pilot(study, None, "chance", 0, "cpu", {})
    of_conditions = only_what_is_read(whole, question(study, "score", names[:2]).rehearsed()).study
    assert tuple(block.condition for block in of_conditions.protocol.blocks) == names[:2]
    assert only_what_is_read(whole, question(study, "score", (1, 2), "block").rehearsed()) is whole


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--measure", "normscore", "--contrast", "a", "b"], "The closest is norm_score"),
        (["--measure", "score", "--contrast", "UnValEqPre", "UnValUnPr"], "The closest is UnValUnPre"),
        (["--measure", "found", "--contrast", 2, 12], "Its levels: 2, 8"),
        (["--measure", "found", "--contrast", 2, 2], "two different levels"),
        (["--measure", "score", "--term", "conditon"], "The closest is condition"),
        ([*FORAGING, "--term", "condition"], "not both"),
        ([*FORAGING, "--by", "conditon"], "The closest is condition"),
        ([*FORAGING, "--task", "search"], "There is no measure norm_score"),
        ([*FORAGING, "--task", "posner"], "Its tasks: foraging, search"),
        ([*FORAGING, "--odds-ratio", 2], "is true or false"),
        ([*FORAGING, "--option", "parameters={fit}"], "has no parameters for guided"),
        ([*FORAGING, "--sizes", "ten"], "whole numbers"),
        ([*FORAGING, "--sizes", "1"], "from 3 to 1000"),
        ([*FORAGING, "--effect", "nan"], "effect must be"),
        ([*FORAGING, "--spread", "-1"], "spread must be"),
        ([*FORAGING, "--out", "power.docx"], ".png"),
        ([*FORAGING, "--agent", "chance", "--pilot", "elsewhere"], "not both"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_wrong_request_is_refused(study, arguments, message):
    fit = ROOT / "tests" / "fixtures" / "parameters-v1" / "fitted.json"
    assert message in refusal("power", study, *(str(each).format(fit=fit) for each in arguments))


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        pytest.param(made_up(9), "at least 10 participants", id="few-people"),
        pytest.param(made_up(20).assign(y=1.0), "exactly the same", id="constant"),
        pytest.param(made_up(20).assign(y=lambda t: t.index % 2), "exactly the same", id="equal-means"),
        pytest.param(
            made_up(20).assign(y=lambda t: t.index % 2 + t.x), "exactly the same", id="equal-effects"
        ),
        pytest.param(made_up(20, 2, scene_sd=1), "at least 3 scenes", id="few-scenes"),
    ],
)
def test_a_pilot_that_cannot_stand_for_a_population_is_refused(trials, message):
    with pytest.raises(GazeforageError, match=message):
        (TrialPopulation if trials["scene"].notna().any() else population_of)(trials)


def test_a_cohort_in_which_nobody_finds_is_a_failed_fit_and_no_detection():
    only_one_finds = made_up(12).assign(y=lambda trials: (trials.index == 0).astype(float))
    population = TrialPopulation(only_one_finds)
    nobody = only_one_finds[only_one_finds["participant"] > 0].assign(y=lambda trials: 0.1 * trials["x"])
    assert np.isnan(population.p_value(nobody))
    assert np.isnan(population.p_value(nobody.assign(y=nobody["y"] * (1 + nobody["participant"] / 100))))


@pytest.mark.slow
def test_a_contrast_of_the_scene_tables_conditions_treats_scenes_as_a_sample(two_kinds_of_scene):
    asked = {"by": "condition", "agent": "chance", "pool": 10, "sizes": [8], "cohorts": 10}
    curve = experiment.power(two_kinds_of_scene, "log_radius", ("tidy", "cluttered"), effect=5, **asked)
    assert curve.formula.endswith("(1 | scene)")
    assert curve.table["power"].item() == 1


def in_groups(trials, *, within):
    """Odd participants are the second group. With `within`, each keeps both levels, for an interaction."""
    group = trials["participant"] % 2
    if within:
        return trials.assign(group=group)
    return trials[trials["x"] == group]


def test_power_between_groups_is_that_of_the_two_sample_t_test():
    population = population_of(in_groups(made_up(1000), within=False))
    shift = 1.5 / np.sqrt((2**2 + 1 / 4) * 2 / 20)
    expected = stats.nct.sf(stats.t.ppf(0.975, 38), 38, shift)
    assert population.n_groups == 2
    assert_rejects(population, 40, expected, cohorts=400, effect=1.5)
    assert_rejects(population, 40, 0.05, cohorts=1000)


def test_power_of_a_mixed_interaction_is_that_of_a_t_test_on_differences():
    population = population_of(in_groups(made_up(1000, effect=3), within=True))
    shift = 0.5 / np.sqrt((2 / 4) * 2 / 15)
    assert_rejects(population, 30, stats.nct.sf(stats.t.ppf(0.975, 28), 28, shift), cohorts=400, effect=0.5)
    assert_rejects(population, 30, 0.05, cohorts=1000)


@pytest.mark.slow
def test_larger_odds_are_detected_more_often_and_even_odds_at_the_nominal_rate(make_study):
    study = make_study(blocks=[{"task": "search"}], search={"generated_scenes": 8, "budgets": {2: 1, 8: 1}})
    pilot = experiment.simulate(study, "nnelm-fitted", 40)
    asked = {"pilot": pilot, "sizes": [40], "cohorts": 1000}
    rates = [
        experiment.power(study, "found", (2, 8), odds_ratio=r, **asked).table["power"].item()
        for r in (1, 2, 6)
    ]
    assert 0.02 < rates[0] < 0.08 < rates[1] < rates[2]


@pytest.mark.slow
def test_an_impossible_effect_is_refused(study):
    assert "write 0.05" in refusal("power", study, "--measure", "found", "--contrast", 2, 8, "--effect", 5)
    asked = ["--agent", "random-target", "--pool", 10, "--effect", 0.6]
    assert "cannot be over 1" in refusal("power", study, *FORAGING, *asked)


def test_the_interval_of_a_power_is_wilsons():
    table = rejection_rates(
        population_of(made_up()), [3, 10, 300], effect=0.5, spread=None, alpha=0.05, cohorts=40, seed=0
    )
    for row in table.itertuples():
        expected = stats.binomtest(round(40 * row.power), 40).proportion_ci(method="wilson")
        assert (row.low, row.high) == pytest.approx(expected)


@pytest.mark.slow
def test_skipping_the_other_budgets_changes_nothing(make_study, tmp_path):
    study = make_study(
        blocks=[{"task": "search"}], search={"generated_scenes": 6, "budgets": {2: 1, 4: 1, 8: 1}}
    )
    whole = experiment.simulate(study, "human-like", 12, seed=0)
    spared, drawn = (
        experiment.power(study, "log_radius", (2, 8), cohorts=20, **how)
        for how in ({"pool": 12}, {"pilot": whole})
    )
    assert (spared.pilot_effect, spared.pilot_spread) == (drawn.pilot_effect, drawn.pilot_spread)
    loaded = experiment.load_study(study)
    asked = question(study, "log_radius", (2, 8)).rehearsed()
    run_pilot(only_what_is_read(Pilot(loaded, tmp_path, "human-like", 0, "cpu", {}), asked), 12, None)
    some, every = (experiment.read_tables(pilot).trials for pilot in (tmp_path, whole))
    is_played = some["status"] != "skipped"
    assert is_played.tolist() == (every["max_saccades"] != 4).tolist()
    times_s = [
        trials.loc[is_played, "location_time_s"] for trials in (some, every)
    ]  # they fall with practice
    np.testing.assert_allclose(*times_s, atol=0.002)


def test_between_groups_a_spread_adds_to_the_differences_between_people():
    population = population_of(in_groups(made_up(1000), within=False))
    shift = 1.5 / np.sqrt((2**2 + 1 / 4 + 0.5**2) * 2 / 20)
    assert_rejects(
        population, 40, stats.nct.sf(stats.t.ppf(0.975, 38), 38, shift), cohorts=2000, effect=1.5, spread=0.5
    )


def test_power_of_three_groups_is_that_of_the_noncentral_f():
    trials = made_up(900).query("x == 0").assign(x=lambda each: each["participant"] % 3)
    noncentrality = 10 * (1 + 0 + 1) / (2**2 + 1 / 4)  # ten people in each, at -1, 0 and 1
    expected = stats.ncf.sf(stats.f.ppf(0.95, 2, 27), 2, 27, noncentrality)
    assert_rejects(population_of(trials), 30, expected, cohorts=1000, effect=2)


def test_power_of_a_slope_is_that_of_a_t_test_on_slopes():
    rng, sizes = np.random.default_rng(2), np.array([4.0, 8, 24])
    factor = AnalysedFactor("size", ("4", "8", "24"), values=tuple(sizes))
    means = rng.normal(0, 3, (2000, 1)) + 0.3 * sizes + rng.normal(size=(2000, 3))
    people = np.arange(2000)
    cells = CellMeans(Crossing((factor,)), people, 0 * people, means, means * np.nan, np.ones((2000, 3)))
    population = Population(cells, Term((), factor))
    assert population.effect == pytest.approx(0.3, abs=0.01)
    shift = 0.04 * np.sqrt(20 * np.square(sizes - sizes.mean()).sum())
    assert_rejects(population, 20, stats.nct.sf(stats.t.ppf(0.975, 19), 19, shift), cohorts=1000, effect=0.04)


def test_a_skewed_measure_keeps_the_level_and_a_sparse_one_is_found_out():
    rng = np.random.default_rng(3)
    trials = made_up(100)
    skewed = population_of(trials.assign(y=rng.exponential(size=len(trials)) * (1 + 3 * trials["x"])))
    assert 0.035 < skewed.false_alarms(12, None, 0) < 0.065
    seldom = population_of(
        trials.assign(y=trials["x"] * np.select([trials.index == 4, trials.index == 12], [1, -1]))
    )
    assert not seldom.keeps_its_level(20, seldom.false_alarms(20, None, 0))


@pytest.fixture(scope="module")
def three_groups(make_study):
    group = {"varies": "participants", "levels": {name: {} for name in "abc"}}
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}]
    study = make_study(factors={"group": group}, blocks=blocks, foraging={"max_clicks": 6, "learn": "show"})
    return study, experiment.simulate(study, "random-target", 33)


@pytest.mark.slow
def test_a_size_counts_every_group_although_two_are_compared(three_groups):
    study, pilot = three_groups
    asked = {"pilot": pilot, "sizes": [60], "effect": 0.1}
    for curve in (
        experiment.power(study, "norm_score", ("a", "c"), by="group", **asked),
        experiment.power(study, "norm_score", term="group", **asked),
    ):
        assert curve.table["per_group"].tolist() == [20]


@pytest.mark.slow
def test_with_no_effect_given_there_are_curves_for_the_models_guess_and_for_half(three_groups):
    study, pilot = three_groups
    curve = experiment.power(study, "norm_score", pilot=pilot, sizes=[300])
    half = experiment.power(study, "norm_score", pilot=pilot, sizes=[300], effect=curve.effect / 2)
    assert curve.table["power_at_half"].item() == half.table["power"].item() < curve.table["power"].item()
    assert "the model's own guess" in str(curve)
    assert "guess" not in str(half)


@pytest.mark.slow
def test_a_pilot_of_another_design_is_refused(three_groups, tmp_path):
    study, pilot = three_groups
    (tmp_path / "rig.yaml").write_text((study / "rig.yaml").read_text())
    (tmp_path / "protocol.yaml").write_text((study / "protocol.yaml").read_text().replace(": 6", ": 7"))
    message = refusal("power", tmp_path, "--measure", "norm_score", "--pilot", pilot)
    assert all(words in message for words in ("--pilot: ", "another design", "max_clicks"))


@pytest.mark.slow
def test_an_agent_outside_its_range_is_refused_before_it_plays(make_study):
    blocks = [{"task": "foraging", "condition": name} for name in ("UnValEqPre", "UnValUnPre")]
    message = refusal("power", make_study(blocks=blocks, foraging={"shuffle_period_s": 0.5}), *FORAGING)
    assert all(words in message for words in ("outside the range", "shuffle_period_s", "10 or more people"))
