"""Groups, visits, questions and blocks that end early, in virtual time."""

import json
import re

import pytest
from all_rounder import AllRounder

from gazeforage.experiment import export, free_slot, read_tables, write_report
from gazeforage.stimuli import GazeforageError

BLOCK = {"task": "foraging", "condition": "UnValEqPre", "trials": 1}
QUICK = {"foraging": {"learn": "show", "max_clicks": 2, "shuffle_period_s": None}}
QUESTIONS = {
    "effort": {"text": "Hard?", "rating": 7, "labels": ["no", "yes"]},
    "plan": {"text": "A plan?", "choices": ["a", "=b"]},
}


def factor(varies, **more):
    return {"varies": varies, "levels": {"one": {}, "two": {"foraging": {"max_clicks": 3}}}, **more}


def text_of_report(lab, tmp_path):
    page = write_report(lab.folder, tmp_path / "report.html").read_text(encoding="utf-8")
    return " ".join(re.sub(r"<[^>]*>", " ", page).split())


@pytest.mark.slow
def test_groups_are_dealt_in_turn_and_balance_counts_only_sessions_that_count(make_lab, tmp_path):
    factors = {"group": factor("participants"), "kind": {"varies": "blocks", "levels": {"a": {}, "b": {}}}}
    lab = make_lab(factors=factors, blocks=[BLOCK | {"cross": ["kind"]}], rig={"tracker": "none"}, **QUICK)
    for number in range(1, 5):
        lab.run(f"p{number}", volunteer=AllRounder())
    free_slot(lab.folder, "p4", note="Fell asleep")
    tables = read_tables(lab.folder)
    assert tables.participants[["group", "slot"]].values.tolist() == [
        ["one", 1],
        ["two", 1],
        ["one", 2],
        ["two", 2],
    ]
    assert "".join(tables.trials.kind) == "ababbaba"
    assert list(tables.trials.n_clicks) == [2, 2, 3, 3] * 2
    report = text_of_report(lab, tmp_path)
    assert "For group = one: Balanced" in report
    assert "For group = two: The 2 orders of the design are not yet used equally. That takes 1 more" in report
    assert "Where group was two, a trial ended after 3 clicks" in report
    assert "by kind and group" in report
    lab.run("p5", volunteer=AllRounder())
    assert read_tables(lab.folder).participants.iloc[-1][["group", "slot"]].tolist() == ["two", 2]


@pytest.mark.slow
def test_a_level_that_is_asked_for_must_be_given_and_cannot_change(make_lab):
    lab = make_lab(factors={"age": factor("participants", ask=True)}, blocks=[BLOCK, BLOCK], **QUICK)
    with pytest.raises(GazeforageError, match="age"):
        lab.run()
    lab.run(fields={"age": "two"}, trials=1, volunteer=AllRounder())
    with pytest.raises(GazeforageError, match="two"):
        lab.run(fields={"age": "one"}, resume=True)
    lab.run(resume=True, volunteer=AllRounder())
    assert list(read_tables(lab.folder).trials.n_clicks) == [3, 3]
    assert lab.host.texts.count("!V TRIAL_VAR age two") == 2


@pytest.mark.slow
def test_a_visit_ends_the_launch_and_is_a_session_in_bids(make_lab, tmp_path):
    blocks = [BLOCK, BLOCK | {"visit": 2}, {"task": "questions", "visit": 2, "questions": QUESTIONS}]
    lab = make_lab(blocks=blocks, **QUICK)
    assert "--resume" in str(lab.run(volunteer=AllRounder()))
    assert list(read_tables(lab.folder).participants.status) == ["unfinished"]
    lab.run(resume=True, volunteer=AllRounder())
    tables = read_tables(lab.folder)
    assert list(tables.participants.status) == ["complete"]
    assert tables.trials[["visit", "segment"]].values.tolist() == [[1, 1], [2, 2]]
    assert tables.answers[["block", "question", "answer"]].values.tolist() == [
        [3, "effort", "3"],
        [3, "plan", "=b"],
    ]
    export(lab.folder, tmp_path / "bids", "bids")
    names = sorted(path.name for path in (tmp_path / "bids").rglob("*_beh.tsv"))
    assert [name.split("_")[1:3] for name in names] == [
        ["ses-1", "task-foraging"],
        ["ses-2", "task-foraging"],
        ["ses-2", "task-questions"],
    ]
    assert "effort 3 1 3 (1)" in text_of_report(lab, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "until",
    [{"time_s": 1.7}, {"points": 12}, {"mean": "n_clicks", "at_least": 2, "of_last": 3}],
    ids=json.dumps,
)
def test_a_block_that_ends_early_is_resumed_with_what_it_had(make_lab, until):
    foraging = QUICK["foraging"] | {"conditions": {"Even": {"values": [2]}}}
    blocks = [{"task": "foraging", "condition": "Even", "trials": 9, "until": until}, BLOCK]
    lab = make_lab(blocks=blocks, block_order="fixed", foraging=foraging, rig={"tracker": "none"})
    lab.run(trials=1, volunteer=AllRounder(pace=4))
    lab.run(resume=True, volunteer=AllRounder(pace=4))
    trials = read_tables(lab.folder).trials
    assert list(trials.block) == [1, 1, 1, 2]
    if "time_s" in until:
        assert trials.duration_s[:3].sum() == pytest.approx(1.7, abs=1 / 60)
        assert (trials.status[2], trials.end_reason[2]) == ("complete", "time")


def test_a_session_cannot_change_its_tracker(make_lab):
    lab = make_lab(blocks=[BLOCK, BLOCK], **QUICK)
    lab.run(trials=1, volunteer=AllRounder())
    with pytest.raises(GazeforageError, match="Resume it with --tracker eyelink"):
        lab.run(resume=True, tracker="none")
    assert len(list((lab.folder / "data" / "p01").glob("journal-*"))) == 1
