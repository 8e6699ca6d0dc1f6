"""What was on the display during a recorded trial, frame by frame."""

from bisect import bisect_right
from itertools import accumulate

from gazeforage.experiment.records.journal.entries import Flips
from gazeforage.experiment.records.sessions.folders import Segment
from gazeforage.experiment.records.sessions.rerun import rerun
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.areas import AreaShown, areas_of_screens
from gazeforage.protocols.play.events import Fixation, Shown
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.screen import Screen


class Showing:
    """Times are on the launch's clock. Making one reruns the journal, and raises if that fails."""

    def __init__(self, segment: Segment, trial: int) -> None:
        self.times_s: list[float] = []
        self.screens: list[Screen] = []
        """Each appeared at the time in the same place."""
        self.end_s = 0.0
        self._drawn_for_s: dict[float, float] = {}  # by the time of an input that was stamped with it
        self._task_areas: list[AreaShown] | None = None
        self._rerun(segment, trial)
        self._flips_s: list[float] = []
        if any(screen.drifts for screen in self.screens):
            for flips in (entry for entry in segment.entries() if isinstance(entry, Flips)):
                self._flips_s += (
                    round(flips.t_s + us / 1e6, 6) for us in accumulate(flips.intervals_us, initial=0)
                )
        for t_s, frame_s in list(self._drawn_for_s.items()):
            self._drawn_for_s.setdefault(self._flip_before(t_s), frame_s)

    def _rerun(self, segment: Segment, trial: int) -> None:
        asked: dict[int, Screen] = {}
        played: TrialSpec | None = None
        records: list[Outcome] = []
        for event, rules in rerun(segment):
            if self.screens and rules.trial is None:
                break
            if rules.trial_number != trial or rules.trial is None:
                continue
            played, records = rules.trial.trial, rules.trial.stage.trial_records
            asked[rules.screen_id] = rules.screen
            self.end_s = max(self.end_s, event.t_s)
            if isinstance(event, Shown) and event.screen in asked:
                self.times_s.append(event.t_s)
                self.screens.append(asked[event.screen])
            elif event.frame_s is not None and not isinstance(event, Fixation):
                self._drawn_for_s[event.t_s] = event.frame_s
        if played is not None:
            areas = task_named(played.record.task).areas(played.log_of(records))
            self._task_areas = None if areas is None else list(areas)

    def areas(self, onset_s: float) -> list[AreaShown]:
        """Return the trial's interest areas, given when its stimulus appeared."""
        if self._task_areas is not None:
            return self._task_areas
        shown = zip(self.times_s, self.screens, strict=True)
        return list(areas_of_screens([(round(t_s - onset_s, 6), screen.areas) for t_s, screen in shown]))

    def _flip_before(self, t_s: float) -> float:
        """A pilot has no flips: its items move smoothly."""
        place = bisect_right(self._flips_s, t_s)
        return self._flips_s[place - 1] if place else t_s

    @property
    def timed(self) -> list[Screen]:
        return [screen for screen in self.screens if screen.timed]

    def frame(self, t_s: float, gaze_px: Point | None = None) -> Screen:
        """Return what stood on the display. At a click, that is the very frame it was judged against."""
        t_s = round(t_s, 6)
        flip_s = self._flip_before(t_s)
        screen = self.screens[max(0, bisect_right(self.times_s, t_s) - 1)]
        return screen.at(self._drawn_for_s.get(t_s, self._drawn_for_s.get(flip_s, flip_s)), gaze_px)
