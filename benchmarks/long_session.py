"""The session of `long_run.py`, in a process that has a display. Prints its measurements as JSON.

Nothing here may keep more as time goes on, or its growth would be taken for the product's.
"""

import gc
import json
import math
import random
import sys
import time
from collections import deque
from pathlib import Path

import numpy as np
import psutil
from fake_link import ADDRESS, Host
from long_run import DISPLAY_PX, N_TRIALS, REFRESH_HZ
from recordings import FIXATION_MS, SACCADE_MS, scanpath
from virtual_lab import Hands
from volunteer import Volunteer

from gazeforage.experiment import init_study, read_tables, run_session
from gazeforage.experiment.lab.display.window import PsychopyWindow
from gazeforage.experiment.lab.session import launch, preflight
from gazeforage.experiment.records.journal.segments import segment_path
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION

RIG = {
    "version": 1,
    "size_px": DISPLAY_PX,
    "refresh_hz": REFRESH_HZ,
    "photodiode": {"side_px": 8},
    "eyelink": {"address": ADDRESS},
}


def protocol(trial_s):
    foraging = {
        "learn": "none",
        "placement": "scattered",
        "area_px": [300, 200],
        "item_px": 12,
        "status_band_px": 20,
        "speed_px_s": 20,
        "shuffle_period_s": None,
        "time_limit_s": trial_s,
        "max_clicks": None,
        "ends_when_empty": False,
        "summary_s": 0.2,
    }
    return {
        "version": PROTOCOL_VERSION,
        "blocks": [{"task": "foraging", "condition": "UnValEqPre", "trials": N_TRIALS}],
        "look": {"page_px": [310, 230], "text_px": 9},
        "foraging": foraging,
    }


def wandering_gaze(trial_s):
    """Return saccades for a whole trial. The link makes the samples one by one, as their time comes."""
    rng = random.Random(0)
    n_saccades = math.ceil(1000 * trial_s / (FIXATION_MS + SACCADE_MS))
    landings = [tuple(map(rng.randrange, DISPLAY_PX)) for _ in range(n_saccades)]
    stretch = scanpath((DISPLAY_PX[0] // 2, DISPLAY_PX[1] // 2), landings, rate_hz=1000)
    del stretch.samples[1:]
    return stretch


class Forgetful(Volunteer):
    """It clicks on any item, about once a second, and keeps no account."""

    def see(self, screen):
        self.screen, self._seen = screen, self._seen + 1

    def _array(self, screen):
        yield from self.click_on_any_item(lambda array: array)


class Measurements:
    """A trial lasts from the flip that shows its array to the one that takes it away."""

    def __init__(self, trial_s):
        self.is_in_trial = False
        self.n_frames = 0
        self.n_refreshes = 0
        self.work_ms = np.full(N_TRIALS * math.ceil((trial_s + 1) * REFRESH_HZ), np.nan)
        self.collections_in_trials = 0
        self.freed_between_trials = []
        self.resident_mb = []  # at each trial's end, when nothing has been collected for longest
        self.blocks = []  # at each trial's onset, when only what lasts is left

    def collected(self, phase, info):
        if phase == "stop" and self.is_in_trial:
            self.collections_in_trials += 1
        elif phase == "stop" and 0 < len(self.resident_mb) < N_TRIALS:
            self.freed_between_trials.append(info["collected"])

    def flipped(self, is_timed, work_ms, n_refreshes):
        if self.is_in_trial:
            self.work_ms[self.n_frames] = work_ms
            self.n_frames += 1
            self.n_refreshes += n_refreshes
        if is_timed and not self.is_in_trial:
            self.blocks.append(sys.getallocatedblocks())
        if self.is_in_trial and not is_timed:
            self.resident_mb.append(psutil.Process().memory_info().rss / 1e6)
        self.is_in_trial = is_timed


class PacedWindow(PsychopyWindow):
    """Xvfb has no refresh, so `flip` waits for the next tick of 240 Hz. The volunteer acts meanwhile."""

    def __init__(self, study, clock):
        super().__init__(study, clock)
        self.hands, self.pending = Hands(Forgetful(pace=15), clock), []
        self.drawn = None
        self.tick, self.since_s = 0, 0.0

    def draw(self, screen, extras=()):
        self.drawn = screen
        super().draw(screen, extras)

    def flip(self):
        work_ms = 1000 * (time.thread_time() - self.since_s)
        super().flip()
        self.pending += self.hands.poll()
        self.hands.shown(self.drawn, self.size_px)
        last_tick, self.tick = self.tick, math.ceil(time.perf_counter() * REFRESH_HZ)
        measurements.flipped(self.drawn.timed, work_ms, self.tick - last_tick)
        time.sleep(max(0, self.tick / REFRESH_HZ - time.perf_counter()))
        self.since_s = time.thread_time()

    def poll(self):
        pending, self.pending = self.pending, []
        return super().poll() + pending


if __name__ == "__main__":
    trial_s, folder = float(sys.argv[1]), Path(sys.argv[2]) / "study"
    init_study(folder, "foraging")
    (folder / "protocol.yaml").write_text(json.dumps(protocol(trial_s)), encoding="utf-8")
    (folder / "rig.yaml").write_text(json.dumps(RIG), encoding="utf-8")
    gaze = wandering_gaze(trial_s)
    host = Host(folder / "host", lambda _: gaze, rate_hz=1000).install(setattr)
    host.calls = host.messages = host.commands = host.drift_places = deque(maxlen=0)  # it keeps nothing
    launch.open_display = PacedWindow
    preflight.measure_refresh_hz = lambda *_: REFRESH_HZ  # the rate that is reached is measured in the trials
    measurements = Measurements(trial_s)
    gc.callbacks.append(measurements.collected)
    saved = run_session(folder, "p01").folder
    found = vars(measurements) | {
        "work_ms": measurements.work_ms[: measurements.n_frames].tolist(),
        "journal_mb": segment_path(saved, 1).stat().st_size / 1e6,
        "n_clicks": len(read_tables(folder).clicks),
    }
    print(json.dumps(found))
