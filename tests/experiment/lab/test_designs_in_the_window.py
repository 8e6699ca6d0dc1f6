"""Each design of the gallery, unchanged: in the real window with a kill and a resume, and then analysed."""

import json
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from all_rounder import AllRounder
from commands import succeeds
from manual import ROOT, blocks, installed
from PIL import Image
from virtual_lab import EYELINK
from volunteer import BLINK, SPACE, Click, Type
from xserver import Sitting

from gazeforage.experiment import list_designs, load_study, read_tables
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.play.outcomes import StimulusShown
from gazeforage.stimuli.render import Renderer

DISPLAY_PX = (1060, 1090)
RIG = {"version": 1, "size_px": DISPLAY_PX, "width_cm": 29.5, "vsync": False, "refresh_hz": 30, **EYELINK}


class Case(NamedTuple):
    """`reasons` are those of the first trial and of the one after the resume."""

    reasons: list[str]
    tracker: str = "eyelink"
    arguments: tuple[str, ...] = ()
    slip: tuple[int, int] | None = None


CASES = {
    "shuffled-or-static": Case(["clicks"] * 2, arguments=("--slot", "2"), tracker="mouse"),
    "value-reversal": Case(["clicks"] * 2),
    "age-and-memory": Case(["clicks"] * 2, arguments=("--field", "age=old")),
    "feature-conjunction": Case(["distractor", "no_targets"], tracker="none", slip=(1, 3)),
    "gaze-foraging": Case(["goal"] * 2, tracker="mouse", arguments=("--slot", "2")),
    "moving-patches": Case(["left"] * 2),
    "hybrid-search": Case(["answer"] * 2, tracker="none"),
    "absent-and-confidence": Case(["budget"] * 2),
    "preview-and-window": Case(["found"] * 2),
    "rapid-resumption": Case(["answer"] * 2, tracker="none"),
}
OF_ITEMS = {
    "set-size": Case(["answer"] * 2, tracker="none"),
    "singleton-capture": Case(["answer"] * 2),
    "contextual-cueing": Case(["answer"] * 2, tracker="none"),
    "pop-out-priming": Case(["answer"] * 2, tracker="mouse"),
    "interrupted-array": Case(["budget"] * 2),
    "preview-search": Case(["answer"] * 2, tracker="none"),
    "exposure-staircase": Case(["time"] * 2, tracker="none"),
    "saccade-swap": Case(["answer"] * 2),
    "changing-patches": Case(["left"] * 2),
}
RIG_OF_ITEMS = RIG | {"width_cm": 36}


class ItemWatcher(AllRounder):
    """It photographs each array before it answers. It waits for a mask, or for all the items, if told to."""

    def __init__(self, x, waits_for=None, **kind):
        super().__init__(**kind)
        self._x, self._waits_for = x, waits_for

    def _memorise(self, screen):
        yield SPACE

    def _photograph(self):
        trial = self.trials[-1]
        for _ in range(15):
            yield BLINK
        if "photograph" not in trial:
            trial["photograph"], trial["screen"] = self._x.screenshot(), self.screen

    def _scene(self, screen):
        yield from self._photograph()
        is_whole = self.screen.phase == "scene" and all(self.screen.array.cells)
        if is_whole and self._waits_for is None and not self.screen.awaits_saccade:
            yield from self._answer(self.screen)

    def _answer(self, screen):
        trial = self.trials[-1]
        if screen.prompt is not None and "key" not in trial:
            trial["key"] = screen.prompt.keys[len(self.trials) % 2]
            yield Type(trial["key"])

    def _location(self, screen):
        self.trials[-1] |= {"response_x_px": 40, "response_y_px": 300}
        yield Click(40, 300)

    def _array(self, screen):
        yield from self._photograph()
        trial = self.trials[-1]
        if not trial["taken"]:
            trial["taken"].append(screen.array.cells[0])
            yield Click(*map(round, screen.array.centre(0)))
        else:
            yield SPACE
            yield from self._while(lambda: self.screen.phase == "array")


@pytest.fixture
def x(x_of_size):
    return x_of_size(DISPLAY_PX)


def sit_twice(x, study, case, rig=RIG, person=AllRounder):
    """Play a trial, be killed in the second, and play one more. Return the folder and the two accounts."""
    (study / "rig.yaml").write_text(json.dumps(rig), encoding="utf-8")
    runs = study / "pilots" / "rehearsal" if case.tracker == "mouse" else study / "data"
    arguments = (study, "--participant", "p01", "--tracker", case.tracker, *case.arguments)
    first = person(looks_with_mouse=case.tracker == "mouse", slip=case.slip)
    second = person(looks_with_mouse=case.tracker == "mouse")
    with Sitting(x, runs / "p01" / "journal-001.jsonl", first, *arguments) as killed:
        killed.play(until=lambda: killed.count(StimulusShown) == 2)
    with Sitting(
        x, runs / "p01" / "journal-002.jsonl", second, *arguments, "--resume", "--trials", 1
    ) as resumed:
        resumed.play()
    assert (killed.process.returncode, resumed.process.returncode) == (-9, 0)
    assert verify(Runs(runs).session("p01")) > 10
    return runs, [first.trials[0], second.trials[0]]


def analyse(runs, study, out):
    """Return the exported tables and the report of a person, beside a pilot."""
    pilot = study / "pilots" / "chance"
    succeeds("simulate", study, "--agent", "chance", "-n", 2)
    assert set(read_tables(pilot).participants.status) == {"complete"}
    succeeds("export", runs, "--out", out, "--layouts")
    succeeds("report", runs, "--beside", pilot, "--out", out / "report.html")
    succeeds("replay", runs, "--participant", "p01", "--trial", 3, "--out", out / "trial.png")
    assert len(Image.open(out / "trial.png").getcolors(1 << 24)) > 20
    tables = {name: pd.read_csv(out / f"{name}.csv") for name in ("trials", "clicks")}
    return tables, (out / "report.html").read_text(encoding="utf-8")


