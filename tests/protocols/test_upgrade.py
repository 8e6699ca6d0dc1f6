"""An older protocol keeps its meaning, and may use every setting."""

import json
from pathlib import Path

import pytest
from by_hand import CATALOGUE, plan_of
from meanings import meaning_of

from gazeforage.protocols import Protocol, SettingError, Settings, Task
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.schema.sections import as_if_installed
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION

STORED = Path(__file__).parents[1] / "fixtures" / "protocols-v2"
MEANINGS = json.loads((STORED / "meanings.json").read_text(encoding="utf-8"))
BLOCKS = [{"task": "foraging", "condition": "UnValEqPre"}, {"task": "search", "trials": 4}]
BEFORE_VERSION_3 = [
    ("foraging", "ends_when_empty", True, None),
    ("foraging", "hit", "square", "outline"),
    ("foraging", "backing", "white", None),
    ("search", "late_answers", True, False),
    ("search", "odd_absent_trial", "present", "alternates"),
]


def protocol(version=PROTOCOL_VERSION, **settings):
    return Protocol(**{"version": version, "blocks": BLOCKS, **settings})


@pytest.mark.slow
@pytest.mark.parametrize("name", MEANINGS)
def test_a_stored_protocol_keeps_its_digest_trials_and_instructions(name, tmp_path):
    assert meaning_of(STORED / f"{name}.yaml", tmp_path) == MEANINGS[name]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("task", "key", "old", "new"), BEFORE_VERSION_3)
def test_an_old_default_is_written_out_and_can_be_changed(version, task, key, old, new):
    assert getattr(protocol().of(task), key) == new
    assert getattr(protocol(version).of(task), key) == old
    said, changed = (protocol(version, **{task: {key: value}}) for value in (old, new))
    assert getattr(changed.of(task), key) == new
    assert design_digest(said, CATALOGUE) == design_digest(protocol(version), CATALOGUE)
    assert design_digest(changed, CATALOGUE) != design_digest(said, CATALOGUE)
    assert design_digest(protocol(**{task: {key: old}}), CATALOGUE) != design_digest(protocol(), CATALOGUE)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_protocol_comes_back_from_a_journal_as_it_went_in(version):
    first = protocol(version, foraging={"hit": "outline"})
    assert Protocol.model_validate(first.model_dump(mode="json")) == first


def test_version_1_gives_no_hints_and_takes_every_press():
    first = protocol(1, look={"hints": True})
    assert (first.look.hints, first.dead_time_s) == (False, None)
    assert (protocol(2).look.hints, protocol(2).dead_time_s) == (True, 0.15)


def test_version_1_may_have_factors():
    factors = {"pace": {"varies": "trials", "levels": {"slow": {}, "fast": {"foraging": {"max_clicks": 3}}}}}
    (block,) = plan_of([BLOCKS[0] | {"cross": "pace", "trials": 4}], version=1, factors=factors).blocks
    assert sorted(cell.settings.foraging.max_clicks for cell in block.cells) == [3, 3, 20, 20]


@pytest.mark.parametrize(
    ("block", "search"),
    [
        ({"cross": "cue"}, {}),
        ({"order": "table"}, {}),
        ({"set": {"search": {"budgets": {3: 1}}}}, {}),
        ({"set": {"search": {"condition": "rooms"}}}, {}),
        ({"practice": True, "spare_scenes": True}, {}),
        ({}, {"absent_share": 0.5}),
        ({}, {"budgets": None}),
    ],
)
def test_random_dealing_refuses_what_it_would_pass_over(block, search):
    factors = {"cue": {"varies": "trials", "levels": {"long": {}, "short": {"search": {"cue_s": 1}}}}}
    with pytest.raises(SettingError, match="dealing: rotated"):
        plan_of([BLOCKS[1] | block], version=1, factors=factors, search=search)


@pytest.mark.parametrize(
    "change",
    [
        {"texts": {"go_on": "Press space"}},
        {"look": {"text_px": 30}},
        {"start_dot": {"dwell_s": 0.5}},
        {"breaks": {"every_trials": 3}},
        {"dead_time_s": 0.2},
        {"seed": 1},
        {"language": "es"},
        {"block_order": "fixed"},
        {"same_stimuli": True},
        {"goodbye_s": 1},
        {"foraging": {"conditions": {"UnValEqPre": {"values": [1, 2]}}}},
        {"search": {"dealing": "random"}},
        {"blocks": BLOCKS[::-1]},
        {"blocks": [BLOCKS[0] | {"practice": True}, BLOCKS[1]]},
    ],
    ids=str,
)
def test_whatever_a_participant_would_meet_changes_the_digest(change):
    assert design_digest(protocol(**change), CATALOGUE) != design_digest(protocol(), CATALOGUE)


class Tapping(Task):
    name = "tapping"

    class Settings(Settings):
        BLOCK_KEYS = ("times", "rows")

        times: int = 7
        rows: int = 2


def test_an_older_block_key_of_another_packages_task_stays_that_tasks():
    with as_if_installed(Tapping):
        typed = Protocol(version=2, blocks=[{"task": "tapping", "times": 3, "rows": 4}, {"task": "tapping"}])
        for read in (typed, Protocol.model_validate(typed.model_dump(mode="json"))):
            own = [block.design.settings.of("tapping") for block in plan_of(**read.model_dump()).blocks]
            assert [(each.times, each.rows) for each in own] == [(3, 4), (7, 2)]
