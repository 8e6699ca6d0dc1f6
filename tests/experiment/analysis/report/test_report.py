import base64
import json
import re
import shutil
from html.parser import HTMLParser
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest
from commands import refusal, succeeds
from PIL import Image
from scipy import stats

from gazeforage import experiment
from gazeforage.experiment import read_tables, simulate, write_report
from gazeforage.experiment.analysis.figures import examples
from gazeforage.experiment.analysis.figures.cohorts import read_cohorts
from gazeforage.experiment.analysis.task import analysis_of
from gazeforage.experiment.records.journal.entries import Calibrated, Note, Quality
from gazeforage.experiment.records.journal.segments import encode
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION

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
def study(make_study, two_kinds_of_scene):
    scenes = experiment.load_study(two_kinds_of_scene).protocol.search.scenes
    blocks = [{"task": "foraging", "condition": name, "trials": 2} for name in ("UnValEqPre", CONDITION)]
    study = make_study(
        blocks=[*blocks, {"task": "search"}],
        same_stimuli=True,
        foraging={"time_limit_s": 9, "conditions": {CONDITION: {"values": [3, 9]}}},
        search={"scenes": scenes, "linger_s": 0.25},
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


@pytest.mark.slow
def test_the_page_refers_to_nothing_outside_itself(page):
    places = [
        value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")
    ]
    assert len(places) > 20
    assert all(place.startswith(("data:", "#")) for place in places)
    assert not re.search(r"url\(|@import", page.text)


@pytest.mark.slow
def test_a_note_and_a_name_with_markup_stay_text(page):
    assert page.row("ana")[-1] == NOTE
    assert not page.all("script")
    assert page.row(CONDITION)[1] == "3, 9"
    assert CONDITION in page.charts["Score in each condition"]


@pytest.mark.slow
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


@pytest.fixture(scope="module")
def theirs(make_study):
    """The report of a pilot of the published designs, with a model."""
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}, {"task": "search"}]
    study = make_study(blocks=blocks, search={"generated_scenes": 5})
    pilot = experiment.simulate(study, "chance+nnelm", 6, out=study / "pilots" / "nnelm")
    return Page(experiment.write_report(pilot, study / "r.html", model="nnelm"))


@pytest.mark.slow
def test_the_papers_values_are_drawn_only_where_the_design_is_theirs(page, theirs):
    for chart in ("Score in each condition", "Saccade size", "Targets found at each budget"):
        assert "Published" in theirs.charts[chart]
        assert "Published" not in page.charts[chart]
    assert theirs.row("Norm.Score, UnValEqPre (%)")[-1] == "87.4"


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_balance_counts_only_complete_sessions(page):
    assert "that takes 1 more complete session." in page.text


@pytest.mark.slow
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


@pytest.fixture(scope="module")
def odd_pilot(make_study, tmp_path_factory):
    """Its factors have the names of our columns, it redefines a condition, and its pictures are lost."""
    pictures = tmp_path_factory.mktemp("pictures")
    for index in range(20):
        Image.new("RGB", (16, 16), (12 * index, 0, 0)).save(pictures / f"{index}.png")
    levels = {"first": {}, "second": {}}
    study = make_study(
        factors={
            "answer": {"varies": "trials", "levels": levels},
            "n_runs": {"varies": "blocks", "levels": levels},
        },
        blocks=[
            {"task": "search", "cross": "answer"},
            {"task": "foraging", "condition": "UnValEqPre", "trials": 1, "cross": "n_runs"},
        ],
        foraging={"pictures": str(pictures), "conditions": {"UnValEqPre": {"values": [1, 50]}}},
        search={"answer_keys": {"y": "present", "n": "absent"}, "absent_share": 0.5},
    )
    pilot = experiment.simulate(study, "random-target", 2)
    shutil.rmtree(pictures)
    return pilot


@pytest.fixture(scope="module")
def odd_page(odd_pilot, tmp_path_factory):
    return Page(experiment.write_report(odd_pilot, tmp_path_factory.mktemp("report") / "r.html"))


@pytest.mark.slow
def test_a_redefined_condition_gets_no_published_value_and_lost_pictures_are_named(odd_page):
    assert "No published values are shown for UnValEqPre" in odd_page.text
    assert "87.4" not in odd_page.text
    assert "drawn without their stimuli" in odd_page.text
    assert odd_page.all("polyline")
    assert not odd_page.all("image")


@pytest.mark.slow
def test_lost_pictures_are_looked_for_once(odd_pilot, monkeypatch):
    looked_for = Mock(wraps=examples.study_as_run)
    monkeypatch.setattr(examples, "study_as_run", looked_for)
    (cohort,) = read_cohorts(odd_pilot, None)
    drawn, notice = examples.Examples("foraging", cohort, 4).parts()
    assert len({path.title.partition(",")[0] for path in drawn.scanpaths}) == 2
    assert "changed or gone" in notice.text
    assert looked_for.call_count == 1


