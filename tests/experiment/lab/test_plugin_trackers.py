"""Trackers that only give samples: in virtual time, from a package in the real window, and through ioHub."""

import json
import math
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from commands import refusal, succeeds
from manual import installed
from needs import need
from saccade_changes import Watcher
from virtual_lab import VirtualTime
from volunteer import Itinerary, Look, Volunteer
from xserver import DISPLAY_PX, FreshSitting

from gazeforage.experiment import load_study, read_tables
from gazeforage.experiment.lab.display import timing
from gazeforage.experiment.lab.trackers import registry
from gazeforage.experiment.lab.trackers.iohub import IohubTracker
from gazeforage.experiment.lab.trackers.plugin import GazeSample, TrackerOptions, TrackerPlugin
from gazeforage.experiment.lab.trackers.sampled import plugin_for
from gazeforage.experiment.records.journal.entries import Calibrated
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.study.rig import Rig
from gazeforage.experiment.testing import check_tracker
from gazeforage.protocols.play.events import Saccade
from gazeforage.stimuli import GazeforageError

SEARCHES = [{"task": "search"}]
AHEAD_S = 5e5


class PretendOptions(TrackerOptions):
    rate_hz: float = 250


class Pretend(TrackerPlugin):
    """Its clock is far from ours, and each sample arrives 8 ms after it was taken."""

    name = "pretend"
    Options = PretendOptions
    latency_s = 0.008
    health = "well"

    @property
    def rate_hz(self):
        return self.options.rate_hz

    def place(self):
        return 300, 200

    def start(self):
        self._next_s = timing.perf_counter()

    def read(self):
        if self.health == "broken":
            raise OSError("unplugged")
        samples = []
        while self.health == "well" and self._next_s + self.latency_s <= timing.perf_counter():
            samples.append(GazeSample(self._next_s + AHEAD_S, *self.place(), 4.0))
            self._next_s += 1 / self.options.rate_hz
        return samples


@pytest.fixture
def with_plugin(make_lab, monkeypatch):
    """Return a function that makes a lab whose plug-in follows the volunteer's looks."""

    def make(kind=Pretend, options=None, **settings):
        rig = {"tracker": "pretend", "tracker_options": options or {}}
        lab = make_lab(rig=rig, **{"blocks": SEARCHES} | settings)
        lab.kind = type("Installed", (kind,), {"place": lambda _: lab.display.pointer_px})
        point = SimpleNamespace(name="pretend", value="pretend:Installed", load=lambda: lab.kind)
        monkeypatch.setattr(registry, "entry_points", lambda group: [point])
        return lab

    return make


