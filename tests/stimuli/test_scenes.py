import math

import numpy as np
import pytest
from PIL import Image

from gazeforage.stimuli import GazeforageError
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import extent_deg, extent_px
from gazeforage.stimuli.scenes.clutter import generate_scenes
from gazeforage.stimuli.scenes.loading import load_saliency, load_scenes

HEADER = "image,target_left_px,target_top_px,target_width_px,target_height_px,start_x_px,start_y_px\n"


def table(folder, *rows, within_px=None):
    photo = Image.new("RGB", (2000, 1000), "white")
    photo.paste("red", (200, 100, 400, 300))
    photo.save(folder / "room.png")
    (folder / "t.csv").write_text(HEADER + "\n".join(rows), encoding="utf-8")
    return load_scenes(folder / "t.csv", within_px=within_px, min_start_distance_px=300)


@pytest.mark.slow
def test_real_cues_lie_in_their_boxes_and_starts_are_as_published(shared):
    scenes, sources = load_scenes(shared / "interiors", within_px=None, min_start_distance_px=300)
    assert len(scenes) == len(load_saliency(shared / "interiors" / "deepgaze", scenes)) == 134
    assert all(356 < math.dist(scene.start_px, scene.target.centre) < 360 for scene in scenes)
    for scene in scenes[::10]:
        crop = np.asarray(sources[f"scene/{scene.name}"].load().crop(scene.target.corners))
        cue = np.asarray(sources[f"cue/{scene.name}"].load())
        assert np.corrcoef(crop.ravel(), cue.ravel())[0, 1] > 0.9


def test_shrinking_moves_the_box_the_start_and_the_cue_together(tmp_path):
    (scene,), sources = table(tmp_path, "room.png,200,100,200,200,1800,900", within_px=(1000, 1000))
    assert (scene.size_px, scene.target, scene.start_px) == ((1000, 500), (100, 50, 100, 100), (900, 450))
    assert (np.asarray(sources["cue/room.png"].load())[3:-3, 3:-3] == (255, 0, 0)).all()


def test_one_picture_with_two_targets_is_two_scenes(tmp_path):
    scenes, _ = table(tmp_path, "room.png,200,100,50,50", "ROOM.PNG,900,100,50,50")
    assert [scene.name for scene in scenes] == ["room.png", "room.png#2"]
    assert all(math.dist(scene.start_px, scene.target.centre) >= 300 for scene in scenes)


def test_all_faults_of_a_table_come_at_once(tmp_path):
    rows = ["room.jpg,1,1,9,9", "room.png,1990,1,20,20", "room.png,0,0,20,20,50,10", "room.png,0,0,9,9,500"]
    with pytest.raises(GazeforageError) as raised:
        table(tmp_path, *rows, "room.png,0,0,9,9,5000,5")
    text = str(raised.value)
    assert 'row 2, column "image": room.jpg is not in' in text
    assert "The closest is room.png." in text
    assert "row 3: the target's box, from (1990, 1) to (2010, 21), reaches outside" in text
    assert "row 4: the start is too near the target: 40 px" in text
    assert 'row 5, column "start_y_px": the cell is empty' in text
    assert "row 6: the start, (5000, 5), is outside" in text


def test_generated_scenes_do_not_depend_on_how_many_there_are():
    few, many = (generate_scenes(count, min_start_distance_px=300) for count in (2, 134))
    assert few.scenes == many.scenes[:2]
    assert few.sources["scene/clutter-002"].load() == many.sources["scene/clutter-002"].load()
    assert all(357 <= math.dist(scene.start_px, scene.target.centre) <= 359 for scene in many.scenes)


def test_a_centimetre_at_57_is_a_degree():
    assert extent_deg(1, distance_px=57.3) == pytest.approx(1, rel=1e-3)
    assert extent_px(90, distance_px=10) == pytest.approx(20)


def test_a_built_in_cue_is_its_scenes_own_pixels_and_a_sketch_is_the_scene_in_small():
    made = generate_scenes(4, min_start_distance_px=300)
    gallery = Gallery(made.sources)
    for scene in made.scenes:
        whole, sketch = gallery.image(f"scene/{scene.name}"), gallery.sketch(f"scene/{scene.name}")
        assert gallery.image(f"cue/{scene.name}") == whole.crop(scene.target.corners)
        assert np.corrcoef(np.ravel(whole.resize(sketch.size)), np.ravel(sketch))[0, 1] > 0.9
