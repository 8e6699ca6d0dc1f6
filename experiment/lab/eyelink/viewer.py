"""What SR Research's Data Viewer needs to show a trial: onsets, pictures, interest areas and variables."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from gazeforage.experiment.lab.display import OnDisplay
from gazeforage.experiment.lab.eyelink.link import plain
from gazeforage.experiment.lab.gaze import STIMULI, Booth
from gazeforage.protocols.outcomes import (
    Clicked,
    ForagingStarted,
    LayoutShown,
    Outcome,
    Searched,
    TrialEnded,
)
from gazeforage.protocols.plan import SearchTrial, Trial
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Grid, Screen

FOLDER = "viewer"
_HOST_GREY, _HOST_GREEN = 7, 10


def onset_message(phase: str, trial: int) -> str:
    return f"{phase}_on {trial}"


def _grid(screen: Screen) -> Grid | None:
    return next((element for element in screen.elements if isinstance(element, Grid)), None)


class ViewerTrial:
    """Messages name files at once, and the files are written after the trial."""

    def __init__(self, booth: Booth, renderer: Renderer, trial: Trial, origin_px: tuple[int, int]) -> None:
        self._booth, self._renderer, self._trial, self._origin_px = booth, renderer, trial, origin_px
        self._stem = f"{FOLDER}/trial-{trial.record.trial:03d}"
        self._pictures: dict[str, Screen] = {}
        self._showing: tuple[str, int] = ("", 0)

    def messages_for(self, on_display: OnDisplay) -> list[str]:
        """Return at most three messages about a screen that has just appeared."""
        screen, grid, (left, top) = on_display.screen, _grid(on_display.screen), self._origin_px
        before, self._showing = self._showing, (screen.phase, grid.layout if grid else 0)
        if before == self._showing:
            return []
        number, layout = self._trial.record.trial, self._showing[1]
        shuffled = before[0] == screen.phase
        messages = [f"layout_on {number} {layout}" if shuffled else onset_message(screen.phase, number)]
        if screen.spot:
            messages[0] += f" {round(left + screen.spot.x_px)} {round(top + screen.spot.y_px)}"
        if screen.phase in STIMULI:
            if self._booth.study.rig.eyelink.viewer_images:
                picture = f"{self._stem}-{layout:02d}.jpg"
                self._pictures[picture] = screen
                messages.append(f"!V IMGLOAD TOP_LEFT {picture} {left} {top}")
            if isinstance(self._trial, SearchTrial):
                messages.append(f"!V IAREA {self._rectangle(1, self._trial.scene.target)} target")
            elif not shuffled:
                messages.append(f"!V IAREA FILE {self._stem}.ias")
        elif before[0] in ("", *STIMULI):
            messages.append("!V CLEAR {} {} {}".format(*screen.background))
        return messages

    def host_drawing(self) -> list[str]:
        """Return the commands that outline the stimulus, and a search's target, on the host's display."""
        if isinstance(self._trial, SearchTrial):
            scene = self._trial.scene
            boxes = [(Box(0, 0, *scene.size_px), _HOST_GREY), (scene.target, _HOST_GREEN)]
        else:
            boxes = [(Box(0, 0, *self._booth.study.protocol.foraging.size_px), _HOST_GREY)]
        return ["clear_screen 0", *(f"draw_box {self._corners(box)} {colour}" for box, colour in boxes)]

    def closing_messages(self, outcomes: Sequence[Outcome]) -> list[str]:
        record = self._trial.record
        names = ("trial", "block", "practice", "condition", "scene", "max_saccades", "upper_bound")
        variables = {name: getattr(record, name, None) for name in names}
        variables["task"] = "search" if isinstance(self._trial, SearchTrial) else "foraging"
        for outcome in outcomes:
            if isinstance(outcome, Searched):
                variables.update(found=outcome.found, n_saccades=outcome.n_saccades)
            elif isinstance(outcome, TrialEnded):
                variables.update(status=outcome.status, end_reason=outcome.end_reason, score=outcome.score)
        lines = [f"!V TRIAL_VAR {name} {plain(str(v))}" for name, v in variables.items() if v is not None]
        return [*lines, f"TRIAL_RESULT {0 if variables.get('status') == 'complete' else -1}"]

    def save(self, outcomes: Sequence[Outcome]) -> None:
        recorder = self._booth.recorder
        recorder.do(partial(self._write, recorder.folder, outcomes))

    def _write(self, folder: Path, outcomes: Sequence[Outcome]) -> None:
        (folder / FOLDER).mkdir(exist_ok=True)
        if isinstance(self._trial.record, ForagingStarted):
            areas = "".join(self._moving_areas(self._trial.record, outcomes))
            (folder / f"{self._stem}.ias").write_text(areas, encoding="ascii")
        for name, screen in self._pictures.items():
            self._renderer.render(screen).save(folder / name, quality=70)

    def _moving_areas(self, record: ForagingStarted, outcomes: Sequence[Outcome]) -> Iterator[str]:
        """Yield a line for each item in each layout. An item keeps its id wherever it goes."""
        settings = self._booth.study.protocol.foraging
        grid = Grid(settings.rows, settings.columns, settings.cell_px, ())
        labels = [f"target{n + 1}_{value}" for n, value in enumerate(record.values)]
        labels += ["distractor"] * len(record.distractors)
        names = (*record.targets, *record.distractors)
        layouts = [each for each in outcomes if isinstance(each, LayoutShown)]
        clicks = [each for each in outcomes if isinstance(each, Clicked) and each.item is not None]
        collected_s = {(c.layout, grid.cell_at(c.x_px, c.y_px)): c.time_s for c in clicks}
        ends_s = [layout.onset_s for layout in layouts[1:]]
        ends_s += [each.duration_s or 0 for each in outcomes if isinstance(each, TrialEnded)]
        for layout, end_s in zip(layouts, ends_s, strict=False):
            for thing, (item, cell) in enumerate(zip(record.items, layout.cells, strict=True)):
                if cell >= 0:
                    until_s = min(end_s, collected_s.get((layout.layout, cell), end_s))
                    times = f"{-round(1000 * layout.onset_s)} {-round(1000 * until_s)}"  # later is negative
                    area = self._rectangle(thing + 1, grid.box(cell))
                    yield f"{times} {area} {labels[item]}_{plain(names[item])}\n"

    def _rectangle(self, number: int, box: Box) -> str:
        return f"RECTANGLE {number} {self._corners(box)}"

    def _corners(self, box: Box) -> str:
        left, top = box.left + self._origin_px[0], box.top + self._origin_px[1]
        return f"{left} {top} {left + box.width} {top + box.height}"
