import base64
import json
import re
import shutil
from html.parser import HTMLParser
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest
from commands import refusal, succeeds
from needs import need
from PIL import Image
from scipy import stats

from gazeforage import experiment
from gazeforage.experiment import read_tables, simulate, write_report
from gazeforage.experiment.analysis.effects.analysing import of_cohort
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.figures import examples
from gazeforage.experiment.analysis.figures.cohorts import read_cohorts
from gazeforage.experiment.analysis.report import every_trial
from gazeforage.experiment.analysis.task import analysis_of
from gazeforage.experiment.records.journal.entries import Calibrated, Note, Quality
from gazeforage.experiment.records.journal.segments import encode
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION

NOTE = '<script>alert("x")</script> sneezed & <b>moved</b>'
CONDITION = "<i>$\\x$ 稀"


class Page(HTMLParser):
    """What a browser would make of a report: its tags, text, table rows and the text in its charts."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.rows, self.charts, self._in_cell = [], "", [], {}, False
        self.headers = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, given := dict(attrs)))
        if tag == "thead":
            self.headers.append(len(self.rows))
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True
        elif tag == "img" and "svg" in given["src"][:20]:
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

    def table(self, column):
        """Return the rows of the first table that has a column, each by its header."""
        start = next(place for place in self.headers if column in self.rows[place])
        end = next((place for place in self.headers if place > start), None)
        return [dict(zip(self.rows[start], row, strict=False)) for row in self.rows[start + 1 : end]]


def as_person(simulated, study, name, *, before=(), after=(), lines=None):
    """Make a simulated session into a person's, with what the lab would have added."""
    header, *rest = (simulated / "journal-001.jsonl").read_bytes().splitlines(keepends=True)
    who = {"participant": name, "kind": "human", "tracker": "eyelink", "study": "../.."}
    who["gaze"] = {"origin": "eyes", "device": "an EyeLink", "own_parser": True, "reports_accuracy": True}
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
    assert len(page.all("script")) == 2  # ours, and its data
    assert page.row(CONDITION)[1] == "3, 9"
    assert CONDITION in page.charts["Norm.Score by condition"]


@pytest.mark.slow
def test_quality_is_shown_for_each_participant_with_reasons(page):
    people = {row["Participant"]: row for row in page.table("Slot")}
    assert [people[name]["Status"] for name in ("ana", "ben", "eva")] == ["complete", "unfinished", "damaged"]
    assert people["ana"]["Complete trials"] == "12"
    assert "Foraging: Norm.Score" in page.text
    assert -1 < float(people["ana"]["Norm.Score"].replace("−", "-")) < 1
    ana = next(row for row in page.table("Launches") if row["Participant"] == "ana")
    columns = ("Flagged", "Validation error (°)", "Track loss (%)", "Dropped frames")
    assert [ana[name] for name in columns] == ["1", "0.37 / 0.37", "42.0 / 42.0", "7"]
    assert ["ana", "2", "complete", "1", "0.37", "track loss; dropped frames"] in page.rows
    assert ["ben", "1", "interrupted", "–", "–", "crash; not validated"] in page.rows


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
        assert "Published" not in page.charts.get(chart, "")
    assert theirs.row("Norm.Score, UnValEqPre (%)")[-1] == "87.4"


@pytest.mark.slow
def test_people_and_a_pilot_stand_side_by_side(page, study):
    for chart in ("Norm.Score by condition", "Saccade size", "Cumulative performance"):
        assert all(label in page.charts[chart] for label in ("People (n = 1)", "Pilot chance (n = 6)"))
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
        "3 participants took part. 2 were excluded (ben: no complete trial; eva: unreadable), which left 1.",
        "participant analysed, of 3 who took part",
        "As run, budgets of 2, 4, 8 and 12 saccades made up",
        "viewed from 61 cm",
        "The validation error averaged 0.37°.",
        "after 20 clicks or 9 s",
        "vanished 250 ms after",
        "12 complete trials, including 1 flagged",
        "6 participants took part. They were simulated by the agent chance",
    ):
        assert fact in page.text


@pytest.mark.slow
def test_balance_counts_only_complete_sessions(page):
    assert "Slot 2 is missing: ben holds it" in page.text
    assert "only once it is freed" in page.text


@pytest.mark.slow
def test_a_scanpath_is_drawn_where_it_was_logged(page, study):
    tables = experiment.read_tables(study)
    titles = [svg["aria-label"] for svg in page.all("svg") if ", trial " in svg["aria-label"]]
    title = titles[6]  # after the examples of foraging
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
    assert len(page.all("image")) == len(page.all("svg")) - 1  # the chooser has none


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
    assert not [image for image in odd_page.all("image") if "jpeg" in image["href"][:20]]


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
    assert page.row("ana")[2:4] == ["unfinished", "0"]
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
    assert any("cluttered" in chart for title, chart in page.charts.items() if "found by gaze by" in title)
    assert "scenes of 800 × 500 px" in page.text


