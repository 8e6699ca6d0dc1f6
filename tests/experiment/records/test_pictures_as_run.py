"""A recorded session gets back the pixels that it began with, whatever has become of the study's files."""

import json
import pickle
import shutil

import numpy as np
import openpyxl
import profiles
import pytest
from commands import succeeds
from PIL import Image
from stored import copy_of
from virtual_lab import VirtualLab

from gazeforage.experiment import evaluate, load_study, simulate
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.stimuli import GazeforageError
from gazeforage.stimuli.files import images
from gazeforage.stimuli.text.fonts import default_font

HEADER = "image,target_left_px,target_top_px,target_width_px,target_height_px,target,preview,cue_text"
ROWS = [
    "../photos/a.png,10,10,40,40,,../photos/glimpse.png,",
    "../photos/a.png,200,20,40,40,../cues/one.png,,",
    "../photos/b.png,10,10,40,40,../cues/one.png|../cues/two.png,,",
    "../photos/c.png,10,10,40,40,../cues/two.png,,cup",
]
PROTOCOL = """\
look: {font: files/letters.ttf}
blocks:
  - {task: pages, pages: [{text: Hello, picture: files/logo.png}]}
  - {task: foraging, condition: drawn, trials: 1}
  - {task: foraging, condition: named, trials: 1}
  - {task: search}
foraging:
  pictures: files/pool
  max_clicks: 1
  distractor_types: 1
  foils: 1
  conditions:
    drawn: {values: [2], items: 8}
    named:
      targets: [{picture: files/bug.png, count: 2}]
      distractors: [{picture: owl, count: 2}, {shape: disc, colour: red, count: 2}]
search:
  scenes: ../files/tables/scenes.csv
  saliency: files/maps
  fit_within_px: [300, 300]
  min_start_distance_px: 60
  preview_s: 0.1
  budgets: {2: 1}
"""


def paint(path, seed, size_px=(400, 300), **saving):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
    Image.fromarray(noise).resize(size_px).save(path, **saving)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def pixels(study):
    gallery = study.gallery
    return {key: (gallery.digest(key), gallery.image(key).tobytes()) for key in gallery._sources}


def make_lab(root, **saving):
    """The scenes lie outside the study's folder, and outside that of their table."""
    study = root / "study"
    for seed, name in enumerate(["a", "b", "c", "glimpse"]):
        paint(root / "files" / "photos" / f"{name}.png", seed, **saving)
        paint(study / "files" / "maps" / f"{name}.png", 10 + seed)
    small = [root / "files" / "cues" / f"{name}.png" for name in ("one", "two")]
    small += [study / "files" / f"{name}.png" for name in ("logo", "bug", *(f"pool/{n}" for n in range(6)))]
    for seed, path in enumerate(small, start=20):
        paint(path, seed, (30, 20), **saving)
    shutil.copyfile(default_font(), study / "files" / "letters.ttf")
    (root / "files" / "tables").mkdir()
    (root / "files" / "tables" / "scenes.csv").write_text("\n".join([HEADER, *ROWS]), encoding="utf-8")
    (study / "protocol.yaml").write_text(f"version: {PROTOCOL_VERSION}\n{PROTOCOL}", encoding="utf-8")
    (study / "rig.yaml").write_text("version: 1", encoding="utf-8")
    simulate(study, "chance", 1, out=study / "pilots" / "first")
    return pixels(load_study(study))


def session_in(root):
    return Runs(root / "study" / "pilots" / "first").session("sim0001")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    return root, make_lab(root)


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "lab")


def break_the_settings(root):
    (root / "study" / "rig.yaml").write_text("distance_cm: 0.75", encoding="utf-8")
    edit(root / "study" / "protocol.yaml", "blocks:", "blocks: [")


def spoil_the_table(root):
    edit(root / "files" / "tables" / "scenes.csv", "10,10,40,40", "#N/A,NA,,40,,,")


def drop_and_add_rows(root):
    rows = [HEADER, ROWS[2], "../photos/glimpse.png,5,5,50,50,,,"]
    (root / "files" / "tables" / "scenes.csv").write_text("\n".join(rows), encoding="utf-8")


def save_as_a_workbook_with_hidden_rows(root):
    book = openpyxl.Workbook()
    for row in (HEADER, *ROWS):
        book.active.append(row.split(","))
    book.active.row_dimensions[3].hidden = True
    book.save(root / "files" / "tables" / "scenes.xlsx")
    (root / "files" / "tables" / "scenes.csv").unlink()
    edit(root / "study" / "protocol.yaml", "scenes.csv", "scenes.xlsx")


def rename_the_folders(root):
    (root / "files").rename(root / "stimuli")
    (root / "study" / "files").rename(root / "elsewhere")
    edit(root / "study" / "protocol.yaml", "../files", "../stimuli")
    edit(root / "study" / "protocol.yaml", " files/", " ../elsewhere/")


def move_the_scenes_into_the_study_unannounced(root):
    (root / "files").rename(root / "study" / "moved")


def rename_and_swap_files(root):
    for old, new in (("one.png", "uno.png"), ("glimpse.png", "vistazo.png")):
        (path,) = (root / "files").rglob(old)
        path.rename(path.with_name(new))
        edit(root / "files" / "tables" / "scenes.csv", old, new)
    pool = root / "study" / "files" / "pool"
    for old, new in (("0.png", "x.png"), ("1.png", "0.png"), ("x.png", "1.png")):
        (pool / old).rename(pool / new)


