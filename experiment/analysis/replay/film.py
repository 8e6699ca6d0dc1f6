"""One trial's screens as they were, with what the participant did drawn over them."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from matplotlib import colormaps
from msgspec import structs
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from gazeforage.experiment.records.sessions.folders import Segment
from gazeforage.experiment.records.sessions.shown_screens import Showing
from gazeforage.protocols.planning.columns import Row
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Box, Point
from gazeforage.stimuli.prompts import Circle
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Screen
from gazeforage.stimuli.text.fonts import default_font

_MARGIN_PX = 16
_CAPTION_PX = 32
_OUTLINE_GAP_PX = 4
"""An outline is drawn inwards from this far out, so that it hides nothing of a small item."""
_GAZE, _TARGET, _REPORT = "#0072b2", "#009e73", "#d55e00"
_CLICKS = {"target": _TARGET, "distractor": _REPORT, "blank": "#555555"}
_CLICKED = {
    "target": "a click on a target",
    "distractor": "a click on a distractor",
    "blank": "a click on nothing",
}


def _with_every_item(screens: Sequence[Screen]) -> Screen:
    """Return the first of some screens of one layout, with each item of its array as that was first seen."""
    first = screens[0].without_window()
    array = first.array
    if array is None:
        return first
    over_time = zip(*(screen.array.cells for screen in screens if screen.array), strict=True)
    whole = structs.replace(array, cells=tuple(next(filter(None, looks), None) for looks in over_time))
    return structs.replace(first, elements=tuple(whole if each is array else each for each in first.elements))


class Film:
    """Times count from the onset of the array or scene, as in the tables, so the cue's are negative."""

    def __init__(
        self,
        segment: Segment,
        gallery: Gallery,
        trial: Row,
        fixations: Sequence[Row],
        clicks: Sequence[Row],
        maps: NDArray[np.float64] | None,
    ) -> None:
        if trial.get("onset_s") is None:
            raise GazeforageError(
                f"Trial {trial['trial']} was {trial['status']} before its stimulus appeared."
            )
        self._trial, self._fixations, self._clicks, self._maps = trial, fixations, clicks, maps
        self._showing = showing = Showing(segment, trial["trial"])
        self.start_s = round(showing.times_s[0] - trial["onset_s"], 6)
        self.end_s = showing.end_s - trial["onset_s"]
        areas = showing.areas(trial["onset_s"])
        self._targets = [area for area in areas if area.is_target or area.kind == "target"]
        shown = zip(showing.times_s, showing.screens, strict=True)
        first_layout = min((screen.layout for screen in showing.timed), default=0)
        shuffles_s = (t_s - trial["onset_s"] for t_s, screen in shown if screen.layout > first_layout)
        self._shuffle_s = round(next(shuffles_s, math.inf), 6)
        first = showing.screens[0]
        stage = (first.size_px[0] + 2 * _MARGIN_PX, first.size_px[1] + first.band_px + 2 * _MARGIN_PX)
        self._stage_px = (stage[0] + stage[0] % 2, stage[1] + stage[1] % 2)  # video codecs need even sides
        self._origin_px = first.origin_px(self._stage_px)
        self.size_px = (self._stage_px[0], self._stage_px[1] + _CAPTION_PX)
        self._renderer, self._font = Renderer(gallery), ImageFont.truetype(default_font(), 15)
        self._backdrop = lru_cache(maxsize=1)(self._draw_backdrop)

    @property
    def legend(self) -> list[tuple[str, str, str]]:
        """The shape, colour and meaning of each mark that this trial has."""
        outcomes = {click["outcome"] for click in self._clicks}
        marks = [("cross", _CLICKS[each], words) for each, words in _CLICKED.items() if each in outcomes]
        if self._fixations:
            marks.insert(0, ("disc", _GAZE, "a fixation, with its number"))
        if self._targets:
            marks.append(("box", _TARGET, "a target"))
        if self._trial.get("response_x_px") is not None:
            marks.append(("cross", _REPORT, "the place that was reported"))
        if self._trial.get("radius_px") is not None:
            marks.append(("ring", _REPORT, "the circle that was reported"))
        return marks

    def frame(self, t_s: float) -> Image.Image:
        """Return one moment, with the gaze and clicks on that layout so far. A window follows fixations."""
        places_px = [(each["x_px"], each["y_px"]) for each in self._fixations if each["onset_s"] <= t_s]
        screen = self._showing.frame(t_s + self._trial["onset_s"], places_px[-1] if places_px else None)
        return self._compose(screen, t_s, f"{t_s:.2f} s", report=False)

    def summary(self) -> Image.Image:
        """Return the stimulus with all that was done on it, and every item shown. A shuffle ends that."""
        timed = self._showing.timed
        is_shuffled = self._shuffle_s < math.inf
        note = "until the first shuffle" if is_shuffled else self._trial["end_reason"]
        if any(screen.drifts for screen in timed):
            note += ", items where they started"
        screen = _with_every_item([each for each in timed if each.layout == timed[0].layout])
        return self._compose(screen, self.end_s, note, report=True)

    def _compose(self, screen: Screen, t_s: float, note: str, *, report: bool) -> Image.Image:
        layout = screen.layout
        looking = screen.timed
        path = [
            f for f in self._fixations if looking and f["onset_s"] <= t_s and f["layout"] in (layout, None)
        ]
        latest = path[-1]["fixation"] if path and self._maps is not None else None
        image = self._backdrop(screen, latest).copy()
        draw = ImageDraw.Draw(image)
        self._draw_path(draw, path)
        for click in self._clicks:
            if looking and click["time_s"] <= t_s and click["layout"] == layout:
                self._draw_cross(draw, self._place(click), _CLICKS[click["outcome"]])
        trial = self._trial
        if report or isinstance(screen.prompt, Circle):
            self._draw_report(draw, is_summary=report)
        about = trial.get("scene") or trial.get("condition") or trial["task"]
        caption = f"{trial['participant']} · trial {trial['trial']} · {about} · {note}"
        draw.rectangle((0, self._stage_px[1], *self.size_px), "white")
        draw.text((_MARGIN_PX, self.size_px[1] - _CAPTION_PX // 2), caption, "black", self._font, "lm")
        return image

    def _draw_backdrop(self, screen: Screen, fixation: int | None) -> Image.Image:
        image = Image.new("RGB", self.size_px, "white")
        image.paste(self._renderer.render(screen, self._stage_px))
        if fixation is not None and self._maps is not None:
            levels = self._maps[fixation] - self._maps[fixation].min()
            heat = colormaps["inferno"](levels / (levels.max() or 1), alpha=0.55, bytes=True)
            overlay = Image.fromarray(heat).resize(screen.size_px, Image.Resampling.BILINEAR)
            image.paste(overlay, self._origin_px, overlay)
        return image

    def _place(self, row: Row, prefix: str = "") -> Point:
        return row[f"{prefix}x_px"] + self._origin_px[0], row[f"{prefix}y_px"] + self._origin_px[1]

    def _draw_path(self, draw: ImageDraw.ImageDraw, path: Sequence[Row]) -> None:
        places = [self._place(fixation) for fixation in path]
        if len(places) > 1:
            draw.line(places, "white", 5)
            draw.line(places, _GAZE, 3)
        for fixation, place in zip(path, places, strict=True):
            draw.circle(place, 16 if fixation is path[-1] else 12, _GAZE, "white", 2)
            draw.text(place, str(fixation["fixation"]), "white", self._font, "mm")

    def _draw_cross(self, draw: ImageDraw.ImageDraw, at: Point, colour: str) -> None:
        x, y = at
        for ink, width in (("white", 7), (colour, 4)):
            for dx, dy in ((1, 1), (1, -1), (-1, 1), (-1, -1)):  # open in the middle, where a fixation may be
                draw.line((x + 10 * dx, y + 10 * dy, x + 22 * dx, y + 22 * dy), ink, width)

    def _first_target_boxes(self) -> Iterable[Box]:
        latest_first = sorted(self._targets, key=lambda area: -area.from_s)
        return {area.number: area.box for area in latest_first if area.from_s < self._shuffle_s}.values()

    def _last_target_boxes(self) -> Iterable[Box]:
        gone_s = self._trial.get("duration_s") or 0.0
        return [area.box_at(gone_s) for area in self._targets if area.to_s >= gone_s]

    def _draw_report(self, draw: ImageDraw.ImageDraw, *, is_summary: bool) -> None:
        """Outline each target, and draw any place and circle that were reported."""
        trial = self._trial
        left, top = self._origin_px
        for box in self._first_target_boxes() if is_summary else self._last_target_boxes():
            x0, y0, x1, y1 = box.grown(_OUTLINE_GAP_PX).corners
            for ink, width, grow in (("white", 5, 1), (_TARGET, 3, 0)):
                draw.rectangle(
                    (left + x0 - grow, top + y0 - grow, left + x1 + grow, top + y1 + grow), None, ink, width
                )
        if trial.get("response_x_px") is not None:
            at = self._place(trial, "response_")
            self._draw_cross(draw, at, _REPORT)
            if is_summary and trial.get("radius_px") is not None:
                draw.circle(at, trial["radius_px"] + 2, None, "white", 5)
                draw.circle(at, trial["radius_px"] + 1, None, _REPORT, 3)
