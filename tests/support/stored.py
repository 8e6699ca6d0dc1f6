"""The studies that earlier releases left in `fixtures`."""

import shutil
from pathlib import Path

import pandas as pd

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def copy_of(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / name)


def assert_holds_every_cell(exported, stored):
    """Every table of a stored export is in a new one, cell for cell. There may be new columns."""
    paths = sorted(path for path in stored.glob("*.csv") if path.name != "dictionary.csv")
    assert len(paths) == 7
    for path in paths:
        then, now = (pd.read_csv(each, dtype=str) for each in (path, exported / path.name))
        pd.testing.assert_frame_equal(now[then.columns], then)
