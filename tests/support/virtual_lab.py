"""Sessions with no window, in virtual time: the real frame loop, rules, recorder and pylink code."""

import math
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from fake_link import ADDRESS, Host
from fake_speaker import Room
from volunteer import BLINK, SPACE, Click, Itinerary, Type, Volunteer

from gazeforage.experiment import load_study, run_session
from gazeforage.experiment.lab.display import timing
from gazeforage.experiment.lab.display.base import Button, Keystroke
from gazeforage.experiment.lab.session import launch, preflight
from gazeforage.experiment.lab.trackers.eyelink import tracker
from gazeforage.experiment.lab.trackers.eyelink.tracker import open_graphics

EYELINK = {"eyelink": {"address": ADDRESS, "viewer_images": False}}
"""Settings for `make_study(rig=...)`."""
CTRL = {letter: chr(ord(letter) - 96) for letter in "pqrsn"}
_GIVE_UP_S = 7200


class VirtualTime:
    def __init__(self, patch):
        self.now_s = 1000.0
        patch(timing, "perf_counter", lambda: self.now_s)
        patch(timing, "sleep", self.sleep)

    def sleep(self, duration_s):
        self.now_s += duration_s
        assert self.now_s < 1000 + _GIVE_UP_S, "the session hangs"


class Hands:
    """Turns a volunteer's acts into timed input."""

    def __init__(self, volunteer, session_clock):
        self.volunteer, self.clock = volunteer, session_clock
        self.origin, self.pointer_px, self.inputs = (0, 0), (0, 0), []
        self._acts, self._next_s, self._screen = volunteer.acts(), 0, None

    def shown(self, screen, size_px):
        if screen != self._screen:
            moves = screen.follows_gaze or getattr(screen.array, "velocities_px_s", ())
            delay_s = 0.001 if moves and self._screen.phase == screen.phase else 0.2
            self._next_s = max(self._next_s, self.clock.now_s() + delay_s)
            self._screen, self.origin = screen, screen.origin_px(size_px)
            self.volunteer.see(screen)

    def poll(self):
        now_s = self.clock.now_s()
        if now_s >= self._next_s:
            act = next(self._acts)
            self._next_s = now_s + (0.05 if act == BLINK else 0.25)
            if act == SPACE:
                self.type(" ")
            elif isinstance(act, Type):
                self.type(act.key)
            elif act != BLINK:
                self.pointer_px = (self.origin[0] + act.x, self.origin[1] + act.y)
            if isinstance(act, Click):
                self.inputs += [Button(now_s, act.button, down, self.pointer_px) for down in (True, False)]
        inputs, self.inputs = self.inputs, []
        return inputs

    def type(self, characters):
        self.inputs += [Keystroke(self.clock.now_s(), character) for character in characters]


class VirtualDisplay:
    """A display with a perfect refresh, and a volunteer in front of it."""

    scale = 1.0

    def __init__(self, lab, session_clock):
        self.lab, self.hands = lab, Hands(lab.volunteer, session_clock)
        self.real_px = self.size_px = lab.display_px or lab.study.rig.size_px
        self.screen, self.extras, self.since_s = None, (), 0
        self._drawn = None

    @property
    def pointer_px(self):
        return self.hands.pointer_px

    def shrink(self, scale):
        self.scale, self.size_px = scale, tuple(round(side / scale) for side in self.real_px)

    def prepare(self, elements, background):
        pass

    def draw(self, screen, extras=()):
        self._drawn = screen, tuple(extras)

    def flip(self):
        time, hz = self.lab.time, self.lab.refresh_hz
        time.sleep((math.floor(time.now_s * hz + 1e-6) + 1) / hz - time.now_s if hz else 0.003)
        if self.screen is None or self.screen.phase != self._drawn[0].phase:
            self.since_s = time.now_s
        self.screen, self.extras = self._drawn
        self.hands.shown(self.screen, self.size_px)
        self.lab.on_flip(self)

    def poll(self):
        self.lab.run_cues(self)
        return self.hands.poll()

    @contextmanager
    def lent(self):
        self.screen, self.since_s = SimpleNamespace(phase="tracker"), self.lab.time.now_s
        yield self

    @contextmanager
    def in_use(self, keys):
        """It stands in for the EyeLink's graphics too."""

        def nothing(*_):
            pass

        names = ("setup_cal_display", "draw_cal_target", "erase_cal_target", "exit_cal_display")
        self.lab.host.graphics = SimpleNamespace(
            get_input_key=lambda: [SimpleNamespace(__key__=ord(key[0])) for key in keys()],
            **dict.fromkeys(names, nothing),
        )
        try:
            yield
        finally:
            self.lab.host.graphics = None

    def close(self):
        pass


def _graphics_in(host, window, study):
    return window if isinstance(window, VirtualDisplay) else open_graphics(host, window, study)


class VirtualLab:
    """One study's lab. Each `run` seats a new `volunteer`, unless one is given."""

    def __init__(self, folder, patch, **host):
        self.folder, self.study = Path(folder), load_study(folder)
        self.time = VirtualTime(patch)
        self.itinerary = Itinerary(self.study)
        self.host = Host(self.folder / "host", **{"gaze": self.itinerary.gaze, **host}).install(patch)
        self.room = Room().install(patch)
        self.refresh_hz, self.display_px = self.study.rig.refresh_hz, None
        self.volunteer, self.display, self._cues = Volunteer(), None, []
        self.on_flip = lambda display: None
        for user in (launch, preflight):
            patch(user, "open_display", self._open)
        patch(tracker, "open_graphics", _graphics_in)

    def _open(self, study, session_clock):
        self.display = VirtualDisplay(self, session_clock)
        return self.display

    def when(self, phase, after_s, do, trial=None):
        """Once a phase has lasted a while, type some keys or call a function. Cues are taken in order."""
        self._cues.append((phase, after_s, do, trial))

    def run_cues(self, shown):
        if self._cues and shown.screen is not None:
            phase, after_s, do, trial = self._cues[0]
            latest = next((text for text in reversed(self.host.texts) if text.startswith("TRIALID")), "")
            ripe = shown.screen.phase == phase and self.time.now_s - shown.since_s >= after_s
            if ripe and (trial is None or latest == f"TRIALID {trial}"):
                self._cues.pop(0)
                shown.hands.type(do) if isinstance(do, str) else do()

    def run(self, participant="p01", *, volunteer=None, **arguments):
        mouse = arguments.get("tracker") == "mouse"
        self.volunteer = volunteer or Volunteer(self.itinerary if mouse else None)
        try:
            return run_session(self.folder, participant, **arguments)
        finally:
            assert not self._cues, f"never reached: {self._cues[0]}"


def record_person(study_folder, participant="p01", **host):
    """Run a whole session on the fake link, and return its folder. The rig must hold `EYELINK`.

    `eyes=(0, 1)` records both eyes.
    """
    with pytest.MonkeyPatch.context() as patch:
        lab = VirtualLab(study_folder, patch.setattr, **host)
        lab.host.gaze = lambda trial: lab.itinerary.gaze(trial, eyes=lab.host.eyes, blind_ms=(100, 120))
        return lab.run(participant).folder
