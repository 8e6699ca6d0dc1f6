"""One session for `frames.py`, in a process that has a display. Prints its measurements as JSON."""

import json
import math
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
from all_rounder import AllRounder
from fake_link import ADDRESS
from virtual_lab import Hands, VirtualLab
from volunteer import Volunteer, elements

from gazeforage.experiment import init_study, read_tables
from gazeforage.experiment.lab.display.window import PsychopyWindow
from gazeforage.experiment.lab.session import launch
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.protocols.tasks.foraging.task import Foraging
from gazeforage.stimuli.items.arrays import Grid

REFRESH_HZ = 60
CROWDED = {
    "version": PROTOCOL_VERSION,
    "blocks": [{"task": "foraging", "condition": "Crowded", "trials": 4}],
    "foraging": {"conditions": {"Crowded": {"values": [2, 4, 8, 16], "items": 120}}},
}
DRIFTING = {
    "version": PROTOCOL_VERSION,
    "blocks": [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}],
    "foraging": {"placement": "scattered", "item_px": 56, "speed_deg_s": 1.25, "shuffle_period_s": None},
}
BLURRED = {
    "version": PROTOCOL_VERSION,
    "blocks": [{"task": "search"}],
    "search": {"generated_scenes": 16, "budgets": {12: 1}, "window": {"radius_deg": 3, "with": "blur"}},
}
_GABOR = {"shape": "gabor", "period_deg": 0.33, "rotation": {"normal": [0, 60]}}
_AMONG_GABORS = {
    "learn": "none",
    "rows": 10,
    "columns": 12,
    "cell_px": 96,
    "item_deg": 1.5,
    "time_limit_s": 5,
    "shuffle_period_s": None,
    "conditions": {
        "G": {"targets": [_GABOR | {"count": 20, "contrast": 0.5}], "distractors": [_GABOR | {"count": 80}]}
    },
}
_CHANGES = [{"when": {"time_s": 1}, "kinds": ["target"], "set": {"rotation": {"normal": [0, 60]}}}]


def among_gabors(**foraging):
    blocks = [{"task": "foraging", "condition": "G", "trials": 5}]
    return {"version": PROTOCOL_VERSION, "blocks": blocks, "foraging": _AMONG_GABORS | foraging}


PROTOCOLS = {
    "frames": CROWDED,
    "drifting": DRIFTING,
    "window": BLURRED,
    "gabors": among_gabors(changes=_CHANGES),
    "drifting_gabors": among_gabors(speed_deg_s=1.25),
}
found = defaultdict(list)


class Grazer(AllRounder):
    """It clicks on any item."""

    def _array(self, screen):
        yield from self.click_on_any_item(lambda array: array.at(lab.time.now_s))
        self._seen += 1


def timed(function, name):
    """Return a function that notes the CPU time that all threads spend in each call of another."""

    def call(*arguments, **keywords):
        start_s = time.process_time()
        result = function(*arguments, **keywords)
        found[name].append(1000 * (time.process_time() - start_s))
        return result

    return call


class MeasuredWindow(PsychopyWindow):
    """The volunteer acts inside `flip`, so that its own work is left out with the flip's."""

    def __init__(self, study, clock):
        super().__init__(study, clock)
        self.hands, self.pending = Hands(lab.volunteer, clock), []
        self.drawn = self.shown = None
        self.frames, self.since_s = 0, 0.0

    def draw(self, screen, extras=()):
        self.drawn, self.frames = screen, self.frames + 1
        # The memory run is 150,000 frames long, so it leaves out most of those that repeat the last.
        self.real = what != "memory" or screen is not self.shown or self.frames % 100 == 0
        if self.real:
            super().draw(screen, extras)

    def flip(self):
        work_ms = 1000 * (time.thread_time() - self.since_s)
        drawn, shown, self.shown = self.drawn, self.shown, self.drawn
        if self.real:
            super().flip()
        lab.time.now_s = (math.floor(lab.time.now_s * REFRESH_HZ + 1e-6) + 1) / REFRESH_HZ
        if what == "frames" and drawn.phase == "array":
            found[kind_of(drawn, shown)].append(work_ms)
        elif what != "memory" and drawn.timed:
            found["timed"].append(work_ms)
        if shown is not None and shown.phase in ("array", "radius") and drawn.phase != shown.phase:
            found["resident_mb"].append(psutil.Process().memory_info().rss / 1e6)
        self.pending += self.hands.poll()  # first, or each frame of drifting items would put the hands off
        self.hands.shown(drawn, self.size_px)
        self.since_s = time.thread_time()

    prepare = timed(PsychopyWindow.prepare, "uploading")

    def poll(self):
        pending, self.pending = self.pending, []
        return super().poll() + pending

    def close(self):
        if what == "frames":
            time_image_stims(self.win)
        super().close()


def kind_of(drawn, shown):
    if shown.phase != "array":
        return "onset"
    if elements(drawn, Grid)[0].layout != elements(shown, Grid)[0].layout:
        return "shuffle"
    return "plain" if drawn is shown else "click"


def time_image_stims(win):
    from psychopy import visual

    gallery, rng = lab.study.gallery, np.random.default_rng(0)
    stims = [visual.ImageStim(win, gallery.image(key), size=64) for key in gallery.keys("item")[:120]]
    for _ in range(40):
        places = (rng.integers(16, size=(120, 2)) * 64 - 480).tolist()
        start_s = time.thread_time()
        for stim, place in zip(stims, places, strict=True):
            stim.pos = place
            stim.draw()
        found["image_stims"].append(1000 * (time.thread_time() - start_s))
        win.flip()


if __name__ == "__main__":
    what, folder = sys.argv[1], Path(sys.argv[2]) / "study"
    init_study(folder, "both")
    if what in PROTOCOLS:
        (folder / "protocol.yaml").write_text(json.dumps(PROTOCOLS[what]), encoding="utf-8")
    rig = {"version": 1, "photodiode": {}, "eyelink": {"address": ADDRESS}}
    (folder / "rig.yaml").write_text(json.dumps(rig), encoding="utf-8")
    lab = VirtualLab(folder, setattr, rate_hz=1000)
    lab.host.gaze = lambda trial: lab.itinerary.gaze(trial, rate_hz=1000)
    launch.open_display = MeasuredWindow
    Foraging.draw = timed(Foraging.draw, "drawing")
    Foraging.assets = timed(Foraging.assets, "listing")
    players = {"drifting": AllRounder, "window": AllRounder, "gabors": Grazer, "drifting_gabors": Grazer}
    lab.run(volunteer=players.get(what, Volunteer)(pace=18))
    found["first_block"] = [len(Plan(lab.study.protocol, lab.study.catalogue, 1).blocks[0].trials)]
    layouts = read_tables(folder, layouts=True).layouts.query("layout > 0", engine="python")
    shuffles = layouts.drop_duplicates(["trial", "layout"])
    found["frames_late"] = [
        round((row.onset_s - 3 * row.layout) * REFRESH_HZ) for row in shuffles.itertuples()
    ]
    print(json.dumps(found))