@pytest.mark.parametrize("lines", [0, 60], ids=["before-any-trial", "within-the-first"])
def test_a_session_with_no_complete_trial_still_has_a_report(study, make_study, lines):
    lab = make_study()
    as_person(study / "pilots" / "chance" / "sim0001", lab, "ana", lines=lines)
    page = Page(experiment.write_report(lab, lab / "r.html"))
    assert page.row("ana")[3:5] == ["unfinished", "0"]
    assert not page.charts


@pytest.mark.slow
def test_a_model_adds_its_predictions_and_the_features_of_its_maps(theirs):
    assert "click" in theirs.charts["Pilot nnelm: how well the model predicts each step"]
    assert theirs.row("Radius: Dist2D")[-1] == "2.68"
    assert "oracle-informed" in theirs.text


@pytest.mark.parametrize(
    ("version", "foraging", "is_theirs"),
    [(1, {}, True), (2, {}, True), (PROTOCOL_VERSION, {"ends_when_empty": False}, False)],
)
def test_what_an_older_protocol_left_unsaid_is_still_the_published_design(
    make_study, version, foraging, is_theirs
):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}, {"task": "search"}]
    study = make_study(version=version, blocks=blocks, foraging=foraging)
    cohorts = read_cohorts(simulate(study, "chance", 1), None)
    assert ("Wang et al." in analysis_of("foraging").lead(cohorts)) == is_theirs
    assert "57 observers" in analysis_of("search").lead(cohorts)
    (budgets,) = analysis_of("search").design(cohorts[0])
    assert ("dealt at random" in budgets.caption) == (version == 1)


def test_only_a_web_page_is_written(study):
    before = (study / "rig.yaml").read_text()
    assert ".html" in refusal("report", study, "--out", study / "rig.yaml")
    assert (study / "rig.yaml").read_text() == before


@pytest.mark.slow
def test_the_scene_tables_conditions_get_a_chart(page):
    assert "cluttered" in page.charts["By condition"]
    assert "scenes of 800 × 500 px" in page.text


@pytest.mark.slow
def test_a_factor_may_have_the_name_of_a_column_or_a_measure(odd_page, odd_pilot):
    for chart in ("By answer", "Detection by answer", "By n_runs"):
        assert "second" in odd_page.charts[chart]
    rates = experiment.measures.detection(experiment.read_tables(odd_pilot), ["answer"])
    assert (
        rates[["answer", "hit_rate", "false_alarm_rate"]].values.tolist()
        == [
            ["first", 1, 0],
            ["second", 1, 0],
        ]
        * 2
    )


@pytest.mark.slow
def test_each_cell_has_the_mean_of_its_participants_means(page, study):
    trials = experiment.read_tables(study / "pilots" / "chance").trials
    header = next(row for row in page.rows if "Saccades" in row)
    for kind in ("tidy", "cluttered"):
        means = trials[trials["condition"] == kind].groupby("participant")["n_saccades"].mean().astype(float)
        half_width = stats.t.ppf(0.975, 5) * stats.sem(means)
        (row,) = (row for row in page.rows if row[:2] == ["Pilot chance", kind])
        assert row[header.index("Saccades")] == f"{means.mean():.2f} ± {half_width:.2f}"


@pytest.mark.slow
def test_two_participants_get_no_interval(odd_page):
    cells = [row for row in odd_page.rows if row[:3] == ["Pilot random-target", "first", "2"]]
    assert len(cells) == 2
    assert "±" not in str(cells)


def test_cohorts_of_one_name_are_told_apart_and_can_be_named(make_study, tmp_path):
    blocks = [{"task": "pages"}]
    pages = {"pages": [{"text": "Hello"}]}
    first, second = (simulate(make_study(blocks=blocks, pages=pages), "chance", 1) for _ in range(2))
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


@pytest.mark.slow
def test_missed_deadlines_are_counted_and_named(make_study, tmp_path):
    search = {
        "answer_keys": {"f": "present", "j": "absent"},
        "budgets": None,
        "reports": [],
        "time_limit_s": 1.5,
    }
    pilot = simulate(make_study(blocks=[{"task": "search"}], search=search), "chance", 4)
    tables = read_tables(pilot)
    is_missed = tables.trials["answer"].isna()
    assert 0 < is_missed.sum() < 16
    assert analysis_of("search").trials(tables)["in_time"].tolist() == (~is_missed).tolist()
    text = write_report(pilot, out=tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"{is_missed.sum()} of 16 trials had no answer by the deadline" in text
