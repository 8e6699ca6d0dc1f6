"""Follow docs/tutorial.md in Chromium, write its results into it, and draw its pictures and the README's.

It needs the `test` extra, Chromium, Xvfb and xdotool.
"""

import re
import sys
import tempfile
import textwrap
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import Page, expect

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "support"))
from lab_console import browser_page, click, console, look  # noqa: E402
from xserver import x_server  # noqa: E402

PAGE, PICTURES = ROOT / "docs" / "tutorial.md", ROOT / "docs" / "tutorial"
_SENTENCES_QUOTED = 1
_GALLERY_COLUMNS = 6


def keep(page: Page, name: str) -> None:
    is_drawn = "image => image.y > innerHeight || image.naturalWidth || image.closest('details:not([open])')"
    page.wait_for_function(f"() => [...document.querySelectorAll('main img[data-src]')].every({is_drawn})")
    expect(page.locator("#toast")).to_be_empty()
    page.screenshot(path=PICTURES / f"{name}.jpg", quality=80)
    look(page, f"tutorial-{name}")


def design(page: Page) -> None:
    page.get_by_label("Name").fill("slopes")
    page.locator(".hint").evaluate("hint => hint.remove()")  # it names the scratch folder
    keep(page, "start")
    click(page, "set-size")
    protocol = page.get_by_role("textbox", name="Protocol")
    protocol.fill(protocol.input_value().replace("[6, 12, 18]", "[4, 12, 24]"))
    expect(page.locator("#show-cells")).to_contain_text("set_size = 24")
    protocol.click(position={"x": 260, "y": 125})
    keep(page, "design")
    click(page, "Analysis plan", "tab")
    (plan,) = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    page.get_by_role("textbox", name="Analysis plan").fill(plan)
    click(page, "Save")
    expect(page.locator("#toast")).to_have_text("Saved.")


def pilot(page: Page) -> str:
    """Return how the results begin."""
    click(page, "Plan", "link")
    click(page, "Run the pilot")
    click(page, "Effects of human-like")
    page.locator(".paragraph p").first.wait_for()
    sentences = page.locator(".paragraph p").all_inner_texts()
    keep(page, "results")
    click(page, "Plan", "link")
    page.get_by_label("Effect", exact=True).select_option("set_size.slope")
    page.get_by_label("Smallest size of interest").fill("0.005")
    page.get_by_label("Its SD between people").fill("0.008")
    click(page, "Draw the curve")
    page.locator("#curve img").wait_for()
    page.locator("#curve").evaluate("card => card.scrollIntoView()")
    keep(page, "power")
    return " ".join(sentences[:_SENTENCES_QUOTED])


def rehearse(page: Page, study: Path) -> None:
    click(page, "Run", "link")
    keep(page, "run")
    (study / "rig.yaml").write_text("version: 1\nvsync: false\nrefresh_hz: 20\n", "utf-8")  # as Xvfb manages
    page.get_by_label("Who plays").select_option("human-like")
    click(page, "Rehearse")
    page.locator("#trials tr >> nth=3").wait_for()
    page.wait_for_function(
        "() => session.phase === 'scene' && /24/.test(session.block) && (watch = () => {})"
    )
    keep(page, "session")
    page.reload()
    click(page, "Stop…")
    click(page, "Stop now")
    page.locator("#ending h1").wait_for()


def draw_gallery() -> None:
    paths = sorted((ROOT / "docs" / "designs").glob("*.jpg"))
    n_rows = len(paths) // _GALLERY_COLUMNS
    sheet = Image.new("RGB", (_GALLERY_COLUMNS * 230 - 6, n_rows * 172 - 6), "white")
    for place, path in enumerate(paths[: n_rows * _GALLERY_COLUMNS]):
        row, column = divmod(place, _GALLERY_COLUMNS)
        sheet.paste(ImageOps.fit(Image.open(path), (224, 166)), (column * 230, row * 172))
    sheet.save(PICTURES / "gallery.jpg", quality=85)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        x_server((1920, 1080)) as x,
        browser_page() as browser,
        console(Path(scratch, "gazeforage"), x, is_a_shelf=True) as running,
    ):
        browser.goto(running.address)
        design(browser)
        quoted = textwrap.fill(pilot(browser), 120, initial_indent="> ", subsequent_indent="> ")
        rehearse(browser, Path(scratch, "gazeforage", "slopes"))
    text = re.sub(r"(^> .*\n)+", lambda _: f"{quoted}\n", PAGE.read_text(encoding="utf-8"), flags=re.M)
    PAGE.write_text(text, encoding="utf-8")
    draw_gallery()
