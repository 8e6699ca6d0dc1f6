import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from commands import refusal, succeeds
from valid_bids import bids_errors
from virtual_lab import EYELINK, record_person

from gazeforage.experiment import export, read_tables, simulate
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions
from gazeforage.experiment.exports.writers import as_text, bulk_csv_writer
from gazeforage.protocols.planning.columns import Column

FIXTURES = Path(__file__).parents[2] / "fixtures"
CONTRACT = {
    "participants": "participant kind oracle_informed slot tracker status total_score",
    "trials": "participant trial block task condition practice status end_reason flags duration_s score "
    "upper_bound norm_score n_clicks scene max_saccades n_saccades found target_x_px target_y_px "
    "response_x_px response_y_px radius_px",
    "fixations": "participant trial fixation x_px y_px onset_s duration_s layout item value",
    "clicks": "participant trial click time_s x_px y_px layout outcome item target points",
    "targets": "participant trial target item value count",
    "layouts": "participant trial layout onset_s row column item",
}


@pytest.fixture(scope="module")
def pilot(make_study):
    return simulate(make_study(participant_fields={"age": {"type": "integer"}}), "chance", 3)


@pytest.fixture
def copy(pilot, tmp_path):
    return shutil.copytree(pilot, tmp_path / "copy")


def test_csv_and_parquet_hold_the_contract_and_describe_every_column(pilot, tmp_path):
    for format in ("csv", "parquet"):
        succeeds("export", pilot, "--out", tmp_path, "--format", format, "--layouts", "--recognition")
    dictionary = pd.read_csv(tmp_path / "dictionary.csv")
    assert dictionary["meaning"].notna().all()
    assert dictionary.query("column == 'age'")["type"].item() == "integer"
    in_memory = read_tables(pilot, layouts=True)
    for table in (*CONTRACT, "recognition"):
        expected = getattr(in_memory, table)
        for written in (
            pd.read_csv(tmp_path / f"{table}.csv"),
            pd.read_parquet(tmp_path / f"{table}.parquet"),
        ):
            assert list(written) == list(dictionary.loc[dictionary["table"] == table, "column"])
            assert set(CONTRACT.get(table, "").split()) <= set(written)
            pd.testing.assert_frame_equal(written.astype(expected.dtypes), expected)
    assert ",false," in (tmp_path / "trials.csv").read_text(encoding="utf-8")


def test_saccades_are_exported_on_request(pilot, tmp_path):
    succeeds("export", pilot, "--out", tmp_path, "--saccades")
    expected = read_tables(pilot, saccades=True).saccades
    written = pd.read_csv(tmp_path / "saccades.csv")
    assert list(written)[:6] == ["participant", "trial", "onset_s", "amplitude_px", "blink", "counted"]
    assert len(written) > 50
    pd.testing.assert_frame_equal(written.astype(expected.dtypes), expected)


def test_the_tables_agree_with_each_other(pilot):
    tables = read_tables(pilot, layouts=True)
    keys = ["participant", "trial"]
    foraged = tables.trials.query("task == 'foraging'").set_index(keys)
    assert tables.clicks.groupby(keys)["points"].sum().equals(foraged["score"])
    assert list(foraged.groupby("participant")["score"].sum()) == list(tables.participants["total_score"])
    hits = tables.clicks.dropna(subset="item").eval("row = y_px // 64\ncolumn = x_px // 64")
    assert len(hits) == len(hits.merge(tables.layouts, on=[*keys, "layout", "row", "column", "item"])) > 20


def test_an_unfinished_session_exports_what_it_has(pilot, copy):
    path = copy / "sim0002" / "journal-001.jsonl"
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b'{"type":"ended","trial":2') + 9])
    tables = read_tables(copy)
    assert list(tables.participants["status"]) == ["complete", "unfinished", "complete"]
    assert list(tables.trials.query("participant == 'sim0002'")["status"]) == ["complete", "interrupted"]
    assert tables.clicks.equals(read_tables(pilot).clicks)


