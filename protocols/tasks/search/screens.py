"""The screens of a search trial."""

from collections.abc import Iterator

from msgspec.structs import replace

from gazeforage.protocols.play.scales import choice_screen, rating_screen
from gazeforage.protocols.play.stage import Stage
from gazeforage.protocols.play.wording import hint_text
from gazeforage.protocols.schema.texts import fill
from gazeforage.protocols.tasks.search.arrays.drawing import ArrayTrial
from gazeforage.protocols.tasks.search.arrays.playing import RunningArray, after_each_change
from gazeforage.protocols.tasks.search.drawing import Cue, SearchTrial, cue_boxes
from gazeforage.protocols.tasks.search.instructions import answers_in_words, keys_in_words
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.protocols.tasks.search.stimulus import Stimulus
from gazeforage.stimuli.files.images import WHITE
from gazeforage.stimuli.gallery import file_key
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.prompts import BACKSPACE, SPACE, Circle, Click, Keys
from gazeforage.stimuli.screen import Area, Disc, Element, GazeWindow, LoneItem, Outline, Picture, Screen


class SearchScreens:
    """`stage` must have taken up the trial's settings and size."""

    def __init__(self, stage: Stage, trial: SearchTrial) -> None:
        self._stage = stage
        self._trial = trial
        self._search = search_of(trial.settings)
        self._look = trial.settings.look
        self._frame = Box(0, 0, *trial.size_px)
        self.stimulus = RunningArray(stage, trial) if isinstance(trial, ArrayTrial) else Stimulus(trial)
        self._outline = Outline(self._frame, self._look.line_px, self._look.ink)
        self._keys = None
        if self._search.answer_keys:
            self._keys = Keys(keys=tuple(self._search.answer_keys), labels=answers_in_words(trial.settings))

    def preview_dot(self) -> Screen:
        dot = Disc(*self._frame.centre, self._trial.settings.start_dot.radius_px, self._look.ink)
        return self._stage.make_screen("preview_dot", dot)

    def preview(self) -> Screen:
        other = None if isinstance(self._trial, ArrayTrial) else self._trial.dealt.scene.preview
        picture = self.stimulus.element() if other is None else Picture(file_key(other), self._frame)
        return self._stage.make_screen("preview", picture)

    def mask(self, *, takes_keys: bool = False) -> Screen:
        noise = Picture(self._trial.mask_key, self._frame)
        return self._stage.make_screen("mask", noise, prompt=self._keys if takes_keys else None)

    def cue(self) -> Screen:
        cues = self._trial.cues
        hint = self._stage.progress_hint
        if cues[0].is_a_word:
            words = self._stage.centred("\n".join(cue.name for cue in cues))
            return self._stage.make_screen("cue", words, hint=hint)
        boxes = cue_boxes(cues, self._search.cue_scale, self._trial.size_px)
        pictures = (self._cue_in(box, cue) for cue, box in zip(cues, boxes, strict=True))
        return self._stage.make_screen("cue", *pictures, hint=hint)

    def _cue_in(self, box: Box, cue: Cue) -> Element:
        if cue.appearance is None:
            return Picture(cue.key or "", box)
        x_px, y_px = box.centre
        return LoneItem(cue.appearance.scaled(self._search.cue_scale), round(x_px), round(y_px))

    def scene(self, t_s: float = 0.0) -> Screen:
        """Return the scene or array as it is now. `t_s` is the latest time that the rules know of."""
        whole = self.stimulus.element()
        shown: Element = whole
        if window := self._search.window:
            shown = GazeWindow(
                whole, window.radius_px, window.hides, window.blur_px if window.blurs else None
            )
        target = self.stimulus.target_at(t_s, if_hidden=True)
        areas = () if target is None else (Area("target", target),)
        layout = whole.layout if isinstance(whole, Scatter) else 0
        elements = [shown]
        if self._search.dot_stays:
            elements.append(
                Disc(*self._trial.start_px, self._trial.settings.start_dot.radius_px, self._look.ink)
            )
        screen = self._stage.make_screen("scene", *elements, timed=True, areas=areas, prompt=self._keys)
        return replace(
            screen, layout=layout, awaits_saccade=self._awaits_saccade, n_changes=self.stimulus.n_changes
        )

    @property
    def _awaits_saccade(self) -> bool:
        return self.stimulus.awaits_saccade or self._search.found_dwell_s is not None

    def gap(self) -> Screen:
        """Return the blank between two looks."""
        gap = self._stage.make_screen("gap", timed=True, prompt=self._keys)
        return replace(gap, awaits_saccade=self._awaits_saccade, n_changes=self.stimulus.n_changes)

    def answer_now(self) -> Screen:
        settings = self._trial.settings
        words = f"{settings.texts.answer_now}\n\n{keys_in_words(settings)}"
        return self._stage.make_screen("answer", self._stage.centred(words), prompt=self._keys)

    def presence(self) -> Screen:
        texts = self._trial.settings.texts
        return choice_screen(self._stage, texts.presence, (texts.present, texts.absent), name="presence")

    def location(self) -> Screen:
        hint = hint_text(self._trial.settings, "hint_location")
        return self._stage.make_screen("location", self._outline, prompt=Click(), pointer="dot", hint=hint)

    def circle(self) -> Circle:
        """With hints, which explain them, the wheel sizes it too and Backspace takes the click back."""
        circle = Circle(**self._search.radius.model_dump())
        return replace(circle, keys=(SPACE, BACKSPACE), by_wheel=True) if self._look.hints else circle

    def radius(self) -> Screen:
        hint = hint_text(self._trial.settings, "hint_circle")
        return self._stage.make_screen("radius", self._outline, prompt=self.circle(), hint=hint)

    def confidence(self) -> Screen:
        texts = self._trial.settings.texts
        labels = (texts.unsure, texts.sure)
        return rating_screen(
            self._stage, texts.confidence, self._search.confidence_points, labels, name="confidence"
        )

    def verdict(
        self, is_right: bool | None, *, is_absent: bool, is_too_slow: bool = False, score: int | None = None
    ) -> Screen | None:
        """Return the words of the feedback, if there is anything to say."""
        texts = self._trial.settings.texts
        words = [] if is_right is None else [texts.right if is_right else texts.wrong]
        if is_too_slow:
            words = [texts.too_slow]
        if is_absent and self._search.feedback:
            words.append(texts.was_absent)
        if score is not None:
            words.append(
                fill(texts.points, score=f"{score:+}" if score else 0, total=self._stage.total_score)
            )
        return self._stage.make_screen("verdict", self._stage.centred("\n\n".join(words))) if words else None

    def solution(self, shown: Element, target: Box | None, *marks: Element) -> Screen | None:
        """Return a scene or array with its target outlined, if it has one."""
        if target is None:
            return None
        line_px = self._look.line_px
        outlines = (
            Outline(target, 4 * line_px, WHITE),
            Outline(target.grown(line_px), 2 * line_px, self._look.warning),
        )
        return self._stage.make_screen("solution", shown, *outlines, *marks)

    def of_the_trial(self) -> Iterator[Screen]:
        """Yield all that the trial may show, whatever is answered, but for blanks and the start dot."""
        search = self._search
        if search.preview_s:
            yield self.preview()
        if search.is_cued:
            yield self.cue()
        yield self.scene()
        if isinstance(self._trial, ArrayTrial):
            for array in after_each_change(self._trial):
                yield self._stage.make_screen("scene", array, timed=True, prompt=self._keys)
        if search.mask_s:
            yield self.mask()
        if search.answer_keys:
            yield self.answer_now()
        of_report = {
            "presence": self.presence,
            "location": self.location,
            "circle": self.radius,
            "confidence": self.confidence,
        }
        yield from (of_report[report]() for report in search.reports)

    def of_the_feedback(self) -> Iterator[Screen]:
        search = self._search
        if search.feedback or search.points:
            right, wrong = (
                (None, None) if search.points is None else (search.points.right, search.points.wrong)
            )
            is_too_slow = bool(search.deadline_s)
            verdicts = (
                self.verdict(True, is_absent=False, score=right),
                self.verdict(False, is_absent=True, score=wrong),
                self.verdict(False, is_absent=True, is_too_slow=is_too_slow, score=wrong),
            )
            yield from filter(None, verdicts)
        target = self.stimulus.target_at(0, if_hidden=True)
        if search.feedback and (solution := self.solution(self.stimulus.element(), target)):
            yield solution
