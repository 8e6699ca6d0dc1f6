"""Files that are moved, copied, replaced or edited in mid-study."""

import re
import shutil
import sys

import pandas as pd
import pytest
from commands import refusal, succeeds
from PIL import Image
from stored import copy_of
from virtual_lab import EYELINK, VirtualLab

from gazeforage.experiment import evaluate, fit, read_tables, relabel, simulate
from gazeforage.experiment.lab.session.roster import Roster
from gazeforage.experiment.records.journal.samples import read_samples
from gazeforage.stimuli import GazeforageError

TWO_ARRAYS = [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}]


@pytest.fixture
def lab(make_lab):
    return make_lab(blocks=TWO_ARRAYS, foraging={"max_clicks": 1, "learn": "none"})


@pytest.fixture(scope="module")
def recorded(make_study):
    """p01 and p03 have done one trial of two, and p02 both."""
    foraging = {"max_clicks": 1, "summary_s": 0.5}
    study = make_study(rig=EYELINK, blocks=TWO_ARRAYS, foraging=foraging, goodbye_s=0.1)
    with pytest.MonkeyPatch.context() as patch:
        lab = VirtualLab(study, patch.setattr)
        lab.run("p01", trials=1)
        lab.run("p02")
        lab.run("p03", trials=1)
    return study


@pytest.fixture
def begun(recorded, tmp_path, monkeypatch):
    return VirtualLab(shutil.copytree(recorded, tmp_path / "study"), monkeypatch.setattr)


def own_study(parent):
    """A study with its own pictures and scenes, and nobody in it yet."""
    study = copy_of("own-names-v1", parent)
    for folder in ("data", "pilots"):
        shutil.rmtree(study / folder)
    for name in ("protocol.yaml", "scenes.csv"):
        edit(study / name, "design", "layout_code")
    return study


@pytest.fixture
def own(tmp_path, monkeypatch):
    return VirtualLab(own_study(tmp_path), monkeypatch.setattr)


@pytest.fixture(scope="module")
def own_with_two_people(tmp_path_factory):
    study = own_study(tmp_path_factory.mktemp("own"))
    with pytest.MonkeyPatch.context() as patch:
        lab = VirtualLab(study, patch.setattr)
        lab.run("p01", trials=1)
        lab.run("p02", trials=1)
    assert "has changed" not in succeeds("check", study, "--no-devices").out
    return study


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def statuses(lab):
    return read_tables(lab.folder).participants.set_index("participant").status.to_dict()


def swap_for_a_copy(path):
    shutil.copy(path, path.with_name("sync.tmp")).replace(path)


def swap_the_folder(path):
    shutil.copytree(path.parent, path.parent.with_name("sync"))
    shutil.rmtree(path.parent)
    path.parent.with_name("sync").rename(path.parent)


