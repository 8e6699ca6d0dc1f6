"""The line above an array: the score, and the clicks that are left."""

from gazeforage.protocols.trial_settings import TrialSettings
from gazeforage.stimuli.screen import Element, Number, Text

_NARROWEST = 20
"""In heights of text. Over a narrower array, the line reaches out on both sides."""


class StatusLine:
    def __init__(self, settings: TrialSettings) -> None:
        self._look = look = settings.look
        foraging = settings.foraging
        width = max(foraging.size_px[0], _NARROWEST * look.text_px)
        left = (foraging.size_px[0] - width) // 2
        labels = [(settings.texts.score, width // 4), (settings.texts.clicks_left, width * 4 // 5)]
        if foraging.max_clicks is None:
            labels = [(settings.texts.score, width // 2)]
        middle_px = -foraging.status_band_px // 2
        self._labels = [
            Text(text, left + x_px, middle_px, look.text_px, look.ink, look.page_px[0], "right")
            for text, x_px in labels
        ]

    def elements(self, score: int, clicks_left: int | None, *, warning: bool) -> list[Element]:
        look = self._look
        readings = ((score, look.warning if warning else look.ink), (clicks_left or 0, look.ink))
        numbers = [
            Number(value, label.x_px + look.text_px // 2, label.y_px, look.text_px, colour, "left")
            for label, (value, colour) in zip(self._labels, readings, strict=False)
        ]
        return [*self._labels, *numbers]
