"""A session in the real window, with Windows' own mouse and keys. It takes over the display."""

import pandas as pd
import pytest
from volunteer import Volunteer
from windows_desktop import Desktop, SittingAtWindows, gazeforage

from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.play.events import Press
from gazeforage.protocols.tasks.foraging.records import Clicked

pytestmark = pytest.mark.slow


def test_a_session_that_is_killed_resumes_and_keeps_every_click(desk, make_study):
    desktop = Desktop()
    study = make_study(
        folder=desk / "Étude 1",
        rig={"size_px": desktop.size_px, "vsync": False, "refresh_hz": 20, "tracker": "none"},
        blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 3}],
        foraging={"cell_px": 40, "max_clicks": 2, "time_limit_s": 600, "summary_s": 0.1},
        goodbye_s=0.1,
    )
    folder = study / "data" / "p01"
    who = study, "--participant", "p01"

    with SittingAtWindows(desktop, folder / "journal-001.jsonl", Volunteer(), *who) as first:
        first.play(until=lambda: first.count(Clicked) == 3)
        assert first.process.poll() is None, "it is killed in the second trial"
    with SittingAtWindows(desktop, folder / "journal-002.jsonl", Volunteer(), *who, "--resume") as second:
        second.play()
    assert second.process.returncode == 0

    gazeforage("export", study, "--out", desk / "tables")
    trials, clicks = (pd.read_csv(desk / "tables" / f"{name}.csv") for name in ("trials", "clicks"))
    assert list(trials.status) == ["complete", "interrupted", "complete"]
    arrays = first.volunteer.arrays + second.volunteer.arrays
    made = [click[:2] for array in arrays for click in array["clicks"]]
    assert len(made) == 5
    assert list(zip(clicks.x_px, clicks.y_px, strict=True)) == made
    assert "focus_lost" not in "".join(trials["flags"].dropna())
    assert any(entry.by_system for entry in first.entries if isinstance(entry, Press)), "raw input times them"
    verify(Runs(study).session("p01"))
