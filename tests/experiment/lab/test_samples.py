import shutil
from math import nan
from pathlib import Path

import pandas as pd
import pytest

from gazeforage.experiment.records.journal.samples import (
    FIRST_LINE,
    Recording,
    encode_chunk,
    read_samples,
    samples_path,
)
from gazeforage.stimuli.errors import GazeforageError

FIXTURE = Path(__file__).parents[2] / "fixtures" / "samples-v1"
FIRST = Recording(trial=1, rate_hz=500.0, zero_ms=7000.0, origin_px=(100, 40))
CHUNKS = [
    encode_chunk(FIRST, [(8000.0, 0, 110.5, 45.0, 900.0), (8002.0, 0, nan, nan, nan)]),
    encode_chunk(FIRST, [(8004.0, 0, 90.0, 340.0, 910.0)]),
    encode_chunk(FIRST._replace(trial=2), [(9000.0, 1, 1.0, 2.0, 3.0)]),
]


def test_the_first_format_still_opens():
    first, second = read_samples(FIXTURE)
    assert first.attrs["rate_hz"] == 500
    assert list(first.t_s) == [1.0, 1.002, 1.004]
    assert list(first.x_px.fillna(0)) == [10.5, 0, -10]
    assert list(first.y_px.fillna(0)) == [5, 0, 300]
    assert second.iloc[0].tolist() == [1, 2, 9000, 2, "right", 1, 2, -99, -38, 3]


@pytest.mark.slow
@pytest.mark.parametrize("filler", [b"", b"\0" * 300], ids=["cut-short", "zeros-after-a-power-cut"])
def test_a_file_torn_at_any_byte_gives_every_whole_chunk(tmp_path, filler):
    whole = FIRST_LINE + b"".join(CHUNKS)
    ends = [len(FIRST_LINE) + sum(map(len, CHUNKS[:n])) for n in (1, 2, 3)]
    expected = pd.concat(read_samples(FIXTURE))
    for cut in range(len(whole) + 1):
        samples_path(tmp_path, 1).write_bytes(whole[:cut] + filler)
        n_rows = sum(rows for rows, end in zip((2, 1, 1), ends, strict=True) if end <= cut)
        times = [ms for table in read_samples(tmp_path) for ms in table.tracker_ms]
        assert times == list(expected.tracker_ms[:n_rows])


@pytest.mark.slow
def test_one_changed_byte_loses_one_chunk_at_most_and_is_named(tmp_path, caplog):
    shutil.copy(FIXTURE.parent / "journal-v1-person" / "p01" / "journal-001.jsonl", tmp_path)
    whole = FIRST_LINE + b"".join(CHUNKS)
    times = [[8000, 8002], [8004], [9000]]
    owners = [None] * len(FIRST_LINE)
    for number, chunk in enumerate(CHUNKS):
        owners += [None] * 4 + [number] * (len(chunk) - 4)
    for place, owner in enumerate(owners):
        for change in (0x03, 0xFF):  # the first turns the version into 2
            damaged = bytearray(whole)
            damaged[place] ^= change
            samples_path(tmp_path, 1).write_bytes(damaged)
            caplog.clear()
            found = [ms for table in read_samples(tmp_path) for ms in table.tracker_ms]
            assert found == [ms for number in range(3) if number != owner for ms in times[number]]
            assert str(samples_path(tmp_path, 1)) in caplog.text


def test_the_rate_that_the_first_release_could_not_read_is_measured():
    (table,) = read_samples(FIXTURE.parent / "misread-v1" / "data" / "p01")
    assert table.attrs["rate_hz"] == 500


@pytest.mark.parametrize("stored_hz", [2000.0, -32768.0])
def test_two_samples_in_a_millisecond_get_their_own_times(tmp_path, stored_hz):
    samples = [(ms, eye, 1.0, 2.0, 3.0) for ms in (7.0, 8.0, 8.0, 9.0, 9.0, 10.0) for eye in (0, 1)]
    chunk = encode_chunk(FIRST._replace(rate_hz=stored_hz), samples)
    samples_path(tmp_path, 1).write_bytes(FIRST_LINE + chunk)
    (table,) = read_samples(tmp_path)
    assert table.attrs["rate_hz"] == 2000
    for eye in ("left", "right"):
        assert list(table.tracker_ms[table.eye == eye]) == [7.5, 8, 8.5, 9, 9.5, 10]


@pytest.mark.parametrize(
    ("line", "message"), [(b"gazeforage-samples 2\n", "Upgrade"), (b"a,b\n", "not a gazeforage")]
)
def test_other_formats_are_refused(tmp_path, line, message):
    samples_path(tmp_path, 1).write_bytes(line + CHUNKS[0])
    with pytest.raises(GazeforageError, match=message):
        list(read_samples(tmp_path))
