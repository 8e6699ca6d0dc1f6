"""A research assistant's day in Chromium, while a volunteer sits at the real window on the fake link."""

import zipfile

import pandas as pd
import pytest
from lab_console import Client, Seated, browser_page, click, console, fault_at, look
from playwright.sync_api import expect
from virtual_lab import EYELINK
from volunteer import Volunteer
from xserver import DISPLAY_PX

from gazeforage.experiment import read_tables
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.status import Command
from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.tasks.foraging.records import Clicked

pytestmark = pytest.mark.slow
NOTE = "<img src=x onerror=alert(1)> señal & =1+1"


@pytest.fixture
def study(make_study):
    folder = make_study(
        rig={"size_px": DISPLAY_PX, "width_cm": 30, "vsync": False, "refresh_hz": 20, **EYELINK},
        blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 3}],
        foraging={"cell_px": 48, "max_clicks": 2, "time_limit_s": 600, "summary_s": 0.1, "learn": "show"},
        participant_fields={"age": {"type": "integer"}},
        start_dot={"timeout_s": 600},
        goodbye_s=0.1,
    )
    yield folder
    if launch := running_launch(folder):
        launch.send(Command("stop_now"))


def test_a_lab_day(x, study):
    with browser_page() as page:
        seat = Seated(x, study / "data" / "p01" / "journal-001.jsonl", Volunteer())
        with console(study, x) as first:
            page.goto(first.address)
            page.get_by_label("age (optional)").fill("31")
            page.get_by_label("Id", exact=True).fill("p/01")
            click(page, "Start")
            expect(fault_at(page, "Id")).to_contain_text("cannot be an id")
            page.reload()
            expect(page.get_by_label("age (optional)")).to_have_value("31")
            page.get_by_label("Id", exact=True).fill("p01")
            page.get_by_role("button", name="Start", exact=True).dblclick()
            seat.play(until=lambda: seat.count(Clicked) == 1)
            expect(page.locator("#phase")).to_have_text("array")
            expect(page.locator("#mirror")).not_to_have_attribute("data-gaze", "")
            look(page, "live")
            page.keyboard.press("Alt+p")
            expect(page.locator("#pause")).to_have_text("Go on")
            expect(page.locator("#said")).to_have_text("It pauses before the next stimulus.")
            page.keyboard.press("Alt+n")
            page.keyboard.type(NOTE + "\n")
            expect(page.locator("#notes li")).to_have_text([NOTE])
            assert "running" in Client(study).text("/person", id="p01")
            assert "crash" not in Client(study).text("/person", id="p01")
            seat.play(until=lambda: seat.count(TrialEnded) == 1)
            expect(page.locator("#phase")).to_contain_text("pause")
            expect(page.locator("#trend")).to_contain_text("Off the start dot: 0.0°")
            look(page, "paused")
            first.process.kill()
            expect(page.locator("#lost")).to_be_visible()

        with console(study, x) as second:
            page.goto(second.address)
            expect(page.get_by_role("button", name="Start", exact=True)).to_be_disabled()
            click(page, "Watch it", "link")
            expect(page.locator("#trials tr")).to_have_count(2)
            click(page, "Go on")
            seat.play(until=lambda: seat.count(Clicked) == 3)
            click(page, "Stop…")
            click(page, "Stop now")
            expect(page.locator("#ending h1")).to_have_text("p01 was stopped")
            page.get_by_label("Note on p01").fill("after the end")
            page.get_by_role("button", name="Save note").dblclick()
            expect(page.locator("#notes li")).to_have_count(2)
            look(page, "ending")

            click(page, "Back to Run", "link")
            look(page, "run")
            click(page, "Resume p01")
            seat = Seated(x, study / "data" / "p01" / "journal-002.jsonl", Volunteer())
            seat.play(until=lambda: seat.count(TrialEnded) == 1)
            expect(page.locator("#ending h1")).to_have_text("p01 has finished")
            tables = read_tables(study)
            assert list(tables.trials.status) == ["complete", "interrupted", "complete"]
            assert list(tables.participants.status) == ["complete"]

            click(page, "Participants", "link")
            look(page, "people")
            click(page, "p01", "link")
            expect(page.locator("#notes li")).to_have_text([f"Trial 1: {NOTE}", "after the end"])
            look(page, "person-real")
            click(page, "Trial 3", "link")
            summary = page.locator("#frame").screenshot()
            page.get_by_label("Time in the trial").fill("0.1")
            expect(page.locator("#clock")).to_contain_text("0.1")
            while page.locator("#frame").screenshot() == summary:
                seat.follow()

            click(page, "Results", "link")
            click(page, "Make the export")
            with page.expect_download() as download:
                click(page, "Download", "link")
            with zipfile.ZipFile(download.value.path()) as archive:
                assert len(pd.read_csv(archive.open("clicks.csv"))) == 5
                assert NOTE in pd.read_csv(archive.open("participants.csv")).notes[0]

            click(page, "Participants", "link")
            click(page, "p01", "link")
            page.get_by_text("Withdraw", exact=True).click()
            page.get_by_label("Type p01 to confirm").fill("p01")
            page.get_by_role("button", name="Erase for good").dblclick()
            expect(page.locator("#copies")).to_contain_text("-private.zip")
            page.reload()
            expect(page.locator("#copies")).to_contain_text("host PC")
            look(page, "withdrawn")
    assert not (study / "data" / "p01").exists()
