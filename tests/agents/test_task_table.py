"""A task from another package joins the table of players, and is played and fitted with no change to ours."""

import json
import logging

import pytest
from msgspec import Struct
from tidy import SEARCH, tidy

from gazeforage.agents.playing.part import Part
from gazeforage.agents.playing.tasks import PLAYERS, Players
from gazeforage.agents.refusals import CannotPlay
from gazeforage.agents.registry import names_by_task
from gazeforage.experiment import fit, load_study, read_tables, simulate
from gazeforage.experiment.fitting.fitter import Fitter
from gazeforage.protocols import Settings, Task, TrialRules, await_key
from gazeforage.protocols.schema.sections import as_if_installed
from gazeforage.stimuli import GazeforageError

TAP = {"task": "tapping", "trials": 2}
FORAGE = {"task": "foraging", "condition": "UnValEqPre"}


class TappingSettings(Settings):
    hand: str = "left"
    most_taps: int = 1


class TappingRules(TrialRules):
    def play(self):
        yield from await_key(self.stage, self.stage.make_screen("tap", timed=True), ("f",))
        return "tapped"


class Tapping(Task):
    name = "tapping"
    Settings = TappingSettings

    def rules(self, stage, trial):
        return TappingRules(stage, trial)


class TappingPart(Part):
    limits = frozenset({"tapping.most_taps"})

    @staticmethod
    def refusal(agent, cell, protocol, blocks):
        return "it has no feet" if cell.settings.of("tapping").hand == "foot" else None

    def respond(self, screen, t_s):
        if screen.phase == "tap":
            self.body.press_key(t_s + 0.125, "f")
        else:
            super().respond(screen, t_s)


class Pace(Struct):
    n_trials: int


class TappingFitter(Fitter):
    sections = ("tapping",)

    def fit(self, tables):
        return {"tapping": Pace(len(tables.trials))}


@pytest.fixture(autouse=True)
def joined(monkeypatch):
    entry = Players(TappingPart, {"human-like": "random-target"}, fitter=f"{__name__}:TappingFitter")
    monkeypatch.setitem(PLAYERS, "tapping", entry)
    with as_if_installed(Tapping):
        yield


def test_its_own_part_and_its_own_agent_play_it(make_study):
    tables = read_tables(simulate(make_study(blocks=[TAP]), "human-like"))
    assert tables.trials["duration_s"].tolist() == pytest.approx([0.125, 0.125])
    assert tables.participants["oracle_informed"].item()


def test_its_part_refuses_and_says_which_settings_are_mere_limits(make_study, caplog):
    with pytest.raises(CannotPlay, match="it has no feet"):
        simulate(make_study(blocks=[TAP], tapping={"hand": "foot"}), "chance")
    levels = {"a": {}, "b": {"tapping": {"hand": "right", "most_taps": 2}}}
    factors = {"how": {"varies": "trials", "levels": levels}}
    with caplog.at_level(logging.WARNING, "gazeforage"):
        simulate(make_study(blocks=[TAP | {"cross": ["how"]}], factors=factors), "chance")
    assert "varies `tapping.hand`. chance ignores that" in caplog.text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("auto", ("vf", "nnelm", "chance")),
        ("human-like", ("guided", "nnelm-fitted", "random-target")),
        ("ivsn+human-like", ("ivsn", "nnelm-fitted", "ivsn")),
        ("auto+greedy", ("vf", "greedy", "chance")),
    ],
)
def test_a_name_stands_for_an_agent_in_each_task(make_study, name, expected):
    names = names_by_task(name, load_study(make_study(blocks=[{"task": "search"}, FORAGE, TAP])).protocol)
    assert (names["foraging"], names["search"], names["tapping"]) == expected


def test_fit_asks_its_fitter(make_study, monkeypatch):
    study = make_study(blocks=[TAP])
    people = tidy([SEARCH | {"task": "tapping", "trial": number} for number in (1, 2, 3)])
    monkeypatch.setitem(fit.__globals__, "own_people", lambda study: (study, people))
    for task in ("tapping", "both"):
        written = json.loads(fit(study, study / f"{task}.json", task=task).read_bytes())
        assert written["sections"] == {"tapping": {"n_trials": 3}}
    with pytest.raises(GazeforageError, match="foraging, search, tapping or both; found pages"):
        fit(study, study / "other.json", task="pages")
