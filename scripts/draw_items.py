"""Draw docs/items.png: each shape, and some of what a kind's keys make of them."""

from pathlib import Path
from typing import get_args

import numpy as np

from gazeforage.protocols.tasks.items.kinds import Kind, appearance_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.appearance import Shape
from gazeforage.stimuli.items.pool import object_sources
from gazeforage.stimuli.render import GREY, Renderer
from gazeforage.stimuli.screen import LoneItem, Screen, Text

PITCH_PX = (104, 150)
ITEM_PX = 60
INK = (0, 0, 0)
WHITE = (255, 255, 255)
ROWS = [
    {shape: {"shape": shape} for shape in get_args(Shape)},
    {
        "text: R": {"text": "R"},
        "picture: owl": {"picture": "owl"},
        "colour: red": {"shape": "disc", "colour": "red"},
        "outline": {"shape": "diamond", "outline": True},
        "inside": {"shape": "diamond", "colour": "lime", "inside": {"shape": "bar"}},
        "width_px: 4": {"shape": "cross", "width_px": 4},
        "rotation: 30": {"shape": "bar", "rotation": 30},
        "offset: 0.3": {"shape": "T", "offset": 0.3},
        "offset: 0.3 ": {"shape": "L", "offset": 0.3},
        "size_px: 24": {"shape": "C", "size_px": 24},
        "period_px: 8": {"shape": "gabor", "period_px": 8},
    },
]

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    elements = []
    for row, kinds in enumerate(ROWS):
        for column, (label, keys) in enumerate(kinds.items()):
            x_px = PITCH_PX[0] * column + PITCH_PX[0] // 2
            y_px = PITCH_PX[1] * row + ITEM_PX
            elements.append(LoneItem(appearance_of(Kind(**keys), rng, ITEM_PX, INK), x_px, y_px))
            elements.append(Text(label, x_px, y_px + ITEM_PX, 14, WHITE, PITCH_PX[0]))
    size_px = (PITCH_PX[0] * len(ROWS[0]), PITCH_PX[1] * len(ROWS))
    picture = Renderer(Gallery(object_sources())).render(Screen("items", size_px, GREY, tuple(elements)))
    picture.save(Path(__file__).resolve().parents[1] / "docs" / "items.png", optimize=True)
