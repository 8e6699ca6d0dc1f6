import json
from dataclasses import replace

import numpy as np
import pytest
from commands import refusal, succeeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from tidy import SEARCH, path, tidy

from gazeforage.agents.base import Agent, Move
from gazeforage.agents.nnelm.lattice import lattice_of
from gazeforage.agents.nnelm.prior import log_prior
from gazeforage.experiment import evaluate, load_study, read_tables, simulate
from gazeforage.experiment.analysis import decision_maps
from gazeforage.experiment.analysis.decision_maps import load_player
from gazeforage.experiment.analysis.evaluate import score_maps
from gazeforage.experiment.analysis.selection import complete_trials
from gazeforage.experiment.analysis.tasks.foraging.paths import follow_foragers
from gazeforage.experiment.analysis.tasks.search.paths import follow, grid_paths
from gazeforage.stimuli import GazeforageError


@pytest.fixture(scope="module")
def study(make_study):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}, {"task": "search"}]
    return load_study(make_study(blocks=blocks))


@pytest.fixture(scope="module")
def pilot(study):
    return simulate(study, "nnelm", 3)


@pytest.fixture(scope="module")
def tables(pilot):
    return read_tables(pilot, layouts=True)


@given(st.lists(st.integers(0, 9), min_size=2, max_size=50).filter(lambda values: len(set(values)) > 1))
def test_scores_equal_scipys_rank_and_z_score(values):
    scores = score_maps(np.array([values], dtype=float), [0])
    assert scores["auc"][0] == pytest.approx(stats.mannwhitneyu(values[:1], values).statistic / len(values))
    assert scores["nss_unclipped"][0] == pytest.approx(stats.zscore(values)[0])
    assert scores["nss"][0] == max(0, scores["nss_unclipped"][0])


def test_likelihoods_are_in_bits_above_their_baselines():
    scores = score_maps(np.array([[4.0, 2, 1, 1]]), [0], np.array([1.0, 5, 1, 1]))
    assert (scores["ll"][0], scores["ig"][0]) == pytest.approx((1, 2))


def test_a_grid_path_merges_fixations_in_one_cell_and_stops_on_the_target():
    fixations = path([(10, 10), (20, 30), (100, 100), (10, 10), (450, 360), (900, 700)])
    assert grid_paths(tidy([SEARCH], fixations=fixations)).fixations["fixation"].tolist() == [0, 2, 3, 4]


def test_chance_scores_nothing_and_a_model_predicts_itself(study, tables):
    chance, own = (evaluate(study, name, tables).summary() for name in ("chance", "nnelm"))
    assert (chance["auc"], chance["nss"], chance["ll"]) == (0.5, 0, 0)
    assert own["auc"] > 0.97
    assert "ig" not in own


def test_the_click_is_scored_after_the_last_fixation(study, tables):
    evaluation = evaluate(study, "nnelm", tables)
    summary, last = evaluation.summary(), evaluation.scores.groupby(["participant", "trial"]).tail(2)
    assert last["is_response"].tolist() == [False, True] * 12
    assert last["before_click"].tolist() == [1, 0] * 12
    assert summary["with_click"]["auc"] != summary["auc"]
    assert summary["by_position_before_click"][0]["n_trials"] == 12


def test_scanpaths_in_other_pixels_and_file_types_get_the_same_scores(study, tables):
    def doubled(table):
        return table.assign(**{name: 2 * table[name] for name in table if name.endswith("_px")})

    trials = doubled(tables.trials).assign(scene=tables.trials["scene"] + ".tif")
    larger = replace(tables, trials=trials, fixations=doubled(tables.fixations))
    assert evaluate(study, "nnelm", larger).summary() == evaluate(study, "nnelm", tables).summary()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"scene": "kitchen.jpg"}, "none of the scenes"), ({"target_x_px": 5.0}, "not where the study has it")],
)
def test_scanpaths_of_another_study_are_refused(study, tables, change, message):
    with pytest.raises(GazeforageError, match=message):
        evaluate(study, "nnelm", replace(tables, trials=tables.trials.assign(**change)))


