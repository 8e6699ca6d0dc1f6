"""A trial of interrupted search."""

import math
from dataclasses import dataclass

from msgspec import structs

from gazeforage.protocols.events import Saccade, Tick
from gazeforage.protocols.outcomes import Fixated
from gazeforage.protocols.search.records import Located, Searched, SearchStarted, Sized
from gazeforage.protocols.search.settings import SearchSettings
from gazeforage.protocols.stage import Script, Stage, tidy_s
from gazeforage.protocols.steps import answer_to, await_gaze_once, hold, present, size_circle
from gazeforage.protocols.trial import TrialRules, TrialSpec
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.prompts import Circle, Click
from gazeforage.stimuli.screen import Area, Outline, Picture


@dataclass(kw_only=True)
class SearchTrial(TrialSpec):
    record: SearchStarted
    scene: Scene


def with_scene(trial: TrialSpec) -> SearchTrial:
    scene, budget = trial.dealt
    record = SearchStarted(**structs.asdict(trial.record), scene=scene.name, max_saccades=budget)
    return SearchTrial(**trial.changed(record=record, size_px=scene.size_px), scene=scene)


def cue_box(settings: SearchSettings, scene: Scene) -> Box:
    """Return where the enlarged cue stands: in the middle of where the scene will be."""
    width, height = (max(1, round(side * settings.cue_scale)) for side in scene.cue_px)
    return Box((scene.size_px[0] - width) // 2, (scene.size_px[1] - height) // 2, width, height)


class SearchRules(TrialRules):
    def __init__(self, stage: Stage, trial: SearchTrial) -> None:
        super().__init__(stage, trial)
        self.search = trial.settings.search
        self.scene = trial.scene
        self.time_limit_s = min(self.search.time_limit_s, trial.time_left_s)
        self._max_saccades = trial.record.max_saccades
        self._frame = Box(0, 0, *trial.scene.size_px)
        self._outline = Outline(self._frame, self.settings.look.line_px, self.settings.look.ink)
        self._decided_s = math.inf

    def play(self) -> Script[str]:
        stage = self.stage
        yield from self._cue()
        end_reason, n_saccades = yield from self._search()
        yield from present(stage, stage.make_screen("location", self._outline, prompt=Click(), pointer="dot"))
        lag_s = None if end_reason == "time" else tidy_s(self.offset_s - self._decided_s)
        stage.record(Searched(end_reason == "found", n_saccades, lag_s))
        click = yield from answer_to(stage, self.offset_s)
        stage.record(Located(*click.at_px, click.response_time_s))
        circle = Circle(**self.search.radius.model_dump())
        sized = yield from size_circle(stage, stage.make_screen("radius", self._outline), click.at_px, circle)
        stage.record(Sized(sized.value, tidy_s(sized.t_s - self.offset_s)))
        return end_reason

    def _cue(self) -> Script[None]:
        """Show the cue and the start dot; both again after a pause or a recalibration."""
        stage = self.stage
        cue = Picture(key_of("cue", self.scene.name), cue_box(self.search, self.scene))
        while True:
            yield from hold(stage, stage.make_screen("cue", cue), self.search.cue_s)
            yield from hold(stage, stage.make_screen("blank"), self.search.cue_gap_s)
            if (yield from await_gaze_once(stage, self.scene.start_px)):
                return

    def _search(self) -> Script[tuple[str, int]]:
        """Show the scene until it is due to go. Return the rule that ended it and the saccades counted."""
        stage = self.stage
        picture = Picture(key_of("scene", self.scene.name), self._frame)
        areas = (Area("target", self.scene.target),)
        yield from present(stage, stage.make_screen("scene", picture, timed=True, areas=areas))
        stage.deadline_s = tidy_s(self.onset_s + self.time_limit_s)
        end_reason = "time"
        n_saccades = 0
        while type(event := (yield)) is not Tick:
            if type(event) is not Saccade or end_reason != "time" or event.onset_s < self.onset_s:
                continue
            n_saccades += not event.blink
            if self._lands_on_target(event):
                end_reason = "found"
            elif n_saccades == self._max_saccades:
                end_reason = "budget"
            else:
                continue
            self._decided_s = event.t_s
            stage.deadline_s = tidy_s(event.t_s + self.search.linger_s)
        return end_reason, n_saccades

    def _lands_on_target(self, saccade: Saccade) -> bool:
        if saccade.x_px is None or saccade.y_px is None:
            return False
        return self.scene.target.contains(saccade.x_px, saccade.y_px, self.search.target_margin_px)

    def annotate(self, fixation: Fixated, start_s: float) -> None:
        # A tracker starts a fixation one sample after the landing, and no saccade is as short as 10 ms.
        fixation.lingering = start_s > self._decided_s + 0.01

    def truth(self) -> Box:
        return self.scene.target
