"""A made-up lab goes from its Excel table and photographs to a report."""

import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from commands import refusal, succeeds
from PIL import Image

from gazeforage.experiment import load_study

NAMES = ["baño.JPG", "salón.png", "cocina pequeña.tif"]
HEADER = [
    "Image",
    "Target Left px",
    "TARGET_TOP_PX ",
    "target width (px)",
    "target-height-px",
    "Condition",
    "Nota",
]
ROWS = [
    ["Fotos\\baño.jpg", 100.4, 120, 64, 64, "fácil", "=1+1"],
    ["Fotos\\salón.png", 500, 300.2, 80, 60, "difícil", "<b>año</b>; sí"],
    ["Fotos\\cocina pequeña.tif", 40, 400, 64, 64, "fácil", 0.5],
]


@pytest.fixture
def lab(tmp_path):
    (photos := tmp_path / "Fotos").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (3, 15, 20, 3), np.uint8)
    first, second, third = (Image.fromarray(each).resize((640, 480)) for each in noise)
    exif = Image.Exif()
    exif[0x0112] = 6
    first.rotate(90, expand=True).save(photos / NAMES[0], exif=exif)
    second.convert("RGBA").save(photos / unicodedata.normalize("NFD", NAMES[1]))
    Image.fromarray(np.asarray(third.convert("L"), np.uint16) * 257).save(photos / NAMES[2])
    (photos / "Thumbs.db").write_bytes(b"x")
    lines = [["Escenas del año"], [], HEADER, *ROWS[:2], [], ROWS[2]]
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line)
    book.active["G4"].data_type = "s"
    book.save(tmp_path / "escenas.xlsx")
    spanish = [[f'"{c}"' if isinstance(c, str) else str(c).replace(".", ",") for c in line] for line in lines]
    (tmp_path / "escenas.csv").write_bytes("\r\n".join(map(";".join, spanish)).encode("cp1252"))
    clean = [[f"Fotos/{name}", *row[1:]] for name, row in zip(NAMES, ROWS, strict=True)]
    columns = "image target_left_px target_top_px target_width_px target_height_px condition nota".split()  # noqa: SIM905
    pd.DataFrame(clean, columns=columns).to_csv(tmp_path / "clean.csv", index=False)
    return tmp_path


def init(lab, table):
    succeeds("init", lab / f"study {table}", "--task", "search", "--scenes", lab / table)
    return lab / f"study {table}"


def test_messy_tables_give_the_same_study_as_a_clean_one(lab):
    clean, *messy = (load_study(init(lab, t)).catalogue for t in ("clean.csv", "escenas.csv", "escenas.xlsx"))
    assert messy == [clean, clean]
    own = [scene for scene in clean.scenes if not scene.is_spare]
    assert [(scene.name, scene.size_px) for scene in own] == [(name, (640, 480)) for name in NAMES]


@pytest.mark.slow
def test_from_excel_to_a_report_and_a_replay(lab):
    study = init(lab, "escenas.xlsx")
    assert "fácil 2, difícil 1" in succeeds("check", study).out
    pilot = succeeds("simulate", study, "--agent", "nnelm", "-n", 2).out.strip()
    succeeds("export", pilot, "--out", lab / "tablas")
    trials = pd.read_csv(lab / "tablas" / "trials.csv").query("participant == 'sim0002'").set_index("scene")
    assert list(trials.loc[NAMES, "nota"]) == ["'=1+1", "<b>año</b>; sí", "0.5"]
    assert list(trials.loc[NAMES, "target_x_px"]) == [132, 540, 72]
    assert trials["radius_px"].notna().all()
    succeeds("report", pilot, "--out", lab / "informe.html")
    assert "<b>año</b>" not in (page := (lab / "informe.html").read_text(encoding="utf-8"))
    assert any(name in page for name in NAMES)
    succeeds("replay", pilot, "--participant", "sim0001", "--trial", 2, "--out", lab / "vídeo.mp4")
    assert (lab / "vídeo.mp4").stat().st_size > 10_000
    Image.new("RGB", (640, 480)).save(lab / "Fotos" / NAMES[0])
    said = refusal("replay", pilot, "--participant", "sim0001", "--out", lab / "a.png")
    assert "have changed or gone since it ran, such as baño.JPG" in said
