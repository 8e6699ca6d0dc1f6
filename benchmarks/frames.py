"""The cost of a frame, and the growth of memory, in the real window on a virtual X display.

A scripted participant plays through the fake link at 1000 Hz. Time is virtual, so each frame does the work
of a 60 Hz display, however slowly the software renderer flips.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from table import Row, at_most, main

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from xserver import x_server


def measure(what: str, folder: str | None = None) -> dict[str, list[float]]:
    with x_server((1920, 1080)) as x, tempfile.TemporaryDirectory() as scratch:
        script = Path(__file__).with_name("measured_session.py")
        command = [sys.executable, str(script), what, folder or scratch]
        done = subprocess.run(command, env=x.env, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        found: dict[str, list[float]] = json.loads(done.stdout)
        return found


def _slowest(what: str, work_ms: list[float]) -> Row:
    measure = f"With {what}: 99th percentile of {len(work_ms):,} frames (ms)"
    return Row(measure, None, np.percentile(work_ms, 99), at_most(2))


def rows(data_dir: Path) -> list[Row]:
    frames, memory = measure("frames"), measure("memory")
    timed_ms = [ms for kind in ("plain", "click", "shuffle", "onset") for ms in frames[kind]]
    shuffle_ms, stims_ms = np.median(frames["shuffle"]), np.median(frames["image_stims"])
    resident_mb, first_block = memory["resident_mb"], int(memory["first_block"][0])
    gabors = measure("gabors")
    preparing_ms = sum(np.median(gabors[step]) for step in ("drawing", "listing", "uploading"))
    return [
        Row(f"Own work in a frame, median of {len(timed_ms):,} (ms)", None, np.median(timed_ms)),
        Row("Own work in a frame, 99th percentile (ms)", None, np.percentile(timed_ms, 99), at_most(2)),
        Row(
            "Median frame with a click / a shuffle / the onset (ms)",
            None,
            [np.median(frames[kind]) for kind in ("click", "shuffle", "onset")],
        ),
        Row("Moving and drawing 120 ImageStims (ms)", None, stims_ms, digits=1),
        Row("A shuffle frame, as a share of that", None, shuffle_ms / stims_ms, at_most(0.1), digits=3),
        Row(
            f"Most frames by which any of {len(frames['frames_late'])} shuffles missed its own",
            None,
            max(map(abs, frames["frames_late"])),
            at_most(0),
            digits=0,
        ),
        _slowest("105 drifting items", measure("drifting")["timed"]),
        _slowest("a blurred window on 1024 × 768 px", measure("window")["timed"]),
        _slowest("100 Gabors, each with its own rotation, of which 20 turn", gabors["timed"]),
        _slowest("100 such Gabors that drift", measure("drifting_gabors")["timed"]),
        Row("Preparing a trial of those 100 Gabors, median (ms)", None, preparing_ms, at_most(50), digits=1),
        Row("Trials in the memory run", None, len(resident_mb), digits=0),
        Row(
            "Peak growth of memory after the first block (MB)",
            None,
            max(resident_mb[first_block:]) - resident_mb[first_block - 1],
            at_most(50),
            digits=1,
        ),
    ]


if __name__ == "__main__":
    main(rows)
