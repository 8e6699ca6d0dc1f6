"""`gazeforage console` in a process of its own, and Chromium to use it with.

The sessions that it starts get the fake link behind pylink, through a `sitecustomize` on their path.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

from needs import need
from playwright.sync_api import expect, sync_playwright
from xserver import PATIENCE_S, SUPPORT, Sitting

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
LAPTOP, TABLET, PHONE = ({"width": w, "height": h} for w, h in ((1280, 800), (768, 1024), (390, 844)))
_SITE = """
import sys
is_a_job = "gazeforage.experiment.console.work.worker" in sys.orig_argv
if is_a_job and sys.orig_argv[-3] in ("run", "check_devices", "fetch_edf"):
    try:
        from lab_process import install_fake_link
        install_fake_link({design})
    except Exception as error:  # Python would go on, with the real pylink
        raise SystemExit(f"The fake link is not in place: {{error}}")
"""


@contextmanager
def console(study, x=None, design=None, *, is_a_shelf=False):
    """Yield the process and the address that it printed. `design` is a sound copy of a broken study.

    With `is_a_shelf`, the console is given no study, and makes new ones in that folder.
    """
    site = study.parent / f"{study.name}-site"
    site.mkdir(exist_ok=True)
    own = "sys.orig_argv[-2]" if design is None else repr(str(design))
    (site / "sitecustomize.py").write_text(_SITE.format(design=own), encoding="utf-8")
    env = dict(x.env if x else os.environ)
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), str(SUPPORT), env.get("PYTHONPATH")]))
    main = "from gazeforage.experiment.cli.main import main; main()"
    command = [sys.executable, "-P", "-c", main, "console", *["--studies"] * is_a_shelf, str(study)]
    command.append("--no-browser")
    env["GAZEFORAGE_CACHE"] = str(site / "cache")  # which has the list of recent studies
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
    """Hold a page to what every page must be, at both widths; keep pictures for someone who wants to look."""
    text = page.evaluate("document.body.innerText")
    assert not re.search(r"(^|\s)--[a-z]|Traceback|gazeforage (run|check|init|console|export)", text), name
    assert page.locator("pre").count() == 0
    before = page.viewport_size
    for kind, viewport in (("tablet", TABLET), ("laptop", LAPTOP)):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], name
        if folder := os.environ.get("GAZEFORAGE_TEST_PICTURES"):
            page.wait_for_timeout(1500)
            page.screenshot(path=f"{folder}/{name}-{kind}.png", full_page=True)
    page.set_viewport_size(before)


def fault_at(page, label):
    """Return the refusal that stands beside a field."""
    return page.locator(".field", has=page.get_by_label(label, exact=True)).get_by_role("alert")


class Client:
    """Uses a console as its pages' scripts do, with no browser."""

    HOST, TOKEN = "127.0.0.1:8123", "right-token"

    def __init__(self, shelf):
        from starlette.testclient import TestClient

        from gazeforage.experiment.console.routes import make_app

        self.http = TestClient(make_app(shelf, self.TOKEN, {self.HOST}), base_url=f"http://{self.HOST}")

    def get(self, path, **query):
        return self.http.get(path, params={"token": self.TOKEN, **query})

    def text(self, path, **query):
        """Return what a page says."""
        from bs4 import BeautifulSoup

        reply = self.get(path, **query)
        assert reply.status_code == 200, reply.text
        return " ".join(BeautifulSoup(reply.text, "html.parser").get_text(" ").split())

    def do(self, name, /, **form):
        return self.http.post(f"/do/{name}", params={"token": self.TOKEN}, data=form).json()

    def refusal(self, name, /, **form):
        """Return the field at which a form is refused, and the words."""
        fault = self.do(name, **form)["fault"]
        return fault.get("field"), " ".join(fault["messages"])

    def finish(self, name, /, **form):
        """Start a job, wait until it is done, and return its name."""
        job = self.do(name, **form)["job"]
        while (state := self.get("/api/job", name=job).json())["state"] == "running":
            time.sleep(0.1)
        assert state["state"] == "done", state
        return job


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


class Seated(Sitting):
    """A volunteer in a session that a console has started."""

    def _start(self, arguments, host):
        return SimpleNamespace(poll=lambda: None)
