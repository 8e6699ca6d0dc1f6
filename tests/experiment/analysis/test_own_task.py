"""The manual's task, as a package of its own, in the report and in `power`."""

import importlib
import sys
import tomllib
from base64 import b64decode
from contextlib import contextmanager

import pytest
from bs4 import BeautifulSoup
from commands import refusal, succeeds
from manual import ROOT, blocks, installed

from gazeforage.experiment import power, read_tables, simulate, write_report
from gazeforage.experiment.testing import check_task
from gazeforage.protocols.schema.sections import section_named
from gazeforage.stimuli import GazeforageError

ANALYSIS = dict(blocks(ROOT / "docs" / "add-a-task.md"))["python"]


@contextmanager
def with_its_analysis(site, old="", new=""):
    """Add the manual's second module and entry point to the installed package."""
    assert old in ANALYSIS
    project = tomllib.loads(dict(blocks(ROOT / "docs" / "add-a-task.md"))["toml"])["project"]
    ((group, points),) = project["entry-points"].items()
    (site / "posner_analysis.py").write_text(ANALYSIS.replace(old, new) if old else ANALYSIS, "utf-8")
    listed = site / "posner-1.0.dist-info" / "entry_points.txt"
    before = listed.read_text("utf-8")
    listed.write_text(f"{before}\n[{group}]\nposner = {points['posner']}", "utf-8")
    importlib.invalidate_caches()
    try:
        yield
    finally:
        listed.write_text(before, "utf-8")
        sys.modules.pop("posner_analysis", None)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    with installed("add-a-task.md", "posner", site), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)  # a module is rewritten within one second
        yield site
    sys.modules.pop("posner")
    section_named.cache_clear()


@pytest.fixture(scope="module")
def study(site, tmp_path_factory):
    study = tmp_path_factory.mktemp("study")
    protocol = dict(blocks(ROOT / "docs" / "add-a-task.md"))["yaml"]
    (study / "protocol.yaml").write_text(protocol, "utf-8")
    (study / "rig.yaml").write_text("version: 1", "utf-8")
    return study


@pytest.fixture(scope="module")
def pilot(study):
    return simulate(study, "chance", 10)


def effect_in(trials):
    means = trials.groupby(["cueing", "participant"])["rt_s"].mean().groupby("cueing").mean()
    return pytest.approx(means["invalid"] - means["valid"])


def test_its_section_of_the_report_has_its_measures_and_its_own_figure(site, pilot, tmp_path):
    with with_its_analysis(site):
        page = BeautifulSoup(write_report(pilot, tmp_path / "r.html").read_text("utf-8"), "html.parser")
    charts = {image["alt"]: b64decode(image["src"].split(",")[1]) for image in page("img")}
    assert list(charts) == ["Response time (s) by cueing", "Correct by cueing", "Spread of response times"]
    assert b"Pilot chance (n = 10)" in charts["Spread of response times"]
    valid = read_tables(pilot).trials.query("cueing == 'valid' and correct", engine="python")
    mean_s = valid.groupby("participant")["rt_s"].mean().mean()
    header, first, _ = ([cell.text for cell in row(["th", "td"])] for row in page.table("tr"))
    assert (first[0], float(first[header.index("Mean")])) == ("valid", pytest.approx(mean_s, abs=0.005))
    assert "effect of cueing on response time, F(1, 9)" in page.text
    assert "Wang" not in page.text


@pytest.mark.slow
def test_power_counts_the_trials_that_its_analysis_counts(site, study, pilot):
    trials = read_tables(pilot).trials
    asked = {"by": "cueing", "pilot": pilot, "sizes": [20], "cohorts": 50}
    plain = power(study, "rt_s", ("valid", "invalid"), **asked)
    assert plain.pilot_effect == effect_in(trials)
    with with_its_analysis(site):
        own = power(study, "rt_s", ("valid", "invalid"), effect=1, **asked)
        with pytest.raises(GazeforageError, match="cannot be under 0"):
            power(study, "rt_s", ("valid", "invalid"), effect=-9, **asked)
    assert own.pilot_effect == effect_in(trials[trials["correct"].fillna(False)])
    assert own.pilot_effect != pytest.approx(plain.pilot_effect)
    assert own.table["power"].item() == 1


def test_its_own_column_of_true_and_false_takes_odds_and_is_not_that_of_search(study, pilot):
    curve = power(study, "correct", ("valid", "invalid"), by="cueing", pilot=pilot, odds_ratio=2, sizes=[30])
    assert (curve.contrast, curve.is_odds_ratio) == ("correct, cueing invalid minus valid", True)


@pytest.mark.slow
def test_the_command_plays_a_pilot_and_says_that_chance_played_it(study):
    asked = ["power", study, "--measure", "rt_s", "--contrast", "valid", "invalid", "--pool", 10]
    assert "--by: No trial has a condition" in refusal(*asked)
    assert "Pilot: 10 participants (chance)" in succeeds(*asked, "--by", "cueing", "--effect", 0.03).out


@pytest.mark.slow
def test_no_agent_is_led_along_its_trials(study, pilot, tmp_path):
    replay = ["replay", pilot, "--participant", "sim0001", "--out", tmp_path / "a.png"]
    assert "along the trials of posner" in refusal(*replay, "--decision-map", "nnelm")
    assert "Leave out --model" in refusal("report", pilot, "--out", tmp_path / "r.html", "--model", "nnelm")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('Measure("rt_s"', 'Measure("rt_ms"', "has rt_ms, which is not a column.*The closest is rt_s"),
        ("class PosnerAnalysis", "class Analysis", "cannot be loaded from posner_analysis"),
    ],
)
def test_the_check_names_what_its_analysis_gets_wrong(site, old, new, message):
    with with_its_analysis(site, old, new), pytest.raises(GazeforageError, match=message):
        check_task("posner")
