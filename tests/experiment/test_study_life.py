"""Freezing a design, packing it, leaving people out, sharing their data, and erasing them."""

import json
import shutil
import zipfile

import pandas as pd
import pytest
from commands import command, refusal, succeeds
from PIL import Image
from virtual_lab import CTRL, EYELINK, VirtualLab, record_person

from gazeforage.experiment import (
    export,
    freeze,
    init_study,
    list_designs,
    load_study,
    pack,
    read_tables,
    simulate,
)
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.stimuli import GazeforageError
from gazeforage.stimuli.items.pool import builtin_cutouts

ONE_TRIAL = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
SECRET = "lives on Elm Street"


def digest_of(folder):
    study = load_study(folder)
    return design_digest(study.protocol, study.catalogue)


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def recorded(make_study):
    """Two people have taken part, and there is a note on the first."""
    study = make_study(
        rig=EYELINK, blocks=ONE_TRIAL, foraging={"max_clicks": 2, "summary_s": 0.5}, goodbye_s=0.1
    )
    with pytest.MonkeyPatch.context() as patch:
        lab = VirtualLab(study, patch.setattr)
        lab.when("array", 0.1, f"{CTRL['n']}{SECRET}\r")
        lab.run("p01")
        lab.run("p02")
    return study


@pytest.fixture
def lab(recorded, tmp_path_factory, monkeypatch):
    return VirtualLab(
        shutil.copytree(recorded, tmp_path_factory.mktemp("lab") / "study"), monkeypatch.setattr
    )


def test_a_frozen_design_refuses_a_change_and_names_it(make_lab):
    lab = make_lab(blocks=ONE_TRIAL)
    design = succeeds("freeze", lab.folder).out.strip()
    lab.run("p01")
    assert read_tables(lab.folder).participants.design[0] == design == freeze(lab.folder)
    path = lab.folder / "protocol.yaml"
    path.write_text(path.read_text("utf-8").replace('"max_clicks": 6', '"max_clicks": 5'), "utf-8")
    with pytest.raises(GazeforageError, match="max_clicks"):
        lab.run("p02")
    assert "frozen" in refusal("freeze", lab.folder)
    assert not (lab.folder / "data" / "p02").exists()


def test_a_withdrawal_asks_first_erases_everything_and_names_the_copies(lab, tmp_path):
    export(lab.folder, tmp_path / "earlier")
    assert command("withdraw", lab.folder, "--participant", "p01").code != 0
    assert SECRET.encode() in everything_in(lab.folder / "data")
    ran = succeeds("withdraw", lab.folder, "--participant", "p01", "--yes")
    assert str(tmp_path / "earlier") in ran.out + ran.err
    assert ".edf" in (ran.out + ran.err).lower()
    assert SECRET.encode() not in everything_in(lab.folder / "data")
    assert list(read_tables(lab.folder).participants.participant) == ["p02"]
    with pytest.raises(GazeforageError, match="withdr"):
        lab.run("p01")
    lab.run("p03")
    assert list(read_tables(lab.folder).participants.slot) == [2, 1]


@pytest.mark.parametrize("form", ["csv", "bids"])
def test_an_export_for_sharing_has_no_notes_and_no_dates(lab, tmp_path, form):
    day = read_tables(lab.folder).participants.started_utc[0][:10].encode()
    plain = succeeds("export", lab.folder, "--out", tmp_path / "plain", "--format", form)
    succeeds("export", lab.folder, "--out", tmp_path / "shared", "--format", form, "--for-sharing")
    assert ("--for-sharing" in plain.err) == (form == "bids")
    for private in (SECRET.encode(), day):
        assert private in everything_in(tmp_path / "plain")
        assert private not in everything_in(tmp_path / "shared")


def test_exclude_leaves_someone_out_and_refuses_a_mistyped_id(lab, tmp_path):
    succeeds("export", lab.folder, "--out", tmp_path, "--exclude", "p01")
    assert set(pd.read_csv(tmp_path / "clicks.csv").participant) == {"p02"}
    assert "p1" in refusal("export", lab.folder, "--out", tmp_path / "other", "--exclude", "p1")