def add_a_damaged_picture_to_the_pool(root):
    (root / "study" / "files" / "pool" / "new.png").write_bytes(b"no picture")


@pytest.mark.parametrize(
    "change",
    [
        break_the_settings,
        spoil_the_table,
        drop_and_add_rows,
        save_as_a_workbook_with_hidden_rows,
        rename_the_folders,
        move_the_scenes_into_the_study_unannounced,
        rename_and_swap_files,
        add_a_damaged_picture_to_the_pool,
    ],
)
def test_every_picture_is_as_it_was(original, root, change):
    change(root)
    session = session_in(root)
    as_run = study_as_run(session)
    assert pixels(as_run) == original[1]
    assert (as_run.protocol, as_run.catalogue) == (session.protocol, session.header.catalogue)
    assert as_run.gallery.font.read_bytes() == default_font().read_bytes()


def test_so_it_is_in_a_worker_process(original, root):
    drop_and_add_rows(root)
    assert pixels(pickle.loads(pickle.dumps(study_as_run(session_in(root))))) == original[1]


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        ("files/photos/b.png", "b.png"),
        ("files/photos/glimpse.png", "a.png"),
        ("files/cues/one.png", "a.png#2"),
        ("study/files/logo.png", "files/logo.png"),
        ("study/files/bug.png", "files/bug.png"),
    ],
)
def test_a_picture_that_has_changed_is_refused(root, changed, named):
    paint(root / changed, 99, Image.open(root / changed).size)
    with pytest.raises(GazeforageError, match=f"changed or gone since it ran, such as {named}. Restore"):
        study_as_run(session_in(root))


def test_only_the_pictures_that_were_dealt_to_the_session_are_needed(root):
    needed = []
    for path in sorted((root / "study" / "files" / "pool").iterdir()):
        content = path.read_bytes()
        path.unlink()
        try:
            gallery = study_as_run(session_in(root)).gallery
        except GazeforageError:
            needed.append(path.name)
        else:
            with pytest.raises(GazeforageError, match=f"such as {path.name}"):
                gallery.image(f"item/{path.name}")
        path.write_bytes(content)
    assert len(needed) == 3, "one target, one distractor and one foil"


def test_lost_saliency_maps_stop_only_a_model_that_asks_for_them(root, tmp_path):
    shutil.rmtree(root / "study" / "files" / "maps")
    pilot = root / "study" / "pilots" / "first"
    succeeds("replay", pilot, "--participant", "sim0001", "--trial", 3, "--out", tmp_path / "a.png")
    with pytest.raises(GazeforageError, match="saliency maps is gone"):
        study_as_run(session_in(root)).gallery.image("saliency/b.png")


@pytest.mark.slow
@pytest.mark.parametrize("profiles_were_applied", [False, True])
def test_colours_stay_as_the_session_first_showed_them(tmp_path, monkeypatch, profiles_were_applied):
    with monkeypatch.context() as patch:
        if not profiles_were_applied:  # as up to release 0.2.1
            patch.setattr(images, "needs_conversion", lambda image: False)
        then = make_lab(tmp_path, icc_profile=profiles.adobe_rgb())
    assert pixels(study_as_run(session_in(tmp_path))) == then
    today = pixels(load_study(tmp_path / "study"))
    for key in ("scene/a.png", "cue/a.png#2", "item/0.png", "cutout/files/bug.png", "picture/files/logo.png"):
        (digest, content), (old_digest, old_content) = today[key], then[key]
        assert (digest == old_digest) == (content == old_content) == profiles_were_applied


@pytest.mark.slow
def test_models_are_scored_on_the_scenes_that_people_saw(tmp_path):
    study = copy_of("own-names-v1", tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        VirtualLab(study, patch.setattr).run(resume=True)
    before = evaluate(study, "chance").scores
    table = study / "scenes.csv"
    table.write_bytes(b"\n".join(table.read_bytes().splitlines()[:-1]))
    assert evaluate(study, "chance").scores.equals(before)


def test_shapes_that_have_since_become_one_object_stay_two_scenes(tmp_path):
    study = tmp_path / "study"
    paint(tmp_path / "photos" / "park.png", 1)
    (tmp_path / "marks").mkdir()
    shapes = [{"label": "bench", "points": [[left, 20], [left + 60, 60]]} for left in (100, 240)]
    marks = tmp_path / "marks" / "park.json"
    marks.write_text(json.dumps({"imagePath": "..\\photos\\park.png", "shapes": shapes}), encoding="utf-8")
    study.mkdir()
    protocol = "blocks: [{task: search}]\nsearch: {scenes: ../marks, min_start_distance_px: 60}"
    (study / "protocol.yaml").write_text(f"version: {PROTOCOL_VERSION}\n{protocol}", encoding="utf-8")
    (study / "rig.yaml").write_text("version: 1", encoding="utf-8")
    simulate(study, "chance", 1, out=study / "pilots" / "first")
    then = pixels(load_study(study))
    edit(marks, '"label"', '"group_id": 1, "label"')
    assert pixels(study_as_run(session_in(tmp_path))) == then
    assert "cue/park.png#2" in then
