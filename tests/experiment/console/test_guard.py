"""Who gets an answer from the console, and what they may ask for."""

import mimetypes
import time
from pathlib import Path

import pytest
from commands import refusal
from starlette.testclient import TestClient

from gazeforage.experiment import simulate
from gazeforage.experiment.console import routes
from gazeforage.experiment.console.jobs import Jobs
from gazeforage.experiment.console.routes import make_app

HOST, TOKEN = "127.0.0.1:8123", "right-token"
READ = ["/", "/people", "/live", "/pilots", "/results", "/api/live", "/static/console.css"]


@pytest.fixture(scope="module")
def study(make_study):
    folder = make_study()
    simulate(folder, "chance", 1)
    simulate(make_study(folder=folder.parent / "neighbour"), "chance", 1)
    return folder


@pytest.fixture
def client(study):
    return TestClient(make_app(study, TOKEN, {HOST}), base_url=f"http://{HOST}", follow_redirects=False)


@pytest.mark.parametrize("path", READ)
def test_every_page_needs_the_token(client, path):
    assert client.get(path, params={"token": TOKEN}).status_code == 200
    for params in ({}, {"token": ""}, {"token": TOKEN[:-1]}, {"token": "é"}):
        reply = client.get(path, params=params)
        assert (reply.status_code, TOKEN in reply.text) == (403, False)


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://127.0.0.1:9"},
        {"origin": "null"},
        {"host": "elsewhere.test:8123"},
        {"sec-fetch-site": "same-site"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_another_origin_or_host_name_gets_nothing_and_starts_nothing(client, study, headers):
    assert client.get("/", params={"token": TOKEN}, headers=headers).status_code == 403
    assert client.post("/do/freeze", params={"token": TOKEN}, headers=headers).status_code == 403
    assert Jobs(study).latest() == []


def test_no_path_outside_the_study_is_served(client, study):
    inside = {"runs": "chance", "id": "sim0001", "trial": 1, "token": TOKEN}
    outside = study.parent / "neighbour" / "pilots" / "chance"
    changes = [
        {"runs": "../../neighbour/pilots/chance"},
        {"runs": str(outside)},
        {"id": "../../../neighbour/pilots/chance/sim0001"},
        {"id": str(outside / "sim0001")},
    ]
    for path in ("/person", "/trial", "/frame"):
        assert client.get(path, params=inside).status_code == 200
        assert [client.get(path, params=inside | each).status_code for each in changes] == [404] * 4
    for path in ("/static/%2e%2e/routes.py", "/download"):
        assert client.get(path, params={"token": TOKEN, "name": "../protocol.yaml"}).status_code == 404


def test_what_is_typed_stays_text_and_a_bad_number_is_refused(client):
    page = client.get("/people", params={"token": TOKEN, "find": '"><script>'}).text
    assert '"><script>' not in page
    assert "&gt;&lt;script&gt;" in page
    assert client.get("/people", params={"token": TOKEN, "page": "nan"}).status_code == 400


def test_it_will_not_listen_on_every_address(study):
    assert "one address" in refusal("console", study, "--host", "0.0.0.0", "--no-browser")


def test_our_files_have_their_types_whatever_the_system_says(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("live.js")[0] == "text/plain"
    static = Path(routes.__file__).with_name("static")
    for path in static.iterdir():
        media_type = client.get(f"/static/{path.name}", params={"token": TOKEN}).headers["content-type"]
        assert media_type.partition(";")[0] == {".js": "text/javascript", ".css": "text/css"}[path.suffix]


@pytest.mark.slow
def test_a_page_that_it_made_opens_as_a_page_whatever_the_system_says(make_study, monkeypatch):
    study = make_study(blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 1}])
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".html", "text/plain")
    job = Jobs(study).start("Preview", ["preview", str(study), "--out", "{out}/preview.html"])
    while job.state == "running":
        time.sleep(0.1)
    client = TestClient(make_app(study, TOKEN, {HOST}), base_url=f"http://{HOST}")
    reply = client.get("/download", params={"token": TOKEN, "name": job.name, "open": 1})
    assert reply.headers["content-type"].startswith("text/html")
