"""How an agent plays search."""

import math
from collections.abc import Sequence
from typing import Any

from gazeforage.agents.base import ARRAY_SEARCH, Agent, Feedback, Judgement, Move, Report, SceneView, Wait
from gazeforage.agents.playing.body import PICK_S, REACT_S, to_ms
from gazeforage.agents.playing.briefing import briefing_of
from gazeforage.agents.playing.part import Part, elements_of, places_of
from gazeforage.agents.playing.pixels import drawn_key
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.play.events import Key
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.sounds import RIGHT, WRONG
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.search.checks import scenes_for
from gazeforage.protocols.tasks.search.drawing import Cue, SearchTrial, cues_of
from gazeforage.protocols.tasks.search.rows import search_row, target_of
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import key_of, remembered_key
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.prompts import Circle, Keys, Rating
from gazeforage.stimuli.scenes.clutter import absent_key
from gazeforage.stimuli.screen import LoneItem, Picture, Screen

WORD = "word/"
_SEARCHING = ("scene", "gap")
_JUDGING = ("answer", "presence", "confidence")
_SECOND_THOUGHTS_S = 3.0
"""For so long after an array has gone, an agent may go on with its search. Then it must `judge`."""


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
            "found_dwell_s",
            "order",
        )
    )
    _radius_px = 0.0
    _judgement: Judgement | None = None
    _array: Scatter | None = None
    _preview: Scatter | None = None
    _is_resting = False
    _is_of_this_trial = False
    """Whether `view` is."""

    @staticmethod
    def role(task: str, settings: TrialSettings) -> str:
        return task if search_of(settings).array is None else ARRAY_SEARCH

    @staticmethod
    def beyond_the_published(settings: TrialSettings, scenes: Sequence[Scene]) -> list[str]:
        search = search_of(settings)
        unusual: dict[str, object] = {
            "`preview_s`": search.preview_s,
            "`looks`": search.looks,
            "a `window`": search.window,
        }
        if search.array is not None:
            unusual = {
                ARRAY_SEARCH: True,
                **unusual,
                "items that move (`speed_px_s`)": search.array.speed_px_s,
            }
        else:
            unusual |= _unusual_in_scenes(search, scenes_for(search, scenes))
        return [name for name, is_used in unusual.items() if is_used]

    @staticmethod
    def aspects(by_name: dict[str, Any], settings: TrialSettings) -> dict[str, Any]:
        """Each key of an array counts by itself."""
        of_array = by_name.pop("search.array", None) or {}
        return by_name | {f"search.array.{key}": value for key, value in of_array.items()}

    @staticmethod
    def brief(agent: Agent, protocol: Protocol, scenes: Sequence[Scene]) -> None:
        agent.cues_of_scenes = _cues_of_scenes(protocol, scenes)

    def goes_on(self, before: Screen, screen: Screen, t_s: float) -> bool:
        if not self._is_of_this_trial:
            return False
        self._notice(screen, t_s)
        takes_keys = isinstance(screen.prompt, Keys)
        is_pressing = any(isinstance(action, Key) for action in self.body.actions)
        if screen.phase in _SEARCHING or (takes_keys and (is_pressing or self.view.targets)):
            if self._is_resting:
                self.body.step_s = min(self.body.step_s, t_s)
            return True
        return super().goes_on(before, screen, t_s)

    def _notice(self, screen: Screen, t_s: float) -> None:
        view = self.view
        view.masked = screen.phase == "mask"
        if view.gone_s is not None:
            return
        view.n_changes += 1
        view.changed_s = t_s - self.onset_s
        if screen.phase not in _SEARCHING:
            view.gone_s = view.changed_s
            view.n_fixations_shown = len(view.fixations)
        view.visible = screen.phase == "scene"
        self._take_in(screen.array if view.visible else None, t_s)

    def _take_in(self, array: Any, t_s: float) -> None:
        self._array = array
        self.view.array = None if array is None else array.at(t_s)
        if array is not None:
            self.view.scene = drawn_key(self.view.array, self.view.settings.look.background)

    def view_now(self) -> Any:
        if self._array is not None and self._array.since_s is not None and self.question == self.agent.search:
            self._take_in(self._array, self.body.step_s)
        return super().view_now()

    def respond(self, screen: Screen, t_s: float) -> None:
        if screen.phase == "scene":
            self._start_searching(screen, t_s)
        elif screen.phase == "preview":
            self._preview = screen.array if isinstance(screen.array, Scatter) else None
        elif screen.phase == "recognise_targets":
            self._pick_a_target(screen, t_s)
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

    def _pick_a_target(self, screen: Screen, t_s: float) -> None:
        """It never fails a recognition test: it remembers what the block's opening showed."""
        assert self.session.block is not None
        sought: Sequence[Cue] = self.session.block.dealt[0].opening.sought
        looks = [look for cue in sought if (look := cue.key or cue.appearance)]
        words = [cue.name for cue in sought if cue.is_a_word]
        places_px = places_of(screen, looks)
        known_px = [places_px[look] for look in looks]
        known_px += [
            (it.x_px, it.y_px) for it in elements_of(screen, LoneItem) if it.appearance.text in words
        ]
        left = getattr(screen.prompt, "boxes", ())
        self.body.click(t_s + PICK_S, next(at for at in known_px if any(box.contains(*at) for box in left)))

    def _start_searching(self, screen: Screen, t_s: float) -> None:
        session = self.session
        assert session.trial is not None
        assert session.block is not None
        trial: Any = session.trial.trial
        briefing = briefing_of(session.block.design.cells)
        search = search_of(session.settings)
        view = self.view = SceneView(
            scene="",
            cue="",
            size_px=screen.size_px,
            answers=tuple(search.answers),
            preview=self._preview,
            block_settings=briefing.settings,
            **self.start_looking(t_s),
        )
        self._take_in(screen.array, t_s)
        if search.array is None:
            _show_scene(view, screen, trial)
        else:
            view.targets = briefing.targets_in(trial)
            view.cues = tuple(dict.fromkeys(target.picture for target in view.targets))
        view.cue = view.cues[0] if view.cues else ""
        if self.agent.oracle_informed:
            view.truth = session.truth
        else:
            view.settings = briefing.without_the_answer(view.settings)
        self._judgement = self._preview = None
        self._is_resting = False
        self._is_of_this_trial = True
        self.ask(self.agent.search, self._step, t_s)

    def end_trial(self, rules: TrialRules) -> None:
        if self._is_of_this_trial:
            self.view.feedback = _feedback_on(rules, self.session.trial_records)
        self._is_of_this_trial = False
        self._array = None

    def _step(self, step: Move | Wait | Judgement) -> None:
        body = self.body
        view = self.view
        self._judgement = None
        self._is_resting = isinstance(step, Wait)
        if isinstance(step, Judgement):
            if not view.settings.search.answer_keys:
                raise GazeforageError(
                    "The agent answered during a search, but the trial has no `answer_keys`."
                )
            self._say(step, self.session.screen, body.step_s)
            body.step_s = body.actions[-1].t_s + REACT_S  # only if the key proves to be too early
        elif view.gone_s is not None and view.time_s > view.gone_s + _SECOND_THOUGHTS_S:
            self.ask(self.agent.judge, self._step, body.step_s)
        elif isinstance(step, Wait):
            if not step.after_s > 0:
                raise GazeforageError(f"A wait must take time; found {step}.")
            body.step_s = to_ms(body.step_s + max(step.after_s, 1e-3))
        else:
            body.move(step, self.onset_s, always_saccades=True)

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