def assert_as_planned(runs, itinerary, n_trials):
    """Odd trials spend their budget, and even ones find the target with the second saccade."""
    tables = read_tables(runs)
    assert list(tables.trials.end_reason) == ["budget", "found"] * (n_trials // 2)
    for number in range(1, n_trials + 1):
        places = itinerary.places(number)
        assert tables.trials.n_saccades[number - 1] == len(places) - 1
        fixations = tables.fixations[tables.fixations.trial == number]
        for seen, planned in zip(fixations[["x_px", "y_px"]].values, places, strict=True):
            assert math.dist(seen, planned) < 2


@pytest.mark.slow
def test_a_plugin_runs_interrupted_search_and_is_calibrated(with_plugin):
    class Calibrating(Pretend):
        def calibrate(self, window, keys):
            assert keys() == []

    lab = with_plugin(Calibrating)
    end = lab.run(volunteer=Volunteer(lab.itinerary), trials=2)
    assert end.folder.parent.name == "data"
    assert_as_planned(end.folder.parent, lab.itinerary, 2)
    session = open_session(end.folder)
    assert verify(session) > 10
    assert "the tracker pretend" in session.header.gaze.in_words
    entries = list(session.segments[0].entries())
    assert sum(isinstance(entry, Calibrated) for entry in entries) == 1
    assert all(0.019 < entry.lag_s < 0.05 for entry in entries if isinstance(entry, Saccade))
    assert list(read_tables(end.folder.parent).trials["flags"].isna()) == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("health", "said"), [("silent", "sends no samples"), ("broken", "OSError: unplugged")]
)
def test_a_tracker_that_fails_loses_no_finished_trial(with_plugin, health, said):
    class Stays(Volunteer):
        def _scene(self, screen):
            return super()._scene(screen) if len(self.reports) == 1 else ()

    lab = with_plugin()
    lab.when("location", 0, lambda: None)
    lab.when("scene", 0.1, lambda: setattr(lab.kind, "health", health))
    with pytest.raises(GazeforageError, match=f"(?s)The tracker pretend .*{said}.*--resume"):
        lab.run(volunteer=Stays(lab.itinerary))
    with pytest.raises(GazeforageError, match=said):  # a resume that is too early uses up no trial
        lab.run(volunteer=Volunteer(lab.itinerary), resume=True)
    lab.kind.health = "well"
    lab.run(volunteer=Volunteer(lab.itinerary), resume=True, trials=1)
    trials = read_tables(lab.folder).trials
    assert list(trials.status) == ["complete", "interrupted", "complete"]
    assert "link_lost" in trials["flags"][1]


@pytest.mark.parametrize("jump_s", [0.3, -0.5])
def test_a_clock_that_jumps_interrupts_the_trial(with_plugin, jump_s):
    class Jumping(Pretend):
        ahead_s = 0

        def read(self):
            return [each._replace(t_s=each.t_s + self.ahead_s) for each in Pretend.read(self)]

    lab = with_plugin(Jumping)
    lab.when("scene", 0.05, lambda: setattr(lab.kind, "ahead_s", jump_s))
    with pytest.raises(GazeforageError, match="jumped by"):
        lab.run(volunteer=Volunteer(lab.itinerary))
    assert list(read_tables(lab.folder).trials.status) == ["interrupted"]


def test_a_device_at_another_rate_than_declared_starts_no_trial(with_plugin):
    lab = with_plugin(type("Boasting", (Pretend,), {"rate_hz": 500}))
    with pytest.raises(
        GazeforageError, match="should give 500 samples a second, but their time stamps show 250"
    ):
        lab.run()
    assert read_tables(lab.folder).trials.empty


ON_A_SACCADE = {
    "array": {"size": 4, "kinds": {"target": {"shape": "T"}, "other": {"shape": "L"}}},
    "changes": [{"when": {"saccade": 1}, "kinds": ["other"], "set": {"colour": "red"}}],
    "budgets": None,
}


@pytest.mark.parametrize(
    ("search", "rate_hz", "said"),
    [({}, 50, "needs 60 or more to count saccades"), (ON_A_SACCADE, 120, "needs 250 or more to change")],
)
def test_a_tracker_too_slow_for_the_design_is_refused(with_plugin, search, rate_hz, said):
    lab = with_plugin(options={"rate_hz": rate_hz}, search=search)
    assert said in refusal("check", lab.folder)
    with pytest.raises(GazeforageError, match=said):
        lab.run()
    assert lab.display is None


@pytest.mark.slow
def test_a_plugins_saccade_sets_a_change_off(with_plugin):
    class Looker(Watcher):
        def _start_dot(self, screen):
            yield Look(round(screen.spot.x_px), round(screen.spot.y_px))

        def _scene(self, screen):
            yield Look(10, 10)

    search = ON_A_SACCADE | {"stop_on_target": False, "time_limit_s": 1, "reports": []}
    lab = with_plugin(blocks=[{"task": "search", "trials": 1}], search=search)
    lab.run(volunteer=Looker())
    (change,) = read_tables(lab.folder).changes.itertuples()
    assert 0 < change.lag_s < 0.004 + Pretend.latency_s + 1 / 60 + 0.003, "a sample, its way, and a frame"


