"""A journal or an amendment, cut or changed at any byte, blocks nobody and hides nothing."""

import logging
import random
import shutil

import pytest
from stored import FIXTURES, copy_of
from virtual_lab import EYELINK, VirtualLab

from gazeforage.experiment import export, free_slot, relabel
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.records.tables.reading import rows_of
from gazeforage.protocols.tasks.foraging.rules import ForagingRules
from gazeforage.stimuli import GazeforageError

SMALL = {"rows": 4, "columns": 4, "max_clicks": 3, "conditions": {"C": {"values": [2, 9], "items": 9}}}


@pytest.fixture(scope="module")
def recorded(make_study):
    """p01 has two launches and amendments; p02 is the bystander."""
    blocks = [{"task": "foraging", "condition": "C", "trials": 1}, {"task": "search"}]
    search = {"generated_scenes": 2, "cue_s": 0.1, "budgets": {2: 1}}
    foraging = SMALL | {"pictures": str(FIXTURES / "own-names-v1" / "pictures"), "distractor_types": 2}
    fields = {"age": {"type": "integer"}}
    study = make_study(
        rig=EYELINK, blocks=blocks, foraging=foraging, search=search, participant_fields=fields
    )
    with pytest.MonkeyPatch.context() as patch:
        lab = VirtualLab(study, patch.setattr)
        lab.run("p10", trials=2, fields={"age": 124})
        lab.run("p10", resume=True)
        free_slot(study, "p10", note="Excluded")
        lab.run("p02", trials=1)
    relabel(study, "p10", "p01", note="Mistyped")
    return study


def read(study):
    """Return the rows of each folder."""
    found = rows_of(Runs(study), layouts=True, saccades=True)
    return {s.folder.name if s else rows["participants"][0]["participant"]: rows for s, rows in found}


def mishaps(whole, count, seed):
    """Yield a file cut at an offset, or with the byte there changed to one that often leaves valid JSON."""
    rng = random.Random(seed)
    for _ in range(count):
        offset = rng.randrange(len(whole))
        if rng.random() < 0.25:
            yield "cut", whole[:offset]
            continue
        like = b"0123456789" if whole[offset : offset + 1].isdigit() else b"abcxyz"
        choices = set(rng.choice([like, like, bytes(range(256))])) - {whole[offset]}
        yield "change", whole[:offset] + bytes([rng.choice(sorted(choices))]) + whole[offset + 1 :]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["journal-001.jsonl", "journal-002.jsonl", "amendments.jsonl"])
def test_no_changed_value_is_exported_without_a_word(recorded, tmp_path, caplog, name):
    study = shutil.copytree(recorded, tmp_path / "study")
    path = study / "data" / "p01" / name
    whole, clean = path.read_bytes(), read(study)
    caplog.set_level(logging.WARNING)
    n_damaged = 0
    for number, (how, content) in enumerate(mishaps(whole, 150, name)):
        path.write_bytes(content)
        caplog.clear()
        rows = read(study)
        assert rows["p02"] == clean["p02"]
        if rows["p01"] != clean["p01"]:
            (person,) = rows["p01"]["participants"]
            n_damaged += person["status"] == "damaged"
            assert how == "cut" or person["status"] == "damaged" or "mid-line" in caplog.text
            has_crashed = any(trial["end_reason"] == "crash" for trial in rows["p01"]["trials"])
            is_as_a_crash_leaves_it = how == "cut" and content.endswith(b"\n") and has_crashed
            assert name in caplog.text or person["status"] == "unfinished" or is_as_a_crash_leaves_it
        if number % 25 == 0:
            export(study, tmp_path / "out", ("csv", "bids", "parquet")[number % 3])
    assert n_damaged > 90


def test_in_format_1_the_stored_outcomes_stand_whatever_the_rules_say_today(monkeypatch):
    pilot = FIXTURES / "own-names-v1" / "pilots" / "chance"
    as_stored = read(pilot)
    monkeypatch.setattr(ForagingRules, "_reason_to_end", lambda _: "clicks")
    assert read(pilot) == as_stored
    with pytest.raises(GazeforageError, match="but the rules give"):
        verify(Runs(pilot).session("sim0001"))


@pytest.mark.slow
def test_in_format_1_any_byte_of_a_persons_files_may_change(tmp_path):
    runs = copy_of("journal-v1-person", tmp_path)
    shutil.copytree(FIXTURES / "own-names-v1" / "data" / "p01", runs / "q")
    header = runs / "q" / "journal-001.jsonl"
    header.write_bytes(header.read_bytes().replace(b'"participant":"p01"', b'"participant":"q"'))
    bystander = read(runs)["q"]["clicks"]
    for path in sorted((runs / "p01").glob("*.jsonl")):
        whole = path.read_bytes()
        for number, (_, content) in enumerate(mishaps(whole, 40, path.name)):
            path.write_bytes(content)
            assert read(runs)["q"]["clicks"] == bystander
            if number % 10 == 0:
                export(runs, tmp_path / "out")
        path.write_bytes(whole)
