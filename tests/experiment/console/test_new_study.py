"""A new user in Chromium gets from nothing to an analysed study of a design of their own."""

import io
import re
import zipfile

import pandas as pd
import pytest
from lab_console import browser_page, click, console, fault_at, look
from PIL import Image
from playwright.sync_api import expect

from gazeforage.experiment import load_study

pytestmark = pytest.mark.slow
PROTOCOL = """\
version: 3
factors:
  clicks: {varies: blocks, sets: foraging.max_clicks, levels: [2, 6]}
blocks:
  - {task: foraging, condition: UnValEqPre, trials: 2, cross: [clicks]}
foraging:
  learn: show
  time_limit_s: 20
"""


def png():
    content = io.BytesIO()
    Image.new("RGB", (40, 40), "teal").save(content, "PNG")
    return content.getvalue()


def make_a_study(page, home):
    look(page, "start")
    page.get_by_label("Name").fill("../up")
    click(page, "shuffled-or-static")
    expect(fault_at(page, "Name")).to_contain_text("folder")
    page.get_by_label("Name").fill("Étude 1")
    page.get_by_role("button", name="shuffled-or-static").dblclick()
    expect(page.locator("#verdict")).to_have_text("No faults")
    assert [path.name for path in home.iterdir()] == ["Étude 1"]


def edit_the_design(page, study):
    protocol = page.get_by_role("textbox", name="Protocol")
    protocol.fill(PROTOCOL.replace("time_limit_s", "time_limt_s"))
    expect(page.locator("#faults")).to_contain_text("line 8")
    expect(page.locator(".lines .wrong")).to_contain_text("The closest is time_limit_s")
    page.reload()
    expect(protocol).to_have_value(re.compile("time_limt_s"))
    expect(page.locator("#verdict")).to_have_text("1 fault")
    look(page, "design-fault")

    protocol.fill(PROTOCOL)
    expect(page.locator("#show-cells")).to_contain_text("clicks = 6")
    protocol.press("ArrowUp")
    expect(page.locator("#meaning")).to_contain_text("foraging.time_limit_s")
    page.wait_for_function("() => document.querySelector('.still img').naturalWidth > 0")
    protocol.press("Control+s")
    expect(page.locator("#toast")).to_have_text("Saved.")
    assert load_study(study).protocol.foraging.time_limit_s == 20

    page.get_by_label("Into the folder").fill("pictures")
    chooser = page.locator("input[type=file]")
    chooser.set_input_files({"name": "cup.png", "mimeType": "image/png", "buffer": b"no picture"})
    click(page, "Add to the study")
    expect(page.locator("#upload .fault")).to_contain_text("cup.png")
    chooser.set_input_files({"name": "cup.png", "mimeType": "image/png", "buffer": png()})
    click(page, "Add to the study")
    expect(page.locator("#toast")).to_have_text("Added pictures/cup.png.")
    expect(page.locator("#verdict")).to_have_text("No faults")
    look(page, "design")

    page.get_by_role("button", name="Open the protocol of").click()
    expect(protocol).to_have_value(re.compile("shuffle_period_s"))
    click(page, "Discard edits")
    click(page, "Discard them")
    expect(protocol).to_have_value(PROTOCOL)


def pilot_it(page):
    click(page, "Plan", "link")
    page.get_by_label("Agent", exact=True).select_option("chance")
    page.get_by_label("Participants", exact=True).fill("many")
    click(page, "Run the pilot")
    expect(fault_at(page, "Participants")).to_contain_text("number")
    page.get_by_label("Participants", exact=True).fill("10")
    page.get_by_role("button", name="Run the pilot").dblclick()
    expect(page.locator("#pilots")).to_contain_text("10 participants")
    page.get_by_label("Sample sizes").fill("6, 12")
    click(page, "Draw the curve")
    expect(page.locator("#curve tbody tr")).to_have_count(2)
    expect(page.get_by_label("Sample sizes")).to_have_value("6, 12")
    look(page, "plan")


def read_the_results(page):
    click(page, "Effects of chance")
    expect(page.locator("#effects")).to_contain_text("F(1, 9)")
    leave_out = page.get_by_label("Ids to leave out")
    leave_out.fill("sim0019")
    click(page, "Make the export")
    expect(page.locator(".field .fault")).to_contain_text("sim0019")
    leave_out.fill("sim0002")
    page.get_by_label("Fit to share").check()
    click(page, "sim0001", "link")
    look(page, "person")
    click(page, "Trial 1", "link")
    expect(page.locator("#legend")).to_contain_text("target")
    look(page, "trial")
    page.go_back()
    page.go_back()
    expect(leave_out).to_have_value("sim0002")
    click(page, "Make the export")
    made = page.locator("#made li", has_text="CSV export of 9 in the pilot chance, without sim0002")
    with page.expect_download() as download:
        made.get_by_role("link", name="Download").click()
    name = download.value.suggested_filename
    assert re.fullmatch(r"Étude 1-pilot-chance-csv-\d{4}-\d\d-\d\d-\d{4}-for-sharing.zip", name)
    with zipfile.ZipFile(download.value.path()) as archive:
        assert "sim0002" not in set(pd.read_csv(archive.open("trials.csv")).participant)
    look(page, "results")


def test_from_nothing_to_an_analysed_study(tmp_path, monkeypatch):
    monkeypatch.setenv("LANG", "C.UTF-8")  # or Chromium saves no file with an accent in its name
    home = tmp_path / "studies"
    with browser_page() as page, console(home, is_a_shelf=True) as running:
        page.goto(running.address)
        make_a_study(page, home)
        edit_the_design(page, home / "Étude 1")
        pilot_it(page)
        read_the_results(page)

        click(page, "Design", "link")
        click(page, "Freeze the design…")
        click(page, "Cancel")
        assert not (home / "Étude 1" / "frozen.json").exists()
        click(page, "Freeze the design…")
        click(page, "Freeze it")
        expect(page.locator("#toast")).to_contain_text("The design is frozen")
        expect(page.get_by_role("textbox", name="Protocol")).not_to_be_editable()

        click(page, "Run", "link")
        expect(page.get_by_role("button", name="Start", exact=True)).to_be_disabled()
        look(page, "run-new")
        click(page, "Set it", "link")
        look(page, "rig")
        click(page, "Studies", "link")
        expect(page.locator(".studies")).to_contain_text("frozen")
        click(page, "Close the console")
        click(page, "Close it")
        assert running.process.wait(60) == 0
