"""The participant's screen and gaze, as the live page draws them."""

import base64
import threading
import time
from contextlib import suppress
from typing import Any

from msgspec import structs

from gazeforage.experiment.console.stills import as_jpeg
from gazeforage.experiment.lab.operator.channel import RunningLaunch
from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Size
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Picture, Screen

_MARGIN_PX = 60


class Mirror:
    """It uses the renderer that replays use. The page is sent a picture only when that has changed."""

    def __init__(self) -> None:
        self._study: Study | None = None
        self._renderer: Renderer | None = None
        self._drawn: Screen | None = None
        self._picture: dict[str, Any] = {}
        self._prepared: tuple[object, ...] = ()
        self._drawing = threading.Lock()

    def state(self, launch: RunningLaunch, study: Study | None, has_picture: str) -> dict[str, Any]:
        """`has_picture` names the one that the page already shows."""
        status, screen = launch.status, launch.screen
        state = structs.asdict(status) | {
            "seat": structs.asdict(launch.seat),
            "frame_time": launch.clock_zero + status.frame_s,
            "silent_s": time.time() - launch.clock_zero - status.frame_s,
            "spot": screen and screen.spot and structs.asdict(screen.spot),
            "picture": None,
        }
        if screen is not None and study is not None:
            with self._drawing, suppress(GazeforageError, KeyError):  # the study's files may have changed
                renderer = self._renderer_for(study, launch)
                picture = self._picture_of(
                    renderer, screen.at(status.frame_s, status.gaze_px), launch.seat.display_px
                )
                state["picture"] = {"name": has_picture} if picture["name"] == has_picture else picture
        return state

    def _renderer_for(self, study: Study, launch: RunningLaunch) -> Renderer:
        if self._renderer is None or study is not self._study:
            self._study, self._renderer = study, Renderer(study.gallery)
        if launch.coming != self._prepared:  # a scene takes too long to load once it is on the display
            self._prepared = launch.coming
            pictures = (getattr(each, "picture", each) for each in launch.coming)
            keys = [each.key for each in pictures if isinstance(each, Picture)]
            threading.Thread(
                target=lambda: [study.gallery.image(k) for k in keys if k in study.gallery], daemon=True
            ).start()
        return self._renderer

    def _picture_of(self, renderer: Renderer, frame: Screen, display_px: Size) -> dict[str, Any]:
        """The display's empty sides are left out, so that the task is drawn as large as can be."""
        if frame != self._drawn:
            size_px = (min(display_px[0], frame.size_px[0] + 2 * _MARGIN_PX), display_px[1])
            source = base64.b64encode(as_jpeg(renderer.render(frame, size_px))).decode()
            self._drawn = frame
            self._picture = {
                "name": str(time.time_ns()),
                "origin_px": frame.origin_px(size_px),
                "source": f"data:image/jpeg;base64,{source}",
            }
        return self._picture
