"""An export into a folder that holds an earlier one."""

import errno
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from commands import command, refusal, succeeds

from gazeforage.experiment import export, simulate

MANIFEST = ".gazeforage-export.json"


@pytest.fixture(scope="module")
def pilot(make_study):
    return simulate(make_study(foraging={"max_clicks": 2}), "chance", 2)


@pytest.fixture(scope="module")
def smaller(pilot, tmp_path_factory):
    """The pilot before its second participant."""
    folder = tmp_path_factory.mktemp("smaller")
    shutil.copytree(pilot / "sim0001", folder / "sim0001")
    return folder


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def as_the_first_release_left_it(folder, format):
    names = [
        name.as_posix() for name, content in contents(folder).items() if content and name.name != MANIFEST
    ]
    (folder / MANIFEST).write_text(json.dumps({format: names}), encoding="utf-8")


@pytest.mark.parametrize("first_release", [False, True])
def test_what_was_added_to_the_description_is_kept(pilot, smaller, tmp_path, first_release):
    path = export(smaller, tmp_path, "bids") / "dataset_description.json"
    if first_release:
        as_the_first_release_left_it(tmp_path, "bids")
    edited = json.loads(path.read_bytes()) | {"Authors": ["Ñu"], "Name": "Mine"}
    path.write_text(json.dumps(edited, ensure_ascii=False), encoding="utf-8-sig")
    for _ in range(2):
        export(pilot, tmp_path, "bids")
        assert json.loads(path.read_bytes()) == edited
    assert (tmp_path / "sub-sim0002").is_dir()
    path.write_text('{"Authors": ["Me",]}', encoding="utf-8")
    assert str(path) in refusal("export", pilot, "--out", tmp_path, "--format", "bids")


@pytest.mark.parametrize("name", ["trials.csv", "layouts.csv"], ids=["to-replace", "to-remove"])
def test_an_edited_table_is_refused_by_name(pilot, smaller, tmp_path, name):
    export(smaller, tmp_path, include=["layouts"])
    (tmp_path / name).write_bytes(b"mine")
    before = contents(tmp_path)
    assert f"{tmp_path / name} was edited" in refusal("export", pilot, "--out", tmp_path)
    assert contents(tmp_path) == before


def test_an_edit_to_a_file_with_nothing_new_is_kept(pilot, smaller, tmp_path):
    (export(smaller, tmp_path, "bids") / "README").write_bytes(b"mine")
    for _ in range(2):
        assert "README was edited" in succeeds("export", pilot, "--out", tmp_path, "--format", "bids").err
    assert (tmp_path / "README").read_bytes() == b"mine"


def test_formats_that_share_a_file_do_not_take_it_for_an_edit(pilot, tmp_path):
    export(pilot, tmp_path, "csv")
    export(pilot, tmp_path, "parquet", include=["layouts"])
    assert "edited" not in succeeds("export", pilot, "--out", tmp_path).err
    assert b"layouts" not in (tmp_path / "dictionary.csv").read_bytes()


@pytest.mark.parametrize("manifest", [None, b"", b"[]", b'{"csv": 3}', b"\0" * 99], ids=repr)
def test_with_an_old_or_damaged_manifest_a_file_that_differs_is_set_aside(pilot, smaller, tmp_path, manifest):
    out = export(smaller, tmp_path / "tables")
    as_the_first_release_left_it(out, "csv")
    if manifest is not None:
        (out / MANIFEST).write_bytes(manifest)
    (out / "trials.csv").write_bytes(b"mine")
    said = succeeds("export", pilot, "--out", out).err
    assert (tmp_path / "tables-replaced-1" / "trials.csv").read_bytes() == b"mine"
    assert str(tmp_path / "tables-replaced-1") in said
    assert (MANIFEST in said) == (manifest is not None)
    assert contents(out) == contents(export(pilot, tmp_path / "fresh"))


@pytest.mark.parametrize(
    ("format", "name"),
    [("csv", "trials.csv"), ("csv", MANIFEST), ("bids", "participants.tsv"), ("bids", MANIFEST)],
)
def test_a_file_that_is_held_open_leaves_everything_as_it_was(
    pilot, smaller, tmp_path, monkeypatch, format, name
):
    export(smaller, tmp_path, format, include=["layouts"] if format == "csv" else [])
    before = contents(tmp_path)

    def as_on_windows(move):
        def guarded(source, target):
            if tmp_path / name in (Path(source), Path(target)):
                raise PermissionError(errno.EACCES, "Permission denied")
            move(source, target)

        return guarded

    monkeypatch.setattr(os, "replace", as_on_windows(os.replace))
    said = refusal("export", pilot, "--out", tmp_path, "--format", format)
    assert f"{tmp_path / name} cannot be written: Permission denied. Close any program" in said
    assert contents(tmp_path) == before


def test_a_folder_in_a_tables_place_leaves_everything_as_it_was(pilot, smaller, tmp_path):
    (export(smaller, tmp_path) / "trials.csv").unlink()
    (tmp_path / "trials.csv").mkdir()
    before = contents(tmp_path)
    assert "trials.csv" in refusal("export", pilot, "--out", tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.slow
@pytest.mark.parametrize("first_release", [False, True])
def test_a_manifest_cut_or_changed_anywhere_costs_no_edit_and_no_participant(
    pilot, smaller, tmp_path, first_release
):
    earlier = export(smaller, tmp_path / "earlier")
    if first_release:
        as_the_first_release_left_it(earlier, "csv")
    (earlier / "clicks.csv").write_bytes(b"mine")
    right = contents(export(pilot, tmp_path / "right"))
    whole = (earlier / MANIFEST).read_bytes()
    rng = random.Random(1)
    for turn in range(20):
        place = rng.randrange(len(whole))
        changed = bytes([whole[place] ^ 1 << rng.randrange(8)])
        out = shutil.copytree(earlier, tmp_path / str(turn) / "tables")
        (out / MANIFEST).write_bytes(whole[:place] + (changed + whole[place + 1 :] if turn % 2 else b""))
        before = contents(out)
        ran = command("export", pilot, "--out", out)
        assert b"mine" in contents(out.parent).values()
        if ran.code == 0:
            assert right.items() <= contents(out).items()
            assert first_release or f"{MANIFEST} is damaged" in ran.err
        else:  # a name was changed, which a manifest without a checksum cannot show
            assert first_release
            assert "is not from an earlier export" in ran.err
            assert contents(out) == before
