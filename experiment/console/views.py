"""The console's pages."""

from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from gazeforage.agents.registry import agent_names
from gazeforage.experiment.analysis.replay.film import Film
from gazeforage.experiment.console.desk import PEOPLE, Desk, log_of
from gazeforage.experiment.console.jobs import Jobs
from gazeforage.experiment.console.mirror import as_jpeg
from gazeforage.experiment.exports.exporting import FORMATS
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.job import Job
from gazeforage.experiment.lab.trackers.registry import tracker_named
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.folders import session_folders
from gazeforage.experiment.records.sessions.freezing import read_frozen
from gazeforage.experiment.records.sessions.withdrawals import withdrawn_ids
from gazeforage.experiment.records.tables.dataframes import ON_REQUEST
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery

PAGE_SIZE = 25
_READING_WAIT_S = 1.5


def number_in(request: Request, name: str, default: float) -> float:
    try:
        number = float(request.query_params.get(name, default))
    except ValueError:
        number = float("nan")
    if not abs(number) < 1e9:
        raise HTTPException(400, f"{name} must be a number.")
    return number


@lru_cache(maxsize=2)
def _gallery_of(log: SessionLog) -> Gallery:
    return study_as_run(log.session).gallery


@lru_cache(maxsize=2)
def _film_of(log: SessionLog, trial: int) -> Film:
    rows = {name: [row for row in rows if row.get("trial") == trial] for name, rows in log.rows().items()}
    if not rows["trials"]:
        raise HTTPException(404, "There is no such trial.")
    row = rows["trials"][0]
    segment = next(segment for segment in log.session.segments if segment.number == row["segment"])
    return Film(segment, _gallery_of(log), row, rows["fixations"], rows["clicks"], None)


class Views:
    def __init__(self, desk: Desk, jobs: Jobs, token: str) -> None:
        self._desk = desk
        self._jobs = jobs
        self._token = token
        self._pages = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("pages")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._pages.globals.update(url=self.url, token=token, study_name=desk.folder.name, PEOPLE=PEOPLE)

    def url(self, path: str, **query: object) -> str:
        return f"{path}?{urlencode({**query, 'token': self._token})}"

    def page(self, name: str, status: int = 200, /, **values: Any) -> Response:
        launch = running_launch(self._desk.folder)
        text = self._pages.get_template(f"{name}.html").render(
            page=name, running=launch and launch.seat, **values
        )
        return HTMLResponse(text.encode(errors="backslashreplace"), status)

    def study(self, request: Request) -> Response:
        desk, design = self._desk, self._desk.design()
        people, n_unread = desk.everyone(_READING_WAIT_S)
        try:
            frozen, faults = read_frozen(desk.folder), design.faults
        except GazeforageError as error:
            frozen, faults = None, [*design.faults, str(error)]
        changes = desk.unaccepted_changes(design.study) if design.study else []
        waiting = [
            each for each in people[::-1] if each.status in ("due", "unfinished") and not each.is_freed
        ]
        return self.page(
            "study",
            design=design,
            tracker=design.study and tracker_named(design.study.rig.tracker),
            faults=faults,
            frozen=frozen,
            changes=changes,
            digest_of_changes=digest_of(design.digest, *changes),
            people=people,
            n_unread=n_unread,
            waiting=sorted(waiting, key=lambda person: person.status != "due"),
            next_id=desk.next_id(),
            agents=agent_names(),
        )

    def people(self, request: Request) -> Response:
        runs = request.query_params.get("runs", PEOPLE)
        parent = self._desk.runs_folder(runs)
        sought = request.query_params.get("find", "").strip()
        folders = [each for each in session_folders(parent) if sought.casefold() in each.name.casefold()]
        n_pages = max(1, -(-len(folders) // PAGE_SIZE))
        number = min(n_pages, max(1, int(number_in(request, "page", 1))))
        shown = folders[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
        return self.page(
            "people",
            runs=runs,
            pilots=self._desk.pilots(),
            people=[self._desk.person(folder) for folder in shown],
            withdrawn=withdrawn_ids(parent),
            sought=sought,
            count=len(folders),
            number=number,
            n_pages=n_pages,
        )

    def _whose(self, request: Request) -> tuple[str, Path]:
        runs = request.query_params.get("runs", PEOPLE)
        return runs, self._desk.session_folder(runs, request.query_params.get("id", ""))

    def person(self, request: Request) -> Response:
        runs, folder = self._whose(request)
        person = self._desk.person(folder)
        trials = [] if person.slot is None else log_of(folder).rows()["trials"]
        can_resume = (
            runs in (PEOPLE, "rehearsal") and person.status in ("due", "unfinished") and not person.is_freed
        )
        return self.page("person", runs=runs, person=person, trials=trials, can_resume=can_resume)

    def trial(self, request: Request) -> Response:
        runs, folder = self._whose(request)
        log, number = log_of(folder), int(number_in(request, "trial", 1))
        film = _film_of(log, number)
        rows = [row for row in log.rows()["trials"] if row.get("onset_s") is not None]
        place = [row["trial"] for row in rows].index(number)
        neighbours = [rows[at]["trial"] if 0 <= at < len(rows) else None for at in (place - 1, place + 1)]
        return self.page(
            "trial", runs=runs, name=folder.name, row=rows[place], film=film, neighbours=neighbours
        )

    def frame(self, request: Request) -> Response:
        film = _film_of(log_of(self._whose(request)[1]), int(number_in(request, "trial", 1)))
        t_s = min(film.end_s, max(film.start_s, number_in(request, "t", 0)))
        image = film.frame(t_s) if "t" in request.query_params else film.summary()
        return Response(as_jpeg(image), media_type="image/jpeg")

    def live(self, request: Request) -> Response:
        return self.page("live")

    def pilots(self, request: Request) -> Response:
        return self.page(
            "pilots", pilots=self._desk.pilots(), agents=agent_names(), jobs=self._latest("simulate")
        )

    def results(self, request: Request) -> Response:
        n_people = len(session_folders(self._desk.folder / PEOPLE))
        return self.page(
            "results",
            n_people=n_people,
            pilots=self._desk.pilots(),
            formats=FORMATS,
            extras=ON_REQUEST,
            jobs=self._latest("export", "report", "pack", "preview"),
        )

    def _latest(self, *commands: str) -> list[Job]:
        return [job for job in self._jobs.latest() if job.arguments[0] in commands]

    def job(self, request: Request) -> Response:
        return self.page("job", job=self.job_in(request))

    def job_in(self, request: Request) -> Job:
        job = self._jobs.named(request.query_params.get("name", ""))
        if job is None:
            raise HTTPException(
                404, "That is no longer kept: it was old, or someone has withdrawn. Make it again."
            )
        return job
