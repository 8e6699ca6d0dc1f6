"""What the pages say before Start and afterwards, of sessions that were run in virtual time."""

import re
import shutil

import pytest
from all_rounder import AllRounder
from lab_console import Client
from virtual_lab import CTRL, EYELINK, VirtualLab

from gazeforage.experiment import freeze, load_study, read_tables, withdraw
from gazeforage.experiment.checking.readiness import keep_findings, readiness
from gazeforage.experiment.console import summaries
from gazeforage.experiment.console.work.commands import Place, note, simulate
from gazeforage.experiment.lab.operator.channel import private_folder
from gazeforage.experiment.lab.trackers.base import Finding
from gazeforage.experiment.simulation.pilot import out_of_range
from gazeforage.stimuli import GazeforageError

FORAGING = {"max_clicks": 1, "learn": "show", "summary_s": 0.1}
BLOCK = {"task": "foraging", "condition": "UnValEqPre", "trials": 1}


@pytest.fixture(scope="module")
def recorded(make_study):
    """p01 and p02 are due their second visit, and p03 has finished."""
    folder = make_study(
        rig=EYELINK,
        blocks=[BLOCK, BLOCK | {"visit": 2}],
        foraging=FORAGING,
        factors={"age": {"varies": "participants", "ask": True, "levels": {"young": {}, "old": {}}}},
        participant_fields={"years": {"type": "integer"}},
        goodbye_s=0.1,
    )
    with pytest.MonkeyPatch.context() as patch:
        lab = VirtualLab(folder, patch.setattr)
        for name in ("p02", "p01", "p03"):
            lab.host.validations = ["validation_result: 1.40 0.1 0.1"] * (name == "p01")
            lab.run(name, fields={"age": "young"})
        lab.run("p03", resume=True)
    return folder


@pytest.fixture
def study(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "study")


def states(study):
    return {item.subject: item.state for item in readiness(load_study(study))}


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize(
    ("form", "field", "words"),
    [
        ({"participant": "P01"}, "participant", "already has p01"),
        ({"participant": "a/b"}, "participant", "cannot be an id"),
        ({"participant": ""}, "participant", "who takes part"),
        ({"fields.years": "old"}, "fields.years", "whole number"),
        ({"fields.age": ""}, "fields.age", "requires age"),
    ],
)
def test_a_mistake_at_start_stands_at_its_field_and_starts_nothing(recorded, form, field, words):
    found, message = Client(recorded).refusal("start", **{"participant": "p09", "fields.age": "old"} | form)
    assert (found, words in message, "--" in message) == (field, True, False)
    assert not list(private_folder(recorded).glob("job-*"))


def test_what_would_stop_a_session_is_said_before_start(make_study):
    study = make_study(blocks=[BLOCK])
    client = Client(study)
    assert "Not ready" in client.text("/")
    assert "address has not been given" in client.refusal("start", participant="p01")[1]
    base = re.search(r'name="base" value="(\w+)"', client.get("/rig").text)[1]
    form = {"base": base, "screen": "1", "tracker": "eyelink"}
    assert client.refusal("save_devices", address="host", **form)[0] == "address"
    client.do("save_devices", address="127.0.0.1", **form)
    assert "Not all is tested" in client.text("/")
    assert "changed since" in client.refusal("save_devices", address="127.0.0.2", **form)[1]

    keep_findings(study, load_study(study).rig, [Finding("display", False, "The display is small.")])
    assert all(words in client.text("/") for words in ("Not ready", "The display is small.", "Start all the"))
    edit(study / "rig.yaml", "version: 1", "size_px: [2560, 1440], version: 1")
    assert states(study)["display"] == "untested"
    freeze(study)
    edit(study / "protocol.yaml", '"trials": 1', '"trials": 2')
    assert states(study)["design"] == "blocked"


def test_a_design_with_sounds_lists_the_device(make_study):
    study = make_study(blocks=[BLOCK], sounds={"target": {"pitch_hz": 440, "duration_s": 0.1}})
    assert states(study)["sound"] == "untested"
    assert "sound" not in states(make_study(blocks=[BLOCK]))


def test_a_changed_design_is_said_before_start(study):
    edit(study / "protocol.yaml", '"max_clicks": 1', '"max_clicks": 2')
    assert "max_clicks was 1 and is now 2" in Client(study).text("/")


def test_everyone_who_is_due_is_listed_by_their_wait_and_counted_by_group(study, monkeypatch):
    due = summaries.summary_of(study / "data" / "p01")
    for number in range(4, 16):  # more than fit in view
        shutil.copytree(study / "data" / "p01", study / "data" / f"p{number:02}")

    def the_later_the_longer_ago(folder):
        began = f"{2020 - int(folder.name[1:])}-01-01"
        return due._replace(name=folder.name, last_seen_utc=began, status=statuses.get(folder.name, "due"))

    statuses = {name: summaries.summary_of(study / "data" / name).status for name in ("p01", "p02", "p03")}
    monkeypatch.setattr(summaries, "summary_of", the_later_the_longer_ago)
    text = Client(study).text("/")
    assert re.findall(r"(p\d+) visit 2 due", text)[:3] == ["p15", "p14", "p13"]
    assert text.count("Begin visit 2") == 14
    assert "age = young 1 14 0 0 0 age = old 0 0 0 0 0" in text


def everyone_read(client, **query):
    while "still being read" in (text := client.text("/people", **query)):
        pass
    return text


def test_lost_files_are_marked_and_the_worst_come_first(study):
    client = Client(study)
    assert "lost" not in everyone_read(client)
    assert re.findall(r"p0\d", everyone_read(client, sort="error"))[0] == "p01"
    assert re.findall(r"p0\d", everyone_read(client, sort="error", reverse=1))[-1] == "p01"
    (study / "data" / "p02" / "samples-001.bin").unlink()
    next((study / "data" / "p03").glob("*.edf")).unlink()
    text = everyone_read(Client(study), sort="status")
    assert re.search(r"p02 visit 2 due samples lost.*p03 complete EDF missing.*p01", text)


