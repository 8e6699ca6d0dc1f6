"""What `fit` keeps of a file that is there. The fits themselves are tested beside this."""

import json
import shutil

import pytest
from msgspec import Struct
from stored import FIXTURES
from tidy import FORAGING, SEARCH, tidy

from gazeforage.agents.parameters import origin_of
from gazeforage.experiment import fit
from gazeforage.experiment.fitting import foraging, search
from gazeforage.experiment.records.sessions.withdrawals import mark_withdrawn
from gazeforage.stimuli import GazeforageError


class Fitted(Struct):
    people: str


@pytest.fixture
def fit_to(make_study, tmp_path, monkeypatch):
    """Return a function that fits some sections of a task, and returns all that the file then holds."""
    study = make_study()
    tables = tidy([SEARCH, FORAGING | {"trial": 2}])

    def run(people, task, *names):
        sections = dict.fromkeys(names, Fitted(people))
        monkeypatch.setattr(search, "fit_search", lambda *_, **__: sections)
        monkeypatch.setattr(foraging.ForagingFitter, "fit", lambda *_: sections)
        out = fit(study, tmp_path / "f.json", scanpaths=tables, clicks=tables, task=task, fitted_to=people)
        stored = json.loads(out.read_bytes())["sections"]
        return {name: section for name, section in stored.items() if not name.endswith("-range")}

    return run


def test_each_task_keeps_its_latest_fit_and_its_own_credit(fit_to, tmp_path):
    fit_to("first", "search", "search", "scenes")
    assert fit_to("second", "foraging", "guided", "foraging").keys() == {
        "search",
        "scenes",
        "guided",
        "foraging",
    }
    assert "fitted to first: 1 search" in origin_of("it", tmp_path / "f.json", "search")
    fit_to("third", "search", "search")
    assert "fitted to second: 1 foraging" in origin_of("it", tmp_path / "f.json", "guided")
    assert fit_to("fourth", "foraging", "guided") == {
        "search": {"people": "third"},
        "guided": {"people": "fourth"},
    }
    assert "fitted to third" in origin_of("it", tmp_path / "f.json", "search")


def test_a_file_of_the_first_release_keeps_its_sections(fit_to, tmp_path):
    stored = json.loads(
        shutil.copy(FIXTURES / "parameters-v1" / "fitted.json", tmp_path / "f.json").read_bytes()
    )
    assert fit_to("new", "foraging", "guided") == stored["sections"] | {"guided": {"people": "new"}}


def test_a_file_of_something_else_is_not_overwritten(fit_to, tmp_path):
    (tmp_path / "f.json").write_text('{"design": "abc"}', encoding="utf-8")
    with pytest.raises(GazeforageError, match="not a file written by gazeforage fit"):
        fit_to("new", "search", "search")
    assert (tmp_path / "f.json").read_text(encoding="utf-8") == '{"design": "abc"}'


def test_a_fit_that_a_withdrawal_overtakes_saves_nothing(make_study, monkeypatch):
    study = make_study()
    (study / "data").mkdir()

    def overtaken(*_, **__):
        mark_withdrawn(study / "data", "a", [])
        return {"search": Fitted("a")}

    monkeypatch.setitem(fit.__globals__, "own_people", lambda study: (study, tidy([SEARCH])))
    monkeypatch.setattr(search, "fit_search", overtaken)
    with pytest.raises(GazeforageError, match="a withdrew meanwhile"):
        fit(study, study / "fitted.json")
    assert not (study / "fitted.json").exists()