def test_damaged_journals_are_named_and_block_no_one(pilot, copy, tmp_path):
    first, second = (copy / name / "journal-001.jsonl" for name in ("sim0001", "sim0002"))
    first.write_bytes(b"\0" * 40 + first.read_bytes()[40:])
    second.write_bytes(second.read_bytes().replace(b'{"type":"clicked"', b'{"ty\xff', 1))
    said = succeeds("export", copy, "--out", tmp_path / "out").err
    assert said.count(str(first)) == said.count(str(second)) == 1
    people = pd.read_csv(tmp_path / "out" / "participants.csv", index_col=0)
    assert people["status"].to_dict() == {"sim0001": "damaged", "sim0002": "damaged", "sim0003": "complete"}
    trials = pd.read_csv(tmp_path / "out" / "trials.csv")
    assert list(trials["status"]) == ["interrupted"] + ["complete"] * 11


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "-1e5+A1", "-e1"])
def test_a_formula_stays_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1.5", "a=b", "p-01", "-1.2e-05", "+3E8", "-.5", "-2,16", "-5%"])
def test_other_text_is_left_alone(text):
    assert as_text(text) == text


def test_an_export_replaces_an_earlier_one_and_nothing_else(pilot, tmp_path):
    (tmp_path / "mine.csv").write_text("mine", encoding="utf-8")
    export(pilot, tmp_path, include=["layouts"])
    export(pilot, tmp_path)
    assert not (tmp_path / "layouts.csv").exists()
    (tmp_path / "mine.csv").rename(tmp_path / "layouts.csv")
    assert "layouts.csv is not from an earlier export" in refusal(
        "export", pilot, "--out", tmp_path, "--layouts"
    )
    assert (tmp_path / "layouts.csv").read_text(encoding="utf-8") == "mine"


