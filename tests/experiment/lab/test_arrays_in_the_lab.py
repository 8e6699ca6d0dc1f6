"""Arrays in the virtual lab, where something goes wrong between one trial and the next."""

import zipfile

import pytest
from commands import refusal
from virtual_lab import CTRL
from volunteer import Type, Volunteer

from gazeforage.experiment import pack, read_tables, simulate, withdraw, write_report
from gazeforage.experiment.lab import sound
from gazeforage.experiment.lab.session.admission import false_start
from gazeforage.experiment.lab.session.roster import Roster
from gazeforage.protocols.tasks.search import task
from gazeforage.stimuli import GazeforageError

ARRAY = {"size": 4, "kinds": {"target": {"shape": "T"}, "other": {"shape": "L"}}}
KEYS = {"array": ARRAY, "budgets": None, "stop_on_target": False, "reports": [], "cue": "none"}
KEYS["answer_keys"] = {"f": "present", "j": "absent"}
SIX_TRIALS = [{"task": "search", "trials": 6}]
TONE = {"right": {"pitch_hz": 880}}


class AlwaysRight(Volunteer):
    def see(self, screen):
        self.screen, self._seen = screen, self._seen + 1

    def _memorise(self, screen):
        return self._instructions(screen)

    def _scene(self, screen):
        yield Type("f")


@pytest.fixture
def lab_with(make_lab):
    def make(blocks=SIX_TRIALS, **settings):
        return make_lab(blocks=blocks, search=KEYS, rig={"tracker": "none"}, **settings)

    return make


def test_a_trial_is_kept_if_the_next_cannot_be_drawn(lab_with, monkeypatch):
    lab, draw = lab_with(), task.with_array
    monkeypatch.setattr(
        task, "with_array", lambda trial: 1 / 0 if lab.display and trial.record.place else draw(trial)
    )
    with pytest.raises((ZeroDivisionError, GazeforageError)):
        lab.run(volunteer=AlwaysRight())
    assert list(read_tables(lab.folder).trials.status) == ["complete"]


def test_a_trial_that_was_owed_does_not_move_an_estimate_that_is_being_held(lab_with):
    stairs = {"sets": "search.show_s", "start": 0.8, "step": 0.1, "down": 1, "min": 0.1, "max": 1}
    blocks = [{"task": "search", "trials": 3, "adapt": "t"}, {"task": "search", "trials": 4, "hold": "t"}]
    lab = lab_with(blocks, staircases={"t": stairs})
    lab.when("start_dot", 0.05, CTRL["s"] + "y")
    lab.run(volunteer=AlwaysRight(), trials=5)
    lab.run(volunteer=AlwaysRight(), resume=True)
    trials = read_tables(lab.folder).trials
    assert list(trials[trials.block == 1].segment) == [2, 1, 1]
    assert list(trials[trials.block == 2].t) == [0.7] * 4


def test_every_trial_whose_sound_was_not_heard_is_flagged(lab_with):
    lab = lab_with(sounds=TONE)
    lab.room.works_for = 1
    with pytest.raises(GazeforageError, match="sound device"):
        lab.run(volunteer=AlwaysRight())
    is_flagged = read_tables(lab.folder).trials["flags"].fillna("").str.contains("sound_lost").tolist()
    assert len(is_flagged) > 2
    assert is_flagged == [False] + [True] * (len(is_flagged) - 1)


def test_an_id_that_has_only_a_false_start_can_be_withdrawn(lab_with, monkeypatch):
    def no_device(*_):
        raise GazeforageError("There is no sound device.")

    lab = lab_with(sounds=TONE)
    lab.when("instructions", 0.05, CTRL["q"] + "y")
    lab.run(volunteer=AlwaysRight())
    monkeypatch.setattr(sound, "Speaker", no_device)
    with pytest.raises(GazeforageError, match="no sound device"):
        lab.run(volunteer=AlwaysRight())
    assert list(lab.folder.rglob("journal-*"))
    withdraw(lab.folder, "p01")
    assert not list(lab.folder.rglob("journal-*"))


@pytest.mark.slow
def test_why_someone_was_left_out_is_not_packed_and_is_named_at_their_withdrawal(lab_with, tmp_path):
    lab = lab_with()
    for person in ("p01", "p02"):
        lab.run(person, volunteer=AlwaysRight(), trials=1)
    plan = "version: 1\nmeasures: [correct]\nleave_out:\n  ids: {p01: was unwell}\n"
    (lab.folder / "analysis.yaml").write_text(plan, encoding="utf-8")
    with zipfile.ZipFile(pack(lab.folder, tmp_path / "study.zip")) as packed:
        assert packed.read("analysis.yaml").split() == b"version: 1 measures: - correct".split()
    report = write_report(lab.folder, tmp_path / "report.html", for_sharing=True)
    assert "unwell" not in report.read_text(encoding="utf-8")
    assert any("analysis.yaml" in line for line in withdraw(lab.folder, "p01"))


def test_two_staircases_are_judged_together(make_study):
    rising = {"harder": "higher", "step": 4, "down": 1}
    staircases = {
        "n": rising | {"sets": "search.array.size", "start": 4, "min": 4, "max": 24},
        "side": rising | {"sets": "search.array.item_px", "start": 30, "min": 30, "max": 140},
    }
    search = KEYS | {"array": ARRAY | {"placement": "ring", "radius_px": 300, "item_px": 30}}
    folder = make_study(
        blocks=[{"task": "search", "adapt": ["n", "side"]}], staircases=staircases, search=search
    )
    assert "items could overlap" in refusal("check", folder, "--no-devices")


def test_labels_that_look_like_numbers_stay_as_they_were_typed(make_study, tmp_path):
    (tmp_path / "rows.csv").write_text("code,edition,weight\n1e5,1.10,0.5\n2e3,1.1,2\n", encoding="utf-8")
    folder = make_study(
        folder=tmp_path, blocks=[{"task": "search", "table": "rows.csv", "order": "table"}], search=KEYS
    )
    trials = read_tables(simulate(folder, "chance", 1)).trials
    assert trials[["code", "edition", "weight"]].to_numpy().tolist() == [
        ["1e5", "1.10", 0.5],
        ["2e3", "1.1", 2],
    ]


def test_a_launch_that_took_a_recognition_test_is_no_false_start(make_lab):
    lab = make_lab(blocks=[{"task": "foraging", "condition": "UnValEqPre"}], rig={"tracker": "none"})
    lab.when("start_dot", 0.05, CTRL["q"] + "y")
    lab.run()
    tables = read_tables(lab.folder)
    assert (len(tables.recognition), list(tables.participants.n_trials)) == (8, [0])
    assert false_start(Roster(lab.folder / "data"), "p01") is None
