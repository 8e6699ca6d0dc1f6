"""Scenes from tables and annotation tools, as labs have them."""

import base64
import json
from pathlib import Path

import openpyxl
import pytest
from PIL import Image

from gazeforage.experiment import init_study, load_study
from gazeforage.stimuli import GazeforageError
from gazeforage.stimuli.scenes.loading import load_scenes

HEADER = "image,target_left_px,target_top_px,target_width_px,target_height_px"
BOX = (10, 20, 30, 40)
ROW = "a.png,10,20,30,40"


def picture(path, level=100):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (200, 150), level).save(path)


def scenes_of(path):
    return load_scenes(path, within_px=None, min_start_distance_px=60).scenes


@pytest.fixture
def read(tmp_path):
    """Return a function from a table's text to its scenes."""
    picture(tmp_path / "a.png")

    def scenes(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return scenes_of(tmp_path / "t.csv")

    return scenes


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("image,xmin,ymin,xmax,ymax\na.png,10,20,40,60", id="corners"),
        pytest.param("filename,X min,Y min,X max,Y max\na.png,10,20,40,60", id="filename"),
        pytest.param(f"{HEADER}{',' * 300}\n{ROW}{',' * 300}", id="trailing-commas"),
        pytest.param(f"{HEADER}\n{ROW},", id="a-comma-after-each-row"),
        pytest.param(f"Image,TargetLeftPx,TargetTopPx,TargetWidthPx,TargetHeightPx\n{ROW}", id="no-spaces"),
        pytest.param(f"{HEADER}\na.png,\uff11\uff10\uff0e\uff10,20,30,40", id="full-width"),
        pytest.param(f"{HEADER}\n{ROW}\n" + ",,,,\n" * 2**20, id="every-empty-row"),
        pytest.param(f"{HEADER}\n{ROW}\n\x1a", id="dos-end"),
    ],
)
def test_ordinary_tables_give_the_same_scene(read, text):
    assert read(text) == read(f"{HEADER}\n{ROW}")


@pytest.mark.parametrize(
    ("headers", "names"),
    [
        ("%,रसोई,ห้องครัว,Nota", ["%", "रसोई", "ห้องครัว", "nota"]),
        (
            "target_id,target_x,condition_2,subcondition",
            ["target_id", "target_x", "condition_2", "subcondition"],
        ),
        ("size,size %,A+,A-", ["size", "size %", "a+", "a-"]),
        ("xmin,y min,xmax,ymax", ["xmin", "y_min", "xmax", "ymax"]),
    ],
)
def test_own_columns_keep_their_names(read, headers, names):
    (scene,) = read(f"{HEADER},{headers}\n{ROW},1,2,3,4")
    assert (scene.extra, scene.target) == (dict(zip(names, "1234", strict=True)), BOX)


