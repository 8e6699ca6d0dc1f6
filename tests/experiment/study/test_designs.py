"""The gallery, the scene table's later columns, and what `check` and the agents say of a design."""

import pandas as pd
import pytest
from commands import refusal, succeeds
from PIL import Image, ImageChops

from gazeforage.experiment import check_study, init_study, list_designs, load_study, read_tables, simulate
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.stimuli import GazeforageError, Screen
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.scenes import clutter
from gazeforage.stimuli.scenes.clutter import absent_key


def study_of(folder, protocol, rig=""):
    (folder / "protocol.yaml").write_text(protocol, encoding="utf-8")
    (folder / "rig.yaml").write_text(f"version: 1\n{rig}", encoding="utf-8")
    return folder


def test_init_lists_the_gallery_and_writes_each_design_in_todays_version(tmp_path):
    listed = succeeds("init", "--list").out
    assert len(list_designs()) >= 10
    for name in list_designs():
        folder = init_study(tmp_path / name, design=name)
        assert name in listed
        assert (folder / "protocol.yaml").read_text(encoding="utf-8").count("# ") > 3
        assert load_study(folder).protocol.version == PROTOCOL_VERSION


@pytest.mark.parametrize(("backing", "corner"), [(None, (128, 128, 128)), ("white", (255, 255, 255))])
@pytest.mark.parametrize("pictures", [None, "own"])
def test_a_picture_of_the_pool_lies_on_its_backing(make_study, tmp_path, pictures, backing, corner):
    (tmp_path / "own").mkdir()
    for number in range(16):
        picture = Image.new("RGBA", (64, 64))
        picture.paste((10 * number, 0, 200, 255), (16, 16, 48, 48))
        picture.save(tmp_path / "own" / f"{number}.png")
    foraging = {"pictures": pictures, "backing": backing}
    blocks = [{"task": "foraging", "condition": "UnValEqPre"}]
    study = load_study(make_study(folder=tmp_path, blocks=blocks, foraging=foraging))
    key = study.gallery.keys("item")[0]
    screen = Screen("array", (128, 128), (128, 128, 128), (Grid(2, 2, 64, (key, None, None, None)),))
    assert Renderer(study.gallery).render(screen).getpixel((0, 0)) == corner
    if pictures:
        check_study(study)
        with Image.open(next((tmp_path / "contact-sheets").glob("pictures*"))) as sheet:
            assert sheet.getpixel((7, 26)) == pytest.approx(corner, abs=6)


def test_init_names_a_wrong_design_and_takes_it_alone(tmp_path):
    assert "hybrid-search" in refusal("init", tmp_path, "--design", "hybrid_serch")
    assert "alone" in refusal("init", tmp_path, "--design", "hybrid-search", "--task", "search")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("radius: null", r"line 4.*reports: \[location\]"),
        ("reports: [circle]", "list `location` before"),
        ("answer_keys: {ctrl: present}", "ctrl is not a key"),
        ("{budgets: null, time_limit_s: null}", "could go on for ever"),
        ("{answer_keys: {f: left}, reports: [presence]}", "Remove `presence`"),
        ("window: {radius_deg: 2, with: fog}", "grey"),
    ],
)
def test_a_search_that_cannot_work_is_refused_with_the_remedy(search, message, tmp_path):
    with pytest.raises(GazeforageError, match=message):
        load_study(study_of(tmp_path, f"version: 3\nblocks: [{{task: search}}]\nsearch:\n  {search}\n"))


def test_all_faults_of_a_design_come_at_once_by_line(tmp_path):
    protocol = """version: 3
factors:
  a: {varies: blocks, levels: {x: {foraging: {max_clicks: 5}}, y: {}}}
  b: {varies: trials, levels: {x: {foraging: {max_clicks: 9}}, y: {}}}
  idle: {varies: blocks, levels: {x: {}}}
blocks:
  - {task: foraging, condition: UnValEqPre, trials: 5, cross: [a, b]}
  - {task: search, visit: 3, trials: 4, until: {mean: fuond, at_least: 1, of_last: 2}}
"""
    message = refusal("check", study_of(tmp_path, protocol), "--no-devices")
    for line, words in (
        (5, "never vary"),
        (7, "both set"),
        (7, "Use 4 or 6"),
        (8, "visit 2"),
        (8, "found"),
    ):
        assert any(f"line {line}" in each and words in each for each in message.splitlines()), words


