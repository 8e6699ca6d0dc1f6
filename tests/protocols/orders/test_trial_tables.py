"""A table with a trial in each row."""

import math
import zipfile
from collections import Counter

import openpyxl
import pytest
from PIL import Image

from gazeforage.experiment import freeze, load_study, pack, read_tables, simulate
from gazeforage.experiment.records.sessions.changes import changes_since
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.study_factors import study_factors
from gazeforage.stimuli import GazeforageError

PLAIN = "id,side,probe.level,probe.radius_px\n1,left,0.5,4\n2,right,1.25,\n3,left,2,6\n4,right,2,6\n"


def with_table(study_of, text, *, more=None, **block):
    blocks = [{"task": "probe", "table": "t.csv", **block}]
    return study_of(blocks=blocks, files={"t.csv": text}, **(more or {}))


def trials_of(study, slot=1):
    plan = Plan(study.protocol, study.catalogue, slot)
    return [plan.trial(block, number) for block in plan.blocks for number in block.trials]


def digest(study):
    return design_digest(study.protocol, study.catalogue)


def test_rows_run_in_order_with_their_settings_and_are_exported(study_of):
    study = with_table(
        study_of, PLAIN, order="table", times=2, more={"factors": {"h": {"repeats": "probe.level"}}}
    )
    trials = read_tables(simulate(study, "chance", 1)).trials
    assert list(trials["id"]) == [1, 2, 3, 4] * 2
    assert list(trials["disc_px"]) == [4, 10, 6, 6] * 2  # an empty cell leaves the protocol's
    assert list(trials["probe.level"]) == [0.5, 1.25, 2, 2] * 2
    assert list(trials["h"].fillna("")) == ["", "switch", "switch", "repeat"] * 2


def test_rows_that_set_the_same_keep_their_order_too(study_of):
    study = with_table(study_of, "word\n" + "\n".join("abcdef"), order="table")
    assert "".join(trial.record.carried["word"] for trial in trials_of(study)) == "abcdef"


def test_shuffled_rows_keep_their_cells_together_and_are_crossed_with_factors(study_of):
    text = "id,probe.radius_px\n" + "".join(f"{n},{1 + n % 3}\n" for n in range(12))
    factors = {"loud": {"varies": "trials", "sets": "probe.is_loud", "levels": [False, True], "max_run": 2}}
    study = with_table(study_of, text, cross="loud", trials=48, more={"factors": factors})
    orders = set()
    for slot in (1, 2):
        trials = trials_of(study, slot)
        met = [(int(each.record.carried["id"]), each.settings.probe.is_loud) for each in trials]
        assert Counter(met) == {(n, loud): 2 for n in range(12) for loud in (False, True)}
        assert [each.settings.probe.radius_px for each in trials] == [1 + n % 3 for n, _ in met]
        orders.add(tuple(met))
    assert len(orders) == 2


@pytest.mark.parametrize(
    ("heading", "cell", "value"),
    [
        ("probe.colour", '"[255, 0, 10]"', (255, 0, 10)),
        ("probe.colour", '"255,0,10"', (255, 0, 10)),
        ("probe.colour", '"(255, 0, 10)"', (255, 0, 10)),
        ("probe.colour.2", "7", (0, 7, 0)),
        ("probe.word", "007", "007"),
        ("probe.word", "None", "None"),
        ("probe.word", "null", None),
        ("probe.word", "NA", "none"),
        ("probe.is_loud", "TRUE", True),
        ("probe.is_loud", "WAHR", True),
        ("probe.is_loud", "1", True),
        ("probe.level", "25%", 0.25),
        ("Probe.Level ", "3", 3),
    ],
)
def test_a_cell_is_read_as_its_setting_takes_it(study_of, heading, cell, value):
    (trial,) = trials_of(with_table(study_of, f"note,{heading}\nx,{cell}\n"))
    assert getattr(trial.settings.probe, heading.lower().strip().split(".")[1]) == value


def test_degrees_and_colours(study_of):
    study = with_table(study_of, "probe.radius_deg,look.ink\n2,#ff8000\n")
    (trial,) = trials_of(study)
    assert trial.settings.probe.radius_px == round(2 * study.rig.distance_px * math.tan(math.radians(1)))
    assert trial.settings.look.ink == (255, 128, 0)


def test_the_same_table_saved_in_other_ways_is_the_same_design(study_of):
    study = with_table(study_of, PLAIN)
    german = "\ufeffMeine Tabelle\n\n" + PLAIN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25")
    numbered = "".join(f"{n or ''},{line}\n" for n, line in enumerate(PLAIN.splitlines()))
    for text in (german, PLAIN.replace(",", "\t"), numbered, PLAIN.replace("3,left", "3.0,left")):
        assert digest(with_table(study_of, text)) == digest(study)
    book = openpyxl.Workbook()
    for line in PLAIN.splitlines():
        book.active.append([float(cell) if cell[:1].isdigit() else cell or None for cell in line.split(",")])
    book.save(study.folder / "t.xlsx")
    protocol = study.folder / "protocol.yaml"
    protocol.write_text(protocol.read_text().replace("t.csv", "t.xlsx"))
    assert digest(load_study(study.folder)) == digest(study)
    others = [with_table(study_of, PLAIN.replace(a, b)) for a, b in (("0.5", "0.6"), ("1,left", "9,left"))]
    assert len({digest(each) for each in (study, *others, with_table(study_of, PLAIN, order="table"))}) == 4


