"""How an agent plays search."""

import math
from collections.abc import Sequence

from gazeforage.agents.base import Move, Report, SceneView
from gazeforage.agents.playing.body import PICK_S, REACT_S
from gazeforage.agents.playing.part import Part, elements_of
from gazeforage.protocols.search.checks import scenes_for
from gazeforage.protocols.search.cues import cues_of
from gazeforage.protocols.search.settings import ABSENT, PRESENT
from gazeforage.protocols.trial_settings import TrialSettings
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import remembered_key
from gazeforage.stimuli.prompts import Circle, Rating
from gazeforage.stimuli.screen import GazeWindow, Picture, Screen, Text

_SEARCHING = ("scene", "gap")
_REPORTING = ("answer", "presence", "location", "confidence")


class SearchPart(Part):
    _cue: Screen
    _report: Report | None = None

    @staticmethod
    def beyond_the_published(settings: TrialSettings, scenes: Sequence[Scene]) -> list[str]:
        search = settings.search
        scenes = scenes_for(search, scenes)
        cues = [cues_of(search, scene) for scene in scenes]
        unusual = {
            "absent targets": search.absent_share or any(scene.target is None for scene in scenes),
            "`answer_keys`": search.answer_keys,
            "the report `presence`": "presence" in search.reports,
            "the report `confidence`": "confidence" in search.reports,
            "a `memory_set`": search.memory_set or any(len(each) > 1 for each in cues),
            "word cues": search.cue == "word" or any(cue.key is None for each in cues for cue in each),
            "`preview_s`": search.preview_s,
            "`looks`": search.looks,
            "a `window`": search.window,
            "`stop_on_target: false`": not search.stop_on_target,
        }
        return [name for name, is_used in unusual.items() if is_used]

    def goes_on(self, before: Screen, screen: Screen) -> bool:
        if before.phase in _SEARCHING and screen.phase in _SEARCHING:
            self.view.visible = screen.phase == "scene"
            return True
        return super().goes_on(before, screen)

    def respond(self, screen: Screen, t_s: float) -> None:
        if screen.phase == "cue":
            self._cue = screen
        elif screen.phase == "scene":
            self._start_searching(screen, t_s)
        elif screen.phase in _REPORTING and self._report is None:
            self.ask(self.agent.report, lambda report: self._give(report, screen, t_s), t_s)
        elif self._report is not None and (screen.phase in _REPORTING or isinstance(screen.prompt, Circle)):
            self._give(self._report, screen, t_s)
        elif screen.phase != "mask":
            super().respond(screen, t_s)

    def _start_searching(self, screen: Screen, t_s: float) -> None:
        search = self.session.settings.search
        (shown,) = screen.elements
        scene = elements_of(screen, Picture)[0].key if type(shown) is not GazeWindow else shown.picture.key
        cues = tuple(picture.key for picture in elements_of(self._cue, Picture))
        if search.absent_share or search.memory_set:  # their keys would tell what is in the scene
            scene = remembered_key(scene)
            cues = tuple(map(remembered_key, cues))
        answers = tuple(dict.fromkeys((search.answer_keys or {}).values()))
        self._report = None
        self.view = SceneView(
            scene=scene,
            cue=cues[0] if cues else "",
            size_px=screen.size_px,
            cues=cues,
            cue_words=tuple(word for text in elements_of(self._cue, Text) for word in text.text.split("\n")),
            answers=answers or ((PRESENT, ABSENT) if "presence" in search.reports else ()),
            **self.start_looking(t_s),
        )
        if self.agent.oracle_informed:
            self.view.truth = self.session.truth
        self.ask(self.agent.search, self._move, t_s)

    def _move(self, move: Move) -> None:
        self.body.move(move, self.onset_s, always_saccades=True)
        if move.answer is not None and self.view.settings.search.answer_keys:
            self._press_for(move.answer, self.body.step_s)

    def _give(self, report: Report, screen: Screen, t_s: float) -> None:
        """Answer one of the screens that follow the search."""
        body = self.body
        prompt = screen.prompt
        self._report = report
        body.step_s = math.inf
        if isinstance(prompt, Circle):
            body.size_circle(t_s + REACT_S, prompt, float(report.radius_px))
        elif screen.phase == "location":
            body.click(t_s + report.location_time_s, (report.x_px, report.y_px))
        elif not isinstance(prompt, Rating):
            self._press_for(self._answer_in(report), t_s + PICK_S)
        elif screen.phase == "presence":
            body.click(t_s + PICK_S, prompt.boxes[self._answer_in(report) == ABSENT].centre)
        else:
            confidence = self.view.rng.random() if report.confidence is None else report.confidence
            point = min(len(prompt.boxes) - 1, max(0, int(confidence * len(prompt.boxes))))
            body.click(t_s + PICK_S, prompt.boxes[point].centre)

    def _answer_in(self, report: Report) -> str:
        answers: tuple[str, ...] = self.view.answers
        return report.answer or answers[self.view.rng.integers(len(answers))]

    def _press_for(self, answer: str, t_s: float) -> None:
        if answer not in self.view.answers:
            raise GazeforageError(f"The agent answered {answer}, which is not one of {self.view.answers}.")
        answer_keys = self.view.settings.search.answer_keys
        self.body.press_key(t_s, next(key for key in answer_keys if answer_keys[key] == answer))
