"""A strict stand-in for an EyeLink. It opens no socket.

`Host` is the tracker's PC, which outlives connections; `FakeLink` has the methods of `pylink.EyeLink`.
The eye behind it looks at a start dot when the EDF is told of one, and plays a stretch of gaze from the
moment that the EDF is told of an array or a scene. A misuse raises `Misuse`, which no product code catches.
Its files hold messages only, in a form that SR Research's reader opens.
"""

import re
import struct
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from recordings import DELAY_MS, KINDS, NO_EYE

from gazeforage.experiment.lab.display import timing
from gazeforage.experiment.lab.trackers.eyelink.link import import_pylink

ADDRESS = "127.0.0.1"
SILENT_FOR_S, MENU_OPEN_S = 20, 6
_NO_REPLY, _REPLY_WAIT_S = 1000, 0.5
_END = bytes(3)
_PREAMBLE = b"SR_RESEARCH_1000FILE\nTYPE: EDF_FILE BINARY EVENT SAMPLE TAGGED\nVERSION: EYELINK II 1\nENDP:\n"
QUEUE_S = 4
_TRACKER_AHEAD_MS = 7_000_000
_REQUIRED = {
    "file_event_filter",
    "link_event_filter",
    "file_sample_data",
    "link_sample_data",
    "screen_pixel_coords",
}


def validation(mean_deg, worst_deg, verdict="GOOD"):
    """Return what a set-up leaves behind: the link's message, and the EDF's lines."""
    return (
        f"validation_result: {mean_deg:.2f} {worst_deg:.2f} 1.90",
        "!CAL CALIBRATION HV9 R RIGHT   GOOD",
        f"!CAL VALIDATION HV9 R RIGHT {verdict} ERROR {mean_deg:.2f} avg. {worst_deg:.2f} max  "
        "OFFSET 0.02 deg. -0.7,-0.5 pix.",
    )


GOOD = validation(0.45, 0.76)


def edf_message(time_ms, text):
    content = text.encode("ascii") + b"\0"
    return b"\x18\x7e\x21" + struct.pack(">IBH", round(time_ms), 0x5E, len(content)) + content + b"\0"


class Misuse(BaseException):
    pass


def require(condition, complaint):
    if not condition:
        raise Misuse(complaint)


@dataclass
class Host:
    """`gaze(trial)` returns a stretch or None. The lists of faults are used up from the front."""

    folder: Path
    gaze: object = lambda trial: None
    eyes: tuple = (1,)
    rate_hz: float = 500
    version: str = "EYELINK CL 5.50"
    mount: str | None = "MTABLER"  # None for a host that does not say
    refuses: bool = False
    looks_at_dots: bool = True
    refused_settings: tuple = ()
    validations: list = field(default_factory=list)  # the link's message, alone or with the EDF's lines
    drift_checks: list = field(default_factory=list)  # 0, 27, "escape", "raise", or "wait" for a key
    drifts_deg: list = field(default_factory=list)  # over the link, and in the EDF
    recording_codes: list = field(default_factory=list)
    transfers: list = field(default_factory=list)  # "raise", "cancel", "short", or a key of `spoilt` below
    breaks: dict = field(default_factory=dict)
    """Trial: ms after its onset, and "link", "silent", isRecording's code, or ("menu", that code)."""
    drift_places: list = field(default_factory=list)
    setup_s: float = 0.05
    edf: bytes | None = None
    messages: list = field(default_factory=list)  # tracker time, text
    commands: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    keys: list = field(default_factory=list)
    graphics: object = None

    def install(self, patch):
        """Put this host behind pylink. `patch` is `setattr`, or a monkeypatch's."""
        pylink = import_pylink()
        self.folder.mkdir(exist_ok=True)
        patch(pylink, "EyeLink", lambda address: FakeLink(self, address))
        patch(pylink, "pumpDelay", self._delay)
        patch(pylink, "openGraphicsEx", lambda graphics: setattr(self, "graphics", graphics))
        patch(pylink, "closeGraphics", lambda: setattr(self, "graphics", False))
        return self

    def _delay(self, delay_ms):
        require(self.graphics is not False, "the real pylink calls closed graphics here, and crashes")
        require(not (self.graphics and self.graphics.get_input_key()), "keys went to the tracker unasked")
        timing.sleep(delay_ms / 1000)

    def file(self, name):
        return (self.folder / name).read_bytes() + _END

    @property
    def texts(self):
        return [text for _, text in self.messages]


