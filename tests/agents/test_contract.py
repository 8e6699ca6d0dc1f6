"""What every agent must do: ours, the manual's example, and any other that is installed."""

import tomllib
from dataclasses import fields

import pytest
from manual import ROOT, blocks

from gazeforage.agents import agent_names
from gazeforage.agents.playing.player import Player
from gazeforage.experiment import load_study, read_tables, simulate
from gazeforage.experiment.records.rerun import verify
from gazeforage.experiment.records.sessions import Runs
from gazeforage.experiment.simulation import lockstep
from gazeforage.protocols.session import Session
from gazeforage.stimuli import GazeforageError

EXAMPLE = "colour-matcher"
OPTIONS = {"vf-paper": {"weights": str(ROOT / "tests/fixtures/vf-v1/paper.safetensors")}}  # it ships none


@pytest.fixture(scope="module")
def example_installed(tmp_path_factory):
    """Lay the manual's example out as pip would install it."""
    text = dict(blocks(ROOT / "docs" / "add-an-agent.md"))
    site = tmp_path_factory.mktemp("site")
    (site / "colour_matcher.py").write_text(text["python"], encoding="utf-8")
    ((group, points),) = tomllib.loads(text["toml"])["project"]["entry-points"].items()
    (info := site / "colour_matcher-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: colour-matcher\nVersion: 1.0\n", encoding="utf-8")
    (info / "entry_points.txt").write_text(f"[{group}]\n{EXAMPLE} = {points[EXAMPLE]}\n", encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield


@pytest.fixture(scope="module", params=dict.fromkeys([*agent_names(), EXAMPLE]))
def name(request, example_installed):
    return request.param


@pytest.fixture(scope="module", params=["foraging", "search"])
def study(request, make_study):
    block = {"task": request.param, "trials": 2, "condition": {"foraging": "UnValEqPre"}.get(request.param)}
    return load_study(make_study(blocks=[block], foraging={"max_clicks": 6}, search={"generated_scenes": 2}))


def play(study, name, out, n=3):
    return simulate(study, name, n, out=out, device="cpu", options=OPTIONS.get(name))


@pytest.fixture(scope="module")
def pilot(study, name, tmp_path_factory):
    try:
        return play(study, name, tmp_path_factory.mktemp("pilot"))
    except GazeforageError as error:
        if "does not play" not in str(error):
            raise
        pytest.skip(str(error))


def journal(pilot):
    return (pilot / "sim0002" / "journal-001.jsonl").read_bytes()


def test_it_finishes_every_trial_by_the_rules(pilot, name):
    tables = read_tables(pilot)
    assert list(tables.participants["kind"]) == [name] * 3
    assert list(tables.trials["status"]) == ["complete"] * 6
    assert tables.fixations[["x_px", "y_px", "duration_s"]].notna().all(axis=None)
    searches = tables.trials[tables.trials["task"] == "search"]
    assert searches[["response_x_px", "response_y_px", "radius_px"]].notna().all(axis=None)
    assert all(verify(session) for session in Runs(pilot))


def test_a_participant_is_the_same_alone_and_in_company(pilot, study, name, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(lockstep, "CPU_BATCH", 1)
    assert journal(play(study, name, tmp_path_factory.mktemp("alone"), n=2)) == journal(pilot)


def test_only_an_agent_labelled_oracle_informed_can_reach_the_truth(
    pilot, study, name, tmp_path, monkeypatch
):
    told = []
    truth, decide = Session.truth, Player.decide

    def pry(agent, players):
        for view in (player._view for player in players):
            assert not any(isinstance(getattr(view, field.name), Session | Player) for field in fields(view))
            try:
                view.truth()
            except GazeforageError:
                continue
        decide(agent, players)

    monkeypatch.setattr(Session, "truth", lambda session: told.append(1) or truth(session))
    monkeypatch.setattr(Player, "decide", pry)
    labelled = read_tables(play(study, name, tmp_path, n=1)).participants["oracle_informed"].item()
    assert bool(told) == labelled
