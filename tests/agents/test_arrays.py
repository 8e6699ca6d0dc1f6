"""Agents in arrays: what they are told, what they may not know, and that they play every kind of trial."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from gazeforage.agents import Agent, Judgement, Move, Report, Wait
from gazeforage.agents.refusals import CannotPlay
from gazeforage.agents.registry import as_if_installed
from gazeforage.experiment import read_tables, simulate
from gazeforage.stimuli import GazeforageError

KINDS = {"target": {"shape": "T"}, "other": {"shape": "L", "rotation": {"any_of": [0, 180]}}}
ARRAY = {"size": 4, "placement": "ring", "radius_px": 150, "item_px": 48, "kinds": KINDS}
BY_KEY = {"cue": "none", "start": "centre", "budgets": None, "stop_on_target": False, "reports": []}
PRESENCE = {"answer_keys": {"f": "present", "j": "absent"}, "absent_share": 0.5}
WHICH_WAY = {"answer_keys": {"left": "left", "right": "right"}}
POINTS_TO = {
    way: {"search": {"correct_answer": way, "array": {"kinds": {"target": {"rotation": angle}}}}}
    for way, angle in (("left", 90), ("right", 270))
}
LATE_TARGET = {
    "array": ARRAY | {"kinds": KINDS | {"target": {"shape": "T", "visible": False}}},
    "changes": [{"when": {"time_s": 1}, "kinds": ["target"], "set": {"visible": True}}],
}


@pytest.fixture(scope="module")
def study_of(make_study):
    def make(search, levels=None, trials=4, **protocol):
        block = {"task": "search", "trials": trials, "cross": ["how"] if levels else []}
        factors = {"how": {"varies": "trials", "levels": levels}} if levels else {}
        return make_study(
            blocks=[block], factors=factors, search={"array": ARRAY} | BY_KEY | search, **protocol
        )

    return make


class Spy(Agent):
    """Keeps a copy of each view that it is asked about, and follows a script."""

    plays_any_settings = True
    script = staticmethod(lambda view: Judgement())

    def search(self, views):
        for view in views:
            self.asked.append(replace(view))
            if not any(view is each for each in self.views):
                self.views.append(view)
        return [self.script(view) for view in views]

    def report(self, views):
        return [Report(0, 0, 5) for _ in views]


def spied(study, script=Spy.script):
    spy = type("spy", (Spy,), {"asked": [], "views": [], "script": staticmethod(script)})
    with as_if_installed("spy", spy):
        return spy, read_tables(simulate(study, "spy")).trials


def trials_of(study, agent, n=1):
    return read_tables(simulate(study, agent, n)).trials


def test_without_a_cue_nothing_but_the_array_tells_the_trials_of_a_block_apart(study_of):
    levels = POINTS_TO | {"never": {"search": {"absent_share": 1, "correct_answer": "absent"}}}
    keys = {"answer_keys": WHICH_WAY["answer_keys"] | {"j": "absent"}}
    spy, _ = spied(study_of(keys, levels, trials=6))
    assert len(spy.views) == 6
    for view in spy.views:
        assert (view.settings, view.targets, view.cues) == (
            spy.views[0].settings,
            spy.views[0].targets,
            spy.views[0].cues,
        )
        with pytest.raises(GazeforageError, match="oracle_informed"):
            view.truth()
    assert {(each.look.rotation, each.answer) for each in view.targets} >= {(90, "left"), (270, "right")}


def test_the_order_of_the_items_does_not_show_the_target(study_of):
    scattered = ARRAY | {"placement": "scattered", "radius_px": None, "area_px": [600, 600]}
    spy, _ = spied(study_of(PRESENCE | {"array": scattered, "absent_share": None}, trials=24))
    assert {[cell.shape for cell in view.array.cells].index("T") for view in spy.asked} == {0, 1, 2, 3}


def test_a_cue_tells_the_trials_own_target(study_of):
    spy, trials = spied(study_of(WHICH_WAY | {"cue": "picture"}, POINTS_TO))
    assert [[each.answer for each in view.targets] for view in spy.views] == [[way] for way in trials["how"]]


def test_the_keys_of_an_array_and_its_target_give_their_pixels(study_of):
    class ByColour(Spy):
        def search(self, views):
            pixels = np.asarray(self.gallery.image(views[0].scene))
            assert pixels.shape[1::-1] == views[0].size_px
            assert np.asarray(self.gallery.image(views[0].cue))[..., 0].max() == 255
            return [Judgement("present" if (pixels == (255, 0, 0)).all(2).any() else "absent")]

    red = ARRAY | {"kinds": KINDS | {"target": {"shape": "T", "colour": "red"}}}
    with as_if_installed("by-colour", ByColour):
        assert trials_of(study_of(PRESENCE | {"array": red}), "by-colour")["correct"].all()


def test_a_view_has_the_degrees_of_its_rig(study_of):
    spy, _ = spied(study_of(PRESENCE, rig={"size_px": [1600, 1200], "width_cm": 40, "distance_cm": 57.3}))
    assert spy.views[0].px_per_deg == pytest.approx(40, rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "sounds", "is_told"),
    [
        pytest.param({}, {}, False, id="nothing"),
        pytest.param({"feedback": True}, {}, True, id="words"),
        pytest.param({"points": {"right": 3, "wrong": -1}}, {}, True, id="points"),
        pytest.param({}, {"right": {"pitch_hz": 880}}, True, id="a-tone"),
    ],
)
def test_feedback_is_what_the_participant_was_told(study_of, settings, sounds, is_told):
    spy, trials = spied(study_of(PRESENCE | settings, sounds=sounds), lambda view: Judgement("present"))
    assert not any(view.feedback for view in spy.asked)
    for view, trial in zip(spy.views, trials.itertuples(), strict=True):
        assert (view.feedback is not None) == is_told
        if is_told:
            assert view.feedback.is_right == view.feedback.had_target == trial.target_present
            assert view.feedback.points == ((3 if trial.correct else -1) if "points" in settings else 0)
            assert (view.feedback.target is not None) == ("feedback" in settings and trial.target_present)


def test_a_wait_ends_as_the_display_changes_and_an_early_key_is_asked_again(study_of):
    def script(view):
        return Judgement(after_s=0.1) if view.time_s == 0 or view.n_changes else Wait(5)

    spy, trials = spied(study_of(PRESENCE | LATE_TARGET | {"absent_share": None}, trials=1), script)
    assert [view.time_s for view in spy.asked] == pytest.approx([0, 0.5, 1])
    assert [sum(cell is not None for cell in view.array.cells) for view in spy.asked] == [3, 3, 4]
    assert trials["answer_time_s"].item() == pytest.approx(0.1)


def test_a_key_lands_at_its_time_though_the_array_has_gone(study_of):
    study = study_of(PRESENCE | {"show_s": 0.1, "mask_s": 0.2}, trials=2)
    assert spied(study, lambda view: Judgement(after_s=0.7))[1]["answer_time_s"].tolist() == pytest.approx(
        [0.7] * 2
    )


def test_an_agent_that_only_looks_is_asked_to_judge_once_the_array_has_gone(study_of):
    spy, trials = spied(study_of(PRESENCE | {"show_s": 0.1}, trials=2), lambda view: Move(10, 10))
    assert trials["answer"].notna().all()
    assert all((view.array is None) == (view.time_s > 0.1) for view in spy.asked)


def test_chance_is_at_chance(study_of):
    correct = trials_of(study_of(WHICH_WAY, POINTS_TO, trials=40), "chance", 6)["correct"]
    assert binomtest(int(correct.sum()), len(correct)).pvalue > 0.01


DESIGNS = {
    "a-late-target": PRESENCE | LATE_TARGET,
    "shown-on-a-saccade": PRESENCE
    | LATE_TARGET
    | {"changes": [{"when": {"saccade": 2}, "kinds": ["target"], "set": {"visible": True}}]},
    "shuffled": PRESENCE | {"array": ARRAY | {"shuffle_period_s": 2}},
    "on-noise": PRESENCE | {"array": ARRAY | {"noise": 0.05}},
    "learned-pictures": PRESENCE | {"array": ARRAY | {"kinds": {}}, "memory_set": 3, "learn": "tests"},
    "cued-by-words": PRESENCE | {"array": ARRAY | {"kinds": {}}, "memory_set": 2, "cue": "word"},
    "found-by-dwelling": {"stop_on_target": True, "found_dwell_s": 0.5, "reports": ["location", "circle"]},
    "asked-afterwards": {"absent_share": 0.5, "budgets": {12: 1}, "reports": ["presence", "confidence"]},
}
SLOW_AGENTS = [pytest.param(name, marks=pytest.mark.slow) for name in ("nnelm", "vf")]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("agent", ["random-target", *SLOW_AGENTS])
def test_a_capable_agent_gets_easy_trials_right(study_of, agent, design):
    trials = trials_of(study_of(DESIGNS[design]), agent)
    assert trials["found" if design == "found-by-dwelling" else "correct"].all()


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["nnelm", "vf"])
def test_a_pixel_model_knows_a_feature_only_of_what_it_has_fixated(study_of, agent):
    many = ARRAY | {"size": 12, "radius_px": 300}
    seen = trials_of(study_of(WHICH_WAY | {"array": many}, POINTS_TO, trials=20), agent)
    assert seen["correct"].all()
    assert seen["found"].all()
    unseen = trials_of(
        study_of(WHICH_WAY | {"array": ARRAY | {"size": 2}, "show_s": 0.02}, POINTS_TO, trials=40), agent, 2
    )
    assert not unseen["found"].any()
    assert binomtest(int(unseen["correct"].sum()), len(unseen)).pvalue > 0.01


def test_a_model_that_cannot_play_an_array_says_why(study_of):
    with pytest.raises(CannotPlay, match="items that move"):
        simulate(study_of(PRESENCE | {"array": ARRAY | {"speed_px_s": 20}}), "nnelm")
    with pytest.raises(CannotPlay, match="fitted to photographs"):
        simulate(study_of(PRESENCE), "nnelm-fitted")


@pytest.mark.slow
def test_human_like_plays_scenes_and_arrays_of_one_protocol(make_study):
    of_arrays = {"search": {"array": ARRAY} | BY_KEY | PRESENCE}
    blocks = [{"task": "search", "trials": 2}, {"task": "search", "trials": 2, "set": of_arrays}]
    tables = read_tables(simulate(make_study(blocks=blocks), "human-like", 2))
    assert tables.trials["status"].tolist() == ["complete"] * 8
    assert all(name in tables.participants["weights"][0] for name in ("guided", "nnelm-fitted"))


@pytest.mark.slow
@pytest.mark.parametrize("search", [{"learn": "tests", "memory_set": 2}, {"found_dwell_s": 0.5}])
def test_human_like_plays_scenes_that_are_learned_or_found_by_dwelling(make_study, search):
    trials = trials_of(
        make_study(blocks=[{"task": "search", "trials": 4}], search=search | {"budgets": None}),
        "human-like",
        3,
    )
    assert trials["found"].mean() > 0.5
