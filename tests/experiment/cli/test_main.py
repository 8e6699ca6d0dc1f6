import subprocess
import sys
import tomllib

import pandas as pd
from commands import refusal, succeeds
from manual import ROOT

PROGRAM = (
    "import sys; from gazeforage.experiment.cli.main import main\ntry: main()\nfinally: print(*sys.modules)"
)


def modules_after(*arguments, cwd):
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM, *arguments], cwd=cwd, capture_output=True, check=True
    )
    return set(ran.stdout.decode().splitlines()[-1].split())


def test_help_loads_nothing_slow_and_none_of_a_labs_own_modules(tmp_path):
    for name in ("experiment", "stimuli", "agents", "protocols"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)", encoding="utf-8")
    assert not modules_after("--help", cwd=tmp_path) & {"numpy", "pydantic", "PIL", "pandas", "torch"}


def test_a_simulation_with_no_model_needs_no_display_and_no_torch(make_study):
    loaded = modules_after("simulate", ".", "--agent", "chance", "-n", "1", cwd=make_study())
    assert not loaded & {"torch", "psychopy", "pyglet", "pylink"}


def test_a_place_that_cannot_be_written_is_named_without_a_traceback(tmp_path):
    (tmp_path / "file").touch()
    assert refusal("init", tmp_path / "file" / "study").startswith(str(tmp_path / "file"))


def test_the_demo_pilots_both_tasks_and_keeps_an_edited_study(tmp_path):
    assert succeeds("demo", "--out", tmp_path).out.strip() == str(tmp_path / "report.html")
    trials = pd.read_csv(tmp_path / "tables" / "trials.csv")
    assert trials["norm_score"].mean() > 0.8
    assert trials.loc[trials["task"] == "search", "radius_px"].notna().sum() == 6 * 16
    assert "Norm.Score" in (tmp_path / "report.html").read_text(encoding="utf-8")
    (tmp_path / "study" / "protocol.yaml").write_text("mine", encoding="utf-8")
    assert "is kept" in refusal("demo", "--out", tmp_path)


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert succeeds("--version").out == f"gazeforage {project['version']}\n"
