"""A scripted participant who plays any design by its screens, and keeps its own account of each trial."""

import time

from volunteer import BLINK, SPACE, Click, Look, Type, Volunteer, elements

from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.prompts import Dwell
from gazeforage.stimuli.screen import Number, Picture, Text


class AllRounder(Volunteer):
    """It takes targets, but for a distractor at `slip` (a trial and a selection, from 1).

    It leaves a patch after `stay` selections.
    """

    def __init__(self, *, looks_with_mouse=False, slip=None, stay=5, pace=0):
        super().__init__(pace=pace)
        self.trials = []  # for each stimulus that it met: what it did, under the names of our columns
        self.answers = []
        self.cue = []
        self._looks_with_mouse, self._slip, self._stay = looks_with_mouse, slip, stay

    def see(self, screen):
        if screen.timed and not self.screen.timed:
            self.trials.append({"taken": [], "cue": self.cue, "looks": 0})
        if screen.phase == "cue":
            self.cue = [name_of(each.key) for each in elements(screen, Picture)]
            self.cue += [each.text for each in elements(screen, Text)]
        if screen.phase == "scene" and self.screen.phase != "scene":
            self.trials[-1]["looks"] += 1
        if screen.phase != self.screen.phase:
            self.screens.append(screen)
        self.screen, self._seen = screen, self._seen + 1

    def _recognise_value(self, screen):
        """It is quicker than any person, so it keeps off the last click's place and its dead time."""
        for click in super()._recognise_value(screen):
            yield click._replace(x=click.x + 10 * (self._seen % 2))

    def _recognise_targets(self, screen):
        for act in super()._recognise_targets(screen):
            yield act._replace(y=act.y + 10) if isinstance(act, Click) else act

    def _start_dot(self, screen):
        if self._looks_with_mouse:
            yield Look(round(screen.spot.x_px), round(screen.spot.y_px))

    def _array(self, screen):
        trial = self.trials[-1]
        is_first_look = isinstance(screen.prompt, Dwell) and not trial["taken"]
        for _ in range(self.pace + 20 * is_first_look):  # an item under gaze at the onset is not taken
            yield BLINK
        if self.screen.phase != "array":
            return
        if screen.prompt.keys and len(trial["taken"]) == self._stay:
            yield SPACE
            yield from self._while(lambda: self.screen.phase == "array")
            return
        array = self.screen.array.at(time.monotonic() - self.clock_lead_s)
        wants_target = self._slip != (len(self.trials), len(trial["taken"]) + 1)
        cells = [cell for cell, key in enumerate(array.cells) if key and (key in self.values) == wants_target]
        cell = self._rng.choice(cells)
        x, y = map(round, array.box(cell).centre)
        trial["taken"].append((name_of(array.cells[cell]), x, y))
        before = elements(self.screen, Number)
        yield Look(x, y) if isinstance(screen.prompt, Dwell) else Click(x, y)
        for _ in range(250):
            if self.screen.phase != "array" or elements(self.screen, Number) != before:
                return
            yield BLINK
        self._seen += 1  # it missed, and tries another

    def _scene(self, screen):
        """Where the scene comes and goes, it answers on the second look."""
        trial = self.trials[-1]
        if screen.prompt is None or "key" in trial:
            return
        if trial["looks"] == 1:
            for _ in range(30):
                yield BLINK
            if self.screen.phase == "gap":
                return
        trial["key"] = screen.prompt.keys[len(self.trials) % 2]
        yield Type(trial["key"])

    def _gap(self, screen):
        if self.trials[-1]["looks"] > 1:
            yield from self._scene(screen)

    def _presence(self, screen):
        self.trials[-1]["answer"] = ("absent", "present")[len(self.trials) % 2]
        yield Click(*map(round, screen.prompt.boxes[1 - len(self.trials) % 2].centre))

    def _location(self, screen):
        self.trials[-1] |= {"response_x_px": 40 + len(self.trials), "response_y_px": 700}
        yield Click(40 + len(self.trials), 700)

    def _radius(self, screen):
        self.trials[-1]["radius_px"] = 9
        yield from (Click(100, 100), Click(200, 100), SPACE)
        yield from self._while(lambda: self.screen.phase == "radius")

    def _confidence(self, screen):
        self.trials[-1]["confidence"] = 2 + len(self.trials) % 3
        yield Type(str(self.trials[-1]["confidence"]))

    def _rating(self, screen):
        self.answers.append(2)
        yield Click(*map(round, screen.prompt.boxes[2].centre))

    def _choice(self, screen):
        self.answers.append(1)
        yield Type("2")

    def _target(self, screen):
        """In the manual's own task."""
        self.trials[-1]["side"] = "left" if screen.areas[0].box.left < screen.size_px[0] / 2 else "right"
        yield Type("f")

    def _while(self, condition):
        while condition():
            yield BLINK
