import base64
import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from commands import refusal, succeeds
from PIL import Image

from gazeforage import experiment
from gazeforage.experiment import simulate
from gazeforage.experiment.analysis.figures.cohorts import read_cohorts
from gazeforage.experiment.records.journal.entries import Calibrated, Note, Quality
from gazeforage.experiment.records.journal.lines import encode

NOTE = '<script>alert("x")</script> sneezed & <b>moved</b>'
CONDITION = "<i>$\\x$ 稀"


class Page(HTMLParser):
    """What a browser would make of a report: its tags, text, table rows and the text in its charts."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.rows, self.charts, self._in_cell = [], "", [], {}, False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, given := dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True
        elif tag == "img":
            chart = ElementTree.fromstring(base64.b64decode(given["src"].partition(",")[2]))
            self.charts[given["alt"]] = " ".join(chart.itertext())

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]

    def row(self, first):
        return next(row for row in self.rows if row[0] == first)


def as_person(simulated, study, name, *, before=(), after=(), lines=None):
    """Make a simulated session into a person's, with what the lab would have added."""
    header, *rest = (simulated / "journal-001.jsonl").read_bytes().splitlines(keepends=True)
    who = {"participant": name, "kind": "human", "tracker": "eyelink", "study": "../.."}
    (folder := study / "data" / name).mkdir(parents=True)
    parts = [
        json.dumps(json.loads(header) | who).encode(),
        b"\n",
        encode(before),
        *rest[:lines],
        encode(after),
    ]
    (folder / "journal-001.jsonl").write_bytes(b"".join(parts))


@pytest.fixture(scope="module")
def study(make_study):
    blocks = [{"task": "foraging", "condition": name, "trials": 2} for name in ("UnValEqPre", CONDITION)]
    study = make_study(
        blocks=[*blocks, {"task": "search"}],
        same_stimuli=True,
        foraging={"time_limit_s": 9, "conditions": {CONDITION: {"values": [3, 9]}}},
        search={"generated_scenes": 8, "linger_s": 0.25},
        rig={"distance_cm": 61},
    )
    first, second, *_ = sorted(experiment.simulate(study, "chance", 6).glob("*/"))
    extras = [Quality(2, ("track_loss", "dropped_frames"), 7, 0.42), Note(NOTE)]
    as_person(
        first, study, "ana", before=[Calibrated(0, "validation_result: 0.37 0.50 1.90", 0.37)], after=extras
    )
    as_person(second, study, "ben", lines=60)
    (study / "data" / "eva").mkdir()
    (study / "data" / "eva" / "journal-001.jsonl").write_text("rubbish\n")
    return study


@pytest.fixture(scope="module")
def page(study):
    # A later edit of the study must not reach a report of what ran.
    protocol = study / "protocol.yaml"
    protocol.write_text(protocol.read_text().replace('"time_limit_s": 9', '"time_limit_s": 77'))
    assert succeeds("report", study, "--out", study / "new" / "r.html").out.strip().endswith("r.html")
    return Page(study / "new" / "r.html")


def test_the_page_refers_to_nothing_outside_itself(page):
    places = [
        value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")
    ]
    assert len(places) > 20
    assert all(place.startswith(("data:", "#")) for place in places)
    assert not re.search(r"url\(|@import", page.text)


def test_a_note_and_a_name_with_markup_stay_text(page):
    assert page.row("ana")[-1] == NOTE
    assert not page.all("script")
    assert page.row(CONDITION)[1] == "3, 9"
    assert CONDITION in page.charts["Score in each condition"]


def test_quality_is_shown_for_each_participant_with_reasons(page):
    assert page.row("ana")[3:13] == [
        "complete",
        "12",
        "0",
        "1",
        "1",
        "1",
        "0.37 / 0.37",
        "–",
        "42.0 / 42.0",
        "7",
    ]
    assert page.row("ben")[3] == "unfinished"
    assert page.row("eva")[3] == "damaged"
    assert ["ana", "2", "foraging", "complete", "1", "0.37", "–", "track loss; dropped frames"] in page.rows
    assert ["ben", "1", "foraging", "interrupted", "–", "–", "–", "crash; not validated"] in page.rows


def test_the_papers_values_are_drawn_only_where_the_design_is_theirs(page, make_study, tmp_path):
    pilot = experiment.simulate(make_study(), "chance", 1)
    theirs = Page(experiment.write_report(pilot, tmp_path / "r.html"))
    for chart in ("Score in each condition", "Saccade size", "Targets found at each budget"):
        assert "Published" in theirs.charts[chart]
        assert "Published" not in page.charts[chart]
    assert theirs.row("Norm.Score, UnValEqPre (%)")[-1] == "87.4"


def test_people_and_a_pilot_stand_side_by_side(page, study):
    for chart in ("Score in each condition", "Saccade size", "Targets found at each budget"):
        assert all(label in page.charts[chart] for label in ("People (n = 3)", "Pilot chance (n = 6)"))
    scores = []
    for runs in (study, study / "pilots" / "chance"):
        trials = experiment.read_tables(runs).trials
        own = trials[(trials["condition"] == "UnValEqPre") & (trials["status"] == "complete")]
        scores.append(f"{100 * own['norm_score'].mean():.1f}".replace("-", "−"))
    assert page.row("Norm.Score, UnValEqPre (%)")[1:] == scores
    assert 0 < float(page.row("ScanMatch between participants")[2]) < 0.5


