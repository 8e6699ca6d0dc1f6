import re
import shutil
import subprocess
import sys
import time

import filelock
import pytest
from commands import refusal, succeeds

from gazeforage.experiment import export, read_tables, simulate
from gazeforage.experiment.records.journal import headers
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.simulation import lockstep
from gazeforage.stimuli import GazeforageError


def journals(pilot):
    return {path.parent.name: path.read_bytes() for path in pilot.glob("*/journal-*.jsonl")}


@pytest.fixture(scope="module")
def study(make_study):
    return make_study(foraging={"max_clicks": 5}, search={"generated_scenes": 2, "budgets": {4: 1}})


@pytest.fixture(scope="module")
def pilot(study):
    return simulate(study, "chance", 5)


def test_a_pilot_is_kept_apart_from_people(study, pilot):
    assert pilot == study / "pilots" / "chance"
    assert "holds no people yet" in refusal("export", study, "--out", study / "out")
    assert "for a study's people" in refusal(
        "simulate", study, "-n", 1, "--agent", "chance", "--out", study / "data"
    )


def test_another_releases_pilot_grows_only_if_it_is_played_the_same(study, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(headers, "_package_versions", lambda: {"gazeforage": "0.2.0"})
        simulate(study, "chance", 1, out=tmp_path)
        simulate(study, "chance", 2, out=tmp_path)
    simulate(study, "chance", 2, out=tmp_path)
    assert len(journals(simulate(study, "chance", 3, out=tmp_path))) == 3
    begin = lockstep.Player.__init__
    monkeypatch.setattr(
        lockstep.Player, "__init__", lambda *given, seed, number: begin(*given, seed=seed + 1, number=number)
    )
    with pytest.raises(GazeforageError, match=r"begun with gazeforage 0\.2\.0.*sim0001 differently.*--out"):
        simulate(study, "chance", 4, out=tmp_path)
    assert len(journals(tmp_path)) == 3


@pytest.mark.parametrize(
    "how",
    [
        {},
        pytest.param({"jobs": 2}, marks=pytest.mark.slow),
        pytest.param({"cluster": "local", "jobs": 2}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_batches_workers_and_clusters_write_the_same_bytes(study, pilot, how, monkeypatch):
    monkeypatch.setattr(lockstep, "BATCH", 2)
    again = simulate(study, "chance", 5, out=study / "pilots" / f"way{len(how)}", **how)
    assert journals(again) == journals(pilot)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_tables_and_another_seed_others(study, tmp_path):
    clicks = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        tables = export(simulate(study, "chance", 2, seed=seed, out=tmp_path / name), tmp_path / name / "t")
        clicks.append([path.read_bytes() for path in sorted(tables.glob("*.csv"))])
    assert clicks[0] == clicks[1] != clicks[2]


@pytest.mark.slow
def test_a_killed_run_is_finished_by_running_it_again(study, pilot):
    out = study / "pilots" / "killed"
    script = "from gazeforage.experiment import simulate; simulate('.', 'chance', 9999, out='pilots/killed')"
    with subprocess.Popen([sys.executable, "-c", script], cwd=study) as process:
        while process.poll() is None and len(journals(out)) < 6:
            time.sleep(0.01)
        process.kill()
    shutil.rmtree(out / "sim0002", ignore_errors=True)
    kept = {path: path.stat().st_mtime_ns for path in out.glob("*/journal-*")}
    succeeds("simulate", study, "--agent", "chance", "-n", 70, "--out", out)
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert journals(pilot).items() < journals(out).items()
    assert list(read_tables(out).participants["status"][:70]) == ["complete"] * 70


def test_a_pilot_is_never_mixed_with_another(make_study):
    study = make_study()
    simulate(study, "chance", 1)
    assert "differs in its seed" in refusal("simulate", study, "--agent", "chance", "-n", 2, "--seed", 7)
    make_study(folder=study, foraging={"max_clicks": 3})
    assert "differs in its protocol" in refusal("simulate", study, "--agent", "chance", "-n", 2)
    with filelock.FileLock(study / "pilots" / "chance" / ".lock"):
        assert "Another simulation" in refusal("simulate", study, "--agent", "chance", "-n", 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-n", 0], "n must be from 1"),
        (["-n", 1, "--agent", "nelm"], "The closest is nnelm."),
        (["-n", 1, "--agent", "chance", "--option", "beta=1"], "has no option beta"),
        (["-n", 1, "--agent", "chance", "--device", "gpu"], "must be one of auto, cpu, cuda"),
    ],
)
def test_bad_arguments_are_refused(study, arguments, message):
    assert message in refusal("simulate", study, *arguments)


def test_rerunning_the_inputs_reproduces_the_outcomes_and_notices_a_wrong_one(pilot, tmp_path):
    assert all(verify(session) > 100 for session in Runs(pilot))
    path = shutil.copytree(pilot / "sim0001", tmp_path / "sim0001") / "journal-001.jsonl"
    unchecked = re.sub(rb',"crc":"\w+"', b"", path.read_bytes())
    path.write_bytes(unchecked.replace(b'"points":0', b'"points":5', 1))
    with pytest.raises(GazeforageError, match="but the rules give Clicked"):
        verify(Runs(tmp_path).session("sim0001"))


@pytest.mark.slow
def test_chance_scores_under_a_tenth_of_the_best(make_study):
    names = ("UnValEqPre", "UnValUnPre", "EqValUnPre")
    study = make_study(blocks=[{"task": "foraging", "condition": name} for name in names])
    scores = read_tables(simulate(study, "chance", 20)).trials.groupby("condition")["norm_score"].mean()
    assert scores.between(0, 0.1).tolist() == [True] * 3
