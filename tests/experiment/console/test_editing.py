"""The editor's faults and meanings, saving, freezing and uploads."""

import io
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab_console import Client
from PIL import Image
from virtual_lab import EYELINK, record_person

from gazeforage.experiment import freeze, init_study, load_study
from gazeforage.experiment.console.mirror import Mirror
from gazeforage.experiment.console.study_files import (
    digest_of_text,
    leads_outside,
    take_upload,
    text_of,
    versions,
)
from gazeforage.experiment.console.web import in_page_words
from gazeforage.experiment.console.work.jobs import Jobs
from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.operator.channel import Seat, publishing, running_launch
from gazeforage.experiment.lab.operator.job import About
from gazeforage.experiment.lab.operator.status import Status
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.stimuli import GazeforageError

PROTOCOL = """\
version: 3
blocks:
  - {task: foraging, condition: UnValEqPre, trials: 1}
foraging:
  learn: show
  max_clicks: 2
  cell_deg: 1.2
"""


@pytest.fixture
def study(make_study):
    folder = make_study(rig=EYELINK)
    (folder / "protocol.yaml").write_text(PROTOCOL, encoding="utf-8")
    return folder


def edits(study, **texts):
    """Return the editor's form, as it is when these files have been typed over since it was opened."""
    form = {}
    for stem, text in texts.items():
        form |= {f"{stem}.yaml": text, f"base:{stem}.yaml": digest_of_text(text_of(study, f"{stem}.yaml"))}
    return form


@pytest.mark.parametrize(
    ("file", "text", "line", "words"),
    [
        ("protocol", PROTOCOL.replace("max_clicks: 2", "max_clicks: two"), 6, "found two"),
        ("protocol", PROTOCOL.replace("  learn", "\tlearn"), 5, "not tabs"),
        ("protocol", PROTOCOL.replace("1.2", "4"), 7, "the display is 1920"),
        ("protocol", PROTOCOL + "  pictures: ../elsewhere\n", 8, "outside the study"),
        ("rig", "version: 1\n\ndistance_cm: 0.75\n", 3, "implausible"),
        ("analysis", "version: 1\nleave_out: {beyond_sd: 0}\n", 2, "greater than"),
    ],
    ids=["value", "syntax", "fit", "path", "rig", "plan"],
)
def test_a_fault_stands_at_its_line_and_nothing_is_saved(study, file, text, line, words):
    mark, *_ = Client(study).do("review", **edits(study, **{file: text}))["data"]["marks"]
    assert (mark["file"], mark["line"]) == (f"{file}.yaml", line)
    assert words in mark["text"]
    assert str(study) not in mark["text"]
    assert load_study(study).protocol.foraging.max_clicks == 2


@pytest.mark.slow
def test_a_plans_unknown_name_stands_at_its_line(study):
    form = edits(study, analysis="version: 1\nmeasures: [norm_scor]\n")
    assert Client(study).do("review", **form)["data"]["has_names"]
    (mark,) = Client(study).do("review", names="yes", **form)["data"]["marks"]
    assert (mark["file"], mark["line"]) == ("analysis.yaml", 2)


def test_each_setting_has_its_meaning_and_its_neighbours(study):
    meanings = Client(study).do("review")["data"]["meanings"]["protocol.yaml"]
    (learn,) = [each for each in meanings if each["setting"] == "foraging.learn"]
    assert (learn["line"], learn["column"]) == (5, 2)
    assert "show" in learn["choices"]
    assert {"time_limit_s", "cell_deg"} <= learn["keys"].keys()
    assert all(each["text"] for each in meanings)


@pytest.mark.slow
def test_it_says_whom_a_change_would_set_apart(study):
    record_person(study, "p01")
    client = Client(study)
    assert "p01" not in client.do("review")["data"]["html"]
    html = client.do("review", **edits(study, protocol=PROTOCOL.replace("clicks: 2", "clicks: 3")))["data"][
        "html"
    ]
    assert "since p01 took part" in html
    assert "max_clicks was 2 and is now 3" in html


def test_saving_keeps_the_earlier_version_once_however_often_it_is_sent(study):
    client, form = Client(study), edits(study, protocol=PROTOCOL.replace("\n", "\r\n") + "seed: 4 # é\r\n")
    assert [client.do("save", **form)["said"] for _ in range(2)] == ["Saved."] * 2
    assert (study / "protocol.yaml").read_text("utf-8") == PROTOCOL + "seed: 4 # é\n"
    (version,) = versions(study)
    assert client.get("/api/version", name=version.name).json()["text"] == PROTOCOL


