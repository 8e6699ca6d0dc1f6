"""A design's screens as small pictures, found without playing it."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageStat
from scipy.ndimage import gaussian_filter

from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.screens import screens_of_study
from gazeforage.protocols.planning.design import described, groups_of
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.protocols.planning.task import screens_of_trial
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Screen

_MARGIN_PX = 40
_EMBLEM_PX = 480
_DETAIL_PX = 300
_SHRUNK_BY = 6
_FAINTEST = 6
"""The SD of its colours below which a shrunken picture looks empty."""


class Still(NamedTuple):
    label: str
    screen: Screen


def as_jpeg(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=85)
    return content.getvalue()


def stimulus_stills(study: Study, most: int) -> list[Still]:
    """Return the stimulus of the first trial in each cell, for slot 1 of each group."""
    stills: dict[str, Still] = {}
    for group in groups_of(study.protocol):
        plan = Plan(study.protocol, study.catalogue, 1, group)
        for block in sorted(plan.blocks, key=lambda block: (block.design.entry.practice, block.design.index)):
            entry = block.design.entry
            firsts = {
                id(cell): (number, cell)
                for number, cell in [*zip(block.trials, block.cells, strict=True)][::-1]
            }
            for number, cell in filter(None, (firsts.get(id(cell)) for cell in block.design.cells)):
                label = ", ".join(filter(None, (entry.condition, described(cell.levels)))) or entry.task
                if label not in stills and len(stills) < most:
                    screens = screens_of_trial(task_of(block), plan.trial(block, number))
                    shown = next((screen for screen in screens if screen.shows_stimulus), None)
                    stills |= {label: Still(label, shown)} if shown else {}
    return list(stills.values())


def other_stills(study: Study) -> list[Still]:
    """Return the first screen of each kind, in about the order in which a participant meets them."""
    stills: dict[str, Still] = {}
    for screen, *_ in screens_of_study(study):
        if screen.elements:
            stills.setdefault(screen.phase, Still(screen.phase.replace("_", " "), screen))
    return list(stills.values())


def _rendered(study: Study, screen: Screen) -> Image.Image:
    """Return a screen without the display's empty sides. A gaze window lies on its middle."""
    width, height = screen.size_px
    size_px = (width + 2 * _MARGIN_PX, height + screen.band_px + 2 * _MARGIN_PX)
    return Renderer(study.gallery).render(screen.at(0.0, (width / 2, height / 2)), size_px)


def drawn(study: Study, screen: Screen, longest_px: int) -> bytes:
    image = _rendered(study, screen)
    image.thumbnail((longest_px, longest_px))
    return as_jpeg(image)


def emblem(study: Study) -> bytes:
    """Return a JPEG that stands for a design. Where its items would vanish when small, it is a detail."""
    image = _rendered(study, stimulus_stills(study, most=60)[-1].screen)
    if max(ImageStat.Stat(image.reduce(_SHRUNK_BY)).stddev) < _FAINTEST:
        levels = np.asarray(image.convert("L"), float)
        busy = gaussian_filter(abs(levels - np.median(levels)), _DETAIL_PX / 10)
        y, x = map(int, np.unravel_index(busy.argmax(), busy.shape))
        left = min(max(0, x - _DETAIL_PX // 2), image.width - _DETAIL_PX)
        top = min(max(0, y - _DETAIL_PX // 2), image.height - _DETAIL_PX)
        image = image.crop((left, top, left + _DETAIL_PX, top + _DETAIL_PX))
    image.thumbnail((_EMBLEM_PX, _EMBLEM_PX))
    return as_jpeg(image)
