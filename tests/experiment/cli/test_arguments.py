"""Arguments are taken as typed. On Windows, Typer would expand patterns, `~` and variables in them."""

import os
import sys
from types import SimpleNamespace

import pytest
import typer.core

from gazeforage.experiment.cli import main


@pytest.mark.parametrize("name", ["Étude [2]", "$STUDY_NAME"])
def test_a_folders_name_is_not_a_pattern(tmp_path, monkeypatch, name):
    (tmp_path / "Étude 2").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STUDY_NAME", "Étude 2")
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(main, "collect_seldom", lambda: None)
    monkeypatch.setattr(sys, "argv", ["gazeforage", "init", name, "--task", "foraging"])
    with pytest.raises(SystemExit, match="0"):
        main.main()
    assert [path.parent.name for path in tmp_path.glob("*/protocol.yaml")] == [name]
