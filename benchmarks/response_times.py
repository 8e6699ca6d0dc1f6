"""How truly a key and a click are timed, in the real window at 60 Hz on a virtual X display.

This process presses the space bar and the mouse button through XTest, at random moments that it notes.
The session runs in another, and its journal says when it thinks each was made.
"""

import ctypes
import json
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from table import Row, at_most, main

from gazeforage.protocols.play.events import Key, Press
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from forks import fresh
from volunteer import Volunteer
from xserver import Sitting, XServer, x_server

EACH = 200
_DISPLAY_PX = (1060, 840)
_SPACE_KEYCODE = 65
_RIG = {"version": 1, "size_px": _DISPLAY_PX, "vsync": False, "tracker": "none"}
_PROTOCOL = {
    "version": PROTOCOL_VERSION,
    "blocks": [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}],
    "foraging": {"learn": "show", "cell_px": 48, "max_clicks": 1000, "time_limit_s": 600},
}
_SESSION = """
import sys
from pathlib import Path
from gazeforage.experiment.cli.main import main
from gazeforage.experiment.lab.session import launch

clock = launch.Clock()
_, *arguments = sys.argv
Path(arguments[1], "zero.txt").write_text(str(clock._zero_s))
launch.Clock = lambda: clock
main(arguments)
"""


class _WithKnownClock(Sitting):
    def _start(self, arguments, host):
        return fresh("-c", _SESSION, "run", *arguments, env=self.x.env)


def _press_at_random(x: XServer) -> dict[type, list[float]]:
    """Return the times of the keys and of the clicks."""
    xlib, xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    server = ctypes.c_void_p(xlib.XOpenDisplay(x.name.encode()))
    devices = {Key: (xtest.XTestFakeKeyEvent, _SPACE_KEYCODE), Press: (xtest.XTestFakeButtonEvent, 1)}
    rng = random.Random(0)
    times_s: dict[type, list[float]] = {Key: [], Press: []}
    for kind in (Key, Press) * EACH:
        send, code = devices[kind]
        for is_down in (True, False):
            time.sleep(rng.uniform(0.03, 0.08))
            send(server, code, is_down, 0)
            times_s[kind] += [time.perf_counter()] * is_down
            xlib.XFlush(server)
    xlib.XCloseDisplay(server)
    return times_s


def rows(data_dir: Path) -> list[Row]:
    with x_server(_DISPLAY_PX) as x, tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch)
        for name, settings in (("protocol.yaml", _PROTOCOL), ("rig.yaml", _RIG)):
            (study / name).write_text(json.dumps(settings), encoding="utf-8")
        journal = study / "data" / "p01" / "journal-001.jsonl"
        with _WithKnownClock(x, journal, Volunteer(), study, "--participant", "p01") as sitting:
            sitting.play(until=lambda: sitting.volunteer.screen.phase == "array")
            x.xdotool("mousemove", 5, 5)
            sent_s = _press_at_random(x)
            sitting.wait(lambda: sitting.count(Press) == EACH)
        zero_s = float((study / "zero.txt").read_text(encoding="utf-8"))
    found = []
    for kind, name in ((Key, "keys"), (Press, "clicks")):
        events = [each for each in sitting.entries if isinstance(each, kind)][-EACH:]
        errors_ms = 1000 * (zero_s + np.array([each.t_s for each in events]) - sent_s[kind])
        collected_ms = errors_ms + [1000 * each.lag_s for each in events]
        found += [
            Row(f"SD of the error of {EACH} {name} (ms)", None, errors_ms.std(ddof=1), at_most(1)),
            Row("Their mean / greatest error (ms)", None, [errors_ms.mean(), abs(errors_ms).max()]),
            Row("SD if timed when collected (ms)", None, collected_ms.std(ddof=1)),
        ]
    return found


if __name__ == "__main__":
    main(rows)
