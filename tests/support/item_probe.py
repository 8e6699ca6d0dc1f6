"""Draw items in the real window, and save what it holds beside what the renderer and PsychoPy give.

python item_probe.py STUDY OUT
"""

import json
import sys
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from gazeforage.experiment.lab.display import timing
from gazeforage.experiment.lab.display.opening import open_display
from gazeforage.experiment.study.loading import load_study
from gazeforage.stimuli.items import atlas
from gazeforage.stimuli.items.appearance import Appearance, Shape
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.items.patterns import Noise
from gazeforage.stimuli.items.pool import object_sources
from gazeforage.stimuli.render import GREY, Renderer
from gazeforage.stimuli.screen import GazeWindow, LoneItem, Screen

SIZE_PX = (1040, 560)
BLUE = (20, 40, 200)
GABORS = [
    Appearance(128, "gabor", period_px=16),
    Appearance(128, "gabor", rotation=30, period_px=21.5, contrast=0.5, phase=0.25),
    Appearance(90.5, "gabor", rotation=-70, period_px=12, contrast=0.8, phase=0.6),
]


def every_item():
    items = [Appearance(48, shape, colour=BLUE) for shape in get_args(Shape) if shape != "gabor"]
    items += [
        Appearance(48, "gabor", contrast=0.4),
        Appearance(48, text="R", colour=BLUE),
        Appearance(48, picture="object/owl"),
        Appearance(48, "diamond", colour=(0, 255, 0), inside=Appearance(24, "bar", colour=(0, 0, 0))),
    ]
    ways = [{}, {"rotation": 30}, {"rotation": 90, "size_px": 31.5}, {"rotation": 200, "size_px": 12.25}]
    ways += [{"outline": True}, {"outline": True, "rotation": 45, "size_px": 25.7}, {"offset": 0.4}]
    cells = [replace(item, **way) for way in ways for item in items]
    corners = [(14 + 73 * column, 20 + 76 * row) for row in range(len(ways)) for column in range(len(items))]
    return Scatter(SIZE_PX, 51, tuple(cells), tuple(corners))


def capture(name):
    window.win.getMovieFrame(buffer="back").convert("RGB").save(out / f"{name}.png", compress_level=1)
    window.win.movieFrames.clear()


def compare(name, *elements, background=GREY):
    screen = Screen("array", SIZE_PX, background, elements)
    window.draw(screen)
    capture(f"{name}.window")
    renderer.render(screen, window.size_px).save(out / f"{name}.renderer.png", compress_level=1)


def uploads_in_showing(array, changed):
    from pyglet import gl

    window.prepare([array, changed], BLUE)
    uploads = []
    upload = gl.glTexImage2D
    gl.glTexImage2D = lambda *arguments: uploads.append(upload(*arguments))
    half_way = replace(array, cells=(None, *array.cells[1:50], *changed.cells[50:]))
    for each in (array, half_way, changed):
        window.draw(Screen("array", SIZE_PX, BLUE, (each,)))
    prepared = len(uploads)
    window.draw(Screen("array", SIZE_PX, BLUE, (replace(array, cells=(GABORS[0], *array.cells[1:])),)))
    gl.glTexImage2D = upload
    return {"prepared": prepared, "unprepared": len(uploads) - prepared}


def draw_grating(number, gabor):
    from psychopy import visual

    window.draw(Screen("blank", SIZE_PX, GREY))
    grating = visual.GratingStim(
        window.win,
        "sin",
        "gauss",
        "pix",
        size=gabor.size_px,
        sf=1 / gabor.period_px,
        ori=gabor.rotation,
        phase=gabor.phase,
        contrast=gabor.contrast,
        texRes=1024,
        interpolate=True,
    )
    grating.draw()
    capture(f"grating{number}")


if __name__ == "__main__":
    folder, out = map(Path, sys.argv[1:])
    study = load_study(folder)
    study.gallery._sources |= object_sources()
    window = open_display(study, timing.Clock())
    items = every_item()
    noisy = replace(items, noise=Noise(0.15, seed=1))
    renderer = Renderer(study.gallery, study.rig.gamma)
    compare("linearised", noisy, LoneItem(GABORS[0], 500, -70))
    window.prepare([], GREY)
    renderer = window._painter._renderer = Renderer(study.gallery)  # PsychoPy's grating is not linearised
    compare("items", items)
    compare("on-a-colour", items, LoneItem(GABORS[0], 500, -70), background=(150, 110, 90))
    compare("on-noise", noisy)
    drifting = replace(noisy, velocities_px_s=((-20.0, 7.0),) * len(items.cells), since_s=0.0)
    compare("drifting", drifting.at(0.2))
    compare("drifted", drifting.at(0.5))
    compare("window", GazeWindow(noisy, 150, "outside", None, (800.25, 100.5)), background=(90, 90, 90))
    compare("scotoma", GazeWindow(items, 150, "inside", None, (30.0, 500.0)), background=(90, 90, 90))
    compare("blurred", GazeWindow(items, 150, "outside", 6, (400.0, 300.0)))
    compare("eye-lost", GazeWindow(items, 150, "inside", None, None), background=(90, 90, 90))
    for number, gabor in enumerate(GABORS):
        compare(f"gabor{number}", LoneItem(gabor, SIZE_PX[0] // 2, SIZE_PX[1] // 2))
        draw_grating(number, gabor)
    turned = replace(noisy, cells=tuple(replace(item, rotation=7) for item in items.cells))
    (out / "uploads.json").write_text(json.dumps(uploads_in_showing(noisy, turned)), encoding="utf-8")
    atlas._PAGE_PX = 256
    compare("many-pages", items, background=(200, 200, 200))
    window.close()
