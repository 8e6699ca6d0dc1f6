"""The console of a study whose protocol is edited between participants, or under one."""

import shutil

import pytest
from lab_console import Seated, browser_page, click, console, look
from playwright.sync_api import expect
from virtual_lab import EYELINK, VirtualLab
from volunteer import Volunteer
from xserver import DISPLAY_PX

from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.status import Command
from gazeforage.experiment.records.sessions.folders import Runs

pytestmark = pytest.mark.slow


@pytest.fixture
def study(make_study):
    """p01 has run the first of three trials."""
    folder = make_study(
        rig={"size_px": DISPLAY_PX, "width_cm": 30, "vsync": False, "refresh_hz": 20, **EYELINK},
        blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 3}],
        foraging={"cell_px": 48, "max_clicks": 2, "time_limit_s": 600, "summary_s": 0.1, "learn": "show"},
        start_dot={"timeout_s": 600},
        goodbye_s=0.1,
    )
    with pytest.MonkeyPatch.context() as patch:
        VirtualLab(folder, patch.setattr).run("p01", trials=1)
    yield folder
    if launch := running_launch(folder):
        launch.send(Command("stop_now"))


def edit(study, old, new):
    path = study / "protocol.yaml"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def stop(page):
    click(page, "Stop…")
    click(page, "Stop now")
    expect(page.locator("#ending h1")).to_contain_text("was stopped")


def test_start_needs_a_tick_under_the_changes_as_they_are_now(x, study):
    with browser_page() as page, console(study, x) as running:
        box = page.get_by_label("These changes are meant")
        page.goto(running.address)
        expect(box).to_have_count(0)
        edit(study, '"max_clicks": 2', '"max_clicks": 3')
        page.reload()
        expect(page.locator("#changes")).to_contain_text("max_clicks")
        look(page, "changed")
        click(page, "Start")
        expect(page.locator("#changes .fault")).to_contain_text("Tick this")

        box.check()
        edit(study, '"summary_s": 0.1', '"summary_s": 0.25')
        click(page, "Start")
        expect(page.get_by_role("alert")).to_contain_text("has changed since this page")
        assert not (study / "data" / "p02").exists()

        page.reload()
        expect(page.locator("#changes")).to_contain_text("summary_s")
        expect(box).not_to_be_checked()
        box.check()
        click(page, "Start")
        expect(page.locator("#title")).to_contain_text("p02")
        stop(page)
        assert Runs(study).session("p02").protocol.foraging.max_clicks == 3
        click(page, "Run", "link")
        expect(page.get_by_label("Id", exact=True)).to_have_value("p03")
        expect(box).to_have_count(0)


def test_a_session_resumes_under_a_broken_protocol_and_no_key_presses_a_button_again(x, study, tmp_path):
    sound = shutil.copytree(study, tmp_path / "sound")
    edit(study, '"blocks": [', '"blocks": ][')
    with browser_page() as page, console(study, x, sound) as running:
        page.goto(running.address)
        look(page, "broken")
        click(page, "Resume p01")
        seat = Seated(x, study / "data" / "p01" / "journal-002.jsonl", Volunteer())
        seat.play(until=lambda: seat.volunteer.screen and seat.volunteer.screen.phase == "array")
        expect(page.locator("#phase")).to_have_text("array")
        assert page.evaluate("mirror.picture") is not None
        expect(page.locator("#trials tr")).to_have_count(3)  # the first launch's trial, and two set-ups
        look(page, "resumed")

        page.evaluate(
            "commands = 0; command = new Proxy(command, {apply: (f, _, a) => (commands++, f(...a))}); 0"
        )
        page.keyboard.type("prsq y")
        page.get_by_label("Note on p01").press_sequentially("Pause, please")
        assert (page.evaluate("commands"), page.locator("dialog[open]").count()) == (0, 0)
        page.locator("h1:visible").click()

        page.evaluate("presses = 0; document.addEventListener('click', () => presses++)")
        ways = [
            lambda: click(page, "Pause"),
            lambda: page.keyboard.press("Alt+p"),
            lambda: (click(page, "Skip…"), page.locator("#skipping").get_by_text("Go on").click()),
            lambda: (click(page, "Stop…"), page.keyboard.press("Escape")),
            lambda: (page.get_by_label("Note on p01").fill("calm"), click(page, "Save note")),
        ]
        for press in ways:
            press()
            before = page.evaluate("presses")
            for key in ("Space", "Enter"):
                page.keyboard.press(key)
            assert page.evaluate("presses") == before
        stop(page)
