"""The logs as a BIDS data set. Each launch of each task is one run, timed on that launch's clock."""

import csv
import json
import logging
import math
import re
import shutil
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gazeforage.experiment.exports.physio import PhysioFile
from gazeforage.experiment.exports.samples import checked_samples
from gazeforage.experiment.exports.writers import as_text, cells_of
from gazeforage.experiment.records.sessions.folders import RecordedSession, Runs
from gazeforage.experiment.records.tables.naming import OUR_PREFIX, THEIR_PREFIX
from gazeforage.experiment.records.tables.reading import Rows, columns_of, rows_of
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.columns import Column, Row
from gazeforage.protocols.planning.design import blocks_of
from gazeforage.protocols.planning.task import task_named
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError

DESCRIPTION_FILE = "dataset_description.json"
_EVENTS = (
    Column("onset", "number", "Seconds on the launch's clock."),
    Column("duration", "number", "Seconds."),
    Column(
        "trial_type",
        "text",
        "stimulus (the array or scene), change, fixation, click, answer, location, sound_ and its name, or "
        "trigger_ and the kind of code.",
    ),
    Column("trial", "integer", "The row of the beh file that this belongs to."),
    Column("x_px", "number", "Pixels from the left edge of the array or scene."),
    Column("y_px", "number", "Pixels down from the top edge of the array or scene."),
    Column("item", "text", "Foraging: the picture looked at or clicked."),
    Column("points", "integer", "Foraging: points won or lost by a click."),
    Column("area", "integer", "The interest area of a fixation, as in the areas files under derivatives."),
    Column("kind", "text", "That area's kind; or the kinds of item that a change altered, joined by |."),
)
_CODE = Column("value", "integer", "The code that went to the trigger port, at the moment that it went out.")
_README = """An eye-tracking study, exported by gazeforage. If it has several visits, each is a session.

participants.tsv says who or what played (kind) and where gaze came from (tracker). Each launch of a task is
one run. Its beh file has a row for each trial, and its events file has stimuli, fixations and clicks. Only
sessions recorded with an eye tracker have physio files: no samples are made up for a model or a mouse. The
tracker records during trials only, and the rows between them are n/a, so that a physio file is regular in
time. Before using a trial, look at its status, flags and validation_error_deg.

derivatives/gazeforage has each participant's interest areas, with the fixations and dwell time on each.
"""
_DERIVED = Path("derivatives", "gazeforage")
_OF_AN_EVENT = ("x_px", "y_px", "item", "points", "area", "kind")


def write_bids(runs: Runs, out: Path, include: Collection[str]) -> None:
    """BIDS has no place of its own for `areas` and the tables in `include`, so they are derivatives."""
    columns = columns_of(runs)
    derived = {table: columns[table] for table in ("areas", *include)}
    people: list[Row] = []
    left_out: list[str] = []
    labels = _Labels(runs.withdrawn)
    tasks: set[str] = set()
    has_visits = any(session.protocol.blocks[-1].visit > 1 for session in runs)
    for session, rows in rows_of(runs, **dict.fromkeys(derived, True)):
        (participant,) = rows["participants"]
        if session is None:
            left_out.append(f"{participant['participant']} (the journal cannot be read)")
            continue
        if not rows["trials"] and not rows["answers"]:
            left_out.append(f"{participant['participant']} ({participant['status']}, with no trial)")
            continue
        subject = labels.subject(participant["participant"])
        files = _SubjectFiles(out, subject, _visit_of_each_block(session) if has_visits else None)
        _write_subject(session, rows, columns["trials"], files)
        if not runs.for_sharing:
            _copy_edfs(session, files)
        _write_answers(rows["answers"], columns["answers"], files)
        _write_derived(rows, derived, files)
        person = {_beside_the_label(name): cell for name, cell in participant.items()}
        people.append(person | {"participant_id": subject})
        tasks.update(trial["task"] for trial in rows["trials"])
    missing = f"Left out, for want of data: {', '.join(left_out)}." if left_out else ""
    if not people:
        raise GazeforageError(f"{runs.path} has no trial or answer, and BIDS holds nothing else.", missing)
    if missing:
        logging.getLogger(__name__).warning("%s", missing)
    about = (
        Column("participant_id", "text", "The id, as a BIDS label."),
        *(column._replace(name=_beside_the_label(column.name)) for column in columns["participants"]),
    )
    _table(out / "participants.tsv", about, people)
    _json(out / "participants.json", _described(about[1:]))
    for task in tasks:
        named = {"TaskName": task, "TaskDescription": (task_named(task).__doc__ or task).splitlines()[0]}
        _json(out / f"task-{_letters_and_digits(task)}_beh.json", named | _described(columns["trials"]))
    _describe(out, runs.path.resolve().name, "raw")
    if (out / _DERIVED).exists():
        _describe(out / _DERIVED, "Interest areas and further tables", "derivative")
    edfs = "Notes, dates and EDF files are left out." if runs.for_sharing else "EDF files are in sourcedata."
    sentences = " ".join(filter(None, (edfs, runs.exclusion, missing)))
    (out / "README").write_text(f"{_README}{sentences}\n", encoding="utf-8")