def test_a_design_past_the_limit_of_cells_is_refused(tmp_path):
    levels = ", ".join(f"l{n}: {{}}" for n in range(50))
    factors = "".join(f"  f{n}: {{varies: trials, levels: {{{levels}}}}}\n" for n in range(6))
    protocol = f"version: 3\nfactors:\n{factors}blocks: [{{task: search, cross: [f0, f1, f2, f3, f4, f5]}}]"
    with pytest.raises(GazeforageError, match="at most 1,000 cells"):
        load_study(study_of(tmp_path, protocol))


def test_check_prints_the_cells_and_when_the_design_is_whole(tmp_path):
    words = check_study(init_study(tmp_path, design="age-and-memory"))
    assert "foraging, age = old, memory = eight: 8 trials" in words
    assert "whole with every 2 participants: 1 in each of 2 groups" in words


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "agent", "words"),
    [
        ("moving-patches", "feat-only", "items that move"),
        ("age-and-memory", "vf-paper", "memory = eight"),
        ("hybrid-search", "greedy", "absent targets"),
        ("preview-and-window", "greedy", "a `window`"),
    ],
)
def test_an_agent_refuses_what_it_does_not_know_before_the_pilot(design, agent, words, tmp_path):
    assert words in refusal("simulate", init_study(tmp_path, design=design), "--agent", agent, "-n", 1)
    assert not (tmp_path / "pilots").exists()


def test_an_absent_built_in_scene_differs_only_at_its_target_and_holds_no_lure(tmp_path):
    study = load_study(init_study(tmp_path, design="hybrid-search"))
    scene = study.catalogue.scenes[0]
    with_it, without = (study.gallery.image(key) for key in (f"scene/{scene.name}", absent_key(scene.name)))
    left, top, right, bottom = ImageChops.difference(with_it, without).getbbox()
    assert scene.target.contains(left, top, 12)
    assert scene.target.contains(right, bottom, 12)
    assert right - left > 40
    strewn = {cutout.item.name for cutout in clutter._cutouts(1, None)[1:167]}
    assert len(set(scene.objects)) == 4
    assert strewn.isdisjoint(scene.objects)


TABLE = """image,xmin,ymin,xmax,ymax,target,cue_text,preview,correct_answer
a.png,10,10,40,40,,kettle,b.png,left
b.png,,,,,cue1.png | cue2.png,,,Right
a.png,NA,NA,NA,NA,cue1.png,,,left
"""
OWN = """version: 3
blocks: [{task: search, order: table}]
search: {scenes: scenes.csv, preview_s: 0.1, answer_keys: {z: left, m: right}, budgets: null, reports: []}
"""


@pytest.fixture
def own_scenes(tmp_path):
    for name, size_px, colour in (
        ("a", (800, 600), "red"),
        ("b", (800, 600), "blue"),
        ("cue1", (30, 40), "green"),
        ("cue2", (50, 20), "black"),
    ):
        Image.new("RGB", size_px, colour).save(tmp_path / f"{name}.png")
    (tmp_path / "scenes.csv").write_text(TABLE, encoding="utf-8")
    return study_of(tmp_path, OWN)


