"""`guided` searches arrays under the real rules, also where the display changes or goes."""

import json

import numpy as np
import pytest
from array_studies import BY_KEYS, answering, by_trial, write_array_study
from array_textbook import CONTRASTS, means_of

from gazeforage.agents.guided import searching
from gazeforage.agents.guided.glance import Glance
from gazeforage.agents.guided.parameters import (
    SEARCH_SECTION,
    SHIPPED_FILE,
    GuidedParameters,
    SearcherTraits,
    read_search_habits,
    searcher_traits,
)
from gazeforage.agents.parameters import write_parameters
from gazeforage.experiment import fit, read_tables, simulate
from gazeforage.experiment.fitting import arrays
from gazeforage.experiment.fitting.arrays import TypicalCohort
from gazeforage.experiment.fitting.moments import even_scores

pytestmark = pytest.mark.slow

HABITS, _ = read_search_habits(SHIPPED_FILE)
LETTERS = {"target": {"shape": "T"}, "other": {"shape": "L", "rotation": {"any_of": [0, 90, 180, 270]}}}
POP_OUT = {"target": {"shape": "disc", "colour": "red"}, "other": {"shape": "disc", "colour": "lime"}}
DETECT = BY_KEYS | {"answer_keys": {"f": "present", "j": "absent"}, "absent_share": 0.5}


def study_of(folder, kinds, search=DETECT, *, trials=40, factors=None, **array):
    array = {
        "rows": 5,
        "columns": 5,
        "area_deg": [20, 20],
        "item_deg": 1.2,
        "size": 12,
        "kinds": kinds,
    } | array
    block = {"task": "search", "trials": trials, "cross": list(factors or ())}
    return write_array_study(
        folder, {"factors": factors or {}, "blocks": [block], "search": search | {"array": array}}
    )


def played(folder, *arguments, **more):
    return TypicalCohort(study_of(folder, *arguments, **more), 1).play(HABITS)


@pytest.mark.parametrize(
    "name", [name for name in CONTRASTS if "prevalence" not in name and "pictures" not in name]
)
def test_a_textbook_effect_has_its_sign(name, tmp_path):
    less, more = means_of(CONTRASTS[name], tmp_path, HABITS, 1)
    assert more > less


def test_a_target_that_looks_like_its_distractors_is_not_found(tmp_path):
    kinds = {
        "target": {"shape": "bar", "rotation": {"normal": [0, 10]}},
        "other": {"shape": "bar", "rotation": {"normal": [0.1, 10]}},
    }
    assert played(tmp_path, kinds, trials=60, size=6).trials["correct"].mean() < 0.7


def test_an_answer_may_depend_on_where_the_target_is(tmp_path):
    side = by_trial(
        {"left": answering("left", places=[1, 6, 11]), "right": answering("right", places=[5, 10, 15])}
    )
    search = BY_KEYS | {"answer_keys": {"left": "left", "right": "right"}}
    assert played(tmp_path, POP_OUT, search, factors={"side": side}).trials["correct"].mean() > 0.9


def test_a_pop_out_survives_a_brief_exposure_and_a_t_does_not(tmp_path):
    brief = DETECT | {"show_s": 0.1, "mask_s": 0.1}
    easy, hard = (
        played(tmp_path / str(n), kinds, brief).trials for n, kinds in enumerate((POP_OUT, LETTERS))
    )
    assert easy["correct"].mean() > 0.85 > 0.7 > hard["correct"].mean()


def test_its_click_and_circle_come_from_what_it_saw(tmp_path):
    search = {"cue": "none", "start": "centre", "budgets": {1: 1, 8: 1}}
    trials = played(tmp_path, LETTERS, search, size=20).trials
    error_px = np.hypot(*(trials[f"response_{axis}_px"] - trials[f"target_{axis}_px"] for axis in "xy"))
    for values in (error_px, trials["radius_px"]):
        found, not_found = (values[trials["found"] == each].median() for each in (True, False))
        assert not_found > 2 * found


