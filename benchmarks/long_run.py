"""Ten real minutes of drifting items at 240 Hz: does memory grow, and is garbage collected in a trial?

Unlike `frames.py`, this runs on the real clock, so give it a quiet machine. The display is small, so that
the software renderer keeps up. `long_session.py` is the session.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from table import Row, at_least, at_most, markdown

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from xserver import x_server

REFRESH_HZ = 240
DISPLAY_PX = (320, 240)
N_TRIALS = 20
WARM_UP_TRIALS = 3
"""Caches fill during these, so growth counts from the last of them."""


def measure(minutes: float) -> dict:
    with x_server(DISPLAY_PX) as x, tempfile.TemporaryDirectory() as scratch:
        script = Path(__file__).with_name("long_session.py")
        command = [sys.executable, str(script), str(60 * minutes / N_TRIALS), scratch]
        done = subprocess.run(command, env=x.env, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)


def _growth(of_each_trial: list[float]) -> float:
    return max(of_each_trial[WARM_UP_TRIALS:]) - of_each_trial[WARM_UP_TRIALS - 1]


def rows(minutes: float) -> list[Row]:
    found = measure(minutes)
    shown_s = found["n_refreshes"] / REFRESH_HZ
    work_ms = found["work_ms"]
    return [
        Row(
            "Minutes with drifting items on the display",
            None,
            shown_s / 60,
            at_least(0.99 * minutes),
            digits=1,
        ),
        Row("Frames / clicks in them", None, [len(work_ms), found["n_clicks"]], digits=0),
        Row("Frames a second", None, len(work_ms) / shown_s, at_least(0.95 * REFRESH_HZ), digits=1),
        Row("Own work in a frame, median (ms)", None, np.median(work_ms)),
        Row("Own work in a frame, 99th percentile (ms)", None, np.percentile(work_ms, 99), at_most(2)),
        Row("Garbage collections in a trial", None, found["collections_in_trials"], at_most(0), digits=0),
        Row("Most objects freed by one between trials", None, max(found["freed_between_trials"]), digits=0),
        Row("Peak growth of resident memory (MB)", None, _growth(found["resident_mb"]), at_most(5), digits=1),
        Row("The journal, which is also kept in memory (MB)", None, found["journal_mb"], digits=1),
        Row(
            "Peak growth of Python's blocks of memory",
            None,
            _growth(found["blocks"]),
            at_most(5000),
            digits=0,
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help=f"in all {N_TRIALS} trials together")
    print(markdown(rows(parser.parse_args().minutes)))
