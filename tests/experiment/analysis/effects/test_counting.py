"""Which trials and people count, and the plan that says so."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from commands import refusal, succeeds
from scipy import stats
from tidy import FORAGING, SEARCH, tidy

from gazeforage.experiment import analyse, freeze, measures, simulate
from gazeforage.experiment.analysis.effects.offers import check_plan, offers
from gazeforage.experiment.study.analysis_plan import STARTER
from gazeforage.stimuli import GazeforageError


def numbered(base, rows, **of_all):
    return [base | of_all | {"trial": trial} | row for trial, row in enumerate(rows, start=1)]


def cell(analysis, measure):
    return analysis.cells.query("measure == @measure")[["mean", "n"]].iloc[0].tolist()


def left_out(analysis, measure=None):
    excluded = analysis.excluded
    own = excluded[excluded["measure"].fillna("") == (measure or "")]
    return dict(zip(own["trial"], own["rule"], strict=True))


ANSWERS = tidy(
    numbered(
        SEARCH,
        [
            {"answer_time_s": 1.0},
            {"answer_time_s": 2.0, "flags": "dropped_frames|track_loss"},
            {"answer_time_s": 0.1, "correct": False},
            {"answer_time_s": 5.5, "late": True},
            {"answer": None, "correct": False, "late": None},
            {"answer_time_s": 9.0, "practice": True},
            {"answer_time_s": 9.0, "status": "interrupted"},
        ],
        answer="present",
        correct=True,
        late=False,
        target_present=True,
        memory_set=1,
    )
)


def test_an_answer_time_counts_right_answers_in_time_and_keeps_flagged_trials():
    analysis = analyse(ANSWERS)
    assert cell(analysis, "answer_time_s") == [1.5, 2]
    assert cell(analysis, "correct") == [0.6, 5]
    assert left_out(analysis, "answer_time_s") == {3: "errors", 4: "late", 5: "errors"}
    assert left_out(analysis) == {6: "practice", 7: "cut_short"}
    assert "errors and missed deadlines; late answers. Flagged trials stay in." in str(analysis)
    assert measures.times_by_set_size(ANSWERS)["answer_time_s"].tolist() == [1.5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("keep: late", [8.5 / 3, 3]),
        ("keep: [errors, late]", [2.15, 4]),
        ("leave_out: {flags: track_loss}", [1, 1]),
        ("leave_out: {flags: any}", [1, 1]),
        ("leave_out: {flags: no_vsync}", [1.5, 2]),
        ("leave_out: {trials: {column: answer_time_s, below: 1.5}}", [2, 1]),
        ("leave_out: {trials: [{column: trial, equals: [1, 3]}]}", [2, 1]),
        ("{keep: [errors, late], leave_out: {beyond_sd: 1.3}}", [3.1 / 3, 3]),
    ],
)
def test_the_plan_is_the_one_place_to_change_that(plan, text, expected):
    assert cell(analyse(ANSWERS, plan=plan(text)), "answer_time_s") == pytest.approx(expected)


def test_time_in_a_patch_counts_those_left_by_choice_and_says_how_many_were_not():
    ends = [("left", 1.0), ("no_targets", 9.0), ("left", 2.0), ("time", 3.6)]
    rows = [{"end_reason": reason, "duration_s": time_s} for reason, time_s in ends]
    tables = tidy(numbered(FORAGING, rows, block=1, planned_travel_s=2.0, score=1))
    analysis = analyse(tables)
    assert cell(analysis, "patch_time_s") == [1.5, 2]
    assert "not left by choice (2, or 50.0%)" in str(analysis)
    assert measures.patch_visits(tables)["patch_time_s"].mean() == 1.5


@pytest.mark.parametrize(("limit_s", "charged_s"), [(120, 120), (500, 105.8), (None, 105.8)])
def test_a_blocks_rate_is_over_the_time_that_was_charged(limit_s, charged_s):
    rows = [{"duration_s": 45.8}, {"duration_s": 40.0}]
    patches = numbered(FORAGING, rows, block=1, planned_travel_s=20.0, score=30, end_reason="left")
    rates = measures.patch_visits(tidy([each | {"block_limit_s": limit_s} for each in patches]))["block_rate"]
    assert rates.tolist() == pytest.approx([60 / charged_s] * 2)


@pytest.mark.parametrize(
    ("attempt", "text", "score", "time_s"),
    [(2, "version: 1", 1.0, 10), (2, "keep: distractor", 0.6, 6), (1, "version: 1", 0.6, 10)],
    ids=["restarted", "kept", "ended-for-good"],
)
def test_an_attempt_that_a_distractor_ended(plan, attempt, text, score, time_s):
    rows = [
        {"end_reason": "distractor", "norm_score": 0.2, "duration_s": 2.0, "attempt": 1},
        {"end_reason": "no_targets", "norm_score": 1.0, "duration_s": 10.0, "attempt": attempt},
    ]
    analysis = analyse(tidy(numbered(FORAGING, rows)), plan=plan(text))
    assert (cell(analysis, "norm_score")[0], cell(analysis, "duration_s")[0]) == (score, time_s)


def test_d_prime_pools_over_the_targets_presence():
    said = [(True, "present")] * 8 + [(True, "absent")] * 2 + [(False, "present")] + [(False, "absent")] * 9
    analysis = analyse(tidy(numbered(SEARCH, [{"target_present": there, "answer": a} for there, a in said])))
    assert cell(analysis, "d_prime") == pytest.approx(
        [stats.norm.ppf(8.5 / 11) - stats.norm.ppf(1.5 / 11), 20]
    )


def test_dwell_first_saccades_and_the_circle():
    rows = [
        {"first_saccade_to": "red", "response_x_px": 530, "radius_px": 50},
        {"first_saccade_to": None, "response_x_px": 590, "radius_px": 70},
    ]
    looks = [(1, "red", 0.2), (1, "target", 0.3), (1, "red", 0.1), (2, None, 0.4)]
    fixations = [{"trial": trial, "kind": kind, "duration_s": time_s} for trial, kind, time_s in looks]
    trials = numbered(SEARCH, rows, first_saccade_latency_s=0.2, response_y_px=400)
    analysis = analyse(tidy(trials, fixations=fixations))
    names = ("dwell_red_s", "first_saccade_to_red", "click_error_px", "radius_px", "covered")
    assert [cell(analysis, name)[0] for name in names] == pytest.approx([0.15, 0.5, 60, 60, 0.5])


def test_people_are_left_out_by_rule_or_by_id_and_everyone_is_accounted_for(answers, plan):
    tables = answers([{}] * 6, {"view": ["far", "near"]})
    tables.trials.loc[
        tables.trials.eval("participant == 'p1' and trial % 2 == 0", engine="python"), "correct"
    ] = False
    text = "factors: view\nleave_out: {participants: {measure: correct, below: 0.7}, ids: {p4: fell asleep}}"
    analysis = analyse(tables, plan=plan(text))
    assert analysis.people.startswith("6 participants took part. 2 were excluded (")
    assert all(
        each in analysis.people for each in ("p1: mean correct below 0.7", "p4: fell asleep", "left 4")
    )
    assert set(analysis.cells["participant"]) == {"p0", "p2", "p3", "p5"}


@pytest.mark.slow
def test_a_mixed_model_gives_numbers_a_slope_names_levels_and_knows_a_picture_in_two_rows(answers):
    trials = answers([{}] * 6, {"set_size": ["6", "12", "18"], "view": ["window", "full"]}, repeats=2).trials
    trials = trials.assign(scene="s" + trials["trial"].astype(str), picture=(trials["trial"] % 6).astype(str))
    model = measures.mixed_model(trials, "answer_time_s ~ set_size * view")
    assert list(model.effects.index[1:]) == ["set_size", "view[window]", "set_size:view[window]"]
    assert model.formula.endswith("(1 | picture)")
    plain = measures.mixed_model(trials.assign(scene=None, picture=None), "answer_time_s ~ set_size + view")
    means = trials.groupby("view")["answer_time_s"].mean()
    slope = np.polyfit(trials["set_size"].astype(float), trials["answer_time_s"], 1)[0]
    assert plain.effects["estimate"][1:].tolist() == pytest.approx([slope, means["window"] - means["full"]])


KEYS = {"answer_keys": {"f": "present", "j": "absent"}, "budgets": None, "reports": [], "start": "centre"}


@pytest.fixture(scope="module")
def played(make_study):
    """A study of two rounds, in which `side` only says what the right answer is."""
    sides = {name: {"search": {"correct_answer": name}} for name in ("left", "right")}
    array = {"kinds": {"target": {"shape": "T"}, "other": {"shape": "L"}}, "rows": 3, "columns": 3}
    study = make_study(
        factors={
            "set_size": {"varies": "trials", "sets": "search.array.size", "levels": [3, 5, 8]},
            "side": {"varies": "trials", "levels": sides},
        },
        blocks=[{"task": "search", "trials": 6, "times": 4, "cross": ["set_size", "side"]}],
        search=KEYS | {"array": array, "answer_keys": {"f": "left", "j": "right"}, "time_limit_s": 5},
    )
    simulate(study, "chance", 3)
    return study


@pytest.fixture
def study(played, tmp_path):
    return shutil.copytree(played, tmp_path / "study")


def with_plan(study, text):
    (study / "analysis.yaml").write_text(text, "utf-8")
    return study / "pilots" / "chance"


@pytest.mark.slow
def test_the_command_writes_the_files_of_the_design_with_no_plan(study, tmp_path):
    printed = succeeds("analyse", study / "pilots" / "chance", "--out", tmp_path / "out").out
    assert "pooled over side" in printed
    assert "not fitted to people" in printed
    for name in ("cells.csv", "excluded.csv", "analysis.R"):
        assert (tmp_path / "out" / name).stat().st_size
    effects, slopes = (pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("effects", "slopes"))
    assert set(effects["term"]) == set(slopes["factor"]) == {"set_size"}
    assert not effects["planned"].any()
    assert [term.name for term in offers(study)[0].terms] == ["set_size", "set_size.slope"]


@pytest.mark.slow
def test_repetitions_are_grouped_into_epochs(study):
    cells = analyse(with_plan(study, "{repetitions_per_epoch: 3, measures: duration_s}")).cells
    assert cells.groupby("epoch")["n"].first().to_dict() == {"1": 6, "2": 2}


@pytest.mark.slow
def test_what_was_not_frozen_is_marked(study):
    pilot = with_plan(study, "measures: answer_time_s")
    design = freeze(study)
    assert json.loads((study / "frozen.json").read_text())["design"] == design

    def planned(text):
        analysis = analyse(with_plan(study, text))
        return {finding.measure for finding in analysis.findings if finding.planned}

    assert planned("measures: [duration_s, answer_time_s]") == {"answer_time_s"}
    assert "Search duration (s) (not planned)" in str(analyse(pilot))
    assert planned("{measures: answer_time_s, leave_out: {ids: {P9: left}}}") == {"answer_time_s"}
    assert planned("{measures: answer_time_s, leave_out: {beyond_sd: 2}}") == set()
    assert "has changed since" in refusal("freeze", study)
    (study / "analysis.yaml").unlink()
    assert [(each.measure, each.planned) for each in analyse(pilot).findings] == [("answer_time_s", True)]
    assert freeze(study) == design


@pytest.mark.slow
def test_each_fault_of_a_plan_is_named_at_its_line(study):
    lines = [
        ("measures: answer_time", "The closest is answer_time_s"),
        ("factors: [setsize, epoch]", "The closest is set_size"),
        ("keep: error", "The closest is errors"),
        ("leave_out:", None),
        ("  flags: trackloss", "The closest is track_loss"),
        ("  trials: [{column: answer, below: 1}]", "does not hold numbers"),
        ("  participants: [{measure: correct, below: 70}]", "write 0.7"),
    ]
    pilot = with_plan(study, "\n".join(line for line, _ in lines))
    for check in (lambda: check_plan(study), lambda: analyse(pilot), lambda: freeze(study)):
        with pytest.raises(GazeforageError) as fault:
            check()
        for number, (_, message) in enumerate(lines, start=1):
            assert not message or any(
                f"line {number}," in each and message in each for each in fault.value.args
            )
    assert not (study / "frozen.json").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2", "newer"),
        ("version: 1\nmesures: correct", "line 2"),
        ("leave_out: {ids: [P3]}", "with its reason"),
        ("leave_out: {trials: {column: trial}}", "give either"),
        ("leave_out: {trials: {column: trial, below: 3, above: 1}}", "leaves out everything"),
        ("{factors: view, repetitions_per_epoch: 2}", "would do nothing"),
    ],
)
def test_a_plan_that_cannot_be_meant_is_refused(plan, text, message):
    with pytest.raises(GazeforageError, match=message):
        analyse(ANSWERS, plan=plan(text))


def test_the_starter_changes_nothing(plan):
    pd.testing.assert_frame_equal(analyse(ANSWERS, plan=plan(STARTER)).cells, analyse(ANSWERS).cells)
