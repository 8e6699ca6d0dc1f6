"""The guided steps that set up a rig, and the launcher."""

import configparser
import os
import plistlib
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from commands import succeeds
from lab_console import Client, browser_page, click, console, fault_at, look
from playwright.sync_api import expect
from virtual_lab import EYELINK
from xserver import DISPLAY_PX

from gazeforage.experiment import init_study, load_study
from gazeforage.experiment.checking import rig_tests
from gazeforage.experiment.checking.rig_tests import DOT_PLACES, TEST_CODES, judge_codes
from gazeforage.experiment.console.launcher import write_launcher
from gazeforage.experiment.lab.display.base import Button
from gazeforage.stimuli.screen import Disc


@pytest.mark.slow
def test_a_rig_is_set_up_step_by_step(x, make_study):
    far, near = os.openpty()
    rig = {"vsync": False, "triggers": {"serial": os.ttyname(near)}, **EYELINK}
    block = {"task": "foraging", "condition": "UnValEqPre", "trials": 1}
    study = make_study(rig=rig, blocks=[block], foraging={"cell_px": 48})

    def state_of(subject):
        return page.locator(f"[data-subject={subject}]")

    with browser_page() as page, console(study, x) as running:
        page.goto(running.address)
        click(page, "Check this computer")
        expect(state_of("display")).to_have_attribute("data-state", "problem")
        expect(page.locator("#readiness .badge")).to_have_text("Not ready")
        look(page, "run-problem")

        click(page, "Measure it", "link")
        click(page, "Read them from the display")
        expect(page.get_by_label("Width, px")).to_have_value(str(DISPLAY_PX[0]))
        page.get_by_label("Width of the picture, cm").fill("29,5")
        page.get_by_label("Distance, cm").fill("0.57")
        click(page, "Save the size and the distance")
        expect(fault_at(page, "Distance, cm")).to_contain_text("centimetres")
        page.get_by_label("Distance, cm").fill("57")
        page.keyboard.press("Enter")
        expect(state_of("room")).to_have_attribute("data-state", "ready")
        saved = load_study(study).rig
        assert (saved.size_px, saved.width_cm, saved.distance_cm) == (DISPLAY_PX, 29.5, 57)

        click(page, "Start the click test")
        for across, down in DOT_PLACES:
            at = (round(across * DISPLAY_PX[0]), round(down * DISPLAY_PX[1]))
            while x.screenshot().getpixel((at[0], at[1] - 12))[:3] != (0, 0, 0) or not is_grey(x):
                assert page.locator("#clicks .fault").count() == 0
                time.sleep(0.1)
            x.click(*at, "left")
        expect(state_of("clicks")).to_have_attribute("data-state", "ready")

        click(page, "Send the test codes")
        expect(page.locator("#toast")).to_contain_text("have gone out")
        levels = os.read(far, 1000)
        page.get_by_label("The codes that the amplifier showed").fill(" ".join(str(n) for n in levels if n))
        click(page, "Compare")
        expect(state_of("codes")).to_have_attribute("data-state", "ready")
        look(page, "rig-done")
    os.close(far)
    os.close(near)


def is_grey(x):
    return x.screenshot().getpixel((3, DISPLAY_PX[1] // 2))[:3] == (128, 128, 128)


def test_saving_a_step_keeps_the_rigs_comments(tmp_path):
    study = init_study(tmp_path, design="set-size")
    client, before = Client(study), (study / "rig.yaml").read_text("utf-8")
    base = re.search(r'name="base" value="(\w+)"', client.get("/rig").text)[1]
    sizes = {"width_px": 2560, "height_px": 1440, "width_cm": 60, "distance_cm": 70, "refresh_hz": 144}
    client.do("save_room", base=base, **sizes)
    assert load_study(study).rig.distance_px == pytest.approx(70 * 2560 / 60)
    assert re.findall("#.*", (study / "rig.yaml").read_text("utf-8")) == re.findall("#.*", before)


@pytest.mark.parametrize(
    ("scale", "presses", "words"), [(1, 1, "arrived once"), (1.25, 1, "scaling"), (1, 2, "button is worn")]
)
def test_the_click_test_finds_a_scaled_desktop_and_a_worn_button(
    make_lab, monkeypatch, scale, presses, words
):
    lab, clicked = make_lab(), set()

    def click_once(display):
        dot = next(each for each in display.screen.elements if isinstance(each, Disc))
        if dot not in clicked:
            clicked.add(dot)
            at_px, now_s = (dot.x_px * scale, dot.y_px * scale), display.hands.clock.now_s()
            display.hands.inputs += [Button(now_s + 0.05 * n, "left", True, at_px) for n in range(presses)]

    lab.on_flip = click_once
    monkeypatch.setattr(rig_tests, "open_display", lab._open)
    finding = rig_tests.click_test(lab.study)
    assert (finding.ok, words in finding.text) == (words == "arrived once", True)


def test_a_dead_line_and_a_swallowed_code_are_told_apart():
    assert "line of 16." in judge_codes([code & ~16 for code in TEST_CODES if code != 16]).text
    assert "pulse_s" in judge_codes(TEST_CODES[:-1]).text
    assert (judge_codes([]).ok, judge_codes(TEST_CODES).ok) == (False, True)


def test_each_systems_launcher_names_the_study_whatever_its_name(tmp_path):
    study = init_study(tmp_path / "100% é $HOME & 'x'", design="set-size")
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(write_launcher(study, tmp_path, "linux"), encoding="utf-8")
    line = entry["Desktop Entry"]["Exec"].replace("\\\\", "\\").replace("%%", "%")
    if sys.platform != "win32":  # its quotes are a shell's
        assert subprocess.check_output(f"printf '%s\\n' {line}", shell=True, text=True).splitlines()[
            -1
        ] == str(study)
    contents = write_launcher(study, tmp_path, "darwin") / "Contents"
    script = contents / "MacOS" / plistlib.loads((contents / "Info.plist").read_bytes())["CFBundleExecutable"]
    assert str(study) in shlex.split(script.read_text("utf-8"))
    batch = write_launcher(study, tmp_path, "win32").read_bytes().decode()
    assert batch.endswith(f'"{study}"\r\n'.replace("%", "%%"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads a desktop entry")
def test_the_launchers_command_opens_the_gallery(tmp_path):
    path = Path(succeeds("launcher", "--out", tmp_path).out.strip())
    command = shlex.split(re.search("Exec=(.*)", path.read_text("utf-8"))[1])
    more = ["--no-browser", "--studies", tmp_path]
    with subprocess.Popen([*command, *more], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert (
                "set-size" in httpx.get(process.stdout.readline().strip(), trust_env=False, timeout=180).text
            )
        finally:
            process.kill()
