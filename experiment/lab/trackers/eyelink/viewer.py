"""What SR Research's Data Viewer needs to show a trial: onsets, pictures, interest areas and variables."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.trackers.base import LabContext
from gazeforage.experiment.lab.trackers.eyelink.link import plain
from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.task import MovingArea, screens_of_trial, task_named
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.trial import TrialLog, TrialSpec
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Screen

FOLDER = "viewer"
_HOST_GREY = 7
_HOST_GREEN = 10
_MOST_AREAS_AT_A_FLIP = 1
"""Messages take time. A screen with more interest areas has them in the trial's file."""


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
        self._area_lines: list[str] = []
        self._filed: OnDisplay | None = None  # the screen whose areas are yet to go in the file
        self._names_the_file = False

    def messages_for(self, on_display: OnDisplay) -> list[str]:
        """Return at most three messages about a screen that has just appeared."""
        screen = on_display.screen
        before = self._before
        self._before = screen
        goes_on = before is not None and before.phase == screen.phase
        if before is not None and goes_on and before.layout == screen.layout:
            return []
        self._file_areas(until_s=on_display.t_s)
        number = self._trial.record.trial
        messages = [f"layout_on {number} {screen.layout}" if goes_on else onset_message(screen.phase, number)]
        left, top = self._origin_px
        if screen.spot:
            messages[0] += f" {round(left + screen.spot.x_px)} {round(top + screen.spot.y_px)}"
        if screen.timed:
            messages += self._picture_messages(screen)
            messages += self._area_messages(on_display)
        elif before is None or before.timed:
            messages.append("!V CLEAR {} {} {}".format(*screen.background))
        return messages

    def _picture_messages(self, screen: Screen) -> list[str]:
        if not screen.shows_stimulus:
            return ["!V CLEAR {} {} {}".format(*screen.background)]
        if not self._context.study.rig.eyelink.viewer_images:
            return []
        known = (name for name, earlier in self._pictures.items() if earlier == screen)
        picture = next(known, f"{self._stem}-{len(self._pictures):02d}.jpg")
        self._pictures[picture] = screen
        return ["!V IMGLOAD TOP_LEFT {} {} {}".format(picture, *self._origin_px)]

    def _area_messages(self, on_display: OnDisplay) -> list[str]:
        """The times in the file count from the message that names it, at the stimulus's onset."""
        areas = on_display.screen.areas
        if self._onset_s is None:
            self._onset_s = on_display.t_s
            self._names_the_file = not 0 < len(areas) <= _MOST_AREAS_AT_A_FLIP
            if self._names_the_file:
                self._filed = on_display
                return [f"!V IAREA FILE {self._stem}.ias"]
        elif self._names_the_file:
            self._filed = on_display
            return []
        return [
            f"!V IAREA {self._rectangle(n, area.box)} {plain(area.label)}" for n, area in enumerate(areas, 1)
        ]

    def _file_areas(self, until_s: float) -> None:
        if self._filed is not None and self._onset_s is not None:
            times_s = (self._filed.t_s - self._onset_s, until_s - self._onset_s)
            for number, area in enumerate(self._filed.screen.areas, start=1):
                self._area_lines.append(self._line(MovingArea(*times_s, number, area)))
        self._filed = None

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
        variables = {
            name: getattr(record, name) for name in ("trial", "block", "task", "practice", "visit", "attempt")
        }
        if log.ended is not None:
            variables |= {name: getattr(log.ended, name) for name in ("status", "end_reason", "score")}
        for row in self._task.rows(log).get("trials", ()):
            variables |= {
                name: cell for name, cell in row.items() if name != "flags" and not name.endswith("_px")
            }
        return variables | record.levels

    def save(self, outcomes: Sequence[Outcome]) -> None:
        self._file_areas(until_s=self._context.clock.now_s())
        recorder = self._context.recorder
        recorder.do(partial(self._write, recorder.folder, self._trial.log_of(outcomes)))

    def _write(self, folder: Path, log: TrialLog) -> None:
        (folder / FOLDER).mkdir(exist_ok=True)
        if self._names_the_file:
            lines = [*self._area_lines, *map(self._line, self._task.moving_areas(log))]
            (folder / f"{self._stem}.ias").write_text("".join(lines), encoding="ascii")
        for name, screen in self._pictures.items():
            self._renderer.render(screen.without_window()).save(folder / name, quality=70)

    def _line(self, moving: MovingArea) -> str:
        times = f"{-round(1000 * moving.from_s)} {-round(1000 * moving.to_s)}"  # later is negative
        return f"{times} {self._rectangle(moving.number, moving.area.box)} {plain(moving.area.label)}\n"

    def _rectangle(self, number: int, box: Box) -> str:
        return f"RECTANGLE {number} {self._corners(box)}"

    def _corners(self, box: Box) -> str:
        left, top = box.left + self._origin_px[0], box.top + self._origin_px[1]
        return f"{left} {top} {left + box.width} {top + box.height}"
