"""Answers that a design means to be right or wrong can be scored in every trial."""

import pytest
from PIL import Image

from gazeforage.experiment import check_study, load_study, read_tables, simulate
from gazeforage.protocols.planning.plan import Plan
from gazeforage.stimuli import GazeforageError

YES_NO = {"answer_keys": {"y": "yes", "n": "no"}}
BLOCK = {"task": "search", "trials": 2}


@pytest.fixture
def with_table(make_study, tmp_path):
    def make(*rows):
        Image.new("RGB", (800, 600), "red").save(tmp_path / "a.png")
        Image.new("RGB", (800, 600), "blue").save(tmp_path / "b.png")
        header = "image,xmin,ymin,xmax,ymax,cue_text,correct_answer"
        (tmp_path / "scenes.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return make_study(folder=tmp_path, blocks=[BLOCK], search=YES_NO | {"scenes": "scenes.csv"})

    return make


@pytest.mark.parametrize(
    "search",
    [
        YES_NO | {"absent_share": 0.5},
        YES_NO | {"feedback": True},
        {"answer_keys": {"f": "present", "j": "abesnt"}},
        {"answer_keys": {"f": "present"}, "absent_share": 0.5},
    ],
    ids=["absent-targets", "feedback", "misspelt", "no-key-for-absent"],
)
def test_answers_that_cannot_be_scored_are_refused(make_study, search):
    with pytest.raises(GazeforageError, match=r"line \d+, search.answer_keys: .*cannot be scored.*`present`"):
        load_study(make_study(blocks=[BLOCK], search=search))


@pytest.mark.parametrize(("search", "message"), [(YES_NO, "cannot be scored"), ({}, "no answer is asked")])
def test_a_block_cannot_end_by_a_correctness_that_is_never_known(make_study, search, message):
    block = BLOCK | {"until": {"mean": "correct", "at_least": 1, "of_last": 2}}
    with pytest.raises(GazeforageError, match=message):
        load_study(make_study(blocks=[block], search=search))


@pytest.mark.parametrize("second", ["b.png,,,,,cup,", "b.png,10,10,40,40,cup,"], ids=["absent", "present"])
def test_a_row_without_its_right_answer_is_named(with_table, second):
    with pytest.raises(GazeforageError, match=r"cannot be scored for b\b"):
        load_study(with_table("a.png,10,10,40,40,cup,yes", second))


def test_any_answers_are_scored_by_a_whole_column(with_table):
    trials = read_tables(
        simulate(with_table("a.png,10,10,40,40,cup,yes", "b.png,,,,,cup,no"), "chance", 4)
    ).trials
    assert list(trials.correct) == list((trials.answer == "yes") == trials.target_present)


def test_a_choice_with_no_right_answer_runs_and_check_says_so(make_study):
    said = check_study(make_study(blocks=[BLOCK], search={"answer_keys": {"f": "calm", "j": "busy"}}))
    assert "`correct` will be empty" in said
    assert "`correct`" not in check_study(make_study(search={"answer_keys": {"space": "done"}}))


def test_a_stored_protocol_with_such_answers_is_still_planned(make_study):
    study = load_study(make_study(blocks=[BLOCK], search={"absent_share": 0.5}))
    stored = study.protocol.model_dump(mode="json")
    stored["search"] |= YES_NO
    assert Plan(type(study.protocol).model_validate(stored), study.catalogue, 1).n_trials == 2
