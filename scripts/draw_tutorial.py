"""Follow docs/tutorial.md, write what its commands print into it, and draw its pictures and the README's.

It needs the `test` extra, Chromium, Xvfb and xdotool.
"""

import contextlib
import re
import shlex
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageOps

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "support"))
from commands import succeeds  # noqa: E402
from lab_console import browser_page, console  # noqa: E402
from xserver import x_server  # noqa: E402

from gazeforage.experiment.lab.operator.channel import running_launch  # noqa: E402
from gazeforage.experiment.lab.operator.status import Command  # noqa: E402

PAGE, PICTURES = ROOT / "docs" / "tutorial.md", ROOT / "docs" / "tutorial"
_MOST_LINES = 16


def followed(block: re.Match[str]) -> str:
    language, code = block.groups()
    if language == "yaml":
        Path(code.partition("\n")[0].removeprefix("# ")).write_text(code, encoding="utf-8")
    if language != "console":
        return block[0]
    lines = []
    for command in re.findall(r"^\$ gazeforage (.*)", code, re.M):
        printed = succeeds(*shlex.split(command)).out.replace(f"{Path.cwd()}/", "").splitlines()
        lines += [f"$ gazeforage {command}", *printed[:_MOST_LINES], *["..."] * (len(printed) > _MOST_LINES)]
    return "\n".join(["```console", *lines, "```"])


def draw_pages(study: Path) -> None:
    (study / "rig.yaml").write_text("version: 1\nvsync: false\n", encoding="utf-8")  # Xvfb has no refresh
    with x_server((1920, 1080)) as x, browser_page() as page, console(study, x) as running:

        def keep(name: str) -> None:
            page.screenshot(path=PICTURES / f"{name}.jpg", quality=80)

        for name, section in (("preview", "figure >> nth=2"), ("report", "h2:has-text('Foraging')")):
            page.goto((study.parent / f"{name}.html").as_uri())
            page.locator(section).first.evaluate("element => element.scrollIntoView()")
            keep(name)
        page.goto(running.address)
        keep("study")
        page.get_by_label("Who plays").select_option("human-like")
        page.get_by_role("button", name="Rehearse").click()
        page.locator("#phase:text-is('array')").wait_for()
        page.wait_for_timeout(8000)
        keep("session")
        running_launch(study).send(Command("stop_now"))
        while running_launch(study):
            time.sleep(0.1)


def draw_gallery() -> None:
    sheet = Image.new("RGB", (5 * 276 - 6, 2 * 206 - 6), "white")
    for place, path in enumerate(sorted((ROOT / "docs" / "designs").glob("*.jpg"))):
        sheet.paste(ImageOps.fit(Image.open(path), (270, 200)), (place % 5 * 276, place // 5 * 206))
    sheet.save(PICTURES / "gallery.jpg", quality=85)


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        text = re.sub(r"^```(\w*)\n(.*?)^```$", followed, PAGE.read_text(encoding="utf-8"), flags=re.M | re.S)
        PAGE.write_text(text, encoding="utf-8")
        Image.open("hurry/power.png").save(PICTURES / "power.png", optimize=True)
        draw_pages(Path("hurry").resolve())
    draw_gallery()
