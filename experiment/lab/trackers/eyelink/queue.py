"""From the link's queue to samples and the events of the rules."""

import math
from collections.abc import Iterable
from typing import Any

from gazeforage.experiment.lab.trackers.stream import SampleStream
from gazeforage.experiment.records.journal.samples import Sample
from gazeforage.protocols.play.events import Blink, Event, Fixation, Saccade, SaccadeBegan
from gazeforage.stimuli.geometry import Point

_STARTBLINK, _ENDBLINK, _STARTSACC, _ENDSACC, _ENDFIX, _LOST_DATA, _SAMPLE = 3, 4, 5, 6, 8, 63, 200
_MISSING = 32767  # the link gives -32768, and a file 1e8


def seen(gaze_px: Iterable[float]) -> bool:
    return all(abs(each) < _MISSING for each in gaze_px)


class LinkQueue:
    """Reads one stretch of recording. Only the events of the stream's eye are passed on."""

    def __init__(self, host: Any, stream: SampleStream, now_s: float) -> None:
        self.lost_data = False
        """Whether the queue has overflowed."""
        self.heard_s = now_s
        """When a sample last arrived."""
        self._host, self._stream = host, stream
        self._blink_began_ms = -math.inf

    def drain(self, now_s: float) -> list[Event]:
        host = self._host
        events: list[Event] = []
        samples: list[Sample] = []
        while kind := host.getNextData():
            if kind == _SAMPLE:
                self.heard_s = now_s
                item = host.getFloatData()
                if item.isLeftSample():
                    samples.append(_sample(item.getTime(), 0, item.getLeftEye()))
                if item.isRightSample():
                    samples.append(_sample(item.getTime(), 1, item.getRightEye()))
            elif kind == _LOST_DATA:
                self.lost_data = True
                self._stream.overflowed = True
            elif kind in (_STARTBLINK, _ENDBLINK, _STARTSACC, _ENDSACC, _ENDFIX):
                item = host.getFloatData()
                event = self._event(kind, item) if item.getEye() == self._stream.eye else None
                if event is not None:
                    event.lag_s = round(now_s - event.t_s, 6)
                    events.append(event)
        return sorted([*events, *self._stream.add(samples, now_s)], key=lambda event: event.t_s)

    def _event(self, kind: int, item: Any) -> Event | None:
        if kind in (_STARTBLINK, _ENDBLINK):
            self._blink_began_ms = item.getStartTime()
        if kind == _STARTBLINK:
            return None
        if kind == _STARTSACC:  # a blink begins with one too
            return SaccadeBegan(self._stream.seconds(item.getStartTime()))
        onset_s, t_s = self._stream.seconds(item.getStartTime()), self._stream.seconds(item.getEndTime())
        if kind == _ENDBLINK:
            return Blink(t_s, onset_s)
        if kind == _ENDFIX:
            place = self._place(item.getAverageGaze())
            return place and Fixation(t_s, onset_s, *place)
        # The tracker wraps every blink in a saccade, and only the blink inside it tells the two apart.
        wraps_blink = item.getStartTime() <= self._blink_began_ms <= item.getEndTime()
        x_px, y_px = self._place(item.getEndGaze()) or (None, None)
        return Saccade(t_s, onset_s, x_px, y_px, wraps_blink)

    def _place(self, gaze_px: Point) -> Point | None:
        return self._stream.place(gaze_px) if seen(gaze_px) else None


def _sample(tracker_ms: float, eye: int, reading: Any) -> Sample:
    x_px, y_px = reading.getGaze()
    if abs(x_px) < _MISSING and abs(y_px) < _MISSING:
        return tracker_ms, eye, x_px, y_px, reading.getPupilSize()
    return tracker_ms, eye, math.nan, math.nan, math.nan
