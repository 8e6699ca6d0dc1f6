"""How an agent plays search."""

import math
from collections.abc import Sequence

from gazeforage.agents.base import Agent, Judgement, Move, Report, SceneView
from gazeforage.agents.playing.body import REACT_S
from gazeforage.agents.playing.part import Part, elements_of
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.search.checks import scenes_for
from gazeforage.protocols.tasks.search.drawing import cues_of
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import key_of, remembered_key
from gazeforage.stimuli.prompts import Circle, Rating
from gazeforage.stimuli.scenes.clutter import absent_key
from gazeforage.stimuli.screen import GazeWindow, Picture, Screen, Text

WORD = "word/"
_SEARCHING = ("scene", "gap")
_JUDGING = ("answer", "presence", "confidence")


class SearchPart(Part):
    limits = frozenset(
        f"search.{name}"
        for name in (
            "budgets",
            "time_limit_s",
            "late_answers",
            "stop_on_target",
            "min_saccade_px",
            "target_margin_px",
            "reports",
            "order",
        )
    )
    _cue: Screen
    _radius_px = 0.0
    _judgement: Judgement | None = None

    @staticmethod
    def beyond_the_published(settings: TrialSettings, scenes: Sequence[Scene]) -> list[str]:
        search = search_of(settings)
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

    @staticmethod
    def brief(agent: Agent, protocol: Protocol, scenes: Sequence[Scene]) -> None:
        agent.cues_of_scenes = _cues_of_scenes(protocol, scenes)

    def goes_on(self, before: Screen, screen: Screen, t_s: float) -> bool:
        if before.phase in _SEARCHING and screen.phase in _SEARCHING:
            self.view.visible = screen.phase == "scene"
            return True
        return super().goes_on(before, screen, t_s)

    def respond(self, screen: Screen, t_s: float) -> None:
        if screen.phase == "cue":
            self._cue = screen
        elif screen.phase == "scene":
            self._start_searching(screen, t_s)
        elif screen.phase == "location":
            self.ask(self.agent.report, self._report, t_s)
        elif isinstance(screen.prompt, Circle):
            self.body.size_circle(t_s + REACT_S, screen.prompt, self._radius_px)
        elif screen.phase in _JUDGING and self._judgement is None:
            self.ask(self.agent.judge, lambda judgement: self._say(judgement, screen, t_s), t_s)
        elif screen.phase in _JUDGING and self._judgement is not None:
            self._say(self._judgement, screen, t_s)
        elif screen.phase != "mask":
            super().respond(screen, t_s)

    def _start_searching(self, screen: Screen, t_s: float) -> None:
        search = search_of(self.session.settings)
        (shown,) = screen.elements
        scene = elements_of(screen, Picture)[0].key if type(shown) is not GazeWindow else shown.picture.key
        cues = tuple(picture.key for picture in elements_of(self._cue, Picture))
        if _hides_keys(search):
            scene = remembered_key(scene)
            cues = tuple(map(remembered_key, cues))
        answers = tuple(dict.fromkeys((search.answer_keys or {}).values()))
        self._judgement = None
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

    def _move(self, move: Move | Judgement) -> None:
        if not isinstance(move, Judgement):
            self.body.move(move, self.onset_s, always_saccades=True)
        elif self.view.settings.search.answer_keys:
            self._say(move, self.session.screen, self.body.step_s)
        else:
            raise GazeforageError("The agent answered during a search, but the trial has no `answer_keys`.")

    def _report(self, report: Report) -> None:
        self.body.click(self.body.step_s + report.location_time_s, (report.x_px, report.y_px))
        self.body.step_s = math.inf
        self._radius_px = float(report.radius_px)

    def _say(self, judgement: Judgement, screen: Screen, now_s: float) -> None:
        """Give a screen the part of a judgement that it asks for."""
        body = self.body
        prompt = screen.prompt
        t_s = now_s + judgement.after_s
        self._judgement = judgement
        body.step_s = math.inf
        if not isinstance(prompt, Rating):
            keys = {answer: key for key, answer in self.view.settings.search.answer_keys.items()}
            body.press_key(t_s, keys[self._answer_in(judgement)])
        elif screen.phase == "presence":
            body.click(t_s, prompt.boxes[self._answer_in(judgement) == ABSENT].centre)
        else:
            confidence = self.view.rng.random() if judgement.confidence is None else judgement.confidence
            point = min(len(prompt.boxes) - 1, max(0, int(confidence * len(prompt.boxes))))
            body.click(t_s, prompt.boxes[point].centre)

    def _answer_in(self, judgement: Judgement) -> str:
        answers: tuple[str, ...] = self.view.answers
        if judgement.answer not in (None, *answers):
            raise GazeforageError(f"The agent answered {judgement.answer}, which is not one of {answers}.")
        return judgement.answer or answers[self.view.rng.integers(len(answers))]


def _hides_keys(search: SearchSettings) -> bool:
    """Return whether the keys of a scene and its cues would tell what is in it."""
    return bool(search.absent_share or search.memory_set)


def _cues_of_scenes(protocol: Protocol, scenes: Sequence[Scene]) -> dict[str, tuple[str, ...]]:
    """Return `Agent.cues_of_scenes`. A word has the key `word/` and its text."""
    found: dict[str, dict[str, None]] = {}
    for search in {id(c.settings): search_of(c.settings) for c in cells_of_task(protocol, "search")}.values():
        known_as = remembered_key if _hides_keys(search) else str
        for scene in scenes_for(search, scenes):
            cues = [f"{WORD}{c.name}" if c.key is None else known_as(c.key) for c in cues_of(search, scene)]
            keys = [key_of("scene", scene.name)]
            if search.absent_share:
                keys.append(absent_key(scene.name))
            for key in keys:
                found.setdefault(known_as(key), {}).update(dict.fromkeys(cues))
    return {scene: tuple(cues) for scene, cues in found.items()}
