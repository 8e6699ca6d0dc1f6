import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from gazeforage.experiment import load_study
from gazeforage.experiment.simulation import workers
from gazeforage.experiment.simulation.lockstep import BATCH, Pilot
from gazeforage.stimuli.errors import GazeforageError


@pytest.fixture
def pilot(make_study, tmp_path):
    blocks = [{"task": "foraging", "condition": "UValues", "trials": 1}]
    study = load_study(make_study(blocks=blocks, foraging={"max_clicks": 2}))
    return Pilot(study, tmp_path, "chance", 0, "cpu", {})


def play(pilot, n, jobs):
    return workers.play_on_cores(pilot, pilot.load_agent(), range(1, n + 1), jobs=jobs)


@pytest.mark.parametrize(
    ("start_up_s", "n_workers"), [pytest.param(1e-9, 2, marks=pytest.mark.slow), (1e9, 0)]
)
def test_workers_join_only_if_they_pay_and_everyone_is_played_once(pilot, monkeypatch, start_up_s, n_workers):
    monkeypatch.setattr(workers, "allowed_cores", lambda: 3)
    monkeypatch.setattr(workers, "_TIMED_S", 0)
    for name in ("_START_UP_S", "_START_UP_WITH_TORCH_S"):
        monkeypatch.setattr(workers, name, start_up_s)
    before, seen, progress = set(multiprocessing.active_children()), set(), 0
    for done in play(pilot, 21, jobs=0):
        progress += done
        seen.update(multiprocessing.active_children())
    assert len(seen - before) == n_workers
    assert progress == pytest.approx(21)
    assert all(map(pilot.is_done, range(1, 22)))


@pytest.mark.slow
def test_a_killed_worker_is_reported(pilot):
    def play_and_kill():
        for _ in play(pilot, 40, jobs=2):
            for worker in multiprocessing.active_children():
                worker.terminate()

    with pytest.raises(GazeforageError, match="A worker process died"):
        play_and_kill()


@pytest.mark.slow
def test_a_workers_own_fault_is_passed_on(pilot):
    steps = play(pilot, 2, jobs=2)
    pilot.session_folder(2).write_text("in the way", encoding="utf-8")
    with pytest.raises(GazeforageError, match="sim0002"):
        list(steps)


@pytest.mark.slow
def test_stopping_early_leaves_no_worker(pilot):
    before, steps = multiprocessing.active_children(), play(pilot, 5000, jobs=2)
    next(steps)
    steps.close()
    assert multiprocessing.active_children() == before
    assert not pilot.is_done(200)


@pytest.mark.parametrize(
    ("n", "n_players", "is_on_gpu", "sizes"),
    [
        pytest.param(2, 2, False, [1, 1], id="one-each"),
        pytest.param(40, 2, False, [10, 8, 6, 4, 4, 4, 4], id="shrinking"),
        pytest.param(BATCH + 6, 2, True, [BATCH, 6], id="whole-batches-on-a-gpu"),
    ],
)
def test_shares_hold_everyone_once(n, n_players, is_on_gpu, sizes):
    shares = workers._shares(range(1, n + 1), n_players, is_on_gpu=is_on_gpu)
    assert [len(share) for share in shares] == sizes
    assert [number for share in shares for number in share] == list(range(1, n + 1))


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
@pytest.mark.parametrize(
    "end",
    [
        subprocess.Popen.kill,
        pytest.param(press_ctrl_c, marks=pytest.mark.skipif(sys.platform == "win32", reason="no signals")),
    ],
)
def test_a_plain_script_gets_workers_and_none_outlives_it(pilot, tmp_path, end):
    script = tmp_path / "script.py"
    script.write_text(
        "import signal, sys\n"
        "from gazeforage.experiment import simulate\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "simulate('.', 'chance', 9999, out=sys.argv[1], jobs=2)\n",
        encoding="utf-8",
    )
    (pilot.study.folder / "random.py").write_text(
        "raise SystemExit('a lab has such a file')", encoding="utf-8"
    )
    command = [sys.executable, script, pilot.folder]
    with subprocess.Popen(command, cwd=pilot.study.folder, start_new_session=True) as parent:
        try:
            while parent.poll() is None and not pilot.is_done(BATCH + 1):  # of the worker's first share
                time.sleep(0.02)
            children = psutil.Process(parent.pid).children(recursive=True)
            end(parent)
            parent.wait(60)
        finally:
            parent.kill()
    deadline_s = time.monotonic() + 20
    while any(map(is_alive, children)) and time.monotonic() < deadline_s:
        time.sleep(0.02)
    left = list(filter(is_alive, children))
    for child in left:
        child.kill()
    assert children
    assert not left
