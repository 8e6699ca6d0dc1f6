"""What the window draws over the task's screens, in display pixels."""

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.operator.controls import OperatorControls
from gazeforage.experiment.lab.trackers.base import LabContext, Tracker
from gazeforage.experiment.study.rig import Photodiode
from gazeforage.protocols.play.stage import no_gaze_notice
from gazeforage.stimuli.geometry import Box, Colour, Size
from gazeforage.stimuli.screen import Disc, Element, Outline, Ring, Screen, Text

_MARKER: Colour = (255, 40, 160)
_MARKER_RADIUS_PX, _MARKER_LINE_PX = 20, 4
_BANNER: Colour = (255, 236, 150)
_BANNER_INK: Colour = (20, 20, 20)
_BANNER_TEXT_PX = 22
"""In real pixels, however much the display is shrunk."""
_CLICK: Colour = (0, 230, 118)


def _patch(photodiode: Photodiode, display_px: Size, colour: Colour) -> Outline:
    """Return a filled square: the outline, half its side wide, of a box with no size."""
    half_px = -(-photodiode.side_px // 2)
    x_px = half_px if "left" in photodiode.corner else display_px[0] - half_px
    y_px = half_px if "top" in photodiode.corner else display_px[1] - half_px
    return Outline(Box(x_px, y_px, 0, 0), half_px, colour)


class Overlays:
    def __init__(self, context: LabContext, tracker: Tracker, controls: OperatorControls) -> None:
        self._tracker = tracker
        self._controls = controls
        self._protocol = context.study.protocol
        self._display_px = context.display.size_px
        self._text_px = round(_BANNER_TEXT_PX / context.display.scale)
        photodiode = context.study.rig.photodiode
        self._patches = (
            [_patch(photodiode, self._display_px, (c, c, c)) for c in (0, 255)] if photodiode else []
        )

    def elements(self) -> list[Element]:
        """Return those that can appear in a timed frame."""
        return [*self._patches]

    def over(self, screen: Screen, before: OnDisplay | None) -> list[Element]:
        """Return what goes on a screen that is about to replace `before`."""
        extras: list[Element] = []
        if self._patches:
            last = screen if before is None or not before.screen.timed else before.screen
            has_changed = (last.layout, last.n_changes) != (screen.layout, screen.n_changes)
            extras.append(self._patches[screen.shows_stimulus and not has_changed])
        if self._controls.timed_out and screen.spot:
            extras.append(no_gaze_notice(self._protocol, self._display_px, screen.ink))
        if self._tracker.is_rehearsal:
            if self._tracker.marker_px and before is not None:
                extras.append(Ring(*self._tracker.marker_px, _MARKER_RADIUS_PX, _MARKER_LINE_PX, _MARKER))
            if screen.timed:
                extras += (Disc(*at_px, 3 + n / 2, _MARKER) for n, at_px in enumerate(self._tracker.trail_px))
                extras += (Ring(*at_px, 14, 5, _CLICK) for at_px in self._tracker.clicks_px)
            status = self._controls.status
            explanation = "" if screen.timed else self._tracker.explanation
            words = status.prompt or status.alert or explanation
            if words:
                extras += self._banner(words)
        return extras

    def _banner(self, words: str) -> list[Element]:
        """Return dark words on a pale band along the top of the display."""
        width = self._display_px[0]
        middle_px = self._text_px * 3 // 2
        band = Outline(Box(0, middle_px, width, 0), middle_px, _BANNER)
        return [band, Text(words, width // 2, middle_px, self._text_px, _BANNER_INK, width)]
