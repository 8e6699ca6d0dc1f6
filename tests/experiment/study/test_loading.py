import shutil
import sys

import pytest
from commands import refusal, succeeds
from PIL import Image

from gazeforage.experiment import load_study, read_tables, simulate
from gazeforage.protocols import Protocol
from gazeforage.protocols.tasks.foraging.condition_table import read_conditions
from gazeforage.stimuli import GazeforageError

START = "version: 3\nblocks:\n  - {task: foraging, condition: UnValEqPre}\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def study(folder, protocol, rig="version: 1", encoding="utf-8"):
    (folder / "protocol.yaml").write_text(protocol, encoding=encoding)
    (folder / "rig.yaml").write_text(rig, encoding="utf-8")
    return folder


def pictures(folder, count):
    folder.mkdir(parents=True)
    for number in range(count):
        Image.new("L", (8, 8), number).save(folder / f"{number}.png")
    return folder


FAULTS = {
    "misspelt": (
        "foraging:\n  max_click: 3",
        "line 5, foraging.max_click: there is no such setting here. The closest is max_clicks.",
    ),
    "misspelt-in-condition": (
        "foraging:\n  conditions:\n    A: {values: [1], item: 3}",
        "line 6, foraging.conditions.A.item: there is no such setting here. The closest is items.",
    ),
    "decimal-comma": (
        "foraging:\n  time_limit_s: 2,5",
        "line 5, foraging.time_limit_s: must be a valid number; found 2,5. Write numbers with a decimal",
    ),
    "negative": ("search:\n  cue_s: -1", "line 5, search.cue_s: must be greater than 0; found -1."),
    "condition": (
        "  - {task: foraging, condition: UnValEqPr}",
        "line 4, blocks.condition: there is no condition UnValEqPr. The closest is UnValEqPre.",
    ),
    "task": ("  - task: forage", "line 4, blocks.task: there is no task forage. The closest is foraging."),
    "twice": ("seed: 1\nseed: 2", 'line 5: found duplicate key "seed"'),
    "tab": ("foraging:\n\tmax_clicks: 3", "Indent with spaces, not tabs."),
    "backslashes": ('foraging:\n  pictures: "C:\\Users\\lab"', "Write a path with / or in single quotes."),
    "no-folder": ("foraging:\n  pictures: photos", "line 5, foraging.pictures: photos is not in"),
    "placeholder": ("texts:\n  summary: '{points}'", "line 5, texts.summary: {points} is not a placeholder"),
    "crowded": (
        "foraging: {rows: 4}",
        "UnValEqPre, there are 105 items, but the array has only 4 × 16 cells.",
    ),
    "our-column": (
        "participant_fields:\n  slot: {}",
        "line 5, participant_fields.slot: participants.csv has",
    ),
    "few-scenes": ("  - {task: search, trials: 135}", "needs 135 scenes here, but only 134"),
    "many-trials": ("  - {task: foraging, condition: UValues, trials: 20000}", "at most 20000 trials"),
    "python-tag": ("seed: !!python/name:os.getcwd", "line 4: could not determine a constructor"),
    "aliases": (BOMB, "100000 values, aliases included"),
    "own-alias": ("a: &a [*a]", "100000 values, aliases included"),
    "nesting": ("a: " + "[" * 30 + "]" * 30, "line 4: a file may nest 20 levels"),
    "large": ("#" * 300_000, "the limit for such a file is 0.25 MB"),
    "too-tall": ("foraging: {cell_px: 70}", "but the array with its status line needs 1120 × 1176"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_protocol_is_refused_by_file_and_line(tmp_path, name):
    text, message = FAULTS[name]
    said = refusal("check", study(tmp_path, START + text))
    assert message in said
    assert said.count(".yaml") == 1


def test_faults_in_rig_pictures_and_scenes_come_together(tmp_path):
    pictures(tmp_path / "few", 3)
    text = "  - {task: search}\nforaging: {pictures: few}\nsearch: {scenes: none.csv}"
    said = refusal("check", study(tmp_path, START + text, rig="version: 1\nwidth: 3"))
    assert "rig.yaml, line 2, width: there is no such setting here. The closest is width_cm." in said
    assert "needs 16 different pictures" in said
    assert "line 6, search.scenes: none.csv is not in" in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_notepad_may_save_a_protocol_as_it_likes(tmp_path, encoding):
    text = (START + "texts:\n  rest: ¡Descansá un poco, señora!\n").replace("\n", "\r\n")
    assert (
        load_study(study(tmp_path, text, encoding=encoding)).protocol.texts.rest
        == "¡Descansá un poco, señora!"
    )


def test_degrees_become_pixels_through_the_rig(tmp_path):
    rig = "version: 1\nsize_px: [2000, 1200]\nwidth_cm: 50\ndistance_cm: 57.3"  # 40 px in a degree
    protocol = load_study(study(tmp_path, START + "foraging: {cell_deg: 1.5}", rig)).protocol
    assert protocol.foraging.cell_px == 60


@pytest.mark.slow
def test_init_writes_the_published_design_and_never_overwrites(tmp_path):
    succeeds("init", tmp_path, "--task", "both")
    protocol = load_study(tmp_path).protocol
    assert protocol == Protocol(
        version=3, blocks=protocol.blocks, breaks=protocol.breaks, foraging={"backing": "white"}
    )
    assert [block.trials for block in protocol.blocks] == [2] + [5] * 10 + [4] + [None] * 3
    assert len({block.condition for block in protocol.blocks[:11]}) == 7
    trials = read_tables(simulate(tmp_path, "chance")).trials
    practice, scored = (set(trials.scene[trials.practice == each].dropna()) for each in (True, False))
    assert (len(practice - scored), len(scored), len(protocol.breaks.after_blocks) > 1) == (4, 134, True)
    assert "exists already" in refusal("init", tmp_path, "--task", "search")
    assert load_study(tmp_path).protocol == protocol


def test_check_describes_the_design_and_draws_the_stimuli(make_study):
    folder = make_study()
    said = succeeds("check", folder, "--no-devices").out
    assert "2 blocks, 6 trials" in said
    assert "64 px (1.36 deg)" in said
    assert Image.open(folder / "contact-sheets" / "scenes-1.jpg").width > 1000


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no colon in a name")
def test_a_study_moves_with_the_stimuli_beside_it(tmp_path):
    lab = tmp_path / "lab #1: 'años'"
    succeeds("init", lab / "s", "--task", "foraging", "--pictures", pictures(lab / "a: b #c", 16))
    before = load_study(lab / "s").catalogue
    shutil.move(lab, tmp_path / "elsewhere")
    assert load_study(tmp_path / "elsewhere" / "s").catalogue == before


def test_a_condition_table_equals_the_same_conditions_in_the_protocol(tmp_path):
    table = (
        "Condition;Value 1;Value 2;Share 1;Share 2;Items;Target fraction\nRaro;2;16;0,75;0,25;80;25%\nno;4"
    )
    (tmp_path / "c.csv").write_text(table, encoding="utf-8")
    succeeds("init", tmp_path / "s", "--task", "foraging", "--conditions", tmp_path / "c.csv")
    protocol = load_study(tmp_path / "s").protocol
    typed = {"values": [2, 16], "shares": [0.75, 0.25], "items": 80, "target_fraction": 0.25}
    same = Protocol(
        version=3, blocks=protocol.blocks, foraging={"conditions": {"Raro": typed, "no": {"values": 4}}}
    )
    assert protocol.foraging.conditions == same.foraging.conditions
    assert [block.condition for block in protocol.blocks if not block.practice] == ["Raro", "no"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,2,-40000,,", 'row 2, column "value_2": must be greater than or equal to -9999'),
        ("a,2,4,3,", "row 2: shares or counts must have one number for each value"),
        ("a,,4,,", 'row 2, column "value_1": the cell is empty'),
        ("a,2\nTotal,2", "is Total a sum"),
        ("a,2\na,4", 'row 3, column "condition": a is on an earlier row'),
    ],
)
def test_a_bad_condition_names_its_cell(tmp_path, row, message):
    (tmp_path / "c.csv").write_text(f"condition,value_1,value_2,count_1,count_2\n{row}", encoding="utf-8")
    with pytest.raises(GazeforageError, match=message):
        read_conditions(tmp_path / "c.csv")