@pytest.mark.parametrize(
    "search",
    [
        pytest.param({"looks": {"on_s": 0.1, "off_s": 0.5}}, id="looks"),
        pytest.param({"window": {"radius_deg": 2}}, id="window"),
        pytest.param({"window": {"radius_deg": 2, "hides": "inside"}}, id="scotoma"),
        pytest.param({"array": {"shuffle_period_s": 0.3}}, id="shuffles"),
        pytest.param({"array": {"speed_deg_s": 30}}, id="fast-drift"),
    ],
)
def test_what_hides_or_moves_the_items_slows_it(search, tmp_path):
    array = search.get("array", {})
    plain, hindered = (
        played(
            tmp_path / name, LETTERS, DETECT | {"absent_share": 0.2} | own, trials=30, size=8, **more
        ).trials
        for name, own, more in (("plain", {}, {}), ("hindered", search, array))
    )
    assert hindered["answer_time_s"].mean() > 1.1 * plain["answer_time_s"].mean()
    assert hindered["correct"].mean() > 0.7


def test_a_change_on_a_saccade_comes_in_its_flight(tmp_path):
    changes = [{"when": {"saccade": 1}, "kinds": ["target"], "set": {"visible": True}}]
    kinds = LETTERS | {"target": {"shape": "T", "visible": False}}
    trials = played(tmp_path, kinds, DETECT | {"changes": changes, "absent_share": 0.2}, trials=20).trials
    assert trials["correct"].mean() > 0.75
    assert not trials["flags"].str.contains("change_missed_saccade").any()


def test_the_same_pixels_from_half_as_far_are_another_display(tmp_path):
    in_pixels = {"area_deg": None, "item_deg": None, "area_px": [900, 900], "item_px": 40}
    times_s = []
    for distance_cm in (80, 40):
        study = study_of(tmp_path / str(distance_cm), LETTERS, trials=60)
        protocol = json.loads((study.folder / "protocol.yaml").read_bytes())
        protocol["search"]["array"] = {
            k: v for k, v in (protocol["search"]["array"] | in_pixels).items() if v
        }
        (study.folder / "protocol.yaml").write_text(json.dumps(protocol), encoding="utf-8")
        (study.folder / "rig.yaml").write_text(f"version: 1\ndistance_cm: {distance_cm}\n", encoding="utf-8")
        times_s.append(read_tables(simulate(study.folder, "human-like")).trials["answer_time_s"].mean())
    assert times_s[1] > 1.05 * times_s[0]


def test_a_batch_of_searches_takes_as_long_as_the_agent_does_under_the_rules(tmp_path):
    calm = HABITS.model_copy(update={"search_noise": 0, "remainder_noise": 0})
    cohort = TypicalCohort(study_of(tmp_path, LETTERS, trials=200, size=6), 1, keeps_searches=True)
    trials = cohort.play(calm).trials
    glances, expected = zip(*cohort.searches[0] * 10, strict=True)
    glance = Glance(*map(np.concatenate, zip(*glances, strict=True)))
    traits = SearcherTraits(*(each.repeat(2000) for each in searcher_traits(calm, even_scores(1))))
    draws = np.random.default_rng(0).random((30, searching.N_STEP_DRAWS, 2000))
    time_s, _ = searching.search_to_the_end(
        calm, searching.prospect_of(calm, traits, glance, np.zeros(2000)), draws
    )
    time_s += searching.answering(calm, traits, glance, np.array(expected))[0]
    for is_present in (True, False):
        real_s = trials.loc[trials["target_present"] == is_present, "answer_time_s"]
        assert time_s[(glance.target >= 0) == is_present].mean() == pytest.approx(
            real_s.mean(), abs=3 * real_s.sem()
        )


def test_a_fit_to_a_few_slow_people_slows_the_pilot(tmp_path, monkeypatch):
    slow = HABITS.model_dump() | {"pace": 1.5, "remainder_s": 1.4 * HABITS.remainder_s}
    write_parameters(tmp_path / "slow.json", {SEARCH_SECTION: GuidedParameters(slow, [])}, fitted_to="a test")
    study = study_of(tmp_path / "s", LETTERS, size=4, trials=30)

    def pilot(name, **options):
        return read_tables(simulate(study, "human-like", 5, out=tmp_path / name, options=options, jobs=1))

    people = pilot("people", parameters=str(tmp_path / "slow.json"))
    monkeypatch.setattr(arrays, "SIMULATED_TRIALS", 90)
    out = fit(study, tmp_path / "found.json", scanpaths=people)
    theirs, before, after = (
        tables.trials["answer_time_s"].mean()
        for tables in (people, pilot("before"), pilot("after", parameters=str(out)))
    )
    assert abs(after - theirs) < 0.5 * abs(before - theirs)
