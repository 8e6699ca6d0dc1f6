"""What every agent must do: ours, the manual's example, and any other that is installed."""

from contextlib import suppress
from dataclasses import fields

import numpy as np
import pytest
from manual import ROOT, installed

from gazeforage.agents import Agent, ArrayView, Move, agent_names
from gazeforage.agents.playing.part import Part
from gazeforage.agents.refusals import CannotPlay
from gazeforage.experiment import load_study, read_tables, simulate
from gazeforage.experiment.testing import check_agent
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli import GazeforageError

EXAMPLE = "colour-matcher"
QUICK = ("guided", "chance")
OPTIONS = {"vf-paper": {"weights": str(ROOT / "tests/fixtures/vf-v1/paper.safetensors")}}  # small, and quick


@pytest.fixture(scope="module")
def example_installed(tmp_path_factory):
    with installed("add-an-agent.md", "colour_matcher", tmp_path_factory.mktemp("site")):
        yield


def marked(name):
    return pytest.param(name, marks=() if name in QUICK else pytest.mark.slow)


@pytest.fixture(scope="module", params=[marked(name) for name in dict.fromkeys([*agent_names(), EXAMPLE])])
def name(request, example_installed):
    return request.param


@pytest.fixture(scope="module", params=["foraging", "search"])
def study(request, make_study):
    block = {"task": request.param, "trials": 2, "condition": {"foraging": "UnValEqPre"}.get(request.param)}
    return load_study(
        make_study(
            blocks=[block], foraging={"max_clicks": 6}, search={"generated_scenes": 2, "budgets": {4: 1}}
        )
    )


def test_it_keeps_the_contract(name, make_study):
    study = None
    if name == "nnibs":  # each of its steps takes a tenth of a second
        study = make_study(foraging={"max_clicks": 2}, search={"generated_scenes": 2, "budgets": {2: 1}})
    assert check_agent(name, study, options=OPTIONS.get(name))


def test_no_view_gives_the_targets_away_unless_the_agent_is_labelled(study, name, tmp_path, monkeypatch):
    told = []
    view_now = Part.view_now

    def pry(part):
        view = view_now(part)
        assert not any(isinstance(getattr(view, each.name), Session | Part) for each in fields(view))
        if isinstance(view, ArrayView):
            assert len(view.targets) == 4
            for identify in (str, study.gallery.digest):
                shown = {identify(key) for key in view.grid.cells if key}
                assert shown.isdisjoint(map(identify, view.targets))
        with suppress(GazeforageError):
            told.append(view.truth())
        return view

    monkeypatch.setattr(Part, "view_now", pry)
    try:
        tables = read_tables(simulate(study, name, out=tmp_path, device="cpu", options=OPTIONS.get(name)))
    except CannotPlay as refusal:
        if "does not play search" not in str(refusal) and "not scenes" not in str(refusal):
            raise
        return
    assert list(tables.participants["kind"]) == [name]
    assert bool(told) == tables.participants["oracle_informed"].item()
    assert tables.fixations[["x_px", "y_px", "duration_s"]].notna().all(axis=None)
    searches = tables.trials[tables.trials["task"] == "search"]
    assert searches[["response_x_px", "response_y_px", "radius_px"]].notna().all(axis=None)


class Wanderer(Agent):
    def forage(self, views):
        return [Move(*self.place(view, views), click_after_s=0.1) for view in views]

    def place(self, view, views):
        return (1000 * view.rng.random(2)).tolist()


class OwnNoise(Wanderer):
    def place(self, view, views):
        return (1000 * np.random.default_rng().random(2)).tolist()


class Sociable(Wanderer):
    def place(self, view, views):
        return 100.0 * len(views), 100.0


def test_the_check_takes_a_class_and_says_what_it_played():
    assert check_agent(Wanderer) == ["foraging"]


@pytest.mark.parametrize(
    ("agent", "message"),
    [(OwnNoise, "differently alone"), (Sociable, "differently alone"), (Agent, "does not play search")],
)
def test_the_check_names_what_an_agent_gets_wrong(agent, message):
    with pytest.raises(GazeforageError, match=message):
        check_agent(agent)
