"""From a session's recorded outcomes to the rows of the tidy tables."""

import json
import logging
from collections import Counter
from typing import Any

from gazeforage.experiment.records.columns import TABLES
from gazeforage.experiment.records.entries import Note, Quality, Refilled, Relabelled, SlotFreed
from gazeforage.experiment.records.journal import Damage, ends_in_mid_line
from gazeforage.experiment.records.naming import ColumnNames
from gazeforage.experiment.records.nearest import nearest_things
from gazeforage.experiment.records.rerun import first_disagreement
from gazeforage.experiment.records.saccades import SaccadeLog
from gazeforage.experiment.records.sessions import RecordedSession, Segment
from gazeforage.experiment.records.strays import stray_copies
from gazeforage.experiment.records.tracking import TrackingLog
from gazeforage.protocols import outcomes
from gazeforage.protocols.events import Fixation, Held, Input, Saccade
from gazeforage.protocols.rules.session import Progress
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.screen import Grid

logger = logging.getLogger(__name__)
Row = dict[str, Any]
_FIXATION_FIELDS = ("x_px", "y_px", "onset_s", "duration_s", "layout", "clipped", "lingering")
_GAZE_EVENTS = (Fixation, Held, Saccade)
_CLICK_FIELDS = ("time_s", "x_px", "y_px", "layout", "points")


class _Trial:
    """The records of one trial. Until its end is read, it stands as cut short by a crash."""

    def __init__(self, started: outcomes.TrialStarted, **columns: Any) -> None:
        self.started = started
        self.columns: Row = {"status": "interrupted", "end_reason": "crash", **columns}
        self.flags: list[str] = []
        self.fixations: list[outcomes.Fixated] = []
        self.clicks: list[outcomes.Clicked] = []
        self.layouts: list[outcomes.LayoutShown] = []
        self.saccades = SaccadeLog()

    @property
    def ended_unseen(self) -> bool:
        """Whether it is certain that its stimulus never appeared. After a crash it is not."""
        return "duration_s" in self.columns and self.columns["duration_s"] is None

    def add(self, entry: object) -> None:
        match entry:
            case outcomes.Fixated():
                self.fixations.append(entry)
            case outcomes.Clicked():
                self.clicks.append(entry)
            case outcomes.LayoutShown():
                self.layouts.append(entry)
            case outcomes.StimulusShown(t_s):
                self.columns.update(onset_s=t_s)
            case outcomes.Searched(found, n_saccades, blank_lag_s):
                self.columns.update(found=found, n_saccades=n_saccades, blank_lag_s=blank_lag_s)
            case outcomes.Located(x_px, y_px, time_s):
                self.columns.update(response_x_px=x_px, response_y_px=y_px, location_time_s=time_s)
            case outcomes.Sized(radius_px, time_s):
                self.columns.update(radius_px=radius_px, radius_time_s=time_s)
            case outcomes.TrialEnded(_, status, end_reason, duration_s, score):
                self.columns.update(status=status, end_reason=end_reason, duration_s=duration_s, score=score)


