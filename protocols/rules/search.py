"""A trial of interrupted search."""

import math

from gazeforage.protocols.events import Key, Press, Release, Saccade, Tick
from gazeforage.protocols.outcomes import Fixated, Located, Searched, Sized
from gazeforage.protocols.plan import SearchTrial
from gazeforage.protocols.rules.stage import Script, Stage, tidy_s
from gazeforage.protocols.rules.trial import TrialRules
from gazeforage.protocols.schema import Search
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.screen import Growth, Outline, Picture, Ring, Screen


def cue_box(settings: Search, scene: Scene) -> Box:
    """Return where the enlarged cue stands: in the middle of where the scene will be."""
    width, height = (max(1, round(side * settings.cue_scale)) for side in scene.cue_px)
    return Box((scene.size_px[0] - width) // 2, (scene.size_px[1] - height) // 2, width, height)


class SearchRules(TrialRules):
    def __init__(self, stage: Stage, trial: SearchTrial) -> None:
        super().__init__(stage, trial.record)
        self.settings, self.look = stage.protocol.search, stage.protocol.look
        self.scene = trial.scene
        self._max_saccades = trial.record.max_saccades
        self._frame = Box(0, 0, *trial.scene.size_px)
        self._outline = Outline(self._frame, self.look.line_px, self.look.ink)
        self._decided_s = math.inf

    def play(self) -> Script[str]:
        yield from self._cue()
        end_reason, n_saccades = yield from self._search()
        screen = Screen("location", self.scene.size_px, self.look.background, (self._outline,), pointer="dot")
        self.offset_s = yield from self.stage.present(screen)
        lag_s = None if end_reason == "time" else tidy_s(self.offset_s - self._decided_s)
        self.stage.outcomes.append(Searched(end_reason == "found", n_saccades, lag_s))
        located = yield from self._locate()
        yield from self._size(located)
        return end_reason

    def _cue(self) -> Script[None]:
        stage, scene = self.stage, self.scene
        cue = Picture(key_of("cue", scene.name), cue_box(self.settings, scene))
        held = None
        while held is None:
            yield from stage.hold(
                Screen("cue", scene.size_px, self.look.background, (cue,)), self.settings.cue_s
            )
            yield from stage.hold(stage.blank(scene.size_px), self.settings.cue_gap_s)
            held = yield from stage.await_gaze(scene.start_px, scene.size_px)
        self.start_from(held)

    def _search(self) -> Script[tuple[str, int]]:
        """Show the scene until it is due to go. Return the rule that ended it and the saccades counted."""
        stage, scene, settings = self.stage, self.scene, self.settings
        picture = Picture(key_of("scene", scene.name), self._frame)
        screen = Screen("scene", scene.size_px, self.look.background, (picture,))
        self.stimulus_shown((yield from stage.present(screen)))
        stage.deadline_s = tidy_s(self.onset_s + settings.time_limit_s)
        end_reason, n_saccades = "time", 0
        while type(event := (yield)) is not Tick:
            if type(event) is not Saccade or end_reason != "time" or event.onset_s < self.onset_s:
                continue
            n_saccades += not event.blink
            x_px, y_px = event.x_px, event.y_px
            if (
                x_px is not None
                and y_px is not None
                and scene.target.contains(x_px, y_px, settings.target_margin_px)
            ):
                end_reason = "found"
            elif n_saccades == self._max_saccades:
                end_reason = "budget"
            else:
                continue
            self._decided_s = event.t_s
            stage.deadline_s = tidy_s(event.t_s + settings.linger_s)
        return end_reason, n_saccades

    def _locate(self) -> Script[Located]:
        while True:
            event = yield
            if type(event) is Press and event.screen == self.stage.screen_id and event.button == "left":
                located = Located(event.x_px, event.y_px, tidy_s(event.t_s - self.offset_s))
                self.stage.outcomes.append(located)
                return located

    def _size(self, at: Located) -> Script[None]:
        stage, radius, look = self.stage, self.settings.radius, self.look

        def show(radius_px: int, growth: Growth | None = None) -> Ring:
            ring = Ring(at.x_px, at.y_px, radius_px, look.line_px, look.ink, growth)
            stage.show(Screen("radius", self.scene.size_px, look.background, (self._outline, ring)))
            return ring

        ring = show(radius.start_px)
        first_screen, held = stage.screen_id, None
        while True:
            event = yield
            if type(event) is Press and event.screen >= first_screen:
                held, step_px = event.button, radius.step_px if event.button == "left" else -radius.step_px
                stepped_px = min(radius.max_px, max(radius.min_px, ring.at(event.t_s).radius_px + step_px))
                from_s = event.t_s + radius.repeat_after_s
                ring = show(
                    stepped_px, Growth(from_s, radius.repeat_every_s, step_px, radius.min_px, radius.max_px)
                )
            elif type(event) is Release and event.button == held:
                held, ring = None, show(ring.at(event.t_s).radius_px)
            elif type(event) is Key and event.screen >= first_screen and event.key == "space":
                stage.outcomes.append(Sized(ring.at(event.t_s).radius_px, tidy_s(event.t_s - self.offset_s)))
                return

    def annotate(self, fixation: Fixated, start_s: float) -> None:
        # A tracker starts a fixation one sample after the landing, and no saccade is as short as 10 ms.
        fixation.lingering = start_s > self._decided_s + 0.01

    def truth(self) -> Box:
        return self.scene.target
