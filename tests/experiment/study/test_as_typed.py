"""Protocols and tables are read as people typed them."""

import json
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any

import openpyxl
import pytest
from pydantic import BaseModel

from gazeforage.experiment import init_study, load_study
from gazeforage.experiment.study import documents
from gazeforage.protocols import Protocol
from gazeforage.protocols.tasks.foraging.condition_table import read_conditions
from gazeforage.stimuli import GazeforageError

START = "version: 3\nblocks:\n  - {task: foraging, condition: UnValEqPre}\n"
FIXTURES = Path(__file__).parents[2] / "fixtures"


def load(folder, protocol, rig="version: 1"):
    (folder / "protocol.yaml").write_bytes(protocol.encode())
    (folder / "rig.yaml").write_bytes(rig.encode())
    return load_study(folder)


@pytest.mark.parametrize(
    "names",
    [
        ["hög", "låg"],
        ["€1", "€5"],
        ["2_16", "216", "001", "1", "1.0", "0.50", "1e5", "010", "0x1F", "+5", ".inf", "0x_"],
        ["yes", "no", "true", "False", "1:30", "2024-01-02", "2024-13-45", "="],
    ],
    ids=["swedish", "euros", "numbers", "words-and-dates"],
)
def test_names_choices_and_texts_are_as_typed(tmp_path, names):
    lines = ["version: 3", "blocks:", *(f"  - {{task: foraging, condition: {name} }}" for name in names)]
    lines += ["foraging:", "  conditions:", *(f"    {name}: {{values: 2}}" for name in names)]
    lines += ["participant_fields:", f"  01: {{choices: [{' , '.join(names)} , null]}}"]
    protocol = load(tmp_path, "\n".join([*lines, f"texts: {{score: {names[0]}}}"])).protocol
    assert [block.condition for block in protocol.blocks] == names
    assert protocol.participant_fields["01"].choices == (*names, "null")
    assert protocol.texts.score == names[0]


def test_numbers_keep_their_reading_even_through_an_alias(tmp_path):
    text = """seed: &n 010
same_stimuli: True
texts: {score: *n}
foraging: {cell_deg: 1.20, time_limit_s: 1e1, shuffle_period_s: ~, conditions: {A: {values: [1_000, 02]}}}
search: {budgets: {02: 0.50}}
"""
    protocol = load(tmp_path, START + text).protocol
    assert (protocol.seed, protocol.texts.score, protocol.same_stimuli) == (10, "010", True)
    assert (protocol.foraging.cell_px, protocol.foraging.time_limit_s) == (57, 10)
    assert protocol.foraging.shuffle_period_s is None
    assert protocol.foraging.conditions["A"].values == ((1000, 2),)
    assert protocol.search.budgets == {2: 0.5}
    with pytest.raises(GazeforageError, match="2 is given twice"):
        load(tmp_path, START + "search: {budgets: {2: 1, 02: 1}}")


def test_free_form_settings_keep_their_spelling_until_they_meet_a_model(tmp_path):
    class Level(BaseModel):
        settings: dict[str, Any]

    (tmp_path / "a.yaml").write_text("settings: {seed: 007, texts: {score: 007}}", encoding="utf-8")
    level = documents.Document(tmp_path / "a.yaml").validated(Level, 1)
    laid = {"version": 3, "blocks": [{"task": "search"}]} | level.settings
    protocol = Protocol.model_validate(documents.as_typed(Protocol, laid))
    assert (protocol.seed, protocol.texts.score) == (7, "007")


def test_keywords_may_have_capitals_or_quotes(tmp_path):
    rig = load(tmp_path, START, 'version: "1"\ntracker: Mouse\neyelink: {calibration: hv5}').rig
    assert (rig.tracker, rig.eyelink.calibration) == ("mouse", "HV5")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_tab_may_stand_anywhere_but_in_the_indentation(tmp_path, line_end):
    text = START + 'seed:\t5\t# lucky\n\t\n\t# more\ntexts:\t\n  score: "a\tb"\t\n'
    protocol = load(tmp_path, text.replace("\n", line_end)).protocol
    assert (protocol.seed, protocol.texts.score) == (5, "a\tb")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{{conditions: {{A: {{values: {[1] * 65}}}}}}}", "at most 64; found 65. .* 1 to 64 targets"),
        ("{shuffle_period_s: off}", "found off. For none, write null"),
        ("{shuffle_period_s: false}", "For none, write null"),
        ("{shuffle_period_s: 0}", "For none, write null"),
        ("{rows: off}", r"found off\.$"),
    ],
)
def test_a_refusal_says_what_the_setting_allows(tmp_path, text, message):
    with pytest.raises(GazeforageError, match=message):
        load(tmp_path, f"{START}foraging: {text}")


def test_many_misspelt_blocks_do_not_read_the_file_again_for_each(tmp_path, monkeypatch):
    readings = []
    compose = documents.YAML.compose
    monkeypatch.setattr(documents.YAML, "compose", lambda *given: readings.append(1) or compose(*given))
    with pytest.raises(GazeforageError, match=r"line 33, .* The closest is UnValEqPre"):
        load(tmp_path, START + "  - {task: foraging, condition: UnValEqPr}\n" * 30)
    assert len(readings) <= 2