def test_cells_of_a_workbook_are_carried_as_shown(tmp_path, caplog):
    picture(tmp_path / "a.png")
    book = openpyxl.Workbook()
    book.active.append([*HEADER.split(","), "code", "pair", "small", "lookup", "target"])
    book.active.append(["a.png", *BOX, 7, "2,16", -1.2e-05, "#N/A", "a.png"])
    book.active["F2"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    (scene,) = scenes_of(tmp_path / "t.xlsx")
    assert scene.extra == {"code": "007", "pair": "2,16", "small": "-1.2e-05", "lookup": "#N/A"}
    assert 'row 2, column "lookup": #N/A' in caplog.text
    book.active.append(["a.png", *BOX])
    book.active.merge_cells("J2:J3")
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(GazeforageError, match='row 3, column "target": the cell is merged'):
        scenes_of(tmp_path / "t.xlsx")


def test_a_comma_is_decimal_only_in_a_csv_with_no_decimal_points(read):
    start = f"{HEADER},a,b\n{ROW},".replace(",", ";")
    assert read(start + "2,16;-1,2E-05")[0].extra == {"a": "2.16", "b": "-1.2E-05"}
    assert read(start + "2,16;0.5")[0].extra == {"a": "2,16", "b": "0.5"}


@pytest.mark.parametrize("last_note", ["cup", '"small cup', '12"'])
def test_an_open_quote_is_named_by_its_row(read, last_note):
    with pytest.raises(GazeforageError, match="row 3: a cell opens with a quote"):
        read(f'{HEADER},note\n{ROW},pan\n{ROW},"big plate\n{ROW},{last_note}\n')


def test_a_remark_may_stand_right_beside_the_box(read, caplog):
    assert read(f"{HEADER},\n{ROW},check this\n{ROW},") == read(f"{HEADER}\n{ROW}\n{ROW}")
    assert "row 2: a cell has no header" in caplog.text


def test_a_quoted_note_may_have_several_lines(read):
    scenes = read(f'{HEADER},note\n{ROW},"big,\nred, 12"" plate" \n{ROW},cup')
    assert [scene.extra["note"] for scene in scenes] == ['big,\nred, 12" plate', "cup"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER},,\n{ROW},50,", "row 2 has more cells"),
        (f"{HEADER},note,\na.png,10,5,20,30,40,red", "row 2 has more cells"),
        (f"{HEADER},start_x\n{ROW},5", 'is "start_x" meant to be "start_x_px"'),
        (f"{HEADER},note\n{ROW},\na.png,10,5,20,30,40,\n{ROW},,", "row 3, 4 has more cells"),
        (f"{HEADER},note\na.png,10,5,20,30,40,", "row 2 has more cells"),
        (f"{HEADER},a,b\n{ROW},x,\n{ROW},red, big,".replace(",", ";"), "row 3 has more cells.*stray ';'"),
        (f"{HEADER},condition\n{ROW},easy\n{ROW},Easy", "Easy, easy differ only in capitals"),
        (f"{HEADER},cue_text\n{ROW},#N/A", 'row 2, column "cue_text": #N/A is a formula'),
        (f"{HEADER},version_of\n{ROW},NULL", 'column "version_of": if NULL means that there is none'),
        (
            f"{HEADER};a;b\n{ROW};1.250;0,5".replace(",", ";").replace("0;5", "0,5"),
            "could be about 1 or 1250",
        ),
    ],
)
def test_a_slip_that_could_change_a_scene_is_refused(read, text, message):
    with pytest.raises(GazeforageError, match=message):
        read(text)


@pytest.mark.parametrize("missing", ["NA", "NaN", "<NA>", "n/a"])
def test_a_mark_for_a_missing_value_is_an_empty_cell(read, missing):
    header = f"{HEADER},target,start_x_px,start_y_px,condition,max_saccades,version_of,cue_text,preview"
    text = f"{header},correct_answer\n{ROW}{',?' * 9}\na.png,?,?,?,?,a.png{',?' * 8}"
    assert read(text.replace("?", missing)) == read(text.replace("?", ""))


def test_a_table_from_r_keeps_the_word_na_in_quotes(read):
    lines = [
        f'"",{HEADER},"cue_text","note"',
        '"1","a.png",10,20,30,40,"NA",NA',
        '"2",NA,NA,NA,NA,NA,NA,NA',
        '"3","a.png",10,20,30,40,NA,"NA"',
    ]
    scenes = read("\n".join(lines))
    assert [(scene.cue_words, scene.extra.get("note")) for scene in scenes] == [(("NA",), None), ((), "NA")]


@pytest.mark.parametrize(
    ("delimiter", "cells", "carried"),
    [
        (";", ["1.250,5", "0,25"], ["1250.5", "0.25"]),
        (";", ["125.000", "1.250.000", "0,25", "none"], ["125000", "1250000", "0.25", "none"]),
        (";", ["-1\u202f250,5", "3"], ["-1250.5", "3"]),
        (";", ["1'250.5", "0.25"], ["1250.5", "0.25"]),
        (",", ["1.250,5", "0,25"], ["1250.5", "0.25"]),
        (",", ["1,250.5", "1,250", "0.25"], ["1250.5", "1250", "0.25"]),
        (",", ["1.250", "0.25"], ["1.250", "0.25"]),
        (",", ["192.168.100.200", "12"], ["192.168.100.200", "12"]),
    ],
)
def test_carried_numbers_lose_their_marks_of_thousands(read, delimiter, cells, carried):
    lines = [f"{HEADER},area", *(f'{ROW},"{{}}"' for _ in cells)]
    text = "\n".join(lines).replace(",", delimiter).format(*cells)
    assert [scene.extra["area"] for scene in read(text)] == carried


def test_a_word_cue_keeps_its_decimal_comma(read):
    (scene,) = read(f"{HEADER},cue_text\n{ROW},".replace(",", ";") + "0,5")
    assert scene.cue_words == ("0,5",)


