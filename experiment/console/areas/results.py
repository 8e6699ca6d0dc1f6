"""Results: effects, data quality, and downloads that say what they are."""

import shutil
import threading
from datetime import datetime
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from gazeforage.experiment.console.areas.people import quality_table
from gazeforage.experiment.console.areas.plan import pilots_of
from gazeforage.experiment.console.desk import PEOPLE, Desk
from gazeforage.experiment.console.summaries import stamp_of
from gazeforage.experiment.console.web import Actions, Pages, Reply, Visit, address
from gazeforage.experiment.lab.operator.job import Job
from gazeforage.experiment.records.sessions.copies import note_download
from gazeforage.experiment.records.sessions.folders import Runs, session_folders
from gazeforage.experiment.records.tables.dataframes import ON_REQUEST
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError, concerning, some_of

FORMATS = {"csv": "CSV", "excel": "Excel", "parquet": "Parquet", "bids": "BIDS", "visions": "ViSioNS"}
_MEDIA_TYPES = {".html": "text/html", ".zip": "application/zip"}
_OF_A_DOCUMENT = {
    "Content-Security-Policy": "sandbox allow-scripts; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
}
"""A report has no origin, and can fetch nothing. Its own policy narrows its scripts to its one."""
_zipping = threading.Lock()


def _basis(desk: Desk, runs: str) -> str:
    files = [*sorted(desk.runs_folder(runs).glob("*/*.jsonl")), desk.folder / ANALYSIS_FILE]
    return digest_of(runs, str(stamp_of(files)))


def _path_of(desk: Desk, runs: str) -> Path:
    return desk.folder if runs == PEOPLE else desk.runs_folder(runs)


def _latest_analysis(desk: Desk, runs: str) -> Job | None:
    done = (job for job in desk.jobs.latest("analyse") if job.state == "done")
    return next((job for job in done if job.about.options["runs"] == str(_path_of(desk, runs))), None)


def overview(visit: Visit) -> Response:
    desk = visit.desk
    pilots = {pilot.name: pilot for pilot in pilots_of(desk)}
    n_people = len(session_folders(desk.folder / PEOPLE))
    runs = visit.text("runs") or (PEOPLE if n_people else next(iter(pilots), PEOPLE))
    analysis = _latest_analysis(desk, runs)
    return visit.page(
        "results",
        runs=runs,
        n_people=n_people,
        pilots=pilots,
        analysis=analysis,
        is_outdated=analysis and analysis.about.basis != _basis(desk, runs),
        table=quality_table(visit, runs),
        formats=FORMATS,
        extras=ON_REQUEST,
        downloads=[job for job in desk.jobs.latest("analyse", "export", "report", "pack") if job.download],
    )


def _make(visit: Visit, command: str, title: str, kind: str, **options: Any) -> Reply:
    """Start something that is made from sessions. Its title and its file's name say just what it holds."""
    desk, runs, exclude = visit.desk, visit.text("runs", PEOPLE), visit.words("exclude")
    path = _path_of(desk, runs)
    found = Runs(path)
    with concerning("exclude"):
        found = Runs(path, exclude) if exclude else found
    title += f" of {len(found.folders):,} "
    title += ("person" if len(found.folders) == 1 else "people") if runs == PEOPLE else f"in the pilot {runs}"
    if exclude:
        title += f", without {some_of(exclude)}"
    is_fit = bool(options.get("for_sharing"))
    return visit.start(
        command,
        {"runs": str(path), "exclude": exclude, **options},
        address("/results", runs=runs),
        title=title,
        download_name=_named("people" if runs == PEOPLE else f"pilot-{runs}", kind, is_fit=is_fit),
        is_fit_to_share=is_fit,
        holds_data=runs == PEOPLE or command == "report",
        of_people=runs == PEOPLE,
        basis=_basis(desk, runs),
    )


def _named(*words: str, is_fit: bool) -> str:
    now = datetime.now().strftime("%Y-%m-%d-%H%M")
    return "-".join([*words, now, "for-sharing" if is_fit else "private"])


def analyse(visit: Visit) -> Reply:
    desk, runs = visit.desk, visit.text("runs", PEOPLE)
    latest = _latest_analysis(desk, runs)
    is_current = latest is not None and latest.about.basis == _basis(desk, runs)
    if latest and is_current and latest.about.options["exclude"] == visit.words("exclude"):
        return Reply(go=visit.url("/results", runs=runs), said="These results are up to date.")
    return _make(visit, "analyse", "Statistics and R script", "statistics")


def export(visit: Visit) -> Reply:
    format = visit.choice("format", FORMATS)
    include = [name for name in ON_REQUEST if visit.text(f"include.{name}")]
    options = {"format": format, "include": include, "for_sharing": bool(visit.text("for_sharing"))}
    return _make(visit, "export", f"{FORMATS[format]} export", format, **options)


def report(visit: Visit) -> Reply:
    return _make(visit, "report", "Report", "report", for_sharing=bool(visit.text("for_sharing")))


def pack(visit: Visit) -> Reply:
    with_data = bool(visit.text("with_data"))
    if with_data and (visit.words("exclude") or visit.text("for_sharing")):
        raise GazeforageError(
            "A packed study holds everyone, with notes and times. To share some people's data, export them.",
            field="with_data",
        )
    return visit.start(
        "pack",
        {"with_data": with_data},
        address("/results", runs=visit.text("runs")),
        title="The packed study, with everyone's sessions" if with_data else "The packed design and stimuli",
        download_name=_named("packed-with-data" if with_data else "packed", is_fit=not with_data),
        is_fit_to_share=not with_data,
        holds_data=with_data,
        of_people=with_data,
    )


def download(visit: Visit) -> Response:
    desk = visit.desk
    job = desk.jobs.named(visit.text("name"))
    path = job.download if job else None
    if job is None or path is None:
        raise HTTPException(
            404, "That is no longer kept: it was old, or someone has withdrawn. Make it again."
        )
    if path.suffix == ".html" and visit.text("open"):
        return FileResponse(path, headers=_OF_A_DOCUMENT, media_type=_MEDIA_TYPES[".html"])
    if path.is_dir():
        path = _zipped(path)
    name = f"{desk.folder.name}-{job.about.download_name}{path.suffix}"
    if job.about.of_people:
        note_download(desk.folder, name)
    return FileResponse(path, filename=name, media_type=_MEDIA_TYPES[path.suffix])


def _zipped(folder: Path) -> Path:
    """It is made once, so that a second click does not rewrite what the first is sending."""
    path = folder.with_name(".whole.zip")
    with _zipping:
        if not path.exists():
            Path(shutil.make_archive(str(folder.with_name(".draft")), "zip", folder)).replace(path)
    return path


PAGES: Pages = {"/results": overview, "/download": download}
ACTIONS: Actions = {each.__name__: each for each in (analyse, export, report, pack)}