def test_every_design_has_a_case():
    assert (CASES | OF_ITEMS).keys() == list_designs().keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_design_runs_resumes_and_is_analysed(name, x, tmp_path):
    case, study = CASES[name], tmp_path / "study"
    succeeds("init", study, "--design", name)
    runs, accounts = sit_twice(x, study, case)
    tables, report = analyse(runs, study, tmp_path / "out")

    trials = tables["trials"]
    assert list(trials.status) == ["complete", "interrupted", "complete"]
    assert list(trials.segment) == [1, 1, 2]
    complete = trials[trials.status == "complete"]
    assert list(complete.end_reason) == case.reasons
    for trial, account in zip(complete.to_dict("records"), accounts, strict=True):
        clicks = tables["clicks"][tables["clicks"].trial == trial["trial"]]
        assert_selections_are_held(clicks, account["taken"], name)
        assert_reports_are_held(trial, account, name)
    assert (case.tracker == "none") == trials.n_fixations.isna().all()
    for factor, about in load_study(study).protocol.factors.items():
        assert set(trials[factor].dropna()) <= set(about.levels)
        assert f"The factor {factor.replace('_', ' ')} varied" in report
    assert "Published people" not in report


@pytest.mark.slow
@pytest.mark.parametrize("name", OF_ITEMS)
def test_a_design_of_drawn_items_shows_what_it_logs_and_resumes(name, x, tmp_path):
    case, study, out = OF_ITEMS[name], tmp_path / "study", tmp_path / "out"
    succeeds("init", study, "--design", name)
    person = partial(ItemWatcher, x, "mask" if name == "exposure-staircase" else None)
    runs, accounts = sit_twice(x, study, case, RIG_OF_ITEMS, person)
    succeeds("export", runs, "--out", out, "--layouts")
    succeeds("replay", runs, "--participant", "p01", "--trial", 3, "--out", out / "trial.png")
    trials, layouts = (pd.read_csv(out / f"{table}.csv") for table in ("trials", "layouts"))

    assert list(trials.status) == ["complete", "interrupted", "complete"]
    complete = trials[trials.status == "complete"]
    assert list(complete.end_reason) == case.reasons
    loaded = load_study(study)
    for trial, account in zip(complete.to_dict("records"), accounts, strict=True):
        account["photograph"].save(tmp_path / f"trial-{trial['trial']}.png")
        screen = account["screen"]
        drawn = Renderer(loaded.gallery).render(screen, DISPLAY_PX)
        assert screen.array is not None
        assert np.abs(np.asarray(drawn, int) - np.asarray(account["photograph"], int)).mean() < 0.1
        items = layouts[layouts.trial == trial["trial"]]
        assert list(zip(items.x_px, items.y_px, strict=True)) == [
            screen.array.centre(cell) for cell in range(trial["n_items"])
        ]
        if "key" in account:
            assert trial["answer"] == loaded.protocol.of("search").answer_keys[account["key"]]
    if name == "saccade-swap":
        changes = read_tables(runs).changes
        assert {1, 3} <= set(changes.trial)
        assert (changes.lag_s > 0).all()


def assert_selections_are_held(clicks, taken, name):
    assert list(zip(clicks.x_px, clicks.y_px, strict=True)) == [(x_px, y_px) for _, x_px, y_px in taken]
    hits = [item == meant for item, (meant, *_) in zip(clicks["item"], taken, strict=True)]
    if name == "moving-patches":  # the hand is late on a busy computer, and items pass over each other
        assert sum(hits) >= 2
    elif name in ("value-reversal", "age-and-memory"):  # a shuffle can come as the hand moves
        assert sum(hits) > len(hits) / 2
    else:
        assert all(hits)


def assert_reports_are_held(trial, account, name):
    if "key" in account:
        account["answer"] = {"f": "present", "j": "absent"}[account["key"]]
        assert trial["correct"] == ((account["answer"] == "present") == trial["target_present"])
    for column in ("answer", "response_x_px", "response_y_px", "radius_px", "confidence"):
        assert trial[column] == account[column] if column in account else pd.isna(trial[column])
    if name in ("hybrid-search", "preview-and-window"):
        assert trial["cued_objects"].split("|") == account["cue"]
    if name == "rapid-resumption":
        assert trial["n_looks"] >= 2
    if name == "preview-and-window":
        assert 0 < trial["window_lag_s"] <= trial["window_lag_max_s"]
        assert pd.notna(trial["preview_shown_s"]) == (trial["glimpse"] == "given")


@pytest.mark.slow
def test_the_manuals_task_runs_as_a_package_of_its_own(x, tmp_path):
    (site := tmp_path / "site").mkdir()
    (study := tmp_path / "study").mkdir()
    protocol = dict(blocks(ROOT / "docs" / "add-a-task.md"))["yaml"]
    (study / "protocol.yaml").write_text(protocol + "  timeout_s: 60\n", encoding="utf-8")
    with installed("add-a-task.md", "posner", site) as source:
        runs, accounts = sit_twice(x, study, Case([]))
        tables, report = analyse(runs, study, tmp_path / "out")
    assert len(source.splitlines()) < 100
    trials = tables["trials"]
    assert list(trials.status) == ["complete", "interrupted", "complete"]
    for trial, account in zip(trials.drop(index=1).itertuples(), accounts, strict=True):
        assert (trial.side, trial.correct, trial.gaze_held) == (
            account["side"],
            account["side"] == "left",
            True,
        )
        assert trial.cueing in ("valid", "invalid")
    assert "Participants completed 2 posner trials" in report
