import json
import shutil
import subprocess
import sysconfig
import tracemalloc

import pandas as pd
import pytest
from commands import refusal, succeeds

from gazeforage.experiment import export, read_tables, simulate
from gazeforage.experiment.analysis.readers.visions import read_visions
from gazeforage.experiment.exports.writers import as_text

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


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"])
def test_a_formula_stays_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1.5", "a=b", "p-01"])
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


def bids_errors(folder):
    validator = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    report = subprocess.run([validator, folder, "--format", "json"], capture_output=True, check=False)
    return [issue for issue in json.loads(report.stdout)["issues"]["issues"] if issue["severity"] == "error"]


def test_the_bids_validator_accepts_a_pilot_and_can_refuse(pilot, tmp_path):
    folder = export(pilot, tmp_path, "bids")
    assert bids_errors(folder) == []
    events = pd.read_csv(folder / "sub-sim0001/beh/sub-sim0001_task-foraging_run-1_events.tsv", sep="\t")
    assert events["trial_type"].value_counts()[["stimulus", "click"]].tolist() == [2, 40]
    assert not list(folder.rglob("*physio*"))
    (folder / "dataset_description.json").write_text("{}", encoding="utf-8")
    assert bids_errors(folder) != []
