import multiprocessing

import pytest

from gazeforage.experiment import load_study
from gazeforage.experiment.simulation import workers
from gazeforage.experiment.simulation.lockstep import Pilot
from gazeforage.stimuli.errors import GazeforageError


@pytest.fixture
def pilot(make_study, tmp_path):
    study = load_study(make_study(blocks=[{"task": "foraging", "condition": "UValues", "trials": 1}]))
    return Pilot(study, tmp_path, "chance", 0, "cpu", {})


def play(pilot, n, jobs):
    return workers.play_on_cores(pilot, pilot.load_agent(), range(1, n + 1), jobs=jobs)


@pytest.mark.parametrize(("start_up_s", "n_workers"), [(1e-9, 2), (1e9, 0)])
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


def test_a_killed_worker_is_reported(pilot):
    def play_and_kill():
        for _ in play(pilot, 40, jobs=2):
            for worker in multiprocessing.active_children():
                worker.kill()

    with pytest.raises(GazeforageError, match="A worker process died"):
        play_and_kill()


def test_a_workers_own_fault_is_passed_on(pilot):
    steps = play(pilot, 2, jobs=2)
    pilot.session_folder(2).write_text("in the way", encoding="utf-8")
    with pytest.raises(GazeforageError, match="sim0002"):
        list(steps)


def test_stopping_early_leaves_no_worker(pilot):
    before, steps = multiprocessing.active_children(), play(pilot, 5000, jobs=2)
    next(steps)
    steps.close()
    assert multiprocessing.active_children() == before
    assert not pilot.is_done(200)