def test_a_scene_table_has_absent_targets_words_several_cues_and_previews(own_scenes):
    assert "trials with no target: 2 of 3" in check_study(own_scenes)
    pilot = simulate(own_scenes, "chance", 4)
    trials = read_tables(pilot).trials
    first = trials[trials.participant == "sim0001"]
    assert list(first.target_present) == [True, False, False]
    assert list(first.memory_set) == [1, 2, 1]
    assert first.cued_objects.iloc[0] == "kettle"
    assert sorted(first.cued_objects.iloc[1].split("|")) == ["cue1.png", "cue2.png"]
    assert pd.isna(first.cued_objects.iloc[2])
    assert list(trials.correct) == list(trials.answer == trials.correct_answer.str.lower())
    study = load_study(own_scenes)
    preview = next(each.screen for each in screens_of_study(study) if each.screen.phase == "preview")
    assert Renderer(study.gallery).render(preview).getpixel((5, 5)) == (0, 0, 255)
    succeeds(
        "replay",
        pilot,
        "--participant",
        "sim0001",
        "--trial",
        2,
        "--at",
        -1.5,
        "--out",
        own_scenes / "cues.png",
    )
    assert {(0, 128, 0), (0, 0, 0)} <= {
        colour for _, colour in Image.open(own_scenes / "cues.png").getcolors(1 << 24)
    }
    assert "absent targets" in refusal("simulate", own_scenes, "--agent", "greedy", "-n", 1)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("scenes.csv", "NA,cue1.png", "NA,", "row 4: an empty box means"),
        ("scenes.csv", "a.png,10,10", "a.png,,10", "row 2.*empty"),
        ("scenes.csv", "kettle,b.png", "kettle,cue1.png", "the preview is 30 × 40"),
        ("scenes.csv", "Right", "up", "correct_answer of b.png is up"),
        ("scenes.csv", "kettle", "水壶", "font"),
        ("protocol.yaml", "preview_s: 0.1", "preview_s: 0.1, cue: word", '"cue_text" is empty for b.png'),
        ("protocol.yaml", "preview_s: 0.1", "absent_share: 0.5", "leave the box of a row empty"),
    ],
)
def test_a_scene_table_that_cannot_work_is_refused(own_scenes, file, old, new, message):
    path = own_scenes / file
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(GazeforageError, match=message):
        check_study(own_scenes)


def test_with_no_tracker_a_design_that_needs_gaze_is_refused_by_name(tmp_path):
    study = init_study(tmp_path, design="gaze-foraging")
    (study / "rig.yaml").write_text("version: 1\ntracker: none", encoding="utf-8")
    for command in (("check", study, "--no-devices"), ("run", study, "--participant", "p01")):
        assert "block 1 (effector = gaze) needs gaze for `select: gaze`" in refusal(*command)


def test_a_tracker_left_empty_is_not_taken_for_none(tmp_path):
    protocol = "version: 3\nblocks: [{task: search}]"
    assert load_study(study_of(tmp_path, protocol, "tracker: None")).rig.tracker == "none"
    with pytest.raises(GazeforageError, match="the word none"):
        load_study(study_of(tmp_path, protocol, "tracker:"))


def test_versions_of_a_scene_are_one_family_in_any_letter_case(own_scenes):
    rows = ["image,xmin,ymin,xmax,ymax,version_of", "a.png,1,1,40,40,Hall", "b.png,1,1,40,40,hall"]
    (own_scenes / "scenes.csv").write_text("\n".join(rows), encoding="utf-8")
    assert list(read_tables(simulate(own_scenes, "chance", 2)).trials.groupby("participant").size()) == [1, 1]


def test_an_array_that_could_stay_for_ever_is_refused(make_study):
    with pytest.raises(GazeforageError, match="ends_when_empty: an empty array could stay for ever"):
        load_study(make_study(foraging={"ends_when_empty": False, "time_limit_s": None}))


@pytest.mark.parametrize(
    ("ink", "background", "backing", "is_seen"),
    [
        ("black", "black", None, False),
        ("black", "black", "white", True),
        ("white", "grey", None, True),
        ("white", "grey", "white", False),
    ],
)
def test_a_silhouette_must_show_on_what_lies_behind_it(
    make_study, tmp_path, ink, background, backing, is_seen
):
    (tmp_path / "own").mkdir()
    for number in range(16):
        picture = Image.new("RGBA", (64, 64))
        picture.paste(ink, (8, 8, 48, 20 + 2 * number))
        picture.save(tmp_path / "own" / f"{number}.png")
    blocks = [{"task": "foraging", "condition": "UnValEqPre"}]
    settings = {"foraging": {"pictures": "own", "backing": backing}, "look": {"background": background}}
    folder = make_study(folder=tmp_path, blocks=blocks, **settings)
    if is_seen:
        assert len(load_study(folder).catalogue.items) == 16
    else:
        with pytest.raises(GazeforageError, match="be seen"):
            load_study(folder)
