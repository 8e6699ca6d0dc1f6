"""Nothing of a person outlives their withdrawal, or reaches what is shared, whatever was cut short."""

import errno
import itertools
import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import pytest
from commands import refusal, succeeds
from killed import Killer
from lab_console import Client
from needs import need
from virtual_lab import CTRL, EYELINK, VirtualLab

from gazeforage.experiment import export, pack, read_tables, relabel, withdraw
from gazeforage.experiment.console.work.jobs import Jobs
from gazeforage.experiment.exports import packing
from gazeforage.experiment.lab.operator.channel import private_folder
from gazeforage.experiment.lab.operator.job import About
from gazeforage.experiment.records.tables import reading
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.files.saving import draft_folder

SECRET = "lives on Elm Street"


@pytest.fixture(scope="module")
def recorded(make_study):
    """Three people have taken part, and there is a note on p02. The fourth is another computer's p02.

    Their one trial is practice, which spares each report its charts.
    """
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1, "practice": True}]
    foraging = {"max_clicks": 2, "learn": "show", "summary_s": 0.5}
    folder = make_study(rig=EYELINK, blocks=blocks, foraging=foraging, goodbye_s=0.1)
    with pytest.MonkeyPatch.context() as patch:
        lab = VirtualLab(folder, patch.setattr)
        lab.run("p02")
        (folder / "data" / "p02").rename(folder / "namesake")
        lab.run("p01")
        lab.when("array", 0.1, f"{CTRL['n']}{SECRET}\r")
        lab.run("p02")
        lab.run("p03")
    return folder


