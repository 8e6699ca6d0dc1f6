"""The console's addresses: its pages, its forms, and what its scripts ask for."""

import logging
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from gazeforage.experiment.console.areas import design, people, plan, results, rig, run, session, start
from gazeforage.experiment.console.guard import UPLOADS, Guard
from gazeforage.experiment.console.shelf import Shelf
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit, as_json
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.job import Job
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import remedy_for

_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}
"""Python's own guess comes from Windows' registry, which other programs rewrite."""
_AREAS = (start, design, plan, run, rig, session, people, results)
_REPLIES_KEPT = 100


def _static(request: Request) -> Response:
    path = _STATIC.get(request.path_params["name"])
    if path is None or path.suffix not in _MEDIA_TYPES:
        return Response(status_code=404)
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])


def _home(visit: Visit) -> Response:
    return run.overview(visit) if visit.has_study or visit.text("study") else start.studies(visit)


def _pulse(visit: Visit) -> Response:
    launch = running_launch(visit.desk.folder) if visit.has_study else None
    return as_json({"running": launch and launch.seat.participant})


def _job_in(visit: Visit) -> Job:
    job = visit.desk.jobs.named(visit.text("name"))
    if job is None:
        raise HTTPException(404, "That is no longer kept: it was old, or someone has withdrawn. Do it again.")
    return job


def _job_state(visit: Visit) -> Response:
    job = _job_in(visit)
    state = job.state
    has_begun = state == "running" and job.is_a_session and running_launch(visit.desk.folder) is not None
    if has_begun or state == "done":
        result = {} if has_begun else job.outcome.result or {}
        shown = {key: result[key] for key in ("said", "fill") if key in result}
        return as_json({"state": "done", "go": job.about.then and visit.url(job.about.then), **shown})
    if state == "failed" and (fault := job.outcome.fault):
        return as_json({"state": state, "fault": visit.fault(fault.messages, fault.field)})
    percent = re.search(r"(\d+)%", job.progress)
    return as_json(
        {
            "state": state,
            "words": job.progress,
            "percent": percent and int(percent[1]),
            "can_stop": not job.is_a_session,
        }
    )


def _stop(visit: Visit) -> Reply:
    _job_in(visit).stop()
    return Reply()


_PAGES: Pages = {"/": _home, "/api/pulse": _pulse, "/api/job": _job_state}
_ACTIONS: Actions = {"stop": _stop}
for _area in _AREAS:
    _PAGES |= _area.PAGES
    _ACTIONS |= _area.ACTIONS
_CHANGING_NOTHING = ("review", "command", "note")
"""No study's file, that is. They never wait for another form."""


def _messages_of(error: Exception) -> tuple[int, list[str], str | None]:
    """Return the status of a refusal, its words, and the field that it concerns."""
    if isinstance(error, HTTPException):
        return error.status_code, [error.detail], None
    if isinstance(error, OSError):
        return 400, [f"{error.filename or 'A file'}: {error.strerror or error}.{remedy_for(error)}"], None
    if isinstance(error, GazeforageError):
        return 400, list(error.args), error.field
    logging.getLogger(__name__).error("The console has a fault of its own.", exc_info=error)
    return 500, [f"gazeforage has a fault of its own ({error!r}). Please report it."], None


class _Console:
    def __init__(self, shelf: Shelf, token: str, close: Callable[[], None]) -> None:
        self._shelf = shelf
        self._token = token
        self._close = close
        self._acting = threading.Lock()
        self._replies: OrderedDict[str, Reply] = OrderedDict()

    def show(self, request: Request) -> Response:
        visit = Visit(self._shelf, self._token, dict(request.query_params))
        try:
            if request.url.path not in _PAGES:
                raise HTTPException(404, "There is no such page.")
            return _PAGES[request.url.path](visit)
        except Exception as error:
            status, messages, _ = _messages_of(error)
            if request.url.path.startswith("/api/"):
                return as_json({"state": "failed", "fault": visit.fault(messages)}, status)
            return visit.page("refusal", status, messages=messages)

    async def act(self, request: Request) -> Response:
        name, given, body = request.path_params["action"], dict(request.query_params), b""
        if request.url.path == UPLOADS:
            body = await request.body()
        else:
            given = {
                key: text for key, text in (await request.form()).items() if isinstance(text, str)
            } | given
        return await run_in_threadpool(self._reply, name, Visit(self._shelf, self._token, given, body))

    def _reply(self, name: str, visit: Visit) -> Response:
        try:
            if any("\0" in text for pair in visit.given.items() for text in pair):
                raise HTTPException(400, "A form cannot hold a null character.")
            if name == "close":
                self._close()
                return as_json(Reply())
            if name not in _ACTIONS:
                raise HTTPException(404, "There is no such action.")
            return as_json(_ACTIONS[name](visit) if name in _CHANGING_NOTHING else self._once(name, visit))
        except Exception as error:
            status, messages, field = _messages_of(error)
            return as_json(Reply(fault=visit.fault(messages, field)), status)

    def _once(self, name: str, visit: Visit) -> Reply:
        """A form that is sent twice, with the same `once`, acts once, and gets the same reply."""
        key = digest_of(name, ascii(sorted(visit.given.items())))
        with self._acting:
            if key in self._replies:
                return self._replies[key]
            reply = _ACTIONS[name](visit)
            if visit.text("once"):
                self._replies[key] = reply
            while len(self._replies) > _REPLIES_KEPT:
                self._replies.popitem(last=False)
            return reply


def make_app(
    shelf: Shelf | Path, token: str, hosts: Collection[str], close: Callable[[], None] = lambda: None
) -> Guard:
    """`hosts` holds each name and port, as `127.0.0.1:8000`, by which the console may be reached."""
    console = _Console(shelf if isinstance(shelf, Shelf) else Shelf(study=shelf), token, close)
    routes = [
        Route("/static/{name}", _static),
        Route("/do/{action}", console.act, methods=["POST"]),
        Route("/{page:path}", console.show),
    ]
    return Guard(Starlette(routes=routes), token, hosts)
