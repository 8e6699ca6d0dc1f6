"""A folder that cannot be written is refused at once, on Windows too.

There, `os.access` calls any folder writable, so `tempfile` takes each denial for a name that is in use.
"""

import errno
import io
import os
import tempfile
from itertools import count
from types import SimpleNamespace

import pytest
from commands import refusal

from gazeforage.experiment import load_study, simulate
from gazeforage.experiment.lab.session.preflight import check_disk


@pytest.fixture
def deny(monkeypatch):
    """Return a function that makes the system fail to create each path that passes a test."""
    monkeypatch.setattr(
        tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt", "access": lambda *_: True})
    )
    monkeypatch.setattr(tempfile, "_O_TMPFILE_WORKS", False, raising=False)
    tries = count()

    def guarded(real, is_denied, code):
        def create(path, *arguments, **options):
            if not isinstance(path, int) and is_denied(os.fspath(path)) and not os.path.exists(path):  # noqa: PTH110
                assert next(tries) < 500, "it tries on and on"
                raise OSError(code, os.strerror(code), path)
            return real(path, *arguments, **options)

        return create

    def deny(is_denied, code=errno.EACCES):
        for module, name in (
            (os, "open"),
            (os, "mkdir"),
            (tempfile._os, "open"),
            (tempfile._os, "mkdir"),
            (io, "open"),
        ):
            monkeypatch.setattr(module, name, guarded(getattr(module, name), is_denied, code))

    return deny


def test_a_study_that_cannot_be_written(make_study, deny):
    study = load_study(make_study())
    deny(lambda path: path.startswith(str(study.folder)))
    finding = check_disk(study, study.folder / "data" / "p01")
    assert not finding.ok
    assert f"Nothing can be saved in {study.folder}: Permission denied." in finding.text


def test_a_study_so_deep_that_its_edf_would_pass_the_limit_on_paths(make_study, deny):
    study = load_study(make_study())
    folder = study.folder / "data" / "participant-01"
    assert check_disk(study, folder).ok
    deny(lambda path: len(path) > len(str(folder / "journal-001.jsonl")), errno.ENOENT)
    assert not check_disk(study, folder).ok


@pytest.mark.slow
@pytest.mark.parametrize(("command", "name"), [("export", ""), ("report", "report.html")])
def test_an_output_folder_that_cannot_be_written(make_study, tmp_path, deny, command, name):
    study = make_study()
    simulate(study, "chance", 1)
    deny(lambda path: path.startswith(str(tmp_path)))
    assert "Permission denied" in refusal(command, study / "pilots" / "chance", "--out", tmp_path / name)