@pytest.fixture
def study(recorded, tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEFORAGE_CACHE", str(tmp_path / "cache"))
    return fresh(recorded, tmp_path / "study")


@pytest.fixture(scope="module")
def killer():
    with Killer() as killer:
        yield killer


def fresh(recorded, folder):
    return shutil.copytree(recorded, folder, ignore=shutil.ignore_patterns("host", "namesake"))


def holding_the_secret(folder):
    return [path for path in folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def drafts_in(folder):
    return [*folder.rglob(".partial-*"), *folder.rglob(".replaced-*")]


def people(study):
    return list(read_tables(study).participants.participant)


def mark_as_earlier_releases_did(study, participant):
    (study / "data" / ".withdrawn").mkdir(exist_ok=True)
    (study / "data" / ".withdrawn" / f"{participant}.json").write_text('{"version": 1}', encoding="utf-8")


@pytest.mark.slow
def test_a_withdrawal_killed_at_any_step_is_finished_by_the_next_command(recorded, tmp_path, killer):
    n_marked = 0
    for step in itertools.count(1):
        study = fresh(recorded, tmp_path / str(step))
        shutil.copytree(study / "data" / "p02", study / "data" / "p02 copy")
        shutil.copytree(study / "data" / "p02", study / "data" / "backup" / "p02")
        if not killer.dies_at(step, study, "withdraw", study, "--participant", "p02", "--yes"):
            break
        if (study / "data" / ".withdrawn" / "p02.json").exists():
            n_marked += 1
            assert people(study) == ["p01", "p03"]
        else:
            succeeds("withdraw", study, "--participant", "p02", "--yes")
        assert not holding_the_secret(study)
        assert not [path for path in study.rglob("samples-*") if path.parent.name not in ("p01", "p03")]
        shutil.rmtree(study)
    assert n_marked > 10


@pytest.mark.parametrize(
    "reader", ["export", pytest.param("report", marks=pytest.mark.slow), "pack", "check", "withdraw"]
)
def test_a_mark_of_an_earlier_release_is_enough(study, tmp_path, reader):
    mark_as_earlier_releases_did(study, "p02")
    options = {
        "export": ["--out", tmp_path / "out"],
        "report": ["--out", tmp_path / "out.html"],
        "pack": ["--out", tmp_path / "out.zip", "--with-data"],
        "check": ["--no-devices"],
        "withdraw": ["--participant", "p02", "--yes"],
    }
    succeeds(reader, study, *options[reader])
    if reader == "pack":
        shutil.unpack_archive(tmp_path / "out.zip", tmp_path / "unpacked")
        assert sorted(path.name for path in tmp_path.glob("unpacked/data/*")) == [".withdrawn", "p01", "p03"]
    assert not holding_the_secret(tmp_path)
    assert not (study / "data" / "p02").exists()


def test_a_folder_that_cannot_be_erased_yet_is_read_by_nothing(study, tmp_path, monkeypatch):
    def held_open(source, target):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", held_open)
        assert "cannot be erased" in refusal("withdraw", study, "--participant", "p02", "--yes")
        assert people(study) == ["p01", "p03"]
        assert "no participant p02" in refusal("replay", study, "--participant", "p02", "--out", "a.png")
        assert Client(study).get("/person", id="p02").status_code == 404
        with zipfile.ZipFile(pack(study, tmp_path / "all.zip", with_data=True)) as archive:
            assert not [name for name in archive.namelist() if name.startswith("data/p02")]
    succeeds("export", study, "--out", tmp_path / "out", "--exclude", "p02")
    assert not holding_the_secret(study)


def test_a_backup_that_comes_back_is_erased_but_someone_else_with_the_id_is_not(recorded, study, tmp_path):
    withdraw(study, "p02")
    shutil.copytree(recorded / "data" / "p02", study / "data" / "p02")
    assert people(study) == ["p01", "p03"]
    assert not holding_the_secret(study)
    shutil.copytree(recorded / "namesake", study / "data" / "p02")
    assert "its id has withdrawn" in succeeds("export", study, "--out", tmp_path / "out").err
    assert people(study) == ["p01", "p03"]
    relabel(study, "p02", "p12", note="from the other computer")
    assert people(study) == ["p01", "p03", "p12"]


def test_a_withdrawal_erases_nobody_else(recorded, study):
    shutil.copytree(recorded / "namesake", study / "data" / "p12")
    assert "different sessions" in refusal("withdraw", study, "--participant", "p02", "--yes")
    withdraw(study, "p12")
    assert people(study) == ["p01", "p02", "p03"]
    (study / "data" / "p03").rename(study / "data" / "p02" / "p03")
    assert "another session" in refusal("withdraw", study, "--participant", "p02", "--yes")


def test_copies_in_data_that_are_not_ours_to_erase_are_named(study):
    snapshot = shutil.copytree(study / "data" / "p02", study / "data" / ".snapshot" / "hourly" / "p02")
    zipped = shutil.make_archive(study / "data" / "p02", "zip", snapshot)
    left = "\n".join(withdraw(study, "p02"))
    assert f"{snapshot}, which" in left
    assert f"{zipped}, which" in left


@pytest.mark.slow
def test_read_only_files_and_folders_are_erased(study):
    need(sys.platform == "win32" or os.getuid() or shutil.which("setpriv"), "root may write anything")
    for path in [*(study / "data").rglob("*"), study / "data"]:
        path.chmod(path.stat().st_mode & ~0o222)
    modes = {path: path.stat().st_mode for path in (study / "data", *study.glob("data/p01/*"))}
    is_root = sys.platform != "win32" and os.getuid() == 0
    as_anyone = ["setpriv", "--bounding-set=-dac_override"] if is_root else []
    program = "import sys; from gazeforage.experiment import withdraw; withdraw(sys.argv[1], 'p02')"
    subprocess.run([*as_anyone, sys.executable, "-P", "-c", program, study], check=True)
    assert not holding_the_secret(study)
    assert {path: path.stat().st_mode for path in modes} == modes


def test_a_read_only_file_is_erased_under_the_rule_of_windows(study, monkeypatch):
    def unlink_unless_read_only(path, *, dir_fd=None, unlink=os.unlink):
        if not os.lstat(path, dir_fd=dir_fd).st_mode & stat.S_IWUSR:
            raise PermissionError(errno.EACCES, "Access is denied")
        unlink(path, dir_fd=dir_fd)

    (study / "data" / "p02" / "journal-001.jsonl").chmod(stat.S_IREAD)
    monkeypatch.setattr(os, "unlink", unlink_unless_read_only)
    withdraw(study, "p02")
    assert not holding_the_secret(study)


@pytest.mark.slow
def test_an_export_killed_at_any_step_leaves_nothing_in_the_next(study, tmp_path, killer):
    def contents(folder):
        return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    right = contents(export(study, tmp_path / "right", for_sharing=True))
    earlier = export(study, tmp_path / "earlier", exclude=["p03"])
    for step in itertools.count(1):
        out = shutil.copytree(earlier, tmp_path / "out")
        if not killer.dies_at(step, out, "export", study, "--out", out):
            break
        assert contents(export(study, out, for_sharing=True)) == right
        shutil.rmtree(out)
    assert step > 10


@pytest.mark.slow
@pytest.mark.parametrize("then", ["withdraw", "export"])
@pytest.mark.parametrize(
    "killed", ["export out", "export out --format excel", "pack out/a.zip --with-data", "replay out/a.png"]
)
def test_the_drafts_of_a_killed_command_go_with_the_next(study, tmp_path, killer, killed, then):
    name, out, *options = killed.split()
    options += ["--participant", "p02"] if name == "replay" else []
    assert killer.dies_at(0, tmp_path / "out", name, study, "--out", tmp_path / out, *options)
    assert drafts_in(tmp_path / "out")
    if then == "withdraw":
        withdraw(study, "p02")
    else:
        export(study, tmp_path / "elsewhere", for_sharing=True)
    assert not drafts_in(tmp_path)


def test_a_workbook_grows_in_its_draft_folder(study, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    seen = []
    after_each_person(monkeypatch, lambda: seen.extend(temporary.iterdir()))
    export(study, tmp_path / "out", "excel")
    assert not seen


def after_each_person(monkeypatch, do):
    rows = reading.SessionLog.rows
    monkeypatch.setattr(reading.SessionLog, "rows", lambda *a, **k: (rows(*a, **k), do())[0])


def test_what_earlier_releases_left_goes_but_a_draft_in_use_stays(study, tmp_path):
    out = tmp_path / "out"
    for left in (out / ".replaced-k3_x09ab", out / ".partial-0a1b2c3d", study / "data" / ".partial-zzzzzzzz"):
        left.mkdir(parents=True)
        (left / "participants.csv").write_text(SECRET, encoding="utf-8")
    with zipfile.ZipFile(pack(study, tmp_path / "all.zip", with_data=True)) as archive:
        assert not [name for name in archive.namelist() if ".partial" in name]
    with draft_folder(out) as in_use:
        export(study, out, for_sharing=True)
        assert in_use.is_dir()
    assert not drafts_in(out)
    withdraw(study, "p02")
    assert not holding_the_secret(tmp_path)


@pytest.mark.parametrize("why", ["sharing", "withdrawal"])
def test_an_export_in_another_format_does_not_keep_what_this_one_must_not(study, tmp_path, why):
    out = export(study, tmp_path / "out", "bids")
    if why == "withdrawal":
        withdraw(study, "p02")
    for format in ("csv", "parquet"):
        export(study, out, format, for_sharing=why == "sharing")
    assert not holding_the_secret(out)
    assert not (out / "sourcedata").exists()
    assert (out / "trials.csv").exists()


def test_a_damaged_record_does_not_let_old_files_be_shared(study, tmp_path):
    (export(study, tmp_path / "out", "bids") / ".gazeforage-export.json").write_bytes(b"")
    assert "sourcedata" in refusal(
        "export", study, "--out", tmp_path / "out", "--format=bids", "--for-sharing"
    )


@pytest.mark.parametrize(
    ("name", "out"), [("export", "out"), pytest.param("report", "out.html", marks=pytest.mark.slow)]
)
def test_a_command_that_a_withdrawal_overtakes_saves_nothing(study, tmp_path, monkeypatch, name, out):
    def withdraw_once():
        if not (study / "data" / ".withdrawn").exists():
            withdraw(study, "p01")

    after_each_person(monkeypatch, withdraw_once)
    assert "p01 withdrew meanwhile" in refusal(name, study, "--out", tmp_path / out)
    assert not (tmp_path / out).is_file()
    assert not list((tmp_path / out).glob("*"))


def test_a_pack_with_data_is_named_by_a_withdrawal_or_stopped_by_it(study, tmp_path, monkeypatch):
    pack(study, tmp_path / "design.zip")
    pack(study, tmp_path / "all.zip", with_data=True)
    left = "\n".join(withdraw(study, "p02"))
    assert str(tmp_path / "all.zip") in left
    assert "design.zip" not in left

    def load_as_someone_withdraws(folder, load=packing.load_study):
        if folder == study:
            withdraw(study, "p01")
        return load(folder)

    monkeypatch.setattr(packing, "load_study", load_as_someone_withdraws)
    assert "p01 withdrew meanwhile" in refusal("pack", study, "--out", tmp_path / "late.zip", "--with-data")
    assert not (tmp_path / "late.zip").exists()


@pytest.mark.slow
def test_a_report_that_the_console_is_making_is_stopped_and_erased(study):
    jobs = Jobs(study)
    job = jobs.start(About(command="report", options={"runs": str(study)}))
    while not (job.folder / "begun").exists():
        time.sleep(0.01)
    withdraw(study, "p02")
    assert jobs._children[0].wait() == 1
    assert not job.folder.exists()


@pytest.mark.slow
def test_the_console_serves_nothing_from_before_a_withdrawal_made_on_another_computer(study):
    client = Client(study)
    name = client.finish("export", format="csv")
    mark_as_earlier_releases_did(study, "p02")
    assert client.get("/download", name=name).status_code == 404
    assert not holding_the_secret(private_folder(study))


@pytest.mark.slow
def test_the_list_of_copies_goes_with_the_study(study, tmp_path):
    client = Client(study)
    client.finish("note", runs="data", participant="p02", text=SECRET)
    client.get("/download", name=client.finish("export", format="csv"))
    export(study, tmp_path / "tables")
    export(study, tmp_path / "stick" / "tables")
    shutil.rmtree(tmp_path / "stick")
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    of_the_console = shutil.copytree(private_folder(study), tmp_path / "console")
    for how in (shutil.copytree, shutil.move):
        shutil.copytree(of_the_console, private_folder(study), dirs_exist_ok=True)
        assert holding_the_secret(private_folder(study))
        moved = tmp_path / how.__name__ / "study"
        how(study, moved)
        left = "\n".join(withdraw(moved, "p02"))
        assert not holding_the_secret(private_folder(study))
        assert f"{tmp_path / 'tables'}, which may hold" in left
        assert f"{tmp_path / 'stick' / 'tables'}, which cannot be seen" in left
        assert "-private.zip, which was downloaded" in left
        assert (f"{study}, from which this study was copied" in left) == (how is shutil.copytree)
        assert str(tmp_path / "tables") in refusal("withdraw", moved, "--participant", "p02", "--yes")


def test_a_copy_that_moved_along_with_the_study_is_found(recorded, tmp_path):
    export(fresh(recorded, tmp_path / "project" / "study"), tmp_path / "project" / "tables")
    moved = (tmp_path / "project").rename(tmp_path / "finished")
    assert str(moved / "tables") in "\n".join(withdraw(moved / "study", "p02"))


def test_the_list_that_an_earlier_release_kept_in_the_cache_is_taken_over(study, tmp_path):
    (report := tmp_path / "old report.html").touch()
    (tmp_path / "cache" / "copies").mkdir(parents=True)
    listed = tmp_path / "cache" / "copies" / f"{digest_of(os.fsencode(study.resolve()))}.list"
    listed.write_bytes(os.fsencode(report) + b"\0")
    read_tables(study)
    assert str(report) in "\n".join(withdraw(study.rename(tmp_path / "moved"), "p02"))


def test_the_list_has_a_version_and_is_neither_packed_nor_exported(study, tmp_path):
    export(study, tmp_path / "for Dr Private")
    entries = sorted(study.glob(".copies/*"))
    assert [json.loads(path.read_bytes())["version"] for path in entries] == [1, 1]
    shutil.unpack_archive(pack(study, tmp_path / "all.zip", with_data=True), tmp_path / "sent" / "study")
    export(study, tmp_path / "sent" / "bids", "bids")
    sent = [path.read_bytes() for path in (tmp_path / "sent").rglob("*") if path.is_file()]
    assert b"Dr Private" not in b"".join(sent)
    entries[0].write_bytes(b"{")
    assert str(entries[0]) in "\n".join(withdraw(study, "p02"))


@pytest.mark.slow
def test_a_report_for_sharing_has_no_notes_and_no_paths(recorded, study, tmp_path):
    (study / "data" / "Jane's folder").mkdir()
    other = fresh(recorded, tmp_path / "other")
    for options in ([], ["--for-sharing"]):
        succeeds("report", study, "--beside", other, "--out", tmp_path / "a.html", *options)
        page = (tmp_path / "a.html").read_text(encoding="utf-8")
        assert (SECRET in page, str(study) in page) == (not options, not options)