def test_a_no_break_space_in_a_name_is_a_space(tmp_path):
    (tmp_path / "c.csv").write_text("condition,value_1\nhigh\xa0value,4", encoding="utf-8")
    study = load_study(init_study(tmp_path / "s", "foraging", conditions=tmp_path / "c.csv"))
    assert study.protocol.blocks[0].condition == "high value"
    escaped = 'version: 3\nblocks: [{task: foraging, condition: "high\\u00a0value"}]\n'
    study = load(tmp_path, escaped + "foraging: {condition_table: c.csv}")
    assert study.protocol.blocks[0].condition == "high value"


def workbook(path, *rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in (["condition", "value_1", "items"], *rows):
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


def test_a_merged_cell_counts_in_every_row(tmp_path):
    rows = (["a", 2, 60], ["b", 4], ["c", 8])
    path = workbook(tmp_path / "c.xlsx", *rows, change=lambda sheet: sheet.merge_cells("C2:C3"))
    assert [condition.items for condition in read_conditions(path).values()] == [(60,), (60,), (105,)]


@pytest.mark.parametrize(
    ("stored", "items"),
    [("<v/>", None), ("<v>0</v>", None), ("<v>60</v>", 60), ("empty text", 105)],
)
def test_a_formula_needs_a_stored_result(tmp_path, stored, items):
    cell = f'<c r="C2"><f>30*2</f>{stored}</c>'
    if stored == "empty text":
        cell = '<c r="C2" t="str"><f>""</f><v></v></c>'
    written = workbook(tmp_path / "written.xlsx", ["a", 2, "=30*2"])
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(tmp_path / "c.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub('<c r="C2".*?</c>', cell, old.read(name).decode()))
    if items is None:
        with pytest.raises(GazeforageError, match='row 2, column "items": the formula in C2 has no stored'):
            read_conditions(tmp_path / "c.xlsx")
    else:
        assert read_conditions(tmp_path / "c.xlsx")["a"].items == (items,)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        (lambda sheet: sheet.row_dimensions[3], {"hidden": True}, "row 3: hidden or filtered out"),
        (lambda sheet: sheet.column_dimensions["C"], {"hidden": True}, 'the column "items" is hidden'),
        (lambda sheet: sheet, {"sheet_state": "hidden"}, 'in the hidden sheet "Sheet"'),
    ],
)
def test_what_a_workbook_hides_is_neither_used_nor_dropped(tmp_path, part, change, message):
    def hide(sheet):
        sheet.parent.create_sheet("Notes")
        for name, value in change.items():
            setattr(part(sheet), name, value)

    with pytest.raises(GazeforageError, match=message):
        read_conditions(workbook(tmp_path / "c.xlsx", ["a", 2, 60], ["b", 4], change=hide))


def test_a_row_with_no_height_is_hidden_too(tmp_path):
    written = workbook(tmp_path / "written.xlsx", ["a", 2], ["b", 4])
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(tmp_path / "c.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<row r="3"', b'<row ht="0" customHeight="1"'))
    with pytest.raises(GazeforageError, match="row 3: hidden or filtered out"):
        read_conditions(tmp_path / "c.xlsx")


def test_a_failed_formula_is_named(tmp_path):
    with pytest.raises(GazeforageError, match='row 2, column "condition": #N/A is'):
        read_conditions(workbook(tmp_path / "c.xlsx", ["#N/A", 2]))


def test_scenes_that_get_new_names_keep_their_order_digests_and_starts():
    folder = FIXTURES / "misread-v1"
    header = json.loads((folder / "data/p01/journal-001.jsonl").read_bytes().splitlines()[0])
    scenes = load_study(folder).catalogue.scenes
    assert [scene.name for scene in scenes] == ["kitchen/001.png", "bedroom/001.png", "002.png"]
    assert [scene.extra for scene in scenes] == [{"%": "10"}, {"%": "20"}, {"%": "30"}]
    stored = [(scene["digest"], tuple(scene["start_px"])) for scene in header["catalogue"]["scenes"]]
    assert [(scene.digest, scene.start_px) for scene in scenes] == stored


def test_an_old_journal_in_the_study_waives_no_refusal(tmp_path):
    folder = shutil.copytree(FIXTURES / "misread-v1", tmp_path / "s")
    for name, old, new in (
        ("protocol.yaml", "    2_16:", "    216:"),
        ("scenes.csv", "80,20", '80,"20'),
        ("rig.yaml", "version: 1", "version: 1\ndistance_cm: 0.75"),
    ):
        (folder / name).write_bytes((folder / name).read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(GazeforageError) as refused:
        load_study(folder)
    for fault in ("row 3: a cell opens with a quote", "no condition 2_16", "0.75 is implausible"):
        assert fault in str(refused.value)
