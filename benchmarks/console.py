"""What a console costs the frame loop, and how far its mirror is behind.

Frames are measured as in `frames.py`. The mirror is measured in real time, in Chromium, while a volunteer
forages in the real window: at each of the page's frames, the age of the session's frame that it shows.
"""

import json
import signal
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from frames import measure
from human_foraging import write_study
from table import Row, at_most, main

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from lab_console import Seated, browser_page, console
from volunteer import Volunteer
from xserver import x_server

from gazeforage.experiment import init_study, list_designs
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.status import Command

_AGES_MS = """async () => {
  const ages = [];
  for (const end = Date.now() + 20000; Date.now() < end; ) {
    await new Promise(requestAnimationFrame);
    ages.push(Date.now() - 1000 * document.getElementById("mirror").dataset.frameTime);
  }
  return ages;
}"""
_HAS_NEW_SCREENS = """() => {
  const first = [...document.querySelectorAll(".still img")].slice(0, 3);
  const areNew = first.length && first.every((image) => image.naturalWidth && !image.dataset.seen);
  if (areNew) first.forEach((image) => (image.dataset.seen = "yes"));
  return areNew;
}"""


@contextmanager
def _watched(study: Path, *, stalls: bool) -> Iterator[None]:
    """Ask a console for the live state as its page does. One that stalls is frozen once it has seen gaze."""
    is_over, n_seen = threading.Event(), 0

    def ask() -> None:
        nonlocal n_seen
        while not (study / "protocol.yaml").exists():
            time.sleep(0.1)
        with console(study) as running:
            has = ""
            while not is_over.wait(0.015):
                address = running.address.replace("/?", f"/api/live?has={has}&")
                with suppress(OSError), urllib.request.urlopen(address, timeout=5) as reply:
                    session = json.load(reply).get("session") or {}
                    has = (session.get("picture") or {}).get("name", "")
                    n_seen += session.get("phase") == "array"
                if stalls and n_seen:
                    running.process.send_signal(signal.SIGSTOP)
                    is_over.wait()

    (thread := threading.Thread(target=ask)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
    if not n_seen:
        raise RuntimeError("The console never saw the session.")


def _frame_ms(how: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        if how == "no":
            frames = measure("frames", folder)
        else:
            with _watched(Path(folder, "study"), stalls=how == "a stalled"):
                frames = measure("frames", folder)
    work_ms = [ms for kind in ("plain", "click", "shuffle", "onset") for ms in frames[kind]]
    return np.percentile(work_ms, [50, 99]).tolist()


def _mirror_ms() -> list[float]:
    with tempfile.TemporaryDirectory() as scratch, x_server((1060, 840)) as x, browser_page() as page:
        blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
        foraging = {"cell_px": 48, "time_limit_s": 120, "learn": "show"}
        study = write_study(Path(scratch, "study"), blocks=blocks, foraging=foraging).folder
        rig = {
            "version": 1,
            "size_px": [1060, 840],
            "width_cm": 30,
            "vsync": False,
            "eyelink": {"address": "127.0.0.1"},
        }
        (study / "rig.yaml").write_text(json.dumps(rig), encoding="utf-8")
        with console(study, x) as running:
            page.goto(running.address)
            page.get_by_label("Id", exact=True).fill("p01")
            page.get_by_role("button", name="Start", exact=True).click()
            seat = Seated(x, study / "data" / "p01" / "journal-001.jsonl", Volunteer())
            seat.play(until=lambda: seat.volunteer.screen.phase == "array")
            ages_ms = page.evaluate(_AGES_MS)
            running_launch(study).send(Command("stop_now"))
            while running_launch(study):
                time.sleep(0.1)
    return np.percentile(ages_ms, [50, 99]).tolist()


def _edit_s(design: str) -> float:
    """Return the time from an edit until the cells and the first screens of the new design are shown."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        browser_page() as page,
        console(init_study(Path(scratch, "study"), design=design)) as running,
    ):
        page.goto(running.address.replace("/?", "/design?"))
        page.wait_for_function(_HAS_NEW_SCREENS)
        page.wait_for_timeout(2000)  # for the rest of the first screens
        protocol = page.get_by_role("textbox", name="Protocol")
        text = protocol.input_value() + "goodbye_s: 2\n"
        start_s = time.perf_counter()
        protocol.fill(text)
        page.wait_for_function(_HAS_NEW_SCREENS)
        return time.perf_counter() - start_s


def rows(data_dir: Path) -> Iterator[Row]:
    without_ms = np.array(_frame_ms("no"))
    for how in ("an attached", "a stalled"):
        ratios = (np.array(_frame_ms(how)) / without_ms).tolist()
        what = f"Own work in a frame with {how} console, over that with none: median / 99th percentile"
        yield Row(what, None, ratios, at_most(1.1))
    yield Row("Age of the mirror: median / 99th percentile, ms", None, _mirror_ms(), at_most(150), 0)
    edits_s = [_edit_s(design) for design in list_designs()]
    what = "From an edit to its screens, over the gallery: median / longest, s"
    yield Row(what, None, [float(np.median(edits_s)), max(edits_s)], at_most(2))


if __name__ == "__main__":
    main(rows)