def test_many_wrong_extensions_list_the_folder_once(read, monkeypatch):
    listed = []
    iterdir = Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda folder: listed.append(folder) or iterdir(folder))
    with pytest.raises(GazeforageError, match=r"(?s)The closest is a\.png.*and 400 more faults"):
        read(HEADER + "\na.jpg,10,20,30,40" * 500)
    assert len(listed) == 1


def test_a_name_with_another_accent_is_another_name(read, tmp_path):
    picture(tmp_path / "baño.png")
    with pytest.raises(GazeforageError, match=r"bańo\.png is not in .* The closest is baño\.png"):
        read(f"{HEADER}\nbańo.png,10,20,30,40")


def study_with_maps(folder, images, maps):
    for name in images:
        picture(folder / "scenes" / name)
    for name, level in maps.items():
        picture(folder / "maps" / name, level)
    rows = "".join(f"\nscenes/{name},10,20,30,40" for name in images)
    (folder / "t.csv").write_text(HEADER + rows, encoding="utf-8")
    search = {"scenes": "t.csv", "saliency": "maps", "min_start_distance_px": 60}
    protocol = {"version": 3, "blocks": [{"task": "search"}], "search": search}
    (folder / "protocol.yaml").write_text(json.dumps(protocol), encoding="utf-8")
    (folder / "rig.yaml").write_text("version: 1", encoding="utf-8")
    return load_study(folder)


def test_scenes_of_one_file_name_get_their_own_names_and_maps(tmp_path):
    images = ["kitchen/001.png", "bedroom/001.png", "bedroom/001.png", "bedroom/002.png"]
    maps = {"kitchen/001.png": 1, "bedroom/001.tif": 2, "bedroom/002.png": 3, "kitchen/002.png": 4}
    study = study_with_maps(tmp_path, images, maps)
    names = [scene.name for scene in study.catalogue.scenes]
    assert [study.gallery.image(f"saliency/{name}").getpixel((0, 0)) for name in names] == [1, 2, 2, 3]
    assert names == ["kitchen/001.png", "bedroom/001.png", "bedroom/001.png#2", "002.png"]


@pytest.mark.parametrize("maps", [["001.png"], ["kitchen/001.png"], ["x/001.png", "y/001.png"]], ids=str)
def test_a_map_that_may_be_for_another_scene_is_refused(tmp_path, maps):
    with pytest.raises(GazeforageError, match=r"for bedroom/001\.png"):
        study_with_maps(tmp_path, ["kitchen/001.png", "bedroom/001.png"], dict.fromkeys(maps, 1))


def test_labelme_gives_a_scene_for_each_shape(tmp_path, caplog):
    picture(tmp_path / "photos" / "a.png")
    shapes = [
        {"label": "cup", "shape_type": "rectangle", "points": [[40, 60], [10, 20]]},
        {"label": "pan", "shape_type": "polygon", "points": [[-0.4, 30], [20, 10], [30, 50]]},
        {"label": "lid", "shape_type": "circle", "points": [[30, 30], [33, 34]]},
        {"label": "dot", "shape_type": "point", "points": [[5, 5]]},
    ]
    content = {"shapes": shapes, "imagePath": "..\\photos\\a.png", "imageWidth": 200, "imageHeight": 150}
    (tmp_path / "marks").mkdir()
    file = tmp_path / "marks" / "a.json"
    file.write_text(json.dumps(content), encoding="utf-8")
    found = {scene.extra["label"]: scene.target for scene in scenes_of(file.parent)}
    assert found == {"cup": BOX, "pan": (0, 10, 30, 40), "lid": (25, 25, 10, 10)}
    assert scenes_of(file) == scenes_of(file.parent)
    assert "shape 4 is left out" in caplog.text
    file.write_text(json.dumps(content | {"imageWidth": 400}), encoding="utf-8")
    with pytest.raises(GazeforageError, match="is 200 × 150 px, but its target is given for 400 × 150"):
        scenes_of(file)


@pytest.mark.parametrize("place", ["annotations", "images", "val2017", "images/val2017"])
def test_init_takes_a_coco_file(tmp_path, caplog, place):
    (tmp_path / place).mkdir(parents=True)
    (tmp_path / "annotations").mkdir(exist_ok=True)
    Image.new("L", (800, 600)).save(tmp_path / place / "a.png")
    content = {
        "images": [
            {"id": 9, "file_name": "b.png"},
            {"id": 7, "file_name": "a.png", "width": 800, "height": 600},
        ],
        "annotations": [{"image_id": 7, "bbox": BOX, "category_id": 1, "iscrowd": n} for n in (0, 1, 0, 0)],
        "categories": [{"id": 1, "name": "cup"}],
    }
    file = tmp_path / "annotations" / "instances_val2017.json"
    file.write_text(json.dumps(content), encoding="utf-8")
    scenes = load_study(init_study(tmp_path / "s", "search", scenes=file)).catalogue.scenes
    assert [(scene.target, scene.extra) for scene in scenes if not scene.is_spare] == [
        (BOX, {"label": "cup"})
    ] * 3
    assert "nothing is marked there: b.png" in caplog.text


