"""Who gets an answer from the console, and what they may ask for."""

import mimetypes
from pathlib import Path

import pytest
from commands import refusal
from lab_console import Client
from starlette.testclient import TestClient

from gazeforage.experiment import simulate
from gazeforage.experiment.console import routes
from gazeforage.experiment.console.routes import make_app
from gazeforage.experiment.console.shelf import key_of

HOST, TOKEN = "127.0.0.1:8123", "right-token"
READ = ["/", "/design", "/plan", "/rig", "/people", "/live", "/results", "/api/live", "/static/console.css"]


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


def test_no_address_and_no_form_answers_without_the_token_or_to_another_origin(client):
    requests = [*(("GET", path) for path in routes._PAGES), *(("POST", f"/do/{n}") for n in routes._ACTIONS)]
    assert len(requests) > 40
    for method, path in (*requests, ("POST", "/do/close")):
        assert client.request(method, path).status_code == 403
        foreign = client.request(
            method, path, params={"token": TOKEN}, headers={"origin": "http://127.0.0.1:9"}
        )
        assert foreign.status_code == 403


def test_a_console_for_one_study_opens_and_makes_no_other(client, study):
    key = key_of(study.parent / "neighbour")
    assert client.get("/people", params={"token": TOKEN, "study": key}).status_code == 404
    made = client.post("/do/create", params={"token": TOKEN}, data={"name": "new", "design": "search"})
    assert made.status_code == 400


def test_what_is_too_large_is_refused_before_it_is_read(client):
    for path, n_bytes in (("/do/upload", 50 * 10**6 + 1), ("/do/save", 3 * 10**6 + 1)):
        reply = client.post(path, params={"token": TOKEN}, headers={"content-length": str(n_bytes)})
        assert reply.status_code == 413
    assert client.post("/do/upload", params={"token": TOKEN}, content=iter([b"a"])).status_code == 413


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
    assert not (study / "frozen.json").exists()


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
    for path in ("/static/%2e%2e/routes.py", "/download", "/api/version", "/gallery-picture"):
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
    client = Client(study)
    reply = client.get("/download", name=client.finish("preview"), open=1)
    assert reply.headers["content-type"].startswith("text/html")
    assert "allow-same-origin" not in reply.headers["content-security-policy"]