class SessionLog:
    """What a session's journal says, read once. No rule is run again."""

    def __init__(self, session: RecordedSession) -> None:
        self.session = session
        self.participant = session.header.participant
        self.faults = list(session.faults)
        self._trials: dict[int, _Trial] = {}
        self._last_trial = 0
        self._notes: list[str] = []
        self._recognition: list[Row] = []
        self._tracking = TrackingLog(session)
        for segment in session.segments:
            self._check_nothing_is_lost_before(segment)
            if self._read(segment) and segment.header.version == 1:
                self._check_by_rerunning(segment)
        for trial in self._trials.values():  # in the window, the quality follows a moment after the end
            unmeasured = session.header.started_utc and "dropped_frames" not in trial.columns
            if unmeasured and trial.columns["status"] == "complete":
                trial.flags.append("quality_unknown")
        for amendment in session.amendments:
            self._annotate(amendment, session.segments[-1])
            self._tracking.add(amendment)
        for number, trial in self._trials.items():
            trial.columns.update(self._tracking.columns(number))
            trial.flags = self._tracking.flags(number, trial.flags)
        for fault in self.faults[:3]:
            self._warn(fault)
        for sentence in stray_copies(session.folder):
            logger.warning("%s", sentence)

    def _warn(self, fault: str) -> None:
        logger.warning("%s The rest of %s is used, and marked as damaged.", fault, self.participant)

    def _check_nothing_is_lost_before(self, segment: Segment) -> None:
        done = segment.header.progress.next_trial - 1
        if done > self._last_trial and not self.faults:
            self.faults.append(
                f"{segment.path} goes on after trial {done}, but the journal before it is cut short, "
                f"at trial {self._last_trial}."
            )
        elif segment.header.progress.total_score != self.progress.total_score and not self.faults:
            self.faults.append(f"{segment.path} goes on from another score than the journal before it has.")

    def _check_by_rerunning(self, segment: Segment) -> None:
        """Format 1 has no checksums, but each of its outcomes must follow from its inputs."""
        if disagreement := first_disagreement(segment):
            number, fault = disagreement
            self.faults.append(fault)
            if number in self._trials:
                self._trials[number].flags.append("damaged_journal")

    def _read(self, segment: Segment) -> bool:
        """Return whether every line was sound."""
        trial: _Trial | None = None
        faults_before = len(self.faults)
        if ends_in_mid_line(segment.path):
            logger.warning(
                "%s ends in mid-line, as after a power cut. That line is passed over.", segment.path
            )
        untested_block = None
        repeated = False
        self._tracking.begin_launch(segment)
        self._last_trial = max(self._last_trial, segment.header.progress.next_trial - 1)
        for entry in segment.entries():
            if isinstance(entry, Input):
                if trial is not None and isinstance(entry, _GAZE_EVENTS):
                    trial.saccades.add(entry)
                continue
            if isinstance(entry, outcomes.TrialStarted):
                repeated = self._was_seen(entry.trial)
                if repeated:
                    self.faults.append(f"{segment.path} has trial {entry.trial} again. The first is kept.")
            if repeated:
                trial = None
                continue
            self._tracking.add(entry)
            if isinstance(entry, outcomes.TrialStarted):
                trial = _Trial(entry, segment=segment.number)
                if entry.block == untested_block:
                    trial.flags.append("recognition_skipped")
                if entry.trial in self._trials:
                    trial.flags.append("run_later")
                self._trials[entry.trial] = trial
                self._last_trial = max(self._last_trial, entry.trial)
            elif isinstance(entry, Damage):
                # What follows may belong to another trial, so nothing more is taken until one starts.
                self.faults.append(f"{entry.path}, line {entry.line} is damaged.")
                if trial is not None:
                    trial.columns["end_reason"] = "damaged_journal"
                    trial.flags.append("damaged_journal")
                trial = None
            elif isinstance(entry, outcomes.TrialEnded):
                self._last_trial = max(self._last_trial, entry.trial)
                if trial is not None:
                    trial.add(entry)
                trial = None
            elif isinstance(entry, outcomes.RecognitionSkipped):
                untested_block = entry.block
            elif not self._annotate(entry, segment) and trial is not None:
                trial.add(entry)
        return len(self.faults) == faults_before

    def _was_seen(self, number: int) -> bool:
        return number in self._trials and "onset_s" in self._trials[number].columns

    def _annotate(self, entry: object, segment: Segment) -> bool:
        """Take an entry that may stand anywhere in the journal. Return whether it was one."""
        match entry:
            case outcomes.Fixated():
                return False
            case outcomes.RecognitionAnswered():
                answer = {name: getattr(entry, name) for name in entry.__struct_fields__}
                self._recognition.append({"segment": segment.number, **answer})
            case Quality(number, flags, dropped_frames, track_loss) if number in self._trials:
                self._trials[number].flags += flags
                measured = {"dropped_frames": dropped_frames, "track_loss": track_loss}
                self._trials[number].columns.update({k: v for k, v in measured.items() if v is not None})
            case Refilled(number, fixations) if number in self._trials:
                self._trials[number].fixations = list(fixations)
                self._trials[number].flags.append("fixations_from_edf")
            case Note(text, number):
                self._notes.append(text if number is None else f"Trial {number}: {text}")
            case Relabelled(participant, note):
                self._notes.append(f"Relabelled from {self.participant}: {note}")
                self.participant = participant
            case SlotFreed(note):
                self._notes.append(f"Slot freed: {note}")
            case _:
                return False
        return True

    @property
    def progress(self) -> Progress:
        """Where a resume takes up the plan. A trial that may have been seen is never run again."""
        scores = (
            trial.columns["score"] or 0
            for trial in self._trials.values()
            if trial.columns["status"] == "complete" and not trial.started.practice
        )
        unseen = sorted(number for number, trial in self._trials.items() if trial.ended_unseen)
        return Progress(self._last_trial + 1, sum(scores), tuple(unseen))

    @property
    def status(self) -> str:
        if self.faults:
            return "damaged"
        return "complete" if self._last_trial >= self.session.header.n_trials else "unfinished"

    def flagged(self, *flags: str) -> list[int]:
        """Return the trials that have any of these flags."""
        return [number for number, trial in sorted(self._trials.items()) if set(flags) & set(trial.flags)]

    def rows(
        self, *, layouts: bool = False, saccades: bool = False, names: ColumnNames | None = None
    ) -> dict[str, list[Row]]:
        """Return the session's rows of each table. Without `names`, our columns keep theirs."""
        names = names or ColumnNames([self.session], ours_win=True)
        rows: dict[str, list[Row]] = {name: [] for name in TABLES}
        rows["recognition"] = [{"participant": self.participant, **row} for row in self._recognition]
        scenes = {scene.name: scene for scene in self.session.header.catalogue.scenes}
        for number, trial in sorted(self._trials.items()):
            try:
                own = self._trial_rows(trial, scenes, names, layouts=layouts, saccades=saccades)
            except (ArithmeticError, LookupError, ValueError) as error:
                self.faults.append(
                    f"Trial {number} in {self.session.folder} does not fit its journal ({error!r})."
                )
                self._warn(self.faults[-1])
                continue
            for table, its_rows in own.items():
                rows[table] += its_rows
        headers = [segment.header for segment in self.session.segments]
        fields = {name: value for each in headers for name, value in each.fields.items()}
        rows["participants"].append(names.row("participants", self._participant_row(), fields))
        return rows

    def _trial_rows(
        self, trial: _Trial, scenes: dict[str, Scene], names: ColumnNames, *, layouts: bool, saccades: bool
    ) -> dict[str, list[Row]]:
        rows: dict[str, list[Row]] = {name: [] for name in TABLES}
        started = trial.started
        key = {"participant": self.participant, "trial": started.trial}
        row: Row = key | {"block": started.block, "practice": started.practice} | trial.columns
        rows["fixations"] = [
            key | {"fixation": place} | {name: getattr(fixation, name) for name in _FIXATION_FIELDS}
            for place, fixation in enumerate(trial.fixations)
        ]
        flags = list(trial.flags)
        carried = {}
        if isinstance(started, outcomes.SearchStarted):
            scene = scenes[started.scene]
            carried = scene.extra
            row.update(_scene_columns(scene), max_saccades=started.max_saccades)
            frame = Box(0, 0, *scene.size_px)
            if "response_x_px" in row and not frame.contains(row["response_x_px"], row["response_y_px"], 1):
                flags.append("response_outside")
        else:
            row.update(self._foraging_columns(trial, started))
            self._add_foraging_rows(rows, key, trial, started, rows["fixations"])
            if layouts:
                rows["layouts"] = _layout_rows(key, trial, started, self.session.protocol.foraging.columns)
        if saccades and "onset_s" in row:
            made = trial.saccades.rows(row["onset_s"], row.get("duration_s"), row.get("n_saccades"))
            rows["saccades"] = [key | saccade for saccade in made]
        row.update(flags="|".join(dict.fromkeys(flags)) or None, n_fixations=len(trial.fixations))
        rows["trials"] = [names.row("trials", row, carried)]
        return rows

    def _participant_row(self) -> Row:
        header, headers = self.session.header, [segment.header for segment in self.session.segments]
        progress = self.progress
        weights = "; ".join(f"{name} {digest}" for name, digest in header.weights.items())
        return {
            "participant": self.participant,
            "kind": header.kind,
            "oracle_informed": header.oracle_informed,
            "slot": header.slot,
            "slot_freed": self.session.slot_freed,
            "tracker": "+".join(dict.fromkeys(each.tracker for each in headers)),
            "status": self.status,
            "total_score": progress.total_score,
            "n_trials": sum(trial.columns["status"] == "complete" for trial in self._trials.values()),
            "seed": header.seed,
            "device": header.device,
            "weights": weights or None,
            "agent_options": json.dumps(header.options, sort_keys=True) if header.options else None,
            "started_utc": header.started_utc,
            "distance_px": round(self.session.rig.distance_px, 1),
            "display_scale": min(each.display_scale for each in headers),
            "design": self.session.design,
            "notes": "\n".join(self._notes) or None,
        }

    def _foraging_columns(self, trial: _Trial, started: outcomes.ForagingStarted) -> Row:
        settings, score = self.session.protocol.foraging, trial.columns.get("score")
        if score is None and trial.clicks:  # the journal stops in mid-trial
            score = sum(click.points for click in trial.clicks)
        width, height = settings.size_px
        return {
            "task": "foraging",
            "condition": started.condition,
            "score": score,
            "upper_bound": started.upper_bound,
            "norm_score": None if score is None else score / started.upper_bound,
            "n_clicks": len(trial.clicks),
            "n_items": len(started.items),
            "cell_px": settings.cell_px,
            "width_px": width,
            "height_px": height,
            "start_x_px": width / 2,
            "start_y_px": height / 2,
        }

    def _add_foraging_rows(
        self,
        rows: dict[str, list[Row]],
        key: Row,
        trial: _Trial,
        started: outcomes.ForagingStarted,
        fixations: list[Row],
    ) -> None:
        penalty, counts = self.session.protocol.foraging.distractor_points, Counter(started.items)
        targets = [
            {"item": name, "target": index + 1, "value": value}
            for index, (name, value) in enumerate(zip(started.targets, started.values, strict=True))
        ]
        items: list[Row] = [*targets, *({"item": name, "value": penalty} for name in started.distractors)]
        rows["targets"] += [key | target | {"count": counts[index]} for index, target in enumerate(targets)]
        settings = self.session.protocol.foraging
        grid = Grid(settings.rows, settings.columns, settings.cell_px, ())
        nearest = nearest_things(grid, trial.layouts, trial.clicks, trial.fixations)
        for row, fixation, near in zip(fixations, trial.fixations, nearest, strict=True):
            row.update({} if fixation.item is None else items[fixation.item])
            if near is not None:
                row.update(
                    nearest_item=items[started.items[near[0]]]["item"], nearest_item_distance_px=near[1]
                )
        for number, click in enumerate(trial.clicks, start=1):
            item = {} if click.item is None else items[click.item]
            rows["clicks"].append(
                key
                | {name: getattr(click, name) for name in _CLICK_FIELDS}
                | {"click": number, "item": item.get("item"), "target": item.get("target")}
                | {"outcome": "target" if "target" in item else "distractor" if item else "blank"}
            )


def _scene_columns(scene: Scene) -> Row:
    return {
        "task": "search",
        "scene": scene.name,
        "condition": scene.condition,
        "scene_scale": scene.scale,
        "target_x_px": scene.target.centre[0],
        "target_y_px": scene.target.centre[1],
        "target_width_px": scene.target.width,
        "target_height_px": scene.target.height,
        "start_x_px": scene.start_px[0],
        "start_y_px": scene.start_px[1],
        "width_px": scene.size_px[0],
        "height_px": scene.size_px[1],
    }


def _layout_rows(key: Row, trial: _Trial, started: outcomes.ForagingStarted, columns: int) -> list[Row]:
    names = (*started.targets, *started.distractors)
    return [
        key
        | {"layout": layout.layout, "onset_s": layout.onset_s}
        | {"row": cell // columns, "column": cell % columns, "item": names[item]}
        for layout in trial.layouts
        for cell, item in sorted(zip(layout.cells, started.items, strict=True))
        if cell >= 0
    ]