def restore_an_older_state(path):
    path.write_bytes(path.read_bytes()[:-500])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "mishap"),
    [
        ("journal-001.jsonl", swap_for_a_copy),
        ("journal-001.jsonl", swap_the_folder),
        ("journal-001.jsonl", restore_an_older_state),
        ("journal-001.jsonl", lambda path: path.unlink()),
        ("samples-001.bin", swap_for_a_copy),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nobody replace an open file")
def test_an_open_file_that_another_program_replaces_is_put_back(make_lab, caplog, name, mishap):
    lab = make_lab(foraging={"max_clicks": 3, "learn": "none"}, search={"generated_scenes": 1})
    folder = lab.folder / "data" / "p01"
    lab.when("array", 0.5, lambda: mishap(folder / name), trial=2)
    lab.run()
    tables = read_tables(lab.folder)
    assert list(tables.trials.status) == ["complete"] * 3
    assert statuses(lab) == {"p01": "complete"}
    assert len(tables.clicks) == 6
    assert [table.trial[0] for table in read_samples(folder)] == [1, 2, 3]
    assert f"replaced {folder / name}" in caplog.text


@pytest.mark.parametrize(
    "name", ["journal-001 (conflicted copy).jsonl", "Copy of journal-001.jsonl", "journal-001.jsonl.bak"]
)
def test_a_stray_copy_of_a_journal_is_named(begun, tmp_path, name):
    folder = begun.folder / "data" / "p02"
    shutil.copy(folder / "journal-001.jsonl", folder / name)
    assert f"{name} looks like a stray copy" in succeeds("export", begun.folder, "--out", tmp_path).err
    assert list(pd.read_csv(tmp_path / "trials.csv").participant) == ["p01", "p02", "p02", "p03"]


CHANGES = {
    "foraging.max_clicks was 4 and is now 5": lambda f: edit(f / "protocol.yaml", "clicks: 4", "clicks: 5"),
    "The picture thing3.png has changed": lambda f: Image.new("RGB", (9, 9), "red").save(
        f / "pictures" / "thing3.png"
    ),
    "The scene room1.png has changed: its target's box went from (80, 60, 80, 80) to (90, 60": lambda f: edit(
        f / "scenes.csv", "room1.png,80", "room1.png,90"
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_design_edited_in_mid_study_is_named_everywhere(own_with_two_people, tmp_path, monkeypatch, change):
    own = VirtualLab(shutil.copytree(own_with_two_people, tmp_path / "study"), monkeypatch.setattr)
    CHANGES[change](own.folder)
    assert change in succeeds("check", own.folder, "--no-devices").out
    with pytest.raises(GazeforageError) as raised:
        own.run("p03", trials=1)
    line = f"protocol.yaml: {change}" if change.startswith("foraging.") else change
    assert f"since p01, p02 took part:\n  {line}" in str(raised.value)
    own.run("p03", trials=1, accept_changes=True)
    first, second, third = read_tables(own.folder).participants.design
    assert first == second != third
    who = f"p01, p02 (design {first}); p03 (design {third})"
    assert who in succeeds("export", own.folder, "--out", tmp_path / "out").err


@pytest.mark.slow
def test_a_report_says_who_met_which_design(make_study, tmp_path):
    blocks = [TWO_ARRAYS[0] | {"trials": 1, "practice": True}]
    pilot, other = (
        simulate(make_study(blocks=blocks, foraging={"max_clicks": clicks}), "chance", 3) for clicks in (1, 2)
    )
    shutil.copy(other / "sim0003" / "journal-001.jsonl", pilot / "sim0003")
    first, _, third = read_tables(pilot).participants.design
    succeeds("report", pilot, "--out", tmp_path / "report.html")
    who = f"sim0001, sim0002 (design {first}); sim0003 (design {third})"
    assert who in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_digest_ignores_paths_comments_and_what_nobody_meets(own, tmp_path):
    def digest():
        pilot = simulate(own.folder, "chance", 1, out=tmp_path / "pilot")
        found = read_tables(pilot).participants.design[0]
        shutil.rmtree(pilot)
        return found

    first, protocol = digest(), own.folder / "protocol.yaml"
    (own.folder / "pictures").rename(own.folder / "things")
    edit(protocol, "pictures: pictures", "pictures: things  # moved\n  time_limit_s: 30")
    edit(protocol, "  conditions:\n", "  conditions:\n    Unused: {values: [1]}\n")
    assert digest() == first
    seen = {first}
    for old, new in (("seed: 5", "seed: 6"), ("[2, 16]", "[2, 15]"), ("seed: 6", "seed: 6\nlanguage: es")):
        edit(protocol, old, new)
        seen.add(digest())
    assert len(seen) == 4


@pytest.mark.slow
@pytest.mark.parametrize("place", ["p03/p03", "first batch/p03"])
def test_a_session_that_lies_too_deep_is_named_and_keeps_its_id_and_slot(begun, tmp_path, place):
    data = begun.folder / "data"
    (data / "p03").rename(tmp_path / "moved")
    (data / place).parent.mkdir()
    (tmp_path / "moved").rename(data / place)
    (data / "notes").mkdir()
    said = succeeds("export", begun.folder, "--out", tmp_path / "out").err
    assert f"{data / place} holds a journal, but is left out" in said
    assert f"{data / 'notes'} is left out" in said
    assert Roster(data).next_id() == "p04"
    with pytest.raises(GazeforageError, match="already has p03"):
        begun.run("p03")
    begun.run("p04", trials=1)
    assert list(read_tables(begun.folder).participants.slot) == [1, 2, 4]


@pytest.mark.slow
@pytest.mark.parametrize(("first", "second"), [("7", "007"), ("1e2", "100"), ("7", "7.0")])
def test_an_id_that_r_would_merge_with_another_is_refused(lab, first, second):
    lab.run(first, trials=1)
    with pytest.raises(GazeforageError, match=f"already has {first}.*would take {second} for the same"):
        lab.run(second)
    lab.run("p02", trials=1)
    with pytest.raises(GazeforageError, match="already has"):
        relabel(lab.folder, "p02", second, note="x")
    with pytest.raises(GazeforageError, match="missing value"):
        lab.run("NA")


@pytest.mark.slow
def test_evaluate_and_fit_refuse_scenes_that_nobody_saw(own, tmp_path):
    own.run()
    before = evaluate(own.folder, "chance").scores
    (own.folder / "scenes" / "room1.png").rename(own.folder / "scenes" / "hall.png")
    edit(own.folder / "scenes.csv", "room1", "hall")
    edit(own.folder / "protocol.yaml", "search:\n", "search:\n  fit_within_px: [600, 600]\n")
    assert set(evaluate(own.folder, "chance").scores.scene) == {*before.scene, "hall.png"} - {"room1.png"}
    Image.new("RGB", (640, 480), "red").save(own.folder / "scenes" / "room2.png")
    for command in (lambda: evaluate(own.folder, "chance"), lambda: fit(own.folder, tmp_path / "f.json")):
        with pytest.raises(GazeforageError, match=r"changed or gone since it ran, such as room2\.png"):
            command()


@pytest.mark.slow
def test_a_journal_that_makes_no_sense_blocks_nobody(make_study, tmp_path):
    pilot = simulate(make_study(blocks=[{"task": "search"}], search={"generated_scenes": 2}), "chance", 4)
    for participant, old, new in (
        ("sim0002", '"goodbye_s"', '"sparkle":1,"goodbye_s"'),
        ("sim0003", '"scene":"clutter-', '"scene":"nowhere-'),
    ):
        path = pilot / participant / "journal-001.jsonl"
        path.write_bytes(re.sub(rb',"crc":"\w+"', b"", path.read_bytes()))
        edit(path, old, new)
    said = succeeds("export", pilot, "--out", tmp_path).err
    assert "sim0002" in said
    assert "sim0003" in said
    people = pd.read_csv(tmp_path / "participants.csv", index_col=0).sort_index()
    assert list(people.status) == ["complete", "damaged", "damaged", "complete"]
    succeeds("report", pilot, "--out", tmp_path / "report.html")


@pytest.mark.parametrize(
    ("source", "complaint"), [("p02", "from another session"), ("p01", "a copy of journal-001")]
)
def test_a_journal_that_does_not_continue_the_session_is_refused(begun, caplog, source, complaint):
    data = begun.folder / "data"
    before = read_tables(begun.folder)
    shutil.copy(data / source / "journal-001.jsonl", data / "p01" / "journal-002.jsonl")
    after = read_tables(begun.folder)
    assert after.trials.equals(before.trials)
    assert after.recognition.equals(before.recognition)
    assert statuses(begun) == {"p01": "damaged", "p02": "complete", "p03": "unfinished"}
    assert complaint in caplog.text
    with pytest.raises(GazeforageError, match=complaint):
        begun.run(resume=True)


def test_a_deleted_last_journal_is_missed_and_its_trials_are_not_shown_again(begun):
    (begun.run("p01", resume=True).folder / "journal-002.jsonl").unlink()
    assert statuses(begun)["p01"] == "damaged"
    with pytest.raises(GazeforageError, match=r"journal-002\.jsonl cannot be read"):
        begun.run("p01", resume=True)


@pytest.mark.slow
def test_a_journal_cut_at_the_end_of_a_line_is_missed_by_the_next(make_lab, caplog):
    lab = make_lab(foraging={"max_clicks": 1, "learn": "none"}, search={"generated_scenes": 2})
    path = lab.run(trials=3).folder / "journal-001.jsonl"
    lab.run(resume=True)
    path.write_bytes(path.read_bytes().partition(b'{"type":"search"')[0])
    assert statuses(lab) == {"p01": "damaged"}
    assert "goes on after trial 3, but journal-001.jsonl is cut short, at trial 2" in caplog.text


def test_a_rehearsal_that_is_resumed_as_a_person_is_pointed_to(lab):
    lab.run("r1", tracker="mouse", trials=1)
    assert "--tracker mouse" in refusal("run", lab.folder, "--resume")
    assert "Resume it with --tracker mouse" in refusal("run", lab.folder, "--resume", "--participant", "r1")
