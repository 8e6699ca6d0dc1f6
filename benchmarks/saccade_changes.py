"""The share of changes that falls inside their saccade, with real recordings played through the fake link.

    python benchmarks/saccade_changes.py FOLDER_OF_RECORDINGS

The real frame loop and rules run in virtual time. The link reports a saccade's start after 4 ms, which is
what SR Research gives as typical, and a frame takes 1 ms to draw. A change counts from its flip, so the
display's own delay comes on top. Blinks are left out.
"""

import json
import math
import sys
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

import pytest
from saccade_detection import stretches_in, true_saccades

# isort: split
from recordings import Stretch
from virtual_lab import EYELINK, VirtualDisplay, VirtualLab
from volunteer import SPACE, Volunteer

from gazeforage.experiment import read_tables

PIECE_S = 6
N_CHANGES = 32
DRAWING_S = 0.001
BINS_DEG = (0, 1, 2, 4, 8, math.inf)


class Watcher(Volunteer):
    def see(self, screen):
        self.screen, self._seen = screen, self._seen + 1

    def _memorise(self, screen):
        yield SPACE


def pieces_of(stretches):
    """Yield a trial's worth of one eye at a time, from 1 ms, with the saccades that lie whole in it."""
    for stretch, px_per_deg in stretches:
        eye = stretch.eyes[0]
        truth = true_saccades(stretch, eye, px_per_deg)
        for from_ms in range(0, int(stretch.samples[-1][0]), 1000 * PIECE_S):
            to_ms = from_ms + 1000 * PIECE_S - 200
            inside = [each for each in truth if from_ms < each.start_ms and each.end_ms < to_ms]
            piece = Stretch((1,), stretch.rate_hz)
            piece.samples = [(t - from_ms, {1: at[eye]}) for t, at in stretch.samples if from_ms < t < to_ms]
            piece.events = [
                (name, 1, start - from_ms, end - from_ms, place)
                for name, its_eye, start, end, place in stretch.events
                if its_eye == eye and any(each.start_ms <= start <= each.end_ms for each in inside)
            ]
            if inside:
                yield piece, {each.start_ms - from_ms: each for each in inside}


def write_study(folder, n_trials, refresh_hz, **rig):
    changes = [
        {"when": {"saccade": n}, "kinds": ["other"], "set": {"rotation": 90 * (n % 2)}}
        for n in range(1, N_CHANGES + 1)
    ]
    search = {
        "array": {"size": 2, "kinds": {"target": {"shape": "T"}, "other": {"shape": "bar"}}},
        "changes": changes,
        "cue": "none",
        "budgets": None,
        "stop_on_target": False,
        "time_limit_s": PIECE_S,
        "reports": [],
    }
    protocol = {"version": 3, "blocks": [{"task": "search", "trials": n_trials}], "search": search}
    rig = {"version": 1, "refresh_hz": refresh_hz, **EYELINK, **rig}
    for name, settings in (("protocol.yaml", protocol | {"goodbye_s": 0}), ("rig.yaml", rig)):
        Path(folder, name).write_text(json.dumps(settings), encoding="utf-8")


def play(folder, pieces, patch):
    """Return the lab, and each row of `changes` with the EyeLink's own saccade that set it off."""
    lab = VirtualLab(folder, patch, gaze=lambda trial: pieces[trial - 1][0], rate_hz=1000)
    draw = VirtualDisplay.draw
    patch(VirtualDisplay, "draw", lambda *arguments: (lab.time.sleep(DRAWING_S), draw(*arguments)))
    lab.run(volunteer=Watcher())
    pairs = []
    for row in read_tables(folder).changes.itertuples():
        saccades = pieces[row.trial - 1][1]
        began_ms = 1000 * (row.time_s - row.lag_s)
        pairs.append((row, saccades[min(saccades, key=lambda start_ms: abs(start_ms - began_ms))]))
    return lab, pairs


def main(recordings):
    pieces = list(pieces_of(stretches_in(recordings)))
    names = [f"{low} to {high}°" if high < math.inf else f"over {low}°" for low, high in pairwise(BINS_DEG)]
    print("| Display | Median lag | Longest | " + " | ".join(names) + " |\n" + "| --- " * 8 + "|")
    for refresh_hz in (60, 144, 240):
        with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
            write_study(folder, len(pieces), refresh_hz)
            pairs = [pair for pair in play(folder, pieces, patch.setattr)[1] if not pair[1].is_blink]
        inside = defaultdict(list)
        for row, saccade in pairs:
            inside[sum(saccade.amplitude_deg >= low for low in BINS_DEG)].append(bool(row.inside_saccade))
        lags_ms = [1000 * row.lag_s for row, _ in pairs]
        shares = (f"{fmean(inside[n]):.0%} of {len(inside[n])}" for n in range(1, len(BINS_DEG)))
        print(
            f"| {refresh_hz} Hz | {median(lags_ms):.1f} ms | {max(lags_ms):.1f} ms | {' | '.join(shares)} |"
        )


if __name__ == "__main__":
    main(sys.argv[1])