def test_a_change_made_outside_is_never_overwritten_and_neither_text_is_lost(study):
    client, form = Client(study), edits(study, protocol=PROTOCOL + "seed: 4\n", rig="version: 1\n")
    (study / "protocol.yaml").write_text(PROTOCOL + "seed: 5\n", encoding="utf-8")
    assert "changed outside" in client.refusal("save", **form)[1]
    assert load_study(study).protocol.seed == 5
    assert load_study(study).rig.eyelink.address is not None
    kept = {client.get("/api/version", name=each.name).json()["text"] for each in versions(study)}
    assert kept == {PROTOCOL + "seed: 4\n", "version: 1\n"}


@pytest.mark.slow
def test_a_frozen_design_is_read_only_but_for_the_tracker_and_who_is_left_out(study):
    client, digest = Client(study), freeze(study)
    for form in (
        edits(study, protocol=PROTOCOL + "seed: 4\n"),
        edits(study, rig="version: 1\ndistance_cm: 57\n"),
        edits(study, analysis="measures: [score]\n"),
    ):
        assert "frozen" in client.refusal("save", **form)[1]
    assert "frozen" in " ".join(upload(client, "cup.png", png()).json()["fault"]["messages"])
    form = edits(study, rig="version: 1\ntracker: mouse\n", analysis="leave_out: {ids: {p01: slept}}\n")
    assert client.do("save", **form)["said"] == "Saved."
    assert freeze(study) == digest


def test_a_place_outside_is_kept_if_the_saved_protocol_has_it_and_cannot_be_added(study):
    client, outside = Client(study), "  pictures: ../elsewhere\n"
    for text in (PROTOCOL + outside, PROTOCOL + outside + "not: [yaml\n"):
        assert "outside the study" in client.refusal("save", **edits(study, protocol=text))[1]
    client.do("save", **edits(study, protocol=f"{PROTOCOL}#{outside}pages: {{text: ../elsewhere}}\n"))
    assert "outside the study" in client.refusal("save", **edits(study, protocol=PROTOCOL + outside))[1]
    (study / "protocol.yaml").write_text(PROTOCOL + outside + "not: [yaml\n", encoding="utf-8")
    assert "go" in client.do("save", **edits(study, protocol=PROTOCOL + outside + "seed: 1\n"))


@pytest.mark.parametrize(
    "typed", ["/srv/x", "C:\\x", "c:x", "\\\\server\\x", "~", "~/x", "a/../../x", "..", "/"]
)
def test_every_way_of_naming_a_place_outside_is_known(tmp_path, typed):
    assert leads_outside(tmp_path, typed)


@pytest.mark.parametrize("typed", ["pictures/a.png", "a/../b", "Press / or z...", "~5 minutes", "A: yes"])
def test_other_text_is_left_alone(tmp_path, typed):
    assert not leads_outside(tmp_path, typed)


def png(colour="teal"):
    content = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(content, "PNG")
    return content.getvalue()


def upload(client, name, content, **query):
    return client.http.post(
        "/do/upload", params={"token": client.TOKEN, "name": name, **query}, content=content
    )


@pytest.mark.parametrize(
    ("name", "folder", "content", "field"),
    [
        ("../a.png", "", png(), "files"),
        ("AUX.png", "", png(), "files"),
        ("a.png", "..", png(), "folder"),
        ("a.png", "/abs", png(), "folder"),
        ("a.png", "Data/p01", png(), "folder"),
        ("a.png", "pictures", b"not a picture", "files"),
        ("protocol.yaml", "more", b"version: 3", "files"),
        ("a.csv", "", b"image,x\n../../secret.png,1\n", "files"),
    ],
    ids=range(8),
)
def test_an_upload_is_refused_at_its_field_and_leaves_no_file(study, name, folder, content, field):
    before = sorted(study.parent.glob("*/*.*"))
    assert upload(Client(study), name, content, folder=folder).json()["fault"]["field"] == field
    assert sorted(path for path in study.rglob("*") if path.is_file()) == sorted(study.glob("*.yaml"))
    assert sorted(study.parent.glob("*/*.*")) == before


def test_an_upload_replaces_a_file_only_when_told_and_keeps_it(study):
    client = Client(study)
    assert [upload(client, "a.png", png(), folder="p\\q").json()["said"] for _ in range(2)] == [
        "p/q/a.png"
    ] * 2
    assert upload(client, "a.png", png("red"), folder="p/q").json()["fault"]["field"] == "replace"
    upload(client, "a.png", png("red"), folder="p/q", replace="yes")
    assert (study / "p/q/a.png").read_bytes() == png("red")
    assert [path.read_bytes() for path in study.glob("earlier-versions/*a.png")] == [png()]