def _describe(folder: Path, name: str, dataset_type: str) -> None:
    made_by = [{"Name": "gazeforage", "Version": version("gazeforage")}]
    description = {"Name": name, "BIDSVersion": "1.11.0", "DatasetType": dataset_type, "GeneratedBy": made_by}
    _json(folder / DESCRIPTION_FILE, description)


def _beside_the_label(name: str) -> str:
    """Return a column's name in participants.tsv, where BIDS has the first claim to `participant_id`."""
    return THEIR_PREFIX + name if name == "participant_id" else name


def keep_description(earlier: Path, draft: Path) -> None:
    """Put all that an earlier description says into the draft, except for our own version."""
    ours = json.loads(draft.read_bytes())
    try:
        description = ours | json.loads(earlier.read_bytes())
        for maker in description["GeneratedBy"]:
            if maker["Name"] == "gazeforage":
                maker["Version"] = version("gazeforage")
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise GazeforageError(
            f"{earlier} is not a BIDS description in UTF-8 JSON ({error}), so nothing is replaced. "
            "Mend or delete it."
        ) from None
    _json(draft, description)


class _SubjectFiles(NamedTuple):
    """Where one subject's files go. `visits` has each block's visit, or is None if there are no sessions."""

    out: Path
    subject: str
    visits: Sequence[int] | None

    def run_stem(self, task: str, row: Row) -> Path:
        """Return how the files of the run begin that holds a trial or an answer."""
        folders = [self.subject]
        if self.visits is not None:
            folders.append(f"ses-{self.visits[row['block'] - 1]}")
        name = "_".join([*folders, f"task-{_letters_and_digits(task)}", f"run-{row['segment']}"])
        return self.out.joinpath(*folders, "beh", name)


def _visit_of_each_block(session: RecordedSession) -> list[int]:
    """Blocks change places only within a visit, so their order does not matter."""
    return [block.entry.visit for block in blocks_of(session.protocol, session.header.levels)]


def _letters_and_digits(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name)) or "x"


def _run_file(stem: Path, ending: str) -> Path:
    return stem.with_name(f"{stem.name}_{ending}")


def _label(participant: str) -> str:
    """Return letters and digits that follow from the id alone. One that has to be cut down gets a digest."""
    label = participant.removeprefix("sub-")
    if label.isascii() and label.isalnum():
        return label
    return f"{_letters_and_digits(label)}x{digest_of(unicodedata.normalize('NFC', participant))[:6]}"


class _Labels:
    """Gives each label once, whatever its case. Those of people who have withdrawn stay taken."""

    def __init__(self, withdrawn: Iterable[str]) -> None:
        self._holders = {_label(participant).lower(): participant for participant in withdrawn}

    def subject(self, participant: str) -> str:
        label = _label(participant)
        holder = self._holders.setdefault(label.lower(), participant)
        if holder != participant:
            raise GazeforageError(
                f"In BIDS, both {holder} and {participant} would be sub-{label}. Relabel {participant}."
            )
        return f"sub-{label}"


