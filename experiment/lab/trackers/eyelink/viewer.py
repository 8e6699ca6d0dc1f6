"""What SR Research's Data Viewer needs to show a trial: onsets, pictures, interest areas and variables."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.trackers.base import LabContext
from gazeforage.experiment.lab.trackers.eyelink.link import plain
from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.task import screens_of_trial, task_named
from gazeforage.protocols.play.areas import AreaShown, areas_of_screens
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.trial import TrialLog, TrialSpec
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Area, Screen

FOLDER = "viewer"
_OF_THE_DESIGN = ("trial", "block", "task", "practice", "visit", "attempt", "repetition")
_HOST_GREY = 7
_HOST_GREEN = 10
_STEP_OF_AN_ITEM = 0.25
"""A drifting item gets a new box whenever it has gone this share of its width."""
_SHORTEST_STEP_S = 0.2
_MOST_PICTURES = 50
"""In one trial, after which a change gets no backdrop of its own. Each takes time and room to save."""


def onset_message(phase: str, trial: int) -> str:
    return f"{plain(phase)}_on {trial}"


class ViewerTrial:
    """Messages name files at once, and the files are written after the trial."""

    def __init__(
        self, context: LabContext, renderer: Renderer, trial: TrialSpec, origin_px: tuple[int, int]
    ) -> None:
        self._context = context
        self._renderer = renderer
        self._trial = trial
        self._task = task_named(trial.record.task)
        self._origin_px = origin_px
        self._stem = f"{FOLDER}/trial-{trial.record.trial:03d}"
        self._pictures: dict[str, Screen] = {}
        self._before: Screen | None = None
        self._onset_s: float | None = None
        self._screens: list[tuple[float, tuple[Area, ...]]] = []  # since the onset, each with its areas
        self._n_planned_areas = len(list(self._task.areas(trial.log_of(())) or ()))
        self._names_the_file = False
        self._has_changes = bool(getattr(trial.settings.of(self._task.name), "changes", ()))

    def messages_for(self, on_display: OnDisplay) -> list[str]:
        """Return at most three messages about a screen that has just appeared."""
        screen = on_display.screen
        before = self._before
        self._before = screen
        is_onset = screen.timed and self._onset_s is None
        if is_onset:
            self._onset_s = on_display.t_s
        if self._onset_s is not None and (is_onset or screen.areas != self._screens[-1][1]):
            self._screens.append((on_display.t_s - self._onset_s, screen.areas))
        goes_on = before is not None and before.phase == screen.phase
        number = self._trial.record.trial
        if before is not None and goes_on and before.layout == screen.layout:
            return self._change_messages(before, screen)
        messages = [f"layout_on {number} {screen.layout}" if goes_on else onset_message(screen.phase, number)]
        left, top = self._origin_px
        if screen.spot:
            messages[0] += f" {round(left + screen.spot.x_px)} {round(top + screen.spot.y_px)}"
        if screen.timed:
            messages += self._picture_messages(screen)
            messages += self._area_messages(screen, is_onset=is_onset)
        elif before is None or before.timed:
            messages.append("!V CLEAR {} {} {}".format(*screen.background))
        return messages

    def _change_messages(self, before: Screen, screen: Screen) -> list[str]:
        """In a trial with `changes`, give a backdrop to each screen whose items differ."""
        if not self._has_changes or len(self._pictures) >= _MOST_PICTURES:
            return []
        if before.array and screen.array and before.array.cells != screen.array.cells:
            return self._picture_messages(screen)
        return []

    def _picture_messages(self, screen: Screen) -> list[str]:
        if not screen.shows_stimulus:
            return ["!V CLEAR {} {} {}".format(*screen.background)]
        if not self._context.study.rig.eyelink.viewer_images:
            return []
        known = (name for name, earlier in self._pictures.items() if earlier == screen)
        picture = next(known, f"{self._stem}-{len(self._pictures):02d}.jpg")
        self._pictures[picture] = screen
        return ["!V IMGLOAD TOP_LEFT {} {} {}".format(picture, *self._origin_px)]

    def _area_messages(self, screen: Screen, *, is_onset: bool) -> list[str]:
        """Messages take time, so only a lone area goes in one. The file's times count from its message."""
        if is_onset and (len(screen.areas) != 1 or self._n_planned_areas > 1 or screen.array):
            self._names_the_file = True
            return [f"!V IAREA FILE {self._stem}.ias"]
        if self._names_the_file:
            return []
        numbered = enumerate(screen.areas, start=1)
        return [f"!V IAREA {self._rectangle(n, area.box)} {plain(area.label)}" for n, area in numbered]

    def host_drawing(self) -> list[str]:
        """Return the commands that outline the stimulus and its areas under the host's gaze cursor."""
        timed = (screen for screen in screens_of_trial(self._task, self._trial) if screen.timed)
        areas = next((screen.areas for screen in timed), ())
        boxes = [(Box(0, 0, *self._trial.size_px), _HOST_GREY), *((area.box, _HOST_GREEN) for area in areas)]
        return ["clear_screen 0", *(f"draw_box {self._corners(box)} {colour}" for box, colour in boxes)]

    def closing_messages(self, outcomes: Sequence[Outcome]) -> list[str]:
        variables = self._variables(self._trial.log_of(outcomes))
        lines = [
            f"!V TRIAL_VAR {plain(name)} {plain(str(v))}" for name, v in variables.items() if v is not None
        ]
        return [*lines, f"TRIAL_RESULT {0 if variables.get('status') == 'complete' else -1}"]

    def _variables(self, log: TrialLog) -> Row:
        """Return the trial's place in the design, and its task's cells of `trials`, but for pixels."""
        record = self._trial.record
        variables = {name: getattr(record, name) for name in _OF_THE_DESIGN}
        if log.ended is not None:
            variables |= {name: getattr(log.ended, name) for name in ("status", "end_reason", "score")}
        for row in self._task.rows(log).get("trials", ()):
            variables |= {
                name: cell for name, cell in row.items() if name != "flags" and not name.endswith("_px")
            }
        return variables | record.carried | record.levels | record.staircases

    def save(self, outcomes: Sequence[Outcome]) -> None:
        lasted_s = 0.0 if self._onset_s is None else self._context.clock.now_s() - self._onset_s
        recorder = self._context.recorder
        recorder.do(partial(self._write, recorder.folder, self._trial.log_of(outcomes), lasted_s))

    def _write(self, folder: Path, log: TrialLog, lasted_s: float) -> None:
        (folder / FOLDER).mkdir(exist_ok=True)
        if self._names_the_file:
            areas = self._task.areas(log)
            if areas is None:
                areas = areas_of_screens(self._screens)
            if log.ended is not None and log.ended.duration_s is not None:
                lasted_s = log.ended.duration_s
            lines = [self._line(step) for area in areas for step in _standing_still(area, lasted_s)]
            (folder / f"{self._stem}.ias").write_text("".join(lines), encoding="ascii")
        for name, screen in self._pictures.items():
            self._renderer.render(screen.without_window()).save(folder / name, quality=70)

    def _line(self, area: AreaShown) -> str:
        times = f"{-round(1000 * area.from_s)} {-round(1000 * area.to_s)}"  # later is negative
        return f"{times} {self._rectangle(area.number, area.box)} {plain(area.label or area.kind)}\n"

    def _rectangle(self, number: int, box: Box) -> str:
        return f"RECTANGLE {number} {self._corners(box)}"

    def _corners(self, box: Box) -> str:
        left, top = box.left + self._origin_px[0], box.top + self._origin_px[1]
        return " ".join(str(round(edge)) for edge in (left, top, left + box.width, top + box.height))


def _standing_still(area: AreaShown, end_s: float) -> Iterator[AreaShown]:
    """Yield an area up to `end_s`. Data Viewer's boxes do not move, so one that drifts goes in steps."""
    end_s = min(area.to_s, end_s)
    drift = area.drift
    if area.from_s > end_s:
        return
    if drift is None or not any(drift.velocity_px_s):
        yield area._replace(to_s=end_s)
        return
    step_s = max(_SHORTEST_STEP_S, _STEP_OF_AN_ITEM * area.box.width / math.hypot(*drift.velocity_px_s))
    for step in range(math.ceil((end_s - area.from_s) / step_s)):
        from_s = area.from_s + step * step_s
        to_s = min(from_s + step_s, end_s)
        yield area._replace(box=area.box_at((from_s + to_s) / 2), from_s=from_s, to_s=to_s)