class Reading(NamedTuple):
    x: float
    y: float
    pupil: float

    def getGaze(self):
        return self.x, self.y

    def getPupilSize(self):
        return self.pupil


class FakeSample(NamedTuple):
    time: float
    readings: dict

    def getTime(self):
        return self.time

    def isLeftSample(self):
        return 0 in self.readings

    def isRightSample(self):
        return 1 in self.readings

    def getLeftEye(self):
        return Reading(*self.readings[0]) if 0 in self.readings else None

    def getRightEye(self):
        return Reading(*self.readings[1]) if 1 in self.readings else None


class FakeEvent(NamedTuple):
    name: str
    eye: int
    start: float
    end: float
    place: tuple

    def getEye(self):
        return self.eye

    def getStartTime(self):
        return self.start

    def getEndTime(self):
        require(self.name[0] == "E", "a start event has no end")
        return self.end

    def getEndGaze(self):
        require(self.name == "ESACC", f"the end of {self.name} is not a landing")
        return self.place

    def getAverageGaze(self):
        require(self.name == "EFIX", f"{self.name} has no mean place")
        return self.place


class FakeLink:
    def __init__(self, host, address):
        require(address == ADDRESS, f"tests connect to {ADDRESS} only, not {address}")
        if host.refuses:
            raise RuntimeError(f"Could not connect to tracker at {address}")
        self._host, self._mode, self._closed, self._lost = host, "unknown", False, False
        self._file, self._settings, self._calibrated, self._result = None, set(), False, ""
        self._trial, self._break, self._code, self._leave = None, None, 0, False
        self._queue, self._coming, self._item, self._overflowed = deque(), deque(), None, False
        self._reading, self._next_sample_ms, self._started_ms, self._last_message_ms = NO_EYE, 0, 0, 0
        self._burst = 0
        self._silent_since_ms, self._menu, self._has_read = None, False, False

    def _now_ms(self):
        now_ms = _TRACKER_AHEAD_MS + 1000 * timing.perf_counter()
        if self._break and now_ms >= self._break[0]:
            (at_ms, fault), self._break = self._break, None
            if fault == "silent":
                self._silent_since_ms = at_ms
            elif fault == "link":
                self._lost, self._code, self._mode = True, -1, "unknown"
            elif isinstance(fault, int):
                self._code, self._mode = fault, "unknown"
            else:
                self._menu, self._code = True, fault[1]
                self._mode = "unknown" if self._code else "recording"
        if self._silent_since_ms and now_ms >= self._silent_since_ms + 1000 * SILENT_FOR_S:
            self._lost, self._code, self._mode = True, -1, "unknown"
        return now_ms

    def _call(self, name, *modes):
        require(not self._closed, f"{name} on a closed link would go to the network")
        self._now_ms()
        if self._lost:
            raise RuntimeError("link terminated")
        require(not modes or self._mode in modes, f"{name} while the tracker is {self._mode}")
        self._host.calls.append(name)

    def _write(self, text):
        if self._silent_since_ms is None:
            with (self._host.folder / self._file).open("ab") as file:
                file.write(edf_message(self._now_ms(), text))

    def isConnected(self):
        self._now_ms()
        return int(not (self._closed or self._lost))

    def breakPressed(self):
        return 0

    def getTrackerVersionString(self):
        self._call("getTrackerVersionString")
        return self._host.version

    def setOfflineMode(self):
        self._call("setOfflineMode")
        require(self._mode != "recording", "recording was not stopped")
        self._mode = "offline"

    def openDataFile(self, name):
        self._call("openDataFile", "offline")
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_]{0,7}\.EDF", name):
            raise RuntimeError("Unexpected EOL")
        require(not (self._host.folder / name).exists(), f"{name} would overwrite the host's file")
        self._file = name
        (self._host.folder / name).write_bytes(_PREAMBLE)
        return 0

    def closeDataFile(self):
        self._call("closeDataFile", "offline")
        self._file = None
        return 0

    def sendCommand(self, command_text):
        self._call("sendCommand", "offline")
        if self._silent_since_ms:
            timing.sleep(_REPLY_WAIT_S)
            return _NO_REPLY
        if command_text.split()[0] in self._host.refused_settings:
            raise RuntimeError("Bad value")
        setting = re.fullmatch(r"(\w+) = [\w ,.-]+", command_text, re.ASCII)
        drawing = re.fullmatch(r"clear_screen \d+|draw_box( \d+){5}", command_text)
        quoted = re.fullmatch(
            r"(add_file_preamble_text|record_status_message) '[\w ,.+-]*'", command_text, re.ASCII
        )
        require(setting or quoted or drawing, f"the host cannot parse {command_text}")
        self._settings.add(setting and setting[1])
        self._host.commands.append(command_text)
        return 0

    def readRequest(self, text):
        self._call("readRequest", "offline")
        require(text == "elcl_select_configuration", f"the host has no {text}")
        self._replies = [None, self._host.mount]  # a reply takes a moment
        return 0

    def readReply(self):
        self._call("readReply")
        return self._replies.pop(0) if self._replies else None

    def sendMessage(self, message_text, offset=0):
        self._call("sendMessage")
        require(self._file and type(offset) is int, "a message needs an open file and a whole offset")
        require(len(message_text) <= 120 and message_text.isascii(), f"{message_text!r} would be cut")
        now_ms = self._now_ms()
        self._burst = self._burst + 1 if now_ms - self._last_message_ms < 3 else 1
        require(self._burst <= 4, "too many messages without a pause")
        self._last_message_ms = now_ms
        self._host.messages.append((now_ms, message_text))
        self._write(message_text)
        self._react(now_ms, message_text.split())
        return 0

    def _react(self, now_ms, words):
        if words[0].isdigit():
            now_ms -= int(words.pop(0))
        if words[0] == "TRIALID":
            require(self._trial is None, "TRIALID before the last trial's TRIAL_RESULT")
            self._trial = int(words[1])
        elif words[0] == "TRIAL_RESULT":
            require(self._trial is not None and self._mode != "recording", "TRIAL_RESULT out of place")
            self._trial = None
        elif words[0] == "start_dot_on":
            self._advance()
            self._reading = (float(words[2]), float(words[3]), 900.0) if self._host.looks_at_dots else NO_EYE
        elif words[0] in ("array_on", "scene_on"):
            self._advance()
            self._play(self._host.gaze(self._trial), round(now_ms))
            if fault := self._host.breaks.pop(self._trial, None):
                self._break = now_ms + fault[0], fault[1]

    def _play(self, stretch, zero_ms):
        if stretch is None:
            return
        items = [(zero_ms + t, 200, FakeSample(zero_ms + t, readings)) for t, readings in stretch.samples]
        self._next_sample_ms = items[-1][0] + 1000 / self._host.rate_hz
        self._reading = stretch.samples[-1][1][stretch.eyes[0]]
        for name, eye, start, end, place in stretch.events:
            event = FakeEvent(name, eye, zero_ms + start, zero_ms + end, place)
            items.append((event.end + DELAY_MS[name], KINDS[name], event))
            if name == "SFIX":  # the link also carries types that nobody asked for
                items.append((event.end + 50, 28, None))
        self._coming = deque(sorted(items, key=lambda item: item[0]))

    def _advance(self):
        now_ms = self._now_ms()
        if self._mode != "recording":
            return
        now_ms = self._silent_since_ms or now_ms
        while self._coming and self._coming[0][0] <= now_ms:
            self._queue.append(self._coming.popleft()[1:])
        while self._next_sample_ms <= now_ms:
            readings = dict.fromkeys(self._host.eyes, self._reading)
            self._queue.append((200, FakeSample(self._next_sample_ms, readings)))
            self._next_sample_ms += 1000 / self._host.rate_hz
        while len(self._queue) > QUEUE_S * self._host.rate_hz:
            self._queue.popleft()
            self._overflowed = True

    def _show_target(self, x, y, duration_s):
        """Drive the graphics as the tracker's library does, until time is up, Escape or the space bar."""
        graphics, until_ms, self._leave = self._host.graphics, self._now_ms() + 1000 * duration_s, False
        require(graphics, "no graphics are open")
        self._mode, pressed = "setup", []
        graphics.setup_cal_display()
        graphics.draw_cal_target(x, y)
        while not self._leave and self._now_ms() < until_ms and not {27, 32} & set(pressed):
            timing.sleep(0.01)
            pressed += [key.__key__ for key in graphics.get_input_key() or ()]
        self._host.keys += pressed
        graphics.erase_cal_target()
        graphics.exit_cal_display()
        if self._leave:
            raise RuntimeError("Escape key pressed")
        return 27 not in pressed

    def doTrackerSetup(self, width=None, height=None):
        self._call("doTrackerSetup", "offline")
        require(self._file and self._settings >= _REQUIRED, "set-up before the file and the settings")
        self._set_up()

    def _set_up(self):
        self._show_target(100, 100, self._host.setup_s)
        self._calibrated = True
        result = self._host.validations.pop(0) if self._host.validations else GOOD
        if result is not None:  # or else the operator left without doing anything
            self._result, *lines = [result] if isinstance(result, str) else result
            for line in lines:
                self._write(line)

    def exitCalibration(self):
        self._leave = True

    def getCalibrationMessage(self):
        self._call("getCalibrationMessage")
        return self._result

    def doDriftCorrect(self, x, y, draw, allow_setup):
        self._call("doDriftCorrect", "offline")
        if not all(type(each) is int for each in (x, y, draw, allow_setup)):
            raise TypeError("an integer is required")
        require(self._calibrated, "a drift check before calibration")
        outcome = self._host.drift_checks.pop(0) if self._host.drift_checks else 0
        if outcome == "raise":
            raise RuntimeError("Invalid tracker mode")
        self._host.drift_places.append((x, y))
        accepted = self._show_target(x, y, 1e6 if outcome == "wait" else 0.02)
        if not accepted or outcome in (27, "escape"):
            self._set_up()
            if outcome == 27:  # as pylink's documentation has it
                return 27
            raise RuntimeError("Escape key pressed")
        link_deg, edf_deg = self._host.drifts_deg.pop(0) if self._host.drifts_deg else (0.21, 0.21)
        self._result = f"drift_correction: {link_deg:.2f} 9.6 -4.1"
        self._write(f"DRIFTCORRECT R RIGHT at {x},{y}  OFFSET {edf_deg:.2f} deg.  9.6,-4.1 pix.")
        return 0

    def startRecording(self, File_samples, File_events, Link_samples, Link_events):
        self._call("startRecording", "offline")
        require((File_samples, File_events, Link_samples, Link_events) == (1, 1, 1, 1), "data left out")
        require(self._calibrated and self._trial is not None, "recording before calibration or TRIALID")
        if self._host.recording_codes and (code := self._host.recording_codes.pop(0)):
            return code
        timing.sleep(0.02)
        self._mode, self._code, self._reading = "recording", 0, (5.0, 5.0, 900.0)
        self._next_sample_ms = self._started_ms = round(self._now_ms())
        self._queue.clear()
        self._coming.clear()
        return 0

    def eyeAvailable(self):
        self._call("eyeAvailable", "recording")
        if self._now_ms() - self._started_ms < 50:
            return -1
        return 2 if len(self._host.eyes) == 2 else self._host.eyes[0]

    def getSampleRate(self):
        self._call("getSampleRate", "recording")
        return self._host.rate_hz if self._has_read else -32768

    def trackerTime(self):
        self._call("trackerTime")
        return float(round(self._now_ms()))

    def isRecording(self):
        require(not self._closed, "isRecording on a closed link")
        self._now_ms()
        if self._menu:
            self._menu = False
            timing.sleep(MENU_OPEN_S)
        return self._code if self._code or self._mode == "recording" else -1

    def stopRecording(self):
        self._call("stopRecording", "recording", "unknown")
        self._advance()
        self._mode, self._break = "unknown", None

    def getNextData(self):
        if not self._queue or self._item is None:  # the first call of a frame, or the last
            require(not self._closed, "getNextData on a closed link")
            self._advance()
        if self._overflowed:
            self._overflowed = False
            return 63
        kind, self._item = self._queue.popleft() if self._queue else (0, None)
        self._has_read |= bool(kind)
        return kind

    def getFloatData(self):
        return self._item

    def receiveDataFile(self, src, dest, opt=2):
        self._call("receiveDataFile", "offline")
        require(self._file is None and opt == 6, "a transfer needs a closed file, and option 6")
        require(dest.isascii() and not Path(dest).exists(), f"{dest} would not be the name used")
        fault = self._host.transfers.pop(0) if self._host.transfers else None
        if fault == "raise" or not (self._host.folder / src).exists():
            raise RuntimeError("Cannot open file")
        if fault == "cancel":
            return 0
        content = self._host.edf or self._host.file(src)
        spoilt = {
            "short": content[:-9],
            "garbage": bytes(len(content)),
            "zeros": content[: content.index(b"\n") + 1].ljust(len(content), b"\0"),
            "zero tail": content[: len(content) // 4].ljust(len(content), b"\0"),
        }
        Path(dest).write_bytes(spoilt.get(fault, content))
        return len(content)

    def close(self):
        require(not self._closed, "closed twice")
        self._closed = True
        self._host.calls.append("close")
        return 0
