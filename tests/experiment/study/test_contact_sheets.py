"""A contact sheet that cannot be replaced does not stop `check`."""

import errno
import os
from pathlib import Path

import pytest
from commands import succeeds
from PIL import Image


@pytest.fixture
def held_open(monkeypatch):
    """Return a set of names that behave as open or read-only files do on Windows."""
    names = set()

    def unless_held(method):
        def refusing(path, *others, **named):
            target = Path(others[0]) if others else path
            if target.name in names and target.parent.name == "contact-sheets":
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(target))
            return method(path, *others, **named)

        return refusing

    monkeypatch.setattr(Path, "unlink", unless_held(Path.unlink))
    monkeypatch.setattr(Path, "replace", unless_held(Path.replace))
    return names


@pytest.mark.slow
def test_the_other_sheets_are_drawn_and_the_old_ones_are_named(make_study, held_open):
    folder = make_study() / "contact-sheets"
    folder.mkdir()
    for name in ("scenes-1.jpg", "scenes-2.jpg", "scenes-3.jpg", "pictures-1.jpg"):
        (folder / name).write_bytes(b"old")
    held_open.update(["scenes-1.jpg", "scenes-2.jpg"])
    said = succeeds("check", folder.parent, "--no-devices").out
    old = [line for line in said.splitlines() if "Not up to date" in line]
    assert ["scenes-1.jpg" in old[0], "scenes-2.jpg" in old[1], len(old)] == [True, True, 2]
    assert not (folder / "scenes-3.jpg").exists()
    with Image.open(folder / "pictures-1.jpg") as sheet:
        assert sheet.width > 1000


def test_a_folder_that_cannot_be_made_does_not_stop_the_check(make_study):
    study = make_study()
    (study / "contact-sheets").write_bytes(b"")
    assert "Not up to date" in succeeds("check", study, "--no-devices").out