def test_only_fully_crossed_columns_count_as_factors(study_of):
    rows = [f"{n},{'lr'[n % 2]},{n % 2},{(4, 12, 8)[n % 3]},{'x' if n else ''}\n" for n in range(12)]
    study = with_table(study_of, "id,side,side_code,load,remark\n" + "".join(rows))
    found = [(each.name, each.levels, each.is_numeric) for each in study_factors(study.protocol)]
    assert found == [("side", ("l", "r"), False), ("load", ("4", "8", "12"), True)]


@pytest.mark.parametrize(
    ("text", "block", "message"),
    [
        ("probe.levle\n1\n", {}, 'column "probe.levle".*The closest is level'),
        ("a,prboe.level\nx,1\n", {}, 'meant to be "probe.level"'),
        ("a,show_s\nx,1\n", {}, 'call it "probe.show_s"'),
        ("look.font\na.ttf\n", {}, "same for the whole study"),
        ("search.cue_s\n1\n", {}, "the block is one of probe"),
        ("probe.level\n1\nmuch\n", {}, 'row 3, column "probe.level": must be a valid number'),
        ("probe.radius_px\n1.5\n", {}, 'row 2, column "probe.radius_px"'),
        ("probe.show_s\n1\n0.001\n", {}, "t.csv, row 3: 0.001 s is less than one frame"),
        ("probe.radius_px,probe.radius_deg\n1,1\n", {}, "Keep one"),
        ('a,probe.colour\nx,"[1, 2"\n', {}, "cannot be read"),
        ("a,probe.level\nx,#DIV/0!\n", {}, "formula's error"),
        ("1,2\n3,4\n", {}, "a header is needed"),
        ("probe.level\n", {}, "from 1 to 20000 rows"),
        ("", {}, "is empty"),
        ("a,probe.level\nx,1\ny,2\nTotal,3\n", {}, "row 4: is this row a sum"),
        ("words,,numbers\na,b,c\nx,y,1\n", {}, "column 2 has no name"),
        (PLAIN, {"trials": 6}, "4 rows equally often. Use 4 or 8"),
        (PLAIN, {"table": "missing.csv"}, "missing.csv"),
        (PLAIN, {"rows": [{"line": 1, "cells": {}, "set": {}}]}, "takes its rows from a file"),
        pytest.param(
            "probe.level\n" + "\n".join(map(str, range(5001))), {}, "at most 5,000 rows", id="limit"
        ),
    ],
)
def test_a_fault_in_a_table_names_its_cause(study_of, text, block, message):
    with pytest.raises(GazeforageError, match=message):
        with_table(study_of, text, **block)


@pytest.mark.slow
def test_the_journal_the_freeze_and_a_pack_hold_the_rows(study_of, tmp_path):
    (tmp_path / "outside.csv").write_text(PLAIN, encoding="utf-8")
    study = study_of(blocks=[{"task": "probe", "table": "../outside.csv"}])
    pilot = simulate(study, "chance", 1, out=tmp_path / "pilot")
    freeze(study)
    pack(study.folder, tmp_path / "study.zip")
    with zipfile.ZipFile(tmp_path / "study.zip") as archive:
        archive.extractall(tmp_path / "elsewhere" / "deep")
    (tmp_path / "outside.csv").write_text(PLAIN.replace("0.5", "0.7"), encoding="utf-8")
    assert digest(load_study(next((tmp_path / "elsewhere").rglob("protocol.yaml")))) == digest(study)
    (session,) = Runs(pilot)
    assert verify(session) > 0
    (change,) = changes_since(session, load_study(study.folder))
    assert "rows.1.probe.level was '0.5' and is now '0.7'" in change
    with pytest.raises(GazeforageError, match="was frozen"):
        freeze(study.folder)


def with_scenes(study_of, tmp_path, heading, cells):
    for number in range(len(cells)):
        Image.new("RGB", (800, 600), (40 * number, 90, 90)).save(tmp_path / f"{number}.png")
    rows = "".join(f"../{number}.png,10,10,50,50,{cell}\n" for number, cell in enumerate(cells))
    files = {"s.csv": f"image,xmin,ymin,xmax,ymax,{heading}\n{rows}"}
    return study_of(blocks=[{"task": "search"}], search={"scenes": "s.csv"}, files=files)


@pytest.mark.slow
def test_a_scene_brings_the_settings_of_its_row(study_of, tmp_path):
    study = with_scenes(study_of, tmp_path, "search.cue_s", ["0.5", "", "2"])
    found = {trial.record.scene: trial.settings.search.cue_s for trial in trials_of(study)}
    assert found == {"0.png": 0.5, "1.png": 3, "2.png": 2}
    assert digest(study) != digest(with_scenes(study_of, tmp_path, "search.cue_s", ["0.5", "", "1"]))
    (session,) = Runs(simulate(study, "chance", 1))
    assert verify(session) > 0


@pytest.mark.parametrize(
    ("heading", "cell", "message"),
    [
        ("search.cue_s", "-1", 'the row of 0.png, column "search.cue_s"'),
        ("search.cue_s", "0.001", "the row of 0.png: 0.001 s is less than one frame"),
        ("serach.cue_s", "1", 'meant to be "search.cue_s"'),
        ("search.absent_share", "1", "before the scenes are dealt"),
        ("search.fit_within_px.1", "100", "same for the whole study"),
    ],
)
def test_a_scene_cannot_set_what_would_not_count(study_of, tmp_path, heading, cell, message):
    with pytest.raises(GazeforageError, match=message):
        with_scenes(study_of, tmp_path, heading, [cell])