@pytest.mark.slow
def test_exclude_leaves_someone_out_of_a_report(lab, tmp_path):
    succeeds("report", lab.folder, "--out", tmp_path / "report.html", "--exclude", "p01")
    assert "(n = 1)" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("full_paths", [False, True])
def test_a_packed_study_is_the_same_with_the_original_gone(make_study, tmp_path, full_paths):
    (scenes := tmp_path / "lab" / "my scenes").mkdir(parents=True)
    rows = []
    for number in range(3):
        Image.effect_noise((640, 480), 30 + number).save(scenes / f"é{number}.png")
        rows.append((str(scenes / f"é{number}.png") if full_paths else f"é{number}.png", 40, 50, 60, 60))
    columns = ["image", *(f"target_{name}_px" for name in ("left", "top", "width", "height"))]
    pd.DataFrame(rows, columns=columns).to_csv(scenes / "scenes.csv", index=False)
    table = str(scenes / "scenes.csv") if full_paths else "../my scenes/scenes.csv"
    (pool := tmp_path / "lab" / "pool").mkdir()
    for item, image in builtin_cutouts()[::35]:
        image.save(pool / f"{item.name}.png")
    pictures = {"pictures": str(pool) if full_paths else "../pool"}
    study = make_study(folder=tmp_path / "lab" / "study", search={"scenes": table}, foraging=pictures)
    design, before = freeze(study), read_tables(simulate(study, "chance", 1))
    succeeds("pack", study, "--out", tmp_path / "study.zip")
    shutil.rmtree(tmp_path / "lab")
    shutil.unpack_archive(tmp_path / "study.zip", there := tmp_path / "there")
    assert digest_of(there) == design == json.loads((there / "frozen.json").read_bytes())["design"]
    after = read_tables(simulate(there, "chance", 1))
    pd.testing.assert_frame_equal(before.trials, after.trials)
    pd.testing.assert_frame_equal(before.clicks, after.clicks)


def test_data_are_packed_only_on_request(lab, tmp_path):
    for with_data in (False, True):
        with zipfile.ZipFile(pack(lab.folder, tmp_path / f"{with_data}.zip", with_data=with_data)) as archive:
            assert ("data/p01/journal-001.jsonl" in archive.namelist()) == with_data


@pytest.mark.slow
@pytest.mark.parametrize("design", ["age-and-memory", "hybrid-search", "moving-patches"])
def test_a_preview_shows_the_screens_and_stores_no_session(tmp_path, design):
    assert design in list_designs()
    study = init_study(tmp_path / "study", design=design)
    succeeds("preview", study, "--out", tmp_path / "preview.html")
    assert (tmp_path / "preview.html").read_text("utf-8").count("<img") >= 4
    assert not list(study.rglob("*.jsonl"))


@pytest.mark.slow
def test_people_and_their_pictures_are_packed_although_the_protocol_is_broken(make_study, tmp_path):
    (pool := tmp_path / "study" / "pool").mkdir(parents=True)
    for item, image in builtin_cutouts()[::35]:
        image.save(pool / f"{item.name}.png")
    foraging = {"pictures": "pool", "max_clicks": 2}
    study = make_study(folder=pool.parent, rig=EYELINK, blocks=ONE_TRIAL, foraging=foraging)
    record_person(study)
    (study / "protocol.yaml").write_text("blocks: ][", encoding="utf-8")
    assert "protocol.yaml" in refusal("pack", study, "--out", tmp_path / "study.zip")
    assert "protocol.yaml" in succeeds("pack", study, "--out", tmp_path / "study.zip", "--with-data").err
    assert "No EDF is missing" in succeeds("fetch-edf", study, "--participant", "p01").out
    shutil.rmtree(study)
    shutil.unpack_archive(tmp_path / "study.zip", there := tmp_path / "there")
    succeeds("replay", there, "--participant", "p01", "--out", tmp_path / "trial.png")
