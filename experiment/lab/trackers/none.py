"""A real participant with no tracker, and whether a study can do without one."""

import math
from collections.abc import Sequence

from gazeforage.experiment.lab.display.base import OnDisplay
from gazeforage.experiment.lab.trackers.base import Finding, Tracker
from gazeforage.experiment.records.journal.entries import GazeSource
from gazeforage.experiment.study.loading import RIG_FILE, Study
from gazeforage.protocols.planning.design import distinct_blocks
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Event, Waited
from gazeforage.stimuli.errors import Faults, GazeforageError

_REACH_DOT_S = 0.4


class NoTracker(Tracker):
    """A start dot stays for long enough to look at it, and then for its dwell time."""

    name = "none"
    gaze = GazeSource("none")

    def __init__(self) -> None:
        self._screen_id = 0
        self._due_s = math.inf

    def check_design(self, study: Study) -> None:
        refuse_if_gaze_is_needed(study)

    def check_device(self, study: Study) -> Finding:
        return Finding("tracker", True, f"{RIG_FILE} has tracker: none, so no gaze is recorded.")

    def shown(self, on_display: OnDisplay) -> None:
        spot = on_display.screen.spot
        self._screen_id = on_display.screen_id
        self._due_s = math.inf if spot is None else on_display.t_s + _REACH_DOT_S + spot.dwell_s

    def poll(self) -> Sequence[Event]:
        now_s = self._context.clock.now_s()
        if now_s < self._due_s:
            return ()
        self._due_s = math.inf
        return [Waited(now_s, self._screen_id)]


_COLUMNS_OF_GAZE = ("n_fixations", "n_saccades", "found", "saccades_to_target")


def refuse_if_gaze_is_needed(study: Study) -> None:
    first_place: dict[str, str] = {}
    for block in distinct_blocks(study.protocol):
        task = task_named(block.entry.task)
        until = block.entry.until
        for cell in block.cells:
            if use := task.use_of_gaze(cell.settings, study.catalogue):
                first_place.setdefault(use, cell.in_words)
            if until is not None and until.mean in _COLUMNS_OF_GAZE:
                first_place.setdefault(f"`until.mean: {until.mean}`", cell.in_words)
    if first_place:
        lines = [
            f"The tracker is none, but {place} needs gaze for {use}." for use, place in first_place.items()
        ]
        raise GazeforageError(*lines[: Faults.SHOWN])
