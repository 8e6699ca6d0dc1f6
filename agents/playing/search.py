"""How an agent plays search."""

import math

from gazeforage.agents.base import Move, Report, SceneView
from gazeforage.agents.playing.body import REACT_S
from gazeforage.agents.playing.part import Part, elements_of
from gazeforage.stimuli.prompts import Circle
from gazeforage.stimuli.screen import Picture, Screen


class SearchPart(Part):
    _cue = ""
    _radius_px = 0.0

    def respond(self, screen: Screen, t_s: float) -> None:
        if screen.phase == "cue":
            self._cue = elements_of(screen, Picture)[0].key
        elif screen.phase == "scene":
            self._start_searching(screen, t_s)
        elif screen.phase == "location":
            self.ask(self.agent.report, self._report, t_s)
        elif isinstance(screen.prompt, Circle):
            self.body.size_circle(t_s + REACT_S, screen.prompt, self._radius_px)
        else:
            super().respond(screen, t_s)

    def _start_searching(self, screen: Screen, t_s: float) -> None:
        scene = elements_of(screen, Picture)[0].key
        self.view = SceneView(scene=scene, cue=self._cue, size_px=screen.size_px, **self.start_looking(t_s))
        if self.agent.oracle_informed:
            self.view.truth = self.session.truth
        self.ask(self.agent.search, self._move, t_s)

    def _move(self, move: Move) -> None:
        self.body.move(move, self.onset_s, always_saccades=True)

    def _report(self, report: Report) -> None:
        self.body.click(self.body.step_s + report.location_time_s, (report.x_px, report.y_px))
        self.body.step_s = math.inf
        self._radius_px = float(report.radius_px)