def _unusual_in_scenes(search: SearchSettings, scenes: Sequence[Scene]) -> dict[str, object]:
    cues = [cues_of(search, scene) for scene in scenes]
    return {
        "absent targets": search.absent_share or any(scene.target is None for scene in scenes),
        "`answer_keys`": search.answer_keys,
        "the report `presence`": "presence" in search.reports,
        "the report `confidence`": "confidence" in search.reports,
        "a `memory_set`": search.memory_set or any(len(each) > 1 for each in cues),
        "word cues": search.cue == "word" or any(cue.key is None for each in cues for cue in each),
        "scenes with no cue": not search.is_cued,
        "`found_dwell_s`": search.found_dwell_s,
        "`stop_on_target: false`": not search.stop_on_target,
    }


def _show_scene(view: SceneView, screen: Screen, trial: SearchTrial) -> None:
    """Give a view its scene, and what the cue showed or else the block's opening."""
    search = search_of(trial.settings)
    known_as = remembered_key if _hides_keys(search) else str
    opening = trial.dealt.opening
    cues = trial.cues if search.is_cued or opening is None else opening.sought
    view.scene = known_as(elements_of(screen.without_window(), Picture)[0].key)
    view.cues = tuple(known_as(cue.key) for cue in cues if cue.key is not None)
    view.cue_words = tuple(cue.name for cue in cues if cue.is_a_word)


def _feedback_on(rules: TrialRules, records: Sequence[Any]) -> Feedback | None:
    """Return what a trial's last screens and sounds tell."""
    search = search_of(rules.settings)
    sounds = rules.settings.sounds
    if not (search.feedback or search.points or sounds.get(RIGHT) or sounds.get(WRONG)):
        return None
    log = rules.trial.log_of(records)
    row = search_row(log)
    target = target_of(log)
    is_right = row.get("correct")
    can_tell = search.feedback or (is_right is not None and row.get("answer") in (PRESENT, ABSENT))
    return Feedback(
        is_right=is_right,
        points=(rules.score or 0) if search.points else 0,
        had_target=target is not None if can_tell else None,
        target=target if search.feedback else None,
    )


def _hides_keys(search: SearchSettings) -> bool:
    """Return whether the keys of a scene and its cues would tell what is in it."""
    return bool(search.absent_share or search.memory_set or not search.is_cued)


def _cues_of_scenes(protocol: Protocol, scenes: Sequence[Scene]) -> dict[str, tuple[str, ...]]:
    """Return `Agent.cues_of_scenes`. A word has the key `word/` and its text."""
    found: dict[str, dict[str, None]] = {}
    for search in {id(c.settings): search_of(c.settings) for c in cells_of_task(protocol, "search")}.values():
        known_as = remembered_key if _hides_keys(search) else str
        for scene in scenes_for(search, scenes) if search.array is None else ():
            cues = [f"{WORD}{c.name}" if c.key is None else known_as(c.key) for c in cues_of(search, scene)]
            keys = [key_of("scene", scene.name)]
            if search.absent_share:
                keys.append(absent_key(scene.name))
            for key in keys:
                found.setdefault(known_as(key), {}).update(dict.fromkeys(cues))
    return {scene: tuple(cues) for scene, cues in found.items()}
