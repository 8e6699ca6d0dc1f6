"""The installed `gazeforage.exe`, as a lab uses it. On Linux, `.ci/wine` runs these tests."""

import os
import sys

import pytest

if sys.platform != "win32" and os.environ.get("GAZEFORAGE_TESTS_NEED_ALL"):
    collect_ignore_glob = ["test_*.py"]  # `.ci/run` skips nothing: it goes on to run these under Wine


@pytest.fixture(scope="package", autouse=True)
def _on_windows_only():
    if sys.platform != "win32":
        pytest.skip("it needs Windows; .ci/wine runs it under Wine")


@pytest.fixture
def desk(tmp_path):
    """A folder with a space and an accent in its name."""
    folder = tmp_path / "Mes expériences"
    folder.mkdir()
    return folder
