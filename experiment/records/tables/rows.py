"""From a session's recorded outcomes to the rows of the tidy tables."""

import json
import logging

from msgspec.structs import replace

from gazeforage.agents.ranges import settings_in
from gazeforage.experiment.records.journal.entries import (
    Flips,
    LaunchEnded,
    Note,
    Quality,
    Refilled,
    Relabelled,
    SlotFreed,
    Sounded,
    StimulusDue,
    Triggered,
)
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.journal.segments import Damage, ends_in_mid_line
from gazeforage.experiment.records.sessions.folders import RecordedSession, Segment
from gazeforage.experiment.records.sessions.rerun import trial_at_the_crash
from gazeforage.experiment.records.sessions.strays import stray_copies
from gazeforage.experiment.records.tables.dataframes import tables_wanted
from gazeforage.experiment.records.tables.naming import ColumnNames
from gazeforage.experiment.records.tables.tracking import TrackingLog
from gazeforage.experiment.records.tables.trials import RecordedTrial
from gazeforage.protocols.planning.balance import block_order
from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.design import blocks_of
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Fixation, Held, Input, Saccade, Shown
from gazeforage.protocols.play.outcomes import (
    BlockEnded,
    Outcome,
    StepPassed,
    StimulusShown,
    TrialEnded,
    TrialStarted,
)
from gazeforage.protocols.session.progress import Progress

logger = logging.getLogger(__name__)
_GAZE_EVENTS = (Fixation, Held, Saccade)
_MEASURED = ("dropped_frames", "track_loss", "window_lag_s", "window_lag_max_s")
_DOES_NOT_FIT = (ArithmeticError, LookupError, ValueError)


def _signal_cells(sent: Triggered | Sounded, segment: Segment, running: RecordedTrial | None) -> Row:
    """Return a row of `triggers` or of `sounds`."""
    cells = {
        "segment": segment.number,
        "trial": sent.trial or (None if running is None else running.started.trial),
        "time_s": sent.t_s,
        "delay_s": sent.delay_s,
    }
    if isinstance(sent, Triggered):
        return cells | {"code": sent.code, "kind": sent.kind}
    return cells | {"sound": sent.name, "by_device": sent.by_device}


def _block_limits_s(segment: Segment) -> dict[int, float]:
    """Return the `until.time_s` of the blocks that have one, by their numbers."""
    protocol = segment.protocol
    if not any(block.until and block.until.time_s for block in protocol.blocks):
        return {}
    blocks = blocks_of(protocol, segment.header.levels)
    untils = [blocks[index].entry.until for index in block_order(protocol, blocks, segment.header.slot)]
    return {number: until.time_s for number, until in enumerate(untils, start=1) if until and until.time_s}


