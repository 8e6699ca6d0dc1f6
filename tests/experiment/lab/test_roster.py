"""Ids, slots, participant fields, and putting them right afterwards."""

import io
import shutil

import pytest

from gazeforage.experiment import free_slot, read_tables, relabel
from gazeforage.experiment.cli.main import main
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.stimuli.errors import GazeforageError

TWO_ARRAYS = [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}]
FIELDS = {
    "age": {"type": "integer", "required": True},
    "height": {"type": "number"},
    "dominant_eye": {"choices": ["left", "right"]},
}


@pytest.fixture
def lab(make_lab):
    return make_lab(blocks=TWO_ARRAYS, foraging={"max_clicks": 1})


def people(lab, *columns):
    return read_tables(lab.folder).participants[list(columns)].values.tolist()


def journals(folder):
    return [path.read_bytes() for path in sorted(folder.glob("journal-*"))]


@pytest.mark.slow
def test_run_proposes_the_next_id_asks_the_fields_and_ends_with_the_score(make_lab, monkeypatch, capsys):
    lab = make_lab(blocks=TWO_ARRAYS, participant_fields=FIELDS)
    lab.run("ctl-09", fields={"age": 30})
    lab.volunteer = type(lab.volunteer)()
    monkeypatch.setattr("sys.stdin", io.StringIO("\n\ntwenty\n21\n1,85\nboth\nLEFT\n"))
    with pytest.raises(SystemExit) as exited:
        main(["run", str(lab.folder)])
    out, err = capsys.readouterr()
    assert exited.value.code == 0
    for line in ("Participant id [ctl-10]", "requires age", "must be a whole number", "one of left, right"):
        assert line in err
    *answers, total = people(lab, "participant", "slot", *FIELDS, "total_score")[1]
    assert answers == ["ctl-10", 2, 21, 1.85, "left"]
    assert out.splitlines()[-1] == f"Total score: {total}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"participant": None}, "--participant p01"),
        ({"participant": "../up"}, "cannot be an id"),
        ({"fields": {}}, "requires age"),
        ({"fields": {"agee": 3}}, "no participant field agee. The closest is age"),
        ({"fields": {"age": 20, "height": "nan"}}, "height must be a number"),
        ({"tracker": "tobii"}, "eyelink, iohub, mouse or none"),
        ({"tracker": "mouse", "agent": "chance"}, "not both"),
        ({"trials": 0}, "1 or more"),
        ({"slot": 3}, "People get the next one"),
        ({"resume": True}, "no participant p01"),
    ],
)
def test_bad_arguments_are_refused_before_any_device_is_touched(make_lab, arguments, message):
    lab = make_lab(blocks=TWO_ARRAYS, participant_fields=FIELDS)
    with pytest.raises(GazeforageError, match=message):
        lab.run(**{"fields": {"age": 20}, **arguments})
    assert (lab.display, lab.host.calls) == (None, [])
    assert not (lab.folder / "data").exists()


def test_an_id_is_never_overwritten(lab):
    before = journals(lab.run("p01").folder)
    for again in ("p01", "P01"):
        with pytest.raises(GazeforageError, match=r"already has p01.*p02"):
            lab.run(again)
    assert journals(lab.folder / "data" / "p01") == before


@pytest.mark.slow
def test_pilots_use_no_slot_and_never_pass_for_people(lab):
    assert lab.run("p01", tracker="mouse", slot=5).folder == lab.folder / "pilots" / "rehearsal" / "p01"
    watched = lab.run("p01", agent="chance").folder
    assert watched == lab.folder / "pilots" / "watched-chance" / "p01"
    assert verify(Runs(watched.parent).session("p01")) > 20
    assert read_tables(watched.parent).participants.loc[0, "status"] == "complete"
    lab.run("p01")
    assert people(lab, "participant", "slot", "tracker") == [["p01", 1, "eyelink"]]


@pytest.mark.slow
def test_a_dropouts_slot_goes_to_the_next_person(lab):
    lab.run("p07", trials=1)
    lab.run("p03")
    assert free_slot(lab.folder, "p07", note="Left after one trial") == 1
    lab.run("p11")
    lab.run("p12")
    assert people(lab, "participant", "slot", "slot_freed", "status") == [
        ["p03", 2, False, "complete"],
        ["p07", 1, True, "unfinished"],
        ["p11", 1, False, "complete"],
        ["p12", 3, False, "complete"],
    ]
    assert people(lab, "notes")[1] == ["Slot freed: Left after one trial"]
    targets = read_tables(lab.folder).targets.groupby("participant").item.apply(list)
    assert targets["p07"] == targets["p11"][:4] != targets["p03"][:4]
    with pytest.raises(GazeforageError, match="has been freed"):
        lab.run("p07", resume=True)


@pytest.mark.slow
def test_a_wrong_id_is_relabelled_and_can_be_resumed(lab):
    before = journals(lab.run("p10", trials=1).folder)
    lab.run("p02")
    for new_id, note, message in (
        ("P02", "x", "already has"),
        ("a/b", "x", "cannot be"),
        ("p01", " ", "why"),
    ):
        with pytest.raises(GazeforageError, match=message):
            relabel(lab.folder, "p10", new_id, note=note)
    assert journals(relabel(lab.folder, "p10", "p01", note="Mistyped")) == before
    lab.run("p01", resume=True)
    lab.run("p10")
    assert people(lab, "participant", "slot", "n_trials") == [["p01", 1, 2], ["p02", 2, 2], ["p10", 3, 2]]
    assert people(lab, "notes")[0] == ["Relabelled from p10: Mistyped"]
    assert list(read_tables(lab.folder).clicks.participant) == ["p01"] * 2 + ["p02"] * 2 + ["p10"] * 2


@pytest.mark.slow
def test_folders_copied_or_renamed_by_hand_duplicate_nobody(lab, capsys, caplog):
    folder = lab.run("p01").folder
    shutil.copytree(folder, folder.with_name("a copy"))
    assert people(lab, "participant") == [["p01"]]
    assert "left out, because p01 does too" in caplog.text + capsys.readouterr().err
    with pytest.raises(GazeforageError, match="copies of one session"):
        relabel(lab.folder, "a copy", "p02", note="x")
    folder.rename(folder.with_name("p05"))
    assert people(lab, "participant") == [["p01"]]
    with pytest.raises(GazeforageError, match="already has p01"):
        lab.run("p01")
    shutil.rmtree(folder.with_name("a copy"))
    relabel(lab.folder, "p05", "p05", note="The folder's name is the right one")
    assert people(lab, "participant") == [["p05"]]


@pytest.mark.slow
def test_amendments_from_a_newer_version_or_damaged_are_not_passed_over(lab):
    path = lab.run("p01").folder / "amendments.jsonl"
    for content, message in ((b'{"version":2}\n', "newer gazeforage"), (b'{"version":1}\n{"ty', "damaged")):
        path.write_bytes(content)
        assert people(lab, "status") == [["damaged"]]
        with pytest.raises(GazeforageError, match=message):
            free_slot(lab.folder, "p01", note="x")