def test_a_slow_tracker_serves_a_design_that_counts_no_saccades(with_plugin):
    lab = with_plugin(options={"rate_hz": 30}, search={"budgets": None})
    registry.tracker_named("pretend", lab.study.rig).check_design(lab.study)
    assert registry.tracker_names() == ["eyelink", "iohub", "mouse", "none", "pretend"]


@pytest.mark.parametrize(
    ("rig", "said"),
    [
        ({"tracker": "iohub"}, "tracker_options.device, for the tracker iohub: this must be given"),
        ({"tracker": "iohub", "tracker_options": {"rate_hx": 60}}, "no such option. The closest is rate_hz"),
        ({"tracker": "eyelink", "tracker_options": {"rate_hz": 60}}, "takes no tracker_options"),
    ],
)
def test_faulty_options_are_named(rig, said):
    with pytest.raises(GazeforageError, match=said):
        registry.tracker_named(rig["tracker"], Rig(version=1, **rig))


def spoilt(change):
    return {"read": lambda self: change(Pretend.read(self))}


FAULTY = {
    "time stamps show 0.25": spoilt(lambda samples: [each._replace(t_s=1000 * each.t_s) for each in samples]),
    "twice, or out of order": spoilt(lambda samples: samples + samples),
    "takes 10 ms to read": spoilt(lambda samples: timing.sleep(0.01) or samples),
    "as if shares": {"place": lambda _: (0.4, 0.5)},
    "off the display": {"place": lambda _: (-300, 200)},
    "takes 20 ms to mark": {"mark": lambda *_: timing.sleep(0.02)},
    "never saw an eye": {"place": lambda _: (None, None)},
    "two clocks": {"now_s": lambda _: 3.0},
    "sends no samples": {"health": "silent"},
    "needs a `name` in lower case": {"name": "mouse"},
    "needs a rate_hz": {"rate_hz": None},
    "ZeroDivisionError": {"stop": lambda _: 1 / 0},
}


@pytest.mark.parametrize("said", FAULTY)
def test_check_tracker_names_what_is_wrong(monkeypatch, said):
    VirtualTime(monkeypatch.setattr)
    check_tracker(Pretend, {"rate_hz": 120})
    with pytest.raises(GazeforageError, match=said):
        check_tracker(type("Faulty", (Pretend,), FAULTY[said]))


@pytest.mark.parametrize(("status", "expected_px"), [(0, (1060, 490)), (2, (1050, 500)), (20, (1070, 480))])
def test_iohubs_two_eyes_become_one_gaze_from_the_top_left(status, expected_px):
    tracker = plugin_for(IohubTracker, Rig(version=1, tracker_options={"device": "tobii", "rate_hz": 60}))
    eyes = {"left_gaze_x": 90, "left_gaze_y": 40, "right_gaze_x": 110, "right_gaze_y": 60}
    event = SimpleNamespace(time=1, status=status, left_pupil_measure1=3, right_pupil_measure1=3, **eyes)
    assert tracker._sample_of(event)[1:3] == expected_px
    event.status = 22
    assert math.isnan(tracker._sample_of(event).x_px)


RIG = {"size_px": DISPLAY_PX, "width_cm": 29.5, "vsync": False, "refresh_hz": 30}
QUICK = {"cue_s": 0.3, "budgets": {2: 1}, "generated_scenes": 2}


