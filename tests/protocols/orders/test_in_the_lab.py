"""Tables and staircases through a real launch, a stop and a resume."""

import pytest
from one_key import write_study
from virtual_lab import EYELINK, VirtualLab

from gazeforage.experiment import read_tables
from gazeforage.experiment.checking.describing import DesignInWords
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify


@pytest.mark.slow
def test_a_session_goes_on_with_its_rows_and_its_staircase_though_the_table_is_gone(tmp_path, monkeypatch):
    staircase = {"sets": "search.cue_s", "by": "found", "start": 0.3, "step": 0.05, "down": 1}
    folder = write_study(
        tmp_path / "study",
        rig=EYELINK,
        files={"t.csv": "name,search.linger_s\na,0.1\nb,0.2\nc,0.3\nd,0.4\n"},
        staircases={"cue_time": staircase | {"min": 0.05, "max": 1}},
        blocks=[{"task": "search", "table": "t.csv", "order": "table", "adapt": "cue_time"}],
        search={"generated_scenes": 4},
    )
    lab = VirtualLab(folder, monkeypatch.setattr)
    lab.run(trials=2)
    (folder / "t.csv").unlink()
    lab.run(resume=True)
    trials = read_tables(folder).trials
    assert list(zip(trials["name"], trials["segment"], strict=True)) == [
        ("a", 1),
        ("b", 1),
        ("c", 2),
        ("d", 2),
    ]
    expected = [0.3]
    for found in trials["found"][:3]:
        expected.append(expected[-1] + (-0.05 if found else 0.05))
    assert list(trials["cue_time"]) == pytest.approx(expected)
    assert [verify(session) > 0 for session in Runs(folder)] == [True]


def test_check_warns_of_a_carried_column_that_looks_like_one_of_the_tasks(study_of):
    study = study_of(blocks=[{"task": "probe", "table": "t.csv"}], files={"t.csv": "disc_px\n4\n5\n"})
    (warning,) = DesignInWords(study).warnings()
    assert 'the column "disc_px" is only carried' in warning
