"""One recorded trial, and its rows of the tidy tables."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import msgspec

from gazeforage.experiment.records.journal.entries import Flips
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.sessions.folders import Segment
from gazeforage.experiment.records.tables.looking import Looking
from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.areas import AreaShown, areas_of_screens
from gazeforage.protocols.play.events import Fixation, Held, Saccade, Shown
from gazeforage.protocols.play.outcomes import Fixated, Outcome, StimulusShown, TrialStarted
from gazeforage.protocols.play.stage import tidy_s
from gazeforage.protocols.play.trial import SaccadeMade, TrialLog, TrialRules
from gazeforage.protocols.schema.overlays import laid_over
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.screen import Area


class RecordedTrial:
    """`columns` and `flags` hold what the lab adds. Until its end is read, it counts as a crash."""

    def __init__(self, started: TrialStarted, segment: Segment, block_records: Sequence[Outcome]) -> None:
        self.started = started
        self.log = TrialLog(
            started=started,
            settings=_settings_of(segment.protocol, msgspec.json.encode(started.settings)),
            catalogue=segment.header.catalogue,
            block_records=tuple(block_records),
            has_gaze=segment.header.gaze.origin != "none",
        )
        self.columns: Row = {"segment": segment.number}
        self.flags: list[str] = []
        self.cut_short_by = "crash"
        self.saccades = SaccadeLog()
        self.flips: list[Flips] = []
        self.stimulus_was_due = False
        self._had_timed_screen = False
        self._offset_s: float | None = None
        self._distance_px = segment.rig.distance_px
        self._screens: list[tuple[float, tuple[Area, ...]]] = []  # when each appeared, and its areas

    def follow(self, shown: Shown) -> None:
        if shown.areas or self._screens:
            self._screens.append((shown.t_s, shown.areas))
        if shown.timed:
            self._had_timed_screen, self._offset_s = True, None
        elif self._had_timed_screen and self._offset_s is None:
            self._offset_s = shown.t_s

    def take_from(self, rules: TrialRules | None) -> None:
        """Learn what a journal without those marks does not say. With no rules, it counts as seen."""
        self.stimulus_was_due = rules is None or rules.was_seen or rules.gives_itself_away
        if rules is not None and rules.offset_s < math.inf:
            self._offset_s = rules.offset_s

    def stimulus_time_s(self, crash_s: float) -> float:
        """Return how long the stimulus of a trial with no end was on the display."""
        if self.onset_s is None:
            return 0.0
        return max(0.0, (crash_s if self._offset_s is None else self._offset_s) - self.onset_s)

    @property
    def was_cut_short_unseen(self) -> bool:
        """Whether a stop or a crash came before the participant could have met it."""
        ended = self.log.ended
        if ended is not None and ended.status != "interrupted":
            return False
        if ended is not None and ended.run_later:
            return True
        return not (self.stimulus_was_due or self.log.records)

    @property
    def is_complete(self) -> bool:
        return self.log.ended is not None and self.log.ended.status == "complete"

    @property
    def onset_s(self) -> float | None:
        shown = self.log.first(StimulusShown)
        return None if shown is None else shown.t_s

    @property
    def points(self) -> int:
        """What it adds to the total score."""
        ended = self.log.ended
        counts = self.is_complete and not self.started.practice
        return (ended.score or 0) if ended is not None and counts else 0

    def rows(self, participant: str, tables: Collection[str]) -> dict[str, list[Row]]:
        """Return its rows of some tables, under our names for the columns."""
        log = self.log
        log.tables = tables
        common = self._common_cells()
        saccades = [] if self.onset_s is None else self.saccades.during(self.onset_s, common["duration_s"])
        log.saccades = saccades if "saccades" in tables else []
        looking = Looking(self._areas(), log.fixations, self._distance_px)
        if log.has_gaze and Flag.FIXATIONS_FROM_EDF not in self.flags:  # then the link missed saccades
            common |= looking.first_saccade_cells(saccades)
        rows = dict(task_named(self.started.task).rows(log))
        (own,) = rows.get("trials") or [{}]
        flags = dict.fromkeys([*own.get("flags", ()), *self.flags])
        rows["trials"] = [common | own | {"flags": "|".join(flags) or None}]
        fixations = [_fixation_cells(number, each) for number, each in enumerate(log.fixations)]
        rows["fixations"] = _joined(_joined(fixations, looking.fixation_cells()), rows.get("fixations"))
        if "areas" in tables:
            rows.setdefault("areas", looking.area_rows(has_gaze=log.has_gaze))
        if "pointer" in tables:
            rows.setdefault("pointer", self._pointer_rows())
        rows["saccades"] = _joined([each._asdict() for each in log.saccades], rows.get("saccades"))
        for table in rows.keys() - tables:
            del rows[table]
        key = {"participant": participant, "trial": self.started.trial}
        return {table: [key | row for row in its_rows] for table, its_rows in rows.items()}

    def _areas(self) -> Iterable[AreaShown]:
        onset_s = self.onset_s
        if onset_s is None:
            return []
        areas = task_named(self.started.task).areas(self.log)
        if areas is None:
            areas = areas_of_screens([(tidy_s(t_s - onset_s), listed) for t_s, listed in self._screens])
        return areas

    def _pointer_rows(self) -> list[Row]:
        onset_s = self.onset_s
        if onset_s is None:
            return []
        path = {t_s: (x_px, y_px) for flips in self.flips for t_s, x_px, y_px in flips.pointer_path()}
        return [{"time_s": tidy_s(t_s - onset_s), "x_px": x, "y_px": y} for t_s, (x, y) in path.items()]

    def own_cells(self) -> Row:
        """Return the cells of `trials` whose columns the study has named."""
        started = self.started
        of_its_task = task_named(started.task).carried(self.log)
        return {**of_its_task, **started.carried, **started.levels, **started.staircases}

    def _common_cells(self) -> Row:
        started = self.started
        ended = self.log.ended
        return {
            "block": started.block,
            "task": started.task,
            "practice": started.practice,
            "visit": started.visit,
            "attempt": started.attempt,
            "repetition": started.repetition,
            "status": "interrupted" if ended is None else ended.status,
            "end_reason": self.cut_short_by if ended is None else ended.end_reason,
            "duration_s": None if ended is None else ended.duration_s,
            "score": None if ended is None else ended.score,
            "onset_s": self.onset_s,
            "n_fixations": len(self.log.fixations) if self.log.has_gaze else None,
            **self.columns,
        }


def _fixation_cells(number: int, fixation: Fixated) -> Row:
    return {
        "fixation": number,
        "x_px": fixation.x_px,
        "y_px": fixation.y_px,
        "onset_s": fixation.onset_s,
        "duration_s": fixation.duration_s,
        "layout": fixation.layout,
        "clipped": fixation.clipped,
        "lingering": fixation.lingering,
    }


def _joined(ours: list[Row], of_the_task: list[Row] | None) -> list[Row]:
    if not of_the_task:
        return ours
    return [row | more for row, more in zip(ours, of_the_task, strict=True)]


@lru_cache(maxsize=2048)
def _settings_of(protocol: Protocol, overlay: bytes) -> TrialSettings:
    return laid_over(protocol, msgspec.json.decode(overlay))


class SaccadeLog:
    """It is given a trial's gaze events in order."""

    def __init__(self) -> None:
        self._resting_px: Point | None = None
        self._saccades: list[tuple[Saccade, Point | None]] = []

    def add(self, event: Fixation | Held | Saccade) -> None:
        if isinstance(event, Saccade):
            self._saccades.append((event, self._resting_px))
        seen = event.x_px is not None and event.y_px is not None
        self._resting_px = (event.x_px, event.y_px) if seen else None  # type: ignore[assignment]

    def during(self, onset_s: float, duration_s: float | None) -> list[SaccadeMade]:
        """Return the saccades that overlap a stimulus."""
        offset_s = math.inf if duration_s is None else round(onset_s + duration_s, 6)
        return [
            SaccadeMade(
                onset_s=round(saccade.onset_s - onset_s, 6),
                duration_s=round(saccade.t_s - saccade.onset_s, 6),
                amplitude_px=_amplitude_px(saccade, from_px),
                blink=saccade.blink,
            )
            for saccade, from_px in self._saccades
            if (saccade.t_s > onset_s or saccade.onset_s == onset_s) and saccade.onset_s < offset_s
        ]


def _amplitude_px(saccade: Saccade, from_px: Point | None) -> float | None:
    if from_px is None or saccade.x_px is None or saccade.y_px is None:
        return None
    return round(math.dist(from_px, (saccade.x_px, saccade.y_px)), 2)
