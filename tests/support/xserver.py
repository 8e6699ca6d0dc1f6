"""A virtual X display, and a volunteer who sits at it with real mouse and key events."""

import math
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import msgspec
from forks import forked, fresh
from PIL import ImageGrab
from volunteer import BLINK, SPACE, Click, Type

from gazeforage.experiment.records.journal.entries import Header
from gazeforage.experiment.records.journal.segments import reader_for
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.play.events import Event, Saccade, Shown
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.session.running import Session

SUPPORT = Path(__file__).parent
AVAILABLE = all(map(shutil.which, ("Xvfb", "xdotool", "setxkbmap", "xmessage")))
DISPLAY_PX = (1060, 840)
PATIENCE_S = float(os.environ.get("GAZEFORAGE_TEST_PATIENCE_S", 180))
_NEAR_PX, _PAST_DEAD_TIME_S = 8, 0.2


class XServer:
    def __init__(self, name, size_px):
        self.name, self.size_px = name, size_px

    @property
    def env(self):
        paths = filter(None, [str(SUPPORT), os.environ.get("PYTHONPATH")])
        return {**os.environ, "DISPLAY": self.name, "PYTHONPATH": os.pathsep.join(paths)}

    def xdotool(self, *words):
        return subprocess.check_output(["xdotool", *map(str, words)], env=self.env, text=True)

    def type(self, key):
        self.xdotool("key", key.title() if key in ("left", "right", "up", "down") else key)

    def move(self, x, y):
        self.xdotool("mousemove", x, y)

    def click(self, x, y, button):
        """Down and up, with no time between them."""
        number = {"left": 1, "right": 3}[button]
        self.xdotool("mousemove", x, y, "mousedown", number, "mouseup", number)

    def set_layout(self, layout):
        subprocess.run(["setxkbmap", layout], env=self.env, check=True)

    def reset(self):
        """Undo what a test, even one that failed, may have left behind."""
        self.set_layout("us")
        self.xdotool("keyup", "f", "space", "Control_L", "mousemove", *(side // 2 for side in self.size_px))

    def screenshot(self):
        return ImageGrab.grab(xdisplay=self.name)


@contextmanager
def x_server(size_px):
    reader, writer = os.pipe()
    command = f"Xvfb -displayfd {writer} -screen 0 {size_px[0]}x{size_px[1]}x24 -nolisten tcp -noreset"
    with subprocess.Popen(command.split(), pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        os.close(writer)
        try:
            with os.fdopen(reader) as pipe:
                number = pipe.readline().strip()
            yield XServer(f":{number}", size_px)
        finally:
            server.terminate()


class Sitting:
    """A running `gazeforage run`. Its journal, as it grows, tells the volunteer which screen is up."""

    script = SUPPORT / "lab_process.py"

    def __init__(self, x, journal, volunteer, *arguments, host="{}"):
        self.x, self.volunteer, self.entries = x, volunteer, []
        self._journal, self._read, self._rules, self._screens = journal, 0, None, {}
        self._acts, self._scale = volunteer.acts(), 1
        self._clicked_px, self._clicked_s = (0, 0), -math.inf
        self.process = self._start(arguments, host)
        self._deadline_s = time.monotonic() + PATIENCE_S

    def _start(self, arguments, host):
        return forked(self.script, host, "run", *arguments, env=self.x.env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.process.kill()
        self.stdout, self.stderr = self.process.communicate()
        print(self.stdout, self.stderr)

    def count(self, kind):
        return sum(isinstance(entry, kind) for entry in self.entries)

    def follow(self):
        assert time.monotonic() < self._deadline_s, f"stuck at {self.volunteer.screen.phase}"
        if not self._journal.exists():
            return
        with self._journal.open("rb") as file:
            file.seek(self._read)
            *lines, _ = file.read().split(b"\n")
        for line in lines:
            self._read += len(line) + 1
            if self._rules is None:
                header = msgspec.json.decode(line, type=Header)
                protocol = Protocol.model_validate(header.protocol)
                plan = Plan(protocol, header.catalogue, header.slot, header.levels)
                self._reader = reader_for(frozenset(protocol.tasks))
                self._rules, self._scale = (
                    Session(plan, header.progress, visit=header.visit),
                    header.display_scale,
                )
            else:
                self.entries.append(entry := self._reader.decode(line))
                if isinstance(entry, Shown):
                    self.volunteer.clock_lead_s = min(
                        self.volunteer.clock_lead_s, time.monotonic() - entry.t_s
                    )
                    self.volunteer.see(self._screens[entry.screen])
                if isinstance(entry, Event):
                    self._rules.feed(entry)
            self._screens[self._rules.screen_id] = self._rules.screen

    def wait(self, condition):
        while self.process.poll() is None and not condition():
            time.sleep(0.02)
            self.follow()

    def play(self, until=lambda: False):
        while self.process.poll() is None and not until():
            self._do(next(self._acts))
            self.follow()

    def _do(self, act):
        if act == BLINK:
            time.sleep(0.02)
        elif act == SPACE:
            self.x.type("space")
        elif isinstance(act, Type):
            self.x.type(act.key)
        else:
            screen, saccades = self.volunteer.screen, self.count(Saccade)
            left, top = screen.origin_px([round(side / self._scale) for side in self.x.size_px])
            place = round((left + act.x) * self._scale), round((top + act.y) * self._scale)
            if isinstance(act, Click):
                self._click(place, act.button)
            else:
                self.x.move(*place)
                self.wait(lambda: self.count(Saccade) > saccades or self.volunteer.screen is not screen)

    def _click(self, place, button):
        """It is quicker than any person, so it waits out the dead time of a click at the same place."""
        if math.dist(place, self._clicked_px) <= _NEAR_PX:
            time.sleep(max(0, self._clicked_s + _PAST_DEAD_TIME_S - time.monotonic()))
        self.x.click(*place, button)
        self._clicked_px, self._clicked_s = place, time.monotonic()


class FreshSitting(Sitting):
    """In an interpreter of its own, for tests of what is imported, in which order, and of how it ends."""

    def _start(self, arguments, host):
        return fresh(self.script, host, "run", *arguments, env=self.x.env)


def shows_a_calibration_target(picture):
    return [picture.getpixel((x_px, 100)) for x_px in (106, 130)] == [(0, 0, 0), (128, 128, 128)]