def described(folder, content):
    (folder / "marks.json").write_text(json.dumps(content), encoding="utf-8")
    return load_scenes(folder / "marks.json", within_px=None, min_start_distance_px=60)


def test_the_parts_of_a_labelme_group_are_one_object(tmp_path):
    Image.new("L", (400, 300)).save(tmp_path / "a.png")
    parts = [
        ("bench", 1, 100),
        ("__ignore__", None, 0),
        ("bench", "1", 240),
        ("cup", 1, 10),
        ("cup", 0, 20),
        ("cup", 0, 30),
        ("cup", None, 50),
        ("cup", None, 60),
        ("_background_", 1, 0),
    ]
    shapes = [
        {"label": label, "group_id": group, "points": [[left, 20], [left + 60, 20], [left, 60]]}
        for label, group, left in parts
    ]
    scenes = described(tmp_path, {"shapes": shapes, "imagePath": "a.png"}).scenes
    found = [(scene.extra["label"], *scene.target.corners[::2]) for scene in scenes]
    assert found == [
        ("bench", 100, 300),
        ("cup", 10, 70),
        ("cup", 20, 90),
        ("cup", 50, 110),
        ("cup", 60, 120),
    ]


@pytest.mark.parametrize("image_path", ["a.png", "C:\\photos\\a.png", "", None])
def test_a_labelme_file_may_hold_the_only_copy_of_its_picture(tmp_path, image_path):
    picture(tmp_path / "a.png")
    content = {"shapes": [{"label": "cup", "points": [[10, 20], [40, 60]]}], "imagePath": "a.png"}
    (clean,), _ = described(tmp_path, content)
    data = base64.b64encode((tmp_path / "a.png").read_bytes()).decode()
    (tmp_path / "a.png").unlink()
    (scene,), sources = described(tmp_path, content | {"imagePath": image_path, "imageData": data})
    assert (scene.name, scene.digest) == ("a.png" if image_path else "marks", clean.digest)
    assert sources[f"scene/{scene.name}"].load().getpixel((0, 0)) == (100, 100, 100)


def coco(image=(), annotation=(), category=()):
    return {
        "images": [{"id": 1, "file_name": "a.png", "width": 200, "height": 150, **dict(image)}],
        "annotations": [{"image_id": 1, "bbox": BOX, "category_id": 1, "iscrowd": 0, **dict(annotation)}],
        "categories": [{"id": 1, "name": "cup", **dict(category)}],
    }


@pytest.mark.parametrize(
    "content",
    [
        *(coco(annotation={key: one}) for key in ("category_id", "image_id") for one in ("1", 1.0)),
        *(coco(annotation={"iscrowd": no}) for no in (0.0, "0", False, None)),
        *(coco(image={"width": width}) for width in (200.0, "200", None)),
        coco(image={"id": "1"}, category={"id": "1"}),
        coco(annotation={"bbox": ["10", "20.0", 30, 40]}),
    ],
)
def test_coco_numbers_may_be_written_in_any_way(tmp_path, content):
    picture(tmp_path / "a.png")
    (scene,) = described(tmp_path, content).scenes
    assert (scene.target, scene.extra) == (BOX, {"label": "cup"})


def test_a_coco_category_that_is_not_listed_is_refused(tmp_path):
    picture(tmp_path / "a.png")
    with pytest.raises(GazeforageError, match="annotation 1: no category has the id 2"):
        described(tmp_path, coco(annotation={"category_id": 2}))


def test_a_box_drawn_before_exif_turns_the_photograph_is_refused_with_that_cause(read, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (200, 150)).save(tmp_path / "a.png", exif=exif)
    cause = "150 × 200 px once its EXIF orientation tag rotates it by 90°"
    with pytest.raises(GazeforageError, match=cause):
        described(tmp_path, coco())
    with pytest.raises(GazeforageError, match=f"reaches outside .*{cause}"):
        read(f"{HEADER}\na.png,160,20,30,40")
