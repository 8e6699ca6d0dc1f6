import csv
import datetime
import io
import locale
import time
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazeforage.stimuli import GazeforageError
from gazeforage.stimuli.files.grids import MAX_ROWS
from gazeforage.stimuli.files.sheets import Row, read_sheet

CLEAN = [("baño 1.jpg", 10.5, "fácil"), ("salón.jpg", 1024.0, "0.5")]


def read(path):
    rows = read_sheet(path, ["image", "left_px"], ["condition"])
    return [(row.text("image"), row.number("left_px"), row.text("condition")) for row in rows]


SPANISH = "Image;Left px;Condition\r\nbaño 1.jpg;10,5;fácil\r\nsalón.jpg;1024;0,5\r\n"
SAVED = {
    "clean": "image,left_px,condition\nbaño 1.jpg,10.5,fácil\nsalón.jpg,1024,0.5".encode(),
    "windows-1252": SPANISH.encode("cp1252"),
    "byte-order-mark": SPANISH.encode("utf-8-sig"),
    "unicode-text": SPANISH.replace(";", "\t").encode("utf-16"),
    "old-mac-lines": SPANISH.replace("\n", "").encode(),
    "title-and-blanks": f"sep=;\nEscenas, versión 2;;\n;;\n{SPANISH};;\n\n".encode(),
    "spaces": ' IMAGE , Left (px) ,condition,\n"baño 1.jpg", "10,5" , fácil,\nsalón.jpg ,1 024,0.5,'.encode(),
    "thousands": SPANISH.replace("1024", "1.024,00").encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_a_csv_reads_the_same(tmp_path, name):
    (tmp_path / "t.csv").write_bytes(SAVED[name])
    assert read(tmp_path / "t.csv") == CLEAN


def test_a_workbook_reads_the_same_from_any_sheet_and_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the images"])
    sheet = book.create_sheet("Escenas")
    lines = [["Title"], [], [None, "Image", "Left px", "Condition"], [None, "baño 1.jpg", "10,5", "fácil"]]
    for line in [*lines, [], [None, "salón.jpg", 1024, 0.5, None, "a remark"]]:
        sheet.append(line)
    book.save(tmp_path / "t.XLSX")
    assert read(tmp_path / "t.XLSX") == CLEAN
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.XLSX")
    with pytest.raises(GazeforageError, match='sheet "Escenas" and in sheet "Escenas Copy"'):
        read(tmp_path / "t.XLSX")


def saved_by_another_program(path, cells, after=""):
    """Write a workbook that does not ask to be calculated, with this XML under its header."""
    book, written = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["image", "left_px", "condition"])
    book.save(written)
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode().replace('fullCalcOnLoad="1"', "")
            new.writestr(name, xml.replace("</sheetData>", f"{cells}</sheetData>{after}"))
    return path


def row_with(middle, number=2):
    return f'<row r="{number}"><c><v>1</v></c>{middle}<c><v>3</v></c></row>'


@pytest.mark.parametrize(
    ("cells", "after"),
    [
        pytest.param(row_with("<c><f>1-1</f><v>0</v></c>"), "", id="a-formula-that-gives-0"),
        pytest.param(row_with('<c s="99"><v>0</v></c>'), "", id="a-style-that-is-not-stored"),
        pytest.param(row_with("<c><v>0</v></c>", 10**9), "", id="a-row-far-down"),
        pytest.param(
            row_with("<c><v>0</v></c>"),
            '<mergeCells><mergeCell ref="E1:XFD1048576"/></mergeCells>',
            id="all-the-rest-merged",
        ),
    ],
)
def test_an_odd_workbook_is_read_at_once(tmp_path, cells, after):
    path = saved_by_another_program(tmp_path / "t.xlsx", cells, after)
    start_s = time.process_time()
    assert read(path) == [("1", 0, "3")]
    assert time.process_time() - start_s < 2


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        pytest.param(row_with('<c t="str"><f>1+1</f></c>'), "B2 has no stored result", id="unworked-text"),
        pytest.param(
            "".join(f'<row r="{n}"><c r="XFD{n}"><v>1</v></c></row>' for n in range(2, 2000)),
            "spreads over more than",
            id="far-to-the-right",
        ),
        pytest.param("<row>", "is damaged", id="cut-off"),
    ],
)
def test_a_doubtful_workbook_is_refused(tmp_path, cells, message):
    with pytest.raises(GazeforageError, match=message):
        read(saved_by_another_program(tmp_path / "t.xlsx", cells))