def test_set_ups_are_rows_and_a_trial_has_a_summary_and_a_legend(recorded):
    client = Client(recorded)
    assert "The tracker was set up. Validation: 1.4° mean. Trial 1" in client.text("/person", id="p01")
    text = client.text("/trial", id="p01", trial=1)
    assert all(
        words in text for words in ("What happened", "Clicks 1", "Poor validation", "Legend", "target")
    )


def test_an_ending_is_that_of_the_latest_launch_with_its_visit(study, monkeypatch):
    client, lab = Client(study), VirtualLab(study, monkeypatch.setattr)
    lab.run("p04", fields={"age": "old"})
    assert "p04 has finished visit 1 of 2" in client.text("/api/ending")
    lab.when("array", 0.1, CTRL["q"] + "y")
    lab.run("p01", resume=True)
    assert re.match("p01 .* visit 2 of 2", client.text("/api/ending"))
    assert [
        line.get("trial") for line in client.get("/api/earlier", runs="data", id="p01").json()["lines"]
    ] == [None, 1]


def test_a_note_that_is_sent_twice_is_saved_once(study):
    for key in ("a", "a", "b"):
        note(Place(study, study), str(study / "data" / "p03"), "tired", key)
    assert read_tables(study).participants.notes.dropna().tolist() == ["tired\ntired"]


def test_a_form_that_arrives_twice_acts_once(study):
    client, form = Client(study), {"participant": "p01", "new_id": "p11", "note": "typo", "once": "1"}
    assert client.do("relabel", **form) == client.do("relabel", **form)
    assert client.refusal("relabel", **form | {"participant": "p02", "once": "2"})[0] == "new_id"
    assert client.refusal("withdraw", participant="p02", confirmation="p03")[0] == "confirmation"
    for once in ("3", "4"):
        assert "/withdrawn" in client.do("withdraw", participant="p02", confirmation="p02", once=once)["go"]
    assert "on the host PC" in client.text("/withdrawn", id="p02")


def test_an_id_whose_launch_ran_no_trial_starts_again_and_a_withdrawal_erases_both(make_lab):
    lab = make_lab(participant_fields={"town": {}})
    lab.when("instructions", 0, CTRL["q"] + "y")
    lab.run("p01", fields={"town": "Elmwood"})
    lab.run("p01", trials=1)
    tables = read_tables(lab.folder)
    assert (tables.participants.slot.tolist(), tables.trials.status.tolist()) == ([1], ["complete"])
    assert tables.participants.town.isna().all()
    with pytest.raises(GazeforageError, match="never overwritten"):
        lab.run("p01")

    def kept():
        return [path for path in lab.folder.rglob("*.jsonl") if b"Elmwood" in path.read_bytes()]

    assert kept()
    withdraw(lab.folder, "p01")
    assert not kept()


def test_an_id_that_has_answered_a_question_is_used(make_lab):
    questions = {"effort": {"text": "Hard?", "rating": 7, "labels": ["no", "yes"]}}
    lab = make_lab(blocks=[{"task": "questions", "questions": questions}, BLOCK], foraging=FORAGING)
    lab.when("start_dot", 0, CTRL["q"] + "y")
    lab.run("p01", volunteer=AllRounder())
    with pytest.raises(GazeforageError, match="never overwritten"):
        lab.run("p01")


def test_a_pilot_is_marked_when_the_design_moves_on_and_can_be_run_again(make_study):
    study = make_study(blocks=[BLOCK], foraging=FORAGING)
    client = Client(study)
    simulate(Place(study, study), "chance", 2, afresh=False)
    assert "out of date" not in client.text("/plan")
    assert client.refusal("simulate", agent="chance", n=1) == (
        "n",
        "This agent's pilot has 2 already. Ask for more, or start afresh.",
    )
    edit(study / "protocol.yaml", '"max_clicks": 1', '"max_clicks": 2')
    assert all("out of date" in client.text(path) for path in ("/plan", "/results"))
    simulate(Place(study, study), "chance", 1, afresh=True)
    assert re.search(
        "chance 1 participant Effects chance-earlier 2 participants out of date", client.text("/plan")
    )


@pytest.mark.slow
def test_stop_ends_a_pilot(make_study):
    client = Client(make_study())
    job = client.do("simulate", agent="chance", n=100_000)["job"]
    assert "is running" in client.refusal("simulate", agent="chance", n=5)[1]
    client.do("stop", **{"name": job})
    while (state := client.get("/api/job", name=job).json()["state"]) == "running":
        pass
    assert state == "stopped"


def test_an_agents_range_is_said_before_its_pilot(make_study):
    study = make_study(search={"cue_s": 0.05, "budgets": {60: 1}})
    sentences = [each.sentence.replace("`", "") for each in out_of_range(study, "human-like")]
    assert sentences
    said = Client(study).text("/api/range", agent="human-like")
    assert all(sentence[-30:] in said for sentence in sentences)


def test_people_who_are_left_out_are_never_packed(recorded):
    assert Client(recorded).refusal("pack", with_data="yes", exclude="p01")[0] == "with_data"
    assert Client(recorded).refusal("export", format="csv", exclude="p01, p7")[0] == "exclude"


def test_a_launch_with_a_recognition_test_is_no_false_start(make_lab):
    lab = make_lab()
    lab.when("start_dot", 0, CTRL["q"] + "y")
    lab.run("p01")
    with pytest.raises(GazeforageError, match="never overwritten"):
        lab.run("p01")
