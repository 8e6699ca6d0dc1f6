"""Draw every kind of screen in the real window, and save what it holds beside what the renderer gives.

python window_probe.py STUDY OUT
"""

import json
import sys
from pathlib import Path

from fake_link import ADDRESS, FakeLink, Host
from msgspec import structs
from virtual_lab import VirtualLab

from gazeforage.experiment.lab.display import timing
from gazeforage.experiment.lab.display.opening import open_display
from gazeforage.experiment.lab.trackers.eyelink.tracker import open_graphics
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.items.cutouts import shape_source
from gazeforage.stimuli.items.pool import object_sources
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import GazeWindow, Ring


def capture(window, screen, name):
    window.draw(structs.replace(screen, pointer="hidden"))
    window.win.getMovieFrame(buffer="back").convert("RGB").save(out / f"{name}.window.png", compress_level=1)
    window.win.movieFrames.clear()
    window.flip()
    renderer.render(screen, window.size_px).save(out / f"{name}.renderer.png", compress_level=1)


def error_of(function, *arguments):
    try:
        function(*arguments)
    except GazeforageError as error:
        return str(error)
    return None


def show_a_target(keys):
    with window.lent(), graphics.in_use(keys):
        link._show_target(200, 300, 0.05)


if __name__ == "__main__":
    folder, out = map(Path, sys.argv[1:])
    lab = VirtualLab(folder, setattr)
    lab.run(tracker="mouse")
    screens = {screen.phase: screen for screen in lab.volunteer.screens}
    screens["array-at-the-end"] = lab.volunteer.last_array
    ring = Ring(1000.5, 20.25, 901, 5, (10, 60, 200))
    screens["wide-ring"] = structs.replace(screens["radius"], elements=(ring,))

    picture = screens["scene"].elements[0]
    for name, gaze_window in {
        "window": GazeWindow(picture, 140, "outside", None, (400.25, 300.5)),
        "scotoma-at-the-edge": GazeWindow(picture, 70, "inside", 12, (20.0, 750.0)),
        "eye-lost": GazeWindow(picture, 70, "inside", 12, None),
    }.items():
        screens[name] = structs.replace(screens["scene"], elements=(gaze_window,))
    keys = ("shape/red triangle", "object/owl", None, lab.study.gallery.keys("item")[0])
    scatter = Scatter((752, 752), 61, keys, ((10, 10), (40, 31), (0, 0), (691, 300)))
    screens["scatter"] = structs.replace(screens["array"], elements=(scatter,))
    sources = {keys[0]: shape_source("triangle", (255, 0, 0)), **object_sources()}
    lab.study.gallery._sources |= sources
    window, renderer = open_display(lab.study, timing.Clock()), Renderer(lab.study.gallery)
    for name, screen in screens.items():
        capture(window, screen, name)

    link = FakeLink(Host(folder / "host").install(setattr), ADDRESS)
    graphics = open_graphics(link, window.win, lab.study)
    found = {}
    window.draw(screens["array"])
    show_a_target(list)
    window.draw(screens["array"])
    found["arrow_after_calibration"] = window.win.mouseVisible
    for name in ("array", "radius"):
        capture(window, screens[name], f"{name}-after-calibration")
    found["failing_callback"] = error_of(show_a_target, lambda: 1 / 0)
    window.close()
    (out / "found.json").write_text(json.dumps(found), encoding="utf-8")
