"""A research assistant's day in Chromium, while a volunteer sits at the real window on the fake link."""

import zipfile

import pandas as pd
import pytest
from lab_console import TABLET, Seated, browser_page, click, console, look
from playwright.sync_api import expect
from virtual_lab import EYELINK
from volunteer import Volunteer
from xserver import DISPLAY_PX

from gazeforage.experiment import read_tables, simulate
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.status import Command
from gazeforage.experiment.records.journal import entries
from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.tasks.foraging.records import Clicked

pytestmark = pytest.mark.slow
NOTE = "<img src=x onerror=alert(1)> señal & =1+1"


@pytest.fixture
def study(make_study):
    folder = make_study(
        rig={"size_px": DISPLAY_PX, "vsync": False, "refresh_hz": 20, **EYELINK},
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
            click(page, "Freeze the design")
            expect(page.locator("#state")).to_have_text("done")
            click(page, "Back to the study", "link")
            page.get_by_label("Id", exact=True).fill("p01")
            page.get_by_role("spinbutton").fill("31")
            click(page, "Start")
            seat.play(until=lambda: seat.count(Clicked) == 1)
            expect(page.locator("#phase")).to_have_text("array")
            expect(page.locator("#mirror")).not_to_have_attribute("data-gaze", "")
            look(page, "live")
            page.keyboard.press("p")
            expect(page.locator("#pause")).to_have_text("Go on")
            page.keyboard.press("n")
            page.keyboard.type(NOTE + "\n")
            seat.wait(lambda: seat.count(entries.Note))
            seat.play(until=lambda: seat.count(TrialEnded) == 1)
            expect(page.locator("#phase")).to_contain_text("pause")
            first.process.kill()
            expect(page.locator("#lost")).to_be_visible()

        with console(study, x) as second:
            page.goto(second.address)
            expect(page.get_by_role("button", name="Start", exact=True)).to_be_disabled()
            click(page, "Watch it", "link")
            expect(page.locator("#trials tr")).to_have_count(1)
            click(page, "Go on")
            seat.play(until=lambda: seat.count(Clicked) == 3)
            page.set_viewport_size(TABLET)
            look(page, "live-tablet")
            click(page, "Stop…")
            click(page, "Stop now")
            expect(page.locator("#idle-title")).to_contain_text("ended")

            click(page, "Start or resume a participant", "link")
            click(page, "Resume p01")
            seat = Seated(x, study / "data" / "p01" / "journal-002.jsonl", Volunteer())
            seat.play(until=lambda: seat.count(TrialEnded) == 1)
            expect(page.locator("#idle-title")).to_contain_text("ended")
            tables = read_tables(study)
            assert list(tables.trials.status) == ["complete", "interrupted", "complete"]
            assert list(tables.participants.status) == ["complete"]

            click(page, "Participants", "link")
            click(page, "p01", "link")
            expect(page.get_by_text(NOTE)).to_be_visible()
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
            click(page, "Erase for good")
            expect(page.locator("#state")).to_have_text("done")
            expect(page.locator("#output")).to_contain_text("host PC")
            look(page, "withdrawn")
    assert not (study / "data" / "p01").exists()


def test_a_pilot_is_run_and_reported_on_and_no_page_overflows_a_tablet(make_study):
    study = make_study()
    simulate(study, "random-target+chance", 1)
    with browser_page(TABLET) as page, console(study) as running:
        page.goto(running.address)
        click(page, "Pilots", "link")
        page.get_by_label("Agent").select_option("chance")
        page.get_by_label("Participants").fill("2")
        click(page, "Run the pilot")
        click(page, "See the pilots", "link")
        click(page, "Report on chance")
        with page.expect_popup() as report:
            click(page, "Open", "link")
        expect(report.value.locator("body")).to_contain_text("chance (n = 2)")
        for name in ("Study", "Session", "Participants", "Results", "Pilots", "chance", "sim0001", "Trial 3"):
            click(page, name, "link")
            page.wait_for_load_state()
            assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"], name