class SessionLog:
    """What a session's journal says, read once. Its outcomes stand, whatever the rules say today."""

    def __init__(self, session: RecordedSession) -> None:
        self.session = session
        self.participant = session.header.participant
        self.faults = list(session.faults)
        self.open_visit: int | None = None
        """That of the last launch, if it died. A resume finishes that visit, even if no trial is left."""
        self._trials: dict[int, RecordedTrial] = {}
        self._progress = Progress()
        self._latest: tuple[RecordedTrial, Progress] | None = None  # and where the plan stood before it
        self._notes: list[str] = []
        self._signals: dict[str, list[Row]] = {"triggers": [], "sounds": []}
        self._outside_trials: list[tuple[int, Outcome]] = []  # each with its segment
        self._tracking = TrackingLog()
        for earlier, segment in zip([None, *session.segments], session.segments, strict=False):
            self._check_nothing_is_lost_before(segment, earlier)
            self._read(segment)
        for trial in self._trials.values():  # in the window, the quality follows a moment after the end
            if session.header.started_utc and trial.is_complete and "dropped_frames" not in trial.columns:
                trial.flags.append(Flag.QUALITY_UNKNOWN)
        for amendment in session.amendments:
            self._annotate(amendment)
            self._tracking.add(amendment)
        limits_s = _block_limits_s(session.segments[0])
        for number, trial in self._trials.items():
            trial.columns["block_limit_s"] = limits_s.get(trial.started.block)
            trial.columns.update(self._tracking.columns(number))
            trial.flags = self._tracking.flags(number, trial.log.settings, trial.flags)
        for fault in self.faults[:3]:
            self._warn(fault)
        for sentence in stray_copies(session.folder):
            logger.warning("%s", sentence)

    def _warn(self, fault: str) -> None:
        logger.warning("%s The rest of %s is used, and marked as damaged.", fault, self.participant)

    def _check_nothing_is_lost_before(self, segment: Segment, earlier: Segment | None) -> None:
        if self.faults:
            return
        resumed = segment.header.progress
        read = self._with_score(self._progress)
        before = "the journal before it" if earlier is None else earlier.path.name
        if resumed.next_trial > read.next_trial:
            self.faults.append(
                f"{segment.path} goes on after trial {resumed.next_trial - 1}, but {before} is "
                f"cut short, at trial {read.next_trial - 1}."
            )
        elif resumed.total_score != read.total_score:
            self.faults.append(f"{segment.path} goes on from another score than {before} has.")
        elif (resumed.block or 0, resumed.place) > (read.block or 0, read.place):
            self.faults.append(f"{segment.path} goes on from a later screen than {before} has.")

    def _read(self, segment: Segment) -> None:
        if ends_in_mid_line(segment.path):
            logger.warning(
                "%s ends in mid-line, as after a power cut. That line is passed over.", segment.path
            )
        self._tracking.begin_launch(segment)
        self.open_visit = segment.header.visit
        if segment.header.progress.next_trial >= self.progress.next_trial:
            self._progress, self._latest = segment.header.progress, None
        trial: RecordedTrial | None = None
        shown_before: RecordedTrial | None = None
        block_records: list[Outcome] = []
        is_repeated = False
        last_s = 0.0
        for entry in segment.entries():
            if isinstance(entry, Input):
                last_s = entry.t_s
                if trial is not None and isinstance(entry, _GAZE_EVENTS):
                    trial.saccades.add(entry)
                elif trial is not None and type(entry) is Shown:
                    trial.follow(entry)
                continue
            if isinstance(entry, TrialStarted):
                is_repeated = self._was_seen(entry.trial)
                if is_repeated:
                    self.faults.append(f"{segment.path} has trial {entry.trial} again. The first is kept.")
                trial = None if is_repeated else self._start(entry, segment, block_records)
            if is_repeated:
                continue
            self._tracking.add(entry)
            if isinstance(entry, Damage):
                self._take_damage(entry, trial)
                trial = shown_before = self._latest = None  # what follows may belong to another trial
            elif isinstance(entry, TrialEnded):
                self._end(entry, trial)
                trial = None
            elif isinstance(entry, Flips):
                last_s = max(last_s, entry.t_s + sum(entry.intervals_us) / 1e6)
                if entry.trial in self._trials:
                    self._trials[entry.trial].flips.append(entry)
            elif isinstance(entry, Triggered | Sounded):
                table = "triggers" if isinstance(entry, Triggered) else "sounds"
                self._signals[table].append(_signal_cells(entry, segment, trial))
            elif not isinstance(entry, Outcome):
                self._annotate(entry)
            elif trial is None:
                self._take_outside_trials(entry, segment, block_records)
            elif entry is not trial.started:
                trial.log.add(entry)
                if isinstance(entry, StimulusShown):
                    if shown_before is not None and shown_before.started.block == trial.started.block:
                        shown_before.log.next_onset_s = entry.t_s
                    shown_before = trial
        if trial is not None and segment.header.visit is None and segment is self.session.segments[-1]:
            trial.take_from(trial_at_the_crash(segment))
        if trial is not None:
            self._progress = self._progress.after_time(trial.stimulus_time_s(crash_s=last_s))

    def _was_seen(self, number: int) -> bool:
        return number in self._trials and self._trials[number].onset_s is not None

    def _start(
        self, started: TrialStarted, segment: Segment, block_records: list[Outcome]
    ) -> RecordedTrial | None:
        before, self._latest = self._progress, None
        self._progress = before.after_start(started)
        # The line that ended the block before may be damaged, so go by the block that a record names.
        own = [each for each in block_records if getattr(each, "block", started.block) == started.block]
        try:
            trial = RecordedTrial(started, segment, own)
        except _DOES_NOT_FIT as error:
            self.faults.append(self._misfit(started.trial, error))
            return None
        if started.trial in self._trials:
            trial.flags.append(Flag.RUN_LATER)
        self._trials[started.trial] = trial
        self._latest = (trial, before)
        return trial

    def _end(self, ended: TrialEnded, trial: RecordedTrial | None) -> None:
        if trial is None:
            self._progress = self._progress.after_lost_start(ended)
        else:
            trial.log.add(ended)
            self._progress = self._progress.after_end(trial.started, ended)

    def _take_damage(self, damage: Damage, trial: RecordedTrial | None) -> None:
        self.faults.append(f"{damage.path}, line {damage.line} is damaged.")
        if trial is not None:
            trial.cut_short_by = "damaged_journal"
            trial.flags.append(Flag.DAMAGED_JOURNAL)

    def _take_outside_trials(self, record: Outcome, segment: Segment, block_records: list[Outcome]) -> None:
        if isinstance(record, BlockEnded):
            self._progress = self._progress.after_block(record)
            block_records.clear()
            return
        if isinstance(record, StepPassed):
            self._progress, self._latest = self._progress.after_step(record), None
        block_records.append(record)
        self._outside_trials.append((segment.number, record))

    def _annotate(self, entry: object) -> None:
        """Take a record of the lab's that may stand anywhere in the journal."""
        match entry:
            case Quality(number, flags) if number in self._trials:
                self._trials[number].flags += flags
                measured = {name: getattr(entry, name) for name in _MEASURED}
                self._trials[number].columns.update({k: v for k, v in measured.items() if v is not None})
            case Refilled(number, fixations) if number in self._trials:
                self._trials[number].log.fixations = list(fixations)
                self._trials[number].flags.append(Flag.FIXATIONS_FROM_EDF)
            case LaunchEnded():
                self.open_visit = None
            case StimulusDue(number) if number in self._trials:
                self._trials[number].stimulus_was_due = True
            case Note(text, number):
                self._notes.append(text if number is None else f"Trial {number}: {text}")
            case Relabelled(participant, note):
                self._notes.append(f"Relabelled from {self.participant}: {note}")
                self.participant = participant
            case SlotFreed(note):
                self._notes.append(f"Slot freed: {note}")

    @property
    def progress(self) -> Progress:
        """Where a resume takes up the plan. A trial that may have been seen is never run again.

        If the last one was not, the plan stands as it did before it, with its block and visit still open.
        """
        if self._latest is not None and self._latest[0].was_cut_short_unseen:
            return self._with_score(self._latest[1])
        return self._with_score(self._progress)

    def _with_score(self, progress: Progress) -> Progress:
        return replace(progress, total_score=sum(trial.points for trial in self._trials.values()))

    @property
    def status(self) -> str:
        if self.faults:
            return "damaged"
        return "complete" if self.progress.is_complete(self.session.block_sizes) else "unfinished"

    def flagged(self, *flags: str) -> list[int]:
        """Return the trials that have any of these flags."""
        return [number for number, trial in sorted(self._trials.items()) if set(flags) & set(trial.flags)]

    def rows(self, *, names: ColumnNames | None = None, **asked: bool) -> dict[str, list[Row]]:
        """Return the session's rows of each table. Without `names`, our columns keep theirs."""
        names = names or ColumnNames([self.session], ours_win=True)
        wanted = tables_wanted(names.columns, asked)
        rows: dict[str, list[Row]] = {table: [] for table in names.columns}
        for number, trial in sorted(self._trials.items()):
            try:
                own = trial.rows(self.participant, wanted)
                own["trials"] = [names.row("trials", own["trials"][0], trial.own_cells())]
            except _DOES_NOT_FIT as error:
                self.faults.append(self._misfit(number, error))
                self._warn(self.faults[-1])
                continue
            for table, its_rows in own.items():
                rows[table] += its_rows
        self._add_rows_outside_trials(rows)
        for table, signals in self._signals.items():
            rows[table] += [{"participant": self.participant} | cells for cells in signals]
        headers = [segment.header for segment in self.session.segments]
        own_cells = {name: value for each in headers for name, value in (each.fields | each.levels).items()}
        rows["participants"].append(names.row("participants", self._participant_row(), own_cells))
        return rows

    def _misfit(self, trial: int, error: Exception) -> str:
        return f"Trial {trial} in {self.session.folder} does not fit its journal ({error!r})."

    def _add_rows_outside_trials(self, rows: dict[str, list[Row]]) -> None:
        tasks = [task_named(name) for name in self.session.protocol.task_order]
        owner_of = {record: task for task in tasks for record in task.records}
        for segment, record in self._outside_trials:
            if type(record) in owner_of:
                key = {"participant": self.participant, "segment": segment}
                for table, its_rows in owner_of[type(record)].block_rows(record).items():
                    rows[table] += [key | row for row in its_rows]

    def _participant_row(self) -> Row:
        header = self.session.header
        headers = [segment.header for segment in self.session.segments]
        weights = "; ".join(f"{name} {digest}" for name, digest in header.weights.items())
        return {
            "participant": self.participant,
            "kind": header.kind,
            "oracle_informed": header.oracle_informed,
            "slot": header.slot,
            "slot_freed": self.session.slot_freed,
            "tracker": "+".join(dict.fromkeys(each.tracker for each in headers)),
            "status": self.status,
            "total_score": self.progress.total_score,
            "n_trials": sum(trial.is_complete for trial in self._trials.values()),
            "seed": header.seed,
            "device": header.device,
            "weights": weights or None,
            "agent_options": json.dumps(header.options, sort_keys=True) if header.options else None,
            "started_utc": header.started_utc,
            "distance_px": round(self.session.rig.distance_px, 1),
            "display_scale": min(each.display_scale for each in headers),
            "design": self.session.design,
            "out_of_range": settings_in(header.out_of_range),
            "notes": "\n".join(self._notes) or None,
        }