def _json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _heading(column: Column) -> str:
    return _on_one_line(as_text(column.name))


def _described(columns: Sequence[Column]) -> dict[str, Any]:
    return {_heading(column): {"Description": column.meaning} for column in columns}


def _table(path: Path, columns: Sequence[Column], rows: Sequence[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(map(_heading, columns))
        for cells in cells_of(columns, rows, "n/a"):
            writer.writerow(_on_one_line(str(cell)) or "n/a" for cell in cells)


def _write_answers(answers: Sequence[Row], columns: Sequence[Column], files: _SubjectFiles) -> None:
    answers_of: dict[Path, list[Row]] = defaultdict(list)
    for answer in answers:
        answers_of[files.run_stem("questions", answer)].append(answer)
    for stem, own in answers_of.items():
        stem.parent.mkdir(parents=True, exist_ok=True)
        _table(_run_file(stem, "beh.tsv"), columns, own)
        _json(_run_file(stem, "beh.json"), {"TaskName": "questions"} | _described(columns))


def _write_derived(rows: Rows, tables: Mapping[str, Sequence[Column]], files: _SubjectFiles) -> None:
    stem = files.out / _DERIVED / files.subject / files.subject
    for table, columns in tables.items():
        if rows[table]:
            stem.parent.mkdir(parents=True, exist_ok=True)
            _table(_run_file(stem, f"{table}.tsv"), columns, rows[table])
            _json(_run_file(stem, f"{table}.json"), _described(columns))


def _write_subject(
    session: RecordedSession, rows: Rows, columns: Sequence[Column], files: _SubjectFiles
) -> None:
    stem_of = {trial["trial"]: files.run_stem(trial["task"], trial) for trial in rows["trials"]}
    trials_of: dict[Path, list[Row]] = defaultdict(list)
    for trial in rows["trials"]:
        trials_of[stem_of[trial["trial"]]].append(trial)
    for stem, trials in trials_of.items():
        stem.parent.mkdir(parents=True, exist_ok=True)
        _table(_run_file(stem, "beh.tsv"), columns, trials)
    events_of = {(trials[0]["task"], stem): _events(trials, rows) for stem, trials in trials_of.items()}
    signals = chain(rows["triggers"], rows["sounds"])
    for _, group in groupby(signals, lambda signal: (signal["segment"], signal["trial"])):
        together = list(group)
        events_of.setdefault(_run_of(together[0], rows, files), []).extend(map(_signal_event, together))
    described = (*_EVENTS, _CODE) if rows["triggers"] else _EVENTS
    for (task, stem), events in events_of.items():
        stem.parent.mkdir(parents=True, exist_ok=True)
        _table(_run_file(stem, "events.tsv"), described, sorted(events, key=lambda event: event["onset"]))
        about = {"TaskName": task, "StimulusPresentation": _display(session.rig)}
        _json(_run_file(stem, "events.json"), about | _described(described[2:]))
    devices = {segment.number: segment.header.gaze.device for segment in session.segments}
    _write_physio(checked_samples(session, rows), stem_of, devices)


def _run_of(signal: Row, rows: Rows, files: _SubjectFiles) -> tuple[str, Path]:
    """Return the task and run of a code or sound: that of its trial, or of the nearest in its launch."""

    def distance(row: Row) -> tuple[int, bool, float]:
        apart_s = math.inf if row.get("onset_s") is None else abs(row["onset_s"] - signal["time_s"])
        is_own = signal["trial"] is not None and row.get("trial") == signal["trial"]
        return abs(row["segment"] - signal["segment"]), not is_own, apart_s

    nearest = min(chain(rows["trials"], rows["answers"]), key=distance)
    task = nearest.get("task", "questions")
    return task, files.run_stem(task, {"block": nearest["block"], "segment": signal["segment"]})


def _signal_event(signal: Row) -> Row:
    return {
        "onset": round(signal["time_s"], 6),
        "duration": 0.0,
        "trial_type": f"trigger_{signal['kind']}" if "code" in signal else f"sound_{signal['sound']}",
        "trial": signal["trial"],
        "value": signal.get("code"),
    }


def _copy_edfs(session: RecordedSession, files: _SubjectFiles) -> None:
    for edf in sorted(path for path in session.folder.iterdir() if path.suffix.lower() == ".edf"):
        sources = files.out / "sourcedata" / files.subject
        sources.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(edf, sources / edf.name)


def _display(rig: Rig) -> dict[str, Any]:
    width_m = rig.width_cm / 100
    return {
        "ScreenDistance": round(rig.distance_cm / 100, 5),
        "ScreenSize": [round(width_m, 5), round(width_m * rig.size_px[1] / rig.size_px[0], 5)],
        "ScreenResolution": list(rig.size_px),
        "ScreenOrigin": ["top", "left"],
        "ScreenRefreshRate": rig.refresh_hz,
        "SoftwareName": "gazeforage",
    }


def _events(trials: list[Row], rows: Rows) -> list[Row]:
    onsets = {trial["trial"]: trial["onset_s"] for trial in trials if trial.get("onset_s") is not None}
    timed = [({"trial": row["trial"]}, "stimulus", 0.0, row.get("duration_s")) for row in trials]
    timed += [(row | {"kind": row.get("kinds")}, "change", row["time_s"], 0.0) for row in rows["changes"]]
    timed += [(row, "fixation", row["onset_s"], row["duration_s"]) for row in rows["fixations"]]
    timed += [(row, "click", row["time_s"], 0.0) for row in rows["clicks"]]
    for row in trials:
        answer_time_s = _ours(row, "answer_time_s")
        if answer_time_s is not None:
            answered_s = (_ours(row, "answer_from_s") or 0.0) + answer_time_s
            timed.append(({"trial": row["trial"]}, "answer", answered_s, 0.0))
        if row.get("location_time_s") is not None and row.get("duration_s") is not None:
            place = {"trial": row["trial"], "x_px": row["response_x_px"], "y_px": row["response_y_px"]}
            timed.append((place, "location", row["duration_s"] + row["location_time_s"], 0.0))
    return [
        {name: row.get(name) for name in _OF_AN_EVENT}
        | {"onset": round(onsets[row["trial"]] + after_s, 6), "duration": duration_s}
        | {"trial_type": kind, "trial": row["trial"]}
        for row, kind, after_s, duration_s in timed
        if row["trial"] in onsets
    ]


def _ours(row: Row, name: str) -> float | None:
    """Return a time of ours from a row of `trials`, where a study's own column may have taken its name."""
    time_s = row.get(OUR_PREFIX + name, row.get(name))
    return time_s if isinstance(time_s, float) else None


def _write_physio(tables: Iterable[pd.DataFrame], stem_of: dict[int, Path], devices: dict[int, str]) -> None:
    """Write each run's samples, one file for each eye, a trial at a time. `devices` has each launch's."""
    physio_of: dict[Path, dict[str, PhysioFile]] = defaultdict(dict)
    with ExitStack() as open_files:
        for table in tables:
            stem = stem_of.get(int(table["trial"].iloc[0]))
            if stem is None or pd.isna(table.attrs["rate_hz"]):
                continue
            eyes = physio_of[stem]
            for eye in sorted(set(table["eye"]) - {"mouse"}):
                samples = table[table["eye"] == eye]
                if eye not in eyes:
                    name = f"recording-eye{len(eyes) + 1}_physio"
                    path = _run_file(stem, f"{name}.tsv.gz")
                    device = devices.get(int(samples["segment"].iloc[0]), "")
                    eyes[eye] = open_files.enter_context(PhysioFile(path, samples, device))
                    _json(_run_file(stem, f"{name}.json"), eyes[eye].sidecar())
                eyes[eye].add(samples)
