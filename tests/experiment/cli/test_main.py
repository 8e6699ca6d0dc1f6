import errno
import os
import subprocess
import sys
import tomllib

import pandas as pd
import pytest
from commands import refusal, succeeds
from full_disk import on_a_full_disk
from manual import ROOT

PILOT = ROOT / "tests/fixtures/study-v1/pilots/chance"
PROGRAM = (
    "import sys; from gazeforage.experiment.cli.main import main\ntry: main()\nfinally: print(*sys.modules)"
)


def modules_after(*arguments, cwd):
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM, *arguments], cwd=cwd, capture_output=True, check=True
    )
    return set(ran.stdout.decode().splitlines()[-1].split())


@pytest.mark.slow
def test_help_loads_nothing_slow_and_none_of_a_labs_own_modules(tmp_path):
    for name in ("experiment", "stimuli", "agents", "protocols"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)", encoding="utf-8")
    assert not modules_after("--help", cwd=tmp_path) & {"numpy", "pydantic", "PIL", "pandas", "torch"}


@pytest.mark.slow
def test_a_simulation_with_no_model_needs_no_display_and_no_torch(make_study):
    loaded = modules_after("simulate", ".", "--agent", "chance", "-n", "1", cwd=make_study())
    assert not loaded & {"torch", "psychopy", "pyglet", "pylink"}


def test_a_place_that_cannot_be_written_is_named_without_a_traceback(tmp_path):
    (tmp_path / "file").touch()
    assert refusal("init", tmp_path / "file" / "study").startswith(str(tmp_path / "file"))


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(("command", "name"), [("export", "tables"), ("report", "report.html")])
def test_a_full_disk_is_named_with_its_remedy_and_leaves_the_old_files(tmp_path, command, name):
    out = tmp_path / name
    old = out / "mine.txt" if command == "export" else out
    old.parent.mkdir(exist_ok=True)
    old.write_bytes(b"old")
    said = on_a_full_disk(command, PILOT, "--out", out)
    assert f"{out} cannot be written: File too large. Free some space" in said
    assert list(old.parent.iterdir()) == [old]
    assert old.read_bytes() == b"old"


def test_any_other_command_gives_the_remedy_for_a_full_disk(tmp_path, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("pathlib.Path.mkdir", no_room)
    assert "No space left on device. Free some space" in refusal("init", tmp_path / "study")


WITHOUT_TORCH = """
import sys
class NoTorch:
    def find_spec(self, name, *_):
        if name in ("torch", "timm"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, NoTorch())
from gazeforage.experiment.cli.main import main
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as stop:
        print("exit", stop.code)
"""


@pytest.mark.slow
def test_without_torch_a_model_says_so_and_all_else_works(make_study):
    exits = {
        "check .": 0,
        "simulate . --agent chance -n 2": 0,
        "export pilots/chance --out tables": 0,
        "report pilots/chance --out report.html": 0,
        "replay pilots/chance --participant sim0001 --out still.png": 0,
        "simulate . --agent auto -n 1 --option backbone_weights=random": 2,
        "demo --out demo": 0,
        "train vf": 2,
    }
    command = [sys.executable, "-c", WITHOUT_TORCH, *exits]
    ran = subprocess.run(command, cwd=make_study(), capture_output=True, text=True, check=False)
    codes = [int(line[5:]) for line in ran.stdout.splitlines() if line.startswith("exit ")]
    assert codes == list(exits.values()), ran.stderr
    assert ran.stderr.count("needs PyTorch") == 2


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["vf-fitted", "guided"])
def test_a_first_foraging_pilot_on_the_built_in_pictures_starts_no_torch(
    make_study, agent, tmp_path, monkeypatch
):
    monkeypatch.setenv("GAZEFORAGE_CACHE", str(tmp_path))
    study = make_study(blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 1}])
    assert "torch" not in modules_after("simulate", ".", "--agent", agent, "-n", "1", cwd=study)
    assert (study / "pilots" / agent / "sim0001").is_dir()


@pytest.mark.slow
def test_a_second_search_pilot_starts_no_torch(make_study):
    study = make_study(blocks=[{"task": "search"}], search={"generated_scenes": 1})
    succeeds("simulate", study, "--agent", "human-like", "-n", "1", "--device", "cpu")
    assert "torch" not in modules_after("simulate", ".", "--agent", "human-like", "-n", "2", cwd=study)
    assert (study / "pilots" / "human-like" / "sim0002").is_dir()


def test_a_command_has_help_and_names_a_missing_option():
    assert "--saccades" in succeeds("export", "--help").out
    assert "Missing option '--out'" in refusal("export", PILOT)


def test_every_public_name_can_be_imported_without_torch():
    stars = "; ".join(f"from gazeforage.{name} import *" for name in ("experiment", "agents", "protocols"))
    code = f"import sys; sys.modules['torch'] = None; {stars}; train_vf('never-written.safetensors')"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "GazeforageError: Training needs PyTorch" in ran.stderr