def test_methods_say_what_ran(page):
    for fact in (
        "2 participants took part. 1 session was unfinished.",
        "viewed from 61 cm",
        "The validation error averaged 0.37°.",
        "after 20 clicks or 9 s",
        "vanished 250 ms after",
        "12 complete trials, including 1 flagged",
        "leaves out 1 interrupted or skipped trial",
        "6 participants were simulated by the agent chance",
    ):
        assert fact in page.text


def test_balance_counts_only_complete_sessions(page):
    assert "that takes 1 more complete session." in page.text


def test_a_scanpath_is_drawn_where_it_was_logged(page, study):
    tables = experiment.read_tables(study)
    title = [svg["aria-label"] for svg in page.all("svg")][6]  # after the examples of foraging
    participant, number = title.split(", trial ")
    own = [
        t[(t["participant"] == participant) & (t["trial"] == int(number))]
        for t in (tables.trials, tables.fixations)
    ]
    trial, fixations = own[0].iloc[0], own[1]
    assert trial["task"] == "search"
    path = " ".join(
        f"{x},{y}" for x, y in fixations.loc[~fixations["lingering"], ["x_px", "y_px"]].to_numpy()
    )
    assert path in [line["points"].strip() for line in page.all("polyline")]
    assert f"translate({trial['response_x_px']} {trial['response_y_px']})" in [
        g["transform"] for g in page.all("g")
    ]
    assert str(trial["radius_px"]) in [circle["r"] for circle in page.all("circle")]
    assert len(page.all("image")) == len(page.all("svg"))


def test_a_redefined_condition_gets_no_published_value_and_lost_pictures_are_named(make_study, tmp_path):
    (pictures := tmp_path / "pictures").mkdir()
    for index in range(20):
        Image.new("RGB", (16, 16), (12 * index, 0, 0)).save(pictures / f"{index}.png")
    study = make_study(
        blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 1}],
        foraging={"pictures": str(pictures), "conditions": {"UnValEqPre": {"values": [1, 50]}}},
    )
    pilot = experiment.simulate(study, "chance", 1)
    shutil.rmtree(pictures)
    page = Page(experiment.write_report(pilot, tmp_path / "r.html"))
    assert "No published values are shown for UnValEqPre" in page.text
    assert "87.4" not in page.text
    assert "drawn without their stimuli" in page.text
    assert page.all("polyline")
    assert not page.all("image")


@pytest.mark.parametrize("lines", [0, 60], ids=["before-any-trial", "within-the-first"])
def test_a_session_with_no_complete_trial_still_has_a_report(study, make_study, lines):
    lab = make_study()
    as_person(study / "pilots" / "chance" / "sim0001", lab, "ana", lines=lines)
    page = Page(experiment.write_report(lab, lab / "r.html"))
    assert page.row("ana")[3:5] == ["unfinished", "0"]
    assert not page.charts


def test_a_model_adds_its_predictions_and_the_features_of_its_maps(make_study):
    study = make_study(blocks=[{"task": "search"}], search={"generated_scenes": 5})
    pilot = experiment.simulate(study, "nnelm", 6)
    page = Page(experiment.write_report(pilot, study / "r.html", model="nnelm"))
    assert "click" in page.charts["Pilot nnelm: how well the model predicts each step"]
    assert page.row("Radius: Dist2D")[-1] == "2.68"
    assert "oracle-informed" in page.text


def test_only_a_web_page_is_written(study):
    before = (study / "rig.yaml").read_text()
    assert ".html" in refusal("report", study, "--out", study / "rig.yaml")
    assert (study / "rig.yaml").read_text() == before


def test_the_scene_tables_conditions_get_a_chart(two_kinds_of_scene, tmp_path):
    pilot = experiment.simulate(two_kinds_of_scene, "chance", 3, out=tmp_path / "pilot")
    page = Page(experiment.write_report(pilot, tmp_path / "r.html"))
    assert "cluttered" in page.charts["By condition"]
    assert "scenes of 800 × 500 px" in page.text


def test_a_factor_may_have_the_name_of_a_column_or_a_measure(make_study, tmp_path):
    levels = {"first": {}, "second": {}}
    factors = {
        "answer": {"varies": "trials", "levels": levels},
        "n_runs": {"varies": "blocks", "levels": levels},
    }
    blocks = [
        {"task": "search", "cross": "answer"},
        {"task": "foraging", "condition": "UnValEqPre", "trials": 1, "cross": "n_runs"},
    ]
    search = {"answer_keys": {"y": "present", "n": "absent"}, "absent_share": 0.5}
    pilot = experiment.simulate(
        make_study(factors=factors, blocks=blocks, search=search), "random-target"
    )
    page = Page(experiment.write_report(pilot, tmp_path / "r.html"))
    for chart in ("By answer", "Detection by answer", "By n_runs"):
        assert "second" in page.charts[chart]
    rates = experiment.measures.detection(experiment.read_tables(pilot), ["answer"])
    assert rates[["answer", "hit_rate", "false_alarm_rate"]].values.tolist() == [
        ["first", 1, 0],
        ["second", 1, 0],
    ]


def test_cohorts_of_one_name_are_told_apart_and_can_be_named(make_study, tmp_path):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
    first, second = (simulate(make_study(blocks=blocks), "chance", 1) for _ in range(2))
    assert len({cohort.label for cohort in read_cohorts(first, [second])}) == 2
    succeeds(
        "report",
        first,
        "--beside",
        second,
        "--label",
        "<Young>",
        "--label",
        "Old",
        "--out",
        tmp_path / "r.html",
    )
    assert "&lt;Young&gt; (n = 1)" in (tmp_path / "r.html").read_text(encoding="utf-8")
