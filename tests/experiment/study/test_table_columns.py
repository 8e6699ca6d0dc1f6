"""No column of a user's table is exported, or dropped, while it looks as if it had set something."""

import pytest
from PIL import Image

from gazeforage.experiment import load_study
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.tasks.foraging.condition_table import read_conditions
from gazeforage.protocols.tasks.search.drawing import cues_of
from gazeforage.stimuli import GazeforageError

HEADER = "image,target_left_px,target_top_px,target_width_px,target_height_px"


def study_with(folder, columns, *rows, blocks="[{task: search}]", search="", version=3):
    Image.new("RGB", (800, 600), "red").save(folder / "a.png")
    lines = [f"{HEADER},{columns}", *(f"a.png,1,1,50,50,{row}" for row in rows)]
    (folder / "t.csv").write_text("\n".join(lines), encoding="utf-8")
    protocol = f"version: {version}\nblocks: {blocks}\nsearch: {{scenes: t.csv, {search}}}"
    (folder / "protocol.yaml").write_text(protocol, encoding="utf-8")
    (folder / "rig.yaml").write_text("version: 1", encoding="utf-8")
    return load_study(folder)


@pytest.mark.parametrize(
    ("column", "cell", "remedy"),
    [
        ("time_limit_s", "5", "call the column .search.time_limit_s"),
        ("time_limit", "5", "search.time_limit_s"),
        ("cue_ms", "500", "search.cue_s"),
        ("preview_s", "0.1", "search.preview_s"),
        ("search_feedback", "true", "search.feedback"),
        ("window_radius_deg", "2", "search.window.radius_px"),
        ("min_start_distance_px", "100", "for all scenes"),
        ("budget", "4", 'under "max_saccades"'),
        ("cue", "cup", 'words under "cue_text"'),
        ("preview", "a.png", "Set search.preview_s"),
        ("correct_answer", "left", "Set search.answer_keys"),
    ],
)
def test_a_scene_column_that_would_be_ignored_is_refused_with_its_remedy(tmp_path, column, cell, remedy):
    with pytest.raises(GazeforageError, match=f'the column "{column}" would have no effect. .*{remedy}'):
        study_with(tmp_path, column, cell)
    (scene,) = study_with(tmp_path, f"note_{column}", cell).catalogue.scenes
    assert scene.extra == {f"note_{column}": cell}


@pytest.mark.parametrize("column", ["max_saccades", "version_of"])
def test_so_is_a_column_that_random_dealing_would_pass_over(tmp_path, column):
    with pytest.raises(GazeforageError, match=f'cannot use the column "{column}". Write `dealing: rotated`'):
        study_with(tmp_path, column, "4", version=1)


@pytest.mark.parametrize(("version", "is_a_word"), [(1, False), (3, True)])
def test_a_column_of_words_does_not_change_the_cue_of_version_1(tmp_path, version, is_a_word):
    study = study_with(tmp_path, "cue_text", "cup", version=version)
    (cue,) = cues_of(study.protocol.search, study.catalogue.scenes[0])
    assert (cue.key is None) == is_a_word


def test_facts_about_a_scene_are_carried(tmp_path):
    (scene,) = study_with(tmp_path, "saliency,mask,radius,set_size", "1,2,3,4").catalogue.scenes
    assert list(scene.extra) == ["saliency", "mask", "radius", "set_size"]


def test_a_column_may_repeat_what_the_protocol_gives_each_row(tmp_path):
    blocks = "[{task: search, condition: a, set: {search: {time_limit_s: 5}}}, {task: search, condition: b}]"
    study = study_with(tmp_path, "condition,time_limit_s", "a,5.0", "b,20", blocks=blocks)
    assert [scene.extra["time_limit_s"] for scene in study.catalogue.scenes] == ["5.0", "20"]
    with pytest.raises(GazeforageError, match='"time_limit_s" would have no effect'):
        study_with(tmp_path, "condition,time_limit_s", "a,5", "b,5", blocks=blocks)
    assert study_with(tmp_path, "feedback", "TRUE", search="feedback: true").catalogue.scenes
    with pytest.raises(GazeforageError, match='"feedback" would have no effect'):
        study_with(tmp_path, "feedback", "TRUE")


def test_rows_may_be_numbered_in_the_order_in_which_they_run(tmp_path):
    in_order = "[{task: search, order: table}]"
    assert len(study_with(tmp_path, "order", "2", "10", blocks=in_order).catalogue.scenes) == 2
    with pytest.raises(GazeforageError, match='"order" would have no effect'):
        study_with(tmp_path, "order", "10", "2", blocks=in_order)
    with pytest.raises(GazeforageError, match='"order" would have no effect'):
        study_with(tmp_path, "order", "2", "10")


def test_a_preview_counts_if_some_trial_of_its_own_scenes_shows_one(tmp_path):
    blocks = "[{task: search, condition: a, set: {search: {preview_s: 0.1}}}, {task: search, condition: b}]"
    study = study_with(tmp_path, "condition,preview", "a,a.png", "b,", blocks=blocks)
    assert study.catalogue.scenes[0].preview.name == "a.png"
    with pytest.raises(GazeforageError, match='"preview" would have no effect'):
        study_with(tmp_path, "condition,preview", "a,", "b,a.png", blocks=blocks)


def test_rows_whose_version_is_na_are_not_versions_of_each_other(tmp_path):
    study = study_with(tmp_path, "version_of", "NA", "NA", "hall")
    assert Plan(study.protocol, study.catalogue, slot=1).n_trials == 3


@pytest.mark.parametrize(
    ("column", "remedy"),
    [
        ("time_limit_s", "Set foraging.time_limit_s"),
        ("max_clicks", "Set foraging.max_clicks"),
        ("speed_deg_s", "Set foraging.speed_px_s"),
        ("held_out", "under foraging.conditions"),
        ("trials", "Set `trials` in the condition's block"),
        ("set_size", 'under "items"'),
    ],
)
def test_a_condition_column_that_would_be_ignored_is_refused_with_its_remedy(tmp_path, column, remedy):
    (tmp_path / "c.csv").write_text(f"condition,value_1,{column}\na,2,1", encoding="utf-8")
    with pytest.raises(GazeforageError, match=f'the column "{column}" would have no effect. .*{remedy}'):
        read_conditions(tmp_path / "c.csv")


def test_a_fraction_of_targets_may_not_contradict_the_counts(tmp_path):
    header = "condition,value_1,value_2,count_1,count_2,items,target_fraction"
    (tmp_path / "c.csv").write_text(f"{header}\na,2,NA,30,NA,100,0.3", encoding="utf-8")
    assert read_conditions(tmp_path / "c.csv")["a"].counts == ((30,),)
    (tmp_path / "c.csv").write_text(f"{header}\na,2,,30,,100,0.5", encoding="utf-8")
    with pytest.raises(GazeforageError, match='row 2, column "target_fraction": this would have no effect'):
        read_conditions(tmp_path / "c.csv")
