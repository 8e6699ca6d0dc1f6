import pandas as pd
from commands import succeeds
from openpyxl import load_workbook

from gazeforage.experiment import simulate
from gazeforage.experiment.exports import writers
from gazeforage.protocols.planning.columns import Column


def test_the_workbooks_hold_what_the_csv_files_do(make_study, tmp_path):
    pilot = simulate(make_study(foraging={"max_clicks": 3}, search={"generated_scenes": 2}), "chance", 2)
    for format in ("csv", "excel"):
        succeeds("export", pilot, "--out", tmp_path, "--format", format, "--recognition")
    for path in tmp_path.glob("*.csv"):
        pd.testing.assert_frame_equal(
            pd.read_excel(path.with_suffix(".xlsx")), pd.read_csv(path), check_dtype=False
        )


def test_ids_accents_and_formulas_stay_text_and_a_long_table_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "ROWS_IN_SHEET", 4)
    carried = ["hög", "007", "=1+1", "#N/A", "-1.2e-05", "1e5", "a\x07"]
    columns = [Column("participant", "text", ""), Column("own", "text", "")]
    with writers.excel_writer(tmp_path / "trials.xlsx", columns) as write:
        write([{"participant": "7", "own": cell} for cell in carried])
    book = load_workbook(tmp_path / "trials.xlsx")
    assert book.sheetnames == ["trials", "trials 2"]
    rows = [row for sheet in book for row in sheet.iter_rows(min_row=2)]
    assert {row[0].value for row in rows} == {"7"}
    assert [row[1].value for row in rows] == ["hög", "007", "=1+1", "#N/A", -1.2e-05, "1e5", "a\ufffd"]
    assert "".join(row[1].data_type for row in rows) == "ssssnss"