@contextmanager
def udp_eye(x):
    """Yield a port that gets 250 samples a second, and the display with that eye in place of its mouse."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    at_px, is_over = [20, 20], threading.Event()

    def send():
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            next_s = time.monotonic()
            while not is_over.wait(max(0, next_s - time.monotonic())):
                sender.sendto(f"{next_s} {at_px[0]} {at_px[1]}".encode(), ("127.0.0.1", port))
                next_s += 1 / 250

    def look(*place):
        time.sleep(0.15)
        at_px[:] = place

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield port, SimpleNamespace(env=x.env, size_px=x.size_px, type=x.type, click=x.click, move=look)
    finally:
        is_over.set()
        thread.join()


@pytest.mark.slow
def test_the_manuals_tracker_runs_interrupted_search_in_the_window_and_exports(x, make_study, tmp_path):
    with installed("add-a-tracker.md", "udp_tracker", tmp_path), udp_eye(x) as (port, seat):
        check_tracker("udp", {"port": port})
        rig = RIG | {"tracker": "udp", "tracker_options": {"port": port}}
        study = make_study(blocks=SEARCHES, search=QUICK, goodbye_s=0, rig=rig)
        itinerary = Itinerary(load_study(study))
        journal = study / "data" / "p01" / "journal-001.jsonl"
        with FreshSitting(seat, journal, Volunteer(itinerary), study, "--participant", "p01") as sitting:
            sitting.play()
    assert sitting.process.returncode == 0
    assert_as_planned(study / "data", itinerary, 2)
    succeeds("export", study / "data", "--out", tmp_path / "out", "--samples")  # with the package gone
    assert set(pd.read_csv(tmp_path / "out" / "participants.csv").tracker) == {"udp"}
    assert len(pd.read_csv(tmp_path / "out" / "fixations.csv")) == 6
    samples = pd.read_csv(tmp_path / "out" / "samples.csv")
    assert set(samples.trial) == {1, 2}
    assert set(samples.eye) == {"cyclopean"}
    assert itinerary.places(2)[-1] in set(zip(samples.x_px, samples.y_px, strict=True))
    succeeds("export", study / "data", "--out", tmp_path / "bids", "--format", "bids")
    assert list((tmp_path / "bids").rglob("*_physio.tsv.gz"))


def rehearse_with_iohub(study):
    """It is run in a network namespace of its own, in case its server listens too widely."""
    from xserver import x_server

    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    journal = study / "pilots" / "rehearsal" / "p01" / "journal-001.jsonl"
    volunteer = Volunteer(Itinerary(load_study(study)))
    with (
        x_server(DISPLAY_PX) as x,
        FreshSitting(x, journal, volunteer, study, "--participant", "p01") as sitting,
    ):
        sitting.play(until=lambda: volunteer.reports)
        bound = [line.split()[1] for line in Path("/proc/net/udp").read_text("ascii").splitlines()[1:]]
        assert [address for address in bound if address.endswith(f":{9036:X}")] == [f"0100007F:{9036:X}"]
        sitting.play()
    sys.exit(sitting.process.returncode)


@pytest.mark.slow
def test_iohubs_mouse_tracker_runs_interrupted_search(make_study, tmp_path, monkeypatch):
    need(find_spec("esprima"), "the iohub extra is not installed")
    monkeypatch.setenv("HOME", str(tmp_path))  # ioHub saves a monitor there
    alone = ["unshare", "--net", "--mount", "--map-root-user", "sh", "-c"]
    set_up = "ip link set lo up && mkdir -p /tmp/.X11-unix && mount -t tmpfs none /tmp/.X11-unix"
    need(sys.platform == "linux" and not subprocess.run([*alone, set_up]).returncode, "no network namespace")
    rig = RIG | {"tracker": "iohub", "tracker_options": {"device": "mouse", "rate_hz": 100}}
    study = make_study(blocks=SEARCHES, search=QUICK, goodbye_s=0, rig=rig)
    script = f"import sys, runpy, pathlib; sys.path += {json.dumps(sys.path)}; "
    script += "runpy.run_path(sys.argv[1])['rehearse_with_iohub'](pathlib.Path(sys.argv[2]))"
    subprocess.run(
        [*alone, f'{set_up} && exec "$@"', "sh", sys.executable, "-c", script, __file__, study], check=True
    )
    assert_as_planned(study / "pilots" / "rehearsal", Itinerary(load_study(study)), 2)
