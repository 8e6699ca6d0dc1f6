"""The console's addresses: its pages, its forms, and what its scripts ask for."""

import shutil
import threading
from collections.abc import Collection
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from gazeforage.experiment.console.actions import ACTIONS, Form
from gazeforage.experiment.console.desk import Desk
from gazeforage.experiment.console.guard import Guard
from gazeforage.experiment.console.jobs import Jobs
from gazeforage.experiment.console.mirror import Mirror
from gazeforage.experiment.console.views import Views
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.job import Job
from gazeforage.experiment.lab.operator.status import Command
from gazeforage.experiment.records.sessions.copies import note_download
from gazeforage.stimuli.errors import GazeforageError

_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".zip": "application/zip"}
"""Python's own guess comes from Windows' registry, which other programs rewrite."""
_OF_A_DOCUMENT = {
    "Content-Security-Policy": "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}


def _json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def _static(request: Request) -> Response:
    path = _STATIC.get(request.path_params["name"])
    if path is None or path.suffix not in _MEDIA_TYPES:
        raise HTTPException(404, "There is no such file.")
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])


class _Console:
    def __init__(self, folder: Path, token: str) -> None:
        self.desk = Desk(folder)
        self.jobs = Jobs(folder)
        self.views = Views(self.desk, self.jobs, token)
        self._mirror = Mirror()
        self._starting = threading.Lock()

    async def act(self, request: Request) -> Response:
        name = request.path_params["action"]
        if name not in ACTIONS:
            raise HTTPException(404, "There is no such action.")
        form = {key: value for key, value in (await request.form()).items() if isinstance(value, str)}
        if any("\0" in text for pair in form.items() for text in pair):
            raise HTTPException(400, "A form cannot hold a null character.")
        return await run_in_threadpool(self._start, name, form)

    def _start(self, name: str, form: Form) -> Response:
        title, arguments = ACTIONS[name](self.desk, form)
        with self._starting:
            if arguments[0] == "run" and self._is_a_session_on():
                raise GazeforageError("A session is running, and there is only one screen. Stop it first.")
            job = self.jobs.start(title, arguments)
        if name == "withdraw":
            self.desk.forget()
        return RedirectResponse(
            self.views.url("/live") if job.is_a_session else self.views.url("/job", name=job.name), 303
        )

    def _is_a_session_on(self) -> bool:
        is_starting = any(job.is_a_session and job.state == "running" for job in self.jobs.latest())
        return is_starting or running_launch(self.desk.folder) is not None

    def live_state(self, request: Request) -> Response:
        if launch := running_launch(self.desk.folder):
            state = self._mirror.state(
                launch, self.desk.study_of(launch), request.query_params.get("has", "")
            )
            return _json({"launch": launch.name, "session": state})
        job = next((job for job in self.jobs.latest() if job.is_a_session), None)
        return _json({"job": job and {"title": job.title, "state": job.state, "output": job.output}})

    async def command(self, request: Request) -> Response:
        try:
            command = msgspec.json.decode(await request.body(), type=Command)
        except (msgspec.MsgspecError, UnicodeDecodeError) as error:
            raise HTTPException(400, f"That is not a command: {error}") from None
        launch = running_launch(self.desk.folder)
        if launch is None or launch.name != request.query_params.get("launch"):
            raise HTTPException(409, "That session is no longer running.")
        launch.send(command)
        return Response(status_code=204)

    def job_state(self, request: Request) -> Response:
        job = self.views.job_in(request)
        words, percent = job.progress
        return _json({"state": job.state, "words": words, "percent": percent, "output": job.output})

    def download(self, request: Request) -> Response:
        job = self.views.job_in(request)
        path = job.download
        if path is None:
            raise HTTPException(404, "That is no longer kept. Make it again.")
        if path.suffix == ".html" and "open" in request.query_params:
            return FileResponse(path, headers=_OF_A_DOCUMENT, media_type=_MEDIA_TYPES[".html"])
        name = f"{self.desk.folder.name}-{path.name}"
        if path.is_dir():
            name += ".zip"
            path = Path(shutil.make_archive(str(path.with_name(".zipped")), "zip", path))
        if self._holds_people(job):
            note_download(self.desk.folder, name)
        return FileResponse(path, filename=name, media_type=_MEDIA_TYPES[path.suffix])

    def _holds_people(self, job: Job) -> bool:
        if job.arguments[0] == "pack":
            return "--with-data" in job.arguments
        return job.copies_data and job.arguments[1] == str(self.desk.folder)

    def refuse(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return self.views.page("refusal", error.status_code, message=error.detail)
        return self.views.page("refusal", 400, message=str(error))


def make_app(folder: Path, token: str, hosts: Collection[str]) -> ASGIApp:
    """`hosts` holds each name and port, as `127.0.0.1:8000`, by which the console may be reached."""
    console = _Console(folder, token)
    views = console.views
    pages = (
        views.people,
        views.person,
        views.trial,
        views.frame,
        views.live,
        views.pilots,
        views.results,
        views.job,
    )
    routes = [
        Route("/", views.study),
        *(Route(f"/{page.__name__}", page) for page in pages),
        Route("/do/{action}", console.act, methods=["POST"]),
        Route("/download", console.download),
        Route("/api/live", console.live_state),
        Route("/api/command", console.command, methods=["POST"]),
        Route("/api/job", console.job_state),
        Route("/static/{name}", _static),
    ]
    refusals = dict.fromkeys((HTTPException, GazeforageError, OSError), console.refuse)
    return Guard(Starlette(routes=routes, exception_handlers=refusals), token, hosts)
