"""`gazeforage console` in a process of its own, and Chromium to use it with.

The sessions that it starts get the fake link behind pylink, through a `sitecustomize` on their path.
"""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

from needs import need
from playwright.sync_api import expect, sync_playwright
from xserver import PATIENCE_S, SUPPORT, Sitting

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
LAPTOP, TABLET, PHONE = ({"width": w, "height": h} for w, h in ((1366, 768), (768, 1024), (390, 844)))
_SITE = """
import sys
if "gazeforage.experiment.cli.job" in sys.orig_argv and "run" in sys.orig_argv:
    try:
        from lab_process import install_fake_link
        install_fake_link({design!r})
    except Exception as error:  # Python would go on, with the real pylink
        raise SystemExit(f"The fake link is not in place: {{error}}")
"""


@contextmanager
def console(study, x=None, design=None):
    """Yield the process and the address that it printed. `design` is a sound copy of a broken study."""
    site = study.parent / f"{study.name}-site"
    site.mkdir(exist_ok=True)
    (site / "sitecustomize.py").write_text(_SITE.format(design=str(design or study)), encoding="utf-8")
    env = dict(x.env if x else os.environ)
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), str(SUPPORT), env.get("PYTHONPATH")]))
    main = "from gazeforage.experiment.cli.main import main; main()"
    command = [sys.executable, "-P", "-c", main, "console", str(study), "--no-browser"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield SimpleNamespace(process=process, address=process.stdout.readline().strip())
        finally:
            process.kill()


@contextmanager
def browser_page(viewport=LAPTOP):
    """Yield a page. A script's error, or a request for anything but this computer's, fails the test."""
    need(CHROMIUM, "Chromium is not installed")
    faults = []

    def check(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:")):
            faults.append(request.url)

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[offline])
        page = browser.new_context(viewport=viewport).new_page()
        page.set_default_timeout(1000 * PATIENCE_S)
        expect.set_options(timeout=1000 * PATIENCE_S)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", check)
        yield page
        browser.close()
    assert not faults


def look(page, name):
    """Keep a picture of the page, for someone who wants to look at it."""
    if folder := os.environ.get("GAZEFORAGE_TEST_PICTURES"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


class Seated(Sitting):
    """A volunteer in a session that a console has started."""

    def _start(self, arguments, host):
        return SimpleNamespace(poll=lambda: None)