def test_a_trial_is_followed_the_same_alone_and_in_company(study, tables):
    agent = load_player("nnelm", study, "search", "cpu", {})
    searches = complete_trials(tables, "search")
    *_, together = follow(study, searches, agent)
    (alone,) = follow(study, replace(searches, trials=searches.trials.tail(1)), agent)
    assert together.maps.shape == (len(together.fixations_px), 24, 32)
    assert np.array_equal(alone.maps, together.maps)


def test_following_a_forager_shows_it_the_array_with_what_was_collected_gone(study, tables):
    trials = tables.trials[tables.trials["task"] == "foraging"].head(1)
    agent = load_player("nnelm", study, "foraging", "cpu", {})
    (followed,) = follow_foragers(study, replace(tables, trials=trials), agent)
    assert followed.maps.shape == (len(followed.fixations_px), 16, 16)
    left = sum(cell is not None for cell in followed.view.grid.cells)
    assert (left, followed.view.score) == (105 - trials["n_clicks"].item(), trials["score"].item())


@pytest.mark.slow
def test_the_command_reads_our_own_visions_export(study, pilot, tables, tmp_path):
    succeeds("export", pilot, "--out", tmp_path / "paths", "--format", "visions")
    (baseline := tmp_path / "flat.csv").write_text("1,1\n1,1\n", encoding="utf-8")
    given = ("evaluate", study.folder, "--agent", "nnelm", "--scanpaths", tmp_path / "paths")
    summary = json.loads(succeeds(*given, "--baseline", baseline, "--json").out)
    assert summary["auc"] > 0.97
    assert summary["ig"] == pytest.approx(summary["ll"])
    assert f"{summary['nss']:.3f}" in succeeds(*given).out
    baseline.write_text("x,y\n1,1\n", encoding="utf-8")
    assert "flat.csv" in refusal(*given, "--baseline", baseline)


def test_foragers_are_scored_by_condition_and_have_no_click_to_predict(study, tables):
    evaluation = evaluate(study, "chance", tables, task="foraging")
    foraged = tables.trials[tables.trials["task"] == "foraging"]
    assert len(evaluation.scores) == (foraged["n_fixations"] - 1).sum()
    assert set(evaluation.scores["scene"]) == {"UnValEqPre"}
    assert "with_click" not in evaluation.summary()


def test_a_click_off_the_scene_is_not_scored(study, tables):
    off = replace(tables, trials=tables.trials.assign(response_x_px=1025.0))
    assert not evaluate(study, "chance", off).scores["is_response"].any()


def test_a_study_without_search_is_refused(make_study):
    folder = make_study(blocks=[{"task": "foraging", "condition": "UnValEqPre"}])
    assert "no search block" in refusal("evaluate", folder, "--task", "search")


class PriorAlone(Agent):
    def __init__(self, gallery):
        self.maps = {}
        for key in gallery.keys("saliency"):
            saliency = lattice_of((1024, 768)).resample(np.asarray(gallery.image(key)))
            self.maps[key.replace("saliency", "scene")] = np.exp(log_prior(saliency))

    def search(self, views):
        return [Move(0, 0, decision_map=self.maps[view.scene]) for view in views]


@pytest.mark.slow
def test_deepgaze_scores_on_real_scanpaths_as_it_does_in_another_implementation(
    make_study, shared, monkeypatch
):
    folder = shared / "interiors"
    study = make_study(
        blocks=[{"task": "search"}], search={"scenes": str(folder), "saliency": str(folder / "deepgaze")}
    )
    monkeypatch.setattr(
        decision_maps, "load_agent", lambda name, protocol, gallery, *_, **__: PriorAlone(gallery)
    )
    summary = evaluate(
        study, "prior", folder / "human_scanpaths", baseline=folder / "center_bias_24x32.csv"
    ).summary()
    assert [summary[name] for name in ("auc", "nss", "ll")] == pytest.approx([0.747, 0.97, 0.40], abs=0.01)
    assert summary["ig"] - summary["ll"] == pytest.approx(0.69, abs=0.02)
