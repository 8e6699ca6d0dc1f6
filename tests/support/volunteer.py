"""A scripted participant. It sees only screens, and keeps its own account of what it did."""

import math
import random
from typing import NamedTuple

from recordings import scanpath

from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.tasks.search.drawing import SearchTrial
from gazeforage.protocols.tasks.search.rows import target_of
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.screen import Number, Picture, Screen


class Click(NamedTuple):
    x: int
    y: int
    button: str = "left"


class Look(NamedTuple):
    """Move the mouse, and rest there."""

    x: int
    y: int


class Type(NamedTuple):
    key: str


SPACE, BLINK = "space", "wait a moment"


def elements(screen, kind):
    return [element for element in screen.elements if isinstance(element, kind)]


class Itinerary:
    """Where the eyes go in each trial, in stimulus pixels. Odd searches with a budget spend it."""

    def __init__(self, study, slot=1):
        plan = Plan(study.protocol, study.catalogue, slot)
        self.trials = {n: plan.trial(block, n) for block in plan.blocks for n in block.trials}
        self._study = study

    def places(self, number):
        """Return the start dot, and then the landings."""
        trial = self.trials[number]
        if not isinstance(trial, SearchTrial):
            width, height = trial.size_px
            return [(width // 2, height // 2), (width // 8 + 3, height // 4 + 5), (width - 70, height // 8)]
        rng, budget = random.Random(number), trial.record.max_saccades
        target = target_of(trial.log_of([]))
        finds = target is not None and (number % 2 == 0 or budget is None)
        places = [tuple(map(round, trial.start_px))]
        while len(places) <= (1 if finds or budget is None else budget):
            x, y = (rng.randrange(side) for side in trial.size_px)
            if not (target and target.contains(x, y, 60)) and abs(x - places[-1][0]) > 60:
                places.append((x, y))
        return [*places, tuple(map(round, target.centre))] if finds else places

    def of_scene(self, key):
        return next(
            self.places(n) for n, t in self.trials.items() if getattr(t.record, "scene", 0) == name_of(key)
        )

    def origin(self, number):
        """Return the top left of the stimulus on the rig's display."""
        trial = self.trials[number]
        (width, height), band = trial.size_px, trial.band_px
        display = self._study.rig.size_px
        return (display[0] - width) // 2, (display[1] - height + band) // 2

    def gaze(self, number, **kind):
        """Return a trial's stretch of gaze, for the fake link."""
        left, top = self.origin(number)
        start, *landings = [(left + x, top + y) for x, y in self.places(number)]
        return scanpath(start, landings, **kind)


class Volunteer:
    """Whoever drives it calls `see` with each new screen, and carries out what `acts` yields.

    With an itinerary it also looks with the mouse.
    """

    def __init__(self, itinerary=None, *, seed=0, pace=4):
        self.screen = Screen("blank", (1, 1), (0, 0, 0))
        self.screens, self.last_array = [], None
        self.values = {}
        self.arrays = []  # for each foraging trial: its clicks, and the first sight of each layout
        self.reports = []  # for each search: the scene, the click, and the presses on the circle
        self.pace = pace
        self.clock_lead_s = math.inf  # of this process's clock over the session's
        self._itinerary, self._rng, self._seen = itinerary, random.Random(seed), 0

    def see(self, screen):
        if screen.phase == "array":
            if self.screen.phase != "array":
                self.arrays.append({"clicks": [], "layouts": {}, "values": self.values})
            grid, self.last_array = elements(screen, Grid)[0], screen
            self.arrays[-1]["layouts"].setdefault(grid.layout, grid)
        if screen.phase == "scene":
            self.reports.append({"scene": name_of(elements(screen, Picture)[0].key)})
        if screen.phase != self.screen.phase or screen.phase == "message":
            self.screens.append(screen)
        self.screen, self._seen = screen, self._seen + 1

    def acts(self):
        while True:
            seen, screen = self._seen, self.screen
            yield from getattr(self, f"_{screen.phase}", lambda _: ())(screen)
            while self._seen == seen:
                yield BLINK

    def _instructions(self, screen):
        yield SPACE

    def _memorise(self, screen):
        pairs = zip(elements(screen, Picture), elements(screen, Number), strict=True)
        self.values = {picture.key: number.value for picture, number in pairs}
        yield SPACE

    def _recognise_value(self, screen):
        asked = elements(screen, Number)[0].value
        picture = next(p for p in elements(screen, Picture) if self.values[p.key] == asked)
        yield Click(*map(round, picture.box.centre))

    def _recognise_targets(self, screen):
        for picture in elements(screen, Picture):
            if picture.key in self.values:
                yield Click(*map(round, picture.box.centre))
        while self.screen.phase == "recognise_targets":
            yield BLINK

    def _start_dot(self, screen):
        if self._itinerary:
            yield Look(round(screen.spot.x_px), round(screen.spot.y_px))

    def click_on_any_item(self, frame_of):
        """Wait, and click where a random item is in the array's present frame."""
        for _ in range(self.pace):
            yield BLINK
        array = self.screen.array
        if array is not None:
            cell = self._rng.choice([cell for cell, item in enumerate(array.cells) if item])
            yield Click(*map(round, frame_of(array).centre(cell)))

    def _array(self, screen):
        """Click on a target, a target, a distractor and an empty cell in turn, anywhere in the cell."""
        for _ in range(self.pace):
            yield BLINK
        if self.screen.phase != "array":
            return
        grid, clicks = elements(self.screen, Grid)[0], self.arrays[-1]["clicks"]
        kinds = [
            "blank" if key is None else "target" if key in self.values else "other" for key in grid.cells
        ]
        wanted = ("target", "target", "other", "blank")[len(clicks) % 4]
        box = grid.box(self._rng.choice([cell for cell, kind in enumerate(kinds) if kind == wanted] or [0]))
        offsets = (self._rng.choice((0, 7, grid.cell_px - 1)) for _ in "xy")
        clicks.append(Click(box.left + next(offsets), box.top + next(offsets)))
        left = elements(self.screen, Number)[1].value
        yield clicks[-1]
        for _ in range(2000):
            if self.screen.phase != "array" or elements(self.screen, Number)[1].value < left:
                return
            yield BLINK

    def _scene(self, screen):
        for place in (
            self._itinerary.of_scene(elements(screen, Picture)[0].key)[1:] if self._itinerary else ()
        ):
            yield Look(*place)

    def _location(self, screen):
        self.reports[-1]["click"] = Click(*(self._rng.randrange(side) for side in screen.size_px))
        yield self.reports[-1]["click"]

    def _radius(self, screen):
        self.reports[-1]["presses"] = ["left"] * self._rng.randrange(2, 6) + ["right"]
        for button in self.reports[-1]["presses"]:
            yield Click(10, 10, button)
        yield SPACE
        while self.screen.phase == "radius":
            yield BLINK
