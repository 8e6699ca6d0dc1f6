"""The steps that give a stored file today's form, and refuse a newer one."""

import json
import re

import pytest
from stored import FIXTURES, copy_of

from gazeforage.experiment import export, freeze, read_tables, withdraw
from gazeforage.experiment.exports import upgrade as exports_upgrade
from gazeforage.experiment.records.journal.amendments import read_amendments
from gazeforage.experiment.records.sessions.folders import Runs, open_session
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.protocols.planning.tables import RESERVED, tables_with
from gazeforage.protocols.play.outcomes import BlockEnded, TrialStarted
from gazeforage.stimuli import GazeforageError

NEWER = r"has format 9, and this gazeforage reads up to \d\. Upgrade"


def with_version_9(path):
    path.write_bytes(re.sub(rb'"version": ?\d', b'"version":9', path.read_bytes(), count=1))


def test_a_journal_of_format_1_gets_its_places_and_the_ends_of_its_blocks():
    session = Runs(FIXTURES / "study-v1" / "pilots" / "chance").session("sim0001")
    assert session.block_sizes == (1, 1, 1, 2)
    steps = [
        (entry.block, entry.place if isinstance(entry, TrialStarted) else "end")
        for entry in session.segments[0].entries()
        if isinstance(entry, TrialStarted | BlockEnded)
    ]
    assert steps == [(1, 0), (1, "end"), (2, 0), (2, "end"), (3, 0), (3, "end"), (4, 0), (4, 1), (4, "end")]


def test_a_session_of_format_1_that_was_stopped_and_resumed_is_whole_and_reruns():
    session = open_session(FIXTURES / "journal-v1-person" / "p01")
    log = SessionLog(session)
    assert (log.faults, log.status) == ([], "complete")
    assert verify(session)


def test_in_format_1_a_trial_that_was_skipped_before_its_scene_is_not_owed(tmp_path):
    folder = copy_of("own-names-v1", tmp_path) / "pilots" / "chance" / "sim0001"
    path = folder / "journal-001.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    last_start = max(number for number, line in enumerate(lines) if line.startswith(b'{"type":"search",'))
    abort = {"type": "abort", "t_s": 900.0, "status": "skipped", "reason": "operator"}
    ended = {"type": "ended", "trial": 6, "status": "skipped", "end_reason": "operator"}
    path.write_bytes(
        b"".join([*lines[: last_start + 1], *(json.dumps(x).encode() + b"\n" for x in (abort, ended))])
    )
    assert SessionLog(open_session(folder)).status == "complete"
    assert verify(open_session(folder))


def test_in_format_1_a_line_that_cannot_be_read_is_damage_and_is_named(tmp_path, caplog):
    pilot = copy_of("own-names-v1", tmp_path) / "pilots" / "chance"
    path = pilot / "sim0001" / "journal-001.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    place = max(number for number, line in enumerate(lines) if line.startswith(b'{"type":"fixated"'))
    lines[place] = lines[place].replace(b'"x_px"', b'"x_py"')
    path.write_bytes(b"".join(lines))
    assert list(read_tables(pilot).participants.status) == ["damaged", "complete"]
    assert f"line {place + 1} is damaged" in caplog.text
    with pytest.raises(GazeforageError, match=f"line {place + 1} is damaged"):
        verify(open_session(pilot / "sim0001"))


def test_a_header_of_format_1_from_which_nothing_can_be_dealt_is_damage(tmp_path):
    pilot = copy_of("own-names-v1", tmp_path) / "pilots" / "chance"
    path = pilot / "sim0001" / "journal-001.jsonl"
    first_line, _, rest = path.read_bytes().partition(b"\n")
    header = json.loads(first_line)
    header["catalogue"]["items"] = []
    path.write_bytes(json.dumps(header).encode() + b"\n" + rest)
    people = read_tables(pilot).participants.set_index("participant")
    assert people.status.to_dict() == {"sim0001": "damaged", "sim0002": "complete"}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("frozen.json", freeze),
        ("data/.withdrawn/p02.json", read_tables),
        ("data/p01/amendments.jsonl", lambda study: read_amendments(study / "data" / "p01")),
        ("data/p03/journal-001.jsonl", lambda study: open_session(study / "data" / "p03")),
    ],
    ids=["frozen", "withdrawal", "amendments", "journal"],
)
def test_a_newer_record_is_refused(tmp_path, name, read):
    study = copy_of("frozen-v2", tmp_path)
    with_version_9(study / name)
    with pytest.raises(GazeforageError, match=NEWER) as raised:
        read(study)
    assert str(study / name) in str(raised.value)


def test_a_newer_record_of_an_export_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(exports_upgrade, "MANIFEST_VERSION", 9)
        export(FIXTURES / "study-v1" / "pilots" / "chance", tmp_path)
    with pytest.raises(GazeforageError, match=NEWER):
        export(FIXTURES / "study-v1" / "pilots" / "chance", tmp_path)


def test_a_newer_entry_in_the_list_of_copies_is_named_and_stops_no_withdrawal(tmp_path):
    study = copy_of("frozen-v2", tmp_path)
    export(study, tmp_path / "out")
    entry = min(study.glob(".copies/*.json"))
    with_version_9(entry)
    assert str(entry) in "\n".join(withdraw(study, "p03"))


def test_the_reserved_columns_stand_first_and_stay_the_same():
    for table, names in RESERVED.items():
        stored = (
            (FIXTURES / "study-v1" / "tables" / f"{table}.csv").read_text(encoding="utf-8").splitlines()[0]
        )
        assert list(names) == [name for name in stored.split(",") if name != "age"]
        assert names == tuple(column.name for column in tables_with(())[table][: len(names)])