@pytest.mark.slow
def test_memory_does_not_grow_with_the_cohort(make_study, tmp_path):
    study, peaks = make_study(), []
    for n in (4, 40):
        pilot = simulate(study, "chance", n)
        tracemalloc.start()
        export(pilot, tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_our_reader_takes_a_visions_export_back(pilot, tmp_path):
    ours, back = read_tables(pilot), read_visions(export(pilot, tmp_path, "visions"))
    searches = ours.trials.query("task == 'search'").reset_index(drop=True)
    same = [name for name in CONTRACT["trials"].split() if name not in ("block", "end_reason")]
    pd.testing.assert_frame_equal(back.trials[same], searches[same])
    path = ["participant", "trial", "fixation", "x_px", "y_px", "duration_s"]
    pd.testing.assert_frame_equal(back.fixations[path], ours.fixations.merge(searches[path[:2]])[path])


def test_visions_keeps_apart_scenes_that_differ_under_one_name(tmp_path):
    study = shutil.copytree(FIXTURES / "own-names-v1", tmp_path / "study")
    pilot = study / "pilots" / "chance"
    journal = pilot / "sim0002" / "journal-001.jsonl"
    first_line, _, rest = journal.read_bytes().partition(b"\n")
    header = json.loads(first_line)
    scene = header["catalogue"]["scenes"][0]
    scene["target"] = [side + 7 for side in scene["target"]]
    journal.write_bytes(json.dumps(header).encode() + b"\n" + rest)
    said = succeeds("export", pilot, "--out", tmp_path / "out", "--format", "visions").err
    properties = json.loads((tmp_path / "out" / "trials_properties.json").read_bytes())
    corners = {
        each["image"]: [each["target_matched_row"], each["target_matched_column"]] for each in properties
    }
    for path in tmp_path.glob("out/scanpaths/*.json"):
        for name, scanpath in json.loads(path.read_bytes()).items():
            assert scanpath["target_bbox"][:2] == corners[name]
    assert "sim0002 met another" in said
    assert "room1.png as room1~2.png" in said
    assert read_visions(tmp_path / "out").trials["response_x_px"].notna().all()


def test_a_studys_own_design_column_does_not_stand_in_for_the_digest(tmp_path):
    study = shutil.copytree(FIXTURES / "own-names-v1", tmp_path / "study")
    digest = "5ff4e32d8fbba80f"
    responses = pd.read_csv(export(study, tmp_path / "visions", "visions") / "responses.csv")
    assert set(responses["design"]) == {digest}
    people = pd.read_csv(export(study, tmp_path / "bids", "bids") / "participants.tsv", sep="\t")
    assert people.loc[0, ["design", "gazeforage_design"]].tolist() == ["crossover", digest]


def test_a_field_called_participant_id_is_kept_beside_the_bids_label(make_lab, tmp_path):
    fields = {"participant_id": {"type": "text"}}
    lab = make_lab(participant_fields=fields, foraging={"max_clicks": 1, "learn": "none"})
    lab.run(trials=1, fields={"participant_id": "pool 77"})
    people = pd.read_csv(export(lab.folder, tmp_path, "bids") / "participants.tsv", sep="\t")
    assert people.loc[0, ["participant_id", "table_participant_id"]].tolist() == ["sub-p01", "pool 77"]


@pytest.mark.slow
def test_the_bids_validator_accepts_a_pilot_and_can_refuse(pilot, tmp_path):
    folder = export(pilot, tmp_path, "bids")
    assert bids_errors(folder) == []
    events = pd.read_csv(folder / "sub-sim0001/beh/sub-sim0001_task-foraging_run-1_events.tsv", sep="\t")
    assert events["trial_type"].value_counts()[["stimulus", "click"]].tolist() == [2, 40]
    assert not list(folder.rglob("*physio*"))
    (folder / "dataset_description.json").write_text("{}", encoding="utf-8")
    assert bids_errors(folder) != []


@pytest.fixture(scope="module")
def people(make_study):
    study = make_study(rig=EYELINK, foraging={"max_clicks": 3}, search={"generated_scenes": 2, "cue_s": 0.3})
    record_person(study, "Ñu_01", eyes=(0, 1))
    return study


@pytest.mark.slow
def test_a_tracked_session_is_valid_bids_with_what_the_validator_does_not_check(people, tmp_path):
    folder = export(people, tmp_path, "bids")
    assert bids_errors(folder) == []
    assert len(list(folder.glob("sourcedata/sub-Nu01x*/*"))) == 1
    (subject,) = folder.glob("sub-Nu01x*")
    stem = subject / "beh" / f"{subject.name}_task-search_run-1"
    display = json.loads(stem.with_name(f"{stem.name}_events.json").read_bytes())["StimulusPresentation"]
    assert (display["ScreenSize"], display["ScreenDistance"]) == (
        pytest.approx([0.5333, 0.3], abs=1e-4),
        0.75,
    )
    for number, eye in ((1, "left"), (2, "right")):
        about = json.loads(stem.with_name(f"{stem.name}_recording-eye{number}_physio.json").read_bytes())
        assert (about["RecordedEye"], about["x_coordinate"]["Units"]) == (eye, "pixel")


@pytest.mark.slow
def test_pymovements_reads_our_samples_back_and_they_lie_on_the_fixations(people, tmp_path):
    import pymovements

    export(people, tmp_path / "bids", "bids")
    ours = pd.read_csv(export(people, tmp_path / "csv", include=["samples"]) / "samples.csv")
    assert pd.read_parquet(
        export(people, tmp_path, "parquet", include=["samples"]) / "samples.parquet"
    ).equals(ours)
    ours = ours[(ours["eye"] == "right") & (ours["trial"] <= 2)]
    theirs = pymovements.gaze.from_csv(
        next(tmp_path.glob("bids/sub-*/beh/*foraging*eye2_physio.tsv.gz")),
        time_column="t",
        time_unit="ms",
        pixel_columns=["x", "y"],
        read_csv_kwargs={
            "separator": "\t",
            "has_header": False,
            "new_columns": ["t", "x", "y", "pupil"],
            "null_values": "n/a",
        },
    ).samples
    pixels = np.array(theirs["pixel"].to_list(), float)
    seen = ours[["display_x_px", "display_y_px"]].dropna()
    np.testing.assert_allclose(pixels[~np.isnan(pixels[:, 0])], seen, atol=1e-3)
    assert len(ours) > len(seen) > 1000
    tables = read_tables(people)
    onset_s, fixation = tables.trials["onset_s"][0], tables.fixations.iloc[1]
    during = ours[(ours["t_s"] - onset_s - fixation.onset_s).between(0.002, fixation.duration_s - 0.002)]
    assert list(during[["x_px", "y_px"]].median()) == pytest.approx([fixation.x_px, fixation.y_px], abs=1)


def test_numbers_in_bulk_read_back_as_the_same_floats(tmp_path):
    numbers = [900.0, -0.0, 0.001, 1e-6, 4294967295.5, 9999999999.0, 1e10, 3e38, None]
    columns = [Column("id", "text", ""), Column("value", "number", "")]
    with bulk_csv_writer(tmp_path / "a.csv", columns) as write:
        write(pa.table({"id": ["a"] * len(numbers), "value": numbers}))
    cells = [line[2:] for line in (tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()[1:]]
    assert [float(cell) if cell else None for cell in cells] == numbers
    assert not any(cell.isdigit() for cell in cells)