@pytest.mark.parametrize("epoch", [datetime.datetime(1899, 12, 30), datetime.datetime(1904, 1, 1)], ids=str)
def test_dates_and_durations_in_a_workbook_read_as_such(tmp_path, epoch):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append(["image", "left_px", "condition"])
    book.active.append([datetime.date(2024, 2, 1), 1, datetime.timedelta(hours=25)])
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == [("2024-02-01", 1, "1 day, 1:00:00")]


@pytest.mark.parametrize(
    ("computer", "saved_as", "word"),
    [
        *(("UTF-8", "cp1252", word) for word in ("baño", "à côté", "café.jpg", "€5", "Ä")),
        ("cp65001", "cp1252", "baño"),
        ("cp1254", "cp1254", "şişe"),
        ("cp1251", "cp1251", "я"),
        ("cp932", "cp932", "台所"),
        *(("cp1254", encoding, "şişe") for encoding in ("utf-8", "utf-8-sig", "utf-16")),
    ],
)
@pytest.mark.parametrize("kb_before", [0, 50])
def test_a_table_is_in_unicode_or_this_computers_code_page(
    tmp_path, monkeypatch, computer, saved_as, word, kb_before
):
    monkeypatch.setattr(locale, "getencoding", lambda: computer)
    text = "image;left_px;condition\n" + ("a" * 995 + ";1;b\n") * kb_before + f"{word};1;b"
    (tmp_path / "t.csv").write_bytes(text.encode(saved_as))
    assert read(tmp_path / "t.csv")[-1] == (word, 1, "b")


@pytest.mark.parametrize("saved_as", ["cp932", "utf-16-le"])
def test_a_table_in_neither_is_refused(tmp_path, monkeypatch, saved_as):
    monkeypatch.setattr(locale, "getencoding", lambda: "cp1252")
    (tmp_path / "t.csv").write_bytes("image;left_px;condition\n台所、居間;1;b".encode(saved_as))
    with pytest.raises(GazeforageError, match="Save it as UTF-8"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image;left_px;condition\n\na;1.024;b", r'row 3, column "left_px": 1.024 could be about 1 or 1024'),
        ("image,left_px,condition\na,10,5,b", "row 2 has more cells than the header"),
        ("image,left_px,condition\na,#REF!,b", r'row 2, column "left_px": #REF! is a formula'),
        ("image,left_px,condition\na,nan,b", "a number is needed"),
        ("image,left_px,condition\na,,b", 'row 2, column "left_px": the cell is empty'),
        ("image,lef_px,condition\na,1,b", '"left_px" is missing. The closest is lef_px'),
        ("image,left_px,conditon\na,1,b", 'is "conditon" meant to be "condition"'),
        ("image,left_px,Image\na,1,b", 'two columns are called "image"'),
        ("", "has no header"),
        pytest.param(
            "image,left_px\n" + "a,1\n" * (MAX_ROWS + 1),
            "from 1 to 20000 rows",
            id="too-long",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_doubtful_table_is_refused_by_place(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(GazeforageError, match=message):
        read(tmp_path / "t.csv")


@given(
    st.integers(0, 999_999), st.sampled_from([("", "."), ("", ","), (".", ","), (",", "."), ("\xa0", ",")])
)
def test_a_number_with_two_decimals_reads_the_same_in_every_country(cents, marks):
    typed = f"{cents / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert Row("t", 2, {"n": typed}, ";").number("n") == cents / 100


@given(st.text('ab,;"\n é', min_size=1).map(lambda text: f"x{text}x"), st.sampled_from(",;\t"))
def test_text_survives_the_csv_module(tmp_path_factory, text, delimiter):
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([["image", "left_px", "condition"], [text, 1, "c"]])
    (path := tmp_path_factory.mktemp("csv") / "t.csv").write_bytes(saved.getvalue().encode("utf-8-sig"))
    assert read(path) == [(text, 1, "c")]