@pytest.mark.slow
def test_a_factor_may_have_the_name_of_a_column_or_a_measure(odd_page, odd_pilot):
    for chart in ("Answer time (s) by answer and target presence", "Norm.Score by n runs"):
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
def test_the_first_section_has_each_effect_in_a_sentence_with_its_cells(study, tmp_path):
    pilot = study / "pilots" / "chance"
    page = Page(write_report(pilot, tmp_path / "r.html", exclude=["sim0002=fell asleep", "sim0004"]))
    trials = read_tables(pilot).trials.query("participant not in ('sim0002', 'sim0004')")
    means = trials.groupby(["condition", "participant"])["norm_score"].mean()
    paired = stats.ttest_rel(means[CONDITION], means["UnValEqPre"])
    assert page.text.index(f"on Norm.Score, F(1, 3) = {paired.statistic**2:.2f}") < page.text.index(
        "Saccade size"
    )
    first, _ = page.table("Trials each")
    assert float(first["Mean"].replace("−", "-")) == pytest.approx(means["UnValEqPre"].mean(), abs=0.005)
    for words in ("Condition", "within-person 95% intervals"):
        assert words in page.charts["Norm.Score by condition"]
    for words in ("6 participants took part. 2 were excluded", "sim0002: fell asleep", "Slot 2 is missing"):
        assert words in page.text
    assert "Gaze in search, by" in page.text
    assert page.text.count("A rehearsal, and no prediction") >= len(page.charts)


@pytest.mark.slow
def test_two_participants_get_no_test_and_no_interval(odd_page):
    assert "A test needs 3 participants; found 2" in odd_page.text
    assert "F(" not in odd_page.text
    assert "intervals" not in odd_page.charts["Norm.Score by n runs"]


@pytest.mark.slow
def test_any_trial_can_be_chosen_in_a_browser_and_nothing_lies_off_the_page(page, study):
    need(shutil.which("chromium"), "Chromium is not installed")
    playwright = pytest.importorskip("playwright.sync_api")
    fixations = read_tables(study).fixations.query("participant == 'ana'")["trial"].value_counts()
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto((study / "new" / "r.html").as_uri())
        tab.locator("#chooser select").last.select_option("9")
        assert tab.locator("#chooser .fixation").count() == fixations[9]
        tab.locator("a[data-participant=ana][data-trial='2']").click()
        assert tab.locator("#chooser .fixation").count() == fixations[2]
        assert "track_loss" in tab.locator("#chooser table").inner_text()
        overflow = "[...document.querySelectorAll('html, .scroll')].map(e => e.scrollWidth - e.clientWidth)"
        tab.set_viewport_size({"width": 1920, "height": 1080})
        assert max(tab.evaluate(overflow)) == 0
        tab.set_viewport_size({"width": 390, "height": 800})
        assert tab.evaluate(overflow)[0] == 0


def test_a_page_holds_only_so_many_trials_and_says_so(study, monkeypatch):
    monkeypatch.setattr(every_trial, "MOST_MB", 0.01)
    (cohort,) = read_cohorts(study / "pilots" / "chance", [])
    (chooser,) = every_trial.trial_chooser(cohort, of_cohort(cohort, Planned(AnalysisPlan()))[0])
    assert 0 < len(chooser.data["people"]) < 6
    assert len(json.dumps(chooser.data["people"], separators=(",", ":"))) < 10_200
    assert f"the first {len(chooser.data['people'])} participant" in chooser.caption


@pytest.mark.slow
def test_a_trial_that_is_asked_for_is_drawn_over_its_stimulus(odd_pilot, tmp_path):
    asked = ["report", odd_pilot, "--out", tmp_path / "r.html", "--trial"]
    assert "no complete trial 99" in refusal(*asked, "sim0002:99")
    succeeds(*asked, "sim0002:3")
    titles = [svg["aria-label"] for svg in Page(tmp_path / "r.html").all("svg")]
    assert [title for title in titles if ", trial" in title] == ["sim0002, trial 3"]


@pytest.mark.slow
def test_a_preview_has_every_screen_with_its_level_and_time(make_study, tmp_path):
    levels = {"brief": {"search": {"preview_s": 0.25}}, "long": {"search": {"preview_s": 2}}}
    conditions = ("UnValEqPre", "UnValUnPre")
    study = make_study(
        factors={"glimpse": {"varies": "trials", "levels": levels}},
        blocks=[
            {"task": "search", "trials": 2, "cross": "glimpse"},
            *({"task": "foraging", "condition": name, "trials": 1} for name in conditions),
        ],
        search={"mask_s": 0.05},
        foraging={"learn": "show", "max_clicks": 2},
    )
    text = Page(experiment.write_preview(study, tmp_path / "p.html")).text
    assert "Preview: glimpse = brief. Stays for 0.25 s." in text
    assert "Preview: glimpse = long. Stays for 2 s." in text
    assert text.count("Mask: glimpse = brief. Stays for 0.05 s.") == 2  # after the preview, and the search
    assert text.partition("Other screens")[0].count("Memorise.") == 2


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