def test_an_uploaded_table_gives_a_block_its_trials(study):
    client = Client(study)
    upload(
        client,
        "trials.csv",
        "season;foraging.max_clicks\r\nété;2\r\nhiver;3\r\nété;4\r\n".encode("utf-8-sig"),
    )
    data = client.do("review", **edits(study, protocol=PROTOCOL.replace("trials: 1", "table: trials.csv")))[
        "data"
    ]
    assert data["marks"] == []
    assert "3 trials" in data["html"]


@given(
    st.lists(
        st.sampled_from(["It is gone.", "Add --resume to go on.", "`gazeforage check` says why."]), min_size=1
    )
)
def test_no_message_tells_a_page_what_to_type(sentences):
    words = in_page_words(" ".join(["p01 is in use.", *sentences]))
    assert words == " ".join(["p01 is in use.", *(each for each in sentences if each == "It is gone.")])


def test_a_warning_about_a_picture_is_shown_with_the_design(study):
    client = Client(study)
    for number in range(17):
        upload(client, f"{number}.png", png((15 * (number % 16), 0, 0)), folder="pictures")
    data = client.do("review", **edits(study, protocol=PROTOCOL + "  pictures: pictures\n"))["data"]
    assert "16.png is left out: it is a copy of 0.png" in data["html"]


@pytest.mark.slow
@pytest.mark.parametrize("design", ["interrupted-array", "preview-search", "changing-patches"])
def test_arrays_reach_the_mirror_as_they_are(tmp_path, design):
    study = load_study(init_study(tmp_path, design=design))
    for screen in dict.fromkeys(shown.screen for shown in screens_of_study(study)):
        status = Status("p01", 1, screen=screen)
        with publishing(tmp_path, Seat("data", "p01", (1920, 1080), 47.0), status, deque(), Clock()):
            launch = running_launch(tmp_path)
        assert launch.screen.elements == screen.elements
    assert Mirror().state(launch, study, "")["picture"]["source"].startswith("data:image/jpeg")


def test_a_conflict_in_one_file_keeps_the_edits_to_all(study):
    form = edits(study, protocol=PROTOCOL + "# long work\n", rig="version: 1\n# mine\n")
    (study / "rig.yaml").write_text("version: 1\n", encoding="utf-8")
    Client(study).do("save", **form)
    kept = [path.read_text(encoding="utf-8") for path in study.glob("*/*unsaved*")]
    assert sorted(kept) == ["version: 1\n# mine\n", PROTOCOL + "# long work\n"]


def test_a_path_that_a_table_sets_is_judged_from_the_studys_folder(study):
    table = b"foraging.conditions.k.targets.1.picture\n../secret/x.png\n"
    with pytest.raises(GazeforageError, match="outside the study"):
        take_upload(study, "tables", "rows.csv", table, replaces=False)
    assert take_upload(study, "tables", "scenes.csv", b"image\n../pictures/x.png\n", replaces=False)


def test_a_session_keeps_the_rig_from_every_study_and_its_files_from_being_replaced(study, make_study):
    client, own, other = Client(study), Jobs(study), Jobs(make_study())
    with publishing(study, Seat("data", "p01", (1920, 1080), 40.0), Status("t", 1, 1), deque(), Clock()):
        for jobs in (own, other):
            with pytest.raises(GazeforageError, match="A session is running"):
                jobs.refuse_while_the_rig_is_busy()
        params = {"token": client.TOKEN, "name": "a.csv", "folder": "tables", "replace": "y"}
        assert "A session is running" in client.http.post("/do/upload", params=params, content=b"a\n1\n").text
    other.refuse_while_the_rig_is_busy()


def test_a_withdrawal_erases_the_jobs_that_concern_that_person_alone(study):
    jobs = Jobs(study)
    for person in ("p01", "p02"):
        jobs.keep(About(command="note", options={"folder": str(study / "data" / person)}), None)
        jobs.keep(About(command="run", options={"participant": person}, holds_data=False), None)
    (study / "data" / ".withdrawn").mkdir(parents=True)
    (study / "data" / ".withdrawn" / "p01.json").write_text('{"version": 2, "checks": []}', encoding="utf-8")
    left = [str(job.about.options) for job in jobs.latest()]
    assert ["p02" in options for options in left] == [True, True]
