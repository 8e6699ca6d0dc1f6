"""From a session's recorded outcomes to the rows of the tidy tables."""

import json
import logging
from collections import Counter
from typing import Any

from gazeforage.experiment.records.columns import TABLES
from gazeforage.experiment.records.entries import Note, Quality, Refilled, Relabelled, SlotFreed
from gazeforage.experiment.records.journal import Damage
from gazeforage.experiment.records.sessions import RecordedSession, Segment
from gazeforage.experiment.records.tracking import TrackingLog
from gazeforage.protocols import outcomes
from gazeforage.protocols.digest import design_digest
from gazeforage.protocols.events import Input
from gazeforage.protocols.rules.session import Progress
from gazeforage.stimuli.catalogue import Scene

logger = logging.getLogger(__name__)
Row = dict[str, Any]
_FIXATION_FIELDS = ("x_px", "y_px", "onset_s", "duration_s", "layout", "clipped", "lingering")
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
            self._read(segment)
        for trial in self._trials.values():  # in the window, the quality follows a moment after the end
            unmeasured = session.header.started_utc and "dropped_frames" not in trial.columns
            trial.flags += ["quality_unknown"] * bool(unmeasured and trial.columns["status"] == "complete")
        for amendment in session.amendments:
            self._annotate(amendment, session.segments[-1])
            self._tracking.add(amendment)
        for number, trial in self._trials.items():
            trial.columns.update(self._tracking.columns(number))
            trial.flags = self._tracking.flags(number, trial.flags)
        for fault in self.faults[:3]:
            logger.warning("%s The rest of %s is used, and marked as damaged.", fault, self.participant)

    def _read(self, segment: Segment) -> None:
        trial: _Trial | None = None
        untested_block = None
        self._tracking.begin_launch(segment)
        self._last_trial = max(self._last_trial, segment.header.progress.next_trial - 1)
        for entry in segment.entries():
            if isinstance(entry, Input):
                continue
            self._tracking.add(entry)
            if isinstance(entry, outcomes.TrialStarted):
                trial = _Trial(entry, segment=segment.number)
                trial.flags += ["recognition_skipped"] * (entry.block == untested_block)
                self._trials[entry.trial] = trial
                self._last_trial = max(self._last_trial, entry.trial)
            elif isinstance(entry, Damage):
                # What follows may belong to another trial, so nothing more is taken until one starts.
                self.faults.append(f"{entry.path}, line {entry.line} is damaged.")
                if trial is not None:
                    trial.columns["end_reason"] = "damaged_journal"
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
        """Where a resume takes up the plan. A trial that was started is never run again."""
        scores = (
            trial.columns["score"] or 0
            for trial in self._trials.values()
            if trial.columns["status"] == "complete" and not trial.started.practice
        )
        return Progress(self._last_trial + 1, sum(scores))

    def flagged(self, *flags: str) -> list[int]:
        """Return the trials that have any of these flags."""
        return [number for number, trial in sorted(self._trials.items()) if set(flags) & set(trial.flags)]

    def rows(self, *, layouts: bool = False) -> dict[str, list[Row]]:
        """Return the session's rows of each table."""
        rows: dict[str, list[Row]] = {name: [] for name in TABLES}
        rows["participants"].append(self._participant_row())
        rows["recognition"] = [{"participant": self.participant, **row} for row in self._recognition]
        scenes = {scene.name: scene for scene in self.session.header.catalogue.scenes}
        for number, trial in sorted(self._trials.items()):
            key, started = {"participant": self.participant, "trial": number}, trial.started
            row = key | {"block": started.block, "practice": started.practice} | trial.columns
            row.update(flags="|".join(dict.fromkeys(trial.flags)) or None, n_fixations=len(trial.fixations))
            fixations = [
                key | {"fixation": place} | {name: getattr(fixation, name) for name in _FIXATION_FIELDS}
                for place, fixation in enumerate(trial.fixations)
            ]
            if isinstance(started, outcomes.SearchStarted):
                row.update(_scene_columns(scenes[started.scene]), max_saccades=started.max_saccades)
            else:
                row.update(self._foraging_columns(trial, started))
                self._add_foraging_rows(rows, key, trial, started, fixations)
                if layouts:
                    rows["layouts"] += _layout_rows(
                        key, trial, started, self.session.protocol.foraging.columns
                    )
            rows["trials"].append(row)
            rows["fixations"] += fixations
        return rows

    def _participant_row(self) -> Row:
        header, headers = self.session.header, [segment.header for segment in self.session.segments]
        progress = self.progress
        status = "complete" if progress.next_trial > header.n_trials else "unfinished"
        weights = "; ".join(f"{name} {digest}" for name, digest in header.weights.items())
        return {
            **{name: value for each in headers for name, value in each.fields.items()},
            "participant": self.participant,
            "kind": header.kind,
            "oracle_informed": header.oracle_informed,
            "slot": header.slot,
            "slot_freed": self.session.slot_freed,
            "tracker": "+".join(dict.fromkeys(each.tracker for each in headers)),
            "status": "damaged" if self.faults else status,
            "total_score": progress.total_score,
            "n_trials": sum(trial.columns["status"] == "complete" for trial in self._trials.values()),
            "seed": header.seed,
            "device": header.device,
            "weights": weights or None,
            "agent_options": json.dumps(header.options, sort_keys=True) if header.options else None,
            "started_utc": header.started_utc,
            "distance_px": round(self.session.rig.distance_px, 1),
            "display_scale": min(each.display_scale for each in headers),
            "design": design_digest(self.session.protocol, header.catalogue),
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
        for row, fixation in zip(fixations, trial.fixations, strict=True):
            row.update({} if fixation.item is None else items[fixation.item])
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
        **scene.extra,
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
