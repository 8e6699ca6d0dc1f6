"""Pilots, exports, withdrawal and the console, through `gazeforage.exe`."""

import io
import json
import re
import shutil
import stat
import time
import zipfile
from contextlib import contextmanager

import httpx
import pandas as pd
import pytest
from virtual_lab import EYELINK, record_person
from windows_desktop import gazeforage, start
from xserver import PATIENCE_S

from gazeforage.experiment import read_tables, simulate

pytestmark = pytest.mark.slow

QUICK = {
    "blocks": [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}, {"task": "search"}],
    "foraging": {"max_clicks": 3, "summary_s": 0.1},
    "search": {"generated_scenes": 2, "cue_s": 0.3, "budgets": {2: 1, 4: 1}},
    "goodbye_s": 0.1,
}


@pytest.fixture(scope="module")
def recorded(make_study):
    study = make_study(rig=EYELINK, **QUICK)
    record_person(study)
    return study


@pytest.fixture
def study(recorded, desk):
    """One person has taken part, on the fake link."""
    return shutil.copytree(recorded, desk / "Étude [2]")


def test_a_pilot_in_two_processes_is_the_pilot_in_one(desk, make_study):
    here, there = (make_study(folder=desk / name, **QUICK) for name in ("ici", "là bas"))
    simulate(here, "chance", 4, jobs=1)
    gazeforage("simulate", "là bas", "--agent", "chance", "-n", 4, "--jobs", 2, cwd=desk)
    alone, shared = (read_tables(each / "pilots" / "chance") for each in (here, there))
    assert len(shared.trials) == 4 * 3
    pd.testing.assert_frame_equal(shared.fixations, alone.fixations)


READ_TRIALS = {
    "csv": lambda out: pd.read_csv(out / "trials.csv"),
    "parquet": lambda out: pd.read_parquet(out / "trials.parquet"),
    "excel": lambda out: pd.read_excel(out / "trials.xlsx"),
}


@pytest.mark.parametrize("kind", READ_TRIALS)
def test_tables(study, desk, kind):
    gazeforage("export", study, "--out", desk / "résultats", "--format", kind)
    trials = READ_TRIALS[kind](desk / "résultats")
    assert list(trials.task) == ["foraging", "search", "search"]
    assert set(trials.status) == {"complete"}


def test_bids_and_then_the_same_again(study, desk):
    for _ in range(2):
        gazeforage("export", study, "--out", desk / "bids", "--format", "bids")
    people = pd.read_csv(desk / "bids" / "participants.tsv", sep="\t")
    assert list(people.participant_id) == ["sub-p01"]
    assert list((desk / "bids" / "sub-p01").rglob("*_physio.tsv.gz"))


def test_visions(study, desk):
    gazeforage("export", study, "--out", desk / "visions", "--format", "visions")
    (scanpaths,) = (desk / "visions").rglob("*_scanpaths.json")
    assert len(json.loads(scanpaths.read_bytes())) == 2


def test_a_report_a_video_and_a_packed_study(study, desk):
    gazeforage("report", study, "--out", desk / "résumé.html")
    assert "p01" in (desk / "résumé.html").read_text(encoding="utf-8")
    gazeforage("replay", study, "--participant", "p01", "--trial", 2, "--out", desk / "vidéo.mp4")
    assert (desk / "vidéo.mp4").read_bytes()[4:8] == b"ftyp"
    gazeforage("pack", study, "--with-data", "--out", desk / "étude.zip")
    with zipfile.ZipFile(desk / "étude.zip") as packed:
        assert any(name.endswith("data/p01/journal-001.jsonl") for name in packed.namelist())


def test_a_withdrawal_erases_a_read_only_file_and_nothing_of_the_study_beside_it(study, desk):
    other = shutil.copytree(study, desk / "Étude 2")
    (study / "data" / "p01" / "journal-001.jsonl").chmod(stat.S_IREAD)
    gazeforage("withdraw", "Étude [2]", "--participant", "p01", "--yes", cwd=desk)
    assert len(read_tables(other).trials) == 3
    assert not (study / "data" / "p01").exists()


def test_a_note_is_kept_as_typed(study):
    note = "~ 100 %TEMP% $PATH déjà *"
    gazeforage("free-slot", study, "--participant", "p01", "--note", note)
    assert note in read_tables(study).participants.notes[0]


@contextmanager
def console(study):
    """Yield a client that has the console's token."""
    with start("console", study, "--no-browser") as process:
        try:
            address = httpx.URL(process.stdout.readline().strip())
            root = address.copy_with(query=None)
            with httpx.Client(
                base_url=root, params=address.params, timeout=PATIENCE_S, trust_env=False
            ) as client:
                yield client
        finally:
            process.kill()


def test_the_console_serves_its_pages_and_makes_an_export(study):
    with console(study) as client:
        assert "Étude [2]" in client.get("/").text
        assert "p01" in client.get("/people").text
        script = re.search(r"/static/live\.js", client.get("/live").text)[0]
        assert "javascript" in client.get(script).headers["content-type"]

        started = client.post("/do/export", data={"format": "csv"})
        job = {"name": started.json()["job"]}
        deadline_s = time.monotonic() + PATIENCE_S
        while (answer := client.get("/api/job", params=job).json())["state"] == "running":
            assert time.monotonic() < deadline_s
            time.sleep(0.1)
        assert answer["state"] == "done", answer
        with zipfile.ZipFile(io.BytesIO(client.get("/download", params=job).content)) as download:
            assert len(pd.read_csv(download.open("trials.csv"))) == 3
