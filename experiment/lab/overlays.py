"""What the window draws over the task's screens, in display pixels."""

from gazeforage.experiment.lab.desk import Desk
from gazeforage.experiment.lab.display import OnDisplay
from gazeforage.experiment.lab.gaze import STIMULI, Booth, GazeSource
from gazeforage.experiment.study.rig import Photodiode
from gazeforage.stimuli.geometry import Box, Colour, Size
from gazeforage.stimuli.screen import Element, Grid, Outline, Ring, Screen, Text

_MARKER: Colour = (255, 40, 160)
_MARKER_RADIUS_PX, _MARKER_LINE_PX = 20, 4
_PROMPT_PX = 18


def _patch(photodiode: Photodiode, display_px: Size, colour: Colour) -> Outline:
    """Return a filled square: the outline, half its side wide, of a box with no size."""
    half_px = -(-photodiode.side_px // 2)
    x_px = half_px if "left" in photodiode.corner else display_px[0] - half_px
    y_px = half_px if "top" in photodiode.corner else display_px[1] - half_px
    return Outline(Box(x_px, y_px, 0, 0), half_px, colour)


def _layout(screen: Screen) -> int | None:
    return next((element.layout for element in screen.elements if isinstance(element, Grid)), None)


class Overlays:
    def __init__(self, booth: Booth, gaze: GazeSource, desk: Desk) -> None:
        self._gaze, self._desk = gaze, desk
        protocol, photodiode, size_px = (
            booth.study.protocol,
            booth.study.rig.photodiode,
            booth.display.size_px,
        )
        look, (width, height) = protocol.look, size_px
        self._no_gaze = Text(
            protocol.texts.no_gaze, width // 2, look.text_px * 2, look.text_px, look.ink, width
        )
        self._prompt_at = (width // 2, height - _PROMPT_PX * 2, _PROMPT_PX, _MARKER, width)
        self._patches = [_patch(photodiode, size_px, (c, c, c)) for c in (0, 255)] if photodiode else []

    def elements(self) -> list[Element]:
        """Return those that can appear in a timed frame."""
        return [*self._patches]

    def over(self, screen: Screen, before: OnDisplay | None) -> list[Element]:
        """Return what goes on a screen that is about to replace `before`."""
        extras: list[Element] = []
        if self._patches:
            shuffle = before is not None and _layout(before.screen) not in (None, _layout(screen))
            extras.append(self._patches[screen.phase in STIMULI and not shuffle])
        if self._desk.timed_out and screen.spot:
            extras.append(self._no_gaze)
        if not self._gaze.is_tracker:  # the person at the window is the operator
            if self._gaze.marker_px and before is not None:
                extras.append(Ring(*self._gaze.marker_px, _MARKER_RADIUS_PX, _MARKER_LINE_PX, _MARKER))
            if prompt := self._desk.status.prompt or self._desk.status.alert:
                extras.append(Text(prompt, *self._prompt_at))
        return extras
